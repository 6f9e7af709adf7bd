//! Where ChatGPT is reported to take less of Skills and Events than their specifications allow.

use super::Advice;
use crate::protocol::events::{self, Delivery};
use crate::protocol::skills::Skill;
use crate::protocol::{Item, ListKind, ServerInfo};

const LARGEST_MAIN_FILE: i64 = 256 << 10;
const LARGEST_SKILL: i64 = 5 << 20;

pub(super) fn of_server(info: &ServerInfo) -> Option<Advice> {
    let text = "ChatGPT is reported to look for capabilities.events, so declare that too if it is to subscribe";
    (info.offers(ListKind::Events) && !info.has("events"))
        .then(|| Advice::new("chatgpt-events", events::EXTENSION, text))
}

pub(super) fn of_item(item: &Item) -> Option<Advice> {
    let (id, text) = match item.kind {
        ListKind::Events if !item.deliveries().contains(&Delivery::Webhook) => (
            "chatgpt-events",
            "ChatGPT is reported to subscribe only by webhook, which this event does not offer",
        ),
        ListKind::Skills if is_too_large(Skill(item.json.view())) => (
            "chatgpt-skills",
            "ChatGPT is reported to import at most 256 KiB of SKILL.md, and 5 MiB for one skill",
        ),
        _ => return None,
    };
    Some(Advice::new(id, &item.name, text))
}

fn is_too_large(skill: Skill<'_>) -> bool {
    let main_size = skill
        .file(&skill.uri())
        .and_then(|file| file.get("size").as_i64());
    main_size > Some(LARGEST_MAIN_FILE) || skill.total_size() > LARGEST_SKILL
}
