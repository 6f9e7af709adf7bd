//! Holding each member of a message to the type that its revision's schema gives it.

mod extensions;
mod messages;
mod parts;
mod requests;
mod types;

use std::fmt;

pub(super) use self::extensions::OCCURRENCE;
pub(super) use self::messages::{
    CACHEABLE, INPUT_REQUEST, INPUT_REQUIRED, RESULT, TASK_CREATED, of_error, of_notification,
    of_result,
};
pub(super) use self::parts::{ERROR, TASK};
pub(super) use self::requests::of_request;
use self::types::{Member, Type, one_of};
use super::Rule;
use super::report::{Fault, Report, quoted};
use crate::json::{self, Json, Kind};
use crate::protocol::Revision;
use crate::protocol::content::decode_base64;

/// Judges the value at `path`.
pub(super) fn judge(
    value: Json<'_>,
    kind: Type,
    path: &str,
    revision: Revision,
    report: &mut Report,
) {
    let place = Place {
        step: Step::Root(path),
        parent: None,
        revision,
        rule: Some(Rule::BadShape),
        is_optional: false,
    };
    place.judge(value, kind, report);
}

/// Judges params, which may be left out if nothing in them is required.
pub(super) fn judge_params(
    params: Json<'_>,
    kind: Type,
    path: &str,
    revision: Revision,
    report: &mut Report,
) {
    let params = if params.exists() {
        params
    } else {
        Json::checked(b"{}")
    };
    judge(params, kind, path, revision, report);
}

/// Whether a value has no fault at all.
pub(super) fn fits(value: Json<'_>, kind: Type, revision: Revision) -> bool {
    let mut report = Report::default();
    judge(value, kind, "", revision, &mut report);
    report.faults.is_empty()
}

/// A member of a result that a client's own types may not take.
pub struct Mistype {
    /// From the listed item that holds it, or else from the result.
    pub path: String,
    /// The value is not kept, since it could not be masked once it is cut.
    found: Kind,
    pub is_optional_null: bool,
}

impl Mistype {
    pub fn found_at(&self) -> String {
        match self.found {
            Kind::Missing => format!("{} is missing", self.path),
            found => format!("{} is {}", self.path, found.phrase()),
        }
    }
}

/// What the TypeScript SDK refuses in a result. Other clients refuse some of it.
pub fn mistypes(method: &str, result: Json<'_>, revision: Revision) -> Vec<Mistype> {
    let place = Place {
        step: Step::Root(""),
        parent: None,
        revision,
        rule: None,
        is_optional: false,
    };
    let mut report = Report::default();
    place
        .as_the_sdk_reads_it()
        .judge(result, of_result(method), &mut report);
    let mistype = |fault: Fault| {
        let (found, is_optional) = fault.misplaced?;
        let path = fault.path.strip_prefix(".tools[0]").unwrap_or(&fault.path);
        Some(Mistype {
            path: path.trim_start_matches('.').to_owned(),
            found,
            is_optional_null: is_optional && found == Kind::Null,
        })
    };
    let mut mistypes: Vec<Mistype> = report.faults.into_iter().filter_map(mistype).collect();
    // It reads a result without content as one with none.
    mistypes.retain(|mistype| mistype.path != "content" || mistype.found != Kind::Missing);
    mistypes
}

