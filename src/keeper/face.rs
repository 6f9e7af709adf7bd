//! What the keeper itself says in the server's place.
//!
//! A real client learns only once what a server offers, and hangs up on one that fails its
//! handshake. So under `--watch` every list is offered and may change, whatever the code does now.

use super::Keeper;
use super::from_callers::Waiting;
use super::greeting::legacy_revision;
use crate::json::{Encode, Json, JsonBuf, Object, object};
use crate::protocol::{Id, ListKind, RpcError, code, message, meta, method};
use crate::transport::Fault;
use crate::transport::packet::{Packet, Tag};

impl Keeper {
    /// Ends a caller's request with this packet.
    pub(super) fn deliver(&mut self, asked: &Waiting, packet: Packet) {
        if let Some(caller) = self.callers.get_mut(asked.caller) {
            caller.open.remove(&asked.id());
            caller.tell(packet);
        }
    }

    pub(super) fn answer(&mut self, asked: &Waiting, outcome: &Result<JsonBuf, RpcError>) {
        let response = message::response(asked.frame.message().id, outcome);
        self.deliver(asked, Packet::frame(response.bytes().clone()));
    }

    /// Answers a request that the server cannot.
    pub(super) fn refuse(&mut self, asked: &Waiting, fault: &Fault) {
        let report = self.plan.secrets.mask_text(&fault.to_string());
        let error = RpcError::new(code::INTERNAL_ERROR, &report);
        if let Some(caller) = self.callers.get_mut(asked.caller)
            && let Some(sent_as) = caller.open.get(&asked.id()).cloned()
            && let Id::Number(number) = sent_as
        {
            let shown = message::response(number, &Err(error.clone()));
            self.callers
                .show(asked.caller, &sent_as, Tag::ReceivedByOther, shown.bytes());
        }
        match fault {
            Fault::Status {
                error: Some(error), ..
            } => self.answer(asked, &Err(error.clone())),
            // A legacy server may refuse the probe in any way.
            Fault::Status { .. } | Fault::StreamCut { .. } | Fault::Denied(_)
                if asked.method() == method::DISCOVER =>
            {
                self.answer(asked, &Err(error));
            }
            _ if self.is_shared() => {
                self.deliver(
                    asked,
                    Packet::unanswered(asked.frame.message().id, fault, &report),
                );
            }
            _ if self.keeps_face() => {
                let result = self.stand_in(asked, &report);
                self.answer(asked, &result.ok_or(error));
            }
            _ => self.answer(asked, &Err(error)),
        }
    }

    /// A result that keeps the client going while the server is broken.
    fn stand_in(&mut self, asked: &Waiting, report: &str) -> Option<JsonBuf> {
        let params = asked.frame.message().body;
        let method = asked.method();
        // The probe settles nothing, since the server may turn out to be a legacy one.
        if self.greeting.is_none()
            && method != method::DISCOVER
            && self.keep_modern_greeting(params).is_some()
        {
            self.lists.count_as_told();
        }
        if let Some(kind) = ListKind::listed_by(&method) {
            return Some(list_result(asked, kind, &self.lists.known(kind)));
        }
        match &*method {
            // A model reads a failed result, where many clients keep an error from it.
            method::CALL_TOOL if !params.get("task").exists() => {
                let text = object! { "type" => "text", "text" => report };
                Some(object! {
                    "resultType" => is_modern(asked).then_some("complete"),
                    "content" => [text],
                    "isError" => true,
                })
            }
            method::INITIALIZE => {
                let revision = legacy_revision(params);
                self.keep_greeting(revision, params.to_buf());
                self.lists.count_as_told();
                let result = object! {
                    "protocolVersion" => revision.name(),
                    "serverInfo" => object! { "name" => "mcp-tui", "version" => env!("CARGO_PKG_VERSION") },
                };
                Some(with_steady_lists(result.view()))
            }
            method::PING | method::SET_LEVEL | method::SUBSCRIBE | method::UNSUBSCRIBE => {
                Some(object! {})
            }
            _ => None,
        }
    }

    /// Tells a caller what its listen is granted, unless an earlier server has.
    pub(super) fn acknowledge(&mut self, listen: &Id, granted: Json<'_>) {
        let keeps_face = self.keeps_face();
        let Some(flight) = self.flights.open.get_mut(listen) else {
            return;
        };
        let Some(asked) = &flight.asked else { return };
        if std::mem::replace(&mut flight.is_acknowledged, true) {
            return;
        }
        let request = asked.frame.message();
        let is_list_flag =
            |flag: Json<'_>| ListKind::core().any(|kind| flag.is(kind.listen_flag()));
        let wanted = request.body.get("notifications").members();
        let added: Object = wanted
            .filter(|(flag, _)| keeps_face && is_list_flag(*flag))
            .collect();
        let params = object! {
            "_meta" => object! { meta::SUBSCRIPTION_ID => request.id },
            "notifications" => Object::merge(granted, added.to_json().view()),
        };
        self.callers.send(
            asked.caller,
            &message::notification(method::ACKNOWLEDGED, params),
        );
    }
}

/// The result that the steady face gives, where that is not what the server has answered.
pub(super) fn in_place_of(asked: &Waiting, outcome: &Result<JsonBuf, RpcError>) -> Option<JsonBuf> {
    let method = asked.method();
    match outcome {
        Ok(result) if method::opens_connection(&method) => Some(with_steady_lists(result.view())),
        Err(error) if error.code() == code::METHOD_NOT_FOUND => {
            Some(list_result(asked, ListKind::listed_by(&method)?, &[]))
        }
        _ => None,
    }
}

fn with_steady_lists(handshake: Json<'_>) -> JsonBuf {
    let mut capabilities = handshake.get("capabilities").to_buf();
    for name in ListKind::core().map(ListKind::capability) {
        let changing =
            Object::copy(capabilities.get(name), &["listChanged"]).with("listChanged", true);
        capabilities = Object::copy(capabilities.view(), &[name])
            .with(name, changing)
            .to_json();
    }
    Object::copy(handshake, &["capabilities"])
        .with("capabilities", capabilities)
        .to_json()
}

fn list_result(asked: &Waiting, kind: ListKind, items: &[&JsonBuf]) -> JsonBuf {
    let mut result = Object::default().with(kind.field(), items);
    if is_modern(asked) {
        result.push("resultType", "complete");
        result.push("ttlMs", 0);
        result.push("cacheScope", "private");
    }
    result.to_json()
}

fn is_modern(asked: &Waiting) -> bool {
    asked
        .frame
        .message()
        .body
        .get("_meta")
        .get(meta::PROTOCOL_VERSION)
        .exists()
}
