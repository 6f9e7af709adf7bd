//! A place where one schema may allow a value that another refuses.

use std::rc::Rc;

use serde_json::Value;

use super::Direction;
use super::cases::{Case, Part, Type};
use crate::json;
use crate::text;

const VALUE_CELLS: usize = 80;

#[derive(Clone, Debug)]
pub struct Gap<'a> {
    /// The way from the gap up to the root: each step, and the case that it is taken in.
    pub trail: Vec<(Step<'a>, Case<'a>)>,
    /// The values in question, where they are known.
    pub case: Option<Case<'a>>,
    /// Shared by all the ways that lead to one gap.
    pub cause: Rc<Cause<'a>>,
    /// On the way there were other variants, which might take what this one refuses.
    pub has_rivals: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Member(&'a str),
    /// Any member that is not listed.
    OtherMember,
    Item(usize),
    /// Any item from this place on.
    LaterItem(usize),
}

/// What the other schema does with the values.
#[derive(Clone, Debug)]
pub enum Cause<'a> {
    /// It takes none of these types.
    Types(Vec<Type>),
    /// It takes none of these choices.
    Choices(Vec<&'a Value>),
    /// It has no variant with this tag.
    Variant(String),
    /// It takes only the choices that it lists.
    Limited(Vec<&'a Value>),
    /// It requires the member.
    Required,
    /// It does not list the member.
    Unlisted,
    /// It takes no members but those that it lists.
    Closed,
    /// It has a keyword that is stricter, or is not known to be as lenient.
    Keyword { name: &'a str, holder: Part<'a> },
    /// One of the schemas cannot be followed, for this reason.
    Unknown(String),
}

/// Whether the values are the old schema's, or the new one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tense {
    Lost,
    Gained,
}

impl Cause<'_> {
    /// Whether a gap of this kind, if it is real, breaks a caller.
    pub fn does_harm(&self, direction: Direction, tense: Tense) -> bool {
        match (self, direction) {
            (Self::Unlisted, _) => tense == Tense::Lost,
            // A reader passes over members that it does not know.
            (Self::Closed, Direction::Output) => false,
            (_, Direction::Input) => tense == Tense::Lost,
            (_, Direction::Output) => tense == Tense::Gained,
        }
    }
}

impl<'a> Gap<'a> {
    pub fn new(case: &Case<'a>, cause: Cause<'a>) -> Self {
        Self {
            case: Some(case.clone()),
            ..Self::without_case(cause)
        }
    }

    pub fn without_case(cause: Cause<'a>) -> Self {
        Self {
            trail: Vec::new(),
            case: None,
            cause: Rc::new(cause),
            has_rivals: false,
        }
    }

    /// Whether it is real even if no whole value can be made to show it.
    pub fn is_certain(&self) -> bool {
        const CONDITIONS: [&str; 5] = [
            "not",
            "if",
            "dependencies",
            "dependentRequired",
            "dependentSchemas",
        ];
        let mut cases = self.trail.iter().map(|(_, case)| case).chain(&self.case);
        let has_conditions =
            cases.any(|case| CONDITIONS.iter().any(|it| case.all(it).next().is_some()));
        match *self.cause {
            Cause::Unlisted => true,
            Cause::Types(_) | Cause::Choices(_) | Cause::Required => {
                !self.has_rivals && !has_conditions
            }
            _ => false,
        }
    }

    /// The member's name, if the gap is that one of this very object is not listed.
    pub fn unlisted_member(&self) -> Option<&'a str> {
        match (&*self.cause, &self.trail[..]) {
            (Cause::Unlisted, [(Step::Member(name), _)]) => Some(name),
            _ => None,
        }
    }

    pub fn within(mut self, step: Step<'a>, case: &Case<'a>) -> Self {
        self.trail.push((step, case.clone()));
        self
    }

    /// As a jq path.
    pub fn place(&self) -> String {
        let steps = self.trail.iter().rev().map(|(step, _)| match step {
            Step::Member(name) => json::path_step(name),
            Step::OtherMember => ".*".into(),
            Step::Item(place) => format!("[{place}]"),
            Step::LaterItem(_) => "[]".into(),
        });
        steps.collect()
    }

    pub fn describe(&self, tense: Tense) -> String {
        let either = |lost: &str, gained: &str| match tense {
            Tense::Lost => lost.to_owned(),
            Tense::Gained => gained.to_owned(),
        };
        let can_be = |what: &str| format!("can {} be {what}", either("no longer", "now"));
        let words = match &*self.cause {
            Cause::Types(types) => can_be(&types_in_words(types)),
            Cause::Choices(choices) => {
                let choices: Vec<String> = choices.iter().map(ToString::to_string).collect();
                can_be(&text::clip(&choices.join(", "), VALUE_CELLS))
            }
            Cause::Variant(tag) => can_be(&format!("the variant with {tag}")),
            Cause::Limited(_) => either(
                "is now limited to its choices",
                "is no longer limited to its choices",
            ),
            Cause::Required => either("is now required", "is no longer required"),
            Cause::Unlisted => either("is gone", "is new"),
            Cause::Closed => format!(
                "can {} have members that are not listed",
                either("no longer", "now")
            ),
            Cause::Keyword { name: "oneOf", .. } => "may fit two variants of its oneOf".into(),
            Cause::Keyword { name, holder } => {
                let ours = self.case.as_ref().and_then(|case| case.all(name).next());
                let theirs = holder.get(*name).unwrap_or(&Value::Null);
                let shown = |value: &Value| text::clip(&value.to_string(), VALUE_CELLS);
                match (ours.map(shown), shown(theirs), tense) {
                    (None, new, Tense::Lost) => format!("now has {name} {new}"),
                    (None, old, Tense::Gained) => format!("no longer has {name} {old}"),
                    (Some(old), new, Tense::Lost) | (Some(new), old, Tense::Gained) => {
                        format!("has {name} {new} in place of {old}")
                    }
                }
            }
            Cause::Unknown(reason) => reason.clone(),
        };
        format!("{} {words}", self.place()).trim_start().to_owned()
    }
}

fn types_in_words(types: &[Type]) -> String {
    let is_any_number = types.contains(&Type::Integer) && types.contains(&Type::Fraction);
    let word = |kind: &Type| match kind {
        Type::String => Some("a string"),
        Type::Integer if is_any_number => None,
        Type::Integer => Some("an integer"),
        Type::Fraction if is_any_number => Some("a number"),
        Type::Fraction => Some("a fraction"),
        Type::Boolean => Some("a boolean"),
        Type::Object => Some("an object"),
        Type::Array => Some("an array"),
        Type::Null => Some("null"),
    };
    types
        .iter()
        .filter_map(word)
        .collect::<Vec<_>>()
        .join(" or ")
}
