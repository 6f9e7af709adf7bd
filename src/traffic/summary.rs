//! An entry in one line.

use std::time::Duration;

use itertools::Itertools;

use super::{Channel, Entry, Happening, Log, Secrets, Seq};
use crate::json::Json;
use crate::protocol::{LogLevel, Message, RpcError, Shape, method};
use crate::text;

/// Larger payloads are shown by their size, so that drawing a row never scans one.
const MAX_DESCRIBED: usize = 64 << 10;
const MAX_DETAIL: usize = 400;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Warning,
    Bad,
}

/// The parts of a row. Their secrets are masked, but they may hold control characters.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub symbol: &'static str,
    /// The method, or the kind of entry.
    pub label: String,
    /// The tool, prompt or resource.
    pub subject: String,
    /// `#7`, and the round of a call that has several.
    pub id: String,
    pub latency: Option<Duration>,
    pub detail: String,
    pub tone: Tone,
}

impl Summary {
    pub const WARNING: &str = "⚠";

    pub fn of(log: &Log, seq: Seq, secrets: &Secrets) -> Self {
        let Some(entry) = log.get(seq) else {
            return Self::default();
        };
        let text = |symbol, label, tone| Self::of_text(entry, symbol, label, tone, secrets);
        let mut summary = match (entry.channel, entry.envelope.shape) {
            (Channel::Stderr, _) => text("·", "stderr", Tone::Quiet),
            (Channel::Lifecycle, _) => Self::of_lifecycle(entry),
            (Channel::Http, _) => Self::of_exchange(entry.facts()),
            (Channel::Sent, Shape::Text | Shape::OtherJson) => text("→", "text", Tone::Plain),
            (Channel::Received, Shape::Text | Shape::OtherJson) => {
                text(Self::WARNING, "stdout", Tone::Warning)
            }
            _ => Self::of_frame(log, seq, entry),
        };
        summary.subject = secrets.mask_text(&summary.subject);
        summary.detail = secrets.mask_text(&summary.detail);
        summary
            .detail
            .truncate(summary.detail.floor_char_boundary(MAX_DETAIL));
        summary
    }

    /// The same for stderr, stray output or a log message, with its detail uncut.
    pub fn of_output(entry: &Entry, secrets: &Secrets) -> Self {
        if entry.channel == Channel::Stderr || entry.envelope.shape == Shape::Text {
            return Self::of_text(entry, "", "stdout", Tone::Warning, secrets);
        }
        let mut summary = Self::default();
        summary.describe_log_message(Message::parse(&secrets.mask(&entry.bytes)).body);
        summary
    }

    fn of_text(
        entry: &Entry,
        symbol: &'static str,
        label: &str,
        tone: Tone,
        secrets: &Secrets,
    ) -> Self {
        let head = secrets.mask(&entry.bytes[..entry.bytes.len().min(MAX_DESCRIBED)]);
        Self {
            symbol,
            label: label.into(),
            detail: String::from_utf8_lossy(&head).into(),
            tone,
            ..Self::default()
        }
    }

    fn of_lifecycle(entry: &Entry) -> Self {
        let tone = match entry.happening() {
            Some(Happening::Connected | Happening::Delivered) => Tone::Good,
            Some(
                Happening::Starting
                | Happening::Closed
                | Happening::Cancelled
                | Happening::Note
                | Happening::Provoking
                | Happening::Probed
                | Happening::OutlivedInput,
            ) => Tone::Quiet,
            Some(Happening::Lost) => Tone::Bad,
            _ => Tone::Warning,
        };
        let [label, detail] = entry
            .facts()
            .pick(["event", "text"])
            .map(|fact| fact.text().into_owned());
        Self {
            symbol: if tone == Tone::Warning {
                Self::WARNING
            } else {
                "●"
            },
            label,
            detail,
            tone,
            ..Self::default()
        }
    }

