//! Choosing calls of this run, to be saved as a flow.

use super::body::Roster;
use super::overlay::{Next, Overlay, has_body};
use super::save_call::portable_facts;
use super::{NO_SERVER, Opened, Scene};
use crate::client::CallId;
use crate::json::{self, JsonBuf};
use crate::render::theme;
use crate::text;
use crate::tui::context::Context;
use crate::tui::keys::{Action, stack};
use crate::tui::layout::Areas;
use crate::tui::message::{Job, Outbox, Work};
use crate::tui::widgets::{plain, quiet, span};
use crate::workbench::flow::Made;
use crate::workbench::{Run, ServerId};

const NAME_CELLS: usize = 24;
const BRIEF_CELLS: usize = 400;

struct MakeFlow {
    roster: Roster,
    /// The oldest first, each with whether it is chosen.
    calls: Vec<(Made, bool)>,
    server: ServerId,
    latest: CallId,
    server_facts: JsonBuf,
}
has_body!(MakeFlow.roster);

pub fn open(scene: &Scene<'_>) -> Opened {
    let context = scene.context;
    let server = context.server().ok_or(NO_SERVER)?;
    let is_by_hand = |run: &&Run| {
        run.sending.server == server.id && !run.compares && run.sending.expect.is_none()
    };
    let mut runs: Vec<&Run> = context
        .bench
        .runs
        .latest_ended()
        .filter(is_by_hand)
        .collect();
    runs.sort_by_key(|run| run.id);
    let with_choice = |run: &&Run| {
        let is_new = run.id > server.flows.saved_until;
        Made::of(run).map(|made| {
            let is_chosen = is_new && !made.has_failed;
            (made, is_chosen)
        })
    };
    let calls: Vec<_> = runs.iter().filter_map(with_choice).collect();
    if calls.is_empty() {
        return Err("a flow is made of calls that you have sent, and there are none yet");
    }
    let title = format!(
        "Save as a flow in {}",
        text::path(&context.setup.calls_file)
    );
    let mut roster = Roster::new(&title, stack::CHOOSING);
    roster.set_count(calls.len());
    Ok(Box::new(MakeFlow {
        roster,
        calls,
        server: server.id,
        latest: runs.last().map_or(0, |run| run.id),
        server_facts: portable_facts(server, context),
    }))
}

impl MakeFlow {
    fn chosen(&self) -> impl Iterator<Item = &Made> {
        self.calls
            .iter()
            .filter(|(_, is_chosen)| *is_chosen)
            .map(|(made, _)| made)
    }
}

impl Overlay for MakeFlow {
    fn refresh(&mut self, areas: &Areas, context: &Context) {
        let brief = |json: &JsonBuf| {
            text::clip(
                &context.mask(&json::compact(json.view()).to_string()),
                BRIEF_CELLS,
            )
        };
        let row = |(made, is_chosen): &(Made, bool)| {
            let style = if made.has_failed {
                theme().bad
            } else {
                Default::default()
            };
            vec![
                plain(if *is_chosen { "[x] " } else { "[ ] " }),
                span(
                    text::pad(&context.mask(&made.sending.item.name), NAME_CELLS),
                    style,
                ),
                quiet(format!(" {}", brief(&made.sending.arguments))),
            ]
        };
        let in_view = self.roster.fit(self.calls.len(), areas);
        self.roster.rows = self.calls[in_view].iter().map(row).collect();
        self.roster.status = vec![quiet(format!(
            "{} of {} chosen",
            self.chosen().count(),
            self.calls.len()
        ))];
        let mut details = vec![
            quiet("A value that came from an earlier result is captured, and passed on.").into(),
        ];
        if let Some((
            Made {
                has_failed: true, ..
            },
            _,
        )) = self.calls.get(self.roster.selection.index)
        {
            details.push(plain("This call failed. In the flow it will be expected to.").into());
        }
        self.roster.details = details;
    }

    fn own_action(&mut self, action: Action, _: &Context, out: &mut Outbox) -> Option<Next> {
        match action {
            Action::ChooseCall => {
                let (_, is_chosen) = self.calls.get_mut(self.roster.selection.index)?;
                *is_chosen = !*is_chosen;
                Some(Next::Stay)
            }
            Action::SaveFlow if self.chosen().next().is_none() => {
                Some(Next::refuse("no call is chosen", out))
            }
            Action::SaveFlow => {
                out.work(Work::NoteFlowSaved(self.server, self.latest));
                out.start(Job::SaveFlow(
                    self.chosen().cloned().collect(),
                    self.server_facts.clone(),
                ));
                Some(Next::Close)
            }
            _ => None,
        }
    }

    fn hints_own(&self, action: Action) -> bool {
        matches!(action, Action::ChooseCall | Action::SaveFlow)
    }
}
