//! Choosing a server to connect to. Nothing is started before it has been shown and chosen.

use super::body::{Entry, Menu};
use super::confirm::Confirm;
use super::connect::connect_defined;
use super::new_server;
use super::overlay::{Next, Overlay, has_body};
use crate::config::{Definition, Found, Server, own_servers};
use crate::json::JsonBuf;
use crate::text;
use crate::traffic::MASK;
use crate::transport::Target;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::message::{Job, Kept, Loaded, Message, Outbox, OverlayId, Show, Work};
use crate::tui::widgets::viewer::Source;
use crate::tui::widgets::{plain, quiet};
use crate::workbench::ServerId;

const TITLE: &str = "Servers";
const RECENT_CELLS: usize = 32;

#[derive(Clone)]
enum Choice {
    Open(ServerId),
    Session(Server),
    Defined(Definition),
    /// With the facts that it is kept as.
    Recent(Target, JsonBuf),
    Demo,
    New,
    /// A file that could not be read. Choosing it looks again.
    Unreadable,
}

impl Choice {
    /// What to forget it by, if mcp-tui itself keeps it.
    fn kept(&self) -> Option<Kept> {
        match self {
            Self::Defined(definition) if own_servers::holds(definition) => {
                Some(Kept::Saved(definition.clone()))
            }
            Self::Recent(_, facts) => Some(Kept::Recent(facts.clone())),
            _ => None,
        }
    }
}

struct Picker {
    menu: Menu<Choice>,
    id: OverlayId,
    must_search: bool,
}
has_body!(Picker.menu);

/// Offers the servers of one file, or else all that can be found.
pub fn picker(found: Option<Found>, context: &Context) -> Box<dyn Overlay> {
    let open = context.bench.servers().map(|server| {
        Entry::new(
            server.name(),
            format!("open · {}", server.server.target),
            Choice::Open(server.id),
        )
    });
    let mut menu = Menu::new(TITLE, open.collect());
    menu.explains = true;
    menu.matches_details = true;
    let must_search = found.is_none();
    if let Some(found) = found {
        menu.extend(entries(found, Vec::new()));
    }
    Box::new(Picker {
        menu,
        id: OverlayId::default(),
        must_search,
    })
}

fn entries(found: Found, recent: Vec<JsonBuf>) -> Vec<Entry<Choice>> {
    let mut entries: Vec<_> = found.servers.into_iter().map(defined_entry).collect();
    entries.extend(recent.into_iter().filter_map(recent_entry));
    entries.push(Entry::new("demo", "the built-in demo server", Choice::Demo));
    entries.push(Entry::new(
        "new server",
        "enter a command or a URL",
        Choice::New,
    ));
    for problem in found.problems {
        entries.push(Entry::new(
            "⚠ unreadable",
            problem.to_string(),
            Choice::Unreadable,
        ));
    }
    entries
}

fn session_entry(server: Server) -> Entry<Choice> {
    let detail = format!("session · {}", server.target.label());
    Entry::new(
        server.name.clone().unwrap_or_default(),
        detail,
        Choice::Session(server),
    )
}

fn defined_entry(definition: Definition) -> Entry<Choice> {
    let name = &definition.name;
    let (label, detail) = match definition.summary() {
        Ok(summary) => {
            let marks: String = definition
                .marks()
                .iter()
                .map(|mark| format!("{mark} · "))
                .collect();
            (
                name.clone(),
                format!("{marks}{summary}  ({})", definition.source()),
            )
        }
        Err(problem) => (format!("⚠ {name}"), problem),
    };
    Entry::new(label, detail, Choice::Defined(definition))
}

fn recent_entry(facts: JsonBuf) -> Option<Entry<Choice>> {
    let target = Target::from_facts(facts.view())?;
    let folder = match &target {
        Target::Command(launch) => format!("  (in {})", text::path(&launch.folder())),
        Target::Remote(_) | Target::Session(_) => String::new(),
    };
    let label = text::clip(&target.label(), RECENT_CELLS);
    Some(Entry::new(
        label,
        format!("recent · {target}{folder}"),
        Choice::Recent(target, facts),
    ))
}

impl Overlay for Picker {
    fn start(&mut self, id: OverlayId, out: &mut Outbox) {
        self.id = id;
        if self.must_search {
            out.start(Job::FindServers(id));
        }
    }

    fn receive(&mut self, loaded: Loaded, _: &Context, out: &mut Outbox) -> Next {
        match loaded {
            Loaded::Servers {
                sessions,
                found,
                recent,
            } => {
                self.menu.extend(sessions.into_iter().map(session_entry));
                self.menu.extend(entries(found, recent));
            }
            Loaded::Forgotten(kept) => {
                if let Some(entry) = self
                    .menu
                    .remove(|choice| choice.kept().as_ref() == Some(&kept))
                {
                    out.say(format!("forgot {}", entry.label));
                }
            }
            _ => {}
        }
        Next::Stay
    }

    fn own_action(&mut self, action: Action, context: &Context, _: &mut Outbox) -> Option<Next> {
        if action != Action::Forget {
            return None;
        }
        let entry = self.menu.selected()?;
        let forget = Message::Start(Job::Forget(self.id, entry.choice.kept()?));
        let text = [
            plain(format!("Forget {}?", entry.label)),
            quiet(context.mask(&entry.detail)),
        ];
        Some(Next::Open(Box::new(Confirm::new(
            TITLE,
            Source::lines(text.map(Into::into)),
            forget,
        ))))
    }

    fn hints_own(&self, action: Action) -> bool {
        action == Action::Forget
            && self
                .menu
                .selected()
                .is_some_and(|entry| entry.choice.kept().is_some())
    }

    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        let Some(entry) = self.menu.selected() else {
            return Next::Stay;
        };
        match entry.choice.clone() {
            Choice::Open(server) => out.show(Show::Server(server)),
            Choice::Recent(target, _) if target.to_string().contains(MASK) => {
                return Next::refuse(
                    "this target has a masked secret; start mcp-tui with it yourself",
                    out,
                );
            }
            Choice::Recent(target, _) => {
                out.work(Work::Connect(Server::unnamed(target), Vec::new()))
            }
            Choice::Demo => out.work(Work::ConnectAsIs(Server::demo())),
            Choice::Session(server) => out.work(Work::ConnectAsIs(server)),
            Choice::Defined(definition) => {
                return connect_defined(definition, context, out)
                    .map_or(Next::Close, Next::Replace);
            }
            Choice::New => return Next::Replace(new_server::open(context)),
            Choice::Unreadable => return Next::Replace(picker(None, context)),
        }
        Next::Close
    }
}
