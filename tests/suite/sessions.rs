//! `start`, `stop`, `--session` and the guide.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::issuer::{approving, issuer};
use crate::support::mock::Mock;
use crate::support::terminal::Terminal;
use crate::support::*;

/// A session named dev, which ends with the test.
struct Session(Home);

impl Session {
    fn start(options: &str) -> Self {
        Self::in_home(Home::new(), options)
    }

    fn watching(script: Value) -> Self {
        let home = Home::new();
        home.save(script);
        Self::in_home(home, &edited_server())
    }

    fn in_home(home: Home, options: &str) -> Self {
        home.run(&format!("start dev {options}"))
            .says("started dev");
        Self(home)
    }

    fn run(&self, line: &str) -> Ran {
        self.0.run(&format!("{line} --session dev"))
    }

    /// The process of each start of the scripted server.
    fn servers(&self) -> Vec<String> {
        let seen = self.0.read("seen");
        let lines = seen
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines
            .filter_map(|line| Some(line.get("started")?.to_string()))
            .collect()
    }

    fn at_once(&self, lines: impl Iterator<Item = String>) -> Vec<Ran> {
        std::thread::scope(|scope| {
            let callers: Vec<_> = lines
                .map(|line| scope.spawn(move || self.run(&line)))
                .collect();
            callers
                .into_iter()
                .map(|caller| caller.join().unwrap())
                .collect()
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.0.run("stop dev");
    }
}

const ERAS: [&str; 2] = ["--demo --protocol modern", "--demo --protocol legacy"];

#[test]
fn twenty_callers_at_once_each_get_their_own_answer_and_progress() {
    for era in ERAS {
        let session = Session::start(era);
        let calls = (1..=20).map(|steps| format!("call slow steps={steps} step_ms=40 -v"));
        for (steps, ran) in (1..).zip(session.at_once(calls)) {
            ran.prints(&format!("{steps} step"));
            let progress: Vec<_> = ran
                .err
                .lines()
                .filter(|line| line.contains("notifications/progress"))
                .collect();
            assert_eq!(progress.len(), steps, "{ran:#?}");
            assert!(
                progress
                    .iter()
                    .all(|line| line.contains(&format!("\"total\":{steps},"))),
                "{ran:#?}"
            );
        }
    }
}

#[test]
fn twenty_modern_callers_each_get_their_own_question() {
    let session = Session::start(ERAS[0]);
    let calls = (1..=20).map(|n| format!("call summarize text=story-{n}. --sampling-command 'sh -c \"sleep 0.3; echo caller-{n}:; cat\"'"));
    for (n, ran) in (1..).zip(session.at_once(calls)) {
        ran.prints(&format!("caller-{n}:"))
            .prints(&format!("story-{n}."));
    }
}

#[test]
fn a_legacy_question_goes_to_the_only_caller_in_flight_or_is_declined_with_the_reason() {
    let session = Session::start(&format!("--record all.jsonl {}", ERAS[1]));
    session
        .run("call summarize text=alone --sampling-command cat")
        .prints("alone");
    let slow = session
        .0
        .command(&words("call slow steps=100 step_ms=500 --session dev"))
        .spawn();
    let _slow = Background(slow.unwrap());
    eventually("the slow call", || {
        session.0.read("all.jsonl").contains("step 1")
    });
    let reason = "it names no call, and 2 callers of the session have one in flight";
    session.run("call ask_name --elicit accept").says(reason);
    eventually("the decline", || {
        session.0.read("all.jsonl").contains(reason)
    });
    drop(_slow);
    eventually("the cancel", || {
        session.0.read("all.jsonl").contains("the caller has gone")
    });
    session
        .run("call summarize text=again --sampling-command cat")
        .prints("again");
}

#[test]
fn the_first_command_after_a_restart_says_what_breaks_a_caller() {
    let session = Session::watching(json!({}));
    assert_eq!(session.run("call echo").err, "");
    let schema = json!({"type": "object", "required": ["message"], "properties": {"message": {"type": "string"}}});
    let tools = json!([{"name": "echo", "inputSchema": schema}, {"name": "stats", "inputSchema": {"type": "object"}}]);
    session
        .0
        .save(json!({"tools/list": [{"result": {"tools": tools}}], "tools/call": saying("new")}));
    session
        .run("call echo message=hi")
        .prints("new")
        .says("the server has restarted: ~/src/script.js changed")
        .says("✗ breaking   echo: ")
        .says("~ safe       stats: it is new");
    assert_eq!(session.run("call stats").err, "");
}

#[test]
fn a_restart_tells_of_prompts_too() {
    let script = |is_required: bool| {
        let info = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}, "prompts": {}},
            "serverInfo": {"name": "scripted", "version": "1"}
        });
        let prompt =
            json!({"name": "triage", "arguments": [{"name": "tone", "required": is_required}]});
        json!({"initialize": [{"result": info}], "prompts/list": [{"result": {"prompts": [prompt]}}]})
    };
    let session = Session::watching(script(false));
    session.0.save(script(true));
    session
        .run("call echo")
        .says("✗ breaking   prompt triage: ");
}

