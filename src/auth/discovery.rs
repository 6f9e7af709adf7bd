//! Finding a server's issuer, by RFC 9728 and RFC 8414.

use http::{Method, StatusCode};
use url::Url;

use super::challenge;
use super::fetcher::fetch;
use super::issuer::Issuer;
use crate::json::{Json, JsonBuf};
use crate::protocol::Revision;
use crate::transport::{Challenge, Http, Request};

pub(super) const RESOURCE_PATH: &str = "/.well-known/oauth-protected-resource";
const OAUTH_PATH: &str = "/.well-known/oauth-authorization-server";
const OPENID_PATH: &str = "/.well-known/openid-configuration";

pub(super) struct Discovered {
    pub issuer: Issuer,
    /// What tokens are asked for, exactly as the server wrote it.
    pub resource: String,
    /// The scopes that the server names in its refusal, or else in its metadata.
    pub scopes: Vec<String>,
    /// The server takes no bearer tokens.
    pub requires_dpop: bool,
}

pub(super) async fn discover(http: &Http, challenge: &Challenge) -> Result<Discovered, String> {
    let mut server = http.remote.http_url();
    server.set_fragment(None);
    let pointer = challenge::parameter(challenge, "resource_metadata");
    let pointer = pointer.and_then(|pointer| server.join(&pointer).ok());
    let metadata = resource_metadata(http, &server, pointer).await?;
    let mut scopes = challenge::scopes(challenge);
    if scopes.is_empty() {
        let supported = metadata.get("scopes_supported").items();
        scopes = supported.filter_map(Json::as_string).collect();
    }
    let named = metadata.get("authorization_servers").items();
    let named = named.chain([metadata.get("authorization_server")]);
    let named: Vec<String> = named.filter_map(Json::as_string).collect();
    let issuer = if named.is_empty() {
        own_issuer(http, &server).await?
    } else {
        first_issuer(http, &server, &named).await?
    };
    let resource = metadata.get("resource").as_string();
    Ok(Discovered {
        issuer,
        resource: resource.unwrap_or_else(|| server.into()),
        scopes,
        requires_dpop: metadata.get("dpop_bound_access_tokens_required").is_true()
            || challenge::offers_only_dpop(challenge),
    })
}

pub(super) async fn publishes_metadata(http: &Http) -> bool {
    let metadata = resource_metadata(http, &http.remote.http_url(), None).await;
    metadata.is_ok_and(|metadata| metadata.view().exists())
}

/// The issuer of this name.
pub(super) async fn named_issuer(http: &Http, name: &str) -> Result<Issuer, String> {
    let url = Url::parse(name).map_err(|_| format!("the issuer {name} is no URL"))?;
    // Some servers name the metadata's address in place of the issuer.
    let bare = name
        .replacen(OAUTH_PATH, "", 1)
        .replacen(OPENID_PATH, "", 1);
    let places = if bare == name {
        issuer_places(&url)
    } else {
        vec![url]
    };
    let mut search = Search::new(http);
    if let Some(issuer) = search.issuer(&places, &bare).await? {
        return Ok(issuer);
    }
    search.give_up()?;
    Err(format!("the issuer {name} publishes no metadata"))
}

async fn first_issuer(http: &Http, server: &Url, names: &[String]) -> Result<Issuer, String> {
    let mut problems = Vec::new();
    for name in names {
        let name = match server.join(name) {
            Ok(url) if name.starts_with('/') => url.into(),
            _ => name.trim().to_owned(),
        };
        match named_issuer(http, &name).await {
            Ok(issuer) => return Ok(issuer),
            Err(problem) => problems.push(problem),
        }
    }
    Err(problems.join("\n"))
}

/// A server that names no issuer is its own, at its path or at its origin.
async fn own_issuer(http: &Http, server: &Url) -> Result<Issuer, String> {
    let origin = server.origin().ascii_serialization();
    let path = server.path().trim_end_matches('/');
    let mut search = Search::new(http);
    if !path.is_empty() {
        let name = format!("{origin}{path}");
        if let Some(issuer) = search.issuer(&places_by_path(server), &name).await? {
            return Ok(issuer);
        }
    }
    let at_root = issuer_places(&at_path(server, ""));
    if let Some(issuer) = search.issuer(&at_root, &origin).await? {
        return Ok(issuer);
    }
    search.give_up()?;
    Ok(Issuer::at_default_paths(server))
}

