//! Telling a tool that has failed from one that refuses, and one failure from another.

use std::time::Duration;

use itertools::Itertools;

use crate::check::Finding;
use crate::client::{CallError, Stop};
use crate::protocol::code;
use crate::text;
use crate::text::traceback::{self, exception_line};
use crate::transport::Fault;

/// In a traceback of Python's SDKs, the tool has returned, and what it gave breaks its own type.
const CHECKING_OUTPUT: &str = ", in convert_result";

/// How much of a message tells one failure from another. What follows is often the input.
const TELLING_WORDS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Crash,
    Hang,
    InternalError,
    Traceback,
    BrokenRule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symptom {
    pub kind: Kind,
    /// In one line. It is not masked yet.
    pub what: String,
    /// The part of it that is the same for every input that causes it.
    gist: String,
    /// The first text of the failed result, if there was one.
    pub(super) said: Option<String>,
}

impl Symptom {
    pub(super) fn new(kind: Kind, what: &str) -> Self {
        let what = text::first_line(what.trim()).to_owned();
        Self {
            kind,
            gist: gist(&what),
            what,
            said: None,
        }
    }

    pub(super) fn of_crash(fault: &Fault, stderr: &str) -> Self {
        let how = fault.to_string();
        let last_words =
            exception_line(stderr).or(stderr.lines().rfind(|line| !line.trim().is_empty()));
        match last_words {
            Some(words) => Self {
                gist: exception_line(stderr).map(gist).unwrap_or_default(),
                ..Self::new(
                    Kind::Crash,
                    &format!("{}: {}", text::first_line(&how), words.trim()),
                )
            },
            None => Self {
                gist: String::new(),
                ..Self::new(Kind::Crash, &how)
            },
        }
    }

    pub(super) fn of_finding(finding: &Finding) -> Self {
        Self {
            gist: gist(&format!("{} {}", finding.rule, finding.path)),
            ..Self::new(
                Kind::BrokenRule,
                &format!("{}: {}", finding.rule, finding.found),
            )
        }
    }

    fn of_traceback(printed: &str) -> Self {
        Self {
            what: traceback::summary(printed),
            ..Self::new(Kind::Traceback, exception_line(printed).unwrap_or(printed))
        }
    }

    pub(super) fn identity(&self) -> String {
        format!("{} {}", self.kind, self.gist)
    }

    /// How long after its answer a call is watched for this.
    pub(super) fn lateness(&self) -> Duration {
        match self.kind {
            Kind::Crash => Duration::from_millis(100),
            Kind::Traceback => Duration::from_millis(10),
            _ => Duration::ZERO,
        }
    }
}

pub(super) fn of_error(error: &CallError) -> Option<Symptom> {
    let is_internal = match error {
        CallError::Transport(Fault::Status { status: 500.., .. } | Fault::StreamCut { .. }) => true,
        CallError::Stopped(Stop::EmptyAnswer | Stop::NotJson(_)) => true,
        _ => error
            .rpc()
            .is_some_and(|rpc| rpc.code() == code::INTERNAL_ERROR),
    };
    is_internal.then(|| Symptom::new(Kind::InternalError, &error.to_string()))
}

/// A failure that is dressed as a refusal.
pub(super) fn in_refusal(said: &str) -> Option<Symptom> {
    if traceback::is_in(said) {
        return Some(Symptom::of_traceback(said));
    }
    Some(Symptom::new(Kind::InternalError, traceback::slip_in(said)?))
}

/// SDKs log a traceback for a refusal too, so after one it takes a slip to count.
pub(super) fn in_stderr(stderr: &str, has_refused: bool) -> Option<Symptom> {
    let counts = traceback::is_in(stderr)
        && (!has_refused
            || stderr.lines().any(traceback::is_slip)
            || stderr.contains(CHECKING_OUTPUT));
    counts.then(|| Symptom::of_traceback(stderr))
}

/// The first words of a message, up to what it quotes, without numbers and the texts that we make.
fn gist(message: &str) -> String {
    let start = message.split(['\'', '"', '`']).next().unwrap_or_default();
    let words = start.split(|c: char| !c.is_ascii_alphabetic());
    let telling = words.filter(|word| word.len() > 1 && word.contains(|c| c != 'a'));
    telling.take(TELLING_WORDS).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_in_the_tools_own_words_is_no_failure_even_with_its_traceback_logged() {
        let logged = |raised| {
            format!(
                "Traceback (most recent call last):\n  File \"/s/server.py\", line 9, in f\n{raised}\n"
            )
        };
        assert_eq!(in_refusal("Error executing tool f: no such city"), None);
        assert_eq!(in_stderr(&logged("ValueError: no such city"), true), None);
        assert_eq!(
            in_stderr(&logged("KeyError: 'a'"), true).unwrap().what,
            "KeyError: 'a' (server.py:9)"
        );
        assert!(in_stderr(&logged("ValueError: late"), false).is_some());
        assert!(
            in_stderr(
                &logged("  File \"/sdk/func_metadata.py\", line 1, in convert_result"),
                true
            )
            .is_some()
        );
        assert!(in_refusal("MCP error -32602: Output validation error: expected number").is_some());
        assert!(in_refusal("Error executing tool mean: division by zero").is_some());
        assert!(in_refusal("Cannot read properties of undefined (reading 'x')").is_some());
    }

    #[test]
    fn a_message_that_repeats_the_input_is_still_one_failure() {
        let identity = |what| Symptom::new(Kind::InternalError, what).identity();
        assert_eq!(
            identity("no row 17 for 'Oslo'"),
            identity("no row 0 for \"a'a\"")
        );
        assert_eq!(
            identity("cannot parse aaaa"),
            identity("cannot parse 日本語")
        );
        assert_ne!(identity("no row 17"), identity("no column 17"));
    }
}
