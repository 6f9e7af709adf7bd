//! Saved calls that pass values on, and snapshots.

use serde_json::{Value, json};

use crate::support::mock::*;
#[cfg(unix)]
use crate::support::terminal::*;
use crate::support::*;

/// An issue tracker that knows one issue, under this id. A title of "bad" is refused.
fn tracker(id: &'static str, state: &'static str) -> Mock {
    Mock::start(move |asked, earlier| {
        let params = &asked.body()["params"];
        let taking = |name: &str, argument: &str| {
            let schema = json!({"type": "object", "required": [argument], "properties": {argument: {"type": "string"}}});
            json!({"name": name, "inputSchema": schema})
        };
        let data = |data: Value| json!({"content": [{"type": "text", "text": data.to_string()}], "structuredContent": data});
        let result = match (
            &*asked.what(),
            params["name"].as_str(),
            &params["arguments"],
        ) {
            ("tools/list", ..) => {
                json!({"tools": [taking("create", "title"), taking("comment", "id"), taking("close", "id")]})
            }
            (_, Some("create"), given) if given["title"] != "bad" => data(json!({"id": id})),
            (_, Some(_), given) if given["id"] == id => data(
                json!({"status": state, "at": earlier.len(), "token": "ghp_0123456789abcdefghijABCDEFGHIJ012345"}),
            ),
            (_, Some(_), _) => {
                json!({"content": [{"type": "text", "text": "refused"}], "isError": true})
            }
            _ => return asked.usual(),
        };
        Answer::new(200, "application/json", asked.result(result))
    })
}

fn test(home: &Home, options: &str, tracker: &Mock) -> Ran {
    home.run(&format!(
        "test mcp-calls.json {options} --url {}/mcp",
        tracker.origin
    ))
}

fn write_flow(home: &Home, title: &str, expect: Value) {
    let calls = json!([
        {"tool": "create", "arguments": {"title": title}, "capture": {"id": ".structuredContent.id"}},
        {"tool": "comment", "arguments": {"id": {"$var": "id"}}},
        {"tool": "close", "arguments": {"id": {"$var": "id"}}, "expect": expect},
    ]);
    home.write(
        "mcp-calls.json",
        json!({"version": 2, "calls": calls}).to_string(),
    );
}

