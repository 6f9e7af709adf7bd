//! The shapes of the Skills and Events extensions. A cursor of an event may be null or missing.

use super::messages::{CURSOR, NOTIFICATION_META};
use super::parts::OBJECT;
use super::types::Type::{self, *};
use super::types::{Member, optional, required};

const SKILL_FILE: Type = Object(&[
    required("uri", Text),
    required("digest", Text),
    required("size", Count),
]);

const SKILL: Type = Object(&[
    required("uri", Text),
    required(
        "frontmatter",
        Object(&[required("name", Text), required("description", Text)]),
    ),
    required("resources", AnyOf(&[List(&SKILL_FILE), Word(&["dynamic"])])),
]);

pub(super) const SKILLS: Type = Object(&[required("skills", List(&SKILL)), CURSOR]);
pub(super) const ONE_SKILL: Type = Object(&[required("skill", SKILL)]);

const EVENT: Type = Object(&[
    required("name", Text),
    optional("description", Text),
    required("delivery", List(&Word(&["poll", "push", "webhook"]))),
    optional("inputSchema", OBJECT),
    optional("payloadSchema", OBJECT),
]);

pub(super) const EVENTS: Type = Object(&[required("events", List(&EVENT)), CURSOR]);

const POSITION: Member = optional("cursor", TextOrNull);
const TRUNCATED: Member = optional("truncated", Boolean);

pub const OCCURRENCE: Type = Object(&[
    required("eventId", Text),
    required("name", Text),
    required("timestamp", Text),
    required("data", OBJECT),
    POSITION,
]);

pub(super) const POLLED: Type = Object(&[
    required("events", List(&OCCURRENCE)),
    POSITION,
    TRUNCATED,
    optional("hasMore", Boolean),
    optional("nextPollMs", Count),
]);

pub(super) const SUBSCRIBED: Type = Object(&[
    required("id", Text),
    required("refreshBefore", TextOrNull),
    POSITION,
    TRUNCATED,
]);

pub(super) const ACTIVE: Type = Object(&[
    POSITION,
    TRUNCATED,
    required("heartbeatMs", Count),
    NOTIFICATION_META,
]);
pub(super) const HEARTBEAT: Type = Object(&[POSITION, NOTIFICATION_META]);

pub(super) const STREAM_FAILURE: Type = Object(&[
    required(
        "error",
        Object(&[required("code", Integer), required("message", Text)]),
    ),
    NOTIFICATION_META,
]);
