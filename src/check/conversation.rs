//! What has been said on one connection, and the rules that every frame must keep.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::events::Payloads;
use super::notifications::Work;
use super::probes::Verdict;
use super::report::quoted;
use super::skills::Skills;
use super::tools::Tools;
use super::{Report, Rule, input};
use crate::json::{Json, JsonBuf, Kind};
use crate::protocol::{Id, Message, Revision, Shape, TaskStatus, code, meta, method};
use crate::traffic::{Answer, Channel, ConnectionId, Entry, Happening, Request, Step, Tracker};

/// A request of the client's that has just been answered.
pub(super) struct Asked {
    pub request: Arc<Request>,
    pub id: Id,
    pub method: String,
    pub params: JsonBuf,
    /// The answer has its very id.
    pub is_exact: bool,
    pub notes: Notes,
}

/// What has been seen of a request while it was open.
#[derive(Default)]
pub(super) struct Notes {
    /// The status of the POST that carried it.
    pub http_status: Option<i64>,
    pub acknowledged: bool,
    /// It asks about a task whose final status had been given by then.
    pub knew_final_status: bool,
}

impl Asked {
    pub fn meta(&self, key: &str) -> Json<'_> {
        self.params.get("_meta").get(key)
    }
}

#[derive(Default)]
pub(super) struct Conversation {
    connection: ConnectionId,
    pub transport: String,
    pub agreed: Option<Revision>,
    pub initialized: bool,
    /// The recording missed entries, so an unknown id or token proves nothing.
    pub has_gaps: bool,
    pub refused_discover: bool,
    pub has_sent_malformed: bool,
    /// A probe breaks a rule on purpose, so whatever result it gets is for the probe to judge.
    pub is_provoked: bool,
    pub client_capabilities: JsonBuf,
    /// None until the server has declared them.
    pub server_capabilities: Option<JsonBuf>,
    pub offers_logging: bool,
    pub tracker: Tracker,
    pub notes: HashMap<Id, Notes>,
    /// How many open requests ask for log messages.
    pub log_requests: usize,
    pub server_ids: HashSet<Id>,
    pub ended_listens: HashSet<Id>,
    /// By progress token.
    pub work: HashMap<Id, Work>,
    pub cache_scopes: HashMap<String, JsonBuf>,
    pub final_tasks: HashMap<String, TaskStatus>,
    pub tools: Tools,
    pub skills: Skills,
    pub payloads: Payloads,
}

impl Conversation {
    /// The conversation that begins with this entry.
    pub fn beginning_with(entry: &Entry) -> Self {
        Self {
            connection: entry.connection,
            transport: entry.facts().get("transport").text().into(),
            ..Self::default()
        }
    }

    /// The revision to judge by. Until one is agreed, that is the one which `initialize` is
    /// likeliest to bring.
    pub fn revision(&self) -> Revision {
        self.agreed.unwrap_or(Revision::NEWEST_LEGACY)
    }

    pub fn judge(&mut self, entry: &Entry, report: &mut Report) {
        if entry.channel != Channel::Received {
            for step in self.tracker.follow(0, entry) {
                if let Step::Asked(request) = step {
                    self.note_request(&request.message());
                }
            }
        }
        match entry.channel {
            Channel::Received => {
                self.judge_framing(entry, report);
                for message in entry.message().unbatched() {
                    self.judge_message(entry, &message, report);
                }
            }
            Channel::Sent => {
                self.has_sent_malformed |= !entry.envelope.well_formed;
                let mut messages = entry.message().unbatched();
                self.initialized |= messages.any(|message| message.method.is(method::INITIALIZED));
            }
            Channel::Http => self.judge_exchange(entry.facts(), report),
            Channel::Lifecycle => self.judge_happening(entry, report),
            Channel::Stderr => {}
        }
    }

