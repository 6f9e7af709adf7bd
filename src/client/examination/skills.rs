//! Reading every file of every skill, so that the checker can hold each to its entry.

use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::{Examiner, Note};
use crate::check::Rule;
use crate::client::session::Session;
use crate::json::object;
use crate::protocol::skills::{self, Skill};
use crate::protocol::{Item, ListKind, method};

const MAX_FILES: usize = 2000;
const MAX_BYTES: i64 = 64 << 20;
const READS_AT_ONCE: usize = 8;

impl Examiner {
    pub(super) async fn read_skills(&self, session: &Session, items: &[Item]) {
        let listed: Vec<&Item> = items
            .iter()
            .filter(|item| item.kind == ListKind::Skills && item.fault.is_none())
            .collect();
        let Some(first) = listed.first() else { return };
        let mut requests = vec![(skills::GET, first.id.clone())];
        let mut bytes = 0;
        for (done, item) in listed.iter().enumerate() {
            let skill = Skill(item.json.view());
            bytes = skill.total_size().saturating_add(bytes);
            if bytes > MAX_BYTES || requests.len() + skill.files().count() > MAX_FILES {
                let text = format!(
                    "the files of {} skills from this one on are not verified, as check reads at most {MAX_FILES} files and {} MiB",
                    listed.len() - done,
                    MAX_BYTES >> 20
                );
                self.advise("skills-unverified", &item.name, &text);
                break;
            }
            let others = skill
                .files()
                .filter_map(|file| file.get("uri").as_string())
                .filter(|uri| *uri != item.id);
            requests.extend(
                others
                    .chain([item.id.clone()])
                    .map(|uri| (method::READ_RESOURCE, uri)),
            );
        }
        let limit = self.patience.usual;
        let ask = |(name, uri): (&'static str, String)| async move {
            let params = object! { "uri" => uri };
            timeout(limit, session.request(name, params.view(), None))
                .await
                .map(drop)
                .map_err(|_| uri)
        };
        let asking: Vec<_> = requests.into_iter().map(ask).collect();
        let mut answers = stream::iter(asking).buffered(READS_AT_ONCE);
        while let Some(answered) = answers.next().await {
            if let Err(uri) = answered {
                return self.tell(Note::LeftOut(
                    Rule::SkillContent,
                    format!("{uri} was not answered in time"),
                ));
            }
        }
        // Only now does a file that has differed count, since it is plain that nobody has edited it.
        let _ = timeout(limit, session.list(ListKind::Skills)).await;
    }
}
