//! Whether two schemas say the same, keyword for keyword, wherever each keeps its parts.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::cases::{ANNOTATIONS, Document};

/// How a value in a schema is to be read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reading {
    /// A schema, a list of them, or a plain limit.
    Schemas,
    SchemasByName,
    Literal,
    Reference,
    /// What it refers to depends on the way there.
    DynamicReference,
}

impl Reading {
    fn of(keyword: &str) -> Self {
        match keyword {
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" => {
                Self::SchemasByName
            }
            "enum" | "const" | "dependentRequired" => Self::Literal,
            "$ref" => Self::Reference,
            "$dynamicRef" | "$recursiveRef" => Self::DynamicReference,
            _ => Self::Schemas,
        }
    }
}

/// Compares two values of a keyword, each in its own document. Annotations do not count.
pub fn agree(
    keyword: &str,
    (ours, one): (&Document, &Value),
    (theirs, other): (&Document, &Value),
) -> bool {
    let mut seen = HashSet::new();
    let mut waiting = vec![(Reading::of(keyword), one, other)];
    while let Some((reading, mut one, mut other)) = waiting.pop() {
        if reading == Reading::Schemas {
            one = ours.followed(one);
            other = theirs.followed(other);
        }
        if !seen.insert((reading, std::ptr::from_ref(one), std::ptr::from_ref(other))) {
            continue;
        }
        let inner = match (reading, one, other) {
            (Reading::DynamicReference, ..) => None,
            (Reading::Reference, Value::String(from), Value::String(to)) => {
                match (ours.resolve(from), theirs.resolve(to)) {
                    (Some(one), Some(other)) => Some(vec![(Reading::Schemas, one, other)]),
                    (None, None) => (from == to).then(Vec::new),
                    _ => None,
                }
            }
            (Reading::Schemas, Value::Array(one), Value::Array(other))
                if one.len() == other.len() =>
            {
                Some(
                    one.iter()
                        .zip(other)
                        .map(|(one, other)| (reading, one, other))
                        .collect(),
                )
            }
            (
                Reading::Schemas | Reading::SchemasByName,
                Value::Object(one),
                Value::Object(other),
            ) => paired(reading, one, other),
            _ => (one == other).then(Vec::new),
        };
        let Some(inner) = inner else { return false };
        waiting.extend(inner);
    }
    true
}

/// The members of two objects side by side, if they have the same ones.
fn paired<'a>(
    reading: Reading,
    one: &'a Map<String, Value>,
    other: &'a Map<String, Value>,
) -> Option<Vec<(Reading, &'a Value, &'a Value)>> {
    let are_names = reading == Reading::SchemasByName;
    let counts = |key: &&String| are_names || !ANNOTATIONS.contains(&key.as_str());
    if one.keys().filter(counts).count() != other.keys().filter(counts).count() {
        return None;
    }
    let pair = |key: &String| {
        let inner = if are_names {
            Reading::Schemas
        } else {
            Reading::of(key)
        };
        Some((inner, one.get(key)?, other.get(key)?))
    };
    one.keys().filter(counts).map(pair).collect()
}
