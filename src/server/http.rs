//! Serving Streamable HTTP in both eras.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use http::{HeaderValue, Method, StatusCode, header};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::conversation::{Conversation, require_meta};
use super::request::is_modern;
use super::{OUTLET_FRAMES, Service};
use crate::json::JsonBuf;
use crate::protocol::{Message, Revision, RpcError, Shape, code, headers, message, meta, method};
use crate::transport::Request;
use crate::transport::listener::{self, Response, whole};

type Sessions = Arc<Mutex<HashMap<String, Arc<Conversation>>>>;

/// Serves at `/mcp` until it is dropped.
pub async fn serve_http(service: Arc<dyn Service>, socket: TcpListener) -> Infallible {
    let sessions = Sessions::default();
    listener::serve(socket, move |request| {
        respond(service.clone(), sessions.clone(), request)
    })
    .await
}

async fn respond(service: Arc<dyn Service>, sessions: Sessions, request: Request) -> Response {
    let refuse = |status: StatusCode, reason: &'static str| whole(status, "text/plain", reason);
    let message = Message::parse(&request.body);
    let session_id = request
        .headers
        .get(headers::SESSION_ID)
        .and_then(|id| id.to_str().ok());
    let session = session_id.and_then(|id| sessions.lock().get(id).cloned());
    if !matches!(request.url.path(), "/mcp" | "/mcp/" | "/") {
        return refuse(StatusCode::NOT_FOUND, "MCP is served at /mcp");
    }
    let is_modern = is_modern(&message.method.text(), message.body);
    let asked = request.headers.get(headers::PROTOCOL_VERSION);
    let is_known = |version: &HeaderValue| {
        version
            .to_str()
            .is_ok_and(|name| name.parse::<Revision>().is_ok())
    };
    match (&request.method, session) {
        (&Method::POST, _) if is_modern => match objection(&request, &message) {
            Some(error) => {
                let response = message::response(message.id, &Err(error));
                whole(
                    StatusCode::BAD_REQUEST,
                    "application/json",
                    response.bytes().clone(),
                )
            }
            None => post(&Conversation::new(service), &request, true).await,
        },
        (_, Some(_)) if !asked.is_none_or(is_known) => {
            refuse(StatusCode::BAD_REQUEST, "there is no such protocol version")
        }
        (&Method::POST, _) if message.method.is(method::INITIALIZE) => {
            open_session(service, &sessions, &request).await
        }
        (&Method::POST, Some(conversation)) => post(&conversation, &request, false).await,
        (&Method::GET, Some(conversation)) => {
            let (outlet, frames) = mpsc::channel(OUTLET_FRAMES);
            tokio::spawn(conversation.announce(outlet.clone()));
            events(None, frames, Some(outlet))
        }
        (&Method::DELETE, Some(conversation)) => {
            conversation.end();
            sessions.lock().remove(session_id.unwrap_or_default());
            refuse(StatusCode::OK, "")
        }
        (_, None) if session_id.is_some() => {
            refuse(StatusCode::NOT_FOUND, "there is no such session")
        }
        (&Method::POST, None) => refuse(
            StatusCode::BAD_REQUEST,
            "begin with initialize, or give the protocol version in _meta",
        ),
        _ => refuse(StatusCode::METHOD_NOT_ALLOWED, "POST messages here"),
    }
}

async fn open_session(
    service: Arc<dyn Service>,
    sessions: &Sessions,
    request: &Request,
) -> Response {
    let conversation = Conversation::new(service);
    let random = || RandomState::new().hash_one(0);
    let id = format!("{:016x}{:016x}", random(), random());
    let mut response = post(&conversation, request, false).await;
    if let Ok(value) = HeaderValue::try_from(&id) {
        let name = header::HeaderName::from_static(headers::SESSION_ID);
        response.headers_mut().insert(name, value);
    }
    sessions.lock().insert(id, conversation);
    response
}

/// The error for an incomplete `_meta`, or for a header that should mirror the body and does not.
fn objection(request: &Request, message: &Message<'_>) -> Option<RpcError> {
    let about = message.body.get("_meta");
    if message.shape() == Shape::Request
        && let Err(error) = require_meta(about)
    {
        return Some(error);
    }
    let version = about.get(meta::PROTOCOL_VERSION);
    let version = (
        headers::PROTOCOL_VERSION.to_owned(),
        version.text().into_owned(),
    );
    let mut due = headers::mirrored(message, &[]).into_iter().chain([version]);
    let (name, _) =
        due.find(|(name, value)| request.headers.get(name).is_none_or(|given| given != value))?;
    Some(RpcError::new(
        code::HEADER_MISMATCH,
        &format!("the header {name} does not match the body"),
    ))
}

async fn post(conversation: &Arc<Conversation>, request: &Request, is_modern: bool) -> Response {
    let (outlet, mut frames) = mpsc::channel(OUTLET_FRAMES);
    conversation.receive(&request.body, &outlet);
    drop(outlet);
    let shape = Message::parse(&request.body).shape();
    match frames.recv().await {
        // A request that was cancelled has no response, and gets an empty stream.
        None if shape != Shape::Request => whole(StatusCode::ACCEPTED, "text/plain", ""),
        Some(first) if shape != Shape::Batch && Message::parse(first.bytes()).is_response() => {
            single(&first, is_modern)
        }
        first => events(first, frames, None),
    }
}

fn single(response: &JsonBuf, is_modern: bool) -> Response {
    let status = match response.get("error").get("code").as_i64() {
        Some(code) if code::is_modern(code) || code == code::PARSE_ERROR => StatusCode::BAD_REQUEST,
        Some(code::METHOD_NOT_FOUND) if is_modern => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    };
    whole(status, "application/json", response.bytes().clone())
}

/// `keep_open` holds the stream open even if nothing is left to write to it.
fn events(
    first: Option<JsonBuf>,
    mut frames: mpsc::Receiver<JsonBuf>,
    keep_open: Option<super::Outlet>,
) -> Response {
    let rest = stream::poll_fn(move |waker| {
        let _held = &keep_open;
        frames.poll_recv(waker)
    });
    let mut response = listener::streaming(
        stream::iter(first)
            .chain(rest)
            .map(|frame| Ok(format!("data: {frame}\n\n").into())),
    );
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("text/event-stream"),
    );
    response
}
