//! A list to choose from, narrowed by typing.

use std::collections::HashSet;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Clear;

use super::{Body, Response, centred, hint_while_typing};
use crate::render::theme;
use crate::text;
use crate::tui::context::Context;
use crate::tui::keys::{Action, Key, Scope, stack};
use crate::tui::layout::Areas;
use crate::tui::message::Outbox;
use crate::tui::widgets::{
    About, Editor, Query, Selection, clip, draw_border, draw_lines, draw_wrapped, inside, list_row,
    plain, quiet, span,
};

const WIDTH: u16 = 96;
const MAX_ROWS: usize = 18;

pub struct Entry<T> {
    pub label: String,
    pub detail: String,
    /// What choosing it means.
    pub choice: T,
    /// The item that it stands for, by whose description it is found too.
    pub about: Option<About>,
}

impl<T> Entry<T> {
    pub fn new(label: impl Into<String>, detail: impl Into<String>, choice: T) -> Self {
        Self {
            label: label.into(),
            detail: detail.into(),
            choice,
            about: None,
        }
    }
}

pub struct Menu<T> {
    title: String,
    /// Choosing toggles an entry, so Space chooses and Enter closes.
    pub toggles: bool,
    /// The selected entry's detail is shown whole, as a command must be before it is run.
    pub explains: bool,
    /// An entry is found by its detail too.
    pub matches_details: bool,
    query: Editor,
    entries: Vec<Entry<T>>,
    /// The entries that match the query, the best first.
    shown: Vec<usize>,
    selection: Selection,
    area: Rect,
    query_area: Rect,
    entries_area: Rect,
    explanation_area: Rect,
}

impl<T> Menu<T> {
    pub fn new(title: &str, entries: Vec<Entry<T>>) -> Self {
        Self {
            title: title.to_owned(),
            toggles: false,
            explains: false,
            matches_details: false,
            query: Editor::default(),
            shown: (0..entries.len()).collect(),
            entries,
            selection: Selection::default(),
            area: Rect::default(),
            query_area: Rect::default(),
            entries_area: Rect::default(),
            explanation_area: Rect::default(),
        }
    }

    /// Begins on this entry.
    pub fn at(mut self, index: usize) -> Self {
        self.selection.index = index;
        self
    }

    pub fn selected(&self) -> Option<&Entry<T>> {
        self.entries.get(*self.shown.get(self.selection.index)?)
    }

    /// Adds entries that took a while to find. The selection stays where it is unless it is on the
    /// best match.
    pub fn extend(&mut self, entries: impl IntoIterator<Item = Entry<T>>) {
        let selected = match self.selection.index {
            0 => None,
            row => self.shown.get(row).copied(),
        };
        self.entries.extend(entries);
        self.narrow();
        self.selection.index = self
            .shown
            .iter()
            .position(|&index| Some(index) == selected)
            .unwrap_or(0);
    }

    pub fn remove(&mut self, is_it: impl Fn(&T) -> bool) -> Option<Entry<T>> {
        let index = self.entries.iter().position(|entry| is_it(&entry.choice))?;
        let entry = self.entries.remove(index);
        let row = self.selection.index;
        self.narrow();
        self.selection.index = row.min(self.shown.len().saturating_sub(1));
        Some(entry)
    }

    fn narrow(&mut self) {
        let query = self.query.text();
        let entries = self
            .entries
            .iter()
            .map(|entry| (entry.label.as_str(), entry.about.as_ref()));
        self.shown = Query::new(&query).rank(entries);
        if self.matches_details {
            let found: HashSet<usize> = self.shown.iter().copied().collect();
            let query = query.to_lowercase();
            for (index, entry) in self.entries.iter().enumerate() {
                if !found.contains(&index) && entry.detail.to_lowercase().contains(&query) {
                    self.shown.push(index);
                }
            }
        }
        self.selection.index = 0;
    }

    fn typed(&mut self, has_changed: bool) -> Response {
        if has_changed {
            self.narrow();
        }
        Response::Taken
    }

    fn choose(&self) -> Response {
        if self.selected().is_some() {
            Response::Accepted
        } else {
            Response::Taken
        }
    }

    fn draw_query(&self, frame: &mut Frame<'_>, context: &Context) {
        let area = self.query_area;
        let typed = self.query.show(
            usize::from(area.width).saturating_sub(3),
            1,
            &|line| context.mask(line),
            false,
        );
        let text = if typed.lines[0].is_empty() {
            quiet("type to narrow")
        } else {
            plain(&typed.lines[0])
        };
        draw_lines(frame, area, [vec![span("› ", theme().accent), text].into()]);
        frame.set_cursor_position((area.x + 2 + typed.cursor.0, area.y));
    }

