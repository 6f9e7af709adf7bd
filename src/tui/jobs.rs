//! The work that may block. Every file whose contents the screen reads or writes, or whose lock it
//! takes, is handled here, on another thread.

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::message::{Contents, Job, Kept, Loaded, Message, Opening, Reply};
use super::viewpoint::Appraisal;
use super::widgets::plain;
use super::widgets::viewer::{Rows, Source};
use crate::auth::open_in_browser;
use crate::check::advice;
use crate::config::{Found, Server, own_servers, profiles, sessions};
use crate::hosts::{Comparison, Delivery, Profile, Served};
use crate::json::Encode;
use crate::json::JsonBuf;
use crate::protocol::content::encode_base64;
use crate::protocol::{Item, MAX_MESSAGE};
use crate::store::history::{History, PastCall};
use crate::store::saved_calls::{Edit, SavedCall, SavedCalls};
use crate::store::{
    FileError, Folders, layout, open_recording, recent, saved_calls, write_entries,
};
use crate::text;
use crate::traffic::{MASK, Secrets, has_mask};
use crate::workbench::flow::{self, Answered};

/// In base64, and inside a request, a file must still fit a message.
const MAX_FIELD_FILE: usize = MAX_MESSAGE / 2;

#[derive(Clone)]
pub struct Jobs {
    pub folders: Folders,
    pub calls_file: PathBuf,
    pub browser: Option<String>,
    pub secrets: Secrets,
}

impl Jobs {
    /// Does a job, and gives what there is to tell of it.
    pub fn run(&self, job: Job) -> Option<Reply> {
        Some(match job {
            Job::LoadHistory(id, server) => {
                self.add_to_recent(&server);
                Reply::History(id, self.history(&server).load())
            }
            Job::AddToHistory(server, call) => warning(self.add_to_history(&server, &call).err()?),
            Job::ClearHistory(server) => {
                let cleared = self.history(&server).clear();
                tell(cleared, "this server's argument history is cleared".into())
            }
            Job::LoadSavedCalls(asker) => {
                let saved = saved_calls::load(&self.calls_file);
                Reply::For(
                    asker,
                    loaded(saved.map(|saved| Loaded::SavedCalls(saved.calls))),
                )
            }
            Job::SaveCall(call, facts) => self.save_calls("saved", Edit::Put(call), facts),
            Job::SaveFlow(made, facts) => {
                let calls = flow::from_calls(&made, &self.secrets);
                let captures = calls.iter().map(|call| call.capture.len()).sum();
                let what = format!(
                    "saved {} with {}",
                    text::count(calls.len(), "call"),
                    text::count(captures, "captured value")
                );
                self.save_calls(&what, Edit::Append(calls), facts)
            }
            Job::EditSavedCalls(asker, edit) => {
                let saved = self.edit_calls(edit, JsonBuf::default());
                Reply::For(
                    asker,
                    loaded(saved.map(|saved| Loaded::SavedCalls(saved.calls))),
                )
            }
            Job::FindServers(asker) => Reply::For(asker, self.find_servers()),
            Job::SaveServer {
                asker,
                name,
                target,
                replaces,
            } => {
                let saved = own_servers::save(&self.folders, &name, &target, replaces);
                Reply::For(asker, loaded(saved.map(|()| Loaded::ServerSaved)))
            }
            Job::Forget(asker, kept) => Reply::For(asker, loaded(self.forget(kept))),
            Job::Review(asker, items, served, client) => {
                let profiles = match client {
                    Some(client) => vec![client],
                    None => profiles::usual(&self.folders).0,
                };
                Reply::For(asker, review(&items, served, &profiles))
            }
            Job::LoadProfiles => {
                let (profiles, problems) = profiles::usual(&self.folders);
                Reply::Profiles(profiles, problems)
            }
            Job::Appraise(profile, served) => Reply::Appraised(Appraisal::of(&profile, served)),
            Job::Count(call, profile, called) => Reply::Counted(
                call,
                profile.id.clone(),
                Delivery::of(&profile, &called).tokens(),
            ),
            Job::Write {
                path,
                contents,
                replaces,
            } => self.write(path, contents, replaces),
            Job::ReadField {
                field,
                path,
                as_base64,
            } => match read_field(&path, as_base64) {
                Ok(text) => Reply::FileRead(field, text),
                Err(error) => warning(FileError::reading(&path, error)),
            },
            Job::Arrange(viewer, table, wanted) => {
                Reply::Arranged(viewer, Rows::arranged(table, wanted))
            }
            Job::SaveLayout(chosen) => warning(layout::save(&self.folders, chosen).err()?),
            Job::OpenUrl(url) => {
                let opened = open_in_browser(&url, self.browser.as_deref());
                tell(opened, "opened in your browser".into())
            }
        })
    }

    fn history(&self, server: &Server) -> History {
        History {
            folders: self.folders.clone(),
            server: server.history_name(),
        }
    }

    fn add_to_history(&self, server: &Server, call: &PastCall) -> Result<(), FileError> {
        self.history(server).add(
            &call.method,
            &call.name,
            call.arguments.view(),
            &self.secrets,
        )
    }

    /// Keeps a target for the picker, if it has no name already and can be kept whole without a
    /// secret.
    fn add_to_recent(&self, server: &Server) {
        let has_secret = self
            .secrets
            .mask_text(&server.target.to_string())
            .contains(MASK);
        if server.name.is_none() && server.target.is_told_by_facts() && !has_secret {
            // The picker tells of a file that is unreadable.
            let _ = recent::add(&self.folders, server.target.facts().to_json());
        }
    }

