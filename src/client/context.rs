//! What lasts for as long as a connection does, across restarts.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::forgetting::Forgetting;
use super::handshake::ProbeMemory;
use super::peer::Peer;
use super::{CallId, Event, Events, Observer, Options, Root};
use crate::auth::OAuth;
use crate::config;
use crate::json::JsonBuf;
use crate::protocol::LogLevel;
use crate::traffic::{ConnectionId, Entry, Happening};
use crate::transport::{
    Authorizer, Fault, Http, Incoming, Link, Remote, Sink, Target, TransportKind,
};

pub(super) struct Context {
    pub id: ConnectionId,
    pub target: Target,
    pub options: Options,
    pub events: Events,
    pub roots: Mutex<Vec<Root>>,
    pub log_level: Mutex<LogLevel>,
    /// The calls under way that a server might ask about, oldest first.
    pub running: Mutex<BTreeSet<CallId>>,
    /// The answers that those calls have brought, and that are not used yet.
    pub prepared: Mutex<HashMap<CallId, VecDeque<JsonBuf>>>,
    /// The resources that the user wants to hear of.
    pub subscribed: Mutex<Vec<String>>,
    /// Only a remote server has it.
    pub oauth: Option<Arc<OAuth>>,
    pub open_link: Box<dyn Fn(TransportKind, Sink) -> Link + Send + Sync>,
    pub probes: ProbeMemory,
    pub forgetting: Mutex<Forgetting>,
    /// Follows the calls of a session's other callers.
    others: Mutex<Observer>,
    peer: Mutex<Option<Arc<Peer>>>,
}

impl Context {
    pub fn new(id: ConnectionId, target: Target, options: Options, events: Events) -> Self {
        let mut dialled = target.clone();
        if let (Some(connection), Target::Command(launch)) = (options.imitated(), &mut dialled) {
            config::start_as(connection, launch);
        }
        if let Target::Session(kept) = &mut dialled {
            kept.shows_others = options.live;
        }
        target.register_secrets(&events.secrets);
        let oauth = target
            .remote()
            .map(|remote| login(id, remote, &options, &events));
        let authorizer = oauth.clone().map(|oauth| oauth as Arc<dyn Authorizer>);
        let looks_out = options.stays() && options.is_developing(&target);
        Self {
            roots: Mutex::new(options.roots.clone()),
            log_level: Mutex::new(options.log_level),
            running: Mutex::default(),
            prepared: Mutex::default(),
            subscribed: Mutex::default(),
            oauth,
            open_link: Box::new(move |kind, sink| {
                Link::open(&dialled, kind, sink, authorizer.clone(), looks_out)
            }),
            probes: ProbeMemory::default(),
            forgetting: Mutex::default(),
            others: Mutex::default(),
            peer: Mutex::default(),
            id,
            target,
            options,
            events,
        }
    }

    pub fn emit(&self, event: Event) {
        self.events.send(self.id, event);
    }

    pub fn note(&self, happening: Happening, text: &str) {
        self.events.log(Entry::lifecycle(self.id, happening, text));
    }

    /// Logs a warning and brings it to the person's notice.
    pub fn warn(&self, text: String) {
        self.note(Happening::Warning, &text);
        self.emit(Event::Notice(text));
    }

    /// Logs a frame of another of a session's callers, and reports how its calls stand.
    pub async fn show_of_others(&self, entry: Entry) {
        let events = self.others.lock().observe(&entry);
        self.events.log_all(self.id, vec![entry]).await;
        for (_, event) in events {
            if matches!(
                event,
                Event::Observed(..) | Event::Progress(..) | Event::Task(..) | Event::Finished(..)
            ) {
                self.emit(event);
            }
        }
    }

    pub fn ask_for_restart(&self) {
        if let Some(peer) = &*self.peer.lock() {
            peer.ask_for_restart();
        }
    }

    /// Spawns or dials the server, in place of any earlier link to it.
    pub async fn dial(self: &Arc<Self>, kind: TransportKind) -> Arc<Peer> {
        self.hang_up(Duration::ZERO).await;
        self.events.log(self.target.starting(self.id, kind));
        let (mut sink, incoming) = Sink::new(self.id, self.events.secrets.clone());
        sink.logs_exchanges = self.options.logs_traffic;
        let peer = Peer::start(self.clone(), kind, (self.open_link)(kind, sink), incoming);
        self.peer.lock().insert(peer).clone()
    }

    /// Ends the link, forgets the server's logins and revokes them.
    pub async fn log_out(&self) {
        let Some((oauth, remote)) = self.oauth.as_ref().zip(self.target.remote()) else {
            return;
        };
        // Ending the session takes the token.
        self.hang_up(Duration::ZERO).await;
        let logins = match oauth.forget().await {
            Ok(logins) => logins,
            Err(fault) => return self.warn(format!("not logged out: {fault}")),
        };
        let revoke = async |http: Http| OAuth::revoke(&http, logins).await;
        let warnings = self.beside_link(remote, revoke).await;
        self.note(Happening::Note, "logged out");
        for warning in warnings {
            self.warn(warning);
        }
    }

    /// Logs in before the server asks, if its metadata says where.
    pub async fn log_in(&self) -> Result<(), Fault> {
        let Some((oauth, remote)) = self.oauth.as_ref().zip(self.target.remote()) else {
            return Ok(());
        };
        self.hang_up(Duration::ZERO).await;
        let log_in = async |http: Http| oauth.log_in_unasked(&http).await;
        if !self.beside_link(remote, log_in).await? {
            self.warn("the server publishes no OAuth metadata to log in by".into());
        }
        Ok(())
    }

    /// Does HTTP work that is no part of a link, with no token, and logs it.
    pub async fn beside_link<T>(&self, remote: &Remote, work: impl AsyncFnOnce(Http) -> T) -> T {
        self.beside_link_with(remote, None, work).await
    }

    pub async fn beside_link_with<T>(
        &self,
        remote: &Remote,
        authorizer: Option<Arc<dyn Authorizer>>,
        work: impl AsyncFnOnce(Http) -> T,
    ) -> T {
        let (sink, mut incoming) = Sink::new(self.id, self.events.secrets.clone());
        let logging = async {
            while let Some(next) = incoming.recv().await {
                match next {
                    Incoming::Entries(entries) => self.events.log_all(self.id, entries).await,
                    Incoming::Warning(warning) => self.warn(warning),
                    _ => {}
                }
            }
        };
        tokio::join!(work(Http::new(remote.clone(), sink, authorizer)), logging).0
    }

    /// Ends the link, and waits until nothing is left of it.
    pub async fn hang_up(&self, grace: Duration) {
        // It stays in place meanwhile, so that the wait can be interrupted and taken up again.
        let peer = self.peer.lock().clone();
        if let Some(peer) = peer {
            peer.close(grace).await;
            self.peer.lock().take();
        }
    }
}

/// What logs in to a remote server when it asks for that.
fn login(id: ConnectionId, remote: &Remote, options: &Options, events: &Events) -> Arc<OAuth> {
    let attended = options.attended || options.browser.is_some();
    let secrets = events.secrets.clone();
    let events = events.clone();
    let report = move |event| events.send(id, Event::Login(event));
    Arc::new(OAuth::new(
        options.folders.clone(),
        remote,
        secrets,
        attended,
        options.fresh_login,
        report,
    ))
}
