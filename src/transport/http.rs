//! The HTTP client under every remote transport and OAuth: redirects, credentials and logging.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, Version, header};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use reqwest::Response;
use tokio::sync::Notify;
use url::Url;

use super::body::{assembled, decoded, read_body};
use super::challenge::{Authorizer, Challenge, asks_for_nonce, challenge_header};
use super::clients::Clients;
use super::cookies::Cookies;
use super::posts::Withdrawal;
use super::{Exchange, Fault, Remote, Request, Sink, address, media_type, retry};
use crate::protocol::content::encode_base64;
use crate::protocol::headers;
use crate::text;

const MAX_REDIRECTS: usize = 5;
/// How often one request may be refused and authorized anew.
const MAX_REFUSALS: usize = 3;
/// The most that is read of a body which holds no MCP message.
const MAX_SIDE_BODY: usize = 1 << 20;

#[derive(Clone)]
pub struct Http {
    pub remote: Arc<Remote>,
    pub sink: Sink,
    /// Whether a restart of the server is to be noticed as it begins.
    pub(super) looks_out: bool,
    /// A signal that the server has left a socket open after its answer.
    pub(super) keeps_sockets: Arc<Notify>,
    /// Of the one request that this clone sends.
    pub(super) withdrawal: Withdrawal,
    authorizer: Option<Arc<dyn Authorizer>>,
    cookies: Arc<Mutex<Cookies>>,
    clients: Arc<Clients>,
}

impl Http {
    pub fn new(mut remote: Remote, sink: Sink, authorizer: Option<Arc<dyn Authorizer>>) -> Self {
        // As a header, a URL's password is in the log's exchange and survives a redirect.
        if let Some(password) = remote.url.password() {
            let pair = percent_decode_str(&format!("{}:{password}", remote.url.username()))
                .collect::<Vec<u8>>();
            remote.headers.push((
                "authorization".into(),
                format!("Basic {}", encode_base64(&pair)),
            ));
            let _ = remote.url.set_username("");
            let _ = remote.url.set_password(None);
        }
        let has_own = remote.header("authorization").is_some();
        Self {
            remote: Arc::new(remote),
            sink,
            authorizer: if has_own { None } else { authorizer },
            looks_out: false,
            keeps_sockets: Arc::default(),
            withdrawal: Withdrawal::default(),
            cookies: Arc::default(),
            clients: Arc::default(),
        }
    }

