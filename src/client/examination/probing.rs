//! Running the probes one by one, and going on after one that brings the server down.

use std::time::Duration;

use tokio::time::timeout;

use super::answers::Ending;
use super::{Examiner, Note, Unfinished};
use crate::check::Rule;
use crate::check::probes::{Action, Plan, Probe, Subject, Verdict};
use crate::client::CallError;
use crate::client::session::Session;
use crate::json::Json;
use crate::protocol::{Item, ListKind, Revision, method};
use crate::text;
use crate::traffic::Happening;
use crate::transport::{Fault, TransportKind};

/// A request that the server is known to answer, and how long that may take.
type SignOfLife = Option<(&'static str, Duration)>;

impl Examiner {
    pub(super) async fn probe(
        &mut self,
        mut session: Session,
        items: &[Item],
    ) -> Result<(), Unfinished> {
        let kind = session.peer.kind;
        let revision = session.info.revision;
        let plan = Plan::of(&Subject {
            info: &session.info,
            items,
            is_streamable: kind == TransportKind::Http,
            is_over_http: matches!(kind, TransportKind::Http | TransportKind::Sse),
        });
        for (rule, reason) in plan.left_out {
            self.tell(Note::LeftOut(rule, reason.into()));
        }
        let greeting = if session.is_modern() {
            method::DISCOVER
        } else {
            method::PING
        };
        let mut sign_of_life = Some((greeting, self.patience.for_probe));
        for probe in &plan.probes {
            let ending = self.try_one(&session, probe).await;
            if probe.rule == Some(Rule::PingReply) && matches!(ending, Ending::Silent) {
                let listed = ListKind::all().find(|&kind| session.info.offers(kind));
                sign_of_life = listed.map(|kind| (kind.method(), self.patience.usual));
            }
            let downfall = self.downfall(&session, sign_of_life, probe).await?;
            self.conclude(probe, revision, ending, downfall.as_deref());
            if downfall.is_some() {
                session = self.revive(revision, probe).await?;
            }
        }
        if !(session.is_modern() && kind == TransportKind::Http) {
            self.probe_opening(&session).await;
        }
        Ok(())
    }

    async fn try_one(&self, session: &Session, probe: &Probe) -> Ending {
        let happening = match probe.action {
            Action::Ask(_) | Action::Listen { .. } => Happening::Note,
            _ => Happening::Provoking,
        };
        self.tell(Note::Trying(probe.name));
        self.context
            .note(happening, &format!("trying {}", probe.name));
        let ending = timeout(self.patience.for_probe, self.carry_out(session, probe)).await;
        ending.unwrap_or(Ending::Silent)
    }

    /// Opens a new connection with an unknown revision, since one that is open may keep to its own.
    async fn probe_opening(&mut self, session: &Session) {
        let revision = session.info.revision;
        let probe = Probe::of_unknown_version(revision);
        self.tell(Note::Trying(probe.name));
        self.close(session.is_modern()).await;
        let peer = self.context.dial(session.peer.kind).await;
        self.context
            .note(Happening::Provoking, &format!("trying {}", probe.name));
        let limit = self.patience_to_connect();
        let ending = timeout(limit, self.open_with_unknown_version(&peer, &probe)).await;
        let mut ending = ending.unwrap_or(Ending::Silent);
        // A server that takes only one client, or starts only once, would refuse any revision.
        if !ending.is_unmistakable() && self.connect(revision, limit).await.is_err() {
            ending = Ending::NoSecondClient;
        }
        let downfall = match &ending {
            Ending::Lost(fault) => Some(fault.to_string()),
            _ => None,
        };
        self.conclude(&probe, revision, ending, downfall.as_deref());
    }

    /// What shows that the server is down, if it is. Some die only at the line after a probe.
    async fn downfall(
        &self,
        session: &Session,
        sign_of_life: SignOfLife,
        after: &Probe,
    ) -> Result<Option<String>, Unfinished> {
        let Some((request, limit)) = sign_of_life else {
            let lost = timeout(Duration::ZERO, session.peer.lost()).await;
            return Ok(lost.ok().map(|fault| fault.to_string()));
        };
        let fault = match timeout(limit, session.request(request, Json::default(), None)).await {
            Err(_) => return Ok(Some(format!("{request} got no answer either"))),
            Ok(Err(CallError::Transport(fault))) => fault,
            Ok(_) => return Ok(None),
        };
        match fault {
            Fault::Status {
                status: 429 | 503, ..
            } => Err(Unfinished::Gone(after.name)),
            Fault::Status {
                status: 502 | 504, ..
            } => Ok(Some(fault.to_string())),
            Fault::Status { .. } => Ok(None),
            _ if fault.is_of_credentials() => Err(fault.into()),
            _ => Ok(Some(fault.to_string())),
        }
    }

    /// Logs the verdict on each rule that a probe has tried.
    fn conclude(&self, probe: &Probe, revision: Revision, ending: Ending, downfall: Option<&str>) {
        let name = probe.name;
        let log = |rule, holds, account: String| {
            self.log(&Verdict {
                rule,
                revision,
                method: &probe.method,
                holds,
                account: &account,
            });
        };
        let untried_because = match ending {
            Ending::Got { holds, reply } => {
                if probe.rule.is_none() && !holds {
                    self.advise("no-refusal", name, "answered with a result, not an error");
                }
                let rule = probe.rule.unwrap_or(Rule::Unanswered);
                log(
                    rule,
                    holds || probe.rule.is_none(),
                    format!("{name} got {reply}"),
                );
                None
            }
            Ending::Untried(reason) => Some(reason),
            Ending::NoSecondClient => {
                let text = "a second client is refused; give each its own transport and state";
                self.advise("one-client", method::INITIALIZE, text);
                Some("the server takes no second client".into())
            }
            _ if downfall.is_some() => Some(format!("{name} brought the server down")),
            Ending::Silent => {
                let waited = text::duration(self.patience.for_probe);
                let rule = match probe.rule {
                    Some(own @ (Rule::PingReply | Rule::ListenAck)) => own,
                    _ => Rule::Unanswered,
                };
                log(
                    rule,
                    false,
                    format!("{name} got no answer in {waited}; --timeout sets the limit"),
                );
                Some(format!("{name} got no answer"))
            }
            Ending::Lost(fault) => {
                log(
                    Rule::Unanswered,
                    false,
                    format!("{name} got no answer: {fault}"),
                );
                Some(format!("{name} got no answer"))
            }
        };
        if let Some((rule, reason)) = probe.rule.zip(untried_because) {
            self.tell(Note::LeftOut(rule, reason));
        }
        match downfall {
            Some(cause) => self.log_crash(revision, &probe.method, name, cause),
            None => log(Rule::Crash, true, format!("no crash after {name}")),
        }
    }

    pub(super) fn log_crash(&self, revision: Revision, method: &str, after: &str, cause: &str) {
        self.log(&Verdict {
            rule: Rule::Crash,
            revision,
            method,
            holds: false,
            account: &format!("after {after}, {}", gist(cause)),
        });
    }

    /// A local server has to start first. A remote one gets a brief chance.
    fn patience_to_connect(&self) -> Duration {
        match self.context.target.remote() {
            Some(_) => self.patience.for_probe,
            None => self.patience.usual,
        }
    }

    async fn revive(&mut self, revision: Revision, after: &Probe) -> Result<Session, Unfinished> {
        let session = self.connect(revision, self.patience_to_connect()).await;
        let session = session.map_err(|_| Unfinished::Gone(after.name))?;
        self.note_opening(&session);
        Ok(session)
    }
}

/// How a server ended and, if its last words show it, what was raised.
fn gist(report: &str) -> String {
    let is_telling = |line: &&str| {
        line.contains("Error") || line.contains("Exception") || line.contains("panic")
    };
    let first = text::first_line(report);
    match report.lines().skip(1).filter(is_telling).last() {
        Some(raised) => format!(
            "{first}: {}",
            raised.trim().trim_start_matches("stderr").trim()
        ),
        None => first.to_owned(),
    }
}
