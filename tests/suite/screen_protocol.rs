//! Everything that a server can ask or announce, from the screen, in both eras and on stdio and
//! HTTP.

use std::sync::Arc;

use serde_json::json;

use crate::oauth::{guarded, redirect_for};
use crate::support::mock::*;
use crate::support::terminal::*;
use crate::support::*;

fn on_each_demo(test: impl Fn(&mut Terminal)) {
    for era in ["legacy", "modern"] {
        for is_remote in [false, true] {
            let home = Home::new();
            let (_server, url) = home.listen("serve --http 127.0.0.1:0");
            let mut screen = Terminal::start(
                &home,
                &words(&format!(
                    "--protocol {era} --browser true --record r {}",
                    if is_remote { &url } else { "--demo" }
                )),
            );
            // Announcements have a stream of their own, which may open after the lists have come.
            let opening = if era == "modern" {
                "acknowledged"
            } else if is_remote {
                r#""GET""#
            } else {
                ""
            };
            eventually("the stream", || home.read("r").contains(opening));
            test(
                screen
                    .see("Adds two numbers")
                    .see("happy")
                    .see("readme")
                    .see("Resources 4"),
            );
            screen.choose("findings").see("no rule is broken");
        }
    }
}

#[test]
fn progress_and_logs_show_and_a_cancel_reaches_the_server() {
    on_each_demo(|screen| {
        screen
            .choose("slow")
            .press("9999\t20\r")
            .see("/9999 step")
            .see("notifications/message info")
            .see("1 running");
        screen
            .press(ESC)
            .press("a")
            .see("demo/slow")
            .press(&ctrl('c'))
            .see("nothing is running")
            .press(ESC)
            .see("Result cancelled");
        screen
            .press("Lwarn\r")
            .press("\r")
            .press(&ctrl('u'))
            .press("2\r")
            .see("Done after 2")
            .press(ESC)
            .press("6/level:warning\r")
            .see("Log 1 of");
    });
}

#[test]
fn an_elicitation_can_be_accepted_declined_or_cancelled() {
    on_each_demo(|screen| {
        screen
            .choose("ask_name")
            .press(ENTER)
            .see("Who is there?")
            .press("wide\r")
            .see("Hello, worldwide!");
        screen
            .press(ENTER)
            .see("demo asks")
            .press(&ctrl('b'))
            .see("You chose to decline");
        screen
            .press(ENTER)
            .see("demo asks")
            .press(&ctrl('c'))
            .see("You chose to cancel");
        screen
            .choose("ask_to_visit")
            .press(ENTER)
            .see("asks you to open")
            .see("https://example.com/demo")
            .press("\ry")
            .see("You chose to accept");
    });
}

#[test]
fn sampling_is_answered_by_hand_or_refused() {
    on_each_demo(|screen| {
        screen
            .choose("summarize")
            .press("the tides\r")
            .see("model's answer")
            .see("Summarize in one")
            .press("They turn.\r")
            .see("The model said: They turn.");
        screen
            .press(ENTER)
            .see("model's answer")
            .press(&ctrl('b'))
            .see("the user refused");
    });
}

