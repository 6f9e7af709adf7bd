//! Judging a saved call's outcome, and capturing values from it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{condition, making, snapshot};
use crate::client::{CallError, Outcome};
use crate::jq::{Worker, within_patience};
use crate::json::{Json, JsonBuf};
use crate::protocol::{code, content};
use crate::store::saved_calls::{Expectation, SavedCall, Snapshots};
use crate::store::{FileError, Folders};
use crate::text::{self, traceback};
use crate::traffic::Secrets;

const REMARK_CELLS: usize = 600;

#[derive(Clone, Debug, PartialEq)]
pub struct Answered {
    pub outcome: Outcome,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judgment {
    /// What differs from the expectation, masked. Nothing, if it holds.
    pub differences: Vec<String>,
    pub captured: Vec<(String, JsonBuf)>,
}

/// A call that is about to be saved, after it has been tried on a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// Its condition may now begin with the way to the result's data.
    pub call: SavedCall,
    pub differences: Vec<String>,
}

pub struct Judge {
    calls_file: PathBuf,
    /// Whether a result that is otherwise as expected becomes its call's snapshot.
    updates: bool,
    secrets: Secrets,
    jq: Worker,
    /// Read when the first is needed.
    snapshots: Option<Snapshots>,
}

impl Judge {
    pub fn new(calls_file: &Path, updates: bool, secrets: &Secrets) -> Self {
        Self {
            calls_file: calls_file.to_owned(),
            updates,
            secrets: secrets.clone(),
            jq: Worker::default(),
            snapshots: None,
        }
    }

    pub async fn judge(&mut self, call: &SavedCall, answered: &Answered) -> Judgment {
        let (answer, error) = match &answered.outcome {
            Ok(result) => {
                let text = || content::texts(result.view()).join("\n");
                (result, content::is_error(result.view()).then(text))
            }
            Err(error @ CallError::Server(rpc)) => (&rpc.0, Some(error.to_string())),
            Err(error) => {
                let differences = vec![self.brief(&format!("got no answer: {error}"))];
                return Judgment {
                    differences,
                    captured: Vec::new(),
                };
            }
        };
        let mut differences = Vec::from_iter(on_error(&call.expect, error, answer));
        let is_of_right_kind = differences.is_empty();
        if let Some(code) = &call.expect.jq {
            differences.extend(condition::unmet(code, answer.view(), &mut self.jq).await);
        }
        let mut captured = Vec::new();
        for (variable, filter) in &call.capture {
            match self.capture(filter, answer.view()).await {
                Ok(value) => captured.push((variable.clone(), value)),
                Err(why) if is_of_right_kind => {
                    differences.push(format!("cannot capture {variable}: {why}"))
                }
                Err(_) => {}
            }
        }
        let is_sound = differences.is_empty();
        differences.extend(on_time(&call.expect, answered.elapsed));
        let mut differences: Vec<String> = differences.iter().map(|it| self.brief(it)).collect();
        if let Some(ignored) = &call.expect.snapshot
            && is_of_right_kind
            && (is_sound || !self.updates)
        {
            differences.extend(
                self.hold_to_snapshot(&call.name, ignored, answer)
                    .await
                    .err(),
            );
        }
        Judgment {
            differences,
            captured,
        }
    }

