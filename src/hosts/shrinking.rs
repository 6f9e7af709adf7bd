//! The steps that make a large schema smaller.

use std::collections::HashSet;

use serde_json::Value;

use super::loss::{Harm, Losses};
use super::schema::{self, DEFINITIONS, Schema, UNIONS};

pub fn prune_definitions(root: &mut Schema) {
    if !DEFINITIONS.iter().any(|table| root.contains_key(*table)) {
        return;
    }
    let mut used = HashSet::new();
    let mut waiting = schema::references(root);
    while let Some(reference) = waiting.pop() {
        if used.insert(reference.clone())
            && let Some(definition) = schema::definition(root, &reference)
        {
            waiting.extend(schema::references(definition));
        }
    }
    root.retain(|keyword, value| match value {
        Value::Object(table) if DEFINITIONS.contains(&keyword.as_str()) => {
            table.retain(|name, _| used.contains(&(keyword.clone(), name.clone())));
            !table.is_empty()
        }
        _ => true,
    });
}

/// Drops more and more, for as long as the schema is over the limit.
pub fn compact(root: &mut Schema, limit: usize, deepest: usize, losses: &mut Losses) {
    let size = |schema: &Schema| serde_json::to_vec(schema).map_or(0, |json| json.len());
    let has = |schema: &Schema, keywords: &[&str]| {
        keywords.iter().any(|keyword| schema.contains_key(*keyword))
    };
    let mut pass = |lost: &str, shrink: &dyn Fn(&mut Schema, usize)| {
        let before = size(root);
        if before <= limit {
            return;
        }
        schema::each(root, &mut |schema, depth| shrink(schema, depth));
        if size(root) < before {
            let what = format!("drops {lost} from a schema of over {limit} bytes");
            losses.add(
                Harm::Cut,
                &what,
                "split the tool, or shorten its schema",
                "",
            );
        }
    };
    pass("every parameter's description", &|schema, _| {
        schema.shift_remove("description");
    });
    pass("$defs, and all that refers to them,", &|schema, depth| {
        if schema::definition_of(schema).is_some() {
            schema.clear();
        } else if depth == 0 {
            schema.retain(|keyword, _| !DEFINITIONS.contains(&keyword.as_str()));
        }
    });
    pass(
        &format!("the objects and arrays at depth {deepest}"),
        &|schema, depth| {
            let holders = ["properties", "additionalProperties", "items", "$ref"];
            if depth >= deepest && (has(schema, &holders) || has(schema, &UNIONS)) {
                schema.clear();
            }
        },
    );
    pass("every union", &|schema, _| {
        if has(schema, &UNIONS) {
            schema.clear();
        }
    });
}
