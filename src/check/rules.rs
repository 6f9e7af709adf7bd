//! The rules: each with its level, the revisions that have it, its page in the specification, what
//! it expects and what to change.

use self::Force::{Must, MustFrom, Should};
use crate::protocol::Revision::{
    self, Jul2026 as R5, Jun2025 as R3, Mar2025 as R2, Nov2024 as R1, Nov2025 as R4,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Level {
    Must,
    Should,
}

enum Force {
    Must,
    Should,
    /// A SHOULD before this revision.
    MustFrom(Revision),
}

struct Facts {
    force: Force,
    first: Revision,
    last: Revision,
    page: &'static str,
    expected: &'static str,
    fix: &'static str,
    untried_because: &'static str,
}

/// The rules are grouped by why traffic may never put them to the test.
macro_rules! rules {
    ($($untried_because:literal {
        $($name:ident $force:expr, $first:ident..=$last:ident $page:literal
            $expected:literal $fix:literal;)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[strum(serialize_all = "kebab-case")]
        pub enum Rule {
            $($($name,)*)*
        }

        impl Rule {
            fn facts(self) -> Facts {
                match self {
                    $($(Self::$name => Facts {
                        force: $force,
                        first: $first,
                        last: $last,
                        page: $page,
                        expected: $expected,
                        fix: $fix,
                        untried_because: $untried_because,
                    },)*)*
                }
            }
        }
    };
}

rules! {
    "nothing came over stdio" {
        StdoutNoise Must, R1..=R5 "basic/transports/stdio"
            "only MCP messages on stdout, one to a line"
            "log to stderr, and end each message with a line break";
        IgnoresEof Should, R5..=R5 "basic/transports/stdio"
            "the server to exit when its stdin closes"
            "stop timers and workers, or exit, at the end of stdin";
    }
    "no answer came" {
        BadEnvelope Must, R1..=R5 "basic"
            "\"jsonrpc\":\"2.0\", and exactly one of method, result and error"
            "add what is missing, and leave out an error or a result that is null";
        StrayResponse Must, R1..=R5 "basic"
            "one response for each request, under that request's id"
            "copy the id as it came, a number as a number; answer once, and never a notification";
        Batch Must, R3..=R5 "basic"
            "single messages, since this revision has no batches"
            "send each message by itself";
        BadShape Must, R1..=R5 "schema"
            "each member with the type that the schema gives it, and none missing that it requires"
            "give it the type that belongs there";
        ResultType Must, R5..=R5 "basic"
            "a resultType of complete, input_required or an agreed extension's"
            "add \"resultType\":\"complete\" to the result";
        NoServerInfo Should, R5..=R5 "basic"
            "io.modelcontextprotocol/serverInfo in each result's _meta"
            "add the server's name and version under that key";
        NoDiscover Must, R5..=R5 "server/discover"
            "server/discover on every modern server"
            "answer it with supportedVersions and capabilities";
        ServerRequest Must, R5..=R5 "basic/patterns/mrtr"
            "an input_required result in place of a request"
            "return the question in inputRequests, and take its answer from the retry";
        Undeclared MustFrom(R5), R1..=R5 "server"
            "a capability for each kind of thing that the server offers"
            "declare it among the capabilities; most clients show nothing that is not declared";
    }
    "no error came" {
        BadError Must, R1..=R5 "basic"
            "an error with an integer code and a message"
            "send {\"code\":NUMBER,\"message\":TEXT}, with anything else in data";
        ReservedCode Must, R5..=R5 "basic"
            "no retired code, and from -32020 to -32099 only the defined ones"
            "use -32602 for a missing resource, and a code outside -32768 to -32000 for your own errors";
        ErrorData Must, R5..=R5 "schema"
            "data.requiredCapabilities with -32021, data.supported and data.requested with -32022"
            "add those members, which the client needs for its retry";
    }
    "no message had a _meta" {
        BadMetaKey Must, R3..=R5 "basic"
            "a _meta key made of an optional dotted prefix, a slash and a name"
            "rename the key, as in com.example/name";
    }
    "the server sent no notification" {
        NotificationId Must, R1..=R5 "basic"
            "no id on a notification"
            "leave the id out";
    }
    "the server asked nothing of the client" {
        BadRequestId Must, R1..=R4 "basic"
            "a string or integer id that the server has not used before"
            "number the server's requests with a counter";
        EarlyRequest Should, R1..=R4 "basic/lifecycle"
            "no request but ping before notifications/initialized"
            "wait for notifications/initialized";
        Unnegotiated MustFrom(R3), R1..=R4 "basic/lifecycle"
            "only the capabilities that were negotiated"
            "look at the client's capabilities first, and declare what the server announces";
        InputMethod Must, R5..=R5 "basic/patterns/mrtr"
            "input_required only from tools/call, prompts/get and resources/read"
            "answer other methods with a result or an error";
        InputEmpty Must, R5..=R5 "basic/patterns/mrtr"
            "inputRequests or requestState with input_required"
            "add the questions, or the state to retry with";
        InputUndeclared Must, R5..=R5 "basic/patterns/mrtr"
            "only the kinds of input that the client declared"
            "look at the request's clientCapabilities, and answer -32021 if one is missing";
        ElicitMode Must, R4..=R5 "client/elicitation"
            "only the elicitation modes that the client declared"
            "look for the mode under the client's elicitation capability";
        ElicitSchema Must, R3..=R5 "client/elicitation"
            "a flat form of strings, numbers, booleans and choices"
            "ask for each value in a field of its own, or use the url mode";
        SamplingTools Must, R4..=R5 "client/sampling"
            "tools only for a client that declared sampling.tools"
            "look for tools under the client's sampling capability";
        SamplingResults Must, R4..=R5 "client/sampling"
            "one tool result for each tool use, in a message of nothing else"
            "follow each message of tool uses with one of just their results";
    }
    "no ping was sent" {
        PingReply Must, R1..=R4 "basic/utilities/ping"
            "an empty result for a ping"
            "answer ping with {}";
    }
    "no such exchange of Streamable HTTP took place" {
        HttpContentType Must, R2..=R5 "basic/transports/streamable-http"
            "application/json or text/event-stream in answer to a request"
            "set the Content-Type header";
        HttpAck Must, R2..=R5 "basic/transports/streamable-http"
            "202 with no body for an accepted notification or response"
            "end the response with status 202";
        HttpStatus Must, R5..=R5 "basic/transports/streamable-http"
            "status 400 with -32020 to -32022, and 404 with -32601"
            "set the status by the code of the error";
        GetStatus Must, R2..=R4 "basic/transports"
            "an event stream or 405 in answer to GET"
            "answer GET with 405 if the server has no stream";
        GetResponse Must, R2..=R4 "basic/transports"
            "no response on a GET stream unless it resumes one"
            "send each response on its own request's POST";
        SessionIdChars Must, R2..=R4 "basic/transports"
            "only visible ASCII in a session id"
            "use a UUID or another random token";
        EventIdReused Must, R2..=R4 "basic/transports"
            "event ids that are unique in their session"
            "count events across all the streams of a session";
        StreamLingers Should, R2..=R5 "basic/transports/streamable-http"
            "the event stream to end after its response"
            "close the stream once the response is written";
    }
    "the transport is not HTTP+SSE" {
        NoEndpoint Must, R1..=R5 "basic/transports"
            "an endpoint event when an HTTP+SSE stream opens"
            "begin the stream with an endpoint event, or serve Streamable HTTP";
    }
    "no progress was reported" {
        ProgressToken Must, R1..=R5 "basic/patterns/progress"
            "progress only for the token of work that is under way"
            "copy the request's progressToken, and stop before the result";
        ProgressOrder Must, R1..=R5 "basic/patterns/progress"
            "progress that rises with each notification"
            "leave out a notification whose progress has not risen";
    }
    "the server cancelled nothing" {
        ServerCancel Must, R5..=R5 "basic/patterns/cancellation"
            "a server to cancel nothing but a listen"
            "end a request with an error";
    }
    "no log message came" {
        LogUndeclared MustFrom(R5), R1..=R5 "server/utilities/logging"
            "the logging capability on a server that sends log messages"
            "add \"logging\":{} to the capabilities";
        LogUnasked Must, R5..=R5 "server/utilities/logging"
            "log messages only for a request with a logLevel, never on a listen"
            "look for logLevel in the request's _meta first";
    }
    "no listen was answered" {
        ListenAck Must, R5..=R5 "basic/patterns/subscriptions"
            "the acknowledgement as a listen's first message"
            "send notifications/subscriptions/acknowledged as soon as the listen arrives";
        ListenId Must, R5..=R5 "basic/patterns/subscriptions"
            "the listen's id as subscriptionId in _meta"
            "copy the listen's id into each of its messages";
        ListenUnasked Must, R5..=R5 "basic/patterns/subscriptions"
            "only the notifications that the listen's filter asks for"
            "look at the listen's notifications first";
    }
    "nothing that can be cached came" {
        CacheFields Must, R5..=R5 "server/utilities/caching"
            "a ttlMs of 0 or more, and a cacheScope of public or private"
            "add both; \"ttlMs\":0 and \"cacheScope\":\"private\" are always safe";
    }
    "no list had a second page" {
        CacheScopeVaries Must, R5..=R5 "server/utilities/caching"
            "the same cacheScope on every page of a list"
            "give all pages the stricter scope";
    }
    "no completion came" {
        CompletionSize Must, R1..=R5 "schema"
            "at most 100 completion values"
            "send the first 100, with \"hasMore\":true";
    }
    "no tool was listed" {
        ToolSchema Must, R1..=R5 "schema"
            "an inputSchema and any outputSchema that are valid JSON Schema, with \"type\":\"object\""
            "mend the schema; a tool without arguments has {\"type\":\"object\"}";
        ToolName Should, R4..=R5 "server/tools"
            "a unique name of 1 to 128 letters, digits, underscores, hyphens and dots"
            "rename the tool, and put the readable name in title";
        ToolHeader Must, R5..=R5 "server/tools"
            "a valid x-mcp-header"
            "use it once for each name, on a string, integer or boolean under properties";
    }
    "the tools were not listed twice" {
        ToolOrder Should, R5..=R5 "server/tools"
            "the same tools in the same order each time"
            "sort the tools, so that clients and models can cache them";
    }
    "no result of that kind came" {
        ToolOutput Must, R3..=R5 "server/tools"
            "structuredContent that fits the tool's outputSchema"
            "return what the schema promises, or set isError";
        ToolOutputText Should, R3..=R5 "server/tools"
            "a text block beside structuredContent, for older clients"
            "add a text block with the same JSON";
        BadBase64 Must, R1..=R5 "schema"
            "base64 in an image, audio or blob"
            "send the bare base64, with no data: prefix";
    }
    "no task ran" {
        TaskReopened Must, R4..=R4 "basic/utilities/tasks"
            "a task to keep its final status"
            "ignore what happens to a task after it has ended";
        TaskUnasked Must, R5..=R5 "basic/utilities/tasks"
            "a task only for a client that declared the extension"
            "look for the extension in the request's clientCapabilities";
        TaskPayload Must, R5..=R5 "basic/utilities/tasks"
            "result, error or inputRequests, as the task's status calls for"
            "add the member that goes with the status";
    }
    "no skill was listed" {
        SkillName Must, R5..=R5 "seps/2640-skills-extension"
            "a name of up to 64 lower-case letters, digits and single hyphens, which is the last folder of the URI, and a description of 1 to 1024 characters"
            "serve the skill as skill://NAME/SKILL.md, with that name and a description in its front matter";
        SkillManifest Must, R5..=R5 "seps/2640-skills-extension"
            "each file of the skill's folder once, SKILL.md too, with sha256: and 64 lower-case hex digits"
            "make resources by walking the skill's folder, or set it to \"dynamic\"";
        SkillLimits Should, R5..=R5 "seps/2640-skills-extension"
            "a name of its own, and at most 512 files and 16 MiB, for each skill"
            "rename or split the skill, since hosts need not load more";
    }
    "no file of a skill was read" {
        SkillContent Must, R5..=R5 "seps/2640-skills-extension"
            "each listed skill and file to be served, with the size and the digest of its latest entry"
            "take size and digest from the very bytes that resources/read gives, and anew when a file changes";
        SkillFrontmatter Must, R5..=R5 "seps/2640-skills-extension"
            "YAML front matter in SKILL.md that equals the entry's frontmatter"
            "parse SKILL.md, and put every field of its front matter in the entry";
    }
    "no event was listed" {
        EventType Must, R5..=R5 "seps/3415-events-extension"
            "at least one delivery, valid JSON Schemas and a valid x-mcp-header"
            "mend the event's definition";
    }
    "no subscription brought anything of that kind" {
        EventPayload Must, R5..=R5 "seps/3415-events-extension"
            "the subscribed event's name, an ISO 8601 timestamp, and data that fit its payloadSchema"
            "send what the event's definition promises";
        EventStream Must, R5..=R5 "seps/3415-events-extension"
            "notifications/events/active first, and the stream's id as subscriptionId in each _meta"
            "confirm the stream as soon as it opens, and copy its request's id into each message";
        EventHeartbeat Must, R5..=R5 "seps/3415-events-extension"
            "a message on each stream within its heartbeatMs"
            "send notifications/events/heartbeat whenever that time passes without an event";
        WebhookDelivery Must, R5..=R5 "seps/3415-events-extension"
            "a JSON body with a fresh Standard Webhooks signature, and X-MCP-Subscription-Id"
            "sign ID.TIMESTAMP.BODY by HMAC-SHA256 with the secret's decoded bytes, and give the time in seconds";
        WebhookSize Should, R5..=R5 "seps/3415-events-extension"
            "a delivery of at most 256 KiB"
            "send what identifies the occurrence, and let a tool give the rest";
    }
    "only a probe tries it" {
        Unanswered Must, R1..=R5 "basic"
            "an answer to every request, if only an error"
            "answer what no handler takes with an error";
        Crash Must, R1..=R5 "basic"
            "the server to go on answering after a request that it cannot serve"
            "catch what the request raises, and answer with an error";
        UnknownMethod MustFrom(R5), R1..=R5 "basic"
            "the error -32601 for a method that the server does not have"
            "answer -32601 where no handler matches";
        UnknownResource MustFrom(R5), R1..=R5 "server/resources"
            "the error -32602 for a resource that does not exist; before 2026-07-28, -32002 too"
            "answer with that error, never with empty contents";
        UnknownPrompt Should, R1..=R5 "server/prompts"
            "the error -32602 for a prompt that does not exist"
            "raise your SDK's error for invalid params";
        UnknownTask Must, R4..=R5 "basic/utilities/tasks"
            "the error -32602 for a task that does not exist"
            "raise your SDK's error for invalid params";
        SetLevel Must, R1..=R4 "server/utilities/logging"
            "a result for logging/setLevel from a server that declares logging"
            "handle logging/setLevel, or leave logging out of the capabilities";
        UnknownVersion Must, R1..=R5 "basic/versioning"
            "a revision that the server does not know to be refused, or met with one that it does"
            "compare the request's revision with those that the server speaks";
        MissingMeta Must, R5..=R5 "basic"
            "the error -32602, over HTTP with status 400, for a request whose _meta lacks the revision or the capabilities"
            "look for both in _meta before the request is served";
        HeaderMismatch Must, R5..=R5 "basic/transports/streamable-http"
            "status 400 and the error -32020 when an Mcp-* header is missing or differs from the body"
            "compare the headers with the body before the request is served";
        ForeignOrigin Must, R1..=R5 "basic/transports/streamable-http"
            "status 403 for a request from a web page of another origin"
            "allow only your own origins; otherwise any page that a user opens can call the server";
        EndedSession Must, R2..=R4 "basic/transports"
            "status 404 for a request in a session that has been deleted"
            "answer 404 to an id that is not known, since only then do clients begin a new session";
    }
    "no OAuth metadata was asked for" {
        ResourceMetadata Must, R3..=R5 "basic/authorization"
            "metadata that names this server as its resource, and at least one authorization server"
            "serve it as JSON, without a login, with the server's public URL as resource";
        IssuerMetadata Must, R2..=R5 "basic/authorization"
            "metadata at a well-known address of the issuer, which names that issuer and HTTPS endpoints"
            "name the issuer in authorization_servers exactly as its own metadata does";
        Pkce Must, R4..=R5 "basic/authorization"
            "S256 among the issuer's code_challenge_methods_supported"
            "turn PKCE on at the issuer, and have its metadata list S256";
    }
}

impl Rule {
    pub fn applies_to(self, revision: Revision) -> bool {
        (self.facts().first..=self.facts().last).contains(&revision)
    }

    pub fn level(self, revision: Revision) -> Level {
        match self.facts().force {
            Must => Level::Must,
            MustFrom(first) if revision >= first => Level::Must,
            Should | MustFrom(_) => Level::Should,
        }
    }

    pub fn expected(self) -> &'static str {
        self.facts().expected
    }

    /// What to change in a server that breaks it.
    pub fn fix(self) -> &'static str {
        self.facts().fix
    }

    pub fn untried_because(self) -> &'static str {
        self.facts().untried_because
    }

    /// The page that states the rule, in that revision's own layout.
    pub fn link(self, revision: Revision) -> String {
        const SITE: &str = "https://modelcontextprotocol.io";
        const REPOSITORY: &str = "https://github.com/modelcontextprotocol/modelcontextprotocol";
        let revision = if self == Self::NoEndpoint {
            R1
        } else {
            revision
        };
        let page = match self.facts().page {
            "basic/utilities/tasks" if revision.is_modern() => {
                return format!("{SITE}/seps/2663-tasks-extension");
            }
            page if page.starts_with("seps/") => return format!("{SITE}/{page}"),
            _ if self == Self::Batch => return format!("{SITE}/specification/{R3}/changelog"),
            page if revision.is_modern() => page.to_owned(),
            "schema" if revision < R3 => {
                return format!("{REPOSITORY}/blob/main/schema/{revision}/schema.ts");
            }
            "basic" if revision == R1 => "basic/messages".to_owned(),
            "basic/versioning" => "basic/lifecycle".to_owned(),
            page if page.starts_with("basic/transports") => "basic/transports".to_owned(),
            page => page.replace("patterns", "utilities"),
        };
        format!("{SITE}/specification/{revision}/{page}")
    }
}
