//! The one JSON grammar in the crate. It does not recurse, so no depth overflows the stack.

use std::ops::Range;

use super::Json;

/// Where and why a text is not JSON.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at line {line}, column {column}")]
pub struct SyntaxError {
    pub problem: &'static str,
    pub line: usize,
    pub column: usize,
}

/// A [`SyntaxError`] before its line is counted, which most callers never need.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stop(pub usize, pub &'static str);

impl Stop {
    pub fn locate(self, bytes: &[u8]) -> SyntaxError {
        let before = bytes.get(..self.0).unwrap_or(bytes);
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        SyntaxError {
            problem: match bytes.get(self.0..).unwrap_or_default() {
                [] => "the text ends too early",
                [b'}' | b']', ..] if before.trim_ascii_end().ends_with(b",") => {
                    "JSON allows no comma before the bracket"
                }
                [b'/', b'/' | b'*', ..] => "JSON allows no comment like the one",
                [b'N', b'a', b'N', ..] => "JSON allows no NaN like the one",
                [b'I', b'n', b'f', ..] | [b'-', b'I', b'n', b'f', ..] => {
                    "JSON allows no Infinity like the one"
                }
                [b'`', b'`', ..] => "a Markdown code fence must go",
                // The second pattern is a curly quote.
                [b'\'', ..] | [0xe2, 0x80, 0x98..=0x9e, ..] => "JSON needs a straight double quote",
                _ => self.1,
            },
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: String::from_utf8_lossy(&before[line_start..])
                .chars()
                .count()
                + 1,
        }
    }
}

type Scanned<T = usize> = Result<T, Stop>;

/// Told of each value, by the offset of its key if it has one. An empty container counts as a leaf.
pub(super) trait Visitor {
    fn leaf(&mut self, _start: usize) {}
    fn open(&mut self, _start: usize) {}
    fn close(&mut self, _at: usize) {}
}

impl Visitor for () {}

/// The open containers, one bit each: set for an object. Ordinary depths need no allocation.
#[derive(Default)]
struct Nesting {
    depth: usize,
    bits: u64,
    spilled: Vec<u64>,
}

impl Nesting {
    fn push(&mut self, object: bool) {
        if self.depth > 0 && self.depth.is_multiple_of(64) {
            self.spilled.push(self.bits);
        }
        self.bits = self.bits << 1 | u64::from(object);
        self.depth += 1;
    }

    fn pop(&mut self) {
        self.depth -= 1;
        self.bits = if self.depth.is_multiple_of(64) {
            self.spilled.pop().unwrap_or(0)
        } else {
            self.bits >> 1
        };
    }

    fn in_object(&self) -> bool {
        self.bits & 1 == 1
    }
}

/// Checks the value that starts at `at` and returns its end.
pub(super) fn value(bytes: &[u8], mut at: usize, visitor: &mut impl Visitor) -> Scanned {
    let mut nesting = Nesting::default();
    loop {
        let start = at;
        if nesting.in_object() {
            at = key(bytes, at)?.1;
        }
        at = match bytes.get(at) {
            Some(&bracket @ (b'{' | b'[')) => {
                let inside = space(bytes, at + 1);
                // In ASCII, each closing bracket is two past its opening one.
                if bytes.get(inside) != Some(&(bracket + 2)) {
                    visitor.open(start);
                    nesting.push(bracket == b'{');
                    at = inside;
                    continue;
                }
                inside + 1
            }
            Some(b'"') => string(bytes, at)?,
            Some(b'-' | b'0'..=b'9') => number(bytes, at)?,
            _ => literal(bytes, at)?,
        };
        visitor.leaf(start);
        loop {
            if nesting.depth == 0 {
                return Ok(at);
            }
            at = space(bytes, at);
            match (bytes.get(at), nesting.in_object()) {
                (Some(b','), _) => break at = space(bytes, at + 1),
                (Some(b'}'), true) | (Some(b']'), false) => visitor.close(at),
                (_, true) => return Err(Stop(at, "expected , or }")),
                (_, false) => return Err(Stop(at, "expected , or ]")),
            }
            nesting.pop();
            at += 1;
        }
    }
}

/// Checks that `bytes` hold exactly one value and returns its range.
pub(super) fn document(bytes: &[u8], visitor: &mut impl Visitor) -> Scanned<Range<usize>> {
    let start = space(bytes, 0);
    let end = value(bytes, start, visitor)?;
    match space(bytes, end) {
        rest if rest == bytes.len() => Ok(start..end),
        rest => Err(Stop(rest, "unexpected text after the value")),
    }
}

