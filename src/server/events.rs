//! Delivering an event by poll or by push, for any source whose occurrences have numbers.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Halt, Request};
use crate::json::{JsonBuf, Object, object};
use crate::protocol::{RpcError, events, meta};

const HEARTBEAT_MS: u64 = 30_000;
const POLL_MS: u64 = 1000;
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// What a source has after some cursor.
pub(super) struct Page {
    /// Each with the cursor that comes after it.
    pub occurrences: Vec<(u64, JsonBuf)>,
    pub cursor: u64,
    /// Earlier ones were skipped.
    pub is_truncated: bool,
}

pub(super) fn unknown(name: &str) -> Halt {
    let message = format!("there is no event {name}");
    Halt::Error(RpcError::with_data(
        events::NOT_FOUND,
        &message,
        object! { "kind" => "event" },
    ))
}

pub(super) async fn deliver(
    request: &Request,
    after: impl Fn(Option<u64>) -> Page,
) -> Result<JsonBuf, Halt> {
    let cursor = request
        .params
        .get("cursor")
        .as_str()
        .map(|cursor| cursor.parse());
    let page = after(
        cursor
            .transpose()
            .map_err(|_| Halt::invalid("there is no such cursor"))?,
    );
    match &*request.method {
        events::POLL => Ok(object! {
            "events" => Vec::from_iter(page.occurrences.iter().map(|(_, occurrence)| occurrence)),
            "cursor" => page.cursor.to_string(),
            "truncated" => page.is_truncated,
            "hasMore" => false,
            "nextPollMs" => POLL_MS,
        }),
        events::STREAM => push(request, page, after).await,
        _ => {
            let data = object! { "feature" => "deliveryMode", "value" => "webhook" };
            Err(Halt::Error(RpcError::with_data(
                events::UNSUPPORTED,
                "events come only by push or poll",
                data,
            )))
        }
    }
}

async fn push(
    request: &Request,
    mut page: Page,
    after: impl Fn(Option<u64>) -> Page,
) -> Result<JsonBuf, Halt> {
    let tag = object! { meta::SUBSCRIPTION_ID => request.id };
    let notify = |name: &'static str, params: Object, cursor: u64| {
        request.notify(
            name,
            params
                .with("cursor", cursor.to_string())
                .with("_meta", &tag)
                .finish(),
        )
    };
    let mut last_sent = None;
    loop {
        if last_sent.is_none() || page.is_truncated {
            let start = page
                .occurrences
                .first()
                .map_or(page.cursor, |(cursor, _)| cursor - 1);
            let grant = Object::default()
                .with("truncated", page.is_truncated)
                .with("heartbeatMs", HEARTBEAT_MS);
            notify(events::ACTIVE, grant, start).await;
            last_sent = Some(Instant::now());
        }
        for (cursor, occurrence) in &page.occurrences {
            notify(
                events::OCCURRED,
                Object::copy(occurrence.view(), &[]),
                *cursor,
            )
            .await;
            last_sent = Some(Instant::now());
        }
        if last_sent.is_some_and(|sent| sent.elapsed() >= Duration::from_millis(HEARTBEAT_MS)) {
            notify(events::HEARTBEAT, Object::default(), page.cursor).await;
            last_sent = Some(Instant::now());
        }
        sleep(LOOK_EVERY).await;
        page = after(Some(page.cursor));
    }
}
