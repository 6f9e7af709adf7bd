//! Hearing of changes: by `resources/subscribe` in the legacy era, by `subscriptions/listen` in the
//! modern one.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::timeout;

use super::peer::Pending;
use super::session::Session;
use super::{CallError, Event, Stop};
use crate::json::{Encode, JsonBuf, Object, object};
use crate::protocol::{ListKind, method};
use crate::traffic::Happening;
use crate::transport::{Fault, Gap, Reopening, Sign, TransportKind};

/// A server that is going away has gone by then, and the next try finds that out.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// After this long without an acknowledgement, the person is told.
const ACKNOWLEDGEMENT_DUE: Duration = Duration::from_secs(5);

impl Session {
    /// Stays subscribed to a resource until the sender of `stopped` is dropped, or says that the
    /// server forgot it.
    pub async fn hold_subscription(self: Arc<Self>, uri: String, stopped: oneshot::Receiver<()>) {
        if self.is_modern() {
            let acknowledge = |filter: JsonBuf, gap| {
                let mut granted = filter.get("resourceSubscriptions").items();
                if !granted.any(|granted| granted.is(&uri)) {
                    self.report_subscription(&uri, Err(Stop::NotSubscribed.into()));
                } else if gap == Gap::None {
                    self.report_subscription(&uri, Ok(()));
                } else {
                    // An update between the two listens was never announced.
                    self.context.emit(Event::ResourceUpdated(uri.clone()));
                }
            };
            let filter = object! { "resourceSubscriptions" => [&uri] };
            tokio::select! {
                error = self.listen(filter, acknowledge) => self.report_subscription(&uri, Err(error)),
                _ = stopped => {}
            }
            return;
        }
        let params = object! { "uri" => uri };
        let outcome = self.request(method::SUBSCRIBE, params.view(), None).await;
        let is_subscribed = outcome.is_ok();
        self.report_subscription(&uri, outcome.map(drop));
        if is_subscribed && stopped.await.is_err() {
            self.start(method::UNSUBSCRIBE, params.view(), None)
                .detach();
        }
    }

    /// Tells the front end how a subscription stands. One that was refused is not asked for again
    /// at a restart.
    fn report_subscription(&self, uri: &str, outcome: Result<(), CallError>) {
        match &outcome {
            Ok(()) => {}
            Err(error) if error.is_disconnection() => return,
            Err(_) => self.context.subscribed.lock().retain(|other| other != uri),
        }
        self.context
            .emit(Event::Subscribed(uri.to_owned(), outcome));
    }

    /// Listens for the list changes that a server advertises, and catches up on those it missed.
    pub async fn listen_for_list_changes(self: Arc<Self>) {
        if !self.is_modern() {
            return self.follow_get_stream().await;
        }
        let mut flags: Vec<&str> = ListKind::all()
            .filter(|&kind| self.info.announces_changes(kind))
            .map(ListKind::listen_flag)
            .collect();
        flags.dedup();
        if flags.is_empty() {
            return self.warn_listener("the server announces no changes to its lists");
        }
        // Over HTTP even the first listen may open after a list is read.
        let is_http = self.peer.kind == TransportKind::Http;
        let catch_up = |_, gap| match gap {
            Gap::None if !is_http => {}
            _ if !is_http => self.reload_announced_lists(),
            _ => self.catch_up(gap),
        };
        let filter: Object = flags.into_iter().map(|flag| (flag, true)).collect();
        let error = self.listen(filter.to_json(), catch_up).await;
        if !error.is_disconnection() {
            self.context
                .warn(format!("list changes are no longer announced: {error}"));
        }
    }

    /// Catches up whenever the GET stream of the legacy era opens.
    async fn follow_get_stream(&self) {
        let mut signs = self.peer.sign.subscribe();
        signs.mark_changed();
        while signs.changed().await.is_ok() {
            let sign = signs.borrow_and_update().clone();
            match sign {
                Some(Sign::StreamOpened(gap)) => self.catch_up(gap),
                Some(Sign::NoStream(Fault::Status { status: 405, .. })) => {
                    self.warn_listener(
                        "the server offers no event stream, so nothing will be heard",
                    );
                }
                Some(Sign::NoStream(fault)) => self.warn_listener(&format!(
                    "the event stream was refused, so nothing will be heard: {fault}"
                )),
                Some(Sign::Restarting) | None => {}
            }
        }
    }

    /// Makes up for what was missed before a stream opened over HTTP.
    fn catch_up(&self, gap: Gap) {
        match gap {
            Gap::None => self.reload_announced_lists(),
            Gap::Brief => self.start_over(Event::MayHaveRestarted),
            Gap::Outage => self.start_over(Event::Restarted),
        }
    }

    /// A change while no stream is open is never announced.
    fn reload_announced_lists(&self) {
        self.peer
            .reload_lists(|kind| self.info.announces_changes(kind));
    }

    /// Loads every list again, and tells the front end why.
    fn start_over(&self, why: Event) {
        self.peer.reload_lists(|kind| self.info.offers(kind));
        self.context.emit(why);
    }

    /// Warns someone who has connected only to listen.
    fn warn_listener(&self, warning: &str) {
        if self.context.options.listening {
            self.context.warn(warning.to_owned());
        }
    }

    /// Listens, and again whenever that ends, until the server refuses or the connection is lost.
    /// `acknowledge` gets each filter that the server grants.
    async fn listen(
        &self,
        filter: JsonBuf,
        mut acknowledge: impl FnMut(JsonBuf, Gap),
    ) -> CallError {
        let params = object! { "notifications" => filter };
        let mut reopening = Reopening::new(FIRST_WAIT);
        loop {
            let mut listen = self.start(method::LISTEN, params.view(), None);
            let granted = self.acknowledgement(&mut listen).await;
            let was_granted = granted.is_some();
            if let Some(filter) = granted {
                acknowledge(filter, reopening.opened());
            }
            let error = listen
                .outcome()
                .await
                .err()
                .unwrap_or(Stop::ListenEnded.into());
            let asked_wait = match &error {
                CallError::Transport(fault) if fault.is_passing() => fault.asked_wait(),
                CallError::Transport(_) => return error,
                _ if was_granted => Duration::ZERO,
                _ => return error,
            };
            if !was_granted && reopening.failed() {
                self.context
                    .warn(format!("nothing is heard until a listen opens: {error}"));
            }
            if let Some(warning) = Reopening::warning_of(asked_wait) {
                self.context.warn(warning);
            }
            self.context
                .note(Happening::Note, "a listen has ended, so it is opened again");
            reopening.pause(asked_wait).await;
        }
    }

    /// The filter that the server grants. None if the listen ends first.
    async fn acknowledgement(&self, listen: &mut Pending) -> Option<JsonBuf> {
        if let Ok(granted) = timeout(ACKNOWLEDGEMENT_DUE, listen.acknowledged()).await {
            return granted;
        }
        let warning = "the server has not acknowledged a listen, so changes may go unheard";
        self.context.warn(warning.into());
        listen.acknowledged().await
    }
}
