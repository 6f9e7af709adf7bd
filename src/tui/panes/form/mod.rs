//! The selected item's form, and the drafts of all the others.

mod completion;
mod draw;

use std::collections::HashMap;
use std::time::Duration;

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::command_line::copy_command;
use super::{Actions, Offer};
use crate::client::{Call, CallId, Command};
use crate::form::Form;
use crate::json::{Encode, JsonBuf, Object, object};
use crate::protocol::events::Delivery;
use crate::protocol::{Item, ListKind, method};
use crate::store::history::without_masked;
use crate::text;
use crate::traffic::now;
use crate::tui::context::Context;
use crate::tui::keys::{Action, Key, Scope};
use crate::tui::layout::Pane;
use crate::tui::message::{FormAt, Outbox, Show, Work};
use crate::tui::widgets::form::{FormEditor, Reaction};
use crate::workbench::{ItemRef, Run, Sending, ServerId};

#[derive(Default)]
pub struct FormPane {
    drafts: HashMap<ItemRef, Draft>,
    selected: Option<ItemRef>,
    /// The latest request for completions, and its server.
    completing: Option<(ServerId, Call)>,
    /// The lines above the fields, as they are laid out.
    description: Vec<Line<'static>>,
    description_area: Rect,
}

/// What the user has entered for one item.
pub struct Draft {
    pub item: Item,
    pub editor: FormEditor,
    /// The `_meta` that the user gave this item's calls.
    pub meta: JsonBuf,
    /// How many steps back the user has recalled arguments.
    recalled: usize,
    /// The recorded run whose arguments were last put into the form unasked.
    mirrored: Option<CallId>,
}

impl Draft {
    fn new(item: &Item) -> Self {
        Self {
            item: item.clone(),
            editor: FormEditor::new(Form::new(item.input_schema())),
            meta: JsonBuf::default(),
            recalled: 0,
            mirrored: None,
        }
    }

    fn has_meta(&self) -> bool {
        self.meta.view().members().next().is_some()
    }

    /// The call with the `_meta` that the user gave its item.
    pub fn with_meta(&self, mut call: Call) -> Call {
        if self.has_meta() {
            call.params = Object::copy(call.params.view(), &[])
                .with("_meta", &self.meta)
                .to_json();
        }
        call
    }
}

impl FormPane {
    pub fn item_ref(&self) -> Option<&ItemRef> {
        self.selected.as_ref()
    }

    /// The selected item's draft.
    pub fn draft(&self) -> Option<&Draft> {
        self.drafts.get(self.selected.as_ref()?)
    }

    fn draft_mut(&mut self) -> Option<&mut Draft> {
        self.drafts.get_mut(self.selected.as_ref()?)
    }

    pub fn current(&self) -> Option<(FormAt, &FormEditor)> {
        Some((FormAt::Item(self.selected.clone()?), &self.draft()?.editor))
    }

    pub fn editor_mut(&mut self, item: &ItemRef) -> Option<&mut FormEditor> {
        Some(&mut self.drafts.get_mut(item)?.editor)
    }

    /// Whether the selected item takes arguments.
    pub(super) fn has_fields(&self) -> bool {
        self.draft()
            .is_some_and(|draft| draft.item.takes_arguments())
    }

    /// Turns to an item. Its draft is kept, and made to fit if its definition has changed.
    pub(super) fn select(&mut self, selected: Option<(ServerId, &Item)>) {
        let Some((server, item)) = selected else {
            self.selected = None;
            return;
        };
        let item_ref = self.selected.insert(ItemRef {
            server,
            key: item.key(),
        });
        let draft = self
            .drafts
            .entry(item_ref.clone())
            .or_insert_with(|| Draft::new(item));
        if draft.item != *item {
            draft.item = item.clone();
            draft.editor.set_schema(item.input_schema());
        }
    }

    /// Begins a visit to the form. False if there is none.
    pub(super) fn enter(&mut self) -> bool {
        let Some(draft) = self
            .draft_mut()
            .filter(|draft| draft.item.takes_arguments())
        else {
            return false;
        };
        draft.editor.enter();
        true
    }

