//! The link to the server, with the headers that HTTP wants and a log of all that passes.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;

use super::Plan;
use crate::auth::OAuth;
use crate::json::Json;
use crate::protocol::headers::{self, Mirror};
use crate::protocol::message::id_key;
use crate::protocol::{Revision, meta, method};
use crate::text;
use crate::traffic::{Channel, Entry, Happening, Secrets};
use crate::transport::{Authorizer, Fault, Incoming, Link, Outgoing, Sink, Target, TransportKind};

/// How many lines of stderr a report quotes.
const TAIL_LINES: usize = 16;

pub(super) struct Upstream {
    target: Target,
    pub kind: TransportKind,
    secrets: Secrets,
    /// The stored login. Nobody is there to make a new one.
    login: Option<Arc<dyn Authorizer>>,
    link: Option<Link>,
    /// It outlasts the link, until nothing is left of the server.
    incoming: Option<mpsc::Receiver<Incoming>>,
    /// The revision by which frames get their headers, unless they name their own.
    pub revision: Option<Revision>,
    /// By tool, the arguments that go in headers too.
    mirrors: HashMap<String, Vec<Mirror>>,
    /// This start has been sent `notifications/initialized`.
    pub is_initialized: bool,
    pub starts: usize,
    stderr: VecDeque<Bytes>,
    log: Box<dyn FnMut(Entry)>,
}

impl Upstream {
    pub fn new(plan: &Plan, log: Box<dyn FnMut(Entry)>) -> Self {
        let login = plan.target.remote().map(|remote| {
            let secrets = plan.secrets.clone();
            let oauth = OAuth::new(plan.folders.clone(), remote, secrets, false, false, drop);
            Arc::new(oauth) as Arc<dyn Authorizer>
        });
        Self {
            target: plan.target.clone(),
            kind: plan.target.transport(),
            secrets: plan.secrets.clone(),
            login,
            link: None,
            incoming: None,
            revision: None,
            mirrors: HashMap::new(),
            is_initialized: false,
            starts: 0,
            stderr: VecDeque::new(),
            log,
        }
    }

    pub fn open(&mut self) {
        self.log(self.target.starting(0, self.kind));
        let (sink, incoming) = Sink::new(0, self.secrets.clone());
        self.link = Some(Link::open(
            &self.target,
            self.kind,
            sink,
            self.login.clone(),
            false,
        ));
        self.incoming = Some(incoming);
        self.is_initialized = false;
        self.starts += 1;
        self.stderr.clear();
    }

    /// Begins to end the server. What it still says is for the log alone.
    pub fn close(&mut self, grace: Duration) {
        if let Some(link) = self.link.take() {
            link.close(grace);
        }
    }

    pub fn is_open(&self) -> bool {
        self.link.is_some()
    }

    pub fn is_gone(&self) -> bool {
        self.incoming.is_none()
    }

    pub fn is_clogged(&self) -> bool {
        self.link.as_ref().is_some_and(Link::is_clogged)
    }

    /// What the link reports, and None once when it has gone.
    pub async fn next(&mut self) -> Option<Incoming> {
        let Some(incoming) = &mut self.incoming else {
            return std::future::pending().await;
        };
        let next = incoming.recv().await;
        if next.is_none() {
            self.incoming = None;
        }
        next
    }

    pub fn send(&mut self, frame: Bytes) {
        self.send_entry(Entry::new(0, Channel::Sent, frame));
    }

    pub fn send_entry(&mut self, frame: Entry) {
        if !self.is_open() {
            return;
        }
        self.log(frame.clone());
        let message = frame.message();
        let outgoing = if self.cancels_by_closing() && message.method.is(method::CANCELLED) {
            let id = message.body.get("requestId");
            self.log(Entry::cancelled(0, id));
            Outgoing::Abandon(id_key(id))
        } else {
            Outgoing::Frame(frame.clone(), self.headers_of(&frame))
        };
        if let Some(link) = &self.link {
            link.send(outgoing);
        }
    }

    fn cancels_by_closing(&self) -> bool {
        self.kind == TransportKind::Http && self.revision.is_some_and(Revision::is_modern)
    }

    fn headers_of(&self, frame: &Entry) -> Vec<(String, String)> {
        let message = frame.message();
        if self.kind != TransportKind::Http || message.method.is(method::INITIALIZE) {
            return Vec::new();
        }
        let [name, stated] = message.body.pick(["name", "_meta"]);
        let Some(revision) = Revision::named(stated.get(meta::PROTOCOL_VERSION)).or(self.revision)
        else {
            return Vec::new();
        };
        let mirrors = match self.mirrors.get(&*name.text()) {
            Some(mirrors) if message.method.is(method::CALL_TOOL) => &mirrors[..],
            _ => &[],
        };
        headers::of_message(revision, &message, mirrors)
    }

    /// Takes in a page of tools, whose schemas say which arguments go in headers.
    pub fn learn_tools(&mut self, page: Json<'_>) {
        if self.kind != TransportKind::Http {
            return;
        }
        for tool in page.get("tools").items() {
            let [name, schema] = tool.pick(["name", "inputSchema"]);
            let mirrors = headers::mirrors(schema).unwrap_or_default();
            self.mirrors.insert(name.text().into_owned(), mirrors);
        }
    }

    /// Whether a refusal of `initialize` suggests that the server speaks HTTP+SSE.
    pub fn may_be_sse(&self, refusal: &Fault) -> bool {
        self.kind == TransportKind::Http
            && self
                .target
                .remote()
                .is_some_and(|remote| remote.transport.is_none())
            && matches!(
                refusal,
                Fault::Status {
                    status: 400 | 404 | 405,
                    error: None,
                    ..
                }
            )
    }

    pub fn log(&mut self, entry: Entry) {
        self.secrets.observe(&entry);
        if entry.channel == Channel::Stderr {
            if self.stderr.len() == TAIL_LINES {
                self.stderr.pop_front();
            }
            self.stderr.push_back(entry.bytes.clone());
        }
        (self.log)(entry);
    }

    pub fn note(&mut self, happening: Happening, text: &str) {
        self.log(Entry::lifecycle(0, happening, text));
    }

    /// A fault that says what the server has done, with its last words.
    pub fn fault(&self, what: &str) -> Fault {
        let mut report = format!("the server {what}");
        for line in &self.stderr {
            let masked = self.secrets.mask_text(&String::from_utf8_lossy(line));
            report += &format!(
                "\n  stderr   {}",
                text::clip(&text::without_colour(&masked), 400)
            );
        }
        Fault::Exited(report)
    }
}
