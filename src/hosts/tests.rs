//! The built-in profiles, on tools and results that each treats in its own way.

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::json::Encode;
use crate::protocol::{Item, ListKind, Revision, ServerInfo};

const MEASURED: [&str; 4] = ["claude-code", "codex", "gemini-cli", "copilot-cli"];

fn profile(id: &str) -> Arc<Profile> {
    let (_, source) = BUILT_IN.iter().find(|(known, _)| *known == id).unwrap();
    Arc::new(toml::from_str(source).unwrap())
}

fn served(page: Value) -> Served {
    let result = json!({"capabilities": {"tools": {}}, "serverInfo": {"name": "srv"}});
    let info = ServerInfo {
        revision: Revision::Nov2025,
        result: result.to_json(),
    };
    let page = page.to_json();
    let tools = Item::of_page(ListKind::Tools, &page, page.get("tools"));
    Served::new(None, &info, tools.into_iter().collect(), page.clone())
}

fn tool(name: &str, schema: Value) -> Value {
    json!({"name": name, "inputSchema": schema})
}

fn given(id: &str, tools: Value) -> Vec<Value> {
    let offer = Offer::of(&profile(id), &served(json!({"tools": tools})));
    offer
        .given()
        .map(|tool| tool.view().to_value().unwrap())
        .collect()
}

fn names(id: &str, names: &[&str]) -> Vec<String> {
    let tools = names
        .iter()
        .map(|name| tool(name, json!({"type": "object"})));
    given(id, tools.collect())
        .iter()
        .map(|tool| tool["name"].as_str().unwrap().into())
        .collect()
}

/// What becomes of a parameter's schema.
fn parameter(id: &str, schema: Value) -> Value {
    let tools = json!([tool(
        "t",
        json!({"type": "object", "properties": {"a": schema}})
    )]);
    given(id, tools).first().map_or(Value::Null, |tool| {
        tool["inputSchema"]["properties"]["a"].clone()
    })
}

fn delivered(id: &str, result: Value) -> Delivery {
    let served = served(json!({"tools": [tool("t", json!({"type": "object"}))]}));
    Delivery::of(
        &profile(id),
        &served.called(&served.tools[0], Ok(result.to_json())),
    )
}

#[test]
fn every_profile_says_how_far_it_can_be_trusted_and_offers_a_plain_tool() {
    let schema = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let hints = json!({"readOnlyHint": true, "destructiveHint": false, "openWorldHint": false});
    let plain = json!({"name": "t", "title": "T", "description": "d", "inputSchema": schema, "annotations": hints});
    for (id, _) in BUILT_IN {
        let profile = profile(id);
        assert_eq!(profile.measured, MEASURED.contains(&id));
        assert_eq!(profile.measured, !profile.version.is_empty());
        assert!(profile.label().contains("2027") && !profile.conditions.is_empty());
        assert!(
            !Offer::of(&profile, &served(json!({"tools": [plain]}))).is_fatal(),
            "{id}"
        );
    }
}

#[test]
fn names_are_replaced_shortened_and_settled_in_each_clients_way() {
    let alike = ["collides.x", "collides_x"];
    assert_eq!(names("claude-code", &alike), ["mcp__srv__collides_x"]);
    assert_eq!(
        names("codex", &alike),
        ["collides_x_31aa00118e65", "collides_x_6c672962cc39"]
    );
    assert_eq!(
        names("gemini-cli", &alike),
        ["mcp_srv_collides.x", "mcp_srv_collides_x"]
    );
    assert_eq!(
        names("copilot-cli", &["é", "a.b", "a-b"]),
        ["srv-xn--9ca", "srv-a-b"]
    );
    let long = ["1", "2"].map(|end| "x".repeat(118) + end);
    let lengths = |id| {
        names(id, &[&long[0], &long[1]])
            .iter()
            .map(String::len)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        MEASURED.map(lengths),
        [vec![], vec![118, 118], vec![63, 63], vec![64, 64]]
    );
}

