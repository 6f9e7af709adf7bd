//! Telling a repeated id, in memory that does not grow with a subscription's age.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

/// At least this many of the latest ids are remembered.
const REMEMBERED: usize = 10_000;

/// It keeps hashes, since a server chooses how long its ids are.
#[derive(Default)]
pub(super) struct Recent {
    hasher: RandomState,
    newer: HashSet<u64>,
    older: HashSet<u64>,
}

impl Recent {
    /// False if the id has come before.
    pub fn is_new(&mut self, id: &str) -> bool {
        if self.newer.len() == REMEMBERED {
            self.older = std::mem::take(&mut self.newer);
        }
        let hash = self.hasher.hash_one(id);
        !self.older.contains(&hash) && self.newer.insert(hash)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_ids_are_known_and_the_oldest_are_forgotten() {
        let mut recent = Recent::default();
        assert!((0..25_000).all(|id| recent.is_new(&id.to_string())));
        assert!(!recent.is_new("15000") && !recent.is_new("24999"));
        assert!(recent.is_new("0"));
    }
}
