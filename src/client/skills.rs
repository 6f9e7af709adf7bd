//! Reading in a skill: each file is held to the skill's entry, and a directory is listed.

use std::collections::HashSet;

use super::session::Session;
use super::{Call, CallError, CallId, Outcome, Stop};
use crate::json::{JsonBuf, object};
use crate::protocol::skills::{self, Entries, Skill};
use crate::protocol::{ListKind, method};

#[derive(Default)]
pub(super) struct Skills {
    pub entries: Entries,
    /// Those that the server has shown in other directories.
    directories: HashSet<String>,
}

impl Session {
    /// The entry of the skill in which a call reads.
    pub fn skill_of(&self, call: &Call) -> Option<JsonBuf> {
        if call.method != method::READ_RESOURCE {
            return None;
        }
        self.skills
            .lock()
            .entries
            .covering(&call.params.get("uri").text())
            .cloned()
    }

    pub async fn read_in_skill(&self, id: CallId, call: &Call, entry: JsonBuf) -> Outcome {
        let skill = Skill(entry.view());
        let uri = call.params.get("uri").text();
        let is_directory = uri.ends_with('/')
            || skill.has_directory(&uri)
            || self.skills.lock().directories.contains(&*uri);
        if is_directory && self.info.reads_directories() {
            return self.read_directory(uri.trim_end_matches('/')).await;
        }
        let result = self.call_plainly(id, call).await?;
        let Err(mismatch) = skill.verify(&uri, result.view()) else {
            return Ok(result);
        };
        // Its author may have edited the skill since it was listed.
        let params = object! { "uri" => skill.uri() };
        if let Ok(latest) = self.request(skills::GET, params.view(), None).await
            && Skill(latest.get("skill"))
                .verify(&uri, result.view())
                .is_ok()
        {
            self.hold_skill(&latest);
            self.peer.reload_lists(|kind| kind == ListKind::Skills);
            return Ok(result);
        }
        Err(Stop::Unverified {
            uri: uri.into(),
            mismatch,
        }
        .into())
    }

    /// Takes in the result of `skills/get`.
    pub fn hold_skill(&self, result: &JsonBuf) {
        self.skills
            .lock()
            .entries
            .hold(result.share(result.get("skill")));
    }

    /// The children of a directory, with all their pages as one.
    async fn read_directory(&self, uri: &str) -> Result<JsonBuf, CallError> {
        let params = object! { "uri" => uri };
        let listing = self
            .pages(ListKind::Resources, skills::READ_DIRECTORY, params.view())
            .await?;
        let children = listing.items.iter();
        let directories = children
            .clone()
            .filter(|child| child.json.get("mimeType").is(skills::DIRECTORY_TYPE));
        self.skills
            .lock()
            .directories
            .extend(directories.map(|child| child.id.clone()));
        Ok(object! { "resources" => Vec::from_iter(children.map(|child| &child.json)) })
    }
}