    fn judge_happening(&mut self, entry: &Entry, report: &mut Report) {
        if matches!(entry.happening(), Some(Happening::Closed | Happening::Lost)) {
            self.skills.settle("", report);
        }
        let rule = match entry.happening() {
            Some(Happening::OutlivedInput) => Rule::IgnoresEof,
            Some(Happening::Misframed) => Rule::StdoutNoise,
            Some(Happening::NoEndpoint) => Rule::NoEndpoint,
            Some(Happening::RepeatedEventId) => Rule::EventIdReused,
            Some(Happening::ResponseOnGet) => Rule::GetResponse,
            Some(Happening::StreamLingered) => Rule::StreamLingers,
            Some(Happening::NoHeartbeat) => Rule::EventHeartbeat,
            Some(Happening::BadDelivery) => Rule::WebhookDelivery,
            Some(Happening::Delivered) => return self.judge_delivery(entry.facts(), report),
            Some(Happening::Provoking) => {
                self.is_provoked = true;
                return;
            }
            Some(Happening::Probed) => {
                self.is_provoked = false;
                return Verdict::judge(entry.facts(), report);
            }
            Some(Happening::Connected) if self.transport == "sse" => {
                return report.tries(&[Rule::NoEndpoint]);
            }
            Some(Happening::Closed) if self.transport == "stdio" => {
                return report.tries(&[Rule::IgnoresEof]);
            }
            Some(Happening::Missed) => {
                self.has_gaps = true;
                return;
            }
            _ => return,
        };
        report.add(rule, "", entry.facts().get("text").text());
    }

    fn note_request(&mut self, request: &Message<'_>) {
        let name = request.method.text();
        let [about, task, capabilities] = request.body.pick(["_meta", "taskId", "capabilities"]);
        if name == method::INITIALIZE {
            self.client_capabilities = capabilities.to_buf();
            self.server_ids.clear();
            self.agreed = self.agreed.filter(|revision| !revision.is_modern());
        } else if self.agreed.is_none() && name != method::DISCOVER {
            self.agreed = Revision::named(about.get(meta::PROTOCOL_VERSION));
        }
        if let Some(token) = about.get("progressToken").present() {
            self.work.insert(Id::of(token), Work::default());
        }
        self.log_requests += usize::from(about.get(meta::LOG_LEVEL).exists());
        let notes = Notes {
            knew_final_status: method::is_about_a_task(&name)
                && self.final_tasks.contains_key(&*task.text()),
            ..Notes::default()
        };
        self.notes.insert(Id::of(request.id), notes);
    }

    /// Judges whether an entry is one message and nothing else.
    fn judge_framing(&self, entry: &Entry, report: &mut Report) {
        let noise = if self.transport == "stdio" || self.transport.is_empty() {
            Rule::StdoutNoise
        } else {
            Rule::BadEnvelope
        };
        report.tries(&[noise, Rule::BadEnvelope, Rule::Batch, Rule::ServerRequest]);
        match entry.envelope.shape {
            Shape::OtherJson if Json::checked(&entry.bytes).get("jsonrpc").exists() => {
                report.add(Rule::BadEnvelope, "", quoted(&entry.bytes))
            }
            Shape::Text if entry.bytes.trim_ascii().is_empty() => {
                report.add(noise, "", "an empty line")
            }
            Shape::Text | Shape::OtherJson => report.add(noise, "", quoted(&entry.bytes)),
            Shape::Batch => report.add(Rule::Batch, "", "an array of messages"),
            _ if entry.envelope.glued_at > 0 => {
                let glued = quoted(&entry.bytes[..entry.envelope.glued_at.into()]);
                let found = format!("\"{glued}\" with no line break, in front of a message");
                report.add(noise, "", found);
            }
            _ if std::str::from_utf8(&entry.bytes).is_err() => {
                report.add(noise, "", "bytes that are not UTF-8")
            }
            _ => {}
        }
    }

