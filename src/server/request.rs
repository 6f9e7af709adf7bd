//! A request as a service sees it, the same in both eras.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::Outlet;
use super::conversation::Conversation;
use crate::json::{Json, JsonBuf, object};
use crate::protocol::{LogLevel, RpcError, code, message, meta, method};

/// Why a service stopped short of a result.
#[derive(Debug)]
pub enum Halt {
    Error(RpcError),
    /// A modern client must come back with this input, given as a member of `inputRequests`.
    InputRequired(JsonBuf),
}

impl Halt {
    pub fn invalid(message: &str) -> Self {
        Self::Error(RpcError::new(code::INVALID_PARAMS, message))
    }

    pub fn unknown_method(method: &str) -> Self {
        Self::Error(RpcError::new(
            code::METHOD_NOT_FOUND,
            &format!("there is no method {method}"),
        ))
    }

    pub(super) fn into_outcome(self) -> Result<JsonBuf, RpcError> {
        match self {
            Self::Error(error) => Err(error),
            Self::InputRequired(requests) => {
                Ok(object! { "resultType" => "input_required", "inputRequests" => requests })
            }
        }
    }
}

pub struct Request {
    pub method: String,
    pub params: JsonBuf,
    pub(super) id: JsonBuf,
    pub(super) outlet: Outlet,
    conversation: Arc<Conversation>,
}

impl Request {
    pub(super) fn new(
        conversation: Arc<Conversation>,
        id: JsonBuf,
        method: String,
        params: JsonBuf,
        outlet: Outlet,
    ) -> Self {
        Self {
            method,
            params,
            id,
            outlet,
            conversation,
        }
    }

    pub fn meta(&self, key: &str) -> Json<'_> {
        self.params.get("_meta").get(key)
    }

    pub fn argument(&self, name: &str) -> Json<'_> {
        self.params.get("arguments").get(name)
    }

    pub fn is_modern(&self) -> bool {
        is_modern(&self.method, self.params.view())
    }

    /// What the client declared of a capability.
    pub fn capability(&self, name: &str) -> JsonBuf {
        if self.is_modern() {
            self.meta(meta::CLIENT_CAPABILITIES).get(name).to_buf()
        } else {
            self.conversation
                .state
                .lock()
                .client_capabilities
                .get(name)
                .to_buf()
        }
    }

    pub(super) async fn notify(&self, method: &str, params: JsonBuf) {
        // A client that has gone misses nothing.
        let _ = self
            .outlet
            .send(message::notification(method, params))
            .await;
    }

    pub async fn progress(&self, done: u64, total: u64, note: &str) {
        if let Some(token) = self.meta("progressToken").present() {
            let params = object! {
                "progressToken" => token,
                "progress" => done,
                "total" => total,
                "message" => note,
            };
            self.notify(method::PROGRESS, params).await;
        }
    }

    pub async fn log(&self, level: LogLevel, text: &str) {
        let least = if self.is_modern() {
            self.meta(meta::LOG_LEVEL).text().parse().ok()
        } else {
            Some(self.conversation.state.lock().log_level)
        };
        if least.is_some_and(|least| level >= least) {
            self.notify(
                method::LOG_MESSAGE,
                object! { "level" => level.to_string(), "data" => text },
            )
            .await;
        }
    }

    /// Gets input from the client: by a request in the legacy era, by another round in the modern
    /// one.
    pub async fn ask(&self, method: &str, params: JsonBuf) -> Result<JsonBuf, Halt> {
        const KEY: &str = "answer";
        if self.is_modern() {
            let given = self
                .params
                .get("inputResponses")
                .get(KEY)
                .present()
                .map(Json::to_buf);
            return given.ok_or_else(|| {
                Halt::InputRequired(
                    object! { KEY => object! { "method" => method, "params" => params } },
                )
            });
        }
        let (answer, answered) = oneshot::channel();
        let id = {
            let mut state = self.conversation.state.lock();
            state.last_id += 1;
            let id = state.last_id;
            state.asked.insert(id.to_string(), answer);
            id
        };
        let _ = self.outlet.send(message::request(id, method, params)).await;
        answered
            .await
            .map_err(|_| Halt::invalid("the client went away"))?
            .map_err(Halt::Error)
    }
}

/// Whether a request is meant to be modern, though its `_meta` may be incomplete.
pub(super) fn is_modern(name: &str, params: Json<'_>) -> bool {
    name == method::DISCOVER || params.get("_meta").get(meta::PROTOCOL_VERSION).exists()
}
