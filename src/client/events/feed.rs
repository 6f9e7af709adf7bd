//! One subscription's life, whatever its delivery: where it stands, and when it is tried again.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::deliveries::within_patience;
use super::recent::Recent;
use super::webhook::Hook;
use super::{Arrival, Shared};
use crate::client::context::Context;
use crate::client::session::Session;
use crate::client::{Call, CallError, CallId, Event, Stop};
use crate::form::Validator;
use crate::json::{Json, JsonBuf, Object};
use crate::protocol::events::{self, Delivery};
use crate::protocol::{ListKind, code};
use crate::text;
use crate::transport::{Fault, Reopening};

const FIRST_WAIT: Duration = Duration::from_millis(250);

pub(super) struct Feed {
    pub context: Arc<Context>,
    id: CallId,
    delivery: Delivery,
    /// The event's name, the arguments and any `_meta`.
    pub subject: JsonBuf,
    cursor: Option<String>,
    state: State,
    payload: Option<Validator>,
    seen: Recent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Starting,
    Active,
    Interrupted,
}

impl Feed {
    pub fn new(context: Arc<Context>, id: CallId, call: Call, delivery: Delivery) -> Self {
        Self {
            context,
            id,
            delivery,
            subject: Object::copy(call.params.view(), &["cursor"]).finish(),
            cursor: call.params.get("cursor").as_string(),
            state: State::Starting,
            payload: None,
            seen: Recent::default(),
        }
    }

    pub async fn run(mut self, shared: Arc<Shared>, stopped: oneshot::Receiver<()>) -> CallId {
        let started = Instant::now();
        let mut hook = None;
        let following = async {
            if self.delivery == Delivery::Webhook {
                match Hook::open(&self.context, &shared.receiver).await {
                    Ok(opened) => hook = Some(opened),
                    Err(fault) => return fault.into(),
                }
            }
            self.follow(&shared, &mut hook).await
        };
        let error = tokio::select! {
            error = following => error,
            _ = stopped => CallError::Cancelled,
        };
        let session = shared.session.borrow().clone();
        if let (Some(session), Some(hook), CallError::Cancelled) = (session, hook, &error) {
            self.unsubscribe(&session, &hook).await;
        }
        self.context
            .emit(Event::Finished(self.id, Err(error), started.elapsed()));
        self.id
    }

    /// Follows the event on one session after another.
    async fn follow(&mut self, shared: &Shared, hook: &mut Option<Hook>) -> CallError {
        let mut sessions = shared.session.subscribe();
        loop {
            let current = sessions.borrow_and_update().clone();
            let on_session = async {
                let session = current?;
                let _in_use = shared.on_session.read().await;
                let error = self.follow_on(&session, hook).await;
                session.peer.fault().is_none().then_some(error)
            };
            tokio::select! {
                biased;
                Some(error) = on_session => return error,
                _ = sessions.changed() => {}
            }
            self.interrupt("the connection has ended");
        }
    }

    async fn follow_on(&mut self, session: &Session, hook: &mut Option<Hook>) -> CallError {
        if let Err(error) = self.look_up(session).await {
            return error;
        }
        let mut reopening = Reopening::new(FIRST_WAIT);
        loop {
            let Err(error) = match hook {
                Some(hook) => self.receive(session, hook).await,
                None if self.delivery == Delivery::Poll => self.poll(session).await,
                None => self.stream(session).await,
            };
            let is_worth_retrying = self.state != State::Starting && session.peer.fault().is_none();
            let (true, Some(wait)) = (is_worth_retrying, wait_after(&error)) else {
                return error;
            };
            self.interrupt(text::first_line(&error.to_string()));
            reopening.pause(wait).await;
        }
    }

    /// Takes the event's definition as this session lists it. One that is not listed is tried anyway.
    async fn look_up(&mut self, session: &Session) -> Result<(), CallError> {
        let event = within_patience(session.look_up(ListKind::Events, self.subject.view())).await?;
        let schema = event
            .as_ref()
            .and_then(|event| event.output_schema().present());
        self.payload = schema.and_then(|schema| Validator::for_output(schema).ok());
        Ok(())
    }

    /// The params of a request that subscribes from the cursor.
    pub fn params(&self) -> Object {
        let params = Object::copy(self.subject.view(), &[]);
        match &self.cursor {
            Some(cursor) => params.with("cursor", cursor),
            None => params.with("cursor", Json::checked(b"null")),
        }
    }

    /// Takes the answer by which the server confirms the subscription, or goes on with it.
    pub fn confirm(&mut self, answer: Json<'_>) {
        let before = std::mem::replace(&mut self.state, State::Active);
        if before != State::Active {
            self.tell(Arrival::Active);
        }
        if before == State::Interrupted && self.cursor.is_none() {
            self.tell(Arrival::Gap(
                "the server gives no cursor, so what happened meanwhile is lost",
            ));
        } else if answer.get("truncated").is_true() && answer.get("cursor").present().is_some() {
            self.tell_of_gap();
        }
    }

    pub fn tell_of_gap(&self) {
        self.tell(Arrival::Gap("the server has skipped occurrences"));
    }

    pub fn take_occurrence(&mut self, occurrence: JsonBuf, cursor: Json<'_>) {
        let [id, data] = occurrence.view().pick(["eventId", "data"]);
        if id.exists() && !self.seen.is_new(&id.text()) {
            return self.tell(Arrival::Duplicate(occurrence));
        }
        let problems = self
            .payload
            .as_ref()
            .zip(data.present())
            .map(|(payload, data)| payload.problems(data));
        let misfit = problems
            .unwrap_or_default()
            .first()
            .map(ToString::to_string);
        self.tell(Arrival::Occurrence {
            occurrence,
            misfit,
            cursor: cursor.as_string(),
        });
    }

    /// Moves on to the cursor in a message. False if it has none, or the same as before.
    pub fn advance(&mut self, message: Json<'_>) -> bool {
        let cursor = message.get("cursor").as_string();
        let Some(cursor) = cursor.filter(|cursor| Some(cursor) != self.cursor.as_ref()) else {
            return false;
        };
        self.cursor = Some(cursor.clone());
        self.tell(Arrival::Cursor(cursor));
        true
    }

    fn interrupt(&mut self, reason: &str) {
        if self.state == State::Active {
            self.state = State::Interrupted;
            self.tell(Arrival::Interrupted(reason.to_owned()));
        }
    }

    pub fn tell(&self, arrival: Arrival) {
        self.context.emit(Event::Arrived(self.id, arrival));
    }
}

/// How long the server wants us to wait after a failure that may pass. None for any other.
fn wait_after(error: &CallError) -> Option<Duration> {
    match error {
        CallError::Transport(fault)
            if fault.is_passing() || matches!(fault, Fault::Unreachable(_)) =>
        {
            Some(fault.asked_wait())
        }
        CallError::Stopped(Stop::ListenEnded | Stop::Silent(_)) => Some(Duration::ZERO),
        _ => matches!(
            error.rpc()?.code(),
            code::INTERNAL_ERROR | events::EXHAUSTED
        )
        .then_some(Duration::ZERO),
    }
}
