//! Making flows of calls, and choosing what a call needs. `tests/suite/flows.rs` runs them.

use serde_json::{Value, json};

use super::*;
use crate::json::Encode;
use crate::protocol::ListKind;
use crate::workbench::Sending;

fn made(tool: &str, arguments: Value, result: Value) -> Made {
    let (item, arguments) = (Item::unlisted(ListKind::Tools, tool), arguments.to_json());
    let call = Call::of_item(&item, arguments.view());
    Made {
        sending: Sending {
            server: 0,
            item,
            call,
            arguments,
            expect: None,
        },
        answers: Vec::new(),
        result: result.to_json(),
        has_failed: false,
    }
}

fn saying(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn flow_of(made: &[Made]) -> Vec<SavedCall> {
    from_calls(made, &Secrets::default())
}

#[test]
fn a_value_is_captured_wherever_a_result_has_it() {
    let link = json!({"content": [{"type": "resource_link", "name": "n", "uri": "note://7/a"}]});
    for (result, value, filter) in [
        (
            json!({"structuredContent": {"rows": [{"id": 7}]}}),
            json!(7),
            ".structuredContent.rows[0].id",
        ),
        (
            json!({"structuredContent": {"number": 7}}),
            json!("7"),
            ".structuredContent.number | tostring",
        ),
        (
            saying(r#"[{"id": "a"}]"#),
            json!("a"),
            ".content[0].text | fromjson | .[0].id",
        ),
        (
            saying(r#"Made "a bug" as PROJ-7."#),
            json!("PROJ-7"),
            r#".content[0].text | capture("\\bas (?<value>[\\w\\-]*\\w)").value"#,
        ),
        (link, json!("note://7/a"), ".content[0].uri"),
        (
            json!({"structuredContent": {"url": "https://x.test/7"}}),
            json!(7),
            r#".structuredContent.url | split("/")[-1] | tonumber"#,
        ),
        (
            json!({"structuredContent": {"n-3344": {}}}),
            json!("n-3344"),
            ".structuredContent | keys_unsorted[0]",
        ),
    ] {
        let calls = flow_of(&[
            made("create", json!({}), result),
            made("close", json!({"issueId": value}), json!({})),
        ]);
        assert_eq!(
            calls[0].capture,
            [("issue_id".to_owned(), filter.to_owned())]
        );
        assert_eq!(
            calls[1].arguments.to_string(),
            r#"{"issueId":{"$var":"issue_id"}}"#
        );
    }
}

#[test]
fn what_was_typed_or_is_equal_by_chance_stays_as_it_is() {
    let echo = json!({"structuredContent": {"title": "Release 2", "count": 1, "state": "open"}});
    let again = json!({"title": "Release 2", "limit": 1, "id": 1, "state": "open"});
    let calls = flow_of(&[
        made("create", json!({"title": "Release 2"}), echo),
        made("find", again.clone(), json!({})),
    ]);
    assert_eq!(
        (&calls[0].capture, &calls[1].arguments),
        (&Vec::new(), &again.to_json())
    );
}

#[test]
fn of_two_equal_ids_each_goes_by_its_name() {
    let first = json!({"structuredContent": {"id": 1}});
    let calls = flow_of(&[
        made("create_issue", json!({}), first.clone()),
        made("add_comment", json!({"issue_id": 1}), first),
        made(
            "edit_comment",
            json!({"issue_id": 1, "comment_id": 1}),
            json!({}),
        ),
    ]);
    let captured =
        |call: &SavedCall| Vec::from_iter(call.capture.iter().map(|(name, _)| name.clone()));
    assert_eq!(
        calls.iter().map(captured).collect::<Vec<_>>(),
        [vec!["issue_id"], vec!["comment_id"], vec![]]
    );
}

#[test]
fn a_call_needs_the_latest_capture_before_it_and_what_that_needs() {
    let read = |call: Value| SavedCall::read(call.to_json().view(), true).unwrap();
    let calls = [
        json!({"tool": "overwritten", "capture": {"b": "."}}),
        json!({"tool": "first", "capture": {"a": "."}}),
        json!({"tool": "second", "arguments": {"x": [{"$var": "a"}]}, "capture": {"b": "."}}),
        json!({"tool": "unrelated"}),
        json!({"name": "wanted", "resource": {"$var": "b"}}),
        json!({"tool": "later", "capture": {"b": "."}}),
    ];
    let needed = with_needs(&calls.map(read), |call| call.name == "wanted");
    assert_eq!(
        needed.iter().map(|call| &call.name).collect::<Vec<_>>(),
        ["first", "second", "wanted"]
    );
}

#[test]
fn a_secret_that_the_server_issued_is_captured_and_any_other_is_a_variable() {
    let issued = json!({"structuredContent": {"sessionToken": "st_abcdefgh1234"}});
    let given = json!({"token": "st_abcdefgh1234", "passcode": "hunter2hunter2"});
    let calls = flow_of(&[
        made("log_in", json!({}), issued),
        made("use", given, json!({})),
    ]);
    assert_eq!(
        calls[1].arguments.to_string(),
        r#"{"token":{"$var":"token"},"passcode":{"$env":"PASSCODE"}}"#
    );
}
