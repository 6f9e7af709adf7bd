//! `tap --watch` and `tap --url`, as a real client on stdio sees them.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::issuer::{approving, issuer};
use crate::support::mock::{Answer, Mock, count};
use crate::support::*;

struct Client {
    tap: Background,
    messages: mpsc::Receiver<Value>,
    /// What has come beside the answers.
    heard: Vec<Value>,
}

impl Client {
    fn start(home: &Home, options: &str) -> Self {
        let mut command = home.command(&words(&format!("tap {options}")));
        let mut tap = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let lines = BufReader::new(tap.stdout.take().unwrap()).lines();
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()).ok())
        });
        Self {
            tap: Background(tap),
            messages,
            heard: Vec::new(),
        }
    }

    fn initialized(home: &Home, options: &str) -> (Self, Value) {
        let mut client = Self::start(home, options);
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "real", "version": "1"}});
        let answer = client.ask(0, "initialize", params);
        client.send(json!({"method": "notifications/initialized"}));
        client.ask(1, "tools/list", json!({}));
        (client, answer)
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.tap.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn next(&self) -> Value {
        self.messages.recv_timeout(PATIENCE).unwrap()
    }

    #[track_caller]
    fn answer(&mut self, id: u32) -> Value {
        loop {
            let message = self.next();
            if message["method"].is_null() {
                assert_eq!(message["id"], id, "{message}");
                return message;
            }
            self.heard.push(message);
        }
    }

    #[track_caller]
    fn ask(&mut self, id: u32, method: &str, params: Value) -> Value {
        self.send(json!({"id": id, "method": method, "params": params}));
        self.answer(id)
    }

    #[track_caller]
    fn call(&mut self, id: u32) -> String {
        text_of(&self.ask(id, "tools/call", json!({"name": "echo"})))
    }

    fn methods_heard(&self) -> Vec<&str> {
        self.heard
            .iter()
            .filter_map(|message| message["method"].as_str())
            .collect()
    }
}

fn text_of(answer: &Value) -> String {
    answer["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("{answer}"))
        .to_owned()
}

fn tools(name: &str) -> Value {
    json!([{"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}}]}}])
}

fn broken() -> Value {
    json!({"start": [{"err": "SyntaxError: line 3, near sk-live-4eC39HqLyjWDarjtT1zdp7dc\n"}, {"exit": 1}]})
}

#[test]
fn a_call_right_after_a_save_reaches_the_new_code_which_is_told_what_the_old_one_knew() {
    let home = Home::new();
    let subscribes = json!([{"result": {}}]);
    home.save(json!({"tools/call": saying("old"), "resources/subscribe": subscribes}));
    let (mut client, _) = Client::initialized(&home, &edited_server());
    client.ask(2, "logging/setLevel", json!({"level": "error"}));
    client.ask(3, "resources/subscribe", json!({"uri": "a://kept"}));
    client.ask(4, "resources/subscribe", json!({"uri": "a://dropped"}));
    client.ask(5, "resources/unsubscribe", json!({"uri": "a://dropped"}));
    assert_eq!(client.call(6), "old");
    home.save(json!({"tools/call": saying("new"), "tools/list": tools("other")}));
    assert_eq!(client.call(7), "new");
    assert_eq!(client.methods_heard(), ["notifications/tools/list_changed"]);
    let seen = home.read("seen");
    let again = seen.rsplit("started").next().unwrap();
    for told in [
        r#""name":"real""#,
        "notifications/initialized",
        r#""level":"error""#,
        "a://kept",
    ] {
        assert_eq!(again.matches(told).count(), 1, "{told} in {again}");
    }
    assert!(!again.contains("a://dropped"));
    home.save(json!({"tools/call": saying("newer"), "tools/list": tools("other")}));
    assert_eq!(client.call(8), "newer");
    assert_eq!(client.heard.len(), 1);
}

#[test]
fn a_silent_call_in_flight_finishes_on_the_old_code_and_one_behind_it_waits() {
    let home = Home::new();
    home.save(json!({"tools/call": [{"sleep": 1500}, saying("old")[0]]}));
    let (mut client, _) = Client::initialized(&home, &edited_server());
    client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "echo"}}));
    eventually("the call", || home.read("seen").contains("tools/call"));
    home.save(json!({"tools/call": saying("new")}));
    client.send(json!({"id": 3, "method": "tools/call", "params": {"name": "echo"}}));
    assert_eq!(text_of(&client.answer(2)), "old");
    assert_eq!(text_of(&client.answer(3)), "new");
    assert_eq!(home.read("seen").matches("tools/call").count(), 2);
}

