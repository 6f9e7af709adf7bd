//! Knowing secrets, and masking them.
//!
//! `find` recognises a secret in a text by its name, place or shape. What the user and the client
//! give is searched eagerly, and the secrets in it are learned. Masking then hides what is learned,
//! and what is unmistakable even in a server's prose. `docs/privacy.md` has the rules.

mod calls;
mod databases;
mod find;
mod known;
mod look;
mod pairs;
mod settings;
mod shapes;
mod spans;
mod urls;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use self::calls::Schemas;
use self::find::{Found, Place, Source, find};
use self::known::Known;
use self::look::Look;
use self::settings::Commands;
pub use self::settings::{is_plain_setting, variable_holding, without_named_secrets};
pub use self::spans::stands_for;
use crate::json::{Json, JsonBuf};

/// What stands in for a secret. It is valid inside a JSON string, a header and a URL.
pub const MASK: &str = "[masked]";

pub fn has_mask(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, MASK.as_bytes()).is_some()
}

/// A large text is searched in pieces of this size, so that it holds no other thread up.
const SEARCHED_AT_ONCE: usize = 64 << 10;
/// How much of the text before a short password tells where it is.
const CONTEXT: usize = 16;

/// The secrets known so far. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets {
    shared: Arc<Shared>,
    reveals: bool,
}

#[derive(Default)]
struct Shared {
    known: RwLock<Known>,
    commands: RwLock<Commands>,
    schemas: Mutex<Schemas>,
}

impl Secrets {
    /// Secrets that mask nothing, for a user who has asked to see them.
    pub fn revealing() -> Self {
        Self {
            reveals: true,
            ..Self::default()
        }
    }

    /// Adds a secret that has no name. If it could be an ordinary word, it is masked only in the
    /// commands that are added later.
    pub fn add(&self, secret: &str) {
        if Look::of(secret) == Look::Word {
            self.shared.commands.write().add_password(secret);
        } else {
            self.hunt(secret);
        }
    }

    /// Adds a secret that stands under `name`, where even an ordinary word can be masked.
    pub fn add_named(&self, name: impl AsRef<[u8]>, secret: &str) {
        if secret.is_empty() || secret.contains(MASK) {
            return;
        }
        self.hunt(secret);
        if Look::of(secret) != Look::Random {
            self.shared.known.write().add_named(name.as_ref(), secret);
        }
    }

    /// Adds a secret as it is written after `before`, which ends in its name, and before `after`.
    pub fn add_between(&self, before: &str, secret: &str, after: &str) {
        if let Some(pair) = pairs::pairs(before.as_bytes()).last() {
            self.add_named(pair.name, secret);
        }
        self.hunt(secret);
        self.hunt_between(before, secret, after);
    }

    /// Masks a secret wherever it turns up, unless it could be an ordinary word.
    fn hunt(&self, secret: &str) {
        if Look::of(secret) != Look::Word {
            self.hunt_between("", secret, "");
        }
    }

    fn hunt_between(&self, before: &str, secret: &str, after: &str) {
        if !secret.is_empty() && !secret.contains(MASK) {
            self.shared.known.write().hunt(before, secret, after);
        }
    }

    /// Adds the secrets that a text holds.
    fn add_within(&self, text: &str, source: Source) {
        for found in find(text.as_bytes(), source) {
            self.add_found(text, &found, source);
        }
    }

    /// Adds a secret that was found in `text`, and those that it holds in turn.
    fn add_found(&self, text: &str, found: &Found<'_>, source: Source) {
        self.add_as_written(text, found);
        let written = text.get(found.range.clone()).unwrap_or_default();
        let quoted = format!("\"{written}\"");
        let unescaped = Json::parse(quoted.as_bytes()).unwrap_or_default().text();
        for meant in [urls::decoded(written), unescaped] {
            if meant != written && !meant.is_empty() {
                self.hunt(&meant);
                for inner in find(meant.as_bytes(), source) {
                    self.add_as_written(&meant, &inner);
                }
            }
        }
    }

    fn add_as_written(&self, text: &str, found: &Found<'_>) {
        let Range { start, end } = found.range;
        let Some(secret) = text.get(start..end) else {
            return;
        };
        let before = &text[text.floor_char_boundary(start.saturating_sub(CONTEXT))..start];
        match found.place {
            Place::Named(name) => {
                self.add_named(name, secret);
                if name.to_ascii_lowercase().ends_with(b"cookie") {
                    self.add_cookies(secret);
                }
            }
            Place::Login => {
                self.hunt(secret);
                let after = if text[end..].starts_with('@') {
                    "@"
                } else {
                    ""
                };
                self.hunt_between(before, secret, after);
            }
            // The same UUID may well be the id of an account, which calls and results name.
            Place::Opaque if look::is_uuid(secret) && before.ends_with('/') => {
                self.hunt_between("/", secret, "");
            }
            Place::Opaque => self.hunt(secret),
            Place::KeyOrId => {}
        }
    }

    fn add_cookies(&self, header: &str) {
        for (_, value) in header
            .split(';')
            .filter_map(|cookie| cookie.split_once('='))
        {
            if Look::of(value) == Look::Random {
                self.hunt(value);
            }
        }
    }

    /// The bytes with each secret replaced by [`MASK`]. JSON stays valid.
    pub fn mask<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.reveals {
            return bytes.into();
        }
        let without_commands = self.shared.commands.read().mask(bytes);
        match without_commands {
            Cow::Borrowed(bytes) => spans::replace(bytes, self.spans(bytes)),
            Cow::Owned(bytes) => spans::replace(&bytes, self.spans(&bytes))
                .into_owned()
                .into(),
        }
    }

    pub fn mask_json(&self, json: Json<'_>) -> JsonBuf {
        Json::checked(&self.mask(json.bytes())).to_buf()
    }

    pub fn mask_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask(text.as_bytes())).into_owned()
    }

    fn spans(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let found = find(bytes, Source::Traffic).into_iter();
        let mut spans: Vec<_> = found.map(|found| found.range).collect();
        let mut pairs = pairs::pairs(bytes).peekable();
        for start in (0..bytes.len()).step_by(SEARCHED_AT_ONCE) {
            let end = start + SEARCHED_AT_ONCE;
            let known = self.shared.known.read();
            known.find_hunted(bytes, start..end, &mut spans);
            while known.has_named()
                && let Some(pair) = pairs.next_if(|pair| pair.start < end)
            {
                spans.extend(known.find_named(bytes, &pair));
            }
        }
        spans
    }
}

#[cfg(test)]
mod tests;
