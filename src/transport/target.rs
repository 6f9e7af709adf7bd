//! Where a server is, and how to reach it.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::Url;

use super::LoginOptions;
use super::session::KeptServer;
use crate::json::Json;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Command(Launch),
    Remote(Box<Remote>),
    #[serde(skip)]
    Session(Box<KeptServer>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub program: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Inherit only the variables that MCP hosts pass on.
    pub clean_env: bool,
    /// Variables that are not inherited.
    pub withheld: Vec<OsString>,
    /// Variables that its config entry asks for, where the client would withhold them.
    pub wanted: Vec<String>,
    pub cwd: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remote {
    pub url: Url,
    pub headers: Vec<(String, String)>,
    /// None to find it by trying.
    pub transport: Option<TransportKind>,
    /// In the legacy era, open no GET stream.
    pub omits_event_stream: bool,
    pub tls: Tls,
    pub login: LoginOptions,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    clap::ValueEnum,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
pub enum TransportKind {
    Stdio,
    Http,
    Sse,
    Ws,
    /// The socket of a session.
    #[value(skip)]
    Session,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tls {
    pub ca: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub insecure: bool,
}

impl Launch {
    pub fn new(words: &[String]) -> Self {
        let (program, args) = words
            .split_first()
            .map(|(program, args)| (program.clone(), args.to_vec()))
            .unwrap_or_default();
        Self {
            program,
            args,
            ..Self::default()
        }
    }

    /// This very program, with one of its subcommands.
    pub fn of_own(subcommand: &str) -> Self {
        let program = std::env::current_exe().map_or_else(
            |_| "mcp-tui".into(),
            |path| path.to_string_lossy().into_owned(),
        );
        Self::new(&[program, subcommand.into()])
    }

    pub fn words(&self) -> Vec<&str> {
        std::iter::once(&self.program)
            .chain(&self.args)
            .map(String::as_str)
            .collect()
    }

    /// The folder that the command runs in.
    pub fn folder(&self) -> PathBuf {
        std::path::absolute(self.cwd.clone().unwrap_or_else(|| ".".into())).unwrap_or_default()
    }
}

impl Remote {
    /// A header that the user has given.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(given, _)| given.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    pub fn new(url: Url) -> Self {
        Self {
            url,
            headers: Vec::new(),
            transport: None,
            omits_event_stream: false,
            tls: Tls::default(),
            login: LoginOptions::default(),
        }
    }

    /// Reads a server's address.
    pub fn parse(url: &str) -> Result<Self, String> {
        match Url::parse(url.trim()) {
            Ok(url) if matches!(url.scheme(), "http" | "https" | "ws" | "wss") => {
                Ok(Self::new(url))
            }
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                Err("a URL begins with http://, https://, ws:// or wss://".into())
            }
            Err(error) => Err(format!("the URL cannot be read: {error}")),
        }
    }

    /// The URL as HTTP requests go to it: a WebSocket opens with one too.
    pub fn http_url(&self) -> Url {
        let mut url = self.url.clone();
        let _ = url.set_scheme(&self.url.scheme().replace("ws", "http"));
        url
    }
}

impl Target {
    /// The transport to try first.
    pub fn transport(&self) -> TransportKind {
        match self {
            Self::Command(_) => TransportKind::Stdio,
            Self::Session(_) => TransportKind::Session,
            Self::Remote(remote) if remote.url.scheme().starts_with("ws") => TransportKind::Ws,
            Self::Remote(remote) => remote.transport.unwrap_or(TransportKind::Http),
        }
    }

    /// What tells this server from others: its URL, or its command and folder. It may hold secrets.
    pub fn identity(&self) -> String {
        match self {
            Self::Command(launch) => format!("{self} in {}", launch.folder().display()),
            Self::Remote(remote) => remote.url.to_string(),
            Self::Session(kept) => kept.target.identity(),
        }
    }

    /// The same server on a process or connection of its own, in place of a session's.
    pub fn unshared(self) -> Self {
        match self {
            Self::Session(kept) => kept.own_target(),
            target => target,
        }
    }

    pub fn session(&self) -> Option<&KeptServer> {
        if let Self::Session(kept) = self {
            Some(kept)
        } else {
            None
        }
    }

    /// The variables of a command or the headers of a URL, with the key that files have for them.
    pub fn settings_mut(&mut self) -> Option<(&'static str, &mut Vec<(String, String)>)> {
        match self {
            Self::Command(launch) => Some(("env", &mut launch.env)),
            Self::Remote(remote) => Some(("headers", &mut remote.headers)),
            Self::Session(_) => None,
        }
    }

    /// Makes its paths absolute, so that it means the same in any folder.
    pub fn anchor(&mut self) {
        match self {
            Self::Command(launch) => launch.cwd = Some(launch.folder()),
            Self::Remote(remote) => {
                let tls = &mut remote.tls;
                let paths = [tls.ca.as_mut(), tls.certificate.as_mut(), tls.key.as_mut()];
                for path in paths.into_iter().chain(remote.login.files_mut()).flatten() {
                    if let Ok(absolute) = std::path::absolute(&path) {
                        *path = absolute;
                    }
                }
            }
            Self::Session(_) => {}
        }
    }

    pub fn remote(&self) -> Option<&Remote> {
        if let Self::Remote(remote) = self {
            Some(remote)
        } else {
            None
        }
    }

    /// Whether [`Target::facts`] leaves out nothing that connecting again would need.
    pub fn is_told_by_facts(&self) -> bool {
        match self {
            Self::Command(launch) => {
                launch.env.is_empty() && !launch.clean_env && launch.withheld.is_empty()
            }
            Self::Remote(remote) => **remote == Remote::new(remote.url.clone()),
            Self::Session(_) => false,
        }
    }

    pub fn from_facts(facts: Json<'_>) -> Option<Self> {
        let [command, cwd, url] = facts.pick(["command", "cwd", "url"]);
        let words: Vec<String> = command.items().filter_map(Json::as_string).collect();
        if words.is_empty() {
            return Remote::parse(&url.as_str()?).ok().map(Self::from);
        }
        Some(Self::Command(Launch {
            cwd: cwd.as_string().map(PathBuf::from),
            ..Launch::new(&words)
        }))
    }
}

impl From<Remote> for Target {
    fn from(remote: Remote) -> Self {
        Self::Remote(Box::new(remote))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(launch) => f.write_str(&crate::text::shell_line(launch.words())),
            Self::Remote(remote) => remote.url.fmt(f),
            Self::Session(kept) => kept.target.fmt(f),
        }
    }
}
