use serde_json::{Value, json};

use super::*;
use crate::form::{Form, Spec};
use crate::json::{Encode, JsonBuf, object};

fn fields(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn of_type(name: &str) -> Value {
    json!({"type": name})
}

fn typed(schema: &Value, words: &[&str]) -> (Form, JsonBuf) {
    let form = Form::new(schema.to_json());
    let pairs: Vec<_> = words
        .iter()
        .map(|word| word.split_once('=').unwrap())
        .map(|(name, text)| (name.to_owned(), Given::Text(text.into())))
        .collect();
    let value = assign_all(form.spec(), object! {}.view(), &pairs).unwrap();
    (form, value)
}

#[track_caller]
fn assert_sends(schema: &Value, words: &[&str], expected: Value) {
    let (form, value) = typed(schema, words);
    assert_eq!(value.view().to_value().unwrap(), expected);
    assert_eq!(form.objections(value.view()), []);
}

fn refusals(schema: &Value, words: &[&str]) -> Vec<String> {
    let (form, value) = typed(schema, words);
    form.objections(value.view())
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[test]
fn every_member_of_a_long_all_of_counts() {
    let field = |n: usize| fields(json!({format!("f{n}"): of_type("integer")}));
    let plain: Vec<_> = (0..300).map(field).collect();
    assert_sends(&json!({"allOf": plain}), &["f299=5"], json!({"f299": 5}));

    let rule = |n| json!({"if": fields(json!({"kind": {"const": n}})), "then": field(n)});
    let mut schema = fields(json!({"kind": of_type("integer")}));
    schema["allOf"] = (0..300).map(rule).collect();
    assert_sends(
        &schema,
        &["kind=299", "f299=5"],
        json!({"kind": 299, "f299": 5}),
    );

    let union = |n: usize| json!({"anyOf": [field(2 * n), field(2 * n + 1)]});
    let unions: Vec<_> = (0..150).map(union).collect();
    assert_sends(&json!({"allOf": unions}), &["f299=5"], json!({"f299": 5}));
}

#[test]
fn a_word_is_typed_by_the_branch_that_the_other_words_choose_in_any_order() {
    let branch = |n: usize| {
        let value = of_type(["integer", "string"][n % 2]);
        fields(json!({"kind": {"const": n}, "value": value}))
    };
    let schema = fields(json!({"v": {"oneOf": (0..50).map(branch).collect::<Value>()}}));
    for (kind, value) in [(48, json!(5)), (49, json!("5"))] {
        let choice = format!("v.kind={kind}");
        let expected = json!({"v": {"kind": kind, "value": value}});
        assert_sends(&schema, &[&choice, "v.value=5"], expected.clone());
        assert_sends(&schema, &["v.value=5", &choice], expected);
    }
}

#[test]
fn without_a_constant_the_names_choose_the_branch() {
    let by_number = fields(json!({"id": of_type("integer")}));
    let by_code = fields(json!({"id": of_type("string"), "shop": of_type("string")}));
    let schema = json!({"anyOf": [by_number, by_code]});
    assert_sends(&schema, &["id=7"], json!({"id": 7}));
    assert_sends(
        &schema,
        &["id=7", "shop=a"],
        json!({"id": "7", "shop": "a"}),
    );
}

#[test]
fn a_word_that_breaks_one_branch_takes_the_type_of_another() {
    let small = json!({"type": "integer", "maximum": 99});
    let zip = json!({"type": "string", "pattern": "^[0-9]{5}$"});
    let schema = fields(json!({"a": {"anyOf": [small, zip, of_type("null")]}}));
    assert_sends(&schema, &["a=42"], json!({"a": 42}));
    assert_sends(&schema, &["a=12345"], json!({"a": "12345"}));
    assert_sends(&schema, &["a=null"], json!({"a": null}));
    assert_eq!(
        refusals(&schema, &["a=100"]),
        ["a: 100 is greater than the maximum of 99"]
    );
}

#[test]
fn the_condition_that_holds_types_the_word() {
    for listed in [
        None,
        Some(json!({})),
        Some(json!({"type": ["string", "integer"]})),
    ] {
        let mut schema = fields(json!({"by": of_type("string")}));
        schema["if"] = fields(json!({"by": {"const": "id"}}));
        schema["then"] = fields(json!({"key": of_type("integer")}));
        schema["else"] = fields(json!({"key": of_type("string")}));
        if let Some(listed) = listed {
            schema["properties"]["key"] = listed;
        }
        assert_sends(&schema, &["key=5", "by=id"], json!({"by": "id", "key": 5}));
        assert_sends(
            &schema,
            &["key=5", "by=name"],
            json!({"by": "name", "key": "5"}),
        );
    }
}

#[test]
fn a_condition_can_bring_a_member_of_a_listed_object() {
    let mut schema = fields(json!({"to": fields(json!({"host": of_type("string")}))}));
    let port = fields(json!({"to": fields(json!({"port": of_type("integer")}))}));
    schema["dependentSchemas"] = json!({"to": port});
    assert_sends(&schema, &["to.port=80"], json!({"to": {"port": 80}}));
}

#[test]
fn a_name_is_typed_by_the_pattern_that_it_matches() {
    let mut schema = fields(json!({}));
    schema["patternProperties"] = json!({"^s_": of_type("string"), "^n_": of_type("integer")});
    assert_sends(
        &schema,
        &["n_a=5", "s_a=5", "other=5"],
        json!({"n_a": 5, "s_a": "5", "other": "5"}),
    );
    schema["additionalProperties"] = of_type("boolean");
    assert_sends(
        &schema,
        &["n_a=5", "on=true", "off=FALSE"],
        json!({"n_a": 5, "on": true, "off": false}),
    );
    schema["additionalProperties"] = json!(false);
    assert_eq!(
        refusals(&schema, &["x=1"]),
        ["x: the schema lists no such name"]
    );
}

#[test]
fn not_of_anything_means_false() {
    for never in [json!(false), json!({"not": {}}), json!({"not": true})] {
        let optional = json!({"anyOf": [never, of_type("integer")]});
        let mut schema = fields(json!({"query": optional, "gone": never}));
        schema["additionalProperties"] = never;
        assert_eq!(
            refusals(&schema, &["qurey=1"]),
            ["qurey: the schema lists no such name; did you mean query?"]
        );
        let form = Form::new(schema.to_json());
        let rows: Vec<_> = form
            .rows()
            .iter()
            .map(|row| (row.label.clone(), row.node.spec.hints()))
            .collect();
        assert_eq!(rows, [("query".into(), vec!["integer".into()])]);
    }
}

#[test]
fn a_repeated_name_fills_the_list_of_a_union() {
    let either = json!({"type": "array", "items": {"type": ["integer", "string"]}});
    let schema = fields(json!({"tag": {"anyOf": [of_type("string"), either]}}));
    assert_sends(&schema, &["tag=a"], json!({"tag": "a"}));
    assert_sends(&schema, &["tag=a", "tag=2"], json!({"tag": ["a", 2]}));
}

#[test]
fn a_secret_is_found_in_any_branch() {
    let plain = fields(json!({"kind": {"const": "name"}, "value": of_type("string")}));
    let hidden = fields(json!({"kind": {"const": "pin"}, "value": {"writeOnly": true}}));
    let spec = Spec::of_arguments(&fields(json!({"v": {"oneOf": [plain, hidden]}})).to_json());
    let value = json!({"v": {"kind": "pin", "value": "1234"}}).to_json();
    let found = secret_members(&spec, value.view());
    assert_eq!(
        found
            .iter()
            .map(|(_, secret)| secret.text())
            .collect::<Vec<_>>(),
        ["1234"]
    );
}
