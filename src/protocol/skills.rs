//! The Skills extension (SEP-2640): a skill's entry, and whether a file is what that promises.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::content::{self, Payload};
use crate::json::{Encode, Json, JsonBuf};

pub const EXTENSION: &str = "io.modelcontextprotocol/skills";
pub const GET: &str = "skills/get";
pub const READ_DIRECTORY: &str = "resources/directory/read";
pub const DIRECTORY_TYPE: &str = "inode/directory";
pub const MAIN_FILE: &str = "SKILL.md";

/// An entry of `skills/list` or `skills/get`.
#[derive(Clone, Copy)]
pub struct Skill<'a>(pub Json<'a>);

/// How a file differs from its skill's entry.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("the skill's entry does not list it")]
    Unlisted,
    #[error("the answer is not one text or blob")]
    Missing,
    #[error("it has {found} bytes, and its entry says {promised}")]
    Size { found: usize, promised: String },
    #[error("its digest is {found}, and its entry says {promised}")]
    Digest { found: String, promised: String },
    #[error("{0}")]
    FrontMatter(String),
}

impl<'a> Skill<'a> {
    pub fn uri(self) -> Cow<'a, str> {
        self.0.get("uri").text()
    }

    /// The URI of its folder. None if its own URI is not that of a SKILL.md in one.
    pub fn root(self) -> Option<String> {
        let uri = self.uri();
        let root = uri.strip_suffix(MAIN_FILE)?.strip_suffix('/')?;
        (!root.ends_with('/')).then(|| root.to_owned())
    }

    pub fn front_matter(self) -> Json<'a> {
        self.0.get("frontmatter")
    }

    /// Whether its files are made on demand, and so have no digests.
    pub fn is_dynamic(self) -> bool {
        self.0.get("resources").is("dynamic")
    }

    /// Each has a `uri`, a `digest` and a `size`.
    pub fn files(self) -> impl Iterator<Item = Json<'a>> {
        self.0.get("resources").items()
    }

    pub fn total_size(self) -> i64 {
        let sizes = self.files().filter_map(|file| file.get("size").as_i64());
        sizes.fold(0, i64::saturating_add)
    }

    pub fn file(self, uri: &str) -> Option<Json<'a>> {
        self.files().find(|file| file.get("uri").is(uri))
    }

    /// Where a file or directory lies in the skill, as a person would write it.
    pub fn path_of(self, uri: &str) -> String {
        let below = self
            .root()
            .and_then(|root| uri.strip_prefix(&format!("{root}/")));
        let path = percent_encoding::percent_decode_str(below.unwrap_or(uri));
        path.decode_utf8_lossy().into_owned()
    }

    /// Whether its entry shows this to be one of its directories.
    pub fn has_directory(self, uri: &str) -> bool {
        let prefix = format!("{uri}/");
        self.uri().starts_with(&prefix)
            || self
                .files()
                .any(|file| file.get("uri").text().starts_with(&prefix))
    }

    /// Holds the result of reading one of its files to the entry.
    pub fn verify(self, uri: &str, result: Json<'_>) -> Result<(), Mismatch> {
        let bytes = bytes_of(result).ok_or(Mismatch::Missing)?;
        if !self.is_dynamic() {
            let [size, digest] = self
                .file(uri)
                .ok_or(Mismatch::Unlisted)?
                .pick(["size", "digest"]);
            if size.as_i64() != i64::try_from(bytes.len()).ok() {
                return Err(Mismatch::Size {
                    found: bytes.len(),
                    promised: shown(size),
                });
            }
            let found = digest_of(&bytes);
            if !digest.is(&found) {
                return Err(Mismatch::Digest {
                    found,
                    promised: digest.text().into(),
                });
            }
        }
        if self.uri() != uri {
            return Ok(());
        }
        self.compare_front_matter(&String::from_utf8_lossy(&bytes))
            .map_err(Mismatch::FrontMatter)
    }

    fn compare_front_matter(self, document: &str) -> Result<(), String> {
        let (yaml, _) = split(document)
            .ok_or("it does not begin with front matter between two lines of ---")?;
        // As in YAML 1.2, where `no` is a word.
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let written: Map<String, Value> = serde_saphyr::from_str_with_options(yaml, options)
            .map_err(|error| format!("its front matter is not a YAML map: {error}"))?;
        let promised = self.front_matter().to_value().unwrap_or_default();
        let names = written
            .keys()
            .chain(promised.as_object().into_iter().flat_map(Map::keys));
        for name in names {
            match (written.get(name), promised.get(name)) {
                (Some(found), Some(promised)) if is_same(found, promised) => {}
                (found, promised) => {
                    let [found, promised] =
                        [found, promised].map(|value| shown(value.to_json().view()));
                    return Err(format!(
                        "its front matter has {found} for {name}, and its entry has {promised}"
                    ));
                }
            }
        }
        Ok(())
    }
}

