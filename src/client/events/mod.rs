//! Subscriptions to events. Each is a call that runs until it is cancelled or the server ends it,
//! and that outlives any restart.

mod deliveries;
mod feed;
mod recent;
mod webhook;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use self::feed::Feed;
use self::webhook::SharedReceiver;
use super::context::Context;
use super::session::Session;
use super::{Call, CallId};
use crate::json::JsonBuf;
use crate::protocol::events::Delivery;

/// What a subscription has to tell.
#[derive(Clone, Debug, PartialEq)]
pub enum Arrival {
    /// The server has taken the subscription, for the first time or again.
    Active,
    /// Nothing can arrive until it is active again, for this reason.
    Interrupted(String),
    /// With how its data break the `payloadSchema`, if they do.
    Occurrence(JsonBuf, Option<String>),
    /// An occurrence whose `eventId` has come before.
    Duplicate(JsonBuf),
    /// The server has skipped occurrences, or cannot replay those of an interruption.
    Gap(&'static str),
    /// The server tells of a failure, and goes on.
    Trouble(String),
    /// Where a later subscription could go on from.
    Cursor(String),
}

/// The subscriptions of one connection.
#[derive(Default)]
pub(super) struct Feeds {
    session: watch::Sender<Option<Arc<Session>>>,
    running: JoinSet<CallId>,
    /// Dropping one ends its subscription in good order.
    stops: HashMap<CallId, oneshot::Sender<()>>,
    receiver: SharedReceiver,
}

impl Feeds {
    pub fn start(&mut self, context: Arc<Context>, id: CallId, call: Call, delivery: Delivery) {
        while let Some(Ok(ended)) = self.running.try_join_next() {
            self.stops.remove(&ended);
        }
        let (stop, stopped) = oneshot::channel();
        self.stops.insert(id, stop);
        let feed = Feed::new(context, id, call, delivery);
        self.running
            .spawn(feed.run(self.session.subscribe(), self.receiver.clone(), stopped));
    }

    pub fn stop(&mut self, id: CallId) {
        self.stops.remove(&id);
    }

    /// Has every subscription go on with this session, or wait for the next.
    pub fn move_to(&self, session: Option<Arc<Session>>) {
        self.session.send_replace(session);
    }

    pub async fn stop_all(&mut self) {
        self.stops.clear();
        while self.running.join_next().await.is_some() {}
    }
}
