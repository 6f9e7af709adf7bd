//! JSON read in place, so that key order, duplicate keys and the spelling of numbers survive.
//!
//! [`Json`] is a view of checked bytes, [`JsonBuf`] owns them, and [`Outline`] indexes them by row
//! for the tree view.

mod brief;
mod build;
mod format;
mod outline;
mod references;
mod scan;
mod string;
mod table;
mod view;

pub use brief::brief;
pub(crate) use build::object;
pub use build::{Encode, Object};
use bytes::Bytes;
pub use format::{Token, compact, pieces, pretty, tokens};
pub use outline::{Outline, OutlineError};
pub use references::References;
pub use scan::{SyntaxError, parse_members};
pub use table::{Arrangement, Column, Sort, Table, lists_in};
pub use view::{Json, JsonBuf, Kind};

/// The deepest nesting that the tree view, the forms and the validator follow.
pub const MAX_DEPTH: usize = 512;

/// One step of a path as jq spells it: `.name` or `["odd name"]`.
pub fn path_step(key: &str) -> String {
    let plain = !key.starts_with(|c: char| c.is_ascii_digit())
        && !key.is_empty()
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if plain {
        format!(".{key}")
    } else {
        format!("[{}]", key.to_json())
    }
}

/// The text as it stands between the quotes of a JSON string.
pub fn escape(text: &str) -> String {
    let quoted = text.to_json().to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The ways in which a text can turn up in traffic: as it is, escaped, and with all but ASCII
/// escaped, as Python does.
pub fn spellings(text: &str) -> Vec<String> {
    let unit = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).into())
    };
    let mut spellings = vec![
        text.to_owned(),
        escape(text),
        escape(text).encode_utf16().map(unit).collect(),
    ];
    spellings.dedup();
    spellings
}

/// Finds what a person searches for, in either case and in any of its spellings.
pub fn finder(text: &str) -> Result<aho_corasick::AhoCorasick, aho_corasick::BuildError> {
    aho_corasick::AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(spellings(text))
}

/// `whole` with other values in place of some parts, each of which lies in it or is missing.
pub fn replaced(whole: &Bytes, changes: &mut [(Json<'_>, Json<'_>)]) -> Bytes {
    let is_change =
        |(part, value): &&(Json<'_>, Json<'_>)| part.exists() && part.bytes() != value.bytes();
    if !changes.iter().any(|change| is_change(&change)) {
        return whole.clone();
    }
    changes.sort_by_key(|(part, _)| part.address());
    let mut changed = Vec::with_capacity(whole.len() + 16);
    let mut copied = 0;
    for (part, value) in changes.iter().filter(is_change) {
        let start = part.address() - whole.as_ptr().addr();
        changed.extend_from_slice(&whole[copied..start]);
        changed.extend_from_slice(value.bytes());
        copied = start + part.bytes().len();
    }
    changed.extend_from_slice(&whole[copied..]);
    changed.into()
}

/// One step of a JSON Pointer.
pub fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The keys that a JSON Pointer steps through.
pub fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer
        .split('/')
        .skip(1)
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
}

#[cfg(test)]
mod tests;
