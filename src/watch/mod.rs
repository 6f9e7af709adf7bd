//! Deciding when a change to a server's source calls for a restart.

mod author;
mod files;
mod ignored;
mod marker;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use self::author::{Authorship, is_data, is_source, is_written_by_hand};
use self::marker::Markers;
use crate::text;
use crate::transport::{Activity, LONGEST_WAIT, Launch, Target};

/// An editor saves in several steps, and a compiler writes several files.
const DEBOUNCE: Duration = Duration::from_millis(50);
const LONGEST_DEBOUNCE: Duration = Duration::from_secs(1);
/// How long a call waits to learn whether a save has come before it.
const LONGEST_CATCH_UP: Duration = Duration::from_millis(250);
/// How often the server is looked at, to know when it writes.
const LOOK: Duration = Duration::from_millis(100);
/// Watching pauses when a file changes this soon after each of several starts in a row. People save
/// source files in quick succession, so those are suspect only while the server starts, as when it
/// builds itself.
const SOON: Duration = Duration::from_secs(3);
const RESTARTS_IN_A_ROW: u32 = 4;

/// What to watch.
pub struct Watched {
    pub paths: Vec<PathBuf>,
    /// Files that mcp-tui itself writes, which restart nothing.
    pub own_files: Vec<PathBuf>,
    pub target: Target,
    /// A person is at the screen. A restart then waits here for running calls, and a pause lasts
    /// until they end it.
    pub is_attended: bool,
}

/// What the watcher has to report.
#[derive(Debug)]
pub enum Change {
    /// This file has changed, so the server should start again.
    Restart(PathBuf),
    /// This file changes after every restart, so watching has paused.
    Paused(PathBuf),
    /// Nothing can be watched.
    Failed(notify::Error),
}

/// Changes that wait for those that follow them closely.
struct Gathering {
    /// Each file, and when it changed.
    files: HashMap<PathBuf, SystemTime>,
    since: Instant,
    due: Instant,
}

/// A restart that waits for the server to answer its calls.
struct Held {
    path: PathBuf,
    until: Instant,
}

#[derive(Default)]
pub struct Watcher {
    changes: Option<mpsc::Receiver<PathBuf>>,
    /// Ends only if watching fails.
    watching: Option<JoinHandle<notify::Result<()>>>,
    launch: Option<Launch>,
    /// The paths that the user gave. A change to one of these files always restarts.
    given: Vec<PathBuf>,
    next_look: Option<Instant>,
    gathering: Option<Gathering>,
    held: Option<Held>,
    authorship: Authorship,
    /// When the server's last start ended, well or badly. None while it starts.
    started: Option<SystemTime>,
    /// For each file, how many restarts in a row it has caused, each soon after the one before.
    suspects: HashMap<PathBuf, u32>,
    paused: bool,
    is_attended: bool,
    markers: Option<Markers>,
}

impl Watcher {
    pub fn start(watched: Watched) -> Self {
        if watched.paths.is_empty() {
            return Self::default();
        }
        let launch = match &watched.target {
            Target::Command(launch) => Some(launch.clone()),
            Target::Remote(_) | Target::Session(_) => None,
        };
        let given = watched
            .paths
            .iter()
            .flat_map(std::fs::canonicalize)
            .collect();
        let is_attended = watched.is_attended;
        let markers = if is_attended { None } else { Markers::new() };
        let marker_folder = markers.as_ref().map(|markers| markers.folder.clone());
        let (changed, changes) = mpsc::channel(256);
        // Walking a large tree must not hold up the server's start.
        let watching = tokio::spawn(async move {
            let sender = changed.clone();
            let setup =
                tokio::task::spawn_blocking(move || files::watch(&watched, marker_folder, sender));
            if let Ok(watcher) = setup.await {
                let _watcher = watcher?;
                changed.closed().await;
            }
            Ok(())
        });
        Self {
            changes: Some(changes),
            watching: Some(watching),
            launch,
            given,
            markers,
            is_attended,
            ..Self::default()
        }
    }

    /// Starts afresh and ends any pause, since the person has restarted the server themselves.
    pub fn resume(&mut self) {
        self.paused = false;
        self.started = None;
        self.held = None;
        self.suspects.clear();
        self.authorship.forget();
    }

    pub fn start_ended(&mut self) {
        self.started.get_or_insert_with(SystemTime::now);
        // What it wrote while it started must not be dated later.
        self.look();
    }

    /// Waits until every change so far has been heard of.
    pub async fn catch_up(&mut self) {
        let Some(marker) = self.markers.as_mut().and_then(Markers::set) else {
            return;
        };
        let end = Instant::now() + LONGEST_CATCH_UP;
        while let Some(changes) = &mut self.changes
            && let Ok(Some(path)) = timeout_at(end, changes.recv()).await
        {
            let is_marker = path == marker;
            self.gather(path);
            if is_marker {
                return;
            }
        }
    }

    /// Whether a file has changed for which the server may be about to restart.
    pub fn is_deciding(&self) -> bool {
        let mut files = self
            .gathering
            .iter()
            .flat_map(|gathering| gathering.files.keys());
        files.any(|path| !self.authorship.knows(path))
    }

