//! The options of `load` and `fuzz`.

use std::path::PathBuf;
use std::time::Duration;

use super::commands::seconds;
use super::{Arguments, Exit, Failure};
use crate::bulk::fuzz;
use crate::bulk::load::{self, Baseline, Limits};
use crate::config::Timeouts;
use crate::json::JsonBuf;
use crate::store::{self, FileError};

#[derive(Debug, clap::Args)]
pub struct Loading {
    #[arg(required_unless_present = "calls")]
    pub tool: Option<String>,
    #[command(flatten)]
    pub arguments: Arguments,
    /// Take each call's arguments from the next row of this file: JSON lines, a JSON list or CSV
    #[arg(long, value_name = "FILE")]
    pub rows: Option<PathBuf>,
    /// Run these saved calls or this flow, with their expectations, in place of one tool
    #[arg(long, value_name = "FILE", conflicts_with_all = ["tool", "rows", "whole"])]
    pub calls: Option<PathBuf>,
    /// How many calls are in flight at once; a list runs as steps [default: 1, or at a rate 1000]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    concurrency: Vec<usize>,
    /// Begin this many calls in a second, however slow the answers; a list runs as steps
    #[arg(long, value_name = "N", value_delimiter = ',')]
    rate: Vec<f64>,
    /// End each step after this many calls [default: 100, unless it has a duration]
    #[arg(long, value_name = "N")]
    requests: Option<u64>,
    /// End each step after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// Spread the calls over this many connections, or processes of a command
    #[arg(long, value_name = "N", default_value = "1")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=i64::from(load::MAX_CONNECTIONS)))]
    connections: u16,
    /// Call for this long first, without counting
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    warmup: Duration,
    /// Do not count a result with isError as an error
    #[arg(long, conflicts_with = "calls")]
    allow_tool_errors: bool,
    /// Exit with 6 if more of the calls fail: a fraction such as 0.01, or 1%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    max_error_rate: Option<f64>,
    /// Exit with 6 if the p99 is higher
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    max_p99: Option<Duration>,
    /// Exit with 6 if the run is over a quarter worse than this one, which --json has printed
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl Loading {
    pub fn plan(&self) -> Result<load::Plan, Failure> {
        let plan = load::Plan::new(&self.concurrency, &self.rate, self.requests, self.duration);
        Ok(load::Plan {
            connections: self.connections,
            warmup: self.warmup,
            allows_tool_errors: self.allow_tool_errors,
            ..plan.map_err(|problem| Exit::Usage.with(problem))?
        })
    }

    pub fn limits(&self, plan: &load::Plan) -> Result<Limits, FileError> {
        let read = |path: &PathBuf| {
            let text = store::read(path)?;
            let report = JsonBuf::parse(text).map_err(|error| FileError::reading(path, error))?;
            Baseline::read(report.view(), plan).map_err(|problem| FileError::reading(path, problem))
        };
        Ok(Limits {
            error_rate: self.max_error_rate,
            p99: self.max_p99,
            baseline: self.baseline.as_ref().map(read).transpose()?,
        })
    }
}

fn share(word: &str) -> Result<f64, &'static str> {
    let share = match word.strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => word.parse(),
    };
    let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("expected a fraction from 0 to 1, or a percentage such as 5%")
}

fn milliseconds(word: &str) -> Result<Duration, &'static str> {
    let number = word.strip_suffix("ms").unwrap_or(word);
    Ok(seconds(number).map_err(|_| "expected a number of milliseconds")? / 1000)
}

#[derive(Debug, clap::Args)]
pub struct Fuzzing {
    /// The tools to call [default: those that declare readOnlyHint]
    #[arg(value_name = "TOOL")]
    pub tools: Vec<String>,
    /// Repeat the run that has reported this seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Make up to this many calls of each tool [default: its edges, and 100 at random]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    requests: Option<u32>,
    /// Go on to the next tool after this long; 0 for never [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// Add each failure to this file of saved calls
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
}

impl Fuzzing {
    pub fn plan(&self, timeouts: Timeouts) -> fuzz::Plan {
        let usual = fuzz::Plan::new(self.seed, timeouts);
        fuzz::Plan {
            requests: self.requests.map(|requests| requests as usize),
            duration: self.duration.unwrap_or(usual.duration),
            ..usual
        }
    }
}
