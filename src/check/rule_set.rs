//! A set of rules, as one bit for each.

use super::Rule;
use crate::protocol::Revision;

/// Any number of rules, cheap enough to fill for each frame of a flood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleSet(u128);

const _: () = assert!(<Rule as strum::VariantArray>::VARIANTS.len() <= u128::BITS as usize);

impl RuleSet {
    pub fn of(revision: Revision) -> Self {
        let mut set = Self::default();
        for &rule in <Rule as strum::VariantArray>::VARIANTS {
            if rule.applies_to(revision) {
                set.insert(rule);
            }
        }
        set
    }

    pub fn insert(&mut self, rule: Rule) {
        self.0 |= 1 << rule as u32;
    }

    pub fn contains(self, rule: Rule) -> bool {
        self.0 & (1 << rule as u32) != 0
    }

    pub fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
