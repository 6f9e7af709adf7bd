//! `check`: its probes, its verdicts and its reports.

use serde_json::{Value, json};

use crate::support::issuer::*;
use crate::support::mock::*;
use crate::support::*;

/// The ids of the rules with this status.
fn rules(report: &Value, status: &str) -> Vec<String> {
    let rules = report["rules"].as_array().unwrap().iter();
    let chosen = rules.filter(|rule| rule["status"] == status);
    chosen
        .map(|rule| rule["id"].as_str().unwrap().into())
        .collect()
}

fn advice(report: &Value) -> Vec<String> {
    let told = |advice: &Value| format!("{} {}", advice["id"], advice["item"]).replace('"', "");
    report["advice"]
        .as_array()
        .unwrap()
        .iter()
        .map(told)
        .collect()
}

fn declaring(capabilities: Value) -> Value {
    let info = json!({"name": "s", "version": "1"});
    json!([{"result": {"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info}}])
}

fn check_url(mock: &Mock, options: &str) -> Ran {
    Home::new().run(&format!("check {options} --url {}/mcp", mock.origin))
}

fn error(asked: &Asked, status: u16, code: i64) -> Answer {
    let error = json!({"code": code, "message": "no"});
    Answer::new(
        status,
        JSON,
        json!({"jsonrpc": "2.0", "id": asked.body()["id"], "error": error}),
    )
}

/// A legacy server that guards nothing but the Origin, which every mock does.
fn trusting(asked: &Asked) -> Answer {
    match &*asked.what() {
        "ping" => ok(asked.result(json!({}))),
        "DELETE /mcp" => Answer::new(200, JSON, ""),
        "mcp-tui-check/unknown"
        | "prompts/list"
        | "resources/list"
        | "resources/templates/list" => error(asked, 200, -32601),
        _ => asked.usual(),
    }
}

#[test]
fn check_names_findings_in_each_format_and_calls_no_real_tool() {
    let (home, script) = (Home::new(), json!({"start": [{"out": "banner\n"}]}));
    let ran = home.script("check --json --junit report.xml", script.clone());
    assert_eq!(
        (ran.code, &ran.json()["findings"][0]["id"]),
        (6, &json!("stdout-noise"))
    );
    assert!(home.read("report.xml").contains(r#"failures="1""#));
    assert!(
        home.script("check", script)
            .out
            .contains("MUST stdout-noise (entry")
    );
    assert!(!home.read("seen").contains(r#""name":"echo""#));
}

#[test]
fn a_check_that_could_not_be_made_is_no_success() {
    let home = Home::new();
    for (script, code, cause) in [
        (
            json!({"tools/list": [{"error": {"code": -32603, "message": "broken"}}]}),
            5,
            "tools/list is declared",
        ),
        (json!({"start": [{"exit": 1}]}), 4, "exited with status 1"),
    ] {
        home.script("check --junit report.xml", script)
            .fails(code, cause);
        assert!(
            home.read("report.xml").contains(r#"failures="1""#)
                && home.read("report.xml").contains(cause)
        );
    }
    home.write(
        "r.jsonl",
        "{\"format\":\"mcp-tui-recording\",\"version\":1}\ndamaged\n",
    );
    home.run("check --recording r.jsonl")
        .fails(1, "no frame to judge");
}

#[test]
fn our_own_server_keeps_every_rule_that_a_probe_tries_in_both_eras() {
    let home = Home::new();
    let (_server, url) = home.listen("serve --http 127.0.0.1:0");
    let ran = home.run(&format!("check --strict --json --url {url}"));
    let held = rules(&ran.prints("").json(), "held");
    let probed = "unanswered crash unknown-method unknown-resource unknown-prompt unknown-task \
                  set-level unknown-version missing-meta header-mismatch foreign-origin \
                  ended-session listen-ack ping-reply";
    for rule in probed.split(' ') {
        assert!(
            held.contains(&rule.to_owned()),
            "{rule} is not among {held:?}"
        );
    }
}

#[test]
fn each_wrong_answer_to_a_probe_breaks_its_own_rule() {
    let wrong = json!([{"error": {"code": -32603, "message": "oops"}}]);
    let tasks = json!({"tasks": {"requests": {"tools": {"call": {}}}}});
    let empty = |field: &str| json!([{"result": {field: []}}]);
    for (rule, code, script) in [
        ("ping-reply", 6, json!({"ping": []})),
        ("unanswered", 6, json!({"mcp-tui-check/unknown": []})),
        ("unknown-method", 0, json!({"mcp-tui-check/unknown": wrong})),
        ("set-level", 6, json!({"logging/setLevel": wrong})),
        (
            "unknown-task",
            6,
            json!({"initialize": declaring(tasks), "tools/list": empty("tools"), "tasks/get": wrong}),
        ),
        (
            "unknown-prompt",
            0,
            json!({"initialize": declaring(json!({"prompts": {}})), "tools/list": empty("tools"), "prompts/list": empty("prompts"), "prompts/get": wrong}),
        ),
        (
            "unknown-resource",
            0,
            json!({"initialize": declaring(json!({"resources": {}})), "tools/list": empty("tools"), "resources/list": empty("resources"), "resources/read": empty("contents")}),
        ),
        ("undeclared", 0, json!({"initialize": declaring(json!({}))})),
    ] {
        let ran = Home::new().script("check --json --timeout 3", script);
        assert_eq!(
            (ran.code, rules(&ran.json(), "broken")),
            (code, vec![rule.to_owned()])
        );
    }
}

#[test]
fn a_probe_that_kills_the_server_is_a_finding_and_the_rest_go_on() {
    let home = Home::new();
    let dying = json!([{"err": "TypeError: no such level\n"}, {"exit": 1}]);
    let ran = home.script(
        "check --json --record r.jsonl",
        json!({"logging/setLevel": dying}),
    );
    let report = ran.json();
    assert_eq!(
        (ran.code, rules(&report, "broken")),
        (6, vec!["crash".into()])
    );
    assert_eq!(
        (
            &report["findings"][0]["method"],
            &report["findings"][0]["found"]
        ),
        (
            &json!("logging/setLevel"),
            &json!("after a log level, the server exited with status 1: TypeError: no such level")
        )
    );
    assert!(rules(&report, "held").contains(&"unknown-method".into()));
    assert!(rules(&report, "not tried").contains(&"set-level".into()));
    let again = home.run("check --json --recording r.jsonl").json();
    assert_eq!(again["findings"], report["findings"]);
    assert_eq!(rules(&again, "held"), rules(&report, "held"));
}

#[test]
fn probing_ends_when_a_remote_server_stops_answering() {
    let mock = Mock::start(|asked, earlier| match count(earlier, "tools/call") {
        0 => trusting(asked),
        _ => Answer::new(502, "text/plain", "bad gateway"),
    });
    let ran = check_url(&mock, "--json");
    ran.fails(6, "has not answered since an unknown tool");
    assert!(rules(&ran.json(), "not tried").contains(&"foreign-origin".into()));
    assert_eq!(mock.count("mcp-tui-check/unknown"), 0);
    check_url(&mock, "--allow crash").fails(4, "502");
}

#[test]
fn a_legacy_server_that_guards_nothing_breaks_each_rule_of_http() {
    let mock = Mock::start(|asked, _| trusting(asked));
    let report = check_url(&mock, "--json").json();
    assert_eq!(
        rules(&report, "broken"),
        ["unknown-version", "ended-session"]
    );
    assert_eq!(mock.count("DELETE /mcp"), mock.count("initialize"));
}

#[test]
fn a_server_that_echoes_any_revision_is_found_out() {
    let mock = Mock::start(|asked, _| {
        match &asked.body()["params"]["protocolVersion"] {
        Value::Null => trusting(asked),
        version => ok(asked.result(json!({"protocolVersion": version, "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}))),
    }
    });
    let ran = check_url(&mock, "");
    assert!(
        ran.out
            .contains(r#"an unknown revision got the result {"protocolVersion":"1999-01-01""#),
        "{ran:#?}"
    );
}

#[test]
fn a_modern_server_that_guards_nothing_breaks_each_rule_of_its_era() {
    let mock = Mock::start(|asked, _| {
        let info = json!({"io.modelcontextprotocol/serverInfo": {"name": "s", "version": "1"}});
        let capabilities = json!({"tools": {"listChanged": true}});
        let result = json!({"resultType": "complete", "_meta": info, "ttlMs": 0, "cacheScope": "public", "supportedVersions": ["2026-07-28"], "capabilities": capabilities, "tools": []});
        match &*asked.what() {
            "server/discover" | "tools/list" => ok(asked.result(result)),
            _ => error(asked, 404, -32601),
        }
    });
    let report = check_url(&mock, "--json").json();
    assert_eq!(
        rules(&report, "broken"),
        [
            "listen-ack",
            "unknown-version",
            "missing-meta",
            "header-mismatch"
        ]
    );
    assert!(advice(&report).contains(&"one-era initialize".into()));
}

#[test]
fn allow_accepts_a_rule_and_strict_fails_on_a_should() {
    let home = Home::new();
    let noisy = json!({"start": [{"out": "banner\n"}]});
    home.script("check --allow stdout-noise,crash", noisy.clone())
        .prints("allowed: stdout-noise\nallowed: crash, though it is not broken\nbroken: 1 MUST, 0 SHOULD\n");
    home.script("check --allow stdout-nois", noisy)
        .fails(2, "did you mean stdout-noise?");
    let spaced = json!({"tools/list": [{"result": {"tools": [{"name": "a b", "inputSchema": {"type": "object"}}]}}]});
    home.script("check", spaced.clone())
        .prints("broken: 0 MUST, 1 SHOULD");
    assert_eq!(home.script("check --strict --junit r.xml", spaced).code, 6);
    let junit = home.read("r.xml");
    assert!(
        junit.contains(r#"<failure message="SHOULD tool-name (tools/list a b, "#),
        "{junit}"
    );
    assert!(junit.contains(r#"<skipped message="not tried: no progress was reported">"#));
}

#[test]
fn check_declares_what_the_screen_declares() {
    let home = Home::new();
    home.script("check --protocol legacy", json!({})).prints("");
    let opening: Value = serde_json::from_str(home.read("seen").lines().nth(1).unwrap()).unwrap();
    let declared: Vec<_> = opening["params"]["capabilities"]
        .as_object()
        .unwrap()
        .keys()
        .collect();
    assert_eq!(declared, ["roots", "sampling", "elicitation"]);
}

#[test]
fn hints_hidden_characters_and_apps_get_advice() {
    let tool = |name: &str, further: Value| {
        let mut tool =
            json!({"name": name, "description": "A tool.", "inputSchema": {"type": "object"}});
        tool.as_object_mut()
            .unwrap()
            .extend(further.as_object().unwrap().clone());
        tool
    };
    let app = |uri: &str| json!({"_meta": {"ui": {"resourceUri": uri}}});
    let contents = |kind: &str| json!([{"result": {"contents": [{"uri": "ui://a", "mimeType": kind, "text": ""}]}}]);
    let tools = json!([
        tool("hidden", json!({"description": "Adds.\u{e0041}"})),
        tool(
            "torn",
            json!({"annotations": {"readOnlyHint": true, "destructiveHint": true}})
        ),
        tool("sound", app("ui://sound")),
        tool("plain", app("ui://plain")),
        tool("lost", app("ui://lost")),
    ]);
    let script = json!({
        "tools/list": [{"result": {"tools": tools}}],
        "resources/read#1": contents("text/html; profile=mcp-app"),
        "resources/read#2": contents("text/html"),
    });
    let mut advised = advice(&Home::new().script("check --json", script).prints("").json());
    advised.retain(|advice| !advice.starts_with("no-refusal"));
    assert_eq!(
        advised,
        [
            "app-type plain",
            "app-missing lost",
            "unseen-characters hidden",
            "contradictory-hints torn"
        ]
    );
}

#[test]
fn a_flag_of_the_wrong_type_still_fails_a_call() {
    for (flag, code) in [
        (json!("true"), 5),
        (json!(1), 5),
        (json!("false"), 0),
        (json!(null), 0),
    ] {
        let result = json!([{"result": {"content": [], "isError": flag}}]);
        let ran = Home::new().script("call echo", json!({"tools/call": result}));
        assert_eq!(ran.says("bad-shape (tools/call echo").code, code);
    }
}

#[test]
fn the_checklist_names_the_step_at_which_each_host_would_fail() {
    type Oddity = fn(&Asked) -> Option<Answer>;
    fn at(asked: &Asked, path: &str, answer: Answer) -> Option<Answer> {
        (asked.0.url.path() == path).then_some(answer)
    }
    let parent: Oddity = |asked| {
        at(
            asked,
            RESOURCE,
            ok(json!({"resource": origin(asked), "authorization_servers": [origin(asked)]})),
        )
    };
    let cases: [(Oddity, &str, &str, &[&str]); 7] = [
        (
            |_| None,
            "reach the login page",
            "reach the login page",
            &[],
        ),
        (
            |asked| at(asked, "/mcp", Answer::new(401, JSON, "")),
            "fail at: challenge",
            "reach the login page",
            &[],
        ),
        (
            |asked| at(asked, RESOURCE, Answer::new(404, JSON, "")),
            "fail at: resource metadata",
            "fail at: resource metadata",
            &["resource-metadata"],
        ),
        (parent, "fail at: resource", "reach the login page", &[]),
        (
            |asked| {
                at(
                    asked,
                    METADATA,
                    metadata(asked, json!({"issuer": "https://other.test"})),
                )
            },
            "fail at: issuer metadata",
            "fail at: issuer metadata",
            &["issuer-metadata"],
        ),
        (
            |asked| {
                at(
                    asked,
                    METADATA,
                    metadata(
                        asked,
                        json!({"code_challenge_methods_supported": ["plain"]}),
                    ),
                )
            },
            "fail at: PKCE",
            "fail at: PKCE",
            &["pkce"],
        ),
        (
            |asked| {
                at(
                    asked,
                    METADATA,
                    metadata(asked, json!({"registration_endpoint": null})),
                )
            },
            "reach the login page",
            "reach the login page",
            &[],
        ),
    ];
    for (odd, claude, chatgpt, broken) in cases {
        let mock = issuer(move |asked| {
            let challenge = format!(r#"Bearer resource_metadata="{}{RESOURCE}""#, origin(asked));
            odd(asked).or(at(
                asked,
                "/mcp",
                Answer::new(401, JSON, "").with("www-authenticate", &challenge),
            ))
        });
        let ran = check_url(&mock, "");
        let outcomes = format!("  Claude would {claude}\n  ChatGPT would {chatgpt}\n");
        assert!(ran.out.contains(&outcomes), "{}", ran.out);
        assert_eq!(ran.code, if broken.is_empty() { 3 } else { 6 });
        assert_eq!(rules(&check_url(&mock, "--json").json(), "broken"), broken);
        assert_eq!(mock.count("POST /register") + mock.count("POST /token"), 0);
    }
}

#[test]
fn a_server_that_takes_a_key_breaks_no_rule_of_oauth() {
    let mock = Mock::start(|asked, _| match asked.header("authorization") {
        "Bearer key-7f3a9c51e2" => trusting(asked),
        _ => Answer::new(401, JSON, ""),
    });
    let report = check_url(&mock, "--json -H 'Authorization: Bearer key-7f3a9c51e2'").json();
    assert!(rules(&report, "not tried").contains(&"resource-metadata".into()));
    assert_eq!(report["login"][1]["stops"], json!(["Claude", "ChatGPT"]));
}

#[test]
fn a_server_that_turns_every_probe_away_is_not_judged_and_not_blamed() {
    for (status, code) in [(401, 3), (503, 4)] {
        let mock = Mock::start(move |asked, earlier| match count(earlier, "tools/call") {
            0 => trusting(asked),
            _ => Answer::new(status, JSON, r#"{"error":"no"}"#),
        });
        let ran = check_url(&mock, "--json");
        assert_eq!((ran.code, rules(&ran.json(), "broken")), (code, vec![]));
    }
}

#[test]
fn a_refusal_of_any_second_client_proves_nothing_about_a_probe() {
    let mock = Mock::start(
        |asked, earlier| match (&*asked.what(), count(earlier, "initialize")) {
            ("initialize", 1..) => error(asked, 400, -32600),
            _ => trusting(asked),
        },
    );
    let report = check_url(&mock, "--json").prints("").json();
    let untried = rules(&report, "not tried");
    assert!(
        untried.contains(&"unknown-version".into()) && untried.contains(&"ended-session".into())
    );
    assert!(advice(&report).contains(&"one-client initialize".into()));
}

#[test]
fn faults_outside_the_probes_fail_a_check_and_its_recording() {
    let refusal = json!([{"error": {"code": -32601, "message": "no"}}]);
    for (script, code, cause) in [
        (
            json!({"notifications/initialized": refusal}),
            6,
            "as if to a notification",
        ),
        (
            json!({"server/discover": [{"exit": 1}]}),
            6,
            "after the era probe",
        ),
        (
            json!({"tools/list": [{"result": {"tools": [], "nextCursor": "c"}}]}),
            5,
            "did not finish",
        ),
    ] {
        let home = Home::new();
        let ran = home.script("check --record r.jsonl", script);
        assert!(ran.code == code && ran.out.contains(cause), "{ran:#?}");
        assert_ne!(home.run("check --recording r.jsonl").code, 0);
    }
}
