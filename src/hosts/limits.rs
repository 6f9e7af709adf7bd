//! What a client or an API requires of a tool.

use std::collections::{HashMap, HashSet};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;

use super::loss::Harm;
use super::schema::{self, DEFINITIONS, Schema};
use super::steps::{Draft, Otherwise, Words};
use crate::form::{DRAFT_7, Validator};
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
    /// Levels of JSON, not of schemas.
    MostNesting(usize),
    NoParameters(Words),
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
            Otherwise::DropAll => (Harm::Dropped, "drops all the tools for"),
            Otherwise::Refuse => (Harm::Refused, "refuses"),
        };
        draft.spoils_list |= otherwise == Otherwise::DropAll;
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
            Self::MostNesting(most) => (format!("a schema with over {most} levels of JSON"), SPLIT),
            Self::NoParameters(_) => ("a parameter of this name".into(), "rename the parameter"),
        };
        (fault, fix.into())
    }

    /// A detail, which may be empty, for each place that breaks the limit.
    fn offences(&self, draft: &mut Draft<'_>) -> Vec<String> {
        let tool = draft.tool;
        let root = &mut draft.schema;
        let lacks_hint = |hint: &&str| !tool.json.get("annotations").get(hint).exists();
        let is_of = |schema: &Schema, name| schema::types(schema).contains(&name);
        match self {
            Self::Name(pattern) => broken_if(!pattern.matches(&tool.id)),
            Self::NameLength(most) => broken_if(tool.id.chars().count() > *most),
            Self::Description => broken_if(draft.description.trim().is_empty()),
            Self::NoEmptyDescription => broken_if(tool.json.get("description").is("")),
            Self::Title => broken_if(tool.title().is_none()),
            Self::AllHints(hints) => owned(hints.iter().filter(lacks_hint)),
            Self::AnyHint(hints) if hints.iter().all(|hint| lacks_hint(&hint)) => {
                vec![owned(hints.iter()).join(" or ")]
            }
            Self::AnyHint(_) => Vec::new(),
            Self::PropertyNames(pattern) => {
                let names = schema::properties(root).map(|(name, _)| name.as_str());
                owned(names.filter(|name| !pattern.matches(name)))
            }
            Self::NoParameters(barred) => {
                let names = schema::properties(root).map(|(name, _)| name.as_str());
                owned(names.filter(|name| barred.contains(name)))
            }
            Self::MostNesting(most) => broken_if(tool.json.get("inputSchema").depth() > *most),
            Self::NoRootKeywords(keywords) => owned(
                keywords
                    .iter()
                    .filter(|keyword| root.contains_key(*keyword)),
            ),
            Self::ValidSchema => invalid_parts(root.clone()),
            Self::ValidDraft7 => {
                let mut older = root.clone();
                older.insert("$schema".into(), DRAFT_7.into());
                invalid_parts(older)
            }
            Self::NoRecursion => broken_if(is_recursive(root)),
            Self::MostOptional(most) => broken_if(sum(root, optional_count) > *most),
            Self::MostUnions(most) => broken_if(sum(root, |part| is_union(part).into()) > *most),
            Self::MostProperties(most) => {
                broken_if(sum(root, |part| schema::properties(part).count()) > *most)
            }
            Self::MostEnumValues(most) => broken_if(sum(root, |part| choices(part).len()) > *most),
            Self::MostDepth(most) => anywhere(root, |_, depth| broken_if(depth > *most)),
            Self::NoKeywords(keywords) => anywhere(root, |part, _| {
                owned(
                    part.keys()
                        .map(String::as_str)
                        .filter(|key| keywords.contains(key)),
                )
            }),
            Self::Formats(known) => anywhere(root, |part, _| {
                let format = part.get("format").and_then(Value::as_str);
                owned(format.into_iter().filter(|format| !known.contains(format)))
            }),
            Self::ArraysHaveItems => anywhere(root, |part, _| {
                broken_if(is_of(part, "array") && !part.contains_key("items"))
            }),
            Self::PlainItemsAndRequired => anywhere(root, |part, _| {
                let is_list = |keyword| part.get(keyword).map(Value::is_array);
                broken_if(is_list("items") == Some(true) || is_list("required") == Some(false))
            }),
            Self::ClosedObjects => anywhere(root, |part, _| {
                let is_closed = part.get("additionalProperties") == Some(&false.into());
                broken_if(is_of(part, "object") && !is_closed)
            }),
            Self::StringEnums => anywhere(root, |part, _| {
                broken_if(!choices(part).iter().all(Value::is_string))
            }),
            Self::MostMinItems(most) => anywhere(root, |part, _| {
                broken_if(part.get("minItems").and_then(Value::as_u64) > Some(*most))
            }),
        }
    }
}

/// One offence without a detail, or none.
fn broken_if(is_broken: bool) -> Vec<String> {
    if is_broken {
        vec![String::new()]
    } else {
        Vec::new()
    }
}

fn owned<'a>(details: impl Iterator<Item = &'a str>) -> Vec<String> {
    details.map(str::to_owned).collect()
}

/// The offences in each part of a schema, which is judged with its depth.
fn anywhere(root: &mut Schema, judge: impl Fn(&Schema, usize) -> Vec<String>) -> Vec<String> {
    let mut offences = Vec::new();
    schema::each(root, &mut |part, depth| offences.extend(judge(part, depth)));
    offences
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

/// Takes away the definitions that no other leads to, until none are left or only cycles are.
fn is_recursive(root: &mut Schema) -> bool {
    let mut leads = HashMap::new();
    for table in DEFINITIONS {
        let definitions = root.get(table).and_then(Value::as_object);
        for (name, definition) in definitions.into_iter().flatten() {
            let targets = definition.as_object().map(schema::references);
            leads.insert(
                (table.to_owned(), name.clone()),
                targets.unwrap_or_default(),
            );
        }
    }
    let mut uses: HashMap<_, usize> = HashMap::new();
    for target in leads.values().flatten() {
        *uses.entry(target.clone()).or_default() += 1;
    }
    let unused = leads.keys().filter(|place| !uses.contains_key(*place));
    let mut unused: Vec<_> = unused.cloned().collect();
    while let Some(place) = unused.pop() {
        for target in leads.remove(&place).unwrap_or_default() {
            let count = uses.entry(target.clone()).or_insert(1);
            *count -= 1;
            if *count == 0 {
                unused.push(target);
            }
        }
    }
    let is_of_root = |part: &Schema| part.get("$ref").is_some_and(|target| target == "#");
    !leads.is_empty() || sum(root, |part| is_of_root(part).into()) > 0
}
