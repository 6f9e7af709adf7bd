//! The form that says how hard a load presses.

use std::time::Duration;

use super::body::Dialog;
use super::overlay::{Next, Overlay, has_body};
use super::{NO_ITEM, Opened, Scene, bulk};
use crate::bulk::load::{self, MAX_CONNECTIONS, Plan};
use crate::client::Call;
use crate::config::Timeouts;
use crate::form::Form;
use crate::json::{Json, JsonBuf, Object, object};
use crate::protocol::ListKind;
use crate::text;
use crate::tui::context::Context;
use crate::tui::message::{BulkKind, BulkSubject, BulkTask, Outbox};
use crate::tui::widgets::form::FormEditor;
use crate::tui::widgets::viewer::Source;

const ARGUMENT_CELLS: usize = 160;

struct LoadForm {
    dialog: Dialog,
    subject: BulkSubject,
    call: Call,
}
has_body!(LoadForm.dialog);

pub fn open(scene: &Scene<'_>) -> Opened {
    let draft = scene.panes.form.draft().ok_or(NO_ITEM)?;
    if draft.item.kind == ListKind::Events {
        return Err("an event is subscribed to, and not called");
    }
    let arguments = draft
        .editor
        .draft()
        .ok_or("the form holds something that is not JSON")?;
    if draft.editor.is_wanting() {
        return Err("fill in the form first: a load sends its arguments");
    }
    let call = draft.with_meta(Call::of_item(&draft.item, arguments.view()));
    let subject = bulk::subject(scene)?;
    let shown = text::clip(&scene.context.mask(&arguments.to_string()), ARGUMENT_CELLS);
    let text = Source::remark(&format!(
        "Calls with {shown}, on a process or connection of their own."
    ));
    let title = format!("Load on {}", draft.item.name);
    let dialog = Dialog::with_form(&title, text, FormEditor::new(Form::new(schema())));
    Ok(Box::new(LoadForm {
        dialog,
        subject,
        call,
    }))
}

fn schema() -> JsonBuf {
    let field = |kind: &str, description: &str| {
        Object::default()
            .with("type", kind)
            .with("description", description)
    };
    let properties = object! {
        "concurrency" => field("string", "Calls in flight at once: 1 or, at a rate, up to 1000. A list, such as 1,8,32, runs as steps."),
        "duration" => field("number", "Seconds for each step.").with("exclusiveMinimum", 0),
        "requests" => field("integer", "Calls in each step. Without a duration, 100.").with("minimum", 1),
        "rate" => field("string", "Calls to begin in a second, however slow the answers. A list runs as steps."),
        "connections" => field("integer", "Connections or processes to spread the calls over.")
            .with("minimum", 1).with("maximum", MAX_CONNECTIONS).with("default", 1),
        "warmup" => field("number", "Seconds of calls before the counting begins.").with("minimum", 0),
    };
    object! { "properties" => properties }
}

fn plan_of(value: Json<'_>, timeouts: Timeouts) -> Result<Plan, String> {
    let seconds = |name| {
        value
            .get(name)
            .as_f64()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
    };
    let requests = value
        .get("requests")
        .as_i64()
        .and_then(|count| count.try_into().ok());
    let connections = value.get("connections").as_i64().unwrap_or(1);
    Ok(Plan {
        connections: connections.clamp(1, MAX_CONNECTIONS.into()) as u16,
        timeout: timeouts.for_request(),
        warmup: seconds("warmup").unwrap_or_default(),
        ..Plan::new(
            &levels(value, "concurrency")?,
            &levels(value, "rate")?,
            requests,
            seconds("duration"),
        )?
    })
}

fn levels<T: std::str::FromStr>(value: Json<'_>, name: &str) -> Result<Vec<T>, String> {
    let text = value.get(name).text();
    let words = text.split([',', ' ']).filter(|word| !word.is_empty());
    words
        .map(|word| {
            word.parse()
                .map_err(|_| format!("{name}: {word} is no such number"))
        })
        .collect()
}

impl Overlay for LoadForm {
    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        let Some(value) = self.dialog.submit(context, out) else {
            return Next::Stay;
        };
        let kind = match plan_of(value.view(), self.subject.timeouts) {
            Ok(plan) => BulkKind::Load(plan, self.call.clone()),
            Err(problem) => return Next::refuse(problem, out),
        };
        let caution = load::caution(&self.subject.item, &self.subject.target);
        let task = BulkTask {
            subject: self.subject.clone(),
            kind,
        };
        Next::Replace(bulk::with_consent(task, caution, context))
    }
}
