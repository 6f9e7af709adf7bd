//! Finding a server's transport, era and revision.

mod imitation;
mod legacy;
mod memory;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use self::legacy::Offer;
use self::legacy::initialize;
pub(super) use self::legacy::initialize_again;
pub(super) use self::memory::ProbeMemory;
use super::context::Context;
use super::peer::{Peer, Pending};
use super::session::with_meta;
use super::{CallError, Outcome, ProtocolChoice};
use crate::json::Json;
use crate::protocol::{Revision, ServerInfo, code, method};
use crate::store::probes::Harm;
use crate::traffic::Happening;
use crate::transport::{Fault, TransportKind};

/// Python servers up to `mcp` 1.9.3 go silent on the probe and exit at the next line. A second
/// probe brings that on.
const SECOND_PROBE_AFTER: Duration = Duration::from_millis(500);
const INITIALIZE_AFTER: Duration = Duration::from_millis(4500);
/// A slow starter may answer the probe and `initialize` in either order.
const LATE_PROBE: Duration = Duration::from_millis(50);

/// The pause before a server that was too busy for the probe gets another.
const BUSY_PAUSE: Duration = Duration::from_secs(1);
/// This many lines on stderr about the probe are a flood.
const FLOOD: usize = 20;

/// What to try when a handshake gets no answer.
pub const SILENCE_ADVICE: &str = "a server that ignores what it does not know may answer with \
                                  --protocol legacy, or --protocol 2024-11-05";

type Opened = Result<(Arc<Peer>, ServerInfo), Fault>;
/// The same, with the harm that the probe has done.
type Probed = Result<((Arc<Peer>, ServerInfo), Option<Harm>), Fault>;

/// What an answer to the probe says.
enum Era {
    Modern(ServerInfo),
    Legacy(Revision),
    /// A modern error, which a second try may clear.
    Unsettled(CallError),
}

pub(super) async fn connect(context: &Arc<Context>) -> Opened {
    let kind = context.target.transport();
    let may_be_sse = kind == TransportKind::Http
        && context.options.imitated().is_none()
        && context
            .target
            .remote()
            .is_some_and(|remote| remote.transport.is_none());
    match open(context, kind).await {
        Err(
            refusal @ Fault::Status {
                status: 400 | 404 | 405,
                ..
            },
        ) if may_be_sse => {
            context.note(
                Happening::Note,
                "the POST was refused, so HTTP+SSE is tried",
            );
            // If there is no event stream either, the POST's refusal says more.
            open(context, TransportKind::Sse).await.map_err(|fault| {
                if let Fault::Status { .. } = fault {
                    refusal
                } else {
                    fault
                }
            })
        }
        opened => opened,
    }
}

async fn open(context: &Arc<Context>, kind: TransportKind) -> Opened {
    // A session has shaken hands for all its callers.
    let agreed = context.target.session().and_then(|kept| kept.revision);
    let protocol = match (context.options.protocol, agreed) {
        (ProtocolChoice::Auto, Some(revision)) => ProtocolChoice::Only(revision),
        (ProtocolChoice::Only(asked), Some(revision)) if asked != revision => {
            return Err(Fault::Refused(format!(
                "the session speaks {revision}; for {asked}, start another with --protocol"
            )));
        }
        (protocol, _) => protocol,
    };
    match (protocol, kind) {
        (ProtocolChoice::Auto, _) if let Some(client) = context.options.imitated() => {
            imitation::open(context, kind, client).await
        }
        (ProtocolChoice::Only(revision), _) if revision.is_modern() => {
            open_modern(context, kind).await
        }
        (ProtocolChoice::Only(revision), _) => open_legacy(context, kind, revision).await,
        (_, TransportKind::Sse) => open_legacy(context, kind, Revision::NEWEST_LEGACY).await,
        (_, TransportKind::Http) => Ok(find_era(&context.dial(kind).await).await?.0),
        _ => open_with_care(context, kind).await,
    }
}

