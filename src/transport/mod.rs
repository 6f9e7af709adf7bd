//! Bytes in and out: a spawned process, Streamable HTTP, HTTP+SSE, a WebSocket or a session, all
//! behind one [`Link`].

mod activity;
pub mod address;
mod backoff;
mod body;
mod challenge;
mod clients;
mod cookies;
mod events;
mod exchange;
mod fault;
mod framing;
mod http;
mod lines;
pub mod listener;
mod login_options;
mod lookout;
#[cfg(test)]
pub mod memory;
mod naming;
pub mod packet;
mod posts;
mod process;
mod provoking;
mod reopening;
mod retry;
mod session;
mod signals;
pub mod socket;
mod sse;
mod stdio;
mod streamable;
mod target;
mod tls;
mod usage;
mod websocket;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

pub use self::activity::{Activity, LONGEST_WAIT, Writing, is_log};
pub use self::backoff::Backoff;
pub use self::challenge::{Authorizer, Challenge};
pub use self::events::EventDecoder;
pub use self::exchange::{Exchange, Request, as_curl, media_type};
pub use self::fault::Fault;
pub use self::http::Http;
pub use self::lines::{Line, LineBuffer, meant_answer};
pub use self::login_options::{Assertion, ExactUrl, IdentityProvider, LoginOptions};
pub use self::process::{Process, command, describe_exit, filter_through};
pub use self::provoking::Provoked;
pub use self::reopening::{Gap, Reopening};
pub use self::session::KeptServer;
pub use self::signals::{INTERRUPT, Signals};
pub use self::target::{Launch, Remote, Target, Tls, TransportKind};
use crate::traffic::{Channel, ConnectionId, Entry, Happening, Secrets};

/// How many batches of entries may wait. Past that the server's writes block.
const INCOMING_BATCHES: usize = 4;
/// How many frames may wait for a server that does not read them.
const OUTGOING_FRAMES: usize = 1 << 16;
/// How many characters are logged of a body that holds no message.
const LOGGED_TEXT: usize = 64 << 10;

pub enum Outgoing {
    /// A frame, and the headers that HTTP sends with it.
    Frame(Entry, Vec<(String, String)>),
    /// Closes the response stream of the request with this id, which is how modern HTTP cancels.
    Abandon(String),
    /// Has a session restart its server. Any other link is replaced instead.
    Restart,
}

pub enum Incoming {
    Entries(Vec<Entry>),
    /// A frame between a session's server and another of its callers.
    OfOthers(Entry),
    /// The request with this id, or any request if it is not known which, will get no answer.
    Unanswered(Option<String>, Fault),
    /// The server's request with this id was too large to read.
    Unread(String),
    /// The link is of no more use.
    Lost(Fault),
    /// Something for the person to know that fails nothing.
    Warning(String),
    Sign(Sign),
}

/// What a link has learnt about hearing from its server.
#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    /// The GET stream is open. What the server announced before that is lost.
    StreamOpened(Gap),
    /// The server has refused the GET stream.
    NoStream(Fault),
    /// The server takes no more requests, and may be waiting for us to let go.
    Restarting,
}

/// Where a transport reports what it reads.
#[derive(Clone)]
pub struct Sink {
    pub connection: ConnectionId,
    pub secrets: Secrets,
    /// False where nobody reads the log. An exchange that has failed still tells of its secrets.
    pub logs_exchanges: bool,
    incoming: mpsc::Sender<Incoming>,
    warned: Arc<Mutex<HashSet<&'static str>>>,
}

impl Sink {
    pub fn new(connection: ConnectionId, secrets: Secrets) -> (Self, mpsc::Receiver<Incoming>) {
        let (incoming, receiver) = mpsc::channel(INCOMING_BATCHES);
        (
            Self {
                connection,
                secrets,
                logs_exchanges: true,
                incoming,
                warned: Arc::default(),
            },
            receiver,
        )
    }

    async fn send(&self, incoming: Incoming) {
        // Nobody listens only while the program ends.
        let _ = self.incoming.send(incoming).await;
    }

