//! `serve`: a recording's answers, or the demo.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use super::Done;
use crate::args::Exit;
use crate::server::{Demo, Replay, Service, serve_http, serve_stdio};
use crate::text;
use crate::transport::listener;

pub(super) async fn run(recording: Option<&Path>, address: Option<SocketAddr>) -> Done {
    let service: Arc<dyn Service> = match recording {
        Some(path) => Arc::new(Replay::load(path)?),
        None => Arc::new(Demo::default()),
    };
    let Some(address) = address else {
        return Ok(serve_stdio(service).await?);
    };
    let socket = listener::bind(address)
        .await
        .map_err(|error| Exit::Local.with(format!("cannot listen at {address}: {error}")))?;
    text::say(&format!("serving at http://{}/mcp", socket.local_addr()?));
    match serve_http(service, socket).await {}
}