/// YAML and JSON spell numbers in their own ways.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len()
                && one
                    .iter()
                    .zip(other)
                    .all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            let is_matched = |(key, one)| {
                other
                    .get::<String>(key)
                    .is_some_and(|other| is_same(one, other))
            };
            one.len() == other.len() && one.iter().all(is_matched)
        }
        _ => one == other,
    }
}

fn shown(value: Json<'_>) -> String {
    if value.exists() {
        value.to_string()
    } else {
        "nothing".into()
    }
}

pub fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

/// The content that a read has given. None if there is more than one, as a digest covers only one.
pub fn bytes_of(result: Json<'_>) -> Option<Vec<u8>> {
    let [block] = &content::blocks(result)[..] else {
        return None;
    };
    match block.payload {
        Payload::Text(text) => text.as_string().map(String::into_bytes),
        Payload::Binary(data) => content::decode_base64(data).ok(),
        Payload::Link | Payload::Other => None,
    }
}

/// The YAML and the Markdown of a SKILL.md.
pub fn split(document: &str) -> Option<(&str, &str)> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let (first, rest) = document.trim_start_matches('\u{feff}').split_once('\n')?;
    let mut end = 0;
    for line in rest.split_inclusive('\n').take_while(|_| is_fence(first)) {
        if is_fence(line) {
            return Some((&rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

/// The latest entry of each skill of one server, by its folder.
#[derive(Default)]
pub struct Entries {
    by_root: HashMap<String, JsonBuf>,
    longest_root: usize,
}

impl Entries {
    pub fn hold(&mut self, entry: JsonBuf) {
        if let Some(root) = Skill(entry.view()).root() {
            self.longest_root = self.longest_root.max(root.len());
            self.by_root.insert(root, entry);
        }
    }

    /// The entry of the innermost skill in which a file or directory lies.
    pub fn covering(&self, uri: &str) -> Option<&JsonBuf> {
        let folders = std::iter::successors(Some(uri), |inner| Some(inner.rsplit_once('/')?.0));
        folders
            .filter(|folder| folder.len() <= self.longest_root)
            .find_map(|folder| self.by_root.get(folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::object;

    const URI: &str = "skill://acme/a/SKILL.md";

    fn verified(document: &str, front_matter: &str) -> Result<(), String> {
        let file = object! { "uri" => URI, "digest" => digest_of(document.as_bytes()), "size" => document.len() };
        let entry = object! { "uri" => URI, "frontmatter" => Json::checked(front_matter.as_bytes()), "resources" => [file] };
        let read = object! { "contents" => [object! { "uri" => URI, "text" => document }] };
        Skill(entry.view())
            .verify(URI, read.view())
            .map_err(|mismatch| mismatch.to_string())
    }

    #[test]
    fn front_matter_is_the_same_however_it_is_saved_or_spelled() {
        let promised =
            r#"{"metadata":{"n":1.0,"v":"2.10"},"name":"a","description":"no one\n","fit":"no"}"#;
        let plain = "---\nname: a\ndescription: >\n  no\n  one\nfit: no # yes\nmetadata: {v: '2.10', n: 1}\n---\nBody\n---\n";
        for document in [
            plain.to_owned(),
            plain.replace('\n', "\r\n"),
            format!("\u{feff}{plain}"),
        ] {
            assert_eq!(verified(&document, promised), Ok(()), "{document:?}");
        }
    }

    #[test]
    fn each_difference_in_front_matter_is_named() {
        for (document, problem) in [
            (
                "---\nname: b\n---\n",
                r#"has "b" for name, and its entry has "a""#,
            ),
            (
                "---\nname: a\nallowed-tools: Bash\n---\n",
                "and its entry has nothing",
            ),
            ("---\n{}\n---", "has nothing for name"),
            ("---\nname: [\n---\n", "is not a YAML map"),
            (
                "# a\n---\nname: a\n---\n",
                "does not begin with front matter",
            ),
        ] {
            let said = verified(document, r#"{"name":"a"}"#).unwrap_err();
            assert!(said.contains(problem), "{said}");
        }
    }

    #[test]
    fn a_second_block_cannot_ride_on_the_digest_of_the_first() {
        let block = object! { "uri" => URI, "text" => "a" };
        assert_eq!(
            bytes_of(object! { "contents" => [&block] }.view()).unwrap(),
            b"a"
        );
        assert_eq!(
            bytes_of(object! { "contents" => [&block, &block] }.view()),
            None
        );
    }

    #[test]
    fn a_file_belongs_to_the_innermost_skill_and_never_to_a_namesake() {
        let mut entries = Entries::default();
        for uri in [
            "skill://a/SKILL.md",
            "skill://a/b/SKILL.md",
            "file:///SKILL.md",
        ] {
            entries.hold(object! { "uri" => uri });
        }
        let owner = |uri| Skill(entries.covering(uri)?.view()).root();
        assert_eq!(owner("skill://a/b/c/d.md").unwrap(), "skill://a/b");
        assert_eq!(owner("skill://a/bc.md").unwrap(), "skill://a");
        assert_eq!(
            [owner("skill://ab/x.md"), owner("file:///notes.txt")],
            [None, None]
        );
    }
}
