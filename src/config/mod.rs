//! Server definitions from the config files of MCP clients, and mcp-tui's own settings.

mod client;
mod definition;
mod dialect;
mod entry;
pub mod env_file;
mod expansion;
mod extras;
mod file;
mod foreign;
mod gemini;
mod guard;
mod inheritance;
mod login;
mod opencode;
pub mod own_servers;
mod places;
pub mod profiles;
mod registry;
mod server;
pub mod sessions;
mod settings;
mod variables;

use std::path::Path;

pub use definition::{Definition, Input};
pub use extras::{Extras, Timeouts};
pub use inheritance::start_as;
pub use server::Server;
pub use settings::{Images, Settings};

use self::client::Client;
use crate::store::{FileError, Folders};
use crate::text;

/// The servers of some config files, and what is wrong with those files.
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub servers: Vec<Definition>,
    pub problems: Vec<FileError>,
}

impl Found {
    /// Reads every client's usual files. It starts nothing.
    pub fn in_usual_places(folders: &Folders) -> Self {
        let mut found = Self::default();
        for (client, path) in places::usual(folders)
            .into_iter()
            .filter(|(_, path)| path.is_file())
        {
            match dialect::read(&path, Some(client)) {
                Ok(servers) => found.servers.extend(servers),
                Err(problem) => found.problems.push(problem),
            }
        }
        found.servers = opencode::merge(found.servers);
        found
    }

    pub fn in_file(path: &Path) -> Result<Self, FileError> {
        match dialect::read(path, None)? {
            servers if servers.is_empty() => Err(FileError::reading(
                path,
                "it defines no server under mcpServers, servers, context_servers, mcp_servers or \
                 mcp, nor at its top",
            )),
            servers => Ok(Self {
                servers,
                problems: Vec::new(),
            }),
        }
    }

    /// The one server with this name, or with no name the only one. The error lists the candidates.
    pub fn choose(&self, name: Option<&str>) -> Result<&Definition, String> {
        let named: Vec<&Definition> = self
            .servers
            .iter()
            .filter(|server| name.is_none_or(|name| server.name == name))
            .collect();
        let problem = match (&named[..], name) {
            // The same server is often copied from one client's file to another's.
            ([first, rest @ ..], _) if rest.iter().all(|other| other.is_same_as(first)) => {
                return Ok(first);
            }
            ([], _) => {
                let name = name.unwrap_or_default();
                let names = self.servers.iter().map(|server| server.name.as_str());
                let problem = format!("no server is named {name}{}", text::suggestion(name, names));
                return Err(self.with_candidates(problem, &self.servers));
            }
            ([first, .., last], Some(name)) if first.file.path == last.file.path => {
                format!("{name} is defined twice in one file")
            }
            (_, Some(name)) => {
                format!("several servers are named {name}; choose the file with --config")
            }
            (_, None) => "there are several servers; choose one with --server NAME".to_owned(),
        };
        Err(self.with_candidates(problem, named))
    }

    fn with_candidates<'a>(
        &self,
        mut message: String,
        candidates: impl IntoIterator<Item = &'a Definition>,
    ) -> String {
        for server in candidates {
            message += &format!("\n  {}  ({})", server.name, server.source());
        }
        for problem in &self.problems {
            message += &format!("\n{problem}");
        }
        message
    }
}
