//! `describe` and `diff`. `src/contract/tests` has the judgment of schemas.

use serde_json::{Value, json};

use crate::support::*;

fn listing(tools: Value) -> Value {
    json!({"tools/list": [{"result": {"tools": tools}}]})
}

fn tool(name: &str, description: &str, required: &[&str]) -> Value {
    let schema =
        json!({"type": "object", "properties": {"a": {"type": "string"}}, "required": required});
    json!({"name": name, "description": description, "inputSchema": schema})
}

#[test]
fn a_server_has_not_changed_since_its_own_contract() {
    let home = Home::new();
    home.run("describe --json -o contract.json --demo");
    home.run("diff contract.json --demo").prints("no changes");
    home.write("tools.json", home.run("list tools --json --demo").out);
    home.run("diff tools.json contract.json")
        .prints("no changes");
}

#[test]
fn a_renamed_tool_and_a_required_field_break_in_every_format() {
    let home = Home::new();
    let old = listing(json!([
        tool("find", "Finds", &[]),
        tool("make", "Makes", &[])
    ]));
    let new = listing(json!([
        tool("search", "Finds", &[]),
        tool("make", "Makes one", &["a"])
    ]));
    home.write("old.json", home.script("describe --json", old).out);
    let diff = |options: &str| {
        let ran = home.script(&format!("diff old.json {options}"), new.clone());
        ran.fails(6, "");
        ran.out
    };
    let text = diff("--junit r.xml");
    let expected = "✗ tool find: it is gone, and search is just like it\n\
                    ✗ tool make: input .a is now required\n    now refused: {}\n\
                    ~ tool make: its description is reworded\n    - Makes\n    + Makes one\n\
                    ~ tool search: it is new\nthe tools cost a model";
    assert!(text.starts_with(expected), "{text}");
    assert!(
        home.read("r.xml")
            .contains(r#"tests="4" skipped="0" errors="0" failures="2""#)
    );
    assert!(diff("--markdown").contains(
        "| **breaking** | tool `make` | input .a is now required<br>`now refused: {}` |"
    ));
    let report: Value = serde_json::from_str(&diff("--json")).unwrap();
    let change = &report["changes"][1];
    assert_eq!(
        [&change["name"], &change["breaking"], &change["example"]],
        [&json!("make"), &json!(true), &json!({})]
    );
}

#[test]
fn a_lost_capability_and_a_prompts_new_argument_break() {
    let home = Home::new();
    let contract = |capabilities: Value, arguments: Value| {
        json!({"capabilities": capabilities, "prompts": [{"name": "p", "arguments": arguments}]})
            .to_string()
    };
    home.write(
        "old.json",
        contract(json!({"resources": {"subscribe": true}}), json!([])),
    );
    home.write(
        "new.json",
        contract(
            json!({"resources": {"subscribe": false}}),
            json!([{"name": "a", "required": true}]),
        ),
    );
    let ran = home.run("diff old.json new.json");
    let expected =
        "✗ capability resources.subscribe: it is gone\n✗ prompt p: input .a is now required";
    assert!(ran.fails(6, "").out.starts_with(expected), "{}", ran.out);
}

#[test]
fn what_is_committed_holds_no_secret() {
    let home = Home::new();
    let secret = "s3cr3t_Zq8xLm3Rt7Vw2Yb6";
    let mut leaking = tool("t", &format!("Uses {secret}"), &[]);
    leaking["inputSchema"]["properties"]["a"]["default"] = secret.into();
    let script = listing(json!([leaking]));
    for format in ["", "--json"] {
        let ran = home.script(
            &format!("describe {format} -e API_TOKEN={secret}"),
            script.clone(),
        );
        assert!(!ran.prints("Uses [masked]").out.contains("Zq8x"));
    }
}

#[test]
fn a_file_that_is_no_contract_and_an_unknown_name_are_named() {
    let home = Home::new();
    home.write("other.json", "{}");
    home.run("diff other.json --demo")
        .fails(1, "other.json: it lists no tools");
    home.run("describe ad --demo").fails(2, "did you mean add?");
}

#[test]
fn a_capability_that_another_revision_lacks_is_undecided() {
    let home = Home::new();
    let contract = |revision: &str, capabilities: Value| {
        json!({"protocolVersion": revision, "capabilities": capabilities, "tools": []}).to_string()
    };
    home.write("old.json", contract("2025-11-25", json!({"logging": {}})));
    home.write("same.json", contract("2025-11-25", json!({})));
    home.write("new.json", contract("2026-07-28", json!({})));
    home.run("diff old.json same.json").fails(6, "");
    home.run("diff old.json new.json")
        .prints("the revision is 2026-07-28 and was 2025-11-25");
}