    async fn entries(&self, entries: Vec<Entry>) {
        if !entries.is_empty() {
            self.send(Incoming::Entries(entries)).await;
        }
    }

    async fn note(&self, happening: Happening, text: &str) {
        self.entries(vec![Entry::lifecycle(self.connection, happening, text)])
            .await;
    }

    pub async fn warn(&self, text: String) {
        self.send(Incoming::Warning(text)).await;
    }

    async fn warn_once(&self, text: &'static str) {
        if self.warned.lock().insert(text) {
            self.warn(text.to_owned()).await;
        }
    }

    /// Logs the events of a stream that hold no message. Those named `error` are shown too.
    async fn other_events(&self, events: Vec<(String, String)>) {
        for (name, data) in events {
            let note = format!("an event named {name} came: {data}");
            if name == "error" {
                self.warn(note).await;
            } else {
                self.note(Happening::Note, &note).await;
            }
        }
    }

    fn received(&self, frame: impl Into<Bytes>) -> Entry {
        Entry::new(self.connection, Channel::Received, frame.into())
    }

    async fn too_large(&self, id: Option<String>) {
        self.note(Happening::Warning, &Fault::TooLarge.to_string())
            .await;
        self.send(Incoming::Unanswered(id, Fault::TooLarge)).await;
    }
}

/// The sending half of a connection. The receiving half ends once the transport has shut down.
pub struct Link {
    outgoing: mpsc::Sender<Outgoing>,
    closing: oneshot::Sender<Duration>,
}

/// A transport's end of a [`Link`].
struct Ends {
    sink: Sink,
    outgoing: mpsc::Receiver<Outgoing>,
    closing: oneshot::Receiver<Duration>,
}

impl Link {
    /// Starts connecting. A failure arrives at the sink, and with `looks_out` so does a restart.
    pub fn open(
        target: &Target,
        kind: TransportKind,
        sink: Sink,
        authorizer: Option<Arc<dyn Authorizer>>,
        looks_out: bool,
    ) -> Self {
        let (outgoing, frames) = mpsc::channel(OUTGOING_FRAMES);
        let (closing, closed) = oneshot::channel();
        let ends = Ends {
            sink: sink.clone(),
            outgoing: frames,
            closing: closed,
        };
        let target = target.clone();
        tokio::spawn(async move {
            let ended = match target {
                Target::Command(launch) => stdio::run(&launch, ends).await,
                Target::Session(kept) => session::run(&kept, ends).await,
                Target::Remote(remote) => {
                    let mut http = Http::new(*remote, sink.clone(), authorizer);
                    http.looks_out = looks_out;
                    match kind {
                        TransportKind::Sse => sse::run(http, ends).await,
                        TransportKind::Ws => websocket::run(http, ends).await,
                        _ => streamable::run(http, ends).await,
                    }
                }
            };
            if let Err(fault) = ended {
                sink.send(Incoming::Lost(fault)).await;
            }
        });
        Self { outgoing, closing }
    }

    pub fn send(&self, outgoing: Outgoing) {
        // A transport that has ended has said why, and a full queue shows in `is_clogged`.
        let _ = self.outgoing.try_send(outgoing);
    }

    pub fn is_clogged(&self) -> bool {
        self.outgoing.capacity() == 0
    }

    /// Sends what is queued and shuts down. A process has `grace` to leave by itself, and longer
    /// while it is busy.
    pub fn close(self, grace: Duration) {
        let _ = self.closing.send(grace);
    }
}

/// An id's key without its type, since some servers answer 7 with "7".
fn untyped(key: &str) -> &str {
    key.trim_matches('"')
}

/// Runs `work`, which ends when the link's queue does, but only briefly past the link's closing.
async fn until_closed(
    work: impl Future<Output = Result<(), Fault>>,
    closing: oneshot::Receiver<Duration>,
) -> Result<(), Fault> {
    const LAST_WORDS: Duration = Duration::from_millis(500);
    let deadline = async {
        let _ = closing.await;
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        ended = work => ended,
        () = deadline => Ok(()),
    }
}
