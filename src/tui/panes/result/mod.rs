//! The results of the selected item, one at a time.

mod draw;
mod feed;
mod outcome;
mod output;
mod shape;
mod skill;

use std::collections::{HashMap, VecDeque};

use ratatui::layout::{Position, Rect};

pub use self::draw::verdict;
use self::outcome::fill;
use self::output::OutputView;
use self::shape::Shape;
use super::command_line::copy_command;
use super::{Actions, Offer};
use crate::client::CallId;
use crate::protocol::Item;
use crate::text::{self, FileLine};
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::layout::Pane;
use crate::tui::message::{Outbox, Show, ViewerAt, Work};
use crate::tui::widgets::Selection;
use crate::tui::widgets::viewer::Viewer;
use crate::workbench::{ItemRef, News, Run, Usage};

const NAME_CELLS: usize = 24;
/// How many results keep their blocks, which take about as much memory again as the result does.
const PREPARED: usize = 2;

#[derive(Default)]
pub struct ResultPane {
    item: Option<ItemRef>,
    /// For each item whose newest run is not the one to show, the one that is.
    chosen: HashMap<ItemRef, CallId>,
    shown: Option<CallId>,
    /// For each run that has been looked at, where the user was in it.
    viewers: HashMap<CallId, Viewer>,
    /// The runs that were shown last, the latest last.
    prepared: VecDeque<CallId>,
    /// That of the outcome.
    area: Rect,
    output: OutputView,
    /// The cursor has gone on from the outcome into the output.
    is_in_output: bool,
    shape: Shape,
    /// The subscription that was last shown, and its version then.
    shown_feed: Option<(CallId, u64)>,
    /// The client that the viewers were filled for.
    client: Option<String>,
}

