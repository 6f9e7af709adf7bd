//! A connection as a command uses it: one step at a time, within a timeout, until a signal.

use std::collections::HashSet;
use std::time::Duration;

use super::monitor::Monitor;
use super::{Done, Printer, login, questions};
use crate::args::{Connecting, Exit, Failure};
use crate::bulk::Pool;
use crate::check::Judgments;
use crate::client::{
    Call, CallError, CallId, Command, Event, Listing, Note, Options, Outcome, Patience, Question,
    SILENCE_ADVICE, Status,
};
use crate::config::{Server, Timeouts};
use crate::protocol::{ListKind, ServerInfo};
use crate::store::Folders;
use crate::text;
use crate::traffic::Secrets;
use crate::transport::{KeptServer, Signals, TransportKind};
use crate::workbench::{Connections, Deadline, Instruction, Report, ServerId};

/// A command has one server.
const SERVER: ServerId = 0;

/// A warning that each of many calls draws is told once, and only so many different ones.
const MAX_BULK_NOTICES: usize = 10;

pub(super) struct Driver {
    pub server: Server,
    pub secrets: Secrets,
    /// The user's, or else the entry's. Zero is none.
    pub timeouts: Timeouts,
    pub monitor: Monitor,
    /// Where the server's notifications go, if they are wanted.
    pub listener: Option<Printer>,
    connections: Connections,
    signals: Signals,
    last_id: CallId,
    /// How many sampling commands are running. Meanwhile it is the server that waits.
    sampling_commands: usize,
}

impl Driver {
    /// A driver for the server that the options name. It has not connected yet.
    pub fn new(connecting: &Connecting) -> Result<Self, Failure> {
        let secrets = Secrets::of_environment();
        let server =
            connecting
                .target
                .require(&connecting.words, &Folders::of_user()?, |input| {
                    questions::config_input(input, &secrets)
                })?;
        if server.target.session().is_some() && connecting.protocol.shapes_handshake() {
            text::warn("a session has shaken hands already, so --root and --without are for start");
        }
        Self::for_server(server, connecting, secrets)
    }

    /// Turns from a session's server to a process or connection of this command's own.
    pub fn unshare(&mut self) {
        self.server.target = self.server.target.clone().unshared();
    }

    pub fn for_server(
        server: Server,
        connecting: &Connecting,
        secrets: Secrets,
    ) -> Result<Self, Failure> {
        let mut options = Options {
            attended: questions::has_terminal(),
            ..connecting
                .protocol
                .options(&connecting.target, Folders::of_user()?)?
        };
        options.roots = options.roots_or(&server.extras.roots);
        if let Some(warning) = connecting.target.unused_for(&server.target) {
            text::warn(warning);
        }
        Ok(Self {
            connections: Connections::new(options, secrets.clone(), connecting.record.as_deref())?,
            monitor: Monitor::new(secrets.clone(), connecting.verbose),
            signals: Signals::catch_with_deadline()?,
            timeouts: server.extras.timeouts.unless(connecting.timeout),
            listener: None,
            last_id: 0,
            sampling_commands: 0,
            server,
            secrets,
        })
    }

    /// What the next connection is opened with.
    pub fn options(&mut self) -> &mut Options {
        &mut self.connections.options
    }

    /// Connects and does `work`. However that ends, the server is stopped before this returns.
    pub async fn run(
        mut self,
        work: impl AsyncFnOnce(&mut Self, ServerInfo, TransportKind) -> Done,
    ) -> Done {
        let ended = match self.connect().await {
            Ok((info, transport)) => work(&mut self, info, transport).await,
            Err(failure) => Err(failure),
        };
        self.finish(ended).await.map(drop)
    }

    /// Stops the server, and gives the judgments that the monitor has kept.
    pub async fn finish(mut self, ended: Done) -> Result<Vec<Judgments>, Failure> {
        self.disconnect().await;
        for judgments in self.connections.finish_checking() {
            self.monitor.take_judgments(judgments);
        }
        let recorded = self.connections.finish_recording();
        if let Err(mut failure) = ended {
            // Only now has the last of a traceback come.
            if failure.exit == Exit::ServerError {
                failure.message += &self.monitor.output();
            }
            if let Err(error) = &recorded {
                self.monitor.recording_stopped(error);
            }
            return Err(failure.exit.with(self.secrets.mask_text(&failure.message)));
        }
        recorded?;
        Ok(self.monitor.kept.unwrap_or_default())
    }

