//! The demo's skill and its event.

use jiff::Timestamp;

use super::events::{self, Page};
use super::{Halt, Request};
use crate::json::{Json, JsonBuf, Object, object};
use crate::protocol::skills::{self, Skill};

/// How far back a cursor reaches.
const KEPT_TICKS: u64 = 100;

/// A skill of the catalogue, with a manifest of the texts that lie in its folder.
pub(super) fn skill_entry(skill: Json<'_>, texts: Json<'_>) -> JsonBuf {
    let root = Skill(skill).root().unwrap_or_default();
    let file = |(uri, text): (Json<'_>, Json<'_>)| {
        let text = text.text();
        object! { "uri" => uri, "digest" => skills::digest_of(text.as_bytes()), "size" => text.len() }
    };
    let files = texts
        .members()
        .filter(|(uri, _)| uri.text().starts_with(&root));
    Object::copy(skill, &[])
        .with("resources", Vec::from_iter(files.map(file)))
        .finish()
}

pub(super) fn read_directory(uri: &str, texts: Json<'_>) -> Result<JsonBuf, Halt> {
    let mut children = Vec::new();
    for (file, _) in texts.members() {
        let file = file.text();
        let Some(below) = file.strip_prefix(&format!("{uri}/")) else {
            continue;
        };
        let (name, kind) = match below.split_once('/') {
            Some((folder, _)) => (folder, skills::DIRECTORY_TYPE),
            None => (below, "text/markdown"),
        };
        children
            .push(object! { "uri" => format!("{uri}/{name}"), "name" => name, "mimeType" => kind });
    }
    children.dedup();
    if children.is_empty() {
        return Err(Halt::invalid(&format!("there is no directory {uri}")));
    }
    Ok(object! { "resources" => children })
}

/// A tick's number comes from the clock, so a cursor holds across restarts.
pub(super) async fn tick(request: &Request) -> Result<JsonBuf, Halt> {
    let name = request.params.get("name").text();
    if name != "tick" {
        return Err(events::unknown(&name));
    }
    let every_ms = request.argument("every_ms").as_i64().unwrap_or(1000);
    if !(50..=60_000).contains(&every_ms) {
        return Err(Halt::invalid("every_ms is from 50 to 60000"));
    }
    let occurrence = |number: u64| {
        let time = Timestamp::from_millisecond(number as i64 * every_ms).unwrap_or_default();
        let sound = if number.is_multiple_of(2) {
            "tick"
        } else {
            "tock"
        };
        let occurrence = object! {
            "eventId" => format!("t{number}"),
            "name" => "tick",
            "timestamp" => time.to_string(),
            "data" => object! { "sound" => sound },
        };
        (number, occurrence)
    };
    let after = |cursor: Option<u64>| {
        let now = (Timestamp::now().as_millisecond() / every_ms).unsigned_abs();
        let wanted = cursor.unwrap_or(now).min(now);
        let start = wanted.max(now.saturating_sub(KEPT_TICKS));
        Page {
            occurrences: (start + 1..=now).map(occurrence).collect(),
            cursor: now,
            is_truncated: start > wanted,
        }
    };
    events::deliver(request, after).await
}
