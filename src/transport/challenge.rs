//! A server's demand for a login, and whoever meets it.

use async_trait::async_trait;
use http::{HeaderMap, header};
use reqwest::Response;

use super::{Fault, Http, Request};

/// A 401, or a 403 for want of scope.
#[derive(Default)]
pub struct Challenge {
    /// The `WWW-Authenticate` header.
    pub header: Option<String>,
    /// The token that was refused.
    pub token: Option<String>,
    /// The status, and what the body says.
    pub refusal: String,
    /// How often this very request was refused before.
    pub earlier_refusals: usize,
}

impl Challenge {
    /// Some Rust servers answer 401 to a session that they have forgotten, in just these words.
    pub(super) fn is_of_session(&self) -> bool {
        self.header.is_none() && self.refusal.to_lowercase().contains("session not found")
    }

    pub fn lacks_scope(&self) -> bool {
        self.header
            .as_ref()
            .is_some_and(|header| header.contains("insufficient_scope"))
    }
}

#[async_trait]
pub trait Authorizer: Send + Sync {
    /// The token to send, if there is one.
    async fn token(&self) -> Result<Option<String>, Fault>;

    /// The request with a token, and with the proof that this needs. A proof serves only once.
    fn present(&self, request: Request, token: &str) -> Result<Request, Fault>;

    /// Takes in what the server wants in the next proof.
    fn take_nonce(&self, response: &HeaderMap);

    /// Gets a better token, so that the request can be sent again.
    async fn authorize(&self, http: &Http, challenge: Challenge) -> Result<(), Fault>;

    fn is_logging_in(&self) -> bool;
}

pub(super) fn asks_for_nonce(response: &Response) -> bool {
    let mut challenges = response.headers().get_all(header::WWW_AUTHENTICATE).iter();
    challenges.any(|value| {
        value
            .to_str()
            .is_ok_and(|text| text.contains("use_dpop_nonce"))
    })
}

/// The `WWW-Authenticate` header. Of several, it is one of OAuth's, and of those one that names an
/// error.
pub(super) fn challenge_header(response: &Response) -> Option<String> {
    let headers = response.headers();
    headers
        .get_all(header::WWW_AUTHENTICATE)
        .iter()
        // AWS API Gateway renames the header.
        .chain(headers.get_all("x-amzn-remapped-www-authenticate"))
        .filter_map(|value| value.to_str().ok())
        .max_by_key(|value| {
            let [bearer, dpop, error] =
                ["bearer", "dpop", "error="].map(|word| value.to_ascii_lowercase().contains(word));
            (bearer || dpop, error, bearer)
        })
        .map(str::to_owned)
}
