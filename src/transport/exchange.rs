//! An HTTP exchange as the log records it.

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use url::Url;

use super::Fault;
use crate::json::{Encode, Json, JsonBuf, Object};
use crate::text;
use crate::traffic::{Channel, ConnectionId, Entry, Secrets};

/// A larger body is in the log once, as a frame, and not again in its exchange.
const MAX_LOGGED_BODY: usize = 64 << 10;

const MIRROR_PREFIX: &str = "mcp-param-";

const OAUTH_MATERIAL: [&str; 10] = [
    "assertion",
    "subject_token",
    "code",
    "code_verifier",
    "client_secret",
    "client_assertion",
    "access_token",
    "refresh_token",
    "id_token",
    "registration_access_token",
];

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: Bytes::new(),
        }
    }

    pub(super) fn post_json(url: Url, body: Bytes) -> Self {
        let mut request = Self {
            body,
            ..Self::new(Method::POST, url)
        };
        request.headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/json"),
        );
        request.headers.insert(
            header::ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        request
    }

    pub(super) fn get_events(url: Url) -> Self {
        let mut request = Self::new(Method::GET, url);
        request.headers.insert(
            header::ACCEPT,
            HeaderValue::from_static("text/event-stream"),
        );
        request
    }

    /// Sets headers, replacing any of the same name that were there before.
    pub fn with<'a>(
        mut self,
        headers: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Fault> {
        let mut added = HeaderMap::new();
        for (name, value) in headers {
            let (Ok(key), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                return Err(Fault::Local(format!(
                    "the header {name} has a character that HTTP forbids"
                )));
            };
            added.append(key, value);
        }
        self.headers.extend(added);
        Ok(self)
    }
}

/// A `Content-Type` without its parameters, in lower case.
pub fn media_type(headers: &HeaderMap) -> String {
    let declared = headers
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    declared
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
}

pub struct Exchange<'a> {
    pub request: &'a Request,
    /// The status, the headers and as much of the body as was read; or what went wrong.
    pub response: Result<(StatusCode, &'a HeaderMap, &'a [u8]), String>,
    pub elapsed: Duration,
}

impl Exchange<'_> {
    /// The entry for the log. Whatever in it is secret becomes known first.
    pub fn entry(&self, connection: ConnectionId, secrets: &Secrets) -> Entry {
        let request = self.request;
        learn_request(request, secrets);
        let mut facts = Object::default()
            .with("method", request.method.as_str())
            .with("url", request.url.as_str());
        if let Ok((status, ..)) = &self.response {
            facts.push("status", status.as_u16());
        }
        facts.push("ms", self.elapsed.as_micros() as f64 / 1000.0);
        facts.push(
            "requestHeaders",
            texts(&request.headers).collect::<Object>(),
        );
        facts.push("requestBody", logged_body(&request.body));
        match &self.response {
            Ok((_, headers, body)) => {
                let body = logged_body(body);
                learn_response(headers, body.view(), secrets);
                facts.push("responseHeaders", texts(headers).collect::<Object>());
                facts.push("responseBody", body);
            }
            Err(error) => facts.push("error", error),
        }
        Entry::new(connection, Channel::Http, facts.to_json().bytes().clone())
    }
}

fn learn_request(request: &Request, secrets: &Secrets) {
    secrets.add_url(&request.url);
    for (name, value) in texts(&request.headers) {
        if name.starts_with(MIRROR_PREFIX) {
            learn_mirrored(name, &value, &request.body, secrets);
        } else {
            secrets.add_request_header(name, &value);
        }
    }
    if media_type(&request.headers) == "application/x-www-form-urlencoded" {
        let form = String::from_utf8_lossy(&request.body);
        secrets.add_parameters(&form, |name| OAUTH_MATERIAL.contains(&name));
    }
}

/// A header that mirrors an argument is secret if the argument is, whatever its name or encoding.
fn learn_mirrored(name: &str, value: &str, body: &Bytes, secrets: &Secrets) {
    secrets.observe(&Entry::new(0, Channel::Sent, body.clone()));
    let Cow::Owned(masked) = secrets.mask(body) else {
        return;
    };
    let count = |text: &[u8]| memchr::memmem::find_iter(text, value).count();
    if count(&masked) < count(body).max(1) {
        secrets.add_named(name, value);
    }
}

