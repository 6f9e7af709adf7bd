//! Telling the variants of a union apart.

use std::collections::HashSet;

use serde_json::Value;

use super::cases::{self, Case, Document, Part, Type, identity};

/// What sets an object's case apart from others.
#[derive(Default)]
pub struct Marks<'a> {
    /// The members that have few values, each with those.
    tags: Vec<(&'a str, Vec<String>)>,
    required: Vec<&'a str>,
    listed: HashSet<&'a str>,
    is_closed: bool,
}

impl<'a> Marks<'a> {
    pub fn of(document: &'a Document, case: &Case<'a>) -> Self {
        if case.kind != Type::Object {
            return Self::default();
        }
        let tag = |name: &'a str| {
            let mut values = Vec::new();
            for case in document.cases(&case.member(name)).ok()? {
                values.extend(case.choices()?.into_iter().map(identity));
            }
            (!values.is_empty()).then_some((name, values))
        };
        let is_closed = case
            .all("additionalProperties")
            .any(|others| *others == false);
        Self {
            tags: case.listed().into_iter().filter_map(tag).collect(),
            required: case.required(),
            listed: case.listed().into_iter().collect(),
            is_closed: is_closed && case.all("patternProperties").next().is_none(),
        }
    }

    /// In words, what shows this to be another variant than `other`, and not a later state of it.
    pub fn unlike(&self, other: &Self) -> Option<String> {
        if let Some((name, values)) = self.clashes(other).next() {
            return Some(format!("{name} {}", values.join(" or ")));
        }
        other.requirement_unknown_to(self)?;
        self.requirement_unknown_to(other).map(str::to_owned)
    }

    /// Whether no value fits both.
    fn excludes(&self, other: &Self) -> bool {
        let is_required = |name| self.required.contains(name) || other.required.contains(name);
        self.clashes(other).any(|(name, _)| is_required(name))
            || (other.is_closed && self.requirement_unknown_to(other).is_some())
            || (self.is_closed && other.requirement_unknown_to(self).is_some())
    }

    /// The tags in which the two have no value in common.
    fn clashes(&self, other: &Self) -> impl Iterator<Item = &(&'a str, Vec<String>)> {
        self.tags.iter().filter(|(name, values)| {
            let mut alike = other.tags.iter().filter(|(theirs, _)| theirs == name);
            alike.any(|(_, others)| !values.iter().any(|value| others.contains(value)))
        })
    }

    fn requirement_unknown_to(&self, other: &Self) -> Option<&'a str> {
        let is_known = |name| other.listed.contains(name) || other.required.contains(name);
        self.required.iter().find(|name| !is_known(name)).copied()
    }
}

/// Whether no value of a type can fit two branches of a part's `oneOf`, which would refuse it.
pub fn are_exclusive<'a>(document: &'a Document, part: Part<'a>, kind: Type) -> bool {
    // A server that names a discriminator goes by that alone.
    if part.contains_key("discriminator") {
        return true;
    }
    let mut earlier: Vec<Branch<'a>> = Vec::new();
    for branch in cases::list(part, "oneOf") {
        let Ok(cases) = document.cases(&[branch]) else {
            return false;
        };
        let of_kind = cases.iter().filter(|case| case.kind == kind);
        let own: Vec<Branch<'a>> = of_kind.map(|case| Branch::of(document, case)).collect();
        if !own
            .iter()
            .all(|one| earlier.iter().all(|other| one.excludes(other)))
        {
            return false;
        }
        earlier.extend(own);
    }
    true
}

struct Branch<'a> {
    choices: Option<HashSet<String>>,
    marks: Marks<'a>,
}

impl<'a> Branch<'a> {
    fn of(document: &'a Document, case: &Case<'a>) -> Self {
        let identities = |choices: Vec<&Value>| choices.into_iter().map(identity).collect();
        Self {
            choices: case.choices().map(identities),
            marks: Marks::of(document, case),
        }
    }

    fn excludes(&self, other: &Self) -> bool {
        match (&self.choices, &other.choices) {
            (Some(ours), Some(theirs)) => ours.is_disjoint(theirs),
            _ => self.marks.excludes(&other.marks),
        }
    }
}