#[cfg(unix)]
#[test]
fn calls_made_by_hand_become_a_flow_that_passes_with_other_ids() {
    let (home, first) = (Home::new(), tracker("ISSUE-17", "closed"));
    let mut screen = Terminal::start(&home, &words(&format!("{}/mcp", first.origin)));
    screen
        .see("▸ create")
        .press(ENTER)
        .press("Try\r")
        .see("ISSUE-17");
    for tool in ["comment", "close"] {
        screen
            .press(ESC)
            .press("1")
            .press(DOWN)
            .see(&format!("▸ {tool}"));
        let before = first.count("tools/call");
        screen.press(ENTER).press("ISSUE-17\r");
        eventually("it is called", || first.count("tools/call") > before);
        screen.see(&format!(r#""at": {}"#, first.requests().len() - 1));
    }
    screen
        .press(ESC)
        .press("F")
        .see("3 of 3 chosen")
        .press(ENTER)
        .see("saved 3 calls with 1 captured value");
    screen.press("F").see("0 of 3 chosen");
    assert!(!home.read("mcp-calls.json").contains("ISSUE-17"));
    test(&home, "", &tracker("ISSUE-904", "closed")).prints("3 passed, 0 failed");
}

#[cfg(unix)]
#[test]
fn the_list_runs_reorders_edits_and_deletes_calls() {
    let (home, server) = (Home::new(), tracker("ISSUE-1", "open"));
    write_flow(
        &home,
        "Try",
        json!({"jq": ".structuredContent.status == \"closed\""}),
    );
    let mut screen = Terminal::start(&home, &words(&format!("{}/mcp", server.origin)));
    screen
        .see("▸ create")
        .press("B")
        .see("3 calls")
        .press("r")
        .see("2 of 3 passed")
        .see("✗ close");
    screen
        .press("G")
        .see(r#"got "open""#)
        .press(&ctrl('d'))
        .see("Take close out")
        .press("y")
        .see("2 of 2 passed");
    screen.press("K").until("it has moved", |text| {
        text.find("✓ comment") < text.find("✓ create")
    });
    screen.press(ENTER).see("which no call before it captures");
    screen
        .press("e")
        .see("Edit the saved call")
        .press(" first\r")
        .see("comment first");
    screen.press("p").see("pinned ·");
    let before = server.count("tools/call");
    screen.press("R");
    eventually("the pinned calls have run", || {
        server.count("tools/call") > before
    });
}

#[cfg(unix)]
#[test]
fn a_condition_on_the_data_is_tried_and_saved_with_the_way_to_it() {
    let (home, server) = (Home::new(), tracker("ISSUE-1", "open"));
    let mut screen = Terminal::start(&home, &words(&format!("{}/mcp", server.origin)));
    screen
        .see("▸ create")
        .press(ENTER)
        .press("Try\r")
        .see("ISSUE-1")
        .press(ESC);
    screen
        .press("bmakes\t.id == \"ISSUE-2\"\r")
        .see(r#"got "ISSUE-1""#);
    screen.press(&ctrl('u')).press(".id\r").see("saved to");
    assert!(
        home.read("mcp-calls.json")
            .contains(r#""jq": ".structuredContent | .id""#)
    );
    assert!(home.read("mcp-calls.json").contains(r#""version": 1"#));
    test(&home, "", &server).prints("1 passed");
}

#[test]
fn a_call_without_its_value_is_skipped_and_says_why() {
    let (home, server) = (Home::new(), tracker("ISSUE-1", "closed"));
    write_flow(&home, "bad", json!({}));
    let ran = test(&home, "--junit r.xml", &server);
    ran.fails(6, "");
    assert!(
        ran.out
            .contains("it needs id, which create did not capture"),
        "{}",
        ran.out
    );
    assert!(home.read("r.xml").contains(r#"skipped="2""#));
    assert_eq!(server.count("tools/call"), 1);
}

#[test]
fn only_runs_one_call_and_those_that_it_needs() {
    let (home, server) = (Home::new(), tracker("ISSUE-1", "closed"));
    write_flow(&home, "Try", json!({}));
    test(&home, "--only close", &server).prints("2 passed");
    test(&home, "--only clos", &server).fails(2, "did you mean close?");
}

#[test]
fn a_snapshot_must_exist_is_masked_and_shows_a_change() {
    let home = Home::new();
    let (server, changed) = (tracker("ISSUE-1", "closed"), tracker("ISSUE-2", "done"));
    write_flow(
        &home,
        "Try",
        json!({"snapshot": {"ignore": [".structuredContent.at", ".no.such.path"]}}),
    );
    assert!(
        test(&home, "", &server)
            .fails(6, "")
            .out
            .contains("has no snapshot")
    );
    test(&home, "--update", &server).says("1 snapshot written");
    let kept: Value = serde_json::from_str(&home.read("mcp-calls.snapshots.json")).unwrap();
    assert_eq!(
        kept["snapshots"]["close"],
        json!({"structuredContent": {"status": "closed", "token": "[masked]"}})
    );
    test(&home, "", &server).prints("3 passed");
    let ran = test(&home, "", &changed);
    assert!(
        ran.fails(6, "").out.contains(r#"+     "status": "done""#),
        "{}",
        ran.out
    );
}

#[test]
fn answers_go_to_the_elicitations_in_both_eras() {
    let home = Home::new();
    let saying = |text: &str| json!({"jq": format!(".content[0].text | contains({text:?})")});
    let calls = json!([
        {"tool": "ask_name", "answers": [{"name": "Ada"}], "expect": saying("Ada")},
        {"tool": "ask_name", "answers": ["cancel"], "expect": saying("cancel")},
    ]);
    home.write(
        "calls.json",
        json!({"version": 2, "calls": calls}).to_string(),
    );
    for protocol in ["2025-11-25", "2026-07-28"] {
        home.run(&format!("test calls.json --demo --protocol {protocol}"))
            .prints("2 passed");
    }
}

#[cfg(unix)]
#[test]
fn the_file_gives_its_server_variables() {
    let home = Home::new();
    let command = [
        "sh",
        "-c",
        &format!("echo \"$MODE $DEEP\" > seen; exec {BINARY} serve"),
    ];
    let env = json!({"MODE": "test", "DEEP": {"$env": "OUTER", "after": "!"}});
    let file = json!({"version": 2, "server": {"command": command, "env": env}, "calls": [{"tool": "fail", "expect": {"error": ""}}]});
    home.write("calls.json", file.to_string());
    home.run("test calls.json")
        .fails(1, "the variable OUTER is not set");
    Ran::of(
        home.command(&words("test calls.json"))
            .env("OUTER", "given"),
    )
    .prints("1 passed");
    assert_eq!(home.read("seen"), "test given!\n");
}

#[test]
fn version_1_has_no_variables_and_no_captures() {
    let home = Home::new();
    let write = |call: Value| {
        home.write(
            "calls.json",
            json!({"version": 1, "calls": [call]}).to_string(),
        )
    };
    write(json!({"tool": "echo", "arguments": {"message": "hi", "more": {"$var": "x"}}}));
    home.run("test calls.json --demo").prints("1 passed");
    write(json!({"tool": "echo", "capture": {"x": "."}}));
    home.run("test calls.json --demo")
        .fails(1, r#"need "version": 2"#);
}

#[cfg(unix)]
#[test]
fn a_snapshot_follows_its_call_to_a_new_name() {
    let (home, server) = (Home::new(), tracker("ISSUE-1", "closed"));
    write_flow(
        &home,
        "Try",
        json!({"snapshot": {"ignore": [".structuredContent.at"]}}),
    );
    test(&home, "--update", &server).prints("3 passed");
    let mut screen = Terminal::start(&home, &words(&format!("{}/mcp", server.origin)));
    screen
        .see("▸ create")
        .press("B")
        .see("3 calls")
        .press("Ge")
        .see("Edit the saved call");
    screen
        .press(" it\r")
        .lose("Edit the saved call")
        .see("close it");
    test(&home, "", &server).prints("✓ close it");
}

#[cfg(unix)]
#[test]
fn a_chosen_revision_is_saved_with_the_server_and_another_servers_file_is_told_of() {
    let home = Home::new();
    let save_echo = |words: &[String], told: &str| {
        let mut screen = Terminal::start(&home, words);
        screen
            .see("▸ echo")
            .press(ENTER)
            .press("hi\r")
            .see("Echo: hi");
        screen.press(ESC).press("F").see("1 of 1 chosen");
        screen.press(ENTER).see(told);
    };
    save_echo(
        &with_script("--protocol 2025-03-26", &json!({})),
        "saved 1 call",
    );
    home.write("seen", "");
    home.run("test --calls mcp-calls.json").prints("1 passed");
    assert!(
        home.read("seen")
            .contains(r#""protocolVersion":"2025-03-26""#)
    );
    save_echo(
        &with_script("", &json!({"end": []})),
        "it names another server",
    );
}

#[test]
fn a_mistyped_argument_is_warned_of_and_a_failure_says_what_was_raised() {
    let home = Home::new();
    let calls = json!([{"name": "typo", "tool": "echo", "arguments": {"mesage": "hi"}}]);
    home.write(
        "mcp-calls.json",
        json!({"version": 1, "calls": calls}).to_string(),
    );
    home.script("test", json!({}))
        .prints("1 passed")
        .says("typo misses its tool's schema");
    let ran = home.script("test", raising(200));
    assert!(
        ran.out.contains("stderr: KeyError: 'a' (server.py:9)"),
        "{ran:#?}"
    );
}
