//! The commands that connect to no server.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use clap::CommandFactory;

use super::{Done, Printer};
use crate::args::{Cli, Exit};
use crate::config::{Found, Server, sessions};
use crate::json::JsonBuf;
use crate::json::object;
use crate::server::{Demo, Replay, Service, serve_http, serve_stdio};
use crate::store::{FileError, Folders, recent};
use crate::text;
use crate::transport::{Target, listener};

pub(super) async fn servers(config: Option<&Path>, printer: &Printer) -> Done {
    let known = known_servers(config)?;
    if printer.wants_json() {
        let servers: Vec<_> = known.iter().map(Known::json).collect();
        printer.json(object! { "servers" => servers }.view()).await
    } else {
        let rows: Vec<_> = known.iter().map(Known::row).collect();
        printer.table(&rows, false)
    }
}

/// A server that can be named or picked.
struct Known {
    name: String,
    source: String,
    target: String,
    /// Why it is not started unasked.
    marks: Vec<&'static str>,
}

impl Known {
    fn new(name: &str, source: &str, target: String) -> Self {
        Self {
            name: name.into(),
            source: source.into(),
            target,
            marks: Vec::new(),
        }
    }

    fn row(&self) -> Vec<String> {
        let mut target = self.target.clone();
        if !self.marks.is_empty() {
            target += &format!("  ({})", self.marks.join(", "));
        }
        vec![self.name.clone(), self.source.clone(), target]
    }

    fn json(&self) -> JsonBuf {
        object! {
            "name" => self.name,
            "source" => self.source,
            "target" => self.target,
            "marks" => self.marks,
        }
    }
}

fn known_servers(config: Option<&Path>) -> Result<Vec<Known>, FileError> {
    let folders = Folders::of_user()?;
    let mut found = config.map_or_else(|| Ok(Found::in_usual_places(&folders)), Found::in_file)?;
    let mut known = Vec::new();
    if config.is_none() {
        for Server { name, target, .. } in sessions::all(&folders) {
            known.push(Known::new(
                &name.unwrap_or_default(),
                "session",
                target.label(),
            ));
        }
    }
    for server in &found.servers {
        match server.summary() {
            Ok(summary) => known.push(Known {
                marks: server.marks(),
                ..Known::new(&server.name, &server.source(), summary)
            }),
            Err(problem) => text::say(&format!("warning: {problem}")),
        }
    }
    if config.is_none() {
        match recent::load(&folders) {
            Ok(recent) => {
                let targets = recent
                    .iter()
                    .filter_map(|facts| Target::from_facts(facts.view()));
                known.extend(targets.map(|target| Known::new("-", "recent", target.label())));
            }
            Err(problem) => found.problems.push(problem),
        }
        known.push(Known::new("demo", "built in", "mcp-tui --demo".into()));
    }
    for problem in &found.problems {
        text::say(&format!("warning: {problem}"));
    }
    Ok(known)
}

pub(super) async fn serve(recording: Option<&Path>, address: Option<SocketAddr>) -> Done {
    let service: Arc<dyn Service> = match recording {
        Some(path) => Arc::new(Replay::load(path)?),
        None => Arc::new(Demo::default()),
    };
    let Some(address) = address else {
        return Ok(serve_stdio(service).await?);
    };
    let socket = listener::bind(address)
        .await
        .map_err(|error| Exit::Local.with(format!("cannot listen at {address}: {error}")))?;
    text::say(&format!("serving at http://{}/mcp", socket.local_addr()?));
    match serve_http(service, socket).await {}
}

pub(super) fn completions(shell: clap_complete::Shell) -> Done {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "mcp-tui", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub(super) fn guide() -> Done {
    Ok(io::stdout().write_all(include_bytes!("guide.md"))?)
}

/// One page, with a section for each command's own arguments.
pub(super) fn man() -> Done {
    let (mut grammar, mut page) = (Cli::command(), Vec::new());
    grammar.build();
    let whole = clap_mangen::Man::new(grammar.clone());
    for section in [
        clap_mangen::Man::render_title,
        clap_mangen::Man::render_name_section,
        clap_mangen::Man::render_synopsis_section,
        clap_mangen::Man::render_options_section,
    ] {
        section(&whole, &mut page)?;
    }
    writeln!(page, ".SH COMMANDS")?;
    let is_listed =
        |command: &&clap::Command| !command.is_hide_set() && command.get_name() != "help";
    let is_shared = |argument: &clap::Arg| {
        grammar
            .get_arguments()
            .any(|shared| shared.get_id() == argument.get_id())
    };
    for command in grammar.get_subcommands().filter(is_listed) {
        writeln!(
            page,
            ".SS {}\n{}",
            command.get_name(),
            roff(command.get_about())
        )?;
        for argument in command
            .get_arguments()
            .filter(|argument| !is_shared(argument))
        {
            writeln!(
                page,
                ".TP\n\\fB{}\\fR\n{}",
                roff(Some(argument)),
                roff(argument.get_help())
            )?;
        }
    }
    whole.render_extra_section(&mut page)?;
    Ok(io::stdout().write_all(&page)?)
}

fn roff(text: Option<impl ToString>) -> String {
    let text = text.map(|text| text.to_string()).unwrap_or_default();
    text.replace('\\', "\\e").replace('-', "\\-")
}