    fn draw_entries(&self, frame: &mut Frame<'_>, context: &Context) {
        let area = self.entries_area;
        let rows = self.selection.in_view(self.shown.len());
        let entry = |row: usize| &self.entries[self.shown[row]];
        let widest = rows
            .clone()
            .map(|row| text::width(&entry(row).label))
            .max()
            .unwrap_or(0);
        let query = Query::new(&self.query.text());
        let excerpt =
            |row: usize| query.excerpt(entry(row).about.as_ref()?, |text| context.mask(text));
        let has_long_details =
            self.matches_details || rows.clone().any(|row| excerpt(row).is_some());
        let fifths = if has_long_details { 2 } else { 4 };
        let label_cells = widest.min(usize::from(area.width) * fifths / 5);
        let line = |row: usize| {
            let label = query.marked(&context.mask(&entry(row).label), Style::new());
            // An action's label says more than its keys do, so it may pass the column.
            let is_action = entry(row).about.is_none() && !self.matches_details;
            let label = clip(
                label.into(),
                if is_action {
                    usize::from(area.width) * 4 / 5
                } else {
                    label_cells
                },
            );
            let gap = plain(" ".repeat(label_cells.saturating_sub(label.width()) + 2));
            let mut spans = label.spans;
            spans.extend([gap, quiet(context.mask(&entry(row).detail)), plain("  ")]);
            spans.extend(excerpt(row).unwrap_or_default());
            list_row(spans, row == self.selection.index, true, area.width)
        };
        draw_lines(frame, area, rows.map(line));
    }
}

impl<T> Body for Menu<T> {
    fn scopes(&self) -> &'static [Scope] {
        stack::MENU
    }

    fn hint(&self, action: Action, context: &Context) -> Option<&'static str> {
        hint_while_typing(action, context)
    }

    fn act(&mut self, action: Action, _: &mut Outbox) -> Response {
        match action {
            Action::Back | Action::Cancel => Response::Left,
            Action::Choose if self.toggles => Response::Left,
            Action::Choose => self.choose(),
            Action::Restart => Response::Passed,
            Action::NewLine => Response::Taken,
            _ if self.selection.act(action, self.shown.len()) => Response::Taken,
            _ => {
                let has_changed = self.query.act(action) == Some(true);
                self.typed(has_changed)
            }
        }
    }

    fn press(&mut self, key: Key, _: &Context, _: &mut Outbox) -> Response {
        if self.toggles && key.printed() == Some(' ') {
            return self.choose();
        }
        let has_changed = self.query.press(key);
        self.typed(has_changed)
    }

    fn paste(&mut self, text: &str) -> Response {
        self.query.paste(text.trim_matches(['\r', '\n']));
        self.typed(true)
    }

    fn click(&mut self, position: Position) -> Response {
        if !self.area.contains(position) {
            return Response::Left;
        }
        let before = self.selection.index;
        let is_on_entry = self.entries_area.contains(position)
            && self
                .selection
                .click((position.y - self.entries_area.y).into(), self.shown.len());
        // A command is shown whole before a second click runs it.
        if is_on_entry && (!self.explains || self.selection.index == before) {
            Response::Accepted
        } else {
            Response::Taken
        }
    }

    fn scroll(&mut self, distance: isize) {
        self.selection.scroll(distance, self.shown.len());
    }

    fn layout(&mut self, areas: &Areas, _: &Context) {
        let width = usize::from(WIDTH.min(areas.body.width))
            .saturating_sub(4)
            .max(1);
        let explanation = match self.selected() {
            Some(entry) if self.explains => {
                (text::width(&entry.detail) * 5 / 4).div_ceil(width).max(2) + 1
            }
            _ => 0,
        };
        self.area = centred(
            areas.body,
            WIDTH,
            self.entries.len().clamp(1, MAX_ROWS) + explanation + 3,
        );
        let parts = [
            Constraint::Length(1),
            Constraint::Min(1),
            Constraint::Length(explanation.min(1000) as u16),
        ];
        [self.query_area, self.entries_area, self.explanation_area] =
            Layout::vertical(parts).areas(inside(self.area));
        self.selection
            .fit(self.shown.len(), self.entries_area.height.into());
    }

    fn draw(&self, frame: &mut Frame<'_>, is_on_top: bool, context: &Context) {
        // Under something else it would seem to have the focus, and would keep the cursor.
        if !is_on_top {
            return;
        }
        frame.render_widget(Clear, self.area);
        let count = quiet(format!("{} of {}", self.shown.len(), self.entries.len()));
        draw_border(
            frame,
            self.area,
            true,
            vec![plain(&self.title)],
            vec![count],
        );
        self.draw_query(frame, context);
        self.draw_entries(frame, context);
        if let Some(entry) = self.selected() {
            let lines = [plain("").into(), plain(context.mask(&entry.detail)).into()];
            draw_wrapped(frame, self.explanation_area, lines);
        }
    }
}
