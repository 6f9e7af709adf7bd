//! Subscriptions to events. Each is a call that runs until it is cancelled or the server ends it,
//! and that outlives any restart.

mod deliveries;
mod feed;
mod recent;
mod webhook;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{RwLock, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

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
    Occurrence {
        occurrence: JsonBuf,
        /// How its data break the `payloadSchema`, if they do.
        misfit: Option<String>,
        /// Where a later subscription could go on from, once this one has been used.
        cursor: Option<String>,
    },
    /// An occurrence whose `eventId` has come before.
    Duplicate(JsonBuf),
    /// The server has skipped occurrences, or cannot replay those of an interruption.
    Gap(&'static str),
    /// The server tells of a failure, and goes on.
    Trouble(String),
    /// Where a later subscription could go on from.
    Cursor(String),
}

const PASSING_ON: Duration = Duration::from_secs(1);

/// The subscriptions of one connection.
#[derive(Default)]
pub(super) struct Feeds {
    shared: Arc<Shared>,
    running: JoinSet<CallId>,
    /// Dropping one ends its subscription in good order.
    stops: HashMap<CallId, oneshot::Sender<()>>,
}

#[derive(Default)]
struct Shared {
    session: watch::Sender<Option<Arc<Session>>>,
    /// Each subscription holds it for reading while it uses a session.
    on_session: RwLock<()>,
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
        self.running.spawn(feed.run(self.shared.clone(), stopped));
    }

    pub fn stop(&mut self, id: CallId) {
        self.stops.remove(&id);
    }

    /// Has every subscription go on with this session.
    pub fn move_to(&self, session: Arc<Session>) {
        self.shared.session.send_replace(Some(session));
    }

    /// Has them wait for the next session, once they have passed on what has come on this one.
    pub async fn suspend(&self) {
        self.shared.session.send_replace(None);
        let _ = timeout(PASSING_ON, self.shared.on_session.write()).await;
    }

    pub async fn stop_all(&mut self) {
        self.stops.clear();
        while self.running.join_next().await.is_some() {}
    }
}
