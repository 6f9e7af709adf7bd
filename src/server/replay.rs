//! A mock that answers as a recording's server did.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use async_trait::async_trait;

use itertools::Itertools;

use super::answers::Answers;
use super::occurrences::Occurrences;
use super::{Halt, Request, Service};
use crate::client::{Call, CallError, CallId, Event, Listing, Observer, Status};
use crate::json::{self, Encode, JsonBuf, Object, object};
use crate::protocol::{ListKind, events, meta, skills};
use crate::store::{FileError, Playback};
use crate::text;
use crate::traffic::ConnectionId;

#[derive(Default)]
pub struct Replay {
    about: JsonBuf,
    lists: HashMap<ListKind, Listing>,
    answers: Answers,
    occurrences: Occurrences,
}

/// The servers of a recording by name, since their lists and answers must not be mixed.
#[derive(Default)]
struct Servers {
    replays: BTreeMap<String, Replay>,
    /// The last to give a list or an answer.
    latest: String,
    unanswered: HashMap<CallId, Call>,
    /// Each connection's target, as far as the recording names it.
    targets: HashMap<ConnectionId, String>,
    /// The name that each connection's server has given.
    names: HashMap<ConnectionId, String>,
    /// The name last given at each target, for a client that calls without a handshake.
    names_by_target: HashMap<String, String>,
}

impl Servers {
    /// The name of the server that an event is of.
    fn name_for(&mut self, connection: ConnectionId, event: &Event) -> String {
        let target = self.targets.entry(connection).or_default();
        match event {
            Event::Recorded(Some(recorded)) => *target = recorded.to_string(),
            Event::Status(Status::Ready(info, _)) => {
                let name = info.identity().get("name").text().into_owned();
                self.names_by_target.insert(target.clone(), name.clone());
                self.names.insert(connection, name);
            }
            _ => {}
        }
        let name = self
            .names
            .get(&connection)
            .or(self.names_by_target.get(target));
        name.cloned().unwrap_or_default()
    }

    fn take(&mut self, connection: ConnectionId, event: Event) {
        let name = self.name_for(connection, &event);
        if matches!(event, Event::Listed(_, Ok(_)) | Event::Finished(..)) {
            self.latest.clone_from(&name);
        }
        let replay = self.replays.entry(name).or_default();
        match event {
            Event::Status(Status::Ready(info, _)) => {
                replay.answers.begin_session();
                replay.about = object! {
                    "serverInfo" => info.identity(),
                    "instructions" => info.instructions(),
                };
            }
            Event::Listed(kind, Ok(listing)) => {
                replay.lists.insert(kind, listing);
            }
            Event::Observed(id, call, _) => {
                self.unanswered.insert(id, call);
            }
            Event::Finished(id, outcome, _) => {
                let answer = match outcome {
                    Ok(result) => Ok(without_era(result)),
                    Err(CallError::Server(error)) => Err(error),
                    // Its answer may still follow.
                    Err(_) => return,
                };
                if let Some(call) = self.unanswered.remove(&id) {
                    replay.answers.add(&call, answer);
                }
            }
            _ => {}
        }
    }
}

impl Replay {
    pub fn load(path: &Path) -> Result<Self, FileError> {
        let mut servers = Servers::default();
        let mut observer = Observer::default();
        Playback::read_all(path, |entry| {
            for (connection, event) in observer.observe(&entry) {
                servers.take(connection, event);
            }
            let name = servers.names.get(&entry.connection);
            if let Some(replay) = name.and_then(|name| servers.replays.get_mut(name)) {
                replay.occurrences.take(&entry);
            }
        })?;
        let mut replays = servers.replays;
        replays.retain(|_, replay| !replay.lists.is_empty() || !replay.answers.is_empty());
        let served = replays
            .remove_entry(&servers.latest)
            .or_else(|| replays.pop_last());
        let (name, replay) = served.ok_or_else(|| {
            FileError::reading(path, "it holds no list and no answered call to replay")
        })?;
        if !replays.is_empty() {
            let others = replays.into_keys().join(", ");
            text::warn(&format!(
                "serving {name}, the recording's latest server; \
                 for {others}, export its log alone"
            ));
        }
        Ok(replay)
    }

    fn offers(&self, kind: ListKind) -> bool {
        if kind.is_extension() {
            return self.lists.contains_key(&kind);
        }
        let mut listed = self.lists.keys();
        let serves_skills = kind == ListKind::Resources && self.offers(ListKind::Skills);
        listed.any(|listed| listed.capability() == kind.capability())
            || serves_skills
            || self.answers.has_method(kind.use_method())
    }

    fn items(&self, kind: ListKind) -> impl Iterator<Item = JsonBuf> {
        let listed = self
            .lists
            .get(&kind)
            .map_or(&[][..], |listing| &listing.items);
        listed.iter().map(move |item| {
            // The mock answers at once, so no tool needs to be called as a task. It posts no webhooks.
            let plain = Object::copy(
                json::compact(item.json.view()).view(),
                &["execution", "delivery"],
            );
            plain
                .with(
                    "delivery",
                    (kind == ListKind::Events).then_some(["push", "poll"]),
                )
                .finish()
        })
    }

    async fn deliver(&self, request: &Request) -> Result<JsonBuf, Halt> {
        let name = request.params.get("name").text();
        if !self
            .items(ListKind::Events)
            .any(|event| event.get("name").is(&name))
        {
            return Err(super::events::unknown(&name));
        }
        super::events::deliver(request, |cursor| self.occurrences.after(&name, cursor)).await
    }
}

#[async_trait]
impl Service for Replay {
    fn about(&self) -> JsonBuf {
        let declared = |of_extensions: bool| -> Object {
            let offered = ListKind::all()
                .filter(|kind| kind.is_extension() == of_extensions && self.offers(*kind));
            let names: BTreeSet<&str> = offered.map(ListKind::capability).collect();
            names
                .into_iter()
                .map(|name| (name, Object::default()))
                .collect()
        };
        let extensions = Some(declared(true)).filter(|extensions| !extensions.is_empty());
        let capabilities = declared(false).with("extensions", extensions);
        let unnamed = object! {
            "serverInfo" => object! { "name" => "recording", "version" => "0" },
            "capabilities" => capabilities,
        };
        Object::merge(unnamed.view(), self.about.view()).to_json()
    }

    async fn handle(&self, request: &Request) -> Result<JsonBuf, Halt> {
        if let Some(kind) = ListKind::listed_by(&request.method) {
            return Ok(object! { kind.field() => Vec::from_iter(self.items(kind)) });
        }
        if request.method == skills::GET {
            return super::get_skill(request, self.items(ListKind::Skills));
        }
        if events::is_of_subscription(&request.method) {
            return self.deliver(request).await;
        }
        if ListKind::used_by(&request.method).is_none() {
            return Err(Halt::unknown_method(&request.method));
        }
        let answer = self.answers.next(&request.method, request.params.view());
        answer.map_err(Halt::Error)
    }
}

/// The result on one line, without what only its own era would have in it.
fn without_era(result: JsonBuf) -> JsonBuf {
    let about = Object::copy(
        result.get("_meta"),
        &[meta::SERVER_INFO, meta::RELATED_TASK],
    );
    let plain = Object::copy(
        result.view(),
        &["resultType", "ttlMs", "cacheScope", "_meta"],
    )
    .with("_meta", (!about.is_empty()).then_some(about));
    json::compact(plain.to_json().view())
}
