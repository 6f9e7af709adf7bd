//! How a target is named in what is shown and stored, and which of its parts are secret.

use super::{Remote, Target, TransportKind};
use crate::json::Object;
use crate::text;
use crate::traffic::{ConnectionId, Entry, Happening, MASK, Secrets};

impl Target {
    /// Makes the secrets in this target known, so that they are masked.
    pub fn register_secrets(&self, secrets: &Secrets) {
        match self {
            Self::Command(launch) => {
                for (name, value) in &launch.env {
                    secrets.add_variable(name, value);
                }
                secrets.add_command(&launch.words());
            }
            Self::Remote(remote) => {
                secrets.add_server_url(remote.url.as_str());
                for (name, value) in &remote.headers {
                    secrets.add_request_header(name, value);
                }
                for secret in remote.login.client_secrets() {
                    secrets.add_named("client_secret", secret);
                }
            }
            Self::Session(kept) => {
                for (name, value) in kept.other_variables() {
                    secrets.add_inherited(name, value);
                }
                kept.target.register_secrets(secrets);
            }
        }
    }

    /// The command or URL with its own secrets masked.
    pub fn label(&self) -> String {
        let secrets = Secrets::default();
        self.register_secrets(&secrets);
        secrets.mask_text(&self.to_string())
    }

    /// The target as the log records it. Variables and headers are left out.
    pub fn facts(&self) -> Object {
        match self {
            Self::Command(launch) => Object::default()
                .with("command", launch.words())
                .with("cwd", launch.folder().to_string_lossy()),
            Self::Remote(remote) => Object::default().with("url", remote.url.as_str()),
            Self::Session(kept) => kept.target.facts(),
        }
    }

    /// The entry with which a connection to this target begins.
    pub fn starting(&self, connection: ConnectionId, transport: TransportKind) -> Entry {
        Entry::lifecycle_with(
            connection,
            Happening::Starting,
            self.facts()
                .with("transport", transport.to_string())
                .with("text", self.to_string()),
        )
    }
}

impl Remote {
    /// The name that logins to this server go by: its URL, with a mask for its password and for
    /// each parameter that is named by one of a few words.
    ///
    /// It is part of the format of `credentials.json`, so it does not follow [`Target::label`].
    pub fn login_name(&self) -> String {
        const WORDS: [&str; 8] = [
            "authorization",
            "key",
            "apikey",
            "token",
            "secret",
            "password",
            "passwd",
            "cookie",
        ];
        let is_secret = |name| {
            text::words(name)
                .iter()
                .any(|word| WORDS.contains(&&**word))
        };
        let mut named = self.url.to_string();
        if let Some(password) = self.url.password() {
            named = named.replacen(&format!(":{password}@"), &format!(":{MASK}@"), 1);
        }
        for parameter in self.url.query().unwrap_or_default().split('&') {
            if let Some((name, value)) = parameter.split_once('=')
                && is_secret(name)
                && !value.is_empty()
            {
                named = named.replace(parameter, &format!("{name}={MASK}"));
            }
        }
        named
    }
}
