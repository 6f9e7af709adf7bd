//! Why a call has no result.

use std::time::Duration;

use crate::json::{JsonBuf, SyntaxError};
use crate::protocol::skills::Mismatch;
use crate::protocol::{ListKind, RpcError, TaskStatus};
use crate::text;
use crate::transport::Fault;

pub type Outcome = Result<JsonBuf, CallError>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CallError {
    #[error("{0}")]
    Server(RpcError),
    #[error(transparent)]
    Transport(#[from] Fault),
    #[error(transparent)]
    Stopped(#[from] Stop),
    #[error("cancelled")]
    Cancelled,
}

/// Why the client went no further with a request.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("the server's answer has neither a result nor an error")]
    EmptyAnswer,
    #[error("the server's answer is not JSON: {0}")]
    NotJson(SyntaxError),
    #[error("the answer to {} has no array named {}", .0.method(), .0.field())]
    NoItems(ListKind),
    #[error("the result is invalid: its resultType {0} is unknown")]
    UnknownResultKind(JsonBuf),
    #[error("{tool} cannot be called over HTTP: {reason}")]
    NotOverHttp { tool: String, reason: String },
    #[error("stopped after {0} rounds of input_required that needed no person")]
    TooManyRounds(usize),
    #[error("stopped at the server's {method}: {}", .refusal.0.get("message").text())]
    InputRefused { method: String, refusal: RpcError },
    #[error("the task ended as \"{0}\", with no result")]
    TaskWithoutOutcome(TaskStatus),
    #[error("the server answered with HTTP status {0}")]
    Refused(i64),
    #[error("the server ended it")]
    ListenEnded,
    #[error("the server did not grant it")]
    NotSubscribed,
    #[error(
        "another request had the same id at the same time, so its answer cannot be told; the log has both"
    )]
    AmbiguousId,
    #[error("{uri} is not what its skill promises: {mismatch}")]
    Unverified { uri: String, mismatch: Mismatch },
    #[error("the server has sent nothing for the subscription in {}", text::duration(*.0))]
    Silent(Duration),
    #[error("the server has ended the subscription with {0}")]
    Terminated(RpcError),
    #[error("this result is no longer kept, to stay within the memory limit")]
    NotKept,
}

impl CallError {
    /// The error object that the server sent, with whatever HTTP status.
    pub fn rpc(&self) -> Option<&RpcError> {
        match self {
            Self::Server(error)
            | Self::Transport(Fault::Status {
                error: Some(error), ..
            }) => Some(error),
            _ => None,
        }
    }

    /// Whether the whole connection has gone, and not just this request.
    pub(super) fn is_disconnection(&self) -> bool {
        matches!(
            self,
            Self::Transport(Fault::Closed | Fault::Exited(_) | Fault::Unreachable(_))
        )
    }
}
