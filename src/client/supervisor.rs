//! A connection's life: connect, serve commands, and start again when told to or when a remote link
//! drops.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::context::Context;
use super::events::Feeds;
use super::session::Session;
use super::{CallError, CallId, Caller, Command, Event, Status, handshake};
use crate::json::JsonBuf;
use crate::protocol::{ListKind, method};
use crate::runtime;
use crate::text;
use crate::traffic::Happening;
use crate::transport::Fault;
use crate::watch::{Change, Watched, Watcher};

const FIRST_REDIAL: Duration = Duration::from_millis(500);
const LONGEST_REDIAL: Duration = Duration::from_secs(15);
/// On a restart the person is waiting, so the old process gets only a moment before SIGTERM.
const RESTART_GRACE: Duration = Duration::from_millis(30);

/// How long a remote server has to restart by itself after a watched file has changed.
const OWN_RESTART: Duration = Duration::from_secs(1);

/// Why a phase of the connection ended.
enum Turn {
    Restart,
    /// A watched file has changed.
    Changed,
    /// A remote server has begun to restart by itself.
    Restarting,
    Down(Fault),
    LogIn,
    LogOut,
    Close,
}

struct Supervisor {
    context: Arc<Context>,
    commands: mpsc::UnboundedReceiver<Command>,
    watcher: Watcher,
    feeds: Feeds,
    /// Commands that came while connecting.
    deferred: Vec<Command>,
    /// How long to wait before redialling, once there has been a connection to lose.
    redial_in: Option<Duration>,
}

/// What runs on one session. Dropping a sender stops its task in good order.
#[derive(Default)]
struct Work {
    calls: JoinSet<CallId>,
    cancels: HashMap<CallId, oneshot::Sender<()>>,
    background: JoinSet<()>,
    subscriptions: HashMap<String, oneshot::Sender<()>>,
}

pub(super) async fn run(context: Arc<Context>, commands: mpsc::UnboundedReceiver<Command>) {
    let watcher = Watcher::start(Watched {
        paths: context.options.watch.clone(),
        own_files: context.options.unwatched.clone(),
        target: context.target.clone(),
        is_attended: true,
    });
    let mut supervisor = Supervisor {
        context,
        commands,
        watcher,
        feeds: Feeds::default(),
        deferred: Vec::new(),
        redial_in: None,
    };
    let mut turn = Turn::Restart;
    loop {
        turn = match turn {
            Turn::Restart | Turn::Changed | Turn::Restarting => supervisor.connect().await,
            Turn::Down(fault) => supervisor.rest(fault).await,
            Turn::LogIn => supervisor.log_in().await,
            Turn::LogOut => {
                supervisor.context.log_out().await;
                Turn::Down(Fault::Closed)
            }
            Turn::Close => break,
        };
    }
    supervisor
        .context
        .hang_up(supervisor.context.options.exit_grace)
        .await;
    supervisor
        .context
        .note(Happening::Closed, "mcp-tui ended the connection");
}

impl Supervisor {
    /// The next command that needs a session, or else why this phase is over.
    async fn next(&mut self) -> Result<Command, Turn> {
        let command = loop {
            tokio::select! {
                command = self.commands.recv() => match command.ok_or(Turn::Close)? {
                    Command::Call(id, call) if let Some(delivery) = call.delivery => {
                        self.feeds.start(self.context.clone(), id, call, delivery);
                    }
                    command => break command,
                },
                change = self.watcher.changed() => self.on_change(change)?,
            }
        };
        match &command {
            Command::Restart => {
                self.context.ask_for_restart();
                self.watcher.resume();
                self.context.probes.forget();
                self.context.emit(Event::WatchPaused(false));
                return Err(Turn::Restart);
            }
            Command::Cancel(id) => self.feeds.stop(*id),
            Command::Disconnect => return Err(Turn::Down(Fault::Closed)),
            Command::LogIn => return Err(Turn::LogIn),
            Command::LogOut => return Err(Turn::LogOut),
            Command::AssumePkce if let Some(oauth) = &self.context.oauth => oauth.assume_pkce(),
            Command::Subscribe(uri, wanted) => {
                let mut subscribed = self.context.subscribed.lock();
                subscribed.retain(|other| other != uri);
                if *wanted {
                    subscribed.push(uri.clone());
                }
            }
            Command::Warn(warning) => self.context.warn(warning.clone()),
            Command::SetLogLevel(level) => *self.context.log_level.lock() = *level,
            Command::SetRoots(roots) => self.context.roots.lock().clone_from(roots),
            _ => {}
        }
        Ok(command)
    }

    /// Logs what the watcher reports. A changed file ends the phase.
    fn on_change(&self, change: Change) -> Result<(), Turn> {
        match change {
            Change::Restart(path) => {
                let note = format!("{} changed", text::path(&path));
                self.context.note(Happening::Note, &note);
                return Err(Turn::Changed);
            }
            Change::Paused(path) => {
                self.context.warn(format!(
                    "watching is paused: {} changes after every restart; have git ignore it, then restart the server",
                    text::path(&path)
                ));
                self.context.emit(Event::WatchPaused(true));
            }
            Change::Failed(error) => self
                .context
                .warn(format!("cannot watch for changes: {error}")),
        }
        Ok(())
    }

