//! Proving that their schema takes every value of ours. Members that ours does not list are not in
//! question, unless it says what they must be or theirs refuses them all.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::cases::{self, Case, Document, Schemas, Type, identity, takes_anything};
use super::gap::{Cause, Gap, Step};
use super::likeness::agree;
use super::limits;
use crate::form::Validator;
use crate::json::Encode;

const MAX_GAPS: usize = 100;
const MAX_DEPTH: usize = 150;
const MAX_COMPARISONS: usize = 200_000;

/// Where the proof fails. With no gaps it holds.
pub fn gaps<'a>(ours: &'a Document, theirs: &'a Document) -> Vec<Gap<'a>> {
    let mut prover = Prover {
        ours,
        theirs,
        known: HashMap::new(),
        open: HashMap::new(),
        proved: Vec::new(),
        comparisons: 0,
    };
    // Arguments are an object, whether or not their schema says so.
    let is_asked =
        |case: &Case<'_>| ours.direction == super::Direction::Output || case.kind == Type::Object;
    match (ours.cases(&[&ours.root]), theirs.cases(&[&theirs.root])) {
        _ if agree("", (ours, &ours.root), (theirs, &theirs.root)) => Vec::new(),
        (Ok(mut from), Ok(to)) => {
            from.retain(is_asked);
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
    known: HashMap<Pair, Vec<Gap<'a>>>,
    /// The pairs under way, and whether each has been assumed to hold where it recurs.
    open: HashMap<Pair, bool>,
    /// The known pairs without gaps, in the order in which they were proved.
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
        if gaps.is_empty() {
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

    /// Each of our cases must fit one of theirs.
    fn unions(&mut self, ours: &[Case<'a>], theirs: &[Case<'a>]) -> Vec<Gap<'a>> {
        let mut gaps = Vec::new();
        let (matched, strays): (Vec<&Case<'a>>, Vec<_>) = ours
            .iter()
            .partition(|case| theirs.iter().any(|other| other.kind == case.kind));
        if let Some(first) = strays.first() {
            let mut types: Vec<Type> = strays.iter().map(|case| case.kind).collect();
            types.sort_by_key(|kind| *kind as usize);
            types.dedup();
            gaps.push(Gap::new(first, Cause::Types(types)));
        }
        let has_variants = |cases: &[Case<'a>]| {
            cases
                .iter()
                .filter(|case| case.kind == Type::Object)
                .count()
                > 1
        };
        let is_union = has_variants(ours) || has_variants(theirs);
        let their_tags: Vec<Tags<'a>> = theirs
            .iter()
            .map(|case| tags(self.theirs, case, is_union))
            .collect();
        for case in matched {
            let our_tags = tags(self.ours, case, is_union);
            let alike = theirs
                .iter()
                .zip(&their_tags)
                .filter(|(other, _)| other.kind == case.kind);
            let (rivals, strangers): (Vec<_>, Vec<_>) =
                alike.partition(|(_, tags)| clash(&our_tags, tags).is_none());
            let rivals: Vec<&Case<'a>> = rivals.into_iter().map(|(other, _)| other).collect();
            match strangers
                .first()
                .and_then(|(_, tags)| clash(&our_tags, tags))
            {
                Some(tag) if rivals.is_empty() => gaps.push(Gap::new(case, Cause::Variant(tag))),
                _ => gaps.extend(self.best_fit(case, &rivals)),
            }
        }
        gaps.truncate(MAX_GAPS);
        gaps
    }

    /// The gaps to the one of their cases that has the fewest.
    fn best_fit(&mut self, ours: &Case<'a>, rivals: &[&Case<'a>]) -> Vec<Gap<'a>> {
        if let Some(choices) = ours.choices() {
            return self.choices(ours, choices, rivals);
        }
        let mut best: Option<Vec<Gap<'a>>> = None;
        for theirs in rivals {
            let gaps = self.cases(ours, theirs);
            if gaps.is_empty() {
                return gaps;
            }
            if best.as_ref().is_none_or(|best| gaps.len() < best.len()) {
                best = Some(gaps);
            }
        }
        best.unwrap_or_default()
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
            let is_kept = plain_limits(theirs, &mut gaps);
            left.retain(|value| !(is_listed(value) && is_kept(value)));
            doubts.extend(gaps);
        }
        if !left.is_empty() {
            doubts.insert(0, Gap::new(ours, Cause::Choices(left)));
        }
        doubts
    }

    fn cases(&mut self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        if theirs.choices().is_some() {
            return vec![Gap::new(ours, Cause::Limited)];
        }
        self.structure(ours, theirs)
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
        for &part in &theirs.parts {
            for (name, limit) in part {
                let is_met = match name.as_str() {
                    "oneOf" => self.are_exclusive(cases::list(part, name), ours.kind),
                    name if limits::limits(name, ours.kind) => {
                        limits::is_kept(ours, name, limit, part)
                    }
                    _ => true,
                };
                if !is_met && !self.shares(ours, part, name) {
                    let ours_says = ours.all(name).next();
                    gaps.push(Gap::new(
                        ours,
                        Cause::Keyword {
                            name,
                            ours: ours_says,
                            theirs: limit,
                        },
                    ));
                }
            }
        }
        gaps
    }

    /// Whether a part of ours says the same with a keyword, and with those that it works with.
    fn shares(&self, ours: &Case<'a>, theirs: cases::Part<'a>, keyword: &str) -> bool {
        let group: &[&str] = match keyword {
            "if" | "then" | "else" => &["if", "then", "else"],
            "contains" | "minContains" | "maxContains" => {
                &["contains", "minContains", "maxContains"]
            }
            _ => &[keyword],
        };
        let says_the_same =
            |part: cases::Part<'a>, keyword: &str| match (part.get(keyword), theirs.get(keyword)) {
                (Some(one), Some(other)) => agree(keyword, (self.ours, one), (self.theirs, other)),
                (one, other) => one.is_none() && other.is_none(),
            };
        let mut parts = ours.parts.iter();
        parts.any(|part| group.iter().all(|keyword| says_the_same(part, keyword)))
    }

    /// Whether no value of a type can fit two branches of their `oneOf`, which would refuse it.
    fn are_exclusive(&self, branches: &'a [Value], kind: Type) -> bool {
        let mut earlier: Vec<Tags<'a>> = Vec::new();
        for branch in branches {
            let Ok(mut cases) = self.theirs.cases(&[branch]) else {
                return false;
            };
            cases.retain(|case| case.kind == kind);
            let marks: Vec<Tags<'a>> = cases.iter().map(|case| self.marks(case)).collect();
            if marks
                .iter()
                .any(|mark| earlier.iter().any(|other| clash(mark, other).is_none()))
            {
                return false;
            }
            earlier.extend(marks);
        }
        true
    }

    /// What every value of their case bears: one of its choices, or of those of each required tag.
    fn marks(&self, case: &Case<'a>) -> Tags<'a> {
        if let Some(choices) = case.choices() {
            return vec![("", choices.into_iter().map(identity).collect())];
        }
        let required = case.required();
        let mut tags = tags(self.theirs, case, true);
        tags.retain(|(name, _)| required.contains(name));
        tags
    }

    fn members(&mut self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        let mut gaps = Vec::new();
        let at = |name, gap: Gap<'a>| gap.within(Step::Member(name), ours);
        let has_values =
            |document: &'a Document, schemas: &Schemas<'a>| match document.cases(schemas) {
                Ok(cases) => cases.into_iter().next().map(Some),
                Err(_) => Some(None),
            };
        for name in ours.listed() {
            let (from, to) = (ours.member(name), theirs.member(name));
            if !theirs.lists(name)
                && let Some(case) = has_values(self.ours, &from)
            {
                gaps.push(at(
                    name,
                    Gap {
                        case,
                        ..Gap::without_case(Cause::Unlisted)
                    },
                ));
                if has_values(self.theirs, &to).is_none() {
                    continue;
                }
            }
            gaps.extend(
                self.schemas(&from, &to)
                    .into_iter()
                    .map(|gap| at(name, gap)),
            );
        }
        for name in theirs.listed().into_iter().filter(|name| !ours.lists(name)) {
            let from = ours.member(name);
            if !from.iter().all(|schema| takes_anything(schema)) {
                let inner = self.schemas(&from, &theirs.member(name));
                gaps.extend(inner.into_iter().map(|gap| at(name, gap)));
            }
        }
        let required: HashSet<&str> = ours.required().into_iter().collect();
        for name in theirs
            .required()
            .into_iter()
            .filter(|name| !required.contains(name))
        {
            gaps.push(at(name, Gap::without_case(Cause::Required)));
        }
        gaps.extend(self.other_members(ours, theirs));
        gaps
    }

    fn other_members(&mut self, ours: &Case<'a>, theirs: &Case<'a>) -> Vec<Gap<'a>> {
        let mut from: Schemas<'a> = ours.all("additionalProperties").collect();
        let to: Schemas<'a> = theirs.all("additionalProperties").collect();
        let patterns = |case: &Case<'a>| case.all("patternProperties").collect::<Schemas<'a>>();
        if patterns(ours) != patterns(theirs) && !patterns(ours).is_empty() {
            from.clear();
        }
        let is_closed = |document: &'a Document, schemas: &Schemas<'a>| {
            document.cases(schemas).is_ok_and(|cases| cases.is_empty())
        };
        if is_closed(self.theirs, &to) && !is_closed(self.ours, &from) {
            return vec![Gap::new(ours, Cause::Closed)];
        }
        let gaps = self.schemas(&from, &to).into_iter();
        gaps.map(|gap| gap.within(Step::OtherMember, ours))
            .collect()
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

/// The members of an object that have few values, each with those. They tell variants apart.
type Tags<'a> = Vec<(&'a str, Vec<String>)>;

