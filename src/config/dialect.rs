//! Finding the server entries in any client's file.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use jsonc_parser::ParseOptions;
use jsonc_parser::ast::Value;

use super::file::{ConfigFile, projects_around};
use super::{Client, Definition, foreign, opencode, registry};
use crate::json::{Encode, Json, JsonBuf, Kind, Object};
use crate::store::{self, FileError};

/// The entries of a file. `found_for` is the client whose usual place it is in.
pub(super) fn read(path: &Path, found_for: Option<Client>) -> Result<Vec<Definition>, FileError> {
    if let Some(problem) = foreign::by_extension(path) {
        return Err(FileError::reading(path, problem));
    }
    let source = store::read(path)?;
    let mut json = parse(path, &source).map_err(|problem| FileError::reading(path, problem))?;
    let mut client = found_for;
    if found_for.is_none() {
        if let Some(problem) = foreign::by_contents(path, json.view()) {
            return Err(FileError::reading(path, problem));
        }
        if let Some(translated) = registry::translate(json.view()) {
            json = translated;
            client = Some(Client::Registry);
        }
    }
    let file = Arc::new(ConfigFile::new(path, found_for, source, json));
    let define = |section: &str, name: Json<'_>, entry: Json<'_>| Definition {
        name: name.text().into(),
        client: client.unwrap_or_else(|| Client::of_file(&file.path, section)),
        file: file.clone(),
        section: section.into(),
        entry: entry.to_buf(),
    };
    let here = std::env::current_dir().unwrap_or_default();
    let mut tops = projects_around(file.json.view(), &here);
    tops.extend([file.json.view(), file.json.get("mcp")]);

    let mut definitions: Vec<Definition> = Vec::new();
    for top in tops {
        // The nearest project's entry hides the others of its name.
        let taken: HashSet<String> = definitions.iter().map(|other| other.name.clone()).collect();
        for [section, name, entry] in entries_of(top) {
            if !taken.contains(&*name.text()) {
                definitions.push(define(&section.text(), name, entry));
            }
        }
    }
    if matches!(found_for, None | Some(Client::Opencode)) {
        let entries = opencode::entries(file.json.get("mcp"), found_for.is_some());
        definitions.extend(entries.map(|(name, entry)| define("mcp", name, entry)));
    }
    // Elsewhere a `url` is as likely that of a package's author or repository.
    let may_be_bare = path.to_string_lossy().ends_with("mcp.json")
        || (found_for.is_none() && holds_only_entries(file.json.view()));
    if may_be_bare && definitions.is_empty() {
        let entries = bare_entries(file.json.view());
        definitions.extend(entries.map(|(name, entry)| define("", name, entry)));
    }
    Ok(definitions)
}

fn holds_only_entries(object: Json<'_>) -> bool {
    bare_entries(object).count() == object.members().count()
}

/// The members that are server entries, of an object that may hold other settings too.
fn bare_entries(object: Json<'_>) -> impl Iterator<Item = (Json<'_>, Json<'_>)> {
    object.members().filter(|(_, entry)| says_where(*entry))
}

/// Whether an entry has a command or a URL.
pub(super) fn says_where(entry: Json<'_>) -> bool {
    let ways = entry.pick(["command", "url", "httpUrl", "serverUrl"]);
    ways.iter()
        .any(|way| matches!(way.kind(), Kind::String | Kind::Array))
}

fn parse(path: &Path, source: &str) -> Result<JsonBuf, String> {
    let extension = path.extension().unwrap_or_default();
    if source.trim_start().starts_with("```") {
        Err("it begins with a Markdown code fence, which must go".into())
    } else if extension.eq_ignore_ascii_case("toml") {
        from_toml(source)
    } else {
        from_jsonc(source)
    }
}

/// The section, name and value of each server entry in an object.
fn entries_of(top: Json<'_>) -> impl Iterator<Item = [Json<'_>; 3]> {
    const SECTIONS: [&str; 4] = ["mcpServers", "servers", "context_servers", "mcp_servers"];
    let sections = top
        .members()
        .filter(|(key, _)| SECTIONS.iter().any(|section| key.is(section)));
    let entries = sections.flat_map(|(section, servers)| {
        servers
            .members()
            .map(move |(name, entry)| [section, name, entry])
    });
    // Zed's extensions have only settings, and no command.
    entries.filter(|[section, _, entry]| {
        !section.is("context_servers")
            || entry
                .pick(["command", "url"])
                .iter()
                .any(|way| way.exists())
    })
}

pub(super) fn line_of(source: &str, section: &str, name: &str) -> usize {
    let start = source.find(section).unwrap_or(0);
    let is_key = |&(at, _): &(usize, &str)| {
        source[..at].ends_with(['"', '.', '\n'])
            && source[at + name.len()..]
                .trim_start_matches(['"', ' '])
                .starts_with([':', ']', '='])
    };
    let at = source
        .match_indices(name)
        .filter(|(at, _)| *at > start)
        .find(is_key)
        .map_or(start, |(at, _)| at);
    source[..at].matches('\n').count() + 1
}

/// Parses TOML. Its error does not quote the line, which may hold a secret.
pub(super) fn parse_toml<T: serde::de::DeserializeOwned>(source: &str) -> Result<T, String> {
    toml::from_str(source).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| source.get(..span.start))
            .map_or(1, |before| before.matches('\n').count() + 1);
        format!("{} on line {line}", error.message())
    })
}

fn from_toml(source: &str) -> Result<JsonBuf, String> {
    let json = serde_json::to_string(&parse_toml::<toml::Table>(source)?)
        .map_err(|error| error.to_string())?;
    JsonBuf::parse(json).map_err(|error| error.to_string())
}

/// A missing comma or quote is a slip whose meaning cannot be known.
pub(super) fn jsonc_options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        ..ParseOptions::default()
    }
}

pub(super) fn from_jsonc(source: &str) -> Result<JsonBuf, String> {
    // Claude Code's file holds prompts that were cut inside an emoji, which only our own parser
    // takes.
    if let Ok(json) = Json::parse(source.as_bytes()) {
        return Ok(crate::json::compact(json));
    }
    let parsed = jsonc_parser::parse_to_ast(source, &Default::default(), &jsonc_options())
        .map_err(|error| error.to_string())?;
    Ok(parsed.value.as_ref().map(plain).unwrap_or_default())
}

/// The value without its comments. Numbers keep their spelling.
fn plain(value: &Value<'_>) -> JsonBuf {
    match value {
        Value::StringLit(string) => string.value.to_json(),
        Value::NumberLit(number) => Json::checked(number.value.as_bytes()).to_buf(),
        Value::BooleanLit(boolean) => boolean.value.to_json(),
        Value::NullKeyword(_) => Json::checked(b"null").to_buf(),
        Value::Array(array) => array
            .elements
            .iter()
            .map(plain)
            .collect::<Vec<_>>()
            .to_json(),
        Value::Object(object) => object
            .properties
            .iter()
            .map(|member| (member.name.as_str(), plain(&member.value)))
            .collect::<Object>()
            .to_json(),
    }
}
