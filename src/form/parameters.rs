//! A schema as a list of its parameters, to be read and not filled in.

use std::collections::HashSet;

use super::{Spec, Widget};
use crate::json::{Json, JsonBuf};

const MAX_DEPTH: usize = 5;
/// Past this many, only the outermost are listed.
const MAX_NESTED: usize = 400;
const MAX_CHOICES: usize = 30;

#[derive(Debug, PartialEq, Eq)]
pub struct Parameter {
    pub depth: usize,
    pub name: String,
    pub is_required: bool,
    /// It stands for one branch of a union, and is no member.
    pub is_variant: bool,
    pub default: Option<String>,
    pub kind: String,
    /// Its choices, its bounds and its default.
    pub facts: Vec<String>,
    pub description: String,
}

pub fn parameters(schema: &JsonBuf) -> Vec<Parameter> {
    let mut lister = Lister::default();
    lister.add_inner(&Spec::of_arguments(schema), 0);
    lister.listed
}

#[derive(Default)]
struct Lister {
    listed: Vec<Parameter>,
    /// The addresses of the `properties` that lie around the one being listed.
    open: HashSet<usize>,
}

impl Lister {
    fn add(&mut self, name: &str, is_required: bool, spec: &Spec, depth: usize) {
        let mut hints = spec.hints().into_iter();
        let kind = hints.next().unwrap_or_default();
        let mut facts = Vec::from_iter(choices_of(spec));
        facts.extend(hints);
        let default = spec
            .keyword("default")
            .present()
            .map(|it| it.text().into_owned());
        facts.extend(default.iter().map(|default| format!("default {default}")));
        self.listed.push(Parameter {
            depth,
            name: name.to_owned(),
            is_required,
            is_variant: false,
            default,
            kind,
            facts,
            description: spec.description(),
        });
        if depth < MAX_DEPTH && self.listed.len() < MAX_NESTED {
            self.add_inner(spec, depth + 1);
        }
    }

    fn add_inner(&mut self, spec: &Spec, depth: usize) {
        match spec.widget() {
            Widget::Object { properties, .. } => {
                // A recursive schema is listed once.
                let address = Json::address(spec.keyword("properties"));
                if self.open.insert(address) {
                    for property in properties {
                        self.add(&property.name, property.required, &property.spec, depth);
                    }
                    self.open.remove(&address);
                }
            }
            Widget::Array {
                rest: Some(item), ..
            } if has_parts(item) => self.add_inner(item, depth),
            Widget::Union(variants) => {
                for variant in variants.iter().filter(|variant| has_parts(&variant.spec)) {
                    let place = self.listed.len();
                    self.add(
                        &format!("as {}", variant.label),
                        false,
                        &variant.spec,
                        depth,
                    );
                    self.listed[place].is_variant = true;
                }
            }
            _ => {}
        }
    }
}

fn has_parts(spec: &Spec) -> bool {
    matches!(spec.widget(), Widget::Object { .. } | Widget::Union(_))
}

fn choices_of(spec: &Spec) -> Option<String> {
    let (Widget::Choice(choices) | Widget::MultiSelect(choices)) = spec.widget() else {
        return None;
    };
    if spec.is_boolean() {
        return None;
    }
    let mut labels: Vec<&str> = choices
        .iter()
        .take(MAX_CHOICES)
        .map(|it| &*it.label)
        .collect();
    if choices.len() > MAX_CHOICES {
        labels.push("…");
    }
    Some(labels.join(" | "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::json::Encode;

    #[test]
    fn members_are_listed_under_their_list_and_a_recursive_one_once() {
        let node = json!({"type": "object", "required": ["id"], "properties": {
            "id": {"type": "integer", "minimum": 1, "default": 2},
            "state": {"enum": ["open", "shut"], "description": "Now"},
            "children": {"type": "array", "items": {"$ref": "#/$defs/node"}},
        }});
        let schema =
            json!({"$defs": {"node": node}, "properties": {"root": {"$ref": "#/$defs/node"}}});
        let told: Vec<String> = parameters(&schema.to_json())
            .iter()
            .map(|it| {
                format!(
                    "{} {} {} {} {:?}",
                    it.depth, it.name, it.is_required, it.kind, it.facts
                )
            })
            .collect();
        assert_eq!(
            told,
            [
                "0 root false object []",
                r#"1 id true integer ["≥ 1", "default 2"]"#,
                r#"1 state false one of 2 ["open | shut"]"#,
                "1 children false list of object []",
            ]
        );
    }
}