impl ResultPane {
    pub fn shown<'a>(&self, context: &'a Context) -> Option<&'a Run> {
        context.bench.runs.get(self.shown?)
    }

    fn usage<'a>(&self, context: &'a Context) -> Option<&'a Usage> {
        context.bench.runs.usage(self.item.as_ref()?)
    }

    /// Where the run to show is among those that are kept.
    fn position(&self, usage: &Usage) -> usize {
        let last = usage.kept().len().saturating_sub(1);
        match self.item.as_ref().and_then(|item| self.chosen.get(item)) {
            Some(chosen) => usage.kept().partition_point(|id| id < chosen).min(last),
            None => last,
        }
    }

    pub(super) fn select(&mut self, item: Option<&ItemRef>, context: &Context) {
        self.item = item.cloned();
        self.shown = self
            .usage(context)
            .and_then(|usage| usage.kept().get(self.position(usage)).copied());
        if let Some(
            run @ Run {
                ended: Some(ended), ..
            },
        ) = self.shown(context)
            && !self.viewers.contains_key(&run.id)
        {
            let mut viewer = Viewer::default();
            let kept = self
                .usage(context)
                .into_iter()
                .flat_map(|usage| usage.kept());
            if let Some(earlier) = kept.rev().find_map(|id| self.viewers.get(id)) {
                viewer.take_habits_of(earlier);
            }
            fill(&mut viewer, run, ended, context);
            self.viewers.insert(run.id, viewer);
        }
    }

    /// Shows this run of an item. If it is the newest, later ones will take its place.
    pub(super) fn show(&mut self, item: &ItemRef, id: CallId, context: &Context) {
        if context
            .bench
            .runs
            .of(item)
            .next_back()
            .is_some_and(|newest| newest.id == id)
        {
            self.show_newest(item);
        } else {
            self.chosen.insert(item.clone(), id);
        }
    }

    pub fn show_newest(&mut self, item: &ItemRef) {
        self.chosen.remove(item);
    }

    fn step(&mut self, distance: isize, context: &Context) {
        let (Some(item), Some(usage)) = (self.item.clone(), self.usage(context)) else {
            return;
        };
        if let Some(&id) = usage
            .kept()
            .get(self.position(usage).saturating_add_signed(distance))
        {
            self.show(&item, id, context);
        }
    }

    /// The shown run, once it is on the screen. Other work on it can wait until then.
    pub fn settled(&self) -> Option<CallId> {
        if self.outcome()?.is_preparing() {
            None
        } else {
            self.shown
        }
    }

    /// The viewer of the shown run, once that has ended.
    fn outcome(&self) -> Option<&Viewer> {
        self.viewers.get(&self.shown?)
    }

    /// The viewer that has the cursor.
    pub(super) fn viewer(&self) -> Option<(ViewerAt, &Viewer)> {
        match self.shown {
            Some(_) if self.is_in_output => Some((ViewerAt::Output, &self.output.viewer)),
            Some(id) => Some((ViewerAt::Result(id), self.outcome()?)),
            None if self.shape.is_empty() => None,
            None => Some((ViewerAt::Shape, &self.shape.viewer)),
        }
    }

    pub fn viewer_mut(&mut self, at: ViewerAt) -> Option<&mut Viewer> {
        match at {
            ViewerAt::Result(id) => self.viewers.get_mut(&id),
            ViewerAt::Output => Some(&mut self.output.viewer),
            ViewerAt::Shape => Some(&mut self.shape.viewer),
            ViewerAt::Frame | ViewerAt::Overlay(_) => None,
        }
    }

    pub(super) fn shown_viewer_mut(&mut self) -> Option<&mut Viewer> {
        let (at, _) = self.viewer()?;
        self.viewer_mut(at)
    }

    /// The place in a source file at which the shown run has most likely failed.
    pub fn fault_at(&self) -> Option<&FileLine> {
        self.output.fault_at.as_ref()
    }

    pub(super) fn scroll_at(&mut self, position: Position, distance: isize) {
        if self.output.line_at(position).is_some() {
            self.output.viewer.scroll(distance);
        } else {
            self.scroll(distance);
        }
    }

    fn scroll(&mut self, distance: isize) {
        let at = self.shown.map_or(ViewerAt::Shape, ViewerAt::Result);
        if let Some(viewer) = self.viewer_mut(at) {
            viewer.scroll(distance);
        }
    }

    pub(super) fn click(&mut self, position: Position) {
        let in_output = self.output.line_at(position);
        self.is_in_output = in_output.is_some();
        if let Some(line) = in_output.or(position.y.checked_sub(self.area.y))
            && let Some(viewer) = self.shown_viewer_mut()
        {
            viewer.click(line);
        }
    }

    /// Takes the cursor from the end of the outcome into the output, or back. False if it stays.
    fn cross(&mut self, action: Action) -> bool {
        let distance = match action {
            Action::Down | Action::Bottom if !self.is_in_output && !self.output.is_empty() => 1,
            Action::Up | Action::Top if self.is_in_output => -1,
            _ => return false,
        };
        let is_at_edge = self
            .viewer()
            .is_none_or(|(_, viewer)| viewer.is_at_edge(distance));
        self.is_in_output ^= is_at_edge;
        is_at_edge
    }

    pub(super) fn refresh(&mut self, focus: Pane, context: &Context) {
        let client = context.viewpoint.client.as_ref().map(|client| &client.id);
        if self.client.as_ref() != client {
            self.client = client.cloned();
            self.viewers.clear();
            self.shown_feed = None;
            self.select(self.item.clone().as_ref(), context);
        }
        self.refresh_feed(context);
        self.output.refresh(self.shown(context), context);
        self.is_in_output &= focus == Pane::Result && !self.output.is_empty();
    }

    /// Takes in all that has arrived since the last frame at once, however much that is.
    fn refresh_feed(&mut self, context: &Context) {
        if let Some(
            run @ Run {
                feed: Some(feed), ..
            },
        ) = self.shown(context)
            && self.shown_feed.replace((run.id, feed.version)) != Some((run.id, feed.version))
        {
            let viewer = self.viewers.entry(run.id).or_default();
            viewer.replace(feed::source(run, feed, context));
        }
    }

    /// Shows an item's shape while it has no result.
    pub(super) fn describe(
        &mut self,
        item: Option<&Item>,
        with_arguments: bool,
        context: &Context,
    ) {
        match self.shown {
            None => self.shape.describe(item, with_arguments, context),
            Some(_) => self.shape = Shape::default(),
        }
    }

    pub(super) fn take_news(&mut self, news: &News, context: &Context) {
        match news {
            News::RunChanged(id) => {
                if let Some(viewer) = self.viewers.get_mut(id)
                    && let Some(
                        run @ Run {
                            ended: Some(ended), ..
                        },
                    ) = context.bench.runs.get(*id)
                {
                    fill(viewer, run, ended, context);
                }
            }
            News::RunDropped(id) => {
                self.viewers.remove(id);
            }
            _ => {}
        }
    }

    pub(super) fn prepare(&mut self, context: &Context, out: &mut Outbox) {
        self.output.prepare(context, out);
        if !self.shape.is_empty() {
            self.shape.viewer.prepare(ViewerAt::Shape, context, out);
        }
        let Some(id) = self.shown else { return };
        let Some(viewer) = self.viewers.get_mut(&id) else {
            return;
        };
        viewer.prepare(ViewerAt::Result(id), context, out);
        self.prepared.retain(|&other| other != id);
        self.prepared.push_back(id);
        if self.prepared.len() > PREPARED
            && let Some(oldest) = self.prepared.pop_front()
            && let Some(viewer) = self.viewers.get_mut(&oldest)
        {
            viewer.release();
        }
    }
}