#[test]
fn constraints_are_kept_dropped_or_put_in_words() {
    let bounded = json!({"type": ["integer", "null"], "minimum": 1, "default": 2});
    assert_eq!(
        MEASURED.map(|id| parameter(id, bounded.clone())),
        [
            bounded.clone(),
            json!({"type": ["integer", "null"]}),
            json!({"type": "integer", "nullable": true, "minimum": 1, "default": 2}),
            json!({"type": ["integer", "null"], "default": 2, "description": "{minimum: 1}"}),
        ]
    );
    let named_like_keywords =
        json!({"type": "object", "properties": {"default": {"type": "string"}}});
    assert_eq!(
        parameter("codex", named_like_keywords.clone()),
        named_like_keywords
    );
    assert_eq!(
        parameter("codex", json!({"type": "array"}))["items"],
        json!({"type": "string"})
    );
}

#[test]
fn codex_drops_descriptions_from_the_byte_after_its_limit() {
    let frame = r#"{"type":"object","properties":{"a":{"type":"string","description":""}}}"#.len();
    let is_described = |size: usize| {
        let schema =
            json!({"type": "string", "description": "x".repeat(size - frame), "default": "x"});
        parameter("codex", schema).get("description").is_some()
    };
    assert!(is_described(5000) && !is_described(5001));
}

#[test]
fn a_union_at_the_root_is_merged_or_put_in_words() {
    let branch = |kind: &str, own: &str| json!({"properties": {"kind": {"const": kind}, own: {"type": "string"}}, "required": ["kind", own]});
    let tools = json!([tool(
        "t",
        json!({"type": "object", "oneOf": [branch("a", "x"), branch("b", "y")]})
    )]);
    let merged = &given("claude-code", tools.clone())[0];
    assert_eq!(merged["inputSchema"]["required"], json!(["kind"]));
    assert!(
        merged["description"]
            .as_str()
            .unwrap()
            .ends_with("(kind, x), (kind, y).")
    );
    assert_eq!(
        given("copilot-cli", tools)[0]["inputSchema"]["properties"],
        json!({"kind": {"enum": ["a", "b"]}, "x": {}, "y": {}})
    );
}

#[test]
fn one_odd_entry_costs_itself_or_every_tool() {
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    for (odd, counts) in [
        (tool("o", json!({})), [1, 2, 0, 2]),
        (tool("o", object(json!({"a": true}))), [2, 2, 0, 2]),
        (
            tool("o", object(json!({"a": {"type": "str"}}))),
            [1, 2, 2, 2],
        ),
        (tool("o", object(json!({"a[b]": {}}))), [1, 2, 2, 2]),
        (
            json!({"name": "o", "inputSchema": object(json!({})), "description": null}),
            [2, 2, 0, 2],
        ),
        (
            json!({"name": "o", "inputSchema": object(json!({})), "description": 5}),
            [1, 0, 0, 2],
        ),
    ] {
        let tools = json!([tool("good", object(json!({}))), odd]);
        assert_eq!(
            MEASURED.map(|id| given(id, tools.clone()).len()),
            counts,
            "{odd}"
        );
    }
}

#[test]
fn text_and_structure_reach_the_model_in_each_clients_way() {
    let result =
        json!({"content": [{"type": "text", "text": "WORDS"}], "structuredContent": {"v": "DATA"}});
    let kept = |id| {
        let delivery = delivered(id, result.clone());
        (
            delivery.text.contains("WORDS"),
            delivery.text.contains("DATA"),
            delivery.losses.len(),
        )
    };
    assert_eq!(
        MEASURED.map(kept),
        [
            (false, true, 1),
            (false, true, 1),
            (true, false, 1),
            (true, true, 0)
        ]
    );
}

#[test]
fn a_long_text_is_cut_where_each_client_cuts_it() {
    let kept = |id, length: usize| {
        let result = json!({"content": [{"type": "text", "text": "7".repeat(length)}]});
        let text = delivered(id, result).text;
        let runs = text.split(|character| character != '7').map(str::len);
        runs.filter(|length| *length > 9).collect::<Vec<_>>()
    };
    assert_eq!(MEASURED.map(|id| kept(id, 11_964)), [[11_964]; 4]);
    assert_eq!(
        MEASURED.map(|id| kept(id, 60_000)),
        [vec![2000], vec![5982, 5982], vec![7980, 31_979], vec![500]]
    );
}

