//! Arguments given as words, as on a command line, and typed by the schema.

use std::collections::HashMap;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;

use super::MAX_STEPS;
use super::readings::readings;
use crate::form::fit::{Sample, shapes};
use crate::form::{Spec, Validator, Widget};
use crate::json::{self, Encode, Json, JsonBuf, Kind, Object};
use crate::text;

/// How many branches of a union, the likeliest first, get a say in the type of a word.
const MAX_CANDIDATES: usize = 8;
/// How many other readings are put to the validator.
const MAX_TRIALS: usize = 100;

/// What stands after an argument's name.
#[derive(Clone, Debug)]
pub enum Given {
    Text(String),
    Json(JsonBuf),
    /// A file's contents.
    File(Vec<u8>),
}

/// A word that has no place in the arguments.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {reason}")]
pub struct Misplaced {
    name: String,
    reason: String,
}

/// `base` with the value at the dotted `name` set. Naming a list again appends to it.
pub fn assign(spec: &Spec, base: Json<'_>, name: &str, given: &Given) -> Result<JsonBuf, String> {
    assign_all(spec, base, &[(name.to_owned(), given.clone())]).map_err(|error| error.reason)
}

/// `base` with each pair assigned. A word's type can depend on the others, in whatever order.
pub fn assign_all(
    spec: &Spec,
    base: Json<'_>,
    pairs: &[(String, Given)],
) -> Result<JsonBuf, Misplaced> {
    let mut typist = Typist {
        spec,
        base,
        pairs,
        draft: JsonBuf::default(),
        picks: HashMap::new(),
    };
    typist.draft = typist.build()?.value;
    let likeliest = typist.build()?;
    Ok(typist.settle(likeliest))
}

struct Typist<'a> {
    spec: &'a Spec,
    base: Json<'a>,
    pairs: &'a [(String, Given)],
    /// A first attempt with all the words in it, by which the branches of unions are chosen.
    draft: JsonBuf,
    /// Which reading a name takes, where it is not the likeliest.
    picks: HashMap<&'a str, usize>,
}

struct Attempt<'a> {
    value: JsonBuf,
    /// The readings that were not taken, each as a name and its pick.
    others: Vec<(&'a str, usize)>,
}

impl<'a> Typist<'a> {
    fn build(&self) -> Result<Attempt<'a>, Misplaced> {
        let mut value = self.base.to_buf();
        let mut others = Vec::new();
        for (name, given) in self.pairs {
            let misplaced = |reason: String| Misplaced {
                name: name.clone(),
                reason,
            };
            if name.split('.').count() > MAX_STEPS {
                return Err(misplaced(format!("more than {MAX_STEPS} levels deep")));
            }
            let mut word = Word {
                given,
                is_repeated: self.pairs.iter().filter(|(other, _)| other == name).count() > 1,
                pick: self.picks.get(name.as_str()).copied().unwrap_or(0),
                readings: 1,
            };
            value = word
                .put(&[self.spec], value.view(), self.draft.view(), Some(name))
                .map_err(misplaced)?;
            others.extend((1..word.readings).map(|pick| (name.as_str(), pick)));
        }
        Ok(Attempt { value, others })
    }

    /// Takes each other reading that leaves fewer problems. Only the validator knows which of
    /// `then` and `else` holds, or that a number is out of one branch's bounds.
    fn settle(&mut self, likeliest: Attempt<'a>) -> JsonBuf {
        let Attempt { mut value, others } = likeliest;
        if others.is_empty() {
            return value;
        }
        let Ok(validator) = Validator::new(self.spec.schema.document().view()) else {
            return value;
        };
        let mut problems = validator.problems(value.view()).len();
        for (name, pick) in others.into_iter().unique().take(MAX_TRIALS) {
            if problems == 0 {
                break;
            }
            let before = self.picks.insert(name, pick).unwrap_or(0);
            if let Ok(attempt) = self.build()
                && let left = validator.problems(attempt.value.view()).len()
                && left < problems
            {
                value = attempt.value;
                problems = left;
            } else {
                self.picks.insert(name, before);
            }
        }
        value
    }
}

