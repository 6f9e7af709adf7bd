//! OAuth logins, by server and issuer: in the system's keyring, else in a file for the user alone.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::{FileError, Folders, lock, read_versioned, replace};
use crate::json::{self, Encode, Json, JsonBuf, Object, object};

/// What the file holds for a server whose logins are in the keyring. A server that it lacks costs
/// no keyring lookup.
const IN_KEYRING: &str = "keyring";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Login {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Tells whether a client's secret is the one that the user gave, where the secret itself need
    /// not be kept.
    pub secret_digest: Option<String>,
    /// The client's `token_endpoint_auth_method`, once that is known.
    pub auth_method: Option<String>,
    pub redirect_uri: String,
    /// The client id is the user's own, so it is of no use at another issuer.
    pub preregistered: bool,
    /// The scopes that were granted, and those that the user had named.
    pub scopes: Vec<String>,
    pub named_scopes: Vec<String>,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// When the access token expires, in Unix seconds.
    pub expires_at: Option<i64>,
    /// The private key that signs DPoP proofs, and whether the access token is bound to it.
    pub proof_key: Option<String>,
    pub is_bound: bool,
    /// Whom the JWT spoke for, if the token was granted for one.
    pub asserted: Option<String>,
    /// It is used at once, and never stored.
    pub id_token: Option<String>,
}

/// The logins to one server, the latest first.
#[derive(Clone)]
pub struct Credentials {
    pub folders: Folders,
    /// The server's URL with its secrets masked, and as it is.
    pub server: String,
    pub url: String,
}

impl Credentials {
    pub fn load(&self) -> Result<Vec<Login>, FileError> {
        let logins = self.read(&self.key())?;
        if logins.is_empty()
            && self.key() != self.server
            && self.entry(&self.server)?.view().exists()
        {
            return self.take_over();
        }
        Ok(logins)
    }

    /// Stores a login in place of any from the same issuer.
    pub fn save(&self, login: &Login) -> Result<(), FileError> {
        let _guard = lock(&self.folders, "credentials")?;
        let mut logins = self.read(&self.key())?;
        logins.retain(|other| other.issuer != login.issuer);
        logins.insert(0, login.clone());
        self.store(&logins)
    }

    /// Forgets every login to the server.
    pub fn clear(&self) -> Result<(), FileError> {
        let _guard = lock(&self.folders, "credentials")?;
        self.remove(&self.key())
    }

    /// Waits until no other running copy refreshes a token for this server.
    pub fn take_turn(&self) -> Result<std::fs::File, FileError> {
        // The URL may hold a token, so it is no name for a file.
        let name = format!("{:.32x}", Sha256::digest(&self.server));
        lock(&self.folders, &format!("refreshing/{name}"))
    }

    /// What the logins are stored under. A digest keeps apart URLs that look alike when masked.
    fn key(&self) -> String {
        if self.url == self.server {
            self.server.clone()
        } else {
            format!("{} {:.32x}", self.server, Sha256::digest(&self.url))
        }
    }

    /// Moves logins that are stored under the masked URL alone to this URL. Nothing says which URL
    /// they were made for, so they go to the first that asks, and to no other.
    fn take_over(&self) -> Result<Vec<Login>, FileError> {
        let _guard = lock(&self.folders, "credentials")?;
        let logins = self.read(&self.server)?;
        if !logins.is_empty() && !self.entry(&self.key())?.view().exists() {
            self.store(&logins)?;
            self.remove(&self.server)?;
        }
        self.read(&self.key())
    }

    fn entry(&self, key: &str) -> Result<JsonBuf, FileError> {
        Ok(read_versioned(&self.path())?
            .get("servers")
            .get(key)
            .to_buf())
    }

    fn read(&self, key: &str) -> Result<Vec<Login>, FileError> {
        let mut logins = self.entry(key)?;
        if logins.view().is(IN_KEYRING) {
            // A keyring that is out of reach, as over SSH, means logging in again.
            logins = keyring(key)
                .and_then(|entry| JsonBuf::parse(entry.get_secret().ok()?).ok())
                .unwrap_or_default();
        }
        Ok(logins.view().items().map(Login::read).collect())
    }

