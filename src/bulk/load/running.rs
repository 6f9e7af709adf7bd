//! Making the calls of a load, step by step.

use std::pin::{Pin, pin};
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Handle;
use tokio::task::yield_now;
use tokio::time::{Instant, Sleep, sleep_until};

use super::report::{Errors, Report, Step};
use super::tally::{self, History, Tally};
use super::work::User;
use super::{Level, Plan, Work};
use crate::bulk::Pool;
use crate::client::{Call, CallError, CallId, Caller, Event, Status};
use crate::transport::Fault;
use crate::workbench::ServerId;
use crate::workbench::flow::Answered;

/// How often the front end is shown the report.
const TICK: Duration = Duration::from_millis(200);
/// Busier than this for so long, it is our own thread that sets the pace.
const BOTTLENECK: f64 = 0.9;
const LONG_ENOUGH_TO_TELL: Duration = Duration::from_millis(500);
/// Timers are this coarse, so a call that is no later than this has not been kept waiting.
const TIMER_STEP: Duration = Duration::from_millis(2);
const FOR_EVER: Duration = Duration::from_hours(24 * 365);

/// A run. It can be given up at any point, and then still has its report.
pub struct Load {
    plan: Plan,
    work: Work,
    names: Vec<String>,
    last_call: CallId,
    last_connection: ServerId,
    in_flight: usize,
    idle_users: Vec<User>,
    /// Setting a timer later costs far less than making one.
    idle_timers: Vec<Timer>,
    current: Option<Stage>,
    finished: Vec<Step>,
    all: Tally,
    by_name: Vec<Tally>,
    errors: Vec<Errors>,
    history: History,
    /// When the latest moment of the history began. That goes on from one step into the next.
    moment_began: Option<Instant>,
    warmup_calls: u64,
    /// How long our thread has worked during the steps that have finished.
    busy: Duration,
}

type Timer = Pin<Box<Sleep>>;

struct Flight {
    id: CallId,
    call: Call,
    user: User,
    sent: Instant,
    /// How long it was due before it could be sent.
    queued: Duration,
    timeout: Timer,
}

impl Flight {
    async fn fly(mut self: Box<Self>, caller: &Caller) -> (Box<Self>, Answered) {
        let outcome = tokio::select! {
            biased;
            outcome = caller.call(self.id, &self.call) => outcome,
            () = &mut self.timeout => Err(CallError::Cancelled),
        };
        let elapsed = self.sent.elapsed();
        (self, Answered { outcome, elapsed })
    }
}

/// The warm-up, or a step.
struct Stage {
    level: Level,
    is_warmup: bool,
    began: Instant,
    ends: Option<Instant>,
    most: u64,
    sent: u64,
    tally: Tally,
    busy_before: Duration,
}

impl Stage {
    /// When the next call is due. None once all have been sent.
    fn next_due(&self, now: Instant) -> Option<Instant> {
        let due = match self.level.rate {
            Some(rate) => self.began + Duration::from_secs_f64(self.sent as f64 / rate),
            None => now,
        };
        let is_over = self.sent == self.most || self.ends.is_some_and(|end| due.max(now) >= end);
        (!is_over).then_some(due)
    }

    fn step(&self) -> Step {
        let mut elapsed = self.began.elapsed();
        let mut unsent = 0;
        if let Some(rate) = self.level.rate {
            let offered = self
                .ends
                .map_or(elapsed, |end| elapsed.min(end - self.began));
            let due = (offered.saturating_sub(TIMER_STEP).as_secs_f64() * rate) as u64;
            unsent = due.min(self.most).saturating_sub(self.sent);
            // The last call has its share of time too, or a short run would seem to beat its rate.
            elapsed = elapsed.max(Duration::from_secs_f64(self.sent as f64 / rate));
        }
        Step {
            level: self.level,
            figures: self.tally.figures(elapsed),
            unsent,
        }
    }
}

fn busy_time() -> Duration {
    Handle::current().metrics().worker_total_busy_duration(0)
}