/// One word on its way to its place.
struct Word<'a> {
    given: &'a Given,
    is_repeated: bool,
    pick: usize,
    /// How many readings it turned out to have.
    readings: usize,
}

impl Word<'_> {
    /// `old` with the word put at the dotted `path`. `specs` are those that may apply to `old`.
    fn put(
        &mut self,
        specs: &[&Spec],
        old: Json<'_>,
        draft: Json<'_>,
        path: Option<&str>,
    ) -> Result<JsonBuf, String> {
        let Some(path) = path else {
            return self.value(specs, old);
        };
        let mut shapes: Vec<&Spec> = specs.iter().flat_map(|spec| shapes(spec)).collect();
        Sample::new(draft).rank(&mut shapes);
        // A property whose own name has a dot in it is meant before a nested one.
        let (key, rest) = match path.split_once('.') {
            Some((key, rest)) if shapes.iter().all(|shape| shape.property(path).is_none()) => {
                (key, Some(rest))
            }
            _ => (path, None),
        };
        let is_list = shapes
            .iter()
            .any(|shape| matches!(shape.widget(), Widget::Array { .. }));
        if is_list && let Ok(index) = key.parse::<usize>() {
            let mut items: Vec<JsonBuf> = old.items().map(Json::to_buf).collect();
            if index > items.len() {
                return Err(format!(
                    "item {} must be given before item {index}",
                    items.len()
                ));
            }
            items.resize(items.len().max(index + 1), JsonBuf::default());
            let specs = shapes.iter().filter_map(|shape| shape.item(index));
            let specs: Vec<&Spec> = specs.take(MAX_CANDIDATES).collect();
            let draft = draft.items().nth(index).unwrap_or_default();
            items[index] = self.put(&specs, items[index].view(), draft, rest)?;
            return Ok(items.to_json());
        }
        if !matches!(old.kind(), Kind::Object | Kind::Missing) {
            return Err(format!("{} has no member {key}", old.kind().phrase()));
        }
        let members = member_specs(&shapes, key);
        let specs: Vec<&Spec> = members.iter().map(Rc::as_ref).collect();
        let value = self.put(&specs, old.get(key), draft.get(key), rest)?;
        Ok(Object::merge(old, json::object! { key => value }.view()).to_json())
    }

    fn value(&mut self, specs: &[&Spec], old: Json<'_>) -> Result<JsonBuf, String> {
        match self.given {
            Given::Json(json) => Ok(json.clone()),
            Given::Text(text) => Ok(self.read(specs, text, old)),
            Given::File(bytes) if specs.first().is_some_and(|spec| spec.takes_base64()) => {
                Ok(BASE64_STANDARD.encode(bytes).to_json())
            }
            Given::File(bytes) => match text::decode(bytes) {
                Ok(text) => Ok(self.read(specs, &text, old)),
                Err(_) => {
                    Err("the file is not UTF-8 text, and the schema does not ask for base64".into())
                }
            },
        }
    }

    /// Text that fits no type stays a string, for the validator to refuse.
    fn read(&mut self, specs: &[&Spec], text: &str, old: Json<'_>) -> JsonBuf {
        let mut all: Vec<JsonBuf> = specs
            .iter()
            .flat_map(|spec| readings(spec, text, old))
            .unique()
            .collect();
        // A name that is given again fills a list, where any other reading would lose a word.
        let is_list = |reading: &JsonBuf| reading.view().kind() == Kind::Array;
        if self.is_repeated && all.iter().any(is_list) {
            all.retain(is_list);
        }
        self.readings = all.len();
        let picked = all.get(self.pick).or(all.first());
        picked.cloned().unwrap_or_else(|| text.to_json())
    }
}

/// The specs that the shapes have for a member: of those that list it, then of those that allow it.
fn member_specs(shapes: &[&Spec], name: &str) -> Vec<Rc<Spec>> {
    let listed = shapes
        .iter()
        .filter_map(|shape| Some(shape.property(name)?.spec.clone()));
    let allowed = shapes
        .iter()
        .filter(|shape| shape.property(name).is_none())
        .filter_map(|shape| shape.other_member(name));
    listed.chain(allowed).take(MAX_CANDIDATES).collect()
}
