//! Cutting a stream of bytes into lines, without copying them.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::json::Json;
use crate::protocol::message::id_key;

const READ_SIZE: usize = 128 << 10;
/// A line this long takes its buffer with it, since a copy would be slow.
const HANDED_OVER: usize = 4 << 20;
/// How much of each end of an overlong line is kept, to find its id.
const KEPT: usize = 256;

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// The bytes before a line feed.
    Whole(Bytes),
    /// The two ends of a line over the limit.
    Overlong { head: Bytes, tail: Bytes },
}

pub struct LineBuffer {
    buffer: BytesMut,
    /// How much of the buffer is known to hold no line feed.
    searched: usize,
    limit: usize,
    has_grown: bool,
    /// The head of an overlong line whose end has not come yet.
    skipping: Option<Bytes>,
}

impl LineBuffer {
    pub fn new(limit: usize) -> Self {
        Self {
            buffer: BytesMut::new(),
            searched: 0,
            limit,
            has_grown: false,
            skipping: None,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Reads once. False at the end of the stream.
    pub async fn fill(&mut self, reader: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        // Small lines share what is left of a buffer, since the log keeps the whole buffer alive.
        if self.buffer.capacity() - self.buffer.len() < READ_SIZE / 32 {
            self.has_grown |= self.buffer.len() > READ_SIZE / 4;
            self.buffer.reserve(READ_SIZE.max(self.buffer.len()));
        }
        Ok(reader.read_buf(&mut self.buffer).await? > 0)
    }

    pub fn next_line(&mut self) -> Option<Line> {
        let Some(found) = memchr::memchr(b'\n', &self.buffer[self.searched..]) else {
            if self.buffer.len() > self.limit || self.skipping.is_some() {
                self.skipping.get_or_insert_with(|| head(&self.buffer));
                self.buffer = BytesMut::from(tail(&self.buffer));
            }
            self.searched = self.buffer.len();
            return None;
        };
        let line = self.take(self.searched + found);
        self.buffer.advance(1);
        Some(line)
    }

    /// What has not been taken yet. After the last whole line, that is the one with no line feed.
    pub fn unfinished(&self) -> &[u8] {
        &self.buffer
    }

    /// How the line begins that is over the limit and has not ended.
    pub(super) fn skipped_head(&self) -> Option<&Bytes> {
        self.skipping.as_ref()
    }

    /// Takes the line that has no line feed yet.
    pub fn take_unfinished(&mut self) -> Option<Line> {
        (!self.buffer.is_empty()).then(|| self.take(self.buffer.len()))
    }

    /// Takes this many of the bytes that are waiting as a line.
    pub(super) fn take(&mut self, length: usize) -> Line {
        let line = if length >= HANDED_OVER {
            self.hand_over(length)
        } else if self.has_grown {
            // A buffer that has grown is used again, rather than kept alive by each of its lines.
            Bytes::copy_from_slice(&self.buffer.split_to(length))
        } else {
            self.buffer.split_to(length).freeze()
        };
        self.searched = 0;
        if self.skipping.is_none() && line.len() > self.limit {
            self.skipping = Some(head(&line));
        }
        match self.skipping.take() {
            Some(head) => Line::Overlong {
                head,
                tail: Bytes::copy_from_slice(tail(&line)),
            },
            None => Line::Whole(line),
        }
    }

    /// Makes the buffer itself the line. Its spare room is given back, since the log does not count
    /// that.
    fn hand_over(&mut self, length: usize) -> Bytes {
        let rest = BytesMut::from(&self.buffer[length..]);
        self.has_grown = false;
        let mut line = Vec::from(std::mem::replace(&mut self.buffer, rest));
        line.truncate(length);
        line.into_boxed_slice().into()
    }
}

fn head(line: &[u8]) -> Bytes {
    Bytes::copy_from_slice(&line[..line.len().min(KEPT)])
}

fn tail(line: &[u8]) -> &[u8] {
    &line[line.len().saturating_sub(KEPT)..]
}

/// What can be told of a frame from its two ends.
#[derive(Debug, PartialEq)]
pub enum Glimpse {
    /// With its id, if that is found.
    Response(Option<String>),
    Request(String),
    Other,
}

impl Glimpse {
    pub fn of(start: &[u8], end: &[u8]) -> Self {
        let head = String::from_utf8_lossy(&start[..start.len().min(KEPT)]);
        let tail = String::from_utf8_lossy(tail(end));
        let payload = ["\"result\"", "\"error\"", "\"params\""]
            .into_iter()
            .filter_map(|key| Some((head.find(key)?, key)))
            .min();
        let (true, Some((payload_start, key))) = (head.starts_with('{'), payload) else {
            return Self::Other;
        };
        // Writers put the id before the payload or after it.
        let id = id_among(&head[..payload_start]).or_else(|| id_among(last_members(&tail)?));
        match key {
            "\"params\"" => id.map_or(Self::Other, Self::Request),
            _ => Self::Response(id),
        }
    }
}

/// The members of an object that follow its last nested value.
fn last_members(tail: &str) -> Option<&str> {
    tail.trim_end().strip_suffix('}')?.rsplit(['}', ']']).next()
}

fn id_among(members: &str) -> Option<String> {
    let (_, after_key) = members.split_once("\"id\"")?;
    let value = after_key
        .trim_start()
        .strip_prefix(':')?
        .split(',')
        .next()?;
    Json::parse(value.as_bytes()).ok().map(id_key)
}

/// The id of the request that a text which is not JSON was meant to answer.
pub fn meant_answer(text: &[u8]) -> Option<String> {
    match Glimpse::of(text, text) {
        Glimpse::Response(id) if memchr::memmem::find(text, b"\"jsonrpc\"").is_some() => id,
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_long_line_keeps_no_spare_room_and_loses_nothing_around_it() {
        let long = vec![b'x'; HANDED_OVER + 1];
        let mut lines = LineBuffer::new(usize::MAX);
        lines.push(&[b"first\n", &long[..], b"\nlast\n"].concat());
        assert_eq!(lines.next_line(), Some(Line::Whole("first".into())));
        let Some(Line::Whole(line)) = lines.next_line() else {
            panic!("no whole line")
        };
        assert!(line == long);
        assert_eq!(line.try_into_mut().unwrap().capacity(), long.len());
        assert_eq!(lines.next_line(), Some(Line::Whole("last".into())));
    }

    fn lines(pieces: &[&[u8]], limit: usize) -> Vec<Option<Bytes>> {
        let mut buffer = LineBuffer::new(limit);
        let mut lines = Vec::new();
        for piece in pieces {
            buffer.push(piece);
            lines.extend(std::iter::from_fn(|| buffer.next_line()));
        }
        lines.extend(buffer.take_unfinished());
        lines
            .into_iter()
            .map(|line| {
                if let Line::Whole(bytes) = line {
                    Some(bytes)
                } else {
                    None
                }
            })
            .collect()
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(500))]

        #[test]
        fn any_split_gives_the_same_lines(stream in "[a\r\n]{0,60}", size in 1..20_usize) {
            let pieces: Vec<&[u8]> = stream.as_bytes().chunks(size).collect();
            let expected: Vec<_> = stream
                .split_terminator('\n')
                .map(|line| (line.len() <= 4).then(|| line.to_owned().into()))
                .collect();
            prop_assert_eq!(lines(&pieces, 4), expected);
        }
    }

    #[test]
    fn the_id_of_a_skipped_response_is_found_at_either_end() {
        assert_eq!(
            Glimpse::of(br#"{"id":5,"result":{"id":1,"method":"#, br#""id":2}}"#),
            Glimpse::Response(Some("5".into()))
        );
        assert_eq!(
            Glimpse::of(
                br#"{"result":{"id":1,"#,
                br#""id":2},"jsonrpc":"2.0","id": 6}"#
            ),
            Glimpse::Response(Some("6".into()))
        );
        assert_eq!(
            Glimpse::of(br#"{"id":7,"method":"m","params":{"result":"#, b"}}"),
            Glimpse::Request("7".into())
        );
        assert_eq!(Glimpse::of(b"xxx", b"xxx"), Glimpse::Other);
    }
}
