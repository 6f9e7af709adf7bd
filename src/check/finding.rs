//! What the checker says of traffic.

use std::fmt;

use super::advice::Advice;
use super::{Level, Rule, RuleSet};
use crate::protocol::Revision;
use crate::text;
use crate::traffic::{ConnectionId, Seq};

#[derive(Clone, Debug, Default)]
pub struct Judgments {
    pub findings: Vec<Finding>,
    pub advice: Vec<(ConnectionId, Advice)>,
    /// The rules that a connection has put to the test since it started, whenever they grow.
    pub tried: Vec<(ConnectionId, RuleSet)>,
}

impl Judgments {
    /// Takes out those of one connection.
    pub fn take_of(&mut self, connection: ConnectionId) -> Self {
        let findings = self
            .findings
            .extract_if(.., |finding| finding.connection == connection);
        Self {
            findings: findings.collect(),
            advice: self
                .advice
                .extract_if(.., |(of, _)| *of == connection)
                .collect(),
            tried: self
                .tried
                .extract_if(.., |(of, _)| *of == connection)
                .collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.advice.is_empty() && self.tried.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: Rule,
    pub revision: Revision,
    pub connection: ConnectionId,
    /// The entry in which it was seen.
    pub seq: Seq,
    /// Of the message, or of the request that it answers. Empty if there is none.
    pub method: String,
    /// The tool, prompt, resource or task. Empty if there is none.
    pub item: String,
    /// Where in the frame, as jq spells it. Empty for the whole frame.
    pub path: String,
    /// What was there instead of what the rule expects.
    pub found: String,
    /// What to change.
    pub fix: String,
}

impl Finding {
    pub fn level(&self) -> Level {
        self.rule.level(self.revision)
    }

    pub fn link(&self) -> String {
        self.rule.link(self.revision)
    }

    /// The method and the item, the frame, and the path in it.
    pub fn place(&self) -> String {
        let mut place = format!("{} {}", self.method, self.item).trim().to_owned();
        if !place.is_empty() {
            place += ", ";
        }
        place += &format!("entry {}", self.seq + 1);
        if !self.path.is_empty() {
            place += &format!(" at {}", self.path);
        }
        place
    }

    /// All of it but where in the log it is, which is the same for a fault that is met twice.
    pub fn fault(&self) -> (Rule, Level, [&str; 4]) {
        let texts = [&self.method, &self.item, &self.path, &self.found];
        (self.rule, self.level(), texts.map(String::as_str))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place();
        writeln!(
            f,
            "{} {} ({})",
            self.level(),
            self.rule,
            text::visible(&place)
        )?;
        writeln!(f, "  found     {}", text::visible(&self.found))?;
        writeln!(f, "  expected  {}", self.rule.expected())?;
        writeln!(f, "  fix       {}", self.fix)?;
        write!(f, "  see       {}", self.link())
    }
}
