//! What comes over a link: answers, the server's own requests, and the notifications that the
//! client acts on.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use super::{Peer, Streamed};
use crate::client::{CallError, CallId, Event, Outcome, Progress, Stop, answers};
use crate::json::{Json, JsonBuf, object};
use crate::protocol::{Id, Message, RpcError, Shape, code, events, message, meta, method};
use crate::traffic::{Channel, Entry, now};
use crate::transport::{Fault, Incoming, Link, TransportKind, meant_answer};

/// How many of a server's requests may wait for an answer.
const MAX_ASKED: usize = 1000;
/// How long a list has to come after an error with no id, before that is looked into.
const DOUBT: Duration = Duration::from_secs(1);

/// A request of the server's. It does not say which call it belongs to, so it may be any that was
/// running.
pub(super) struct Asked {
    id: JsonBuf,
    method: String,
    /// The newest of the calls that were running when it came.
    newest_call: Option<CallId>,
    /// How many of those have not been cancelled since.
    calls_left: usize,
    pub answering: AbortHandle,
}

impl Peer {
    pub(super) async fn read(self: Arc<Self>, mut incoming: mpsc::Receiver<Incoming>) {
        while let Some(next) = incoming.recv().await {
            match next {
                Incoming::Entries(entries) => self.take_entries(entries).await,
                Incoming::OfOthers(entry) => self.context.show_of_others(entry).await,
                Incoming::Unanswered(id, fault) => self.fail(id, &fault),
                Incoming::Unread(id) => {
                    self.refuse(Json::checked(id.as_bytes()), &Fault::TooLarge.to_string())
                }
                Incoming::Warning(text) => self.context.warn(text),
                Incoming::Sign(sign) => {
                    self.sign.send_replace(Some(sign));
                }
                Incoming::Lost(fault) => {
                    self.lose(fault);
                }
            }
            if self
                .state
                .lock()
                .link
                .as_ref()
                .is_some_and(Link::is_clogged)
            {
                let reason = "the server keeps sending requests, but does not read the answers";
                self.lose(Fault::Refused(reason.into()));
            }
        }
        self.lose(Fault::Closed);
        self.drained.send_replace(true);
    }

    async fn take_entries(self: &Arc<Self>, mut entries: Vec<Entry>) {
        // Log messages, the bulk of any flood, need nothing from the client.
        let concerns_us = |entry: &Entry| {
            entry.channel == Channel::Received && !entry.message().method.is(method::LOG_MESSAGE)
        };
        if let Some(noise) = &mut self.state.lock().probe_noise {
            *noise += lines_about_probe(&entries, *noise > 0);
        }
        if self.context.options.logs_traffic {
            let ours = entries
                .iter()
                .filter(|entry| concerns_us(entry))
                .cloned()
                .collect();
            let all = std::mem::replace(&mut entries, ours);
            self.context.events.log_all(self.context.id, all).await;
        }
        for entry in entries.iter().filter(|entry| concerns_us(entry)) {
            for message in entry.message().unbatched() {
                self.dispatch(entry, &message);
            }
        }
    }

    fn dispatch(self: &Arc<Self>, entry: &Entry, message: &Message<'_>) {
        let body = || JsonBuf::within(&entry.bytes, message.body);
        match message.shape() {
            Shape::Result => self.settle(message.id, Ok(body())),
            Shape::Error if message.id.present().is_none() => self.take_stray(RpcError(body())),
            Shape::Text => self.take_unreadable(&entry.bytes),
            Shape::Error => self.settle(message.id, Err(CallError::Server(RpcError(body())))),
            Shape::Request => self.answer(message, body()),
            Shape::Notification => self.take_notification(&message.method.text(), message.body),
            _ if message.is_empty_answer() => {
                self.settle(message.id, Err(Stop::EmptyAnswer.into()))
            }
            _ => {}
        }
    }

