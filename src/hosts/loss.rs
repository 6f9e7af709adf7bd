//! What a model does not get, and how to keep it.

use std::collections::HashMap;

use itertools::Itertools;

use super::Offer;
use crate::text;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Harm {
    /// The whole request to the model fails.
    Refused,
    Dropped,
    /// A part of a definition or a result is lost or changed.
    Cut,
    Renamed,
    /// No client is expected to send it.
    Unsent,
}

impl Harm {
    /// Whether the model cannot use the tool at all.
    pub fn is_fatal(self) -> bool {
        self <= Self::Dropped
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    pub harm: Harm,
    /// What the client does, in the same words for every tool that it does it to.
    pub what: String,
    pub fix: String,
    /// The keywords, names or paths in question.
    pub details: Vec<String>,
}

impl Loss {
    pub fn line(&self) -> String {
        with_details(&self.what, &self.details)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Losses(pub Vec<Loss>);

impl Losses {
    /// An empty `detail` adds none.
    pub fn add(&mut self, harm: Harm, what: &str, fix: &str, detail: &str) {
        const MAX_DETAILS: usize = 20;
        let known = self.0.iter().position(|loss| loss.what == what);
        let index = known.unwrap_or_else(|| {
            self.0.push(Loss {
                harm,
                what: what.to_owned(),
                fix: fix.to_owned(),
                details: Vec::new(),
            });
            self.0.len() - 1
        });
        let details = &mut self.0[index].details;
        if !detail.is_empty()
            && details.len() < MAX_DETAILS
            && !details.iter().any(|known| known == detail)
        {
            details.push(detail.to_owned());
        }
    }
}

/// One loss, with all the clients and tools that have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grouped {
    pub loss: Loss,
    pub clients: Vec<String>,
    /// Empty if it is the server's as a whole.
    pub tools: Vec<String>,
}

impl Grouped {
    /// What is lost, in which tools, and the fix, each on a line.
    pub fn lines(&self) -> Vec<String> {
        const NAMED: usize = 4;
        let mut lines = vec![format!("{}: {}", self.clients.join(", "), self.loss.line())];
        let mut named = self
            .tools
            .iter()
            .take(NAMED)
            .map(|name| text::clip(name, 40));
        let named = named.join(", ");
        match self.tools.len() {
            0 => {}
            1..=NAMED => lines.push(format!("  in   {named}")),
            count => lines.push(format!("  in   {named} and {} more", count - NAMED)),
        }
        lines.push(format!("  fix  {}", self.loss.fix));
        lines
    }
}

/// The gravest first. Clients that do the same to the same tools share an entry.
pub fn grouped<'a>(offers: impl IntoIterator<Item = &'a Offer>) -> Vec<Grouped> {
    let mut all: Vec<Grouped> = Vec::new();
    for group in offers.into_iter().flat_map(groups_of) {
        let is_same = |known: &&mut Grouped| known.loss == group.loss && known.tools == group.tools;
        match all.iter_mut().find(is_same) {
            Some(known) => known.clients.extend(group.clients),
            None => all.push(group),
        }
    }
    all.sort_by_key(|group| group.loss.harm);
    all
}

fn groups_of(offer: &Offer) -> Vec<Grouped> {
    let mut merged = Losses(offer.losses.clone());
    let mut tools: HashMap<&str, Vec<String>> = HashMap::new();
    for fate in &offer.fates {
        for loss in &fate.losses {
            merged.add(loss.harm, &loss.what, &loss.fix, "");
            for detail in &loss.details {
                merged.add(loss.harm, &loss.what, &loss.fix, detail);
            }
            tools
                .entry(&loss.what)
                .or_default()
                .push(fate.tool.id.clone());
        }
    }
    let group = |loss: Loss| Grouped {
        clients: vec![offer.profile.name.clone()],
        tools: tools.remove(loss.what.as_str()).unwrap_or_default(),
        loss,
    };
    merged.0.into_iter().map(group).collect()
}

fn with_details(what: &str, details: &[String]) -> String {
    const NAMED: usize = 12;
    match details.len() {
        0 => what.to_owned(),
        1..=NAMED => format!("{what} ({})", details.join(", ")),
        _ => format!("{what} ({}, …)", details[..NAMED].join(", ")),
    }
}
