//! JSON-RPC messages: telling what a frame is, and writing one.

use std::borrow::Cow;
use std::fmt;

use super::{Id, ResultKind};
use crate::json::{self, Encode, Json, JsonBuf, Kind, object};

/// What a frame turned out to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    Request,
    Notification,
    Result,
    Error,
    Batch,
    /// JSON, but no message.
    OtherJson,
    #[default]
    Text,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Span {
    start: u32,
    len: u32,
}

impl Span {
    fn of(part: Json<'_>, frame: &[u8]) -> Self {
        if !part.exists() {
            return Self::default();
        }
        Self {
            start: (part.bytes().as_ptr().addr() - frame.as_ptr().addr()) as u32,
            len: part.bytes().len() as u32,
        }
    }

    fn read(self, frame: &[u8]) -> Json<'_> {
        Json::checked(
            frame
                .get(self.start as usize..(self.start + self.len) as usize)
                .unwrap_or_default(),
        )
    }
}

/// Where a frame's parts lie. It is found once, so that a large frame is never scanned for its id
/// again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    pub shape: Shape,
    /// The frame is an error, or a result with `isError`.
    pub failed: bool,
    /// The frame has `"jsonrpc":"2.0"`, and just one of method, result and error.
    pub well_formed: bool,
    /// Where the JSON begins, if other text came first on the line.
    pub glued_at: u16,
    id: Span,
    method: Span,
    body: Span,
}

impl Envelope {
    pub fn parse(frame: &[u8]) -> Self {
        let whole = Self::parse_from(frame, 0);
        if whole.shape != Shape::Text {
            return whole;
        }
        // A byte order mark, or a banner printed without a newline, ends up in front of the next
        // message.
        let head = &frame[..frame.len().min(u16::MAX.into())];
        let starts = memchr::memmem::find_iter(head, b"{\"")
            .filter(|&at| at > 0)
            .take(8);
        starts
            .map(|at| Self::parse_from(frame, at))
            .find(|glued| glued.well_formed)
            .unwrap_or(whole)
    }

    fn parse_from(frame: &[u8], start: usize) -> Self {
        let mut parts = Parts::default();
        if !json::parse_members(&frame[start..], |key, value| parts.take(key, value)) {
            return Self::parse_other(frame);
        }
        let (shape, body) = parts.shape_and_body();
        let contents = [parts.method, parts.result, parts.error];
        let has_one_content = contents.iter().filter(|part| part.exists()).count() == 1;
        Self {
            shape,
            failed: shape == Shape::Error
                || (shape == Shape::Result && super::content::is_error(body)),
            well_formed: parts.version.is("2.0") && has_one_content,
            glued_at: start as u16,
            id: Span::of(parts.id, frame),
            method: Span::of(parts.method, frame),
            body: Span::of(body, frame),
        }
    }

    fn parse_other(frame: &[u8]) -> Self {
        let Ok(json) = Json::parse(frame) else {
            return Self::default();
        };
        let is_batch = json
            .items()
            .next()
            .is_some_and(|first| first.get("jsonrpc").exists());
        Self {
            shape: if is_batch {
                Shape::Batch
            } else {
                Shape::OtherJson
            },
            body: Span::of(json, frame),
            ..Self::default()
        }
    }

    /// The parts of `frame`, which must be the frame that was parsed.
    pub fn message(self, frame: &[u8]) -> Message<'_> {
        let whole = Json::checked(
            frame
                .get(self.glued_at.into()..)
                .unwrap_or_default()
                .trim_ascii(),
        );
        Message {
            envelope: self,
            whole,
            id: self.id.read(frame),
            method: self.method.read(frame),
            body: self.body.read(frame),
        }
    }
}

/// The members of a frame that JSON-RPC gives a meaning.
#[derive(Default)]
struct Parts<'a> {
    version: Json<'a>,
    id: Json<'a>,
    method: Json<'a>,
    params: Json<'a>,
    result: Json<'a>,
    error: Json<'a>,
}

impl<'a> Parts<'a> {
    fn take(&mut self, key: Json<'_>, value: Json<'a>) {
        match key.bytes() {
            b"\"jsonrpc\"" => self.version = value,
            b"\"id\"" => self.id = value,
            b"\"method\"" => self.method = value,
            b"\"params\"" => self.params = value,
            b"\"result\"" => self.result = value,
            b"\"error\"" => self.error = value,
            // Keys are hardly ever written with escapes, so only those that are get decoded.
            written if written.contains(&b'\\') => {
                let plain = key.text().to_json();
                if !plain.bytes().contains(&b'\\') {
                    self.take(plain.view(), value);
                }
            }
            _ => {}
        }
    }

    fn shape_and_body(&self) -> (Shape, Json<'a>) {
        match self.method.kind() {
            Kind::String if self.id.exists() => (Shape::Request, self.params),
            Kind::String => (Shape::Notification, self.params),
            _ if self.error.present().is_some() => (Shape::Error, self.error),
            _ if self.result.exists() => (Shape::Result, self.result),
            _ => (Shape::OtherJson, Json::default()),
        }
    }
}

