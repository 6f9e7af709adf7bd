//! What a load has come to, as data and in words.

use std::time::Duration;

use super::{Level, chart};
use crate::bulk::Row;
use crate::json::{Encode, JsonBuf, Object, object};
use crate::text;
use crate::traffic::{Secrets, Tone};

/// Latency has turned up when it has doubled, and by more than noise.
const NOISE: Duration = Duration::from_millis(1);
const NAME_CELLS: usize = 14;
const SAMPLE_CELLS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// Of all the steps together.
    pub figures: Figures,
    pub steps: Vec<Step>,
    /// Of the tool, or of each saved call.
    pub by_name: Vec<(String, Figures)>,
    /// The commonest first.
    pub errors: Vec<Errors>,
    pub bins: Vec<(Duration, u64)>,
    pub moments: Vec<Moment>,
    pub connections: u16,
    pub warmup_calls: u64,
    pub is_warming_up: bool,
    pub in_flight: usize,
    pub was_bottleneck: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    pub calls: u64,
    pub errors: u64,
    pub elapsed: Duration,
    pub p50: Duration,
    pub p95: Duration,
    pub p99: Duration,
    pub max: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub level: Level,
    pub figures: Figures,
    /// The calls that were due at its rate, but found no room before it ended.
    pub unsent: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Errors {
    pub kind: String,
    pub count: u64,
    pub sample: String,
}

/// A short stretch of the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub per_second: f64,
    pub p95: Duration,
}

impl Moment {
    /// The mean throughput of several, and their worst latency.
    pub(super) fn merged(moments: &[Self]) -> Self {
        Self {
            per_second: moments.iter().map(|moment| moment.per_second).sum::<f64>()
                / moments.len() as f64,
            p95: moments
                .iter()
                .map(|moment| moment.p95)
                .max()
                .unwrap_or_default(),
        }
    }
}

impl Figures {
    pub fn per_second(&self) -> f64 {
        if self.calls == 0 {
            0.0
        } else {
            self.calls as f64 / self.elapsed.as_secs_f64()
        }
    }

    pub fn error_rate(&self) -> f64 {
        self.errors as f64 / self.calls.max(1) as f64
    }

    fn json(&self) -> Object {
        let millis = |time: Duration| time.as_micros() as f64 / 1000.0;
        let latency = object! {
            "p50" => millis(self.p50),
            "p95" => millis(self.p95),
            "p99" => millis(self.p99),
            "max" => millis(self.max),
        };
        Object::default()
            .with("calls", self.calls)
            .with("errors", self.errors)
            .with("seconds", self.elapsed.as_micros() as f64 / 1e6)
            .with("perSecond", (self.per_second() * 1000.0).round() / 1000.0)
            .with("latencyMs", latency)
    }

    fn table_row(&self, name: &str) -> String {
        let [p50, p95, p99, max] = [self.p50, self.p95, self.p99, self.max].map(latency);
        let counts = [
            self.calls.to_string(),
            self.errors.to_string(),
            rate(self.per_second()),
        ];
        let [calls, errors, per_second] = counts;
        table_row(name, [&calls, &errors, &per_second, &p50, &p95, &p99, &max])
    }
}

fn table_row(name: &str, [calls, errors, per_second, p50, p95, p99, max]: [&str; 7]) -> String {
    let name = text::pad(&shortened(name), NAME_CELLS + 1);
    format!("{name}{calls:>9}{errors:>8}{per_second:>9}{p50:>9}{p95:>9}{p99:>9}{max:>9}")
}

/// Saved calls of one tool differ only in how their names end.
fn shortened(name: &str) -> String {
    match name.rsplit_once(' ') {
        Some((stem, end)) if text::width(name) > NAME_CELLS && text::width(end) <= 4 => {
            format!(
                "{} {end}",
                text::clip(stem, NAME_CELLS - 1 - text::width(end))
            )
        }
        _ => name.to_owned(),
    }
}

/// With three digits, since a tenth of a millisecond can be the whole of it.
pub(super) fn latency(time: Duration) -> String {
    let millis = time.as_secs_f64() * 1000.0;
    match time.as_millis() {
        0..10 => format!("{millis:.2} ms"),
        10..100 => format!("{millis:.1} ms"),
        _ => text::duration(time),
    }
}

