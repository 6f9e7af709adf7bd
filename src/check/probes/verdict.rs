//! Judging what a probe got, and carrying the verdict through the log.

use std::fmt;

use crate::check::Rule;
use crate::check::report::{Fault, Report, quoted};
use crate::json::{Json, JsonBuf, Object};
use crate::protocol::{Revision, RpcError, content};
use crate::traffic::{ConnectionId, Entry, Happening};

#[derive(Clone, Copy, Debug)]
pub enum Expected {
    /// Anything but silence.
    Answer,
    Result,
    /// Any error, or a tool's failure.
    Refusal,
    /// An error with one of these codes.
    Error(&'static [i64]),
    /// An error with this code, and over HTTP with status 400.
    BadRequest(i64),
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// None if it did not come over HTTP, or is not known.
    pub status: Option<u16>,
    /// None if there was only a status.
    pub answer: Option<Result<JsonBuf, RpcError>>,
}

impl Reply {
    pub fn meets(&self, expected: Expected) -> bool {
        let code = match &self.answer {
            Some(Err(error)) => Some(error.code()),
            _ => None,
        };
        match (expected, &self.answer) {
            (Expected::Answer, _) | (Expected::Result, Some(Ok(_))) => true,
            (Expected::Result, _) => false,
            (Expected::Refusal, Some(Ok(result))) => content::is_error(result.view()),
            (Expected::Refusal, _) => true,
            (Expected::Error(codes), _) => code.is_some_and(|code| codes.contains(&code)),
            (Expected::BadRequest(due), _) => {
                code == Some(due) && self.status.is_none_or(|status| status == 400)
            }
        }
    }

    /// Whether it speaks of a login or of load, and not of what was asked.
    pub fn is_beside_the_point(&self) -> bool {
        matches!(self.status, Some(401 | 429 | 503))
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.map(|status| format!("status {status}"));
        let answer = self.answer.as_ref().map(|answer| match answer {
            Ok(result) => format!("the result {}", quoted(result.bytes())),
            Err(error) => format!("the {error}"),
        });
        let parts: Vec<String> = status.into_iter().chain(answer).collect();
        f.write_str(&parts.join(" and "))
    }
}

/// How a probe has ended. It is logged, so that a recording of a check is judged as the check was.
pub struct Verdict<'a> {
    pub rule: Rule,
    pub revision: Revision,
    pub method: &'a str,
    pub holds: bool,
    /// What was sent, and what it got.
    pub account: &'a str,
}

impl Verdict<'_> {
    pub fn entry(&self, connection: ConnectionId) -> Entry {
        let facts = Object::default()
            .with("text", self.account)
            .with("rule", self.rule.to_string())
            .with("revision", self.revision.name())
            .with("method", self.method)
            .with("holds", self.holds);
        Entry::lifecycle_with(connection, Happening::Probed, facts)
    }

    pub(in crate::check) fn judge(facts: Json<'_>, report: &mut Report) {
        let [account, rule, revision, method, holds] =
            facts.pick(["text", "rule", "revision", "method", "holds"]);
        let Ok(rule) = rule.text().parse() else {
            return;
        };
        report.revision = Revision::named(revision);
        report.tries(&[rule]);
        if !holds.is_true() {
            report.push(Fault {
                rule: Some(rule),
                method: method.text().into(),
                found: account.text().into(),
                ..Fault::default()
            });
        }
    }
}
