//! The three deliveries. Each goes on until something fails.

use std::convert::Infallible;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::Arrival;
use super::feed::Feed;
use super::webhook::Hook;
use crate::client::peer::Streamed;
use crate::client::session::Session;
use crate::client::{CallError, Outcome, Stop};
use crate::json::{Json, JsonBuf, Object, object};
use crate::protocol::{RpcError, events};
use crate::traffic::Happening;

/// No server can have us poll or refresh faster.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// A stream that has missed this many heartbeats is dead.
const MISSED_HEARTBEATS: u32 = 3;
/// The lifetime that we suggest for a webhook, and so how long one outlives a crash of ours.
const WEBHOOK_LIFETIME: Duration = Duration::from_secs(300);
/// How long the server has to list its events, confirm a subscription, or answer a poll.
const PATIENCE: Duration = Duration::from_secs(60);
const UNSUBSCRIBING: Duration = Duration::from_secs(2);

/// It returns only by failing.
type Endless = Result<Infallible, CallError>;

impl Feed {
    pub async fn poll(&mut self, session: &Session) -> Endless {
        loop {
            let page = ask(session, events::POLL, self.params()).await?;
            self.confirm(page.view());
            let [occurrences, has_more, wait] =
                page.view().pick(["events", "hasMore", "nextPollMs"]);
            let mut occurrences = occurrences.items().peekable();
            while let Some(occurrence) = occurrences.next() {
                // The page's cursor lies beyond all of its occurrences.
                let is_last = occurrences.peek().is_none();
                let holder = if is_last { page.view() } else { occurrence };
                self.take_occurrence(page.share(occurrence), holder.get("cursor"));
            }
            let has_moved = self.advance(page.view());
            if !(has_more.is_true() && has_moved) {
                sleep(milliseconds(wait).unwrap_or_default().max(SHORTEST_WAIT)).await;
            }
        }
    }

    pub async fn stream(&mut self, session: &Session) -> Endless {
        let mut stream = session.start(events::STREAM, self.params().finish().view(), None);
        let mut heartbeat = None;
        loop {
            let patience = heartbeat.map_or(PATIENCE, |interval: Duration| {
                interval
                    .saturating_mul(MISSED_HEARTBEATS)
                    .max(SHORTEST_WAIT)
            });
            let Ok(next) = timeout(patience, stream.streamed()).await else {
                let silence = Stop::Silent(patience);
                if heartbeat.is_some() {
                    self.context
                        .note(Happening::NoHeartbeat, &silence.to_string());
                }
                return Err(silence.into());
            };
            let Some(Streamed { method, params }) = next else {
                stream.outcome().await?;
                return Err(Stop::ListenEnded.into());
            };
            match &*method {
                events::ACTIVE => {
                    self.confirm(params.view());
                    heartbeat =
                        Some(milliseconds(params.get("heartbeatMs")).unwrap_or(Duration::MAX));
                }
                events::OCCURRED => {
                    let occurrence = Object::copy(params.view(), &["_meta"]).finish();
                    self.take_occurrence(occurrence, params.get("cursor"));
                }
                events::ERROR => self.tell(Arrival::Trouble(error_in(&params).to_string())),
                events::TERMINATED => return Err(Stop::Terminated(error_in(&params)).into()),
                _ => {}
            }
            self.advance(params.view());
        }
    }

    pub async fn receive(&mut self, session: &Session, hook: &mut Hook) -> Endless {
        loop {
            let delivery =
                object! { "mode" => "webhook", "url" => hook.url(), "secret" => hook.secret };
            let params = self
                .params()
                .with("delivery", delivery)
                .with("ttlMs", WEBHOOK_LIFETIME.as_secs() * 1000);
            let grant = ask(session, events::SUBSCRIBE, params).await;
            if let Ok(grant) = &grant {
                self.confirm(grant.view());
            }
            // These have been acknowledged, so the grant's cursor may lie beyond them.
            while let Ok(body) = hook.bodies.try_recv() {
                self.take_body(body)?;
            }
            let grant = grant?;
            self.advance(grant.view());
            if let Some(cause) = grant.get("deliveryStatus").get("lastError").as_str() {
                self.tell(Arrival::Trouble(format!(
                    "its last delivery to {} failed: {cause}",
                    hook.url()
                )));
            }
            let refresh_at = Instant::now() + until_refresh(grant.get("refreshBefore"));
            loop {
                tokio::select! {
                    biased;
                    () = sleep_until(refresh_at) => break,
                    Some(body) = hook.bodies.recv() => self.take_body(body)?,
                }
            }
        }
    }

    fn take_body(&mut self, body: JsonBuf) -> Result<(), Stop> {
        match body.get("type").as_str().as_deref() {
            None => self.take_occurrence(body.clone(), body.get("cursor")),
            Some("gap") => self.tell_of_gap(),
            Some("terminated") => return Err(Stop::Terminated(error_in(&body))),
            Some(_) => {}
        }
        self.advance(body.view());
        Ok(())
    }

    pub async fn unsubscribe(&mut self, session: &Session, hook: &Hook) {
        let params = Object::copy(self.subject.view(), &[])
            .with("delivery", object! { "url" => hook.url() })
            .finish();
        // If this fails, the subscription runs out by itself.
        let _ = timeout(
            UNSUBSCRIBING,
            session.request(events::UNSUBSCRIBE, params.view(), None),
        )
        .await;
    }
}

async fn ask(session: &Session, method: &str, params: Object) -> Outcome {
    let params = params.finish();
    within_patience(session.request(method, params.view(), None)).await
}

pub(super) async fn within_patience<T, E: From<Stop>>(
    asking: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let answer = timeout(PATIENCE, asking).await;
    answer.unwrap_or(Err(Stop::Silent(PATIENCE).into()))
}

fn error_in(message: &JsonBuf) -> RpcError {
    RpcError(message.share(message.get("error")))
}

fn milliseconds(number: Json<'_>) -> Option<Duration> {
    Duration::try_from_secs_f64(number.as_f64()? / 1000.0).ok()
}

/// Half of the time that is granted, which leaves room for a retry and for a clock that is off.
fn until_refresh(deadline: Json<'_>) -> Duration {
    let granted = match deadline.text().parse::<Timestamp>() {
        Ok(deadline) => deadline
            .duration_since(Timestamp::now())
            .try_into()
            .unwrap_or_default(),
        Err(_) => WEBHOOK_LIFETIME,
    };
    (granted.min(WEBHOOK_LIFETIME) / 2).max(SHORTEST_WAIT)
}
