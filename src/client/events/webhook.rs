//! Receiving deliveries that are signed as Standard Webhooks prescribes.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Weak};

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{Method, StatusCode};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::recent::Recent;
use crate::client::context::Context;
use crate::json::{JsonBuf, Object, object};
use crate::traffic::{Entry, Happening};
use crate::transport::Fault;
use crate::transport::listener::{self, Request, Response};

/// The port for a tunnel, which must know it beforehand.
const TUNNEL_PORT: u16 = 6280;
const MAX_AGE_SECONDS: u64 = 300;
const WAITING_BODIES: usize = 1024;
const HEADERS: [&str; 4] = [
    "webhook-id",
    "webhook-timestamp",
    "webhook-signature",
    "x-mcp-subscription-id",
];

/// A connection's one receiver, which lives for as long as any [`Hook`] does.
pub(super) type SharedReceiver = tokio::sync::Mutex<Weak<Receiver>>;

pub(super) struct Receiver {
    url: String,
    inboxes: Inboxes,
    _serving: JoinSet<Infallible>,
}

type Inboxes = Arc<Mutex<Vec<Inbox>>>;

/// Where the deliveries go that are signed with one secret.
struct Inbox {
    key: hmac::Key,
    bodies: mpsc::Sender<JsonBuf>,
    seen: Recent,
}

/// One subscription's place at the receiver.
pub(super) struct Hook {
    receiver: Arc<Receiver>,
    pub secret: String,
    pub bodies: mpsc::Receiver<JsonBuf>,
}

impl Hook {
    pub async fn open(context: &Arc<Context>, shared: &SharedReceiver) -> Result<Self, Fault> {
        let mut shared = shared.lock().await;
        let receiver = match shared.upgrade() {
            Some(receiver) => receiver,
            None => Arc::new(Receiver::bind(context.clone()).await?),
        };
        *shared = Arc::downgrade(&receiver);
        let mut key = [0; 32];
        getrandom::fill(&mut key)
            .map_err(|error| Fault::Local(format!("the system gives no randomness: {error}")))?;
        let secret = format!("whsec_{}", STANDARD.encode(key));
        context.events.secrets.add(&secret);
        let (sender, bodies) = mpsc::channel(WAITING_BODIES);
        let mut inboxes = receiver.inboxes.lock();
        inboxes.retain(|inbox| !inbox.bodies.is_closed());
        inboxes.push(Inbox {
            key: hmac::Key::new(hmac::HMAC_SHA256, &key),
            bodies: sender,
            seen: Recent::default(),
        });
        drop(inboxes);
        Ok(Self {
            receiver,
            secret,
            bodies,
        })
    }

    pub fn url(&self) -> &str {
        &self.receiver.url
    }
}

impl Receiver {
    async fn bind(context: Arc<Context>) -> Result<Self, Fault> {
        let tunnel = context.options.webhook_url.clone();
        let usual_port = if tunnel.is_some() { TUNNEL_PORT } else { 0 };
        let address = SocketAddr::from((
            Ipv4Addr::LOCALHOST,
            context.options.webhook_port.unwrap_or(usual_port),
        ));
        let failed = |error| {
            Fault::Local(format!(
                "cannot receive webhooks at {address}: {error}; --webhook-port names another port"
            ))
        };
        let socket = listener::bind(address).await.map_err(failed)?;
        let local = format!("http://{}/", socket.local_addr().map_err(failed)?);
        context.note(Happening::Note, &format!("receiving webhooks at {local}"));
        let inboxes = Inboxes::default();
        let shared = inboxes.clone();
        let handle = move |request| answer(context.clone(), shared.clone(), request);
        Ok(Self {
            url: tunnel.unwrap_or(local),
            inboxes,
            _serving: JoinSet::from_iter([listener::serve_behind_tunnel(socket, handle)]),
        })
    }
}

async fn answer(context: Arc<Context>, inboxes: Inboxes, request: Request) -> Response {
    let headers = HEADERS.map(|name| {
        request
            .headers
            .get(name)
            .and_then(|value| value.to_str().ok())
    });
    // Anyone can find a tunnel, and what they send says nothing of the server.
    if request.method != Method::POST || headers.iter().all(Option::is_none) {
        return listener::whole(
            StatusCode::NOT_FOUND,
            "text/plain",
            "only webhooks are taken here",
        );
    }
    let body = JsonBuf::parse(request.body.clone()).unwrap_or_default();
    let taken = take(&mut inboxes.lock(), headers, &request.body, &body);
    let (happening, status, text) = match taken {
        Ok((status, text)) => (Happening::Delivered, status, text),
        Err(problem) => (Happening::BadDelivery, StatusCode::BAD_REQUEST, problem),
    };
    let facts = Object::default()
        .with("text", &text)
        .with("status", status.as_u16())
        .with(
            "headers",
            Object::from_iter(HEADERS.into_iter().zip(headers)),
        )
        .with("size", request.body.len())
        .with("body", crate::json::compact(body.view()));
    context
        .events
        .log_all(
            context.id,
            vec![Entry::lifecycle_with(context.id, happening, facts)],
        )
        .await;
    if !status.is_success() {
        return listener::whole(status, "text/plain", text);
    }
    let challenge = body
        .get("type")
        .is("verification")
        .then(|| body.get("challenge"));
    listener::whole(
        status,
        "application/json",
        object! { "challenge" => challenge },
    )
}

