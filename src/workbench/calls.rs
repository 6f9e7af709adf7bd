//! Starting and ending runs: when asked, when pinned, and when a subscribed resource changes.

use std::time::Duration;

use super::flow::Answered;
use super::runs::{Ended, Run};
use super::server::Subscription;
use super::{Instruction, ItemRef, News, Sending, ServerId, Workbench};
use crate::client::{Call, CallError, CallId, Command, Outcome};
use crate::json::{JsonBuf, object};
use crate::protocol::{Item, ListKind, method};
use crate::store::saved_calls::SavedCall;
use crate::traffic::now;

/// Which pinned calls run again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rerun {
    All,
    /// Only those that change nothing. The others are marked as stale.
    ReadOnly,
}

impl Workbench {
    /// Sends a call that the user has asked for.
    pub fn send(&mut self, sending: Sending) -> CallId {
        if let Some(server) = self.servers.get_mut(&sending.server) {
            server.last_used = Some(sending.item.key());
        }
        self.start(sending, false)
    }

    /// Sends a request that belongs to no item. Its outcome comes as [`News::Answered`].
    pub fn ask(&mut self, server: ServerId, call: Call) {
        self.last_call += 1;
        self.side_calls.insert(self.last_call, call.clone());
        self.command(server, Command::Call(self.last_call, call));
    }

    /// Cancels a running call of our own: this one if it is such a call, else the newest. False if
    /// there is none.
    pub fn cancel(&mut self, preferred: Option<CallId>) -> bool {
        let preferred = preferred
            .and_then(|id| self.runs.get(id))
            .filter(|run| run.is_ours() && run.ended.is_none());
        let Some(run) = preferred.or_else(|| self.runs.newest_running_of_ours()) else {
            return false;
        };
        let (server, call) = (run.sending.server, run.id);
        self.stop_flow_of(server, call);
        self.command(server, Command::Cancel(call));
        true
    }

    /// Subscribes to the resource that a call reads, or else unsubscribes.
    pub fn toggle_subscription(&mut self, read: Sending) {
        let id = read.server;
        let Some(server) = self.servers.get_mut(&id) else {
            return;
        };
        let uri = read.call.params.get("uri").text().into_owned();
        let subscribes = server.subscriptions.remove(&uri).is_none() && !server.is_recorded;
        if subscribes {
            let subscription = Subscription {
                key: read.item.key(),
                is_stale: false,
            };
            server.subscriptions.insert(uri.clone(), subscription);
            // An update shows as a difference, which needs something to differ from.
            self.start(read, false);
        } else {
            self.news
                .push(News::Notice(format!("unsubscribed from {uri}")));
        }
        self.command(id, Command::Subscribe(uri, subscribes));
    }

    pub(super) fn start(&mut self, sending: Sending, compares: bool) -> CallId {
        self.last_call += 1;
        let id = self.last_call;
        self.command(sending.server, Command::Call(id, sending.call.clone()));
        self.begin(Run::new(id, sending, compares, self.log.end()), now());
        id
    }

    pub(super) fn take_observed(&mut self, server: ServerId, id: CallId, call: Call, time: u64) {
        let Some(kind) = ListKind::used_by(&call.method) else {
            return;
        };
        let item = self.item(server, kind, &call.params.get(kind.id_field()).text());
        let arguments = call.params.share(call.params.get("arguments"));
        let sending = Sending {
            server,
            item,
            call,
            arguments,
            expect: None,
        };
        self.begin(
            Run::new(id, sending, false, self.log.first_since(time)),
            time,
        );
    }

    fn begin(&mut self, run: Run, time: u64) {
        if let Some(server) = self.servers.get_mut(&run.sending.server) {
            server.is_in_use |= !run.compares;
        }
        self.timeline.begin(run.id, &run.sending.item.name, time);
        let dropped = self.runs.begin(run);
        self.news.extend(dropped.into_iter().map(News::RunDropped));
    }

