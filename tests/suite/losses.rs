//! Nothing is lost or sent behind the person's back, and the terminal may go away at any time.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::terminal::*;
use crate::support::*;

#[cfg(target_os = "linux")]
const LEAVE_SCREEN: &str = "\x1b[?1049l";

fn scripted(home: &Home, line: &str, script: Value) -> Terminal {
    let mut screen = Terminal::start(home, &with_script(line, &script));
    screen.see("4 echo");
    screen
}

fn last_entry(home: &Home) -> Value {
    serde_json::from_str(home.read("r.jsonl").lines().last().unwrap()).unwrap()
}

#[test]
fn a_disk_that_fills_under_the_screen_is_named_and_fails_the_exit() {
    let home = Home::new();
    let script = json!({"tools/call": [{"result": {"content": [{"type": "text", "text": "x".repeat(60_000)}]}}]});
    // In a file, as a recorded command line of this size would fill the disk before the call does.
    home.write("script.json", script.to_string());
    // The size limit makes writes fail as a full disk does, once the signal for it is ignored.
    let mut line = words(
        "sh -c 'trap \"\" XFSZ; ulimit -f 40; exec \"$@\" --no-history --record r.jsonl -- \"$S\" @script.json' sh",
    );
    line.push(BINARY.into());
    let variables = [("S", &*scripted_server())];
    let mut screen = Terminal::of_program(&home, &line, (120, 40), &variables);
    screen.see("4 echo").see("recording").press("\r\r");
    screen
        .see("cannot write r.jsonl")
        .press(ESC)
        .lose("cannot write r.jsonl")
        .see("RECORDING STOPPED")
        .press("q");
    assert_eq!(screen.ends(), 1);
}

