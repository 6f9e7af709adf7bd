//! The changes from one contract to another.

use std::collections::{HashMap, HashSet};
use std::thread;

use itertools::Itertools;

use super::{Contract, in_order, judge_item};
use crate::hosts::tokens;
use crate::json::{Json, JsonBuf, Kind, object};
use crate::protocol::{Item, ItemKey, ListKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Breaking,
    /// It could be shown neither to break a caller nor to be safe.
    Undecided,
    Safe,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// What has changed: a `tool`, a `capability` and so on.
    pub kind: &'static str,
    pub name: String,
    pub verdict: Verdict,
    pub what: String,
    /// Arguments that the old schema takes and the new one refuses.
    pub example: Option<JsonBuf>,
    /// A text that a model reads, as it was and as it is.
    pub wording: Option<(String, String)>,
}

impl Verdict {
    pub fn mark(self) -> &'static str {
        match self {
            Self::Breaking => "✗",
            Self::Undecided => "?",
            Self::Safe => "~",
        }
    }
}

impl Change {
    pub(super) fn new(kind: &'static str, name: &str, verdict: Verdict, what: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            verdict,
            what: what.to_owned(),
            example: None,
            wording: None,
        }
    }

    pub(super) fn of(item: &Item, verdict: Verdict, what: &str) -> Self {
        Self::new(item.kind.noun(), &item.id, verdict, what)
    }
}

pub struct Difference {
    /// The gravest first.
    pub changes: Vec<Change>,
    /// What the tools cost a model before and after, if any of them has changed.
    pub tokens: Option<(usize, usize)>,
}

impl Difference {
    /// Compares what both contracts know of. It fails if that is nothing.
    pub fn between(old: &Contract, new: &Contract) -> Result<Self, &'static str> {
        let both = |kind| old.list(kind).zip(new.list(kind));
        if ListKind::all().all(|kind| both(kind).is_none()) {
            return Err("the two have no kind of list in common");
        }
        let mut changes = of_server(old.about.view(), new.about.view());
        for (before, after) in ListKind::all().filter_map(both) {
            changes.extend(of_list(before, after));
        }
        changes.sort_by_key(|change| change.verdict);
        let tokens = match both(ListKind::Tools) {
            Some((before, after)) if !changes.is_empty() => cost(before, after),
            _ => None,
        };
        Ok(Self { changes, tokens })
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        let changes = self.changes.iter();
        changes.filter(|change| change.verdict == verdict).count()
    }
}

/// The changes from one list of items to another.
pub fn of_list(before: &[Item], after: &[Item]) -> Vec<Change> {
    let known: HashSet<ItemKey> = before.iter().map(Item::key).collect();
    let added: Vec<&Item> = after
        .iter()
        .filter(|item| !known.contains(&item.key()))
        .collect();
    let likeness = |item: &Item| {
        (
            item.description().into_owned(),
            in_order(item.input_schema().view()).to_string(),
        )
    };
    let successors: HashMap<_, &str> = added
        .iter()
        .map(|item| (likeness(item), &*item.id))
        .collect();
    let now: HashMap<ItemKey, &Item> = after.iter().map(|item| (item.key(), item)).collect();
    let of_old = |old: &Item| {
        if let Some(new) = now.get(&old.key()) {
            return judge_item(old, new);
        }
        let what = match successors.get(&likeness(old)) {
            Some(successor) => format!("it is gone, and {successor} is just like it"),
            None => "it is gone".into(),
        };
        vec![Change::of(old, Verdict::Breaking, &what)]
    };
    let mut changes = on_every_core(before, of_old);
    changes.extend(
        added
            .iter()
            .map(|new| Change::of(new, Verdict::Safe, "it is new")),
    );
    changes
}

