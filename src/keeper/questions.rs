//! A legacy server's own requests. None says which call it belongs to.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::flights::Flight;
use super::{CallerId, Keeper};
use crate::json::{self, Json, JsonBuf, object};
use crate::protocol::{Id, Message, RpcError, code, message, method};
use crate::text;
use crate::traffic::Entry;
use crate::transport::packet::{Packet, Tag};

pub(super) struct Question {
    pub caller: CallerId,
    /// The id that the caller was given, and the server's own.
    pub given_id: JsonBuf,
    id: JsonBuf,
    method: String,
}

impl Keeper {
    /// The one caller that the server can mean, or else all that it might.
    pub(super) fn only_caller(&self) -> Result<CallerId, BTreeSet<CallerId>> {
        let candidates: BTreeSet<CallerId> = if self.is_shared() {
            self.flights
                .iter()
                .filter_map(Flight::caller_at_work)
                .collect()
        } else {
            self.callers.iter().map(|(id, _)| id).collect()
        };
        match candidates.first() {
            Some(&only) if candidates.len() == 1 => Ok(only),
            _ => Err(candidates),
        }
    }

    pub(super) fn take_question(&mut self, frame: &Bytes, request: &Message<'_>) {
        let method = request.method.text().into_owned();
        match (&self.plan.sharing, &*method) {
            (Some(_), method::PING) => return self.reply(request.id, &Ok(object! {})),
            (Some(sharing), method::LIST_ROOTS) => {
                return self.reply(request.id, &Ok(object! { "roots" => sharing.roots }));
            }
            _ => {}
        }
        let caller = match self.only_caller() {
            Ok(caller) => caller,
            Err(candidates) => return self.decline(request, &candidates),
        };
        // Each start of a server counts its ids anew, but its caller must see none twice.
        let given_id = if self.is_shared() || self.server.starts > 1 {
            self.flights.new_id()
        } else {
            request.id.to_buf()
        };
        let frame = json::replaced(frame, &mut [(request.id, given_id.view())]);
        let key = Id::of(given_id.view());
        self.callers
            .show(caller, &key, Tag::ReceivedByOther, &frame);
        self.callers.tell(caller, Packet::frame(frame));
        self.questions.insert(
            key,
            Question {
                caller,
                given_id,
                id: request.id.to_buf(),
                method,
            },
        );
    }

    fn decline(&mut self, request: &Message<'_>, candidates: &BTreeSet<CallerId>) {
        let reason = match candidates.len() {
            0 => "no caller of the session has a call in flight".to_owned(),
            count => {
                format!("it names no call, and {count} callers of the session have one in flight")
            }
        };
        let method = request.method.text();
        self.reply(request.id, &refusal(&method, "decline", &reason));
        let asked = request.body.get("message").as_str().unwrap_or(method);
        let asked = text::clip(&self.plan.secrets.mask_text(&asked), 200);
        let notice = Packet::notice(&format!("declined \"{asked}\", as {reason}"));
        for caller in candidates
            .iter()
            .filter(|&&caller| !self.callers.is_screen(caller))
        {
            self.callers.tell(*caller, notice.clone());
        }
        self.callers.tell_screens(&notice);
    }

    /// Takes a caller's answer. One to a server that has gone is dropped.
    pub(super) fn take_reply(&mut self, caller: CallerId, reply: &Entry) {
        let given_id = reply.message().id;
        let key = Id::of(given_id);
        let is_its = self
            .questions
            .get(&key)
            .is_some_and(|question| question.caller == caller);
        if is_its && let Some(question) = self.questions.remove(&key) {
            self.callers
                .show(caller, &key, Tag::SentByOther, &reply.bytes);
            self.server.send(json::replaced(
                &reply.bytes,
                &mut [(given_id, question.id.view())],
            ));
        }
    }

    /// Passes on the server's cancel, in which `named` is its id.
    pub(super) fn withdraw_question(&mut self, cancel: &Bytes, named: Json<'_>) {
        let id = Id::of(named);
        for (_, question) in self
            .questions
            .extract_if(|_, question| Id::of(question.id.view()) == id)
        {
            let frame = json::replaced(cancel, &mut [(named, question.given_id.view())]);
            self.callers.tell(question.caller, Packet::frame(frame));
        }
    }

    pub(super) fn dismiss_questions_of(&mut self, caller: CallerId) {
        let open = self
            .questions
            .extract_if(|_, question| question.caller == caller);
        for (_, question) in Vec::from_iter(open) {
            self.reply(
                question.id.view(),
                &refusal(&question.method, "cancel", "the caller has gone"),
            );
        }
    }

    fn reply(&mut self, id: Json<'_>, outcome: &Result<JsonBuf, RpcError>) {
        self.server
            .send(message::response(id, outcome).bytes().clone());
    }
}

/// `action` is what an elicitation is answered with.
fn refusal(method: &str, action: &str, reason: &str) -> Result<JsonBuf, RpcError> {
    if method == method::ELICIT {
        Ok(object! { "action" => action, "_meta" => object! { "mcp-tui/reason" => reason } })
    } else {
        Err(RpcError::new(code::USER_REJECTED, reason))
    }
}
