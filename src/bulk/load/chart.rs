//! A load's charts, in block characters.

use std::time::Duration;

use super::report::{Moment, latency, rate};
use crate::bulk::Row;
use crate::text;
use crate::traffic::Tone;

const RISING: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const HEIGHT: usize = 3;
/// For an axis's label and its line.
const MARGIN: usize = 11;
const COUNT_CELLS: usize = 10;

/// Throughput and latency, the one above the other.
pub(super) fn over_time(moments: &[Moment], elapsed: Duration, width: usize) -> Vec<Row> {
    if moments.len() < 2 {
        return Vec::new();
    }
    let cells = width.saturating_sub(MARGIN).max(10);
    let columns: Vec<Moment> = moments
        .chunks(moments.len().div_ceil(cells))
        .map(Moment::merged)
        .collect();
    let rates: Vec<f64> = columns.iter().map(|moment| moment.per_second).collect();
    let times: Vec<f64> = columns
        .iter()
        .map(|moment| moment.p95.as_secs_f64())
        .collect();
    let mut rows = vec![(
        Tone::Quiet,
        format!("calls/s, over {}", text::duration(elapsed)),
    )];
    rows.extend(bars(&rates, rate).map(|line| (Tone::Good, line)));
    rows.push((Tone::Quiet, "p95".into()));
    let label = |seconds| latency(Duration::from_secs_f64(seconds));
    rows.extend(bars(&times, label).map(|line| (Tone::Warning, line)));
    rows
}

fn bars(values: &[f64], label: impl Fn(f64) -> String) -> [String; HEIGHT] {
    let top = values.iter().copied().fold(0.0, f64::max);
    let eighths =
        |value: f64| (value / top.max(f64::MIN_POSITIVE) * (8 * HEIGHT) as f64).ceil() as usize;
    std::array::from_fn(|row| {
        let below = 8 * (HEIGHT - 1 - row);
        let cells: String = values
            .iter()
            .map(|&value| RISING[eighths(value).saturating_sub(below).min(8)])
            .collect();
        let label = if row == 0 { label(top) } else { String::new() };
        format!("{label:>9} │{cells}")
    })
}

pub(super) fn histogram(bins: &[(Duration, u64)], width: usize) -> Vec<Row> {
    let Some(most) = bins.iter().map(|(_, count)| *count).max() else {
        return Vec::new();
    };
    let cells = width.saturating_sub(MARGIN + COUNT_CELLS).max(10) as u64;
    let mut rows = vec![(Tone::Quiet, "calls that took up to".into())];
    for (end, count) in bins {
        let bar = "■".repeat((count * cells).div_ceil(most.max(1)) as usize);
        rows.push((Tone::Plain, format!("{:>9} │{bar} {count}", latency(*end))));
    }
    rows
}
