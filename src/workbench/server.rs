//! All that is known of one server.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use url::Url;

use super::flow::Flows;
use super::{Catalogue, ServerId, Survey};
use crate::auth::{LoginEvent, Step, Token};
use crate::check::advice::Advice;
use crate::client::{CallError, Listing, Manner, Status};
use crate::config::Server;
use crate::hosts::Served;
use crate::json::JsonBuf;
use crate::protocol::{Item, ItemKey, ListKind, LogLevel, ServerInfo};
use crate::store::history::PastCall;
use crate::traffic::{Seq, now};
use crate::transport::{Launch, Target, TransportKind};

/// Many servers finish their lists just after the handshake, which is no change worth marking.
const SETTLING: Duration = Duration::from_secs(1);

pub struct ServerState {
    pub id: ServerId,
    pub server: Server,
    /// It is only seen in a recording, so nothing can be sent to it.
    pub is_recorded: bool,
    pub status: Status,
    /// When the status last changed.
    pub since: Instant,
    /// From the last handshake. It stays while the server is down.
    pub info: Option<(ServerInfo, TransportKind)>,
    pub catalogue: Catalogue,
    /// The item that the user has last called.
    pub last_used: Option<ItemKey>,
    /// The destructive tools that the user has agreed to call.
    pub confirmed: HashSet<ItemKey>,
    pub is_watch_paused: bool,
    pub manner: Manner,
    pub log_level: LogLevel,
    pub login: Login,
    /// Where the log stood when the server was last started.
    pub started_at: Seq,
    /// The checker's advice on the traffic since then.
    pub remarks: Vec<Advice>,
    /// What the probes have shown, if they were run on the code as it is now.
    pub survey: Option<Survey>,
    pub flows: Flows,
    /// By URI.
    pub(super) subscriptions: HashMap<String, Subscription>,
    /// It is on this machine or watched, so that a restart is the user's doing.
    pub(super) is_in_development: bool,
    /// The user has asked for a restart, and it has not connected since.
    pub(super) is_restart_asked: bool,
    /// A call has been made since the handshake.
    pub(super) is_in_use: bool,
    /// The arguments of earlier calls, from earlier runs too, the oldest first.
    past: Vec<PastCall>,
}

pub(super) struct Subscription {
    /// The item under which the resource is read again.
    pub key: ItemKey,
    /// An update has come that no read has begun since.
    pub is_stale: bool,
}

/// How the latest login stands.
#[derive(Default)]
pub struct Login {
    /// Each step that is done, with its detail, or that has failed, with its cause.
    pub steps: Vec<(Step, Result<String, String>)>,
    /// It failed because the issuer does not advertise PKCE.
    pub lacks_pkce: bool,
    /// The token that is being sent.
    pub token: Option<Token>,
    /// The page that the person must visit, and where the address goes at which that ends.
    visit: Option<(Url, mpsc::Sender<String>)>,
}

impl ServerState {
    pub(super) fn new(id: ServerId, server: Server) -> Self {
        Self {
            id,
            server,
            is_recorded: false,
            status: Status::Connecting,
            since: Instant::now(),
            info: None,
            catalogue: Catalogue::default(),
            last_used: None,
            confirmed: HashSet::new(),
            is_watch_paused: false,
            manner: Manner::default(),
            log_level: LogLevel::Debug,
            login: Login::default(),
            started_at: 0,
            remarks: Vec::new(),
            survey: None,
            flows: Flows::default(),
            subscriptions: HashMap::new(),
            is_in_development: false,
            is_restart_asked: false,
            is_in_use: false,
            past: Vec::new(),
        }
    }

    pub(super) fn recorded(id: ServerId, target: Option<Target>) -> Self {
        let target = target.unwrap_or(Target::Command(Launch::default()));
        Self {
            is_recorded: true,
            ..Self::new(id, Server::unnamed(target))
        }
    }

    pub fn name(&self) -> String {
        let own = || self.info.as_ref()?.0.identity().get("name").as_string();
        self.server
            .name
            .clone()
            .or_else(own)
            .unwrap_or_else(|| self.server.target.label())
    }

    /// Its tools, as clients are given them.
    pub fn served(&self) -> Option<Served> {
        let (info, _) = self.info.as_ref()?;
        self.catalogue.served(self.server.name.as_deref(), info)
    }

