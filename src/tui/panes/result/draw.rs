//! The result's box: how it is shared with what the server printed, and what it says before there is
//! a result.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::ResultPane;
use crate::client::CallError;
use crate::hosts::tokens;
use crate::protocol::ListKind;
use crate::render::theme;
use crate::text;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::layout::Pane;
use crate::tui::panes::titled;
use crate::tui::widgets::{draw_border, draw_wrapped, inside, plain, quiet, span};
use crate::workbench::Run;

const BORDERS: usize = 2;

impl ResultPane {
    /// How many lines the outcome would like, or what stands in its place while the call runs.
    fn outcome_height(&self, most: usize, context: &Context) -> usize {
        match (self.outcome(), self.shown(context)) {
            (Some(viewer), _) => viewer.wanted_height(most),
            (None, Some(run)) => waiting_lines(run, context).len(),
            (None, None) => most,
        }
    }

    /// How high its box would like to be, up to about `most`. None while it has no run to show.
    pub fn wanted_height(&self, most: u16, context: &Context) -> Option<u16> {
        self.shown(context)?;
        let lines =
            self.outcome_height(most.into(), context) + self.output.wanted_height(most.into());
        Some((lines + BORDERS).min(most.into()) as u16)
    }

    pub fn layout(&mut self, area: Rect, context: &Context) {
        let area = inside(area);
        let room = usize::from(area.height);
        let has_failed = self
            .shown(context)
            .and_then(|run| run.ended.as_ref())
            .is_some_and(|ended| ended.is_error);
        let fair = if has_failed || self.is_in_output {
            room * 2 / 3
        } else {
            (room / 5).max(2)
        };
        let output = self
            .output
            .wanted_height(room)
            .min(fair)
            .min(room.saturating_sub(2));
        let outcome = if output == 0 {
            room
        } else {
            self.outcome_height(room, context).min(room - output)
        };
        let [above, below] =
            Layout::vertical([Constraint::Length(outcome as u16), Constraint::Fill(1)]).areas(area);
        self.area = above;
        self.output.layout(below);
        self.shape.viewer.layout(self.shape_area());
        if let Some(viewer) = self.shown.and_then(|id| self.viewers.get_mut(&id)) {
            viewer.layout(above);
        }
    }

    /// All but the line of the invitation.
    fn shape_area(&self) -> Rect {
        let [_, rest] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(self.area);
        rest
    }

    pub fn draw(
        &self,
        frame: &mut Frame<'_>,
        area: Rect,
        focus: Pane,
        focused: bool,
        context: &Context,
    ) {
        let title = titled(Action::FocusResult, self.title(context), context);
        let foot = self.viewer().map(|(_, viewer)| viewer.status());
        draw_border(frame, area, focused, title, foot.unwrap_or_default());
        match (self.outcome(), self.shown(context)) {
            (Some(viewer), _) => viewer.draw(frame, self.area, focused && !self.is_in_output),
            (None, Some(run)) => draw_wrapped(frame, self.area, waiting_lines(run, context)),
            (None, None) => {
                draw_wrapped(
                    frame,
                    self.area,
                    [quiet(self.invitation(focus, context)).into()],
                );
                if !self.shape.is_empty() {
                    self.shape.viewer.draw(frame, self.shape_area(), focused);
                }
            }
        }
        self.output.draw(
            frame,
            focused && self.is_in_output,
            focus == Pane::Form,
            context,
        );
    }

    fn title(&self, context: &Context) -> Vec<Span<'static>> {
        let mut title = vec![plain("Result")];
        let (Some(run), Some(usage)) = (self.shown(context), self.usage(context)) else {
            return title;
        };
        title.extend([plain(" "), verdict(run)]);
        if usage.is_stale {
            title.push(span(" · stale", theme().warning));
        }
        if let Some(size) = run.answer().map(|answer| answer.bytes().len()) {
            title.push(quiet(format!(" · {}", text::size(size))));
        }
        if let Some(count) = context.viewpoint.tokens(run) {
            title.push(quiet(format!(" · {} tokens", tokens::short(count))));
        }
        if usage.kept().len() > 1 {
            title.push(quiet(format!(
                " · {} of {}",
                self.position(usage) + 1,
                usage.kept().len()
            )));
        }
        if usage.is_pinned {
            title.push(span(" · pinned", theme().accent));
        }
        title
    }

    /// What to say in place of a first result.
    fn invitation(&self, focus: Pane, context: &Context) -> String {
        let open = context.key(Action::Open);
        match &self.item {
            None => "nothing is selected".to_owned(),
            _ if context.server().is_some_and(|server| server.is_recorded) => {
                "the recording has no call of this".to_owned()
            }
            Some(item) if item.key.kind == ListKind::Skills => {
                format!("{open} reads SKILL.md, and checks it")
            }
            Some(item) if item.key.kind == ListKind::Events => {
                let key = if focus == Pane::Form {
                    Action::Proceed
                } else {
                    Action::Subscribe
                };
                format!(
                    "{} subscribes; the palette has the other ways",
                    context.key(key)
                )
            }
            _ if focus == Pane::Form => format!("{} sends", context.key(Action::Proceed)),
            Some(item) if item.key.kind == ListKind::Resources => {
                format!(
                    "{open} reads it, {} subscribes",
                    context.key(Action::Subscribe)
                )
            }
            Some(_) => format!("{open} opens the form, and {open} there sends it"),
        }
    }
}

/// How a run ended and how long it took, or how long it has been running.
pub fn verdict(run: &Run) -> Span<'static> {
    let Some(ended) = &run.ended else {
        return span(
            format!("… {:.1} s", run.started.elapsed().as_secs_f64()),
            theme().accent,
        );
    };
    let elapsed = text::duration(ended.elapsed);
    match ended.outcome {
        Err(CallError::Cancelled) if run.feed.is_some() => quiet("unsubscribed"),
        Err(CallError::Cancelled) => span("cancelled", theme().warning),
        _ if ended.has_failed() => span(format!("✗ {elapsed}"), theme().bad),
        _ => span(format!("✓ {elapsed}"), theme().good),
    }
}

/// What there is to show while a call runs.
fn waiting_lines(run: &Run, context: &Context) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    if let Some(progress) = &run.progress {
        lines.push(span(context.mask(&progress.bar(24)), theme().accent).into());
    }
    if let Some(task) = &run.task {
        lines.push(plain(context.mask(&task.to_string())).into());
    }
    let cancel = context.key(Action::Cancel);
    lines.push(quiet(format!("waiting for the server; {cancel} cancels")).into());
    lines
}
