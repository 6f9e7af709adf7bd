//! What a command says on stderr while it runs: progress, warnings, findings, and with `-v` its
//! traffic.

use std::collections::{HashSet, VecDeque};
use std::io::{self, IsTerminal, Write};

use itertools::Itertools;

use crate::check::{Judgments, Rule};
use crate::client::Event;
use crate::protocol::{ListKind, Shape};
use crate::store::FileError;
use crate::text::{self, traceback};
use crate::traffic::{Channel, Entry, Log, Secrets, Summary};
use crate::workbench::{Report, is_output};

/// `-v` needs the log only to name an answer by its request.
const VERBOSE_LOG: usize = 16 << 20;
/// How many of a server's last lines a failure shows.
const KEPT_OUTPUT: usize = 200;

pub(super) struct Monitor {
    /// Where the checker's judgments are kept for a report. Without it, each broken rule is told
    /// once, as it comes.
    pub kept: Option<Vec<Judgments>>,
    announced: HashSet<Rule>,
    has_told_of_recording: bool,
    secrets: Secrets,
    verbose: Option<Log>,
    output: VecDeque<Entry>,
    /// A progress bar is on the terminal's last line.
    has_bar: bool,
}

impl Monitor {
    pub fn new(secrets: Secrets, is_verbose: bool) -> Self {
        Self {
            kept: None,
            announced: HashSet::new(),
            has_told_of_recording: false,
            secrets,
            verbose: is_verbose.then(|| Log::with_limit(VERBOSE_LOG)),
            output: VecDeque::new(),
            has_bar: false,
        }
    }

    pub fn take(&mut self, report: &Report) {
        match report {
            Report::Event(_, Event::Traffic(batch)) => {
                self.keep_output(&batch.entries);
                self.show_traffic(&batch.entries);
            }
            Report::Findings(judgments) => self.take_judgments(judgments.clone()),
            Report::RecordingStopped(error) => self.recording_stopped(error),
            _ => {}
        }
    }

    fn keep_output(&mut self, entries: &[Entry]) {
        for entry in entries {
            if entry.channel == Channel::Sent
                && entry.envelope.shape == Shape::Request
                && ListKind::used_by(&entry.message().method.text()).is_some()
            {
                self.output.clear();
            } else if is_output(entry) {
                if self.output.len() == KEPT_OUTPUT {
                    self.output.pop_front();
                }
                self.output.push_back(entry.clone());
            }
        }
    }

    /// What the server has logged and printed since its last call began, a line to an entry. With
    /// `-v` that has been shown.
    pub fn output(&self) -> String {
        if self.verbose.is_some() {
            return String::new();
        }
        let mut boxes = text::Boxes::default();
        let line = |entry: &Entry| {
            let Summary {
                label,
                subject,
                detail,
                ..
            } = Summary::of_output(entry, &self.secrets);
            let source = match entry.channel {
                Channel::Stderr => "stderr",
                _ if subject.is_empty() => &label,
                _ => &subject,
            };
            let plain = text::without_colour(detail.trim_end());
            Some(format!("\n  {source:8} {}", boxes.strip(&plain)?))
        };
        self.output.iter().filter_map(line).collect()
    }

    /// What the server has raised since its last call began, if it has printed a traceback.
    pub fn raised(&self) -> Option<String> {
        let stderr = self
            .output
            .iter()
            .filter(|entry| entry.channel == Channel::Stderr);
        let printed = stderr
            .map(|entry| String::from_utf8_lossy(&entry.bytes))
            .join("\n");
        let printed = self.secrets.mask_text(&text::without_colour(&printed));
        traceback::is_in(&printed).then(|| traceback::summary(&printed))
    }

    fn show_traffic(&mut self, entries: &[Entry]) {
        let Some(log) = &mut self.verbose else { return };
        let mut lines = Vec::new();
        for entry in entries {
            let seq = log.push(entry.clone());
            let summary = Summary::of(log, seq, &self.secrets);
            lines.push(match entry.envelope.shape {
                Shape::Text | Shape::OtherJson => summary.line(),
                _ => format!(
                    "{} {}",
                    summary.symbol,
                    text::visible_bytes(&self.secrets.mask(&entry.bytes))
                ),
            });
        }
        text::say(&lines.join("\n"));
    }

    pub fn take_judgments(&mut self, judgments: Judgments) {
        if let Some(kept) = &mut self.kept {
            return kept.push(judgments);
        }
        for finding in judgments.findings {
            if self.announced.insert(finding.rule) {
                self.warn(&format!("the server breaks {finding}"));
            }
        }
    }

    pub fn recording_stopped(&mut self, error: &FileError) {
        if !self.has_told_of_recording {
            self.has_told_of_recording = true;
            self.warn(&format!("the recording has stopped: {error}"));
        }
    }

    pub fn warn(&mut self, warning: &str) {
        self.clear_bar();
        text::warn(&self.secrets.mask_text(warning));
    }

    pub fn show_bar(&mut self, bar: &str) {
        if io::stderr().is_terminal() && self.verbose.is_none() {
            let columns =
                crossterm::terminal::size().map_or(80, |(columns, _)| usize::from(columns));
            let bar = text::clip(&self.secrets.mask_text(bar), columns.saturating_sub(1));
            let _ = write!(io::stderr(), "\r{bar}\x1b[K");
            self.has_bar = true;
        }
    }

    pub fn clear_bar(&mut self) {
        if self.has_bar {
            self.has_bar = false;
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