    /// Fills the form. A masked argument is left unset.
    pub(super) fn load(&mut self, arguments: &JsonBuf) {
        let unmasked = without_masked(arguments.view());
        let arguments = if unmasked.view().exists() {
            unmasked
        } else {
            object! {}
        };
        if let Some(draft) = self.draft_mut() {
            draft.editor.load(arguments.view());
        }
    }

    /// Makes the form hold the arguments of a recorded run.
    pub(super) fn mirror(&mut self, run: &Run) {
        let Some(draft) = self
            .draft_mut()
            .filter(|draft| draft.mirrored != Some(run.id))
        else {
            return;
        };
        draft.mirrored = Some(run.id);
        if run.sending.arguments.view().exists() {
            draft.editor.load(run.sending.arguments.view());
        }
    }

    pub(super) fn set_meta(&mut self, item: &ItemRef, meta: JsonBuf) {
        if let Some(draft) = self.drafts.get_mut(item) {
            draft.meta = meta;
        }
    }

    fn with_meta(&self, item: &ItemRef, call: Call) -> Call {
        match self.drafts.get(item) {
            Some(draft) => draft.with_meta(call),
            None => call,
        }
    }

    /// A call of the selected item with these arguments.
    fn sending(&self, arguments: JsonBuf) -> Option<Sending> {
        let item_ref = self.selected.as_ref()?;
        let item = self.draft()?.item.clone();
        let call = self.with_meta(item_ref, Call::of_item(&item, arguments.view()));
        Some(Sending {
            server: item_ref.server,
            item,
            call,
            arguments,
            expect: None,
        })
    }

    fn submit(&mut self, context: &Context, out: &mut Outbox) -> Option<Sending> {
        let arguments = self.draft_mut()?.editor.submit(context, out)?;
        self.sending(arguments)
    }

    pub(super) fn send(&mut self, as_task: bool, context: &Context, out: &mut Outbox) {
        if let Some(mut sending) = self.submit(context, out) {
            sending.call.as_task = as_task;
            out.work(Work::Send(sending));
        }
    }

    /// Subscribes to the selected event in another way than its simplest.
    fn subscribe_by(&mut self, delivery: Delivery, context: &Context, out: &mut Outbox) {
        if let Some(mut sending) = self.submit(context, out) {
            sending.call.delivery = Some(delivery);
            out.work(Work::Send(sending));
        }
    }

    /// Ends the selected event's subscriptions or, with none, begins one.
    fn toggle_feed(&mut self, context: &Context, out: &mut Outbox) {
        let runs = self
            .selected
            .iter()
            .flat_map(|item| context.bench.runs.of(item));
        let running: Vec<&Run> = runs.filter(|run| run.ended.is_none()).collect();
        for run in &running {
            out.work(Work::Command(run.sending.server, Command::Cancel(run.id)));
        }
        if running.is_empty() {
            self.send(false, context, out);
        }
    }

    pub(super) fn note_sent(&mut self, item: &ItemRef) {
        if let Some(draft) = self.drafts.get_mut(item) {
            draft.recalled = 0;
        }
    }

    pub(super) fn press(&mut self, key: Key, context: &Context, out: &mut Outbox) {
        if self
            .draft_mut()
            .is_some_and(|draft| draft.editor.press(key, context, out) == Reaction::Send)
        {
            self.send(false, context, out);
        }
    }

    pub(super) fn paste(&mut self, text: &str) {
        if let Some(draft) = self.draft_mut() {
            draft.editor.paste(text);
        }
    }

    pub(super) fn click(&mut self, position: Position) {
        if let Some(draft) = self.draft_mut() {
            draft.editor.click(position);
        }
    }

