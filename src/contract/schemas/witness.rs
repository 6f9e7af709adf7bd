//! Finding a value that shows a gap to be real: our schema takes it, and theirs refuses it.

use std::cell::LazyCell;

use serde_json::{Map, Value, json};

use super::Direction;
use super::cases::{Case, Document, EXPANDED, Type};
use super::gap::{Cause, Gap, Step};
use super::limits::PlainLimits;
use crate::form::{self, Validator};
use crate::json::{Encode, JsonBuf};

/// How many different surroundings a value is tried in.
const SURROUNDINGS: usize = 6;
const MAX_LENGTH: usize = 1 << 20;
const MAX_CHOICES: usize = 20;
const UNLISTED: &str = "unlisted";

type Checker<'a> = LazyCell<Option<Validator>, Box<dyn FnOnce() -> Option<Validator> + 'a>>;

pub struct Witnesses<'a> {
    document: &'a Document,
    ours: Checker<'a>,
    theirs: Checker<'a>,
}

impl<'a> Witnesses<'a> {
    pub fn new(ours: &'a Document, theirs: &'a Document) -> Self {
        let checker = |document: &'a Document| -> Checker<'a> {
            LazyCell::new(Box::new(move || match document.direction {
                Direction::Input => Validator::new(document.json.view()).ok(),
                Direction::Output => Validator::for_output(document.json.view()).ok(),
            }))
        };
        Self {
            document: ours,
            ours: checker(ours),
            theirs: checker(theirs),
        }
    }

    pub fn find(&self, gap: &Gap<'a>) -> Option<JsonBuf> {
        let (ours, theirs) = self.ours.as_ref().zip(self.theirs.as_ref())?;
        for nth in 0..SURROUNDINGS {
            let surroundings = self.surroundings(gap, nth);
            for suspect in self.suspects(gap, nth) {
                let steps = gap.trail.iter().map(|(step, _)| *step).zip(&surroundings);
                let whole = steps.fold(suspect, |inner, (step, outer)| {
                    Some(put(inner, step, outer.clone()))
                });
                let whole = whole.unwrap_or_default().to_json();
                if ours.accepts(whole.view()) && !theirs.accepts(whole.view()) {
                    return Some(whole);
                }
            }
        }
        None
    }

    /// A value for each object and list on the way to the gap.
    fn surroundings(&self, gap: &Gap<'a>, nth: usize) -> Vec<Value> {
        let around = |(step, case): &(Step<'a>, Case<'a>)| {
            let (Step::Item(place) | Step::LaterItem(place)) = step else {
                return self.example(case, json!({}), nth);
            };
            let least = case
                .all("minItems")
                .filter_map(Value::as_u64)
                .fold(*place as u64 + 1, u64::max);
            self.example(case, json!({ "minItems": least }), nth)
        };
        gap.trail.iter().map(around).collect()
    }

    /// The values to try at the gap, and none that could only be refused for another. None stands
    /// for leaving the member out.
    fn suspects(&self, gap: &Gap<'a>, nth: usize) -> Vec<Option<Value>> {
        let Some(case) = &gap.case else {
            return vec![None, Some("".into()), Some(0.into())];
        };
        let example = self.example(case, json!({}), nth);
        let mut values = vec![example.clone()];
        // Any other text would miss the format, and so was never meant to be sent.
        if case.kind != Type::String || case.all("format").next().is_none() {
            values.extend(edges(case));
        }
        match &*gap.cause {
            Cause::Choices(choices) => {
                values = choices
                    .iter()
                    .take(MAX_CHOICES)
                    .map(|it| (*it).clone())
                    .collect()
            }
            Cause::Types(types) => values.retain(|value| types.contains(&Type::of(value))),
            Cause::Limited(choices) => values.retain(|value| !choices.contains(&value)),
            Cause::Closed => {
                let others: Vec<&Value> = case.all("additionalProperties").collect();
                let cases = self.document.cases(&others).unwrap_or_default();
                let value = cases
                    .first()
                    .map(|other| self.example(other, json!({}), nth));
                values = vec![put(value, Step::OtherMember, example)];
            }
            Cause::Keyword { name, holder } => {
                let limit = holder.get(*name).unwrap_or(&Value::Null);
                values.splice(..0, self.past_limit(case, name, limit, nth));
                if let Some(limit) = PlainLimits::of_gap(gap) {
                    values.retain(|value| limit.refuse(value));
                }
            }
            _ => {}
        }
        values.into_iter().map(Some).collect()
    }

