//! Under a result: what the server logged and printed while the call ran.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};

use crate::client::CallId;
use crate::protocol::content;
use crate::render::theme;
use crate::text::{self, FileLine};
use crate::traffic::Entry;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::message::{Outbox, ViewerAt};
use crate::tui::widgets::viewer::{Link, Source, Viewer};
use crate::tui::widgets::{clip, draw_lines, quiet, span};
use crate::workbench::{Ended, Output, Run, is_output};

#[derive(Default)]
pub(super) struct OutputView {
    pub viewer: Viewer,
    /// The run that it is of, and whether that had ended.
    run: Option<(CallId, bool)>,
    output: Output,
    /// Where a traceback in it, or in the run's failure, most likely points.
    pub fault_at: Option<FileLine>,
    rule_area: Rect,
    area: Rect,
}

impl OutputView {
    pub fn is_empty(&self) -> bool {
        self.output.entries.is_empty()
    }

    pub fn refresh(&mut self, run: Option<&Run>, context: &Context) {
        let output = run
            .map(|run| context.bench.output_of(run))
            .unwrap_or_default();
        let state = run.map(|run| (run.id, run.ended.is_some()));
        if (state, &output) == (self.run, &self.output) {
            return;
        }
        let log = &context.bench.log;
        let entries = output.entries.iter().filter_map(|&seq| log.get(seq));
        let printed: Vec<Entry> = entries.filter(|entry| is_output(entry)).cloned().collect();
        let failure = run
            .and_then(|run| run.ended.as_ref())
            .filter(|ended| ended.is_error);
        let said = if failure.is_some() {
            text_of(&printed)
        } else {
            String::new()
        };
        self.fault_at = failure.and_then(|ended| {
            FileLine::likeliest(&said).or_else(|| FileLine::likeliest(&cause_of(ended)))
        });
        let row = self
            .fault_at
            .as_ref()
            .and_then(|place| row_of(place, &said));
        let mut parts = Vec::new();
        if output.is_cut {
            parts.push(Source::remark("… the log has what came before"));
        }
        for &seq in &output.entries {
            for finding in context.bench.findings.of_entry(seq) {
                let told = format!("⚠ {} {}: {}", finding.level(), finding.rule, finding.found);
                let line = span(context.mask(&told), theme().warning).into();
                parts.push(Source::Lines(vec![line], Some(Link::Entry(seq))));
            }
        }
        if !printed.is_empty() {
            parts.push(Source::Printed(printed));
        }
        self.viewer = Viewer::new(Source::Stack(parts)).at_row(row.unwrap_or(usize::MAX));
        self.run = state;
        self.output = output;
    }

    /// With the rule above it.
    pub fn wanted_height(&self, most: usize) -> usize {
        if self.is_empty() {
            0
        } else {
            1 + self.viewer.wanted_height(most)
        }
    }

    pub fn layout(&mut self, area: Rect) {
        [self.rule_area, self.area] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        self.viewer.layout(self.area);
    }

    pub fn prepare(&mut self, context: &Context, out: &mut Outbox) {
        if !self.is_empty() {
            self.viewer.prepare(ViewerAt::Output, context, out);
        }
    }

    /// The line of its viewer that is at a position.
    pub fn line_at(&self, position: Position) -> Option<u16> {
        (!self.is_empty() && self.area.contains(position)).then(|| position.y - self.area.y)
    }

    pub fn draw(&self, frame: &mut Frame<'_>, focused: bool, is_typing: bool, context: &Context) {
        if self.is_empty() {
            return;
        }
        let mut rule = vec![quiet(" ── while it ran ")];
        if let Some(place) = &self.fault_at
            && let Some(key) = context.keymap.label(Action::OpenFile, is_typing)
        {
            rule.push(span(
                format!("· {key} opens {} ", context.mask(&place.brief())),
                theme().accent,
            ));
        }
        let hidden = self.viewer.lines_above();
        if hidden > 0 {
            rule.push(span(format!("↑ {hidden} "), theme().accent));
        }
        let width = usize::from(self.rule_area.width);
        let used: usize = rule.iter().map(|part| part.width()).sum();
        rule.push(quiet("─".repeat(width.saturating_sub(used + 1))));
        draw_lines(frame, self.rule_area, [clip(rule.into(), width)]);
        self.viewer.draw(frame, self.area, focused);
    }
}

fn text_of(printed: &[Entry]) -> String {
    let said = |entry: &Entry| match entry.message().body.get("data").present() {
        Some(data) => data.text().trim_end().to_owned(),
        None => text::without_colour(&String::from_utf8_lossy(&entry.bytes)),
    };
    printed.iter().map(said).join("\n")
}

fn cause_of(ended: &Ended) -> String {
    match &ended.outcome {
        Ok(result) => content::texts(result.view()).join("\n"),
        Err(error) => error.to_string(),
    }
}

/// The line of a traceback that matters most. Python's SDKs wrap a tool's exception in others, so
/// that its last line says the least.
fn row_of(place: &FileLine, said: &str) -> Option<usize> {
    if FileLine::ends_with_innermost(said) {
        let raised = text::traceback::exception_line(said)?;
        return said.lines().position(|line| line == raised);
    }
    said.lines()
        .position(|line| FileLine::named_in(line).as_ref() == Some(place))
}
