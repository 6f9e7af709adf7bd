//! Proving that their schema takes every value of ours.

mod members;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::Direction;
use super::cases::{Case, Document, Part, Schemas, Type, identity, takes_anything};
use super::gap::{Cause, Gap, Step, Tense};
use super::likeness::agree;
use super::limits::{self, PlainLimits};
use super::variants::{self, Marks};

/// Of those that do harm, and of those that do none.
const MAX_GAPS: usize = 100;
const MAX_DEPTH: usize = 150;
const MAX_COMPARISONS: usize = 200_000;

/// Where the proof fails. With no gaps it holds.
pub fn gaps<'a>(ours: &'a Document, theirs: &'a Document, tense: Tense) -> Vec<Gap<'a>> {
    if agree("", (ours, &ours.root), (theirs, &theirs.root)) {
        return Vec::new();
    }
    let mut prover = Prover {
        ours,
        theirs,
        tense,
        known: HashMap::new(),
        open: HashMap::new(),
        proved: Vec::new(),
        comparisons: 0,
    };
    match (ours.cases(&[&ours.root]), theirs.cases(&[&theirs.root])) {
        (Ok(mut from), Ok(to)) => {
            // Arguments are an object, whether or not their schema says so.
            from.retain(|case| ours.direction == Direction::Output || case.kind == Type::Object);
            prover.unions(&from, &to)
        }
        (Err(reason), _) | (_, Err(reason)) => vec![Gap::without_case(Cause::Unknown(reason))],
    }
}

/// The addresses of our schemas, and of theirs.
type Pair = [Vec<*const Value>; 2];

struct Prover<'a> {
    ours: &'a Document,
    theirs: &'a Document,
    tense: Tense,
    known: HashMap<Pair, Vec<Gap<'a>>>,
    /// The pairs under way, and whether each has been assumed to hold where it recurs.
    open: HashMap<Pair, bool>,
    /// The known pairs without harm, in the order in which they were proved.
    proved: Vec<Pair>,
    comparisons: usize,
}

