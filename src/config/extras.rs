//! What an entry says beyond where its server is: timeouts, roots, and keys that we do not apply.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Client, Definition};
use crate::json::{Json, Kind};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extras {
    pub timeouts: Timeouts,
    /// Those that are folders or files of this machine.
    pub roots: Vec<PathBuf>,
}

/// How long the entry's client waits. None where the entry does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeouts {
    pub start: Option<Duration>,
    pub request: Option<Duration>,
}

impl Timeouts {
    /// What holds where neither an entry nor the user says.
    pub const USUAL: Duration = Duration::from_secs(60);

    /// The user's own timeout goes before the entry's.
    pub fn unless(self, given: Option<Duration>) -> Self {
        Self {
            start: given.or(self.start),
            request: given.or(self.request),
        }
    }

    pub fn for_start(self) -> Duration {
        self.start.unwrap_or(Self::USUAL)
    }

    pub fn for_request(self) -> Duration {
        self.request.unwrap_or(Self::USUAL)
    }
}

const NO_SUCH_LOGIN: &str = "give a token with --header";
const FROM_METADATA: &str = "mcp-tui goes by the server's own metadata";

/// Keys that change how a client connects, each with what holds or helps here.
const UNAPPLIED: &[(&str, &str)] = &[
    ("advertisedExtensions", "--without withholds a capability"),
    ("authProviderType", NO_SUCH_LOGIN),
    ("bearer_token", NO_SUCH_LOGIN),
    ("elicitCapability", "--without withholds a capability"),
    ("environment_id", "the server runs on this machine"),
    ("metadata", "--meta adds to every request"),
    ("modernLogLevel", "--log-level sets that"),
    ("oauth.audiences", FROM_METADATA),
    ("oauth.authServerMetadataUrl", FROM_METADATA),
    ("oauth.authorizationParams", "--login-param adds one"),
    ("oauth.authorizationUrl", FROM_METADATA),
    ("oauth.clientPrivateKey", "--signing-key takes a key's file"),
    (
        "oauth.enterpriseManaged",
        "--idp names the identity provider",
    ),
    ("oauth.expectedIssuer", FROM_METADATA),
    ("oauth.issuer", FROM_METADATA),
    ("oauth.registrationUrl", FROM_METADATA),
    ("oauth.skipIssuerMetadataValidation", FROM_METADATA),
    ("oauth.tokenParamName", "a token goes only in a header"),
    ("oauth.tokenUrl", FROM_METADATA),
    ("oauth_resource", "--resource sets that"),
    ("oidc", NO_SUCH_LOGIN),
    ("protocolEra", "--protocol sets that"),
    (
        "registryBaseUrl",
        "the package comes from the registry that its runner is set to",
    ),
    ("tcp", "--url takes a ws:// address"),
];

/// Values with which those keys ask for what we do anyway.
const AS_WE_DO: [&str; 6] = ["", "false", "{}", "auto", "local", "dynamic_discovery"];

impl Definition {
    pub(super) fn extras(&self) -> Extras {
        Extras {
            timeouts: self.timeouts(),
            roots: self
                .entry
                .get("roots")
                .items()
                .filter_map(local_root)
                .collect(),
        }
    }

    fn timeouts(&self) -> Timeouts {
        let seconds = |key: &str| span(self.entry.get(key), 1.0);
        let milliseconds = |key: &str| span(self.entry.get(key), 0.001);
        match self.client {
            Client::Codex => Timeouts {
                start: seconds("startup_timeout_sec").or(milliseconds("startup_timeout_ms")),
                request: seconds("tool_timeout_sec"),
            },
            Client::GeminiCli | Client::Opencode => Timeouts {
                start: milliseconds("timeout"),
                request: milliseconds("timeout"),
            },
            // Claude Code ignores a value under 1000, which was likely meant as seconds.
            Client::ClaudeCode => Timeouts {
                start: None,
                request: milliseconds("timeout").filter(|span| span.as_secs() >= 1),
            },
            Client::CopilotCli => Timeouts {
                start: None,
                request: milliseconds("timeout"),
            },
            _ => Timeouts {
                start: milliseconds("connectionTimeout"),
                request: milliseconds("requestTimeout"),
            },
        }
    }

    /// A sentence for each part of the entry that would change the connection, and does not here.
    pub(super) fn unapplied(&self) -> Vec<String> {
        let entry = self.entry.view();
        let mut parts = Vec::new();
        for &(key, advice) in UNAPPLIED {
            let value = key.split('.').fold(entry, Json::get);
            if value
                .present()
                .is_some_and(|value| !AS_WE_DO.contains(&&*value.text()))
            {
                parts.push((key.to_owned(), advice));
            }
        }
        if entry.get("auth").kind() == Kind::String && !entry.get("auth").is("oauth") {
            parts.push(("auth".to_owned(), NO_SUCH_LOGIN));
        }
        let oauth = entry.get("oauth");
        if oauth.bytes() == b"false" || oauth.get("enabled").bytes() == b"false" {
            parts.push((
                "turning oauth off".to_owned(),
                "mcp-tui logs in if the server asks",
            ));
        }
        // Its unit is seconds in some clients, and milliseconds in others.
        if entry.get("timeout").present().is_some() && self.timeouts().request.is_none() {
            parts.push(("timeout".to_owned(), "--timeout sets that"));
        }
        for root in entry
            .get("roots")
            .items()
            .filter(|root| local_root(*root).is_none())
        {
            let part = format!("the root {}", root_uri(root).text());
            parts.push((part, "it is no file URL of something on this machine"));
        }
        let sentence = |(part, advice)| format!("{part} is not applied; {advice}");
        parts.into_iter().map(sentence).collect()
    }
}

/// A number of some unit, given in seconds. Zero leaves the client's default.
fn span(number: Json<'_>, unit: f64) -> Option<Duration> {
    let span = Duration::try_from_secs_f64(number.as_f64()? * unit).ok();
    span.filter(|span| !span.is_zero())
}

fn root_uri(root: Json<'_>) -> Json<'_> {
    root.get("uri").present().unwrap_or(root)
}

fn local_root(root: Json<'_>) -> Option<PathBuf> {
    let uri = url::Url::parse(&root_uri(root).as_str()?).ok()?;
    let path = uri.to_file_path().ok()?;
    (uri.scheme() == "file" && path.exists()).then_some(path)
}