/// Opens a process or a WebSocket, which the probe can harm.
async fn open_with_care(context: &Arc<Context>, kind: TransportKind) -> Opened {
    if memory::spares_probe(context) {
        match open_legacy(context, kind, Revision::NEWEST_LEGACY).await {
            Err(Fault::Refused(_)) => {
                let note = "initialize was refused, so the era probe is sent after all";
                context.note(Happening::Note, note);
            }
            opened => return opened,
        }
    }
    let peer = context.dial(kind).await;
    peer.count_probe_noise();
    let (opened, harm) = match find_era(&peer).await {
        Ok((opened, None)) if peer.probe_noise() >= FLOOD && !opened.1.revision.is_modern() => {
            (opened, Some(Harm::Flooded))
        }
        Ok(found) => found,
        Err(Fault::Exited(_) | Fault::Unreachable(_)) => {
            let note =
                "the server went away during the era probe, so it is tried again without one";
            context.note(Happening::Note, note);
            let opened = open_legacy(context, kind, Revision::NEWEST_LEGACY).await?;
            (opened, Some(Harm::Killed))
        }
        Err(fault) => return Err(fault),
    };
    memory::keep(context, harm);
    Ok(opened)
}

async fn open_legacy(context: &Arc<Context>, kind: TransportKind, revision: Revision) -> Opened {
    initialize(&context.dial(kind).await, revision).await
}

async fn open_modern(context: &Arc<Context>, kind: TransportKind) -> Opened {
    let peer = context.dial(kind).await;
    let outcome = probe(&peer).outcome().await;
    let outcome = again_if_busy(&peer, outcome).await;
    if let Err(CallError::Transport(Fault::StreamCut { had_status })) = outcome {
        return Err(cut_short(&peer, method::DISCOVER, had_status));
    }
    match judge(outcome.clone())? {
        Era::Modern(info) => Ok((peer, info)),
        _ => {
            let said = outcome.err().map_or_else(
                || format!("its answer does not list {}", Revision::MODERN),
                |error| error.to_string(),
            );
            Err(Fault::Refused(format!(
                "the server refused {}: {said}\nleave out --protocol to find its revision",
                method::DISCOVER
            )))
        }
    }
}

/// Probes, and shakes hands in the era that is found.
async fn find_era(peer: &Arc<Peer>) -> Probed {
    let mut first = probe(peer);
    // Over HTTP silence decides nothing, and it may be a person logging in.
    let patience = if peer.kind == TransportKind::Http {
        Duration::MAX
    } else {
        SECOND_PROBE_AFTER
    };
    let mut outcome = timeout(patience, first.outcome()).await;
    // It stays awaited, or its refusal under a null id would be taken for the answer to
    // `initialize`.
    let second = outcome.is_err().then(|| probe(peer));
    if second.is_some() {
        outcome = timeout(INITIALIZE_AFTER, first.outcome()).await;
    }
    let Ok(outcome) = outcome else {
        return after_silence(peer, first).await;
    };
    let mut era = judge(again_if_busy(peer, outcome).await)?;
    if let Era::Unsettled(_) = era {
        era = judge(probe(peer).outcome().await)?;
    }
    match era {
        Era::Modern(info) => Ok(((peer.clone(), info), None)),
        Era::Legacy(revision) => Ok((initialize(peer, revision).await?, None)),
        Era::Unsettled(error) => Err(Fault::Refused(format!(
            "the server refused {}: {error}",
            method::DISCOVER
        ))),
    }
}

/// Probes once more after an answer that may be a gateway's. The transport has already waited out a
/// 429, or a `Retry-After`.
async fn again_if_busy(peer: &Arc<Peer>, outcome: Outcome) -> Outcome {
    let Err(CallError::Transport(Fault::Status {
        status: status @ 502..=504,
        retry_after: None,
        ..
    })) = outcome
    else {
        return outcome;
    };
    let note = format!("a {status} says nothing of the era, so the probe is sent again");
    peer.context.note(Happening::Note, &note);
    sleep(BUSY_PAUSE).await;
    probe(peer).outcome().await
}

