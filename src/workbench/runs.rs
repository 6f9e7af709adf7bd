//! The calls that have been made, and what has become of each.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Feed, ServerId};
use crate::client::{Arrival, Call, CallId, FIRST_OBSERVED_CALL, Outcome, Progress};
use crate::json::JsonBuf;
use crate::protocol::{Item, ItemKey, TaskState, content};
use crate::store::saved_calls::SavedCall;
use crate::traffic::{Log, Seq};

/// How many results of one item are kept. The log has the rest.
const KEPT_RESULTS: usize = 100;
/// The results that the log no longer has may take one part in this many of its limit.
const SHARE_OF_LIMIT: usize = 4;
/// A smaller value may lie in a much larger buffer, so it is copied out when the log lets go of
/// that.
const OWN_BUFFER: usize = 1 << 20;

/// An item of a server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ItemRef {
    pub server: ServerId,
    pub key: ItemKey,
}

/// A call of an item, ready to be sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Sending {
    pub server: ServerId,
    pub item: Item,
    pub call: Call,
    /// As the item's form holds them. A template's are not in the call.
    pub arguments: JsonBuf,
    pub expect: Option<Arc<Expected>>,
}

/// The saved call that an outcome is held to, and the file that it is from.
#[derive(Clone, Debug, PartialEq)]
pub struct Expected {
    pub call: SavedCall,
    pub file: PathBuf,
}

impl Sending {
    pub fn item_ref(&self) -> ItemRef {
        ItemRef {
            server: self.server,
            key: self.item.key(),
        }
    }
}

/// A call, and what has become of it.
pub struct Run {
    pub id: CallId,
    pub sending: Sending,
    /// Nobody asked for it just now, so its result shows as a difference from the one before.
    pub compares: bool,
    pub started: Instant,
    /// Where the log stood when it began, and when it ended.
    pub(super) log_start: Seq,
    pub(super) log_end: Option<Seq>,
    pub progress: Option<Progress>,
    pub task: Option<TaskState>,
    /// Only a subscription to an event has it.
    pub feed: Option<Box<Feed>>,
    /// What the user has answered its elicitations with.
    pub answers: Vec<JsonBuf>,
    pub ended: Option<Ended>,
}

pub struct Ended {
    pub outcome: Outcome,
    pub elapsed: Duration,
    /// What the tool's structured content should have fitted at the time.
    pub output_schema: JsonBuf,
    /// For a run that compares and has not failed, the last answer before it that was no failure.
    pub before: Option<JsonBuf>,
    /// How it differs from what was expected, once that has been judged.
    pub differences: Option<Vec<String>>,
    /// It gave an error, or a result with `isError`.
    pub is_error: bool,
}

/// How one item has been used.
pub struct Usage {
    /// As it was at its latest call.
    pub item: Item,
    /// Its latest call runs again after each restart.
    pub is_pinned: bool,
    /// The server may have restarted since its latest call, which was not safe to run again.
    pub is_stale: bool,
    /// How many calls it has had, kept or not.
    pub calls: usize,
    running: usize,
    /// The runs that are kept, oldest first.
    kept: VecDeque<CallId>,
}

#[derive(Default)]
pub struct Runs {
    by_id: HashMap<CallId, Run>,
    by_item: HashMap<ItemRef, Usage>,
    running: BTreeSet<CallId>,
    /// The ended runs whose bytes the log holds anyway, each with the log's end at the time.
    within_log: VecDeque<(Seq, CallId)>,
    /// The ended runs that have outlived their entries, each with its weight, and the sum of those.
    beyond_log: VecDeque<(CallId, usize)>,
    bytes_beyond_log: usize,
}

impl Run {
    pub(super) fn new(id: CallId, sending: Sending, compares: bool, log_start: Seq) -> Self {
        Self {
            id,
            feed: sending.call.delivery.map(|_| Box::default()),
            sending,
            compares,
            started: Instant::now(),
            log_start,
            log_end: None,
            progress: None,
            task: None,
            answers: Vec::new(),
            ended: None,
        }
    }

    /// False for a call that was only seen in a recording.
    pub fn is_ours(&self) -> bool {
        self.id < FIRST_OBSERVED_CALL
    }

    /// Whether both read the same resource, which a template's runs need not.
    pub(super) fn has_subject_of(&self, call: &Call) -> bool {
        self.sending.call.params.get("uri").text() == call.params.get("uri").text()
    }

