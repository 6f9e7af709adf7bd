//! `servers`: those that can be named or picked.

use std::path::Path;

use super::{Done, Printer};
use crate::config::{Found, Server, sessions};
use crate::json::{JsonBuf, object};
use crate::store::{FileError, Folders, recent};
use crate::text;
use crate::transport::Target;

pub(super) async fn run(config: Option<&Path>, printer: &Printer) -> Done {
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
            Err(problem) => text::warn(&problem.to_string()),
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
        text::warn(&problem.to_string());
    }
    Ok(known)
}
