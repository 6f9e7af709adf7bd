//! About the selected item: its definition, how that has changed, how its results differ, and its
//! `_meta`.

use super::body::{Dialog, Entry, Menu, Page};
use super::overlay::{Draft, Next, Overlay, has_body};
use super::{NO_ITEM, NO_SERVER, Opened, Scene};
use crate::form::Form;
use crate::json::{Encode, JsonBuf, Object, object};
use crate::protocol::ListKind;
use crate::text;
use crate::tui::context::Context;
use crate::tui::layout::Pane;
use crate::tui::message::{Message, Opening, Outbox, Show};
use crate::tui::panes::verdict;
use crate::tui::widgets::form::FormEditor;
use crate::tui::widgets::viewer::{Source, clients};
use crate::tui::widgets::{change_mark, plain, quiet};
use crate::workbench::{Change, ItemRef};

const SCHEMAS: [&str; 2] = ["inputSchema", "outputSchema"];
const ARGUMENT_CELLS: usize = 200;

pub fn definition(scene: &Scene<'_>) -> Opened {
    let draft = scene.panes.form.draft().ok_or(NO_ITEM)?;
    let item = &draft.item;
    let viewpoint = &scene.context.viewpoint;
    let mut parts = Vec::new();
    if let Some((client, fate)) = viewpoint.client.as_ref().zip(viewpoint.fate(item)) {
        parts.push(clients::offered(
            client,
            fate,
            &scene.context.hidden_secrets(),
        ));
        parts.push(Source::heading("As the server sends it"));
    } else if viewpoint.client.is_some() && item.kind == ListKind::Tools {
        parts.push(Source::remark(
            "what the client makes of it is not known yet, so this is as the server sends it",
        ));
    }
    parts.push(Source::Prose(item.description().into()));
    if let Some(field) = draft.editor.focused_node()
        && scene.focus == Some(Pane::Form)
        && !field.spec.description().is_empty()
    {
        parts.extend([
            Source::heading(&field.key),
            Source::Prose(field.spec.description()),
        ]);
    }
    if item.takes_arguments() {
        parts.extend([
            Source::heading("Takes"),
            Source::Parameters(item.input_schema()),
        ]);
    }
    if let Some(schema) = item.json.get("outputSchema").present() {
        parts.extend([
            Source::heading("Returns"),
            Source::Parameters(item.json.share(schema)),
        ]);
    }
    for key in SCHEMAS
        .into_iter()
        .filter(|key| item.json.get(key).exists())
    {
        parts.extend([Source::heading(key), Source::json(item.json.get(key))]);
    }
    let rest = Object::copy(item.json.view(), &SCHEMAS).to_json();
    parts.extend([Source::heading("As listed"), Source::json(rest.view())]);
    Ok(Box::new(Page::new(&item.name, Source::Stack(parts))))
}

pub fn changes(scene: &Scene<'_>) -> Opened {
    let server = scene.context.server().ok_or(NO_SERVER)?;
    let item = &scene.panes.form.draft().ok_or(NO_ITEM)?.item;
    let difference = match server
        .catalogue
        .change_of(item)
        .ok_or("this item has not changed")?
    {
        Change::Changed(before) => Source::Difference(before.clone(), item.json.clone()),
        Change::Added => Source::Difference(JsonBuf::default(), item.json.clone()),
        Change::Removed => Source::Difference(item.json.clone(), JsonBuf::default()),
    };
    let mut lines = Vec::new();
    for change in server.catalogue.meaning_of_change(item) {
        let what = plain(scene.context.mask(&format!(" {}", change.what)));
        lines.push(vec![change_mark(change.verdict), what].into());
        if let Some(example) = &change.example {
            let example = scene.context.mask(&format!("    now refused: {example}"));
            lines.push(quiet(text::clip(&example, ARGUMENT_CELLS)).into());
        }
    }
    Ok(Box::new(Page::new(
        &format!("Changes to {}", item.name),
        Source::Stack(vec![Source::lines(lines), difference]),
    )))
}

/// The item's other results, the latest first, to compare the shown one with.
pub fn compare(scene: &Scene<'_>) -> Opened {
    const NO_RESULT: &str = "there is no result here to compare";
    let context = scene.context;
    let shown = scene.panes.result.shown(context).ok_or(NO_RESULT)?;
    let answer = shown.answer().ok_or(NO_RESULT)?;
    let mut entries = Vec::new();
    for (run, number) in context.bench.runs.of(&shown.sending.item_ref()).zip(1..) {
        let Some(other) = run.answer() else { continue };
        if run.id == shown.id {
            continue;
        }
        let title = format!("From result {number} to the shown one");
        let page = Opening::Page(title, Source::Difference(other.clone(), answer.clone()));
        let arguments = text::clip(
            &context.mask(&run.sending.arguments.to_string()),
            ARGUMENT_CELLS,
        );
        entries.push(Entry::new(
            format!("{number}  {}", verdict(run)),
            arguments,
            Message::Open(page),
        ));
    }
    if entries.is_empty() {
        return Err("there is no other result to compare it with");
    }
    entries.reverse();
    Ok(Box::new(Menu::new("Compare with", entries)))
}

struct Meta {
    dialog: Dialog,
    item: ItemRef,
}
has_body!(Meta.dialog);

pub fn meta(scene: &Scene<'_>) -> Opened {
    let pane = &scene.panes.form;
    let (item, draft) = pane.item_ref().zip(pane.draft()).ok_or(NO_ITEM)?;
    let mut form = FormEditor::new(Form::new(object! { "type" => "object" }));
    if let Some(meta) = draft.meta.view().present() {
        form.load(meta);
    }
    let text = Source::remark(
        "These members join the _meta of each call from this form. Each value is JSON.",
    );
    let dialog = Dialog::with_form(&format!("_meta of {}", draft.item.name), text, form);
    Ok(Box::new(Meta {
        dialog,
        item: item.clone(),
    }))
}

impl Overlay for Meta {
    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        let Some(meta) = self.dialog.submit(context, out) else {
            return Next::Stay;
        };
        out.show(Show::Meta(self.item.clone(), meta));
        Next::Close
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft::Meta(self.item.clone()))
    }
}
