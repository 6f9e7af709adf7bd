//! Styled lines from text. No control character of the text survives into them.

use std::sync::LazyLock;

use ansi_to_tui::IntoText;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, ScopeStack, SyntaxSet};

use super::theme;
use crate::text;

/// A grammar's regular expressions can take seconds on a minified line.
const MAX_HIGHLIGHTED_LINE: usize = 2000;

pub(super) fn inert(source: &str) -> String {
    text::visible_lines(source).replace('\t', "    ")
}

/// One line with its ANSI colours kept, and every other control sequence made visible.
pub fn ansi(line: &str) -> Line<'static> {
    let pieces = text::colour_pieces(line.trim_end_matches('\r'));
    let safe: String = pieces
        .map(|(is_colour, piece)| {
            if is_colour {
                piece.into()
            } else {
                text::visible(&piece.replace('\t', "    ")).into_owned()
            }
        })
        .collect();
    let spans = safe
        .into_text()
        .unwrap_or_default()
        .lines
        .into_iter()
        .flat_map(|line| line.spans);
    let is_set = |colour: &Color| *colour != Color::Reset && !super::no_colour();
    spans
        .map(|span| Span {
            style: Style {
                fg: span.style.fg.filter(is_set),
                bg: span.style.bg.filter(is_set),
                ..Style::new()
            },
            ..span
        })
        .collect()
}

/// Source code, highlighted by its MIME type or else by its name's extension. None if neither names
/// a language.
pub fn source(code: &str, mime_type: &str, name: &str) -> Option<Vec<Line<'static>>> {
    static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
    let mut tokens = language_tokens(mime_type, name);
    let mut state = ParseState::new(tokens.find_map(|token| SYNTAXES.find_syntax_by_token(token))?);
    let mut scopes = ScopeStack::new();
    let highlight = |line: &str| {
        let changes = if line.len() <= MAX_HIGHLIGHTED_LINE {
            state.parse_line(line, &SYNTAXES).unwrap_or_default()
        } else {
            Vec::new()
        };
        let span = |(piece, change): (&str, _)| {
            let _ = scopes.apply(change);
            let style = scopes
                .as_slice()
                .iter()
                .rev()
                .find_map(|scope| scope_style(&scope.build_string()));
            Span::styled(
                piece.trim_end_matches('\n').to_owned(),
                style.unwrap_or_default(),
            )
        };
        ScopeRegionIterator::new(&changes, line).map(span).collect()
    };
    Some(inert(code).split_inclusive('\n').map(highlight).collect())
}

/// The names under which the language may be known, the likeliest first.
fn language_tokens<'a>(mime_type: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let subtype = mime_type
        .split(';')
        .next()
        .unwrap_or_default()
        .rsplit(['/', '+'])
        .next()
        .unwrap_or_default()
        .trim_start_matches("x-");
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    [subtype, extension]
        .into_iter()
        .filter(|token| !matches!(*token, "" | "plain" | "txt"))
        .map(|token| match token {
            "typescript" | "ts" | "mjs" | "cjs" => "js",
            "shellscript" => "sh",
            other => other,
        })
}

fn scope_style(scope: &str) -> Option<Style> {
    let theme = theme();
    match scope.split('.').next()? {
        "comment" => Some(theme.quiet),
        "string" => Some(theme.string),
        "constant" => Some(theme.number),
        "keyword" | "storage" => Some(theme.literal),
        "entity" | "support" => Some(theme.key),
        _ => None,
    }
}

/// The lines that differ, in colour.
pub fn difference(before: &str, after: &str) -> Vec<Line<'static>> {
    let lines = crate::text::difference(before, after);
    lines.iter().map(|line| marked_line(line)).collect()
}

/// A line of a difference, in the colour of its mark.
pub fn marked_line(line: &str) -> Line<'static> {
    let (mark, rest) = line.split_at_checked(2).unwrap_or(("", line));
    let style = match mark {
        "- " => theme().bad,
        "+ " => theme().good,
        _ if line == crate::text::SKIPPED_LINES => theme().quiet,
        _ => Style::new(),
    };
    Line::from(Span::styled(format!("{mark}{}", inert(rest)), style))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_is_kept_and_other_sequences_are_shown() {
        let line = ansi("\x1b[31mred\x1b[0m \x1b[2J\x1b]2;title\x07");
        assert_eq!(
            (line.to_string(), line.spans[0].style.fg),
            ("red ␛[2J␛]2;title␇".into(), Some(Color::Red))
        );
    }

    #[test]
    fn source_is_highlighted_by_its_type() {
        let lines = source("def f(): # note", "text/x-python", "").unwrap();
        assert!(
            lines[0]
                .spans
                .iter()
                .any(|span| span.content == "def" && span.style == theme().literal)
        );
        assert!(source("def", "text/plain", "notes.txt").is_none());
    }
}
