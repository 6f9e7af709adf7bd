//! The changes to one tool, prompt or resource.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::reference::parameters_by_path;
use super::schemas::{self, Direction};
use super::{Change, Verdict};
use crate::json::{Json, JsonBuf, Kind};
use crate::protocol::skills::Skill;
use crate::protocol::{Item, ListKind, TaskSupport};

/// The members that are judged one by one. Any other is only said to have changed.
const JUDGED: [&str; 10] = [
    "inputSchema",
    "outputSchema",
    "payloadSchema",
    "delivery",
    "arguments",
    "annotations",
    "execution",
    "description",
    "title",
    "mimeType",
];

/// The gravest first. There are none if the two mean the same and read the same.
pub fn judge_item(old: &Item, new: &Item) -> Vec<Change> {
    if old.json == new.json {
        return Vec::new();
    }
    let mut judge = Judge {
        old,
        new,
        changes: Vec::new(),
    };
    judge.schemas(Direction::Input, &old.input_schema(), &new.input_schema());
    judge.output();
    judge.promises();
    judge.deliveries();
    judge.wording();
    judge.others();
    judge.changes.sort_by_key(|change| change.verdict);
    judge.changes
}

struct Judge<'a> {
    old: &'a Item,
    new: &'a Item,
    changes: Vec<Change>,
}

impl<'a> Judge<'a> {
    fn add(&mut self, verdict: Verdict, what: &str) {
        self.changes.push(Change::of(self.new, verdict, what));
    }

    fn both(&self, member: &str) -> (Json<'a>, Json<'a>) {
        (self.old.json.get(member), self.new.json.get(member))
    }

    fn schemas(&mut self, direction: Direction, old: &JsonBuf, new: &JsonBuf) {
        if old == new {
            return;
        }
        for judged in schemas::judge(direction, old, new) {
            self.changes.push(Change {
                example: judged.example,
                ..Change::of(self.new, judged.verdict, &judged.what)
            });
        }
        if texts(old) != texts(new) {
            self.parameter_texts(direction, old, new);
        }
    }

    /// Descriptions and defaults refuse no value, but a model goes by them.
    fn parameter_texts(&mut self, direction: Direction, old: &JsonBuf, new: &JsonBuf) {
        let before: HashMap<_, _> = parameters_by_path(old).into_iter().collect();
        for (path, now) in parameters_by_path(new) {
            let Some(was) = before.get(&path) else {
                continue;
            };
            let subject = format!("{direction} .{path}");
            self.reworded(
                &format!("the description of {subject}"),
                &was.description,
                &now.description,
            );
            if was.default != now.default {
                let [was, now] =
                    [&was.default, &now.default].map(|it| it.as_deref().unwrap_or("none"));
                self.add(
                    Verdict::Safe,
                    &format!("the default of {subject} goes from {was} to {now}"),
                );
            }
        }
    }

    fn output(&mut self) {
        let field = self.new.output_field();
        let (old, new) = self.both(field);
        match (old.kind() == Kind::Object, new.kind() == Kind::Object) {
            (true, true) => self.schemas(Direction::Output, &old.to_buf(), &new.to_buf()),
            (true, false) => self.add(Verdict::Breaking, &format!("its {field} is gone")),
            (false, true) => self.add(
                Verdict::Safe,
                &format!(
                    "it now has {} {field}",
                    if self.new.kind == ListKind::Events {
                        "a"
                    } else {
                        "an"
                    }
                ),
            ),
            (false, false) => {}
        }
    }

