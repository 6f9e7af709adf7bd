//! What is kept on disk. Every file carries a format version, and one that is unreadable or newer
//! is left as it is.

pub mod credentials;
pub mod history;
pub mod layout;
mod playback;
pub mod probes;
pub mod recent;
mod recorder;
pub mod saved_calls;
pub mod taps;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
pub use playback::Playback;
pub use recorder::{Recorder, open_recording, write_entries};

use crate::json::{Json, JsonBuf};
use crate::text;
use crate::traffic::Secrets;

/// How the name of a file begins until it replaces another.
pub const DRAFT_PREFIX: &str = ".mcp-tui-";

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {verb} {}: {cause}", text::path(.path))]
pub struct FileError {
    verb: &'static str,
    path: PathBuf,
    cause: String,
}

impl FileError {
    pub fn reading(path: &Path, cause: impl ToString) -> Self {
        Self {
            verb: "read",
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }

    pub fn writing(path: &Path, cause: impl ToString) -> Self {
        Self {
            verb: "write",
            ..Self::reading(path, cause)
        }
    }
}

/// The two folders of mcp-tui.
#[derive(Clone, Debug)]
pub struct Folders {
    /// What the user edits.
    pub config: PathBuf,
    /// What mcp-tui keeps for the user alone.
    pub state: PathBuf,
}

impl Folders {
    pub fn of_user() -> Result<Self, FileError> {
        let base = etcetera::choose_base_strategy()
            .map_err(|error| FileError::reading(Path::new("~"), error))?;
        let state = base.state_dir().unwrap_or_else(|| base.cache_dir());
        Ok(Self {
            config: base.config_dir().join("mcp-tui"),
            state: state.join("mcp-tui"),
        })
    }
}

/// Opens a file that only the user can read, in a folder that only they can enter if it has to be
/// made.
fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    create_private_folder(path)?;
    options.open(path)
}

/// Makes the folder that `path` is in.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(parent(path))
}

fn parent(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Waits until no other running copy changes the user's files. The others then wait until the
/// guard is dropped.
pub fn lock(folders: &Folders, name: &str) -> Result<File, FileError> {
    let path = folders.state.join(name).with_extension("lock");
    let failed = |error| FileError::writing(&path, error);
    // Windows cannot lock a file that is open only for appending.
    let file = open_private(
        &path,
        OpenOptions::new().create(true).read(true).append(true),
    )
    .map_err(failed)?;
    file.lock().map_err(failed)?;
    Ok(file)
}

/// Replaces a file atomically, through any link and with the same permissions. A new one is for the
/// user alone.
pub fn replace(path: &Path, contents: &[u8]) -> Result<(), FileError> {
    let write = || -> io::Result<()> {
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        fs::create_dir_all(parent(&real))?;
        let mut draft = tempfile::NamedTempFile::with_prefix_in(DRAFT_PREFIX, parent(&real))?;
        draft.write_all(contents)?;
        if let Ok(existing) = fs::metadata(&real) {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(real)?;
        Ok(())
    };
    write().map_err(|error| FileError::writing(path, error))
}

pub fn read(path: &Path) -> Result<String, FileError> {
    text::read(path).map_err(|error| FileError::reading(path, error))
}

/// A file's text, or None if there is no such file.
pub fn read_optional(path: &Path) -> Result<Option<String>, FileError> {
    match text::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read
            .map(Some)
            .map_err(|error| FileError::reading(path, error)),
    }
}

/// A target's facts, with the secrets in its command or URL masked.
fn masked_facts(facts: Json<'_>) -> JsonBuf {
    let secrets = Secrets::of_environment();
    let [command, url] = facts.pick(["command", "url"]);
    let words: Vec<_> = command.items().map(Json::text).collect();
    secrets.add_command(&words.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    secrets.add_server_url(&url.text());
    secrets.mask_json(facts)
}

/// A JSON file of format version 1, or a missing value if there is no such file.
fn read_versioned(path: &Path) -> Result<JsonBuf, FileError> {
    read_up_to_version(path, 1)
}

fn read_up_to_version(path: &Path, newest: i64) -> Result<JsonBuf, FileError> {
    let Some(text) = read_optional(path)? else {
        return Ok(JsonBuf::default());
    };
    let json = JsonBuf::parse(text).map_err(|error| FileError::reading(path, error))?;
    check_version(path, &json, newest)?;
    Ok(json)
}

fn check_version(path: &Path, json: &JsonBuf, newest: i64) -> Result<(), FileError> {
    match json.get("version").as_i64() {
        Some(version) if (1..=newest).contains(&version) => Ok(()),
        Some(version) => Err(FileError::reading(
            path,
            format!("it has format version {version}, which needs a newer mcp-tui"),
        )),
        None => Err(FileError::reading(path, r#"it lacks "version": 1"#)),
    }
}
