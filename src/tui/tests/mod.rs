//! The real loop without a terminal: what keys lead to.

mod hostile;
mod pictures;
mod reading;
mod rig;
mod room;
mod tracker;

use serde_json::json;

use self::rig::Rig;
use crate::client::Event;
use crate::json::Encode;
use crate::protocol::ListKind;
use crate::store::saved_calls::SavedCall;
use crate::traffic::Channel;
use crate::tui::message::{Contents, Effect, Job, Loaded, Reply};

#[test]
fn an_update_is_compared_with_the_same_resource_of_a_template() {
    let mut rig = Rig::demo((120, 40));
    let says = |text| json!({"contents": [{"uri": "demo://greeting/", "text": text}]}).to_json();
    for (keys, text) in [
        ("3 end enter a esc s", "for-a"),
        ("enter ctrl+u b esc s", "for-b"),
    ] {
        rig.answer_with(says(text));
        let picture = rig.press(keys).picture();
        assert!(
            picture.contains(&format!("│ {text}")) && !picture.contains("since the result before"),
            "{picture}"
        );
    }
    rig.answer_with(says("new-a"));
    rig.hear(Event::ResourceUpdated("demo://greeting/a".into()));
    let picture = rig.press("5").picture();
    assert!(
        picture.contains("for-a") && picture.contains("new-a") && !picture.contains("for-b"),
        "{picture}"
    );
}

#[test]
fn a_batch_is_named_by_its_parts() {
    let mut rig = Rig::demo((120, 40));
    rig.log(
        Channel::Received,
        r#"[{"jsonrpc":"2.0","id":"p","method":"ping"},{"jsonrpc":"2.0","id":7,"result":{}}]"#,
    );
    let picture = rig.press("6").picture();
    assert!(
        picture.contains("batch of 2") && picture.contains("ping, result #7"),
        "{picture}"
    );
}

#[test]
fn a_form_without_fields_says_what_to_press() {
    assert!(
        Rig::demo((80, 24))
            .press("j j j j enter")
            .picture()
            .contains("no arguments; enter sends")
    );
}

#[test]
fn a_result_that_breaks_its_output_schema_says_where() {
    let catalog = json!({"capabilities": {"tools": {}}, "tools": [{"name": "t", "inputSchema": {"type": "object"}, "outputSchema": {"properties": {"n": {"type": "integer"}}}}]});
    let picture = |is_error: bool| {
        Rig::new(
            (120, 32),
            catalog.to_json(),
            json!({"structuredContent": {"n": "x"}, "isError": is_error}).to_json(),
        )
        .press("enter enter")
        .picture()
    };
    assert!(picture(false).contains(r#"⚠ structuredContent.n: "x" is not of type "integer""#));
    assert!(picture(true).contains(r#""n": "x""#) && !picture(true).contains("is not of type"));
}

#[test]
fn an_answer_goes_to_the_overlay_that_asked_and_not_to_its_successor() {
    let mut rig = Rig::demo((120, 40));
    let asker = |effects: Vec<Effect>| {
        let ids = effects.into_iter().filter_map(|effect| match effect {
            Effect::Start(Job::LoadSavedCalls(id)) => Some(id),
            _ => None,
        });
        ids.last().unwrap()
    };
    let first = asker(rig.press(":").effects());
    let second = asker(rig.press("esc : n i g h t l y").effects());
    for (id, name) in [(first, "nightly-old"), (second, "nightly-new")] {
        let call = SavedCall::new(name, ListKind::Tools, "add", json!({}).to_json());
        rig.reply(Reply::For(id, Loaded::SavedCalls(vec![call])));
    }
    let picture = rig.picture();
    assert!(
        picture.contains("nightly-new") && !picture.contains("nightly-old"),
        "{picture}"
    );
}

#[test]
fn a_search_with_no_result_in_view_keeps_its_letters_from_the_panes() {
    let mut rig = Rig::demo((120, 40));
    rig.effects();
    let picture = rig.press("5 / q u e r y").picture();
    assert!(picture.contains("/ query"), "{picture}");
    assert_eq!(rig.effects(), []);
}

#[test]
fn a_filter_that_is_being_typed_follows_a_result_that_arrives() {
    let mut rig = Rig::demo((120, 40));
    let says = |text| json!({"contents": [{"uri": "demo://greeting/a", "text": text}]}).to_json();
    rig.answer_with(says("[1]"));
    rig.press("3 end enter a esc s |");
    rig.answer_with(says("[2]"));
    rig.hear(Event::ResourceUpdated("demo://greeting/a".into()));
    let effects = rig.press(".").effects();
    let is_on_newest =
        |effect: &Effect| matches!(effect, Effect::Filter { input, .. } if input == "[2]");
    assert!(effects.iter().any(is_on_newest), "{effects:?}");
}

#[test]
fn an_export_has_what_arrived_while_its_name_was_typed() {
    let mut rig = Rig::demo((120, 40));
    rig.press("6 w").log(Channel::Stderr, "late");
    let effects = rig.press("enter").effects();
    let Some(Effect::Start(Job::Write {
        contents: Contents::Recording(entries),
        ..
    })) = effects.last()
    else {
        panic!("{effects:?}")
    };
    assert_eq!(entries.last().unwrap().bytes, "late");
}
