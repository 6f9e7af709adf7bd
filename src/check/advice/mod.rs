//! What breaks no rule, but makes a server harder for a model to use.

mod apps;
mod extensions;
mod unseen;

use std::collections::HashSet;

pub use self::apps::{of_app, of_unread_app};
use crate::form::{Problem, Validator};
use crate::json::{Encode, Json, Kind, Object, References};
use crate::protocol::{Item, ListKind, ServerInfo, Trait};
use crate::traffic::Seq;

const COMBINERS: [&str; 5] = ["$ref", "allOf", "anyOf", "oneOf", "patternProperties"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub id: &'static str,
    /// The tool, prompt or resource.
    pub item: String,
    pub text: String,
    /// The entry in which it was seen, if it is about one message.
    pub seq: Option<Seq>,
}

impl Advice {
    pub fn new(id: &'static str, item: &str, text: impl Into<String>) -> Self {
        Self {
            id,
            item: item.to_owned(),
            text: text.into(),
            seq: None,
        }
    }

    /// All of it but where in the log it is.
    pub fn gist(&self) -> [&str; 3] {
        [self.id, &self.item, &self.text]
    }
}

pub fn review_server(info: &ServerInfo) -> Vec<Advice> {
    let unseen = info.instructions().and_then(|text| unseen::in_text(&text));
    let of_instructions = unseen.map(|found| {
        Advice::new(
            "unseen-characters",
            "instructions",
            format!("they have {found}"),
        )
    });
    of_instructions
        .into_iter()
        .chain(extensions::of_server(info))
        .collect()
}

pub fn review(item: &Item) -> Vec<Advice> {
    let mut advice = Vec::new();
    let mut add = |id: &'static str, text: String| advice.push(Advice::new(id, &item.name, text));
    if item.description().trim().is_empty() {
        add(
            "no-description",
            format!("the {} has no description", item.kind.noun()),
        );
    }
    if let Some(text) = unseen::in_definition(item.json.view()) {
        add("unseen-characters", text);
    }
    let traits = item.traits();
    if traits.contains(&Trait::ReadOnly) && traits.contains(&Trait::Destructive) {
        let text = "readOnlyHint and destructiveHint are both true; a client may skip its \
                    confirmation by the first, so keep only the one that holds";
        add("contradictory-hints", text.into());
    }
    let input = References::new(item.input_schema());
    let bare = undescribed(&input);
    if !bare.is_empty() && item.kind != ListKind::Templates {
        add(
            "no-description",
            format!("no description for {}", bare.join(", ")),
        );
    }
    let output = References::new(item.json.share(item.output_schema()));
    for references in [input, output] {
        let root = references.document().view();
        let dialect = root.get("$schema");
        for (name, schema) in subschemas(root) {
            for unknown in unknown_required(schema) {
                let text = format!("{name} requires {unknown}, which is none of its properties");
                add("unknown-required", text);
            }
            let reference = schema.get("$ref");
            if reference.kind() == Kind::String
                && !references.resolve(&reference.text()).view().exists()
            {
                let text = format!("{name} refers to {reference}, which is not in the schema");
                add("dangling-ref", text);
            }
            if let Some(problem) = fault_of_default(schema, dialect) {
                let text = format!("the default of {name} breaks its own schema: {problem}");
                add("bad-default", text);
            }
        }
    }
    advice.extend(extensions::of_item(item));
    advice
}

/// The names of the properties that have no description.
fn undescribed(input: &References) -> Vec<String> {
    let is_described = |schema: Json<'_>| {
        let [description, reference] = schema.pick(["description", "$ref"]);
        description.exists() || input.resolve(&reference.text()).get("description").exists()
    };
    input
        .document()
        .get("properties")
        .members()
        .filter(|(_, schema)| !is_described(*schema))
        .map(|(name, _)| name.text().into_owned())
        .collect()
}

/// The required names that are none of the schema's properties.
fn unknown_required(schema: Json<'_>) -> Vec<Json<'_>> {
    let [properties, required] = schema.pick(["properties", "required"]);
    // With a combiner beside it, a name may be declared elsewhere.
    if !properties.exists() || schema.pick(COMBINERS).into_iter().any(Json::exists) {
        return Vec::new();
    }
    let listed: HashSet<_> = properties.members().map(|(name, _)| name.text()).collect();
    required
        .items()
        .filter(|name| !listed.contains(&name.text()))
        .collect()
}

fn fault_of_default(schema: Json<'_>, dialect: Json<'_>) -> Option<Problem> {
    let default = schema.get("default");
    if !default.exists() || schema.mentions("\"$ref\"") {
        return None;
    }
    let standalone = Object::copy(schema, &["$schema"]).with("$schema", dialect);
    let validator = Validator::for_output(standalone.to_json().view()).ok()?;
    validator.problems(default).pop()
}

/// The schema and those within it, each with the name of the nearest property.
fn subschemas(root: Json<'_>) -> Vec<(String, Json<'_>)> {
    const MAX_SCHEMAS: usize = 10_000;
    let mut found = vec![("the root".to_owned(), root)];
    for index in 0..MAX_SCHEMAS {
        let Some((name, schema)) = found.get(index).cloned() else {
            break;
        };
        let named = schema
            .pick(["properties", "$defs", "definitions"])
            .into_iter()
            .flat_map(Json::members);
        found.extend(named.map(|(name, inner)| (name.text().into_owned(), inner)));
        let unnamed = schema.pick([
            "items",
            "prefixItems",
            "additionalProperties",
            "allOf",
            "anyOf",
            "oneOf",
        ]);
        let unnamed = unnamed
            .into_iter()
            .flat_map(|inner| std::iter::once(inner).chain(inner.items()));
        found.extend(
            unnamed
                .filter(|inner| inner.kind() == Kind::Object)
                .map(|inner| (name.clone(), inner)),
        );
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::JsonBuf;

    fn ids(schema: &str) -> Vec<&'static str> {
        let tool = JsonBuf::parse(format!(
            r#"{{"name":"t","description":"d","inputSchema":{schema}}}"#
        ))
        .unwrap();
        review(&Item::new(ListKind::Tools, tool))
            .into_iter()
            .map(|advice| advice.id)
            .collect()
    }

    #[test]
    fn each_kind_of_advice_is_given_only_where_it_is_due() {
        let faulty = r##"{"properties":{"a":{"type":"string","default":1},"b":{"$ref":"#/$defs/B"}},
            "required":["c"]}"##;
        assert_eq!(
            ids(faulty),
            [
                "no-description",
                "unknown-required",
                "bad-default",
                "dangling-ref"
            ]
        );
        let sound = r##"{"$defs":{"B":{"description":"b"}},"required":["a"],
            "properties":{"a":{"type":"string","default":"","description":"a"},
            "b":{"$ref":"#/$defs/B"}}}"##;
        assert!(ids(sound).is_empty());
    }
}
