//! Starting, restarting and ending the server.

use std::time::Duration;

use tokio::time::Instant;

use super::Keeper;
use super::flights::Flight;
use super::from_callers::Waiting;
use super::greeting::START_LIMIT;
use crate::json::{Encode, Json, Object, object};
use crate::protocol::{events, message, method};
use crate::text;
use crate::traffic::{Channel, Entry, Happening};
use crate::transport::packet::Packet;
use crate::transport::{Fault, LONGEST_WAIT};
use crate::watch::Change;

/// How long calls wait for the lists after a start.
const LIST_LIMIT: Duration = Duration::from_secs(5);
/// Calls get the report of a failed start for this long, before one of them tries again.
const RETRY_AFTER: Duration = Duration::from_secs(2);
/// How long a process has to leave after its input closes.
const RESTART_GRACE: Duration = Duration::from_millis(20);
const EXIT_GRACE: Duration = Duration::from_millis(150);

/// A deadline is the time by which its phase ends in any case.
pub(super) enum Phase {
    /// The first caller's handshake is being repeated.
    Greeting(Instant),
    Listing(Instant),
    Ready,
    /// A restart waits for the calls in flight.
    Finishing(Instant),
    /// The old server is leaving, and may hold a port or a lock until then.
    Leaving,
    Down(Outage),
    /// The last server is leaving.
    Ending,
    Ended,
}

pub(super) struct Outage {
    pub fault: Fault,
    /// A call has been answered with the fault, or none needs to be.
    pub is_told: bool,
    pub retry_at: Instant,
}

impl Phase {
    /// The first frame starts the server, so that someone is there for what it says.
    pub fn unstarted() -> Self {
        Self::Down(Outage {
            fault: Fault::Closed,
            is_told: true,
            retry_at: Instant::now(),
        })
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Greeting(end) | Self::Listing(end) | Self::Finishing(end) => Some(*end),
            _ => None,
        }
    }
}

impl Keeper {
    /// Goes on to the next phase, if its time has come.
    pub(super) fn move_on(&mut self) {
        let now = Instant::now();
        if self.is_time_to_end(now) {
            self.end();
        }
        match self.phase {
            Phase::Finishing(end) if now >= end || !self.flights.are_awaited() => {
                self.dismiss_server()
            }
            Phase::Greeting(end) if now >= end => {
                let what = format!("did not shake hands within {}", text::duration(START_LIMIT));
                self.go_down(self.server.fault(&what));
            }
            Phase::Listing(end) if now >= end => self.become_ready(),
            _ => {}
        }
        match self.phase {
            Phase::Leaving if self.server.is_gone() => self.start(),
            Phase::Ending if self.server.is_gone() => self.phase = Phase::Ended,
            _ => {}
        }
    }

    fn is_time_to_end(&self, now: Instant) -> bool {
        if matches!(self.phase, Phase::Ending | Phase::Ended) {
            return false;
        }
        match self.ends_by {
            Some(end) => {
                let is_greeted = self.greeting.is_some() || self.flights.iter().next().is_none();
                now >= end || (self.waiting.is_empty() && is_greeted && !self.flights.are_awaited())
            }
            None => self.idle_end().is_some_and(|end| now >= end),
        }
    }

    fn end(&mut self) {
        self.phase = Phase::Ending;
        let fault = Fault::Exited("the server was stopped before it answered".into());
        self.give_up_flights(&fault);
        for waiting in std::mem::take(&mut self.waiting)
            .iter()
            .filter(|it| it.is_request())
        {
            self.refuse(waiting, &fault);
        }
        self.server.close(EXIT_GRACE);
        self.server
            .note(Happening::Closed, "mcp-tui ended the connection");
    }

    pub(super) fn take_change(&mut self, change: Change) {
        match change {
            Change::Restart(path) => {
                self.restart(format!("{} changed", text::path(&path)), LONGEST_WAIT)
            }
            // A server that builds itself would never stop restarting.
            Change::Paused(path) => {
                self.restart_cause = Some(format!("{} changed", text::path(&path)));
                self.is_outdated = true;
            }
            Change::Failed(error) => {
                self.callers.tell_all(&Packet::notice(&format!(
                    "cannot watch for changes: {error}"
                )));
            }
        }
    }

    /// Restarts once the calls in flight are answered, or `patience` is used up.
    pub(super) fn restart(&mut self, cause: String, patience: Duration) {
        if self.server.starts == 0 {
            return;
        }
        self.server.note(Happening::Note, &cause);
        self.restart_cause = Some(cause);
        let end = Instant::now() + patience;
        match &mut self.phase {
            Phase::Ending | Phase::Ended | Phase::Leaving => {}
            Phase::Finishing(earlier) => *earlier = end.min(*earlier),
            phase => *phase = Phase::Finishing(end),
        }
    }