/// Hands a delivery to its subscription, and says how it has fared. The error is the sender's fault.
fn take(
    inboxes: &mut [Inbox],
    headers: [Option<&str>; 4],
    bytes: &[u8],
    body: &JsonBuf,
) -> Result<(StatusCode, String), String> {
    let [Some(id), Some(time), Some(signatures), _] = headers else {
        return Err("a delivery lacks webhook-id, webhook-timestamp or webhook-signature".into());
    };
    let signed = [format!("{id}.{time}.").as_bytes(), bytes].concat();
    let inbox = inboxes
        .iter_mut()
        .find(|inbox| is_signed(&inbox.key, &signed, signatures));
    let inbox =
        inbox.ok_or_else(|| format!("the signature of {id} fits the secret of no subscription"))?;
    let age = time
        .parse()
        .map(|sent| Timestamp::now().as_second().abs_diff(sent));
    if !age.is_ok_and(|age| age <= MAX_AGE_SECONDS) {
        return Err(format!(
            "the webhook-timestamp of {id} is {time}, which is not the Unix time of the last 5 minutes"
        ));
    }
    if !body.view().exists() {
        return Err(format!("the body of {id} is not JSON"));
    }
    let subject = body
        .get("type")
        .present()
        .unwrap_or(body.get("name"))
        .text();
    let (status, remark) = match inbox.bodies.try_reserve() {
        Err(mpsc::error::TrySendError::Full(())) => (
            StatusCode::SERVICE_UNAVAILABLE,
            ", which must come again later",
        ),
        Err(mpsc::error::TrySendError::Closed(())) => {
            (StatusCode::GONE, ", for a subscription that has ended")
        }
        Ok(place) if inbox.seen.is_new(id) => {
            place.send(body.clone());
            (StatusCode::OK, "")
        }
        Ok(_) => (StatusCode::OK, ", a second time"),
    };
    Ok((status, format!("{subject} as {id}{remark}")))
}

/// While a secret is replaced, a server gives several signatures.
fn is_signed(key: &hmac::Key, signed: &[u8], signatures: &str) -> bool {
    const MOST_TRIED: usize = 8;
    let tags = signatures
        .split(' ')
        .filter_map(|signature| STANDARD.decode(signature.strip_prefix("v1,")?).ok());
    tags.take(MOST_TRIED)
        .any(|tag| hmac::verify(key, signed, &tag).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fresh_delivery_with_a_fitting_signature_is_taken_and_only_once() {
        let (sender, mut bodies) = mpsc::channel(8);
        let key = hmac::Key::new(hmac::HMAC_SHA256, b"ours");
        let mut inboxes = [Inbox {
            key,
            bodies: sender,
            seen: Recent::default(),
        }];
        let body = object! { "name" => "tick" };
        let mut deliver = |id: &str, secret: &[u8], age: i64| {
            let time = (Timestamp::now().as_second() - age).to_string();
            let tag = hmac::sign(
                &hmac::Key::new(hmac::HMAC_SHA256, secret),
                format!("{id}.{time}.{body}").as_bytes(),
            );
            let signatures = format!("v1,b2xk v1,{}", STANDARD.encode(tag));
            let headers = [Some(id), Some(&*time), Some(&*signatures), None];
            take(&mut inboxes, headers, body.bytes(), &body).map(|(_, text)| text)
        };
        assert_eq!(deliver("a", b"ours", 290).unwrap(), "tick as a");
        assert_eq!(
            deliver("a", b"ours", 0).unwrap(),
            "tick as a, a second time"
        );
        assert!(
            deliver("b", b"theirs", 0)
                .unwrap_err()
                .contains("fits the secret of no")
        );
        assert!(
            deliver("c", b"ours", 310)
                .unwrap_err()
                .contains("last 5 minutes")
        );
        assert!(deliver("d", b"ours", -310).is_err());
        assert_eq!(
            (bodies.try_recv().ok(), bodies.try_recv().ok()),
            (Some(body), None)
        );
    }
}
