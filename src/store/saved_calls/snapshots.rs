//! The results that saved calls are held to, in one file beside them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::json::{self, JsonBuf, Object, object};
use crate::store::{FileError, Folders, lock, read_versioned, replace};

pub struct Snapshots {
    pub path: PathBuf,
    /// By the name of the call.
    kept: BTreeMap<String, JsonBuf>,
    accepted: BTreeMap<String, JsonBuf>,
}

impl Snapshots {
    /// Those that belong to a file of calls.
    pub fn of(calls_file: &Path) -> Result<Self, FileError> {
        let path = calls_file.with_extension("snapshots.json");
        Ok(Self {
            kept: read(&path)?,
            accepted: BTreeMap::new(),
            path,
        })
    }

    pub fn get(&self, name: &str) -> Option<&JsonBuf> {
        self.kept.get(name)
    }

    pub fn accept(&mut self, name: &str, snapshot: JsonBuf) {
        self.accepted.insert(name.to_owned(), snapshot);
    }

    /// Writes those that were accepted, and says how many that are. The others stay as the file has them now.
    pub fn save(self, folders: &Folders) -> Result<usize, FileError> {
        let count = self.accepted.len();
        if count > 0 {
            let _guard = lock(folders, "snapshots")?;
            let mut all = read(&self.path)?;
            all.extend(self.accepted);
            write(&self.path, all)?;
        }
        Ok(count)
    }

    /// Has a snapshot follow its call to a new name or, with none, go with it.
    pub(super) fn follow(
        folders: &Folders,
        calls_file: &Path,
        was: &str,
        now: Option<&str>,
    ) -> Result<(), FileError> {
        let _guard = lock(folders, "snapshots")?;
        let Self { path, mut kept, .. } = Self::of(calls_file)?;
        let Some(snapshot) = kept.remove(was) else {
            return Ok(());
        };
        kept.extend(now.map(|name| (name.to_owned(), snapshot)));
        write(&path, kept)
    }
}

fn read(path: &Path) -> Result<BTreeMap<String, JsonBuf>, FileError> {
    let file = read_versioned(path)?;
    let members = file.get("snapshots").members();
    Ok(members
        .map(|(name, value)| (name.text().into_owned(), file.share(value)))
        .collect())
}

fn write(path: &Path, snapshots: BTreeMap<String, JsonBuf>) -> Result<(), FileError> {
    let file = object! { "version" => 1, "snapshots" => Object::from_iter(snapshots) };
    replace(path, (json::pretty(file.view()) + "\n").as_bytes())
}
