//! Opening as another client does, with only the fallbacks that it has.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::legacy::initialize;
use super::{Era, Opened, judge, open_legacy, probe};
use crate::client::context::Context;
use crate::hosts::profile::Connection;
use crate::transport::{Fault, TransportKind};

pub(super) async fn open(
    context: &Arc<Context>,
    kind: TransportKind,
    client: &Connection,
) -> Opened {
    let peer = context.dial(kind).await;
    let discovery = match client.discovers {
        Some(discovery) if kind != TransportKind::Sse => discovery,
        _ => return initialize(&peer, client.revision).await,
    };
    // Over HTTP silence decides nothing, and it may be a person logging in.
    let patience = match kind {
        TransportKind::Http => Duration::MAX,
        _ => Duration::from_secs(discovery.patience),
    };
    let mut pending = probe(&peer);
    let opened = match timeout(patience, pending.outcome()).await.map(judge) {
        Ok(Ok(Era::Modern(info))) => return Ok((peer, info)),
        Ok(Err(fault)) => Err(fault),
        Ok(Ok(_)) | Err(_) => initialize(&peer, client.revision).await,
    };
    match opened {
        Err(Fault::Exited(_)) if discovery.restarts => {
            open_legacy(context, kind, client.revision).await
        }
        opened => opened,
    }
}