    fn find_servers(&self) -> Loaded {
        let mut found = Found::in_usual_places(&self.folders);
        let recent = recent::load(&self.folders).unwrap_or_else(|problem| {
            found.problems.push(problem);
            Vec::new()
        });
        Loaded::Servers {
            sessions: sessions::all(&self.folders),
            found,
            recent,
        }
    }

    fn forget(&self, kept: Kept) -> Result<Loaded, FileError> {
        match &kept {
            Kept::Saved(definition) => own_servers::forget(&self.folders, definition)?,
            Kept::Recent(facts) => recent::forget(&self.folders, facts)?,
        }
        Ok(Loaded::Forgotten(kept))
    }

    fn edit_calls(&self, edit: Edit, server: JsonBuf) -> Result<SavedCalls, FileError> {
        saved_calls::edit(&self.folders, &self.calls_file, edit, server)
    }

    /// Saves calls, and tells of anything that a run of them will lack.
    fn save_calls(&self, what: &str, edit: Edit, server: JsonBuf) -> Reply {
        let needed = edit.added().iter().flat_map(SavedCall::environment);
        let unset: BTreeSet<String> = needed
            .filter(|name| std::env::var_os(name).is_none())
            .collect();
        let mut told = format!("{what} to {}", text::path(&self.calls_file));
        if !unset.is_empty() {
            told = format!("set {} before a run; {told}", unset.iter().join(", "));
        }
        let saved = self.edit_calls(edit, server.clone());
        if let Some(doubt) = saved
            .as_ref()
            .ok()
            .and_then(|saved| saved.doubt_about(&server))
        {
            told += &format!("; {doubt}");
        }
        tell(saved.map(drop), told)
    }

    /// Tries a call on a result. That becomes its snapshot, if it is to have one.
    pub async fn try_call(self, call: SavedCall, answered: Answered) -> Loaded {
        let mut judge = flow::Judge::new(&self.calls_file, true, &self.secrets);
        let trial = judge.try_out(call, &answered).await;
        loaded(
            judge
                .finish(&self.folders)
                .map(|_| Loaded::Tried(trial.into())),
        )
    }

    /// Writes a file, or asks first if it exists and is not to be replaced.
    fn write(&self, path: PathBuf, contents: Contents, replaces: bool) -> Reply {
        let name = text::path(&path);
        if !replaces && path.symlink_metadata().is_ok() {
            let replaces = true;
            let yes = match contents {
                Contents::Bytes(_) | Contents::Rows(_) => Message::Start(Job::Write {
                    path,
                    contents,
                    replaces,
                }),
                // The log may have grown by the time of the answer.
                Contents::Recording(_) => Message::Export { path, replaces },
            };
            return Reply::Message(Message::Open(Opening::Confirm {
                title: "Write".into(),
                text: Source::lines([plain(format!("{name} exists. Replace it?")).into()]),
                yes: yes.into(),
            }));
        }
        let failed = |error| FileError::writing(&path, error);
        let write = |bytes: &[u8], success: String| {
            let file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(true)
                .create_new(!replaces)
                .open(&path);
            match file.and_then(|mut file| file.write_all(bytes)) {
                Ok(()) if has_mask(bytes) => warning(format!(
                    "{success}, with its secrets masked; reveal them first to write them"
                )),
                written => tell(written.map_err(failed), success),
            }
        };
        match contents {
            Contents::Bytes(bytes) => write(&bytes, format!("wrote {name}")),
            Contents::Rows(rows) => {
                let success = format!("wrote {} to {name}", text::count(rows.len(), "row"));
                if path
                    .extension()
                    .is_some_and(|extension| extension == "json")
                {
                    write(rows.json().bytes(), success)
                } else {
                    write(rows.csv().as_bytes(), success)
                }
            }
            Contents::Recording(entries) => {
                let written = open_recording(&path, false).and_then(|mut file| {
                    write_entries(&mut file, &entries, &self.secrets).map_err(failed)
                });
                tell(
                    written,
                    format!("wrote {} entries to {name}", entries.len()),
                )
            }
        }
    }
}

fn warning(problem: impl ToString) -> Reply {
    Reply::Message(Message::Warn(problem.to_string()))
}

fn tell(outcome: Result<(), impl ToString>, success: String) -> Reply {
    match outcome {
        Ok(()) => Reply::Message(Message::Say(success)),
        Err(problem) => warning(problem),
    }
}

fn loaded(outcome: Result<Loaded, FileError>) -> Loaded {
    outcome.unwrap_or_else(|error| Loaded::Failed(error.to_string()))
}

pub(super) fn review(items: &[Item], served: Option<Served>, profiles: &[Arc<Profile>]) -> Loaded {
    let advice = items.iter().flat_map(advice::review).collect();
    Loaded::Review(
        advice,
        served.map(|served| Comparison::of(profiles, &served)),
    )
}

fn read_field(path: &Path, as_base64: bool) -> io::Result<String> {
    let file = std::fs::metadata(path).ok().filter(|file| file.is_file());
    let size = file
        .ok_or_else(|| io::Error::other("there is no such file"))?
        .len();
    if size > MAX_FIELD_FILE as u64 {
        return Err(io::Error::other(format!(
            "it is over {}",
            text::size(MAX_FIELD_FILE)
        )));
    }
    if as_base64 {
        Ok(encode_base64(&std::fs::read(path)?))
    } else {
        text::read(path)
    }
}
