//! How the client presents itself and answers.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use strum::VariantArray;

use crate::hosts::{Profile, profile};
use crate::json::{Encode, JsonBuf, Object, object};
use crate::protocol::{LogLevel, Revision, meta};
use crate::store::Folders;
use crate::text;
use crate::transport::{Target, address};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProtocolChoice {
    #[default]
    Auto,
    /// Open with this revision, and do not probe.
    Only(Revision),
}

impl FromStr for ProtocolChoice {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let names = || {
            Revision::VARIANTS
                .iter()
                .map(|revision| revision.name())
                .collect::<Vec<_>>()
                .join(", ")
        };
        match word {
            "auto" => Ok(Self::Auto),
            "legacy" => Ok(Self::Only(Revision::NEWEST_LEGACY)),
            "modern" => Ok(Self::Only(Revision::MODERN)),
            _ => word
                .parse()
                .map(Self::Only)
                .map_err(|_| format!("expected auto, legacy, modern or one of {}", names())),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Capability {
    Roots,
    Sampling,
    #[value(name = "sampling.tools")]
    SamplingTools,
    Elicitation,
    #[value(name = "elicitation.form")]
    ElicitationForm,
    #[value(name = "elicitation.url")]
    ElicitationUrl,
    Tasks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ElicitPolicy {
    /// Ask the person; without a terminal, decline
    #[default]
    Ask,
    /// Accept with the defaults
    Accept,
    /// Decline
    Decline,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    pub path: PathBuf,
    uri: String,
}

impl Root {
    pub fn new(path: &Path) -> Result<Self, String> {
        let path = std::path::absolute(path)
            .ok()
            .filter(|path| path.exists())
            .ok_or_else(|| format!("there is no {}", text::path(path)))?;
        let uri = url::Url::from_file_path(&path)
            .map_err(|()| format!("{} has no file URL", text::path(&path)))?;
        Ok(Self {
            path,
            uri: uri.into(),
        })
    }
}

impl Encode for Root {
    fn encode(&self, out: &mut Vec<u8>) {
        let name = self.path.file_name().map(|name| name.to_string_lossy());
        object! { "uri" => self.uri, "name" => name }.encode(out);
    }
}

/// The options that can be changed for one server while it is open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manner {
    pub protocol: ProtocolChoice,
    pub without: Vec<Capability>,
    pub roots: Vec<Root>,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub protocol: ProtocolChoice,
    /// Spare a server the era probe if an earlier run found that it takes it badly.
    pub recalls_probes: bool,
    /// The client to connect as.
    pub profile: Option<Arc<Profile>>,
    pub client_name: Option<String>,
    pub client_version: Option<String>,
    pub roots: Vec<Root>,
    pub log_level: LogLevel,
    /// Members for the `_meta` of every request.
    pub meta: JsonBuf,
    pub without: Vec<Capability>,
    pub elicit: ElicitPolicy,
    pub sampling_command: Vec<String>,
    /// A screen is attached: keep the lists current, and redial.
    pub live: bool,
    /// Declare what only the screen can answer, even without one.
    pub declares_all: bool,
    /// Hear of list changes even without a screen.
    pub listening: bool,
    /// Redial for the sake of a subscription to an event.
    pub follows_events: bool,
    /// The public address that leads to our receiver of webhooks, and that receiver's port.
    pub webhook_url: Option<String>,
    pub webhook_port: Option<u16>,
    /// A person can answer questions.
    pub attended: bool,
    /// The command that opens a login's URL unasked.
    pub browser: Option<String>,
    /// Log in anew, whatever is stored.
    pub fresh_login: bool,
    /// False where nobody reads the frames, so that they cost nothing.
    pub logs_traffic: bool,
    /// How long a process has to leave after its input closes.
    pub exit_grace: Duration,
    /// Paths whose changes restart the server.
    pub watch: Vec<PathBuf>,
    /// Files that mcp-tui itself writes, which restart nothing.
    pub unwatched: Vec<PathBuf>,
    pub folders: Folders,
}

impl Options {
    pub fn new(folders: Folders) -> Self {
        Self {
            protocol: ProtocolChoice::Auto,
            recalls_probes: true,
            profile: None,
            client_name: None,
            client_version: None,
            roots: Vec::new(),
            log_level: LogLevel::Debug,
            meta: JsonBuf::default(),
            without: Vec::new(),
            elicit: ElicitPolicy::Ask,
            sampling_command: Vec::new(),
            live: false,
            declares_all: false,
            listening: false,
            follows_events: false,
            webhook_url: None,
            webhook_port: None,
            attended: false,
            browser: None,
            fresh_login: false,
            logs_traffic: true,
            exit_grace: Duration::from_millis(150),
            watch: Vec::new(),
            unwatched: Vec::new(),
            folders,
        }
    }

    pub fn manner(&self) -> Manner {
        Manner {
            protocol: self.protocol,
            without: self.without.clone(),
            roots: self.roots.clone(),
        }
    }

    pub fn in_manner(&self, manner: Manner) -> Self {
        Self {
            protocol: manner.protocol,
            without: manner.without,
            roots: manner.roots,
            ..self.clone()
        }
    }

    /// The roots for a server: those of `--root`, or else those of its config entry.
    pub fn roots_or(&self, of_entry: &[PathBuf]) -> Vec<Root> {
        if !self.roots.is_empty() {
            return self.roots.clone();
        }
        of_entry
            .iter()
            .filter_map(|path| Root::new(path).ok())
            .collect()
    }

    /// Whether the connection is kept up, to hear what the server announces.
    pub(super) fn stays(&self) -> bool {
        self.live || self.listening || self.follows_events
    }

    /// Whether the user is taken to be at work on this server: it is on this machine, or watched.
    pub fn is_developing(&self, target: &Target) -> bool {
        let is_here = target
            .remote()
            .is_none_or(|remote| address::is_loopback(&remote.url));
        is_here || !self.watch.is_empty()
    }

    /// Whether the client declares a capability, which a command does only if it can honour it.
    pub fn declares(&self, capability: Capability) -> bool {
        use Capability::*;
        if let Some(declared) = self.declared_by_profile() {
            let modes = declared.get("elicitation");
            let member = match capability {
                Roots => declared.get("roots"),
                Sampling => declared.get("sampling"),
                SamplingTools => declared.get("sampling").get("tools"),
                Elicitation | ElicitationForm => modes,
                ElicitationUrl => modes.get("url"),
                Tasks => declared.get("extensions").get(meta::TASKS_EXTENSION),
            };
            return member.exists();
        }
        let declares_all = self.live || self.declares_all;
        !self.without.contains(&capability)
            && match capability {
                Roots => declares_all || !self.roots.is_empty(),
                Sampling => declares_all || !self.sampling_command.is_empty(),
                SamplingTools => self.declares(Sampling),
                ElicitationForm | ElicitationUrl => !self.without.contains(&Elicitation),
                Elicitation => self.declares(ElicitationForm) || self.declares(ElicitationUrl),
                Tasks => true,
            }
    }

    pub(super) fn capabilities(&self, revision: Revision) -> JsonBuf {
        use Capability::*;
        if let Some(declared) = self.declared_by_profile() {
            return declared;
        }
        let since = |first: Revision, capability: Capability| {
            revision >= first && self.declares(capability)
        };
        let flag = |first: Revision, capability: Capability| {
            since(first, capability).then(Object::default)
        };
        let list_changed = if revision.is_modern() {
            None
        } else {
            Some(true)
        };
        let roots = object! { "listChanged" => list_changed };
        let sampling = object! { "tools" => flag(Revision::Nov2025, SamplingTools) };
        let elicitation = object! {
            "form" => flag(Revision::Nov2025, ElicitationForm),
            "url" => flag(Revision::Nov2025, ElicitationUrl),
        };
        let extensions = object! { meta::TASKS_EXTENSION => Object::default() };
        object! {
            "roots" => self.declares(Roots).then_some(roots),
            "sampling" => self.declares(Sampling).then_some(sampling),
            "elicitation" => since(Revision::Jun2025, Elicitation).then_some(elicitation),
            "extensions" => since(Revision::MODERN, Tasks).then_some(extensions),
        }
    }

    pub(super) fn client_info(&self) -> JsonBuf {
        let own = match self.imitated() {
            Some(connection) => connection.client.to_json(),
            None => {
                object! { "name" => env!("CARGO_PKG_NAME"), "version" => env!("CARGO_PKG_VERSION") }
            }
        };
        let given = object! { "name" => self.client_name, "version" => self.client_version };
        Object::merge(own.view(), given.view()).to_json()
    }

    /// How the client that is to be imitated connects.
    pub fn imitated(&self) -> Option<&profile::Connection> {
        self.profile.as_ref()?.connection.as_ref()
    }

    fn declared_by_profile(&self) -> Option<JsonBuf> {
        Some(self.imitated()?.capabilities.to_json())
    }
}
