//! One client's state, and the part of the protocol that is the same for every service.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use strum::VariantArray;
use tokio::sync::{broadcast, oneshot};
use tokio::task::AbortHandle;

use super::{Change, Halt, Outlet, Request, Service};
use crate::json::{Encode, Json, JsonBuf, Object, object};
use crate::protocol::message::{self, id_key};
use crate::protocol::{
    ListKind, LogLevel, Message, Revision, RpcError, Shape, code, meta, method, skills,
};

pub(super) struct Conversation {
    service: Arc<dyn Service>,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    initialized: bool,
    pub client_capabilities: JsonBuf,
    pub log_level: LogLevel,
    subscribed: HashSet<String>,
    running: HashMap<String, AbortHandle>,
    /// Our requests to a legacy client.
    pub asked: HashMap<String, oneshot::Sender<Result<JsonBuf, RpcError>>>,
    pub last_id: u64,
}

impl State {
    /// Hands the client's answer to the request of ours that waits for it.
    fn settle(&mut self, key: &str, answer: Result<JsonBuf, RpcError>) {
        if let Some(asked) = self.asked.remove(key) {
            let _ = asked.send(answer);
        }
    }
}

impl Conversation {
    pub fn new(service: Arc<dyn Service>) -> Arc<Self> {
        Arc::new(Self {
            service,
            state: Mutex::default(),
        })
    }

    /// Takes a frame. All that belongs to a request in it goes to `outlet`, its response last.
    pub fn receive(self: &Arc<Self>, frame: &Bytes, outlet: &Outlet) {
        for message in Message::parse(frame).unbatched() {
            let key = id_key(message.id);
            let body = JsonBuf::within(frame, message.body);
            let mut state = self.state.lock();
            match message.shape() {
                Shape::Request => {
                    let request = Request::new(
                        self.clone(),
                        message.id.to_buf(),
                        message.method.text().into(),
                        body,
                        outlet.clone(),
                    );
                    state.running.retain(|_, running| !running.is_finished());
                    state
                        .running
                        .insert(key, tokio::spawn(self.clone().run(request)).abort_handle());
                }
                Shape::Result => state.settle(&key, Ok(body)),
                Shape::Error => state.settle(&key, Err(RpcError(body))),
                Shape::Notification if message.method.is(method::CANCELLED) => {
                    if let Some(running) = state.running.remove(&id_key(body.get("requestId"))) {
                        running.abort();
                    }
                }
                Shape::Notification => {}
                _ => {
                    let error = RpcError::new(code::PARSE_ERROR, "this is not a JSON-RPC message");
                    let _ = outlet.try_send(message::response(Json::checked(b"null"), &Err(error)));
                }
            }
        }
    }

    pub fn end(&self) {
        for (_, running) in self.state.lock().running.drain() {
            running.abort();
        }
    }

    /// Tells a legacy client of the changes that concern it.
    pub async fn announce(self: Arc<Self>, outlet: Outlet) {
        let mut changes = self.service.changes();
        while let Some(change) = next_change(&mut changes).await {
            let is_wanted = match &change {
                Change::List(_) => self.state.lock().initialized,
                Change::Resource(uri) => self.state.lock().subscribed.contains(uri),
            };
            if is_wanted && outlet.send(announcement(&change, None)).await.is_err() {
                return;
            }
        }
    }

