//! jq filters. They run in a process of their own, where one that never ends or overflows its stack can do no harm.

mod filter;
mod worker;

use std::time::Duration;

use bytes::Bytes;

use self::filter::Filter;
pub use self::worker::{Worker, work};
use crate::json::Json;
use crate::protocol::MAX_MESSAGE;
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

/// All outputs of a filter, one to a line.
pub async fn output_lines(code: String, input: Bytes) -> Result<Bytes, String> {
    let mut lines = Vec::new();
    within_patience(Worker::default().run(&code, Json::checked(&input), |output| {
        lines.extend_from_slice(output.bytes());
        lines.push(b'\n');
        lines.len() <= MAX_MESSAGE
    }))
    .await?;
    if lines.len() > MAX_MESSAGE {
        return Err(format!("the filter gave over {}", text::size(MAX_MESSAGE)));
    }
    Ok(lines.into())
}
