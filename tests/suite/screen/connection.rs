//! Changing a connection from inside.

use super::*;
use crate::support::mock::{Answer, Mock};

#[test]
fn another_revision_keeps_the_draft_and_the_result() {
    let home = Home::new();
    let mut screen = demo(&home);
    screen
        .see("2026-07-28")
        .press("\r2\r40\r")
        .see("│ 42")
        .press(ESC)
        .press("C")
        .see("Connection to demo");
    screen
        .press("\t\t\x1b[C\x1b[C")
        .press(&ctrl('s'))
        .see("stdio · 2025-11-25")
        .see(r#"{"a":2,"b":40}"#)
        .see("│ 42");
}

#[test]
fn a_refusal_offers_the_form_and_its_header_is_sent_but_not_shown() {
    let mock = Mock::start(|asked, _| match asked.header("authorization") {
        "Bearer right-7f3a9c51e2" => asked.usual(),
        _ if asked.what().starts_with("GET") => Answer::new(404, "text/plain", ""),
        _ => Answer::new(401, "text/plain", "no key"),
    });
    let home = Home::new();
    let mut screen = Terminal::start(&home, &[format!("{}/mcp", mock.origin)]);
    screen
        .see("401")
        .see("press C to give a header")
        .press("C")
        .see("Authorization");
    screen
        .paste("Bearer right-7f3a9c51e2")
        .press(&ctrl('s'))
        .see("Tools 1");
    assert!(!screen.raw().contains("7f3a9c51e2"));
}

#[test]
fn the_findings_page_probes_a_process_of_its_own() {
    let home = Home::new();
    let script = serde_json::json!({"mcp-tui-check/unknown": [{"exit": 1}]});
    let mut screen = Terminal::start(&home, &with_script("", &script));
    screen
        .see("echo")
        .press(ESC)
        .press("f")
        .see("no rule is broken")
        .press("x");
    screen
        .see("probed scripted 1 in 2025-11-25")
        .see("MUST crash")
        .see("Not tried");
    screen
        .press(ESC)
        .press("1\rstill here\r")
        .see("Echo: still here");
    let starts = home
        .methods_seen()
        .into_iter()
        .filter(|seen| seen == "start");
    assert_eq!(starts.count(), 4);
}
