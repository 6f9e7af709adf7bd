//! Fitting styled lines to a width.

use aho_corasick::AhoCorasick;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use crate::text;

/// The line in at most `cells` cells, ending in `…` if it is cut.
pub fn clip(mut line: Line<'static>, cells: usize) -> Line<'static> {
    let mut room = cells;
    let mut spans = std::mem::take(&mut line.spans)
        .into_iter()
        .filter(|span| !span.content.is_empty())
        .peekable();
    while let Some(span) = spans.next() {
        let width = if span.content.len() > 16 * cells {
            usize::MAX
        } else {
            span.width()
        };
        if width < room || (width == room && spans.peek().is_none()) {
            room -= width;
            line.spans.push(span);
        } else {
            let head = &span.content[..span.content.floor_char_boundary(16 * cells)];
            line.spans.push(Span::styled(
                text::clip(&format!("{head}  "), room),
                span.style,
            ));
            break;
        }
    }
    line
}

/// The line broken at spaces where it can be. Later lines keep its indentation.
pub fn wrap(line: &Line<'static>, cells: usize) -> Vec<Line<'static>> {
    wrap_under(line, cells, 0)
}

/// The same, with later lines indented by at least `hanging` cells.
pub fn wrap_under(line: &Line<'static>, cells: usize, hanging: usize) -> Vec<Line<'static>> {
    let cells = cells.max(2);
    if line.width() <= cells {
        return vec![line.clone()];
    }
    let graphemes: Vec<(&str, Style)> = line
        .spans
        .iter()
        .flat_map(|span| {
            span.content
                .graphemes(true)
                .map(|grapheme| (grapheme, span.style))
        })
        .collect();
    let indent = indent_of(&graphemes).max(hanging).min(cells / 2);
    let mut lines = Vec::new();
    let mut rest = &graphemes[..];
    while !rest.is_empty() {
        let margin = if lines.is_empty() { 0 } else { indent };
        let (piece, after) = rest.split_at(line_end(rest, cells - margin));
        let mut spans = vec![Span::raw(" ".repeat(margin))];
        for run in piece.chunk_by(|a, b| a.1 == b.1) {
            let text: String = run.iter().map(|(grapheme, _)| *grapheme).collect();
            spans.push(Span::styled(text, run[0].1));
        }
        lines.push(Line::from(spans).style(line.style));
        rest = after;
    }
    lines
}

/// The spaces at the start of a line, and a list's mark after them.
fn indent_of(graphemes: &[(&str, Style)]) -> usize {
    let spaces = graphemes
        .iter()
        .take_while(|(grapheme, _)| *grapheme == " ")
        .count();
    match graphemes[spaces..] {
        [("-" | "*" | "•", _), (" ", _), ..] => spaces + 2,
        _ => spaces,
    }
}

/// How many graphemes go on a line: up to its last space, unless that leaves half of it empty.
fn line_end(graphemes: &[(&str, Style)], cells: usize) -> usize {
    let mut used = 0;
    let fitting = graphemes.iter().take_while(|(grapheme, _)| {
        used += text::width(grapheme);
        used <= cells
    });
    let fitting = fitting.count().max(1);
    let last_space = graphemes[..fitting]
        .iter()
        .rposition(|(grapheme, _)| *grapheme == " ");
    match last_space {
        Some(space) if fitting < graphemes.len() && space >= fitting / 2 => space + 1,
        _ => fitting,
    }
}

/// The line in parts of at most `bytes` bytes, broken after a space where it can be.
pub fn split(line: Line<'static>, bytes: usize) -> Vec<Line<'static>> {
    let mut parts = Vec::new();
    let mut part = Line::default().style(line.style);
    let mut room = bytes;
    for span in &line.spans {
        let mut rest = &*span.content;
        while rest.len() > room {
            let end = break_within(rest, room);
            part.push_span(Span::styled(rest[..end].to_owned(), span.style));
            parts.push(std::mem::replace(
                &mut part,
                Line::default().style(line.style),
            ));
            (rest, room) = (&rest[end..], bytes.max(char::MAX_LEN_UTF8));
        }
        part.push_span(Span::styled(rest.to_owned(), span.style));
        room -= rest.len();
    }
    parts.push(part);
    parts
}

fn break_within(text: &str, bytes: usize) -> usize {
    let fitting = text.floor_char_boundary(bytes);
    if let Some(space) = text[..fitting].rfind(' ') {
        return space + 1;
    }
    // The first character that does not fit may belong to the ones before it.
    let with_next = &text[..text.ceil_char_boundary(fitting + 1)];
    match with_next.grapheme_indices(true).next_back() {
        Some((start, _)) if start > 0 => start,
        _ => fitting,
    }
}

/// The line with each match reversed.
pub fn highlight(line: Line<'static>, finder: &AhoCorasick) -> Line<'static> {
    let mut spans = Vec::new();
    for Span { content, style } in &line.spans {
        let mut from = 0;
        for found in finder.find_iter(&**content) {
            spans.push(Span::styled(
                content[from..found.start()].to_owned(),
                *style,
            ));
            spans.push(Span::styled(
                content[found.range()].to_owned(),
                style.reversed(),
            ));
            from = found.end();
        }
        spans.push(Span::styled(content[from..].to_owned(), *style));
    }
    Line { spans, ..line }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_line_loses_nothing() {
        let line = Line::from(vec![Span::raw("one two "), Span::raw("日本語です")]);
        let parts = Vec::from_iter(split(line, 7).iter().map(ToString::to_string));
        assert_eq!(parts, ["one ", "two 日", "本語", "です"]);
        let accented = split("abce\u{301}f".into(), 4);
        assert_eq!(accented[1].to_string(), "e\u{301}f");
    }

    #[test]
    fn lines_break_at_spaces_and_count_wide_characters() {
        let wrapped = |text: &'static str, cells| {
            wrap(&text.into(), cells)
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
        };
        assert_eq!(wrapped(" one two three", 10), [" one two ", " three"]);
        assert_eq!(wrapped("日本語e\u{301}", 5), ["日本", "語e\u{301}"]);
        assert_eq!(
            clip(vec![Span::raw("abc"), Span::raw("d")].into(), 3).to_string(),
            "ab…"
        );
    }
}