    async fn run(self: Arc<Self>, request: Request) {
        let answering = async {
            if request.is_modern() {
                self.answer_modern(&request).await
            } else {
                self.answer_legacy(&request).await
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = answering => outcome,
            // A modern client cancels over HTTP by hanging up.
            () = request.outlet.closed(), if request.is_modern() => return,
        };
        let _ = request
            .outlet
            .send(message::response(&request.id, &outcome))
            .await;
    }

    async fn answer_legacy(&self, request: &Request) -> Result<JsonBuf, RpcError> {
        let uri = || request.params.get("uri").text().into_owned();
        match &*request.method {
            method::INITIALIZE => return Ok(self.initialize(request.params.view())),
            method::PING => {}
            method::SET_LEVEL => {
                let level = request.params.get("level").text().parse();
                self.state.lock().log_level = level
                    .map_err(|_| RpcError::new(code::INVALID_PARAMS, "there is no such level"))?;
            }
            method::SUBSCRIBE => {
                self.state.lock().subscribed.insert(uri());
            }
            method::UNSUBSCRIBE => {
                self.state.lock().subscribed.remove(&uri());
            }
            name if name.starts_with("skills/") || name.starts_with("events/") => {
                return Halt::unknown_method(name).into_outcome();
            }
            _ => {
                return self
                    .service
                    .handle(request)
                    .await
                    .or_else(Halt::into_outcome);
            }
        }
        Ok(object! {})
    }

    fn initialize(&self, params: Json<'_>) -> JsonBuf {
        let mut state = self.state.lock();
        state.initialized = true;
        state.client_capabilities = params.get("capabilities").to_buf();
        let asked =
            Revision::named(params.get("protocolVersion")).unwrap_or(Revision::NEWEST_LEGACY);
        let about = self.service.about();
        let own = object! {
            "protocolVersion" => asked.min(Revision::NEWEST_LEGACY).name(),
            "capabilities" => Object::copy(about.get("capabilities"), &["extensions"]),
        };
        Object::merge(about.view(), own.view()).to_json()
    }

    async fn answer_modern(&self, request: &Request) -> Result<JsonBuf, RpcError> {
        check_modern_meta(request)?;
        let about = self.service.about();
        let result = match &*request.method {
            method::DISCOVER => object! {
                "supportedVersions" => [Revision::MODERN.name()],
                "capabilities" => Object::copy(about.get("capabilities"), &["tasks"]),
                "instructions" => about.get("instructions"),
            },
            method::LISTEN => return self.listen(request).await,
            _ => self
                .service
                .handle(request)
                .await
                .or_else(Halt::into_outcome)?,
        };
        Ok(as_modern(&request.method, &result, about.get("serverInfo")))
    }

    async fn listen(&self, request: &Request) -> Result<JsonBuf, RpcError> {
        let mut changes = self.service.changes();
        let filter = request.params.get("notifications");
        let tag = object! { meta::SUBSCRIPTION_ID => request.id };
        let is_known = |key: &Json<'_>| {
            key.is("resourceSubscriptions")
                || ListKind::VARIANTS
                    .iter()
                    .any(|kind| key.is(kind.listen_flag()))
        };
        let granted: Object = filter.members().filter(|(key, _)| is_known(key)).collect();
        request
            .notify(
                method::ACKNOWLEDGED,
                object! { "notifications" => granted, "_meta" => tag },
            )
            .await;
        while let Some(change) = next_change(&mut changes).await {
            let is_wanted = match &change {
                Change::List(kind) => filter.get(kind.listen_flag()).is_true(),
                Change::Resource(uri) => filter
                    .get("resourceSubscriptions")
                    .items()
                    .any(|wanted| wanted.is(uri)),
            };
            if is_wanted {
                let _ = request.outlet.send(announcement(&change, Some(&tag))).await;
            }
        }
        std::future::pending().await
    }
}

pub(super) fn require_meta(about: Json<'_>) -> Result<(), RpcError> {
    let due = [meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES];
    match due.iter().find(|key| !about.get(key).exists()) {
        Some(key) => Err(RpcError::new(
            code::INVALID_PARAMS,
            &format!("_meta lacks {key}"),
        )),
        None => Ok(()),
    }
}

fn check_modern_meta(request: &Request) -> Result<(), RpcError> {
    require_meta(request.params.get("_meta"))?;
    let requested = request.meta(meta::PROTOCOL_VERSION);
    if requested.is(Revision::MODERN.name()) {
        return Ok(());
    }
    let data = object! { "supported" => [Revision::MODERN.name()], "requested" => requested };
    Err(RpcError::with_data(
        code::UNSUPPORTED_VERSION,
        "unsupported protocol version",
        data,
    ))
}

/// The result with the members that the modern era requires.
fn as_modern(name: &str, result: &JsonBuf, identity: Json<'_>) -> JsonBuf {
    let mut defaults = Object::default().with("resultType", "complete");
    if matches!(name, method::DISCOVER | method::READ_RESOURCE | skills::GET)
        || ListKind::listed_by(name).is_some()
    {
        defaults.push("ttlMs", 0);
        defaults.push("cacheScope", "private");
    }
    let signature = object! { meta::SERVER_INFO => identity };
    let meta = Object::merge(result.get("_meta"), signature.view());
    let signed = Object::copy(result.view(), &["_meta"]).with("_meta", meta);
    Object::merge(defaults.to_json().view(), signed.to_json().view()).to_json()
}

async fn next_change(changes: &mut broadcast::Receiver<Change>) -> Option<Change> {
    loop {
        match changes.recv().await {
            Err(broadcast::error::RecvError::Lagged(_)) => {}
            received => return received.ok(),
        }
    }
}

fn announcement(change: &Change, tag: Option<&JsonBuf>) -> JsonBuf {
    match change {
        Change::List(kind) => {
            message::notification(kind.changed_method(), object! { "_meta" => tag })
        }
        Change::Resource(uri) => message::notification(
            method::RESOURCE_UPDATED,
            object! { "uri" => uri, "_meta" => tag },
        ),
    }
}
