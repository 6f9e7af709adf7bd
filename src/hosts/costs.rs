//! What a client's tools cost its model.

use super::{Offer, tokens};
use crate::text;

/// The tokens of each tool that was listed, in the same order. One that is not offered costs none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Costs(pub Vec<(String, usize)>);

impl Costs {
    pub fn of(offer: &Offer) -> Self {
        let costs = offer.fates.iter().map(|fate| {
            let given = fate.given.as_ref();
            (
                fate.tool.name.clone(),
                given.map_or(0, |given| tokens::count(&given.to_string())),
            )
        });
        Self(costs.collect())
    }

    pub fn total(&self) -> usize {
        self.0.iter().map(|(_, tokens)| tokens).sum()
    }

    pub fn dearest_first(&self) -> Vec<(&str, usize)> {
        let offered = self.0.iter().filter(|(_, tokens)| *tokens > 0);
        let mut costs: Vec<_> = offered
            .map(|(name, tokens)| (name.as_str(), *tokens))
            .collect();
        costs.sort_by_key(|&(_, tokens)| std::cmp::Reverse(tokens));
        costs
    }

    /// A bar chart of the dearest, a line to a tool.
    pub fn chart(&self, rows: usize) -> Vec<String> {
        const BAR: usize = 30;
        const WIDEST_NAME: usize = 32;
        let mut costs = self.dearest_first();
        costs.truncate(rows);
        let most = costs.first().map_or(1, |&(_, tokens)| tokens);
        let names = costs.iter().map(|(name, _)| text::width(name)).max();
        let names = names.unwrap_or(0).min(WIDEST_NAME);
        let line = |(name, tokens): (&str, usize)| {
            let bar = "■".repeat((tokens * BAR).div_ceil(most));
            format!("{} {tokens:>6} {bar}", text::pad(name, names))
        };
        costs.into_iter().map(line).collect()
    }
}
