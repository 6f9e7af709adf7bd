//! The values that a word can stand for.

use crate::form::choice::spelled;
use crate::form::fit::shapes;
use crate::form::{Spec, Widget};
use crate::json::{self, Encode, Json, JsonBuf, Kind};

/// What `text` can mean under `spec`, the likeliest first. As an item, it is appended to `old`.
pub(in crate::form) fn readings(spec: &Spec, text: &str, old: Json<'_>) -> Vec<JsonBuf> {
    read(spec, text, Some(old))
}

/// `list` is what an item would be appended to. An item is not itself read as a list of one.
fn read(spec: &Spec, text: &str, list: Option<Json<'_>>) -> Vec<JsonBuf> {
    let shapes = shapes(spec);
    let parsed = Json::parse(text.as_bytes()).unwrap_or_default();
    let takes_text = shapes
        .iter()
        .any(|shape| matches!(shape.widget(), Widget::Text));
    let is_untyped = shapes
        .iter()
        .any(|shape| matches!(shape.widget(), Widget::Json));
    // Where a string is allowed, a word is that before it is null or a list of one.
    let mut before_text = Vec::new();
    let mut after_text = Vec::new();
    let mut add = |reading: JsonBuf, yields_to_text: bool| {
        if yields_to_text && takes_text {
            after_text.push(reading);
        } else {
            before_text.push(reading);
        }
    };
    if parsed.kind() == Kind::Null && spec.nullable {
        add(parsed.to_buf(), true);
    }
    for shape in shapes {
        if let Some(whole) = as_whole(shape, text, parsed) {
            add(whole, false);
        } else if let Some(list) = list {
            for item in as_item(shape, text, list.items().count()) {
                let items: Vec<Json<'_>> = list.items().chain([item.view()]).collect();
                add(items.to_json(), true);
            }
        }
    }
    let mut readings = before_text;
    if takes_text || is_untyped {
        readings.push(text.to_json());
    }
    readings.extend(after_text);
    // Spreadsheets write TRUE, and Python writes True.
    let lower = text.to_lowercase();
    if readings.is_empty() && lower != text && matches!(&*lower, "true" | "false") {
        return read(spec, &lower, list);
    }
    if is_untyped && parsed.exists() {
        readings.push(json::compact(parsed));
    }
    readings
}

fn as_whole(shape: &Spec, text: &str, parsed: Json<'_>) -> Option<JsonBuf> {
    match (shape.widget(), parsed.kind()) {
        (Widget::Choice(choices), _) => spelled(choices, text).cloned(),
        (Widget::Number, Kind::Number)
        | (Widget::Object { .. }, Kind::Object)
        | (Widget::Array { .. } | Widget::MultiSelect(_), Kind::Array) => {
            Some(json::compact(parsed))
        }
        _ => None,
    }
}

/// The readings as the item at `index`, if the shape is a list.
fn as_item(shape: &Spec, text: &str, index: usize) -> Vec<JsonBuf> {
    // Text in brackets is a list with a slip in it, not an item.
    if text.starts_with('[') {
        return Vec::new();
    }
    let mut items = match shape.widget() {
        Widget::MultiSelect(choices) => spelled(choices, text).into_iter().cloned().collect(),
        Widget::Array { .. } => match shape.item(index) {
            Some(item) => read(item, text, None),
            None => Vec::new(),
        },
        _ => return Vec::new(),
    };
    if items.is_empty() {
        items.push(text.to_json());
    }
    items
}
