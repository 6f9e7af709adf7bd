//! What the calls of a load are, and which of their outcomes are errors.

use std::path::Path;

use crate::client::{Call, CallError, Outcome};
use crate::protocol::content;
use crate::store::saved_calls::SavedCall;
use crate::text;
use crate::traffic::Secrets;
use crate::transport::Fault;
use crate::workbench::ServerId;
use crate::workbench::flow::{Answered, Flow, Hindrance, Judge};

pub enum Work {
    /// Calls of one tool, which are taken in turn.
    Rows {
        tool: String,
        calls: Vec<Call>,
        next: usize,
    },
    /// Each user runs them in their order, over and over.
    Saved {
        calls: Vec<SavedCall>,
        judge: Box<Judge>,
        secrets: Secrets,
    },
}

/// One of those who call at once. Only saved calls give it anything to remember.
#[derive(Default)]
pub(super) struct User {
    /// Which of the saved calls it is at.
    pub position: usize,
    pub connection: ServerId,
    flow: Flow,
}

impl User {
    pub fn on(connection: ServerId) -> Self {
        Self {
            connection,
            ..Self::default()
        }
    }
}

/// What has gone wrong with a call: the kind that it is grouped by, and what was said.
pub(super) struct Error {
    pub kind: String,
    pub text: String,
}

impl Work {
    pub fn of_rows(tool: &str, calls: Vec<Call>) -> Self {
        Self::Rows {
            tool: tool.to_owned(),
            calls,
            next: 0,
        }
    }

    pub fn of_saved(calls: Vec<SavedCall>, file: &Path, secrets: &Secrets) -> Self {
        let judge = Judge::new(file, false, secrets).into();
        Self::Saved {
            calls,
            judge,
            secrets: secrets.clone(),
        }
    }

    /// What the calls go by in a report, by a user's position.
    pub(super) fn names(&self) -> Vec<String> {
        match self {
            Self::Rows { tool, .. } => vec![tool.clone()],
            Self::Saved { calls, .. } => calls.iter().map(|call| call.name.clone()).collect(),
        }
    }

    /// Whether a user's next call needs nothing from its earlier ones.
    pub(super) fn begins_anew(&self, user: &User) -> bool {
        match self {
            Self::Rows { .. } => true,
            Self::Saved { calls, .. } => user.position.is_multiple_of(calls.len()),
        }
    }

    pub(super) fn next_call(&mut self, user: &mut User) -> Result<Call, Fault> {
        let (calls, secrets) = match self {
            Self::Rows { calls, next, .. } => {
                *next += 1;
                return Ok(calls[(*next - 1) % calls.len()].clone());
            }
            Self::Saved { calls, secrets, .. } => (calls, secrets),
        };
        let mut hindrance = String::new();
        // A call whose value was not captured is skipped, as far as once round.
        for _ in 0..=calls.len() {
            if user.position == calls.len() {
                *user = User::on(user.connection);
            }
            let saved = &calls[user.position];
            match user.flow.begin(saved, secrets) {
                Ok(ready) => return Ok(ready.call),
                Err(Hindrance::Failed(problem)) => {
                    return Err(Fault::Local(format!("{}: {problem}", saved.name)));
                }
                Err(Hindrance::Skipped(reason)) => hindrance = format!("{}: {reason}", saved.name),
            }
            user.position += 1;
        }
        Err(Fault::Local(hindrance))
    }

    /// Judges the outcome of a user's call, and moves the user on.
    pub(super) async fn judge(
        &mut self,
        user: &mut User,
        answered: Answered,
        allows_tool_errors: bool,
    ) -> Option<Error> {
        let Self::Saved { calls, judge, .. } = self else {
            return error_of(&answered.outcome, allows_tool_errors);
        };
        let saved = &calls[user.position];
        user.position += 1;
        if matches!(&answered.outcome, Err(error) if error.rpc().is_none()) {
            return error_of(&answered.outcome, allows_tool_errors);
        }
        let judgment = judge.judge(saved, &answered).await;
        user.flow.keep(&judgment);
        let text = judgment.differences.into_iter().next()?;
        Some(Error {
            kind: format!("{} is not as expected", saved.name),
            text,
        })
    }
}

fn error_of(outcome: &Outcome, allows_tool_errors: bool) -> Option<Error> {
    let error = match outcome {
        Ok(result) if allows_tool_errors || !content::is_error(result.view()) => return None,
        Ok(result) => {
            let text = content::texts(result.view()).join(" ");
            return Some(Error {
                kind: "isError".into(),
                text,
            });
        }
        Err(error) => error,
    };
    let (kind, text) = match error {
        CallError::Server(rpc) => (
            format!("error {}", rpc.code()),
            rpc.0.get("message").text().into(),
        ),
        CallError::Transport(Fault::Status { status, .. }) => {
            (format!("HTTP {status}"), error.to_string())
        }
        CallError::Cancelled => (
            "timeout".into(),
            "no answer came in time; --timeout sets the limit".into(),
        ),
        CallError::Transport(_) => (
            "connection".into(),
            text::first_line(&error.to_string()).into(),
        ),
        CallError::Stopped(_) => ("unusable answer".into(), error.to_string()),
    };
    Some(Error { kind, text })
}