#[test]
fn a_pushed_event_goes_on_after_a_save() {
    let home = Home::new();
    home.save(json!({}));
    let session = Session::in_home(
        home,
        &format!("--watch src -- {} serve", env!("CARGO_BIN_EXE_mcp-tui")),
    );
    let heard = std::thread::scope(|scope| {
        let listener = scope.spawn(|| session.run("listen --event tick every_ms=50 --count 40"));
        while !listener.is_finished() {
            session.0.save(json!({}));
            std::thread::sleep(std::time::Duration::from_millis(700));
        }
        listener.join().unwrap()
    });
    heard.says("subscribing again");
    assert_eq!(heard.out.lines().count(), 40);
}

#[test]
fn broken_code_a_crash_and_a_failed_call_each_bring_their_stderr() {
    let session = Session::watching(json!({}));
    session
        .0
        .save(json!({"start": [{"err": "SyntaxError\n"}, {"exit": 1}]}));
    session.run("list tools").fails(4, "stderr   SyntaxError");
    let fails =
        json!([{"result": {"content": [], "isError": true}}, {"sleep": 5}, {"err": "KeyError\n"}]);
    session
        .0
        .save(json!({"tools/call#1": fails, "tools/call#2": [{"err": "Aborted\n"}, {"exit": 1}]}));
    session.run("call echo").fails(5, "stderr   KeyError");
    session.run("call echo").fails(4, "Aborted");
    session
        .run("list tools")
        .prints("echo")
        .says("restarted: earlier, the server exited with status 1");
}

#[test]
fn a_server_that_does_not_start_leaves_no_session() {
    let home = Home::new();
    home.script(
        "start dev",
        json!({"start": [{"err": "no such module\n"}, {"exit": 1}]}),
    )
    .fails(4, "no such module");
    home.run("list tools --session dev")
        .fails(2, "no session is named dev");
}

#[test]
fn check_starts_its_own_process_from_any_folder_with_the_sessions_variables_masked() {
    let home = Home::new();
    let script = json!({"tools/call": [{"variable": "API_TOKEN"}]});
    let mut start = home.command(&with_script("start dev", &script));
    Ran::of(start.env("API_TOKEN", "tok-4eC39HqLyjWDarjt")).says("started");
    let session = Session(home);
    let ran = session.run("call echo -v");
    assert!(
        ran.out.contains("tok-4eC39") && !ran.err.contains("tok-4eC39"),
        "{ran:#?}"
    );
    session.0.write("elsewhere/file", "");
    Ran::of(
        session
            .0
            .command(&words("check --session dev"))
            .current_dir(session.0.path("elsewhere")),
    );
    let servers = session.servers();
    assert!(servers.len() > 1 && is_running(&servers[0]), "{servers:?}");
    for option in ["-e A=1", "--insecure", "--client-id other"] {
        session
            .run(&format!("list tools {option}"))
            .fails(2, "those that start was given");
    }
}

#[test]
fn stop_and_the_idle_time_end_the_server() {
    let server = format!("-- {}", scripted_server());
    let session = Session::start(&server);
    session.0.run("servers").prints("dev   session");
    session
        .0
        .run("start dev --demo")
        .fails(2, "running already");
    session.0.run("stop dev").says("stopped dev");
    assert!(!is_running(&session.servers()[0]));
    session
        .0
        .run("stop dev")
        .fails(2, "no session is named dev");
    let session = Session::start(&format!("--idle 0.3 {server}"));
    eventually("the end", || !is_running(&session.servers()[0]));
    eventually("the name to be free", || {
        !session.0.run("servers").out.contains("session")
    });
}

