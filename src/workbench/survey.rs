//! What an examination, or a recording, has shown of a server.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use strum::VariantArray;

use super::Catalogue;
use crate::auth::checklist::Checklist;
use crate::check::advice::{self, Advice};
use crate::check::{Finding, Judgments, Rule, RuleSet};
use crate::client::{CallError, Event, Listing, Note, Status, Unfinished};
use crate::hosts::Served;
use crate::protocol::{Item, ListKind, ServerInfo};

#[derive(Default)]
pub struct Survey {
    /// The server in each revision that it was met in.
    pub servers: Vec<ServerInfo>,
    pub catalogue: Catalogue,
    pub findings: Vec<Finding>,
    /// The advice that does not come of the catalogue.
    pub remarks: Vec<Advice>,
    pub login: Option<Checklist>,
    /// The probe that is under way.
    pub trying: Option<&'static str>,
    pub has_ended: bool,
    pub unfinished: Option<Unfinished>,
    /// The items that were listed otherwise before, as in the other era.
    superseded: Vec<Item>,
    name: Option<String>,
    tried: RuleSet,
    left_out: HashMap<Rule, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    Held,
    Broken,
    /// With the reason.
    NotTried(String),
}

impl Survey {
    /// For a server that has this name in a config file.
    pub fn named(name: Option<String>) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    /// The tools as they were last listed, if there are any.
    pub fn served(&self) -> Option<Served> {
        let served = self
            .catalogue
            .served(self.name.as_deref(), self.servers.last()?)?;
        (!served.tools.is_empty()).then_some(served)
    }

    pub fn take_event(&mut self, event: Event) {
        match event {
            Event::Status(Status::Ready(info, _)) => self.meet(info),
            Event::Listed(kind, listed) => self.take_list(kind, listed),
            Event::Examined(Note::Login(checklist)) => self.login = Some(checklist),
            Event::Examined(Note::Trying(probe)) => self.trying = Some(probe),
            Event::Examined(Note::LeftOut(rule, reason)) => {
                self.left_out.insert(rule, reason);
            }
            Event::Examined(Note::Advice(advice)) if !self.remarks.contains(&advice) => {
                self.remarks.push(advice)
            }
            Event::Examined(Note::Ended(unfinished)) => {
                self.has_ended = true;
                self.unfinished = unfinished;
            }
            _ => {}
        }
    }

    pub fn take_judgments(&mut self, judgments: Judgments) {
        self.findings.extend(judgments.findings);
        self.remarks
            .extend(judgments.advice.into_iter().map(|(_, advice)| advice));
        for (_, tried) in judgments.tried {
            self.tried = self.tried.union(tried);
        }
    }

    fn take_list(&mut self, kind: ListKind, listed: Result<Listing, CallError>) {
        if let Ok(listing) = &listed {
            let current: HashSet<_> = listing.items.iter().map(|item| &item.json).collect();
            let earlier = self.catalogue[kind].listed().iter();
            self.superseded.extend(
                earlier
                    .filter(|item| !current.contains(&item.json))
                    .cloned(),
            );
        }
        self.catalogue.set(kind, listed, false);
    }

    /// Every definition that was seen.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.catalogue.listed().chain(&self.superseded)
    }

    fn meet(&mut self, info: ServerInfo) {
        let is_it = |met: &ServerInfo| met.revision == info.revision && met.label() == info.label();
        if !self.servers.iter().any(is_it) {
            self.remarks.extend(advice::review_server(&info));
            self.servers.push(info);
        }
    }

    /// `name version in revision`, for each revision.
    pub fn labels(&self) -> Vec<String> {
        let label = |info: &ServerInfo| format!("{} in {}", info.label(), info.revision);
        self.servers.iter().map(label).collect()
    }

    /// The findings, with a fault that was met again left out.
    pub fn distinct_findings(&self) -> Vec<&Finding> {
        self.findings
            .iter()
            .unique_by(|finding| finding.fault())
            .collect()
    }

    pub fn standings(&self) -> Vec<(Rule, Standing)> {
        Rule::VARIANTS
            .iter()
            .map(|&rule| (rule, self.standing(rule)))
            .collect()
    }

    /// The rules that were not tried, by their reason.
    pub fn untried(&self) -> Vec<(String, Vec<Rule>)> {
        let mut groups: Vec<(String, Vec<Rule>)> = Vec::new();
        for (rule, standing) in self.standings() {
            if let Standing::NotTried(reason) = standing {
                match groups.iter_mut().find(|(known, _)| *known == reason) {
                    Some((_, rules)) => rules.push(rule),
                    None => groups.push((reason, vec![rule])),
                }
            }
        }
        groups
    }

    pub fn held(&self) -> Vec<Rule> {
        let rules = Rule::VARIANTS.iter().copied();
        rules
            .filter(|&rule| self.standing(rule) == Standing::Held)
            .collect()
    }

    fn standing(&self, rule: Rule) -> Standing {
        if self.findings.iter().any(|finding| finding.rule == rule) {
            return Standing::Broken;
        }
        let applies = self
            .servers
            .iter()
            .any(|info| rule.applies_to(info.revision));
        if self.tried.contains(rule) && (applies || self.servers.is_empty()) {
            return Standing::Held;
        }
        Standing::NotTried(if self.servers.is_empty() {
            "no handshake was made".into()
        } else if !applies {
            let revisions: Vec<&str> = self
                .servers
                .iter()
                .map(|info| info.revision.name())
                .collect();
            format!("not a rule of {}", revisions.join(" or "))
        } else if let Some(reason) = self.left_out.get(&rule) {
            reason.clone()
        } else if !matches!(self.unfinished, None | Some(Unfinished::ListFailed(_))) {
            "the check was cut short".into()
        } else {
            rule.untried_because().into()
        })
    }
}
