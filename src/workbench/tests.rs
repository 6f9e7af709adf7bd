use std::time::Duration;

use super::*;
use crate::client::{Event, Status};
use crate::json::{Encode, object};
use crate::protocol::{Revision, ServerInfo};
use crate::store::Folders;
use crate::store::saved_calls::SavedCall;
use crate::traffic::{Channel, Entry};
use crate::transport::{Remote, TransportKind};

fn connected(log: Log) -> Workbench {
    let mut bench = Workbench {
        log,
        ..Workbench::default()
    };
    let server = Server::unnamed(Remote::parse("https://mcp.example/").unwrap().into());
    bench.connect(
        server,
        &Options::new(Folders {
            config: "/dev/null".into(),
            state: "/dev/null".into(),
        }),
    );
    shake_hands(&mut bench);
    bench
}

fn shake_hands(bench: &mut Workbench) {
    let info = ServerInfo {
        revision: Revision::Nov2025,
        result: object! {},
    };
    bench.take_in(Report::Event(
        0,
        Event::Status(Status::Ready(info, TransportKind::Http)),
    ));
}

fn sending(bench: &mut Workbench, tool: &str) -> Sending {
    let item = bench.item(0, ListKind::Tools, tool);
    let call = Call::of_item(&item, object! {}.view());
    Sending {
        server: 0,
        item,
        call,
        arguments: object! {},
        expect: None,
    }
}

fn log(bench: &mut Workbench, bytes: &JsonBuf) {
    let entry = Entry::new(0, Channel::Received, bytes.bytes().clone());
    bench.take_in(Report::Event(0, Event::Traffic(vec![entry].into())));
}

fn answer(bench: &mut Workbench, call: CallId, size: usize) {
    let result = "x".repeat(size).to_json();
    log(bench, &result);
    bench.take_in(Report::Event(
        0,
        Event::Finished(call, Ok(result), Duration::ZERO),
    ));
}

#[test]
fn a_pinned_call_runs_again_with_its_expectation() {
    let mut bench = connected(Log::default());
    let expected = std::sync::Arc::new(Expected {
        call: SavedCall::new("saved", ListKind::Tools, "t", JsonBuf::default()),
        file: "calls.json".into(),
    });
    let pinned = Sending {
        expect: Some(expected.clone()),
        ..sending(&mut bench, "t")
    };
    let first = bench.send(pinned.clone());
    answer(&mut bench, first, 1);
    bench.runs.toggle_pin(&pinned.item_ref());
    bench.command(0, Command::Restart);
    bench.take_instructions();

    shake_hands(&mut bench);
    let again = first + 1;
    answer(&mut bench, again, 2);
    assert_eq!(
        bench.take_instructions(),
        [
            Instruction::Send(0, Command::Call(again, pinned.call)),
            Instruction::Judge {
                call: again,
                expected,
                answered: flow::Answered {
                    outcome: Ok("xx".to_json()),
                    elapsed: Duration::ZERO
                },
                updates: false,
            },
        ]
    );
    let late = flow::Judgment {
        differences: vec!["late".into()],
        captured: Vec::new(),
    };
    bench.take_in(Report::Judged(again, late));
    let ended = bench.runs.get(again).unwrap().ended.as_ref().unwrap();
    assert!(ended.has_failed());
    assert_eq!(ended.before, Some("x".to_json()));
}

#[test]
fn results_and_the_log_stay_within_one_limit_together() {
    const LIMIT: usize = 1 << 20;
    let mut bench = connected(Log::with_limit(LIMIT));
    let mut calls = Vec::new();
    for number in 0..200 {
        let sending = sending(&mut bench, &format!("tool-{}", number % 50));
        calls.push(bench.send(sending));
        answer(&mut bench, calls[number], 50_000);
    }
    let kept: Vec<CallId> = calls
        .iter()
        .copied()
        .filter(|&id| bench.runs.get(id).and_then(Run::answer).is_some())
        .collect();
    assert!(
        (LIMIT * 3 / 4..=LIMIT).contains(&(kept.len() * 50_000)),
        "{kept:?}"
    );
    assert!(calls.ends_with(&kept));
    assert!(bench.take_news().contains(&News::RunDropped(calls[0])));
}

#[test]
fn a_flood_that_fills_the_log_costs_no_result() {
    let mut bench = connected(Log::with_limit(1 << 20));
    let sending = sending(&mut bench, "t");
    let call = bench.send(sending);
    answer(&mut bench, call, 50_000);
    for _ in 0..100 {
        log(&mut bench, &"flood".repeat(10_000).to_json());
    }
    assert!(bench.log.get(0).is_none());
    assert!(bench.runs.get(call).unwrap().answer().is_some());
}

#[test]
fn calls_in_flight_are_all_kept_and_ended_ones_up_to_a_hundred() {
    let mut bench = connected(Log::default());
    let sending = sending(&mut bench, "t");
    let calls: Vec<CallId> = (0..30_000).map(|_| bench.send(sending.clone())).collect();
    assert_eq!(bench.runs.running_count(), 30_000);
    for &call in &calls {
        answer(&mut bench, call, 1);
    }
    assert!(
        bench
            .runs
            .of(&sending.item_ref())
            .all(|run| run.answer().is_some())
    );
    bench.send(sending.clone());
    assert_eq!(bench.runs.of(&sending.item_ref()).count(), 100);
    assert_eq!(bench.runs.usage(&sending.item_ref()).unwrap().calls, 30_001);
}

#[test]
fn on_another_machine_only_read_only_pins_run_again_unasked() {
    let mut bench = connected(Log::default());
    let writing = sending(&mut bench, "write");
    let mut reading = sending(&mut bench, "read");
    reading.item.json = object! { "annotations" => object! { "readOnlyHint" => true } };
    bench.servers.get_mut(&0).unwrap().catalogue = Catalogue::default();
    for pinned in [&writing, &reading] {
        let call = bench.send(pinned.clone());
        answer(&mut bench, call, 1);
        bench.runs.toggle_pin(&pinned.item_ref());
    }
    let state = |bench: &Workbench| {
        [&writing, &reading].map(|pinned| {
            let usage = bench.runs.usage(&pinned.item_ref()).unwrap();
            (usage.calls, usage.is_stale)
        })
    };
    shake_hands(&mut bench);
    assert_eq!(state(&bench), [(1, true), (2, false)]);

    // The one that is still running is not sent a second time.
    bench.command(0, Command::Restart);
    shake_hands(&mut bench);
    assert_eq!(state(&bench), [(2, false), (2, false)]);
}

#[test]
fn a_running_call_has_its_last_lines_and_an_ended_one_has_more() {
    let mut bench = connected(Log::default());
    let sending = sending(&mut bench, "t");
    let call = bench.send(sending);
    let params = object! { "level" => "info", "data" => "busy" };
    let line =
        object! { "jsonrpc" => "2.0", "method" => "notifications/message", "params" => params };
    for _ in 0..300 {
        log(&mut bench, &line);
    }
    let running = bench.output_of(bench.runs.get(call).unwrap());
    assert_eq!((running.entries.len(), running.is_cut), (200, true));

    answer(&mut bench, call, 1);
    let ended = bench.output_of(bench.runs.get(call).unwrap());
    assert_eq!((ended.entries.len(), ended.is_cut), (300, false));
    assert!(ended.entries.ends_with(&running.entries));
}
