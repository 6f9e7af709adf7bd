//! The requests that the server has been sent and has not answered.

use std::collections::HashMap;

use super::CallerId;
use super::from_callers::Waiting;
use crate::json::{Encode, Json, JsonBuf};
use crate::protocol::{Id, ListKind, method};
use crate::traffic::{Entry, Unanswered};

/// The ids that are made here begin far above a client's own, which may stand beside them.
const FIRST_ID: i64 = 1_000_001;

pub(super) struct Flight {
    /// As its caller has sent it. None for a request of the keeper's own.
    pub asked: Option<Waiting>,
    /// As the server was sent it.
    pub sent: Entry,
    /// It is a listen, and its caller has been told what is granted.
    pub is_acknowledged: bool,
}

impl Flight {
    pub fn id(&self) -> Id {
        Id::of(self.sent.message().id)
    }

    pub fn method(&self) -> Json<'_> {
        self.sent.message().method
    }

    pub fn opens_connection(&self) -> bool {
        method::opens_connection(&self.method().text())
    }

    /// The caller that waits for it, if it does work for one.
    pub fn caller_at_work(&self) -> Option<CallerId> {
        let asked = self.asked.as_ref()?;
        does_work(&self.method().text()).then_some(asked.caller)
    }
}

/// Whether a request has the server do something, as opposed to setting up a connection.
pub(super) fn does_work(method: &str) -> bool {
    let sets_up =
        method::opens_stream(method) || matches!(method, method::PING | method::SET_LEVEL);
    !sets_up && !method::opens_connection(method) && ListKind::listed_by(method).is_none()
}

pub(super) struct Flights {
    pub open: Unanswered<Flight>,
    /// By the token that the server was given: whose progress it is, and their own token.
    pub progress: HashMap<Id, (CallerId, JsonBuf)>,
    pub next_id: i64,
}

impl Flights {
    pub fn new() -> Self {
        Self {
            open: Unanswered::default(),
            progress: HashMap::new(),
            next_id: FIRST_ID,
        }
    }

    pub fn new_id(&mut self) -> JsonBuf {
        self.next_id += 1;
        (self.next_id - 1).to_json()
    }

    pub fn add(&mut self, flight: Flight) {
        let opens = method::opens_connection(&flight.method().text());
        self.open.insert(flight.id(), opens, flight);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Flight> {
        self.open.iter().map(|(_, flight)| flight)
    }

    /// Whether a restart would cost a caller an answer. A handshake is simply sent again.
    pub fn are_awaited(&self) -> bool {
        self.iter().any(|flight| {
            let method = flight.method().text();
            flight.asked.is_some()
                && !method::opens_stream(&method)
                && !method::opens_connection(&method)
        })
    }

    /// Takes all but the listens, which go on with the next server.
    pub fn take_unrepeatable(&mut self) -> Vec<Flight> {
        self.progress.clear();
        let all = self.open.drain();
        let (listens, others): (Vec<_>, _) =
            all.partition(|flight| flight.method().is(method::LISTEN));
        for listen in listens {
            self.add(listen);
        }
        others
    }
}