/// A frame's parts.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    pub envelope: Envelope,
    /// The frame without what surrounds the JSON. It is JSON only if the shape says so.
    pub whole: Json<'a>,
    pub id: Json<'a>,
    pub method: Json<'a>,
    /// The params, result or error; for a batch, the array.
    pub body: Json<'a>,
}

impl<'a> Message<'a> {
    pub fn parse(frame: &'a [u8]) -> Self {
        Envelope::parse(frame).message(frame)
    }

    pub fn shape(&self) -> Shape {
        self.envelope.shape
    }

    pub fn is_response(&self) -> bool {
        matches!(self.shape(), Shape::Result | Shape::Error)
    }

    /// Whether this is JSON-RPC with an id, but with no method, result or error. It still ends its
    /// request.
    pub fn is_empty_answer(&self) -> bool {
        self.shape() == Shape::OtherJson && self.id.exists() && self.whole.get("jsonrpc").exists()
    }

    /// Whether this result asks for another round.
    pub fn requires_input(&self) -> bool {
        self.body.mentions("input_required")
            && ResultKind::of(self.body) == ResultKind::InputRequired
    }

    /// This message, or the members of a batch.
    pub fn unbatched(self) -> impl Iterator<Item = Self> {
        let (alone, batch) = match self.shape() {
            Shape::Batch => (None, self.body),
            _ => (Some(self), Json::default()),
        };
        let members = batch.items().map(|member| Self::parse(member.bytes()));
        alone.into_iter().chain(members)
    }

    /// The tool, prompt, resource or task that a request or notification is about.
    pub fn subject(&self) -> Option<Cow<'a, str>> {
        let mut named = self
            .body
            .members()
            .filter(|(key, _)| key.is("name") || key.is("uri") || key.is("taskId"));
        named.next()?.1.as_str()
    }
}

/// An id as text, in the one spelling that [`Id`] gives it.
pub fn id_key(id: Json<'_>) -> String {
    Id::of(id).to_string()
}

/// Whether a request's params answer an `input_required` result.
pub fn carries_input(params: Json<'_>) -> bool {
    params
        .pick(["inputResponses", "requestState"])
        .iter()
        .any(|field| field.exists())
}

pub fn request(id: impl Encode, method: &str, params: impl Encode) -> JsonBuf {
    object! { "jsonrpc" => "2.0", "id" => id, "method" => method, "params" => params }
}

pub fn notification(method: &str, params: impl Encode) -> JsonBuf {
    object! { "jsonrpc" => "2.0", "method" => method, "params" => params }
}

pub fn response(id: impl Encode, outcome: &Result<JsonBuf, RpcError>) -> JsonBuf {
    match outcome {
        Ok(result) => object! { "jsonrpc" => "2.0", "id" => id, "result" => result },
        Err(error) => object! { "jsonrpc" => "2.0", "id" => id, "error" => error.0 },
    }
}

/// A JSON-RPC error object, as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RpcError(pub JsonBuf);

impl RpcError {
    pub fn new(code: i64, message: &str) -> Self {
        Self(object! { "code" => code, "message" => message })
    }

    pub fn with_data(code: i64, message: &str, data: JsonBuf) -> Self {
        Self(object! { "code" => code, "message" => message, "data" => data })
    }

    pub fn code(&self) -> i64 {
        self.0.get("code").as_i64().unwrap_or_default()
    }

    /// The code and the message, or else all that the server wrote.
    pub fn summary(&self) -> String {
        match self.0.get("message").as_str() {
            Some(message) => format!("{}: {message}", self.0.get("code")),
            None => self.0.to_string(),
        }
    }

    pub fn data(&self) -> Json<'_> {
        self.0.get("data")
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error {}", self.summary())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_told_apart() {
        for (frame, shape) in [
            (r#"{"id":1,"method":"ping"}"#, Shape::Request),
            (r#"{"method":"x"}"#, Shape::Notification),
            (r#"{"id":1,"result":{},"error":null}"#, Shape::Result),
            (r#"{"id":null,"error":{}}"#, Shape::Error),
            (r#"[{"jsonrpc":"2.0","method":"x"}]"#, Shape::Batch),
            (r#"{"level":30}"#, Shape::OtherJson),
            (r#"{"i\u0064":1,"\\":0,"method":"ping"}"#, Shape::Request),
            ("3000", Shape::OtherJson),
            (r#"{"id":1,"result":{}"#, Shape::Text),
            ("", Shape::Text),
        ] {
            assert_eq!(Envelope::parse(frame.as_bytes()).shape, shape, "{frame}");
        }
    }

    #[test]
    fn a_message_is_found_behind_a_banner() {
        let message =
            Message::parse(br#"ready {"a":1}{"jsonrpc":"2.0","id":7,"result":{"isError":true}}"#);
        assert_eq!(
            (
                message.envelope.glued_at,
                message.id.as_i64(),
                message.envelope.failed
            ),
            (13, Some(7), true)
        );
    }
}