pub(super) fn rate(per_second: f64) -> String {
    if per_second < 100.0 {
        format!("{per_second:.1}")
    } else {
        format!("{per_second:.0}")
    }
}

impl Report {
    /// The first step whose p95 is twice that of the best step before it.
    fn turning_step(&self) -> Option<usize> {
        (1..self.steps.len()).find(|&index| {
            let best = self.steps[..index]
                .iter()
                .map(|step| step.figures.p95)
                .min()
                .unwrap_or_default();
            self.steps[index].figures.p95 >= (best * 2).max(best + NOISE)
        })
    }

    fn step_name(&self, step: &Step) -> String {
        let has_one_rate = self
            .steps
            .iter()
            .all(|other| other.level.rate == step.level.rate);
        match step.level.rate {
            Some(rate) if self.steps.len() == 1 || !has_one_rate => format!("{rate} a second"),
            _ => format!("{} at once", step.level.concurrency),
        }
    }

    pub fn to_json(&self) -> Object {
        let step = |step: &Step| {
            let level = object! { "concurrency" => step.level.concurrency, "rate" => step.level.rate, "unsent" => step.unsent };
            Object::merge(level.view(), step.figures.json().to_json().view())
        };
        let errors = |group: &Errors| object! { "kind" => group.kind, "count" => group.count, "message" => group.sample };
        let named = |(name, figures): &(String, Figures)| figures.json().with("name", name);
        self.figures
            .json()
            .with("steps", Vec::from_iter(self.steps.iter().map(step)))
            .with("turnsUpAtStep", self.turning_step())
            .with("byCall", Vec::from_iter(self.by_name.iter().map(named)))
            .with(
                "errorKinds",
                Vec::<JsonBuf>::from_iter(self.errors.iter().map(errors)),
            )
            .with("connections", self.connections)
            .with("warmupCalls", self.warmup_calls)
            .with("inFlight", self.in_flight)
            .with("clientWasBottleneck", self.was_bottleneck)
    }

    /// The report in lines. With a width, it has its charts.
    pub fn rows(&self, width: Option<usize>, secrets: &Secrets) -> Vec<Row> {
        if self.is_warming_up {
            return vec![(
                Tone::Quiet,
                format!("warming up: {} calls", self.warmup_calls),
            )];
        }
        let mut rows = self.table();
        for group in &self.errors {
            let sample = text::clip(secrets.mask_text(&group.sample).trim(), SAMPLE_CELLS);
            rows.push((
                Tone::Bad,
                format!("✗ {} × {}: {sample}", group.count, group.kind),
            ));
        }
        rows.extend(
            self.remarks()
                .into_iter()
                .map(|remark| (Tone::Warning, format!("! {remark}"))),
        );
        if let Some(width) = width {
            rows.extend(chart::over_time(&self.moments, self.figures.elapsed, width));
            rows.extend(chart::histogram(&self.bins, width));
        }
        rows
    }

    fn table(&self) -> Vec<Row> {
        let head = table_row(
            "",
            ["calls", "errors", "calls/s", "p50", "p95", "p99", "max"],
        );
        let mut rows = vec![(Tone::Quiet, head)];
        let turning = self.turning_step();
        for (index, step) in self.steps.iter().enumerate() {
            let tone = if turning == Some(index) {
                Tone::Warning
            } else {
                Tone::Plain
            };
            rows.push((tone, step.figures.table_row(&self.step_name(step))));
        }
        if self.by_name.len() > 1 {
            let called = self.by_name.iter().filter(|(_, figures)| figures.calls > 0);
            rows.extend(
                called
                    .map(|(name, figures)| (Tone::Plain, figures.table_row(&format!("  {name}")))),
            );
        }
        rows
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if let Some(index) = self.turning_step() {
            remarks.push(format!(
                "latency turns up at {}",
                self.step_name(&self.steps[index])
            ));
        }
        for step in self.steps.iter().filter(|step| step.unsent > 0) {
            let name = self.step_name(step);
            remarks.push(format!(
                "at {name}, {} calls were due but found no room",
                step.unsent
            ));
        }
        if self.was_bottleneck {
            remarks.push(
                "mcp-tui was busy all the time, so the server may take more than this".into(),
            );
        }
        remarks
    }
}