impl Actions for ResultPane {
    fn offer(&self, action: Action, focus: Pane, context: &Context) -> Option<Offer> {
        let has_run = self.shown.is_some();
        Some(match action {
            Action::Pin if !has_run => Offer::Unavailable("send the call once, then pin it"),
            Action::Pin | Action::SaveCall => Offer::hinted_if(has_run && focus == Pane::List),
            Action::Repeat if last_run(context).is_none() => {
                Offer::Unavailable("no call has been sent yet")
            }
            _ => return None,
        })
    }

    fn act(&mut self, action: Action, focus: Pane, context: &Context, out: &mut Outbox) -> bool {
        if focus == Pane::Result && self.cross(action) {
            return true;
        }
        match (action, self.shown(context).map(|run| run.sending.clone())) {
            (Action::EarlierResult, _) => self.step(-1, context),
            (Action::LaterResult, _) => self.step(1, context),
            (Action::ResultUp | Action::ResultDown, _) => {
                self.scroll(Selection::distance(action, self.area.height.into()).unwrap_or(0));
            }
            (Action::Repeat, _) => repeat(context, out),
            (Action::Pin, Some(sent)) => out.work(Work::TogglePin(sent.item_ref())),
            (Action::CopyCommand, Some(sent)) => {
                copy_command(Some((sent.server, sent.call)), context, out)
            }
            (Action::EditCall, Some(sent)) => out.work(Work::Edit(
                sent.server,
                sent.item.kind,
                sent.item.id,
                sent.arguments,
            )),
            _ => return false,
        }
        true
    }
}

/// The latest call of the item that the user has last called.
fn last_run(context: &Context) -> Option<&Run> {
    let server = context.server()?;
    let item = ItemRef {
        server: server.id,
        key: server.last_used.clone()?,
    };
    context.bench.runs.of(&item).next_back()
}

/// What the key that repeats a call would send.
pub(super) fn repeat_hint(context: &Context) -> Option<String> {
    let name = context.mask(&last_run(context)?.sending.item.name);
    Some(format!("{} again", text::clip(&name, NAME_CELLS)))
}

fn repeat(context: &Context, out: &mut Outbox) {
    let Some(run) = last_run(context) else { return };
    let mut sending = run.sending.clone();
    // It may have been declared destructive since.
    if let Some(item) = context
        .server()
        .and_then(|server| server.catalogue.find(&sending.item.key()))
    {
        sending.item = item.clone();
    }
    out.show(Show::Item(sending.item_ref()));
    out.work(Work::Send(sending));
}
