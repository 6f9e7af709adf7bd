//! Which files count as a server's source, and hearing of their changes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::event::{EventKind, ModifyKind};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::Watched;
use super::author::is_source;
use super::ignored::Ignored;
use crate::transport::Target;

/// Watches each folder that git does not ignore, and the way to the files that count regardless.
pub(super) fn watch(
    watched: &Watched,
    markers: Option<PathBuf>,
    changed: mpsc::Sender<PathBuf>,
) -> notify::Result<Arc<Mutex<RecommendedWatcher>>> {
    let mut scope = Scope::new(&watched.paths, &watched.target)?;
    let own: Vec<PathBuf> = watched
        .own_files
        .iter()
        .filter_map(|path| real(path))
        .collect();
    let (events, noticed) = std::sync::mpsc::channel::<notify::Result<notify::Event>>();
    let watcher = Arc::new(Mutex::new(notify::recommended_watcher(events)?));
    scope.survey(None, &mut |folder| {
        watcher.lock().watch(folder, RecursiveMode::NonRecursive)
    })?;
    if let Some(markers) = &markers {
        watcher.lock().watch(markers, RecursiveMode::NonRecursive)?;
        let _ = changed.blocking_send(markers.clone());
    }
    let weak = Arc::downgrade(&watcher);
    std::thread::spawn(move || {
        let is_own = |path: &Path| own.iter().any(|own| path.starts_with(own));
        for event in noticed.into_iter().flatten().filter(is_write) {
            let Some(watcher) = weak.upgrade() else {
                return;
            };
            for path in event.paths.into_iter().filter(|path| !is_own(path)) {
                if markers
                    .as_ref()
                    .is_some_and(|markers| path.starts_with(markers))
                {
                    let _ = changed.blocking_send(path);
                    continue;
                }
                // A new folder can hold files of ours, as the state folder's parent does at first.
                let files = scope.follow_change(path, &watcher);
                for file in files.into_iter().filter(|file| !is_own(file)) {
                    let _ = changed.blocking_send(file);
                }
            }
        }
    });
    Ok(watcher)
}

fn is_write(event: &notify::Event) -> bool {
    !matches!(
        event.kind,
        EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_))
    )
}

/// The path with the links in its folders resolved, as events name it. Its last steps need not
/// exist.
fn real(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().skip(1).find_map(|folder| {
        Some(
            folder
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(folder).ok()?),
        )
    })
}

/// Which paths count as the server's source.
struct Scope {
    roots: Vec<PathBuf>,
    /// Files that count even if git ignores them, or they are outside the roots.
    files: HashSet<PathBuf>,
    /// The folder that the server runs in.
    home: PathBuf,
    ignored: Ignored,
}

impl Scope {
    fn new(paths: &[PathBuf], target: &Target) -> std::io::Result<Self> {
        let given: Vec<PathBuf> = paths
            .iter()
            .map(std::fs::canonicalize)
            .collect::<Result<_, _>>()?;
        let (roots, mut files): (Vec<_>, Vec<_>) =
            given.into_iter().partition(|path| path.is_dir());
        let mut home = PathBuf::from(".");
        if let Target::Command(launch) = target {
            home = launch.folder();
            // Outside the roots only code counts, since an argument may as well be the server's
            // database.
            let counts = |(index, file): &(usize, PathBuf)| {
                is_source(file)
                    || file.is_file()
                        && (*index == 0 || roots.iter().any(|root| file.starts_with(root)))
            };
            let named = launch.words().into_iter().map(|word| home.join(word));
            let named = named.filter_map(|path| path.canonicalize().ok().or_else(|| real(&path)));
            files.extend(named.enumerate().filter(counts).map(|(_, file)| file));
        }
        Ok(Self {
            roots,
            files: files.into_iter().collect(),
            home: home.canonicalize().unwrap_or(home),
            ignored: Ignored::default(),
        })
    }

    /// Takes in a change at `path`, and gives the changed files that count.
    fn follow_change(
        &mut self,
        path: PathBuf,
        watcher: &Mutex<RecommendedWatcher>,
    ) -> Vec<PathBuf> {
        self.ignored.note_change(&path);
        if !path.is_dir() {
            return if self.counts(&path) {
                vec![path]
            } else {
                Vec::new()
            };
        }
        // A folder may be moved in whole, or made anew by a build. It may also be gone again by
        // now.
        let mut watch = |folder: &Path| {
            let _ = watcher.lock().watch(folder, RecursiveMode::NonRecursive);
            Ok(())
        };
        self.survey(Some(&path), &mut watch).unwrap_or_default()
    }

