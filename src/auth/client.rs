//! Speaking to an issuer as a client: registering, and proving who asks.

use std::path::Path;

use http::Method;
use jsonwebtoken::{EncodingKey, Header};
use url::{Url, form_urlencoded};

use super::dpop::Prover;
use super::fetcher::fetch;
use super::issuer::Issuer;
use super::random;
use super::reply::{self, Refusal};
use super::token::unix_time;
use crate::json::{JsonBuf, object};
use crate::protocol::content::encode_base64;
use crate::store::credentials::Login;
use crate::transport::{Http, Request};
use crate::{store, text};

const METHODS: &str = "token_endpoint_auth_methods_supported";
const PUBLIC: &str = "none";
const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";
const SIGNED: &str = "private_key_jwt";

/// Registers a new client for `login`'s callback and scopes, and puts what it is given in `login`.
pub(super) async fn register(
    http: &Http,
    issuer: &Issuer,
    login: &mut Login,
) -> Result<(), Refusal> {
    let is_listed = |method: &&str| issuer.lists(METHODS, method) == Some(true);
    let method = [PUBLIC, BASIC, POST].into_iter().find(is_listed);
    let mut grants = vec!["authorization_code"];
    if issuer.lists("grant_types_supported", "refresh_token") != Some(false) {
        grants.push("refresh_token");
    }
    let wish = object! {
        "client_name" => "mcp-tui",
        "application_type" => "native",
        "redirect_uris" => [&login.redirect_uri],
        "grant_types" => grants,
        "response_types" => ["code"],
        "token_endpoint_auth_method" => method.unwrap_or(PUBLIC),
        "scope" => login.scope(),
    };
    let url = issuer.endpoint("registration")?;
    let request = post(url, "application/json", wish.bytes().clone())?;
    let answer = fetch(http, request, true).await.map_err(Refusal::outage)?;
    let registered = reply::read(&answer)?;
    let text = |key| reply::text(registered.get(key));
    login.client_id = text("client_id").ok_or("the answer has no client_id")?;
    login.client_secret = text("client_secret");
    login.auth_method = text("token_endpoint_auth_method");
    Ok(())
}

/// Posts a form to an endpoint of the issuer as `login`'s client, and notes in `login` the way of
/// authenticating that was taken.
pub(super) async fn ask(
    http: &Http,
    issuer: &Issuer,
    endpoint: &str,
    login: &mut Login,
    form: &[(&str, &str)],
) -> Result<JsonBuf, Refusal> {
    let url = issuer.endpoint(endpoint)?;
    let client = Client::of(http, issuer, login);
    let mut prover = match (endpoint, &login.proof_key) {
        ("token", Some(key)) => Some(Prover::new(key)?),
        _ => None,
    };
    let mut first_refusal = None;
    for method in client.methods() {
        let request = || client.request(url.clone(), method, form);
        let mut answer = send(http, request()?, &mut prover).await;
        if prover.is_some()
            && answer
                .as_ref()
                .is_err_and(|refusal| refusal.code == "use_dpop_nonce")
        {
            answer = send(http, request()?, &mut prover).await;
        }
        match answer {
            Ok(reply) => {
                login.auth_method = Some(method.to_owned());
                return Ok(reply);
            }
            // An issuer may register a client as public, and then want its secret after all.
            Err(refusal)
                if refusal.is_of_client
                    || (method == PUBLIC && refusal.code == "invalid_request") =>
            {
                first_refusal.get_or_insert(refusal);
            }
            Err(refusal) => return Err(refusal),
        }
    }
    Err(first_refusal.unwrap_or_else(|| "the client cannot authenticate".into()))
}

async fn send(
    http: &Http,
    mut request: Request,
    prover: &mut Option<Prover>,
) -> Result<JsonBuf, Refusal> {
    if let Some(prover) = prover {
        request = prover.prove(request, None)?;
    }
    let answer = fetch(http, request, false).await.map_err(Refusal::outage)?;
    if let Some(prover) = prover {
        prover.take_nonce(&answer.headers);
    }
    reply::read(&answer)
}

/// A client, with what it can prove itself by.
struct Client<'a> {
    issuer: &'a Issuer,
    login: &'a Login,
    secret: Option<&'a str>,
    /// A key's file and its algorithm.
    key: Option<(&'a Path, &'a str)>,
}

