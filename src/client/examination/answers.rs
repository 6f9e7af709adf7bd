//! Sending one probe, and seeing what it gets.

use std::sync::Arc;

use super::Examiner;
use crate::check::probes::{
    Action, Expected, Flaw, Probe, Reply, UNKNOWN_VERSION, UNSUPPORTED_VERSION,
};
use crate::client::peer::Peer;
use crate::client::session::{Session, with_meta};
use crate::client::{CallError, Outcome};
use crate::json::{Encode, JsonBuf, Object, object};
use crate::protocol::{Revision, meta, method};
use crate::transport::{Fault, TransportKind};

pub(super) enum Ending {
    Got {
        holds: bool,
        reply: Reply,
    },
    Silent,
    Lost(Fault),
    /// With the reason why the reply, or the lack of one, proves nothing.
    Untried(String),
    /// The probe needs a session of its own, and the server gives none.
    NoSecondClient,
}

impl Ending {
    /// Whether it can only be an answer to the revision that was asked for.
    pub fn is_unmistakable(&self) -> bool {
        let Self::Got { reply, .. } = self else {
            return false;
        };
        matches!(reply.answer, Some(Ok(_))) || reply.meets(UNSUPPORTED_VERSION)
    }

    pub fn of(reply: Result<Reply, Fault>, holds: impl FnOnce(&Reply) -> bool) -> Self {
        match reply {
            Ok(reply) if reply.is_beside_the_point() => {
                Self::Untried(format!("its probe got {reply}"))
            }
            Ok(reply) => Self::Got {
                holds: holds(&reply),
                reply,
            },
            Err(fault) if fault.is_of_credentials() => {
                Self::Untried("its probe was not allowed".into())
            }
            Err(fault) => Self::Lost(fault),
        }
    }
}

impl Examiner {
    pub(super) async fn carry_out(&self, session: &Session, probe: &Probe) -> Ending {
        match probe.action {
            Action::Ask(expected) => {
                let outcome = session
                    .request(&probe.method, probe.params.view(), None)
                    .await;
                Ending::of(reply_of(outcome), |reply| reply.meets(expected))
            }
            Action::AskWith(flaw, expected) => {
                self.ask_with(&session.peer, probe, flaw, expected).await
            }
            Action::Listen { may_be_refused } => listen(session, probe, may_be_refused).await,
            Action::ComeFromForeignOrigin => self.come_from_foreign_origin(session).await,
            Action::SendUnknownVersionHeader => self.send_unknown_version_header(session).await,
            Action::UseDeletedSession => self.use_deleted_session(session).await,
        }
    }

    async fn ask_with(
        &self,
        peer: &Arc<Peer>,
        probe: &Probe,
        flaw: Flaw,
        expected: Expected,
    ) -> Ending {
        let sound = with_meta(&self.context, Revision::MODERN, probe.params.view(), None);
        let about = sound.get("_meta");
        let flawed = match flaw {
            Flaw::NoMeta => None,
            Flaw::MetaWithout(key) => Some(Object::copy(about, &[key])),
            Flaw::UnknownVersion => {
                let others = Object::copy(about, &[meta::PROTOCOL_VERSION]);
                Some(others.with(meta::PROTOCOL_VERSION, UNKNOWN_VERSION))
            }
            Flaw::NoHeader(_) | Flaw::Header(..) => Some(Object::copy(about, &[])),
        };
        let params = Object::copy(sound.view(), &["_meta"])
            .with("_meta", flawed)
            .to_json();
        let reply = if peer.kind == TransportKind::Http {
            self.post_with(flaw, &probe.method, &params).await
        } else {
            reply_of(peer.request(&probe.method, &params, &[]).outcome().await)
        };
        Ending::of(reply, |reply| reply.meets(expected))
    }

    pub(super) async fn open_with_unknown_version(
        &self,
        peer: &Arc<Peer>,
        probe: &Probe,
    ) -> Ending {
        if probe.method == method::DISCOVER {
            return self
                .ask_with(peer, probe, Flaw::UnknownVersion, UNSUPPORTED_VERSION)
                .await;
        }
        let params = self.initialize_params(UNKNOWN_VERSION);
        let outcome = peer
            .request(method::INITIALIZE, &params, &[])
            .outcome()
            .await;
        Ending::of(reply_of(outcome), |reply| match &reply.answer {
            Some(Ok(result)) => !result.get("protocolVersion").is(UNKNOWN_VERSION),
            _ => true,
        })
    }

    pub(super) fn initialize_params(&self, version: &str) -> JsonBuf {
        object! {
            "protocolVersion" => version,
            "capabilities" => object! {},
            "clientInfo" => self.context.options.client_info(),
        }
    }
}

async fn listen(session: &Session, probe: &Probe, may_be_refused: bool) -> Ending {
    let mut pending = session.start(&probe.method, probe.params.view(), None);
    if let Some(granted) = pending.acknowledged().await {
        return Ending::of(reply_of(Ok(granted)), |_| true);
    }
    match reply_of(pending.outcome().await) {
        Ok(reply) if may_be_refused && reply.meets(Expected::Refusal) => {
            Ending::Untried("the server announces no changes, and takes no listen".into())
        }
        reply => Ending::of(reply, |_| false),
    }
}

fn reply_of(outcome: Outcome) -> Result<Reply, Fault> {
    let (status, answer) = match outcome {
        Ok(result) => (None, Some(Ok(result))),
        Err(CallError::Server(error)) => (None, Some(Err(error))),
        Err(CallError::Transport(Fault::Status { status, error, .. })) => {
            (Some(status), error.map(Err))
        }
        Err(CallError::Transport(fault)) => return Err(fault),
        Err(error) => return Err(Fault::Refused(error.to_string())),
    };
    Ok(Reply { status, answer })
}
