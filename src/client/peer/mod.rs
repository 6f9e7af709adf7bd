//! JSON-RPC over one link: our requests, and the wait for their answers.

mod incoming;
mod strays;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use self::incoming::Asked;
use self::strays::Strays;
use super::context::Context;
use super::{CallError, Outcome};
use crate::json::{Encode, JsonBuf, object};
use crate::protocol::headers::{self, Mirror};
use crate::protocol::{Id, ListKind, PerKind, Revision, message, method};
use crate::traffic::{Channel, Entry, Unanswered};
use crate::transport::{Fault, Incoming, Link, Outgoing, Sign, TransportKind};

pub(super) struct Peer {
    pub context: Arc<Context>,
    pub kind: TransportKind,
    /// For each list, a signal that it should be loaded.
    pub stale: PerKind<Notify>,
    /// A signal that some task's status has changed.
    pub task_news: Notify,
    /// The latest that the transport has told.
    pub sign: watch::Sender<Option<Sign>>,
    state: Mutex<State>,
    /// Why the link is of no more use.
    lost: watch::Sender<Option<Fault>>,
    /// True once the transport has shut down and all that it read is logged.
    drained: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    link: Option<Link>,
    revision: Option<Revision>,
    last_id: i64,
    awaited: Unanswered<Awaited>,
    /// By a number of our own, since a server may use an id twice.
    asked: HashMap<u64, Asked>,
    last_asked: u64,
    strays: Strays,
    /// The lines of stderr since the first that names the era probe, while they are counted.
    probe_noise: Option<usize>,
}

impl State {
    fn note_unawaited(&mut self) {
        self.strays.note_unawaited(self.last_id);
    }

    /// The oldest request for a list that is still open, of those up to `last_id`.
    fn open_list(&self, last_id: i64) -> Option<Id> {
        let lists = self.awaited.iter().filter_map(|(id, request)| match id {
            Id::Number(id) if request.is_list && *id <= last_id => Some(*id),
            _ => None,
        });
        lists.min().map(Id::Number)
    }

    /// Ends the requests that errors with no id must have been meant for.
    fn settle_strays(&mut self) {
        let open = self.awaited.iter().filter_map(|(id, request)| match id {
            Id::Number(id) if request.stream.is_none() => Some(*id),
            _ => None,
        });
        for (id, error) in self.strays.blame(open) {
            if let Some(request) = self.awaited.remove(&Id::Number(id)) {
                request.settle(Err(CallError::Server(error)));
            }
        }
    }
}

/// A request of ours.
struct Awaited {
    answer: oneshot::Sender<Outcome>,
    /// Only a request that opens a stream has it. That stays open though nothing is wrong.
    stream: Option<mpsc::UnboundedSender<Streamed>>,
    is_list: bool,
}

impl Awaited {
    fn settle(self, outcome: Outcome) {
        // Whoever has stopped waiting has no use for it.
        let _ = self.answer.send(outcome);
    }
}

/// A request under way. Dropping it cancels the request.
pub(super) struct Pending {
    peer: Arc<Peer>,
    id: i64,
    /// It is part of the handshake, which is never cancelled.
    opens: bool,
    answer: oneshot::Receiver<Outcome>,
    stream: Option<mpsc::UnboundedReceiver<Streamed>>,
}

/// A notification that names a request of ours as its subscription.
pub(super) struct Streamed {
    pub method: String,
    pub params: JsonBuf,
}

impl Peer {
    pub fn start(
        context: Arc<Context>,
        kind: TransportKind,
        link: Link,
        incoming: mpsc::Receiver<Incoming>,
    ) -> Arc<Self> {
        let peer = Arc::new(Self {
            context,
            kind,
            stale: PerKind::default(),
            task_news: Notify::new(),
            sign: watch::Sender::new(None),
            state: Mutex::new(State {
                link: Some(link),
                ..State::default()
            }),
            lost: watch::Sender::new(None),
            drained: watch::Sender::new(false),
        });
        tokio::spawn(peer.clone().read(incoming));
        peer
    }

    /// Sets the revision by which frames get their headers.
    pub fn speak(&self, revision: Option<Revision>) {
        self.state.lock().revision = revision;
    }

    pub fn count_probe_noise(&self) {
        self.state.lock().probe_noise = Some(0);
    }

    /// Stops counting, and gives how many lines of stderr the era probe has drawn.
    pub fn probe_noise(&self) -> usize {
        self.state.lock().probe_noise.take().unwrap_or_default()
    }

    fn is_modern(&self) -> bool {
        self.state.lock().revision.is_some_and(Revision::is_modern)
    }

    pub fn request(
        self: &Arc<Self>,
        method: &str,
        params: &JsonBuf,
        mirrors: &[Mirror],
    ) -> Pending {
        let (answer, answered) = oneshot::channel();
        let (streaming, stream) = method::opens_stream(method)
            .then(mpsc::unbounded_channel)
            .unzip();
        let awaited = Awaited {
            answer,
            stream: streaming,
            is_list: ListKind::listed_by(method).is_some(),
        };
        let opens = method::opens_connection(method);
        let mut state = self.state.lock();
        state.last_id += 1;
        let id = state.last_id;
        match self.fault() {
            Some(fault) => awaited.settle(Err(fault.into())),
            None => state.awaited.insert(Id::Number(id), opens, awaited),
        }
        drop(state);
        self.transmit(message::request(id, method, params).into(), mirrors);
        Pending {
            peer: self.clone(),
            id,
            opens,
            answer: answered,
            stream,
        }
    }