impl Load {
    pub fn new(plan: Plan, work: Work) -> Self {
        let names = work.names();
        Self {
            by_name: names.iter().map(|_| Tally::new()).collect(),
            names,
            plan,
            work,
            last_call: 0,
            last_connection: 0,
            in_flight: 0,
            idle_users: Vec::new(),
            idle_timers: Vec::new(),
            current: None,
            finished: Vec::new(),
            all: Tally::new(),
            errors: Vec::new(),
            history: History::new(),
            moment_began: None,
            warmup_calls: 0,
            busy: Duration::ZERO,
        }
    }

    /// It needs a runtime of one thread. It fails if a connection is lost.
    pub async fn run(
        &mut self,
        pool: &mut Pool<'_>,
        mut show: impl FnMut(Report),
    ) -> Result<(), Fault> {
        let listed = pool.size();
        pool.grow(self.plan.connections, |_| {}).await?;
        for id in listed..pool.size() {
            // Otherwise each of its first calls might list the tools, for the sake of their headers.
            let _ = pool.tools(id, |_| {}).await;
        }
        let mut callers = Vec::new();
        for id in 0..pool.size() {
            callers.push(pool.caller(id).await?);
        }
        let levels = self.plan.levels.clone();
        if let (Some(&first), false) = (levels.first(), self.plan.warmup.is_zero()) {
            self.run_stage(first, true, &callers, pool, &mut show)
                .await?;
        }
        for level in levels {
            self.run_stage(level, false, &callers, pool, &mut show)
                .await?;
        }
        Ok(())
    }

    async fn run_stage(
        &mut self,
        level: Level,
        is_warmup: bool,
        callers: &[Caller],
        pool: &mut Pool<'_>,
        show: &mut impl FnMut(Report),
    ) -> Result<(), Fault> {
        let began = Instant::now();
        let (duration, requests) = if is_warmup {
            (Some(self.plan.warmup), None)
        } else {
            (self.plan.duration, self.plan.requests)
        };
        self.current = Some(Stage {
            level,
            is_warmup,
            began,
            ends: duration.and_then(|duration| began.checked_add(duration)),
            most: requests.unwrap_or(u64::MAX),
            sent: 0,
            tally: Tally::new(),
            busy_before: busy_time(),
        });
        let mut last_tick = self.moment_began.unwrap_or(began);
        let mut timer = pin!(sleep_until(began));
        let mut flights = FuturesUnordered::new();
        loop {
            let next_due = self.send_due(|flight| {
                let caller = &callers[usize::from(flight.user.connection)];
                flights.push(flight.fly(caller));
            })?;
            if next_due.is_none() && self.in_flight == 0 {
                break;
            }
            let tick = last_tick + TICK;
            let has_room = self.in_flight < level.concurrency;
            let wake = match next_due {
                Some(due) if has_room => due.min(tick),
                _ => tick,
            };
            if timer.deadline() != wake {
                timer.as_mut().reset(wake);
            }
            let mut landed = tokio::select! {
                // The server can begin on the calls so far while the rest are being made.
                () = yield_now(), if has_room && next_due.is_some_and(|due| due <= Instant::now()) => None,
                Some(landed) = flights.next() => Some(landed),
                (_, event) = pool.next() => match event {
                    Event::Status(Status::Down { fault, .. }) => return Err(fault),
                    _ => None,
                },
                () = &mut timer => None,
            };
            let mut lost = None;
            while let Some((flight, answered)) = landed {
                if answered.outcome.is_err() && lost.is_none() {
                    lost = callers[usize::from(flight.user.connection)].fault();
                }
                self.take(flight, answered).await;
                landed = flights.next().now_or_never().flatten();
            }
            if let Some(fault) = lost {
                return Err(fault);
            }
            if Instant::now() >= tick {
                if !is_warmup {
                    self.history.tick(last_tick.elapsed());
                }
                last_tick = Instant::now();
                show(self.report());
                // Calls that fail at once would otherwise keep a signal from being seen.
                yield_now().await;
            }
        }
        if let Some(stage) = self.current.take().filter(|stage| !stage.is_warmup) {
            self.busy += busy_time() - stage.busy_before;
            self.finished.push(stage.step());
            self.moment_began = Some(last_tick);
        }
        Ok(())
    }

