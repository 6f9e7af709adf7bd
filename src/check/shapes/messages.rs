//! The shapes of results, errors and notifications.

use super::extensions;
use super::parts::{
    CONTENT_BLOCK, IMPLEMENTATION, OBJECT, PROMPT, RESOURCE, RESOURCE_CONTENTS, ROLE, TASK,
    TEMPLATE, TEXTS, TOOL, TOOL_RESULT,
};
use super::requests::URL_ELICITATION;
use super::types::Type::{self, *};
use super::types::{Member, optional, required};
use crate::check::Rule;
use crate::protocol::Revision::{Jul2026 as R5, Jun2025 as R3, Mar2025 as R2, Nov2025 as R4};
use crate::protocol::{ListKind, code, events, meta, method, skills};

/// What any result may have.
pub const RESULT: Type = Object(&[optional(
    "_meta",
    Object(&[optional(meta::SERVER_INFO, IMPLEMENTATION).since(R5)]),
)]);

pub const CACHEABLE: Type = Object(&[
    required("ttlMs", Count).under(Rule::CacheFields),
    required("cacheScope", Word(&["public", "private"])).under(Rule::CacheFields),
]);

pub const INPUT_REQUIRED: Type = Object(&[
    optional("inputRequests", Map(&OBJECT)),
    optional("requestState", Text),
]);

pub const INPUT_REQUEST: Type = Object(&[required(
    "method",
    Word(&[method::ELICIT, method::SAMPLE, method::LIST_ROOTS]),
)]);

/// The answer to a call that asks to run as a task, in 2025-11-25.
pub const TASK_CREATED: Type = Object(&[required("task", TASK)]);

/// What the final result of a request has beyond [`RESULT`].
pub fn of_result(name: &str) -> Type {
    match name {
        method::INITIALIZE => INITIALIZED,
        method::DISCOVER => DISCOVERED,
        method::CALL_TOOL | method::TASK_RESULT => TOOL_RESULT,
        method::GET_PROMPT => PROMPT_RESULT,
        method::READ_RESOURCE => CONTENTS,
        method::COMPLETE => COMPLETION,
        method::GET_TASK => TASK,
        method::LIST_TASKS => TASKS,
        skills::GET => extensions::ONE_SKILL,
        skills::READ_DIRECTORY => RESOURCES,
        events::POLL => extensions::POLLED,
        events::SUBSCRIBE => extensions::SUBSCRIBED,
        _ => ListKind::listed_by(name).map_or(Any, of_list),
    }
}

fn of_list(kind: ListKind) -> Type {
    match kind {
        ListKind::Tools => TOOLS,
        ListKind::Prompts => PROMPTS,
        ListKind::Resources => RESOURCES,
        ListKind::Templates => TEMPLATES,
        ListKind::Skills => extensions::SKILLS,
        ListKind::Events => extensions::EVENTS,
    }
}

pub(super) const CURSOR: Member = optional("nextCursor", Text);
const TOOLS: Type = Object(&[required("tools", List(&TOOL)), CURSOR]);
const PROMPTS: Type = Object(&[required("prompts", List(&PROMPT)), CURSOR]);
const RESOURCES: Type = Object(&[required("resources", List(&RESOURCE)), CURSOR]);
const TEMPLATES: Type = Object(&[required("resourceTemplates", List(&TEMPLATE)), CURSOR]);
const TASKS: Type = Object(&[required("tasks", List(&TASK)), CURSOR]);
const CONTENTS: Type = Object(&[required("contents", List(&RESOURCE_CONTENTS))]);

const INITIALIZED: Type = Object(&[
    required("protocolVersion", Text),
    required("capabilities", CAPABILITIES),
    required("serverInfo", IMPLEMENTATION),
    optional("instructions", Text),
]);

const DISCOVERED: Type = Object(&[
    required("supportedVersions", TEXTS),
    required("capabilities", CAPABILITIES),
    optional("instructions", Text),
]);

const CAPABILITIES: Type = Object(&[
    optional("tools", Object(&[LIST_CHANGED])),
    optional("prompts", Object(&[LIST_CHANGED])),
    optional(
        "resources",
        Object(&[LIST_CHANGED, optional("subscribe", Boolean)]),
    ),
    optional("logging", OBJECT),
    optional("completions", OBJECT).since(R2),
    optional("tasks", TASK_CAPABILITY).since(R4).until(R4),
    optional("extensions", Map(&OBJECT)).since(R5),
    optional("extensions", Map(&OBJECT)).until(R4).of_sdk(),
    optional("experimental", Map(&OBJECT)),
]);

