//! The names of the Events extension (SEP-3415).

pub const EXTENSION: &str = "io.modelcontextprotocol/events";

pub const POLL: &str = "events/poll";
pub const STREAM: &str = "events/stream";
pub const SUBSCRIBE: &str = "events/subscribe";
pub const UNSUBSCRIBE: &str = "events/unsubscribe";

pub const ACTIVE: &str = "notifications/events/active";
pub const OCCURRED: &str = "notifications/events/event";
pub const HEARTBEAT: &str = "notifications/events/heartbeat";
pub const ERROR: &str = "notifications/events/error";
pub const TERMINATED: &str = "notifications/events/terminated";

pub const NOT_FOUND: i64 = -32023;
pub const EXHAUSTED: i64 = -32025;
pub const UNSUPPORTED: i64 = -32026;
/// The extension defines the codes from [`NOT_FOUND`] to this one.
pub const CALLBACK_FAILED: i64 = -32027;

/// How occurrences reach a client. The one that asks least of the user is first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, clap::ValueEnum,
)]
#[strum(serialize_all = "lowercase")]
pub enum Delivery {
    Push,
    Poll,
    Webhook,
}

/// Whether a request names an event, and carries a subscription's arguments.
pub fn is_of_subscription(method: &str) -> bool {
    matches!(method, POLL | STREAM | SUBSCRIBE | UNSUBSCRIBE)
}

/// Whether a notification belongs to an `events/stream`.
pub fn is_streamed(method: &str) -> bool {
    matches!(method, ACTIVE | OCCURRED | HEARTBEAT | ERROR | TERMINATED)
}
