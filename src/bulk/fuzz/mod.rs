//! Calls with arguments made from a tool's schema, and the least arguments for each failure.

mod report;
mod symptom;
mod trying;

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::Instant;

use self::report::Tried;
pub use self::report::{Failure, Report};
use self::symptom::Symptom;
use self::trying::{Outcome, Trier};
use super::Pool;
use crate::client::CallError;
use crate::form::{self, Form};
use crate::json::{JsonBuf, Kind};
use crate::protocol::Item;
use crate::transport::Fault;

/// How many calls are made of a tool with arguments at its edges, and how many with random ones.
const MAX_EDGES: usize = 2000;
const RANDOM: usize = 100;
/// How many random values may be made for each that is new and fits.
const ROLLS: usize = 5;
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
    pub fn with_seed(seed: Option<u64>) -> Self {
        Self {
            seed: seed.unwrap_or_else(|| fastrand::u64(..1_000_000)),
            requests: None,
            duration: Duration::from_secs(30),
            // Tools that wait on purpose mostly do so for up to ten seconds.
            timeout: Duration::from_secs(15),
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
        for (arguments, misfit) in &attempts {
            let is_time_up = !self.plan.duration.is_zero() && spent >= self.plan.duration;
            if is_time_up || known.len() == MAX_FAILURES_OF_TOOL {
                break;
            }
            let began = Instant::now();
            let outcome = self
                .trier
                .call(tool, arguments, Duration::ZERO, pool)
                .await?;
            spent += began.elapsed();
            self.tried().note(arguments, misfit.as_deref(), &outcome);
            if let Outcome::Failed(symptom) = outcome
                && known.insert(symptom.identity())
            {
                self.pursue(
                    tool,
                    &form,
                    symptom,
                    [Some(arguments), previous],
                    pool,
                    show,
                )
                .await?;
            }
            previous = Some(arguments);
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
    /// come after its answer, so the `suspects` are this call's arguments and those before.
    async fn pursue(
        &mut self,
        tool: &Item,
        form: &Form,
        symptom: Symptom,
        suspects: [Option<&JsonBuf>; 2],
        pool: &mut Pool<'_>,
        show: &mut impl FnMut(&Report),
    ) -> Result<(), Fault> {
        let place = self.report.failures.len();
        let failure = |arguments: &JsonBuf, symptom: &Symptom, repeats| Failure {
            tool: tool.clone(),
            arguments: arguments.clone(),
            misfit: misfit(form, arguments),
            symptom: symptom.clone(),
            repeats,
        };
        self.report
            .failures
            .extend(suspects[0].map(|arguments| failure(arguments, &symptom, None)));
        show(&self.report);
        let mut confirmed = None;
        for arguments in suspects.into_iter().flatten() {
            if self
                .repeat(tool, arguments, &symptom, pool)
                .await?
                .is_some()
            {
                confirmed = Some(arguments);
                break;
            }
        }
        let Some(arguments) = confirmed else {
            self.report.failures[place].repeats = Some(false);
            return Ok(());
        };
        self.report.failures[place] = failure(arguments, &symptom, Some(true));
        let mut least = arguments.clone();
        let mut tried = HashSet::new();
        let end = Instant::now() + SHRINKING_TIME;
        let mut steps = form::smaller(&least).into_iter();
        while tried.len() < SHRINKING_CALLS
            && Instant::now() < end
            && let Some(step) = steps.next()
        {
            if faults(form, &step) > faults(form, &least) || !tried.insert(step.clone()) {
                continue;
            }
            if let Some(symptom) = self.repeat(tool, &step, &symptom, pool).await? {
                self.report.failures[place] = failure(&step, &symptom, Some(true));
                show(&self.report);
                steps = form::smaller(&step).into_iter();
                least = step;
            }
        }
        Ok(())
    }

    /// The symptom that these arguments give, if it is the same failure.
    async fn repeat(
        &mut self,
        tool: &Item,
        arguments: &JsonBuf,
        known: &Symptom,
        pool: &mut Pool<'_>,
    ) -> Result<Option<Symptom>, Fault> {
        Ok(
            match self
                .trier
                .call(tool, arguments, known.lateness(), pool)
                .await?
            {
                Outcome::Failed(symptom) if symptom.identity() == known.identity() => Some(symptom),
                _ => None,
            },
        )
    }
}

/// The arguments to try, each with how it misses the schema. Those that fit come first, so that a
/// failure is told with valid arguments wherever it has them.
fn attempts(form: &Form, plan: &Plan) -> Vec<(JsonBuf, Option<String>)> {
    let mut edges = form::edges(form.spec());
    edges.retain(|arguments| arguments.view().kind() == Kind::Object);
    let mut seen: HashSet<JsonBuf> = edges.iter().cloned().collect();
    let mut valid = Vec::new();
    let mut invalid = Vec::new();
    for arguments in edges
        .into_iter()
        .take(plan.requests.unwrap_or(0).max(MAX_EDGES))
    {
        match (faults(form, &arguments), misfit(form, &arguments)) {
            (0, _) => valid.push((arguments, None)),
            (1, misfit) => invalid.push((arguments, misfit)),
            _ => {}
        }
    }
    let wanted = plan.requests.map_or(RANDOM, |requests| {
        requests.saturating_sub(valid.len() + invalid.len())
    });
    let mut dice = Rng::with_seed(plan.seed);
    let rolled = (0..wanted * ROLLS).map(|_| form::random(form.spec(), &mut dice));
    let fitting =
        rolled.filter(|arguments| seen.insert(arguments.clone()) && faults(form, arguments) == 0);
    valid.extend(fitting.take(wanted).map(|arguments| (arguments, None)));
    valid.extend(invalid);
    valid.truncate(plan.requests.unwrap_or(usize::MAX));
    valid
}

/// In how many places arguments miss the schema. Missing a format counts.
fn faults(form: &Form, arguments: &JsonBuf) -> usize {
    let problems = form
        .problems(arguments.view())
        .into_iter()
        .chain(form.warnings(arguments.view()));
    problems
        .map(|problem| problem.pointer)
        .collect::<HashSet<_>>()
        .len()
}

fn misfit(form: &Form, arguments: &JsonBuf) -> Option<String> {
    let mut problems = form
        .problems(arguments.view())
        .into_iter()
        .chain(form.warnings(arguments.view()));
    problems.next().map(|problem| problem.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempts_at(schema: &'static str) -> Vec<(JsonBuf, Option<String>)> {
        attempts(
            &Form::new(JsonBuf::parse(schema).unwrap()),
            &Plan::with_seed(Some(1)),
        )
    }

    #[test]
    fn no_attempt_or_step_from_it_names_a_real_host_or_leaves_a_folder() {
        let schema = r#"{"properties":{
            "site":{"type":"string","format":"uri","default":"https://real.org"},
            "callbackUrl":{"type":"string"},"hosts":{"type":"array","items":{"type":"string"}},
            "repo":{"type":"string","pattern":"^https://github[.]com/.+"},"path":{"type":"string"}}}"#;
        for (arguments, _) in attempts_at(schema) {
            for value in form::smaller(&arguments).iter().chain([&arguments]) {
                value.view().walk(&mut |_, inner| {
                    let text = inner.as_str().unwrap_or_default();
                    let is_reserved = ["example.com", "example.invalid", "192.0.2.1", "2001:db8"]
                        .iter()
                        .any(|name| text.contains(name));
                    assert!(
                        is_reserved || !text.contains(['.', '/', ';', '*', '|', '$', '`']),
                        "{value}"
                    );
                });
            }
        }
    }

    #[test]
    fn a_recursive_schema_ends_and_each_invalid_attempt_says_why() {
        let schema = r##"{"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"},"c":{"type":"array","items":{"$ref":"#"}},"n":{"type":"integer","maximum":9}}}"##;
        let attempts = attempts_at(schema);
        assert!(attempts.len() <= MAX_EDGES + RANDOM);
        let misfit_of = |text: &str| {
            attempts
                .iter()
                .find(|(arguments, _)| arguments.to_string() == text)
                .unwrap()
                .1
                .clone()
        };
        assert_eq!(misfit_of(r#"{"a":{"n":9}}"#), None);
        assert!(misfit_of(r#"{"n":10}"#).unwrap().starts_with("n: "));
    }
}
