//! The saved calls: running them, seeing each verdict, and changing the file.

mod editor;

use ratatui::text::{Line, Span};

use super::body::Roster;
use super::overlay::{Next, Overlay, has_body};
use super::{NO_SERVER, Opened, Scene};
use crate::render::theme;
use crate::store::saved_calls::{Edit, SavedCall};
use crate::text;
use crate::tui::context::Context;
use crate::tui::keys::{Action, Scope, stack};
use crate::tui::layout::Areas;
use crate::tui::message::{Job, Loaded, Message, Opening, Outbox, OverlayId, Work};
use crate::tui::widgets::viewer::{Link, Source};
use crate::tui::widgets::{difference_lines, plain, quiet, span};
use crate::workbench::ServerId;
use crate::workbench::flow::{self, Flows, Plan, Standing};

const NAME_CELLS: usize = 28;
const BRIEF_CELLS: usize = 400;

struct SavedList {
    roster: Roster,
    id: OverlayId,
    server: ServerId,
    /// None until the file has been read.
    calls: Option<Vec<SavedCall>>,
    /// The call that the selection follows, as it moves.
    moved: Option<SavedCall>,
}
has_body!(SavedList.roster);

pub fn open(scene: &Scene<'_>) -> Opened {
    let context = scene.context;
    let title = format!("Saved calls in {}", text::path(&context.setup.calls_file));
    Ok(Box::new(SavedList {
        roster: Roster::new(&title, stack::SAVED),
        id: OverlayId::default(),
        server: context.current.ok_or(NO_SERVER)?,
        calls: None,
        moved: None,
    }))
}

pub fn plan(calls: Vec<SavedCall>, context: &Context) -> Plan {
    Plan {
        calls,
        file: context.setup.calls_file.clone(),
        updates: false,
    }
}

impl SavedList {
    fn calls(&self) -> &[SavedCall] {
        self.calls.as_deref().unwrap_or_default()
    }

    fn flows<'a>(&self, context: &'a Context) -> Option<&'a Flows> {
        Some(&context.bench.server(self.server)?.flows)
    }

    fn standing<'a>(&self, call: &SavedCall, context: &'a Context) -> Option<&'a Standing> {
        self.flows(context)?.standing(call)
    }

    fn is_pinned(&self, context: &Context) -> bool {
        self.flows(context)
            .is_some_and(|flows| flows.pinned.is_some())
    }

    fn row(&self, call: &SavedCall, context: &Context) -> Vec<Span<'static>> {
        let mark = match self.standing(call, context) {
            None => quiet("  "),
            Some(Standing::Waiting) => quiet("· "),
            Some(Standing::Running(_)) => span("… ", theme().accent),
            Some(Standing::Passed(_)) => span("✓ ", theme().good),
            Some(Standing::Failed(..)) => span("✗ ", theme().bad),
            Some(Standing::Skipped(_)) => span("- ", theme().warning),
        };
        let called = context.mask(&format!(" {} {}", call.id.view().text(), call.arguments));
        vec![
            mark,
            plain(text::pad(&context.mask(&call.name), NAME_CELLS)),
            quiet(text::clip(&called, BRIEF_CELLS)),
        ]
    }

    fn details(&self, context: &Context) -> Vec<Line<'static>> {
        let Some(call) = self.calls().get(self.roster.selection.index) else {
            let [one, flow] =
                [Action::SaveCall, Action::MakeFlow].map(|action| context.key(action));
            let advice = format!(
                "There are none yet. {one} saves a call, and {flow} the calls of this run."
            );
            return self.calls.iter().map(|_| quiet(&advice).into()).collect();
        };
        let mut lines: Vec<Line<'static>> = match self.standing(call, context) {
            Some(Standing::Failed(_, differences)) => difference_lines(differences),
            Some(Standing::Skipped(reason)) => {
                vec![span(format!("skipped: {reason}"), theme().warning).into()]
            }
            _ => Vec::new(),
        };
        for (key, value) in call
            .to_json()
            .view()
            .members()
            .filter(|(key, _)| !key.is("name"))
        {
            let value = text::clip(&context.mask(&value.text()), BRIEF_CELLS);
            lines.push(vec![quiet(text::pad(&key.text(), 10)), plain(value)].into());
        }
        lines
    }

    fn act_on(
        &mut self,
        call: SavedCall,
        action: Action,
        context: &Context,
        out: &mut Outbox,
    ) -> Next {
        let with_needs = || {
            plan(
                flow::with_needs(self.calls(), |other| *other == call),
                context,
            )
        };
        match action {
            Action::RunSaved => out.work(Work::RunSaved(self.server, with_needs())),
            Action::AcceptSnapshot if call.expect.snapshot.is_none() => {
                out.warn("this call expects no snapshot")
            }
            Action::AcceptSnapshot => out.work(Work::RunSaved(
                self.server,
                Plan {
                    updates: true,
                    ..with_needs()
                },
            )),
            Action::RunAllSaved => out.work(Work::RunSaved(
                self.server,
                plan(self.calls().to_vec(), context),
            )),
            Action::PinSaved if self.is_pinned(context) => {
                out.work(Work::PinSaved(self.server, None))
            }
            Action::PinSaved => out.work(Work::PinSaved(
                self.server,
                Some(plan(self.calls().to_vec(), context)),
            )),
            Action::ShowSavedResult => match self.standing(&call, context) {
                Some(
                    Standing::Running(run) | Standing::Passed(run) | Standing::Failed(Some(run), _),
                ) => {
                    out.send(Message::Follow(Link::Call(*run)));
                }
                _ => out.warn("this call has no result yet"),
            },
            Action::EditSaved => return Next::Open(editor::open(self.id, call)),
            Action::DeleteSaved => out.open(Opening::Confirm {
                title: "Delete the saved call".into(),
                text: Source::remark(&format!("Take {} out of the file?", call.name)),
                yes: Message::Start(Job::EditSavedCalls(self.id, Edit::Remove(call))).into(),
            }),
            _ => {
                let distance = if action == Action::MoveSavedUp { -1 } else { 1 };
                self.moved = Some(call.clone());
                out.start(Job::EditSavedCalls(self.id, Edit::Move(call, distance)));
            }
        }
        Next::Stay
    }
}

