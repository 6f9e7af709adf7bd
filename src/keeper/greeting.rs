//! Learning a caller's handshake, and repeating it to each new server.

use std::time::Duration;

use tokio::time::Instant;

use super::Keeper;
use super::from_callers::Waiting;
use super::life::Phase;
use crate::json::{Encode, Json, JsonBuf, Object};
use crate::protocol::{Revision, RpcError, ServerInfo, message, meta, method};

/// How long a restarted server has for its handshake. Most clients give up on a call after a minute.
pub(super) const START_LIMIT: Duration = Duration::from_secs(45);

/// A handshake that the server has accepted.
pub(super) struct Greeting {
    pub revision: Revision,
    /// Those of `initialize` or, in the modern era, the `_meta` that every request has.
    pub params: JsonBuf,
}

/// The revision that an `initialize`, or its result, stands for.
pub(super) fn legacy_revision(handshake: Json<'_>) -> Revision {
    let named = Revision::named(handshake.get("protocolVersion"));
    named
        .unwrap_or(Revision::NEWEST_LEGACY)
        .min(Revision::NEWEST_LEGACY)
}

impl Keeper {
    /// Keeps a caller's handshake that has worked, to repeat it after each restart.
    pub(super) fn learn_greeting(&mut self, asked: &Waiting, result: JsonBuf) {
        let params = asked.frame.message().body;
        let method = asked.method();
        if method == method::INITIALIZE {
            let revision = legacy_revision(result.view());
            self.keep_greeting(revision, params.to_buf());
            self.info = Some(ServerInfo { revision, result });
            return;
        }
        if self.greeting.is_some() {
            return;
        }
        let is_discovery = method == method::DISCOVER;
        let is_supported = || {
            result
                .get("supportedVersions")
                .items()
                .any(|it| it.is(Revision::MODERN.name()))
        };
        if is_discovery && !is_supported() {
            return;
        }
        let Some(revision) = self.keep_modern_greeting(params) else {
            return;
        };
        // A modern client need not ask what the server offers, and then every list is tried.
        self.info = is_discovery.then_some(ServerInfo { revision, result });
        if matches!(self.phase, Phase::Ready) {
            self.begin_listing();
        }
    }

    /// Keeps how a modern request presents its client, and gives its revision. None for a legacy one.
    pub(super) fn keep_modern_greeting(&mut self, params: Json<'_>) -> Option<Revision> {
        let stated = params.get("_meta");
        let revision = Revision::named(stated.get(meta::PROTOCOL_VERSION))?;
        let lasting = Object::copy(stated, &["progressToken", meta::LOG_LEVEL]);
        self.keep_greeting(revision, lasting.to_json());
        Some(revision)
    }

    pub(super) fn keep_greeting(&mut self, revision: Revision, params: JsonBuf) {
        self.server.revision = Some(revision);
        self.greeting = Some(Greeting { revision, params });
    }

    /// Repeats the handshake. Until there is one, callers speak to the server themselves.
    pub(super) fn greet(&mut self) {
        let Some(greeting) = &self.greeting else {
            self.phase = Phase::Ready;
            return;
        };
        self.phase = Phase::Greeting(Instant::now() + START_LIMIT);
        if greeting.revision.is_modern() {
            self.ask(method::DISCOVER, Object::default());
        } else {
            self.ask(
                method::INITIALIZE,
                Object::copy(greeting.params.view(), &[]),
            );
        }
    }

    /// Takes the answer to a repeated handshake, and tells the new server what the old one knew.
    pub(super) fn take_greeting(&mut self, outcome: Result<JsonBuf, RpcError>) {
        let (Phase::Greeting(_), Some(greeting)) = (&self.phase, &mut self.greeting) else {
            return;
        };
        let result = match outcome {
            Ok(result) => result,
            Err(error) => {
                let fault = self
                    .server
                    .fault(&format!("refused the handshake with {error}"));
                return self.go_down(fault);
            }
        };
        if !greeting.revision.is_modern() {
            greeting.revision = legacy_revision(result.view());
        }
        let revision = greeting.revision;
        self.server.revision = Some(revision);
        self.info = Some(ServerInfo { revision, result });
        if !revision.is_modern() {
            let initialized = message::notification(method::INITIALIZED, JsonBuf::default());
            self.server.send(initialized.bytes().clone());
            self.server.is_initialized = true;
        }
        self.repeat_settings();
        self.begin_listing();
    }

    fn repeat_settings(&mut self) {
        let listens = self
            .flights
            .iter()
            .filter(|flight| flight.method().is(method::LISTEN));
        for listen in Vec::from_iter(listens.map(|flight| flight.sent.bytes.clone())) {
            self.server.send(listen);
        }
        if let Some(params) = self.log_level.clone() {
            self.ask(method::SET_LEVEL, Object::copy(params.view(), &[]));
        }
        for uri in self.callers.subscriptions() {
            self.ask(method::SUBSCRIBE, Object::default().with("uri", uri));
        }
    }
}
