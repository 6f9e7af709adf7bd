//! The log pane, and the frame that is selected in it.

mod draw;
mod matches;

use ratatui::layout::Rect;

use self::matches::Matches;
use super::command_line::copy_command;
use super::{Actions, Offer};
use crate::client::Call;
use crate::json::{Encode, Json, Object};
use crate::protocol::{Id, ListKind, Shape};
use crate::render::theme;
use crate::traffic::{Channel, Entry, Filter, Log, Seq};
use crate::transport::as_curl;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::layout::{Areas, Pane};
use crate::tui::message::{Message, Opening, Outbox, Show, ViewerAt, Work};
use crate::tui::widgets::viewer::{Source, Viewer};
use crate::tui::widgets::{Selection, inside, paragraph};
use crate::workbench::News;
use crate::workbench::server_of;

/// How far after a frame its HTTP exchange is looked for.
const EXCHANGE_WINDOW: Seq = 10_000;
const NOTIFICATIONS: &str = "is:notification";
/// How many lines of stderr are shown on each side of one, and how many microseconds apart they
/// may be.
const STDERR_AROUND: usize = 200;
const STDERR_PAUSE: u64 = 100_000;

#[derive(Default)]
pub struct LogPane {
    /// The filter as it was typed, which may be ahead of the one in force.
    pub filter_text: String,
    matches: Matches,
    shows_all_servers: bool,
    unfolds_progress: bool,
    /// None while it follows the newest entry.
    selected: Option<Seq>,
    top: Seq,
    height: usize,
    pub frame: Viewer,
    frame_area: Rect,
    /// The entry that the frame shows, and how many findings it had then.
    framed: Option<(Seq, usize)>,
    /// When the first entry came. Rows show the time since.
    epoch: Option<u64>,
}

impl LogPane {
    /// Sets the filter. One that is not valid leaves the last valid one in force.
    pub fn set_filter(&mut self, text: &str, context: &Context) -> Result<(), String> {
        text.clone_into(&mut self.filter_text);
        self.narrow_to(text.parse()?, context);
        if !text.is_empty() {
            self.selected = None;
        }
        Ok(())
    }

    fn clear_filter(&mut self, context: &Context) {
        self.filter_text.clear();
        self.narrow_to(Filter::default(), context);
    }

    fn narrow_to(&mut self, filter: Filter, context: &Context) {
        let Matches { only, folds, .. } = self.matches;
        self.matches = Matches::new(filter, only, folds, &context.bench.log);
    }

    fn toggle_notifications(&mut self, context: &Context, out: &mut Outbox) {
        let text = if self.filter_text == NOTIFICATIONS {
            ""
        } else {
            NOTIFICATIONS
        };
        if self.set_filter(text, context).is_ok() {
            out.show(Show::Entry(None));
        }
    }

    pub fn is_searching(&self, context: &Context) -> bool {
        self.matches.is_behind(&context.bench.log)
    }

    pub fn search_on(&mut self, context: &Context) {
        self.matches.catch_up(&context.bench.log);
    }

    /// The entries that the filter lets through.
    pub fn matching(&self, context: &Context) -> Vec<Entry> {
        let log = &context.bench.log;
        let matching = log
            .range(0, Seq::MAX)
            .filter(|&seq| self.matches.holds(log, seq));
        matching.filter_map(|seq| log.get(seq).cloned()).collect()
    }

    fn current(&self, log: &Log) -> Option<Seq> {
        let selected = self
            .selected
            .and_then(|seq| self.matches.range(log, seq, Seq::MAX).next());
        selected.or_else(|| self.matches.range(log, 0, Seq::MAX).next_back())
    }

    /// Selects an entry, dropping a filter that hides it. With None it follows the newest.
    pub(super) fn select(&mut self, seq: Option<Seq>, context: &Context) {
        if seq.is_some_and(|seq| !self.matches.filter.matches(&context.bench.log, seq)) {
            self.clear_filter(context);
        }
        self.unfolds_progress |=
            seq.is_some_and(|seq| self.matches.folded_count(&context.bench.log, seq).is_some());
        self.selected = seq;
    }

