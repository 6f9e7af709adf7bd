//! The keywords that limit a value itself, and not its members or items.

use serde_json::{Map, Value, json};

use super::cases::{Case, Part, Type};
use super::gap::{Cause, Gap};
use crate::form::Validator;
use crate::json::Encode;

/// zod 4 gives every integer this bound, past which JavaScript never counted exactly.
const SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// Each keyword that bounds a size, its type, and whether it is an upper bound.
const SIZES: [(&str, Type, bool); 6] = [
    ("minLength", Type::String, false),
    ("maxLength", Type::String, true),
    ("minItems", Type::Array, false),
    ("maxItems", Type::Array, true),
    ("minProperties", Type::Object, false),
    ("maxProperties", Type::Object, true),
];

/// Whether a keyword can refuse a value of a type. Those that are followed elsewhere do not count.
pub fn limits(keyword: &str, kind: Type) -> bool {
    match keyword {
        "not" | "if" | "then" | "else" | "$dynamicRef" | "$recursiveRef" => true,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            matches!(kind, Type::Integer | Type::Fraction)
        }
        "pattern" | "format" => kind == Type::String,
        "uniqueItems" | "contains" | "minContains" | "maxContains" | "unevaluatedItems" => {
            kind == Type::Array
        }
        "patternProperties"
        | "propertyNames"
        | "dependencies"
        | "dependentRequired"
        | "dependentSchemas"
        | "unevaluatedProperties" => kind == Type::Object,
        _ => SIZES
            .iter()
            .any(|&(name, of, _)| name == keyword && of == kind),
    }
}

/// Whether all of a case's values keep a limit that another schema has in `holder`.
pub fn is_kept(case: &Case<'_>, keyword: &str, limit: &Value, holder: Part<'_>) -> bool {
    if let Some(&(_, _, is_upper)) = SIZES.iter().find(|(name, ..)| *name == keyword) {
        let Some(limit) = limit.as_f64() else {
            return true;
        };
        let mut ours = case.all(keyword).filter_map(Value::as_f64);
        if is_upper {
            return ours.any(|most| most <= limit);
        }
        let implied = if case.kind == Type::Object {
            case.required().len()
        } else {
            0
        };
        return ours.chain([implied as f64]).any(|least| least >= limit);
    }
    match keyword {
        "minimum" | "exclusiveMinimum" => is_within(case, holder, End::Lower),
        "maximum" | "exclusiveMaximum" => is_within(case, holder, End::Upper),
        "multipleOf" => {
            let whole = (case.kind == Type::Integer).then_some(1.0);
            let mut steps = case.all(keyword).filter_map(Value::as_f64).chain(whole);
            steps.any(|step| {
                limit
                    .as_f64()
                    .is_some_and(|limit| (step / limit).fract() == 0.0)
            })
        }
        "format" => limit == "password",
        "uniqueItems" => *limit == Value::Bool(false),
        // Every name is a string.
        "propertyNames" => *limit == json!({"type": "string"}),
        _ => false,
    }
}

#[derive(Clone, Copy)]
enum End {
    Lower,
    Upper,
}

fn is_within(case: &Case<'_>, holder: Part<'_>, end: End) -> bool {
    let Some(theirs) = bound(holder, end, case.kind) else {
        return true;
    };
    let mut ours = case
        .parts
        .iter()
        .filter_map(|part| bound(part, end, case.kind));
    ours.any(|ours| ours >= theirs) || (case.kind == Type::Integer && theirs.0 <= -SAFE_INTEGER)
}

/// A part's bound at one end, and whether it is exclusive, such that a greater pair is a stricter one.
fn bound(part: Part<'_>, end: End, kind: Type) -> Option<(f64, bool)> {
    let (inclusive, exclusive, sign) = match end {
        End::Lower => ("minimum", "exclusiveMinimum", 1.0),
        End::Upper => ("maximum", "exclusiveMaximum", -1.0),
    };
    // In draft 4 the second keyword is a flag on the first.
    let is_flagged = part.get(exclusive) == Some(&Value::Bool(true));
    let read = |(keyword, is_exclusive): (&str, bool)| {
        let number = sign * part.get(keyword)?.as_f64()?;
        Some(match kind {
            Type::Integer if is_exclusive => (number.floor() + 1.0, false),
            Type::Integer => (number.ceil(), false),
            _ => (number, is_exclusive),
        })
    };
    let bounds = [(inclusive, is_flagged), (exclusive, true)]
        .into_iter()
        .filter_map(read);
    bounds.reduce(|one, other| if one >= other { one } else { other })
}

/// Whether a case is a range of integers that are all among the choices.
pub fn is_spelled_out(case: &Case<'_>, choices: &[&Value]) -> bool {
    let strictest = |end| {
        let bounds = case
            .parts
            .iter()
            .filter_map(|part| bound(part, end, case.kind));
        bounds.map(|(number, _)| number as i64).max()
    };
    match (case.kind, strictest(End::Lower), strictest(End::Upper)) {
        (Type::Integer, Some(least), Some(negated_most)) => (least..=negated_most.saturating_neg())
            .all(|number| choices.iter().any(|choice| choice.as_i64() == Some(number))),
        _ => false,
    }
}

/// A keyword, and those beside it on which its meaning depends.
pub fn with_companions(keyword: &str) -> impl Iterator<Item = &str> {
    let companions: &[&str] = match keyword {
        "if" | "then" | "else" => &["if", "then", "else"],
        "contains" | "minContains" | "maxContains" => &["contains", "minContains", "maxContains"],
        "unevaluatedItems" => &["prefixItems", "items", "contains"],
        "unevaluatedProperties" => &["additionalProperties", "patternProperties"],
        _ => &[],
    };
    companions.iter().copied().chain([keyword])
}

/// A case's limits on a string or a number, which a validator settles for any one value.
pub struct PlainLimits(Validator);

impl PlainLimits {
    const KEYWORDS: [&str; 9] = [
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minLength",
        "maxLength",
        "pattern",
        "format",
    ];

    pub fn of(case: &Case<'_>) -> Option<Self> {
        let parts: Vec<_> = case.parts.iter().map(|part| Self::within(part)).collect();
        let schema = json!({ "allOf": parts }).to_json();
        Validator::new(schema.view()).ok().map(Self)
    }

    /// The one limit that a gap is about.
    pub fn of_gap(gap: &Gap<'_>) -> Option<Self> {
        let Cause::Keyword { name, holder } = *gap.cause else {
            return None;
        };
        let limit = Self::within(holder)
            .shift_remove(name)
            .filter(|limit| !limit.is_boolean())?;
        Validator::new(json!({ name: limit }).to_json().view())
            .ok()
            .map(Self)
    }

    fn within(part: Part<'_>) -> Map<String, Value> {
        let plain = part
            .iter()
            .filter(|(keyword, _)| Self::KEYWORDS.contains(&keyword.as_str()));
        plain
            .map(|(keyword, limit)| (keyword.clone(), limit.clone()))
            .collect()
    }

    pub fn settle(gap: &Gap<'_>) -> bool {
        gap.trail.is_empty()
            && matches!(*gap.cause, Cause::Keyword { name, .. } if Self::KEYWORDS.contains(&name))
    }

    pub fn refuse(&self, value: &Value) -> bool {
        !self.0.accepts(value.to_json().view())
    }
}