    async fn connect(&mut self) -> Turn {
        let context = self.context.clone();
        context.emit(Event::Status(Status::Connecting));
        let opening = async {
            context.hang_up(RESTART_GRACE).await;
            handshake::connect(&context).await
        };
        let opened = match self.deferring(opening).await {
            Ok(opened) => opened,
            Err(turn) => return turn,
        };
        self.watcher.start_ended();
        match opened {
            Ok((peer, info)) => self.serve(Arc::new(Session::new(peer, info))).await,
            Err(fault) => Turn::Down(fault),
        }
    }

    async fn log_in(&mut self) -> Turn {
        let context = self.context.clone();
        context.emit(Event::Status(Status::Connecting));
        match self.deferring(context.log_in()).await {
            Ok(Ok(())) => Turn::Restart,
            Ok(Err(fault)) => Turn::Down(fault),
            Err(turn) => turn,
        }
    }

    /// Does work during which there is no session, unless a command ends it first.
    async fn deferring<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Turn> {
        let mut work = Box::pin(work);
        loop {
            tokio::select! {
                done = &mut work => return Ok(done),
                next = self.next() => self.defer(next?),
            }
        }
    }

    /// Keeps a command until there is a session. A call that is cancelled meanwhile ends at once,
    /// and is never sent.
    fn defer(&mut self, command: Command) {
        match command {
            Command::Call(..) | Command::Lend | Command::Load(_) | Command::SendRaw(_) => {
                self.deferred.push(command)
            }
            Command::Cancel(id) => {
                let is_it =
                    |command: &Command| matches!(command, Command::Call(other, _) if *other == id);
                if let Some(at) = self.deferred.iter().position(is_it) {
                    let call = self.deferred.remove(at);
                    self.fail(call, &CallError::Cancelled);
                }
            }
            _ => {}
        }
    }

    async fn serve(&mut self, session: Arc<Session>) -> Turn {
        let context = self.context.clone();
        let info = &session.info;
        context.note(
            Happening::Connected,
            &format!("{}, {}", info.label(), info.revision),
        );
        context.emit(Event::Status(Status::Ready(
            info.clone(),
            session.peer.kind,
        )));
        let stays = context.options.stays();
        self.redial_in = (stays && context.target.remote().is_some()).then_some(FIRST_REDIAL);
        let mut work = Work::default();
        // The listen goes first, so that no change falls between a list and it.
        if stays {
            work.background
                .spawn(session.clone().listen_for_list_changes());
        }
        // A screen reloads lists unasked, which a server without an extension must not notice.
        let is_kept =
            |kind: &ListKind| !context.options.live || !kind.is_extension() || info.offers(*kind);
        for kind in ListKind::all().filter(is_kept) {
            work.background.spawn(session.clone().keep_listing(kind));
        }
        self.set_up(&session, &mut work);
        self.feeds.move_to(session.clone());
        for command in self.deferred.drain(..) {
            work.apply_in_order(&session, command).await;
        }
        let turn = match self.attend(&session, &mut work).await {
            Turn::Restarting => self.make_way(&session, &mut work).await,
            turn => turn,
        };
        if matches!(turn, Turn::Close) {
            self.feeds.stop_all().await;
        }
        self.feeds.suspend().await;
        work.cancels.clear();
        while work.calls.join_next().await.is_some() {}
        work.background.shutdown().await;
        turn
    }

    /// Carries out commands until the session is to end.
    async fn attend(&mut self, session: &Arc<Session>, work: &mut Work) -> Turn {
        let is_remote = self.context.target.remote().is_some();
        let mut redial_at = None;
        loop {
            tokio::select! {
                fault = session.peer.lost() => return Turn::Down(fault),
                () = session.peer.restarting() => return Turn::Restarting,
                () = runtime::reach(redial_at) => return Turn::Changed,
                () = session.renewed.notified() => {
                    self.set_up(session, work);
                    let has_restarted = self.context.forgetting.lock().suggests_restart();
                    self.context.emit(if has_restarted { Event::Restarted } else { Event::MayHaveRestarted });
                }
                next = self.next() => match next {
                    Ok(command) => work.apply_in_order(session, command).await,
                    // Redialling at once would reach the old code.
                    Err(Turn::Changed) if is_remote => {
                        redial_at.get_or_insert(Instant::now() + OWN_RESTART);
                    }
                    Err(turn) => return turn,
                },
            }
        }
    }

    /// Lets go of the streams that a restarting server waits for, and lets it finish its calls.
    async fn make_way(&mut self, session: &Arc<Session>, work: &mut Work) -> Turn {
        self.context
            .note(Happening::Note, "the server is restarting");
        self.context.emit(Event::Status(Status::Connecting));
        work.background.shutdown().await;
        self.feeds.suspend().await;
        while !work.calls.is_empty() {
            tokio::select! {
                _ = work.calls.join_next() => {}
                next = self.next() => match next {
                    Ok(Command::Cancel(id)) if work.cancels.contains_key(&id) => {
                        work.apply(session, Command::Cancel(id));
                    }
                    Ok(command) => self.defer(command),
                    Err(Turn::Changed) => {}
                    Err(turn) => return turn,
                },
            }
        }
        Turn::Restart
    }

