//! The text inside a JSON string.

use std::borrow::Cow;
use std::fmt::Write;

use super::scan;

/// Where the last 2,048 private-use characters begin: one for each surrogate.
const STAND_INS: u32 = 0x10_F800;
const FIRST_SURROGATE: u32 = 0xD800;

/// What a string can hold and Unicode text cannot.
#[derive(Clone, Copy)]
pub(super) enum Flaw {
    /// Half of a pair, as when a string is cut inside an emoji.
    LoneSurrogate(u16),
    /// A byte that is not UTF-8.
    StrayByte(u8),
}

impl Flaw {
    pub fn replace(self, text: &mut String) {
        text.push(char::REPLACEMENT_CHARACTER);
    }

    /// Writes `\ud83d` or `\xE9`.
    pub fn spell(self, text: &mut String) {
        let _ = match self {
            Self::LoneSurrogate(unit) => write!(text, "\\u{unit:04x}"),
            Self::StrayByte(byte) => write!(text, "\\x{byte:02X}"),
        };
    }

    /// Writes a private-use character that stands for this flaw alone.
    pub fn stand_in(self, text: &mut String) {
        let code = match self {
            Self::LoneSurrogate(unit) => STAND_INS + u32::from(unit) - FIRST_SURROGATE,
            Self::StrayByte(byte) => STAND_INS - u32::from(byte),
        };
        text.extend(char::from_u32(code));
    }
}

/// Decodes what stands between the quotes. `mend` writes what takes the place of a flaw.
pub(super) fn unescape(inner: &[u8], mut mend: impl FnMut(Flaw, &mut String)) -> Cow<'_, str> {
    let valid = std::str::from_utf8(inner);
    if let Ok(text) = valid
        && scan::plain_run(inner, 0) == inner.len()
    {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(inner.len());
    if let Ok(valid) = valid {
        push_unescaped(valid, &mut text, &mut mend);
        return Cow::Owned(text);
    }
    for chunk in inner.utf8_chunks() {
        push_unescaped(chunk.valid(), &mut text, &mut mend);
        for &byte in chunk.invalid() {
            mend(Flaw::StrayByte(byte), &mut text);
        }
    }
    Cow::Owned(text)
}

fn push_unescaped(escaped: &str, text: &mut String, mend: &mut impl FnMut(Flaw, &mut String)) {
    let inner = escaped.as_bytes();
    let mut at = 0;
    loop {
        let end = scan::plain_run(inner, at);
        text.push_str(escaped.get(at..end).unwrap_or_default());
        let Some(&code) = inner.get(end + 1) else {
            return;
        };
        at = end + 2;
        match code {
            b'n' => text.push('\n'),
            b't' => text.push('\t'),
            b'r' => text.push('\r'),
            b'b' => text.push('\x08'),
            b'f' => text.push('\x0c'),
            b'u' => {
                let units = [code_unit(inner, end), code_unit(inner, end + 6)];
                match char::decode_utf16(units.into_iter().map_while(|unit| unit)).next() {
                    Some(Ok(c)) => {
                        text.push(c);
                        at = end + 6 * c.len_utf16();
                    }
                    Some(Err(lone)) => {
                        mend(Flaw::LoneSurrogate(lone.unpaired_surrogate()), text);
                        at = end + 6;
                    }
                    None => {}
                }
            }
            other => text.push(char::from(other)),
        }
    }
}

fn code_unit(inner: &[u8], at: usize) -> Option<u16> {
    let digits = inner.get(at..at + 6)?.strip_prefix(b"\\u")?;
    u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
}
