//! How a run ends.

use std::process::ExitCode;

use crate::client::{CallError, Unfinished};
use crate::config::sessions::SessionError;
use crate::store::FileError;
use crate::text;
use crate::transport::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Local,
    Usage,
    Unauthorized,
    Unreachable,
    TimedOut,
    ServerError,
    Unmet,
    /// Ended by the signal with this number.
    Signal(u8),
    /// The status of the command that a tap relayed.
    Relayed(u8),
    /// Whoever read our output has had enough.
    ClosedPipe,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::ClosedPipe => 0,
            Self::Local => 1,
            Self::Usage => 2,
            Self::Unauthorized => 3,
            Self::Unreachable | Self::TimedOut => 4,
            Self::ServerError => 5,
            Self::Unmet => 6,
            Self::Signal(number) => 128 + number,
            Self::Relayed(status) => status,
        }
    }

    pub fn with(self, message: impl ToString) -> Failure {
        Failure {
            exit: self,
            message: message.to_string(),
        }
    }
}

/// An exit code, and what to say on stderr unless all has been said.
#[derive(Clone, Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    /// Says what is left to say, and gives the exit code.
    pub fn report(self) -> ExitCode {
        if !self.message.is_empty() {
            text::say(&format!("mcp-tui: {}", self.message));
        }
        self.exit.code().into()
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Exit::Local.with(error)
    }
}

impl From<SessionError> for Failure {
    fn from(error: SessionError) -> Self {
        let exit = match error {
            SessionError::Absent { .. } | SessionError::Taken(_) => Exit::Usage,
            SessionError::Silent(..) => Exit::Unreachable,
            SessionError::File(_) => Exit::Local,
        };
        exit.with(error)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        if error.kind() == std::io::ErrorKind::BrokenPipe {
            Exit::ClosedPipe.with("")
        } else {
            Exit::Local.with(error)
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let exit = match fault {
            Fault::Local(_) => Exit::Local,
            Fault::Unauthorized(_) | Fault::Denied(_) => Exit::Unauthorized,
            _ => Exit::Unreachable,
        };
        exit.with(fault)
    }
}

impl From<Unfinished> for Failure {
    fn from(cause: Unfinished) -> Self {
        match cause {
            Unfinished::Unreachable(fault) => fault.into(),
            Unfinished::TimedOut { .. } => Exit::TimedOut.with(cause),
            Unfinished::ListFailed(_) => Exit::ServerError.with(cause),
            Unfinished::Gone(_) => Exit::Unreachable.with(cause),
        }
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        if let CallError::Transport(fault) = &error
            && error.rpc().is_none()
        {
            return fault.clone().into();
        }
        match error.rpc().and_then(|rpc| rpc.data().present()) {
            Some(data) => Exit::ServerError.with(format!("{error}\n  data  {data}")),
            None => Exit::ServerError.with(error),
        }
    }
}
