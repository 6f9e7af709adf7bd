//! Changes that are known to break a caller or not to.

mod generated;

use serde_json::{Value, json};

use super::*;
use crate::form::Validator;

fn takes(schema: Value) -> Value {
    json!({"type": "object", "properties": {"a": schema}})
}

fn judged(member: &str, old: &Value, new: &Value) -> Vec<Change> {
    let [old, new] = [old, new].map(|schema| {
        Item::new(
            ListKind::Tools,
            json!({"name": "t", member: schema}).to_json(),
        )
    });
    judge_item(&old, &new)
}

fn gravest(changes: &[Change]) -> Verdict {
    changes
        .first()
        .map_or(Verdict::Safe, |change| change.verdict)
}

fn accepts(schema: &Value, value: Json<'_>) -> bool {
    Validator::new(schema.to_json().view())
        .unwrap()
        .accepts(value)
}

fn variant(tag: &str, more: Value) -> Value {
    json!({"type": "object", "properties": {"kind": {"const": tag}, "size": more}, "required": ["kind", "size"]})
}

fn tree(leaf: Value) -> Value {
    let node =
        json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}, "leaf": leaf}});
    json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}})
}

/// Pairs of which the first takes more than the second, with the words for that.
fn narrowings() -> Vec<(Value, Value, &'static str)> {
    let (text, whole, number) = (
        json!({"type": "string"}),
        json!({"type": "integer"}),
        json!({"type": "number"}),
    );
    let with = |schema: &Value, keyword: &str, value: Value| {
        let mut schema = schema.clone();
        schema[keyword] = value;
        schema
    };
    let list = json!({"type": "array", "items": text});
    let (round, square) = (
        variant("round", number.clone()),
        variant("square", number.clone()),
    );
    let pairs = [
        (
            number.clone(),
            whole.clone(),
            ".a can no longer be a fraction",
        ),
        (
            json!({"type": ["string", "null"]}),
            text.clone(),
            ".a can no longer be null",
        ),
        (
            json!({"enum": ["x", "y"]}),
            json!({"const": "x"}),
            r#".a can no longer be "y""#,
        ),
        (
            text.clone(),
            json!({"enum": ["value"]}),
            ".a is now limited to its choices",
        ),
        (
            with(&whole, "maximum", json!(100)),
            with(&whole, "maximum", json!(10)),
            ".a has maximum 10 in place of 100",
        ),
        (
            with(&number, "minimum", json!(0)),
            with(&number, "exclusiveMinimum", json!(0)),
            ".a now has exclusiveMinimum 0",
        ),
        (
            with(&whole, "multipleOf", json!(5)),
            with(&whole, "multipleOf", json!(10)),
            ".a has multipleOf 10 in place of 5",
        ),
        (
            text.clone(),
            with(&text, "maxLength", json!(20_000)),
            ".a now has maxLength 20000",
        ),
        (
            text.clone(),
            with(&text, "pattern", json!("^[a-z]*$")),
            r#".a now has pattern "^[a-z]*$""#,
        ),
        (
            list.clone(),
            with(&list, "maxItems", json!(3)),
            ".a now has maxItems 3",
        ),
        (
            list.clone(),
            with(&list, "uniqueItems", json!(true)),
            ".a now has uniqueItems true",
        ),
        (
            with(&list, "prefixItems", json!([text, number])),
            with(&list, "prefixItems", json!([text, whole])),
            ".a[1] can no longer be a fraction",
        ),
        (
            takes(text.clone()),
            with(&takes(text.clone()), "required", json!(["a"])),
            ".a.a is now required",
        ),
        (
            json!({"type": "object", "additionalProperties": number}),
            json!({"type": "object", "additionalProperties": whole}),
            ".a.* can no longer be a fraction",
        ),
        (
            json!({"oneOf": [round, square]}),
            round.clone(),
            r#".a can no longer be the variant with kind "square""#,
        ),
        (
            json!({"oneOf": [round, square]}),
            json!({"oneOf": [variant("square", whole.clone()), round]}),
            ".a.size can no longer be a fraction",
        ),
    ];
    let mut all: Vec<_> = pairs
        .into_iter()
        .map(|(wide, narrow, words)| (takes(wide), takes(narrow), words))
        .collect();
    all.push((
        tree(number),
        tree(whole),
        ".a.leaf can no longer be a fraction",
    ));
    all
}

