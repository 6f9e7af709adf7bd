//! A connection after its handshake: single requests, as its revision wants them.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::context::Context;
use super::forgetting::Forgetting;
use super::peer::{Peer, Pending};
use super::skills::Skills;
use super::{CallError, CallId, Outcome, Stop, handshake};
use crate::json::{Json, JsonBuf, Kind, Object, object};
use crate::protocol::{
    Item, ListKind, PerKind, Revision, ServerInfo, events, headers, meta, method,
};
use crate::traffic::Happening;
use crate::transport::{Fault, TransportKind};

pub(super) struct Session {
    pub context: Arc<Context>,
    pub peer: Arc<Peer>,
    pub info: ServerInfo,
    /// Each list as it was last loaded. Definitions decide headers and tasks.
    pub listed: Mutex<PerKind<Option<Arc<[Item]>>>>,
    pub skills: Mutex<Skills>,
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
            listed: Mutex::default(),
            skills: Mutex::default(),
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

    /// The listed tool or event whose schema a request's arguments are for.
    fn with_input_schema(&self, method: &str, params: Json<'_>) -> Option<Item> {
        match method {
            method::CALL_TOOL => self.named(ListKind::Tools, params),
            _ if events::is_of_subscription(method) => self.named(ListKind::Events, params),
            _ => None,
        }
    }

    fn named(&self, kind: ListKind, params: Json<'_>) -> Option<Item> {
        let name = params.get("name").as_str()?;
        let listed = self.listed.lock();
        listed[kind]
            .as_ref()?
            .iter()
            .find(|item| item.id == name)
            .cloned()
    }

    /// The tool or event that a request names, from a list that is loaded if it has not been. One
    /// that cannot be listed can still be used.
    pub async fn look_up(&self, kind: ListKind, params: Json<'_>) -> Result<Option<Item>, Stop> {
        if self.listed.lock()[kind].is_none() {
            let _ = Box::pin(self.list(kind)).await;
        }
        match self.named(kind, params) {
            Some(item) if item.disabled => Err(Stop::NotOverHttp {
                tool: item.name,
                reason: item.fault.unwrap_or_default(),
            }),
            item => Ok(item),
        }
    }

    pub fn start(&self, method: &str, params: Json<'_>, call: Option<CallId>) -> Pending {
        let mut mirrors = Vec::new();
        if self.mirrors_headers()
            && let Some(item) = self.with_input_schema(method, params)
        {
            mirrors = headers::mirrors(item.json.get("inputSchema")).unwrap_or_default();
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
        if over.members().next().is_some() {
            meta = Object::merge(meta.finish().view(), over);
        }
    }
    if meta.is_empty() || !matches!(params.kind(), Kind::Object | Kind::Missing) {
        return params.to_buf();
    }
    others.with("_meta", meta).finish()
}