    pub fn notify(&self, method: &str, params: JsonBuf) {
        self.send(message::notification(method, params).into(), &[]);
    }

    /// Sends a frame to which no answer is awaited.
    pub fn send(&self, frame: Bytes, mirrors: &[Mirror]) {
        self.state.lock().note_unawaited();
        self.transmit(frame, mirrors);
    }

    fn transmit(&self, frame: Bytes, mirrors: &[Mirror]) {
        let state = self.state.lock();
        let Some(link) = &state.link else { return };
        let entry = Entry::new(self.context.id, Channel::Sent, frame);
        let headers = match (self.kind, state.revision) {
            (TransportKind::Http, Some(revision)) => {
                headers::of_message(revision, &entry.message(), mirrors)
            }
            _ => Vec::new(),
        };
        if self.context.options.logs_traffic {
            self.context.events.log(entry.clone());
        }
        link.send(Outgoing::Frame(entry, headers));
    }

    /// Has a session restart its server, which hanging up on it does not.
    pub fn ask_for_restart(&self) {
        if let Some(link) = &self.state.lock().link {
            link.send(Outgoing::Restart);
        }
    }

    pub fn fault(&self) -> Option<Fault> {
        self.lost.borrow().clone()
    }

    /// Waits until the link fails.
    pub async fn lost(&self) -> Fault {
        let mut lost = self.lost.subscribe();
        let fault = lost.wait_for(Option::is_some).await;
        fault
            .ok()
            .and_then(|fault| fault.clone())
            .unwrap_or(Fault::Closed)
    }

    /// Waits until the server is seen to be restarting.
    pub async fn restarting(&self) {
        let mut sign = self.sign.subscribe();
        let _ = sign.wait_for(|sign| *sign == Some(Sign::Restarting)).await;
    }

    pub async fn close(&self, grace: Duration) {
        self.dismiss_requests(|_| true);
        if let Some(link) = self.lose(Fault::Closed) {
            link.close(grace);
        }
        let _ = self.drained.subscribe().wait_for(|drained| *drained).await;
    }

    /// Fails all that is under way, and gives up the link.
    pub fn lose(&self, fault: Fault) -> Option<Link> {
        let mut state = self.state.lock();
        self.lost.send_modify(|lost| {
            lost.get_or_insert_with(|| fault.clone());
        });
        for awaited in state.awaited.drain() {
            awaited.settle(Err(fault.clone().into()));
        }
        for (_, asked) in state.asked.drain() {
            asked.answering.abort();
        }
        state.link.take()
    }

    /// Has these lists loaded, if the connection keeps its lists current.
    pub fn reload_lists(&self, is_stale: impl Fn(ListKind) -> bool) {
        if self.context.options.live {
            for kind in ListKind::all().filter(|&kind| is_stale(kind)) {
                self.stale[kind].notify_one();
            }
        }
    }
}

impl Pending {
    /// Waits for the answer. The wait can be interrupted and taken up again.
    pub async fn outcome(&mut self) -> Outcome {
        if self.answer.is_terminated() {
            return std::future::pending().await;
        }
        let outcome = (&mut self.answer)
            .await
            .unwrap_or(Err(Fault::Closed.into()));
        if let Err(CallError::Transport(Fault::StreamCut { .. })) = outcome {
            let context = &self.peer.context;
            context
                .events
                .log(Entry::cut(context.id, self.id.to_json().view()));
        }
        outcome
    }

    /// The next notification of a stream. None once the request is over.
    pub async fn streamed(&mut self) -> Option<Streamed> {
        self.stream.as_mut()?.recv().await
    }

    /// The filter that the server grants to a listen. None if that ends first.
    pub async fn acknowledged(&mut self) -> Option<JsonBuf> {
        let first = self.streamed().await?;
        // Nobody reads what follows, so it must not pile up.
        self.stream = None;
        Some(first.params.get("notifications").to_buf())
    }

    /// Lets the request run on. Its answer shows only in the log.
    pub fn detach(self) {
        self.stop_waiting();
    }

    /// False if the request was over already.
    fn stop_waiting(&self) -> bool {
        let mut state = self.peer.state.lock();
        let was_open = state.awaited.remove(&Id::Number(self.id)).is_some();
        if was_open {
            state.strays.forget();
            state.note_unawaited();
        }
        was_open
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if self.answer.is_terminated() || !self.stop_waiting() || self.opens {
            return;
        }
        let Self { peer, id, .. } = self;
        if peer.kind == TransportKind::Http && peer.is_modern() {
            peer.context
                .events
                .log(Entry::cancelled(peer.context.id, id.to_json().view()));
            if let Some(link) = &peer.state.lock().link {
                link.send(Outgoing::Abandon(id.to_string()));
            }
        } else {
            let params = object! { "requestId" => *id, "reason" => "cancelled by the user" };
            peer.notify(method::CANCELLED, params);
        }
    }
}
