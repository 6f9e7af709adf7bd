//! Knowing that every save so far has been heard of. The system reports changes in their order, so
//! once it has reported a file that was made just now, it has reported all that came before.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub(super) struct Markers {
    /// As the system's reports name it.
    pub folder: PathBuf,
    _removed_with_this: TempDir,
    /// The folder is being watched.
    pub is_watched: bool,
    count: u64,
}

impl Markers {
    pub fn new() -> Option<Self> {
        let temporary = TempDir::with_prefix("mcp-tui-watch-").ok()?;
        Some(Self {
            folder: temporary.path().canonicalize().ok()?,
            _removed_with_this: temporary,
            is_watched: false,
            count: 0,
        })
    }

    /// The path to wait for. The first is the folder, which is reported when watching begins.
    pub fn set(&mut self) -> Option<PathBuf> {
        if !self.is_watched {
            return Some(self.folder.clone());
        }
        self.count += 1;
        let marker = self.folder.join(self.count.to_string());
        std::fs::File::create(&marker).ok()?;
        let _ = std::fs::remove_file(&marker);
        Some(marker)
    }

    /// Whether a reported path is one of these.
    pub fn take(&mut self, path: &Path) -> bool {
        let is_marker = path.starts_with(&self.folder);
        self.is_watched |= is_marker;
        is_marker
    }
}
