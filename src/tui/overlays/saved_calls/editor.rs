//! Editing a saved call.

use crate::form::Form;
use crate::jq;
use crate::json::{Encode, JsonBuf, Object, object};
use crate::store::saved_calls::{Edit, SavedCall, name_secrets};
use crate::tui::context::Context;
use crate::tui::message::{Job, Outbox, OverlayId};
use crate::tui::overlays::body::Dialog;
use crate::tui::overlays::overlay::{Next, Overlay, has_body};
use crate::tui::overlays::save_call::{expectation_fields, expectation_in, field};
use crate::tui::widgets::form::FormEditor;
use crate::tui::widgets::viewer::Source;

struct Editor {
    dialog: Dialog,
    /// The list, which is told what the file holds afterwards.
    list: OverlayId,
    call: SavedCall,
}
has_body!(Editor.dialog);

pub fn open(list: OverlayId, call: SavedCall) -> Box<dyn Overlay> {
    let mut form = FormEditor::new(Form::new(schema(&call)));
    let expect = &call.expect;
    let values = Object::copy(call.to_json().view(), &["expect"])
        .with("jq", &expect.jq)
        .with("error", &expect.error)
        .with("mayRefuse", expect.may_refuse.then_some(true))
        .with("maxMs", expect.max_ms)
        .with("snapshot", expect.snapshot.as_ref().map(|_| true))
        .with(
            "ignore",
            expect.snapshot.as_ref().filter(|paths| !paths.is_empty()),
        );
    form.load(values.to_json().view());
    let text = Source::remark(r#"A captured value is written {"$var": "NAME"}."#);
    let dialog = Dialog::with_form("Edit the saved call", text, form);
    Box::new(Editor { dialog, list, call })
}

fn schema(call: &SavedCall) -> JsonBuf {
    let mut properties =
        Object::default().with("name", object! { "type" => "string", "minLength" => 1 });
    if call.key() == "resource" {
        properties.push("resource", object! { "description" => "its URI, as JSON" });
    } else {
        properties.push(call.key(), object! { "type" => "string" });
        properties.push("arguments", object! { "type" => "object" });
    }
    let properties = Object::merge(properties.to_json().view(), expectation_fields().view());
    let filters = Object::copy(
        field("object", "a jq filter for each value to pass on").view(),
        &[],
    )
    .with("additionalProperties", object! { "type" => "string" });
    let properties = properties
        .with("capture", filters)
        .with("answers", field("array", "for its elicitations, in order"));
    object! { "properties" => properties, "required" => ["name", call.key()] }
}

impl Editor {
    fn edited(&self, values: &JsonBuf, context: &Context) -> Result<SavedCall, String> {
        let rest = Object::copy(
            values.view(),
            &["jq", "error", "mayRefuse", "maxMs", "snapshot", "ignore"],
        );
        let mut call = SavedCall::read(rest.to_json().view(), true)?;
        call.expect = expectation_in(values)?;
        for (variable, filter) in &call.capture {
            jq::check(filter).map_err(|problem| format!("capture {variable}: {problem}"))?;
        }
        call.arguments = name_secrets(
            &call.id.view().text(),
            call.arguments.view(),
            &context.secrets,
        );
        for answer in &mut call.answers {
            *answer = name_secrets("", answer.view(), &context.secrets);
        }
        Ok(call)
    }
}

impl Overlay for Editor {
    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        let Some(values) = self.dialog.submit(context, out) else {
            return Next::Stay;
        };
        match self.edited(&values, context) {
            Ok(edited) => {
                let edit = Edit::Replace(self.call.clone(), edited.into());
                out.start(Job::EditSavedCalls(self.list, edit));
                Next::Close
            }
            Err(problem) => Next::refuse(problem, out),
        }
    }
}
