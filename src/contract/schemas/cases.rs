//! A schema as a list of cases. Each is of one type, with no union or reference left at its top.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Map, Value};

use super::Direction;
use crate::json::{JsonBuf, References};

/// Unions inside `allOf` multiply.
const MAX_BRANCHES: usize = 2000;
const MAX_NESTING: usize = 64;
/// The keywords whose schemas a case has among its parts.
pub const EXPANDED: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];
/// What a schema may say without taking or refusing anything.
pub const ANNOTATIONS: [&str; 9] = [
    "description",
    "title",
    "default",
    "examples",
    "deprecated",
    "$comment",
    "$schema",
    "$defs",
    "definitions",
];

pub type Part<'a> = &'a Map<String, Value>;
/// Schemas that all hold of one value. With none, any value will do.
pub type Schemas<'a> = Vec<&'a Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Type {
    String,
    Integer,
    /// A number that is no integer.
    Fraction,
    Boolean,
    Object,
    Array,
    Null,
}

impl Type {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() == 0.0) => {
                Self::Integer
            }
            Value::Number(_) => Self::Fraction,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Fraction => "number",
            Self::Boolean => "boolean",
            Self::Object => "object",
            Self::Array => "array",
            Self::Null => "null",
        }
    }

    fn is_named(self, name: &Value) -> bool {
        name == self.name() || (self == Self::Integer && name == "number")
    }
}

/// A whole schema, in which references are followed.
pub struct Document {
    pub json: JsonBuf,
    pub root: Value,
    pub direction: Direction,
    references: References,
}

#[derive(Clone, Debug)]
pub struct Case<'a> {
    pub kind: Type,
    pub parts: Vec<Part<'a>>,
}

impl Document {
    pub fn new(json: &JsonBuf, direction: Direction) -> Option<Self> {
        Some(Self {
            root: json.view().to_value()?,
            references: References::new(json.clone()),
            json: json.clone(),
            direction,
        })
    }

    /// The cases of which a value must fit one, or why they cannot be listed.
    pub fn cases<'a>(&'a self, schemas: &[&'a Value]) -> Result<Vec<Case<'a>>, String> {
        let mut branches = vec![Vec::new()];
        for schema in schemas {
            branches = self.narrow(branches, schema, 0)?;
        }
        let mut cases = Vec::new();
        for parts in branches {
            let kinds = <Type as strum::VariantArray>::VARIANTS.iter().copied();
            let allowed = kinds.filter(|&kind| parts.iter().all(|part| self.allows(part, kind)));
            cases.extend(allowed.map(|kind| Case {
                kind,
                parts: parts.clone(),
            }));
        }
        cases.retain(|case| case.choices().is_none_or(|choices| !choices.is_empty()));
        Ok(cases)
    }

    pub fn takes_nothing<'a>(&'a self, schemas: &[&'a Value]) -> bool {
        self.cases(schemas).is_ok_and(|cases| cases.is_empty())
    }

    /// The branches that are left where one more schema holds.
    fn narrow<'a>(
        &'a self,
        mut branches: Vec<Vec<Part<'a>>>,
        schema: &'a Value,
        depth: usize,
    ) -> Result<Vec<Vec<Part<'a>>>, String> {
        let part = match schema {
            Value::Object(part) if !part.get("not").is_some_and(takes_anything) => part,
            Value::Object(_) | Value::Bool(false) => return Ok(Vec::new()),
            _ => return Ok(branches),
        };
        if depth > MAX_NESTING {
            return Err("refers to itself without end".into());
        }
        // A part that a branch has already adds nothing to it.
        let has_part = |branch: &mut Vec<Part<'a>>| branch.iter().any(|it| std::ptr::eq(*it, part));
        let mut settled: Vec<_> = branches.extract_if(.., has_part).collect();
        if branches.is_empty() {
            return Ok(settled);
        }
        branches.iter_mut().for_each(|branch| branch.push(part));
        if let Some(reference) = part.get("$ref").and_then(Value::as_str) {
            let target = self.resolve(reference);
            let target =
                target.ok_or_else(|| format!("refers to {reference}, which is not there"))?;
            branches = self.narrow(branches, target, depth + 1)?;
        }
        for member in list(part, "allOf") {
            branches = self.narrow(branches, member, depth + 1)?;
        }
        for union in ["anyOf", "oneOf"]
            .into_iter()
            .filter(|union| part.contains_key(*union))
        {
            let mut all = Vec::new();
            for member in list(part, union) {
                all.extend(self.narrow(branches.clone(), member, depth + 1)?);
                if all.len() > MAX_BRANCHES {
                    return Err(format!("has over {MAX_BRANCHES} variants"));
                }
            }
            branches = all;
        }
        settled.append(&mut branches);
        Ok(settled)
    }

    /// What a schema refers to, if it says nothing else. A definition is then compared only once.
    pub fn followed<'a>(&'a self, schema: &'a Value) -> &'a Value {
        let says_nothing =
            |keyword: &String| keyword == "$ref" || ANNOTATIONS.contains(&keyword.as_str());
        match (
            schema.as_object(),
            schema.get("$ref").and_then(Value::as_str),
        ) {
            (Some(part), Some(reference)) if part.keys().all(says_nothing) => {
                self.resolve(reference).unwrap_or(schema)
            }
            _ => schema,
        }
    }

    pub fn resolve(&self, reference: &str) -> Option<&Value> {
        let fragment = reference
            .strip_prefix('#')
            .filter(|rest| rest.is_empty() || rest.starts_with('/'));
        if let Some(fragment) = fragment {
            let pointer = percent_encoding::percent_decode_str(fragment)
                .decode_utf8()
                .ok()?;
            return self.root.pointer(&pointer);
        }
        let target = self.references.resolve(reference).view().to_value()?;
        find(&self.root, &target)
    }

    fn allows(&self, part: Part<'_>, kind: Type) -> bool {
        // A server that writes OpenAPI's `nullable` takes a null, though no validator of output does.
        let is_nullable =
            self.direction == Direction::Input && part.get("nullable") == Some(&true.into());
        match part.get("type") {
            _ if kind == Type::Null && is_nullable => true,
            Some(Value::Array(names)) => names.iter().any(|name| kind.is_named(name)),
            Some(name @ Value::String(_)) => kind.is_named(name),
            _ => true,
        }
    }
}

