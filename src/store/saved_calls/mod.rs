//! Named calls with expectations, in a file that belongs in a server's repository.

mod call;
mod snapshots;
mod variables;

use std::collections::HashSet;
use std::path::Path;

pub use self::call::{Expectation, SavedCall};
use self::call::{only_keys, typed};
pub use self::snapshots::Snapshots;
pub use self::variables::{Captured, Unresolved, name_secrets, resolve};
use super::{FileError, Folders, lock, masked_facts, read_up_to_version, replace};
use crate::json::{self, Json, JsonBuf, Kind, object};

pub const DEFAULT_FILE: &str = "mcp-calls.json";

/// The format version of a file whose calls pass values on, or that has other keys of that kind.
const FLOWS: i64 = 2;
const FLOW_KEYS_OF_SERVER: [&str; 3] = ["env", "headers", "protocol"];

#[derive(Clone, Debug, Default)]
pub struct SavedCalls {
    /// The server that the calls were saved from: a target's facts, with its `env` or `headers`, and its `protocol`.
    pub server: JsonBuf,
    pub calls: Vec<SavedCall>,
}

impl SavedCalls {
    /// Why a bare `test` would not reach the server that calls were just saved from.
    pub fn doubt_about(&self, server: &JsonBuf) -> Option<&'static str> {
        let differs = |key: &&str| !self.server.get(key).same_as(server.get(key));
        if !self.server.view().exists() {
            Some("it names no server, so give test one")
        } else if server.view().exists() && ["command", "url", "protocol"].iter().any(differs) {
            Some("but it names another server or revision, which test will use")
        } else {
            None
        }
    }
}

/// A change to the file. A call is named by all that it was, since the file may have been edited.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Adds a call, in place of one with the same name.
    Put(SavedCall),
    /// Adds calls at the end, each with a number after its name if that is taken.
    Append(Vec<SavedCall>),
    Replace(SavedCall, Box<SavedCall>),
    Remove(SavedCall),
    /// Moves a call by this many places.
    Move(SavedCall, isize),
}

/// Reads the file, or nothing if there is none.
pub fn load(path: &Path) -> Result<SavedCalls, FileError> {
    let file = read_up_to_version(path, FLOWS)?;
    parse(file.view()).map_err(|problem| FileError::reading(path, problem))
}

fn parse(file: Json<'_>) -> Result<SavedCalls, String> {
    only_keys(file, &["version", "server", "calls"])?;
    let has_flows = file.get("version").as_i64() == Some(FLOWS);
    let server = file.get("server");
    check_server(server, has_flows).map_err(|problem| format!("server: {problem}"))?;
    let mut calls = Vec::new();
    let mut with_snapshots = HashSet::new();
    for (json, number) in typed(file, "calls", Kind::Array)?.items().zip(1..) {
        let call = SavedCall::read(json, has_flows)
            .map_err(|problem| format!("call {number}: {problem}"))?;
        if call.expect.snapshot.is_some() && !with_snapshots.insert(call.name.clone()) {
            return Err(format!(
                "call {number}: a snapshot goes by its call's name, and {} is taken",
                call.name
            ));
        }
        calls.push(call);
    }
    Ok(SavedCalls {
        server: server.to_buf(),
        calls,
    })
}

