//! Running the probes one by one, and going on after one that brings the server down.

use tokio::time::timeout;

use super::answers::Ending;
use super::{Examiner, Note, Unfinished};
use crate::check::Rule;
use crate::check::probes::{Action, Plan, Probe, Subject, Verdict};
use crate::client::CallError;
use crate::client::session::Session;
use crate::json::Json;
use crate::protocol::{Item, Revision, method};
use crate::text;
use crate::traffic::Happening;
use crate::transport::{Fault, TransportKind};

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
        let mut sign_of_life = if session.is_modern() {
            method::DISCOVER
        } else {
            method::PING
        };
        for probe in &plan.probes {
            self.tell(Note::Trying(probe.name));
            let ending = self.try_one(&session, probe).await;
            if probe.method == method::PING && matches!(ending, Ending::Silent) {
                sign_of_life = items
                    .first()
                    .map_or("tools/list", |item| item.kind.method());
            }
            let downfall = match (&ending, probe.action) {
                (Ending::Lost(fault), Action::OpenWithUnknownVersion) => Some(fault.to_string()),
                (_, Action::OpenWithUnknownVersion) => None,
                _ => self.downfall(&session, sign_of_life).await,
            };
            self.conclude(probe, revision, ending, downfall.as_deref());
            if downfall.is_some() && !matches!(probe.action, Action::OpenWithUnknownVersion) {
                session = self.revive(revision, probe).await?;
            }
        }
        Ok(())
    }

    async fn try_one(&self, session: &Session, probe: &Probe) -> Ending {
        let (happening, limit) = match probe.action {
            Action::Ask(_) | Action::Listen { .. } => (Happening::Note, self.patience.for_probe),
            // The server has to start first.
            Action::OpenWithUnknownVersion if session.peer.kind == TransportKind::Stdio => {
                (Happening::Note, self.patience.usual)
            }
            _ => (Happening::Provoking, self.patience.for_probe),
        };
        self.context
            .note(happening, &format!("trying {}", probe.name));
        let ending = timeout(limit, self.carry_out(session, probe)).await;
        ending.unwrap_or(Ending::Silent)
    }

    /// What shows that the server is down, if it is. Some die only at the line after a probe.
    async fn downfall(&self, session: &Session, sign_of_life: &str) -> Option<String> {
        let asking = session.request(sign_of_life, Json::default(), None);
        match timeout(self.patience.for_probe, asking).await {
            Ok(Ok(_)) => None,
            Ok(Err(error)) if error.is_disconnection() => Some(error.to_string()),
            Ok(Err(CallError::Transport(
                fault @ (Fault::Status {
                    status: 502 | 504, ..
                }
                | Fault::StreamCut { .. }),
            ))) => Some(fault.to_string()),
            Ok(Err(_)) => None,
            Err(_) => Some(format!("{sign_of_life} got no answer either")),
        }
    }

    /// Logs the verdict on each rule that a probe has tried.
    fn conclude(&self, probe: &Probe, revision: Revision, ending: Ending, downfall: Option<&str>) {
        let name = probe.name;
        let log = |rule, holds, account: &str| {
            self.log(&Verdict {
                rule,
                revision,
                method: &probe.method,
                holds,
                account,
            });
        };
        let leave_out = |reason: String| {
            if let Some(rule) = probe.rule {
                self.tell(Note::LeftOut(rule, reason));
            }
        };
        match (ending, probe.rule) {
            (Ending::Got { holds, reply }, Some(rule)) => {
                log(rule, holds, &format!("{name} got {reply}"))
            }
            (Ending::Got { holds, reply }, None) => {
                if !holds {
                    self.advise("no-refusal", name, "answered with a result, not an error");
                }
                log(Rule::Unanswered, true, &format!("{name} got {reply}"));
            }
            (Ending::Silent, rule) if downfall.is_none() => {
                let waited = text::duration(self.patience.for_probe);
                let own = rule.filter(|rule| matches!(rule, Rule::PingReply | Rule::ListenAck));
                log(
                    own.unwrap_or(Rule::Unanswered),
                    false,
                    &format!("{name} got no answer in {waited}"),
                );
                leave_out(format!("{name} got no answer"));
            }
            (Ending::Lost(fault), _) if downfall.is_none() => {
                log(
                    Rule::Unanswered,
                    false,
                    &format!("{name} got no answer: {fault}"),
                );
                leave_out(format!("{name} got no answer"));
            }
            (Ending::Silent | Ending::Lost(_), _) => {
                leave_out(format!("{name} brought the server down"))
            }
            (Ending::Untried(reason), _) => leave_out(reason),
        }
        match downfall {
            Some(cause) => log(
                Rule::Crash,
                false,
                &format!("after {name}, {}", gist(cause)),
            ),
            None => log(
                Rule::Crash,
                true,
                &format!("the server is still there after {name}"),
            ),
        }
    }

    /// Starts a local server again. A remote one gets one brief chance.
    async fn revive(&mut self, revision: Revision, after: &Probe) -> Result<Session, Unfinished> {
        let is_remote = self.context.target.remote().is_some();
        let limit = if is_remote {
            self.patience.for_probe
        } else {
            self.patience.usual
        };
        let session = self.connect(revision, limit).await;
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