    fn store(&self, logins: &[Login]) -> Result<(), FileError> {
        let key = self.key();
        let logins = Vec::from_iter(logins.iter().map(Login::to_json)).to_json();
        if keyring(&key).is_some_and(|entry| entry.set_secret(logins.bytes()).is_ok()) {
            self.write(&key, IN_KEYRING.to_json())
        } else {
            self.write(&key, logins)
        }
    }

    fn remove(&self, key: &str) -> Result<(), FileError> {
        let stored = self.entry(key)?;
        if stored.view().is(IN_KEYRING) {
            match keyring(key).map(|entry| entry.delete_credential()) {
                Some(Ok(()) | Err(keyring::Error::NoEntry)) => {}
                _ => {
                    return Err(FileError::writing(
                        &self.path(),
                        "the login is in a keyring that is out of reach",
                    ));
                }
            }
        }
        if stored.view().exists() {
            self.write(key, JsonBuf::default())?;
        }
        Ok(())
    }

    fn write(&self, key: &str, logins: JsonBuf) -> Result<(), FileError> {
        let file = read_versioned(&self.path())?;
        let servers = Object::copy(file.get("servers"), &[key]).with(key, logins);
        replace(
            &self.path(),
            json::pretty(object! { "version" => 1, "servers" => servers }.view()).as_bytes(),
        )
    }

    fn path(&self) -> PathBuf {
        self.folders.state.join("credentials.json")
    }
}

fn keyring(key: &str) -> Option<keyring::Entry> {
    let is_off = std::env::var_os("MCP_TUI_KEYRING").is_some_and(|setting| setting == "off");
    if is_off {
        None
    } else {
        keyring::Entry::new("mcp-tui", key).ok()
    }
}

impl Login {
    /// Whether the client logged in as itself, with no person.
    pub fn is_of_client(&self) -> bool {
        self.redirect_uri.is_empty() && self.asserted.is_none()
    }

    /// The scopes as OAuth writes them, if there are any.
    pub fn scope(&self) -> Option<String> {
        (!self.scopes.is_empty()).then(|| self.scopes.join(" "))
    }

    fn read(json: Json<'_>) -> Self {
        let text = |key: &str| json.get(key).as_string();
        let texts = |key: &str| json.get(key).items().filter_map(Json::as_string).collect();
        Self {
            issuer: text("issuer").unwrap_or_default(),
            client_id: text("clientId").unwrap_or_default(),
            client_secret: text("clientSecret"),
            secret_digest: text("secretDigest"),
            auth_method: text("authMethod"),
            redirect_uri: text("redirectUri").unwrap_or_default(),
            preregistered: json.get("preregistered").is_true(),
            scopes: texts("scopes"),
            named_scopes: texts("namedScopes"),
            access_token: text("accessToken").unwrap_or_default(),
            refresh_token: text("refreshToken"),
            expires_at: json.get("expiresAt").as_i64(),
            proof_key: text("proofKey"),
            is_bound: json.get("bound").is_true(),
            asserted: text("asserted"),
            id_token: None,
        }
    }

    fn to_json(&self) -> JsonBuf {
        object! {
            "issuer" => self.issuer,
            "clientId" => self.client_id,
            "clientSecret" => self.client_secret,
            "authMethod" => self.auth_method,
            "redirectUri" => self.redirect_uri,
            "preregistered" => self.preregistered,
            "scopes" => self.scopes,
            "secretDigest" => self.secret_digest,
            "namedScopes" => self.named_scopes,
            "accessToken" => self.access_token,
            "refreshToken" => self.refresh_token,
            "expiresAt" => self.expires_at,
            "proofKey" => self.proof_key,
            "bound" => self.is_bound.then_some(true),
            "asserted" => self.asserted,
        }
    }
}