    /// What the server answered: its result, or its error.
    pub fn answer(&self) -> Option<&JsonBuf> {
        match &self.ended.as_ref()?.outcome {
            Ok(result) => Some(result),
            Err(error) => error.rpc().map(|rpc| &rpc.0),
        }
    }

    /// Lets go of the buffers that it shares with the log, and gives the memory that it then takes.
    fn stand_alone(&mut self) -> usize {
        let mut values = vec![&mut self.sending.call.params, &mut self.sending.arguments];
        if let Some(ended) = &mut self.ended {
            values.extend(&mut ended.before);
            match &mut ended.outcome {
                Ok(result) => values.push(result),
                Err(crate::client::CallError::Server(error)) => values.push(&mut error.0),
                Err(_) => {}
            }
        }
        let mut weight = size_of::<Self>();
        for value in values {
            weight += value.bytes().len();
            if value.bytes().len() < OWN_BUFFER {
                *value = value.view().to_buf();
            }
        }
        weight
    }
}

impl Ended {
    pub(super) fn new(outcome: Outcome, elapsed: Duration, item: &Item) -> Self {
        Self {
            is_error: outcome
                .as_ref()
                .map_or(true, |result| content::is_error(result.view())),
            outcome,
            elapsed,
            output_schema: item.json.share(item.json.get("outputSchema")),
            before: None,
            differences: None,
        }
    }

    /// Whether it missed its expectation or, without one, gave an error or a result with `isError`.
    pub fn has_failed(&self) -> bool {
        match &self.differences {
            Some(differences) => !differences.is_empty(),
            None => self.is_error,
        }
    }
}

impl Usage {
    pub fn is_running(&self) -> bool {
        self.running > 0
    }

    /// The ids of the runs that are kept, oldest first.
    pub fn kept(&self) -> &VecDeque<CallId> {
        &self.kept
    }
}

impl Runs {
    pub fn get(&self, id: CallId) -> Option<&Run> {
        self.by_id.get(&id)
    }

    pub fn usage(&self, item: &ItemRef) -> Option<&Usage> {
        self.by_item.get(item)
    }

