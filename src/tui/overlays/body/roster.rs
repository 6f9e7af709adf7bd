//! A list over the whole screen, with more about the selected row beneath it. Its overlay has keys
//! of its own.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::{Body, Response};
use crate::tui::context::Context;
use crate::tui::keys::{Action, Scope};
use crate::tui::layout::Areas;
use crate::tui::message::Outbox;
use crate::tui::widgets::{
    Selection, draw_border, draw_lines, draw_wrapped, inside, list_row, plain,
};

pub struct Roster {
    title: String,
    scopes: &'static [Scope],
    pub selection: Selection,
    count: usize,
    /// Those in view.
    pub rows: Vec<Vec<Span<'static>>>,
    pub details: Vec<Line<'static>>,
    pub status: Vec<Span<'static>>,
    area: Rect,
    rows_area: Rect,
    details_area: Rect,
}

impl Roster {
    pub fn new(title: &str, scopes: &'static [Scope]) -> Self {
        Self {
            title: title.to_owned(),
            scopes,
            selection: Selection::default(),
            count: 0,
            rows: Vec::new(),
            details: Vec::new(),
            status: Vec::new(),
            area: Rect::default(),
            rows_area: Rect::default(),
            details_area: Rect::default(),
        }
    }

    /// Makes room for this many rows, and says which of them are in view.
    pub fn fit(&mut self, count: usize, areas: &Areas) -> Range<usize> {
        self.count = count;
        self.area = areas.body;
        let inner = inside(self.area);
        let height = count.min(usize::from(inner.height) / 2) as u16;
        let parts = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]);
        [self.rows_area, self.details_area] = parts.spacing(u16::from(count > 0)).areas(inner);
        self.selection.index = self.selection.index.min(count.saturating_sub(1));
        self.selection.fit(count, height.into());
        self.selection.in_view(count)
    }

    /// For rows that have come since the last draw.
    pub fn set_count(&mut self, count: usize) {
        self.count = count;
    }
}

impl Body for Roster {
    fn scopes(&self) -> &'static [Scope] {
        self.scopes
    }

    fn hint(&self, action: Action, _: &Context) -> Option<&'static str> {
        matches!(action, Action::Back | Action::Help).then_some(action.binding().hint)
    }

    fn act(&mut self, action: Action, _: &mut Outbox) -> Response {
        match action {
            Action::Back => Response::Left,
            Action::Help | Action::Palette | Action::Restart | Action::Cancel | Action::Answer => {
                Response::Passed
            }
            _ => {
                self.selection.act(action, self.count);
                Response::Taken
            }
        }
    }

    fn click(&mut self, position: Position) -> Response {
        if self.rows_area.contains(position) {
            self.selection
                .click((position.y - self.rows_area.y).into(), self.count);
        }
        Response::Taken
    }

    fn scroll(&mut self, distance: isize) {
        self.selection.scroll(distance, self.count);
    }

    /// Its overlay does that with [`Roster::fit`], as it fills in the rows.
    fn layout(&mut self, _: &Areas, _: &Context) {}

    fn draw(&self, frame: &mut Frame<'_>, _: bool, context: &Context) {
        frame.render_widget(Clear, self.area);
        let title = vec![plain(context.mask(&self.title))];
        draw_border(frame, self.area, true, title, self.status.clone());
        let rows = self.selection.in_view(self.count).zip(&self.rows);
        let width = self.rows_area.width;
        let line = |(place, spans): (usize, &Vec<Span<'static>>)| {
            list_row(spans.clone(), place == self.selection.index, true, width)
        };
        draw_lines(frame, self.rows_area, rows.map(line));
        draw_wrapped(frame, self.details_area, self.details.clone());
    }
}
