//! The protocol's rules, judged on traffic alone, so that a live, tapped or recorded log is judged
//! alike.

pub mod advice;
mod conversation;
mod events;
mod finding;
mod http;
mod input;
mod notifications;
pub mod probes;
mod report;
mod responses;
mod results;
mod rule_set;
mod rules;
mod shapes;
mod skills;
mod tools;

use std::collections::{HashMap, HashSet};

use self::advice::Advice;
use self::conversation::Conversation;
pub use self::finding::{Finding, Judgments};
use self::report::{Fault, Report};
pub use self::rule_set::RuleSet;
pub use self::rules::{Level, Rule};
pub use self::shapes::{Mistype, mistypes};
use crate::protocol::Revision;
use crate::text;
use crate::traffic::{ConnectionId, Entry, Happening, Secrets, Seq};

/// A server that breaks a rule in every frame of a flood is not reported a million times.
pub const MAX_PER_RULE: usize = 1000;
/// The most cells that a finding quotes.
const SHOWN: usize = 300;

/// Judges the entries of any number of connections, in the order of the log.
pub struct Checker {
    secrets: Secrets,
    connections: HashMap<ConnectionId, Followed>,
}

/// A connection since it last started.
struct Followed {
    conversation: Conversation,
    counts: HashMap<Option<Rule>, usize>,
    advised: HashSet<String>,
    /// The rules that were tried, whether or not their revision has them.
    touched: HashMap<Revision, RuleSet>,
}

impl Checker {
    /// What a finding quotes is masked by `secrets`.
    pub fn new(secrets: Secrets) -> Self {
        Self {
            secrets,
            connections: HashMap::new(),
        }
    }

    pub fn judge(&mut self, seq: Seq, entry: &Entry, judgments: &mut Judgments) {
        let connection = entry.connection;
        if entry.happening() == Some(Happening::Starting) {
            self.connections.remove(&connection);
        }
        let followed = self
            .connections
            .entry(connection)
            .or_insert_with(|| Followed {
                conversation: Conversation::beginning_with(entry),
                counts: HashMap::new(),
                advised: HashSet::new(),
                touched: HashMap::new(),
            });
        let mut report = Report::default();
        followed.conversation.judge(entry, &mut report);
        let revision = report.revision.unwrap_or(followed.conversation.revision());
        let touched = followed.touched.entry(revision).or_default();
        if !report.tried.is_within(*touched) {
            *touched = touched.union(report.tried);
            let tried = touched.intersection(RuleSet::of(revision));
            judgments.tried.push((connection, tried));
        }
        let shown = |said: &str| text::clip(&self.secrets.mask_text(said), SHOWN);
        for (id, text) in report.advice {
            if followed.advised.insert(text.clone()) {
                let advice = Advice {
                    seq: Some(seq),
                    ..Advice::new(id, "webhook", shown(&text))
                };
                judgments.advice.push((connection, advice));
            }
        }
        for fault in report.faults {
            if fault.rule.is_some_and(|rule| !rule.applies_to(revision)) {
                continue;
            }
            let count = followed.counts.entry(fault.rule).or_default();
            *count += 1;
            if *count > MAX_PER_RULE {
                continue;
            }
            let Some(rule) = fault.rule else {
                judgments
                    .advice
                    .push((connection, refused_by_sdk(&fault, seq, shown)));
                continue;
            };
            judgments.findings.push(Finding {
                rule,
                revision,
                connection,
                seq,
                method: shown(&fault.method),
                item: shown(&fault.item),
                path: shown(&fault.path),
                found: shown(if fault.found.is_empty() {
                    "nothing"
                } else {
                    &fault.found
                }),
                fix: fault.fix.unwrap_or_else(|| rule.fix().into()),
            });
        }
    }
}

fn refused_by_sdk(fault: &Fault, seq: Seq, shown: impl Fn(&str) -> String) -> Advice {
    Advice {
        id: "sdk-refuses",
        seq: Some(seq),
        item: shown(format!("{} {}", fault.method, fault.item).trim()),
        text: format!(
            "clients on the TypeScript SDK fail here, as {} is {}",
            shown(&fault.path),
            shown(&fault.found)
        ),
    }
}

#[cfg(test)]
mod tests;
