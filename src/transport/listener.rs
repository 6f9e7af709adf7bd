//! An HTTP server on loopback that web pages cannot reach. The demo, the tap, the login's
//! callback and the receiver of webhooks stand on it.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use url::Url;

pub use super::Request;
use super::address;
use crate::protocol::MAX_MESSAGE;

const MAX_FROM_ANYONE: usize = 1 << 20;

pub type Response = http::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub async fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    if !address.ip().is_loopback() {
        return Err(io::Error::other(
            "only a loopback address is served, such as 127.0.0.1",
        ));
    }
    TcpListener::bind(address).await
}

/// Answers requests until it is dropped.
pub async fn serve<F>(
    listener: TcpListener,
    handle: impl Fn(Request) -> F + Clone + Send + Sync + 'static,
) -> Infallible
where
    F: Future<Output = Response> + Send,
{
    serve_each(listener, || handle.clone()).await
}

/// As [`serve`], with a handler of its own for each socket.
pub async fn serve_each<H, F>(listener: TcpListener, new_handler: impl Fn() -> H) -> Infallible
where
    H: Fn(Request) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Response> + Send,
{
    accept(listener, Callers::Local, new_handler).await
}

/// As [`serve`], for small requests under any host name. `handle` must find out who has sent them.
pub async fn serve_behind_tunnel<F>(
    listener: TcpListener,
    handle: impl Fn(Request) -> F + Clone + Send + Sync + 'static,
) -> Infallible
where
    F: Future<Output = Response> + Send,
{
    accept(listener, Callers::Anyone, || handle.clone()).await
}

#[derive(Clone, Copy)]
enum Callers {
    Local,
    Anyone,
}

async fn accept<H, F>(
    listener: TcpListener,
    callers: Callers,
    new_handler: impl Fn() -> H,
) -> Infallible
where
    H: Fn(Request) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Response> + Send,
{
    let mut connections = JoinSet::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of descriptors, most likely: one will come free.
            connections.join_next().await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let handle = new_handler();
        let service = hyper::service::service_fn(move |request| {
            let handle = handle.clone();
            async move {
                Ok::<_, Infallible>(match admit(request, callers).await {
                    Ok(request) => handle(request).await,
                    Err((status, reason)) => whole(status, "text/plain", reason),
                })
            }
        });
        while connections.try_join_next().is_some() {}
        connections.spawn(
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(socket), service),
        );
    }
}

async fn admit(
    request: http::Request<Incoming>,
    callers: Callers,
) -> Result<Request, (StatusCode, &'static str)> {
    let (head, body) = request.into_parts();
    let (origin, limit) = match callers {
        Callers::Local => (local_origin(&head.headers), MAX_MESSAGE),
        Callers::Anyone => (Some("http://localhost".into()), MAX_FROM_ANYONE),
    };
    let origin = origin.ok_or((
        StatusCode::FORBIDDEN,
        "Host and Origin must name this machine",
    ))?;
    let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
    let url = Url::parse(&format!("{origin}{path}"))
        .map_err(|_| (StatusCode::BAD_REQUEST, "the path cannot be read"))?;
    let body = Limited::new(body, limit).collect().await;
    let body = body
        .map_err(|_| {
            (
                StatusCode::PAYLOAD_TOO_LARGE,
                "the body is cut off, or over the limit",
            )
        })?
        .to_bytes();
    Ok(Request {
        method: head.method,
        url,
        headers: head.headers,
        body,
    })
}

/// The origin that was asked, unless a web page asked, by DNS rebinding or across origins.
fn local_origin(headers: &HeaderMap) -> Option<String> {
    let local = |origin: &str| Url::parse(origin).ok().filter(address::is_loopback);
    if let Some(origin) = headers.get(header::ORIGIN) {
        local(origin.to_str().ok()?)?;
    }
    let host = headers.get(header::HOST)?.to_str().ok()?;
    let asked = local(&format!("http://{host}"))?;
    Some(asked.origin().ascii_serialization())
}

pub fn whole(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(
        Full::new(body.into())
            .map_err(io::Error::other)
            .boxed_unsync(),
    );
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

pub fn streaming(pieces: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Response {
    Response::new(StreamBody::new(pieces.map(|piece| piece.map(Frame::data))).boxed_unsync())
}