fn check_server(server: Json<'_>, has_flows: bool) -> Result<(), String> {
    only_keys(
        server,
        &["command", "cwd", "url", "env", "headers", "protocol"],
    )?;
    typed(server, "protocol", Kind::String)?;
    if !has_flows
        && let Some(key) = FLOW_KEYS_OF_SERVER
            .iter()
            .find(|key| server.get(key).exists())
    {
        return Err(format!(r#"{key} needs "version": {FLOWS}"#));
    }
    for (key, beside) in [("env", "command"), ("headers", "url")] {
        if typed(server, key, Kind::Object)?.exists() && !server.get(beside).exists() {
            return Err(format!("{key} needs a {beside} beside it"));
        }
    }
    Ok(())
}

/// Changes the file, and gives what it then holds. The calls that are not changed stay as they were written.
/// A file that names no server gets `server`, unless that holds a secret.
pub fn edit(
    folders: &Folders,
    path: &Path,
    edit: Edit,
    server: JsonBuf,
) -> Result<SavedCalls, FileError> {
    let _guard = lock(folders, "saved-calls")?;
    let file = read_up_to_version(path, FLOWS)?;
    let known = parse(file.view()).map_err(|problem| FileError::reading(path, problem))?;
    let mut written: Vec<JsonBuf> = file.get("calls").items().map(Json::to_buf).collect();
    let renamed = edit.renamed_snapshot();
    let is_of_flows = edit.added().iter().any(SavedCall::is_of_flow);
    edit.apply(&known.calls, &mut written)
        .map_err(|problem| FileError::writing(path, problem))?;
    let server = match file.get("server").present() {
        Some(named) => named,
        None if masked_facts(server.view()) == server => server.view(),
        None => Json::default(),
    };
    // A file that needs nothing newer stays one that the first release opens.
    let version = if is_of_flows
        || FLOW_KEYS_OF_SERVER
            .iter()
            .any(|key| server.get(key).exists())
    {
        FLOWS
    } else {
        file.get("version").as_i64().unwrap_or(1)
    };
    let changed = object! { "version" => version, "server" => server, "calls" => written };
    let saved = parse(changed.view()).map_err(|problem| FileError::writing(path, problem))?;
    replace(path, (json::pretty(changed.view()) + "\n").as_bytes())?;
    if let Some((was, now)) = renamed {
        Snapshots::follow(folders, path, &was, now.as_deref())?;
    }
    Ok(saved)
}

impl Edit {
    pub fn added(&self) -> &[SavedCall] {
        match self {
            Self::Put(call) => std::slice::from_ref(call),
            Self::Replace(_, call) => std::slice::from_ref(call),
            Self::Append(calls) => calls,
            Self::Remove(_) | Self::Move(..) => &[],
        }
    }

    /// The name that a snapshot loses, and the one that it gets unless its call is deleted.
    fn renamed_snapshot(&self) -> Option<(String, Option<String>)> {
        let (was, now) = match self {
            Self::Replace(was, now) if was.name != now.name => (was, Some(now.name.clone())),
            Self::Remove(was) => (was, None),
            _ => return None,
        };
        was.expect
            .snapshot
            .is_some()
            .then(|| (was.name.clone(), now))
    }

    /// `written` is the JSON of each of `calls`.
    fn apply(self, calls: &[SavedCall], written: &mut Vec<JsonBuf>) -> Result<(), String> {
        let place_of = |call: &SavedCall| {
            let place = calls.iter().position(|other| other == call);
            place.ok_or_else(|| format!("{} has been changed in it meanwhile", call.name))
        };
        match self {
            Self::Put(call) => match calls.iter().position(|other| other.name == call.name) {
                Some(place) => written[place] = call.to_json(),
                None => written.push(call.to_json()),
            },
            Self::Append(added) => {
                let mut taken: HashSet<String> =
                    calls.iter().map(|call| call.name.clone()).collect();
                for mut call in added {
                    let stem = call.name.clone();
                    for number in 2.. {
                        if taken.insert(call.name.clone()) {
                            break;
                        }
                        call.name = format!("{stem} {number}");
                    }
                    written.push(call.to_json());
                }
            }
            Self::Replace(was, now) => written[place_of(&was)?] = now.to_json(),
            Self::Remove(call) => drop(written.remove(place_of(&call)?)),
            Self::Move(call, distance) => {
                let place = place_of(&call)?;
                let moved = written.remove(place);
                written.insert(
                    place.saturating_add_signed(distance).min(written.len()),
                    moved,
                );
            }
        }
        Ok(())
    }
}