const LIST_CHANGED: Member = optional("listChanged", Boolean);

const TASK_CAPABILITY: Type = Object(&[
    optional("list", OBJECT),
    optional("cancel", OBJECT),
    optional(
        "requests",
        Object(&[optional("tools", Object(&[optional("call", OBJECT)]))]),
    ),
]);

const PROMPT_RESULT: Type = Object(&[
    required("messages", List(&PROMPT_MESSAGE)),
    optional("description", Text),
]);

const PROMPT_MESSAGE: Type = Object(&[required("role", ROLE), required("content", CONTENT_BLOCK)]);

const COMPLETION: Type = Object(&[required(
    "completion",
    Object(&[
        required("values", TEXTS),
        optional("total", Integer),
        optional("hasMore", Boolean),
    ]),
)]);

/// What an error with this code has beyond its code and its message.
pub fn of_error(number: i64) -> Type {
    const MISSING: Type = Object(&[required("requiredCapabilities", OBJECT)]);
    const VERSIONS: Type = Object(&[required("supported", TEXTS), required("requested", Text)]);
    const VISITS: Type = Object(&[required("elicitations", List(&URL_ELICITATION))]);
    match number {
        code::MISSING_CAPABILITY => {
            const { Object(&[required("data", MISSING).under(Rule::ErrorData)]) }
        }
        code::UNSUPPORTED_VERSION => {
            const { Object(&[required("data", VERSIONS).under(Rule::ErrorData)]) }
        }
        code::URL_ELICITATION_REQUIRED => {
            const { Object(&[required("data", VISITS).since(R4).until(R4)]) }
        }
        _ => Any,
    }
}

/// The params of a notification.
pub fn of_notification(name: &str) -> Type {
    match name {
        method::LOG_MESSAGE => LOG_MESSAGE,
        method::PROGRESS => PROGRESS,
        method::CANCELLED => CANCELLED,
        method::RESOURCE_UPDATED => UPDATED,
        method::ACKNOWLEDGED => ACKNOWLEDGED,
        method::ELICITATION_COMPLETE => ELICITATION_COMPLETE,
        method::TASK_STATUS | method::TASK_NEWS => AllOf(&[NOTIFICATION, TASK]),
        events::ACTIVE => extensions::ACTIVE,
        events::OCCURRED => AllOf(&[NOTIFICATION, extensions::OCCURRENCE]),
        events::HEARTBEAT => extensions::HEARTBEAT,
        events::ERROR | events::TERMINATED => extensions::STREAM_FAILURE,
        _ => NOTIFICATION,
    }
}

pub(super) const NOTIFICATION_META: Member = optional(
    "_meta",
    Object(&[optional(meta::SUBSCRIPTION_ID, Id).since(R5)]),
);

const NOTIFICATION: Type = Object(&[NOTIFICATION_META]);
const UPDATED: Type = Object(&[required("uri", Uri), NOTIFICATION_META]);
const ELICITATION_COMPLETE: Type = Object(&[required("elicitationId", Text)]);

const LOG_MESSAGE: Type = Object(&[
    required("level", LEVEL),
    required("data", Any),
    optional("logger", Text),
    NOTIFICATION_META,
]);

const LEVEL: Type = Word(&[
    "debug",
    "info",
    "notice",
    "warning",
    "error",
    "critical",
    "alert",
    "emergency",
]);

const PROGRESS: Type = Object(&[
    required("progressToken", Id),
    required("progress", Number),
    optional("total", Number),
    optional("message", Text).since(R2),
    NOTIFICATION_META,
]);

const CANCELLED: Type = Object(&[
    required("requestId", Id).until(R3),
    optional("requestId", Id).since(R4).until(R4),
    required("requestId", Id).since(R5),
    optional("reason", Text),
    NOTIFICATION_META,
]);

const ACKNOWLEDGED: Type = Object(&[required("notifications", FILTER), NOTIFICATION_META]);

const FILTER: Type = Object(&[
    optional("toolsListChanged", Boolean),
    optional("promptsListChanged", Boolean),
    optional("resourcesListChanged", Boolean),
    optional("resourceSubscriptions", TEXTS),
]);