    /// A filter under `|` runs on the result's data, so a condition is tried there too.
    pub async fn try_out(&mut self, mut call: SavedCall, answered: &Answered) -> Trial {
        if let (Some(code), Ok(result)) = (&mut call.expect.jq, &answered.outcome) {
            let roots = making::data_roots(result);
            let mut readings: Vec<String> = roots
                .iter()
                .map(|(root, _)| format!("{root} | {code}"))
                .collect();
            let names_member = |(key, _): (Json<'_>, _)| code.contains(&format!(".{}", key.text()));
            let is_on_whole =
                result.view().members().any(names_member) || code.contains(".isError");
            readings.insert(if is_on_whole { 0 } else { readings.len() }, code.clone());
            code.clone_from(&readings[0]);
            for reading in readings {
                if condition::unmet(&reading, result.view(), &mut self.jq)
                    .await
                    .is_none()
                {
                    *code = reading;
                    break;
                }
            }
        }
        let differences = self.judge(&call, answered).await.differences;
        Trial { call, differences }
    }

    /// Writes the snapshots that were accepted, and says how many that are, and where.
    pub fn finish(self, folders: &Folders) -> Result<Option<String>, FileError> {
        let Some(snapshots) = self.snapshots else {
            return Ok(None);
        };
        let path = text::path(&snapshots.path);
        let count = snapshots.save(folders)?;
        Ok((count > 0).then(|| format!("{} written to {path}", text::count(count, "snapshot"))))
    }

    fn brief(&self, remark: &str) -> String {
        text::clip(&self.secrets.mask_text(remark), REMARK_CELLS)
    }

    async fn capture(&mut self, filter: &str, answer: Json<'_>) -> Result<JsonBuf, String> {
        match first_output(&mut self.jq, filter, answer).await? {
            Some(value) if value.view().bytes() != b"null" => Ok(value),
            _ => Err(format!("{filter} finds nothing in {answer}")),
        }
    }

    async fn hold_to_snapshot(
        &mut self,
        name: &str,
        ignored: &[String],
        answer: &JsonBuf,
    ) -> Result<(), String> {
        let taken = snapshot::take(answer, ignored, &self.secrets, &mut self.jq).await?;
        let snapshots = match &mut self.snapshots {
            Some(snapshots) => snapshots,
            none => {
                none.insert(Snapshots::of(&self.calls_file).map_err(|error| error.to_string())?)
            }
        };
        match snapshots
            .get(name)
            .map(|kept| snapshot::difference(kept, &taken))
        {
            Some(None) => {}
            _ if self.updates => snapshots.accept(name, taken),
            Some(Some(lines)) => {
                return Err(format!(
                    "it differs from its snapshot; ignore what varies, or accept it with test --update\n{lines}"
                ));
            }
            None => {
                return Err(format!(
                    "{} has no snapshot of it; test --update writes one",
                    text::path(&snapshots.path)
                ));
            }
        }
        Ok(())
    }
}

pub(super) async fn first_output(
    jq: &mut Worker,
    code: &str,
    input: Json<'_>,
) -> Result<Option<JsonBuf>, String> {
    // Giving up on a run would cost the worker, so the filter stops itself.
    let first = format!("first({code}\n)");
    let mut found = None;
    let run = jq.run(&first, input, |output| {
        found = Some(output.to_buf());
        true
    });
    within_patience(run).await?;
    Ok(found)
}

fn on_error(expect: &Expectation, error: Option<String>, answer: &JsonBuf) -> Option<String> {
    match (&expect.error, error) {
        (None, Some(error)) if expect.may_refuse => {
            is_slip(&error, answer).then(|| format!("expected a result or a refusal, got {error}"))
        }
        (None, Some(error)) => Some(format!("expected a result, got {error}")),
        (Some(wanted), None) => Some(format!("expected an error with {wanted:?}, got {answer}")),
        (Some(wanted), Some(error)) if !error.contains(wanted) => {
            Some(format!("expected an error with {wanted:?}, got {error}"))
        }
        _ => None,
    }
}

fn is_slip(error: &str, answer: &JsonBuf) -> bool {
    answer.get("code").as_i64() == Some(code::INTERNAL_ERROR)
        || traceback::is_in(error)
        || traceback::slip_in(error).is_some()
}

fn on_time(expect: &Expectation, elapsed: Duration) -> Option<String> {
    let limit = expect.max_ms?;
    (elapsed > Duration::from_millis(limit)).then(|| {
        format!(
            "expected an answer within {limit} ms, got it after {}",
            text::duration(elapsed)
        )
    })
}
