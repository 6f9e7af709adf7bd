//! Keeps one server behind a steady face, for a real client behind `tap` or for all the callers of
//! a session. It works on frames, so that what it need not change stays as it was written.

mod callers;
mod face;
mod flights;
mod from_callers;
mod from_server;
mod greeting;
mod life;
mod lists;
mod questions;
mod upstream;

use std::collections::{HashMap, VecDeque};
use std::mem::discriminant;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use self::callers::Callers;
pub use self::callers::{Caller, CallerId, Inbox};
use self::flights::Flights;
use self::from_callers::Waiting;
use self::greeting::Greeting;
use self::life::Phase;
use self::lists::Lists;
use self::questions::Question;
use self::upstream::Upstream;
use crate::client::Root;
use crate::json::JsonBuf;
use crate::protocol::{Id, Revision, ServerInfo};
use crate::store::{Folders, saved_calls};
use crate::traffic::{Entry, Secrets};
use crate::transport::{LONGEST_WAIT, Target};
use crate::watch::{Watched, Watcher};

/// How often a wait is looked into whose end no event announces.
const POLL: Duration = Duration::from_millis(2);
const NEVER: Duration = Duration::from_secs(365 * 24 * 3600);

/// What to keep, and for whom.
pub struct Plan {
    pub target: Target,
    /// Paths whose changes restart the server.
    pub watch: Vec<PathBuf>,
    pub record: Option<PathBuf>,
    /// None for a single real client.
    pub sharing: Option<Sharing>,
    pub folders: Folders,
    pub secrets: Secrets,
}

/// What only a session has.
pub struct Sharing {
    /// It ends after this long without a caller. Zero for never.
    pub idle: Duration,
    /// What a legacy server is told when it asks.
    pub roots: Vec<Root>,
}

pub enum Input {
    Joined(CallerId, Caller),
    Frame(CallerId, Bytes),
    Left(CallerId),
    Restart,
    AskRevision(oneshot::Sender<Option<Revision>>),
    AwaitReady(oneshot::Sender<()>),
    /// Answer what has been asked, within a bound, and then end.
    Finish,
    Stop,
}

pub struct Keeper {
    plan: Plan,
    server: Upstream,
    watcher: Watcher,
    phase: Phase,
    callers: Callers,
    /// Frames from callers that the server cannot take yet, in their order.
    waiting: VecDeque<Waiting>,
    /// How many bytes have joined them since there were none.
    waiting_bytes: usize,
    /// The screens that have been told of broken code.
    awaiting_ready: Vec<oneshot::Sender<()>>,
    flights: Flights,
    /// The server's open requests, by the id that their caller was given.
    questions: HashMap<Id, Question>,
    /// How the first caller has shaken hands, and what the server has last said to that.
    greeting: Option<Greeting>,
    info: Option<ServerInfo>,
    /// The params of the latest `logging/setLevel`.
    log_level: Option<JsonBuf>,
    lists: Lists,
    /// Why the server has restarted, until someone is told.
    restart_cause: Option<String>,
    /// A watched file has changed, but the restart is left to the next call.
    is_outdated: bool,
    /// By when to end, once that is asked for.
    ends_by: Option<Instant>,
}

impl Keeper {
    /// `log` gets all the server's traffic. It must be called on a runtime.
    pub fn new(plan: Plan, log: impl FnMut(Entry) + 'static) -> Self {
        plan.target.register_secrets(&plan.secrets);
        let mut own_files = vec![plan.folders.state.clone(), saved_calls::DEFAULT_FILE.into()];
        own_files.extend(plan.record.clone());
        Self {
            watcher: Watcher::start(Watched {
                paths: plan.watch.clone(),
                own_files,
                target: plan.target.clone(),
                is_attended: false,
            }),
            server: Upstream::new(&plan, Box::new(log)),
            phase: Phase::unstarted(),
            callers: Callers::new(),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            awaiting_ready: Vec::new(),
            flights: Flights::new(),
            questions: HashMap::new(),
            greeting: None,
            info: None,
            log_level: None,
            lists: Lists::default(),
            restart_cause: None,
            is_outdated: false,
            ends_by: None,
            plan,
        }
    }

