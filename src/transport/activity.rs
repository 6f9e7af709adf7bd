//! What a running server is doing: whether it is busy, and whether it has been writing files.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use foldhash::HashSet;
use parking_lot::Mutex;

use super::usage::{self, Counters};
use super::{Launch, Sink};
use crate::json::Json;
use crate::protocol::{Id, Shape, method};
use crate::traffic::{Entry, Happening};

/// The longest that a busy server is waited for, at each step of stopping it.
pub const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A server that has written no file for this long has finished writing.
const WRITING_PAUSE: Duration = Duration::from_millis(500);
/// How long a server may compute on its way out, before it has written anything.
const WINDING_DOWN: Duration = Duration::from_secs(1);
/// A call is taken to hang when the server has shown no life for this long.
const CALL_PAUSE: Duration = Duration::from_secs(1);
/// The same where the system tells nothing, so that only output shows life.
const UNSEEN_CALL_PAUSE: Duration = Duration::from_secs(5);

/// Each server that is running. Two with one command write the same files, so either can speak for
/// both.
static RUNNING: Mutex<Vec<Weak<Activity>>> = Mutex::new(Vec::new());

/// Times are the system's, so that they compare with those of files.
pub struct Activity {
    launch: Launch,
    pid: Option<u32>,
    spawned: SystemTime,
    sink: Sink,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The ids of the tool calls that are neither answered nor cancelled.
    calls: HashSet<Id>,
    counters: Option<Counters>,

    /// When each of these last happened. What the counters show is dated by the look that found it.
    input_closed: Option<SystemTime>,
    call_ended: Option<SystemTime>,
    call_cancelled: Option<SystemTime>,
    showed_life: Option<SystemTime>,
    wrote_anything: Option<SystemTime>,
    wrote_to_disk: Option<SystemTime>,
    own_file_changed: Option<SystemTime>,
}

/// What is known of a server's writing at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writing {
    /// It wrote to a disk.
    Certain,
    /// It wrote, perhaps only to a pipe; or the system does not tell.
    Possible,
    No,
}