    /// An item's runs, oldest first.
    pub fn of<'a>(&'a self, item: &ItemRef) -> impl DoubleEndedIterator<Item = &'a Run> + use<'a> {
        let ids = self.usage(item).into_iter().flat_map(|usage| &usage.kept);
        ids.filter_map(|id| self.by_id.get(id))
    }

    /// The runs that have ended, the latest first.
    pub fn latest_ended(&self) -> impl Iterator<Item = &Run> {
        let ids = self
            .beyond_log
            .iter()
            .map(|(id, _)| id)
            .chain(self.within_log.iter().map(|(_, id)| id));
        ids.rev().filter_map(|id| self.by_id.get(id))
    }

    /// The runs under way, oldest first.
    pub fn running(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.running.iter().filter_map(|id| self.by_id.get(id))
    }

    pub fn running_count(&self) -> usize {
        self.running.len()
    }

    pub fn newest_running_of_ours(&self) -> Option<&Run> {
        self.get(*self.running.range(..FIRST_OBSERVED_CALL).next_back()?)
    }

    /// Pins an item or unpins it, and says which it is now.
    pub fn toggle_pin(&mut self, item: &ItemRef) -> bool {
        let Some(usage) = self.by_item.get_mut(item) else {
            return false;
        };
        usage.is_pinned = !usage.is_pinned;
        usage.is_pinned
    }

    pub(super) fn mark_stale(&mut self, item: &ItemRef) {
        if let Some(usage) = self.by_item.get_mut(item) {
            usage.is_stale = true;
        }
    }

    pub(super) fn pinned(&self, server: ServerId) -> impl Iterator<Item = &ItemRef> {
        let pinned = self.by_item.iter().filter(|(_, usage)| usage.is_pinned);
        pinned
            .map(|(item, _)| item)
            .filter(move |item| item.server == server)
    }

    /// Adds a run, and gives those of its item that have made room for it.
    pub(super) fn begin(&mut self, run: Run) -> Vec<CallId> {
        let usage = self
            .by_item
            .entry(run.sending.item_ref())
            .or_insert_with(|| Usage {
                item: run.sending.item.clone(),
                is_pinned: false,
                is_stale: false,
                calls: 0,
                running: 0,
                kept: VecDeque::new(),
            });
        let mut dropped = Vec::new();
        while usage.kept.len() >= KEPT_RESULTS
            && let Some(oldest) = usage
                .kept
                .pop_front_if(|oldest| !self.running.contains(oldest))
        {
            self.by_id.remove(&oldest);
            dropped.push(oldest);
        }
        usage.item.clone_from(&run.sending.item);
        usage.is_stale = false;
        usage.calls += 1;
        usage.running += 1;
        usage.kept.push_back(run.id);
        self.running.insert(run.id);
        self.by_id.insert(run.id, run);
        dropped
    }

    pub(super) fn note_progress(&mut self, id: CallId, progress: Progress) {
        if let Some(run) = self.by_id.get_mut(&id) {
            run.progress = Some(progress);
        }
    }

    pub(super) fn note_answer(&mut self, id: CallId, answer: JsonBuf) {
        if let Some(run) = self.by_id.get_mut(&id) {
            run.answers.push(answer);
        }
    }

    pub(super) fn note_arrival(&mut self, id: CallId, arrival: Arrival) {
        if let Some(feed) = self.by_id.get_mut(&id).and_then(|run| run.feed.as_mut()) {
            feed.take(arrival);
        }
    }

    pub(super) fn note_task(&mut self, id: CallId, state: TaskState) {
        if let Some(run) = self.by_id.get_mut(&id) {
            run.task = Some(state);
        }
    }

    /// Ends a run whose answer is in the log, before `log_end`.
    pub(super) fn finish(&mut self, id: CallId, mut ended: Ended, log_end: Seq) {
        let Some(run) = self.by_id.get(&id) else {
            return;
        };
        let item = run.sending.item_ref();
        if run.compares && !ended.is_error {
            let earlier = self
                .of(&item)
                .rev()
                .filter(|other| other.id < id && other.has_subject_of(&run.sending.call))
                .filter(|other| other.ended.as_ref().is_some_and(|ended| !ended.is_error));
            ended.before = earlier.filter_map(Run::answer).next().cloned();
        }
        if self.running.remove(&id)
            && let Some(usage) = self.by_item.get_mut(&item)
        {
            usage.running -= 1;
        }
        if let Some(run) = self.by_id.get_mut(&id) {
            run.ended = Some(ended);
            run.log_end = Some(log_end);
        }
        self.within_log.push_back((log_end, id));
    }

    pub(super) fn judge(&mut self, id: CallId, differences: Vec<String>) {
        if let Some(Run {
            ended: Some(ended), ..
        }) = self.by_id.get_mut(&id)
        {
            ended.differences = Some(differences);
        }
    }

    /// Counts the results that have outlived their entries against the log's limit, and gives those
    /// that had to go.
    pub(super) fn share_memory_with(&mut self, log: &mut Log) -> Vec<CallId> {
        let mut dropped = Vec::new();
        while let Some((_, id)) = self
            .within_log
            .pop_front_if(|(log_end, _)| *log_end <= log.unbroken_from())
        {
            let Some(run) = self.by_id.get_mut(&id) else {
                continue;
            };
            let weight = run.stand_alone();
            self.beyond_log.push_back((id, weight));
            self.bytes_beyond_log += weight;
            while self.bytes_beyond_log > log.limit() / SHARE_OF_LIMIT
                && let Some((oldest, weight)) = self.beyond_log.pop_front()
            {
                self.bytes_beyond_log -= weight;
                dropped.extend(self.remove(oldest));
            }
            log.reserve(self.bytes_beyond_log);
        }
        dropped
    }

    /// Drops an ended run. An item's latest stays, without its result, since it is what is sent
    /// again.
    fn remove(&mut self, id: CallId) -> Option<CallId> {
        let run = self.by_id.get_mut(&id)?;
        let usage = self.by_item.get_mut(&run.sending.item_ref())?;
        if usage.kept.back() == Some(&id) {
            let ended = run.ended.as_mut()?;
            ended.outcome = Err(crate::client::Stop::NotKept.into());
            ended.before = None;
        } else {
            usage.kept.remove(usage.kept.binary_search(&id).ok()?);
            self.by_id.remove(&id);
        }
        Some(id)
    }
}