    /// Serves until it is told to end or has been idle, and until nothing is left of the server.
    pub async fn run(mut self, mut inputs: mpsc::Receiver<Input>) {
        while !matches!(self.phase, Phase::Ended) {
            // One client sets the server's pace. Among several, a slow one must not.
            let has_room = self.is_shared() || !self.callers.any_is_behind();
            let due = if has_room {
                self.next_due()
            } else {
                Instant::now() + POLL
            };
            tokio::select! {
                Some(input) = inputs.recv() => self.take_inputs(input, &mut inputs).await,
                incoming = self.server.next(), if has_room => self.take_incoming(incoming),
                change = self.watcher.changed() => self.take_change(change),
                () = sleep_until(due) => {}
            }
            for caller in self.callers.too_far_behind() {
                self.take_leave(caller);
            }
            self.settle();
        }
    }

    /// Admits what waits and moves on, until neither changes the phase.
    fn settle(&mut self) {
        loop {
            self.admit_waiting();
            let before = discriminant(&self.phase);
            self.move_on();
            if discriminant(&self.phase) == before {
                return;
            }
        }
    }

    /// Takes an input, and those that wait behind it.
    async fn take_inputs(&mut self, first: Input, others: &mut mpsc::Receiver<Input>) {
        self.take_input(first);
        while let Ok(next) = others.try_recv() {
            self.take_input(next);
        }
        if !self.waiting.is_empty() {
            self.watcher.catch_up().await;
        }
    }

    fn take_input(&mut self, input: Input) {
        match input {
            Input::Joined(id, caller) => self.callers.add(id, caller),
            Input::Frame(caller, frame) => self.take_frame(caller, frame),
            Input::Left(caller) => self.take_leave(caller),
            Input::Restart => self.restart("a person asked for it".into(), Duration::ZERO),
            Input::AskRevision(reply) => drop(reply.send(self.revision())),
            Input::AwaitReady(reply) => {
                self.awaiting_ready.retain(|other| !other.is_closed());
                if matches!(self.phase, Phase::Ready) {
                    let _ = reply.send(());
                } else {
                    self.awaiting_ready.push(reply);
                }
            }
            Input::Finish => self.ends_by = self.ends_by.or(Some(Instant::now() + LONGEST_WAIT)),
            Input::Stop => self.ends_by = Some(Instant::now()),
        }
    }

    /// When something is next due without any event.
    fn next_due(&self) -> Instant {
        let now = Instant::now();
        let poll =
            !self.waiting.is_empty() && (self.watcher.is_deciding() || self.server.is_clogged());
        let due = [
            self.phase.deadline(),
            self.ends_by
                .or_else(|| self.idle_end())
                .filter(|end| *end > now),
            poll.then(|| now + POLL),
        ];
        due.into_iter().flatten().min().unwrap_or(now + NEVER)
    }

    fn idle_end(&self) -> Option<Instant> {
        let idle = self.plan.sharing.as_ref()?.idle;
        if idle.is_zero() {
            return None;
        }
        self.callers.absent_since()?.checked_add(idle)
    }

    fn revision(&self) -> Option<Revision> {
        self.greeting.as_ref().map(|greeting| greeting.revision)
    }

    fn is_shared(&self) -> bool {
        self.plan.sharing.is_some()
    }

    /// Whether a real client is to be kept connected whatever becomes of the server's code.
    fn keeps_face(&self) -> bool {
        !self.is_shared() && !self.plan.watch.is_empty()
    }

    /// Whether the lists are compared from one start to the next.
    fn follows_lists(&self) -> bool {
        self.is_shared() || self.keeps_face()
    }
}
