//! What the server sends, and whom it is for.

use bytes::Bytes;

use super::flights::Flight;
use super::from_callers::Waiting;
use super::{Keeper, face};
use crate::client::Stop;
use crate::json::{self, Json, JsonBuf};
use crate::protocol::{
    Id, ListKind, Message, Revision, RpcError, Shape, code, message, meta, method,
};
use crate::traffic::{Channel, Entry, Happening};
use crate::transport::packet::{Packet, Tag};
use crate::transport::{Fault, Incoming, TransportKind, meant_answer};

impl Keeper {
    pub(super) fn take_incoming(&mut self, incoming: Option<Incoming>) {
        match incoming {
            Some(Incoming::Entries(entries)) => {
                for entry in entries {
                    self.take_entry(entry);
                }
            }
            _ if !self.server.is_open() => {}
            Some(Incoming::Unanswered(id, fault)) => self.take_unanswered(id, &fault),
            Some(Incoming::Unread(id)) => {
                let refusal = RpcError::new(code::INTERNAL_ERROR, &Fault::TooLarge.to_string());
                let response = message::response(Json::checked(id.as_bytes()), &Err(refusal));
                self.server.send(response.bytes().clone());
            }
            Some(Incoming::Warning(text)) => {
                self.server.note(Happening::Warning, &text);
                self.callers
                    .tell_all(&Packet::notice(&self.plan.secrets.mask_text(&text)));
            }
            Some(Incoming::Lost(fault)) => self.go_down(fault),
            Some(Incoming::Sign(_) | Incoming::OfOthers(_)) => {}
            None => self.go_down(Fault::Closed),
        }
    }

    fn take_entry(&mut self, entry: Entry) {
        self.server.log(entry.clone());
        match entry.channel {
            Channel::Stderr => self
                .callers
                .tell_all(&Packet::new(Tag::Stderr, entry.bytes)),
            Channel::Received if entry.envelope.shape == Shape::Batch => {
                for member in entry.message().unbatched() {
                    self.take_message(&entry.bytes.slice_ref(member.whole.bytes()), &member);
                }
            }
            Channel::Received => self.take_message(&entry.bytes, &entry.message()),
            _ => {}
        }
    }

    /// `frame` holds `message`.
    fn take_message(&mut self, frame: &Bytes, message: &Message<'_>) {
        if !self.server.is_open() {
            return;
        }
        match message.shape() {
            Shape::Request => self.take_question(frame, message),
            Shape::Notification => self.take_notification(frame, message),
            _ if message.is_response() || message.is_empty_answer() => {
                self.take_answer(frame, message)
            }
            _ => self.take_other_output(frame),
        }
    }

    /// Takes a line that is no message. It may have been meant as an answer.
    fn take_other_output(&mut self, line: &Bytes) {
        match meant_answer(line) {
            // Its id cannot be given back, and its text is for one caller alone.
            Some(id) if self.is_shared() => {
                let cause = Json::parse(line)
                    .err()
                    .map(Stop::NotJson)
                    .unwrap_or(Stop::EmptyAnswer);
                return self.take_unanswered(Some(id), &Fault::Refused(cause.to_string()));
            }
            Some(id) => drop(self.remove_flight(&Id::of(Json::checked(id.as_bytes())))),
            None => {}
        }
        self.callers.tell_all(&Packet::frame(line.clone()));
    }

    fn take_answer(&mut self, frame: &Bytes, answer: &Message<'_>) {
        let Some(matched) = self.flights.open.answer(&Id::of(answer.id)) else {
            // An error that names no request is understood only where there is no other caller.
            if answer.id.present().is_none()
                && let Ok(caller) = self.only_caller()
            {
                self.callers.tell(caller, Packet::frame(frame.clone()));
            }
            return;
        };
        let flight = matched.request;
        let outcome = match answer.shape() {
            Shape::Result => Ok(JsonBuf::within(frame, answer.body)),
            _ => Err(RpcError(JsonBuf::within(frame, answer.body))),
        };
        if flight.method().is(ListKind::Tools.method()) {
            self.server.learn_tools(answer.body);
        }
        let Some(asked) = flight.asked.clone() else {
            return self.take_own_answer(&flight, outcome);
        };
        if self.keeps_face() && flight.method().is(method::LISTEN) {
            // The client still has to hear of restarts.
            let id = flight.id();
            self.flights.add(flight);
            return self.acknowledge(&id, Json::default());
        }
        // A task goes on making progress after the answer that announces it.
        if !self.flights.progress.is_empty() && !answer.body.mentions("taskId") {
            self.flights.progress.remove(&flight.id());
        }
        self.callers
            .show(asked.caller, &flight.id(), Tag::ReceivedByOther, frame);
        match face::in_place_of(&asked, &outcome) {
            Some(result) if self.keeps_face() => self.answer(&asked, &Ok(result)),
            _ => {
                let changes = &mut [(answer.id, asked.frame.message().id)];
                self.deliver(&asked, Packet::frame(json::replaced(frame, changes)));
            }
        }
        match outcome {
            Ok(result) => {
                self.note_log_level(&asked);
                self.learn_greeting(&asked, result);
            }
            Err(_) => self.forget_subscription(&asked),
        }
    }

