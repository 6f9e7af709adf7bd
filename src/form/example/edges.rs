//! Values at the edges of a schema, on both sides. Only a validator can say on which.

use itertools::Itertools;

use super::{Property, Spec, Widget, count, literal, plain, scalars, with_member};
use crate::json::{Encode, JsonBuf};

/// How many places in a value are varied. A place shares what it gets among those inside it, which
/// bounds a wide or recursive schema and favours no part of it.
const PLACES: usize = 2000;
const MAX_DEPTH: usize = 8;
const MAX_CHOICES: usize = 200;
const MAX_PAIRS: usize = 600;
/// How many values of one option are paired with those of another.
const PAIRED_VALUES: usize = 4;
const MAX_ITEMS: usize = 1000;

/// The plainest value, and then values that differ from it in one or two places, each once.
pub fn edges(spec: &Spec) -> Vec<JsonBuf> {
    of(spec, "value", PLACES, 0)
        .into_iter()
        .filter(|value| value.view().exists())
        .unique()
        .collect()
}

fn of(spec: &Spec, name: &str, places: usize, depth: usize) -> Vec<JsonBuf> {
    let mut values = vec![plain(spec, name, 0, 0)];
    if places == 0 || depth > MAX_DEPTH {
        return values;
    }
    if depth > 0 {
        values.push(literal("null"));
    }
    let mut wrong_type = "\"a\"";
    match spec.widget() {
        Widget::Text => {
            values.extend(scalars::texts(spec, name));
            wrong_type = "1";
        }
        Widget::Number => values.extend(scalars::numbers(spec, name)),
        Widget::Choice(choices) => {
            values.extend(
                choices
                    .iter()
                    .take(MAX_CHOICES)
                    .map(|choice| choice.value.clone()),
            );
        }
        Widget::MultiSelect(choices) => {
            let all: Vec<&JsonBuf> = choices
                .iter()
                .take(MAX_CHOICES)
                .map(|choice| &choice.value)
                .collect();
            values.extend([literal("[]"), all.to_json(), literal("[\"a\"]")]);
            values.extend(all.iter().map(|choice| [choice].to_json()));
        }
        Widget::Union(variants) => {
            let share = (places / variants.len()).max(1);
            let each = variants
                .iter()
                .take(MAX_CHOICES)
                .map(|variant| of(&variant.spec, name, share, depth + 1));
            values.extend(in_turns(each.collect()));
        }
        Widget::Array { .. } => values.extend(of_list(spec, name, places, depth)),
        Widget::Object { properties, others } => {
            values.extend(of_object(
                spec,
                properties,
                others.as_deref(),
                places,
                depth,
            ));
        }
        Widget::Json => {
            values.extend(["0", "true", "[]", "{}"].map(literal));
            values.extend(scalars::texts(spec, name));
        }
    }
    if depth > 0 {
        values.push(literal(wrong_type));
    }
    values
}

fn of_list(spec: &Spec, name: &str, places: usize, depth: usize) -> Vec<JsonBuf> {
    let items = |length: usize| -> Vec<JsonBuf> {
        let specs = (0..length.min(MAX_ITEMS)).map_while(|index| spec.item(index));
        specs
            .enumerate()
            .map(|(nth, item)| plain(item, name, nth, 0))
            .collect()
    };
    let least = count(spec, "minItems").unwrap_or(0);
    let most = count(spec, "maxItems").unwrap_or(least + 3);
    let mut lists: Vec<_> = [0, least, least.saturating_sub(1), 2, most, most + 1]
        .map(items)
        .into();
    let positions = match spec.widget() {
        Widget::Array { leading, .. } => leading.len().max(1),
        _ => 1,
    };
    let usual = items(least.max(positions));
    lists.push([&usual[..], &usual[..]].concat());
    for index in 0..positions.min(usual.len()) {
        let Some(item) = spec.item(index) else {
            continue;
        };
        for value in of(item, name, places / positions, depth + 1) {
            let mut list = usual.clone();
            list[index] = value;
            lists.push(list);
        }
    }
    lists.iter().map(Encode::to_json).collect()
}

fn of_object(
    spec: &Spec,
    properties: &[Property],
    others: Option<&Spec>,
    places: usize,
    depth: usize,
) -> Vec<JsonBuf> {
    let least = plain(spec, "value", 0, 0);
    let full = plain(spec, "value", 0, 1);
    let share = places / (properties.len() + 1);
    let varied = |name: &str, member: &Spec| -> Vec<JsonBuf> {
        let values = of(member, name, share, depth + 1);
        let changed = values
            .iter()
            .map(|value| with_member(&least, name, Some(value)));
        changed
            .chain([&full, &least].map(|whole| with_member(whole, name, None)))
            .collect()
    };
    let mut each: Vec<_> = properties
        .iter()
        .map(|property| varied(&property.name, &property.spec))
        .collect();
    match others {
        Some(others) if properties.is_empty() && depth > 0 => each.push(varied("key", others)),
        _ => each.push(vec![with_member(&least, "unlisted", Some(&"a".to_json()))]),
    }
    each.push(pairs(&least, properties, places.min(MAX_PAIRS)));
    let mut values = vec![full, literal("{}")];
    values.extend(in_turns(each));
    values
}

/// `least` with two of its options set, for each two.
fn pairs(least: &JsonBuf, properties: &[Property], most: usize) -> Vec<JsonBuf> {
    let mut settings = Vec::new();
    for Property {
        name,
        required,
        spec,
    } in properties
    {
        match spec.widget() {
            Widget::Choice(choices) => {
                settings.extend(
                    choices
                        .iter()
                        .take(PAIRED_VALUES)
                        .map(|choice| (name, choice.value.clone())),
                );
            }
            _ if !required => settings.push((name, plain(spec, name, 0, 0))),
            _ => {}
        }
    }
    let mut pairs = Vec::new();
    // Neighbours come first, so that every option is in some pair before the bound is reached.
    for distance in 1..settings.len() {
        for ((one, first), (other, second)) in settings.iter().zip(&settings[distance..]) {
            if pairs.len() == most {
                return pairs;
            }
            if one != other {
                pairs.push(with_member(
                    &with_member(least, one, Some(first)),
                    other,
                    Some(second),
                ));
            }
        }
    }
    pairs
}

/// The first of each list, then the second of each, so that a run that is cut short has tried all.
fn in_turns(lists: Vec<Vec<JsonBuf>>) -> Vec<JsonBuf> {
    let mut numbered: Vec<_> = lists
        .into_iter()
        .flat_map(|list| list.into_iter().enumerate())
        .collect();
    numbered.sort_by_key(|(turn, _)| *turn);
    numbered.into_iter().map(|(_, value)| value).collect()
}