/// The changes of each item, in their order.
fn on_every_core(items: &[Item], judge: impl Fn(&Item) -> Vec<Change> + Sync) -> Vec<Change> {
    /// Enough for a schema of the greatest depth that is followed.
    const STACK: usize = 16 << 20;
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let of_share = |share: &[Item]| share.iter().flat_map(&judge).collect::<Vec<_>>();
    thread::scope(|scope| {
        let start = |share| {
            (
                share,
                thread::Builder::new()
                    .stack_size(STACK)
                    .spawn_scoped(scope, move || of_share(share)),
            )
        };
        let workers: Vec<_> = items
            .chunks(items.len().div_ceil(cores).max(1))
            .map(start)
            .collect();
        let mut changes = Vec::new();
        for (share, worker) in workers {
            let judged = worker.ok().and_then(|worker| worker.join().ok());
            changes.extend(judged.unwrap_or_else(|| of_share(share)));
        }
        changes
    })
}

fn of_server(old: Json<'_>, new: Json<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    if !old.get("capabilities").exists() || !new.get("capabilities").exists() {
        return changes;
    }
    let [before, after] = [old, new].map(|about| capabilities(about.get("capabilities")));
    // Revisions differ in which capabilities there are, and SDKs in which they declare for each.
    let (verdict, what) = match [old, new].map(|about| about.get("protocolVersion").as_str()) {
        [Some(was), Some(now)] if was != now => (
            Verdict::Undecided,
            format!("it is gone, but the revision is {now} and was {was}"),
        ),
        _ => (Verdict::Breaking, "it is gone".into()),
    };
    for lost in before.iter().filter(|name| !after.contains(name)) {
        changes.push(Change::new("capability", lost, verdict, &what));
    }
    for gained in after.iter().filter(|name| !before.contains(name)) {
        changes.push(Change::new(
            "capability",
            gained,
            Verdict::Safe,
            "it is new",
        ));
    }
    let [before, after] = [old, new].map(|about| about.get("instructions").text().into_owned());
    if before != after {
        changes.push(Change {
            wording: Some((before, after)),
            ..Change::new("server", "instructions", Verdict::Safe, "they are reworded")
        });
    }
    changes
}

/// The path of each capability that is declared, such as `resources.subscribe`.
fn capabilities(declared: Json<'_>) -> Vec<String> {
    const MAX_LEVELS: usize = 4;
    let mut paths = Vec::new();
    let mut waiting = vec![(String::new(), declared, 1)];
    while let Some((lead, holder, level)) = waiting.pop() {
        for (name, value) in holder.members() {
            let path = format!("{lead}{}", name.text());
            if value.kind() == Kind::Object && level < MAX_LEVELS {
                waiting.push((format!("{path}."), value, level + 1));
            }
            // Some SDKs declare an empty `experimental`, which offers nothing.
            if path != "experimental" && (value.is_true() || value.kind() == Kind::Object) {
                paths.push(path);
            }
        }
    }
    paths
}

/// What both have is counted once, so that a small change is exact though a long text is sampled.
fn cost(before: &[Item], after: &[Item]) -> Option<(usize, usize)> {
    let read_by_model = |tool: &Item| {
        let [description, schema] = tool.json.view().pick(["description", "inputSchema"]);
        let given =
            object! { "name" => &tool.id, "description" => description, "inputSchema" => schema };
        given.to_string()
    };
    let before: Vec<String> = before.iter().map(read_by_model).collect();
    let after: Vec<String> = after.iter().map(read_by_model).collect();
    if before == after {
        return None;
    }
    let had: HashSet<&String> = before.iter().collect();
    let has: HashSet<&String> = after.iter().collect();
    let (kept, gone): (Vec<_>, Vec<_>) = before.iter().partition(|tool| has.contains(tool));
    let new = after.iter().filter(|tool| !had.contains(tool)).collect();
    let count = |tools: Vec<&String>| tokens::count(&tools.iter().join(""));
    let kept = count(kept);
    Some((kept + count(gone), kept + count(new)))
}
