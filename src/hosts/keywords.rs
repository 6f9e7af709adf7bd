//! The steps that take keywords out of a schema.

use std::collections::HashSet;

use serde_json::Value;

use super::loss::{Harm, Losses};
use super::schema::{self, Schema};
use super::steps::Words;

const RESTATE: &str = "say it in the description too, and check it in the tool";

pub fn keep(root: &mut Schema, kept: &Words, losses: &mut Losses) {
    schema::each(root, &mut |schema, _| {
        schema.retain(|keyword, value| {
            let is_kept = kept.contains(keyword);
            if !is_kept {
                note_dropped(keyword, losses);
            }
            is_kept && !value.is_null()
        });
    });
}

fn note_dropped(keyword: &str, losses: &mut Losses) {
    match keyword {
        "default" | "examples" | "title" | "deprecated" => {
            let fix = "say the default in the description too";
            losses.add(Harm::Cut, "drops what explains a parameter", fix, keyword);
        }
        // These tell a model nothing.
        _ if keyword.starts_with('$') || keyword.starts_with("x-") => {}
        _ => losses.add(Harm::Cut, "drops constraints", RESTATE, keyword),
    }
}

pub fn drop_at_root(root: &mut Schema, dropped: &Words, losses: &mut Losses) {
    for keyword in dropped.iter() {
        if root.shift_remove(keyword).is_some() {
            losses.add(Harm::Cut, "drops constraints at the root", RESTATE, keyword);
        }
    }
}

pub fn describe(root: &mut Schema, described: &Words, losses: &mut Losses) {
    let what = "moves constraints into the description, where nothing enforces them";
    schema::each(root, &mut |schema, _| {
        let mut moved = Vec::new();
        for keyword in described.iter() {
            if let Some(value) = schema.shift_remove(keyword) {
                moved.push(format!("{keyword}: {}", schema::sorted_text(value)));
                losses.add(Harm::Cut, what, "check them in the tool", keyword);
            }
        }
        if !moved.is_empty() {
            schema::add_to_description(schema, &format!("{{{}}}", moved.join(", ")));
        }
    });
}

pub fn drop_unknown_required(root: &mut Schema, losses: &mut Losses) {
    let known: HashSet<String> = schema::properties(root)
        .map(|(name, _)| name.clone())
        .collect();
    let Some(Value::Array(required)) = root.get_mut("required") else {
        return;
    };
    required.retain(|name| {
        let name = name.as_str().unwrap_or_default();
        if !known.contains(name) {
            let what = "drops a required name that is no property";
            losses.add(Harm::Cut, what, "add the property", name);
        }
        known.contains(name)
    });
}

pub fn drop_boolean_required(root: &mut Schema, losses: &mut Losses) {
    schema::each(root, &mut |schema, _| {
        if schema.get("required").is_some_and(Value::is_boolean) {
            schema.shift_remove("required");
            let fix = "list the name in its object's required";
            losses.add(Harm::Cut, "drops a parameter's own required", fix, "");
        }
    });
}
