//! The values in earlier results and calls that a field may be waiting for.

mod fit;
mod leaves;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use itertools::Itertools;

pub use self::fit::{Takes, Wanted};
use self::leaves::{Leaf, Leaves};
use super::{Run, Runs};
use crate::json::JsonBuf;
use crate::traffic::{Secrets, has_mask};

/// How many of the latest runs are looked through.
const MAX_RUNS: usize = 30;
/// How many bytes of them are read, so that a key stays quick.
const MAX_READ: usize = 8 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub text: String,
    /// The item that it came from, and where in that: `create_issue .id`.
    pub origin: String,
    /// The title or name of the record that it is part of.
    pub caption: String,
}

impl Runs {
    /// The best fit first. Of those that fit alike, the latest run's come first. What is masked
    /// is not offered.
    pub fn suggestions(&self, wanted: &Wanted, secrets: &Secrets) -> Vec<Suggestion> {
        let mut ranked = Vec::new();
        let mut budget = MAX_READ;
        for run in self.latest_ended().take(MAX_RUNS) {
            for leaf in leaves_of(run, secrets, &mut budget) {
                if let Some(fit) = wanted.fit(&leaf, &run.sending.item.name) {
                    ranked.push((fit, run, leaf));
                }
            }
        }
        ranked.sort_by_key(|(fit, ..)| Reverse(*fit));
        let suggestion = |(_, run, leaf): (_, &Run, Leaf)| Suggestion {
            origin: format!("{} {}", run.sending.item.name, leaf.place),
            text: leaf.text,
            caption: leaf.caption,
        };
        ranked
            .into_iter()
            .unique_by(|(.., leaf)| leaf.text.clone())
            .map(suggestion)
            .collect()
    }
}

/// Those of its result, and then those of its arguments. A failed call's are less likely to be
/// right, so it has none.
fn leaves_of(run: &Run, secrets: &Secrets, budget: &mut usize) -> Vec<Leaf> {
    let masked = |json: &JsonBuf| {
        JsonBuf::parse(secrets.mask(json.bytes()).into_owned()).unwrap_or_default()
    };
    let mut leaves = Leaves::default();
    if run.ended.as_ref().is_none_or(|ended| ended.is_error) {
        return leaves.found;
    }
    if let Some(result) = run.answer()
        && let Some(left) = budget.checked_sub(result.bytes().len())
    {
        *budget = left;
        leaves.add_result(&masked(result));
    }
    if run.sending.arguments.bytes().len() <= *budget {
        leaves.add_arguments(masked(&run.sending.arguments).view());
    }
    leaves.found.retain(|leaf| !has_mask(leaf.text.as_bytes()));
    leaves.found
}