#[test]
fn a_closed_terminal_ends_the_server_and_finishes_the_recording() {
    let home = Home::new();
    let pair = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(BINARY);
    command.args(with_script("--record r.jsonl", &json!({})));
    command.cwd(home.path(""));
    for (name, value) in home.variables() {
        command.env(name, value);
    }
    let mut child = pair.slave.spawn_command(command).unwrap();
    let mut shown = Vec::new();
    let mut bytes = BufReader::new(pair.master.try_clone_reader().unwrap()).bytes();
    while !shown.ends_with(b"echo") {
        shown.push(bytes.next().unwrap().unwrap());
    }
    drop((bytes, pair));
    eventually("the exit", || child.try_wait().unwrap().is_some());
    let status = child.wait().unwrap();
    assert!(
        status.signal().is_none() && status.exit_code() != 101,
        "{status}"
    );
    assert_eq!(last_entry(&home)["channel"], "lifecycle");
    let started: Value = serde_json::from_str(home.read("seen").lines().next().unwrap()).unwrap();
    assert!(!is_running(&started["started"].to_string()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_suspended_screen_gives_the_terminal_back_and_takes_it_again() {
    let home = Home::new();
    let mut screen = scripted(&home, "", json!({}));
    let process = screen.child.process_id().unwrap();
    screen.press("\rkept").see("kept");
    signal(process, Signal::TSTP);
    eventually("the stop", || {
        let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
        stat.contains(") T ") && screen.raw().contains(LEAVE_SCREEN)
    });
    signal(process, Signal::CONT);
    screen.see("kept").press("\r").see("Echo: kept");
}

#[cfg(target_os = "linux")]
#[test]
fn a_screen_that_was_stopped_with_no_warning_sets_the_terminal_up_again() {
    let home = Home::new();
    let mut screen = scripted(&home, "", json!({}));
    let process = screen.child.process_id().unwrap();
    let terminal = format!("/proc/{process}/fd/0");
    signal(process, Signal::STOP);
    // A shell does the same when its job stops.
    let reset = std::process::Command::new("stty")
        .args(["-F", &terminal, "sane"])
        .status();
    assert!(reset.unwrap().success());
    signal(process, Signal::CONT);
    eventually("the set-up", || {
        screen.raw().matches("\x1b[?1049h").count() == 2
    });
    screen.press("\rraw").see(r#"{"message":"raw"}"#);
}

#[test]
fn a_paste_without_brackets_outside_any_field_runs_no_command() {
    let home = Home::new();
    let mut screen = scripted(&home, "", json!({}));
    screen.press("quick note\r\rq").see("nothing was pasted");
    screen
        .press("{\r\"message\": \"q\"\r}\r")
        .see(r#"{"message":"q"}"#);
    assert!(!home.read("seen").contains("tools/call"));
}

#[test]
fn a_filter_of_several_lines_is_pasted_whole() {
    let home = Home::new();
    let mut screen = scripted(&home, "", json!({}));
    screen
        .press("\rhi\r")
        .see("Echo: hi")
        .press(ESC)
        .press("5|")
        .see(" jq ");
    screen
        .press(".content[0].text\r| ascii_upcase")
        .see("ECHO: HI");
}

#[test]
fn under_tmux_a_copy_goes_to_its_buffer() {
    let home = Home::new();
    home.write(
        "bin/tmux",
        "#!/bin/sh\necho \"$@\" > ran\n/bin/cat >> ran\n",
    );
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(home.path("bin/tmux"), executable).unwrap();
    let variables = [("TMUX", "none,0,0"), ("PATH", "bin")];
    let mut screen = Terminal::with(&home, &with_script("", &json!({})), (120, 40), &variables);
    screen
        .see("4 echo")
        .press("\rhi\r")
        .see("Echo: hi")
        .press(ESC);
    assert_eq!(screen.copied_by("5y"), "Echo: hi");
    assert_eq!(home.read("ran"), "load-buffer -w -\nEcho: hi");
}

#[test]
fn calls_that_are_sent_in_a_burst_keep_their_order() {
    let home = Home::new();
    let mut screen = scripted(&home, "", json!({}));
    let keys: String = (0..20).map(|_| format!("x{}", ctrl('s'))).collect();
    screen.press("\r").see("enter send").press(&keys);
    eventually("the calls", || {
        home.read("seen").matches("tools/call").count() == 20
    });
    let seen = home.read("seen");
    let calls = seen.lines().filter(|line| line.contains("tools/call"));
    let lengths: Vec<usize> = calls
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .map(|call| {
            call["params"]["arguments"]["message"]
                .as_str()
                .unwrap()
                .len()
        })
        .collect();
    assert_eq!(lengths, Vec::from_iter(1..=20));
}

#[test]
fn a_paste_without_brackets_fills_the_field_and_sends_nothing() {
    let home = Home::new();
    let mut screen = scripted(&home, "", json!({}));
    screen.press("\r").see("enter send");
    screen
        .press("DELETE FROM users\rWHERE id = 7")
        .see("WHERE id = 7");
    screen.press(&ctrl('s')).see("Echo: DELETE FROM users");
    assert_eq!(home.read("seen").matches("tools/call").count(), 1);
    assert!(
        home.read("seen")
            .contains(r"DELETE FROM users\nWHERE id = 7")
    );
}

#[test]
fn more_than_a_terminal_takes_is_not_said_to_be_copied() {
    let home = Home::new();
    let answer = [
        json!({"out": r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":""#}),
        json!({"out": "word ", "times": 160_000}),
        json!({"out": "\"}]}}\n"}),
    ];
    let mut screen = scripted(&home, "", json!({"tools/call": answer}));
    screen
        .press("\r\r")
        .see("│ word word")
        .press(ESC)
        .press("5y");
    screen.see("too much for a terminal's clipboard");
    assert!(!screen.raw().contains("\x1b]52"));
}

#[test]
fn elicit_accept_declines_a_form_that_its_defaults_do_not_answer() {
    for (seats, action) in [
        (json!({"type": "integer"}), "decline"),
        (json!({"type": "integer", "default": 2}), "accept"),
    ] {
        let home = Home::new();
        let schema =
            json!({"type": "object", "required": ["seats"], "properties": {"seats": seats}});
        let params = json!({"message": "How many?", "requestedSchema": schema});
        let question = json!({"id": "q", "method": "elicitation/create", "params": params});
        let script = json!({"tools/call": [{"send": question}], "response": [{"exit": 0}]});
        let ran = home.script("call echo --elicit accept", script);
        assert!(
            home.read("seen")
                .contains(&format!(r#""action":"{action}""#))
        );
        assert_eq!(
            ran.err.contains("seats is required"),
            action == "decline",
            "{ran:?}"
        );
    }
}

#[test]
fn a_tap_that_its_client_stops_by_signal_records_an_ordinary_end() {
    let home = Home::new();
    let mut command = home.command(&words(
        "tap --record r.jsonl -- sh -c 'echo up; exec sleep 60'",
    ));
    let mut tap = Background(
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    BufReader::new(tap.0.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    signal(tap.0.id(), Signal::TERM);
    tap.0.wait().unwrap();
    let last = last_entry(&home).to_string();
    assert!(last.contains("closed") && !last.contains("lost"), "{last}");
}

#[test]
fn a_value_that_misses_its_format_is_sent_with_a_warning() {
    let home = Home::new();
    let schema =
        json!({"type": "object", "properties": {"message": {"type": "string", "format": "email"}}});
    let script =
        json!({"tools/list": [{"result": {"tools": [{"name": "echo", "inputSchema": schema}]}}]});
    home.script("call echo message=nobody", script.clone())
        .prints("Echo: nobody")
        .says("email");
    let mut screen = scripted(&home, "", script);
    screen
        .press("\rnobody")
        .see("⚠")
        .press("\r")
        .see("Echo: nobody");
}

#[test]
fn results_that_differ_only_in_a_lone_surrogate_are_shown_to_differ() {
    let home = Home::new();
    let answer = |half: &str| {
        let result = format!(r#"{{"content":[{{"type":"text","text":"cut \u{half}"}}]}}"#);
        json!([{"out": format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{result}}}"#) + "\n"}])
    };
    let script = json!({"tools/call#1": answer("d83d"), "tools/call#2": answer("d83e")});
    let mut screen = scripted(&home, "", script);
    screen.press("\r\r").see("│ cut").press("\r").see("2 of 2");
    screen.until("the second answer", |shown| shown.contains("B · 2 of 2"));
    screen.press(ESC).press("c").see("Compare with").press("\r");
    screen.see("From result 1").see(r"\ud83d").see(r"\ud83e");
}
