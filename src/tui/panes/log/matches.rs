//! The entries that a filter lets through, found a slice of time at a time so that no key waits for
//! a long log.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use crate::traffic::{ConnectionId, Filter, Log, Seq};
use crate::workbench::server_of;

const SLICE: Duration = Duration::from_millis(5);
/// How many entries are tested between looks at the clock.
const STRIDE: Seq = 256;

#[derive(Default)]
pub(super) struct Matches {
    pub filter: Filter,
    pub only: Option<ConnectionId>,
    /// Of a call's progress, only the latest entry is let through.
    pub folds: bool,
    /// For each progress token, that entry and how many it stands for.
    progress: HashMap<(ConnectionId, Vec<u8>), (Seq, usize)>,
    found: VecDeque<Seq>,
    /// The entries from `oldest` up to `newest` have been tested. The newest go first, since they
    /// are in view.
    oldest: Seq,
    newest: Seq,
}

impl Matches {
    pub fn new(filter: Filter, only: Option<ConnectionId>, folds: bool, log: &Log) -> Self {
        Self {
            filter,
            only,
            folds,
            progress: HashMap::new(),
            found: VecDeque::new(),
            oldest: log.end(),
            newest: log.end(),
        }
    }

    pub fn is_narrowed(&self) -> bool {
        !self.filter.is_empty() || self.only.is_some()
    }

    fn lets_all_through(&self) -> bool {
        !self.is_narrowed() && !self.folds
    }

    fn token_of(&self, log: &Log, seq: Seq) -> Option<(ConnectionId, Vec<u8>)> {
        let entry = log
            .get(seq)
            .filter(|entry| self.folds && entry.is_progress())?;
        let token = entry.message().body.get("progressToken");
        Some((entry.connection, token.bytes().to_vec()))
    }

    /// How many entries of progress this one stands for, or None if it is not folded with any.
    pub fn folded_count(&self, log: &Log, seq: Seq) -> Option<usize> {
        let &(_, count) = self.progress.get(&self.token_of(log, seq)?)?;
        (count > 1).then_some(count)
    }

    pub fn holds(&self, log: &Log, seq: Seq) -> bool {
        self.only.is_none_or(|only| {
            log.get(seq)
                .is_some_and(|entry| server_of(entry.connection) == only)
        }) && self.filter.matches(log, seq)
    }

    pub fn is_behind(&self, log: &Log) -> bool {
        !self.lets_all_through() && (self.oldest > 0 || self.newest < log.end())
    }

    pub fn catch_up(&mut self, log: &Log) {
        let began = Instant::now();
        while self.is_behind(log) && began.elapsed() < SLICE {
            self.test_newer(log);
            self.test_older(log);
        }
        if log.dropped() > 0 {
            self.forget_dropped(log);
        }
    }

    fn test_newer(&mut self, log: &Log) {
        let end = log.end().min(self.newest + STRIDE);
        for seq in log.range(self.newest, end) {
            // An answer can change whether its request matches, as for `ms>500`.
            if let Some(request) = log.partner(seq)
                && (self.oldest..seq).contains(&request)
            {
                self.retest(log, request);
            }
            if !self.holds(log, seq) {
                continue;
            }
            if let Some(token) = self.token_of(log, seq) {
                let (latest, count) = self.progress.entry(token).or_insert((seq, 0));
                if let Ok(index) = self.found.binary_search(latest) {
                    self.found.remove(index);
                }
                *latest = seq;
                *count += 1;
            }
            self.found.push_back(seq);
        }
        self.newest = end;
    }

    fn test_older(&mut self, log: &Log) {
        let older = log.range(0, self.oldest).rev().take(STRIDE as usize);
        self.oldest = 0;
        for seq in older {
            self.oldest = seq;
            if !self.holds(log, seq) {
                continue;
            }
            if let Some(token) = self.token_of(log, seq) {
                let (latest, count) = self.progress.entry(token).or_insert((seq, 0));
                *count += 1;
                if *latest != seq {
                    continue;
                }
            }
            self.found.push_front(seq);
        }
    }

    /// Of the entries before the log's unbroken part, only handshakes are still there.
    fn forget_dropped(&mut self, log: &Log) {
        let old = self.found.partition_point(|&seq| seq < log.unbroken_from());
        let handshakes: Vec<Seq> = self
            .found
            .drain(..old)
            .filter(|&seq| log.get(seq).is_some())
            .collect();
        for seq in handshakes.into_iter().rev() {
            self.found.push_front(seq);
        }
    }

    fn retest(&mut self, log: &Log, seq: Seq) {
        match (self.found.binary_search(&seq), self.holds(log, seq)) {
            (Ok(index), false) => {
                self.found.remove(index);
            }
            (Err(index), true) => self.found.insert(index, seq),
            _ => {}
        }
    }

    pub fn count(&self, log: &Log) -> usize {
        if self.lets_all_through() {
            log.held()
        } else {
            self.found.len()
        }
    }

    /// The matches from `start` up to but not including `end`.
    pub fn range<'a>(
        &'a self,
        log: &'a Log,
        start: Seq,
        end: Seq,
    ) -> Box<dyn DoubleEndedIterator<Item = Seq> + 'a> {
        if self.lets_all_through() {
            return Box::new(log.range(start, end));
        }
        let position = |seq: Seq| self.found.partition_point(|&found| found < seq);
        Box::new(
            self.found
                .range(position(start)..position(end.max(start)))
                .copied(),
        )
    }
}
