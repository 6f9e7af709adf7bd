//! The occurrences of events in a recording, however they were delivered.

use std::collections::{HashMap, HashSet};

use super::events::Page;
use crate::json::{self, Json, JsonBuf, Object};
use crate::protocol::{Shape, events};
use crate::traffic::{Channel, Entry, Happening};

/// By the name of their event, in the order in which they came.
#[derive(Default)]
pub(super) struct Occurrences {
    by_event: HashMap<String, Vec<JsonBuf>>,
    seen: HashSet<(String, String)>,
}

impl Occurrences {
    pub fn take(&mut self, entry: &Entry) {
        if entry.happening() == Some(Happening::Delivered) {
            return self.add(entry.facts().get("body"));
        }
        let message = entry.message();
        if entry.channel != Channel::Received {
            return;
        }
        if message.method.is(events::OCCURRED) {
            self.add(message.body);
        } else if message.shape() == Shape::Result && message.body.mentions("\"eventId\"") {
            for occurrence in message.body.get("events").items() {
                self.add(occurrence);
            }
        }
    }

    fn add(&mut self, occurrence: Json<'_>) {
        let [Some(name), Some(id)] = occurrence.pick(["name", "eventId"]).map(Json::as_string)
        else {
            return;
        };
        if self.seen.insert((name.clone(), id)) {
            let plain = Object::copy(occurrence, &["cursor", "_meta"]).finish();
            self.by_event
                .entry(name)
                .or_default()
                .push(json::compact(plain.view()));
        }
    }

    /// With no cursor it gives all, since in a recording nothing more will happen.
    pub fn after(&self, name: &str, cursor: Option<u64>) -> Page {
        let all = self.by_event.get(name).map_or(&[][..], Vec::as_slice);
        let later = (1..).zip(all).skip(cursor.unwrap_or(0) as usize);
        Page {
            occurrences: later
                .map(|(cursor, occurrence)| (cursor, occurrence.clone()))
                .collect(),
            cursor: all.len() as u64,
            is_truncated: false,
        }
    }
}
