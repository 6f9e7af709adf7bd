//! The sessions that are running. Each has a file in the state folder that holds its address, and
//! nothing else: a definition may hold secrets, so only the session itself tells it.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Extras, Server};
use crate::store::{self, FileError, Folders};
use crate::text;
use crate::transport::packet::{Packet, Tag};
use crate::transport::socket::{self, Listener};
use crate::transport::{KeptServer, Target};

const EXTENSION: &str = "address";
const MAX_NAME: usize = 64;

/// What a session was started with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionDefinition {
    pub name: String,
    pub target: Target,
    pub extras: Extras,
    pub variables: Vec<(String, String)>,
    pub watch: Vec<PathBuf>,
    pub record: Option<PathBuf>,
    /// Zero for never.
    pub idle: Duration,
    /// The revision that it speaks, once it has shaken hands.
    pub revision: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(
        "no session is named {name}{suggestion}\nsessions end when they are idle; mcp-tui servers lists them, and mcp-tui start starts one"
    )]
    Absent { name: String, suggestion: String },
    #[error("the session {0} is running already; mcp-tui stop {0} ends it")]
    Taken(String),
    #[error("the session {0} does not answer: {1}")]
    Silent(String, io::Error),
    #[error(transparent)]
    File(#[from] FileError),
}

/// A name becomes that of a file, so it is kept plain.
pub fn check_name(name: &str) -> Result<String, String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_plain)
        && name.len() <= MAX_NAME
    {
        return Ok(name.to_owned());
    }
    Err(format!(
        "a session's name has up to {MAX_NAME} letters, digits, - _ and ., and begins with a letter or digit"
    ))
}

/// The server of the running session with this name.
pub fn find(folders: &Folders, name: &str) -> Result<Server, SessionError> {
    let (address, stream) = open(folders, name, Tag::Describe)?;
    let mut line = Vec::new();
    let definition = BufReader::new(stream)
        .read_until(b'\n', &mut line)
        .and_then(|_| {
            let packet = Packet::parse(line.into()).ok_or(io::ErrorKind::UnexpectedEof)?;
            Ok(serde_json::from_slice::<SessionDefinition>(packet.body())?)
        })
        .map_err(|error| SessionError::Silent(name.to_owned(), error))?;
    let kept = KeptServer {
        name: name.to_owned(),
        address,
        target: definition.target,
        variables: definition.variables,
        revision: definition
            .revision
            .and_then(|revision| revision.parse().ok()),
        shows_others: false,
    };
    Ok(Server {
        name: Some(name.to_owned()),
        extras: definition.extras.into(),
        ..Server::unnamed(Target::Session(kept.into()))
    })
}

/// The servers of all the running sessions, by name.
pub fn all(folders: &Folders) -> Vec<Server> {
    names(folders)
        .iter()
        .filter_map(|name| find(folders, name).ok())
        .collect()
}

/// Ends a session, and waits until nothing is left of it.
pub fn stop(folders: &Folders, name: &str) -> Result<(), SessionError> {
    let (_, mut stream) = open(folders, name, Tag::Stop)?;
    match stream.read_to_end(&mut Vec::new()) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            Err(SessionError::Silent(name.to_owned(), error))
        }
        _ => Ok(()),
    }
}

/// A name that a session holds. It is free again when this is dropped, or its process has died.
pub struct Claim {
    folders: Folders,
    name: String,
    address: PathBuf,
}

/// Takes a name, and listens under it.
pub fn claim(folders: &Folders, name: &str) -> Result<(Claim, Listener), SessionError> {
    let _guard = store::lock(folders, "sessions")?;
    let path = path(folders, name);
    clear_if_dead(&path);
    if path.exists() {
        return Err(SessionError::Taken(name.to_owned()));
    }
    let (listener, address) = store::create_private_folder(&path)
        .and_then(|()| Listener::bind(&path.with_extension("socket")))
        .map_err(|error| FileError::writing(&path, error))?;
    store::replace(&path, address.to_string_lossy().as_bytes())?;
    Ok((
        Claim {
            folders: folders.clone(),
            name: name.to_owned(),
            address,
        },
        listener,
    ))
}

impl Drop for Claim {
    fn drop(&mut self) {
        socket::remove(&self.address);
        let _ = fs::remove_file(path(&self.folders, &self.name));
    }
}

/// Connects to a session and says what for. It gives the address too.
fn open(
    folders: &Folders,
    name: &str,
    opening: Tag,
) -> Result<(PathBuf, impl Read + use<>), SessionError> {
    let path = path(folders, name);
    let opened = read_address(&path).and_then(|address| {
        let mut stream = socket::connect_blocking(&address)?;
        stream.write_all(&Packet::bare(opening).line())?;
        Ok((address, stream))
    });
    match opened {
        Ok(opened) => Ok(opened),
        Err(error) if !shows_absence(&error) => Err(SessionError::Silent(name.to_owned(), error)),
        Err(_) => {
            if path.exists() {
                let _guard = store::lock(folders, "sessions")?;
                clear_if_dead(&path);
            }
            let others = names(folders);
            let suggestion = text::suggestion(name, others.iter().map(String::as_str));
            Err(SessionError::Absent {
                name: name.to_owned(),
                suggestion,
            })
        }
    }
}

/// Clears away what a session that has died has left. It needs the lock.
fn clear_if_dead(path: &Path) {
    if let Ok(address) = read_address(path)
        && socket::connect_blocking(&address).is_err_and(|error| shows_absence(&error))
    {
        socket::remove(&address);
        let _ = fs::remove_file(path);
    }
}

/// Any other error, such as a sandbox's refusal, says nothing of the session.
fn shows_absence(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused
    )
}

fn read_address(path: &Path) -> io::Result<PathBuf> {
    fs::read_to_string(path).map(PathBuf::from)
}

fn names(folders: &Folders) -> Vec<String> {
    let files = fs::read_dir(folders.state.join("sessions"))
        .into_iter()
        .flatten()
        .flatten();
    let mut names: Vec<String> = files
        .map(|file| file.path())
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == EXTENSION)
        })
        .filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()))
        .collect();
    names.sort();
    names
}

fn path(folders: &Folders, name: &str) -> PathBuf {
    folders
        .state
        .join("sessions")
        .join(format!("{name}.{EXTENSION}"))
}
