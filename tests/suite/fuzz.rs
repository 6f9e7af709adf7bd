//! `fuzz` on servers with seeded bugs.

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock};
#[cfg(unix)]
use crate::support::terminal::Terminal;
use crate::support::*;

type Bug = fn(&Value) -> bool;

/// Each tool's properties, those that it requires, its bug, and the least arguments that hit that.
fn bugs() -> Vec<(&'static str, Value, Value, Bug, Value)> {
    let text = json!({"type": "string"});
    let flag = json!({"type": "boolean"});
    let shape = |kind: &str, size: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, size: {"type": "number"}}, "required": ["kind", size]});
    vec![
        (
            "pair",
            json!({"a": flag, "b": flag, "c": flag, "d": flag}),
            json!([]),
            |it| it["b"] == true && it["d"] == false,
            json!({"b": true, "d": false}),
        ),
        (
            "threshold",
            json!({"n": {"type": "integer"}, "s": text}),
            json!(["n"]),
            |it| it["n"].as_i64() > Some(12_345),
            json!({"n": 12_346}),
        ),
        (
            "long",
            json!({"s": text}),
            json!(["s"]),
            |it| it["s"].as_str().is_some_and(|s| s.len() > 40),
            json!({"s": "a".repeat(41)}),
        ),
        (
            "quote",
            json!({"s": {"type": "string", "minLength": 2}}),
            json!(["s"]),
            |it| it["s"].as_str().is_some_and(|s| s.contains('\'')),
            json!({"s": "a'"}),
        ),
        (
            "variant",
            json!({"shape": {"oneOf": [shape("disc", "radius"), shape("box", "side")]}}),
            json!(["shape"]),
            |it| it["shape"]["side"].as_f64().is_some_and(|side| side < 0.0),
            json!({"shape": {"kind": "box", "side": -1}}),
        ),
        (
            "repeat",
            json!({"ids": {"type": "array", "items": text}}),
            json!(["ids"]),
            |it| it["ids"][1].is_string() && it["ids"][0] == it["ids"][1],
            json!({"ids": ["ids", "ids"]}),
        ),
        (
            "nested",
            json!({"rows": {"type": "array", "items": {"properties": {"tag": {"type": ["string", "null"]}}}}}),
            json!([]),
            |it| it["rows"][0].get("tag") == Some(&Value::Null),
            json!({"rows": [{"tag": null}]}),
        ),
        (
            "leap",
            json!({"day": {"type": "string", "format": "date"}}),
            json!(["day"]),
            |it| it["day"] == "2024-02-29",
            json!({"day": "2024-02-29"}),
        ),
        (
            "unchecked",
            json!({"s": text}),
            json!(["s"]),
            |it| it.get("s").is_none(),
            json!({}),
        ),
    ]
}

fn buggy() -> Mock {
    Mock::start(|asked, _| {
        let body = asked.body();
        let tool = |(name, properties, required, ..): (&str, Value, Value, Bug, Value)| {
            let schema = json!({"type": "object", "properties": properties, "required": required});
            json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": true}})
        };
        let is_hit = bugs().iter().any(|(name, _, _, bug, _)| {
            body["params"]["name"] == *name && bug(&body["params"]["arguments"])
        });
        let answer = match &*asked.what() {
            "tools/list" => {
                asked.result(json!({"tools": Vec::from_iter(bugs().into_iter().map(tool))}))
            }
            "tools/call" if is_hit => {
                json!({"jsonrpc": "2.0", "id": body["id"], "error": {"code": -32603, "message": "oops"}})
            }
            "tools/call" => asked.result(json!({"content": []})),
            _ => return asked.usual(),
        };
        Answer::new(200, "application/json", answer)
    })
}

#[test]
fn each_seeded_bug_is_found_once_with_its_least_arguments_and_can_be_saved() {
    let (home, server) = (Home::new(), buggy());
    let target = format!("--url {}/mcp", server.origin);
    let ran = home.run(&format!("fuzz --json --seed 1 --save found.json {target}"));
    assert_eq!(ran.code, 6, "{ran:#?}");
    let failures = ran.json()["failures"].as_array().unwrap().clone();
    assert_eq!(failures.len(), bugs().len(), "{failures:#?}");
    for (failure, (name, .., least)) in failures.iter().zip(bugs()) {
        assert_eq!(
            (&failure["tool"], &failure["arguments"]),
            (&json!(name), &least)
        );
        assert_eq!(failure["valid"], name != "unchecked");
        let command = failure["command"].as_str().unwrap();
        home.run(command.strip_prefix("mcp-tui ").unwrap())
            .fails(5, "oops");
    }
    assert!(
        home.run(&format!("test found.json {target}"))
            .out
            .contains("0 passed, 9 failed")
    );
}

#[test]
fn a_seed_repeats_a_run() {
    let sent = |seed: u32| {
        let home = Home::new();
        home.script(&format!("fuzz echo --seed {seed}"), json!({}))
            .prints("✓ echo");
        home.read("seen").split_once('\n').unwrap().1.to_owned()
    };
    assert_eq!(sent(7), sent(7));
    assert_ne!(sent(7), sent(8));
}

#[test]
fn a_dead_or_hanging_server_is_started_again() {
    let crash = json!({"tools/call": [{"err": "TypeError: x is null\n    at f (/s/a.js:3:1)\n"}, {"exit": 1}]});
    let ran = Home::new().script("fuzz echo --requests 5", crash);
    assert!(
        ran.out.contains(
            "1 failure in 5 calls\n  crash  the server exited with status 1: TypeError: x is null"
        ),
        "{ran:#?}"
    );
    let ran = Home::new().script(
        "fuzz echo --requests 2 --timeout 1",
        json!({"tools/call#2": []}),
    );
    assert!(
        ran.out
            .contains("1 failure in 2 calls\n  hang  no answer came within 1.0 s"),
        "{ran:#?}"
    );
}

#[test]
fn only_read_only_tools_are_called_and_none_of_the_demos_fails() {
    let home = Home::new();
    home.script("fuzz", json!({}))
        .prints("until you name them: echo");
    assert!(!home.read("seen").contains("tools/call"));
    home.run("fuzz --demo").prints("0 failures");
    home.run("fuzz plan_trip picture ask_name fail book_train bump --demo")
        .prints("0 failures")
        .prints("? fail: no result in");
}

#[cfg(unix)]
#[test]
fn the_screen_fuzzes_the_selected_tool_and_puts_a_failure_into_its_form() {
    let (home, server) = (Home::new(), buggy());
    let mut screen = Terminal::start(&home, &words(&format!("--url {}/mcp", server.origin)));
    screen
        .see("threshold")
        .press("jZ")
        .see("done")
        .see(r#"↗ {"n":12346}"#);
    screen.press("jjj\r").lose("Fuzzing").see(r#"{"n":12346}"#);
}

#[test]
fn a_saved_failure_passes_once_the_tool_answers_or_refuses_in_its_own_words() {
    let home = Home::new();
    home.script("fuzz echo --requests 3 --save found.json", raising(200))
        .fails(6, "saved 1 call");
    home.run("test found.json").fails(6, "using ");
    let refusing = |said: &str| {
        let result = json!({"content": [{"type": "text", "text": said}], "isError": true});
        json!({"tools/call": [{"result": result}]})
    };
    home.script("test found.json", refusing("list index out of range"))
        .fails(6, "");
    home.script("test found.json", refusing("the message is empty"))
        .prints("1 passed");
    home.script("test found.json", json!({})).prints("1 passed");
}