#[test]
fn a_private_socket_is_all_that_listens_and_a_killed_session_is_not_in_the_way() {
    for state in ["state".to_owned(), "long-".repeat(30)] {
        let home = Home::new();
        let run = |line: &str| {
            Ran::of(
                home.command(&words(line))
                    .env("XDG_STATE_HOME", home.path(&state)),
            )
        };
        let start = format!(
            "start dev -- sh -c 'echo $PPID > keeper; exec {}'",
            scripted_server()
        );
        run(&start).says("started dev");
        let address = home.read(&format!("{state}/mcp-tui/sessions/dev.address"));
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(
            (
                mode(address.as_ref()),
                mode(Path::new(&address).parent().unwrap())
            ),
            (0o600, 0o700)
        );
        let keeper = home.read("keeper");
        signal(keeper.trim().parse().unwrap(), Signal::KILL);
        eventually("its death", || !is_running(keeper.trim()));
        run(&start).says("started dev");
        run("call echo message=hi --session dev").prints("Echo: hi");
        run("stop dev").says("stopped");
        assert!(!Path::new(&address).exists());
    }
}

#[test]
fn a_session_keeps_a_remote_server_too() {
    for era in ["modern", "legacy"] {
        let home = Home::new();
        let (_server, url) = home.listen("serve --http 127.0.0.1:0");
        let session = Session::in_home(home, &format!("--protocol {era} --url {url}"));
        session
            .run("call summarize text=far --sampling-command cat")
            .prints("far");
        session
            .run("list tools --protocol 2024-11-05")
            .fails(4, "the session speaks 202");
    }
}

#[test]
fn the_screen_shows_the_other_callers_and_can_take_over() {
    for era in ERAS {
        let session = Session::start(era);
        let mut screen = Terminal::start(&session.0, &[]);
        screen
            .see("session · ")
            .press("dev\r")
            .see("Adds two numbers");
        session.run("call add a=1200 b=34").prints("1234");
        screen.see("#1000").see("1234");
        session.run("call bump").prints("1");
        screen.press("R");
        eventually("the restart", || {
            session.run("read demo://counter").out == r#"{"count":0}"#
        });
        screen.press("\r").see("a*").press("5\t6\r").see("12351");
        assert!(!screen.text().contains('⚠'), "{}", screen.text());
    }
}

#[test]
fn a_question_on_a_terminal_with_nobody_at_it_is_given_up() {
    let session = Session::start(ERAS[1]);
    let mut terminal = Terminal::start(
        &session.0,
        &words("call ask_name --timeout 1 --session dev"),
    );
    terminal.see("nobody answered within");
    assert_eq!(terminal.ends(), 0);
}

#[test]
fn every_command_in_the_guide_works() {
    let session = Session(Home::new());
    session.0.write("src/server.js", "");
    let guide = session.0.run("guide").out;
    assert!(guide.starts_with("---\nname: mcp-tui\n") && guide.len() < 4000);
    let commands: Vec<_> = guide
        .lines()
        .filter_map(|line| line.strip_prefix("mcp-tui "))
        .collect();
    assert!(commands.len() > 10);
    for command in commands {
        let ran = session.0.run(command);
        assert_eq!(ran.code, 0, "{command}: {ran:#?}");
    }
}

#[test]
fn the_screen_shows_broken_code_and_recovers_with_the_next_save() {
    let session = Session::watching(json!({}));
    let mut screen = Terminal::start(&session.0, &words("--session dev"));
    screen.see("echo");
    session
        .0
        .save(json!({"start": [{"err": "SyntaxError\n"}, {"exit": 1}]}));
    screen.see("stderr   SyntaxError");
    let tools = json!([{"name": "mended", "inputSchema": {"type": "object"}}]);
    session
        .0
        .save(json!({"tools/list": [{"result": {"tools": tools}}]}));
    screen.see("mended");
}

#[test]
fn an_answer_that_is_not_json_fails_only_its_own_call() {
    let out = r#"{"jsonrpc":"2.0","id":$ID,"result":{"x":NaN}}"#.to_owned() + "\n";
    let session = Session::watching(json!({"tools/call#1": [{"out": out}]}));
    session
        .run("call echo")
        .fails(4, "the server's answer is not JSON");
    session.run("call echo message=hi").prints("Echo: hi");
}

#[test]
fn starting_on_a_url_shakes_hands_once_and_logs_in_if_it_must() {
    let server = Mock::start(|asked, _| asked.usual());
    let _session = Session::start(&format!("--url {}/mcp", server.origin));
    assert_eq!(server.count("initialize"), 1);
    let (session, guarded) = (Session(Home::new()), issuer(|_| None));
    let start = format!("start dev --url {}/mcp", guarded.origin);
    session.0.run(&start).fails(3, "mcp-tui login");
    approving(&session.0, &start).0.says("started dev");
    assert_eq!(session.run("list tools").code, 0);
}