    /// Has every folder of interest watched, or only those in a `new` folder, and gives the files
    /// there that count. A folder is watched before it is read, so that no file slips in between.
    fn survey(
        &mut self,
        new: Option<&Path>,
        watch: &mut dyn FnMut(&Path) -> notify::Result<()>,
    ) -> notify::Result<Vec<PathBuf>> {
        let is_new = |path: &Path| new.is_none_or(|new| path.starts_with(new));
        let mut waiting: Vec<PathBuf> = self
            .roots
            .iter()
            .filter(|root| is_new(root))
            .cloned()
            .collect();
        if let Some(new) = new
            && self.counts(new)
        {
            waiting.push(new.to_owned());
        }
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        while let Some(folder) = waiting.pop() {
            // Links can lead in a circle.
            if !folder.canonicalize().is_ok_and(|real| seen.insert(real)) {
                continue;
            }
            watch(&folder)?;
            // At first only folders and links matter, and a large tree has many files.
            let (folders, files) = self.read_folder(&folder, new.is_some());
            waiting.extend(folders);
            found.extend(files);
        }
        for path in self
            .roots
            .iter()
            .chain(&self.files)
            .filter(|path| is_new(path))
        {
            for folder in self.folders_above(path) {
                let _ = watch(folder);
            }
        }
        let named = self
            .files
            .iter()
            .filter(|file| is_new(file) && file.exists());
        found.extend(named.cloned());
        Ok(found)
    }

    /// The folders and the files in `folder` that count. What a link leads to counts from then on.
    fn read_folder(
        &mut self,
        folder: &Path,
        with_plain_files: bool,
    ) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let mut folders = Vec::new();
        let mut files = Vec::new();
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let is_plain = entry.file_type().is_ok_and(|kind| kind.is_file());
            if (is_plain && !with_plain_files) || !self.counts(&path) {
                continue;
            }
            if path.is_dir() {
                folders.push(path);
                continue;
            }
            if !is_plain && let Ok(linked) = path.canonicalize() {
                self.files.insert(linked);
            }
            files.push(path);
        }
        (folders, files)
    }

    /// The way to `path`. A clean build deletes a folder and makes it anew, which only those above
    /// it see.
    fn folders_above<'a>(&self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        let is_near = |folder: &&Path| {
            folder.starts_with(&self.home) || self.roots.iter().any(|root| folder.starts_with(root))
        };
        let further = path.ancestors().skip(2).filter(is_near);
        path.parent()
            .into_iter()
            .chain(further)
            .filter(|folder| folder.is_dir())
    }

    fn counts(&mut self, path: &Path) -> bool {
        self.files.contains(path)
            || self
                .roots
                .iter()
                .any(|root| path.starts_with(root) && !self.ignored.covers(root, path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::Launch;

    #[test]
    fn what_git_ignores_is_skipped_unless_it_is_given_or_run() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in [".git/info", "dist", "src"] {
            std::fs::create_dir_all(root.join(name)).unwrap();
        }
        for (name, text) in [
            (".gitignore", "dist/\n*.log\n"),
            (".git/info/exclude", "notes\n"),
            ("dist/index.js", ""),
            ("data.db", ""),
        ] {
            std::fs::write(root.join(name), text).unwrap();
        }
        let words = ["node", "dist/index.js", "data.db"].map(str::to_owned);
        let target = Target::Command(Launch {
            cwd: Some(root.clone()),
            ..Launch::new(&words)
        });

        for (given, path, counts) in [
            ("", "src/a.ts", true),
            ("", "dist/index.js", true),
            ("", "dist/b.js", false),
            ("", "run.log", false),
            ("", "src/notes", false),
            ("", ".git/index", false),
            ("dist", "dist/b.js", true),
            ("src", "dist/index.js", true),
            ("src", "data.db", false),
        ] {
            assert_eq!(
                Scope::new(&[root.join(given)], &target)
                    .unwrap()
                    .counts(&root.join(path)),
                counts,
                "{given} {path}"
            );
        }
    }
}
