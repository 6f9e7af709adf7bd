//! Many calls at once, and how long they take.

mod chart;
mod flight;
mod report;
mod running;
mod stage;
mod tally;
mod verdict;
mod work;

use std::time::Duration;

pub use self::report::Report;
pub use self::running::Load;
pub use self::verdict::{Baseline, Limits};
pub use self::work::Work;
use crate::config::Timeouts;
use crate::protocol::Item;
use crate::transport::{Target, address};

pub const MAX_CONCURRENCY: usize = 50_000;
pub const MAX_CONNECTIONS: u16 = 256;
const USUAL_REQUESTS: u64 = 100;
/// At a rate, calls go out whatever is still unanswered, up to this many.
const OPEN_CONCURRENCY: usize = 1000;

/// How hard one step presses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub concurrency: usize,
    /// Calls in a second. None for as many as are answered.
    pub rate: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub levels: Vec<Level>,
    /// A step ends with whichever of these two comes first.
    pub requests: Option<u64>,
    pub duration: Option<Duration>,
    pub connections: u16,
    /// Calls are made for this long before the first step, and not counted.
    pub warmup: Duration,
    /// For each call. Zero for none.
    pub timeout: Duration,
    /// A result with `isError` is no error.
    pub allows_tool_errors: bool,
}

impl Plan {
    /// Either list may have several levels, and an empty one leaves the choice to us.
    pub fn new(
        concurrency: &[usize],
        rates: &[f64],
        requests: Option<u64>,
        duration: Option<Duration>,
    ) -> Result<Self, String> {
        if concurrency
            .iter()
            .any(|count| !(1..=MAX_CONCURRENCY).contains(count))
        {
            return Err(format!("the concurrency is from 1 to {MAX_CONCURRENCY}"));
        }
        if rates.iter().any(|rate| !(0.001..=1e7).contains(rate)) {
            return Err("a rate is from 0.001 to 10000000 calls in a second".into());
        }
        if requests == Some(0) || duration == Some(Duration::ZERO) {
            return Err("a run of no requests or no duration measures nothing".into());
        }
        let level = |concurrency, rate| Level { concurrency, rate };
        let levels = match (concurrency, rates) {
            ([], []) => vec![level(1, None)],
            (counts, [] | [_]) if !counts.is_empty() => counts
                .iter()
                .map(|&count| level(count, rates.first().copied()))
                .collect(),
            ([] | [_], rates) => {
                let count = concurrency.first().copied().unwrap_or(OPEN_CONCURRENCY);
                rates.iter().map(|&rate| level(count, Some(rate))).collect()
            }
            _ => {
                return Err(
                    "steps differ in their concurrency or in their rate, but not in both".into(),
                );
            }
        };
        Ok(Self {
            levels,
            requests: requests.or(duration.is_none().then_some(USUAL_REQUESTS)),
            duration,
            connections: 1,
            warmup: Duration::ZERO,
            timeout: Timeouts::USUAL,
            allows_tool_errors: false,
        })
    }
}

/// Why a tool is not called many times without consent, if it is not.
pub fn caution(tool: &Item, target: &Target) -> Option<String> {
    let target = target.clone().unshared();
    let is_elsewhere = target
        .remote()
        .is_some_and(|remote| !address::is_loopback(&remote.url));
    if tool.is_destructive() {
        Some(format!("{} says that it may destroy something", tool.id))
    } else if is_elsewhere && !tool.is_read_only() {
        Some(format!(
            "{} is on another machine, and does not say that it only reads",
            tool.id
        ))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::object;
    use crate::protocol::ListKind;
    use crate::transport::Remote;

    #[test]
    fn a_tool_that_may_write_needs_consent_only_on_another_machine() {
        let tool = |hint| {
            Item::new(
                ListKind::Tools,
                object! { "name" => "t", "annotations" => object! { hint => true } },
            )
        };
        for (hint, url, needs_consent) in [
            ("idempotentHint", "https://example.com/mcp", true),
            ("idempotentHint", "http://localhost:1/mcp", false),
            ("readOnlyHint", "https://example.com/mcp", false),
            ("destructiveHint", "http://localhost:1/mcp", true),
        ] {
            let target = Remote::parse(url).unwrap().into();
            assert_eq!(
                caution(&tool(hint), &target).is_some(),
                needs_consent,
                "{hint} {url}"
            );
        }
    }
}