    pub(super) fn finish(
        &mut self,
        server: ServerId,
        id: CallId,
        outcome: Outcome,
        elapsed: Duration,
    ) {
        if let Some(call) = self.side_calls.remove(&id) {
            return self.news.push(News::Answered {
                server,
                call,
                outcome,
                elapsed,
            });
        }
        let Some(run) = self.runs.get(id) else { return };
        // The list may have been loaded again while the call ran.
        let listed = self
            .servers
            .get(&server)
            .and_then(|state| state.catalogue.find(&run.sending.item.key()));
        let ended = Ended::new(outcome, elapsed, listed.unwrap_or(&run.sending.item));
        if run.ended.is_none() {
            let is_error = ended.has_failed() && ended.outcome != Err(CallError::Cancelled);
            self.timeline
                .end(id, &run.sending.item.name, elapsed, is_error);
        }
        if let Some(expected) = run.sending.expect.clone() {
            let plan = self
                .servers
                .get(&server)
                .and_then(|state| state.flows.runs(id));
            self.instructions.push(Instruction::Judge {
                call: id,
                expected,
                answered: Answered {
                    outcome: ended.outcome.clone(),
                    elapsed,
                },
                updates: plan.is_some_and(|plan| plan.updates),
            });
        }
        // A recording's entries are in the log ahead of what they tell.
        let log_end = match self.log.get(run.log_start) {
            Some(first) if !run.is_ours() => self
                .log
                .first_since(first.time + elapsed.as_micros() as u64 + 1),
            _ => self.log.end(),
        };
        self.runs.finish(id, ended, log_end);
        self.news.push(News::RunChanged(id));
        self.reread_stale(server);
    }

    /// Sends the latest call of each pinned item again, with what it is expected to give.
    pub(super) fn run_pinned(&mut self, server: ServerId, rerun: Rerun) {
        let mut latest: Vec<&Run> = self
            .runs
            .pinned(server)
            .filter_map(|item| self.runs.of(item).next_back())
            // One that is still running has reached the new server, or has yet to be sent.
            .filter(|run| run.ended.is_some())
            .collect();
        latest.sort_by_key(|run| run.id);
        let sendings: Vec<Sending> = latest.into_iter().map(|run| run.sending.clone()).collect();
        for sending in sendings {
            if rerun == Rerun::All || self.is_read_only(&sending) {
                self.start(sending, true);
            } else {
                self.runs.mark_stale(&sending.item_ref());
            }
        }
        self.run_pinned_flow(server, rerun);
    }

    fn run_pinned_flow(&mut self, server: ServerId, rerun: Rerun) {
        let Some(state) = self.servers.get(&server) else {
            return;
        };
        let Some(plan) = state.flows.pinned.clone() else {
            return;
        };
        let changes_nothing = |call: &SavedCall| {
            let listed = state.catalogue.find(&call.item_key());
            call.kind != ListKind::Tools || listed.is_some_and(Item::is_read_only)
        };
        if rerun == Rerun::All || plan.calls.iter().all(changes_nothing) {
            self.begin_flow(server, plan, true);
        } else {
            let notice = "the saved calls did not run again, as some of them change things";
            self.news.push(News::Notice(notice.into()));
        }
    }

    fn is_read_only(&self, sending: &Sending) -> bool {
        let server = self.servers.get(&sending.server);
        let listed = server.and_then(|server| server.catalogue.find(&sending.item.key()));
        listed.unwrap_or(&sending.item).is_read_only()
    }

    /// Reads each subscribed resource again that has gone stale, unless it is being read.
    pub(super) fn reread_stale(&mut self, id: ServerId) {
        let Some(server) = self.servers.get_mut(&id) else {
            return;
        };
        let mut reads = Vec::new();
        for (uri, subscription) in server
            .subscriptions
            .iter_mut()
            .filter(|(_, wanted)| wanted.is_stale)
        {
            let item = ItemRef {
                server: id,
                key: subscription.key.clone(),
            };
            let Some(usage) = self.runs.usage(&item).filter(|usage| !usage.is_running()) else {
                continue;
            };
            subscription.is_stale = false;
            let call = Call::new(method::READ_RESOURCE, object! { "uri" => uri });
            let last = self.runs.of(&item).rfind(|run| run.has_subject_of(&call));
            reads.push(Sending {
                server: id,
                item: usage.item.clone(),
                arguments: last
                    .map_or_else(JsonBuf::default, |last| last.sending.arguments.clone()),
                expect: last.and_then(|last| last.sending.expect.clone()),
                call,
            });
        }
        for read in reads {
            self.start(read, true);
        }
    }
}
