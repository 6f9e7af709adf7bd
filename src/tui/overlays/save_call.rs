//! Saving a call under a name, with what is expected of it.

use super::body::Dialog;
use super::overlay::{Draft, Next, Overlay, has_body};
use super::{NO_ITEM, NO_SERVER, Opened, Scene};
use crate::form::Form;
use crate::json::{Json, JsonBuf, Object, object};
use crate::protocol::ListKind;
use crate::protocol::content;
use crate::store::saved_calls::{Expectation, SavedCall};
use crate::traffic::MASK;
use crate::tui::context::Context;
use crate::tui::message::{Effect, Job, Loaded, Outbox, OverlayId, ViewerAt};
use crate::tui::widgets::form::FormEditor;
use crate::tui::widgets::quiet;
use crate::tui::widgets::viewer::Source;
use crate::workbench::flow::{self, Answered, Made};
use crate::workbench::{ItemRef, Run, Sending, ServerState};
use crate::{jq, text};

const ERROR_CHARACTERS: usize = 60;

struct SaveCall {
    dialog: Dialog,
    id: OverlayId,
    item: ItemRef,
    /// It has no name and no expectation yet.
    call: SavedCall,
    /// The result in view, if these arguments gave it.
    answered: Option<Answered>,
    /// What was last tried, and what that has come to once it is known.
    tried: Option<(Expectation, Option<Expectation>)>,
    server_facts: JsonBuf,
}
has_body!(SaveCall.dialog);

pub fn open(scene: &Scene<'_>) -> Opened {
    let Scene { context, panes, .. } = scene;
    let server = context.server().ok_or(NO_SERVER)?;
    let (item, draft) = panes
        .form
        .item_ref()
        .zip(panes.form.draft())
        .ok_or(NO_ITEM)?;
    if draft.item.kind == ListKind::Events {
        return Err("a subscription has no result to expect, so it cannot be saved");
    }
    let values = draft
        .editor
        .draft()
        .ok_or("the form holds something that is not JSON")?;
    let is_of_draft = |run: &&Run| {
        run.sending.arguments.view().same_as(values.view()) || !draft.item.takes_arguments()
    };
    let shown = panes.result.shown(context).filter(is_of_draft);
    let made = shown.and_then(Made::of).unwrap_or_else(|| Made {
        sending: Sending {
            server: server.id,
            item: draft.item.clone(),
            call: crate::client::Call::of_item(&draft.item, values.view()),
            arguments: values.clone(),
            expect: None,
        },
        answers: Vec::new(),
        result: JsonBuf::default(),
        has_failed: false,
    });
    let call = made.as_saved(&context.secrets);
    let text = Source::lines([
        quiet(format!("{} {}", call.id.view().text(), call.arguments)).into(),
        quiet(format!("goes to {}", text::path(&context.setup.calls_file))).into(),
    ]);
    let name = object! { "name" => object! { "type" => "string", "minLength" => 1 } };
    let properties = Object::merge(name.view(), expectation_fields().view());
    let mut form = Form::new(object! { "properties" => properties, "required" => ["name"] });
    if shown.is_some() {
        form.load(offer(&made, scene).view());
    }
    let ended = shown.and_then(|run| run.ended.as_ref());
    Ok(Box::new(SaveCall {
        dialog: Dialog::with_form("Save the call", text, FormEditor::new(form)),
        id: OverlayId::default(),
        item: item.clone(),
        call,
        answered: ended.map(|ended| Answered {
            outcome: ended.outcome.clone(),
            elapsed: ended.elapsed,
        }),
        tried: None,
        server_facts: portable_facts(server, context),
    }))
}

/// What to expect, by what is in view: its error, or what is filtered or under the cursor.
fn offer(made: &Made, scene: &Scene<'_>) -> JsonBuf {
    let secrets = &scene.context.secrets;
    if made.has_failed {
        let texts = content::texts(made.result.view());
        let said = texts
            .first()
            .cloned()
            .unwrap_or(made.result.get("message").text());
        let said = secrets.mask_text(text::first_line(&said));
        let start = said
            .split(MASK)
            .next()
            .unwrap_or_default()
            .chars()
            .take(ERROR_CHARACTERS);
        return object! { "error" => String::from_iter(start) };
    }
    let condition = match scene.viewer {
        Some((ViewerAt::Result(_), viewer)) => viewer.condition(),
        _ => None,
    };
    let has_no_secret = |code: &String| !secrets.mask_text(code).contains(MASK);
    object! { "jq" => condition.filter(has_no_secret) }
}