impl Activity {
    /// Follows a server that has just been spawned, for as long as the result is kept.
    pub(super) fn begin(launch: &Launch, pid: Option<u32>, sink: Sink) -> Arc<Self> {
        let activity = Arc::new(Self {
            launch: launch.clone(),
            pid,
            spawned: SystemTime::now(),
            sink,
            state: Mutex::default(),
        });
        let mut running = RUNNING.lock();
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&activity));
        activity
    }

    /// The newest running server with this command. Its link stays open while the result is kept.
    pub fn of(launch: &Launch) -> Option<Arc<Self>> {
        let running = RUNNING.lock();
        let mut newest_first = running.iter().rev().filter_map(Weak::upgrade);
        newest_first.find(|activity| activity.launch == *launch)
    }

    pub(super) fn note_sent<'a>(&self, frames: impl Iterator<Item = &'a Entry>) {
        let now = Some(SystemTime::now());
        let mut state = self.state.lock();
        for message in frames.map(Entry::message) {
            if message.shape() == Shape::Request && message.method.is(method::CALL_TOOL) {
                state.calls.insert(call_key(message.id));
                state.showed_life = now;
            } else if message.method.is(method::CANCELLED)
                && state.calls.remove(&call_key(message.body.get("requestId")))
            {
                state.call_cancelled = now;
                state.call_ended = now;
            }
        }
    }

    /// Takes in lines of the server's stdout or stderr.
    pub(super) fn note_output(&self, entries: &[Entry]) {
        let mut state = self.state.lock();
        state.showed_life = Some(SystemTime::now());
        for entry in entries {
            let is_answer = matches!(entry.envelope.shape, Shape::Result | Shape::Error);
            if is_answer && state.calls.remove(&call_key(entry.message().id)) {
                state.call_ended = state.showed_life;
            }
        }
    }

    pub(super) fn note_stopping(&self) {
        // This look only sets a baseline, since the writes that it finds may be of any age.
        let wrote_to_disk = self.state.lock().wrote_to_disk;
        self.look();
        let mut state = self.state.lock();
        state.wrote_to_disk = wrote_to_disk;
        state.input_closed = Some(SystemTime::now());
    }

    /// Takes in that a file of the server's own has changed.
    pub fn note_own_file(&self, path: &Path) {
        if !is_log(path) {
            self.state.lock().own_file_changed = Some(SystemTime::now());
        }
    }

    /// Adds a remark to the connection's log.
    pub fn remark(&self, text: String) {
        let sink = self.sink.clone();
        tokio::spawn(async move { sink.note(Happening::Note, &text).await });
    }

    /// Reads the system's counters. The more often that is done, the better a write is dated.
    pub fn look(&self) {
        let counters = self.pid.and_then(usage::counters);
        let now = Some(SystemTime::now());
        let mut state = self.state.lock();
        let before = std::mem::replace(&mut state.counters, counters).unwrap_or_default();
        let Some(after) = counters else { return };
        if after.stored != before.stored {
            state.wrote_to_disk = now;
        }
        if after.writes != before.writes {
            state.wrote_anything = now;
        }
        if after.waits != before.waits || after.is_at_disk {
            state.showed_life = now;
        }
    }

    /// Whether the server wrote at `moment`, as far as the looks since then can tell.
    pub fn writing_at(&self, moment: SystemTime) -> Writing {
        let state = self.state.lock();
        if state.wrote_to_disk >= Some(moment) {
            Writing::Certain
        } else if state.wrote_anything >= Some(moment) || state.counters.is_none() {
            Writing::Possible
        } else {
            Writing::No
        }
    }

    pub fn has_open_for_writing(&self, path: &Path) -> bool {
        self.pid.is_some_and(|pid| {
            usage::files_being_written(pid)
                .iter()
                .any(|file| file == path)
        })
    }

    pub fn had_call_since(&self, moment: SystemTime) -> bool {
        let state = self.state.lock();
        !state.calls.is_empty() || state.call_ended >= Some(moment)
    }

    /// Whether a change at `moment` came before this server, or while it makes way for the next.
    pub fn is_between_starts(&self, moment: SystemTime) -> bool {
        moment < self.spawned || self.state.lock().input_closed.is_some()
    }

    /// Whether the server is at work on a call that someone waits for.
    pub fn is_answering(&self) -> bool {
        let state = self.state.lock();
        !state.calls.is_empty() && state.shows_life()
    }

    /// Whether ending the server now could lose work.
    pub(super) fn is_busy(&self) -> bool {
        self.look();
        let is_written = |file: &std::path::PathBuf| {
            let modified = file.metadata().and_then(|file| file.modified());
            !is_log(file) && is_within(modified.ok(), WRITING_PAUSE)
        };
        let open_files = self.pid.map(usage::files_being_written).unwrap_or_default();
        let state = self.state.lock();
        // A server need not stop a call that is cancelled, and it does not say whether it has.
        let has_call = !state.calls.is_empty() || is_within(state.call_cancelled, LONGEST_WAIT);
        let counters = state.counters.unwrap_or_default();
        (has_call && state.shows_life())
            || counters.is_at_disk
            || (counters.is_running && is_within(state.input_closed, WINDING_DOWN))
            || is_within(
                state.wrote_to_disk.max(state.own_file_changed),
                WRITING_PAUSE,
            )
            || open_files.iter().any(is_written)
    }
}

impl State {
    fn shows_life(&self) -> bool {
        let pause = if self.counters.is_some() {
            CALL_PAUSE
        } else {
            UNSEEN_CALL_PAUSE
        };
        is_within(self.showed_life.max(self.own_file_changed), pause)
    }
}

/// Whether a file is named as a log is, such as `server.log` or `server.log.1`.
pub fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').skip(1).any(|part| part == "log") || name == "nohup.out"
}

/// Some servers answer 7 with "7".
fn call_key(id: Json<'_>) -> Id {
    match Id::of(id) {
        text @ Id::Text(_) => text.retyped().unwrap_or(text),
        other => other,
    }
}

fn is_within(moment: Option<SystemTime>, span: Duration) -> bool {
    moment.is_some_and(|moment| moment.elapsed().is_ok_and(|elapsed| elapsed < span))
}
