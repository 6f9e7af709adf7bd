//! The steps for `anyOf`, `oneOf` and `allOf` at the root, which the APIs of most models refuse.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::limits::Pattern;
use super::loss::{Harm, Losses};
use super::schema::{self, Schema, UNIONS};
use super::steps::Draft;

const ALTERNATIVES: [&str; 2] = ["anyOf", "oneOf"];
const FIX: &str = "make a tool of each branch, or put the union inside a property";
/// What stays of a root that is merged, besides its properties.
const KEPT: [&str; 6] = [
    "$defs",
    "definitions",
    "$schema",
    "additionalProperties",
    "description",
    "title",
];

/// Makes one object of all the branches, and says in the tool's description which go together.
pub fn merge(draft: &mut Draft<'_>, names: &Pattern) {
    let root = &draft.schema;
    let Some(keyword) = ["oneOf", "anyOf", "allOf"]
        .into_iter()
        .find(|keyword| root.contains_key(*keyword))
    else {
        return;
    };
    let mut properties: Schema = schema::properties(root).map(owned).collect();
    let mut required = schema::required(root);
    let mut alternatives = Vec::new();
    for keyword in ALTERNATIVES {
        let branches = resolved_branches(root, keyword);
        required.extend(required_by_all(&branches));
        alternatives.extend(branches);
    }
    for (name, definitions) in definitions_by_name(&alternatives) {
        if names.matches(&name) {
            properties
                .entry(name)
                .or_insert_with(|| any_of(definitions));
        }
    }
    for branch in resolved_branches(root, "allOf") {
        required.extend(schema::required(&branch));
        for (name, definition) in
            schema::properties(&branch).filter(|(name, _)| names.matches(name))
        {
            properties.entry(name).or_insert_with(|| definition.clone());
        }
    }
    let sentence = sentence(keyword, &resolved_branches(root, keyword));
    draft.description = match draft.description.as_str() {
        "" => sentence,
        own => format!("{sentence}\n\n{own}"),
    };
    let root = &mut draft.schema;
    root.retain(|keyword, _| KEPT.contains(&keyword.as_str()));
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root.insert("required".into(), required.into_iter().unique().collect());
    root.entry("additionalProperties").or_insert(true.into());
    let what = "merges a union at the root into one object, and puts it in words";
    draft.losses.add(Harm::Cut, what, FIX, keyword);
}

fn sentence(keyword: &str, branches: &[Schema]) -> String {
    let group = |branch: &Schema| {
        let mut names = schema::required(branch);
        if names.is_empty() {
            names = schema::properties(branch)
                .map(|(name, _)| name.clone())
                .collect();
        }
        (!names.is_empty()).then(|| format!("({})", names.join(", ")))
    };
    let groups = branches.iter().filter_map(group).unique().join(", ");
    match keyword {
        "oneOf" => format!("Give just one of these groups of parameters: {groups}."),
        "anyOf" => format!("Give one or more of these groups of parameters: {groups}."),
        _ => "All of these parameters belong together.".into(),
    }
}

/// Moves the branches into the schema's description, and keeps only what all of them have.
pub fn describe(root: &mut Schema, losses: &mut Losses) {
    if !UNIONS.iter().any(|keyword| root.contains_key(*keyword)) {
        return;
    }
    let mut properties: Schema = schema::properties(root).map(owned).collect();
    let mut required = schema::required(root);
    for branch in branches(root, "allOf") {
        properties.extend(schema::properties(&branch).map(owned));
        required.extend(schema::required(&branch));
    }
    root.shift_remove("allOf");
    for keyword in ALTERNATIVES {
        let branches = branches(root, keyword);
        let Some(union) = root.shift_remove(keyword) else {
            continue;
        };
        for (name, definitions) in definitions_by_name(&branches) {
            let is_in_all = definitions.len() == branches.len();
            let shared = if is_in_all {
                as_enum(&definitions).unwrap_or_else(|| any_of(definitions))
            } else {
                json!({})
            };
            properties.entry(name).or_insert(shared);
        }
        schema::add_to_description(
            root,
            &format!("{{{keyword}: {}}}", schema::sorted_text(union)),
        );
        let what =
            "moves a union at the root into the description, and leaves its parameters untyped";
        losses.add(Harm::Cut, what, FIX, keyword);
    }
    root.insert("properties".into(), properties.into());
    if !required.is_empty() {
        root.insert("required".into(), required.into_iter().unique().collect());
    }
}

/// One `enum` of definitions that differ only in their choices.
fn as_enum(definitions: &[Value]) -> Option<Value> {
    let mut choices = Vec::new();
    let mut rests = Vec::new();
    for definition in definitions {
        let mut rest = definition.as_object()?.clone();
        match (rest.shift_remove("const"), rest.shift_remove("enum")) {
            (Some(choice), _) => choices.push(choice),
            (_, Some(Value::Array(several))) => choices.extend(several),
            _ => return None,
        }
        rests.push(rest);
    }
    let mut merged = rests.pop()?;
    if rests.iter().any(|rest| *rest != merged)
        || definitions.iter().all(|one| *one == definitions[0])
    {
        return None;
    }
    merged.insert("enum".into(), choices.into_iter().unique().collect());
    Some(merged.into())
}

fn any_of(definitions: Vec<Value>) -> Value {
    match definitions.into_iter().unique().collect_vec().as_slice() {
        [only] => only.clone(),
        several => json!({ "anyOf": several }),
    }
}

fn branches(root: &Schema, keyword: &str) -> Vec<Schema> {
    let branches = root
        .get(keyword)
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    branches.filter_map(Value::as_object).cloned().collect()
}

/// A definition that several branches refer to is given once.
fn resolved_branches(root: &Schema, keyword: &str) -> Vec<Schema> {
    let resolve = |branch: Schema| {
        let target =
            schema::definition_of(&branch).and_then(|place| schema::definition(root, &place));
        target.cloned().unwrap_or(branch)
    };
    let mut branches = branches(root, keyword);
    let mut seen = HashSet::new();
    branches.retain(|branch| schema::definition_of(branch).is_none_or(|place| seen.insert(place)));
    branches.into_iter().map(resolve).collect()
}

/// Each property of the branches, with its definition in each that has it.
fn definitions_by_name(branches: &[Schema]) -> Vec<(String, Vec<Value>)> {
    let mut by_name = Schema::new();
    for (name, definition) in branches.iter().flat_map(schema::properties) {
        if let Value::Array(definitions) = by_name.entry(name).or_insert(json!([])) {
            definitions.push(definition.clone());
        }
    }
    let listed = |(name, definitions): (String, Value)| {
        (name, definitions.as_array().cloned().unwrap_or_default())
    };
    by_name.into_iter().map(listed).collect()
}

fn required_by_all(branches: &[Schema]) -> Vec<String> {
    let mut lists = branches.iter().map(schema::required);
    let mut shared = lists.next().unwrap_or_default();
    for list in lists {
        let names: HashSet<String> = list.into_iter().collect();
        shared.retain(|name| names.contains(name));
    }
    shared
}

fn owned((name, value): (&String, &Value)) -> (String, Value) {
    (name.clone(), value.clone())
}
