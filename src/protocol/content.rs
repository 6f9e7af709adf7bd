//! The blocks that results are made of.

use std::borrow::Cow;
use std::time::Duration;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::json::{Encode, Json, JsonBuf, Kind};
use crate::text;

/// One block of a tool result, prompt, resource or sampling request.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    pub json: Json<'a>,
    /// Who speaks, in a prompt or a sampling request.
    pub role: Json<'a>,
    pub uri: Json<'a>,
    pub mime_type: Json<'a>,
    pub annotations: Json<'a>,
    pub payload: Payload<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Payload<'a> {
    /// A JSON string, still escaped.
    Text(Json<'a>),
    /// A JSON string of base64.
    Binary(Json<'a>),
    Link,
    Other,
}

impl<'a> Block<'a> {
    fn new(json: Json<'a>, role: Json<'a>) -> Self {
        let [
            kind,
            resource,
            annotations,
            uri,
            mime_type,
            text,
            data,
            blob,
        ] = json.pick([
            "type",
            "resource",
            "annotations",
            "uri",
            "mimeType",
            "text",
            "data",
            "blob",
        ]);
        if kind.is("resource")
            && resource.kind() == Kind::Object
            && !resource.get("resource").exists()
        {
            return Self {
                json,
                annotations,
                ..Self::new(resource, role)
            };
        }
        let payload = match (text.kind(), data.kind(), blob.kind()) {
            _ if kind.is("resource_link") => Payload::Link,
            (Kind::String, ..) => Payload::Text(text),
            (_, Kind::String, _) => Payload::Binary(data),
            (.., Kind::String) => Payload::Binary(blob),
            _ => Payload::Other,
        };
        Self {
            json,
            role,
            uri,
            mime_type,
            annotations,
            payload,
        }
    }

    pub fn text(&self) -> Option<Cow<'a, str>> {
        if let Payload::Text(text) = self.payload {
            text.as_str()
        } else {
            None
        }
    }
}

/// The blocks of a result, in order.
pub fn blocks(result: Json<'_>) -> Vec<Block<'_>> {
    fn one_or_many<'a>(content: Json<'a>, role: Json<'a>) -> impl Iterator<Item = Block<'a>> {
        let single = (content.kind() == Kind::Object).then_some(content);
        single
            .into_iter()
            .chain(content.items())
            .map(move |block| Block::new(block, role))
    }
    let [content, contents, messages] = result.pick(["content", "contents", "messages"]);
    let spoken = messages
        .items()
        .flat_map(|message| one_or_many(message.get("content"), message.get("role")));
    one_or_many(content, Json::default())
        .chain(one_or_many(contents, Json::default()))
        .chain(spoken)
        .collect()
}

impl Block<'_> {
    /// Whether it is text and nothing more.
    fn is_plain(&self) -> bool {
        let facts = [self.role, self.uri, self.annotations];
        matches!(self.payload, Payload::Text(_)) && !facts.iter().any(|fact| fact.exists())
    }
}

/// The one value that a result's blocks spell as JSON. Python's SDK makes a block of each item of a
/// list.
pub fn written_value(blocks: &[Block<'_>]) -> Option<JsonBuf> {
    let parse = |block: &Block<'_>| JsonBuf::parse(block.text()?.into_owned()).ok();
    match blocks {
        [] => None,
        [only] => parse(only),
        _ => {
            let as_item = |block: &Block<'_>| {
                let item = if block.is_plain() { parse(block) } else { None };
                item.filter(|item| item.view().kind() == Kind::Object)
            };
            Some(
                blocks
                    .iter()
                    .map(as_item)
                    .collect::<Option<Vec<_>>>()?
                    .to_json(),
            )
        }
    }
}

/// Structured content without the `result` that Python's SDKs put around all that is no object, or
/// any other wrapper of a lone string.
pub fn unwrapped(structured: Json<'_>) -> Json<'_> {
    let mut members = structured.members();
    match (members.next(), members.next()) {
        (Some((key, value)), None) if key.is("result") || value.kind() == Kind::String => value,
        _ => structured,
    }
}

/// Whether the blocks already say all that the structured content does.
pub fn repeats(blocks: &[Block<'_>], structured: Json<'_>) -> bool {
    let inner = unwrapped(structured);
    let says = |block: &Block<'_>, value: Json<'_>| {
        let Some(text) = block.text() else {
            return false;
        };
        if value.kind() == Kind::String {
            return value.is(&text);
        }
        Json::parse(text.as_bytes()).is_ok_and(|written| written.same_as(value))
    };
    let says_each_item = || {
        inner.items().count() == blocks.len()
            && blocks
                .iter()
                .zip(inner.items())
                .all(|(block, item)| says(block, item))
    };
    !blocks.is_empty()
        && (blocks
            .iter()
            .any(|block| says(block, structured) || says(block, inner))
            || says_each_item())
}

/// The data in a result: its structured content, or else the JSON that its text spells.
pub fn data(result: &JsonBuf) -> Option<JsonBuf> {
    match result.get("structuredContent").present() {
        Some(structured) if !is_text_again(structured, result.view()) => {
            Some(result.share(structured))
        }
        _ => written_value(&blocks(result.view())),
    }
}

fn is_text_again(structured: Json<'_>, result: Json<'_>) -> bool {
    unwrapped(structured).kind() == Kind::String && repeats(&blocks(result), structured)
}

/// Whether a tool's result says that the tool failed. A flag of the wrong type, such as `"true"` or
/// `1`, says so too, unless it plainly says no.
pub fn is_error(result: Json<'_>) -> bool {
    const DENIALS: [&str; 4] = ["", "null", "false", "0"];
    result.mentions("\"isError\"") && {
        let flag = result.get("isError").text();
        !DENIALS
            .iter()
            .any(|denial| flag.eq_ignore_ascii_case(denial))
    }
}

/// The text of each block that has any.
pub fn texts(result: Json<'_>) -> Vec<Cow<'_, str>> {
    blocks(result).iter().filter_map(Block::text).collect()
}

/// The bytes of an image, audio or blob. Missing padding and line breaks are forgiven.
pub fn decode_base64(data: Json<'_>) -> Result<Vec<u8>, base64::DecodeError> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true),
    );
    let text = data.text();
    LENIENT
        .decode(&*text)
        .or_else(|_| LENIENT.decode(text.replace(['\r', '\n'], "")))
}

pub fn encode_base64(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

/// A result's `ttlMs` and `cacheScope` in words.
pub fn cache_hint(result: Json<'_>) -> Option<String> {
    let [ttl, scope] = result.pick(["ttlMs", "cacheScope"]);
    let fresh = match ttl.as_i64()? {
        ..=0 => "stale at once".to_owned(),
        millis => format!(
            "fresh for {}",
            text::duration(Duration::from_millis(millis.unsigned_abs()))
        ),
    };
    Some(
        scope
            .as_str()
            .map_or_else(|| fresh.clone(), |scope| format!("{fresh}, {scope}")),
    )
}