#[test]
fn an_image_and_a_copy_of_the_structure_cost_no_tokens() {
    let image = json!({"type": "image", "mimeType": "image/png", "data": "QUJD".repeat(50_000)});
    let result = json!({"content": [{"type": "text", "text": "{\"a\":1}"}, image], "structuredContent": {"a": 1}});
    let served = served(json!({"tools": [tool("t", json!({}))]}));
    let called = served.called(&served.tools[0], Ok(result.to_json()));
    assert!(Delivery::of(&Profile::default(), &called).tokens() < 12);
}

#[test]
fn a_hundred_tools_with_one_fault_make_one_entry_for_all_the_clients_that_mind() {
    let tools = (0..100).map(|n| {
        tool(
            &format!("t{n}"),
            json!({"type": "object", "properties": {"a": {"type": "array"}}}),
        )
    });
    let served = served(json!({"tools": tools.collect::<Value>()}));
    let offers = ["openai-api", "vscode", "claude-api"].map(|id| Offer::of(&profile(id), &served));
    assert_eq!(
        grouped(&offers)
            .iter()
            .flat_map(Grouped::lines)
            .collect::<Vec<_>>(),
        [
            "OpenAI API, VS Code: refuses an array without items",
            "  in   t0, t1, t2, t3 and 96 more",
            "  fix  give the array items"
        ]
    );
}

fn answered(tool: Value, result: Value) -> Called {
    let served = served(json!({"tools": [tool]}));
    served.called(&served.tools[0], Ok(result.to_json()))
}

fn text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

#[test]
fn a_secret_is_masked_before_a_cut_can_split_it() {
    let secret = "Zq8xLm3Rt7Vw2Yb6Nc9Kd4Hf";
    let secrets = crate::traffic::Secrets::default();
    secrets.add(secret);
    let text = format!("{} {secret} {}", "a".repeat(1985), "b".repeat(60_000));
    let called = answered(tool("t", json!({"type": "object"})), text_result(&text));
    let claude = profile("claude-code");
    assert!(Delivery::of(&claude, &called).text.contains("Zq8xLm3R"));
    assert!(
        !Delivery::masked(&claude, &called, &secrets)
            .text
            .contains("Zq8x")
    );
}

#[test]
fn a_structure_arrives_without_the_escapes_of_its_server() {
    let mut called = answered(tool("t", json!({"type": "object"})), json!({}));
    let result = br#"{"content":[],"structuredContent":{"a":"\u00e9"}}"#;
    called.outcome = Ok(crate::json::Json::checked(result).to_buf());
    assert_eq!(
        Delivery::of(&profile("claude-code"), &called).text,
        r#"{"a":"é"}"#
    );
}

#[test]
fn gemini_cli_takes_json_in_text_for_a_missing_structure() {
    let mut promising = tool("t", json!({"type": "object"}));
    promising["outputSchema"] = json!({"type": "object"});
    for (text, is_error) in [("{}", false), ("done", true)] {
        let called = answered(promising.clone(), text_result(text));
        assert_eq!(
            Delivery::of(&profile("gemini-cli"), &called).is_error,
            is_error
        );
    }
}

#[test]
fn one_tool_can_cost_all_the_others() {
    let nested = |levels| {
        (0..levels).fold(
            json!({}),
            |inner, _| json!({"type": "object", "properties": {"a": inner}}),
        )
    };
    let with = |schema| json!([tool("good", json!({"type": "object"})), tool("odd", schema)]);
    let named = json!({"type": "object", "properties": {"constructor": {"type": "string"}}});
    assert_eq!(given("gemini-cli", with(named)).len(), 0);
    assert_eq!(given("codex", with(nested(55))).len(), 2);
    assert_eq!(given("codex", with(nested(70))).len(), 0);
}
