//! The names and numbers that the specification fixes.

/// Methods of requests and notifications.
pub mod method {
    pub const DISCOVER: &str = "server/discover";
    pub const INITIALIZE: &str = "initialize";
    pub const PING: &str = "ping";
    pub const CALL_TOOL: &str = "tools/call";
    pub const GET_PROMPT: &str = "prompts/get";
    pub const READ_RESOURCE: &str = "resources/read";
    pub const SUBSCRIBE: &str = "resources/subscribe";
    pub const UNSUBSCRIBE: &str = "resources/unsubscribe";
    pub const LISTEN: &str = "subscriptions/listen";
    pub const COMPLETE: &str = "completion/complete";
    pub const SET_LEVEL: &str = "logging/setLevel";
    pub const ELICIT: &str = "elicitation/create";
    pub const SAMPLE: &str = "sampling/createMessage";
    pub const LIST_ROOTS: &str = "roots/list";
    pub const GET_TASK: &str = "tasks/get";
    pub const LIST_TASKS: &str = "tasks/list";
    pub const TASK_RESULT: &str = "tasks/result";
    pub const UPDATE_TASK: &str = "tasks/update";
    pub const CANCEL_TASK: &str = "tasks/cancel";

    pub const INITIALIZED: &str = "notifications/initialized";
    pub const CANCELLED: &str = "notifications/cancelled";
    pub const PROGRESS: &str = "notifications/progress";
    pub const LOG_MESSAGE: &str = "notifications/message";
    pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
    pub const RESOURCE_UPDATED: &str = "notifications/resources/updated";
    pub const ROOTS_CHANGED: &str = "notifications/roots/list_changed";
    pub const TASK_STATUS: &str = "notifications/tasks/status";
    pub const TASK_NEWS: &str = "notifications/tasks";
    pub const ELICITATION_COMPLETE: &str = "notifications/elicitation/complete";

    /// Whether a connection begins with this request.
    pub fn opens_connection(method: &str) -> bool {
        matches!(method, DISCOVER | INITIALIZE)
    }

    /// Whether a request stays open, to carry notifications.
    pub fn opens_stream(method: &str) -> bool {
        matches!(method, LISTEN | crate::protocol::events::STREAM)
    }

    pub fn is_about_a_task(method: &str) -> bool {
        matches!(method, GET_TASK | TASK_RESULT | UPDATE_TASK | CANCEL_TASK)
    }
}

/// Keys of `_meta`, and names of extensions.
pub mod meta {
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
    pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
    pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
}

/// Error codes.
pub mod code {
    pub const USER_REJECTED: i64 = -1;
    pub const PARSE_ERROR: i64 = -32700;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;

    /// Whether only a modern server would answer with this code.
    pub fn is_modern(code: i64) -> bool {
        matches!(
            code,
            HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION
        )
    }
}

/// The severity of a server's log message.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    clap::ValueEnum,
)]
#[strum(serialize_all = "lowercase")]
pub enum LogLevel {
    #[default]
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}