    fn promises(&mut self) {
        let (old, new) = self.both("annotations");
        if old.get("readOnlyHint").is_true() && !new.get("readOnlyHint").is_true() {
            self.add(
                Verdict::Breaking,
                "it has lost its readOnlyHint, so clients will ask before a call",
            );
        } else if !is_same(old, new) {
            self.add(
                Verdict::Safe,
                &format!("its annotations go from {} to {}", shown(old), shown(new)),
            );
        }
        match (self.old.task_support(), self.new.task_support()) {
            (was, now) if was == now => {}
            (_, TaskSupport::Optional) => {
                self.add(Verdict::Safe, "it may now be called as a task or plainly")
            }
            (_, TaskSupport::Required) => {
                self.add(Verdict::Breaking, "it must now be called as a task")
            }
            _ => self.add(Verdict::Breaking, "it can no longer be called as a task"),
        }
        let (old, new) = self.both("mimeType");
        if self.new.kind != ListKind::Tools && !is_same(old, new) {
            let verdict = if old.present().is_some() {
                Verdict::Breaking
            } else {
                Verdict::Safe
            };
            self.add(
                verdict,
                &format!("its mimeType goes from {} to {}", shown(old), shown(new)),
            );
        }
    }

    fn deliveries(&mut self) {
        let (before, after) = (self.old.deliveries(), self.new.deliveries());
        for lost in before.iter().filter(|way| !after.contains(way)) {
            self.add(
                Verdict::Breaking,
                &format!("it is no longer delivered by {lost}"),
            );
        }
        for gained in after.iter().filter(|way| !before.contains(way)) {
            self.add(
                Verdict::Safe,
                &format!("it is now delivered by {gained} too"),
            );
        }
    }

    fn wording(&mut self) {
        self.reworded(
            "its description",
            &self.old.description(),
            &self.new.description(),
        );
        let (old, new) = self.both("title");
        self.reworded("its title", &old.text(), &new.text());
    }

    fn reworded(&mut self, subject: &str, old: &str, new: &str) {
        if old != new {
            self.changes.push(Change {
                wording: Some((old.to_owned(), new.to_owned())),
                ..Change::of(self.new, Verdict::Safe, &format!("{subject} is reworded"))
            });
        }
    }

    fn others(&mut self) {
        let members = self
            .old
            .json
            .view()
            .members()
            .chain(self.new.json.view().members());
        let mut names: Vec<String> = members.map(|(name, _)| name.text().into_owned()).collect();
        names.sort();
        names.dedup();
        for name in names.iter().filter(|name| !JUDGED.contains(&name.as_str())) {
            let (old, new) = self.both(name);
            if self.new.kind == ListKind::Skills && name == "resources" {
                self.files();
            } else if !is_same(old, new) {
                self.add(Verdict::Safe, &format!("its {name} has changed"));
            }
        }
    }

    /// No caller breaks when a skill's files change, but hosts ask for approval anew.
    fn files(&mut self) {
        let [before, after] = [self.old, self.new].map(|item| {
            let skill = Skill(item.json.view());
            let digest = |file: Json<'a>| {
                (
                    skill.path_of(&file.get("uri").text()),
                    file.get("digest").text(),
                )
            };
            BTreeMap::from_iter(skill.files().map(digest))
        });
        for path in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            let what = match (before.get(path), after.get(path)) {
                (None, _) => "is new",
                (_, None) => "is no longer listed",
                (was, now) if was != now => "has changed",
                _ => continue,
            };
            self.add(Verdict::Safe, &format!("its file {path} {what}"));
        }
    }
}

/// Every description and default in a schema, and every reference, which may lead to others.
fn texts(schema: &JsonBuf) -> Vec<Json<'_>> {
    let mut texts = Vec::new();
    schema.view().walk(&mut |key, value| {
        if key.is("description") || key.is("default") || key.is("$ref") {
            texts.push(value);
        }
    });
    texts
}

fn is_same(old: Json<'_>, new: Json<'_>) -> bool {
    match (old.present(), new.present()) {
        (Some(old), Some(new)) => old.same_as(new),
        (old, new) => old.is_none() && new.is_none(),
    }
}

fn shown(value: Json<'_>) -> String {
    value.present().map_or("none".into(), |value| {
        crate::json::compact(value).to_string()
    })
}
