//! A result in the form in which it is kept and compared: readable, masked, and less what is ignored.

use serde_json::Value;

use super::judging::first_output;
use crate::jq::Worker;
use crate::json::{self, Encode, Json, JsonBuf, MAX_DEPTH};
use crate::protocol::content;
use crate::text;
use crate::traffic::Secrets;

const MAX_LINES: usize = 60;
const LINE_CELLS: usize = 200;
/// What belongs to the revision or to the release, and not to the tool's answer.
const ENVELOPE: [&str; 3] = ["resultType", "ttlMs", "cacheScope"];
const PROTOCOLS_OWN: &str = "io.modelcontextprotocol/";

pub(super) async fn take(
    answer: &JsonBuf,
    ignored: &[String],
    secrets: &Secrets,
    jq: &mut Worker,
) -> Result<JsonBuf, String> {
    let masked = Json::checked(&secrets.mask(answer.bytes())).to_value();
    let mut value = masked.ok_or(format!(
        "it is nested more than {MAX_DEPTH} levels deep, which no snapshot can be"
    ))?;
    if let Value::Object(members) = &mut value {
        members.retain(|key, _| !ENVELOPE.contains(&key.as_str()));
        if let Some(Value::Object(meta)) = members.get_mut("_meta") {
            meta.retain(|key, _| !key.starts_with(PROTOCOLS_OWN));
        }
        members.retain(|key, value| {
            key != "_meta" || value.as_object().is_some_and(|meta| !meta.is_empty())
        });
        // What is ignored in the structure would live on in its copy.
        let structure = answer.get("structuredContent");
        if structure.exists() && content::repeats(&content::blocks(answer.view()), structure) {
            members.shift_remove("content");
        }
        for list in ["content", "contents"] {
            let blocks = members.get_mut(list).and_then(Value::as_array_mut);
            let texts = blocks
                .into_iter()
                .flatten()
                .filter_map(|block| block.get_mut("text"));
            texts.for_each(open_up);
        }
    }
    // A name that was escaped in a text can now be read.
    let mut taken = secrets.mask_json(value.to_json().view());
    for path in ignored {
        let rest = first_output(jq, &format!("del({path})"), taken.view()).await;
        taken = rest
            .map_err(|problem| format!("cannot ignore {path}: {problem}"))?
            .unwrap_or(taken);
    }
    Ok(taken)
}

/// Text that is JSON becomes that JSON, and text of several lines a list of them.
fn open_up(text: &mut Value) {
    let Some(written) = text.as_str() else { return };
    match Json::parse(written.as_bytes())
        .ok()
        .and_then(Json::to_value)
    {
        Some(data) if data.is_object() || data.is_array() => *text = data,
        _ if written.contains('\n') => *text = written.split('\n').collect(),
        _ => {}
    }
}

/// The lines that differ, if any do. The order of members does not count.
pub(super) fn difference(kept: &JsonBuf, taken: &JsonBuf) -> Option<String> {
    let [before, after] = [kept, taken].map(|snapshot| {
        let mut value = snapshot.view().to_value().unwrap_or_default();
        value.sort_all_objects();
        json::pretty(value.to_json().view())
    });
    if before == after {
        return None;
    }
    let all = text::difference(&before, &after);
    let mut lines: Vec<String> = all
        .iter()
        .take(MAX_LINES)
        .map(|line| text::clip(line, LINE_CELLS))
        .collect();
    if all.len() > MAX_LINES {
        lines.push(format!(
            "and {} more",
            text::count(all.len() - MAX_LINES, "line")
        ));
    }
    Some(lines.join("\n"))
}