    /// Tells a new session what the user has asked for.
    fn set_up(&self, session: &Arc<Session>, work: &mut Work) {
        session.announce_log_level();
        session.peer.reload_lists(|kind| session.info.offers(kind));
        // The server has forgotten the old ones, so there is nothing to unsubscribe from.
        for (_, stop) in work.subscriptions.drain() {
            let _ = stop.send(());
        }
        let subscribed = self.context.subscribed.lock().clone();
        for uri in subscribed {
            work.apply(session, Command::Subscribe(uri, true));
        }
    }

    async fn rest(&mut self, mut fault: Fault) -> Turn {
        let context = self.context.clone();
        if fault == Fault::SessionExpired {
            fault = context
                .forgetting
                .lock()
                .note_lost_session()
                .err()
                .unwrap_or(fault);
        }
        let is_transient =
            fault.is_passing() || matches!(fault, Fault::Unreachable(_) | Fault::SessionExpired);
        let redial_in = if is_transient { self.redial_in } else { None };
        self.redial_in = redial_in.map(|wait| (wait * 2).min(LONGEST_REDIAL));
        let redial_in = redial_in.map(|wait| wait.max(fault.asked_wait()));
        context.hang_up(RESTART_GRACE).await;
        let happening = match fault {
            Fault::Closed => Happening::Closed,
            _ => Happening::Lost,
        };
        context.note(happening, &fault.to_string());
        context.emit(Event::Status(Status::Down {
            fault: fault.clone(),
            redial_in,
        }));
        let mut recovery = std::pin::pin!(async {
            match context.target.session() {
                Some(kept) if context.options.stays() => kept.recovers().await,
                _ => false,
            }
        });
        let mut may_recover = matches!(fault, Fault::Exited(_));
        let error = CallError::Transport(fault);
        for command in std::mem::take(&mut self.deferred) {
            self.fail(command, &error);
        }
        let mut pause = std::pin::pin!(tokio::time::sleep(redial_in.unwrap_or(Duration::MAX)));
        loop {
            tokio::select! {
                () = &mut pause => return Turn::Restart,
                has_recovered = &mut recovery, if may_recover => {
                    if has_recovered {
                        return Turn::Restart;
                    }
                    may_recover = false;
                }
                next = self.next() => match next {
                    Ok(command) => self.fail(command, &error),
                    Err(turn) => return turn,
                },
            }
        }
    }

    fn fail(&self, command: Command, error: &CallError) {
        match command {
            Command::Call(id, _) => {
                self.context
                    .emit(Event::Finished(id, Err(error.clone()), Duration::ZERO))
            }
            Command::Load(kind) => self.context.emit(Event::Listed(kind, Err(error.clone()))),
            Command::SendRaw(_) => self.context.emit(Event::Notice(
                "not sent: the server is not connected".into(),
            )),
            _ => {}
        }
    }
}

impl Work {
    /// Lets a command's task begin before the next command, where tokio would run the newest first.
    async fn apply_in_order(&mut self, session: &Arc<Session>, command: Command) {
        self.apply(session, command);
        tokio::task::yield_now().await;
    }

    fn apply(&mut self, session: &Arc<Session>, command: Command) {
        match command {
            Command::Call(id, call) => {
                while let Some(Ok(finished)) = self.calls.try_join_next() {
                    self.cancels.remove(&finished);
                }
                let (cancel, cancelled) = oneshot::channel();
                self.cancels.insert(id, cancel);
                self.calls
                    .spawn(session.clone().run_call(id, call, cancelled));
            }
            Command::Cancel(id) => drop(self.cancels.remove(&id)),
            Command::Lend => session.context.emit(Event::Lent(Caller(session.clone()))),
            Command::Load(kind) => session.peer.stale[kind].notify_one(),
            Command::Subscribe(uri, true) => {
                let (stop, stopped) = oneshot::channel();
                self.subscriptions.insert(uri.clone(), stop);
                self.background
                    .spawn(session.clone().hold_subscription(uri, stopped));
            }
            Command::Subscribe(uri, false) => drop(self.subscriptions.remove(&uri)),
            Command::SetLogLevel(_) => session.announce_log_level(),
            Command::SetRoots(_)
                if !session.is_modern()
                    && session.context.options.declares(super::Capability::Roots) =>
            {
                session
                    .peer
                    .notify(method::ROOTS_CHANGED, JsonBuf::default());
            }
            Command::SendRaw(frame) => session.peer.send(frame, &[]),
            Command::SetRoots(_)
            | Command::Warn(_)
            | Command::Restart
            | Command::Disconnect
            | Command::AssumePkce
            | Command::LogIn
            | Command::LogOut => {}
        }
    }
}