impl<'a> Client<'a> {
    fn of(http: &'a Http, issuer: &'a Issuer, login: &'a Login) -> Self {
        let mut client = Self {
            issuer,
            login,
            secret: login.client_secret.as_deref(),
            key: None,
        };
        let options = &http.remote.login;
        if options.client_id.as_ref() == Some(&login.client_id) {
            client.secret = options.client_secret.as_deref().or(client.secret);
            let key = options.signing_key.as_ref();
            client.key = key.map(|(path, algorithm)| (path.as_path(), algorithm.as_str()));
        }
        client
    }

    /// The ways of authenticating to try, in order. Nothing says how a client of the user's own was
    /// registered, so if one way of sending its secret is refused, the other follows.
    fn methods(&self) -> Vec<&'static str> {
        if self.key.is_some() {
            return vec![SIGNED];
        }
        if self.secret.is_none() {
            return vec![PUBLIC];
        }
        let mut methods = if self.login.is_of_client() {
            vec![POST, BASIC]
        } else {
            vec![BASIC, POST]
        };
        let is_listed = |method: &&str| self.issuer.lists(METHODS, method) == Some(true);
        if methods.iter().any(is_listed) {
            methods.retain(is_listed);
        }
        let is_known = |method: &&str| self.login.auth_method.as_deref() == Some(method);
        if let Some(known) = [PUBLIC, BASIC, POST].into_iter().find(is_known) {
            methods.retain(|method| *method != known);
            methods.insert(0, known);
        }
        methods
    }

    fn request(&self, url: Url, method: &str, form: &[(&str, &str)]) -> Result<Request, String> {
        let id = &self.login.client_id;
        let secret = self.secret.unwrap_or_default();
        let mut body = form_urlencoded::Serializer::new(String::new());
        body.extend_pairs(form);
        let mut authorization = None;
        if let Some((path, algorithm)) = self.key {
            let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
            body.append_pair("client_assertion_type", kind);
            body.append_pair("client_assertion", &self.assertion(path, algorithm)?);
        } else if method == BASIC {
            let encode =
                |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_ref()));
            let pair = format!("{}:{}", encode(id), encode(secret));
            authorization = Some(format!("Basic {}", encode_base64(pair.as_bytes())));
        } else if !id.is_empty() {
            body.append_pair("client_id", id);
            if method == POST {
                body.append_pair("client_secret", secret);
            }
        }
        post(
            url,
            "application/x-www-form-urlencoded",
            body.finish().into(),
        )?
        .with(
            authorization
                .as_deref()
                .map(|value| ("authorization", value)),
        )
        .map_err(|fault| fault.to_string())
    }

    /// A JWT that proves the client for five minutes, by RFC 7523.
    fn assertion(&self, path: &Path, algorithm: &str) -> Result<String, String> {
        let algorithm = if algorithm.is_empty() {
            "RS256"
        } else {
            algorithm
        };
        self.issuer.require(METHODS, SIGNED)?;
        self.issuer.require(
            "token_endpoint_auth_signing_alg_values_supported",
            algorithm,
        )?;
        let file = text::path(path);
        let pem = store::read(path).map_err(|error| error.to_string())?;
        let claims = serde_json::json!({
            "iss": self.login.client_id,
            "sub": self.login.client_id,
            "aud": self.issuer.name,
            "iat": unix_time(),
            "exp": unix_time() + 300,
            "jti": random::word()?,
        });
        let sign = || {
            let key = if algorithm.starts_with("ES") {
                EncodingKey::from_ec_pem(pem.as_bytes())?
            } else {
                EncodingKey::from_rsa_pem(pem.as_bytes())?
            };
            let mut header = Header::new(algorithm.parse()?);
            header.typ = Some("client-authentication+jwt".into());
            jsonwebtoken::encode(&header, &claims, &key)
        };
        sign().map_err(|error| format!("cannot sign with {file} as {algorithm}: {error}"))
    }
}

fn post(url: Url, media_type: &str, body: bytes::Bytes) -> Result<Request, String> {
    let request = Request {
        body,
        ..Request::new(Method::POST, url)
    };
    request
        .with([("content-type", media_type), ("accept", "application/json")])
        .map_err(|fault| fault.to_string())
}
