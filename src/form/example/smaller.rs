//! Values that are one step simpler than a given one, for shrinking a failure.

use super::{literal, scalars, with_member, written};
use crate::json::{Encode, Json, JsonBuf, Kind};

/// How many characters of a text, and items of a list, are tried alone.
const MAX_SINGLES: usize = 16;

/// The boldest steps come first. Each step is towards an end, so taking them over and over stops.
pub fn smaller(value: &JsonBuf) -> Vec<JsonBuf> {
    match value.view().kind() {
        Kind::Object => of_object(value),
        Kind::Array => of_list(&Vec::from_iter(value.view().items().map(Json::to_buf))),
        Kind::String => of_text(&value.view().text())
            .iter()
            .map(Encode::to_json)
            .collect(),
        Kind::Number => of_number(value.view().as_f64().unwrap_or_default()),
        Kind::Boolean if value.view().is_true() => vec![literal("false")],
        _ => Vec::new(),
    }
}

fn of_object(object: &JsonBuf) -> Vec<JsonBuf> {
    let members = object.view().members();
    let mut steps: Vec<_> = members
        .map(|(name, _)| with_member(object, &name.text(), None))
        .collect();
    for (name, value) in object.view().members() {
        let inner = smaller(&value.to_buf());
        steps.extend(
            inner
                .iter()
                .map(|value| with_member(object, &name.text(), Some(value))),
        );
    }
    steps
}

fn of_list(items: &[JsonBuf]) -> Vec<JsonBuf> {
    let mut steps: Vec<_> = parts(items).iter().map(Encode::to_json).collect();
    for (index, item) in items.iter().enumerate().take(MAX_SINGLES) {
        for value in smaller(item) {
            let mut list = items.to_vec();
            list[index] = value;
            steps.push(list.to_json());
        }
    }
    steps
}

fn of_text(text: &str) -> Vec<String> {
    if text.is_empty() {
        return Vec::new();
    }
    if scalars::is_reserved(text) {
        return vec![String::new()];
    }
    // A part of a word could be a command, so its letters go first.
    let is_letter = |c: char| c.is_ascii_alphabetic() && c != 'a';
    if text.contains(is_letter) {
        return vec![String::new(), text.replace(is_letter, "a")];
    }
    let characters: Vec<char> = text.chars().collect();
    let parts = parts(&characters).into_iter().map(String::from_iter);
    parts.filter(|part| !part.contains("..")).collect()
}

/// Shorter sequences: none, single elements, ever longer beginnings, and all but one element.
fn parts<T: Clone>(whole: &[T]) -> Vec<Vec<T>> {
    let mut parts = Vec::new();
    if !whole.is_empty() {
        parts.push(Vec::new());
    }
    if whole.len() > 1 {
        parts.extend(
            whole
                .iter()
                .take(MAX_SINGLES)
                .map(|single| vec![single.clone()]),
        );
        let cuts =
            std::iter::successors(Some(whole.len() / 2), |cut| (*cut > 1).then_some(cut / 2));
        parts.extend(cuts.map(|cut| whole[..whole.len() - cut].to_vec()));
        let gaps = 0..whole.len().min(MAX_SINGLES);
        parts.extend(gaps.map(|gap| [&whole[..gap], &whole[gap + 1..]].concat()));
    }
    parts
}

/// Zero, and then ever smaller steps towards it, which together search for a threshold by halves.
fn of_number(number: f64) -> Vec<JsonBuf> {
    if number == 0.0 || !number.is_finite() {
        return Vec::new();
    }
    let whole = number.trunc();
    let powers = (0..16).map(|power| 10_f64.powi(power).copysign(number));
    let distances = std::iter::successors(Some((whole / 2.0).trunc()), |distance| {
        Some((distance / 2.0).trunc())
    });
    let nearer = distances
        .take_while(|distance| *distance != 0.0)
        .map(|distance| whole - distance);
    let steps = [0.0].into_iter().chain(powers).chain(nearer).chain([whole]);
    steps
        .filter(|step| step.abs() < number.abs())
        .map(written)
        .collect()
}
