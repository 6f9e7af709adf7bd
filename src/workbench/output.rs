//! What a server logged and printed while a call ran.

use super::{Run, Workbench};
use crate::protocol::{Shape, method};
use crate::traffic::{Channel, Entry, Log, Seq};

/// Stderr has a pipe of its own, so a traceback may come this many microseconds after the answer.
const LATE: u64 = 500_000;
/// How many entries before a call's end, and after it, are looked at.
const MAX_READ: usize = 5000;
/// While a call runs, each new line has the others made ready again, and only the last are in sight.
const MAX_WHILE_RUNNING: usize = 200;

/// Whether an entry is something that a server says beside its answers.
pub fn is_output(entry: &Entry) -> bool {
    match entry.channel {
        Channel::Stderr => true,
        Channel::Received => {
            entry.envelope.shape == Shape::Text || entry.message().method.is(method::LOG_MESSAGE)
        }
        _ => false,
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// The entries that are output or have a finding, oldest first.
    pub entries: Vec<Seq>,
    /// So much came that its beginning is left to the log.
    pub is_cut: bool,
}

impl Workbench {
    pub fn output_of(&self, run: &Run) -> Output {
        let log = &self.log;
        let end = run.log_end.unwrap_or(log.end());
        let start = run.log_start.max(end.saturating_sub(MAX_READ as Seq));
        let server = run.sending.server;
        let belongs = |&seq: &Seq| {
            log.get(seq).is_some_and(|entry| {
                entry.connection == server
                    && (is_output(entry) || !self.findings.of_entry(seq).is_empty())
            })
        };
        let most = match run.log_end {
            Some(_) => MAX_READ,
            None => MAX_WHILE_RUNNING,
        };
        let mut newest_first = log.range(start, end).rev().filter(belongs);
        let mut entries: Vec<Seq> = newest_first.by_ref().take(most).collect();
        entries.reverse();
        entries.extend(late_stderr(log, run));
        Output {
            entries,
            is_cut: start > run.log_start || newest_first.next().is_some(),
        }
    }
}

/// The stderr that closely follows an answer, up to the next call.
fn late_stderr(log: &Log, run: &Run) -> Vec<Seq> {
    let Some(end) = run.log_end else {
        return Vec::new();
    };
    let deadline = log
        .get(end.saturating_sub(1))
        .map_or(0, |last| last.time + LATE);
    let later = log
        .range(end, end + MAX_READ as Seq)
        .filter_map(|seq| Some((seq, log.get(seq)?)));
    later
        .filter(|(_, entry)| entry.connection == run.sending.server)
        .take_while(|(_, entry)| {
            entry.time <= deadline && !matches!(entry.channel, Channel::Sent | Channel::Lifecycle)
        })
        .filter(|(_, entry)| entry.channel == Channel::Stderr)
        .map(|(seq, _)| seq)
        .collect()
}
