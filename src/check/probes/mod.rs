//! What a server is provoked with, and what it must answer. No probe names a tool that exists.

mod verdict;

pub use self::verdict::{Expected, Reply, Verdict};
use super::Rule;
use crate::json::{JsonBuf, Object, object};
use crate::protocol::{Item, ListKind, Revision, ServerInfo, code, headers, meta, method};

pub const UNKNOWN_VERSION: &str = "1999-01-01";
/// A reserved name, which no page can have.
pub const FOREIGN_HOST: &str = "mcp-tui-check.invalid";

pub const UNSUPPORTED_VERSION: Expected = Expected::BadRequest(code::UNSUPPORTED_VERSION);

const ONLY_OVER_HTTP: &str = "only Streamable HTTP has it";
const INVALID_PARAMS: Expected = Expected::Error(&[code::INVALID_PARAMS]);

#[derive(Clone, Debug)]
pub struct Probe {
    /// As a sentence names it: "an unknown method".
    pub name: &'static str,
    /// None for one that ends in advice, or whose answer is judged like any other.
    pub rule: Option<Rule>,
    pub method: String,
    pub params: JsonBuf,
    pub action: Action,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Ask(Expected),
    /// Asks in a way that the modern era forbids.
    AskWith(Flaw, Expected),
    Listen {
        may_be_refused: bool,
    },
    ComeFromForeignOrigin,
    SendUnknownVersionHeader,
    UseDeletedSession,
}

#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    NoMeta,
    MetaWithout(&'static str),
    UnknownVersion,
    NoHeader(&'static str),
    Header(&'static str, &'static str),
}

/// What is known of the server that is to be probed.
pub struct Subject<'a> {
    pub info: &'a ServerInfo,
    pub items: &'a [Item],
    pub is_streamable: bool,
    /// By Streamable HTTP or by HTTP+SSE.
    pub is_over_http: bool,
}

impl Subject<'_> {
    /// A name that nothing on the server has, and the same on each run.
    fn made_up(&self) -> String {
        let mut name = "mcp-tui-check-unknown".to_owned();
        while self.items.iter().any(|item| item.id.contains(&name)) {
            name += "-x";
        }
        name
    }
}

#[derive(Default)]
pub struct Plan {
    pub probes: Vec<Probe>,
    /// The rules that no probe will try, each with the reason.
    pub left_out: Vec<(Rule, &'static str)>,
}

impl Probe {
    pub fn of_unknown_version(revision: Revision) -> Self {
        Self {
            name: "an unknown revision",
            rule: Some(Rule::UnknownVersion),
            method: opening_of(revision).into(),
            params: JsonBuf::default(),
            action: Action::AskWith(Flaw::UnknownVersion, UNSUPPORTED_VERSION),
        }
    }
}

fn opening_of(revision: Revision) -> &'static str {
    if revision.is_modern() {
        method::DISCOVER
    } else {
        method::INITIALIZE
    }
}

impl Plan {
    pub fn of(subject: &Subject<'_>) -> Self {
        let mut plan = Self::default();
        let is_modern = subject.info.revision.is_modern();
        if is_modern {
            plan.add_listen(subject);
        } else {
            plan.add_legacy_basics(subject);
        }
        plan.add_unknown_items(subject);
        plan.add_unknown_task(subject);
        plan.add_undeclared(subject);
        let opening = opening_of(subject.info.revision);
        if subject.is_over_http {
            let action = Action::ComeFromForeignOrigin;
            plan.add(
                "a foreign Origin",
                Rule::ForeignOrigin,
                opening,
                JsonBuf::default(),
                action,
            );
        } else {
            plan.left_out.push((Rule::ForeignOrigin, ONLY_OVER_HTTP));
        }
        if is_modern {
            plan.add_flawed_bodies();
            plan.add_flawed_headers(subject);
        } else {
            plan.add_sessions(subject);
        }
        let not_found = Action::Ask(Expected::Error(&[code::METHOD_NOT_FOUND]));
        plan.add(
            "an unknown method",
            Rule::UnknownMethod,
            "mcp-tui-check/unknown",
            JsonBuf::default(),
            not_found,
        );
        if is_modern && subject.is_streamable {
            plan.probes
                .push(Probe::of_unknown_version(subject.info.revision));
        }
        plan
    }

