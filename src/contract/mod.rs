//! What a server promises its callers: as data to commit, as a reference to read, and as the changes
//! between two of them.

mod changes;
mod items;
pub mod reference;
mod schemas;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::changes::{Change, Difference, Verdict, of_list};
pub use self::items::judge_item;
use crate::json::{self, Encode, Json, JsonBuf, Kind, Object, object};
use crate::protocol::{Item, ListKind, ServerInfo};

pub struct Contract {
    /// The `serverInfo`, `protocolVersion`, `capabilities` and `instructions`. Missing where only a list is known.
    about: JsonBuf,
    /// The lists that are known, each in the order of its ids.
    lists: Vec<(ListKind, Vec<Item>)>,
}

impl Contract {
    /// The contract as JSON. Its order owes nothing to the order in which a server happens to write.
    pub fn write(info: &ServerInfo, items: &[Item]) -> JsonBuf {
        let about = object! {
            "serverInfo" => info.identity(),
            "protocolVersion" => info.revision.name(),
            "capabilities" => in_order(info.capabilities()),
            "instructions" => info.instructions(),
        };
        let mut contract = Object::copy(about.view(), &[]);
        for kind in ListKind::all().filter(|&kind| !kind.is_extension() || info.offers(kind)) {
            let mut list: Vec<&Item> = items.iter().filter(|item| item.kind == kind).collect();
            list.sort_by(|one, other| one.id.cmp(&other.id));
            let list: Vec<JsonBuf> = list.iter().map(|item| in_order(item.json.view())).collect();
            contract.push(kind.field(), list);
        }
        contract.to_json()
    }

    /// Reads what `describe --json` or `list --json` has printed.
    pub fn read(json: &JsonBuf) -> Result<Self, String> {
        let mut lists = Vec::new();
        for kind in ListKind::all() {
            let list = json.get(kind.field());
            match list.kind() {
                // A whole contract leaves out the list of an extension that the server lacks.
                Kind::Missing if kind.is_extension() && json.get("capabilities").exists() => {}
                Kind::Missing => continue,
                Kind::Array => {}
                other => {
                    return Err(format!(
                        "{} is {}, not a list",
                        kind.field(),
                        other.phrase()
                    ));
                }
            }
            let listed = list
                .items()
                .map(|item| Item::new(kind, json::compact(item)));
            let mut items: Vec<Item> = listed.collect();
            items.sort_by(|one, other| one.id.cmp(&other.id));
            Item::mark_repeats(&mut items);
            lists.push((kind, items));
        }
        if ListKind::all().all(|kind| !json.get(kind.field()).exists()) {
            return Err(
                "it lists no tools, prompts or resources; describe --json writes one that does"
                    .into(),
            );
        }
        let [identity, capabilities, instructions] =
            json.view()
                .pick(["serverInfo", "capabilities", "instructions"]);
        let about = object! {
            "serverInfo" => identity,
            "protocolVersion" => json.get("protocolVersion"),
            "capabilities" => capabilities,
            "instructions" => instructions,
        };
        Ok(Self { about, lists })
    }

    fn list(&self, kind: ListKind) -> Option<&[Item]> {
        let (_, items) = self.lists.iter().find(|(listed, _)| *listed == kind)?;
        Some(items)
    }
}

/// With the members of each object sorted, and each `required` and `enum`, which are often made from a set.
fn in_order(json: Json<'_>) -> JsonBuf {
    let Some(mut value) = json.to_value() else {
        return json.to_buf();
    };
    value.sort_all_objects();
    sort_sets(&mut value);
    value.to_json()
}

fn sort_sets(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort_sets),
        Value::Object(members) => {
            for keyword in ["required", "enum"] {
                if let Some(Value::Array(set)) = members.get_mut(keyword) {
                    set.sort_by_cached_key(Value::to_string);
                }
            }
            members.values_mut().for_each(sort_sets);
        }
        _ => {}
    }
}