impl<'a> Case<'a> {
    /// The keyword's value in each part that has it.
    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// All of its values, if it lists them or its type has few.
    pub fn choices(&self) -> Option<Vec<&'a Value>> {
        const BOOLEANS: &[Value] = &[Value::Bool(true), Value::Bool(false)];
        const NULLS: &[Value] = &[Value::Null];
        let of_type = match self.kind {
            Type::Boolean => Some(BOOLEANS),
            Type::Null => Some(NULLS),
            _ => None,
        };
        let enums = self
            .all("enum")
            .filter_map(Value::as_array)
            .map(Vec::as_slice);
        let mut lists = enums
            .chain(self.all("const").map(std::slice::from_ref))
            .chain(of_type);
        let mut choices: Vec<&Value> = lists.next()?.iter().collect();
        choices.retain(|choice| Type::of(choice) == self.kind);
        for list in lists {
            let others: HashSet<String> = list.iter().map(identity).collect();
            choices.retain(|choice| others.contains(&identity(choice)));
        }
        Some(choices)
    }

    /// The names that its `properties` list.
    pub fn listed(&self) -> Vec<&'a str> {
        let names = self
            .all("properties")
            .filter_map(Value::as_object)
            .flat_map(Map::keys);
        names.map(String::as_str).unique().collect()
    }

    pub fn lists(&self, name: &str) -> bool {
        self.all("properties")
            .any(|properties| properties.get(name).is_some())
    }

    pub fn required(&self) -> Vec<&'a str> {
        let names = self.all("required").filter_map(Value::as_array).flatten();
        names.filter_map(Value::as_str).unique().collect()
    }

    /// What holds of a member. `patternProperties` are left out, so where a part has them, more may.
    pub fn member(&self, name: &str) -> Schemas<'a> {
        let of_part = |part: &Part<'a>| match part.get("properties").and_then(|all| all.get(name)) {
            None if part.contains_key("patternProperties") => None,
            None => part.get("additionalProperties"),
            listed => listed,
        };
        self.parts.iter().filter_map(of_part).collect()
    }

    /// What holds of the item at a place. With None, of those after all that have a place of their own.
    pub fn item(&self, place: Option<usize>) -> Schemas<'a> {
        let of_part = |part: &Part<'a>| {
            let (leading, rest) = tuple(part);
            place.and_then(|place| leading.get(place)).or(rest)
        };
        self.parts.iter().filter_map(of_part).collect()
    }

    /// How many items have a schema of their own.
    pub fn leading_items(&self) -> usize {
        self.parts
            .iter()
            .map(|part| tuple(part).0.len())
            .max()
            .unwrap_or(0)
    }
}

fn tuple(part: Part<'_>) -> (&[Value], Option<&Value>) {
    match part.get("items") {
        Some(Value::Array(leading)) => (leading, part.get("additionalItems")),
        rest => (list(part, "prefixItems"), rest),
    }
}

pub fn list<'a>(part: Part<'a>, keyword: &str) -> &'a [Value] {
    part.get(keyword)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

pub fn takes_anything(schema: &Value) -> bool {
    match schema {
        Value::Object(part) => part
            .keys()
            .all(|keyword| ANNOTATIONS.contains(&keyword.as_str())),
        other => *other == Value::Bool(true),
    }
}

/// The same text for values that JSON Schema calls equal, such as `1` and `1.0`.
pub fn identity(value: &Value) -> String {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    match value.as_f64() {
        Some(number) if number.abs() < EXACT => number.to_string(),
        _ => {
            let mut sorted = value.clone();
            sorted.sort_all_objects();
            sorted.to_string()
        }
    }
}

/// A value and all that is within it.
fn within(value: &Value) -> impl Iterator<Item = &Value> {
    let mut waiting = vec![value];
    std::iter::from_fn(move || {
        let next = waiting.pop()?;
        waiting.extend(next.as_array().into_iter().flatten());
        waiting.extend(next.as_object().into_iter().flat_map(Map::values));
        Some(next)
    })
}

fn find<'a>(root: &'a Value, wanted: &Value) -> Option<&'a Value> {
    within(root).find(|value| *value == wanted)
}
