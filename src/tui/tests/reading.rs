//! Finding a tool, reading its result, and taking values on to the next.

use serde_json::json;

use super::rig::Rig;
use super::tracker::{break_down, says, tracker};
use crate::client::{Event, Status};
use crate::json::Encode;
use crate::text::FileLine;
use crate::traffic::Channel;
use crate::transport::Fault;
use crate::tui::message::{Contents, Effect, Job};

fn in_table() -> Rig {
    let mut rig = tracker((120, 40));
    rig.press("enter enter esc 5");
    rig
}

#[test]
fn a_word_of_a_description_comes_before_scattered_letters_of_a_name() {
    let mut rig = tracker((120, 40));
    rig.press("/ J Q L")
        .see("Tools 2/5")
        .see("4 search_issues")
        .see("…using JQL");
    rig.press("esc : c l o s e d enter").see("4 search_issues");
}

#[test]
fn a_table_is_filtered_sorted_and_exported_as_it_is_shown() {
    let mut rig = in_table();
    rig.see("total 200").see("row 1 of 200");
    rig.press("/")
        .write("sum status:closed")
        .press("enter space space")
        .see("id ▾")
        .see("row 1 of 17");
    let Some(Effect::Start(Job::Write {
        contents: Contents::Rows(rows),
        ..
    })) = rig.press("w enter").effects().pop()
    else {
        panic!("nothing was written");
    };
    let csv = rows.csv();
    assert_eq!(csv.lines().count(), 18);
    assert!(
        csv.lines()
            .nth(1)
            .unwrap()
            .starts_with(r#"295,"'=SUM(A1:A9)","closed","#),
        "{csv}"
    );
}

#[test]
fn a_row_opens_whole_and_the_tree_is_one_key_away() {
    let mut rig = in_table();
    rig.press("down enter")
        .see("Row 2")
        .see("https://tracker.example/issues/102");
    rig.press("esc T")
        .see(r#""total": 200"#)
        .press("T")
        .see("total 200");
}

#[test]
fn a_table_scrolls_sideways() {
    let mut rig = tracker((80, 24));
    rig.press("enter enter esc 5")
        .miss("https://tracker")
        .press("right right right right")
        .see("https://tracker")
        .see("column 5 of 5");
}

#[test]
fn an_id_reaches_the_next_tool_with_two_keys() {
    let mut rig = tracker((120, 40));
    rig.answer_with(says(
        &json!({"votes": 3, "author": {"id": 7}, "id": 252, "title": "Login"}),
    ));
    rig.press("enter enter esc down enter ctrl+space")
        .see("252  search_issues .id  Login");
    rig.press("enter").see(r#"{"issue_id":252}"#);
}

#[test]
fn a_copied_cell_is_pasted_inside() {
    in_table()
        .press("down down y 1 down enter ctrl+v")
        .see(r#"{"issue_id":103}"#);
}

#[test]
fn a_traceback_stands_under_its_failure_and_a_key_opens_its_line() {
    let mut rig = tracker((120, 40));
    rig.log(Channel::Stderr, "before the call");
    break_down(&mut rig);
    rig.press("H down down enter enter")
        .see("│ Traceback (most")
        .see("│ KeyError: 'nope'")
        .miss("before the call");
    let place = FileLine {
        path: "/srv/tracker.py".into(),
        line: 53,
    };
    assert_eq!(
        rig.press("alt+e").effects().pop(),
        Some(Effect::OpenFile(place))
    );
}

#[test]
fn a_pinned_call_that_begins_to_fail_is_a_failure_and_no_difference() {
    let mut rig = tracker((120, 40));
    rig.press("enter enter esc p");
    break_down(&mut rig);
    rig.hear(Event::Restarted);
    rig.see("2 of 2")
        .see("the tool reported an error")
        .miss("since the result before");
}

#[test]
fn notifications_show_alone_with_their_progress_in_one_line() {
    let mut rig = tracker((120, 40));
    rig.log(Channel::Stderr, "noise");
    for step in 1..=5 {
        let params = json!({"progressToken": 1, "progress": step, "total": 5});
        let frame = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
        rig.log(Channel::Received, frame.to_string());
    }
    rig.press("7")
        .miss("noise")
        .see("5/5")
        .see("× 5")
        .miss("4/5");
    rig.press("space").see("4/5").press("7").see("noise");
}

#[test]
fn a_plain_union_is_one_row_and_quotes_make_a_string() {
    let mut rig = tracker((120, 40));
    rig.press("enter up")
        .write("true")
        .see(r#"{"archived":true}"#);
    rig.press("ctrl+u")
        .write(r#""true""#)
        .see(r#"{"archived":"true"}"#);
}

#[test]
fn a_table_may_arrive_while_its_pane_is_out_of_sight() {
    let mut rig = tracker((70, 20));
    rig.press("enter enter esc r 5").see("Login fails");
}

#[test]
fn a_call_that_is_sent_again_keeps_the_sort_and_the_filter() {
    let mut rig = in_table();
    rig.press("space space /")
        .write("status=closed")
        .press("enter r");
    rig.see("2 of 2").see("id ▾").see("row 1 of 50");
}

#[test]
fn a_search_finds_the_text_around_a_small_table() {
    let mut rig = tracker((120, 40));
    let page = format!(
        "|key|\n|-|\n|Paste|\n\n{}Pasting fills it",
        "line\n\n".repeat(40)
    );
    rig.answer_with(json!({"content": [{"type": "text", "text": page}]}).to_json());
    rig.press("H enter enter esc 5 / P a s t i n g enter")
        .see("Pasting fills it");
}

#[test]
fn a_masked_cell_is_not_pasted_as_if_it_were_the_value() {
    let mut rig = tracker((120, 40));
    rig.answer_with(says(
        &json!([{"password": "hunter2"}, {"password": "hunter3"}]),
    ));
    rig.press("enter enter esc 5 y 4 ctrl+v")
        .see("* reveals it")
        .miss(r#"{"query""#);
}

#[test]
fn a_server_that_fails_to_start_again_is_opened_at_its_own_line() {
    let mut rig = tracker((120, 40));
    break_down(&mut rig);
    let fault = Fault::Exited("it exited\n  File \"/srv/helper.py\", line 6\nSyntaxError".into());
    rig.press("enter enter esc")
        .hear(Event::Status(Status::Down {
            fault,
            redial_in: None,
        }));
    let place = FileLine {
        path: "/srv/helper.py".into(),
        line: 6,
    };
    assert_eq!(
        rig.press("E").effects().pop(),
        Some(Effect::OpenFile(place))
    );
}

#[test]
fn a_client_marks_the_list_and_shows_what_its_model_gets() {
    let schema = |name: &str| json!({"type": "object", "properties": {name: {"type": "integer", "minimum": 1}}});
    let tools = json!({"tools": [{"name": "find", "inputSchema": schema("id")}, {"name": "odd", "inputSchema": schema("a[b]")}]});
    let answer =
        json!({"content": [{"type": "text", "text": "some words"}], "structuredContent": {"n": 1}});
    let mut rig = Rig::new((120, 40), tools.to_json(), answer.to_json());
    rig.press("enter enter esc")
        .see("some words")
        .miss("tokens");
    rig.press("V")
        .see("as Claude Code 2.1.358 (measured 2027-01-04)")
        .see("✗ odd");
    rig.see("- some words").see("5 tokens");
    rig.press("V")
        .see("✂ odd")
        .press("d")
        .see("it drops constraints (minimum)")
        .see(r#""minimum": 1"#);
    rig.press("esc V V V V V V V V V")
        .see("as the server sends it")
        .miss("✂");
}
