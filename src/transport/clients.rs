//! The HTTP clients of one server, each made when it is first needed.

use std::collections::HashMap;

use http::{HeaderMap, HeaderValue, header};
use parking_lot::Mutex;
use reqwest::Client;
use url::Url;

use super::{Fault, Remote, Target, TransportKind, address, tls};

/// By whether the host is this machine, and whether it needs TLS.
#[derive(Default)]
pub(super) struct Clients(Mutex<HashMap<(bool, bool), Client>>);

impl Clients {
    pub fn for_url(&self, url: &Url, remote: &Remote) -> Result<Client, Fault> {
        let key = (address::is_loopback(url), url.scheme() == "https");
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let client = build(remote, key.0, key.1)?;
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

fn build(remote: &Remote, loopback: bool, needs_tls: bool) -> Result<Client, Fault> {
    // A server that compresses an event stream tends to hold its events back.
    let plain = (
        header::ACCEPT_ENCODING,
        HeaderValue::from_static("identity"),
    );
    let mut builder = Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .default_headers(HeaderMap::from_iter([plain]))
        .user_agent(concat!("mcp-tui/", env!("CARGO_PKG_VERSION")));
    if loopback {
        builder = builder
            .no_proxy()
            .resolve_to_addrs("localhost", &address::localhost(0));
    }
    let mut tls = tls::config(&remote.tls, needs_tls)?;
    // HTTP/2 names the host by the URL, and servers refuse a header that differs from that.
    let is_websocket = Target::from(remote.clone()).transport() == TransportKind::Ws;
    if is_websocket || remote.header("host").is_some() {
        builder = builder.http1_only();
    } else {
        tls.alpn_protocols.push("h2".into());
    }
    tls.alpn_protocols.push("http/1.1".into());
    builder
        .tls_backend_preconfigured(tls)
        .build()
        .map_err(|error| Fault::Local(format!("cannot set up TLS: {error:?}")))
}
