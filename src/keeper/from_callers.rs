//! What callers send: when it goes to the server, and as what.

use bytes::Bytes;
use tokio::time::Instant;

use super::flights::{Flight, does_work};
use super::life::Phase;
use super::{CallerId, Keeper};
use crate::json::{self, JsonBuf, Object, object};
use crate::protocol::{Id, RpcError, Shape, code, message, method};
use crate::traffic::{Channel, Entry};
use crate::transport::packet::Tag;
use crate::transport::{Fault, LONGEST_WAIT};

/// How many bytes may wait for a server that is starting.
const MAX_WAITING: usize = 128 << 20;

/// A caller's frame, as it was written.
#[derive(Clone)]
pub(super) struct Waiting {
    pub caller: CallerId,
    pub frame: Entry,
    /// The server has turned it away once, unread.
    pub is_retry: bool,
}

impl Waiting {
    pub fn is_request(&self) -> bool {
        self.frame.envelope.shape == Shape::Request
    }

    pub fn id(&self) -> Id {
        Id::of(self.frame.message().id)
    }

    pub fn method(&self) -> String {
        self.frame.message().method.text().into_owned()
    }
}

impl Keeper {
    pub(super) fn take_frame(&mut self, caller: CallerId, frame: Bytes) {
        let frame = Entry::new(0, Channel::Sent, frame);
        let message = frame.message();
        if message.shape() == Shape::Batch {
            for member in message.body.items() {
                self.take_frame(caller, frame.bytes.slice_ref(member.bytes()));
            }
        } else if message.is_response() {
            self.take_reply(caller, &frame);
        } else if message.method.is(method::CANCELLED) {
            self.take_cancel(caller, &frame);
        } else {
            if self.is_outdated && does_work(&message.method.text()) {
                self.is_outdated = false;
                let cause = self.restart_cause.take().unwrap_or_default();
                self.restart(cause, LONGEST_WAIT);
            }
            self.queue(Waiting {
                caller,
                frame,
                is_retry: false,
            });
        }
    }

    fn queue(&mut self, waiting: Waiting) {
        if self.waiting.is_empty() {
            self.waiting_bytes = 0;
        }
        if self.waiting_bytes < MAX_WAITING {
            self.waiting_bytes += waiting.frame.weight();
            self.waiting.push_back(waiting);
        } else if waiting.is_request() {
            let limit = crate::text::size(MAX_WAITING);
            self.refuse(
                &waiting,
                &Fault::Exited(format!("not sent: over {limit} is waiting for the server")),
            );
        }
    }

    /// Deals with the waiting frames, as far as the phase allows.
    pub(super) fn admit_waiting(&mut self) {
        // A call that follows a save must not reach the old code.
        if self.waiting.is_empty() || self.watcher.is_deciding() {
            return;
        }
        let mut held = Vec::new();
        while matches!(self.phase, Phase::Ready | Phase::Down(_))
            && !self.server.is_clogged()
            && let Some(waiting) = self.waiting.pop_front()
        {
            if !self.take_turn(waiting.caller) {
                held.push(waiting);
            } else if matches!(self.phase, Phase::Ready) {
                self.admit(waiting);
            } else {
                held.extend(self.take_while_down(waiting));
            }
        }
        for waiting in held.into_iter().rev() {
            self.waiting.push_front(waiting);
        }
    }

    /// Whether a caller may speak. The first to try shakes hands for all, since a second handshake
    /// would undo the first.
    fn take_turn(&mut self, caller: CallerId) -> bool {
        let has_shaken_hands = self
            .revision()
            .is_some_and(|revision| revision.is_modern() || self.server.is_initialized);
        let is_founding =
            self.greeting.is_none() || (matches!(self.phase, Phase::Ready) && !has_shaken_hands);
        !is_founding || *self.callers.founder.get_or_insert(caller) == caller
    }

    /// Starts the server for a frame, or answers it. It gives back a frame that is to wait.
    fn take_while_down(&mut self, waiting: Waiting) -> Option<Waiting> {
        let Phase::Down(outage) = &mut self.phase else {
            return Some(waiting);
        };
        let method = waiting.method();

        let is_due = waiting.is_request() && outage.is_told && Instant::now() >= outage.retry_at;
        if is_due || self.greeting.is_none() {
            self.phase = Phase::Leaving;
            return Some(waiting);
        }
        if waiting.is_request() {
            outage.is_told |= does_work(&method);
            let fault = outage.fault.clone();
            self.note_subscription(&waiting);
            self.note_log_level(&waiting);
            if method == method::LISTEN && self.keeps_face() {
                let id = self.send_request(waiting);
                self.acknowledge(&id, JsonBuf::default().view());
            } else {
                self.refuse(&waiting, &fault);
            }
        }
        None
    }

    fn admit(&mut self, waiting: Waiting) {
        let method = waiting.method();
        if self.is_shared() {
            self.tell_of_restart(waiting.caller);
        }
        if method::opens_connection(&method)
            && self.callers.is_screen(waiting.caller)
            && let Some(screen) = self.callers.get_mut(waiting.caller)
        {
            screen.sees_from = Some(self.flights.next_id);
        }
        if method == method::INITIALIZED {
            return self.take_initialized(waiting);
        }
        if !waiting.is_request() {
            return self.server.send_entry(waiting.frame);
        }
        self.note_subscription(&waiting);
        match self.answer_for_all(&waiting) {
            Some(outcome) => self.answer(&waiting, &outcome),
            None => {
                self.send_request(waiting);
            }
        }
    }

