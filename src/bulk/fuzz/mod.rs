//! Calls with arguments made from a tool's schema, and the least arguments for each failure.

mod attempts;
mod report;
mod symptom;
mod trying;

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use self::attempts::{Attempt, attempts};
use self::report::Tried;
pub use self::report::{Failure, Report};
use self::symptom::Symptom;
use self::trying::{Outcome, Trier};
use super::Pool;
use crate::client::CallError;
use crate::config::Timeouts;
use crate::form::{self, Form};
use crate::protocol::Item;
use crate::transport::Fault;

const MAX_FAILURES_OF_TOOL: usize = 10;
/// Shrinking one failure stops after this many calls, or this long.
const SHRINKING_CALLS: usize = 1000;
const SHRINKING_TIME: Duration = Duration::from_secs(20);
const SHOW_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub seed: u64,
    /// For each tool. None for all its edges, and some random ones.
    pub requests: Option<usize>,
    /// For each tool, beside the shrinking of its failures. Zero for no limit.
    pub duration: Duration,
    /// A call that shows no life for this long hangs.
    pub timeout: Duration,
}

impl Plan {
    pub fn new(seed: Option<u64>, timeouts: Timeouts) -> Self {
        Self {
            seed: seed.unwrap_or_else(|| fastrand::u64(..1_000_000)),
            requests: None,
            duration: Duration::from_secs(30),
            // Tools that wait on purpose mostly do so for up to ten seconds.
            timeout: timeouts.request.unwrap_or(Duration::from_secs(15)),
        }
    }
}

/// A run. It can be given up at any point, and then still has its report.
pub struct Fuzz {
    plan: Plan,
    pub report: Report,
    trier: Trier,
    last_shown: Instant,
}

impl Fuzz {
    pub fn new(plan: Plan, pool: &Pool<'_>) -> Self {
        Self {
            report: Report {
                seed: plan.seed,
                ..Report::default()
            },
            trier: Trier::new(plan.timeout, pool.secrets.clone()),
            last_shown: Instant::now(),
            plan,
        }
    }

    /// Connects, and gives the tools.
    pub async fn connect(&mut self, pool: &mut Pool<'_>) -> Result<Vec<Item>, CallError> {
        self.trier.connect(pool).await
    }

    /// It fails if the server cannot be started again.
    pub async fn run(
        &mut self,
        tools: &[Item],
        pool: &mut Pool<'_>,
        mut show: impl FnMut(&Report),
    ) -> Result<(), Fault> {
        for tool in tools {
            self.report.tools.push(Tried::of(tool));
            show(&self.report);
            self.fuzz(tool, pool, &mut show).await?;
        }
        Ok(())
    }

    async fn fuzz(
        &mut self,
        tool: &Item,
        pool: &mut Pool<'_>,
        show: &mut impl FnMut(&Report),
    ) -> Result<(), Fault> {
        let form = Form::new(tool.input_schema());
        let attempts = attempts(&form, &self.plan);
        self.tried().planned = attempts.len();
        let mut known: HashSet<String> = HashSet::new();
        let mut spent = Duration::ZERO;
        let mut previous = None;
        for attempt in &attempts {
            let is_time_up = !self.plan.duration.is_zero() && spent >= self.plan.duration;
            if is_time_up || known.len() == MAX_FAILURES_OF_TOOL {
                break;
            }
            let began = Instant::now();
            let outcome = self
                .trier
                .call(tool, &attempt.arguments, Duration::ZERO, pool)
                .await?;
            spent += began.elapsed();
            self.tried()
                .note(&attempt.arguments, attempt.misfit.as_deref(), &outcome);
            if let Outcome::Failed(symptom) = outcome
                && known.insert(symptom.identity())
            {
                let suspects = [attempt].into_iter().chain(previous);
                self.pursue(failure(tool, attempt, symptom), &form, suspects, pool, show)
                    .await?;
            }
            previous = Some(attempt);
            if self.last_shown.elapsed() >= SHOW_EVERY {
                self.last_shown = Instant::now();
                show(&self.report);
            }
        }
        Ok(())
    }

    fn tried(&mut self) -> &mut Tried {
        let last = self.report.tools.len() - 1;
        &mut self.report.tools[last]
    }

    /// Reports a failure, and finds the least arguments that repeat it. A crash or a traceback can
    /// come after its answer, so the attempt before is suspected too.
    async fn pursue(
        &mut self,
        failure: Failure,
        form: &Form,
        suspects: impl IntoIterator<Item = &Attempt>,
        pool: &mut Pool<'_>,
        show: &mut impl FnMut(&Report),
    ) -> Result<(), Fault> {
        let place = self.report.failures.len();
        self.report.failures.push(failure.clone());
        show(&self.report);
        for suspect in suspects {
            if let Some(repeated) = self.repeat(&failure, suspect, pool).await? {
                self.report.failures[place] = repeated;
                return self.shrink(place, suspect.clone(), form, pool, show).await;
            }
        }
        self.report.failures[place].repeats = Some(false);
        Ok(())
    }

    /// Makes the arguments of the failure at `place` smaller, and never less valid.
    async fn shrink(
        &mut self,
        place: usize,
        mut least: Attempt,
        form: &Form,
        pool: &mut Pool<'_>,
        show: &mut impl FnMut(&Report),
    ) -> Result<(), Fault> {
        let failure = self.report.failures[place].clone();
        let mut tried = HashSet::new();
        let end = Instant::now() + SHRINKING_TIME;
        let mut steps = form::smaller(&least.arguments).into_iter();
        while tried.len() < SHRINKING_CALLS
            && Instant::now() < end
            && let Some(arguments) = steps.next()
        {
            let step = Attempt::new(form, arguments);
            if step.faults > least.faults || !tried.insert(step.arguments.clone()) {
                continue;
            }
            if let Some(repeated) = self.repeat(&failure, &step, pool).await? {
                self.report.failures[place] = repeated;
                show(&self.report);
                steps = form::smaller(&step.arguments).into_iter();
                least = step;
            }
        }
        Ok(())
    }

    /// The failure that an attempt gives, if it is the same as the known one.
    async fn repeat(
        &mut self,
        known: &Failure,
        attempt: &Attempt,
        pool: &mut Pool<'_>,
    ) -> Result<Option<Failure>, Fault> {
        let lateness = known.symptom.lateness();
        let calling = self
            .trier
            .call(&known.tool, &attempt.arguments, lateness, pool);
        match calling.await? {
            Outcome::Failed(symptom) if symptom.identity() == known.symptom.identity() => {
                Ok(Some(Failure {
                    repeats: Some(true),
                    ..failure(&known.tool, attempt, symptom)
                }))
            }
            _ => Ok(None),
        }
    }
}

fn failure(tool: &Item, attempt: &Attempt, symptom: Symptom) -> Failure {
    Failure {
        tool: tool.clone(),
        arguments: attempt.arguments.clone(),
        misfit: attempt.misfit.clone(),
        symptom,
        repeats: None,
    }
}
