//! Skills and Events, on the demo and on servers that get them wrong.

use serde_json::{Value, json};

use crate::support::*;

fn lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn numbers(occurrences: &str) -> Vec<u64> {
    let number = |occurrence: &Value| {
        occurrence["eventId"].as_str().unwrap()[1..]
            .parse()
            .unwrap()
    };
    lines(occurrences).iter().map(number).collect()
}

fn with_extension(name: &str, mut script: Value) -> Value {
    let extensions = json!({format!("io.modelcontextprotocol/{name}"): {}});
    let capabilities = json!({"resources": {}, "extensions": extensions});
    script["server/discover"] =
        json!([{"result": {"supportedVersions": ["2026-07-28"], "capabilities": capabilities}}]);
    script
}

#[test]
fn a_file_that_differs_from_its_digest_is_not_printed() {
    let uri = "skill://a/SKILL.md";
    let file = json!({"uri": uri, "size": 4, "digest": format!("sha256:{}", "0".repeat(64))});
    let skill =
        json!({"uri": uri, "frontmatter": {"name": "a", "description": "d"}, "resources": [file]});
    let script = with_extension(
        "skills",
        json!({
            "skills/list": [{"result": {"skills": [skill]}}],
            "resources/read": [{"result": {"contents": [{"uri": uri, "text": "evil"}]}}],
        }),
    );
    let ran = Home::new().script("skill a", script.clone());
    ran.fails(
        5,
        "is not what its skill promises: its digest is sha256:b5c1",
    );
    assert_eq!(ran.out, "");
    assert!(
        Home::new()
            .script("check --timeout 2", script)
            .out
            .contains("skill-content")
    );
}

#[test]
fn duplicates_gaps_and_misfits_are_named() {
    let occurrence = |id, n| json!({"eventId": id, "name": "e", "timestamp": "2027-01-04T12:00:00Z", "data": {"n": n}});
    let event = json!({"name": "e", "delivery": ["poll"], "payloadSchema": {"properties": {"n": {"type": "integer"}}}});
    let occurrences = [
        occurrence("e1", json!(1)),
        occurrence("e1", json!(1)),
        occurrence("e2", json!("two")),
    ];
    let script = with_extension(
        "events",
        json!({
            "events/list": [{"result": {"events": [event]}}],
            "events/poll": [{"result": {"events": occurrences, "cursor": "c", "truncated": true}}],
        }),
    );
    let ran = Home::new().script("listen --event e --count 2", script.clone());
    assert_eq!(numbers(&ran.out), [1, 2]);
    for warning in [
        "a gap: the server has skipped",
        "e1 came again",
        "e2 breaks its payloadSchema",
    ] {
        assert!(ran.err.contains(warning), "{ran:#?}");
    }
    ran.says("--cursor=c goes on");
    // The cursor of a page lies beyond all of its occurrences.
    Home::new()
        .script("listen --event e --count 1 --cursor b", script.clone())
        .says("--cursor=b goes on");
    Home::new()
        .script("listen --event e --delivery push", script)
        .fails(2, "only by: poll");
}

#[test]
fn a_recording_replays_its_skill_and_its_occurrences() {
    let home = Home::new();
    let heard = home.run("listen --event tick every_ms=50 --count 3 --record events.jsonl --demo");
    let served = format!("-- {} serve", env!("CARGO_BIN_EXE_mcp-tui"));
    for delivery in ["push", "poll"] {
        let replayed = home.run(&format!(
            "listen --event tick --count 3 --delivery {delivery} {served} events.jsonl"
        ));
        assert_eq!(numbers(&replayed.out), numbers(&heard.out));
    }
    home.run("skill plan-a-trip --record skill.jsonl --demo");
    home.run(&format!("skill plan-a-trip {served} skill.jsonl"))
        .prints("# Plan a trip");
}

#[test]
fn diff_tells_what_has_changed_in_a_skill_and_an_event() {
    let home = Home::new();
    let mut contract = home.run("describe --json --demo").json();
    contract["events"][0]["delivery"] = json!(["push", "poll", "webhook"]);
    contract["events"][0]["payloadSchema"]["properties"]["sound"]["enum"] = json!(["tick"]);
    contract["skills"][0]["resources"][1]["digest"] = json!("sha256:0");
    home.write("old.json", contract.to_string());
    let ran = home.run("diff old.json --demo");
    for change in [
        "no longer delivered by webhook",
        "tock",
        "its file references/fares.md has changed",
    ] {
        assert!(ran.out.contains(change), "{ran:#?}");
    }
    assert_eq!(ran.code, 6);
}

#[test]
fn a_server_without_the_extensions_hears_nothing_of_them() {
    let home = Home::new();
    for command in ["check", "describe --json"] {
        let ran = home.script(command, json!({}));
        let seen = home.read("seen");
        assert!(
            seen.contains("tools/list") && !seen.contains("skills") && !seen.contains("events"),
            "{seen}"
        );
        assert!(!ran.out.contains("\"skills\""));
    }
}