    /// Sends a request to the server, with the user's headers and a token, logging in if the server
    /// asks.
    pub(super) async fn send(&self, request: Request) -> Result<Response, Fault> {
        let mut refusals = 0;
        let mut nonce_requests = 0;
        loop {
            let token = self.token().await?;
            let with_own = request.clone().with(pairs(&self.remote.headers))?;
            let response = self.send_patiently(with_own, token.as_deref()).await?;
            let status = response.status();
            if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
                return Ok(response);
            }
            if token.is_some() && asks_for_nonce(&response) && nonce_requests < MAX_REFUSALS {
                nonce_requests += 1;
                continue;
            }
            let challenge = Challenge {
                header: challenge_header(&response),
                token,
                earlier_refusals: refusals,
                refusal: self.refusal(&request.url, response).await.to_string(),
            };
            let is_in_session = request.headers.contains_key(headers::SESSION_ID)
                || self.remote.header(headers::SESSION_ID).is_some();
            if is_in_session && challenge.is_of_session() {
                return Err(Fault::SessionExpired);
            }
            let can_help = status == StatusCode::UNAUTHORIZED
                || challenge.lacks_scope()
                || (challenge.header.is_some() && challenge.token.is_none());
            match &self.authorizer {
                Some(authorizer) if can_help && refusals < MAX_REFUSALS => {
                    authorizer.authorize(self, challenge).await?;
                }
                _ if refusals == 0 => return Err(Fault::Denied(challenge.refusal)),
                _ => return Err(Fault::Unauthorized(challenge.refusal)),
            }
            refusals += 1;
        }
    }

    /// Sends a request with these headers over the user's. No refusal leads to a login or a retry.
    pub(super) async fn send_once(
        &self,
        request: Request,
        headers: &[(String, String)],
    ) -> Result<Response, Fault> {
        let is_replaced = headers
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let token = if is_replaced {
            None
        } else {
            self.token().await?
        };
        let request = request
            .with(pairs(&self.remote.headers))?
            .with(pairs(headers))?;
        self.follow(request, token.as_deref(), false).await
    }

    async fn token(&self) -> Result<Option<String>, Fault> {
        match &self.authorizer {
            Some(authorizer) => authorizer.token().await,
            None => Ok(None),
        }
    }

    /// Whether requests may be waiting for a person.
    pub(super) fn is_logging_in(&self) -> bool {
        self.authorizer
            .as_ref()
            .is_some_and(|authorizer| authorizer.is_logging_in())
    }

    /// Sends a request, and again while the server is too busy to take it.
    async fn send_patiently(
        &self,
        request: Request,
        token: Option<&str>,
    ) -> Result<Response, Fault> {
        let mut retries = 0;
        loop {
            if retries > 0 && self.withdrawal.has_happened() {
                return Err(Fault::Closed);
            }
            let response = self.follow(request.clone(), token, false).await?;
            let status = response.status();
            let Some(wait) = retry::wait(&request, status, response.headers(), retries) else {
                return Ok(response);
            };
            let answered = format!("the server answered {status}");
            let time = text::duration(wait);
            if wait > retry::LONGEST_RETRY_AFTER {
                self.sink
                    .warn(format!("{answered}, and asks for a wait of {time}"))
                    .await;
                return Ok(response);
            }
            if retries == retry::MAX_RETRIES {
                return Ok(response);
            }
            self.sink
                .warn(format!("{answered}; trying again in {time}"))
                .await;
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    /// Sends a request that is no part of MCP, such as OAuth's, and logs its answer whole.
    pub async fn fetch(&self, request: Request, follow_redirects: bool) -> Result<Response, Fault> {
        if follow_redirects {
            self.follow(request, None, true).await
        } else {
            self.exchange(request, true).await
        }
    }

    async fn follow(
        &self,
        mut request: Request,
        token: Option<&str>,
        log_body: bool,
    ) -> Result<Response, Fault> {
        for _ in 0..=MAX_REDIRECTS {
            let response = match self.authorizer.as_ref().zip(token) {
                Some((authorizer, token)) => {
                    let response = self
                        .exchange(authorizer.present(request.clone(), token)?, log_body)
                        .await?;
                    authorizer.take_nonce(response.headers());
                    response
                }
                None => self.exchange(request.clone(), log_body).await?,
            };
            if !response.status().is_redirection() {
                return Ok(response);
            }
            let location = response.headers().get(header::LOCATION);
            let Some(next) = location.and_then(|value| request.url.join(value.to_str().ok()?).ok())
            else {
                return Ok(response);
            };
            let keeps_method =
                matches!(response.status().as_u16(), 307 | 308) || request.method == Method::GET;
            if next.origin() != request.url.origin() || !keeps_method {
                return Err(unfollowed(&request.url, response.status(), &next));
            }
            request.url = next;
        }
        Err(Fault::Refused(format!(
            "{} redirects more than {MAX_REDIRECTS} times",
            request.url
        )))
    }

    /// One request and its response, logged. The body of a failure or a 202 is always logged.
    async fn exchange(&self, mut request: Request, log_body: bool) -> Result<Response, Fault> {
        self.cookies.lock().add_to(&mut request);
        let started = Instant::now();
        let log = async |response| {
            let entry = Exchange {
                request: &request,
                response,
                elapsed: started.elapsed(),
            }
            .entry(self.sink.connection, &self.sink.secrets);
            self.sink.entries(vec![entry]).await;
        };
        let response = match self.execute(&request).await {
            Ok(response) => response,
            Err(fault) => {
                log(Err(fault.to_string())).await;
                return Err(fault);
            }
        };
        let status = response.status();
        let headers = response.headers().clone();
        self.cookies.lock().keep(&request.url, &headers);
        if keeps_socket(&response) {
            self.keeps_sockets.notify_one();
        }
        let response = decoded(response);
        let log_body = log_body || status.as_u16() >= 400 || status == StatusCode::ACCEPTED;
        if !log_body || is_stream(&headers) || response.is_err() {
            if self.sink.logs_exchanges || log_body {
                log(Ok((status, &headers, &[]))).await;
            }
            return response;
        }
        let body = read_body(response?, MAX_SIDE_BODY)
            .await
            .unwrap_or_default();
        log(Ok((status, &headers, &body))).await;
        Ok(assembled(status, headers.clone(), body.clone()))
    }

    /// One request, exactly as given and not logged.
    pub async fn execute(&self, request: &Request) -> Result<Response, Fault> {
        let mut builder = self
            .clients
            .for_url(&request.url, &self.remote)?
            .request(request.method.clone(), request.url.clone());
        if !request.body.is_empty() {
            builder = builder.body(request.body.clone());
        }
        builder
            .headers(request.headers.clone())
            .send()
            .await
            .map_err(|error| Fault::of_request(&request.url, self.proxy(&request.url), &error))
    }

    /// The proxy that a request goes through, without its credentials.
    pub(super) fn proxy(&self, url: &Url) -> Option<String> {
        if address::is_loopback(url) {
            return None;
        }
        let proxy = Matcher::from_system().intercept(&url.as_str().parse().ok()?)?;
        Some(proxy.uri().to_string())
    }

    /// What a response that is not the expected one says.
    pub(super) async fn refusal(&self, url: &Url, response: Response) -> Fault {
        let status = response.status();
        let headers = response.headers().clone();
        let body = if is_stream(&headers) {
            Bytes::new()
        } else {
            read_body(response, MAX_SIDE_BODY).await.unwrap_or_default()
        };
        self.fault_of(url, status, &headers, &body)
    }

    /// The same, for a response that has been read.
    pub(super) fn fault_of(
        &self,
        url: &Url,
        status: StatusCode,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Fault {
        // Inside a tunnel, an answer can only be the server's.
        let proxy = if url.scheme() == "http" {
            self.proxy(url)
        } else {
            None
        };
        Fault::of_status(url, proxy, status, headers, &self.sink.secrets.mask(body))
    }
}

pub(super) fn pairs(headers: &[(String, String)]) -> impl Iterator<Item = (&str, &str)> {
    headers
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()))
}

/// Why a redirect is not followed, and where to connect instead.
fn unfollowed(url: &Url, status: StatusCode, next: &Url) -> Fault {
    let why = if (url.scheme(), next.scheme()) == ("https", "http") {
        let mut secure = url.clone();
        secure.set_path(next.path());
        format!(
            "is not encrypted\ntry {secure}; behind a proxy, the server must go by \
             X-Forwarded-Proto"
        )
    } else if next.origin() == url.origin() {
        "would lose the request's body\nconnect to that URL".to_owned()
    } else {
        "is another origin\nif you trust it, connect to that URL".to_owned()
    };
    let status = status.as_u16();
    Fault::Refused(format!("{url} redirects ({status}) to {next}, which {why}"))
}

pub(super) fn is_stream(headers: &HeaderMap) -> bool {
    media_type(headers) == "text/event-stream"
}

fn keeps_socket(response: &Response) -> bool {
    let connection = response.headers().get(header::CONNECTION);
    let closes = connection.is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"close"));
    response.version() >= Version::HTTP_11 && !closes
}
