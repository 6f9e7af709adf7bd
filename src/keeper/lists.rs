//! The server's lists from one start to the next, and telling callers what has changed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::life::Phase;
use super::{CallerId, Keeper};
use crate::client::Pages;
use crate::contract::{self, Change};
use crate::json::{JsonBuf, Object, object};
use crate::protocol::{Item, ListKind, PerKind, Revision, message, meta, method};
use crate::text;
use crate::transport::packet::Packet;

/// How many changes a notice names.
const MAX_NAMED: usize = 30;

#[derive(Default)]
pub(super) struct Lists {
    known: PerKind<Arc<[Item]>>,
    /// What a client has read of it may differ from what the server has now.
    has_changed: PerKind<bool>,
    /// Each list's pages so far, and the cursors that have been followed.
    loading: HashMap<ListKind, (Pages, HashSet<JsonBuf>)>,
    /// The lists as they were when a caller was last told of a restart. None before the first start.
    told: Option<PerKind<Arc<[Item]>>>,
}

impl Lists {
    pub fn known(&self, kind: ListKind) -> Vec<&JsonBuf> {
        self.known[kind].iter().map(|item| &item.json).collect()
    }

    pub fn is_loading(&self) -> bool {
        !self.loading.is_empty()
    }

    pub fn stop_loading(&mut self) {
        self.loading.clear();
    }

    /// Takes it that callers know the lists as they are known here.
    pub fn count_as_told(&mut self) {
        self.told = Some(self.known.clone());
    }

    /// A list that the server says has changed will differ again once it starts afresh.
    pub fn note_announcement(&mut self, method: &str) {
        for kind in ListKind::core().filter(|kind| kind.changed_method() == method) {
            self.has_changed[kind] = true;
        }
    }

    fn set(&mut self, kind: ListKind, items: Arc<[Item]>) {
        self.has_changed[kind] |= self.told.is_some() && items != self.known[kind];
        self.known[kind] = items;
    }
}

impl Keeper {
    pub(super) fn load_lists(&mut self) {
        for kind in ListKind::core() {
            if self.info.as_ref().is_none_or(|info| info.offers(kind)) {
                self.lists.loading.insert(kind, Default::default());
                self.ask(kind.method(), Object::default());
            } else {
                self.lists.set(kind, Arc::default());
            }
        }
    }

    /// Takes a page, or None if it was refused. The list then ends there.
    pub(super) fn take_page(&mut self, kind: ListKind, page: Option<JsonBuf>) {
        let Some((mut pages, mut cursors)) = self.lists.loading.remove(&kind) else {
            return;
        };
        if let Some(page) = page
            && let Ok(Some(cursor)) = pages.add(kind, &page)
            && cursors.insert(cursor.clone())
        {
            self.lists.loading.insert(kind, (pages, cursors));
            return self.ask(kind.method(), Object::default().with("cursor", cursor));
        }
        self.lists.set(kind, pages.finish(None).items);
        if !self.lists.is_loading() && matches!(self.phase, Phase::Listing(_)) {
            self.become_ready();
        }
    }

    /// Sends the notifications of each list that a restart has changed, or has not given in time.
    pub(super) fn announce_list_changes(&mut self) {
        if self.lists.told.is_none() {
            self.lists.count_as_told();
            self.restart_cause = None;
            return;
        }
        let has_changed = std::mem::take(&mut self.lists.has_changed);
        let mut kinds: Vec<ListKind> = ListKind::core()
            .filter(|kind| has_changed[*kind] || self.lists.loading.contains_key(kind))
            .collect();
        kinds.dedup_by_key(|kind| kind.changed_method());
        for kind in kinds {
            self.announce_change(kind);
        }
        if !self.is_shared()
            && let Ok(client) = self.only_caller()
        {
            self.tell_of_restart(client);
        }
    }

    fn announce_change(&self, kind: ListKind) {
        let notification = |params| message::notification(kind.changed_method(), params);
        if !self.revision().is_some_and(Revision::is_modern) {
            for (caller, _) in self
                .callers
                .iter()
                .filter(|(id, _)| !self.callers.is_screen(*id))
            {
                self.callers.send(caller, &notification(JsonBuf::default()));
            }
            return;
        }
        for asked in self
            .flights
            .iter()
            .filter_map(|flight| flight.asked.as_ref())
        {
            let request = asked.frame.message();
            if request.method.is(method::LISTEN)
                && request
                    .body
                    .get("notifications")
                    .get(kind.listen_flag())
                    .is_true()
            {
                let params = object! { "_meta" => object! { meta::SUBSCRIPTION_ID => request.id } };
                self.callers.send(asked.caller, &notification(params));
            }
        }
    }

    /// Tells the first caller after a restart why that was, and what it has done to the lists. A
    /// screen shows that itself.
    pub(super) fn tell_of_restart(&mut self, caller: CallerId) {
        if self.callers.is_screen(caller) || self.is_outdated {
            return;
        }
        let (Some(cause), Some(before)) = (self.restart_cause.take(), &self.lists.told) else {
            return;
        };
        let changes = ListKind::core()
            .flat_map(|kind| contract::of_list(&before[kind], &self.lists.known[kind]))
            .collect();
        self.lists.count_as_told();
        let mut notice = format!("the server has restarted: {cause}");
        if self.follows_lists() {
            notice += &in_lines(changes);
        }
        self.callers.tell(
            caller,
            Packet::notice(&self.plan.secrets.mask_text(&notice)),
        );
    }
}

fn in_lines(mut changes: Vec<Change>) -> String {
    if changes.is_empty() {
        return "\n  its tools, prompts and resources are as they were".into();
    }
    changes.sort_by_key(|change| change.verdict);
    let mut lines = String::new();
    for Change {
        kind,
        verdict,
        name,
        what,
        ..
    } in changes.iter().take(MAX_NAMED)
    {
        let name = match *kind {
            "tool" => name.clone(),
            other => format!("{other} {name}"),
        };
        lines += &format!("\n  {} {verdict:9}  {name}: {what}", verdict.mark());
    }
    if let Some(rest @ 1..) = changes.len().checked_sub(MAX_NAMED) {
        lines += &format!("\n  and {}", text::count(rest, "further change"));
    }
    lines
}
