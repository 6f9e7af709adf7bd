//! The commands on the demo, their arguments, output and exit codes.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::support::*;

#[test]
fn every_command_works_in_both_eras_on_stdio_and_http() {
    let home = Home::new();
    let (_server, url) = home.listen("serve --http 127.0.0.1:0");
    for target in ["--demo", &format!("--url {url}")] {
        for era in ["legacy", "modern"] {
            for (line, printed) in [
                ("list templates", "demo://greeting/{name}"),
                ("call add a=2 b=40", "42"),
                (
                    "call report seconds=0 ask_title=true --elicit accept",
                    "is ready",
                ),
                ("call ask_name --elicit accept", "Hello, world!"),
                ("call list_roots --root .", "file://"),
                (
                    "prompt happy action=clap",
                    "user: If you're happy and you know it, clap!",
                ),
                ("read demo://greeting/you", "Hello, you!"),
                ("send prompts/list", r#""name":"happy""#),
                ("info", "completions"),
                ("check", "broken: 0 MUST, 0 SHOULD"),
            ] {
                assert_eq!(
                    home.run(&format!("{line} --protocol {era} {target}"))
                        .prints(printed)
                        .err,
                    "",
                    "{line}"
                );
            }
        }
    }
}

#[test]
fn arguments_are_typed_by_the_schema_and_sent_as_written() {
    let home = Home::new();
    home.write("note.txt", "two\nlines");
    let properties = json!({"zip": {"type": "string"}, "id": {"type": "integer"}, "n": {}, "note": {"type": "string"}, "to": {"properties": {"at": {"type": "number"}}}});
    let script = json!({"tools/list": [{"result": {"tools": [{"name": "t", "inputSchema": {"type": "object", "properties": properties}}]}}]});
    home.script(
        r#"call t --args '{"zip":"x"}' zip=00420 id=9007199254740993 n:=-0.50 note@note.txt to.at=2e3 --meta trace=7"#,
        script,
    )
    .prints("Echo");
    assert!(home.read("seen").contains(
        r#""arguments":{"zip":"00420","id":9007199254740993,"n":-0.50,"note":"two\nlines","to":{"at":2e3}}"#
    ));
    assert!(home.read("seen").contains(r#""trace":7"#));
}

#[test]
fn arguments_that_break_the_schema_are_sent_only_by_force() {
    let home = Home::new();
    home.run("call add a=two --demo")
        .fails(2, r#"a: "two" is not of type "number""#)
        .says("b: required");
    home.script("call echo mesage=x", json!({}))
        .fails(2, "did you mean message?");
    assert!(!home.read("seen").contains("tools/call"));
    home.run("call add a=two --force --demo")
        .fails(5, "a and b must be numbers");
}

#[test]
fn a_mistyped_tool_is_still_called_and_gets_a_suggestion() {
    Home::new()
        .run("call ehco --demo")
        .fails(5, "there is no tool ehco")
        .says("did you mean echo?");
}

#[test]
fn output_is_what_a_program_would_want() {
    let call = |options: &str, result: &str| {
        let answer = format!("{{\"jsonrpc\":\"2.0\",\"id\":$ID,\"result\":{result}}}\n");
        Home::new()
            .script(
                &format!("call echo {options}"),
                json!({"tools/call": [{"out": answer}]}),
            )
            .out
    };
    let (text, image) = (
        r#"{"type":"text","text":"a\u001b"}"#,
        r#"{"type":"image","data":"AA==","mimeType":"image/png"}"#,
    );
    let mixed = format!(r#"{{"content": [{text},{image}],"n":1e400}}"#);
    assert_eq!(
        call("", &format!(r#"{{"content":[{text},{text}]}}"#)),
        "a\x1b\na\x1b\n"
    );
    assert_eq!(
        call("", &format!(r#"{{"content":[{image}]}}"#)),
        format!("{image}\n")
    );
    assert_eq!(call("", &mixed), format!("{mixed}\n"));
    assert_eq!(
        call("", r#"{"content":[],"structuredContent":{"n":1.50}}"#),
        "{\"n\":1.50}\n"
    );
    assert_eq!(call("--jq .content[].type", &mixed), "text\nimage\n");
    assert_eq!(call("--json --jq .content[0].type", &mixed), "\"text\"\n");
}

#[test]
fn a_binary_block_is_decoded_into_the_output_file_and_a_failure_leaves_it_alone() {
    let home = Home::new();
    home.run("call picture --output sun.png --demo").prints("");
    home.run("call fail --output sun.png --demo")
        .fails(5, "always fails");
    assert!(
        std::fs::read(home.path("sun.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn progress_keeps_a_timeout_at_bay_only_so_long() {
    Home::new()
        .script("call echo --timeout 2", json!({"tools/call": []}))
        .fails(4, "timed out after 2.0 s waiting for tools/call");
    Home::new()
        .run("call slow steps=9999 step_ms=5 --timeout 1.5 --demo")
        .fails(4, "timed out after 15.0 s");
}

#[test]
fn without_a_terminal_an_elicitation_is_declined_and_the_screen_refuses() {
    Home::new()
        .run("call ask_name --demo")
        .prints("You chose to decline")
        .says("--elicit");
    Home::new()
        .run("--demo")
        .fails(2, "use a command such as list");
}

#[test]
fn a_capability_can_be_withheld() {
    Home::new()
        .run("call ask_name --without elicitation --demo")
        .fails(5, "needs a client with elicitation");
    Home::new()
        .run("call report --without tasks --demo")
        .prints("takes no tasks");
}

#[cfg(unix)]
#[test]
fn a_sampling_command_reads_the_request_and_answers() {
    for era in ["legacy", "modern"] {
        let run = |command: &str| {
            Home::new().run(&format!(
                "call summarize text=tides --protocol {era} --sampling-command '{command}' --demo"
            ))
        };
        run("grep -o tides").prints("The model said: tides");
        run("false").fails(5, "the sampling command failed: it exited with status 1");
    }
    Home::new()
        .run("call summarize text=tides --sampling-command 'sleep 60' --timeout 2 --demo")
        .fails(4, "waiting for the sampling command");
}

#[test]
fn listen_prints_updates_and_ends_quietly_on_a_closed_pipe() {
    let home = Home::new();
    let (_server, url) = home.listen("serve --http 127.0.0.1:0");
    let mut listener = Background(
        home.command(&words(&format!("listen demo://counter --url {url}")))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let (mut stdout, mut stderr, mut start) = (
        listener.0.stdout.take().unwrap(),
        listener.0.stderr.take().unwrap(),
        [0; 60],
    );
    stderr.read_exact(&mut start[..9]).unwrap();
    home.run(&format!("call bump --url {url}")).prints("1");
    stdout.read_exact(&mut start).unwrap();
    assert!(String::from_utf8_lossy(&start).contains("notifications/resources/updated"));
    drop(stdout);
    home.run(&format!("call bump --url {url}")).prints("2");
    assert_eq!(listener.0.wait().unwrap().code(), Some(0));
}

#[test]
fn listen_goes_on_after_its_server_has_come_back() {
    let home = Home::new();
    let (server, url) = home.listen("serve --http 127.0.0.1:0");
    let mut command = home.command(&words(&format!(
        "listen demo://counter --url {url} --record r.jsonl -o heard"
    )));
    let _listener = Background(command.stderr(Stdio::null()).spawn().unwrap());
    let acknowledgements = || {
        home.read("r.jsonl")
            .matches("subscriptions/acknowledged")
            .count()
    };
    eventually("the subscriptions", || acknowledgements() == 2);
    drop(server);
    eventually("the loss", || {
        home.read("r.jsonl").contains(r#""event":"lost""#)
    });
    let _server = home.listen(&format!("serve --http {}", url.split('/').nth(2).unwrap()));
    eventually("their renewal", || acknowledgements() == 4);
    home.run(&format!("call bump --url {url}")).prints("1");
    eventually("the update", || {
        home.read("heard")
            .contains("notifications/resources/updated")
    });
}

#[test]
fn a_closed_pipe_hides_no_failure() {
    let home = Home::new();
    home.write(
        "calls.json",
        r#"{"version":1,"calls":[{"tool":"echo","arguments":{"message":"a"}},{"tool":"fail"}]}"#,
    );
    for (line, code) in [
        ("test calls.json", 6),
        ("call fail --json", 5),
        ("list tools", 0),
    ] {
        let (_, closed) = std::io::pipe()
            .map(|(reader, writer)| (drop(reader), writer))
            .unwrap();
        assert_eq!(
            Ran::of(
                home.command(&words(&format!("{line} --demo")))
                    .stdout(closed)
            )
            .code,
            code,
            "{line}"
        );
    }
}

#[test]
fn saved_calls_are_run_against_their_expectations() {
    let home = Home::new();
    let calls = json!([
        {"name": "sum", "tool": "add", "arguments": {"a": 1, "b": 2}, "expect": {"jq": ".content[0].text == \"4\""}},
        {"name": "refusal", "tool": "fail", "expect": {"error": "always"}},
        {"name": "hurry", "tool": "slow", "arguments": {"steps": 1, "step_ms": 50}, "expect": {"maxMs": 1}},
        {"name": "secret", "tool": "echo", "arguments": {"message": {"$env": "UNSET_ONE"}}}
    ]);
    home.write(
        "calls.json",
        json!({"version": 1, "calls": calls}).to_string(),
    );
    let ran = home.run("test calls.json --junit report.xml --demo");
    assert_eq!(ran.code, 6);
    for line in [
        "✗ sum",
        r#"got "3""#,
        "✓ refusal",
        "within 1 ms",
        "UNSET_ONE is not set",
        "1 passed, 3 failed",
    ] {
        assert!(ran.out.contains(line), "{line} in {ran:#?}");
    }
    assert!(home.read("report.xml").contains(r#"failures="3""#));
    home.write(
        "calls.json",
        r#"{"version":1,"calls":[{"tool":"add","expect":{"qj":"false"}}]}"#,
    );
    home.run("test calls.json --demo")
        .fails(1, "call 1: unknown key \"qj\"; did you mean jq?");
}

#[test]
fn completions_and_the_man_page_know_every_command() {
    for line in [
        "completions bash",
        "completions zsh",
        "completions fish",
        "man",
    ] {
        Home::new().run(line).prints("logout").prints("junit");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_ends_even_a_filter_that_never_does() {
    let home = Home::new();
    let mut call = Background(
        home.command(&with_script(
            "call echo --jq 'range(15000), last(repeat(1))'",
            &json!({}),
        ))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap(),
    );
    call.0
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0; 2])
        .unwrap();
    signal(call.0.id(), rustix::process::Signal::TERM);
    assert_eq!(call.0.wait().unwrap().code(), Some(143));
}

#[test]
fn a_filter_that_recurses_without_end_fails_by_itself() {
    let (home, endless) = (Home::new(), "def f: 1 + f; f");
    home.run(&format!("info --jq '{endless}' --demo"))
        .fails(1, "--jq: the filter recurses too deeply");
    let call = |name, jq| json!({"name": name, "tool": "add", "arguments": {"a": 1, "b": 2}, "expect": {"jq": jq}});
    home.write(
        "calls.json",
        json!({"version": 1, "calls": [call("endless", endless), call("next", "true")]})
            .to_string(),
    );
    let ran = home.run("test calls.json --demo");
    assert!(
        ran.code == 6 && ran.out.contains("recurses too deeply") && ran.out.contains("✓ next"),
        "{ran:#?}"
    );
}

#[test]
fn a_filter_may_recurse_deeply_and_read_variables() {
    let line = words(
        "info --jq 'def f: if . == 0 then 0 else 1 + (. - 1 | f) end; $ENV.DEPTH | tonumber | f' --demo",
    );
    Ran::of(Home::new().command(&line).env("DEPTH", "10000")).prints("10000\n");
}

#[cfg(unix)]
#[test]
fn at_a_terminal_a_command_asks_and_shows_progress() {
    let home = Home::new();
    let mut screen = terminal::Terminal::start(&home, &words("call ask_name --demo"));
    screen
        .see("Who is there?")
        .see("[world]")
        .press("Ada\r")
        .see("happy, curious")
        .press("sad\r")
        .see("is not one of")
        .press("\r");
    screen
        .see(r#"Send {"name":"Ada"}?"#)
        .press("y\r")
        .see("Hello, Ada!");
    terminal::Terminal::start(&home, &words("call slow steps=999 step_ms=5 --demo"))
        .see("/999 step");
}

#[test]
fn brief_help_fits_forty_lines() {
    let home = Home::new();
    for line in ["-h", "call -h", "list -h", "check -h", "tap -h"] {
        let lines = home.run(line).out.lines().count();
        assert!((10..=40).contains(&lines), "{line}: {lines}");
    }
}

#[test]
fn rows_are_printed_as_csv_and_anything_else_is_refused() {
    let home = Home::new();
    let ran = home.run("call find_trains to=Bergen --csv --demo");
    assert_eq!(ran.out.lines().count(), 13);
    assert_eq!(
        ran.out.lines().nth(1),
        Some(r#"601,"Bergen Express","05:00",249,0,true"#)
    );
    let printed = |text: &str| {
        let result = json!({"content": [{"type": "text", "text": text}]});
        home.script(
            "call echo message=x --csv",
            json!({"tools/call": [{"result": result}]}),
        )
    };
    printed("Found:\n\n|n|\n|-|\n|-3|").prints("\"n\"\r\n\"-3\"\r\n");
    printed(r#"{"total":0,"issues":[]}"#).prints("");
    printed("Echo: hi").fails(1, "no list of like objects");
    printed(r#"{"issues":[],"warnings":[{"a":1}]}"#).fails(1, "several lists (.issues, .warnings)");
    printed(r#"{"names":["a"],"errors":[]}"#).fails(1, "several lists");
    home.run("call add a=1 b=2 --csv --demo")
        .fails(1, "no list of like objects");
}

#[test]
fn every_command_takes_a_bare_url_unless_another_server_is_given() {
    let home = Home::new();
    let (_server, url) = home.listen("serve --listen 127.0.0.1:0");
    home.run(&format!("call add a=2 b=40 {url}")).prints("42");
    home.write(
        "contract.json",
        home.run(&format!("describe --json {url}")).out,
    );
    home.run(&format!("diff contract.json {url}"))
        .prints("no changes");
    home.run(&format!("fuzz add --requests 2 {url}"))
        .prints("add");
    home.script("read a://b extra", json!({}))
        .fails(2, "unexpected argument 'extra'");
    home.run(&format!("logout {url} --demo"))
        .fails(2, "cannot be used with");
}

#[test]
fn an_option_that_cannot_apply_is_named() {
    let home = Home::new();
    home.run("call add a=1 b=1 --insecure --demo")
        .prints("2")
        .says("do nothing for a server");
    home.run("call add --task --as codex --demo")
        .fails(2, "cannot be used with");
}

#[test]
fn a_tool_that_asks_in_the_older_way_is_told_the_option_for_that() {
    let discovered =
        json!({"resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {}});
    let error = json!({"code": -32600, "message": "Cannot send 'elicitation/create'"});
    let script =
        json!({"server/discover": [{"result": discovered}], "tools/call": [{"error": error}]});
    Home::new()
        .script("call echo", script)
        .fails(5, "try --protocol legacy");
}
