//! `initialize`, offered more and more plainly until the server takes it.

use std::fmt;
use std::sync::Arc;

use strum::VariantArray;

use super::{Opened, cut_short, open_modern, supported_by};
use crate::client::peer::Peer;
use crate::client::{CallError, Outcome, ProtocolChoice};
use crate::json::{JsonBuf, object};
use crate::protocol::{Revision, ServerInfo, method};
use crate::traffic::Happening;
use crate::transport::Fault;

/// What an `initialize` asks for. An older revision has plainer capabilities too.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    revision: Revision,
    has_capabilities: bool,
}

impl Offer {
    pub fn of(revision: Revision) -> Self {
        Self {
            revision,
            has_capabilities: true,
        }
    }

    /// What to try after a refusal. `supported` are the revisions that the refusal lists.
    fn plainer(self, supported: &[Revision]) -> Option<Self> {
        let candidates = match supported {
            [] => Revision::VARIANTS,
            listed => listed,
        };
        match candidates
            .iter()
            .filter(|other| **other < self.revision)
            .max()
        {
            Some(&older) => Some(Self::of(older)),
            None if self.has_capabilities => Some(Self {
                has_capabilities: false,
                ..self
            }),
            None => None,
        }
    }

    pub async fn make(self, peer: &Arc<Peer>) -> Outcome {
        let options = &peer.context.options;
        let capabilities = if self.has_capabilities {
            options.capabilities(self.revision)
        } else {
            object! {}
        };
        let params: JsonBuf = object! {
            "protocolVersion" => self.revision.name(),
            "capabilities" => capabilities,
            "clientInfo" => options.client_info(),
        };
        peer.speak(None);
        let mut pending = peer.request(method::INITIALIZE, &params, &[]);
        pending.outcome().await
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.revision.fmt(f)?;
        if !self.has_capabilities {
            f.write_str(" with no capabilities")?;
        }
        Ok(())
    }
}

pub(super) async fn initialize(peer: &Arc<Peer>, revision: Revision) -> Opened {
    let offer = Offer::of(revision);
    agree(peer, offer, offer.make(peer).await).await
}

/// Begins a new session in the revision of the old one. If that fails, so does the link, and the
/// next one agrees afresh.
pub(in crate::client) async fn initialize_again(
    peer: &Arc<Peer>,
    revision: Revision,
) -> Result<(), Fault> {
    let offer = Offer::of(revision);
    let opened = match offer.make(peer).await {
        Ok(result) => accept(peer, offer, result),
        Err(error) => Err(fault_of(peer, error)),
    };
    let fault = match opened {
        Ok((_, info)) if info.revision == revision => return Ok(()),
        Ok(_) => Fault::SessionExpired,
        Err(fault) => fault,
    };
    peer.lose(fault.clone());
    Err(fault)
}

/// Goes on from the answer to a first offer.
pub(super) async fn agree(peer: &Arc<Peer>, offer: Offer, answer: Outcome) -> Opened {
    let refusal = match answer {
        Ok(result) => return accept(peer, offer, result),
        Err(error) if is_refusal(&error) => error,
        Err(error) => return Err(fault_of(peer, error)),
    };
    if peer.context.options.imitated().is_some() {
        return Err(fault_of(peer, refusal));
    }
    if peer.context.options.protocol != ProtocolChoice::Auto {
        return Err(match fault_of(peer, refusal) {
            Fault::Refused(said) => Fault::Refused(format!(
                "{said}\nleave out --protocol to have other revisions tried"
            )),
            fault => fault,
        });
    }
    let supported = supported_by(&refusal);
    if supported == [Revision::MODERN] {
        let note = "the server refused initialize and lists only the modern era, so that is tried";
        peer.context.note(Happening::Note, note);
        let opened = open_modern(&peer.context, peer.kind).await;
        return opened.map_err(|_| fault_of(peer, refusal));
    }
    let Some((peer, taken, result)) = haggle(peer.clone(), offer, supported).await else {
        // The first refusal is the likeliest to name the real cause.
        return Err(fault_of(peer, refusal));
    };
    let opened = accept(&peer, taken, result)?;
    peer.context.warn(format!(
        "the server refused {} as {offer}, but took it as {taken}: {}",
        method::INITIALIZE,
        crate::text::first_line(&refusal.to_string())
    ));
    Ok(opened)
}

/// Makes ever plainer offers. It gives the one that is taken, with its link and its result.
async fn haggle(
    mut peer: Arc<Peer>,
    mut offer: Offer,
    mut supported: Vec<Revision>,
) -> Option<(Arc<Peer>, Offer, JsonBuf)> {
    loop {
        offer = offer.plainer(&supported)?;
        let note = format!("initialize was refused, so it is tried as {offer}");
        peer.context.note(Happening::Note, &note);
        let mut answer = offer.make(&peer).await;
        // Some servers leave once they have refused.
        if let Err(CallError::Transport(Fault::Exited(_))) = answer {
            peer = peer.context.dial(peer.kind).await;
            answer = offer.make(&peer).await;
        }
        match answer {
            Ok(result) => return Some((peer, offer, result)),
            Err(error) if is_refusal(&error) => supported = supported_by(&error),
            Err(_) => return None,
        }
    }
}

/// Whether the server may have objected to what the request holds. Java servers answer 400 or 500,
/// with no JSON-RPC error, to a member that they do not know.
fn is_refusal(error: &CallError) -> bool {
    matches!(
        error,
        CallError::Server(_)
            | CallError::Transport(Fault::Status {
                status: 400 | 422 | 500,
                ..
            })
    )
}

fn fault_of(peer: &Peer, error: CallError) -> Fault {
    match error {
        CallError::Transport(Fault::StreamCut { had_status }) => {
            cut_short(peer, method::INITIALIZE, had_status)
        }
        CallError::Transport(fault) => fault,
        CallError::Server(refusal) => Fault::Refused(format!(
            "the server refused {}: {refusal}",
            method::INITIALIZE
        )),
        error => Fault::Refused(format!("{} failed: {error}", method::INITIALIZE)),
    }
}

fn accept(peer: &Arc<Peer>, offer: Offer, result: JsonBuf) -> Opened {
    let version = result.get("protocolVersion");
    let answered = |what: &str| {
        Fault::Refused(format!(
            "the server answered {} with {what}",
            method::INITIALIZE
        ))
    };
    let revision = match Revision::named(version) {
        Some(revision) => revision,
        None if version.exists() => {
            let what = format!("the protocolVersion {version}, which mcp-tui does not speak");
            return Err(answered(&what));
        }
        // The checker names the omission.
        None if result.get("capabilities").exists() => offer.revision,
        None => return Err(answered("no protocolVersion")),
    };
    // A server that merely echoes versions has still shaken hands, which is the legacy way.
    let revision = revision.min(Revision::NEWEST_LEGACY);
    peer.speak(Some(revision));
    peer.notify(method::INITIALIZED, JsonBuf::default());
    Ok((peer.clone(), ServerInfo { revision, result }))
}