    fn settle(&self, id: Json<'_>, outcome: Outcome) {
        let id = Id::of(id);
        let mut state = self.state.lock();
        if let Some(matched) = state.awaited.answer(&id) {
            matched.request.settle(outcome);
            if let Id::Number(number) = id {
                state.strays.note_answered(number);
            }
            state.settle_strays();
        }
    }

    /// Takes an error that has no id.
    fn take_stray(self: &Arc<Self>, error: RpcError) {
        let mut state = self.state.lock();
        if let Some(opener) = state.awaited.answer(&Id::Other("null".into())) {
            return opener.request.settle(Err(CallError::Server(error)));
        }
        // There each response belongs to its POST.
        if self.kind == TransportKind::Http {
            return;
        }
        let last_id = state.last_id;
        if state.strays.add(error.clone(), last_id) {
            state.settle_strays();
        } else {
            self.context.warn(format!(
                "the server sent an error with no id, perhaps for a notification: {}",
                error.summary()
            ));
            if state.open_list(last_id).is_some() {
                tokio::spawn(self.clone().settle_doubt(error, last_id));
            }
        }
    }

    /// Gives an error that may be for a notification to a list, if the server answers a later ping
    /// and still not the list. A call may be slow for good reason, so none is ended this way.
    async fn settle_doubt(self: Arc<Self>, error: RpcError, last_id: i64) {
        sleep(DOUBT).await;
        if self.is_modern() || self.state.lock().open_list(last_id).is_none() {
            return;
        }
        let mut ping = self.request(method::PING, &JsonBuf::default(), &[]);
        // The ping may be answered under no id too.
        while timeout(DOUBT, ping.outcome()).await.is_err() && self.state.lock().strays.is_empty() {
        }
        let mut state = self.state.lock();
        if let Some(list) = state
            .open_list(last_id)
            .and_then(|id| state.awaited.remove(&id))
        {
            list.settle(Err(CallError::Server(error)));
            state.settle_strays();
        }
    }

    /// Ends the request, if any, whose answer this text was meant to be.
    fn take_unreadable(&self, text: &[u8]) {
        if let Some(id) = meant_answer(text)
            && let Err(error) = Json::parse(text)
        {
            let id = Json::checked(id.as_bytes());
            self.settle(id, Err(Stop::NotJson(error).into()));
        }
    }

    /// Fails the request with this id, or all of them if it is not known which.
    fn fail(&self, id: Option<String>, fault: &Fault) {
        let mut state = self.state.lock();
        state.strays.forget();
        let awaited = &mut state.awaited;
        let failed: Vec<_> = match id {
            Some(id) => Vec::from_iter(awaited.remove(&Id::of(Json::checked(id.as_bytes())))),
            None => awaited.drain().collect(),
        };
        for request in failed {
            request.settle(Err(fault.clone().into()));
        }
    }

    fn answer(self: &Arc<Self>, message: &Message<'_>, params: JsonBuf) {
        let method = message.method.text().into_owned();
        if method == method::PING {
            return self.respond(message.id, &Ok(object! {}));
        }
        let running = self.context.running.lock();
        let newest_call = running.last().copied();
        let calls_left = running.len();
        drop(running);
        // Held until the request is listed, so that even an instant answer finds it there.
        let mut state = self.state.lock();
        if state.asked.len() >= MAX_ASKED {
            drop(state);
            return self.refuse(message.id, "too many requests are waiting for an answer");
        }
        state.last_asked += 1;
        let number = state.last_asked;
        let answering =
            tokio::spawn(
                self.clone()
                    .find_answer(number, newest_call, method.clone(), params),
            );
        let asked = Asked {
            id: message.id.to_buf(),
            method,
            newest_call,
            calls_left,
            answering: answering.abort_handle(),
        };
        state.asked.insert(number, asked);
    }