    /// Sends the calls that are due and have room, a quarter of the level at most, and gives when the next one is due.
    fn send_due(&mut self, mut send: impl FnMut(Box<Flight>)) -> Result<Option<Instant>, Fault> {
        let Some(stage) = &mut self.current else {
            return Ok(None);
        };
        let now = Instant::now();
        let patience = match self.plan.timeout {
            Duration::ZERO => FOR_EVER,
            timeout => timeout.min(FOR_EVER),
        };
        let deadline = now + patience;
        let enough = self.in_flight + stage.level.concurrency.div_ceil(4);
        while let Some(due) = stage.next_due(now) {
            if due > now || self.in_flight == enough || self.in_flight >= stage.level.concurrency {
                return Ok(Some(due));
            }
            let mut user = self.idle_users.pop().unwrap_or_default();
            // A flow stays on one connection, since that may have a server to itself.
            if self.work.begins_anew(&user) {
                self.last_connection = (self.last_connection + 1) % self.plan.connections;
                user = User::on(self.last_connection);
            }
            let call = self.work.next_call(&mut user)?;
            self.last_call += 1;
            stage.sent += 1;
            self.in_flight += 1;
            let late = now - due;
            let queued = if late > TIMER_STEP {
                late
            } else {
                Duration::ZERO
            };
            let mut timeout = self
                .idle_timers
                .pop()
                .unwrap_or_else(|| Box::pin(sleep_until(deadline)));
            timeout.as_mut().reset(deadline);
            send(Box::new(Flight {
                id: self.last_call,
                call,
                user,
                sent: now,
                queued,
                timeout,
            }));
        }
        Ok(None)
    }

    async fn take(&mut self, flight: Box<Flight>, answered: Answered) {
        self.in_flight -= 1;
        self.idle_timers.push(flight.timeout);
        let mut user = flight.user;
        let name = user.position;
        let latency = flight.queued + answered.elapsed;
        let error = self
            .work
            .judge(&mut user, answered, self.plan.allows_tool_errors)
            .await;
        self.idle_users.push(user);
        let Some(stage) = self.current.as_mut().filter(|stage| !stage.is_warmup) else {
            self.warmup_calls += 1;
            return;
        };
        for tally in [
            &mut stage.tally,
            &mut self.all,
            &mut self.by_name[name],
            &mut self.history.latest,
        ] {
            tally.add(latency, error.is_some());
        }
        if let Some(error) = error {
            tally::group(&mut self.errors, error);
        }
    }

    pub fn report(&self) -> Report {
        let mut steps = self.finished.clone();
        let mut busy = self.busy;
        if let Some(stage) = self.current.as_ref().filter(|stage| !stage.is_warmup) {
            steps.push(stage.step());
            busy += busy_time() - stage.busy_before;
        }
        let elapsed: Duration = steps.iter().map(|step| step.figures.elapsed).sum();
        let by_name = self.names.iter().zip(&self.by_name);
        let mut errors = self.errors.clone();
        errors.sort_by_key(|group| std::cmp::Reverse(group.count));
        Report {
            figures: self.all.figures(elapsed),
            steps,
            by_name: by_name
                .map(|(name, tally)| (name.clone(), tally.figures(elapsed)))
                .collect(),
            errors,
            bins: self.all.bins(),
            moments: self.history.moments.clone(),
            connections: self.plan.connections,
            warmup_calls: self.warmup_calls,
            is_warming_up: self.current.as_ref().is_some_and(|stage| stage.is_warmup),
            in_flight: self.in_flight,
            was_bottleneck: elapsed >= LONG_ENOUGH_TO_TELL
                && busy.div_duration_f64(elapsed) > BOTTLENECK,
        }
    }
}