    /// Loads earlier arguments, one call further back at each press.
    fn recall(&mut self, context: &Context, out: &mut Outbox) {
        let (Some(server), Some(item)) = (context.server(), self.selected.clone()) else {
            return;
        };
        let Some(draft) = self.draft_mut() else {
            return;
        };
        let earlier = server.calls_of(&draft.item);
        let mut steps = (0..earlier.len()).map(|step| (draft.recalled + step) % earlier.len());
        let Some(step) = steps.find(|&step| Some(&earlier[step].arguments) != draft.editor.draft())
        else {
            return out.say("there are no other arguments to recall");
        };
        draft.recalled = step + 1;
        let call = earlier[step];
        let age = text::duration(Duration::from_secs(
            now().saturating_sub(call.time) / 1_000_000,
        ));
        let undo = context.key(Action::Undo);
        out.say(format!(
            "{} of {}, from {age} ago; {undo} takes it back",
            step + 1,
            earlier.len()
        ));
        out.show(Show::Arguments(item, call.arguments.clone()));
    }

    fn toggle_subscription(&self, out: &mut Outbox) {
        let Some(Draft { editor, .. }) = self.draft() else {
            return;
        };
        if editor.breaks_schema() || editor.is_wanting() {
            out.say("fill in the template's variables first");
        } else if let Some(read) = self.sending(editor.draft().cloned().unwrap_or_default()) {
            out.work(Work::ToggleSubscription(read));
        }
    }

    /// The call that the form holds, valid or not.
    fn drafted(&self) -> Option<Sending> {
        self.sending(self.draft()?.editor.draft()?.clone())
    }
}

impl Actions for FormPane {
    fn offer(&self, action: Action, focus: Pane, _: &Context) -> Option<Offer> {
        let draft = self.draft();
        let deliveries = draft
            .map(|draft| draft.item.deliveries())
            .unwrap_or_default();
        let is_event = draft.is_some_and(|draft| draft.item.kind == ListKind::Events);
        let unless_delivered = |way| {
            (!deliveries.contains(&way)).then_some(Offer::Unavailable(
                "select an event that is delivered in that way",
            ))
        };
        match action {
            Action::SubscribeByPoll => unless_delivered(Delivery::Poll),
            Action::SubscribeByWebhook => unless_delivered(Delivery::Webhook),
            Action::Subscribe if is_event => Some(Offer::hinted_if(focus == Pane::List)),
            Action::Subscribe
                if draft
                    .is_some_and(|draft| draft.item.kind.use_method() == method::READ_RESOURCE) =>
            {
                Some(Offer::hinted_if(focus == Pane::List))
            }
            Action::Subscribe => Some(Offer::Unavailable(
                "select a resource, a template or an event to subscribe to",
            )),
            _ if action.binding().scope == Scope::Form => {
                Some(Offer::hinted_if(draft?.editor.hints(action)))
            }
            _ => None,
        }
    }

    fn act(&mut self, action: Action, focus: Pane, context: &Context, out: &mut Outbox) -> bool {
        let has_run = self
            .selected
            .as_ref()
            .is_some_and(|item| context.bench.runs.usage(item).is_some());
        match action {
            Action::SendAsTask => self.send(true, context, out),
            Action::Recall => self.recall(context, out),
            Action::SubscribeByPoll => self.subscribe_by(Delivery::Poll, context, out),
            Action::SubscribeByWebhook => self.subscribe_by(Delivery::Webhook, context, out),
            Action::Subscribe
                if self
                    .draft()
                    .is_some_and(|draft| draft.item.kind == ListKind::Events) =>
            {
                self.toggle_feed(context, out);
            }
            Action::Subscribe => self.toggle_subscription(out),
            Action::CopyCommand if focus != Pane::Result || !has_run => {
                let call = self.drafted().map(|drafted| (drafted.server, drafted.call));
                copy_command(call, context, out);
            }
            Action::EditCall if !has_run => {
                if let Some(Sending {
                    server,
                    item,
                    arguments,
                    ..
                }) = self.drafted()
                {
                    out.work(Work::Edit(server, item.kind, item.id, arguments));
                }
            }
            Action::ResultUp | Action::ResultDown => return false,
            _ if matches!(action.binding().scope, Scope::Form | Scope::Text) => {
                if self
                    .draft_mut()
                    .is_some_and(|draft| draft.editor.act(action, out) == Reaction::Send)
                {
                    self.send(false, context, out);
                }
            }
            _ => return false,
        }
        true
    }
}
