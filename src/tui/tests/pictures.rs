//! Each pane and overlay, on a small, a usual and a large screen.

use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc;

use super::rig::{Rig, built_in};
use super::tracker::{break_down, says, tools, tracker};
use crate::auth::LoginEvent;
use crate::client::{Call, Event, FIRST_OBSERVED_CALL, Listing, Question, QuestionKind, Status};
use crate::config::Found;
use crate::json::Encode;
use crate::protocol::{Item, ListKind};
use crate::traffic::Channel;
use crate::transport::Fault;
use crate::tui::jobs::review;
use crate::tui::message::{Effect, Job, Loaded, Reply};

const SIZES: [(u16, u16); 3] = [(80, 24), (120, 40), (200, 50)];

fn compare(name: &str, picture: impl Fn(&mut Rig) -> String) {
    let pictures = SIZES.map(|size| picture(&mut tracker(size)));
    // Windows joins a path with another sign.
    let pictures = pictures.join("\n").replace("/dev/null\\", "/dev/null/");
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, pictures);
    });
}

#[test]
fn what_keys_alone_lead_to() {
    for (name, keys) in [
        ("lists", "down"),
        ("list_filter", "/ J Q L"),
        ("list_zoomed", "z"),
        ("form", "enter l o g i n down right"),
        ("form_as_json", "enter l o g i n ctrl+t"),
        ("table", "enter enter esc 5 right space down"),
        ("tree", "enter enter esc 5 T"),
        ("row", "enter enter esc 5 enter"),
        ("jq", "enter enter esc 5 |"),
        ("write", "enter enter esc 5 w"),
        ("values", "enter enter esc down enter ctrl+space"),
        ("choices", "enter down space"),
        ("new_key", "end enter down space"),
        ("read_file", "enter ctrl+f"),
        ("confirm", "end up enter 7 enter"),
        ("save_call", "enter enter esc b"),
        ("compare", "enter enter x enter esc c"),
        ("definition", "d"),
        ("details", "0"),
        ("help", "?"),
        ("palette", ": i s s u e"),
        ("activity", "a"),
        ("composer", "m"),
        ("log_level", "L"),
        ("reconnect", "C"),
        ("meta", ": _ m e t a enter"),
        ("roots", ": r o o t s enter"),
    ] {
        compare(name, |rig| rig.press(keys).picture());
    }
}

#[test]
fn a_traceback() {
    compare("traceback", |rig| {
        break_down(rig);
        rig.press("down down enter enter").picture()
    });
}

#[test]
fn the_log_and_its_frame() {
    compare("log", |rig| {
        rig.log(Channel::Stderr, "\x1b[32mready\x1b[0m");
        rig.log(Channel::Received, "Listening on port 3000");
        rig.answer_with(says(&json!({"open": 3})));
        rig.press("down down enter enter esc 6 k").picture()
    });
}

#[test]
fn the_timeline() {
    compare("timeline", |rig| {
        for (id, name, start, length) in [
            (1, "stats", 0, 40),
            (2, "get_issue", 10, 25),
            (3, "stats", 45, 30),
        ] {
            let id = FIRST_OBSERVED_CALL + id;
            let call = Call::of_item(
                &Item::unlisted(ListKind::Tools, name),
                json!({}).to_json().view(),
            );
            rig.hear(Event::Observed(id, call, start * 1000));
            rig.hear(Event::Finished(
                id,
                Ok(says(&json!(1))),
                Duration::from_millis(length),
            ));
        }
        rig.press("t").picture()
    });
}

#[test]
fn findings_and_costs() {
    compare("findings", |rig| {
        let Some(Effect::Start(Job::Review(asker, items, served, _))) =
            rig.press("f").effects().pop()
        else {
            panic!("no review was asked for");
        };
        rig.reply(Reply::For(
            asker,
            review(&items, served, &[built_in("codex"), built_in("cursor")]),
        ));
        rig.picture()
    });
}

#[test]
fn a_crash() {
    compare("crash", |rig| {
        let told = "the server exited with status 1\n  command  node build/index.js\n  stderr   Cannot find module 'zod'";
        let fault = Fault::Exited(told.into());
        rig.hear(Event::Status(Status::Down {
            fault,
            redial_in: None,
        }));
        rig.picture()
    });
}

#[test]
fn a_changed_tool() {
    compare("changes", |rig| {
        rig.press("enter enter esc");
        let mut tools = tools();
        tools[0]["description"] = json!("Searches open issues.");
        tools[0]["inputSchema"]["required"] = json!(["owner"]);
        let page = tools.to_json();
        let items = Item::of_page(ListKind::Tools, &page, page.view()).collect();
        rig.hear(Event::Listed(
            ListKind::Tools,
            Ok(Listing {
                items,
                ..Listing::default()
            }),
        ));
        rig.press("D").picture()
    });
}

#[test]
fn a_servers_questions() {
    let schema =
        json!({"properties": {"reason": {"type": "string"}, "notify": {"type": "boolean"}}});
    let message = json!({"role": "user", "content": {"type": "text", "text": "Sum up issue 7."}});
    for (name, kind, params) in [
        (
            "elicitation",
            QuestionKind::Form,
            json!({"message": "Why close it?", "requestedSchema": schema}),
        ),
        (
            "elicitation_of_url",
            QuestionKind::Url,
            json!({"message": "Link your account.", "url": "https://tracker.example/link"}),
        ),
        (
            "sampling",
            QuestionKind::Sampling,
            json!({"messages": [message], "maxTokens": 100}),
        ),
    ] {
        compare(name, |rig| {
            let (question, _answer) = Question::new(kind, params.to_json(), None);
            rig.hear(Event::Question(question));
            rig.press("i").picture()
        });
    }
}

#[test]
fn a_login() {
    compare("login", |rig| {
        let (paste, _pasted) = mpsc::channel(1);
        let url = "https://issuer.example/authorize?client_id=c"
            .parse()
            .unwrap();
        rig.hear(Event::Login(LoginEvent::Visit { url, paste }));
        rig.picture()
    });
}

#[test]
fn the_picker_and_a_new_server() {
    let open_picker = |rig: &mut Rig| {
        let Some(Effect::Start(Job::FindServers(asker))) = rig.press("S").effects().pop() else {
            panic!("no servers were looked for");
        };
        let recent = vec![json!({"url": "https://tracker.example/mcp"}).to_json()];
        rig.reply(Reply::For(
            asker,
            Loaded::Servers {
                sessions: Vec::new(),
                found: Found::default(),
                recent,
            },
        ));
    };
    compare("picker", |rig| {
        open_picker(rig);
        rig.picture()
    });
    compare("new_server", |rig| {
        open_picker(rig);
        rig.press("n e w enter").picture()
    });
}

#[test]
fn one_pane_on_a_small_screen() {
    insta::assert_snapshot!(
        Rig::demo((48, 14))
            .press("enter 2 enter 4 0 enter")
            .picture()
    );
}

#[test]
fn a_nested_form_at_80_by_24() {
    insta::assert_snapshot!(
        Rig::demo((80, 24))
            .press("j j j enter space O s l o tab ctrl+u 0")
            .picture()
    );
}
