//! The names by which a model knows a server's tools.

use std::collections::{HashMap, HashSet};

use sha1::{Digest, Sha1};

use super::loss::{Harm, Losses};
use super::profile::{Clash, Names, Shortening};

const HASH_DIGITS: usize = 12;
const ELLIPSIS: &str = "...";

/// A tool's name for the model, or None if it is left out.
pub(super) struct Naming {
    pub name: Option<String>,
    pub losses: Losses,
}

impl Naming {
    fn leave_out(&mut self, what: &str, fix: &str) {
        self.name = None;
        self.losses = Losses::default();
        self.losses.add(Harm::Dropped, what, fix, "");
    }
}

/// Names each of `tools`, in their order.
pub(super) fn assign(rules: &Names, server: &str, tools: &[&str]) -> Vec<Naming> {
    let prefix = replaced(rules, &rules.prefix.replace("{server}", server));
    let name = |tool: &&str| {
        let own = replaced(rules, tool);
        let mut losses = Losses::default();
        if own != *tool {
            let fix =
                "use only letters, digits and underscores, or expect the other name in prompts";
            losses.add(Harm::Renamed, "replaces characters in a name", fix, "");
        }
        Naming {
            name: Some(format!("{prefix}{own}")),
            losses,
        }
    };
    let mut namings: Vec<Naming> = tools.iter().map(name).collect();
    let hashes = |index: usize| hash(server, tools[index]);
    let same: Vec<_> = tools.iter().map(|tool| Some((*tool).to_owned())).collect();
    settle(&mut namings, same, rules.when_same, &hashes);
    let alike = names_of(&namings);
    settle(&mut namings, alike, rules.when_alike, &hashes);
    if let Some(limit) = rules.limit {
        let room = limit.saturating_sub(rules.namespace.replace("{server}", server).len());
        shorten(&mut namings, rules.when_long, (limit, room), &hashes);
        let alike = names_of(&namings);
        settle(&mut namings, alike, rules.when_alike, &hashes);
    }
    namings
}

fn names_of(namings: &[Naming]) -> Vec<Option<String>> {
    namings.iter().map(|naming| naming.name.clone()).collect()
}

fn replaced(rules: &Names, name: &str) -> String {
    let Some(keeps) = &rules.keeps else {
        return name.to_owned();
    };
    let encoded = if rules.punycode && !name.is_ascii() {
        url::quirks::domain_to_ascii(name)
    } else {
        String::new()
    };
    let name = if encoded.is_empty() { name } else { &encoded };
    let mut replaced = String::new();
    for character in name.chars() {
        if character.is_ascii_alphanumeric() || keeps.contains(character) {
            replaced.push(character);
        } else {
            let times = rules.unit.map_or(1, |unit| unit.of(character));
            replaced.extend(std::iter::repeat_n(rules.replacement.unwrap_or('_'), times));
        }
    }
    replaced
}

/// Decides among the tools that have the same key.
fn settle(
    namings: &mut [Naming],
    keys: Vec<Option<String>>,
    clash: Clash,
    hash: &dyn Fn(usize) -> String,
) {
    const FIX: &str = "make the names differ in a letter or digit, early on";
    let mut rivals: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, key) in keys.into_iter().enumerate() {
        if let Some(key) = key {
            rivals.entry(key).or_default().push(index);
        }
    }
    for indices in rivals.values().filter(|indices| indices.len() > 1) {
        for (place, &index) in indices.iter().enumerate() {
            let naming = &mut namings[index];
            match clash {
                Clash::First if place > 0 => naming.leave_out(
                    "offers only the first of the tools whose names collide",
                    FIX,
                ),
                Clash::Last if place + 1 < indices.len() => {
                    naming.leave_out("offers only the last of the tools whose names collide", FIX)
                }
                Clash::Hash => {
                    naming.name = naming.name.take().map(|name| name + &hash(index));
                    naming
                        .losses
                        .add(Harm::Renamed, "adds a hash to names that collide", FIX, "");
                }
                Clash::First | Clash::Last => {}
            }
        }
    }
}

/// `room` is what the limit leaves for a name.
fn shorten(
    namings: &mut [Naming],
    how: Shortening,
    (limit, room): (usize, usize),
    hash: &dyn Fn(usize) -> String,
) {
    const FIX: &str = "shorten the tool's name, or the server's";
    let head = |name: &str, length: usize| name.chars().take(length).collect::<String>();
    let mut taken: HashSet<String> = names_of(namings).into_iter().flatten().collect();
    let mut numbers: HashMap<String, usize> = HashMap::new();
    for (index, naming) in namings.iter_mut().enumerate() {
        let Some(name) = naming
            .name
            .as_ref()
            .filter(|name| name.chars().count() > room)
        else {
            continue;
        };
        let short = match how {
            Shortening::Drop => {
                naming.leave_out(
                    &format!("leaves out a tool whose full name is over {limit} characters"),
                    FIX,
                );
                continue;
            }
            Shortening::Hash => head(name, room.saturating_sub(HASH_DIGITS + 1)) + &hash(index),
            Shortening::Elide => {
                let half = room.saturating_sub(ELLIPSIS.len()) / 2;
                let tail: String = name.chars().skip(name.chars().count() - half).collect();
                format!("{}{ELLIPSIS}{tail}", head(name, half))
            }
            Shortening::Cut => {
                let mut short = head(name, room);
                let number = numbers.entry(short.clone()).or_insert(1);
                while !taken.insert(short.clone()) {
                    *number += 1;
                    let suffix = number.to_string();
                    short = head(name, room.saturating_sub(suffix.len())) + &suffix;
                }
                short
            }
        };
        naming.name = Some(short);
        let what = format!("shortens a full name of over {limit} characters");
        naming.losses.add(Harm::Renamed, &what, FIX, "");
    }
}

/// The suffix by which Codex tells tools apart.
fn hash(server: &str, tool: &str) -> String {
    let digest = Sha1::digest([server, server, "", tool, tool].join("\0"));
    let digits: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("_{}", &digits[..HASH_DIGITS])
}
