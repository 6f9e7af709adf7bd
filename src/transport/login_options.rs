//! How the user wants to log in to a server.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoginOptions {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    pub callback_url: Option<ExactUrl>,
    pub scopes: Vec<String>,
    /// Use the client credentials grant, which needs no person.
    pub client_credentials: bool,
    /// A private key that signs the client's JWT, and its algorithm.
    pub signing_key: Option<(PathBuf, String)>,
    /// What tokens are asked for, in place of the server's own name. Empty to leave that out.
    pub resource: Option<String>,
    /// Further parameters for the login page.
    pub parameters: Vec<(String, String)>,
    /// Go on with an issuer that does not advertise PKCE.
    pub assume_pkce: bool,
    /// Have tokens bound to a key, though the server does not require that.
    pub dpop: bool,
    pub assertion: Option<Assertion>,
}

/// Where a JWT comes from for which the issuer grants a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Assertion {
    /// The file in which a platform keeps it.
    Workload(PathBuf),
    Enterprise(IdentityProvider),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdentityProvider {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// A file with the person's ID token, in place of a login in the browser.
    pub id_token: Option<PathBuf>,
}

impl LoginOptions {
    pub fn needs_person(&self) -> bool {
        match &self.assertion {
            Some(Assertion::Workload(_)) => false,
            Some(Assertion::Enterprise(provider)) => provider.id_token.is_none(),
            None => !self.client_credentials,
        }
    }

    pub(super) fn client_secrets(&self) -> impl Iterator<Item = &String> {
        let at_provider = match &self.assertion {
            Some(Assertion::Enterprise(provider)) => provider.client_secret.as_ref(),
            _ => None,
        };
        self.client_secret.iter().chain(at_provider)
    }

    pub(super) fn files_mut(&mut self) -> [Option<&mut PathBuf>; 2] {
        let jwt = match &mut self.assertion {
            Some(Assertion::Workload(file)) => Some(file),
            Some(Assertion::Enterprise(provider)) => provider.id_token.as_mut(),
            None => None,
        };
        [jwt, self.signing_key.as_mut().map(|(path, _)| path)]
    }
}

/// A URL with the text that it was read from, for a peer that compares it letter by letter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExactUrl {
    pub url: Url,
    pub text: String,
}

impl std::str::FromStr for ExactUrl {
    type Err = url::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self {
            url: text.parse()?,
            text: text.trim().to_owned(),
        })
    }
}

impl fmt::Display for ExactUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