    fn add(
        &mut self,
        name: &'static str,
        rule: impl Into<Option<Rule>>,
        method: &str,
        params: JsonBuf,
        action: Action,
    ) {
        self.probes.push(Probe {
            name,
            rule: rule.into(),
            method: method.to_owned(),
            params,
            action,
        });
    }

    fn add_listen(&mut self, subject: &Subject<'_>) {
        let announced = ListKind::all().filter(|&kind| subject.info.announces_changes(kind));
        let mut flags: Vec<&str> = announced.map(ListKind::listen_flag).collect();
        flags.dedup();
        let action = Action::Listen {
            may_be_refused: flags.is_empty(),
        };
        let filter: Object = flags.into_iter().map(|flag| (flag, true)).collect();
        let params = object! { "notifications" => filter };
        self.add("a listen", Rule::ListenAck, method::LISTEN, params, action);
    }

    fn add_legacy_basics(&mut self, subject: &Subject<'_>) {
        let ping = Action::Ask(Expected::Answer);
        self.add(
            "a ping",
            Rule::PingReply,
            method::PING,
            JsonBuf::default(),
            ping,
        );
        if subject.info.has("logging") {
            let params = object! { "level" => "debug" };
            let action = Action::Ask(Expected::Result);
            self.add(
                "a log level",
                Rule::SetLevel,
                method::SET_LEVEL,
                params,
                action,
            );
        } else {
            self.left_out
                .push((Rule::SetLevel, "the server declares no logging"));
        }
    }

    fn add_unknown_items(&mut self, subject: &Subject<'_>) {
        let info = subject.info;
        let made_up = subject.made_up();
        let named = object! { "name" => made_up, "arguments" => object! {} };
        if info.offers(ListKind::Tools) {
            let refusal = Action::Ask(Expected::Refusal);
            let cursor = object! { "cursor" => made_up };
            self.add(
                "a bad cursor",
                None,
                ListKind::Tools.method(),
                cursor,
                refusal,
            );
            self.add(
                "an unknown tool",
                None,
                method::CALL_TOOL,
                named.clone(),
                refusal,
            );
        }
        if info.offers(ListKind::Prompts) {
            let action = Action::Ask(INVALID_PARAMS);
            self.add(
                "an unknown prompt",
                Rule::UnknownPrompt,
                method::GET_PROMPT,
                named,
                action,
            );
        } else {
            self.left_out
                .push((Rule::UnknownPrompt, "the server declares no prompts"));
        }
        let takes_any_uri =
            |item: &Item| item.kind == ListKind::Templates && item.id.starts_with('{');
        if !info.offers(ListKind::Resources) {
            self.left_out
                .push((Rule::UnknownResource, "the server declares no resources"));
        } else if subject.items.iter().any(takes_any_uri) {
            self.left_out
                .push((Rule::UnknownResource, "a template takes any URI"));
        } else {
            let action = Action::Ask(if info.revision.is_modern() {
                INVALID_PARAMS
            } else {
                Expected::Error(&[code::RESOURCE_NOT_FOUND, code::INVALID_PARAMS])
            });
            let params = object! { "uri" => format!("{made_up}://nothing/") };
            self.add(
                "an unknown resource",
                Rule::UnknownResource,
                method::READ_RESOURCE,
                params,
                action,
            );
        }
    }

    fn add_unknown_task(&mut self, subject: &Subject<'_>) {
        let info = subject.info;
        let extension = info
            .capabilities()
            .get("extensions")
            .get(meta::TASKS_EXTENSION);
        if info.offers_legacy_tasks() || (info.revision.is_modern() && extension.exists()) {
            let params = object! { "taskId" => subject.made_up() };
            let action = Action::Ask(INVALID_PARAMS);
            self.add(
                "an unknown task",
                Rule::UnknownTask,
                method::GET_TASK,
                params,
                action,
            );
        } else {
            self.left_out
                .push((Rule::UnknownTask, "the server declares no tasks"));
        }
    }

