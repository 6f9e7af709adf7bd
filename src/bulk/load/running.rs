//! Making the calls of a load, step by step.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Handle;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep_until};

use super::flight::{Flight, Landed, Timer};
use super::report::{Errors, Report, Step};
use super::stage::{Stage, TIMER_STEP};
use super::tally::{self, History, Tally};
use super::work::User;
use super::{Plan, Work};
use crate::bulk::Pool;
use crate::client::{CallId, Caller, Event, Status};
use crate::transport::Fault;
use crate::workbench::ServerId;
use crate::workbench::flow::Answered;

/// How often the front end is shown the report.
const TICK: Duration = Duration::from_millis(200);
/// Busier than this for so long, it is our own thread that sets the pace.
const BOTTLENECK: f64 = 0.9;
const LONG_ENOUGH_TO_TELL: Duration = Duration::from_millis(500);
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
    moment_began: Instant,
    warmup_calls: u64,
    /// How long our thread had worked when the first step began.
    busy_before: Duration,
    /// How long answers have taken to judge, which jq may do in another process.
    taking: Duration,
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
            moment_began: Instant::now(),
            warmup_calls: 0,
            busy_before: Duration::ZERO,
            taking: Duration::ZERO,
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
            let warmup = Stage::warmup(first, &self.plan);
            self.run_stage(warmup, &callers, pool, &mut show).await?;
        }
        self.busy_before = busy_time();
        self.taking = Duration::ZERO;
        self.moment_began = Instant::now();
        for level in levels {
            let stage = Stage::counted(level, &self.plan);
            self.run_stage(stage, &callers, pool, &mut show).await?;
            self.finished
                .extend(self.current.take().map(|stage| stage.step()));
        }
        Ok(())
    }

    async fn run_stage(
        &mut self,
        stage: Stage,
        callers: &[Caller],
        pool: &mut Pool<'_>,
        show: &mut impl FnMut(Report),
    ) -> Result<(), Fault> {
        let concurrency = stage.level.concurrency;
        let mut timer = pin!(sleep_until(stage.began));
        let mut flights = FuturesUnordered::new();
        self.current = Some(stage);
        loop {
            let next_due = self.send_due(|flight| flights.push(flight.fly(callers)))?;
            let now = Instant::now();
            let tick = self.moment_began + TICK;
            let wake = match next_due {
                Some(due) if self.in_flight < concurrency => due.min(tick),
                None if self.in_flight == 0 => {
                    match self.current.as_ref().map(Stage::earliest_close) {
                        Some(close) if close > now => close.min(tick),
                        _ => return Ok(()),
                    }
                }
                _ => tick,
            };
            let is_due = wake <= now;
            if !is_due && timer.deadline() != wake {
                timer.as_mut().reset(wake);
            }
            tokio::select! {
                // The server can begin on the calls so far while the rest are being made.
                () = yield_now(), if is_due => {}
                () = &mut timer, if !is_due => {}
                Some(landed) = flights.next() => self.take_all(landed, &mut flights, callers).await?,
                (_, event) = pool.next() => {
                    if let Event::Status(Status::Down { fault, .. }) = event {
                        return Err(fault);
                    }
                }
            }
            if Instant::now() >= tick {
                self.end_moment();
                show(self.report());
                // Calls that fail at once would otherwise keep a signal from being seen.
                yield_now().await;
            }
        }
    }

    fn is_warming_up(&self) -> bool {
        self.current.as_ref().is_some_and(|stage| stage.is_warmup)
    }

    fn end_moment(&mut self) {
        if !self.is_warming_up() {
            self.history.tick(self.moment_began.elapsed());
        }
        self.moment_began = Instant::now();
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

    /// Takes all the answers that have come. It fails if one tells of a lost connection.
    async fn take_all(
        &mut self,
        first: Landed,
        flights: &mut FuturesUnordered<impl Future<Output = Landed>>,
        callers: &[Caller],
    ) -> Result<(), Fault> {
        let began = Instant::now();
        let mut waiting = VecDeque::new();
        let mut lost = None;
        let mut next = Some(first);
        while let Some((flight, answered)) = next {
            if answered.outcome.is_err() && lost.is_none() {
                lost = flight.caller(callers).fault();
            }
            let mut taking = pin!(self.take(flight, answered));
            // Other calls land meanwhile, or the time of judging would count as their latency.
            loop {
                tokio::select! {
                    biased;
                    () = &mut taking => break,
                    Some(landed) = flights.next() => waiting.push_back(landed),
                }
            }
            next = waiting
                .pop_front()
                .or_else(|| flights.next().now_or_never()?);
        }
        self.taking += began.elapsed();
        lost.map_or(Ok(()), Err)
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
        if let Some(stage) = self.current.as_ref().filter(|stage| !stage.is_warmup) {
            steps.push(stage.step());
        }
        let busy = (busy_time() - self.busy_before).max(self.taking);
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
            is_warming_up: self.is_warming_up(),
            in_flight: self.in_flight,
            was_bottleneck: elapsed >= LONG_ENOUGH_TO_TELL
                && busy.div_duration_f64(elapsed) > BOTTLENECK,
        }
    }
}
