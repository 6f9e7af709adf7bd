//! Several clients side by side, for one server.

use std::sync::Arc;

use super::loss::{Grouped, Harm, grouped};
use super::{Costs, Offer, Profile, Served};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// What the tools cost as the server lists them.
    pub listed: Costs,
    /// Each client's offer and, if it was measured, what that costs.
    pub offers: Vec<(Offer, Option<Costs>)>,
    pub losses: Vec<Grouped>,
}

impl Comparison {
    pub fn of(profiles: &[Arc<Profile>], served: &Served) -> Self {
        let is_alone = profiles.len() == 1;
        let with_costs = |profile: &Arc<Profile>| {
            let offer = Offer::of(profile, served);
            let costs = (profile.measured || is_alone).then(|| Costs::of(&offer));
            (offer, costs)
        };
        let offers: Vec<_> = profiles.iter().map(with_costs).collect();
        Self {
            listed: Costs::of(&Offer::of(&Arc::default(), served)),
            losses: grouped(offers.iter().map(|(offer, _)| offer)),
            offers,
        }
    }

    /// The table of clients, and then what they lose.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.table();
        lines.extend(self.losses.iter().flat_map(Grouped::lines));
        lines
    }

    /// A heading, a row for the tools as listed, and one for each client.
    fn table(&self) -> Vec<String> {
        let figure = |number: usize| {
            if number == 0 {
                "·".to_owned()
            } else {
                number.to_string()
            }
        };
        let mut rows = vec![
            (
                String::new(),
                ["tools", "lost", "cut", "tokens"].map(String::from),
            ),
            (
                "as listed".into(),
                [self.listed.0.len(), 0, 0, self.listed.total()].map(figure),
            ),
        ];
        for (offer, costs) in &self.offers {
            let harmed = |is_it: fn(Harm) -> bool| {
                let fates = offer.fates.iter();
                fates
                    .filter(|fate| fate.losses.iter().any(|loss| is_it(loss.harm)))
                    .count()
            };
            let lost = harmed(Harm::is_fatal);
            let cut = harmed(|harm| harm == Harm::Cut);
            let tokens = costs.as_ref().map_or(0, Costs::total);
            rows.push((
                offer.profile.label(),
                [offer.given().count(), lost, cut, tokens].map(figure),
            ));
        }
        let width = rows
            .iter()
            .map(|(label, _)| text::width(label))
            .max()
            .unwrap_or(0);
        let line = |(label, [tools, lost, cut, tokens]): &(String, [String; 4])| {
            format!(
                "{} {tools:>6} {lost:>5} {cut:>5} {tokens:>7}",
                text::pad(label, width)
            )
        };
        rows.iter().map(line).collect()
    }

    /// The costs for the only client, or else as listed, and a name for them.
    pub fn chosen_costs(&self) -> (&str, &Costs) {
        match self.offers.as_slice() {
            [(offer, Some(costs))] => (&offer.profile.name, costs),
            _ => ("as listed", &self.listed),
        }
    }
}
