//! Reading values without copying them.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use itertools::EitherOrBoth::Both;
use itertools::Itertools;
use serde_json::Value;

use super::format::pieces;
use super::string::{self, Flaw};
use super::{MAX_DEPTH, SyntaxError, scan};

/// The type of a value, or its absence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Missing,
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub(super) fn of(first_byte: Option<&u8>) -> Self {
        match first_byte {
            None => Self::Missing,
            Some(b'n') => Self::Null,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'"') => Self::String,
            Some(b'[') => Self::Array,
            Some(b'{') => Self::Object,
            Some(_) => Self::Number,
        }
    }

    /// The type as a sentence names it: "an object".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Missing => "nothing",
            Self::Null => "null",
            Self::Boolean => "a boolean",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Array => "an array",
            Self::Object => "an object",
        }
    }
}

/// One value as it was written, or a missing one. Looking inside the wrong type gives a missing
/// value, so lookups chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Json<'a>(&'a [u8]);

impl<'a> Json<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, SyntaxError> {
        scan::document(bytes, &mut ())
            .map(|range| Self(&bytes[range]))
            .map_err(|stop| stop.locate(bytes))
    }

    /// A view of bytes that were checked before. Other bytes read as missing values; they never
    /// panic.
    pub fn checked(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    pub fn kind(self) -> Kind {
        Kind::of(self.0.first())
    }

    pub fn exists(self) -> bool {
        !self.0.is_empty()
    }

    /// The value, unless it is missing or null.
    pub fn present(self) -> Option<Self> {
        (!matches!(self.kind(), Kind::Missing | Kind::Null)).then_some(self)
    }

    pub fn is_true(self) -> bool {
        self.0 == b"true"
    }

    /// Whether this is the string `text`, however it is escaped.
    pub fn is(self, text: &str) -> bool {
        match self.0 {
            [b'"', inner @ .., b'"'] if inner.len() <= text.len() => {
                inner == text.as_bytes() && !inner.contains(&b'\\')
            }
            [b'"', inner @ .., b'"'] => {
                inner.len() <= text.len() * 6
                    && inner.contains(&b'\\')
                    && string::unescape(inner, Flaw::stand_in) == text
            }
            _ => false,
        }
    }

    /// Whether `text` occurs anywhere in the value. It is much faster than looking for a member
    /// that is rarely there.
    pub fn mentions(self, text: &str) -> bool {
        memchr::memmem::find(self.0, text.as_bytes()).is_some()
    }

    /// A string's text, with U+FFFD for each lone surrogate and each byte that is not UTF-8.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.unescape(Flaw::replace)
    }

    fn unescape(self, mend: impl FnMut(Flaw, &mut String)) -> Option<Cow<'a, str>> {
        match self.0 {
            [b'"', inner @ .., b'"'] => Some(string::unescape(inner, mend)),
            _ => None,
        }
    }

    pub fn as_string(self) -> Option<String> {
        self.as_str().map(Cow::into_owned)
    }

    /// A string's text, or any other value's JSON.
    pub fn text(self) -> Cow<'a, str> {
        self.as_str()
            .unwrap_or_else(|| String::from_utf8_lossy(self.0))
    }

    /// As [`Json::text`], but a lone surrogate reads `\ud83d` and a stray byte `\xE9`, so that
    /// different strings look different.
    pub fn readable(self) -> Cow<'a, str> {
        self.unescape(Flaw::spell).unwrap_or_else(|| self.text())
    }

    /// As [`Json::text`], for comparing and not for showing: each lone surrogate and stray byte
    /// becomes a private-use character of its own.
    pub fn exact_text(self) -> Cow<'a, str> {
        self.unescape(Flaw::stand_in).unwrap_or_else(|| self.text())
    }

    /// Whether both are one value, whatever their white space, escapes and order of keys.
    /// Numbers must be spelled alike.
    pub fn same_as(self, other: Json<'_>) -> bool {
        if self.0 == other.0 {
            return true;
        }
        match (self.kind(), other.kind()) {
            (Kind::String, Kind::String) => self.exact_text() == other.exact_text(),
            (Kind::Array, Kind::Array) | (Kind::Object, Kind::Object) => self.has_same_parts(other),
            _ => false,
        }
    }

    /// Trees are built only as a last resort, since they take twenty times the memory.
    /// Values with different numbers of pieces differ, also if only by a repeated key. That keeps
    /// it cheap to compare many small values with one large one.
    fn has_same_parts(self, other: Json<'_>) -> bool {
        let mut is_in_step = true;
        for pair in pieces(self).zip_longest(pieces(other)) {
            let Both((_, ours), (_, theirs)) = pair else {
                return false;
            };
            let are_texts = ours.starts_with(b"\"") && theirs.starts_with(b"\"");
            is_in_step &= ours == theirs || (are_texts && Json(ours).same_as(Json(theirs)));
        }
        is_in_step
            || self
                .to_value()
                .is_some_and(|value| Some(value) == other.to_value())
    }

    /// Where the value lies in memory, which tells it from the other values of its document.
    pub fn address(self) -> usize {
        self.0.as_ptr().addr()
    }

    pub fn as_f64(self) -> Option<f64> {
        std::str::from_utf8(self.0).ok()?.parse().ok()
    }

    /// An integer, also when it is written `7.0`.
    pub fn as_i64(self) -> Option<i64> {
        let whole = || {
            self.as_f64()
                .filter(|number| number.fract() == 0.0)
                .map(|number| number as i64)
        };
        std::str::from_utf8(self.0)
            .ok()?
            .parse()
            .ok()
            .or_else(whole)
    }

    /// The first member named `key`.
    pub fn get(self, key: &str) -> Self {
        self.members()
            .find(|(name, _)| name.is(key))
            .map_or_else(Self::default, |(_, value)| value)
    }

    /// Several members, in one pass over the object.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut found = [Self::default(); N];
        for (name, value) in self.members() {
            if let Some(index) = keys.iter().position(|key| name.is(key))
                && !found[index].exists()
            {
                found[index] = value;
            }
        }
        found
    }

    /// An object's keys and values, in order and with duplicates.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        self.children(Kind::Object)
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Array).map(|(_, item)| item)
    }

    fn children(self, container: Kind) -> impl Iterator<Item = (Self, Self)> {
        let bytes = if self.kind() == container {
            self.0
        } else {
            &[]
        };
        let mut separator = 0;
        std::iter::from_fn(move || {
            let start = scan::space(bytes, separator + 1);
            let (key_end, at) = if container == Kind::Object {
                scan::key(bytes, start).ok()?
            } else {
                (start, start)
            };
            let end = scan::value(bytes, at, &mut ()).ok()?;
            separator = scan::space(bytes, end);
            Some((Self(&bytes[start..key_end]), Self(&bytes[at..end])))
        })
    }

    /// Visits every member of every object within [`MAX_DEPTH`] levels.
    pub fn walk(self, visit: &mut impl FnMut(Self, Self)) {
        let mut waiting = vec![(self, 0)];
        while let Some((json, depth)) = waiting.pop() {
            let mut descend = |inner: Self| {
                if depth < MAX_DEPTH && matches!(inner.kind(), Kind::Object | Kind::Array) {
                    waiting.push((inner, depth + 1));
                }
            };
            for (key, value) in json.members() {
                visit(key, value);
                descend(value);
            }
            for item in json.items() {
                descend(item);
            }
        }
    }

    /// How many containers lie around the deepest value.
    pub fn depth(self) -> usize {
        #[derive(Default)]
        struct Gauge {
            now: usize,
            most: usize,
        }
        impl scan::Visitor for Gauge {
            fn open(&mut self, _: usize) {
                self.now += 1;
                self.most = self.most.max(self.now);
            }
            fn close(&mut self, _: usize) {
                self.now -= 1;
            }
        }
        let mut gauge = Gauge::default();
        let _ = scan::value(self.0, 0, &mut gauge);
        gauge.most
    }

    /// The value for libraries that need one, with each string as its [`Json::exact_text`].
    /// None if it is missing or deeper than [`MAX_DEPTH`].
    pub fn to_value(self) -> Option<Value> {
        // serde_json is the faster way, but it refuses lone surrogates and more than 128 levels.
        serde_json::from_slice(self.0)
            .ok()
            .or_else(|| (self.exists() && self.depth() <= MAX_DEPTH).then(|| self.convert()))
    }

    fn convert(self) -> Value {
        match self.kind() {
            Kind::Object => self
                .members()
                .map(|(key, value)| (key.exact_text(), value.convert()))
                .collect(),
            Kind::Array => self.items().map(Self::convert).collect(),
            Kind::String => self.exact_text().into(),
            _ => serde_json::from_slice(self.0).unwrap_or_default(),
        }
    }

    pub fn to_buf(self) -> JsonBuf {
        JsonBuf(Bytes::copy_from_slice(self.0))
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(self.0))
    }
}

/// A [`Json`] that owns its bytes. Clones share them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct JsonBuf(pub(super) Bytes);

impl JsonBuf {
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self, SyntaxError> {
        let bytes = bytes.into();
        Ok(Self::within(&bytes, Json::parse(&bytes)?))
    }

    /// Keeps `part` alive, without a copy if it lies within `whole`.
    pub fn within(whole: &Bytes, part: Json<'_>) -> Self {
        if whole.as_ptr_range().contains(&part.0.as_ptr()) {
            Self(whole.slice_ref(part.0))
        } else {
            part.to_buf()
        }
    }

    /// Keeps a part of this value alive, without a copy.
    pub fn share(&self, part: Json<'_>) -> Self {
        Self::within(&self.0, part)
    }

    pub fn view(&self) -> Json<'_> {
        Json(&self.0)
    }

    pub fn get(&self, key: &str) -> Json<'_> {
        self.view().get(key)
    }

    pub fn bytes(&self) -> &Bytes {
        &self.0
    }
}

impl From<JsonBuf> for Bytes {
    fn from(json: JsonBuf) -> Self {
        json.0
    }
}

impl fmt::Display for JsonBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}