    /// Values of a case that lie just past a limit.
    fn past_limit(&self, case: &Case<'a>, keyword: &str, limit: &Value, nth: usize) -> Vec<Value> {
        let example = |keyword: &str, size: f64| {
            self.example(case, json!({ keyword: size.max(0.0) as u64 }), nth)
        };
        let number = limit.as_f64().unwrap_or(0.0);
        match keyword {
            "maxLength" => vec![
                example("minLength", number + 1.0),
                text_of_length(number + 1.0),
            ],
            "minLength" => vec![example("maxLength", number - 1.0)],
            "maxItems" => vec![example("minItems", number + 1.0)],
            "minItems" => vec![example("maxItems", number - 1.0)],
            "maxProperties" => vec![example("minProperties", number + 1.0)],
            "propertyNames" => {
                let own = case
                    .all("propertyNames")
                    .filter_map(|names| names.get("enum")?.as_array())
                    .flatten();
                let names = own
                    .filter_map(Value::as_str)
                    .take(MAX_CHOICES)
                    .chain(["A", "0", "a b"]);
                let map = example("minProperties", 1.0);
                let value = map.as_object().and_then(|members| members.values().next());
                names.map(|name| json!({ name: value })).collect()
            }
            "dependentRequired" | "dependencies" => {
                let full = self.example(case, json!({}), 1);
                let needed = limit
                    .as_object()
                    .into_iter()
                    .flat_map(Map::values)
                    .filter_map(Value::as_array);
                let names = needed.flatten().filter_map(Value::as_str);
                names
                    .map(|name| put(None, Step::Member(name), full.clone()))
                    .collect()
            }
            "uniqueItems" => {
                let list = example("minItems", 2.0);
                vec![put(list.get(0).cloned(), Step::Item(1), list)]
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                numbers_near(number, case)
            }
            _ => Vec::new(),
        }
    }

    /// The `nth` attempt at a value of a case, whose keywords give way to those of `stricter`.
    fn example(&self, case: &Case<'a>, stricter: Value, nth: usize) -> Value {
        if let Some(choices) = case.choices() {
            return choices
                .into_iter()
                .cycle()
                .nth(nth)
                .cloned()
                .unwrap_or_default();
        }
        let bare = |part: &&Map<String, Value>| {
            let own = part.iter().filter(|(keyword, _)| {
                !EXPANDED.contains(&keyword.as_str())
                    && !["type", "$defs", "definitions"].contains(&keyword.as_str())
            });
            Value::Object(
                own.map(|(keyword, value)| (keyword.clone(), value.clone()))
                    .collect(),
            )
        };
        let mut parts = vec![stricter, json!({ "type": case.kind.name() })];
        parts.extend(case.parts.iter().map(bare));
        let schema = json!({ "allOf": parts }).to_json();
        let example = form::example_within(&self.document.json, &schema, nth);
        example.view().to_value().unwrap_or_default()
    }
}

/// `outer`, with a value at a step or with none there.
fn put(value: Option<Value>, step: Step<'_>, mut outer: Value) -> Value {
    match (step, &mut outer, value) {
        (Step::Member(name), Value::Object(members), None) => drop(members.shift_remove(name)),
        (Step::Member(name), Value::Object(members), Some(value)) => {
            drop(members.insert(name.into(), value))
        }
        (Step::OtherMember, Value::Object(members), Some(value)) => {
            drop(members.insert(UNLISTED.into(), value))
        }
        (Step::Item(place) | Step::LaterItem(place), Value::Array(items), Some(value)) => {
            match items.get_mut(place) {
                Some(item) => *item = value,
                None => items.push(value),
            }
        }
        _ => {}
    }
    outer
}

/// Values of a case's type that a limit is likely to refuse.
fn edges(case: &Case<'_>) -> Vec<Value> {
    let bounds = |keywords: &[&str]| -> Vec<f64> {
        keywords
            .iter()
            .flat_map(|keyword| case.all(keyword))
            .filter_map(Value::as_f64)
            .collect()
    };
    match case.kind {
        Type::String => {
            let least = bounds(&["minLength"]).into_iter().fold(1.0, f64::max) as usize;
            let odd = ["0", "A", "a", " ", "-", "_", ".", "é"]
                .map(|piece| piece.repeat(least.min(MAX_LENGTH)).into());
            let sized = bounds(&["maxLength"])
                .into_iter()
                .chain([0.0, 300.0])
                .map(text_of_length);
            odd.into_iter().chain(sized).collect()
        }
        Type::Integer | Type::Fraction => {
            let own = bounds(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]);
            let centres = own.into_iter().chain([0.0, 1e6, -1e6]);
            centres
                .flat_map(|centre| numbers_near(centre, case))
                .collect()
        }
        Type::Array => vec![json!([])],
        Type::Object => vec![json!({})],
        Type::Boolean | Type::Null => Vec::new(),
    }
}

fn numbers_near(centre: f64, case: &Case<'_>) -> Vec<Value> {
    let step = case
        .all("multipleOf")
        .find_map(Value::as_f64)
        .unwrap_or(1.0);
    let nearest = (centre / step).round();
    let on_steps = [1.0, -1.0, 0.0, 2.0, -2.0].map(|away| (nearest + away) * step);
    let between = [0.0, 0.5, -0.5, 0.001, -0.001].map(|away| centre + away);
    let written = |number: f64| (number + 0.0).to_string().parse().ok().map(Value::Number);
    on_steps
        .into_iter()
        .chain(between)
        .filter_map(written)
        .collect()
}

fn text_of_length(length: f64) -> Value {
    "a".repeat((length as usize).min(MAX_LENGTH)).into()
}
