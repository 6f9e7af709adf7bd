//! Values that vary in many places at once. Most of them fit the schema.

use fastrand::Rng;

use super::{Spec, Steps, Widget, count, literal, plain, scalars, written};
use crate::json::{Encode, JsonBuf, Object};

/// From here on a value is as plain as it can be, which ends a recursive schema.
const MAX_DEPTH: usize = 6;
const MAX_VALUES: usize = 500;
/// How far a number without a bound strays.
const SPREAD: f64 = 1000.0;

pub fn random(spec: &Spec, dice: &mut Rng) -> JsonBuf {
    Roller { dice, made: 0 }.make(spec, "value", 0)
}

struct Roller<'a> {
    dice: &'a mut Rng,
    made: usize,
}

impl Roller<'_> {
    fn make(&mut self, spec: &Spec, name: &str, depth: usize) -> JsonBuf {
        self.made += 1;
        if depth > MAX_DEPTH || self.made > MAX_VALUES {
            return plain(spec, name, 0, 0);
        }
        if spec.nullable && depth > 0 && self.dice.u8(..5) == 0 {
            return literal("null");
        }
        let rolled = match spec.widget() {
            Widget::Text | Widget::Json => Some(self.text(spec, name)),
            Widget::Number => Some(self.number(spec, name)),
            Widget::Choice(choices) => self.dice.choice(choices).map(|choice| choice.value.clone()),
            Widget::MultiSelect(choices) => {
                let chosen = choices.iter().filter(|_| self.dice.bool());
                Some(Vec::from_iter(chosen.map(|choice| &choice.value)).to_json())
            }
            Widget::Union(variants) => {
                let variant = self.dice.choice(variants);
                variant.map(|variant| self.make(&variant.spec, name, depth + 1))
            }
            Widget::Array { leading, .. } => {
                let least = count(spec, "minItems").unwrap_or(0).max(leading.len());
                let length = (least + self.dice.usize(..4))
                    .min(count(spec, "maxItems").unwrap_or(usize::MAX));
                let items = (0..length)
                    .map_while(|index| Some(self.make(spec.item(index)?, name, depth + 1)));
                Some(Vec::from_iter(items).to_json())
            }
            Widget::Object { properties, .. } if !properties.is_empty() => {
                let mut object = Object::default();
                for property in properties {
                    if property.required || self.dice.bool() {
                        object.push(
                            &property.name,
                            self.make(&property.spec, &property.name, depth + 1),
                        );
                    }
                }
                Some(object.to_json())
            }
            Widget::Object { .. } => None,
        };
        rolled.unwrap_or_else(|| plain(spec, name, 0, self.dice.usize(..2)))
    }

    fn text(&mut self, spec: &Spec, name: &str) -> JsonBuf {
        if !scalars::is_free_text(spec, name) || self.dice.u8(..4) == 0 {
            return plain(spec, name, self.dice.usize(..4), 0);
        }
        let pieces = (0..self.dice.usize(1..5)).filter_map(|_| self.dice.choice(scalars::AWKWARD));
        let text: String = pieces.collect();
        let least = count(spec, "minLength").unwrap_or(0);
        let length = text
            .chars()
            .count()
            .max(least)
            .min(count(spec, "maxLength").unwrap_or(usize::MAX));
        String::from_iter(text.chars().chain(std::iter::repeat('a')).take(length)).to_json()
    }

    fn number(&mut self, spec: &Spec, name: &str) -> JsonBuf {
        let Steps { size, least, most } = Steps::of(spec);
        if scalars::is_time(name) || least > most {
            return plain(spec, name, 0, 0);
        }
        // Small numbers are the likeliest to meet a special case.
        let spread = if self.dice.bool() { 10.0 } else { SPREAD };
        let centre = 0_f64.clamp(least, most);
        let [low, high] = [(centre - spread).max(least), (centre + spread).min(most)];
        written((low + self.dice.f64() * (high - low)).round() * size)
    }
}
