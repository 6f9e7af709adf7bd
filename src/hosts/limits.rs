//! What a client or an API requires of a tool.

use std::collections::HashSet;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;

use super::loss::Harm;
use super::schema::{self, DEFINITIONS, Schema};
use super::steps::{Draft, Otherwise, Words};
use crate::form::Validator;
use crate::json::Encode;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    Name(Pattern),
    NameLength(usize),
    Description,
    NoEmptyDescription,
    Title,
    AnyHint(Words),
    AllHints(Words),
    PropertyNames(Pattern),
    ValidSchema,
    #[serde(rename = "valid-draft-7")]
    ValidDraft7,
    NoRootKeywords(Words),
    NoKeywords(Words),
    NoRecursion,
    ArraysHaveItems,
    PlainItemsAndRequired,
    ClosedObjects,
    StringEnums,
    Formats(Words),
    MostMinItems(u64),
    MostOptional(usize),
    MostUnions(usize),
    MostProperties(usize),
    MostEnumValues(usize),
    MostDepth(usize),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let built = RegexBuilder::new(&pattern).unicode(false).build();
        built
            .map(Self)
            .map_err(|_| format!("{pattern} is no regular expression"))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text.as_bytes())
    }
}

impl Limit {
    pub(super) fn enforce(&self, otherwise: Otherwise, draft: &mut Draft<'_>) {
        let offences = self.offences(draft);
        if offences.is_empty() {
            return;
        }
        let (harm, verb) = match otherwise {
            Otherwise::Drop => (Harm::Dropped, "leaves out a tool with"),
            Otherwise::Refuse => (Harm::Refused, "refuses"),
        };
        let (fault, fix) = self.words();
        for offence in offences {
            draft
                .losses
                .add(harm, &format!("{verb} {fault}"), &fix, &offence);
        }
    }

    /// The fault, and what to do about it.
    fn words(&self) -> (String, String) {
        const SPLIT: &str = "split the tool, or simplify its schema";
        let (fault, fix) = match self {
            Self::Name(Pattern(pattern)) => {
                (format!("a name that is not {pattern}"), "rename the tool")
            }
            Self::NameLength(most) => (
                format!("a name of over {most} characters"),
                "shorten the name",
            ),
            Self::Description | Self::NoEmptyDescription => {
                ("an empty description".into(), "describe the tool")
            }
            Self::Title => ("no title".into(), "give the tool a title"),
            Self::AnyHint(_) | Self::AllHints(_) => {
                ("a missing hint".into(), "set it in annotations")
            }
            Self::PropertyNames(Pattern(pattern)) => (
                format!("a parameter whose name is not {pattern}"),
                "rename the parameter",
            ),
            Self::ValidSchema => (
                "an invalid schema".into(),
                "mend the schema, or name its dialect in $schema",
            ),
            Self::ValidDraft7 => (
                "a schema that draft-07 does not allow".into(),
                "mend the schema",
            ),
            Self::NoRootKeywords(_) => (
                "these keywords at the root".into(),
                "make a tool of each case, or move them into a property",
            ),
            Self::NoKeywords(_) => (
                "these keywords".into(),
                "leave them out, and say it in the description",
            ),
            Self::NoRecursion => (
                "a recursive schema".into(),
                "write out as many levels as are needed",
            ),
            Self::ArraysHaveItems => ("an array without items".into(), "give the array items"),
            Self::PlainItemsAndRequired => (
                "a list as items, or a required that is no list".into(),
                "use one schema as items, and list required names in the object",
            ),
            Self::ClosedObjects => (
                "an object that takes any member".into(),
                "set additionalProperties to false",
            ),
            Self::StringEnums => ("an enum of other than strings".into(), "use strings"),
            Self::Formats(_) => ("these formats".into(), "leave the format out"),
            Self::MostMinItems(most) => (
                format!("a minItems over {most}"),
                "check the length in the tool",
            ),
            Self::MostOptional(0) => ("an optional parameter".into(), "require it, and allow null"),
            Self::MostOptional(most) => (format!("over {most} optional parameters"), SPLIT),
            Self::MostUnions(most) => (format!("over {most} unions"), SPLIT),
            Self::MostProperties(most) => (format!("over {most} properties"), SPLIT),
            Self::MostEnumValues(most) => (format!("over {most} values in enums"), SPLIT),
            Self::MostDepth(most) => (format!("over {most} levels"), SPLIT),
        };
        (fault, fix.into())
    }

