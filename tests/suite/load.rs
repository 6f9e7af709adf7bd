//! `load`, by command and on the screen.

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, count};
#[cfg(unix)]
use crate::support::terminal::{Terminal, ctrl};
use crate::support::*;

fn calls_seen(home: &Home) -> Vec<Value> {
    let seen = home.read("seen");
    let lines = seen
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines
        .filter(|line| line["method"] == "tools/call")
        .map(|line| line["params"]["arguments"].clone())
        .collect()
}

fn slow(millis: u32) -> Value {
    json!({"tools/call": [{"sleep": millis}, saying("done")[0]]})
}

#[test]
fn our_count_is_the_servers_however_a_run_ends() {
    for (options, starts) in [
        ("", 1),
        ("--duration 0.3 --concurrency 1,16", 1),
        (
            "--requests 77 --connections 3 --concurrency 6 --warmup 0.1",
            3,
        ),
    ] {
        let home = Home::new();
        let report = home
            .script(&format!("load echo --json {options}"), json!({}))
            .json();
        let counted = report["calls"].as_u64().unwrap() + report["warmupCalls"].as_u64().unwrap();
        assert_eq!(counted as usize, calls_seen(&home).len(), "{options}");
        assert_eq!(home.read("seen").matches("started").count(), starts);
        assert!(
            !options.is_empty()
                || (report["calls"] == 100 && report["steps"][0]["concurrency"] == 1)
        );
    }
}

#[test]
fn at_a_rate_the_last_call_has_its_share_of_the_run_but_not_more_than_the_duration() {
    for (options, calls, most) in [
        ("--rate 10 --requests 3", 3, 10.0),
        ("--rate 0.01 --duration 0.2", 1, 5.0),
    ] {
        let report = Home::new()
            .script(&format!("load echo --json {options}"), json!({}))
            .json();
        assert_eq!(report["calls"], calls);
        let rate = report["perSecond"].as_f64().unwrap();
        assert!(rate > 0.01 && rate <= most, "{report}");
    }
}

#[test]
fn the_concurrency_is_really_reached() {
    // Nothing is answered until fifty calls have come.
    let answers: Vec<_> = (5..55)
        .map(|id| json!({"send": {"id": id, "result": {"content": []}}}))
        .collect();
    let script = json!({"tools/call": [], "tools/call#50": answers});
    let report = Home::new()
        .script(
            "load echo --json --concurrency 50 --requests 50 --timeout 20",
            script,
        )
        .json();
    assert_eq!(
        (&report["calls"], &report["errors"]),
        (&json!(50), &json!(0)),
        "{report}"
    );
}

#[test]
fn at_a_rate_a_queue_counts_as_latency_and_steps_show_where_it_turns_up() {
    let home = Home::new();
    let report = home
        .script(
            "load echo --json --rate 1000 --concurrency 1 --requests 20",
            slow(20),
        )
        .json();
    assert!(
        report["latencyMs"]["max"].as_f64().unwrap() > 350.0,
        "{report}"
    );
    home.script("load echo --concurrency 1,20 --requests 20", slow(20))
        .prints("latency turns up at 20 at once");
}

#[test]
fn errors_are_grouped_by_kind_with_a_masked_sample() {
    let server = Mock::start(|asked, earlier| {
        match (&*asked.what(), count(earlier, "tools/call") % 5) {
            ("tools/call", 0) => Answer::new(500, "text/plain", "overloaded"),
            ("tools/call", 1 | 2) => {
                let failed = json!({"isError": true, "content": [{"type": "text", "text": "bad key sk-live-4eC39HqLyjWDarjtT1zdp7dc"}]});
                Answer::new(200, "application/json", asked.result(failed))
            }
            _ => asked.usual(),
        }
    });
    let load = |options: &str| {
        Home::new().run(&format!(
            "load echo --force --url {}/mcp {options}",
            server.origin
        ))
    };
    load("")
        .prints("✗ 40 × isError: bad key [masked]")
        .prints("✗ 20 × HTTP 500: ");
    load("--max-error-rate 0.5").fails(6, "60% of the calls failed, over the limit of 50%");
    load("--max-error-rate 20% --allow-tool-errors").prints("HTTP 500");
}