#[test]
fn narrower_input_breaks_with_an_example_and_wider_input_is_safe() {
    for (wide, narrow, words) in narrowings() {
        let changes = judged("inputSchema", &wide, &narrow);
        assert_eq!(
            (gravest(&changes), &*changes[0].what),
            (Verdict::Breaking, &*format!("input {words}"))
        );
        let example = changes[0].example.as_ref().unwrap().view();
        assert!(
            accepts(&wide, example) && !accepts(&narrow, example),
            "{words}"
        );
        let back = judged("inputSchema", &narrow, &wide);
        assert_eq!(gravest(&back), Verdict::Safe, "{back:?}");
    }
}

#[test]
fn wider_output_breaks_and_narrower_output_is_safe() {
    for (wide, narrow, words) in narrowings() {
        assert_eq!(
            gravest(&judged("outputSchema", &narrow, &wide)),
            Verdict::Breaking,
            "{words}"
        );
        assert_eq!(
            gravest(&judged("outputSchema", &wide, &narrow)),
            Verdict::Safe,
            "{words}"
        );
    }
}

#[test]
fn a_member_may_come_but_not_go() {
    for is_closed in [false, true] {
        let object = |properties: Value| json!({"type": "object", "properties": properties, "additionalProperties": !is_closed});
        let (few, more) = (
            object(json!({"a": {}})),
            object(json!({"a": {}, "b": {"type": "string"}})),
        );
        for member in ["inputSchema", "outputSchema"] {
            assert_eq!(gravest(&judged(member, &few, &more)), Verdict::Safe);
            let gone = judged(member, &more, &few);
            assert_eq!((gone.len(), gravest(&gone)), (1, Verdict::Breaking));
            assert_eq!(
                gone[0].example.is_some(),
                is_closed && member == "inputSchema"
            );
        }
    }
}

#[test]
fn what_is_neither_proved_nor_refuted_is_undecided() {
    let matching = |pattern: &str| takes(json!({"type": "string", "pattern": pattern}));
    let changes = judged(
        "inputSchema",
        &matching("^[a-z]+$"),
        &matching("^[a-z][a-z]*$"),
    );
    assert_eq!(gravest(&changes), Verdict::Undecided);
    let elsewhere = takes(json!({"$ref": "other.json"}));
    assert_eq!(
        gravest(&judged("inputSchema", &takes(json!({})), &elsewhere)),
        Verdict::Undecided
    );
}

#[test]
fn shared_definitions_are_compared_once() {
    let doubling = |leaf: &str| {
        let mut definitions = json!({"d40": {"type": leaf}});
        for level in 0..40 {
            let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
            definitions[format!("d{level}")] =
                json!({"type": "object", "properties": {"l": next, "r": next}});
        }
        json!({"$ref": "#/$defs/d0", "$defs": definitions})
    };
    assert_eq!(
        gravest(&judged(
            "inputSchema",
            &doubling("integer"),
            &doubling("number")
        )),
        Verdict::Safe
    );
    assert_eq!(
        judged("inputSchema", &doubling("number"), &doubling("integer")).len(),
        1
    );
}

#[test]
fn a_contract_owes_nothing_to_the_order_in_which_it_was_sent() {
    let info = ServerInfo {
        revision: crate::protocol::Revision::Nov2025,
        result: json!({"capabilities": {}}).to_json(),
    };
    let written = |tools: [Value; 2]| {
        Contract::write(
            &info,
            &tools.map(|tool| Item::new(ListKind::Tools, tool.to_json())),
        )
    };
    assert_eq!(
        written([
            json!({"name": "b", "inputSchema": {"required": ["y", "x"]}}),
            json!({"name": "a"})
        ]),
        written([
            json!({"name": "a"}),
            json!({"inputSchema": {"required": ["x", "y"]}, "name": "b"})
        ]),
    );
}