/// Where a value is, and what it is judged by. Its path is spelled only for a fault.
#[derive(Clone, Copy)]
struct Place<'a> {
    step: Step<'a>,
    parent: Option<&'a Place<'a>>,
    revision: Revision,
    /// None within a member that only the TypeScript SDK reads in this revision.
    rule: Option<Rule>,
    is_optional: bool,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Root(&'a str),
    Member(&'a str),
    Item(usize),
}

impl<'a> Place<'a> {
    fn inner(&'a self, step: Step<'a>) -> Self {
        Self {
            step,
            parent: Some(self),
            is_optional: false,
            ..*self
        }
    }

    fn of_member(&'a self, member: &Member) -> Self {
        let is_only_of_sdk = member.is_of_sdk || self.rule.is_none();
        Self {
            rule: if is_only_of_sdk {
                None
            } else {
                member.rule.or(self.rule)
            },
            is_optional: !member.is_required,
            ..self.inner(Step::Member(member.key))
        }
    }

    /// The TypeScript SDK reads every legacy revision by the newest one's schema.
    fn as_the_sdk_reads_it(self) -> Self {
        Self {
            revision: self.revision.max(Revision::NEWEST_LEGACY),
            rule: None,
            ..self
        }
    }

    fn judge(&self, value: Json<'_>, kind: Type, report: &mut Report) {
        report.tries(self.rule.as_slice());
        let kind = match kind {
            // The SDK takes any string.
            Type::Uri | Type::UriTemplate if self.rule.is_none() => Type::Text,
            kind => kind,
        };
        if !kind.takes(value) {
            return self.report(value, &kind.phrase(), report);
        }
        match kind {
            Type::Base64 => self.judge_base64(value, report),
            Type::Moment if !is_moment(&value.text()) => {
                self.as_the_sdk_reads_it()
                    .report(value, &kind.phrase(), report);
            }
            Type::List(inner) => {
                for (index, item) in value.items().enumerate() {
                    self.inner(Step::Item(index)).judge(item, *inner, report);
                }
            }
            Type::Map(inner) => {
                for (key, entry) in value.members() {
                    self.inner(Step::Member(&key.text()))
                        .judge(entry, *inner, report);
                }
            }
            Type::Object(members) => self.judge_members(value, members, report),
            Type::Tagged(variants) => self.judge_variant(value, variants, report),
            Type::AnyOf(kinds) => self.judge_nearest(value, kinds, report),
            Type::AllOf(kinds) => {
                for kind in kinds {
                    self.judge(value, *kind, report);
                }
            }
            _ => {}
        }
    }

    fn judge_members(&self, object: Json<'_>, members: &[Member], report: &mut Report) {
        if members.is_empty() {
            return;
        }
        // One bit for each of `members`, of which no table has more than twenty.
        let mut seen = 0_u32;
        for (key, value) in object.members() {
            let named_in = |revision| {
                let is_it = |member: &Member| key.is(member.key) && member.is_in(revision);
                members.iter().position(is_it)
            };
            if let Some(index) = named_in(self.revision) {
                seen |= 1 << index;
                self.of_member(&members[index])
                    .judge(value, members[index].kind, report);
            } else if let Some(index) = named_in(self.as_the_sdk_reads_it().revision) {
                let place = self.of_member(&members[index]).as_the_sdk_reads_it();
                place.judge(value, members[index].kind, report);
            }
        }
        for (index, member) in members.iter().enumerate() {
            if member.is_required && seen & (1 << index) == 0 && member.is_in(self.revision) {
                self.of_member(member)
                    .report(Json::default(), &member.kind.phrase(), report);
            }
        }
    }

    fn judge_variant(&self, object: Json<'_>, variants: &[Member], report: &mut Report) {
        let tag = object.get("type");
        let known = || {
            variants
                .iter()
                .filter(|variant| variant.is_in(self.revision))
        };
        match known().find(|variant| tag.is(variant.key)) {
            Some(variant) => self.judge(object, variant.kind, report),
            None => {
                let tags: Vec<&str> = known().map(|variant| variant.key).collect();
                self.inner(Step::Member("type"))
                    .report(tag, &one_of(&tags), report);
            }
        }
    }

    /// Reports the faults against the type that the value was most likely meant to be.
    fn judge_nearest(&self, value: Json<'_>, kinds: &[Type], report: &mut Report) {
        let attempts = kinds.iter().filter(|kind| kind.takes(value)).map(|kind| {
            let mut attempt = Report::default();
            self.judge(value, *kind, &mut attempt);
            let broken = attempt
                .faults
                .iter()
                .filter(|fault| fault.rule.is_some())
                .count();
            ((broken > 0, missing_members(value, *kind), broken), attempt)
        });
        if let Some((_, nearest)) = attempts.min_by_key(|(distance, _)| *distance) {
            report.tried = report.tried.union(nearest.tried);
            for fault in nearest.faults {
                report.push(fault);
            }
        }
    }

    fn judge_base64(&self, data: Json<'_>, report: &mut Report) {
        if self.rule.is_some() {
            report.tries(&[Rule::BadBase64]);
            if let Err(error) = decode_base64(data) {
                let found = format!("{error} in {}", quoted(data.bytes()));
                report.add(Rule::BadBase64, self.to_string(), found);
            }
        }
    }

    fn report(&self, value: Json<'_>, due: &str, report: &mut Report) {
        let found = match value.kind() {
            Kind::Missing | Kind::Null => format!("{} where {due} belongs", value.kind().phrase()),
            kind => format!(
                "{} where {due} belongs: {}",
                kind.phrase(),
                quoted(value.bytes())
            ),
        };
        let fix = match (self.step, value.kind()) {
            (Step::Member(key), Kind::Missing) => format!("add {key}, as {due}"),
            (_, Kind::Null) if self.is_optional => "leave it out when it has no value".into(),
            _ => format!("make it {due}"),
        };
        report.push(Fault {
            rule: self.rule,
            path: self.to_string(),
            found,
            fix: Some(fix),
            misplaced: Some((value.kind(), self.is_optional)),
            ..Fault::default()
        });
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(parent) = self.parent {
            parent.fmt(f)?;
        }
        match self.step {
            Step::Root(path) => f.write_str(path),
            Step::Member(key) => f.write_str(&json::path_step(key)),
            Step::Item(index) => write!(f, "[{index}]"),
        }
    }
}

fn missing_members(value: Json<'_>, kind: Type) -> usize {
    let Type::Object(members) = kind else {
        return 0;
    };
    let is_missing = |member: &&Member| member.is_required && !value.get(member.key).exists();
    members.iter().filter(is_missing).count()
}

fn is_moment(text: &str) -> bool {
    text.contains('T') && text.parse::<jiff::Timestamp>().is_ok()
}