    fn take_initialized(&mut self, waiting: Waiting) {
        if self.server.is_initialized {
            return;
        }
        self.server.is_initialized = true;
        self.server.send_entry(waiting.frame);
        if self.greeting.is_some() {
            self.begin_listing();
        }
    }

    /// The answer to a request that would take from the other callers what they have agreed on.
    fn answer_for_all(&self, waiting: &Waiting) -> Option<Result<JsonBuf, RpcError>> {
        if !self.is_shared() {
            return None;
        }
        let info = self.info.as_ref()?;
        let refusal = |code| {
            let message = format!("the session speaks {}", info.revision);
            Some(Err(RpcError::new(code, &message)))
        };
        match &*waiting.method() {
            method::INITIALIZE if info.revision.is_modern() => refusal(code::METHOD_NOT_FOUND),
            method::INITIALIZE => Some(Ok(info.result.clone())),
            method::DISCOVER if !info.revision.is_modern() => refusal(code::METHOD_NOT_FOUND),
            method::UNSUBSCRIBE => {
                let uri = waiting.frame.message().body.get("uri").text();
                self.callers
                    .subscriptions()
                    .contains(&*uri)
                    .then(|| Ok(object! {}))
            }
            _ => None,
        }
    }

    /// Keeps a subscription for the next server.
    fn note_subscription(&mut self, waiting: &Waiting) {
        let request = waiting.frame.message();
        let Some(caller) = self.callers.get_mut(waiting.caller) else {
            return;
        };
        if request.method.is(method::SUBSCRIBE) {
            caller
                .subscriptions
                .insert(request.body.get("uri").text().into());
        } else if request.method.is(method::UNSUBSCRIBE) {
            caller
                .subscriptions
                .remove(&*request.body.get("uri").text());
        }
    }

    pub(super) fn note_log_level(&mut self, granted: &Waiting) {
        let request = granted.frame.message();
        if request.method.is(method::SET_LEVEL) {
            self.log_level = Some(request.body.to_buf());
        }
    }

    /// Takes a request out of all that knows of it.
    pub(super) fn remove_flight(&mut self, id: &Id) -> Option<Flight> {
        let flight = self.flights.open.remove(id)?;
        self.flights.progress.remove(id);
        if let Some(asked) = &flight.asked
            && let Some(caller) = self.callers.get_mut(asked.caller)
        {
            caller.open.remove(&asked.id());
        }
        Some(flight)
    }

    /// Sends a caller's request on, and gives the id by which the server knows it.
    fn send_request(&mut self, waiting: Waiting) -> Id {
        let sent = if self.is_shared() {
            self.renumbered(&waiting)
        } else {
            waiting.frame.clone()
        };
        let id = Id::of(sent.message().id);
        if let Some(caller) = self.callers.get_mut(waiting.caller) {
            caller.open.insert(waiting.id(), id.clone());
        }
        self.callers
            .show(waiting.caller, &id, Tag::SentByOther, &sent.bytes);
        self.server.send_entry(sent.clone());
        self.flights.add(Flight {
            asked: Some(waiting),
            sent,
            is_acknowledged: false,
        });
        id
    }

    /// The request under an id and a progress token that no other caller has.
    fn renumbered(&mut self, waiting: &Waiting) -> Entry {
        let id = self.flights.new_id();
        let message = waiting.frame.message();
        let token = message.body.get("_meta").get("progressToken");
        if token.exists() {
            self.flights
                .progress
                .insert(Id::of(id.view()), (waiting.caller, token.to_buf()));
        }
        let frame = json::replaced(
            &waiting.frame.bytes,
            &mut [(message.id, id.view()), (token, id.view())],
        );
        Entry::new(0, Channel::Sent, frame)
    }

    fn take_cancel(&mut self, caller: CallerId, cancel: &Entry) {
        let named = cancel.message().body.get("requestId");
        let id = Id::of(named);
        let Some(sent_as) = self
            .callers
            .get_mut(caller)
            .and_then(|it| it.open.remove(&id))
        else {
            // It has not reached the server, and now never will.
            return self.waiting.retain(|waiting| {
                waiting.caller != caller || !waiting.is_request() || waiting.id() != id
            });
        };
        if let Some(flight) = self.remove_flight(&sent_as) {
            let frame = json::replaced(&cancel.bytes, &mut [(named, flight.sent.message().id)]);
            self.callers
                .show(caller, &sent_as, Tag::SentByOther, &frame);
            self.server.send(frame);
        }
    }

    /// Withdraws all that a caller has asked for.
    pub(super) fn take_leave(&mut self, id: CallerId) {
        let Some(caller) = self.callers.remove(id) else {
            return;
        };
        self.waiting.retain(|waiting| waiting.caller != id);
        self.flights.progress.retain(|_, (owner, _)| *owner != id);
        self.dismiss_questions_of(id);
        for sent_as in caller.open.values() {
            if let Some(flight) = self.flights.open.remove(sent_as)
                && !method::opens_connection(&flight.method().text())
            {
                let params = object! { "requestId" => flight.sent.message().id, "reason" => "the caller has gone" };
                let cancel = message::notification(method::CANCELLED, params);
                self.callers
                    .show(id, sent_as, Tag::SentByOther, cancel.bytes());
                self.server.send(cancel.bytes().clone());
            }
        }
        if matches!(self.phase, Phase::Ready | Phase::Listing(_)) {
            for uri in caller
                .subscriptions
                .difference(&self.callers.subscriptions())
            {
                self.ask(method::UNSUBSCRIBE, Object::default().with("uri", uri));
            }
        }
    }
}
