//! `--as CLIENT`: connecting as a client does, and printing what its model gets.

use serde_json::{Value, json};

use crate::support::*;

fn listing(tools: Value) -> Value {
    json!({"tools/list": [{"result": {"tools": tools}}]})
}

fn opening(home: &Home) -> Value {
    let lines: Vec<Value> = home
        .read("seen")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    lines
        .into_iter()
        .find(|line| line["method"] == "initialize")
        .unwrap()["params"]
        .clone()
}

#[test]
fn the_opening_is_the_clients_own() {
    let home = Home::new();
    home.script("list tools --as codex", json!({}))
        .prints("echo")
        .says("Codex 0.177.4 (measured 2027-01-04)");
    assert_eq!(
        home.methods_seen()[..3],
        ["start", "server/discover", "initialize"]
    );
    let params = opening(&home);
    assert_eq!(
        (&params["protocolVersion"], &params["clientInfo"]["name"]),
        (&json!("2025-06-18"), &json!("codex-mcp-client"))
    );

    let home = Home::new();
    home.script("list tools --as gemini-cli", json!({}))
        .prints("mcp_scripted_echo");
    assert_eq!(home.methods_seen()[..2], ["start", "initialize"]);
    assert_eq!(
        opening(&home)["capabilities"],
        json!({"roots": {"listChanged": true}})
    );
}

#[test]
fn only_the_clients_own_fallbacks_are_tried() {
    let dying = json!({"server/discover": [{"exit": 1}]});
    Home::new()
        .script("list tools --as claude-code", dying.clone())
        .prints("echo");
    Home::new()
        .script("list tools --as copilot-cli", dying)
        .fails(4, "exited");
    let picky = json!({"initialize#1": [{"error": {"code": -32602, "message": "too new"}}]});
    Home::new()
        .script("list tools", picky.clone())
        .prints("echo");
    Home::new()
        .script("list tools --as claude-code", picky)
        .fails(4, "too new");
}

#[test]
fn the_server_gets_the_variables_that_the_client_would_give_it() {
    let home = Home::new();
    let seen = |client: &str, name: &str| {
        let script = json!({"tools/call": [{"variable": name}]});
        let mut command = home.command(&with_script(&format!("call echo --as {client}"), &script));
        Ran::of(command.env("COLOUR", "given").env("API_KEY", "given"))
            .out
            .contains("given")
    };
    assert!(seen("claude-code", "API_KEY") && seen("gemini-cli", "COLOUR"));
    assert!(!seen("gemini-cli", "API_KEY") && !seen("codex", "COLOUR"));
}

#[test]
fn a_tool_that_the_model_never_gets_cannot_be_called_and_fails_a_check() {
    let home = Home::new();
    let script = listing(
        json!([{"name": "find", "inputSchema": {"type": "object", "properties": {"filter[id]": {}}}}]),
    );
    home.script("call find --as claude-code", script.clone())
        .fails(6, "filter[id]");
    home.script("call find --as codex", script.clone())
        .prints("Echo");
    home.script("check", script.clone())
        .prints("Claude Code: leaves out a tool with a parameter whose name");
    assert_eq!(home.script("check --as codex", script.clone()).code, 0);
    assert_eq!(
        home.script("check --as claude-code --junit r.xml", script)
            .code,
        6
    );
    assert!(home.read("r.xml").contains(r#"failures="1""#));
}

#[test]
fn gemini_cli_loses_the_tools_of_a_second_page() {
    let home = Home::new();
    let page = |name: &str, cursor: Value| {
        let mut page = json!({"tools": [{"name": name, "inputSchema": {"type": "object"}}]});
        page.as_object_mut()
            .unwrap()
            .extend(cursor.as_object().unwrap().clone());
        json!([{"result": page}])
    };
    let script = json!({"tools/list#1": page("one", json!({"nextCursor": "2"})), "tools/list": page("two", json!({}))});
    let report = home
        .script("list tools --json --as gemini-cli", script.clone())
        .json();
    assert_eq!(
        (
            report["tools"].as_array().unwrap().len(),
            &report["losses"][0]["harm"]
        ),
        (1, &json!("dropped"))
    );
    assert_eq!(report["losses"][0]["tools"], json!(["two"]));
    home.script("check", script)
        .prints("Gemini CLI: reads only the first page of tools\n    in   two");
}

#[test]
fn a_user_adds_a_profile_or_changes_one() {
    let home = Home::new();
    let folder = if cfg!(windows) {
        "mcp-tui/clients"
    } else {
        ".config/mcp-tui/clients"
    };
    let write = |id: &str, toml: &str| home.write(&format!("{folder}/{id}.toml"), toml);
    write(
        "codex",
        "based_on = 'codex'\nversion = '9'\ndate = 2027-02-01\nnames.prefix = 'own_'",
    );
    home.script("list tools --as codex", json!({}))
        .prints("own_echo")
        .says("codex 9 (read");
    write(
        "mine",
        "date = '2027-02-01'\n[[steps]]\ndo = 'require'\nthat = 'description'",
    );
    home.script("check", json!({}))
        .prints("mine: leaves out a tool with an empty description");
    write("mine", "date = '2027-02-01'\n[[steps]]\ndo = 'reqire'");
    home.script("list tools --as mine", json!({}))
        .fails(1, "mine.toml: unknown variant `reqire`");
    home.script("check", json!({}))
        .says("mine.toml")
        .prints("Gemini CLI");
    home.script("list tools --as codx", json!({}))
        .fails(2, "did you mean codex?");
}

#[test]
fn a_call_fails_where_the_whole_request_would_be_refused() {
    let tool = json!({"name": "echo", "inputSchema": {"type": "object", "properties": {"a": {"type": "array"}}}});
    let script = json!({"tools/list": [{"result": {"tools": [tool]}}]});
    Home::new()
        .script("call echo --as openai-api", script)
        .fails(6, "refuses an array without items");
}
