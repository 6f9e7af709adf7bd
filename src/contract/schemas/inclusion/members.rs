//! The part of the proof that is about an object's members.

use std::collections::HashSet;

use super::Prover;
use crate::contract::schemas::cases::{Case, Schemas, takes_anything};
use crate::contract::schemas::gap::{Cause, Gap, Step};

impl<'a> Prover<'a> {
    pub(super) fn members(&mut self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        let mut gaps = Vec::new();
        let mut add = |name, found: Vec<Gap<'a>>| {
            gaps.extend(
                found
                    .into_iter()
                    .map(|gap| gap.within(Step::Member(name), ours)),
            );
        };
        for name in ours.listed() {
            add(name, self.listed_member(name, ours, theirs));
        }
        let required: HashSet<&str> = ours.required().into_iter().collect();
        for name in theirs.listed().into_iter().filter(|name| !ours.lists(name)) {
            // Nobody had a reason to send any other, so a new optional member is safe.
            if required.contains(name) || is_map(ours) {
                add(name, self.schemas(&ours.member(name), &theirs.member(name)));
            }
        }
        for name in theirs
            .required()
            .into_iter()
            .filter(|name| !required.contains(name))
        {
            add(name, vec![Gap::without_case(Cause::Required)]);
        }
        gaps.extend(self.other_members(ours, theirs));
        gaps
    }

    fn listed_member(&mut self, name: &str, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        let (from, to) = (ours.member(name), theirs.member(name));
        if theirs.lists(name) || self.ours.takes_nothing(&from) {
            return self.schemas(&from, &to);
        }
        let case = self
            .ours
            .cases(&from)
            .ok()
            .and_then(|cases| cases.into_iter().next());
        let mut gaps = vec![Gap {
            case,
            ..Gap::without_case(Cause::Unlisted)
        }];
        if !self.theirs.takes_nothing(&to) {
            gaps.extend(self.schemas(&from, &to));
        }
        gaps
    }

    fn other_members(&mut self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        let mut from: Schemas<'a> = ours.all("additionalProperties").collect();
        let to: Schemas<'a> = theirs.all("additionalProperties").collect();
        let patterns = |case: &Case<'a>| case.all("patternProperties").collect::<Schemas<'a>>();
        // What our patterns took may now fall to their `additionalProperties`.
        if patterns(ours) != patterns(theirs) && !patterns(ours).is_empty() {
            from.clear();
        }
        if self.theirs.takes_nothing(&to) && !self.ours.takes_nothing(&from) {
            return vec![Gap::new(ours, Cause::Closed)];
        }
        let gaps = self.schemas(&from, &to).into_iter();
        gaps.map(|gap| gap.within(Step::OtherMember, ours))
            .collect()
    }
}

/// Whether an object asks for members that it does not list, and does not merely put up with them.
fn is_map(case: &Case<'_>) -> bool {
    let lists_none = case.all("properties").next().is_none();
    let mut others = case.all("additionalProperties");
    case.all("patternProperties").next().is_some()
        || others.any(|schema| lists_none || !takes_anything(schema))
}
