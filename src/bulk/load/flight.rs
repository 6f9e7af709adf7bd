//! One call of a load, from when it is sent until it has landed.

use std::pin::Pin;
use std::time::Duration;

use tokio::time::{Instant, Sleep};

use super::work::User;
use crate::client::{Call, CallError, CallId, Caller};
use crate::workbench::flow::Answered;

pub(super) type Timer = Pin<Box<Sleep>>;
pub(super) type Landed = (Box<Flight>, Answered);

pub(super) struct Flight {
    pub id: CallId,
    pub call: Call,
    pub user: User,
    pub sent: Instant,
    /// How long it was due before it could be sent.
    pub queued: Duration,
    pub timeout: Timer,
}

impl Flight {
    pub fn caller<'a>(&self, callers: &'a [Caller]) -> &'a Caller {
        &callers[usize::from(self.user.connection)]
    }

    pub async fn fly(mut self: Box<Self>, callers: &[Caller]) -> Landed {
        let outcome = tokio::select! {
            biased;
            outcome = self.caller(callers).call(self.id, &self.call) => outcome,
            () = &mut self.timeout => Err(CallError::Cancelled),
        };
        let elapsed = self.sent.elapsed();
        (self, Answered { outcome, elapsed })
    }
}