    /// Moves the selection. Going past the last entry follows the log again.
    pub(super) fn step(&mut self, distance: isize, context: &Context) {
        let log = &context.bench.log;
        let Some(current) = self.current(log) else {
            return;
        };
        let range = |start, end| self.matches.range(log, start, end);
        let count = distance.unsigned_abs();
        self.selected = match distance {
            isize::MIN => range(0, Seq::MAX).next(),
            isize::MAX => None,
            _ if distance < 0 => range(0, current).rev().take(count).last().or(Some(current)),
            _ => range(current + 1, Seq::MAX).take(count).last(),
        };
    }

    pub(super) fn click(&mut self, line: u16, context: &Context) {
        let clicked = self
            .matches
            .range(&context.bench.log, self.top, Seq::MAX)
            .nth(line.into());
        self.selected = clicked.or(self.selected);
    }

    pub(super) fn take_news(&mut self, news: &News, context: &Context) {
        if let News::Added(id) = news {
            self.shows_all_servers |= context
                .bench
                .server(*id)
                .is_some_and(|server| server.is_recorded);
        }
    }

    pub(super) fn refresh(&mut self, context: &Context) {
        let log = &context.bench.log;
        if self.epoch.is_none() {
            self.epoch = log
                .range(0, Seq::MAX)
                .next()
                .and_then(|seq| log.get(seq))
                .map(|first| first.time);
        }
        let only = if context.has_several_servers() && !self.shows_all_servers {
            context.current
        } else {
            None
        };
        // Whoever searches wants each entry that matches.
        let is_searched = !self.filter_text.is_empty() && self.filter_text != NOTIFICATIONS;
        let folds = log.has_progress() && !self.unfolds_progress && !is_searched;
        if self.matches.only != only {
            self.selected = None;
        }
        if (self.matches.only, self.matches.folds) != (only, folds) {
            self.matches = Matches::new(self.matches.filter.clone(), only, folds, log);
        }
        self.search_on(context);
    }

    pub(super) fn layout(&mut self, areas: &Areas, context: &Context) {
        let log = &context.bench.log;
        self.frame_area = inside(areas.frame);
        self.height = inside(areas.log).height.into();
        let Some(current) = self.current(log) else {
            return;
        };
        let top_for = |bottom: Seq| {
            let upwards = self.matches.range(log, 0, bottom.saturating_add(1)).rev();
            upwards.take(self.height.max(1)).last().unwrap_or(0)
        };
        self.top = self
            .top
            .clamp(top_for(current), current)
            .min(top_for(Seq::MAX));
    }

    /// Makes the frame show the selected entry.
    pub(super) fn prepare_frame(&mut self, context: &Context, out: &mut Outbox) {
        let current = self.current(&context.bench.log);
        let wanted = current.map(|seq| (seq, context.bench.findings.of_entry(seq).len()));
        if wanted != self.framed {
            let mut frame = current
                .and_then(|seq| frame_of(seq, context))
                .unwrap_or_default();
            frame.imitate(&self.frame);
            self.frame = frame;
            self.framed = wanted;
        }
        self.frame.layout(self.frame_area);
        self.frame.prepare(ViewerAt::Frame, context, out);
    }

    /// The client's request that is selected, or whose answer is.
    fn selected_request<'a>(&self, log: &'a Log) -> Option<&'a Entry> {
        log.request(self.current(log)?)
            .filter(|request| request.channel == Channel::Sent)
    }

    fn edit_request(&self, context: &Context, out: &mut Outbox) {
        let log = &context.bench.log;
        let (Some(seq), Some(request)) = (self.current(log), self.selected_request(log)) else {
            return;
        };
        let server = server_of(request.connection);
        let message = request.message();
        let Some(kind) = ListKind::used_by(&message.method.text()) else {
            out.show(Show::Server(server));
            return out.open(Opening::Composer(server, seq));
        };
        let [id, arguments] = message.body.pick([kind.id_field(), "arguments"]);
        out.work(Work::Edit(
            server,
            kind,
            id.text().into(),
            arguments.to_buf(),
        ));
    }

    fn copy_command(&self, context: &Context, out: &mut Outbox) {
        let log = &context.bench.log;
        if let Some(exchange) = self.current(log).and_then(|seq| exchange_of(seq, log)) {
            let line = as_curl(Json::checked(&context.secrets.mask(&exchange.bytes)));
            return out.send(Message::Copy(line.into()));
        }
        let call = self.selected_request(log).map(|request| {
            let message = request.message();
            let params = Object::copy(message.body, &["_meta"]).to_json();
            (
                server_of(request.connection),
                Call::new(&message.method.text(), params),
            )
        });
        copy_command(call, context, out);
    }
}