impl<'a> Prover<'a> {
    fn schemas(&mut self, ours: &Schemas<'a>, theirs: &Schemas<'a>) -> Vec<Gap<'a>> {
        if theirs.iter().all(|schema| takes_anything(schema)) {
            return Vec::new();
        }
        let pair: Pair = [(self.ours, ours), (self.theirs, theirs)].map(|(document, schemas)| {
            schemas
                .iter()
                .map(|schema| std::ptr::from_ref(document.followed(schema)))
                .collect()
        });
        if let Some(gaps) = self.known.get(&pair) {
            return gaps.clone();
        }
        if let Some(is_assumed) = self.open.get_mut(&pair) {
            *is_assumed = true;
            return Vec::new();
        }
        let proved_before = self.proved.len();
        self.open.insert(pair.clone(), false);
        let gaps = self.compare(ours, theirs);
        let was_assumed = self.open.remove(&pair) == Some(true);
        if self.harm(&gaps) == 0 {
            self.proved.push(pair.clone());
        } else if was_assumed {
            // What was proved meanwhile may rest on an assumption that has turned out false.
            for doubtful in self.proved.drain(proved_before..) {
                self.known.remove(&doubtful);
            }
        }
        self.known.insert(pair, gaps.clone());
        gaps
    }

    fn compare(&mut self, ours: &Schemas<'a>, theirs: &Schemas<'a>) -> Vec<Gap<'a>> {
        self.comparisons += 1;
        if self.open.len() > MAX_DEPTH || self.comparisons > MAX_COMPARISONS {
            return vec![Gap::without_case(Cause::Unknown(
                "is too intricate to follow".into(),
            ))];
        }
        match (self.ours.cases(ours), self.theirs.cases(theirs)) {
            (Ok(from), Ok(to)) => self.unions(&from, &to),
            _ if self.all_agree(ours, theirs) => Vec::new(),
            (Err(reason), _) | (_, Err(reason)) => vec![Gap::without_case(Cause::Unknown(reason))],
        }
    }

    fn all_agree(&self, ours: &Schemas<'a>, theirs: &Schemas<'a>) -> bool {
        let has = |theirs: &&Value| {
            ours.iter()
                .any(|it| agree("", (self.ours, it), (self.theirs, theirs)))
        };
        theirs.iter().all(has)
    }

    fn does_harm(&self, gap: &Gap<'a>) -> bool {
        gap.cause.does_harm(self.ours.direction, self.tense)
    }

    fn harm(&self, gaps: &[Gap<'a>]) -> usize {
        gaps.iter().filter(|gap| self.does_harm(gap)).count()
    }

    /// Each of our cases must fit one of theirs.
    fn unions(&mut self, ours: &[Case<'a>], theirs: &[Case<'a>]) -> Vec<Gap<'a>> {
        let mut gaps = Vec::from_iter(missing_types(ours, theirs));
        let has_variants = |cases: &[Case<'a>]| {
            cases
                .iter()
                .filter(|case| case.kind == Type::Object)
                .count()
                > 1
        };
        let is_union = has_variants(ours) || has_variants(theirs);
        let marks = |document, case: &Case<'a>| {
            if is_union {
                Marks::of(document, case)
            } else {
                Marks::default()
            }
        };
        let their_marks: Vec<Marks<'a>> =
            theirs.iter().map(|case| marks(self.theirs, case)).collect();
        for case in ours {
            let our_marks = marks(self.ours, case);
            let (mut rivals, mut variant) = (Vec::new(), None);
            for (other, marks) in theirs
                .iter()
                .zip(&their_marks)
                .filter(|(other, _)| other.kind == case.kind)
            {
                match our_marks.unlike(marks) {
                    None => rivals.push(other),
                    unlike => variant = unlike,
                }
            }
            if !rivals.is_empty() {
                gaps.extend(self.best_fit(case, &rivals));
            } else if let Some(variant) = variant {
                gaps.push(Gap::new(case, Cause::Variant(variant)));
            }
        }
        self.trimmed(gaps)
    }

    /// Each gap once, by its shortest way, and no more than can be read.
    fn trimmed(&self, mut gaps: Vec<Gap<'a>>) -> Vec<Gap<'a>> {
        gaps.sort_by_key(|gap| gap.trail.len());
        let (mut harmful, harmless): (Vec<_>, Vec<_>) = gaps
            .into_iter()
            .unique_by(|gap| Rc::as_ptr(&gap.cause))
            .partition(|gap| self.does_harm(gap));
        harmful.sort_by_key(|gap| !gap.is_certain());
        harmful.truncate(MAX_GAPS);
        harmful.extend(harmless.into_iter().take(MAX_GAPS));
        harmful
    }

    /// The gaps to the one of their cases that does the least harm.
    fn best_fit(&mut self, ours: &Case<'a>, rivals: &[&Case<'a>]) -> Vec<Gap<'a>> {
        if let Some(choices) = ours.choices() {
            return self.choices(ours, choices, rivals);
        }
        let mut fits = Vec::new();
        for theirs in rivals {
            let mut gaps = self.cases(ours, theirs);
            // A member that another of their variants lists has not gone.
            gaps.retain(|gap| {
                !gap.unlisted_member()
                    .is_some_and(|name| rivals.iter().any(|rival| rival.lists(name)))
            });
            if gaps.is_empty() {
                return gaps;
            }
            fits.push(gaps);
        }
        let best = fits
            .into_iter()
            .min_by_key(|gaps| (self.harm(gaps), gaps.len()));
        let mut best = best.unwrap_or_default();
        for gap in &mut best {
            gap.has_rivals |= rivals.len() > 1;
        }
        best
    }

    /// Few values are judged one by one, and each may fit another of their cases.
    fn choices(
        &mut self,
        ours: &Case<'a>,
        mut left: Vec<&'a Value>,
        rivals: &[&Case<'a>],
    ) -> Vec<Gap<'a>> {
        let mut doubts = Vec::new();
        for theirs in rivals {
            let listed: Option<HashSet<String>> = theirs
                .choices()
                .map(|choices| choices.into_iter().map(identity).collect());
            let is_listed = |value: &Value| {
                listed
                    .as_ref()
                    .is_none_or(|all| all.contains(&identity(value)))
            };
            if !left.iter().any(|value| is_listed(value)) {
                continue;
            }
            let mut gaps = self.structure(ours, theirs);
            let mut plain = None;
            if gaps.iter().any(PlainLimits::settle) {
                plain = PlainLimits::of(theirs);
                gaps.retain(|gap| plain.is_none() || !PlainLimits::settle(gap));
            }
            left.retain(|value| {
                !is_listed(value) || plain.as_ref().is_some_and(|plain| plain.refuse(value))
            });
            doubts.extend(gaps);
        }
        if !left.is_empty() {
            doubts.insert(0, Gap::new(ours, Cause::Choices(left)));
        }
        doubts
    }

    fn cases(&mut self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        match theirs.choices() {
            Some(choices) if !limits::is_spelled_out(ours, &choices) => {
                vec![Gap::new(ours, Cause::Limited(choices))]
            }
            _ => self.structure(ours, theirs),
        }
    }

    /// All but their choices.
    fn structure(&mut self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        let mut gaps = self.keywords(ours, theirs);
        match ours.kind {
            Type::Object => gaps.extend(self.members(ours, theirs)),
            Type::Array => gaps.extend(self.items(ours, theirs)),
            _ => {}
        }
        gaps
    }

    fn keywords(&self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        let mut gaps = Vec::new();
        for &holder in &theirs.parts {
            for (name, limit) in holder {
                let is_met = match name.as_str() {
                    "oneOf" => variants::are_exclusive(self.theirs, holder, ours.kind),
                    name if limits::limits(name, ours.kind) => {
                        limits::is_kept(ours, name, limit, holder)
                    }
                    _ => true,
                };
                if !is_met && !self.shares(ours, holder, name) {
                    gaps.push(Gap::new(ours, Cause::Keyword { name, holder }));
                }
            }
        }
        gaps
    }

    /// Whether a part of ours says the same with a keyword, and with those that it works with.
    fn shares(&self, ours: &Case<'a>, theirs: Part<'a>, keyword: &str) -> bool {
        let says_the_same =
            |part: Part<'a>, keyword: &str| match (part.get(keyword), theirs.get(keyword)) {
                (Some(one), Some(other)) => agree(keyword, (self.ours, one), (self.theirs, other)),
                (one, other) => one.is_none() && other.is_none(),
            };
        let mut parts = ours.parts.iter();
        parts.any(|part| {
            limits::with_companions(keyword).all(|keyword| says_the_same(part, keyword))
        })
    }

    fn items(&mut self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        let leading = ours.leading_items().max(theirs.leading_items());
        let most = ours.all("maxItems").filter_map(Value::as_u64).min();
        let mut gaps = Vec::new();
        for place in
            (0..=leading).take_while(|&place| most.is_none_or(|most| (place as u64) < most))
        {
            let (step, own) = if place < leading {
                (Step::Item(place), Some(place))
            } else {
                (Step::LaterItem(place), None)
            };
            let inner = self.schemas(&ours.item(own), &theirs.item(own));
            gaps.extend(inner.into_iter().map(|gap| gap.within(step, ours)));
        }
        gaps
    }
}

fn missing_types<'a>(ours: &[Case<'a>], theirs: &[Case<'a>]) -> Option<Gap<'a>> {
    let is_missing = |case: &&Case<'a>| theirs.iter().all(|other| other.kind != case.kind);
    let mut types: Vec<Type> = ours
        .iter()
        .filter(is_missing)
        .map(|case| case.kind)
        .collect();
    types.sort_by_key(|kind| *kind as usize);
    types.dedup();
    Some(Gap::new(ours.iter().find(is_missing)?, Cause::Types(types)))
}