#[test]
fn a_servers_text_cannot_leave_its_place_in_the_reference() {
    let schema = json!({"properties": {"a|b": {"type": "string", "description": "one | two\n<b>three `<i>`"}}});
    let tool =
        json!({"name": "t", "description": "Does.\n\n    # Args\n    ```", "inputSchema": schema});
    assert_eq!(
        reference::of_item(&Item::new(ListKind::Tools, tool.to_json()), "#"),
        "# `t`\n\n> Does.\n>\n> # Args\n> ```\n\n| Parameter | Type | Required | Description |\n|---|---|---|---|\n\
         | `a\\|b` | string |  | one \\| two<br>&lt;b>three `<i>` |"
    );
}

#[test]
fn a_reference_means_the_same_as_what_it_refers_to() {
    let (one, other) = (
        takes(json!({"type": "string"})),
        takes(json!({"minLength": 2})),
    );
    let referring = json!({"oneOf": [{"$ref": "#/$defs/one"}, other], "$defs": {"one": one}});
    assert_eq!(
        judged("inputSchema", &referring, &json!({"oneOf": [one, other]})),
        []
    );
}

#[test]
fn many_safe_changes_do_not_hide_a_breaking_one() {
    let old = json!({"type": "object", "properties": {"z": {"type": "string"}}});
    let mut properties: serde_json::Map<_, _> = (0..300)
        .map(|number| (format!("a{number}"), json!({})))
        .collect();
    properties.insert("z".into(), json!({"type": "integer"}));
    let new = json!({"type": "object", "properties": properties});
    assert_eq!(
        gravest(&judged("outputSchema", &old, &new)),
        Verdict::Breaking
    );
}

#[test]
fn a_break_is_not_blamed_on_another_member_or_hidden_by_one() {
    let with = |pattern: &str, required: &[&str]| json!({"required": required, "properties": {"a": {"type": "string", "pattern": pattern}, "b": {}}});
    let changes = judged(
        "inputSchema",
        &with("^[a-z]+$", &[]),
        &with("^[a-z0-9]+$", &["b"]),
    );
    let verdicts: Vec<Verdict> = changes.iter().map(|change| change.verdict).collect();
    assert_eq!(verdicts, [Verdict::Breaking, Verdict::Undecided]);
    let password = r"^(?=.*[A-Z])(?=.*\d).{8,}$";
    let changes = judged(
        "inputSchema",
        &with(password, &["a"]),
        &with(password, &["a", "b"]),
    );
    assert_eq!(gravest(&changes), Verdict::Breaking);
}

#[test]
fn everyday_changes_of_zod_and_pydantic_are_safe() {
    let pet = |tag: &str| json!({"type": "object", "properties": {"kind": {"const": tag, "default": tag}}});
    let pets = |pets: Value| json!({"oneOf": pets, "discriminator": {"propertyName": "kind"}});
    let only = |name: &str| json!({"type": "object", "properties": {name: {}}, "required": [name], "additionalProperties": false});
    let most = 9_007_199_254_740_991_i64;
    for (member, old, new) in [
        (
            "inputSchema",
            pets(json!([pet("cat")])),
            pets(json!([pet("cat"), pet("dog")])),
        ),
        (
            "inputSchema",
            json!({"oneOf": [only("x")]}),
            json!({"oneOf": [only("x"), only("y")]}),
        ),
        (
            "inputSchema",
            json!({"type": "integer"}),
            json!({"type": "integer", "minimum": -most, "maximum": most}),
        ),
        (
            "inputSchema",
            json!({"type": "integer", "minimum": 1, "maximum": 2}),
            json!({"enum": [1, 2]}),
        ),
        (
            "outputSchema",
            json!({"anyOf": [only("x"), only("y")]}),
            only("x"),
        ),
    ] {
        let changes = judged(member, &takes(old), &takes(new));
        assert_eq!(gravest(&changes), Verdict::Safe, "{changes:?}");
    }
}

#[test]
fn a_map_that_becomes_a_model_breaks() {
    let map = takes(json!({"type": "object", "additionalProperties": true}));
    let changes = judged(
        "inputSchema",
        &map,
        &takes(takes(json!({"type": "integer"}))),
    );
    assert!(changes[0].example.is_some(), "{changes:?}");
}
