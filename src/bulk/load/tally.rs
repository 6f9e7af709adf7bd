//! Counting calls, in memory that does not grow with their number.

use std::time::Duration;

use hdrhistogram::Histogram;

use super::report::{Errors, Figures, Moment};
use super::work::Error;

/// Latencies are kept in microseconds, to three digits, up to a day.
const DIGITS: u8 = 3;
const LONGEST: u64 = 24 * 3600 * 1_000_000;
const MAX_KINDS: usize = 30;
const MAX_SAMPLE: usize = 4096;
const MAX_MOMENTS: usize = 512;
const BINS: u32 = 8;

pub(super) struct Tally {
    /// Made with the first call, since a file of saved calls may have thousands that never run.
    latencies: Option<Histogram<u64>>,
    errors: u64,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            latencies: None,
            errors: 0,
        }
    }

    pub fn add(&mut self, latency: Duration, is_error: bool) {
        self.errors += u64::from(is_error);
        if self.latencies.is_none() {
            self.latencies = Histogram::new(DIGITS).ok();
        }
        if let Some(latencies) = &mut self.latencies {
            // It grows to take any value, so this cannot fail.
            let _ = latencies.record((latency.as_micros() as u64).min(LONGEST));
        }
    }

    pub fn figures(&self, elapsed: Duration) -> Figures {
        let Some(latencies) = &self.latencies else {
            return Figures {
                elapsed,
                ..Figures::default()
            };
        };
        let at = |quantile| Duration::from_micros(latencies.value_at_quantile(quantile));
        Figures {
            calls: latencies.len(),
            errors: self.errors,
            elapsed,
            p50: at(0.5),
            p95: at(0.95),
            p99: at(0.99),
            max: at(1.0),
        }
    }

    /// How many calls took up to each time. The times rise by a factor, as latencies spread.
    pub fn bins(&self) -> Vec<(Duration, u64)> {
        let Some(latencies) = &self.latencies else {
            return Vec::new();
        };
        let least = latencies.min().max(1) as f64;
        let factor = (latencies.max() as f64 / least).powf(1.0 / f64::from(BINS));
        let mut bins: Vec<(u64, u64)> = (1..BINS)
            .map(|bin| ((least * factor.powi(bin as i32)) as u64, 0))
            .collect();
        bins.push((latencies.max(), 0));
        bins.dedup();
        for step in latencies.iter_recorded() {
            if let Some((_, count)) = bins
                .iter_mut()
                .find(|(end, _)| step.value_iterated_to() <= *end)
            {
                *count += step.count_at_value();
            }
        }
        bins.into_iter()
            .map(|(end, count)| (Duration::from_micros(end), count))
            .collect()
    }
}

/// Counts an error with those of its kind.
pub(super) fn group(groups: &mut Vec<Errors>, mut error: Error) {
    if groups.len() >= MAX_KINDS && groups.iter().all(|group| group.kind != error.kind) {
        error.kind = "other".into();
    }
    match groups.iter_mut().find(|group| group.kind == error.kind) {
        Some(group) => group.count += 1,
        None => {
            error
                .text
                .truncate(error.text.floor_char_boundary(MAX_SAMPLE));
            groups.push(Errors {
                kind: error.kind,
                count: 1,
                sample: error.text,
            });
        }
    }
}

/// The run over time. Once it is long, each moment covers twice as much.
pub(super) struct History {
    pub moments: Vec<Moment>,
    pub latest: Tally,
    /// How many ticks make a moment, and how many the latest has had.
    ticks_each: u32,
    ticks: u32,
    elapsed: Duration,
}

impl History {
    pub fn new() -> Self {
        Self {
            moments: Vec::new(),
            latest: Tally::new(),
            ticks_each: 1,
            ticks: 0,
            elapsed: Duration::ZERO,
        }
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.elapsed += elapsed;
        self.ticks += 1;
        if self.ticks < self.ticks_each {
            return;
        }
        let figures = std::mem::replace(&mut self.latest, Tally::new())
            .figures(std::mem::take(&mut self.elapsed));
        self.ticks = 0;
        self.moments.push(Moment {
            per_second: figures.per_second(),
            p95: figures.p95,
        });
        if self.moments.len() == MAX_MOMENTS {
            self.moments = self.moments.chunks(2).map(Moment::merged).collect();
            self.ticks_each *= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_exact_to_three_digits_and_the_bins_hold_every_call() {
        let mut tally = Tally::new();
        for millis in 1..=1000 {
            tally.add(Duration::from_millis(millis), millis == 7);
        }
        let figures = tally.figures(Duration::from_secs(2));
        let millis =
            [figures.p50, figures.p95, figures.p99, figures.max].map(|time| time.as_millis());
        assert_eq!(
            (millis, figures.errors, figures.per_second()),
            ([500, 950, 990, 1000], 1, 500.0)
        );
        assert_eq!(
            tally.bins().iter().map(|(_, count)| count).sum::<u64>(),
            1000
        );
    }

    #[test]
    fn a_long_run_with_many_kinds_of_error_stays_bounded() {
        let (mut history, mut groups) = (History::new(), Vec::new());
        for number in 0..100_000 {
            history.tick(Duration::from_millis(200));
            group(
                &mut groups,
                Error {
                    kind: format!("error {number}"),
                    text: String::new(),
                },
            );
        }
        assert!(history.moments.len() < MAX_MOMENTS && groups.len() == MAX_KINDS + 1);
        assert_eq!(groups.iter().map(|group| group.count).sum::<u64>(), 100_000);
    }
}
