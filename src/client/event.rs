//! What passes between a connection and its front end.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::{Arrival, CallError, Caller, Note, Outcome, Question};
use crate::auth::LoginEvent;
use crate::json::{Json, JsonBuf};
use crate::protocol::events::Delivery;
use crate::protocol::{Item, ListKind, ServerInfo, TaskState};
use crate::traffic::{ConnectionId, Entry, Secrets};
use crate::transport::{Fault, Target, TransportKind};

/// How many batches of a server's traffic may wait for the front end. Past that the server is
/// slowed down.
const WAITING_BATCHES: usize = 8;
/// A batch counts once more for each time that it has this many bytes.
const BATCH_BYTES: usize = 8 << 20;

/// Chosen by the front end, higher for each call than for the one before. It doubles as the call's
/// progress token.
pub type CallId = u64;

/// A request, with all the rounds and polling that it may take.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    pub method: String,
    pub params: JsonBuf,
    /// Run a 2025-11-25 tool as a task even if it only allows that.
    pub as_task: bool,
    /// What its elicitations are answered with, in order, before anyone is asked.
    pub answers: Vec<JsonBuf>,
    /// It subscribes to an event in this way, and runs until it is cancelled.
    pub delivery: Option<Delivery>,
}

impl Call {
    pub fn new(method: &str, params: JsonBuf) -> Self {
        Self {
            method: method.to_owned(),
            params,
            as_task: false,
            answers: Vec::new(),
            delivery: None,
        }
    }

    /// The call that uses an item with these arguments.
    pub fn of_item(item: &Item, arguments: Json<'_>) -> Self {
        let simplest = || item.deliveries().first().copied().unwrap_or(Delivery::Push);
        Self {
            delivery: (item.kind == ListKind::Events).then(simplest),
            ..Self::new(item.kind.use_method(), item.params(arguments))
        }
    }
}

#[derive(Clone, Debug)]
pub enum Status {
    Connecting,
    Ready(ServerInfo, TransportKind),
    Down {
        fault: Fault,
        redial_in: Option<Duration>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub items: Arc<[Item]>,
    /// The first page, as the server wrote it.
    pub first_page: JsonBuf,
    pub pages: usize,
    /// Why the list may be incomplete.
    pub warning: Option<String>,
    /// That is because the server refused a later page.
    pub has_failed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    pub done: Option<f64>,
    pub total: Option<f64>,
    pub message: String,
    /// When it was reported, as an entry's time.
    pub time: u64,
}

impl Progress {
    pub(super) fn of(params: Json<'_>, time: u64) -> Self {
        let [done, total, message] = params.pick(["progress", "total", "message"]);
        Self {
            done: done.as_f64(),
            total: total.as_f64(),
            message: message.as_string().unwrap_or_default(),
            time,
        }
    }

    /// A bar of `cells` cells with its numbers, and the message.
    pub fn bar(&self, cells: usize) -> String {
        let counted = match (self.done, self.total.filter(|total| *total > 0.0)) {
            (Some(done), Some(total)) => {
                let full = ((done / total).clamp(0.0, 1.0) * cells as f64).round() as usize;
                format!(
                    "{}{} {done}/{total} ",
                    "█".repeat(full),
                    "░".repeat(cells - full)
                )
            }
            (Some(done), None) => format!("{done} "),
            (None, _) => String::new(),
        };
        counted + &self.message
    }
}

/// Entries for the log. It counts against the queue's bound until its last clone is dropped.
#[derive(Clone, Debug)]
pub struct Batch {
    pub entries: Arc<Vec<Entry>>,
    _place: Option<Arc<OwnedSemaphorePermit>>,
}

impl From<Vec<Entry>> for Batch {
    fn from(entries: Vec<Entry>) -> Self {
        Self {
            entries: entries.into(),
            _place: None,
        }
    }
}

#[derive(Debug)]
pub enum Event {
    Traffic(Batch),
    Status(Status),
    Listed(ListKind, Result<Listing, CallError>),
    Progress(CallId, Progress),
    /// The call runs as a task, and this is its status.
    Task(CallId, TaskState),
    /// News of a subscription to an event.
    Arrived(CallId, Arrival),
    Finished(CallId, Outcome, Duration),
    /// It serves until the connection is next down or connecting.
    Lent(Caller),
    /// The server needs input, whether it sent a request or an `input_required` result.
    Question(Question),
    /// Some question needs no answer any more.
    QuestionWithdrawn,
    /// The sampling command has started, or ended. While it runs, it is the server that waits.
    SamplingCommand {
        is_running: bool,
    },
    /// A subscription began, or failed or ended for this reason.
    Subscribed(String, Result<(), CallError>),
    ResourceUpdated(String),
    Login(LoginEvent),
    /// Something for the person to know that fails nothing.
    Notice(String),
    /// The server has been started again, as far as can be told, with no change of status.
    Restarted,
    /// A stream was closed and is open again, as after a restart or merely for being idle.
    MayHaveRestarted,
    /// Watching has paused, or goes on again.
    WatchPaused(bool),
    /// What an examination has come to, beside its traffic.
    Examined(Note),
    /// A recording has a connection to this target.
    Recorded(Option<Target>),
    /// Another client made this call, at this time.
    Observed(CallId, Call, u64),
}

/// Where connections send their events.
#[derive(Clone)]
pub struct Events {
    queue: mpsc::UnboundedSender<(ConnectionId, Event)>,
    places: Arc<Semaphore>,
    pub secrets: Secrets,
}

/// Makes the queue of events. It needs no bound of its own: events come of traffic, which has one.
pub fn channel(secrets: Secrets) -> (Events, mpsc::UnboundedReceiver<(ConnectionId, Event)>) {
    let (queue, receiver) = mpsc::unbounded_channel();
    (
        Events {
            queue,
            places: Arc::new(Semaphore::new(WAITING_BATCHES)),
            secrets,
        },
        receiver,
    )
}

impl Events {
    pub fn send(&self, connection: ConnectionId, event: Event) {
        // Nobody listens only while the program ends.
        let _ = self.queue.send((connection, event));
    }

    /// Logs an entry of our own, at once.
    pub fn log(&self, entry: Entry) {
        self.secrets.observe(&entry);
        self.send(entry.connection, Event::Traffic(vec![entry].into()));
    }

    /// Logs a server's entries, once the front end has room for them.
    pub async fn log_all(&self, connection: ConnectionId, entries: Vec<Entry>) {
        let bytes: usize = entries.iter().map(|entry| entry.bytes.len()).sum();
        let count = WAITING_BATCHES.min(1 + bytes / BATCH_BYTES) as u32;
        let place = self.places.clone().acquire_many_owned(count).await.ok();
        for entry in &entries {
            self.secrets.observe(entry);
        }
        self.send(
            connection,
            Event::Traffic(Batch {
                entries: entries.into(),
                _place: place.map(Arc::new),
            }),
        );
    }
}
