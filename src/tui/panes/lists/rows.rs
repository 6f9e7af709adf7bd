//! The rows of a list: marks in a column of their own, names, and what else there is room for.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::hosts::Fate;
use crate::protocol::{Item, ListKind};
use crate::render::theme;
use crate::text;
use crate::tui::context::Context;
use crate::tui::widgets::viewer::clients;
use crate::tui::widgets::{About, Query, change_mark, clip, plain, pointer, quiet, span};
use crate::workbench::{Change, ItemRef, ServerState};

/// From this width on, a list has columns.
const WIDE: usize = 70;
/// In fewer cells the words that match would only cut the names.
const USEFUL_EXCERPT: usize = 16;
const HINT_CELLS: usize = 24;
const COST_CELLS: usize = 12;
const DESCRIPTION_WORDS: usize = 40;
/// The pointer to the selection before the marks, and the space after them.
const MARGIN: usize = 2;

pub(super) struct Rows<'a> {
    pub query: &'a Query,
    pub server: &'a ServerState,
    pub context: &'a Context,
    pub width: usize,
    pub is_zoomed: bool,
}

/// A line in exactly this many cells.
fn column(spans: Vec<Span<'static>>, cells: usize) -> Vec<Span<'static>> {
    let mut line = clip(spans.into(), cells);
    line.push_span(" ".repeat(cells.saturating_sub(line.width())));
    line.spans
}

impl Rows<'_> {
    /// The rows of these items, which are those in view.
    pub fn of(&self, items: &[&About], selected: Option<usize>) -> Vec<Vec<Span<'static>>> {
        let marks: Vec<Line<'static>> = items.iter().map(|about| self.marks(&about.item)).collect();
        let names: Vec<Line<'static>> = items.iter().map(|about| self.name(&about.item)).collect();
        let widest = |lines: &[Line<'_>]| lines.iter().map(Line::width).max().unwrap_or(0);
        // There is always room for one, so that names stay where they are when a call begins.
        let mark_cells = widest(&marks).max(1);
        let name_cells = widest(&names).min(self.width * 2 / 5);
        let room = self
            .width
            .saturating_sub(MARGIN + mark_cells + name_cells + 2);
        let mut rows = Vec::new();
        for (at, (marks, name)) in marks.into_iter().zip(names).enumerate() {
            let mut spans = vec![
                plain(" ".repeat(mark_cells - marks.width())),
                pointer(Some(at) == selected),
            ];
            spans.extend(marks);
            spans.push(plain(" "));
            match self.beside(items[at], room) {
                Some(beside) => {
                    spans.extend(column(name.spans, name_cells));
                    spans.push(plain("  "));
                    spans.extend(beside);
                }
                None => spans.extend(name),
            }
            rows.push(spans);
        }
        rows
    }

    /// The words that the filter has matched. A zoomed list has its columns too.
    fn beside(&self, about: &About, room: usize) -> Option<Vec<Span<'static>>> {
        let item = &about.item;
        let excerpt = self.query.excerpt(about, |text| self.context.mask(text));
        if !self.is_zoomed || self.width < WIDE {
            return if room < USEFUL_EXCERPT { None } else { excerpt };
        }
        let description = self.context.mask(&item.description());
        let words: Vec<&str> = description
            .split_whitespace()
            .take(DESCRIPTION_WORDS)
            .collect();
        let said = excerpt.unwrap_or_else(|| vec![plain(words.join(" "))]);
        let traits: Vec<String> = item.traits().iter().map(ToString::to_string).collect();
        let style = if item.is_destructive() {
            theme().bad
        } else {
            theme().quiet
        };
        let cost = self
            .context
            .viewpoint
            .cost(item)
            .map(|tokens| format!("{tokens:>5} tokens"));
        let hint_cells = HINT_CELLS.min(room / 4);
        let mut spans = column(said, room.saturating_sub(hint_cells + COST_CELLS + 3));
        spans.push(span(
            format!("  {}", text::pad(&traits.join(" "), hint_cells)),
            style,
        ));
        spans.push(quiet(cost.unwrap_or_default()));
        Some(spans)
    }

    fn name(&self, item: &Item) -> Line<'static> {
        let is_withheld = self
            .context
            .viewpoint
            .fate(item)
            .is_some_and(|fate| fate.given.is_none());
        let style = match self.server.catalogue.change_of(item) {
            _ if item.disabled || is_withheld => theme().quiet,
            Some(Change::Added) => theme().good,
            Some(Change::Removed) => theme().quiet.crossed_out(),
            Some(Change::Changed(_)) => {
                change_mark(self.server.catalogue.verdict_on_change(item)).style
            }
            None => Style::new(),
        };
        let mut spans = self.query.marked(&self.context.mask(&item.name), style);
        if item.kind == ListKind::Templates {
            spans.push(quiet(" {…}"));
        }
        spans.into()
    }

    /// How an item is being used, what it declares, and how it has changed.
    fn marks(&self, item: &Item) -> Line<'static> {
        let server = self.server;
        let mut marks = Vec::new();
        let item_ref = ItemRef {
            server: server.id,
            key: item.key(),
        };
        if let Some(usage) = self.context.bench.runs.usage(&item_ref) {
            let calls = format!("{}×", usage.calls);
            let of_use = [
                (server.is_subscribed_to(item), "◉"),
                (usage.is_pinned, "↻"),
                (usage.is_stale, "?"),
                (usage.is_running(), "…"),
                (server.is_recorded, &calls),
            ];
            let due = of_use.into_iter().filter(|(is_due, _)| *is_due);
            marks.extend(due.map(|(_, mark)| span(mark, theme().accent)));
        }
        let fate = self.context.viewpoint.fate(item);
        marks.extend(fate.and_then(Fate::harm).and_then(clients::mark));
        if item.is_destructive() {
            marks.push(span("!", theme().bad));
        }
        marks.extend(match server.catalogue.change_of(item) {
            _ if item.disabled => Some(quiet("⊘")),
            Some(Change::Added) => Some(span("+", theme().good)),
            Some(Change::Removed) => Some(quiet("−")),
            Some(Change::Changed(_)) => Some(change_mark(server.catalogue.verdict_on_change(item))),
            None if item.fault.is_some() => Some(span("⚠", theme().warning)),
            None => None,
        });
        marks.into()
    }
}
