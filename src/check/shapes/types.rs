//! The vocabulary of the tables.

use crate::check::Rule;
use crate::json::{Json, Kind};
use crate::protocol::Revision;

#[derive(Clone, Copy)]
pub enum Type {
    Any,
    Boolean,
    Text,
    Number,
    Integer,
    IntegerOrNull,
    TextOrNull,
    /// An integer of 0 or more.
    Count,
    /// A number from 0 to 1.
    Fraction,
    /// A string or an integer.
    Id,
    Uri,
    UriTemplate,
    Base64,
    /// Any string by the schema, and a date with a time and an offset by the TypeScript SDK.
    Moment,
    Word(&'static [&'static str]),
    List(&'static Type),
    /// An object whose keys are the server's own.
    Map(&'static Type),
    /// Members that are not named may be anything.
    Object(&'static [Member]),
    /// An object whose `type` picks one of these.
    Tagged(&'static [Member]),
    AnyOf(&'static [Type]),
    AllOf(&'static [Type]),
}

/// A member of an object, or a variant of a tagged one.
#[derive(Clone, Copy)]
pub struct Member {
    pub key: &'static str,
    pub kind: Type,
    pub is_required: bool,
    first: Revision,
    last: Revision,
    /// The rule that a fault in it breaks, if that is not its object's.
    pub rule: Option<Rule>,
    /// The schema does not have it, but the TypeScript SDK does.
    pub is_of_sdk: bool,
}

pub const fn optional(key: &'static str, kind: Type) -> Member {
    Member {
        key,
        kind,
        is_required: false,
        first: Revision::Nov2024,
        last: Revision::MODERN,
        rule: None,
        is_of_sdk: false,
    }
}

pub const fn required(key: &'static str, kind: Type) -> Member {
    Member {
        is_required: true,
        ..optional(key, kind)
    }
}

pub const fn variant(tag: &'static str, kind: Type) -> Member {
    optional(tag, kind)
}

impl Member {
    pub const fn since(self, first: Revision) -> Self {
        Self { first, ..self }
    }

    pub const fn until(self, last: Revision) -> Self {
        Self { last, ..self }
    }

    pub const fn under(self, rule: Rule) -> Self {
        Self {
            rule: Some(rule),
            ..self
        }
    }

    pub const fn of_sdk(self) -> Self {
        Self {
            is_of_sdk: true,
            ..self
        }
    }

    pub fn is_in(&self, revision: Revision) -> bool {
        (self.first..=self.last).contains(&revision)
    }
}

impl Type {
    /// Whether a value is of this type, whatever is inside it.
    pub fn takes(self, value: Json<'_>) -> bool {
        let is_integer = || value.as_f64().is_some_and(|number| number.fract() == 0.0);
        let is_text =
            |is_valid: fn(&str) -> bool| value.as_str().is_some_and(|text| is_valid(&text));
        match self {
            Self::Any => value.exists(),
            Self::Boolean => value.kind() == Kind::Boolean,
            Self::Text | Self::Base64 | Self::Moment => value.kind() == Kind::String,
            Self::Number => value.kind() == Kind::Number,
            Self::Integer => is_integer(),
            Self::IntegerOrNull => value.kind() == Kind::Null || is_integer(),
            Self::TextOrNull => matches!(value.kind(), Kind::String | Kind::Null),
            Self::Count => is_integer() && value.as_f64() >= Some(0.0),
            Self::Fraction => value
                .as_f64()
                .is_some_and(|number| (0.0..=1.0).contains(&number)),
            Self::Id => value.kind() == Kind::String || is_integer(),
            Self::Uri => is_text(|text| iri_string::types::UriStr::new(text).is_ok()),
            Self::UriTemplate => {
                is_text(|text| iri_string::template::UriTemplateStr::new(text).is_ok())
            }
            Self::Word(words) => words.iter().any(|word| value.is(word)),
            Self::List(_) => value.kind() == Kind::Array,
            Self::Map(_) | Self::Object(_) | Self::Tagged(_) => value.kind() == Kind::Object,
            Self::AnyOf(kinds) => kinds.iter().any(|kind| kind.takes(value)),
            Self::AllOf(kinds) => kinds.iter().all(|kind| kind.takes(value)),
        }
    }

    /// The type as a sentence names it.
    pub fn phrase(self) -> String {
        let phrase = match self {
            Self::Any => "a value",
            Self::Boolean => "true or false",
            Self::Text => "a string",
            Self::Number => "a number",
            Self::Integer => "an integer",
            Self::IntegerOrNull => "an integer or null",
            Self::TextOrNull => "a string or null",
            Self::Count => "an integer of 0 or more",
            Self::Fraction => "a number from 0 to 1",
            Self::Id => "a string or an integer",
            Self::Uri => "a percent-encoded URI with a scheme",
            Self::UriTemplate => "a URI template by RFC 6570",
            Self::Base64 => "base64",
            Self::Moment => "a time such as 2026-01-12T15:00:58Z",
            Self::Word(words) => return one_of(words),
            Self::List(_) => "an array",
            Self::Map(_) | Self::Object(_) | Self::Tagged(_) => "an object",
            Self::AnyOf(kinds) | Self::AllOf(kinds) => {
                let mut phrases: Vec<String> = kinds.iter().map(|kind| kind.phrase()).collect();
                phrases.dedup();
                return phrases.join(" or ");
            }
        };
        phrase.to_owned()
    }
}

/// `"a", "b" or "c"`.
pub fn one_of(words: &[&str]) -> String {
    match words {
        [] => String::new(),
        [only] => format!("\"{only}\""),
        [first @ .., last] => format!("\"{}\" or \"{last}\"", first.join("\", \"")),
    }
}
