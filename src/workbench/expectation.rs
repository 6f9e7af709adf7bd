//! Judging a saved call's outcome, and saying what differed.

use std::time::Duration;

use crate::client::{CallError, Outcome};
use crate::jq::{Worker, within_patience};
use crate::json::Json;
use crate::protocol::content;
use crate::store::saved_calls::Expectation;
use crate::text;

const MAX_OUTPUTS: usize = 10_000;

/// What differed from the expectation. Nothing, if it holds.
pub async fn differences(
    expect: &Expectation,
    outcome: &Outcome,
    elapsed: Duration,
    jq: &mut Worker,
) -> Vec<String> {
    let (answer, error) = match outcome {
        Ok(result) => (
            result.view(),
            content::is_error(result.view()).then(|| content::texts(result.view()).join("\n")),
        ),
        Err(error @ CallError::Server(rpc)) => (rpc.0.view(), Some(error.to_string())),
        Err(error) => return vec![format!("got no answer: {error}")],
    };
    let on_error = match (&expect.error, error) {
        (None, Some(error)) => Some(format!("expected a result, got {error}")),
        (Some(wanted), None) => Some(format!("expected an error with {wanted:?}, got {answer}")),
        (Some(wanted), Some(error)) if !error.contains(wanted) => {
            Some(format!("expected an error with {wanted:?}, got {error}"))
        }
        _ => None,
    };
    let on_condition = match &expect.jq {
        Some(code) => unmet(code, answer, jq).await,
        None => None,
    };
    let is_late = |limit: &u64| elapsed > Duration::from_millis(*limit);
    let on_time = expect.max_ms.filter(is_late).map(|limit| {
        format!(
            "expected an answer within {limit} ms, got it after {}",
            text::duration(elapsed)
        )
    });
    [on_error, on_condition, on_time]
        .into_iter()
        .flatten()
        .collect()
}

/// A condition holds if it has outputs, and none is false or null.
async fn unmet(code: &str, answer: Json<'_>, jq: &mut Worker) -> Option<String> {
    let (mut count, mut all_true) = (0, true);
    let run = jq.run(code, answer, |output| {
        count += 1;
        all_true &= !matches!(output.bytes(), b"false" | b"null");
        count < MAX_OUTPUTS
    });
    match within_patience(run).await {
        Err(problem) if all_true => Some(format!("cannot judge {code}: {problem}")),
        _ => (count == 0 || !all_true).then(|| format!("expected {code}, got {answer}")),
    }
}
