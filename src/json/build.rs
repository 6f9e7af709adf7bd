//! Writing JSON around values that must stay as they were written.

use std::collections::HashSet;

use bytes::Bytes;
use serde_json::Value;

use super::{Json, JsonBuf, scan};

/// A value that can be written as JSON. Writing nothing leaves the member out of its object.
pub trait Encode {
    fn encode(&self, out: &mut Vec<u8>);

    fn to_json(&self) -> JsonBuf {
        let mut out = Vec::new();
        self.encode(&mut out);
        JsonBuf(Bytes::from(out))
    }
}

macro_rules! encode_with_serde {
    ($($type:ty),*) => {$(
        impl Encode for $type {
            fn encode(&self, out: &mut Vec<u8>) {
                // Neither these types nor a vector can make the writer fail.
                let _ = serde_json::to_writer(out, self);
            }
        }
    )*};
}

encode_with_serde!(
    String,
    std::borrow::Cow<'_, str>,
    bool,
    u16,
    i32,
    u32,
    i64,
    u64,
    usize,
    f64,
    Value
);

impl Encode for str {
    fn encode(&self, out: &mut Vec<u8>) {
        // Nearly every key needs no escape.
        if scan::plain_run(self.as_bytes(), 0) == self.len() {
            out.push(b'"');
            out.extend_from_slice(self.as_bytes());
            out.push(b'"');
        } else {
            let _ = serde_json::to_writer(out, self);
        }
    }
}

impl Encode for Json<'_> {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.bytes());
    }
}

impl Encode for JsonBuf {
    fn encode(&self, out: &mut Vec<u8>) {
        self.view().encode(out);
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut Vec<u8>) {
        T::encode(self, out);
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        if let Some(value) = self {
            value.encode(out);
        }
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(b'[');
        for (index, item) in self.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            item.encode(out);
        }
        out.push(b']');
    }
}

impl<T: Encode, const N: usize> Encode for [T; N] {
    fn encode(&self, out: &mut Vec<u8>) {
        self[..].encode(out);
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self[..].encode(out);
    }
}

/// An object under construction.
#[derive(Clone, Debug, Default)]
pub struct Object {
    /// All but the closing brace, or nothing while there is no member.
    members: Vec<u8>,
}

/// Most objects are written without their buffer having to grow.
const USUAL_SIZE: usize = 128;

impl Object {
    /// A copy of the members of `object`, but for those named in `left_out`.
    pub fn copy(object: Json<'_>, left_out: &[&str]) -> Self {
        let mut copy = Self::default();
        for (key, value) in object
            .members()
            .filter(|(key, _)| !left_out.iter().any(|name| key.is(name)))
        {
            copy.push(key, value);
        }
        copy
    }

    /// Adds a member, unless `value` is `None` or missing.
    pub fn push(&mut self, key: impl Encode, value: impl Encode) {
        let before = self.members.len();
        if before == 0 {
            self.members = Vec::with_capacity(USUAL_SIZE);
        }
        self.members.push(if before == 0 { b'{' } else { b',' });
        key.encode(&mut self.members);
        self.members.push(b':');
        let value_start = self.members.len();
        value.encode(&mut self.members);
        if self.members.len() == value_start {
            self.members.truncate(before);
        }
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl Encode) -> Self {
        self.push(key, value);
        self
    }

    /// `base` with the members of `over` added, replacing those of the same name.
    pub fn merge(base: Json<'_>, over: Json<'_>) -> Self {
        let replaced: HashSet<_> = over.members().map(|(key, _)| key.exact_text()).collect();
        base.members()
            .filter(|(key, _)| !replaced.contains(&key.exact_text()))
            .chain(over.members())
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn finish(mut self) -> JsonBuf {
        if self.is_empty() {
            return JsonBuf(Bytes::from_static(b"{}"));
        }
        self.members.push(b'}');
        JsonBuf(Bytes::from(self.members))
    }
}

impl Encode for Object {
    fn encode(&self, out: &mut Vec<u8>) {
        out.reserve(self.members.len() + 2);
        if self.is_empty() {
            out.push(b'{');
        }
        out.extend_from_slice(&self.members);
        out.push(b'}');
    }
}

impl<K: Encode, V: Encode> FromIterator<(K, V)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(members: I) -> Self {
        let mut object = Self::default();
        for (key, value) in members {
            object.push(key, value);
        }
        object
    }
}

/// Builds a [`JsonBuf`]: `object! { "name" => name, "cursor" => None::<&str> }`.
macro_rules! object_literal {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::json::Object::default()$(.with($key, &$value))*.finish()
    };
}
pub(crate) use object_literal as object;