#[test]
fn broken_code_answers_with_its_masked_stderr_and_keeps_its_tools_until_the_next_save() {
    let home = Home::new();
    home.save(json!({}));
    let (mut client, _) = Client::initialized(&home, &edited_server());
    home.save(broken());
    let answer = client.ask(2, "tools/call", json!({"name": "echo"}));
    assert_eq!(answer["result"]["isError"], true);
    assert!(
        text_of(&answer).contains("SyntaxError: line 3, near [masked]"),
        "{answer}"
    );
    assert_eq!(
        client.ask(3, "tools/list", json!({}))["result"]["tools"][0]["name"],
        "echo"
    );
    assert_eq!(client.ask(4, "ping", json!({}))["result"], json!({}));
    let error = client.ask(5, "prompts/get", json!({"name": "p"}));
    assert!(
        error["error"]["message"]
            .as_str()
            .unwrap()
            .contains("SyntaxError")
    );
    home.save(json!({"tools/call": saying("fixed")}));
    assert_eq!(client.call(6), "fixed");
}

#[test]
fn a_client_connects_to_code_that_is_broken_from_the_beginning() {
    let home = Home::new();
    home.save(broken());
    let (mut client, handshake) = Client::initialized(&home, &edited_server());
    assert_eq!(
        handshake["result"]["capabilities"]["tools"]["listChanged"],
        true
    );
    assert!(client.call(2).contains("SyntaxError"));
    home.save(json!({}));
    assert_eq!(client.next()["method"], "notifications/tools/list_changed");
    assert_eq!(
        client.ask(3, "tools/list", json!({}))["result"]["tools"][0]["name"],
        "echo"
    );
    assert_eq!(
        client.ask(4, "prompts/list", json!({}))["result"],
        json!({"prompts": []})
    );
}

#[test]
fn a_crash_is_told_to_one_call_and_the_next_starts_the_server_again() {
    let home = Home::new();
    let crash = [
        json!({"err": "panicked at main.rs:9\n"}),
        json!({"exit": 101}),
    ];
    home.save(json!({"tools/call#2": crash, "ping": [{"result": {}}, crash[0], crash[1]]}));
    let (mut client, _) = Client::initialized(&home, &edited_server());
    assert_eq!(client.call(2), "Echo: ");
    assert!(client.call(3).contains("panicked at main.rs:9"));
    assert_eq!(client.call(4), "Echo: ");
    client.ask(5, "ping", json!({}));
    assert!(client.call(6).contains("exited with status 101"));
    assert_eq!(client.call(7), "Echo: ");
}