fn frame_of(seq: Seq, context: &Context) -> Option<Viewer> {
    let entry = context.bench.log.get(seq)?;
    let findings = context.bench.findings.of_entry(seq);
    let mut parts = Vec::new();
    if !findings.is_empty() {
        let lines = findings
            .iter()
            .flat_map(|finding| paragraph(&finding.to_string(), theme().warning));
        parts.push(Source::lines(lines));
    }
    let (lines, row) = stderr_around(seq, &context.bench.log);
    let mut viewer = if lines.len() > 1 {
        Viewer::new(Source::Printed(lines)).at_row(row)
    } else {
        parts.push(Source::Data(
            entry.bytes.slice(usize::from(entry.envelope.glued_at)..),
        ));
        Viewer::new(Source::Stack(parts))
    };
    viewer.bytes = Some(entry.bytes.clone());
    Some(viewer)
}

/// The lines of stderr that came in one go with this one, as a traceback does, and its place among
/// them.
fn stderr_around(seq: Seq, log: &Log) -> (Vec<Entry>, usize) {
    let Some(own) = log
        .get(seq)
        .filter(|entry| entry.channel == Channel::Stderr)
    else {
        return (Vec::new(), 0);
    };
    let with_it = |seq: Seq| {
        let entry = log.get(seq)?;
        let is_with_it = (entry.connection, entry.channel) == (own.connection, own.channel)
            && entry.time.abs_diff(own.time) <= STDERR_PAUSE;
        is_with_it.then(|| entry.clone())
    };
    let mut lines: Vec<Entry> = (0..seq)
        .rev()
        .take(STDERR_AROUND)
        .map_while(with_it)
        .collect();
    lines.reverse();
    let row = lines.len();
    lines.extend((seq..).take(STDERR_AROUND).map_while(with_it));
    (lines, row)
}

/// An HTTP entry itself, or the POST that carried a request.
fn exchange_of(seq: Seq, log: &Log) -> Option<&Entry> {
    let entry = log.get(seq)?;
    let carries_it = |other: &&Entry| {
        let id = other.facts().get("requestBody").get("id");
        other.connection == entry.connection
            && id.exists()
            && Id::of(id) == Id::of(entry.message().id)
    };
    match (entry.channel, entry.envelope.shape) {
        (Channel::Http, _) => Some(entry),
        (Channel::Sent, Shape::Request) => log
            .range(seq, seq + EXCHANGE_WINDOW)
            .filter_map(|seq| log.get(seq))
            .find(carries_it),
        _ => None,
    }
}

impl Actions for LogPane {
    fn offer(&self, action: Action, focus: Pane, context: &Context) -> Option<Offer> {
        if action == Action::UnfoldProgress {
            return Some(Offer::hinted_if(context.bench.log.has_progress()));
        }
        let lacks_request = action == Action::EditCall
            && focus.is_of_log()
            && self.selected_request(&context.bench.log).is_none();
        lacks_request.then_some(Offer::Unavailable("select a request, or its answer"))
    }

    fn act(&mut self, action: Action, focus: Pane, context: &Context, out: &mut Outbox) -> bool {
        let log = &context.bench.log;
        match action {
            Action::Notifications => self.toggle_notifications(context, out),
            Action::UnfoldProgress => self.unfolds_progress = !self.unfolds_progress,
            Action::AllServers => self.shows_all_servers = !self.shows_all_servers,
            Action::Partner => {
                if let Some(partner) = self.current(log).and_then(|seq| log.partner(seq)) {
                    self.select(Some(partner), context);
                }
            }
            _ if !focus.is_of_log() => return false,
            Action::EditCall => self.edit_request(context, out),
            Action::CopyCommand => self.copy_command(context, out),
            _ if focus != Pane::Log => return false,
            Action::Back if !self.filter_text.is_empty() => self.clear_filter(context),
            Action::Copy => {
                if let Some(entry) = self.current(log).and_then(|seq| log.get(seq)) {
                    let bytes = context.hidden_secrets().mask(&entry.bytes).into_owned();
                    out.send(Message::Copy(bytes.into()));
                }
            }
            _ if let Some(distance) = Selection::distance(action, self.height) => {
                self.step(distance, context)
            }
            _ => return false,
        }
        true
    }
}
