//! What OpenAPI, Go and the older drafts write, put as the validator knows it.

use serde_json::{Map, Value, json};

use super::rewrite::{Moves, each_schema};

pub const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
/// The keywords that can refuse null, other than `type` and `enum`.
const REFUSING_NULL: [&str; 9] = [
    "$ref", "allOf", "anyOf", "oneOf", "not", "const", "if", "then", "else",
];

/// Respells a schema without changing what it allows.
pub(super) fn modernise(root: &mut Value) {
    let dialect = root["$schema"].as_str().unwrap_or_default();
    let is_draft_4 = dialect.contains("/draft-04/");
    if is_draft_4 || dialect.contains("/draft-06/") {
        root["$schema"] = DRAFT_7.into();
    }
    let mut has_old_tuples = false;
    each_schema(root, &mut |schema, _| {
        has_old_tuples |= schema.get("items").is_some_and(Value::is_array);
        if is_draft_4 && let Some(id @ Value::String(_)) = schema.get("id") {
            schema.insert("$id".into(), id.clone());
        }
        respell_bound(schema, "minimum", "exclusiveMinimum");
        respell_bound(schema, "maximum", "exclusiveMaximum");
        // The validator names the unwanted properties only under `false`.
        if let Some(others) = schema.get_mut("additionalProperties")
            && others
                .get("not")
                .is_some_and(|negated| *negated == json!({}) || *negated == true)
        {
            *others = false.into();
        }
    });
    // Such a schema would be invalid in 2020-12, which is otherwise assumed.
    if has_old_tuples && let Some(root) = root.as_object_mut() {
        root.entry("$schema").or_insert(DRAFT_7.into());
    }
}

/// Draft-04 and OpenAPI 3.0 make a bound exclusive with a boolean beside it.
fn respell_bound(schema: &mut Map<String, Value>, inclusive: &str, exclusive: &str) {
    if let Some(&Value::Bool(is_exclusive)) = schema.get(exclusive) {
        schema.shift_remove(exclusive);
        if is_exclusive && let Some(bound) = schema.shift_remove(inclusive) {
            schema.insert(exclusive.into(), bound);
        }
    }
}

/// Lets null pass wherever OpenAPI's `"nullable": true` stands.
pub(super) fn honour_nullable(root: &mut Value) {
    let mut moves = Moves::default();
    each_schema(root, &mut |schema, pointer| {
        if schema.get("nullable") != Some(&Value::Bool(true)) {
            return;
        }
        if let Some(single @ Value::String(_)) = schema.get_mut("type") {
            *single = json!([single.take()]);
        }
        for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
            if let Some(Value::Array(allowed)) = schema.get_mut(keyword)
                && !allowed.contains(&null)
            {
                allowed.push(null);
            }
        }
        let mut otherwise = Map::new();
        for keyword in REFUSING_NULL {
            if let Some(value) = schema.shift_remove(keyword) {
                otherwise.insert(keyword.into(), value);
                moves.note(pointer, keyword, "/else".into());
            }
        }
        if !otherwise.is_empty() {
            schema.insert("if".into(), json!({"type": "null"}));
            schema.insert("else".into(), otherwise.into());
        }
    });
    moves.mend_references(root);
}
