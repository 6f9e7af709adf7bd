//! The options that say which server to reach.

use std::collections::HashMap;
use std::path::PathBuf;

use clap::Args;

use super::login::LoginArgs;
use super::{Exit, Failure};
use crate::config::{Definition, Found, Input, Server, env_file, sessions};
use crate::store::Folders;
use crate::text;
use crate::transport::{Launch, Remote, Target, Tls, TransportKind};

#[derive(Clone, Debug, Default, Args)]
pub struct TargetArgs {
    /// A remote server
    #[arg(long, help_heading = "Server", conflicts_with_all = ["server", "config", "demo"])]
    pub url: Option<String>,
    /// A server from your config files
    #[arg(long, value_name = "NAME", help_heading = "Server")]
    server: Option<String>,
    /// Take the server from this config file
    #[arg(long, value_name = "FILE", help_heading = "Server")]
    config: Option<PathBuf>,
    /// The built-in demo server
    #[arg(long, help_heading = "Server", conflicts_with_all = ["server", "config"])]
    demo: bool,
    /// The server that `start` keeps under this name
    #[arg(long, value_name = "NAME", help_heading = "Server", value_parser = sessions::check_name)]
    #[arg(conflicts_with_all = ["url", "server", "config", "demo"])]
    session: Option<String>,
    /// Do not ask before starting a server that is disabled or meant for a sandbox, or putting a tool that may do harm under load
    #[arg(long, help_heading = "Server")]
    pub yes: bool,

    /// Set a variable for the server
    #[arg(short, long, value_name = "KEY=VALUE", help_heading = "Launching")]
    env: Vec<String>,
    /// Set the variables of a .env file
    #[arg(long, value_name = "FILE", help_heading = "Launching")]
    env_file: Vec<PathBuf>,
    /// Pass on only the variables that MCP hosts pass on
    #[arg(long, help_heading = "Launching")]
    clean_env: bool,
    /// Run the server in this folder
    #[arg(long, value_name = "DIR", help_heading = "Launching")]
    cwd: Option<PathBuf>,

    /// Send a header with every request
    #[arg(
        short = 'H',
        long,
        value_name = "NAME: VALUE",
        help_heading = "Dialling"
    )]
    header: Vec<String>,
    /// Use this transport instead of finding it
    #[arg(long, help_heading = "Dialling")]
    transport: Option<TransportKind>,
    /// Open no GET stream, for a server that takes one request at a time
    #[arg(long, help_heading = "Dialling")]
    no_event_stream: bool,
    /// Also trust the CAs in this PEM file
    #[arg(long, value_name = "FILE", help_heading = "Dialling")]
    cacert: Option<PathBuf>,
    /// A client certificate, in PEM
    #[arg(long, value_name = "FILE", help_heading = "Dialling")]
    cert: Option<PathBuf>,
    /// The client certificate's key, in PEM
    #[arg(
        long,
        value_name = "FILE",
        requires = "cert",
        help_heading = "Dialling"
    )]
    key: Option<PathBuf>,
    /// Do not check the server's certificate
    #[arg(long, help_heading = "Dialling")]
    insecure: bool,

    #[command(flatten)]
    login: LoginArgs,
    /// Open URLs with this command, and log in without being asked
    #[arg(long, value_name = "COMMAND", help_heading = "OAuth")]
    pub browser: Option<String>,
}

/// Which server the options name.
pub enum Choice {
    Given(Server),
    Defined(Definition),
    /// None, or only a file that has several.
    Open(Option<Found>),
}

impl TargetArgs {
    /// `words` are the command, if one was given. Config files are read only if the server is to
    /// come from them.
    pub fn choose(&self, words: &[String], folders: &Folders) -> Result<Choice, Failure> {
        let is_from_config = self.server.is_some() || self.config.is_some();
        let is_named = is_from_config || self.demo || self.url.is_some() || self.session.is_some();
        let server = match (words, &self.url) {
            ([word, ..], _) if is_named => {
                return Err(Exit::Usage.with(format!(
                    "two servers are given: one by an option, and the command {word}"
                )));
            }
            ([_, ..], _) => Server::unnamed(Target::Command(Launch::new(words))),
            (_, Some(url)) => Server::unnamed(
                Remote::parse(url)
                    .map_err(|problem| Exit::Usage.with(problem))?
                    .into(),
            ),
            _ if self.demo => Server::demo(),
            _ if let Some(name) = &self.session => sessions::find(folders, name)?,
            _ if !is_from_config => return Ok(Choice::Open(None)),
            _ => {
                let found = self
                    .config
                    .as_deref()
                    .map_or_else(|| Ok(Found::in_usual_places(folders)), Found::in_file)?;
                return match found.choose(self.server.as_deref()) {
                    Ok(definition) => Ok(Choice::Defined(definition.clone())),
                    Err(_) if self.server.is_none() => Ok(Choice::Open(Some(found))),
                    Err(candidates) => Err(Exit::Usage.with(candidates)),
                };
            }
        };
        self.adjust(server).map(Choice::Given)
    }

    /// The one server that a command needs. `ask` gets what a config entry leaves to the user, and
    /// gives None if nobody is there to answer.
    pub fn require(
        &self,
        words: &[String],
        folders: &Folders,
        ask: impl FnMut(&Input) -> Option<String>,
    ) -> Result<Server, Failure> {
        match self.choose(words, folders)? {
            Choice::Given(server) => Ok(server),
            Choice::Defined(definition) => self.defined_server(definition, ask),
            Choice::Open(Some(found)) => {
                Err(Exit::Usage.with(found.choose(None).err().unwrap_or_default()))
            }
            Choice::Open(None) => Err(Exit::Usage
                .with("no server is given; add -- COMMAND, --url URL, --server NAME, --session NAME or --demo")),
        }
    }

