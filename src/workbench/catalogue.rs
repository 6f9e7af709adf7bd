//! A server's lists, and how each has changed.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Index;
use std::sync::Arc;

use crate::client::{CallError, Listing};
use crate::contract::{self, Verdict};
use crate::hosts::Served;
use crate::json::JsonBuf;
use crate::protocol::{Item, ItemKey, ListKind, PerKind, ServerInfo, content};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Added,
    Removed,
    /// With the definition as it was.
    Changed(JsonBuf),
}

pub struct Catalogue(PerKind<List>);

impl Default for Catalogue {
    fn default() -> Self {
        Self(PerKind::new(|kind| List {
            is_offered: !kind.is_extension(),
            ..List::default()
        }))
    }
}

#[derive(Default)]
pub struct List {
    /// The server declares it. Until it has said, only extensions count as missing.
    pub is_offered: bool,
    /// Why it failed or may be incomplete.
    pub problem: Option<String>,
    /// How long the server says that it may be kept.
    pub cache_hint: Option<String>,
    /// None until it has arrived.
    items: Option<Arc<[Item]>>,
    first_page: JsonBuf,
    /// What changes are marked against.
    baseline: Option<Arc<[Item]>>,
    changes: HashMap<ItemKey, Change>,
    /// What each change of a definition means, worked out when it is first shown.
    meanings: HashMap<ItemKey, OnceCell<Vec<contract::Change>>>,
    /// The items that are gone since the baseline.
    removed: Vec<Item>,
    /// Items that were used without being listed, such as the target of a link.
    unlisted: Vec<Item>,
    /// Where each item is among the listed, the removed and the unlisted ones. It is made when it
    /// is first needed.
    positions: OnceCell<HashMap<ItemKey, usize>>,
}

impl Index<ListKind> for Catalogue {
    type Output = List;

    fn index(&self, kind: ListKind) -> &List {
        &self.0[kind]
    }
}

impl Catalogue {
    /// The listed items of every kind.
    pub fn listed(&self) -> impl Iterator<Item = &Item> {
        self.0.values().flat_map(List::listed)
    }

    pub fn find(&self, key: &ItemKey) -> Option<&Item> {
        let list = &self.0[key.kind];
        let mut position = *list.positions().get(key)?;
        for part in [list.listed(), &list.removed, &list.unlisted] {
            if let Some(item) = part.get(position) {
                return Some(item);
            }
            position -= part.len();
        }
        None
    }

    pub fn change_of(&self, item: &Item) -> Option<&Change> {
        let changes = &self.0[item.kind].changes;
        if changes.is_empty() {
            None
        } else {
            changes.get(&item.key())
        }
    }

    /// What the change of an item's definition means to its callers, the gravest first.
    pub fn meaning_of_change(&self, item: &Item) -> &[contract::Change] {
        let meaning = self.0[item.kind].meanings.get(&item.key());
        match (self.change_of(item), meaning, self.find(&item.key())) {
            (Some(Change::Changed(before)), Some(meaning), Some(now)) => meaning
                .get_or_init(|| contract::judge_item(&Item::new(item.kind, before.clone()), now)),
            _ => &[],
        }
    }

    pub fn verdict_on_change(&self, item: &Item) -> Verdict {
        let gravest = self.meaning_of_change(item).first();
        gravest.map_or(Verdict::Safe, |change| change.verdict)
    }

    /// Takes a list, or keeps the one before if the load failed. With `is_news` its changes are
    /// marked against the list before, and otherwise against the one from before the last
    /// handshake.
    pub fn set(&mut self, kind: ListKind, listed: Result<Listing, CallError>, is_news: bool) {
        let list = &mut self.0[kind];
        let listing = match listed {
            Ok(listing) => listing,
            Err(error) => {
                let cause = error.to_string();
                list.problem = Some(format!(
                    "{} failed: {}",
                    kind.method(),
                    text::first_line(&cause)
                ));
                return;
            }
        };
        let before = list.items.replace(listing.items);
        if is_news
            && !before
                .as_ref()
                .is_some_and(|before| have_same_definitions(before, list.listed()))
        {
            list.baseline = before;
        }
        list.problem = listing.warning;
        let page = listing.first_page.view();
        list.cache_hint = if page.mentions("\"ttlMs\"") {
            content::cache_hint(page)
        } else {
            None
        };
        list.first_page = listing.first_page;
        list.mark_changes();
    }