    fn of_exchange(facts: Json<'_>) -> Self {
        let [method, url, status, millis, error] =
            facts.pick(["method", "url", "status", "ms", "error"]);
        Self {
            symbol: "⇄",
            label: format!("{} {}", method.text(), status.text()),
            subject: url.text().into(),
            latency: millis
                .as_f64()
                .and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok()),
            detail: error.text().into(),
            tone: if error.exists() {
                Tone::Bad
            } else {
                Tone::Quiet
            },
            ..Self::default()
        }
    }

    fn of_frame(log: &Log, seq: Seq, entry: &Entry) -> Self {
        let message = entry.message();
        let is_small = entry.bytes.len() <= MAX_DESCRIBED;
        let mut summary = Self {
            symbol: if entry.channel == Channel::Sent {
                "→"
            } else {
                "←"
            },
            label: message.method.text().into(),
            ..Self::default()
        };
        if message.id.exists() {
            summary.id = match log.round(seq) {
                Some((round, opening)) => {
                    format!("#{} round {round} of #{}", message.id, opening.message().id)
                }
                None => format!("#{}", message.id),
            };
        }
        match message.shape() {
            Shape::Batch if is_small => {
                summary.label = format!("batch of {}", message.body.items().count())
            }
            Shape::Batch => summary.label = "batch".into(),
            Shape::Result | Shape::Error => summary.name_answer(log, seq, &message),
            _ => summary.subject = message.subject().unwrap_or_default().into(),
        }
        if entry.is_probe_refusal(log, seq) {
            summary.label = "declined".into();
            summary.tone = Tone::Quiet;
            summary.detail = "so the server is legacy".into();
        } else if !is_small {
            summary.detail = text::size(entry.bytes.len());
        } else if message.method.is(method::LOG_MESSAGE) {
            summary.describe_log_message(message.body);
        } else {
            summary.detail = detail_of(&message);
        }
        summary
    }

    /// An answer goes by the subject of its request, or else by its method.
    fn name_answer(&mut self, log: &Log, seq: Seq, answer: &Message<'_>) {
        self.label = name_of(answer);
        self.latency = log.latency(seq);
        self.tone = if answer.envelope.failed {
            Tone::Bad
        } else {
            Tone::Good
        };
        if let Some(request) = log.request(seq).map(Entry::message) {
            self.subject = request.subject().unwrap_or(request.method.text()).into();
        }
    }

    fn describe_log_message(&mut self, params: Json<'_>) {
        let [level, logger, data] = params.pick(["level", "logger", "data"]);
        self.subject = format!("{} {}", level.text(), logger.text())
            .trim_end()
            .into();
        self.tone = match level.text().parse() {
            Ok(LogLevel::Debug) => Tone::Quiet,
            Ok(LogLevel::Info | LogLevel::Notice) | Err(_) => Tone::Plain,
            Ok(LogLevel::Warning) => Tone::Warning,
            Ok(_) => Tone::Bad,
        };
        // FastMCP wraps its text.
        self.detail = match data.pick(["msg", "extra"]) {
            [text, extra]
                if text.exists() && extra.present().is_none() && data.members().count() <= 2 =>
            {
                text.text().into()
            }
            _ => data.text().into(),
        };
    }

    /// The row as plain text.
    pub fn line(&self) -> String {
        let latency = self.latency.map(text::duration).unwrap_or_default();
        let parts = [
            self.symbol,
            &self.label,
            &self.subject,
            &self.id,
            &latency,
            &self.detail,
        ];
        text::visible(
            &parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
        )
        .into_owned()
    }
}

fn name_of(message: &Message<'_>) -> String {
    match message.shape() {
        Shape::Result => "result".into(),
        Shape::Error => "error".into(),
        _ => message.method.text().into(),
    }
}

/// What is most worth reading of a message's body.
fn detail_of(message: &Message<'_>) -> String {
    let body = message.body;
    match message.shape() {
        Shape::Error => RpcError(body.to_buf()).summary(),
        Shape::Batch => {
            let name = |part: Message<'_>| {
                if part.is_response() {
                    format!("{} #{}", name_of(&part), part.id)
                } else {
                    name_of(&part)
                }
            };
            message.unbatched().map(name).join(", ")
        }
        Shape::Result if message.requires_input() => "input required".into(),
        Shape::Result => {
            let first_block = body.get("content").items().next().unwrap_or_default();
            first_block.get("text").text().into()
        }
        _ if message.method.is(method::PROGRESS) => {
            let [done, total, note] = body.pick(["progress", "total", "message"]);
            let slash = if total.exists() { "/" } else { "" };
            format!("{done}{slash}{total} {}", note.text())
        }
        _ if message.method.is(method::CANCELLED) => format!("#{}", body.get("requestId")),
        _ => {
            let fields = body.pick(["arguments", "message", "status"]);
            fields
                .into_iter()
                .find_map(Json::present)
                .unwrap_or_default()
                .text()
                .into()
        }
    }
}

impl Entry {
    /// Whether this is a legacy server's refusal of the era probe: a normal step, not a failure.
    pub(super) fn is_probe_refusal(&self, log: &Log, seq: Seq) -> bool {
        self.envelope.shape == Shape::Error
            && log
                .request(seq)
                .is_some_and(|request| request.message().method.is(method::DISCOVER))
            && !self
                .message()
                .body
                .get("code")
                .as_i64()
                .is_some_and(crate::protocol::code::is_modern)
    }
}
