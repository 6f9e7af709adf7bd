//! Examining a server on a connection of its own: its login, its lists and its answers to probes,
//! in each era that it serves. The verdicts travel in the log, to the checker.

mod answers;
mod probing;
mod skills;
mod web;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;

use super::context::Context;
use super::session::Session;
use super::{
    CallError, Command, ElicitPolicy, Event, Events, Options, ProtocolChoice, Status, handshake,
};
use crate::auth::checklist::Checklist;
use crate::check::Rule;
use crate::check::advice::{self, Advice};
use crate::check::probes::Verdict;
use crate::json::object;
use crate::protocol::{Item, ListKind, Revision, method};
use crate::text;
use crate::traffic::{ConnectionId, Happening};
use crate::transport::{Fault, Target};

/// How long a modern server has to leave when its input closes.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// The most resources of Apps that are read.
const MAX_APPS: usize = 50;

/// How long a server is waited for. The first handshake has no limit here, since a person may be
/// logging in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patience {
    /// For a later handshake, and for a list.
    pub usual: Duration,
    pub for_probe: Duration,
}

impl Patience {
    /// By the user's own timeout, if they have given one. Zero is none.
    pub fn of(given: Option<Duration>) -> Self {
        let or = |seconds| match given {
            Some(Duration::ZERO) => Duration::MAX,
            Some(given) => given,
            None => Duration::from_secs(seconds),
        };
        Self {
            usual: or(60),
            for_probe: or(5),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    Login(Checklist),
    /// The probe of this name begins.
    Trying(&'static str),
    LeftOut(Rule, String),
    Advice(Advice),
    /// Nothing is left of the connection.
    Ended(Option<Unfinished>),
}

/// Why a server could not be judged whole.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unfinished {
    #[error(transparent)]
    Unreachable(#[from] Fault),
    #[error("timed out after {} waiting for {awaited}; --timeout sets the limit", text::duration(*.limit))]
    TimedOut {
        limit: Duration,
        awaited: &'static str,
    },
    #[error("{0}")]
    ListFailed(String),
    #[error("the server has not answered since {0}, so probing has ended")]
    Gone(&'static str),
}

pub(super) struct Examiner {
    /// Of the latest connection. Each one asks for another revision, so it has options of its own.
    context: Arc<Context>,
    patience: Patience,
    /// A list has failed, though the examination could go on.
    unlisted: Option<Unfinished>,
}

impl Examiner {
    pub fn new(
        id: ConnectionId,
        target: Target,
        options: Options,
        patience: Patience,
        events: Events,
    ) -> Self {
        let options = Options {
            recalls_probes: false,
            live: false,
            listening: false,
            declares_all: true,
            elicit: ElicitPolicy::Decline,
            ..options
        };
        Self {
            context: Arc::new(Context::new(id, target.unshared(), options, events)),
            patience,
            unlisted: None,
        }
    }

    /// Examines until that is done, or the connection is closed.
    pub async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        let ended = tokio::select! {
            ended = self.examine() => ended,
            () = async { while commands.recv().await.is_some() {} } => Err(Fault::Closed.into()),
        };
        if let Err(Unfinished::Unreachable(fault)) = &ended
            && *fault != Fault::Closed
        {
            self.context.hang_up(Duration::ZERO).await;
            self.context.note(Happening::Lost, &fault.to_string());
        } else {
            self.close(false).await;
        }
        let unfinished = ended.err().or(self.unlisted.take());
        if let Some(cause) = &unfinished {
            self.context.note(Happening::Unfinished, &cause.to_string());
        }
        self.tell(Note::Ended(unfinished));
    }

    async fn examine(&mut self) -> Result<(), Unfinished> {
        self.follow_login().await;
        let tries_both_eras = self.context.options.protocol == ProtocolChoice::Auto
            && self.context.options.imitated().is_none();
        let (peer, info) = handshake::connect(&self.context).await?;
        if self.context.probes.has_killed() {
            let cause = "the server went away";
            self.log_crash(info.revision, method::DISCOVER, "the era probe", cause);
        }
        let is_modern = info.revision.is_modern();
        self.examine_era(Session::new(peer, info)).await?;
        if is_modern && tries_both_eras {
            self.examine_legacy_too().await?;
        }
        Ok(())
    }

    async fn examine_legacy_too(&mut self) -> Result<(), Unfinished> {
        let revision = Revision::NEWEST_LEGACY;
        match self.connect(revision, self.patience.usual).await {
            Ok(session) => return self.examine_era(session).await,
            Err(Unfinished::Unreachable(
                Fault::Refused(_) | Fault::Status { .. } | Fault::Denied(_),
            )) => {
                let text = "the server does not serve clients from before 2026-07-28";
                self.advise("one-era", method::INITIALIZE, text);
            }
            Err(Unfinished::Unreachable(Fault::Exited(cause))) => {
                self.log_crash(revision, method::INITIALIZE, "a legacy opening", &cause);
            }
            Err(unfinished) => return Err(unfinished),
        }
        Ok(())
    }

    async fn examine_era(&mut self, session: Session) -> Result<(), Unfinished> {
        self.note_opening(&session);
        let status = Status::Ready(session.info.clone(), session.peer.kind);
        self.context.emit(Event::Status(status));
        let mut items = Vec::new();
        for kind in ListKind::all().filter(|&kind| session.info.offers(kind)) {
            items.extend(self.list(&session, kind).await?.iter().cloned());
        }
        if session.is_modern() && session.info.offers(ListKind::Tools) {
            // To see whether their order holds.
            self.list(&session, ListKind::Tools).await?;
        }
        self.read_apps(&session, &items).await;
        self.read_skills(&session, &items).await;
        self.probe(session, &items).await
    }

    /// Connects anew, in one revision.
    async fn connect(
        &mut self,
        revision: Revision,
        limit: Duration,
    ) -> Result<Session, Unfinished> {
        let Context {
            id,
            target,
            options,
            events,
            ..
        } = &*self.context;
        self.context.hang_up(options.exit_grace).await;
        let options = Options {
            protocol: ProtocolChoice::Only(revision),
            fresh_login: false,
            ..options.clone()
        };
        self.context = Arc::new(Context::new(*id, target.clone(), options, events.clone()));
        let awaited = "the handshake";
        let opened = timeout(limit, handshake::connect(&self.context)).await;
        let (peer, info) = opened.map_err(|_| Unfinished::TimedOut { limit, awaited })??;
        Ok(Session::new(peer, info))
    }

    async fn list(&mut self, session: &Session, kind: ListKind) -> Result<Arc<[Item]>, Unfinished> {
        let limit = self.patience.usual;
        let awaited = kind.method();
        let listed = timeout(limit, session.list(kind)).await;
        let listed = listed.map_err(|_| Unfinished::TimedOut { limit, awaited })?;
        let problem = match &listed {
            Ok(listing) => listing.warning.clone(),
            Err(error @ CallError::Transport(fault)) if error.is_disconnection() => {
                return Err(fault.clone().into());
            }
            // No capability promises templates.
            Err(error) if kind == ListKind::Templates => {
                self.advise("list-fails", awaited, &error.to_string());
                None
            }
            Err(error) => Some(format!("{awaited} is declared, but it fails: {error}")),
        };
        if let Some(problem) = problem {
            self.unlisted = Some(Unfinished::ListFailed(problem));
        }
        let items = listed.as_ref().map(|listing| listing.items.clone());
        let items = items.unwrap_or_default();
        self.context.emit(Event::Listed(kind, listed));
        Ok(items)
    }

    async fn read_apps(&self, session: &Session, items: &[Item]) {
        let mut read: Vec<String> = Vec::new();
        for tool in items {
            let Some(uri) = tool.app_uri().filter(|uri| !read.contains(uri)) else {
                continue;
            };
            let params = object! { "uri" => uri };
            let reading = session.request(method::READ_RESOURCE, params.view(), None);
            let Ok(outcome) = timeout(self.patience.for_probe, reading).await else {
                return self.tell(Note::Advice(advice::of_unread_app(tool, &uri, "no answer")));
            };
            let advice = match outcome {
                Ok(result) => advice::of_app(tool, &uri, result.view()),
                Err(error) => Some(advice::of_unread_app(tool, &uri, &error.to_string())),
            };
            if let Some(advice) = advice {
                self.tell(Note::Advice(advice));
            }
            read.push(uri);
            if read.len() == MAX_APPS {
                break;
            }
        }
    }

    fn note_opening(&self, session: &Session) {
        let info = &session.info;
        let note = format!("{}, {}", info.label(), info.revision);
        self.context.note(Happening::Connected, &note);
    }

    /// With `awaits_exit`, a process gets the time in which the modern era wants it to leave.
    async fn close(&self, awaits_exit: bool) {
        let grace = if awaits_exit {
            EXIT_GRACE
        } else {
            self.context.options.exit_grace
        };
        self.context.hang_up(grace).await;
        self.context
            .note(Happening::Closed, "mcp-tui ended the connection");
    }

    fn log(&self, verdict: &Verdict<'_>) {
        self.context.events.log(verdict.entry(self.context.id));
    }

    fn advise(&self, id: &'static str, item: &str, text: &str) {
        self.tell(Note::Advice(Advice::new(id, item, text)));
    }

    fn tell(&self, note: Note) {
        self.context.emit(Event::Examined(note));
    }
}