    fn take_own_answer(&mut self, flight: &Flight, outcome: Result<JsonBuf, RpcError>) {
        if flight.opens_connection() {
            self.take_greeting(outcome);
        } else if let Some(kind) = ListKind::listed_by(&flight.method().text()) {
            self.take_page(kind, outcome.ok());
        }
    }

    fn forget_subscription(&mut self, refused: &Waiting) {
        let request = refused.frame.message();
        if request.method.is(method::SUBSCRIBE)
            && let Some(caller) = self.callers.get_mut(refused.caller)
        {
            caller
                .subscriptions
                .remove(&*request.body.get("uri").text());
        }
    }

    /// Takes the news that a request will get no answer, or that none will.
    fn take_unanswered(&mut self, id: Option<String>, fault: &Fault) {
        let flights = match id {
            Some(id) => Vec::from_iter(
                self.flights
                    .open
                    .remove(&Id::of(Json::checked(id.as_bytes()))),
            ),
            None => self.flights.take_unrepeatable(),
        };
        for flight in flights {
            self.flights.progress.remove(&flight.id());
            match flight.asked.clone() {
                Some(asked) => self.retry_or_refuse(asked, fault),
                None if flight.opens_connection() => self.go_down(fault.clone()),
                None => self.take_own_answer(&flight, Err(RpcError::new(code::INTERNAL_ERROR, ""))),
            }
        }
    }

    /// Sends a request again on a new link if the server has turned it away unread.
    fn retry_or_refuse(&mut self, asked: Waiting, fault: &Fault) {
        let tries_sse = asked.method() == method::INITIALIZE && self.server.may_be_sse(fault);
        if asked.is_retry || !(tries_sse || *fault == Fault::SessionExpired) {
            return self.refuse(&asked, fault);
        }
        if let Some(caller) = self.callers.get_mut(asked.caller) {
            caller.open.remove(&asked.id());
        }
        self.waiting.push_front(Waiting {
            is_retry: true,
            ..asked
        });
        if tries_sse {
            self.server.kind = TransportKind::Sse;
            self.dismiss_server();
        } else {
            self.restart(fault.to_string(), crate::transport::LONGEST_WAIT);
        }
    }

    fn take_notification(&mut self, frame: &Bytes, notification: &Message<'_>) {
        let params = notification.body;
        let method = notification.method.text();
        self.lists.note_announcement(&method);
        let listen = params.get("_meta").get(meta::SUBSCRIPTION_ID);
        let is_modern = self.revision().is_some_and(Revision::is_modern);
        match &*method {
            method::ACKNOWLEDGED => self.acknowledge(&Id::of(listen), params.get("notifications")),
            method::CANCELLED if is_modern => self.end_listen(frame, params.get("requestId")),
            method::CANCELLED => self.withdraw_question(frame, params.get("requestId")),
            _ if listen.exists() => self.tell_listener(frame, listen),
            method::PROGRESS if self.is_shared() => {
                self.pass_on_progress(frame, params.get("progressToken"))
            }
            method::RESOURCE_UPDATED if self.is_shared() => {
                let updated = params.get("uri").text();
                for (_, caller) in self.callers.iter() {
                    if caller.subscriptions.iter().any(|uri| covers(uri, &updated)) {
                        caller.tell(Packet::frame(frame.clone()));
                    }
                }
            }
            _ => self.callers.tell_all(&Packet::frame(frame.clone())),
        }
    }

    fn pass_on_progress(&self, frame: &Bytes, token: Json<'_>) {
        let id = Id::of(token);
        if let Some((caller, own_token)) = self.flights.progress.get(&id) {
            self.callers.show(*caller, &id, Tag::ReceivedByOther, frame);
            let frame = json::replaced(frame, &mut [(token, own_token.view())]);
            self.callers.tell(*caller, Packet::frame(frame));
        }
    }

    /// Passes on a frame in which `listen` names a caller's listen.
    fn tell_listener(&self, frame: &Bytes, listen: Json<'_>) {
        if let Some(flight) = self.flights.open.get(&Id::of(listen))
            && let Some(asked) = &flight.asked
        {
            let frame = json::replaced(frame, &mut [(listen, asked.frame.message().id)]);
            self.callers.tell(asked.caller, Packet::frame(frame));
        }
    }

    fn end_listen(&mut self, frame: &Bytes, listen: Json<'_>) {
        if !self.keeps_face() {
            self.tell_listener(frame, listen);
            self.remove_flight(&Id::of(listen));
        }
    }
}

/// A server may tell of a part of the resource that was subscribed to.
fn covers(subscribed: &str, updated: &str) -> bool {
    updated.strip_prefix(subscribed).is_some_and(|rest| {
        rest.is_empty() || subscribed.ends_with('/') || rest.starts_with(['/', '#', '?'])
    })
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn a_subscription_covers_its_parts_but_no_longer_name() {
        assert!(covers("n://1", "n://1") && covers("n://1", "n://1/a") && covers("n://", "n://1"));
        assert!(!covers("n://1", "n://10"));
    }
}
