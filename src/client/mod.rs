//! The connection manager. A front end sends [`Command`]s to a [`Connection`] and reads [`Event`]s;
//! the two eras of the protocol differ only in here.

mod answers;
mod calls;
mod context;
mod error;
mod event;
mod events;
mod examination;
mod forgetting;
mod handshake;
mod lists;
mod observer;
mod options;
mod peer;
mod session;
mod skills;
mod subscriptions;
mod supervisor;
mod tasks;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use answers::{Question, QuestionKind, elicitation_answer, sampling_answer};
use bytes::Bytes;
pub use calls::Caller;
pub use error::{CallError, Outcome, Stop};
pub use event::{Batch, Call, CallId, Event, Events, Listing, Progress, Status, channel};
pub use events::Arrival;
pub use examination::{Note, Patience, Unfinished};
pub use handshake::SILENCE_ADVICE;
pub use lists::Pages;
pub use observer::{FIRST_OBSERVED_CALL, Observer};
pub use options::{Capability, ElicitPolicy, Manner, Options, ProtocolChoice, Root};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use self::context::Context;
use crate::protocol::{ListKind, LogLevel};
use crate::traffic::ConnectionId;
use crate::transport::Target;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Starts a call. One that is given while connecting waits for the connection.
    Call(CallId, Call),
    Cancel(CallId),
    /// Asks for an [`Event::Lent`].
    Lend,
    Load(ListKind),
    /// Subscribes to a resource or, with false, stops. A subscription outlives a restart, unless it
    /// was refused.
    Subscribe(String, bool),
    SetLogLevel(LogLevel),
    SetRoots(Vec<Root>),
    /// Sends bytes as they are, and awaits no answer.
    SendRaw(Bytes),
    /// Puts a warning in the connection's log.
    Warn(String),
    Restart,
    /// Lets later logins go on with an issuer that does not advertise PKCE.
    AssumePkce,
    /// Logs in anew though the server has not asked, and connects again.
    LogIn,
    /// Disconnects, forgets the login and revokes it.
    LogOut,
    /// Ends the connection until the next restart.
    Disconnect,
}

/// One server, run by a task of its own.
pub struct Connection {
    commands: mpsc::UnboundedSender<Command>,
    task: JoinHandle<()>,
}

impl Connection {
    /// Starts connecting. It must be called on a runtime.
    pub fn open(id: ConnectionId, target: Target, options: Options, events: Events) -> Self {
        Self::run(Context::new(id, target, options, events))
    }

    /// Starts to list and probe a server. It takes no commands, and ends with [`Note::Ended`].
    pub fn examine(
        id: ConnectionId,
        target: Target,
        options: Options,
        patience: Patience,
        events: Events,
    ) -> Self {
        let (commands, queue) = mpsc::unbounded_channel();
        let examiner = examination::Examiner::new(id, target, options, patience, events);
        Self {
            commands,
            task: tokio::spawn(examiner.run(queue)),
        }
    }

    /// Closes this connection, and opens another once nothing is left of it.
    pub fn replace(
        self,
        id: ConnectionId,
        target: Target,
        options: Options,
        events: Events,
    ) -> Self {
        let context = Arc::new(Context::new(id, target, options, events));
        let (commands, queue) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            self.close().await;
            supervisor::run(context, queue).await;
        });
        Self { commands, task }
    }

    fn run(context: Context) -> Self {
        let (commands, queue) = mpsc::unbounded_channel();
        Self {
            commands,
            task: tokio::spawn(supervisor::run(Arc::new(context), queue)),
        }
    }

    pub fn send(&self, command: Command) {
        // The task outlives this handle.
        let _ = self.commands.send(command);
    }

    /// Cancels what is running and waits until nothing is left of the server. Its events must be
    /// read meanwhile.
    pub async fn close(self) {
        drop(self.commands);
        let _ = self.task.await;
    }
}