pub(super) fn field(kind: &str, description: &str) -> JsonBuf {
    object! { "type" => kind, "description" => description }
}

pub(super) fn expectation_fields() -> JsonBuf {
    let paths = Object::copy(
        field("array", "jq paths that the snapshot leaves out").view(),
        &[],
    )
    .with("items", object! { "type" => "string" });
    object! {
        "jq" => field("string", "a condition that the result must meet"),
        "error" => field("string", "text that the error must have, if it must fail"),
        "mayRefuse" => field("boolean", "a refusal in the tool's own words passes too"),
        "maxMs" => field("integer", "a time limit in milliseconds"),
        "snapshot" => field("boolean", "keep the result, and expect the same again"),
        "ignore" => paths,
    }
}

/// The expectation that a form with [`expectation_fields`] holds.
pub(super) fn expectation_in(values: &JsonBuf) -> Result<Expectation, String> {
    let [condition, error, limit, snapshot, ignore] = values
        .view()
        .pick(["jq", "error", "maxMs", "snapshot", "ignore"]);
    let ignored: Vec<String> = ignore.items().filter_map(Json::as_string).collect();
    for code in ignored.iter().chain(&condition.as_string()) {
        jq::check(code).map_err(|problem| format!("jq: {problem}"))?;
    }
    Ok(Expectation {
        jq: condition.as_string(),
        error: error.as_string(),
        may_refuse: values.get("mayRefuse").is_true(),
        max_ms: limit.as_i64().map(i64::unsigned_abs),
        snapshot: snapshot.is_true().then_some(ignored),
    })
}

pub(super) fn portable_facts(state: &ServerState, context: &Context) -> JsonBuf {
    let file = &context.setup.calls_file;
    flow::portable_facts(&state.server, &state.manner, file, &context.secrets)
}

impl SaveCall {
    fn save(&self, call: SavedCall, out: &mut Outbox) -> Next {
        out.start(Job::SaveCall(call, self.server_facts.clone()));
        Next::Close
    }
}

impl Overlay for SaveCall {
    fn start(&mut self, id: OverlayId, _: &mut Outbox) {
        self.id = id;
    }

    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        let Some(values) = self.dialog.submit(context, out) else {
            return Next::Stay;
        };
        let mut call = SavedCall {
            name: values.get("name").text().into(),
            ..self.call.clone()
        };
        if call.name.trim().is_empty() {
            return Next::refuse("a saved call needs a name", out);
        }
        call.expect = match expectation_in(&values) {
            Ok(expect) => expect,
            Err(problem) => return Next::refuse(problem, out),
        };
        let needs_trial = call.expect.jq.is_some() || call.expect.snapshot.is_some();
        match (&self.tried, &self.answered) {
            (Some((typed, None)), _) if *typed == call.expect => Next::Stay,
            (Some((typed, Some(expect))), _) if *typed == call.expect => self.save(
                SavedCall {
                    expect: expect.clone(),
                    ..call
                },
                out,
            ),
            (_, Some(answered)) if needs_trial => {
                self.tried = Some((call.expect.clone(), None));
                out.effects
                    .push(Effect::Try(self.id, call.into(), answered.clone()));
                Next::Stay
            }
            _ => self.save(call, out),
        }
    }

    fn receive(&mut self, loaded: Loaded, context: &Context, out: &mut Outbox) -> Next {
        let Loaded::Tried(trial) = loaded else {
            self.tried = None;
            return Next::Stay;
        };
        let Some(difference) = trial.differences.first() else {
            return self.save(trial.call, out);
        };
        if let Some((_, outcome)) = &mut self.tried {
            *outcome = Some(trial.call.expect);
        }
        let key = context.key(crate::tui::keys::Action::Proceed);
        Next::refuse(format!("{key} saves anyway: {difference}"), out)
    }

    fn leave(&mut self, _: &mut Outbox) {
        self.tried = None;
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft::SavedCall(self.item.clone()))
    }
}