fn tags<'a>(document: &'a Document, case: &Case<'a>, is_variant: bool) -> Tags<'a> {
    if !is_variant || case.kind != Type::Object {
        return Vec::new();
    }
    let tag = |name: &'a str| {
        let mut values = Vec::new();
        for case in document.cases(&case.member(name)).ok()? {
            values.extend(case.choices()?.into_iter().map(identity));
        }
        Some((name, values))
    };
    case.listed().into_iter().filter_map(tag).collect()
}

/// A tag of ours, in words, with which they have no value in common.
fn clash(ours: &Tags<'_>, theirs: &Tags<'_>) -> Option<String> {
    let clashes = |(name, values): &&(&str, Vec<String>)| {
        let mut alike = theirs.iter().filter(|(other, _)| other == name);
        !values.is_empty()
            && alike.any(|(_, others)| !values.iter().any(|value| others.contains(value)))
    };
    let (name, values) = ours.iter().find(clashes)?;
    Some(format!("{name} {}", values.join(" or ")))
}

/// Takes out of `gaps` those that a validator can settle for each value, and gives that test.
fn plain_limits(case: &Case<'_>, gaps: &mut Vec<Gap<'_>>) -> impl Fn(&Value) -> bool + use<> {
    const PLAIN: [&str; 9] = [
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minLength",
        "maxLength",
        "pattern",
        "format",
    ];
    let is_plain = |gap: &Gap<'_>| {
        gap.trail.is_empty()
            && matches!(gap.cause, Cause::Keyword { name, .. } if PLAIN.contains(&name))
    };
    let plain_part = |part: &cases::Part<'_>| -> Map<String, Value> {
        let plain = part
            .iter()
            .filter(|(keyword, _)| PLAIN.contains(&keyword.as_str()));
        plain
            .map(|(keyword, limit)| (keyword.clone(), limit.clone()))
            .collect()
    };
    let mut validator = None;
    if gaps.iter().any(is_plain) {
        let parts: Vec<_> = case.parts.iter().map(plain_part).collect();
        validator = Validator::new(json!({ "allOf": parts }).to_json().view()).ok();
    }
    if validator.is_some() {
        gaps.retain(|gap| !is_plain(gap));
    }
    move |value| {
        validator
            .as_ref()
            .is_none_or(|validator| validator.accepts(value.to_json().view()))
    }
}
