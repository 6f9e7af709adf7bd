//! One thing that happened on a connection.

use std::time::{Duration, SystemTime};

use bytes::Bytes;

use crate::json::{Encode, Json, Object};
use crate::protocol::{Envelope, Message, Shape, method};

pub type ConnectionId = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Channel {
    /// From the client to the server.
    Sent,
    /// From the server to the client, stray output included.
    Received,
    Stderr,
    /// A [`Happening`], as a JSON object.
    Lifecycle,
    /// An HTTP exchange, as a JSON object.
    Http,
}

/// The `event` of a lifecycle entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Happening {
    /// A process is spawned or a server dialled. Ids and the revision start afresh.
    Starting,
    Connected,
    /// The client ended the connection.
    Closed,
    /// The connection ended by itself, or never came about.
    Lost,
    Note,
    Warning,
    /// Over HTTP, a request was cancelled by closing its response.
    Cancelled,
    /// Over HTTP, a request's response ended before its answer.
    Cut,
    /// The recorder fell behind.
    Missed,
    OutlivedInput,
    /// On stdio, a message was understood though it had no line to itself.
    Misframed,
    NoEndpoint,
    RepeatedEventId,
    ResponseOnGet,
    StreamLingered,
    /// A stream of events has gone silent.
    NoHeartbeat,
    /// A webhook has come, with a signature that holds.
    Delivered,
    /// A webhook has been refused.
    BadDelivery,
    /// The next request breaks a rule on purpose.
    Provoking,
    /// How a probe has ended.
    Probed,
    /// A check could not judge the server whole.
    Unfinished,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Microseconds since 1970.
    pub time: u64,
    pub connection: ConnectionId,
    pub channel: Channel,
    /// The entry comes from a recording that replaced a secret in it.
    pub masked: bool,
    pub bytes: Bytes,
    pub envelope: Envelope,
}

/// The time as entries carry it.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_micros() as u64
}

impl Entry {
    pub fn new(connection: ConnectionId, channel: Channel, bytes: Bytes) -> Self {
        Self::at(now(), connection, channel, bytes)
    }

    pub fn at(time: u64, connection: ConnectionId, channel: Channel, bytes: Bytes) -> Self {
        let is_frame = matches!(channel, Channel::Sent | Channel::Received);
        let envelope = if is_frame {
            Envelope::parse(&bytes)
        } else {
            Envelope::default()
        };
        Self {
            time,
            connection,
            channel,
            masked: false,
            bytes,
            envelope,
        }
    }

    pub fn lifecycle(connection: ConnectionId, happening: Happening, text: &str) -> Self {
        Self::lifecycle_with(connection, happening, Object::default().with("text", text))
    }

    pub fn lifecycle_with(connection: ConnectionId, happening: Happening, facts: Object) -> Self {
        Self::new(
            connection,
            Channel::Lifecycle,
            facts
                .with("event", <&str>::from(happening))
                .to_json()
                .bytes()
                .clone(),
        )
    }

    /// Says that the client has closed the HTTP response to the request with this id, which no
    /// frame shows.
    pub fn cancelled(connection: ConnectionId, id: Json<'_>) -> Self {
        let text = format!("#{id}, by closing its response stream");
        let facts = Object::default().with("text", text).with("id", id);
        Self::lifecycle_with(connection, Happening::Cancelled, facts)
    }

    /// Says that the HTTP response to the request with this id has ended without its answer.
    pub fn cut(connection: ConnectionId, id: Json<'_>) -> Self {
        let text = format!("the response to #{id} ended before its answer");
        let facts = Object::default().with("text", text).with("id", id);
        Self::lifecycle_with(connection, Happening::Cut, facts)
    }

    /// The memory that it takes.
    pub fn weight(&self) -> usize {
        self.bytes.len() + size_of::<Self>()
    }

    pub fn message(&self) -> Message<'_> {
        self.envelope.message(&self.bytes)
    }

    /// The object of a lifecycle or HTTP entry.
    pub fn facts(&self) -> Json<'_> {
        if matches!(self.channel, Channel::Lifecycle | Channel::Http) {
            Json::checked(&self.bytes)
        } else {
            Json::default()
        }
    }

    pub fn is_progress(&self) -> bool {
        self.envelope.shape == Shape::Notification && self.message().method.is(method::PROGRESS)
    }

    pub fn happening(&self) -> Option<Happening> {
        self.facts().get("event").as_str()?.parse().ok()
    }

    pub fn since(&self, earlier: &Self) -> Duration {
        Duration::from_micros(self.time.saturating_sub(earlier.time))
    }
}
