//! Drawing the log's rows, and the box of its frame.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::LogPane;
use crate::protocol::Shape;
use crate::render::{self, theme};
use crate::text;
use crate::traffic::{Channel, Entry, Seq, Summary, Tone};
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::panes::titled;
use crate::tui::widgets::{draw_border, draw_lines, inside, list_row, plain, quiet, span};
use crate::workbench::server_of;

const NAME_CELLS: usize = 10;

impl LogPane {
    pub fn draw(
        &self,
        frame: &mut Frame<'_>,
        area: Rect,
        focused: bool,
        shows_clock: bool,
        context: &Context,
    ) {
        let title = titled(Action::FocusLog, self.title(context), context);
        let end = context.bench.log.end();
        let position = self
            .selected
            .map(|seq| quiet(format!("entry {} of {end}", seq + 1)));
        draw_border(frame, area, focused, title, Vec::from_iter(position));
        let area = inside(area);
        let log = &context.bench.log;
        let secrets = context.hidden_secrets();
        let current = self.current(log);
        let row = |seq: Seq| {
            let entry = log.get(seq)?;
            let mut spans = self.time_and_server(entry, shows_clock, context);
            let has_finding = !context.bench.findings.of_entry(seq).is_empty();
            spans.extend(describe(
                &Summary::of(log, seq, &secrets),
                entry,
                has_finding,
            ));
            if let Some(count) = self.matches.folded_count(log, seq) {
                spans.push(span(format!("  × {count}"), theme().accent));
            }
            let is_marked = Some(seq) == current && (focused || self.selected.is_some());
            Some(list_row(spans, is_marked, focused, area.width))
        };
        let in_view = self
            .matches
            .range(log, self.top, Seq::MAX)
            .take(self.height);
        draw_lines(frame, area, in_view.filter_map(row));
        if current.is_none() && !self.filter_text.is_empty() && !self.is_searching(context) {
            let note = format!(" no match; {} clears the filter", context.key(Action::Back));
            draw_lines(frame, area, [quiet(note).into()]);
        }
    }

    fn title(&self, context: &Context) -> Vec<Span<'static>> {
        let log = &context.bench.log;
        let count = if self.matches.is_narrowed() {
            self.matches.count(log)
        } else {
            log.held()
        };
        let mut title = vec![plain(format!("Log {count}"))];
        if self.matches.is_narrowed() {
            let searching = if self.is_searching(context) {
                "…"
            } else {
                ""
            };
            title.push(quiet(format!(" of {}{searching}", log.held())));
        }
        if log.dropped() > 0 {
            title.push(span(
                format!(" · {} older ones dropped", log.dropped()),
                theme().warning,
            ));
        }
        title.push(quiet(if self.selected.is_none() {
            " · following"
        } else {
            " · paused"
        }));
        if !self.filter_text.is_empty() {
            title.push(span(format!(" /{}", self.filter_text), theme().accent));
        }
        title
    }

    /// The start of a row. It names the server only where the log has several.
    fn time_and_server(
        &self,
        entry: &Entry,
        shows_clock: bool,
        context: &Context,
    ) -> Vec<Span<'static>> {
        let time = if shows_clock {
            time_of_day(entry.time)
        } else {
            time_since(entry.time.saturating_sub(self.epoch.unwrap_or(0)))
        };
        let mut spans = vec![quiet(time)];
        if self.shows_all_servers
            && context.has_several_servers()
            && let Some(server) = context.bench.server(server_of(entry.connection))
        {
            let name = text::clip(&context.mask(&server.name()), NAME_CELLS);
            spans.push(span(text::pad(&name, NAME_CELLS) + " ", theme().key));
        }
        spans
    }

    pub fn draw_frame(&self, frame: &mut Frame<'_>, area: Rect, focused: bool, context: &Context) {
        if area.is_empty() {
            return;
        }
        let foot = if focused || self.frame.is_raw {
            self.frame.status()
        } else {
            Vec::new()
        };
        draw_border(frame, area, focused, self.frame_title(context), foot);
        self.frame.draw(frame, inside(area), focused);
    }

    fn frame_title(&self, context: &Context) -> Vec<Span<'static>> {
        let Some((seq, entry)) = self
            .framed
            .and_then(|(seq, _)| Some((seq, context.bench.log.get(seq)?)))
        else {
            return vec![plain("Frame")];
        };
        let id = entry.message().id;
        let kind = match entry.envelope.shape {
            Shape::Request => format!("request #{id}"),
            Shape::Result | Shape::Error => format!("response #{id}"),
            Shape::Notification => "notification".to_owned(),
            Shape::Batch | Shape::OtherJson | Shape::Text => <&str>::from(entry.channel).to_owned(),
        };
        let size = text::size(entry.bytes.len());
        let masked = if entry.masked { " · masked" } else { "" };
        vec![
            plain(kind),
            quiet(format!(" · {size} · entry {}{masked}", seq + 1)),
        ]
    }
}

fn time_since(micros: u64) -> String {
    let millis = micros / 1000;
    format!(
        "{:02}:{:02}.{:03} ",
        millis / 60_000,
        millis / 1000 % 60,
        millis % 1000
    )
}

/// In this machine's zone.
fn time_of_day(micros: u64) -> String {
    let moment = Timestamp::from_microsecond(micros.try_into().unwrap_or(0)).unwrap_or_default();
    let time = TimeZone::system().to_datetime(moment).time();
    format!("{time:.3} ")
}

fn describe(summary: &Summary, entry: &Entry, has_finding: bool) -> Vec<Span<'static>> {
    let tone = theme().tone(summary.tone);
    let arrow = if entry.channel == Channel::Sent {
        theme().accent
    } else {
        tone
    };
    let mut parts = Vec::new();
    if has_finding && summary.symbol != Summary::WARNING {
        parts.push(span(Summary::WARNING, theme().warning.bold()));
    }
    parts.push(span(&summary.subject, tone.patch(Style::new().bold())));
    parts.push(quiet(&summary.id));
    if let Some(latency) = summary.latency {
        let mark = match summary.tone {
            Tone::Quiet => "·",
            Tone::Bad => "✗",
            _ => "✓",
        };
        parts.push(span(format!("{mark} {}", text::duration(latency)), tone));
    }
    let mut spans = vec![
        span(summary.symbol, arrow),
        span(format!(" {}", summary.label), tone),
    ];
    for part in parts.into_iter().filter(|part| !part.content.is_empty()) {
        spans.extend([plain(" "), part]);
    }
    spans.push(plain("  "));
    match (entry.channel, summary.tone) {
        (Channel::Stderr, _) => spans.extend(render::ansi(summary.detail.trim()).spans),
        (_, Tone::Warning | Tone::Bad) => spans.push(span(&summary.detail, tone)),
        _ => spans.push(quiet(&summary.detail)),
    }
    spans
}