    /// A detail, which may be empty, for each place that breaks the limit.
    fn offences(&self, draft: &mut Draft<'_>) -> Vec<String> {
        let tool = draft.tool;
        let root = &mut draft.schema;
        let lacks_hint = |hint: &&str| !tool.json.get("annotations").get(hint).exists();
        let named = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        let is_broken = match self {
            Self::PropertyNames(pattern) => {
                let names = schema::properties(root).map(|(name, _)| name.as_str());
                return named(names.filter(|name| !pattern.matches(name)).collect());
            }
            Self::NoRootKeywords(keywords) => {
                return named(
                    keywords
                        .iter()
                        .filter(|keyword| root.contains_key(*keyword))
                        .collect(),
                );
            }
            Self::AllHints(hints) => return named(hints.iter().filter(lacks_hint).collect()),
            Self::AnyHint(hints) if hints.iter().all(|hint| lacks_hint(&hint)) => {
                return vec![hints.iter().collect::<Vec<_>>().join(" or ")];
            }
            Self::ValidSchema => return invalid_parts(root.clone()),
            Self::ValidDraft7 => {
                let mut older = root.clone();
                older.insert(
                    "$schema".into(),
                    "http://json-schema.org/draft-07/schema#".into(),
                );
                return invalid_parts(older);
            }
            Self::AnyHint(_) => false,
            Self::Name(pattern) => !pattern.matches(&tool.id),
            Self::NameLength(most) => tool.id.chars().count() > *most,
            Self::Description => draft.description.trim().is_empty(),
            Self::NoEmptyDescription => tool.json.get("description").is(""),
            Self::Title => tool.title().is_none(),
            Self::NoRecursion => is_recursive(root),
            Self::MostOptional(most) => sum(root, optional_count) > *most,
            Self::MostUnions(most) => sum(root, |schema| usize::from(is_union(schema))) > *most,
            Self::MostProperties(most) => {
                sum(root, |schema| schema::properties(schema).count()) > *most
            }
            Self::MostEnumValues(most) => sum(root, |schema| choices(schema).len()) > *most,
            _ => {
                let mut offences = Vec::new();
                schema::each(root, &mut |schema, depth| {
                    offences.extend(self.offences_in(schema, depth))
                });
                return offences;
            }
        };
        Vec::from_iter(is_broken.then(String::new))
    }

    /// For the limits that each part of a schema must keep.
    fn offences_in(&self, schema: &Schema, depth: usize) -> Vec<String> {
        let is_of = |name| schema::types(schema).contains(&name);
        let is_broken = match self {
            Self::NoKeywords(keywords) => {
                return schema
                    .keys()
                    .filter(|key| keywords.contains(key))
                    .cloned()
                    .collect();
            }
            Self::Formats(known) => {
                let format = schema.get("format").and_then(Value::as_str);
                return Vec::from_iter(
                    format
                        .filter(|format| !known.contains(format))
                        .map(str::to_owned),
                );
            }
            Self::ArraysHaveItems => is_of("array") && !schema.contains_key("items"),
            Self::PlainItemsAndRequired => {
                schema.get("items").is_some_and(Value::is_array)
                    || schema
                        .get("required")
                        .is_some_and(|required| !required.is_array())
            }
            Self::ClosedObjects => {
                is_of("object") && schema.get("additionalProperties") != Some(&false.into())
            }
            Self::StringEnums => !choices(schema).iter().all(Value::is_string),
            Self::MostMinItems(most) => {
                schema.get("minItems").and_then(Value::as_u64) > Some(*most)
            }
            Self::MostDepth(most) => depth > *most,
            _ => false,
        };
        Vec::from_iter(is_broken.then(String::new))
    }
}

fn invalid_parts(schema: Schema) -> Vec<String> {
    let problem = Validator::fault_in(Value::Object(schema).to_json().view());
    Vec::from_iter(problem.map(|problem| problem.path()))
}

fn sum(root: &mut Schema, count: impl Fn(&Schema) -> usize) -> usize {
    let mut total = 0;
    schema::each(root, &mut |schema, _| total += count(schema));
    total
}

fn optional_count(schema: &Schema) -> usize {
    let required: HashSet<String> = schema::required(schema).into_iter().collect();
    schema::properties(schema)
        .filter(|(name, _)| !required.contains(*name))
        .count()
}

fn is_union(schema: &Schema) -> bool {
    schema.contains_key("anyOf") || schema::types(schema).len() > 1
}

fn choices(schema: &Schema) -> &[Value] {
    schema
        .get("enum")
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

/// Takes away the definitions that lead to no other, until none are left or only cycles are.
fn is_recursive(root: &mut Schema) -> bool {
    let mut leads = Vec::new();
    for table in DEFINITIONS {
        for (name, definition) in root
            .get(table)
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
        {
            let targets = definition
                .as_object()
                .map(schema::references)
                .unwrap_or_default();
            leads.push(((table.to_owned(), name.clone()), targets));
        }
    }
    loop {
        let left: HashSet<_> = leads.iter().map(|(place, _)| place.clone()).collect();
        leads.retain(|(_, targets)| targets.iter().any(|target| left.contains(target)));
        if leads.len() == left.len() {
            break;
        }
    }
    let is_of_root =
        |schema: &Schema| usize::from(schema.get("$ref").is_some_and(|target| target == "#"));
    !leads.is_empty() || sum(root, is_of_root) > 0
}
