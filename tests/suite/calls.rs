//! Each call keeps its own server, answer and state, live and in a recording.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Barrier;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::mock::{Answer, JSON, Mock};
use crate::support::terminal::*;
use crate::support::*;

const F1: &str = "\x1bOP";

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn write_recording(home: &Home, frames: &[(&str, Value)]) {
    let mut lines = vec![json!({"format": "mcp-tui-recording", "version": 1})];
    for (time, (channel, frame)) in (1_700_000_000_000_000_u64..).zip(frames) {
        let mut frame = frame.clone();
        frame["jsonrpc"] = json!("2.0");
        lines.push(json!({"time": time, "connection": 0, "channel": channel, "json": frame}));
    }
    let lines: Vec<String> = lines.iter().map(|line| format!("{line}\n")).collect();
    home.write("r.jsonl", lines.concat());
}

fn replayed(home: &Home, call: &str) -> String {
    let ran = home.run(&format!("call {call} -- {BINARY} serve r.jsonl"));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.out
}

#[test]
fn overlapping_calls_that_need_input_replay_their_own_results() {
    let home = Home::new();
    let call = |id: u32, who: &str, state: Option<&str>| {
        let mut params = json!({"name": "ask", "arguments": {"who": who}});
        if let Some(state) = state {
            params["requestState"] = json!(state);
            params["inputResponses"] = json!({"q": {"roots": []}});
        }
        (
            "sent",
            json!({"id": id, "method": "tools/call", "params": params}),
        )
    };
    let needs_input = |state: &str| {
        let requests = json!({"q": {"method": "roots/list"}});
        json!({"resultType": "input_required", "requestState": state, "inputRequests": requests})
    };
    let answer = |id: u32, result: Value| ("received", json!({"id": id, "result": result}));
    let frames = [
        call(1, "ann", None),
        call(2, "bo", None),
        answer(2, needs_input("b")),
        answer(1, needs_input("a")),
        call(3, "ann", Some("a")),
        call(4, "bo", Some("b")),
        answer(4, text("for-bo")),
        answer(3, text("for-ann")),
    ];
    write_recording(&home, &frames);
    assert_eq!(replayed(&home, "ask who=ann"), "for-ann\n");
    assert_eq!(replayed(&home, "ask who=bo"), "for-bo\n");
}

#[test]
fn an_answer_under_the_id_as_a_string_replays() {
    let home = Home::new();
    let answer = format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": "$ID", "result": text("as text")})
    );
    let script = json!({"tools/call": [{"out": answer}]});
    home.script("call echo message=hi --record r.jsonl", script)
        .prints("as text");
    assert_eq!(replayed(&home, "echo message=hi"), "as text\n");
}

/// Posts one message on a socket of its own, and waits for the whole answer.
fn post(address: &str, mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    let body = message.to_string();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\nContent-Type: {JSON}\r\n\
         Accept: {JSON}, text/event-stream\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all((head + &body).as_bytes()).unwrap();
    socket.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn twenty_clients_with_no_session_and_the_same_ids_keep_their_answers_in_a_tap() {
    const CLIENTS: usize = 20;
    let home = Home::new();
    let mock = Mock::start(|asked, _| {
        let result = match &*asked.what() {
            "initialize" => json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}),
            _ => text(&format!(
                "for-{}",
                asked.body()["params"]["arguments"]["who"]
            )),
        };
        Answer::new(200, JSON, asked.result(result))
    });
    let (mut tap, url) = home.listen(&format!(
        "tap --url {}/mcp --listen 127.0.0.1:0 --record r.jsonl",
        mock.origin
    ));
    let address = url.split('/').nth(2).unwrap();
    let together = Barrier::new(CLIENTS);
    std::thread::scope(|scope| {
        for who in 0..CLIENTS {
            let together = &together;
            scope.spawn(move || {
                let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}});
                post(
                    address,
                    json!({"id": 1, "method": "initialize", "params": hello}),
                );
                together.wait();
                let params = json!({"name": "echo", "arguments": {"who": who}});
                post(
                    address,
                    json!({"id": 2, "method": "tools/call", "params": params}),
                );
            });
        }
    });
    signal(tap.0.id(), Signal::TERM);
    tap.0.wait().unwrap();
    for who in 0..CLIENTS {
        assert_eq!(
            replayed(&home, &format!("echo who:={who}")),
            format!("for-{who}\n")
        );
    }
}

#[test]
fn a_message_goes_to_the_server_that_it_was_composed_for() {
    let home = Home::new();
    let config = json!({"mcpServers": {"other": {"command": scripted_server(), "args": ["{}"]}}});
    home.write(".mcp.json", config.to_string());
    let mut screen = Terminal::start(&home, &words("--demo"));
    screen.see("Adds two numbers").press("S").see("other");
    screen
        .press("other\r")
        .see("4 echo")
        .press("<")
        .see("Adds two numbers");
    screen
        .press("m")
        .see("Compose")
        .press(&ctrl('e'))
        .press(&ctrl('u'));
    screen.paste(r#"{"jsonrpc":"2.0","id":"detour","method":"no/such"}"#);
    screen
        .press(F1)
        .see("Keys")
        .press(">")
        .see("Compose")
        .press(&ctrl('s'));
    screen.see("-32601");
    assert!(!home.read("seen").contains("detour"));
}

#[test]
fn a_wrapped_traceback_opens_at_the_tools_own_exception() {
    let home = Home::new();
    let mut screen = Terminal::with(&home, &with_script("", &raising(0)), (80, 24), &[]);
    screen.see("▸ echo").press(ENTER).press("hi\r");
    screen.see("opens server.py:9").see("KeyError: 'a'");
}