    /// Has the server leave. The next one starts when it has.
    pub(super) fn dismiss_server(&mut self) {
        if self.greeting.is_none() {
            self.take_back_handshake();
        }
        self.end_event_streams();
        let report = "the server was restarted before it answered; the call may have run, and is not repeated";
        self.give_up_flights(&Fault::Exited(report.into()));
        self.server.close(RESTART_GRACE);
        self.phase = Phase::Leaving;
    }

    /// Keeps a first handshake that is still unanswered for the next server.
    fn take_back_handshake(&mut self) {
        for asked in self.take_asked(Flight::opens_connection) {
            self.waiting.push_front(asked);
        }
    }

    /// Only a caller knows its cursor, and it subscribes again when a stream ends in good order.
    fn end_event_streams(&mut self) {
        for asked in self.take_asked(|flight| flight.method().is(events::STREAM)) {
            self.answer(&asked, &Ok(object! { "resultType" => "complete" }));
        }
    }

    /// Removes some flights, and gives them as their callers sent them.
    fn take_asked(&mut self, is_taken: impl Fn(&Flight) -> bool) -> Vec<Waiting> {
        let taken = self.flights.iter().filter(|flight| is_taken(flight));
        let ids: Vec<_> = taken.map(Flight::id).collect();
        ids.iter()
            .filter_map(|id| self.remove_flight(id)?.asked)
            .collect()
    }

    fn start(&mut self) {
        self.is_outdated = false;
        self.callers.announce_restart();
        self.server.open();
        self.greet();
    }

    /// Sends a request of the keeper's own.
    pub(super) fn ask(&mut self, method: &str, mut params: Object) {
        if let Some(greeting) = &self.greeting
            && greeting.revision.is_modern()
        {
            params.push("_meta", &greeting.params);
        }
        let params = (!params.is_empty()).then(|| params.to_json());
        let request = message::request(self.flights.new_id(), method, params);
        let sent = Entry::new(0, Channel::Sent, request.bytes().clone());
        self.server.send_entry(sent.clone());
        self.flights.add(Flight {
            asked: None,
            sent,
            is_acknowledged: false,
        });
    }

    pub(super) fn begin_listing(&mut self) {
        self.phase = Phase::Listing(Instant::now() + LIST_LIMIT);
        if self.follows_lists() {
            self.load_lists();
        }
        if !self.lists.is_loading() {
            self.become_ready();
        }
    }

    pub(super) fn become_ready(&mut self) {
        self.phase = Phase::Ready;
        self.watcher.start_ended();
        self.announce_list_changes();
        for screen in self.awaiting_ready.drain(..) {
            let _ = screen.send(());
        }
    }

    /// The server is of no more use. Whoever waits for it is told why.
    pub(super) fn go_down(&mut self, fault: Fault) {
        let has_call = self
            .flights
            .iter()
            .any(|flight| flight.caller_at_work().is_some());
        let report = self.plan.secrets.mask_text(&fault.to_string());
        self.server.note(Happening::Lost, &report);
        self.server.close(Duration::ZERO);
        self.watcher.start_ended();
        self.give_up_flights(&fault);
        if self.greeting.is_none() {
            self.server.kind = self.plan.target.transport();
        }
        let now = Instant::now();
        self.phase = match self.phase {
            Phase::Finishing(_) => Phase::Leaving,
            Phase::Greeting(_) | Phase::Listing(_) => Phase::Down(Outage {
                fault,
                is_told: true,
                retry_at: now + RETRY_AFTER,
            }),
            _ => {
                self.note_crash(&report, has_call);
                Phase::Down(Outage {
                    fault,
                    is_told: has_call || !self.keeps_face(),
                    retry_at: now,
                })
            }
        };
    }

    /// Keeps a crash as the cause of the next start. One that no call has heard of is kept in full.
    fn note_crash(&mut self, report: &str, has_call: bool) {
        let in_brief = text::first_line(report);
        self.callers.tell_screens(&Packet::notice(in_brief));
        let is_remote = self.plan.target.remote().is_some();
        let told = if has_call || is_remote {
            in_brief
        } else {
            report
        };
        self.restart_cause = Some(format!("earlier, {told}"));
    }

    /// Answers for a server that no longer will.
    fn give_up_flights(&mut self, fault: &Fault) {
        for flight in self.flights.take_unrepeatable() {
            if let Some(asked) = flight.asked {
                self.refuse(&asked, fault);
            }
        }
        if self.keeps_face() {
            for listen in Vec::from_iter(self.flights.iter().map(Flight::id)) {
                self.acknowledge(&listen, Json::default());
            }
        }
        self.lists.stop_loading();
        for (_, question) in std::mem::take(&mut self.questions) {
            let params =
                object! { "requestId" => question.given_id, "reason" => "the server has gone" };
            self.callers.send(
                question.caller,
                &message::notification(method::CANCELLED, params),
            );
        }
    }
}
