//! Small pieces that panes and overlays share.

mod editor;
pub mod form;
mod lines;
mod search;
mod selection;
pub mod viewer;

pub use editor::Editor;
pub use lines::{clip, highlight, split, wrap, wrap_under};
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};
pub use search::{About, Query};
pub use selection::Selection;

use crate::contract::Verdict;
use crate::render::theme;
use crate::text;

/// What marks a match, and stays in a selected row.
const MARKING: Modifier = Modifier::BOLD.union(Modifier::UNDERLINED);

/// Inert text in a style.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(text::visible(text.as_ref()).into_owned(), style)
}

pub fn plain(text: impl AsRef<str>) -> Span<'static> {
    span(text, Style::new())
}

/// The mark of a changed definition. The cross is taken, by a tool that a client drops.
pub fn change_mark(verdict: Verdict) -> Span<'static> {
    match verdict {
        Verdict::Breaking => span("≠", theme().bad),
        Verdict::Undecided => span("?", theme().warning),
        Verdict::Safe => span("~", theme().warning),
    }
}

/// How a result differs from what was expected, with a snapshot's lines in their colours.
pub fn difference_lines(differences: &[String]) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for difference in differences {
        let (first, rest) = difference.split_once('\n').unwrap_or((difference, ""));
        lines.push(span(format!("✗ {first}"), theme().bad).into());
        lines.extend(rest.lines().map(crate::render::marked_line));
    }
    lines
}

pub fn quiet(text: impl AsRef<str>) -> Span<'static> {
    span(text, theme().quiet)
}

/// A text of several lines, all in one style.
pub fn paragraph(text: &str, style: Style) -> Vec<Line<'static>> {
    text.lines().map(|line| span(line, style).into()).collect()
}

/// Spans with a separator between them.
pub fn joined(
    parts: impl IntoIterator<Item = Span<'static>>,
    separator: &'static str,
) -> Vec<Span<'static>> {
    let separated = parts.into_iter().flat_map(|part| [quiet(separator), part]);
    separated.skip(1).collect()
}

/// What a border leaves of an area.
pub fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

/// Draws a pane's border. The focused one is heavier, so that colour is not the only sign.
pub fn draw_border(
    frame: &mut Frame<'_>,
    area: Rect,
    focused: bool,
    title: Vec<Span<'static>>,
    foot: Vec<Span<'static>>,
) {
    let (kind, style) = if focused {
        (BorderType::Thick, theme().accent)
    } else {
        (BorderType::Rounded, theme().quiet)
    };
    frame.render_widget(
        Block::bordered().border_type(kind).border_style(style),
        area,
    );
    let room = area.width.saturating_sub(4);
    for (spans, y) in [(title, area.y), (foot, area.bottom().saturating_sub(1))] {
        if spans.iter().any(|span| !span.content.is_empty()) && room > 0 && area.height > 0 {
            let mut line = clip(spans.into(), room.into());
            line.spans.insert(0, " ".into());
            line.spans.push(" ".into());
            frame
                .buffer_mut()
                .set_line(area.x + 1, y, &line.style(Style::reset()), room + 2);
        }
    }
}

/// Draws lines from the top of an area. Those that do not fit are left out.
pub fn draw_lines(
    frame: &mut Frame<'_>,
    area: Rect,
    lines: impl IntoIterator<Item = Line<'static>>,
) {
    if area.is_empty() {
        return;
    }
    for (y, line) in (area.top()..area.bottom()).zip(lines) {
        frame.buffer_mut().set_style(
            Rect {
                y,
                height: 1,
                ..area
            },
            line.style,
        );
        frame.buffer_mut().set_line(area.x, y, &line, area.width);
    }
}

/// Draws a message that may need several lines.
pub fn draw_wrapped(
    frame: &mut Frame<'_>,
    area: Rect,
    lines: impl IntoIterator<Item = Line<'static>>,
) {
    let area = area.inner(Margin::new(1, 0));
    draw_lines(
        frame,
        area,
        lines
            .into_iter()
            .flat_map(|line| wrap(&line, area.width.into())),
    );
}

/// A row of a list, marked if it is the selected one.
pub fn list_row(
    mut spans: Vec<Span<'static>>,
    selected: bool,
    focused: bool,
    cells: u16,
) -> Line<'static> {
    spans.splice(..0, [pointer(selected), plain(" ")]);
    highlighted(spans, selected, focused, cells)
}

pub fn pointer(selected: bool) -> Span<'static> {
    Span::styled(if selected { "▸" } else { " " }, theme().accent)
}

/// A row that has its [`pointer`] already.
pub fn highlighted(
    spans: Vec<Span<'static>>,
    selected: bool,
    focused: bool,
    cells: u16,
) -> Line<'static> {
    let line = clip(spans.into(), cells.into());
    match (selected, focused) {
        (true, true) => line
            .spans
            .into_iter()
            .map(|span| {
                Span::styled(
                    span.content,
                    Style::new().add_modifier(span.style.add_modifier & MARKING),
                )
            })
            .collect::<Line<'_>>()
            .style(theme().accent.reversed()),
        (true, false) => line.style(Style::new().bold()),
        (false, _) => line,
    }
}