    /// Asks for what the server has not declared, to see whether it has any after all.
    fn add_undeclared(&mut self, subject: &Subject<'_>) {
        let action = Action::Ask(Expected::Answer);
        for kind in ListKind::core().filter(|&kind| !subject.info.offers(kind)) {
            self.add(
                "a list that is not declared",
                None,
                kind.method(),
                JsonBuf::default(),
                action,
            );
        }
        let argument = subject.items.iter().find_map(|item| {
            let first = item.json.get("arguments").items().next()?;
            Some((&item.id, first.get("name").as_string()?))
        });
        if let Some((prompt, argument)) = argument {
            let params = object! {
                "ref" => object! { "type" => "ref/prompt", "name" => prompt },
                "argument" => object! { "name" => argument, "value" => "" },
            };
            self.add("a completion", None, method::COMPLETE, params, action);
        }
    }

    fn add_flawed_bodies(&mut self) {
        let incomplete = Expected::BadRequest(code::INVALID_PARAMS);
        for (name, flaw) in [
            ("no _meta", Flaw::NoMeta),
            (
                "no revision in _meta",
                Flaw::MetaWithout(meta::PROTOCOL_VERSION),
            ),
            (
                "no capabilities in _meta",
                Flaw::MetaWithout(meta::CLIENT_CAPABILITIES),
            ),
        ] {
            self.add_discovery(name, Rule::MissingMeta, flaw, incomplete);
        }
    }

    fn add_flawed_headers(&mut self, subject: &Subject<'_>) {
        const RULE: Rule = Rule::HeaderMismatch;
        if !subject.is_streamable {
            return self.left_out.push((RULE, ONLY_OVER_HTTP));
        }
        let mismatch = Expected::BadRequest(code::HEADER_MISMATCH);
        for (name, flaw) in [
            ("no Mcp-Method", Flaw::NoHeader(headers::METHOD)),
            (
                "a wrong Mcp-Method",
                Flaw::Header(headers::METHOD, "tools/list"),
            ),
            (
                "a wrong MCP-Protocol-Version",
                Flaw::Header(headers::PROTOCOL_VERSION, "2099-01-01"),
            ),
        ] {
            self.add_discovery(name, RULE, flaw, mismatch);
        }
        // A server of both eras may take this for 2025-03-26, and refuse it in any way.
        let flaw = Flaw::NoHeader(headers::PROTOCOL_VERSION);
        self.add_discovery("no MCP-Protocol-Version", RULE, flaw, Expected::Refusal);
        if subject.info.offers(ListKind::Tools) {
            let call = object! { "name" => subject.made_up(), "arguments" => object! {} };
            for (name, flaw) in [
                ("no Mcp-Name", Flaw::NoHeader(headers::NAME)),
                (
                    "a wrong Mcp-Name",
                    Flaw::Header(headers::NAME, "mcp-tui-check-other"),
                ),
            ] {
                self.add(
                    name,
                    RULE,
                    method::CALL_TOOL,
                    call.clone(),
                    Action::AskWith(flaw, mismatch),
                );
            }
        }
    }

    fn add_discovery(&mut self, name: &'static str, rule: Rule, flaw: Flaw, expected: Expected) {
        let action = Action::AskWith(flaw, expected);
        self.add(name, rule, method::DISCOVER, JsonBuf::default(), action);
    }

    fn add_sessions(&mut self, subject: &Subject<'_>) {
        if !subject.is_streamable {
            return self.left_out.push((Rule::EndedSession, ONLY_OVER_HTTP));
        }
        if subject.info.revision >= Revision::Jun2025 {
            let action = Action::SendUnknownVersionHeader;
            self.add(
                "an unknown MCP-Protocol-Version",
                Rule::UnknownVersion,
                method::PING,
                JsonBuf::default(),
                action,
            );
        }
        let action = Action::UseDeletedSession;
        self.add(
            "a deleted session",
            Rule::EndedSession,
            method::PING,
            JsonBuf::default(),
            action,
        );
    }
}