    async fn find_answer(
        self: Arc<Self>,
        number: u64,
        call: Option<CallId>,
        method: String,
        params: JsonBuf,
    ) {
        let outcome = answers::answer(&self.context, call, &method, params).await;
        let open = self.state.lock().asked.remove(&number);
        if let Some(asked) = open {
            self.respond(asked.id.view(), &outcome);
        }
    }

    /// Dismisses the server's open requests that only this cancelled call can still have caused.
    pub fn dismiss_requests_of(&self, call: CallId) {
        self.dismiss_requests(|asked| {
            let was_running = asked.newest_call.is_some_and(|newest| call <= newest);
            if was_running {
                asked.calls_left = asked.calls_left.saturating_sub(1);
            }
            was_running && asked.calls_left == 0
        });
    }

    /// Answers some of the server's open requests without the person.
    pub(super) fn dismiss_requests(&self, mut is_moot: impl FnMut(&mut Asked) -> bool) {
        let dismissed: Vec<_> = self
            .state
            .lock()
            .asked
            .extract_if(|_, asked| is_moot(asked))
            .collect();
        for (_, asked) in dismissed {
            asked.answering.abort();
            self.respond(asked.id.view(), &answers::dismissal(&asked.method));
        }
    }

    fn respond(&self, id: Json<'_>, outcome: &Result<JsonBuf, RpcError>) {
        self.send(message::response(id, outcome).bytes().clone(), &[]);
    }

    fn refuse(&self, id: Json<'_>, reason: &str) {
        self.respond(id, &Err(RpcError::new(code::INTERNAL_ERROR, reason)));
    }

    fn hand_to_stream(&self, notification: &str, params: Json<'_>) {
        let request = Id::of(params.get("_meta").get(meta::SUBSCRIPTION_ID));
        if let Some(awaited) = self.state.lock().awaited.get(&request)
            && let Some(stream) = &awaited.stream
        {
            // Whoever has stopped reading has no use for it.
            let _ = stream.send(Streamed {
                method: notification.to_owned(),
                params: params.to_buf(),
            });
        }
    }

    fn take_notification(&self, notification: &str, params: Json<'_>) {
        match notification {
            method::PROGRESS => {
                if let Ok(call) = params.get("progressToken").text().parse() {
                    self.context
                        .emit(Event::Progress(call, Progress::of(params, now())));
                }
            }
            method::RESOURCE_UPDATED => self
                .context
                .emit(Event::ResourceUpdated(params.get("uri").text().into())),
            method::TASK_STATUS => self.task_news.notify_waiters(),
            method::ELICITATION_COMPLETE => {
                self.context.emit(Event::Notice(
                    "the server has what it asked for in the browser".into(),
                ));
            }
            method::ACKNOWLEDGED => self.hand_to_stream(notification, params),
            _ if events::is_streamed(notification) => self.hand_to_stream(notification, params),
            // A modern server can cancel only a listen of ours, a legacy one only a request of its
            // own.
            method::CANCELLED if self.is_modern() => {
                self.settle(params.get("requestId"), Err(Stop::ListenEnded.into()))
            }
            method::CANCELLED => {
                let id = Id::of(params.get("requestId"));
                let mut state = self.state.lock();
                for (_, asked) in state
                    .asked
                    .extract_if(|_, asked| Id::of(asked.id.view()) == id)
                {
                    asked.answering.abort();
                }
            }
            _ => self.reload_lists(|kind| kind.changed_method() == notification),
        }
    }
}

/// Counts the lines of stderr from the first that names the era probe, or all if that `has_come`.
fn lines_about_probe(entries: &[Entry], has_come: bool) -> usize {
    let names_probe =
        |line: &Entry| memchr::memmem::find(&line.bytes, method::DISCOVER.as_bytes()).is_some();
    let lines = entries
        .iter()
        .filter(|entry| entry.channel == Channel::Stderr);
    lines
        .skip_while(|line| !has_come && !names_probe(line))
        .count()
}