/// Checks an object and reports its members in one pass. False if `bytes` are not exactly one
/// object with members.
pub fn parse_members<'a>(bytes: &'a [u8], mut each: impl FnMut(Json<'a>, Json<'a>)) -> bool {
    let mut at = space(bytes, 0);
    let mut separator = b'{';
    while bytes.get(at) == Some(&separator) {
        let start = space(bytes, at + 1);
        let Ok((key_end, value_start)) = key(bytes, start) else {
            return false;
        };
        let Ok(end) = value(bytes, value_start, &mut ()) else {
            return false;
        };
        each(
            Json::checked(&bytes[start..key_end]),
            Json::checked(&bytes[value_start..end]),
        );
        at = space(bytes, end);
        separator = b',';
    }
    separator == b',' && bytes.get(at) == Some(&b'}') && space(bytes, at + 1) == bytes.len()
}

/// Returns the end of a member's key and the start of its value.
#[inline]
pub(super) fn key(bytes: &[u8], at: usize) -> Scanned<(usize, usize)> {
    if bytes.get(at) != Some(&b'"') {
        return Err(Stop(at, "expected a key in double quotes"));
    }
    let end = string(bytes, at)?;
    let colon = space(bytes, end);
    if bytes.get(colon) == Some(&b':') {
        Ok((end, space(bytes, colon + 1)))
    } else {
        Err(Stop(colon, "expected :"))
    }
}

#[inline]
pub(super) fn space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\t' | b'\r' | b'\n')) {
        at += 1;
    }
    at
}

#[inline]
pub(super) fn string(bytes: &[u8], start: usize) -> Scanned {
    let mut at = start + 1;
    loop {
        at = plain_run(bytes, at);
        at += match bytes.get(at..).unwrap_or_default() {
            [b'"', ..] => return Ok(at + 1),
            rest @ [b'\\', b'"' | b'n', ..] => usual_run(rest).max(2),
            [b'\\', b'\\' | b'/' | b'b' | b'f' | b'r' | b't', ..] => 2,
            [b'\\', b'u', a, b, c, d, ..]
                if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()) =>
            {
                6
            }
            [b'\\', ..] => return Err(Stop(at, "unknown escape (a backslash is written \\\\)")),
            _ => {
                return Err(Stop(
                    at,
                    "a line break or control character inside a string",
                ));
            }
        };
    }
}

/// How far a string goes on from a backslash with no escapes but `\"` and `\n`, in whole blocks.
/// JSON or code inside a string has one every few bytes, and stopping at each is slow.
fn usual_run(rest: &[u8]) -> usize {
    const BLOCK: usize = 32;
    let is_usual = |(&before, &byte): (&u8, &u8)| {
        if before == b'\\' {
            byte == b'"' || byte == b'n'
        } else {
            byte != b'"' && byte >= b' '
        }
    };
    let mut last = 0;
    while let Some(block) = rest[last..].first_chunk::<{ BLOCK + 1 }>() {
        // Unlike `all`, a fold has no early exit, so the compiler tests many bytes at once.
        let pairs = block.iter().zip(&block[1..]);
        if !pairs.fold(true, |all, pair| all & is_usual(pair)) {
            break;
        }
        last += BLOCK;
    }
    // A backslash at the end is left to be read with what it escapes.
    last + usize::from(rest[last] != b'\\')
}

/// The first quote, backslash or control character from `at` on, looking at eight bytes at a time.
#[inline]
pub(super) fn plain_run(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let hits = (below(word, b' ') | equal(b'"') | equal(b'\\')) & (ONES << 7);
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while bytes
        .get(at)
        .is_some_and(|&byte| byte >= b' ' && byte != b'"' && byte != b'\\')
    {
        at += 1;
    }
    at
}

fn number(bytes: &[u8], start: usize) -> Scanned {
    let digits = |from: usize| match bytes[from..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count()
    {
        0 => Err(Stop(from, "expected a digit")),
        count => Ok(from + count),
    };
    let first = start + usize::from(bytes[start] == b'-');
    let mut at = if bytes.get(first) == Some(&b'0') {
        first + 1
    } else {
        digits(first)?
    };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at = digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Ok(at)
}

fn literal(bytes: &[u8], at: usize) -> Scanned {
    match bytes.get(at..).unwrap_or_default() {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Ok(at + 4),
        [b'f', b'a', b'l', b's', b'e', ..] => Ok(at + 5),
        _ => Err(Stop(at, "expected a value")),
    }
}
