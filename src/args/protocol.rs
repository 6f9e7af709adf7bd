//! The options that say how to speak to a server.

use std::path::Path;
use std::sync::Arc;

use clap::Args;

use super::{Exit, Failure, TargetArgs};
use crate::client::{Capability, ElicitPolicy, Options, ProtocolChoice, Root};
use crate::config::profiles;
use crate::hosts::Profile;
use crate::json::{self, Encode, Json, JsonBuf, Object};
use crate::protocol::LogLevel;
use crate::store::Folders;
use crate::text;
use crate::transport::ExactUrl;

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Protocol")]
pub struct ProtocolArgs {
    /// Connect as this client does, and show what it gives its model: claude-code, codex, gemini-cli, copilot-cli and others
    #[arg(long = "as", value_name = "CLIENT", conflicts_with_all = ["protocol", "without"])]
    client: Option<String>,
    /// auto, legacy, modern, or a revision such as 2025-06-18
    #[arg(long, value_name = "REVISION", default_value = "auto")]
    protocol: ProtocolChoice,
    /// Offer this folder as a root
    #[arg(long, value_name = "DIR", value_parser = |path: &str| Root::new(Path::new(path)))]
    root: Vec<Root>,
    /// The least severe log messages to ask for
    #[arg(long, value_name = "LEVEL", default_value = "debug")]
    log_level: LogLevel,
    /// Add to the _meta of every request
    #[arg(long, value_name = "KEY=JSON", value_parser = meta_member)]
    meta: Vec<(String, JsonBuf)>,
    /// The name that the client gives
    #[arg(long, value_name = "NAME")]
    client_name: Option<String>,
    /// The version that the client gives
    #[arg(long, value_name = "VERSION")]
    client_version: Option<String>,
    /// Withhold a capability, to see how the server treats a poorer client
    #[arg(long, value_name = "CAPABILITY", value_delimiter = ',')]
    without: Vec<Capability>,
    /// How to answer an elicitation
    #[arg(
        long,
        value_name = "HOW",
        default_value = "ask",
        help_heading = "Answering"
    )]
    elicit: ElicitPolicy,
    /// Answer sampling with this command: it reads the request as JSON, and prints text or a result
    #[arg(long, value_name = "COMMAND", help_heading = "Answering")]
    sampling_command: Option<String>,
    /// Have events delivered to this public address, of a tunnel that leads to --webhook-port
    #[arg(long, value_name = "URL", help_heading = "Answering")]
    webhook_url: Option<ExactUrl>,
    /// Receive webhooks at this port of 127.0.0.1 [default: 6280 with --webhook-url, else a free one]
    #[arg(long, value_name = "PORT", help_heading = "Answering")]
    webhook_port: Option<u16>,
}

impl ProtocolArgs {
    pub fn shapes_handshake(&self) -> bool {
        !self.root.is_empty() || !self.without.is_empty()
    }

    pub fn options(&self, target: &TargetArgs, folders: Folders) -> Result<Options, Failure> {
        let profile = self
            .client
            .as_deref()
            .map(|id| profile(id, &folders))
            .transpose()?;
        let defaults = Options::new(folders);
        let sampling_command = self
            .sampling_command
            .as_deref()
            .map(text::command_words)
            .transpose();
        Ok(Options {
            protocol: self.protocol,
            profile,
            client_name: self.client_name.clone(),
            client_version: self.client_version.clone(),
            roots: self.root.clone(),
            log_level: self.log_level,
            meta: self.meta.iter().cloned().collect::<Object>().to_json(),
            without: self.without.clone(),
            elicit: self.elicit,
            sampling_command: sampling_command
                .map_err(|error| Exit::Usage.with(format!("--sampling-command: {error}")))?
                .unwrap_or_default(),
            webhook_url: self.webhook_url.as_ref().map(ExactUrl::to_string),
            webhook_port: self.webhook_port,
            browser: target.browser.clone(),
            ..defaults
        })
    }
}

fn profile(id: &str, folders: &Folders) -> Result<Arc<Profile>, Failure> {
    let ids = profiles::ids(folders);
    if !ids.iter().any(|known| known == id) {
        let suggestion = text::suggestion(id, ids.iter().map(String::as_str));
        let known = ids.join(", ");
        return Err(Exit::Usage.with(format!(
            "--as: there is no client {id}{suggestion}\nthere are: {known}"
        )));
    }
    Ok(profiles::load(folders, id)?)
}

/// A value that is not JSON, and does not look as if it meant to be, is a string.
fn meta_member(pair: &str) -> Result<(String, JsonBuf), String> {
    let (key, value) = pair.split_once('=').ok_or("expected KEY=JSON")?;
    match Json::parse(value.as_bytes()) {
        Ok(json) => Ok((key.to_owned(), json::compact(json))),
        Err(error) if value.starts_with(['{', '[', '"']) => Err(error.to_string()),
        Err(_) => Ok((key.to_owned(), value.to_json())),
    }
}