#[test]
fn roots_can_be_edited_while_running() {
    on_each_demo(|screen| {
        screen
            .choose("edit the roots")
            .press("/usr\r")
            .see("1 root")
            .choose("list_roots")
            .press(ENTER)
            .see(r#""uri": "file:///usr""#);
    });
}

#[test]
fn a_task_reports_asks_finishes_and_can_be_cancelled() {
    on_each_demo(|screen| {
        screen
            .choose("report")
            .press("0\tt\r")
            .see("report's title?")
            .press("Tides\r")
            .see(r#"The report "Tides" is ready"#);
        screen
            .press("\t")
            .press(&ctrl('u'))
            .press("600\r")
            .see("task task-1 working")
            .press(&ctrl('c'))
            .see("tasks/cancel task-1")
            .see("Result cancelled");
    });
}

#[test]
fn a_subscription_shows_what_changed_and_outlives_a_restart() {
    on_each_demo(|screen| {
        screen
            .press("3js")
            .see("subscribed to demo://counter")
            .see("◉ counter")
            .see(r#""count": 0"#);
        screen
            .press("6/is:lifecycle connected\r")
            .see("Log 1 of")
            .press("R")
            .see("Log 2 of")
            .see("subscribed to demo://counter")
            .press(ESC)
            .press(ESC);
        screen
            .choose("bump")
            .press(ENTER)
            .see("The counter is 1")
            .press(ESC)
            .press("3")
            .see(r#"-   "count": 0"#)
            .see(r#"+   "count": 1"#);
    });
}

#[test]
fn arguments_and_variables_complete_as_they_are_typed() {
    on_each_demo(|screen| {
        screen
            .choose("happy")
            .press("st")
            .see("→ takes stamp your feet")
            .press("\x1b[C\r")
            .see("know it, stamp your feet!")
            .see("── assistant");
        screen
            .choose("greeting")
            .press("wo")
            .see("→ takes world")
            .press("\x1b[C\r")
            .see("Hello, world!");
    });
}

#[test]
fn a_changed_list_is_reloaded_and_marked() {
    on_each_demo(|screen| {
        screen
            .resize(120, 50)
            .choose("toggle_extra")
            .press(ENTER)
            .see("+ extra")
            .press(ENTER)
            .see("− extra");
    });
}

#[test]
fn a_change_that_falls_between_two_listens_is_not_missed() {
    let mock = Mock::start(|asked, earlier| {
        let listens = count(earlier, "subscriptions/listen");
        if asked.what() == "subscriptions/listen" {
            let params = json!({"notifications": {}, "_meta": {"io.modelcontextprotocol/subscriptionId": asked.body()["id"]}});
            let granted = json!({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params});
            return Answer::new(200, EVENTS, format!("data: {granted}\n\n"));
        }
        let tool = json!({"name": if listens < 2 { "older" } else { "newer" }, "inputSchema": {"type": "object"}});
        let result = json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": true}}, "tools": [tool]});
        Answer::new(200, JSON, asked.result(result))
    });
    Terminal::start(&Home::new(), &words(&mock.origin)).see("newer");
}

#[test]
fn a_question_waits_while_the_user_types_and_is_answered_on_a_cancel_or_restart() {
    let question = json!({"send": {"id": "q", "method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}}});
    // A restart may end the server before it has read the answer.
    for (key, witness) in [('c', "seen"), ('r', "r.jsonl")] {
        let home = Home::new();
        let mut screen = Terminal::start(
            &home,
            &with_script("--record r.jsonl", &json!({"tools/call": [question]})),
        );
        screen
            .see("▸ echo")
            .press("\r\rtyping")
            .see("1 waiting")
            .press(" on")
            .see(r#"{"message":"typing on"}"#);
        screen
            .press(&ctrl('q'))
            .see("scripted asks")
            .press(ESC)
            .see("1 waiting")
            .press(&ctrl(key))
            .lose("1 waiting");
        eventually("the answer", || {
            home.read(witness)
                .contains(r#""id":"q","result":{"action":"cancel"}"#)
        });
    }
}

#[test]
fn a_dropped_connection_is_redialled_visibly() {
    let home = Home::new();
    let (server, url) = home.listen("serve --http 127.0.0.1:0");
    let mut screen = Terminal::start(&home, &words(&format!("{url} --insecure")));
    screen
        .see("INSECURE")
        .see("slow")
        .see("Resources 4")
        .choose("slow")
        .press(ENTER)
        .see("1 running");
    drop(server);
    screen.see("redialling in");
    let _server = home.listen(&format!(
        "serve --http {}",
        url.trim_start_matches("http://").trim_end_matches("/mcp")
    ));
    screen.see("● demo").see("outcome unknown").lose("running");
}

#[test]
fn planted_secrets_never_reach_the_screen_or_the_clipboard_unless_revealed() {
    let (home, mock) = (Home::new(), guarded(Arc::default()));
    let line = format!(
        "{}/mcp?token=planted-in-url -H 'X-Api-Key: planted-in-header' --record r.jsonl",
        mock.origin
    );
    let mut screen = Terminal::start(&home, &words(&line));
    screen
        .see("✓ identify this client")
        .see("○ authorize in the browser")
        .see("ctrl+y copies it");
    let redirect = redirect_for(&screen.copied_by(&ctrl('y')));
    screen
        .paste(&redirect)
        .press(ENTER)
        .see("4 t")
        .press("\r\r")
        .see("│ called");
    assert!(screen.copied_by(&ctrl('y')).contains("X-Api-Key: [masked]"));
    screen
        .press(ESC)
        .press("6/is:http tools/call\rz")
        .see("Log 1 of");
    assert!(
        screen
            .copied_by("Y")
            .contains("'authorization: Bearer [masked]'")
    );
    screen.press(ESC).press("g");
    for _ in 0..30 {
        screen
            .press(ENTER)
            .see("entry")
            .press(ESC)
            .see("Log")
            .press("j");
    }
    assert!(!screen.raw().contains("planted") && !home.read("r.jsonl").contains("planted"));
    screen
        .press("/is:http tools/call\r\r*")
        .see("planted-access-1")
        .see("planted-in-header");

    let mut screen = Terminal::start(
        &home,
        &with_script(
            "-e MY_TOKEN=planted-in-variable",
            &json!({"tools/call": [{"variable": "MY_TOKEN"}]}),
        ),
    );
    screen.see("▸ echo").press("\r\r").see("│ [masked]");
    assert!(
        screen.copied_by(&ctrl('y')).contains("MY_TOKEN=[masked]")
            && !screen.raw().contains("planted")
    );
}

#[test]
fn details_meta_ping_and_an_apps_resource_are_reached_from_the_screen() {
    let home = Home::new();
    let mut screen = Terminal::start(&home, &words("--demo"));
    screen
        .see("Resources 4")
        .press("0")
        .see("io.modelcontextprotocol/tasks")
        .see("tools: stale at once, private")
        .press(ESC);
    screen
        .choose("plan_trip")
        .press(ESC)
        .press("o")
        .see("<title>Trip</title>")
        .choose("ping")
        .see("has no ping");

    let mut screen = Terminal::start(&home, &with_script("", &json!({})));
    screen
        .see("▸ echo")
        .choose("ping")
        .see("the ping was answered")
        .choose("_meta")
        .press(" trace\r7\r")
        .see("echo · _meta");
    screen.press("\r\r").see("Result ✓");
    assert!(home.read("seen").contains(r#""trace":7}"#));
}

#[test]
fn a_server_that_crashes_during_a_task_is_not_taken_for_a_cancel() {
    let discovered = json!({"result": {"supportedVersions": ["2026-07-28"], "capabilities": {}}});
    let task = json!({"result": {"resultType": "task", "taskId": "t", "status": "working", "pollIntervalMs": 60_000}});
    Home::new()
        .script(
            "call echo",
            json!({"server/discover": [discovered], "tools/call": [task, {"sleep": 100}, {"exit": 9}]}),
        )
        .fails(4, "status 9");
}