impl Overlay for SavedList {
    fn start(&mut self, id: OverlayId, out: &mut Outbox) {
        self.id = id;
        out.start(Job::LoadSavedCalls(id));
    }

    fn receive(&mut self, loaded: Loaded, context: &Context, out: &mut Outbox) -> Next {
        let Loaded::SavedCalls(calls) = loaded else {
            return if self.calls.is_none() {
                Next::Close
            } else {
                Next::Stay
            };
        };
        if let Some(moved) = self.moved.take()
            && let Some(place) = calls.iter().position(|call| *call == moved)
        {
            self.roster.selection.index = place;
        }
        let pinned = self.flows(context).and_then(|flows| flows.pinned.as_ref());
        if pinned.is_some_and(|pinned| pinned.calls != calls) {
            out.work(Work::PinSaved(
                self.server,
                Some(plan(calls.clone(), context)),
            ));
        }
        self.roster.set_count(calls.len());
        self.calls = Some(calls);
        Next::Stay
    }

    fn refresh(&mut self, areas: &Areas, context: &Context) {
        let in_view = self.roster.fit(self.calls().len(), areas);
        self.roster.rows = self.calls()[in_view]
            .iter()
            .map(|call| self.row(call, context))
            .collect();
        self.roster.details = self.details(context);
        let has_passed =
            |call: &&SavedCall| matches!(self.standing(call, context), Some(Standing::Passed(_)));
        let passed = self.calls().iter().filter(has_passed).count();
        let pin = if self.is_pinned(context) {
            "pinned · "
        } else {
            ""
        };
        let mut calls = self.calls().iter();
        let tally = if calls.any(|call| self.standing(call, context).is_some()) {
            format!("{passed} of {} passed", self.calls().len())
        } else {
            text::count(self.calls().len(), "call")
        };
        self.roster.status = vec![quiet(format!("{pin}{tally}"))];
    }

    fn own_action(&mut self, action: Action, context: &Context, out: &mut Outbox) -> Option<Next> {
        if action.binding().scope != Scope::Saved {
            return None;
        }
        let call = self.calls().get(self.roster.selection.index)?.clone();
        Some(self.act_on(call, action, context, out))
    }

    fn hints_own(&self, action: Action) -> bool {
        let Some(call) = self.calls().get(self.roster.selection.index) else {
            return false;
        };
        match action {
            Action::AcceptSnapshot => call.expect.snapshot.is_some(),
            _ => action.binding().scope == Scope::Saved && !action.binding().hint.is_empty(),
        }
    }
}
