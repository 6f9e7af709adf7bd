//! What a client gives its model, as a difference from what the server sent.

use ratatui::text::{Line, Span};
use serde_json::Value;

use super::Source;
use crate::hosts::{Called, Delivery, Fate, Harm, Loss, Profile};
use crate::json::{Encode, Json, JsonBuf, object};
use crate::render::theme;
use crate::traffic::Secrets;
use crate::tui::widgets::{plain, quiet, span};

/// A larger result is not compared line by line.
const MAX_COMPARED: usize = 1 << 20;

pub(super) fn delivered(client: &Profile, called: &Called, secrets: &Secrets) -> Source {
    let delivery = Delivery::masked(client, called, secrets);
    let sent = match &called.outcome {
        Ok(result) => result,
        Err(error) => &error.0,
    };
    let mut parts = vec![
        Source::rule(&format!("as {}", client.label())),
        losses(&delivery.losses, secrets),
    ];
    parts.push(match delivery.text.as_str() {
        "" => Source::remark("the model gets nothing"),
        _ => Source::Exact(delivery.text.clone().into()),
    });
    if !delivery.losses.is_empty() && sent.bytes().len() < MAX_COMPARED {
        let block = object! { "type" => "text", "text" => delivery.text };
        parts.push(Source::rule("from what was sent to what the model gets"));
        parts.push(Source::Difference(
            sent.clone(),
            object! { "content" => [block] },
        ));
    }
    Source::Stack(parts)
}

pub fn offered(client: &Profile, fate: &Fate, secrets: &Secrets) -> Source {
    let mut parts = vec![
        Source::rule(&format!("as {}", client.label())),
        losses(&fate.losses, secrets),
    ];
    parts.push(match &fate.given {
        Some(given) => Source::Difference(sorted(fate.tool.json.view()), sorted(given.view())),
        None if fate.losses.is_empty() => {
            Source::remark("it is only for an app, so the model does not get it")
        }
        None => Source::remark("the model does not get this tool"),
    });
    Source::Stack(parts)
}

/// The mark of a tool in a list, and of a loss.
pub fn mark(harm: Harm) -> Option<Span<'static>> {
    match harm {
        Harm::Refused | Harm::Dropped => Some(span("✗", theme().bad)),
        Harm::Cut => Some(span("✂", theme().warning)),
        Harm::Renamed => Some(span("→", theme().warning)),
        Harm::Unsent => None,
    }
}

fn losses(losses: &[Loss], secrets: &Secrets) -> Source {
    let lines = |loss: &Loss| -> [Line<'static>; 2] {
        let told = plain(secrets.mask_text(&format!(" it {}", loss.line())));
        [
            vec![mark(loss.harm).unwrap_or(quiet("·")), told].into(),
            quiet(format!("  fix: {}", loss.fix)).into(),
        ]
    };
    Source::lines(losses.iter().flat_map(lines))
}

/// With the keys in order, so that only what has changed differs.
fn sorted(json: Json<'_>) -> JsonBuf {
    let mut value = json.to_value().unwrap_or(Value::Null);
    value.sort_all_objects();
    value.to_json()
}
