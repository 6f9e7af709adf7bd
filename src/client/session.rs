//! A connection after its handshake: single requests, as its revision wants them.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::context::Context;
use super::forgetting::Forgetting;
use super::peer::{Peer, Pending};
use super::{CallError, CallId, Outcome, handshake};
use crate::json::{Json, JsonBuf, Kind, Object, object};
use crate::protocol::{Item, ListKind, Revision, ServerInfo, headers, meta, method};
use crate::traffic::Happening;
use crate::transport::{Fault, TransportKind};

pub(super) struct Session {
    pub context: Arc<Context>,
    pub peer: Arc<Peer>,
    pub info: ServerInfo,
    /// The tools as last listed. Their schemas decide headers and tasks.
    pub tools: Mutex<Option<Arc<[Item]>>>,
    /// A signal that the server forgot the session, and has begun a new one.
    pub renewed: Notify,
    /// How often that has happened. Locked while it does.
    renewals: tokio::sync::Mutex<u64>,
}

impl Session {
    pub fn new(peer: Arc<Peer>, info: ServerInfo) -> Self {
        peer.context.forgetting.lock().note_new_session();
        Self {
            context: peer.context.clone(),
            peer,
            info,
            tools: Mutex::default(),
            renewed: Notify::new(),
            renewals: 0.into(),
        }
    }

    pub fn is_modern(&self) -> bool {
        self.info.revision.is_modern()
    }

    /// Whether requests repeat their arguments in headers.
    pub fn mirrors_headers(&self) -> bool {
        self.is_modern() && self.peer.kind == TransportKind::Http
    }

    /// The listed tool that a request calls.
    pub fn tool(&self, method: &str, params: Json<'_>) -> Option<Item> {
        if method != method::CALL_TOOL {
            return None;
        }
        let name = params.get("name").as_str()?;
        self.tools
            .lock()
            .as_ref()?
            .iter()
            .find(|tool| tool.id == name)
            .cloned()
    }

    pub fn start(&self, method: &str, params: Json<'_>, call: Option<CallId>) -> Pending {
        let mut mirrors = Vec::new();
        if self.mirrors_headers()
            && let Some(tool) = self.tool(method, params)
        {
            mirrors = headers::mirrors(tool.json.get("inputSchema")).unwrap_or_default();
        }
        self.peer.request(
            method,
            &with_meta(&self.context, self.info.revision, params, call),
            &mirrors,
        )
    }

    /// One request, sent once more only where it cannot have run or does no harm.
    pub async fn request(&self, method: &str, params: Json<'_>, call: Option<CallId>) -> Outcome {
        let renewals = match self.renewals.try_lock().map(|count| *count) {
            Ok(count) => count,
            Err(_) => *self.renewals.lock().await,
        };
        match self.start(method, params, call).outcome().await {
            Err(CallError::Transport(Fault::SessionExpired)) => {
                Box::pin(self.renew(renewals)).await?;
            }
            Err(CallError::Transport(Fault::StreamCut { .. }))
                if method == method::READ_RESOURCE || ListKind::listed_by(method).is_some() =>
            {
                self.context.note(
                    Happening::Note,
                    &format!("the response to {method} was cut off, so it is asked once more"),
                );
            }
            outcome => return outcome,
        }
        match self.start(method, params, call).outcome().await {
            Err(CallError::Transport(Fault::SessionExpired)) => Err(Forgetting::fault().into()),
            outcome => outcome,
        }
    }

    async fn renew(&self, seen: u64) -> Result<(), Fault> {
        let mut renewals = self.renewals.lock().await;
        if *renewals == seen {
            if let Err(fault) = self.context.forgetting.lock().note_lost_session() {
                self.peer.lose(fault.clone());
                return Err(fault);
            }
            self.context.note(
                Happening::Note,
                "the server no longer knows the session, so a new one is initialized",
            );
            handshake::initialize_again(&self.peer, self.info.revision).await?;
            self.context.forgetting.lock().note_new_session();
            *renewals += 1;
            self.renewed.notify_one();
        }
        Ok(())
    }

    /// Tells a legacy server the log level. A modern one reads it from each request.
    pub fn announce_log_level(&self) {
        if !self.is_modern() && self.info.has("logging") {
            let level = self.context.log_level.lock().to_string();
            self.start(method::SET_LEVEL, object! { "level" => level }.view(), None)
                .detach();
        }
    }
}

/// The params with the `_meta` that the revision, the options and the call ask for. The caller's
/// own members win.
pub(super) fn with_meta(
    context: &Context,
    revision: Revision,
    params: Json<'_>,
    call: Option<CallId>,
) -> JsonBuf {
    let mut standard = Object::default().with("progressToken", call);
    if revision.is_modern() {
        standard.push(meta::PROTOCOL_VERSION, revision.name());
        standard.push(
            meta::CLIENT_CAPABILITIES,
            context.options.capabilities(revision),
        );
        standard.push(meta::CLIENT_INFO, context.options.client_info());
        standard.push(
            meta::LOG_LEVEL,
            call.map(|_| context.log_level.lock().to_string()),
        );
    }
    let mut others = Object::default();
    let mut given = Json::default();
    for (key, value) in params.members() {
        if !key.is("_meta") {
            others.push(key, value);
        } else if !given.exists() {
            given = value;
        }
    }
    let mut meta = standard;
    for over in [context.options.meta.view(), given] {
        if over.exists() {
            meta = Object::merge(meta.finish().view(), over);
        }
    }
    if meta.is_empty() || !matches!(params.kind(), Kind::Object | Kind::Missing) {
        return params.to_buf();
    }
    others.with("_meta", meta).finish()
}