#[test]
fn a_restarted_servers_question_has_an_id_that_the_client_has_not_seen() {
    let home = Home::new();
    let asks = |text| json!({"tools/call": [{"send": {"id": 0, "method": "roots/list"}}, saying(text)[0]]});
    home.save(asks("old"));
    let (mut client, _) = Client::initialized(&home, &edited_server());
    client.call(2);
    home.save(asks("new"));
    client.call(3);
    let [first, cancel, second] = &client.heard.clone()[..] else {
        panic!("{:?}", client.heard)
    };
    assert_eq!(cancel["params"]["requestId"], first["id"]);
    client.send(json!({"id": first["id"], "result": {"roots": ["stale"]}}));
    client.send(json!({"id": second["id"], "result": {"roots": []}}));
    client.ask(4, "ping", json!({}));
    assert!(
        home.read("seen")
            .contains(r#"{"id":0,"result":{"roots":[]}"#)
    );
    assert!(!home.read("seen").contains("stale"));
}

#[test]
fn a_modern_listen_is_acknowledged_once_and_hears_of_changes_that_the_server_never_announces() {
    let home = Home::new();
    let discover =
        json!([{"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}}]);
    let script = |name| json!({"server/discover": discover, "tools/list": tools(name)});
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    home.save(script("old"));
    let mut client = Client::start(&home, &edited_server());
    client.ask(0, "server/discover", json!({"_meta": meta}));
    let params = json!({"_meta": meta, "notifications": {"toolsListChanged": true}});
    client.send(json!({"id": "heard", "method": "subscriptions/listen", "params": params}));
    assert_eq!(
        client.next()["params"]["notifications"],
        params["notifications"]
    );
    home.save(script("new"));
    let change = client.next();
    assert_eq!(change["method"], "notifications/tools/list_changed");
    assert_eq!(
        change["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
        "heard"
    );
}

#[test]
fn closing_the_taps_input_leaves_no_call_unanswered_and_no_server() {
    let home = Home::new();
    home.save(json!({"tools/call": [{"sleep": 300}, saying("late")[0]]}));
    let (mut client, _) = Client::initialized(&home, &edited_server());
    client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "echo"}}));
    client.tap.0.stdin.take();
    assert_eq!(text_of(&client.answer(2)), "late");
    assert!(client.tap.0.wait().unwrap().success());
    let started: Value = serde_json::from_str(home.read("seen").lines().next().unwrap()).unwrap();
    assert!(!is_running(&started["started"].to_string()));
}

#[test]
fn only_a_tap_on_stdio_uses_the_stored_login() {
    let home = Home::new();
    let server = issuer(|_| None);
    let mut stranger = Client::start(&home, &format!("--url {}/mcp", server.origin));
    let refusal = stranger.ask(0, "initialize", json!({}));
    assert!(
        refusal["error"]["message"]
            .as_str()
            .unwrap()
            .contains("mcp-tui login"),
        "{refusal}"
    );
    approving(&home, &format!("login {}/mcp", server.origin))
        .0
        .says("logged in");
    let (mut client, _) = Client::initialized(&home, &format!("--url {}/mcp", server.origin));
    assert!(client.ask(2, "tools/list", json!({}))["result"]["tools"].is_array());
    let (_tap, url) = home.listen(&format!(
        "tap --url {}/mcp --listen 127.0.0.1:0",
        server.origin
    ));
    assert_eq!(home.run(&format!("list tools --url {url}")).code, 3);
}

#[test]
fn a_forgotten_http_session_is_begun_anew_and_its_call_runs_once() {
    let server = Mock::start(|asked, earlier| {
        let sessions = count(earlier, "initialize");
        match &*asked.what() {
            "initialize" => asked
                .usual()
                .with("mcp-session-id", &(sessions + 1).to_string()),
            "tools/call" if asked.header("mcp-session-id") == "1" => {
                Answer::new(404, "text/plain", "")
            }
            "tools/call" => {
                let answer = asked.result(saying("ran")[0]["result"].clone());
                Answer::new(200, "application/json", format!("{answer:#}"))
            }
            _ => asked.usual(),
        }
    });
    let (mut client, _) =
        Client::initialized(&Home::new(), &format!("--url {}/mcp", server.origin));
    assert_eq!(client.call(2), "ran");
    assert_eq!(
        (server.count("initialize"), server.count("tools/call")),
        (2, 2)
    );
}

#[test]
fn a_save_during_a_first_handshake_that_hangs_has_the_new_server_answer_it() {
    let home = Home::new();
    home.save(json!({"initialize": []}));
    let mut client = Client::start(&home, &edited_server());
    client.send(
        json!({"id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}),
    );
    eventually("the handshake", || home.read("seen").contains("initialize"));
    home.save(json!({}));
    assert_eq!(client.answer(0)["result"]["serverInfo"]["name"], "scripted");
}

#[test]
fn a_modern_client_of_code_that_is_broken_from_the_beginning_hears_of_the_fix() {
    let home = Home::new();
    home.save(broken());
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    let mut client = Client::start(&home, &edited_server());
    let params = json!({"_meta": meta, "notifications": {"toolsListChanged": true}});
    client.send(json!({"id": 1, "method": "subscriptions/listen", "params": params}));
    assert_eq!(
        client.next()["method"],
        "notifications/subscriptions/acknowledged"
    );
    assert_eq!(
        client.ask(2, "tools/list", json!({"_meta": meta}))["result"]["tools"],
        json!([])
    );
    home.save(json!({"server/discover": [{"result": {"capabilities": {"tools": {}}}}]}));
    assert_eq!(client.next()["method"], "notifications/tools/list_changed");
}