async fn after_silence(peer: &Arc<Peer>, mut probe: Pending) -> Probed {
    let context = &peer.context;
    context.note(
        Happening::Note,
        "no answer to the era probe yet, so initialize is sent too",
    );
    let offer = Offer::of(Revision::NEWEST_LEGACY);
    let answer = offer.make(peer).await;
    let late = timeout(LATE_PROBE, probe.outcome()).await;
    let harm = late.is_err().then_some(Harm::Unanswered);
    let opened = match (late.map(judge), answer) {
        (Ok(Ok(Era::Modern(_))), Ok(_)) => {
            let note = "the server answered the probe late, so it is started again as modern";
            context.note(Happening::Note, note);
            open_modern(context, peer.kind).await?
        }
        (Ok(Ok(Era::Modern(info))), Err(CallError::Server(_))) => {
            peer.speak(Some(info.revision));
            (peer.clone(), info)
        }
        (_, answer) => legacy::agree(peer, offer, answer).await?,
    };
    Ok((opened, harm))
}

fn probe(peer: &Arc<Peer>) -> Pending {
    peer.speak(Some(Revision::MODERN));
    peer.request(
        method::DISCOVER,
        &with_meta(&peer.context, Revision::MODERN, Json::default(), None),
        &[],
    )
}

fn judge(outcome: Outcome) -> Result<Era, Fault> {
    let legacy = Era::Legacy(Revision::NEWEST_LEGACY);
    let error = match outcome {
        Ok(result) if result.get("supportedVersions").items().next().is_none() => {
            return Ok(legacy);
        }
        Ok(result) => {
            return Ok(match newest_shared(result.get("supportedVersions"))? {
                revision if revision.is_modern() => Era::Modern(ServerInfo { revision, result }),
                revision => Era::Legacy(revision),
            });
        }
        Err(error) => error,
    };
    if let Some(refusal) = error.rpc()
        && code::is_modern(refusal.code())
    {
        let supported = refusal.data().get("supported").present();
        return Ok(match supported.map(newest_shared).transpose()? {
            Some(revision) if !revision.is_modern() => Era::Legacy(revision),
            _ => Era::Unsettled(error),
        });
    }
    match error {
        CallError::Transport(
            busy @ Fault::Status {
                status: 429 | 503, ..
            },
        ) => Err(busy),
        // A second 502 may be a legacy server that the probe has killed behind its gateway.
        CallError::Transport(Fault::Status { .. } | Fault::StreamCut { .. }) => Ok(legacy),
        // Some gateways let through only the methods that they know.
        CallError::Transport(Fault::Denied(_)) => Ok(legacy),
        CallError::Transport(fault) => Err(fault),
        _ => Ok(legacy),
    }
}

fn newest_shared(versions: Json<'_>) -> Result<Revision, Fault> {
    let newest = versions.items().filter_map(Revision::named).max();
    newest.ok_or_else(|| {
        Fault::Refused(format!(
            "the server speaks only {versions}, and mcp-tui none of those"
        ))
    })
}

/// The revisions that a refusal lists, of those that we speak.
fn supported_by(refusal: &CallError) -> Vec<Revision> {
    let Some(error) = refusal.rpc() else {
        return Vec::new();
    };
    let lists = error.data().pick(["supported", "supportedVersions"]);
    let names = lists.into_iter().flat_map(Json::items);
    names.filter_map(Revision::named).collect()
}

/// The fault for a handshake whose response was cut off. Most TLS servers do that to plain HTTP,
/// without a status.
fn cut_short(peer: &Peer, method: &str, had_status: bool) -> Fault {
    let is_plain = peer
        .context
        .target
        .remote()
        .is_some_and(|remote| remote.http_url().scheme() == "http");
    let advice = if is_plain && !had_status {
        "\nif this port speaks TLS, begin the URL with https:// or wss://"
    } else {
        ""
    };
    Fault::Unreachable(format!(
        "the server hung up before it answered {method}{advice}"
    ))
}
