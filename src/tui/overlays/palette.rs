//! Every action, item and saved call, by name.

use super::body::{Entry, Menu};
use super::overlay::{Next, Overlay, has_body};
use super::saved_calls;
use super::{Opened, Scene};
use crate::store::saved_calls::SavedCall;
use crate::tui::context::Context;
use crate::tui::keys::{Action, BINDINGS, Binding, Scope};
use crate::tui::message::{Job, Loaded, Message, Outbox, OverlayId, Work};
use crate::tui::widgets::About;
use crate::tui::widgets::viewer::Link;
use crate::workbench::flow;
use crate::workbench::{ItemRef, ServerId};

struct Palette {
    menu: Menu<Choice>,
    saved: Vec<SavedCall>,
    /// The server on which a saved call would run. None in a dialog, which only its own actions may
    /// act on.
    server: Option<ServerId>,
}
has_body!(Palette.menu);

enum Choice {
    Send(Box<Message>),
    /// By its place in the file.
    Saved(usize),
}

pub fn open(scene: &Scene<'_>) -> Opened {
    let context = scene.context;
    let in_dialog = scene.scopes.contains(&Scope::Dialog);
    let mut entries = if in_dialog {
        Vec::new()
    } else {
        item_entries(scene)
    };
    for binding in BINDINGS
        .iter()
        .rev()
        .filter(|binding| is_offered(binding, in_dialog, scene.scopes))
    {
        let mut detail = context.keymap.all_labels(binding.action);
        if let Some(reason) = scene.panes.obstacle(binding.action, context) {
            detail += &format!("  ({reason})");
        }
        entries.push(Entry::new(
            binding.description,
            detail,
            Choice::Send(Message::Perform(binding.action).into()),
        ));
    }
    Ok(Box::new(Palette {
        menu: Menu::new("Palette", entries),
        saved: Vec::new(),
        server: if in_dialog { None } else { context.current },
    }))
}

fn is_offered(binding: &Binding, in_dialog: bool, scopes: &[Scope]) -> bool {
    use Action::{Back, NextField, Palette, PreviousField, Proceed};
    match binding.scope {
        _ if matches!(
            binding.action,
            Palette | Back | Proceed | NextField | PreviousField
        ) =>
        {
            false
        }
        Scope::Text => scopes.contains(&Scope::Form),
        Scope::List | Scope::Menu | Scope::Browse => false,
        Scope::Form => true,
        Scope::Viewer | Scope::Log | Scope::Content | Scope::Panes | Scope::Anywhere => !in_dialog,
        // The scope of a dialog, or of a page with keys of its own.
        own => scopes.contains(&own),
    }
}

fn item_entries(scene: &Scene<'_>) -> Vec<Entry<Choice>> {
    let mut entries = Vec::new();
    for server in scene.context.bench.servers() {
        let prefix = if scene.context.has_several_servers() {
            format!("{}/", server.name())
        } else {
            String::new()
        };
        for item in scene.panes.lists.items_of(server.id) {
            let link = Link::Item(ItemRef {
                server: server.id,
                key: item.key(),
            });
            let label = format!("{prefix}{}", item.name);
            entries.push(Entry {
                about: Some(About::new(item.clone())),
                ..Entry::new(
                    label,
                    item.kind.noun(),
                    Choice::Send(Message::Follow(link).into()),
                )
            });
        }
    }
    entries
}

impl Overlay for Palette {
    fn start(&mut self, id: OverlayId, out: &mut Outbox) {
        if self.server.is_some() {
            out.start(Job::LoadSavedCalls(id));
        }
    }

    fn receive(&mut self, loaded: Loaded, _: &Context, _: &mut Outbox) -> Next {
        if let Loaded::SavedCalls(calls) = loaded
            && !calls.is_empty()
        {
            self.menu
                .extend(calls.iter().enumerate().map(|(place, call)| {
                    let detail = format!("saved call of {}", call.id.view().text());
                    Entry::new(call.name.clone(), detail, Choice::Saved(place))
                }));
            self.saved = calls;
        }
        Next::Stay
    }

    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        match (self.menu.selected().map(|entry| &entry.choice), self.server) {
            (Some(Choice::Send(message)), _) => out.send((**message).clone()),
            (Some(&Choice::Saved(place)), Some(server)) => {
                let call = &self.saved[place];
                if let Some(id) = call.id.view().as_string() {
                    out.work(Work::Select(server, call.kind, id));
                }
                let calls =
                    flow::with_needs(&self.saved[..=place], |other| std::ptr::eq(other, call));
                out.work(Work::RunSaved(server, saved_calls::plan(calls, context)));
            }
            _ => {}
        }
        Next::Close
    }
}
