//! What one entry breaks and puts to the test, in any revision.

use std::fmt;

use super::{MAX_PER_RULE, Rule, RuleSet};
use crate::json::Json;
use crate::protocol::{ListKind, Revision};
use crate::text;

/// The most of a value that is read for quoting. It is masked before it is cut any shorter.
const QUOTED: usize = 4096;

#[derive(Default)]
pub(super) struct Fault {
    /// None for what the schema allows, though the TypeScript SDK refuses it.
    pub rule: Option<Rule>,
    pub method: String,
    pub item: String,
    pub path: String,
    pub found: String,
    /// What to change, where more can be said than the rule does.
    pub fix: Option<String>,
    /// What stands where another type or value belongs, and whether it could be left out.
    pub misplaced: Option<(crate::json::Kind, bool)>,
}

#[derive(Default)]
pub(super) struct Report {
    pub faults: Vec<Fault>,
    /// Each with its id. The same text is given once for a connection.
    pub advice: Vec<(&'static str, String)>,
    pub tried: RuleSet,
    /// The revision to judge by, if that is not the conversation's.
    pub revision: Option<Revision>,
    counts: Vec<(Option<Rule>, usize)>,
}

impl Report {
    /// Notes that these rules would be broken here, if the server broke them.
    pub fn tries(&mut self, rules: &[Rule]) {
        for &rule in rules {
            self.tried.insert(rule);
        }
    }

    pub fn advise(&mut self, id: &'static str, text: String) {
        self.advice.push((id, text));
    }

    pub fn push(&mut self, fault: Fault) {
        self.tries(fault.rule.as_slice());
        match self.counts.iter_mut().find(|(rule, _)| *rule == fault.rule) {
            Some((_, MAX_PER_RULE)) => return,
            Some((_, count)) => *count += 1,
            None => self.counts.push((fault.rule, 1)),
        }
        self.faults.push(fault);
    }

    pub fn add(&mut self, rule: Rule, path: impl Into<String>, found: impl fmt::Display) {
        self.push(Fault {
            rule: Some(rule),
            path: path.into(),
            found: found.to_string(),
            ..Fault::default()
        });
    }

    pub fn unless(&mut self, holds: bool, rule: Rule, path: &str, found: impl fmt::Display) {
        self.tried.insert(rule);
        if !holds {
            self.add(rule, path, found);
        }
    }

    /// Names what the faults from `first` on are about. In a list, that is the item on their path.
    pub fn name(&mut self, first: usize, method: &str, subject: &str, body: Json<'_>) {
        let list = ListKind::listed_by(method).map(|kind| {
            let items = body.get(kind.field()).items();
            let ids: Vec<Json<'_>> = items.map(|item| item.get(kind.id_field())).collect();
            (format!(".result.{}[", kind.field()), ids)
        });
        for fault in &mut self.faults[first..] {
            let listed = list.as_ref().and_then(|(prefix, ids)| {
                let (index, _) = fault.path.strip_prefix(prefix)?.split_once(']')?;
                ids.get(index.parse::<usize>().ok()?)?.as_string()
            });
            fault.method = method.to_owned();
            fault.item = listed.unwrap_or_else(|| subject.to_owned());
        }
    }
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    text::visible_bytes(&bytes[..bytes.len().min(QUOTED)])
}
