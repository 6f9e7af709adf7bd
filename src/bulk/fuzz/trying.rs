//! One call, and whether it has failed. A server that has died or hangs is started again.

use std::time::Duration;

use tokio::time::timeout;

use super::symptom::{self, Kind, Symptom};
use crate::bulk::Pool;
use crate::check::{Checker, Finding, Judgments, Level};
use crate::client::{self, Call, CallError, CallId, Command, Event, Status};
use crate::json::JsonBuf;
use crate::protocol::{Item, content};
use crate::text;
use crate::traffic::{Channel, Secrets, Seq};
use crate::transport::Fault;
use crate::workbench::Deadline;

/// A call that makes progress does not hang, and is left after this long.
const ENOUGH_PROGRESS: Duration = Duration::from_millis(500);
/// Stderr has a pipe of its own, so a traceback may follow a failed answer.
const LATE_STDERR: Duration = Duration::from_millis(1);
const MAX_STDERR: usize = 64 << 10;

pub(super) enum Outcome {
    Accepted,
    /// In the tool's own words.
    Refused,
    /// It was still making progress, or wanted something of a person.
    Unfinished,
    Failed(Symptom),
}

enum Waited {
    Answered(client::Outcome),
    GivenUp(Outcome),
}

pub(super) struct Trier {
    timeout: Duration,
    last_call: CallId,
    seen: Seen,
}

/// What the traffic has shown since the call began.
struct Seen {
    checker: Checker,
    seq: Seq,
    findings: Vec<Finding>,
    stderr: String,
    death: Option<Fault>,
}

impl Seen {
    fn take(&mut self, event: &Event) {
        let batch = match event {
            Event::Traffic(batch) => batch,
            Event::Status(Status::Down { fault, .. }) => return self.death = Some(fault.clone()),
            _ => return,
        };
        let mut judgments = Judgments::default();
        for entry in batch.entries.iter() {
            self.checker.judge(self.seq, entry, &mut judgments);
            self.seq += 1;
            if entry.channel == Channel::Stderr && self.stderr.len() < MAX_STDERR {
                self.stderr += &text::without_colour(&String::from_utf8_lossy(&entry.bytes));
                self.stderr.push('\n');
            }
        }
        self.findings.extend(
            judgments
                .findings
                .into_iter()
                .filter(|finding| finding.level() == Level::Must),
        );
    }

    fn clear(&mut self) {
        self.findings.clear();
        self.stderr.clear();
        self.death = None;
    }
}

impl Trier {
    pub fn new(timeout: Duration, secrets: Secrets) -> Self {
        let seen = Seen {
            checker: Checker::new(secrets),
            seq: 0,
            findings: Vec::new(),
            stderr: String::new(),
            death: None,
        };
        Self {
            timeout,
            last_call: 0,
            seen,
        }
    }

    /// What a server does wrong before any call is for `check` to tell.
    pub async fn connect(&mut self, pool: &mut Pool<'_>) -> Result<Vec<Item>, CallError> {
        pool.grow(1, |event| self.seen.take(event)).await?;
        let tools = pool.tools(0, |event| self.seen.take(event)).await?;
        self.seen.clear();
        Ok(tools.to_vec())
    }

    /// `lateness` is how long after its answer the call is still watched.
    pub async fn call(
        &mut self,
        tool: &Item,
        arguments: &JsonBuf,
        lateness: Duration,
        pool: &mut Pool<'_>,
    ) -> Result<Outcome, Fault> {
        self.last_call += 1;
        pool.send(
            0,
            Command::Call(self.last_call, Call::of_item(tool, arguments.view())),
        );
        let outcome = match self.answer(pool).await {
            Waited::Answered(answer) => {
                let has_failed = answer
                    .as_ref()
                    .map_or(true, |result| content::is_error(result.view()));
                let least = if has_failed {
                    LATE_STDERR
                } else {
                    Duration::ZERO
                };
                self.watch(lateness.max(least), pool).await;
                self.judge(answer)
            }
            Waited::GivenUp(outcome) => {
                pool.send(0, Command::Cancel(self.last_call));
                outcome
            }
        };
        if matches!(&outcome, Outcome::Failed(symptom) if matches!(symptom.kind, Kind::Crash | Kind::Hang))
        {
            pool.restart(|event| self.seen.take(event)).await?;
            // The checker holds results to the schemas that this start has listed.
            let _ = pool.tools(0, |event| self.seen.take(event)).await;
        }
        self.seen.clear();
        Ok(outcome)
    }

    async fn answer(&mut self, pool: &mut Pool<'_>) -> Waited {
        let began = tokio::time::Instant::now();
        let deadline = Deadline::new(self.timeout);
        loop {
            let (_, event) = tokio::select! {
                next = pool.next() => next,
                limit = deadline.passed() => {
                    let what = format!("no answer came within {}", text::duration(limit));
                    return Waited::GivenUp(Outcome::Failed(Symptom::new(Kind::Hang, &what)));
                }
            };
            self.seen.take(&event);
            match event {
                Event::Finished(id, answer, _) if id == self.last_call => {
                    return Waited::Answered(answer);
                }
                Event::Progress(id, _) | Event::Task(id, _)
                    if id == self.last_call && began.elapsed() > ENOUGH_PROGRESS =>
                {
                    return Waited::GivenUp(Outcome::Unfinished);
                }
                _ => {}
            }
        }
    }

    async fn watch(&mut self, span: Duration, pool: &mut Pool<'_>) {
        let watching = async {
            while self.seen.death.is_none() {
                self.seen.take(&pool.next().await.1);
            }
        };
        if !span.is_zero() {
            let _ = timeout(span, watching).await;
        }
    }

    fn judge(&self, answer: client::Outcome) -> Outcome {
        let death = match &answer {
            Err(CallError::Transport(
                fault @ (Fault::Exited(_) | Fault::Unreachable(_) | Fault::Closed),
            )) => Some(fault),
            _ => self.seen.death.as_ref(),
        };
        if let Some(fault) = death {
            return Outcome::Failed(Symptom::of_crash(fault, &self.seen.stderr));
        }
        let refusal = match &answer {
            Ok(result) if content::is_error(result.view()) => {
                Some(content::texts(result.view()).join("\n"))
            }
            Ok(_) => None,
            Err(error) => Some(error.to_string()),
        };
        let found = answer
            .as_ref()
            .err()
            .and_then(symptom::of_error)
            .or_else(|| symptom::in_refusal(refusal.as_deref()?))
            .or_else(|| symptom::in_stderr(&self.seen.stderr, refusal.is_some()))
            .or_else(|| self.seen.findings.first().map(Symptom::of_finding));
        match (found, answer) {
            (Some(mut symptom), Ok(result)) if refusal.is_some() => {
                symptom.said = result
                    .get("content")
                    .items()
                    .next()
                    .and_then(|block| block.get("text").as_string());
                Outcome::Failed(symptom)
            }
            (Some(symptom), _) => Outcome::Failed(symptom),
            (None, Err(CallError::Stopped(_))) => Outcome::Unfinished,
            _ if refusal.is_some() => Outcome::Refused,
            _ => Outcome::Accepted,
        }
    }
}
