//! The steps that change or fill in a schema's types.

use serde_json::{Value, json};

use super::loss::{Harm, Losses};
use super::schema::{self, Schema, UNIONS};

const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];
const GIVE_TYPE: &str = "give it one of JSON Schema's types";

/// The keywords from which a type is guessed, in the order in which they count.
const SIGNS: [(&str, &[&str]); 4] = [
    (
        "object",
        &["properties", "required", "additionalProperties"],
    ),
    ("array", &["items", "prefixItems"]),
    ("string", &["enum", "format"]),
    (
        "number",
        &[
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "multipleOf",
        ],
    ),
];

pub fn make_object(root: &mut Schema) {
    root.insert("type".into(), "object".into());
}

pub fn replace_booleans(root: &mut Schema, anything: &Value, nothing: &Value, losses: &mut Losses) {
    schema::each(root, &mut |schema, _| {
        for (keyword, child) in schema::children(schema) {
            let Value::Bool(takes_anything) = *child else {
                continue;
            };
            if keyword != "additionalProperties" {
                *child = if takes_anything { anything } else { nothing }.clone();
                if let Some(guess) = child.get("type") {
                    let what = format!("takes a schema of true or false for the type {guess}");
                    losses.add(Harm::Cut, &what, GIVE_TYPE, "");
                }
            }
        }
    });
}

pub fn const_to_enum(root: &mut Schema) {
    schema::each(root, &mut |schema, _| {
        if let Some(value) = schema.shift_remove("const") {
            schema.insert("enum".into(), json!([value]));
        }
    });
}

pub fn infer(root: &mut Schema, losses: &mut Losses) {
    schema::each(root, &mut |schema, _| {
        let mut named: Vec<&str> = schema::types(schema);
        named.retain(|name| TYPES.contains(name));
        let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.contains_key(*keyword));
        let guess = SIGNS.iter().find(|(_, signs)| has(signs));
        let inferred = match (named.as_slice(), guess) {
            ([only], _) => json!(only),
            ([_, ..], _) => json!(named),
            _ if has(&UNIONS) || has(&["$ref"]) => return,
            (_, Some((guess, _))) => json!(guess),
            (_, None) => {
                if has(&["type", "description"]) {
                    let what = "empties a parameter of no known type, description and all";
                    losses.add(Harm::Cut, what, GIVE_TYPE, "");
                }
                return schema.clear();
            }
        };
        let mut choices = schema
            .get("enum")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        if named.is_empty() && choices.any(|choice| !choice.is_string()) {
            let what = "takes an untyped enum or const for a string, though its values are not";
            losses.add(Harm::Cut, what, GIVE_TYPE, "");
        }
        schema.insert("type".into(), inferred);
    });
}

pub fn nullable(root: &mut Schema) {
    schema::each(root, &mut |schema, _| {
        if let ["null", other] | [other, "null"] = schema::types(schema)[..] {
            schema.insert("type".into(), other.to_owned().into());
            schema.insert("nullable".into(), true.into());
        }
    });
}

pub fn merge_tuples(root: &mut Schema, losses: &mut Losses) {
    schema::each(root, &mut |schema, _| {
        if let Some(items @ Value::Array(_)) = schema.get_mut("items") {
            *items = match items.as_array().map(Vec::as_slice) {
                Some([only]) => only.clone(),
                _ => json!({ "anyOf": items }),
            };
            let fix = "use an object with a property for each position";
            losses.add(Harm::Cut, "forgets the order of a tuple's items", fix, "");
        }
    });
}

pub fn default_items(root: &mut Schema, items: &Value, in_unions: bool, losses: &mut Losses) {
    schema::each_from_within(root, &mut |schema| {
        let types = schema::types(schema);
        let is_array = types == ["array"] || (in_unions && types.contains(&"array"));
        if !is_array || schema.contains_key("items") {
            return;
        }
        schema.insert("items".into(), items.clone());
        if let Some(guess) = items.get("type") {
            let what = format!("gives the type {guess} to the items of an array without items");
            let detail = if schema.contains_key("prefixItems") {
                "prefixItems"
            } else {
                ""
            };
            losses.add(
                Harm::Cut,
                &what,
                "give the array items, beside any prefixItems",
                detail,
            );
        }
    });
}

pub fn default_properties(root: &mut Schema, everywhere: bool) {
    let fill = |schema: &mut Schema| {
        if schema.get("properties").is_none_or(Value::is_null) {
            schema.insert("properties".into(), json!({}));
        }
    };
    if !everywhere {
        return fill(root);
    }
    schema::each(root, &mut |schema, _| {
        if schema::types(schema).contains(&"object") {
            fill(schema);
        }
    });
}

pub fn add_property(root: &mut Schema, name: &str, added: &Value, losses: &mut Losses) {
    default_properties(root, false);
    if let Some(Value::Object(properties)) = root.get_mut("properties")
        && properties.insert(name.to_owned(), added.clone()).is_some()
    {
        let what = "replaces a parameter with one of its own";
        losses.add(Harm::Cut, what, "rename the parameter", name);
    }
}