    /// The tools, as clients are given them. `name` is the server's in a config file.
    pub fn served(&self, name: Option<&str>, info: &ServerInfo) -> Option<Served> {
        let list = &self.0[ListKind::Tools];
        Some(Served::new(
            name,
            info,
            list.items.clone()?,
            list.first_page.clone(),
        ))
    }

    /// Begins a session: the lists as they are now become what later ones are compared with.
    pub(super) fn take_handshake(&mut self, info: &ServerInfo, is_ours: bool) {
        for kind in ListKind::all() {
            let list = &mut self.0[kind];
            list.baseline.clone_from(&list.items);
            list.is_offered = info.offers(kind);
            // A server that no longer offers a list will not be asked for it.
            if is_ours && !list.is_offered && !list.listed().is_empty() {
                self.set(kind, Ok(Listing::default()), false);
            }
        }
    }

    pub(super) fn add_unlisted(&mut self, item: Item) {
        let list = &mut self.0[item.kind];
        let position = list.listed().len() + list.removed.len() + list.unlisted.len();
        if let Some(positions) = list.positions.get_mut() {
            positions.insert(item.key(), position);
        }
        list.unlisted.push(item);
    }
}

impl List {
    pub fn has_arrived(&self) -> bool {
        self.items.is_some()
    }

    pub fn has_baseline(&self) -> bool {
        self.baseline.is_some()
    }

    pub fn listed(&self) -> &[Item] {
        self.items.as_deref().unwrap_or_default()
    }

    /// The items that are known though the server does not list them: the removed ones first.
    pub fn others(&self) -> impl Iterator<Item = &Item> {
        self.removed.iter().chain(&self.unlisted)
    }

    pub fn removed_count(&self) -> usize {
        self.removed.len()
    }

    fn positions(&self) -> &HashMap<ItemKey, usize> {
        self.positions.get_or_init(|| {
            let items = self.listed().iter().chain(self.others());
            items.map(Item::key).zip(0..).collect()
        })
    }

    fn mark_changes(&mut self) {
        self.positions.take();
        self.changes.clear();
        self.meanings.clear();
        self.removed.clear();
        let listed = self.items.as_deref().unwrap_or_default();
        if let Some(baseline) = &self.baseline {
            let mut before: HashMap<ItemKey, &Item> =
                baseline.iter().map(|item| (item.key(), item)).collect();
            for item in listed {
                let change = match before.remove(&item.key()) {
                    None => Change::Added,
                    Some(old) if old.json != item.json => Change::Changed(old.json.clone()),
                    Some(_) => continue,
                };
                self.changes.insert(item.key(), change);
                self.meanings.insert(item.key(), OnceCell::new());
            }
            self.removed.extend(
                baseline
                    .iter()
                    .filter(|item| before.contains_key(&item.key()))
                    .cloned(),
            );
            self.changes
                .extend(before.into_keys().map(|key| (key, Change::Removed)));
        }
        if !self.unlisted.is_empty() {
            let known = listed.iter().chain(&self.removed);
            let known: std::collections::HashSet<&str> =
                known.map(|item| item.id.as_str()).collect();
            self.unlisted
                .retain(|item| !known.contains(item.id.as_str()));
        }
    }
}

fn have_same_definitions(these: &[Item], those: &[Item]) -> bool {
    these
        .iter()
        .map(|item| &item.json)
        .eq(those.iter().map(|item| &item.json))
}
