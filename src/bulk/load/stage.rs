//! The warm-up or a step, and when its calls are due.

use std::time::Duration;

use tokio::time::Instant;

use super::report::Step;
use super::tally::Tally;
use super::{Level, Plan};

/// Timers are this coarse, so a call that is no later than this has not been kept waiting.
pub(super) const TIMER_STEP: Duration = Duration::from_millis(2);

pub(super) struct Stage {
    pub level: Level,
    pub is_warmup: bool,
    pub began: Instant,
    ends: Option<Instant>,
    most: u64,
    pub sent: u64,
    pub tally: Tally,
}

impl Stage {
    pub fn warmup(level: Level, plan: &Plan) -> Self {
        Self {
            is_warmup: true,
            ..Self::new(level, Some(plan.warmup), None)
        }
    }

    pub fn counted(level: Level, plan: &Plan) -> Self {
        Self::new(level, plan.duration, plan.requests)
    }

    fn new(level: Level, duration: Option<Duration>, requests: Option<u64>) -> Self {
        let began = Instant::now();
        Self {
            level,
            is_warmup: false,
            began,
            ends: duration.and_then(|duration| began.checked_add(duration)),
            most: requests.unwrap_or(u64::MAX),
            sent: 0,
            tally: Tally::new(),
        }
    }

    /// At a rate, when the time of the calls so far is up.
    fn next_turn(&self) -> Option<Instant> {
        let rate = self.level.rate?;
        Some(self.began + Duration::from_secs_f64(self.sent as f64 / rate))
    }

    /// When the next call is due. None once all have been sent.
    pub fn next_due(&self, now: Instant) -> Option<Instant> {
        let due = self.next_turn().unwrap_or(now);
        let is_over = self.sent == self.most || self.ends.is_some_and(|end| due.max(now) >= end);
        (!is_over).then_some(due)
    }

    /// At a rate the last call has its share of time too, or a short stage would beat its rate.
    pub fn earliest_close(&self) -> Instant {
        let turn = self.next_turn().unwrap_or(self.began);
        self.ends.map_or(turn, |end| end.min(turn))
    }

    pub fn step(&self) -> Step {
        let elapsed = self.began.elapsed();
        let offered = self
            .ends
            .map_or(elapsed, |end| elapsed.min(end - self.began));
        let due = self.level.rate.map_or(0, |rate| {
            (offered.saturating_sub(TIMER_STEP).as_secs_f64() * rate) as u64
        });
        Step {
            level: self.level,
            figures: self.tally.figures(elapsed),
            unsent: due.min(self.most).saturating_sub(self.sent),
        }
    }
}