    /// Waits for something to report. The wait can be interrupted and taken up again.
    pub async fn changed(&mut self) -> Change {
        while let Some(changes) = &mut self.changes {
            let mut wake = *self.next_look.get_or_insert_with(Instant::now);
            if let Some(gathering) = &self.gathering {
                wake = wake.min(gathering.due);
            }
            match timeout_at(wake, changes.recv()).await {
                Ok(None) => self.changes = None,
                Ok(Some(path)) => self.gather(path),
                Err(_) => {}
            }
            if Instant::now() >= wake
                && let Some(change) = self.advance()
            {
                return change;
            }
        }
        if let Some(watching) = &mut self.watching {
            let ended = watching.await;
            self.watching = None;
            if let Ok(Err(error)) = ended {
                return Change::Failed(error);
            }
        }
        std::future::pending().await
    }

    fn server(&self) -> Option<Arc<Activity>> {
        Activity::of(self.launch.as_ref()?)
    }

    fn look(&mut self) {
        self.next_look = Some(Instant::now() + LOOK);
        if let Some(server) = self.server() {
            server.look();
        }
    }

    fn gather(&mut self, path: PathBuf) {
        if self
            .markers
            .as_mut()
            .is_some_and(|markers| markers.take(&path))
        {
            return;
        }
        if is_data(&path) && !self.given.contains(&path) {
            if let Some(server) = self.server() {
                server.note_own_file(&path);
            }
            return;
        }
        if self.paused {
            return;
        }
        let now = Instant::now();
        let gathering = self.gathering.get_or_insert_with(|| Gathering {
            files: HashMap::new(),
            since: now,
            due: now + DEBOUNCE,
        });
        // A server that writes all the time must not put off a restart.
        if !self.authorship.knows(&path) {
            gathering.due = (now + DEBOUNCE).min(gathering.since + LONGEST_DEBOUNCE);
        }
        let moment = change_time(&path);
        gathering.files.entry(path).or_insert(moment);
    }

    /// Does what has come due, and gives what there is then to report.
    fn advance(&mut self) -> Option<Change> {
        self.look();
        let now = Instant::now();
        let answering = self
            .server()
            .filter(|server| self.is_attended && server.is_answering());
        if let Some(gathering) = self.gathering.take_if(|gathering| gathering.due <= now)
            && let Some((path, moment)) = self.saved_file(gathering.files)
            && self.held.is_none()
        {
            if self.keeps_changing(&path, moment) {
                self.paused = self.is_attended;
                return Some(Change::Paused(path));
            }
            if let Some(server) = &answering {
                server.remark(format!(
                    "the restart waits up to {} for the running call, unless you restart it yourself",
                    text::duration(LONGEST_WAIT)
                ));
            }
            self.held = Some(Held {
                path,
                until: now + LONGEST_WAIT,
            });
        }
        let held = self
            .held
            .take_if(|held| answering.is_none() || held.until <= now)?;
        self.started = None;
        Some(Change::Restart(held.path))
    }

    /// Of the files that have changed, the first one that a person saved.
    fn saved_file(
        &mut self,
        mut files: HashMap<PathBuf, SystemTime>,
    ) -> Option<(PathBuf, SystemTime)> {
        if let Some(server) = self.server() {
            files.retain(|path, moment| !self.needs_no_restart(path, *moment, &server));
        }
        // An editor's temporary file is gone by now, and the one to name is that which it replaced.
        files
            .into_iter()
            .min_by_key(|(path, moment)| (!path.exists(), *moment))
    }

    fn needs_no_restart(&mut self, path: &Path, moment: SystemTime, server: &Activity) -> bool {
        if is_written_by_hand(path) || self.given.iter().any(|given| given == path) {
            return false;
        }
        if server.is_between_starts(moment) {
            server.note_own_file(path);
            return true;
        }

        // Whoever has just saved a file may well save it again, whatever the server is doing.
        if self.suspects.contains_key(path) && self.is_soon(moment, SOON) {
            return false;
        }
        // No save caused this start, so the person asked for it.
        let is_asked_start = self.suspects.is_empty() && self.is_soon(moment, Duration::ZERO);
        self.authorship
            .is_servers(path, moment, server, is_asked_start)
    }

    /// Counts a restart against the file, and tells whether it has caused too many in a row.
    fn keeps_changing(&mut self, path: &Path, moment: SystemTime) -> bool {
        let soon = if is_source(path) {
            Duration::ZERO
        } else {
            SOON
        };
        if !self.is_soon(moment, soon) {
            self.suspects.clear();
        }
        let restarts = self.suspects.entry(path.to_owned()).or_default();
        *restarts += 1;
        *restarts > RESTARTS_IN_A_ROW
    }

    /// Whether `moment` fell in the server's last start, or within `span` of its end.
    fn is_soon(&self, moment: SystemTime, span: Duration) -> bool {
        self.started.is_none_or(|started| moment <= started + span)
    }
}

/// When a file changed whose change has just been noticed. That is its own time, unless it was
/// deleted, or moved here with an old one.
fn change_time(path: &Path) -> SystemTime {
    let now = SystemTime::now();
    match path.metadata().and_then(|file| file.modified()) {
        Ok(modified) if (now - LONGEST_DEBOUNCE..=now).contains(&modified) => modified,
        _ => now - DEBOUNCE,
    }
}
