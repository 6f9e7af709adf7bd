//! Files of each released format version, which every later release must open whole. The samples
//! never change.

use crate::support::*;

fn home_with(name: &str) -> Home {
    let home = Home::new();
    let sample = format!("{}/tests/formats/v1/{name}", env!("CARGO_MANIFEST_DIR"));
    home.write(name, std::fs::read(sample).unwrap());
    home
}

#[test]
fn a_recording_of_version_1_replays() {
    let home = home_with("recording.jsonl");
    let (_server, url) = home.listen("serve recording.jsonl --http 127.0.0.1:0");
    home.run(&format!("call add a=1.5 password=any --url {url}"))
        .prints("3.50");
}

#[test]
fn saved_calls_of_version_1_run() {
    let home = home_with("calls.json");
    Ran::of(
        home.command(&words("test calls.json --demo"))
            .env("GREETING", "hello"),
    )
    .prints("5 passed, 0 failed");
}

#[test]
fn a_flow_of_version_2_runs_against_its_snapshots() {
    let sample = format!("{}/tests/formats/v2/calls.json", env!("CARGO_MANIFEST_DIR"));
    Home::new()
        .run(&format!("test {} --demo", shell_words::quote(&sample)))
        .prints("4 passed, 0 failed");
}
