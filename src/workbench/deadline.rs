//! How long to wait for a server.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::auth::LoginEvent;

/// How many times the timeout a wait may take in all, however much progress there is.
const HARD_CAP: u32 = 10;

/// A wait that ends after a timeout of silence, or ten times that in all.
pub struct Deadline {
    /// Zero for none.
    timeout: Duration,
    began: Instant,
    last_sign: Instant,
    /// How long after its last sign the server wants to be left alone.
    pause: Duration,
    /// Since when a person is being waited for.
    held_since: Option<Instant>,
}

impl Deadline {
    pub fn new(timeout: Duration) -> Self {
        let now = Instant::now();
        Self {
            timeout,
            began: now,
            last_sign: now,
            pause: Duration::ZERO,
            held_since: None,
        }
    }

    /// Notes a sign of life, such as progress.
    pub fn renew(&mut self) {
        self.pause = self.pause.saturating_sub(self.last_sign.elapsed());
        self.last_sign = Instant::now();
    }

    /// Notes a sign of life after which nothing is due for a while, as between the polls of a task.
    pub fn renew_after(&mut self, pause: Duration) {
        self.last_sign = Instant::now();
        self.pause = if self.began.elapsed() < self.cap() {
            pause
        } else {
            Duration::ZERO
        };
    }

    /// Stops the clock, while a person is waited for.
    pub fn hold(&mut self) {
        self.held_since.get_or_insert_with(Instant::now);
    }

    pub fn resume(&mut self) {
        if let Some(since) = self.held_since.take() {
            self.began += since.elapsed();
        }
        self.renew();
    }

    /// Each step of a login is a sign of life, and a person who is there has all the time for theirs.
    pub fn take_login(&mut self, step: &LoginEvent, is_attended: bool) {
        self.resume();
        if is_attended && matches!(step, LoginEvent::Visit { .. }) {
            self.hold();
        }
    }

    fn cap(&self) -> Duration {
        self.timeout.saturating_mul(HARD_CAP)
    }

    /// Waits until the time is up, and gives the limit that has passed.
    pub async fn passed(&self) -> Duration {
        if self.timeout.is_zero() || self.held_since.is_some() {
            return std::future::pending().await;
        }
        let of_silence = self
            .timeout
            .saturating_add(self.pause)
            .saturating_sub(self.last_sign.elapsed());
        let of_cap = self.cap().saturating_sub(self.began.elapsed());
        // A pause that began within the cap is sat out.
        if of_silence <= of_cap || !self.pause.is_zero() {
            sleep(of_silence).await;
            self.timeout
        } else {
            sleep(of_cap).await;
            self.cap()
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// The seconds until a deadline of two seconds passes, if `sign` comes every `interval`
    /// seconds.
    async fn seconds_with(interval: u32, sign: impl Fn(&mut Deadline)) -> u64 {
        let began = Instant::now();
        let mut deadline = Deadline::new(2 * SECOND);
        loop {
            sign(&mut deadline);
            if timeout(interval * SECOND, deadline.passed()).await.is_ok() {
                return began.elapsed().as_secs();
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn silence_ends_a_wait_and_progress_prolongs_it_tenfold_at_most() {
        assert_eq!(seconds_with(3, Deadline::renew).await, 2);
        assert_eq!(seconds_with(1, Deadline::renew).await, 20);
    }

    #[tokio::test(start_paused = true)]
    async fn the_pause_between_polls_is_no_silence_but_an_endless_task_still_ends() {
        assert_eq!(
            seconds_with(30, |deadline| deadline.renew_after(30 * SECOND)).await,
            30
        );
        assert_eq!(
            seconds_with(3, |deadline| deadline.renew_after(3 * SECOND)).await,
            21
        );
        assert_eq!(
            seconds_with(9, |deadline| deadline.renew_after(3 * SECOND)).await,
            5
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_persons_time_does_not_count_and_zero_waits_for_ever() {
        let mut deadline = Deadline::new(2 * SECOND);
        deadline.hold();
        assert!(timeout(1000 * SECOND, deadline.passed()).await.is_err());
        deadline.resume();
        assert_eq!(deadline.passed().await, 2 * SECOND);
        assert!(
            timeout(1000 * SECOND, Deadline::new(Duration::ZERO).passed())
                .await
                .is_err()
        );
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_person_at_a_login_page_stops_the_clock() {
        let visit = LoginEvent::Visit {
            url: "http://localhost/".parse().unwrap(),
            paste: tokio::sync::mpsc::channel(1).0,
        };
        let mut deadline = Deadline::new(2 * SECOND);
        deadline.take_login(&visit, true);
        assert!(timeout(1000 * SECOND, deadline.passed()).await.is_err());
        deadline.take_login(&LoginEvent::Token(None), true);
        assert_eq!(deadline.passed().await, 2 * SECOND);
        deadline.take_login(&visit, false);
        assert_eq!(deadline.passed().await, 2 * SECOND);
    }
}