    fn defined_server(
        &self,
        definition: Definition,
        mut ask: impl FnMut(&Input) -> Option<String>,
    ) -> Result<Server, Failure> {
        if !self.yes
            && let Some(caution) = definition.caution()
        {
            confirm(&caution, &mut ask)?;
        }
        let mut answers = HashMap::new();
        for input in definition.inputs() {
            if let Some(answer) = ask(&input) {
                answers.insert(input.id, answer);
            }
        }
        let server = definition
            .server(&answers)
            .map_err(|problem| Exit::Local.with(problem))?;
        for warning in definition.warnings() {
            text::warn(&warning);
        }
        self.adjust(server)
    }

    /// Applies the launching or dialling options to a server, over whatever its config says.
    pub fn adjust(&self, mut server: Server) -> Result<Server, Failure> {
        let misplaced = |options: &str, kind: &str| {
            Err(Exit::Usage.with(format!("{options} for a server that is {kind}")))
        };
        match &mut server.target {
            Target::Command(_)
                if !self.header.is_empty()
                    || self
                        .transport
                        .is_some_and(|kind| kind != TransportKind::Stdio) =>
            {
                return misplaced("--header and --transport are", "reached by --url");
            }
            Target::Remote(_)
                if !self.env.is_empty()
                    || !self.env_file.is_empty()
                    || self.transport == Some(TransportKind::Stdio) =>
            {
                return misplaced(
                    "--env, --env-file and --transport stdio are",
                    "started by a command",
                );
            }
            Target::Command(launch) => self.adjust_launch(launch)?,
            Target::Remote(remote) => self.adjust_remote(remote)?,
            Target::Session(_) if self.changes_target() => {
                return Err(Exit::Usage.with(
                    "a session's variables, folder, headers, certificates and login are those that start was given",
                ));
            }
            Target::Session(_) => {}
        }
        Ok(server)
    }

    /// A warning if some options mean nothing for this kind of server.
    pub fn unused_for(&self, target: &Target) -> Option<&'static str> {
        match target {
            Target::Command(_) if self.has_dialling() => Some(
                "the options for dialling and OAuth do nothing for a server that is started by a command",
            ),
            Target::Remote(_) if self.has_launching() => {
                Some("--cwd and --clean-env do nothing for a server that is reached by --url")
            }
            _ => None,
        }
    }

    fn changes_target(&self) -> bool {
        self.has_launching() || self.has_dialling() || self.transport.is_some()
    }

    fn has_launching(&self) -> bool {
        !self.env.is_empty() || !self.env_file.is_empty() || self.clean_env || self.cwd.is_some()
    }

    fn has_dialling(&self) -> bool {
        !self.header.is_empty()
            || self.no_event_stream
            || self.tls() != Tls::default()
            || self.login.is_given()
    }

    fn adjust_launch(&self, launch: &mut Launch) -> Result<(), Failure> {
        for file in &self.env_file {
            launch.env.extend(env_file::read(file)?);
        }
        for pair in &self.env {
            let (name, value) = pair
                .split_once('=')
                .filter(|(name, _)| !name.is_empty())
                .ok_or_else(|| Exit::Usage.with("--env takes KEY=VALUE"))?;
            launch.env.push((name.to_owned(), value.to_owned()));
        }
        launch.clean_env |= self.clean_env;
        launch.cwd = self.cwd.clone().or(launch.cwd.take());
        Ok(())
    }

    fn adjust_remote(&self, remote: &mut Remote) -> Result<(), Failure> {
        let headers: Vec<_> = self
            .header
            .iter()
            .map(|line| header(line))
            .collect::<Result<_, _>>()?;
        remote.headers.retain(|(name, _)| {
            !headers
                .iter()
                .any(|(given, _)| given.eq_ignore_ascii_case(name))
        });
        remote.headers.extend(headers);
        remote.transport = self.transport.or(remote.transport);
        remote.omits_event_stream |= self.no_event_stream;
        remote.tls = self.tls();
        self.login.adjust(&mut remote.login);
        Ok(())
    }

    fn tls(&self) -> Tls {
        Tls {
            ca: self.cacert.clone(),
            certificate: self.cert.clone(),
            key: self.key.clone(),
            insecure: self.insecure,
        }
    }
}

/// Only a process of our own can be restarted behind a caller's back.
pub fn check_watch(paths: &[PathBuf], target: &Target) -> Result<(), Failure> {
    if paths.is_empty() || matches!(target, Target::Command(_)) {
        return Ok(());
    }
    Err(Exit::Usage.with("--watch is for a server that is started by a command"))
}

fn confirm(caution: &str, ask: impl FnOnce(&Input) -> Option<String>) -> Result<(), Failure> {
    let question = Input {
        id: String::new(),
        description: format!("{caution}. Start it anyway? [y/N]"),
        default: String::new(),
        is_password: false,
    };
    if ask(&question).is_some_and(|answer| text::is_yes(&answer)) {
        return Ok(());
    }
    Err(Exit::Usage.with(format!(
        "not started: {caution}\npass --yes to start it anyway"
    )))
}

/// Reads `Name: value`. The error does not quote it, since it may hold a secret.
fn header(line: &str) -> Result<(String, String), Failure> {
    if let Some((name, value)) = line.split_once(':')
        && http::HeaderName::try_from(name.trim()).is_ok()
        && http::HeaderValue::try_from(value.trim()).is_ok()
    {
        return Ok((name.trim().to_owned(), value.trim().to_owned()));
    }
    Err(Exit::Usage.with("--header takes 'Name: value', on one line"))
}
