//! The connections that many calls are made on.

use std::sync::Arc;
use std::time::Duration;

use crate::client::{CallError, Caller, Command, ElicitPolicy, Event, Status};
use crate::config::Timeouts;
use crate::protocol::{Item, ListKind};
use crate::text;
use crate::traffic::Secrets;
use crate::transport::{Fault, Target};
use crate::workbench::{Connections, Deadline, Instruction, Report, ServerId};

pub struct Pool<'a> {
    connections: &'a mut Connections,
    target: Target,
    pub secrets: Secrets,
    /// How long a handshake or a list may take. Zero for no limit.
    patience: Duration,
    /// It sees every report, and takes those of logins and notices.
    front_end: Box<dyn FnMut(&Report) + 'a>,
    size: ServerId,
}

impl<'a> Pool<'a> {
    /// Such calls may harm a server, so a session's is not used.
    pub fn new(
        connections: &'a mut Connections,
        target: Target,
        secrets: Secrets,
        timeouts: Timeouts,
        front_end: impl FnMut(&Report) + 'a,
    ) -> Self {
        connections.checks = false;
        let options = &mut connections.options;
        if options.elicit == ElicitPolicy::Ask {
            options.elicit = ElicitPolicy::Decline;
        }
        // A limit that suits one of many calls may be far too short for a start.
        let patience = match timeouts.for_start() {
            Duration::ZERO => Duration::ZERO,
            given => given.max(Timeouts::USUAL),
        };
        Self {
            connections,
            target: target.unshared(),
            secrets,
            patience,
            front_end: Box::new(front_end),
            size: 0,
        }
    }

    pub fn size(&self) -> ServerId {
        self.size
    }

    /// Opens connections until there are this many. `see` gets their events meanwhile.
    pub async fn grow(&mut self, size: ServerId, mut see: impl FnMut(&Event)) -> Result<(), Fault> {
        // The first goes alone, since it may have to log in for all.
        for wanted in [size.min(1), size] {
            let opening = self.size..wanted;
            for id in opening.clone() {
                self.connections
                    .carry_out(Instruction::Connect(id, self.target.clone()));
            }
            self.size = self.size.max(wanted);
            for _ in opening {
                self.wait_until_ready(&mut see).await?;
            }
        }
        Ok(())
    }

    /// Starts the first connection's server anew, or dials it again.
    pub async fn restart(&mut self, mut see: impl FnMut(&Event)) -> Result<(), Fault> {
        self.send(0, Command::Restart);
        // How the old one has ended is still to be reported.
        let is_connecting =
            |event| matches!(event, Event::Status(Status::Connecting)).then_some(());
        self.wait("the restart", &mut see, is_connecting).await?;
        self.wait_until_ready(&mut see).await
    }

    async fn wait_until_ready(&mut self, see: &mut impl FnMut(&Event)) -> Result<(), Fault> {
        let outcome = |event| match event {
            Event::Status(Status::Ready(..)) => Some(Ok(())),
            Event::Status(Status::Down { fault, .. }) => Some(Err(fault)),
            _ => None,
        };
        self.wait("the handshake", see, outcome).await?
    }

    /// The tools, as one connection lists them.
    pub async fn tools(
        &mut self,
        id: ServerId,
        mut see: impl FnMut(&Event),
    ) -> Result<Arc<[Item]>, CallError> {
        self.send(id, Command::Load(ListKind::Tools));
        let listed = |event| match event {
            Event::Listed(ListKind::Tools, listing) => Some(listing),
            _ => None,
        };
        Ok(self
            .wait("the list of tools", &mut see, listed)
            .await??
            .items)
    }

    /// What makes calls on one connection with the least work of ours.
    pub async fn caller(&mut self, id: ServerId) -> Result<Caller, Fault> {
        self.send(id, Command::Lend);
        let lent = |event| match event {
            Event::Lent(caller) => Some(Ok(caller)),
            Event::Status(Status::Down { fault, .. }) => Some(Err(fault)),
            _ => None,
        };
        self.wait("the connection", &mut |_| {}, lent).await?
    }

    async fn wait<T>(
        &mut self,
        awaited: &str,
        see: &mut impl FnMut(&Event),
        pick: impl Fn(Event) -> Option<T>,
    ) -> Result<T, Fault> {
        let mut deadline = Deadline::new(self.patience);
        loop {
            let (_, event) = tokio::select! {
                next = self.next() => next,
                limit = deadline.passed() => {
                    let waited = text::duration(limit);
                    return Err(Fault::Unreachable(format!("timed out after {waited} waiting for {awaited}")));
                }
            };
            if let Event::Login(step) = &event {
                deadline.take_login(step, self.connections.options.attended);
            }
            see(&event);
            if let Some(picked) = pick(event) {
                return Ok(picked);
            }
        }
    }

    pub fn send(&mut self, id: ServerId, command: Command) {
        self.connections.carry_out(Instruction::Send(id, command));
    }

    /// The wait can be interrupted without losing an event.
    pub async fn next(&mut self) -> (ServerId, Event) {
        loop {
            let report = self.connections.next().await;
            if let Some(event) = self.pass_on(report) {
                return event;
            }
        }
    }

    fn pass_on(&mut self, report: Report) -> Option<(ServerId, Event)> {
        (self.front_end)(&report);
        match report {
            Report::Event(id, event) => Some((id, event)),
            _ => None,
        }
    }
}