/// The server's own metadata, or nothing if it publishes none.
async fn resource_metadata(
    http: &Http,
    server: &Url,
    pointer: Option<Url>,
) -> Result<JsonBuf, String> {
    let mut search = Search::new(http);
    if let Some(url) = &pointer
        && let Some(metadata) = search.document(url).await?
    {
        check_resource(server, metadata.view())
            .map_err(|problem| format!("the metadata at {url} {problem}"))?;
        return Ok(metadata);
    }
    let path = server.path().trim_end_matches('/');
    let guesses = [
        format!("{RESOURCE_PATH}{path}"),
        format!("{path}{RESOURCE_PATH}"),
        RESOURCE_PATH.to_owned(),
    ];
    for guess in guesses {
        // What lies at a guessed address may describe another server on the same host.
        if let Some(metadata) = search.document(&at_path(server, &guess)).await?
            && check_resource(server, metadata.view()).is_ok()
        {
            return Ok(metadata);
        }
    }
    search.give_up()?;
    Ok(JsonBuf::default())
}

/// Refuses metadata that is neither the server's nor that of a path above it.
pub(super) fn check_resource(server: &Url, metadata: Json<'_>) -> Result<(), String> {
    let named = metadata.get("resource").as_string();
    let named = named.ok_or("names no resource")?;
    let covers_server = |url: Url| {
        let below = server.path().strip_prefix(url.path().trim_end_matches('/'));
        url.origin() == server.origin()
            && url.fragment().is_none()
            && below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
    };
    if Url::parse(&named).is_ok_and(covers_server) {
        Ok(())
    } else {
        Err(format!(
            "is for the resource {named}, not {server}, and RFC 9728 forbids using it\n\
             connect by that address, or correct the server's public URL"
        ))
    }
}

/// Where an issuer may publish its metadata, in the order of the specification.
fn issuer_places(issuer: &Url) -> Vec<Url> {
    let mut places = places_by_path(issuer);
    places.push(at_path(issuer, OAUTH_PATH));
    places
}

fn places_by_path(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let mut places = specified_places(issuer);
    places.push(at_path(issuer, &format!("{path}{OAUTH_PATH}")));
    places
}

/// The only places in which a strict client looks.
pub(super) fn specified_places(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    vec![
        at_path(issuer, &format!("{OAUTH_PATH}{path}")),
        at_path(issuer, &format!("{OPENID_PATH}{path}")),
        at_path(issuer, &format!("{path}{OPENID_PATH}")),
    ]
}

pub(super) fn at_path(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// A look for one document in several places.
pub(super) struct Search<'a> {
    http: &'a Http,
    tried: Vec<Url>,
    /// The first sign that there is a document, which could not be had or used.
    problem: Option<String>,
}

impl<'a> Search<'a> {
    pub fn new(http: &'a Http) -> Self {
        Self {
            http,
            tried: Vec::new(),
            problem: None,
        }
    }

    /// The JSON at `url`. None if there is none, or if that place has been tried.
    pub async fn document(&mut self, url: &Url) -> Result<Option<JsonBuf>, String> {
        const MAX_REDIRECTS: usize = 5;
        if self.tried.contains(url) {
            return Ok(None);
        }
        self.tried.push(url.clone());
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let answer = fetch(self.http, request_for(&url)?, false).await?;
            let location = answer.headers.get(http::header::LOCATION);
            let next = location.and_then(|value| url.join(value.to_str().ok()?).ok());
            match next {
                Some(next) if answer.status.is_redirection() && next.origin() == url.origin() => {
                    url = next;
                }
                Some(next) if answer.status.is_redirection() => {
                    self.note(format!("{url} redirects to another origin, at {next}"));
                    return Ok(None);
                }
                _ if answer.is_outage() => {
                    self.note(format!("{url} answered {}", answer.status));
                    return Ok(None);
                }
                _ if answer.status == StatusCode::OK => return Ok(JsonBuf::parse(answer.body).ok()),
                _ => return Ok(None),
            }
        }
        self.note(format!("{url} redirects more than {MAX_REDIRECTS} times"));
        Ok(None)
    }

    pub async fn issuer(&mut self, places: &[Url], name: &str) -> Result<Option<Issuer>, String> {
        for url in places {
            if let Some(metadata) = self.document(url).await?
                && metadata.get("token_endpoint").exists()
            {
                match Issuer::published(name, metadata) {
                    Ok(issuer) => return Ok(Some(issuer)),
                    Err(problem) => self.note(format!("the metadata at {url} {problem}")),
                }
            }
        }
        Ok(None)
    }

    fn note(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }

    /// Fails unless the document is simply not there, since a fallback would hide the cause.
    pub fn give_up(self) -> Result<(), String> {
        match self.problem {
            Some(problem) => Err(problem),
            None => Ok(()),
        }
    }
}

fn request_for(url: &Url) -> Result<Request, String> {
    let headers = [
        ("accept", "application/json"),
        ("mcp-protocol-version", Revision::NEWEST_LEGACY.name()),
    ];
    Request::new(Method::GET, url.clone())
        .with(headers)
        .map_err(|fault| fault.to_string())
}