#[test]
fn a_slow_p99_or_a_run_worse_than_its_baseline_gives_exit_6() {
    let home = Home::new();
    home.script("load echo --requests 3 --max-p99 10", slow(30))
        .fails(6, "over the limit of 10.0 ms");
    home.write(
        "slow.json",
        home.script("load echo --requests 3 --json", slow(500)).out,
    );
    home.script("load echo --baseline slow.json", json!({}))
        .prints("1 at once");
    home.write("fast.json", home.script("load echo --json", json!({})).out);
    home.script("load echo --requests 3 --baseline fast.json", slow(200))
        .fails(6, "the p50 is 2");
    home.script("load echo --concurrency 2 --baseline fast.json", json!({}))
        .fails(1, "another concurrency");
}

#[test]
fn rows_are_taken_in_turn_however_the_file_was_saved() {
    for rows in [
        "{\"message\":\"a,1\"}\n\n{\"message\":\"å\"}",
        "[\n {\"message\": \"a,1\"},\n {\"message\": \"å\"}\n]\n",
        "\u{feff}message\r\n\"a,1\"\r\nå\r\n",
        "message;other\na,1;\nå;\n;\n",
        "message;other\na,1;\n  \nå;\n",
        "message\na,1\nå\n",
        "sep=;\r\nmessage;other\r\na,1;\r\nå;\r\n",
    ] {
        let home = Home::new();
        home.write("rows", rows);
        home.script(
            "load echo message=replaced --rows rows --requests 3",
            json!({}),
        )
        .prints("1 at once");
        assert_eq!(
            calls_seen(&home),
            ["a,1", "å", "a,1"].map(|message| json!({"message": message})),
            "{rows}"
        );
    }
    let home = Home::new();
    home.write("rows", "{\"message\":\"a\"}\n{\"message\":2}");
    home.script("load echo --rows rows", json!({}))
        .fails(2, "row 2: ");
    assert!(calls_seen(&home).is_empty());
}

#[test]
fn each_user_of_a_flow_keeps_its_own_values_and_a_missed_expectation_is_an_error() {
    let home = Home::new();
    let calls = json!([
        {"name": "bump", "tool": "bump", "capture": {"count": ".content[0].text"}},
        {"name": "echo", "tool": "echo", "arguments": {"message": {"$var": "count"}}, "expect": {"jq": ".content[0].text | test(\"7[.]$\") | not"}},
    ]);
    home.write(
        "flow.json",
        json!({"version": 2, "calls": calls}).to_string(),
    );
    let report = home
        .run("load --calls flow.json --concurrency 4 --requests 40 --json --demo")
        .json();
    assert_eq!(report["byCall"][0]["errors"], 0);
    assert_eq!(report["errorKinds"][0]["kind"], "echo is not as expected");
    assert_eq!(report["errors"], 2, "{report}");
}

#[test]
fn a_destructive_tool_needs_consent() {
    let home = Home::new();
    home.run("load reset --demo")
        .fails(2, "may destroy something");
    home.run("load reset --demo --yes").prints("100");
}

#[test]
fn a_silent_call_times_out_and_a_crash_ends_the_run_with_its_report() {
    let home = Home::new();
    home.script(
        "load echo --requests 3 --timeout 1",
        json!({"tools/call#2": []}),
    )
    .prints("1 × timeout");
    let ran = home.script(
        "load echo --json",
        json!({"tools/call#5": [{"err": "out of memory\n"}, {"exit": 1}]}),
    );
    assert!(
        ran.fails(4, "out of memory").json()["calls"]
            .as_u64()
            .unwrap()
            >= 4
    );
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_live_charts_and_ctrl_c_the_report_so_far() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home, &words("load add a=1 b=2 --duration 600 --demo"));
    terminal
        .see("calls/s, over")
        .see("█")
        .press(&ctrl('c'))
        .see("stopped early")
        .see("calls that took up to");
    assert_eq!(terminal.ends(), 130);
}

#[cfg(unix)]
#[test]
fn the_screen_puts_a_forms_call_under_load() {
    let home = Home::new();
    let mut screen = Terminal::start(&home, &with_script("", &json!({})));
    screen
        .see("echo")
        .press("\r")
        .press("hi")
        .see(r#"{"message":"hi"}"#)
        .choose("many calls");
    screen
        .see("Load on echo")
        .press("1,4\t600\r")
        .see("calls/s, over")
        .press(&ctrl('c'))
        .see("stopped");
    assert_eq!(calls_seen(&home)[0], json!({"message": "hi"}));
}
