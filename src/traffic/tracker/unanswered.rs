//! Finding the request that an answer belongs to, by its id.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use crate::protocol::Id;

/// The requests that one side has sent and the other has not answered, each with a value of its
/// sender's.
pub struct Unanswered<T> {
    /// Oldest first, where an id is in use more than once.
    by_id: HashMap<Id, VecDeque<T>>,
    /// The ids of those that open the connection, oldest first.
    openers: Vec<Id>,
    /// The span of the numbers that have been used as ids.
    used: Option<RangeInclusive<i64>>,
}

/// A request that an answer has been matched with.
pub struct Matched<T> {
    pub request: T,
    /// The answer has the request's very id.
    pub is_exact: bool,
}

impl<T> Default for Unanswered<T> {
    fn default() -> Self {
        Self {
            by_id: HashMap::default(),
            openers: Vec::new(),
            used: None,
        }
    }
}

impl<T> Unanswered<T> {
    /// Adds a request. One that `opens` the connection also takes an answer under an id that was
    /// never used.
    pub fn insert(&mut self, id: Id, opens: bool, request: T) {
        if let Id::Number(number) = id {
            self.used = Some(match &self.used {
                Some(used) => number.min(*used.start())..=number.max(*used.end()),
                None => number..=number,
            });
        }
        if opens {
            self.openers.push(id.clone());
        }
        let one_place = || VecDeque::with_capacity(1);
        self.by_id
            .entry(id)
            .or_insert_with(one_place)
            .push_back(request);
    }

    /// Takes the request that an answer with this id belongs to. A server that turns 7 into "7" is
    /// understood.
    pub fn answer(&mut self, id: &Id) -> Option<Matched<T>> {
        let meant = self.meant_by(id)?;
        // A probe that a later opening request has overtaken takes only an answer of its own.
        if let Some(at) = self.openers.iter().position(|opener| *opener == meant) {
            self.openers.drain(..at);
        }
        Some(Matched {
            request: self.remove(&meant)?,
            is_exact: meant == *id,
        })
    }

    fn meant_by(&self, id: &Id) -> Option<Id> {
        if self.by_id.contains_key(id) {
            return Some(id.clone());
        }
        if let Some(retyped) = id.retyped() {
            if self.by_id.contains_key(&retyped) {
                return Some(retyped);
            }
            if self.was_used(id) || self.was_used(&retyped) {
                return None;
            }
        }
        self.openers.first().cloned()
    }

    fn was_used(&self, id: &Id) -> bool {
        matches!((id, &self.used), (Id::Number(number), Some(used)) if used.contains(number))
    }

    /// The newest request with exactly this id.
    pub fn get(&self, id: &Id) -> Option<&T> {
        self.by_id.get(id)?.back()
    }

    pub fn get_mut(&mut self, id: &Id) -> Option<&mut T> {
        self.by_id.get_mut(id)?.back_mut()
    }

    /// Takes the oldest request with exactly this id.
    pub fn remove(&mut self, id: &Id) -> Option<T> {
        let Entry::Occupied(mut requests) = self.by_id.entry(id.clone()) else {
            return None;
        };
        let request = requests.get_mut().pop_front();
        if requests.get().is_empty() {
            requests.remove();
        }
        if let Some(at) = self.openers.iter().position(|opener| opener == id) {
            self.openers.remove(at);
        }
        request
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.by_id.values_mut().flatten()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Id, &T)> {
        let by_id = self.by_id.iter();
        by_id.flat_map(|(id, requests)| requests.iter().map(move |request| (id, request)))
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.openers.clear();
        self.by_id.drain().flat_map(|(_, requests)| requests)
    }
}