fn learn_response(headers: &HeaderMap, body: Json<'_>, secrets: &Secrets) {
    for (name, value) in texts(headers) {
        secrets.add_response_header(name, &value);
    }
    // A `code` here is an error's.
    let is_secret = |name: &str| name != "code" && OAUTH_MATERIAL.contains(&name);
    // Some issuers answer with a form, or nest their tokens.
    secrets.add_parameters(body.as_str().unwrap_or_default().trim(), is_secret);
    body.walk(&mut |name, value| {
        if is_secret(&name.text()) {
            secrets.add_named(&*name.text(), &value.as_str().unwrap_or_default());
        }
    });
}

fn texts(headers: &HeaderMap) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    headers
        .iter()
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
}

/// The body as JSON if it is that, else as a string. An empty or large one is missing.
fn logged_body(body: &[u8]) -> JsonBuf {
    if body.is_empty() || body.len() > MAX_LOGGED_BODY {
        return JsonBuf::default();
    }
    match Json::parse(body) {
        Ok(json) => json.to_buf(),
        Err(_) => String::from_utf8_lossy(body).to_json(),
    }
}

/// The `curl` command that repeats a logged exchange. Mask the facts first: quoting hides a secret
/// from masking.
pub fn as_curl(facts: Json<'_>) -> String {
    let [method, url, headers, body] =
        facts.pick(["method", "url", "requestHeaders", "requestBody"]);
    let mut words = [
        "curl",
        "--globoff",
        "-N",
        "-X",
        &method.text(),
        "--url",
        &url.text(),
    ]
    .map(str::to_owned)
    .to_vec();
    for (name, value) in headers.members() {
        words.extend([
            "-H".to_owned(),
            format!("{}: {}", name.text(), value.text()),
        ]);
    }
    if body.exists() {
        words.extend(["--data-raw".to_owned(), body.text().into_owned()]);
    } else if method.is("POST") {
        words.extend(["--data-binary", "@frame.json"].map(str::to_owned));
    }
    text::shell_line(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_masked_if_they_are_the_users_own_or_mirror_a_secret() {
        let body = r#"{"id":1,"method":"tools/call",
            "params":{"name":"t","arguments":{"passcode":"12","key":"Zk3vQ9xLm2Tb7RwY"}}}"#;
        let request = Request::post_json("https://h.test/".parse().unwrap(), body.into());
        let sent = [
            ("Mcp-Param-Pin", "12"),
            ("Mcp-Param-Key", "Zk3vQ9xLm2Tb7RwY"),
            ("Mcp-Session-Id", "c5Hn8JdP4sGf6AeU"),
            ("X-Tenant", "acme-7"),
        ];
        let request = request.with(sent).unwrap();
        let challenge = r#"Bearer resource_metadata="https://h.test/metadata""#;
        let answered = [
            ("www-authenticate", challenge),
            ("set-cookie", "sid=abc; Path=/"),
        ];
        let response = Request::new(Method::GET, request.url.clone())
            .with(answered)
            .unwrap()
            .headers;
        let secrets = Secrets::default();
        let exchange = Exchange {
            request: &request,
            response: Ok((StatusCode::UNAUTHORIZED, &response, &[])),
            elapsed: Duration::ZERO,
        };
        let entry = exchange.entry(0, &secrets);
        let masked = secrets.mask(&entry.bytes);
        let [asked, told] = Json::checked(&masked).pick(["requestHeaders", "responseHeaders"]);
        assert_eq!(
            sent.map(|(name, _)| asked.get(&name.to_lowercase()).text()),
            [
                "[masked]",
                "Zk3vQ9xLm2Tb7RwY",
                "c5Hn8JdP4sGf6AeU",
                "[masked]"
            ]
        );
        assert_eq!(
            answered.map(|(name, _)| told.get(name).text()),
            [challenge, "sid=[masked]; Path=/"]
        );
    }
}
