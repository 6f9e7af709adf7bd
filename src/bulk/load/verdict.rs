//! Holding a load to its limits, and to an earlier run.

use std::time::Duration;

use super::Plan;
use super::report::{Figures, Report, latency, rate};
use crate::json::Json;

/// How much worse than its baseline a run may be. Two runs of one server differ by less.
const TOLERANCE: f64 = 1.25;
const NOISE: Duration = Duration::from_millis(1);
const ERROR_TOLERANCE: f64 = 0.01;
/// With fewer calls the p99, and with less time the throughput, is chance.
const CALLS_FOR_P99: u64 = 1000;
const TIME_FOR_THROUGHPUT: Duration = Duration::from_secs(1);

pub struct Limits {
    pub error_rate: Option<f64>,
    pub p99: Option<Duration>,
    pub baseline: Option<Baseline>,
}

/// The figures of an earlier run.
pub struct Baseline {
    error_rate: f64,
    per_second: f64,
    p50: Duration,
    p95: Duration,
    p99: Duration,
}

impl Baseline {
    /// Reads what `load --json` has printed for the same steps.
    pub fn read(report: Json<'_>, plan: &Plan) -> Result<Self, String> {
        let number = |json: Json<'_>, name: &str| {
            let number = json
                .get(name)
                .as_f64()
                .filter(|number| (0.0..1e15).contains(number));
            number.ok_or_else(|| {
                format!("it is no report of load --json, since it lacks the member {name}")
            })
        };
        let time = |name| {
            Ok::<_, String>(Duration::from_secs_f64(
                number(report.get("latencyMs"), name)? / 1000.0,
            ))
        };
        let baseline = Self {
            error_rate: number(report, "errors")? / number(report, "calls")?.max(1.0),
            per_second: number(report, "perSecond")?,
            p50: time("p50")?,
            p95: time("p95")?,
            p99: time("p99")?,
        };
        let level = |step: Json<'_>| (step.get("concurrency").as_f64(), step.get("rate").as_f64());
        let planned = plan
            .levels
            .iter()
            .map(|level| (Some(level.concurrency as f64), level.rate));
        if report.get("steps").exists() && !report.get("steps").items().map(level).eq(planned) {
            return Err("it was measured at another concurrency or rate".into());
        }
        Ok(baseline)
    }

    fn misses(&self, now: &Figures) -> Vec<String> {
        let mut misses = Vec::new();
        let mut latencies = vec![("p50", now.p50, self.p50), ("p95", now.p95, self.p95)];
        if now.calls >= CALLS_FOR_P99 {
            latencies.push(("p99", now.p99, self.p99));
        }
        for (name, now, before) in latencies {
            if now > before.mul_f64(TOLERANCE) + NOISE {
                misses.push(format!(
                    "the {name} is {}, and was {}",
                    latency(now),
                    latency(before)
                ));
            }
        }
        if now.elapsed >= TIME_FOR_THROUGHPUT && now.per_second() * TOLERANCE < self.per_second {
            let [now, before] = [now.per_second(), self.per_second].map(rate);
            misses.push(format!(
                "{now} calls were made in a second, and {before} before"
            ));
        }
        if now.error_rate() > self.error_rate + ERROR_TOLERANCE {
            let [now, before] = [now.error_rate(), self.error_rate].map(percent);
            misses.push(format!("{now} of the calls failed, and {before} before"));
        }
        misses
    }
}

impl Limits {
    /// What the run has missed. Every step must keep the limits.
    pub fn misses(&self, report: &Report) -> Vec<String> {
        let mut misses = Vec::new();
        let steps = || report.steps.iter().map(|step| &step.figures);
        let worst_rate = steps().map(Figures::error_rate).fold(0.0, f64::max);
        if let Some(limit) = self.error_rate.filter(|limit| worst_rate > *limit) {
            misses.push(format!(
                "{} of the calls failed, over the limit of {}",
                percent(worst_rate),
                percent(limit)
            ));
        }
        let worst_p99 = steps().map(|figures| figures.p99).max().unwrap_or_default();
        match self.p99 {
            Some(_) if report.figures.errors == report.figures.calls => {
                misses.push("no call has succeeded, so the p99 says nothing".into());
            }
            Some(limit) if worst_p99 > limit => {
                misses.push(format!(
                    "the p99 is {}, over the limit of {}",
                    latency(worst_p99),
                    latency(limit)
                ));
            }
            _ => {}
        }
        if let Some(baseline) = &self.baseline {
            misses.extend(baseline.misses(&report.figures));
        }
        misses
    }
}

fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 10_000.0).round() / 100.0)
}