    pub async fn connect(&mut self) -> Result<(ServerInfo, TransportKind), Failure> {
        self.connections
            .carry_out(Instruction::Connect(SERVER, self.server.target.clone()));
        self.wait_until_ready().await
    }

    /// Has `work` make many calls on connections that it opens itself, until it ends or a signal comes.
    pub async fn in_bulk(&mut self, work: impl AsyncFnOnce(&mut Pool<'_>) -> Done) -> Done {
        let browser = self.connections.options.browser.clone();
        let mut told = HashSet::new();
        let front_end = |report: &Report| {
            self.monitor.take(report);
            match report {
                Report::Event(_, Event::Login(step)) => {
                    login::show(step.clone(), browser.as_deref(), &self.secrets)
                }
                Report::Event(_, Event::Notice(notice))
                    if told.len() < MAX_BULK_NOTICES && told.insert(notice.clone()) =>
                {
                    self.monitor.warn(notice);
                }
                _ => {}
            }
        };
        let target = self.server.target.clone();
        let mut pool = Pool::new(
            &mut self.connections,
            target,
            self.secrets.clone(),
            self.timeouts,
            front_end,
        );
        tokio::select! {
            ended = work(&mut pool) => ended,
            signal = self.signals.next() => Err(Exit::Signal(signal).with("")),
        }
    }

    /// Lists and probes the server, and hands `take` every event until that has ended.
    pub async fn examine(&mut self, patience: Patience, mut take: impl FnMut(Event)) -> Done {
        let target = self.server.target.clone();
        let manner = self.options().manner();
        self.connections
            .carry_out(Instruction::Examine(SERVER, target, manner, patience));
        let is_end = |event: &Event| matches!(event, Event::Examined(Note::Ended(_)));
        let has_ended = self.wait_for_handshake(|event| {
            let has_ended = is_end(&event);
            let is_ready = matches!(event, Event::Status(Status::Ready(..)));
            take(event);
            (is_ready || has_ended).then_some(has_ended)
        });
        if has_ended.await? {
            return Ok(());
        }
        // From here on the examination keeps its own time.
        let ended = self.wait_within(Duration::ZERO, "", |event| {
            let has_ended = is_end(&event);
            take(event);
            has_ended.then_some(())
        });
        ended.await
    }

    pub async fn wait_until_ready(&mut self) -> Result<(ServerInfo, TransportKind), Failure> {
        let ready = self.wait_for_handshake(|event| match event {
            Event::Status(Status::Ready(info, transport)) => Some((info, transport)),
            _ => None,
        });
        ready.await
    }

    async fn wait_for_handshake<T>(
        &mut self,
        pick: impl FnMut(Event) -> Option<T>,
    ) -> Result<T, Failure> {
        let ready = self.wait_within(self.timeouts.for_start(), "the handshake", pick);
        ready.await.map_err(|mut failure| {
            if failure.exit == Exit::TimedOut {
                failure.message += &self.monitor.output();
                failure.message += &format!("\n{SILENCE_ADVICE}");
            }
            failure
        })
    }

    pub async fn disconnect(&mut self) {
        self.monitor.clear_bar();
        self.connections
            .close(|report| self.monitor.take(&report))
            .await;
    }

    pub fn send(&mut self, command: Command) {
        self.connections
            .carry_out(Instruction::Send(SERVER, command));
    }

    pub async fn list(&mut self, kind: ListKind) -> Result<Result<Listing, CallError>, Failure> {
        self.send(Command::Load(kind));
        self.wait(kind.method(), |event| match event {
            Event::Listed(listed, listing) if listed == kind => Some(listing),
            _ => None,
        })
        .await
    }

    pub fn start(&mut self, call: Call) -> CallId {
        self.last_id += 1;
        self.send(Command::Call(self.last_id, call));
        self.last_id
    }

    pub async fn call(&mut self, call: Call) -> Result<(Outcome, Duration), Failure> {
        let method = call.method.clone();
        let id = self.start(call);
        let finished = self.wait(&method, |event| match event {
            Event::Finished(finished, outcome, elapsed) if finished == id => {
                Some((outcome, elapsed))
            }
            _ => None,
        });
        finished
            .await
            .inspect_err(|_| self.send(Command::Cancel(id)))
    }

    /// Handles events until `pick` takes one. `awaited` names that in the message of a timeout.
    pub async fn wait<T>(
        &mut self,
        awaited: &str,
        pick: impl FnMut(Event) -> Option<T>,
    ) -> Result<T, Failure> {
        self.wait_within(self.timeouts.for_request(), awaited, pick)
            .await
    }

    async fn wait_within<T>(
        &mut self,
        timeout: Duration,
        awaited: &str,
        mut pick: impl FnMut(Event) -> Option<T>,
    ) -> Result<T, Failure> {
        let mut deadline = Deadline::new(timeout);
        loop {
            let report = tokio::select! {
                biased;
                signal = self.signals.next() => return Err(Exit::Signal(signal).with("")),
                limit = deadline.passed() => return Err(self.timed_out(limit, awaited)),
                report = self.connections.next() => report,
            };
            self.monitor.take(&report);
            if let Report::Event(_, event) = report
                && let Some(event) = self.handle(event, &mut deadline).await?
                && let Some(picked) = pick(event)
            {
                self.monitor.clear_bar();
                return Ok(picked);
            }
        }
    }

    fn timed_out(&self, limit: Duration, awaited: &str) -> Failure {
        let awaited = if self.sampling_commands > 0 {
            "the sampling command"
        } else {
            awaited
        };
        let waited = text::duration(limit);
        let mut message =
            format!("timed out after {waited} waiting for {awaited}; --timeout sets the limit");
        if let Some(KeptServer { name, .. }) = self.server.target.session() {
            message += &format!(
                "\nan earlier call may have left the server stuck; a save under --watch restarts it, and mcp-tui stop {name} ends it"
            );
        }
        Exit::TimedOut.with(message)
    }

    /// Deals with an event that concerns every command alike, and gives any other back.
    async fn handle(
        &mut self,
        event: Event,
        deadline: &mut Deadline,
    ) -> Result<Option<Event>, Failure> {
        match event {
            Event::Traffic(batch) => {
                if let Some(printer) = &self.listener {
                    printer.notifications(&batch.entries).await?;
                }
            }
            Event::Status(Status::Down { fault, redial_in }) => {
                let wait = text::duration(redial_in.ok_or_else(|| fault.clone())?);
                let cause = fault.to_string();
                self.warn(&format!(
                    "{}; redialling in {wait}",
                    text::first_line(&cause)
                ));
            }
            Event::Progress(_, progress) => {
                deadline.renew();
                self.monitor.show_bar(&progress.bar(20));
            }
            Event::Task(_, state) => {
                deadline.renew_after(state.poll_interval);
                self.monitor.show_bar(&state.to_string());
            }
            Event::SamplingCommand { is_running } => {
                deadline.renew();
                let change = if is_running { 1 } else { -1 };
                self.sampling_commands = self.sampling_commands.saturating_add_signed(change);
            }
            Event::Examined(Note::Trying(probe)) => {
                self.monitor.show_bar(&format!("trying {probe}"))
            }
            Event::Notice(notice) => self.warn(&notice),
            Event::Login(step) => {
                let options = &self.connections.options;
                deadline.take_login(&step, options.attended);
                login::show(step, options.browser.as_deref(), &self.secrets);
            }
            Event::Question(question) => {
                deadline.hold();
                self.ask(question).await?;
                deadline.resume();
            }
            other => return Ok(Some(other)),
        }
        Ok(None)
    }

    async fn ask(&mut self, question: Question) -> Done {
        self.monitor.clear_bar();
        let asker = self
            .server
            .name
            .clone()
            .unwrap_or_else(|| self.server.target.label());
        let browser = self.connections.options.browser.as_deref();
        // An agent's shell can have a terminal with nobody at it.
        let is_shared = self.server.target.session().is_some();
        let patience = Deadline::new(if is_shared {
            self.timeouts.for_request()
        } else {
            Duration::ZERO
        });
        tokio::select! {
            () = questions::ask(question, &asker, browser, &self.secrets) => Ok(()),
            waited = patience.passed() => {
                text::say(&format!("\nnobody answered within {}", text::duration(waited)));
                Ok(())
            }
            signal = self.signals.next() => Err(Exit::Signal(signal).with("")),
        }
    }

    pub fn warn(&mut self, warning: &str) {
        self.monitor.warn(warning);
    }
}
