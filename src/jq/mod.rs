//! jq filters. They run in a process of their own, where one that never ends or overflows its stack
//! can do no harm.

mod delete;
mod filter;
mod input;
mod live;
mod memory;
mod natives;
mod needs;
mod numbers;
mod output;
mod paths;
mod regex;
mod rewrite;
mod worker;

use std::time::Duration;

use self::filter::Filter;
pub use self::live::Live;
pub use self::worker::{Worker, work};
use crate::text;

const PATIENCE: Duration = Duration::from_secs(20);

/// Says what is wrong with a filter, without running it.
pub fn check(code: &str) -> Result<(), String> {
    Filter::new(code).map(drop)
}

/// Gives up on a run that takes too long.
pub async fn within_patience(run: impl Future<Output = Result<(), String>>) -> Result<(), String> {
    let stopped = |_| format!("the filter was stopped after {}", text::duration(PATIENCE));
    tokio::time::timeout(PATIENCE, run).await.map_err(stopped)?
}

#[cfg(test)]
mod tests;
