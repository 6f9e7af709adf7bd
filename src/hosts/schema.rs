//! Going through a JSON Schema that is being rewritten.

use serde_json::{Map, Value};

use crate::json;

pub type Schema = Map<String, Value>;

pub const UNIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
pub const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// The schemas just within this one, each with the keyword that holds it.
pub fn children(schema: &mut Schema) -> Vec<(&str, &mut Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema {
        let keyword = keyword.as_str();
        match (keyword, value) {
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => {
                found.extend(named.values_mut().map(|child| (keyword, child)));
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(list)) => {
                found.extend(list.iter_mut().map(|child| (keyword, child)));
            }
            (
                "items"
                | "additionalItems"
                | "additionalProperties"
                | "not"
                | "if"
                | "then"
                | "else"
                | "contains",
                child,
            ) => found.push((keyword, child)),
            _ => {}
        }
    }
    found
}

/// Visits a schema, and then those that are within it by then, each with its depth.
pub fn each(schema: &mut Schema, visit: &mut impl FnMut(&mut Schema, usize)) {
    fn descend(schema: &mut Schema, depth: usize, visit: &mut impl FnMut(&mut Schema, usize)) {
        visit(schema, depth);
        for (_, child) in children(schema) {
            if let Value::Object(child) = child {
                descend(child, depth + 1, visit);
            }
        }
    }
    descend(schema, 0, visit);
}

/// Visits what is within a schema before the schema itself, so that what a visit adds is left alone.
pub fn each_from_within(schema: &mut Schema, visit: &mut impl FnMut(&mut Schema)) {
    for (_, child) in children(schema) {
        if let Value::Object(child) = child {
            each_from_within(child, visit);
        }
    }
    visit(schema);
}

/// The types that a schema names.
pub fn types(schema: &Schema) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::String(name)) => vec![name],
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}

pub fn properties(schema: &Schema) -> impl Iterator<Item = (&String, &Value)> {
    schema
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
}

pub fn required(schema: &Schema) -> Vec<String> {
    let names = schema
        .get("required")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    names.filter_map(Value::as_str).map(str::to_owned).collect()
}

/// The table and the name of the definition that a `$ref` leads into.
pub fn definition_of(schema: &Schema) -> Option<(String, String)> {
    let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
    let pointer = percent_encoding::percent_decode_str(pointer)
        .decode_utf8()
        .ok()?;
    let mut keys = json::pointer_keys(&pointer);
    let table = keys
        .next()
        .filter(|table| DEFINITIONS.contains(&table.as_str()))?;
    Some((table, keys.next()?))
}

/// The definitions that a schema refers to, apart from within its own tables of them.
pub fn references(schema: &Schema) -> Vec<(String, String)> {
    let mut bare = schema.clone();
    bare.retain(|keyword, _| !DEFINITIONS.contains(&keyword.as_str()));
    let mut found = Vec::new();
    each(&mut bare, &mut |inner, _| {
        found.extend(definition_of(inner))
    });
    found
}

pub fn definition<'a>(root: &'a Schema, (table, name): &(String, String)) -> Option<&'a Schema> {
    root.get(table)?.get(name)?.as_object()
}

pub fn add_to_description(schema: &mut Schema, addition: &str) {
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(own) if !own.is_empty() => format!("{own}\n\n{addition}"),
        _ => addition.to_owned(),
    };
    schema.insert("description".into(), description.into());
}

/// Compact JSON, with the keys in order.
pub fn sorted_text(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}