    fn judge_message(&mut self, entry: &Entry, message: &Message<'_>, report: &mut Report) {
        let earlier = report.faults.len();
        let mut asked = None;
        match message.shape() {
            Shape::Result | Shape::Error => {
                let steps = self.tracker.follow_message(0, entry, message);
                if let Some(Step::Answered(answer)) = steps.first() {
                    asked = Some(self.asked(answer));
                }
                if asked
                    .as_ref()
                    .is_some_and(|asked| self.is_probe_refusal(asked, message))
                {
                    self.refused_discover =
                        message.body.get("code").as_i64() == Some(code::METHOD_NOT_FOUND);
                    return;
                }
                self.judge_response(message, asked.as_ref(), report);
            }
            Shape::Request => self.judge_request(message, report),
            Shape::Notification => self.judge_notification(message, report),
            _ => return,
        }
        if !message.envelope.well_formed {
            report.add(Rule::BadEnvelope, "", quoted(&entry.bytes));
        }
        judge_meta_keys(message, report);
        if report.faults.len() > earlier {
            let request = asked.as_ref().map(|asked| asked.request.message());
            let named = request.as_ref().unwrap_or(message);
            let subject = named.subject().unwrap_or_default();
            report.name(earlier, &named.method.text(), &subject, message.body);
        }
    }

    fn asked(&mut self, answer: &Answer) -> Asked {
        let request = answer.request.message();
        let id = Id::of(request.id);
        Asked {
            notes: self.notes.remove(&id).unwrap_or_default(),
            id,
            method: request.method.text().into(),
            params: answer.request.params(),
            is_exact: answer.is_exact,
            request: answer.request.clone(),
        }
    }

    /// Whether this is a legacy server's answer to the era probe, which may take any form.
    fn is_probe_refusal(&self, asked: &Asked, answer: &Message<'_>) -> bool {
        let is_modern = || {
            let [versions, kind, number] =
                answer
                    .body
                    .pick(["supportedVersions", "resultType", "code"]);
            versions.exists() || kind.exists() || number.as_i64().is_some_and(code::is_modern)
        };
        asked.method == method::DISCOVER && !self.revision().is_modern() && !is_modern()
    }

    /// The params of the open request with this id and method.
    pub fn open_request(&self, id: &Id, name: &str) -> Option<JsonBuf> {
        let request = self.tracker.unanswered(self.connection, id)?;
        request.message().method.is(name).then(|| request.params())
    }

    fn judge_request(&mut self, message: &Message<'_>, report: &mut Report) {
        let name = message.method.text();
        if name.starts_with("notifications/") {
            return report.add(Rule::NotificationId, ".id", message.id);
        }
        report.add(Rule::ServerRequest, "", format!("the request {name}"));
        let is_usable = matches!(message.id.kind(), Kind::String | Kind::Number)
            && self.server_ids.insert(Id::of(message.id));
        report.unless(is_usable, Rule::BadRequestId, ".id", message.id);
        report.unless(
            self.initialized || name == method::PING,
            Rule::EarlyRequest,
            "",
            &name,
        );
        let question = input::Question {
            method: &name,
            params: message.body,
            path: ".params",
            revision: self.revision(),
        };
        question.judge(self.client_capabilities.view(), report);
    }
}

fn judge_meta_keys(message: &Message<'_>, report: &mut Report) {
    if !message.body.mentions("\"_meta\"") {
        return;
    }
    let path = if message.is_response() {
        ".result._meta"
    } else {
        ".params._meta"
    };
    for (key, _) in message.body.get("_meta").members() {
        report.unless(is_meta_key(&key.text()), Rule::BadMetaKey, path, key);
    }
}

fn is_meta_key(key: &str) -> bool {
    let is_word = |word: &str, inner: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.ends_with(|c: char| c.is_ascii_alphanumeric())
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || inner.contains(c))
    };
    let is_prefix = |prefix: &str| {
        prefix.split('.').all(|label| {
            label.starts_with(|c: char| c.is_ascii_alphabetic()) && is_word(label, "-")
        })
    };
    let (prefix, name) = key
        .split_once('/')
        .map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_prefix) && (name.is_empty() || is_word(name, "-_."))
}
