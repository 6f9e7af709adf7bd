//! The keywords that limit a value itself, and not its members or items.

use serde_json::Value;

use super::cases::{Case, Part, Type};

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
        "uniqueItems" => *limit == Value::Bool(false),
        // Every name is a string.
        "propertyNames" => *limit == serde_json::json!({"type": "string"}),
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
    ours.any(|ours| ours >= theirs)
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