    pub fn ready(&self) -> Option<&ServerInfo> {
        match &self.status {
            Status::Ready(info, _) => Some(info),
            _ => None,
        }
    }

    /// Whether it is connecting, or waiting to be dialled again.
    pub fn is_being_reached(&self) -> bool {
        !self.is_recorded
            && matches!(
                self.status,
                Status::Connecting
                    | Status::Down {
                        redial_in: Some(_),
                        ..
                    }
            )
    }

    pub fn is_modern(&self) -> bool {
        self.ready().is_some_and(|info| info.revision.is_modern())
    }

    pub fn is_subscribed_to(&self, item: &Item) -> bool {
        self.subscriptions
            .values()
            .any(|subscription| item.has_key(&subscription.key))
    }

    /// Adds a call to the history. It gives the call, unless it is not worth keeping.
    pub fn remember(&mut self, item: &Item, arguments: &JsonBuf) -> Option<PastCall> {
        let last = self.past.iter().rfind(|other| other.name == item.id);
        if arguments.view().members().next().is_none()
            || last.is_some_and(|last| last.arguments == *arguments)
        {
            return None;
        }
        let call = PastCall {
            time: now(),
            method: item.kind.use_method().to_owned(),
            name: item.id.clone(),
            arguments: arguments.clone(),
        };
        self.past.push(call.clone());
        Some(call)
    }

    /// Puts the calls of earlier runs before those of this one.
    pub fn remember_earlier(&mut self, calls: Vec<PastCall>) {
        self.past.splice(..0, calls);
    }

    pub fn forget_calls(&mut self) {
        self.past.clear();
    }

    /// An item's earlier calls, the latest first, each different from the one before.
    pub fn calls_of(&self, item: &Item) -> Vec<&PastCall> {
        let is_its =
            |call: &&PastCall| call.name == item.id && call.method == item.kind.use_method();
        let mut calls: Vec<&PastCall> = self.past.iter().rev().filter(is_its).collect();
        calls.dedup_by_key(|call| &call.arguments);
        calls
    }

    pub(super) fn set_status(&mut self, status: Status) {
        match &status {
            Status::Ready(info, transport) => {
                self.catalogue.take_handshake(info, !self.is_recorded);
                self.info = Some((info.clone(), *transport));
            }
            Status::Connecting => {
                self.login.steps.clear();
                self.login.lacks_pkce = false;
            }
            Status::Down { .. } => {}
        }
        self.login.visit = None;
        self.status = status;
        self.since = Instant::now();
        self.is_in_use = false;
    }

    pub(super) fn set_list(&mut self, kind: ListKind, listed: Result<Listing, CallError>) {
        let is_news = self.is_in_use || self.since.elapsed() > SETTLING;
        self.catalogue.set(kind, listed, is_news);
    }

    /// Marks the subscriptions that an update concerns. It may name a part of the resource that was
    /// subscribed to.
    pub(super) fn mark_stale(&mut self, updated: &str) {
        for (uri, subscription) in &mut self.subscriptions {
            if let Some(rest) = updated.strip_prefix(uri) {
                subscription.is_stale |=
                    rest.is_empty() || uri.ends_with('/') || rest.starts_with(['/', '#', '?']);
            }
        }
    }
}

impl Login {
    pub fn page_to_visit(&self) -> Option<&Url> {
        self.visit.as_ref().map(|(url, _)| url)
    }

    /// Hands over the address at which a browser elsewhere has ended.
    pub fn take_redirect(&self, address: String) {
        if let Some((_, redirects)) = &self.visit {
            // The login takes one address at a time, and tells of its outcome.
            let _ = redirects.try_send(address);
        }
    }

    pub(super) fn take(&mut self, event: LoginEvent) {
        let (step, outcome) = match event {
            LoginEvent::Done(step, detail) => (step, Ok(detail)),
            LoginEvent::Failed(step, why) => (step, Err(why)),
            LoginEvent::Visit { url, paste } => {
                self.visit = Some((url, paste));
                return;
            }
            LoginEvent::PkceUnadvertised => {
                self.lacks_pkce = true;
                return;
            }
            LoginEvent::Token(token) => {
                if token.is_none() {
                    self.steps.clear();
                }
                self.token = token;
                return;
            }
        };
        self.visit = None;
        self.steps.retain(|(earlier, _)| *earlier < step);
        self.steps.push((step, outcome));
    }
}
