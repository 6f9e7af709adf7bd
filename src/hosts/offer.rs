//! The tools that a client offers its model.

use std::sync::Arc;

use serde_json::Value;

use super::loss::{Harm, Loss, Losses};
use super::profile::{Cost, Malformed};
use super::steps::Draft;
use super::units::Unit;
use super::{Called, Profile, names};
use crate::check::{Mistype, mistypes};
use crate::json::{Encode, Json, JsonBuf, Object, object};
use crate::protocol::{Item, ListKind, Revision, RpcError, ServerInfo};

/// What a server has listed.
#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    /// Its name in the config file, or else its own.
    pub name: String,
    pub info: ServerInfo,
    pub tools: Arc<[Item]>,
    pub first_page: JsonBuf,
}

impl Served {
    pub fn new(
        name: Option<&str>,
        info: &ServerInfo,
        tools: Arc<[Item]>,
        first_page: JsonBuf,
    ) -> Self {
        let name = name.map_or_else(|| info.identity().get("name").text().into(), str::to_owned);
        Self {
            name,
            info: info.clone(),
            tools,
            first_page,
        }
    }

    pub fn called(&self, tool: &Item, outcome: Result<JsonBuf, RpcError>) -> Called {
        Called {
            server: self.name.clone(),
            revision: self.info.revision,
            tool: tool.clone(),
            outcome,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub profile: Arc<Profile>,
    /// One for each tool that was listed, in the same order.
    pub fates: Vec<Fate>,
    /// Those of the server as a whole.
    pub losses: Vec<Loss>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fate {
    pub tool: Item,
    /// Its `name`, `description` and `inputSchema` for the model. None if it is not offered.
    pub given: Option<JsonBuf>,
    pub losses: Vec<Loss>,
}

impl Fate {
    pub fn harm(&self) -> Option<Harm> {
        self.losses.iter().map(|loss| loss.harm).min()
    }

    fn leave_out(&mut self, losses: Losses) {
        self.given = None;
        self.losses = losses.0;
    }
}

impl Offer {
    pub fn of(profile: &Arc<Profile>, served: &Served) -> Self {
        let fate = |tool: &Item| Fate {
            tool: tool.clone(),
            given: None,
            losses: Vec::new(),
        };
        let mut offer = Self {
            profile: profile.clone(),
            fates: served.tools.iter().map(fate).collect(),
            losses: Vec::new(),
        };
        let mut of_server = Losses::default();
        let admitted = offer.admit(served, &mut of_server);
        let ids: Vec<&str> = admitted
            .iter()
            .map(|&index| served.tools[index].id.as_str())
            .collect();
        for (index, naming) in
            admitted
                .iter()
                .zip(names::assign(&profile.names, &served.name, &ids))
        {
            let fate = &mut offer.fates[*index];
            match naming.name {
                Some(name) => transform(fate, &name, naming.losses, profile),
                None => fate.leave_out(naming.losses),
            }
        }
        offer.judge_whole(served, &mut of_server);
        offer.losses = of_server.0;
        offer
    }

    pub fn given(&self) -> impl Iterator<Item = &JsonBuf> {
        self.fates.iter().filter_map(|fate| fate.given.as_ref())
    }

    /// Whether any tool is dropped or refused.
    pub fn is_fatal(&self) -> bool {
        let of_tools = self.fates.iter().flat_map(|fate| &fate.losses);
        self.losses
            .iter()
            .chain(of_tools)
            .any(|loss| loss.harm.is_fatal())
    }

    /// The places of the tools that the client takes from the list at all.
    fn admit(&mut self, served: &Served, of_server: &mut Losses) -> Vec<usize> {
        let list = self.profile.list.clone();
        let first_page = served.first_page.view();
        let mut read = served.tools.len();
        if !list.reads_all_pages && first_page.get("nextCursor").as_str().is_some() {
            read = first_page.get("tools").items().count().min(read);
            let what = "reads only the first page of tools";
            let fix = "list all the tools on one page";
            of_server.add(Harm::Dropped, what, fix, "");
            self.leave_out_all(read, what, fix, "");
        }
        if list.needs_capability && !served.info.offers(ListKind::Tools) {
            self.leave_out_all(
                0,
                "asks for no tools that are not declared",
                "declare the tools capability",
                "",
            );
            return Vec::new();
        }
        let mut admitted = Vec::new();
        for (index, tool) in served.tools[..read].iter().enumerate() {
            let page = object! { "tools" => [&tool.json] };
            let mistype = list.malformed.as_ref().and_then(|rules| {
                rules.first(ListKind::Tools.method(), page.view(), served.info.revision)
            });
            match (mistype, list.malformed.as_ref().map(|rules| rules.costs)) {
                (Some(mistype), Some(Cost::AllTools)) => {
                    self.drop_all_for(&format!("{}: {}", tool.id, mistype.found_at()));
                    return Vec::new();
                }
                (Some(mistype), _) => {
                    let mut losses = Losses::default();
                    losses.add(
                        Harm::Dropped,
                        "leaves out a tool with a member of the wrong type",
                        MEND,
                        &mistype.found_at(),
                    );
                    self.fates[index].leave_out(losses);
                }
                _ if list.hides_app_tools && is_only_for_app(tool) => {}
                _ => admitted.push(index),
            }
        }
        let rest = Object::copy(first_page, &["tools"])
            .with("tools", Vec::<JsonBuf>::new())
            .to_json();
        if let Some(rules) = &list.malformed
            && let Some(mistype) =
                rules.first(ListKind::Tools.method(), rest.view(), served.info.revision)
        {
            self.drop_all_for(&mistype.found_at());
            return Vec::new();
        }
        admitted
    }

    fn drop_all_for(&mut self, mistype: &str) {
        self.leave_out_all(
            0,
            "drops all the tools for one member of the wrong type",
            MEND,
            mistype,
        );
    }

    fn leave_out_all(&mut self, from: usize, what: &str, fix: &str, detail: &str) {
        let mut losses = Losses::default();
        losses.add(Harm::Dropped, what, fix, detail);
        for fate in &mut self.fates[from..] {
            fate.leave_out(losses.clone());
        }
    }

    fn judge_whole(&self, served: &Served, losses: &mut Losses) {
        let profile = &self.profile;
        if let Some(most) = profile
            .list
            .most_tools
            .filter(|&most| self.given().count() > most)
        {
            let what = format!("refuses a request with over {most} tools");
            losses.add(
                Harm::Refused,
                &what,
                "offer fewer tools, or split the server",
                "",
            );
        }
        let length = Unit::Utf16.length(&served.info.instructions().unwrap_or_default());
        match profile.instructions.map(|instructions| instructions.limit) {
            Some(0) if length > 0 => {
                let fix = "say what a tool needs in its own description";
                losses.add(
                    Harm::Cut,
                    "does not send the server's instructions",
                    fix,
                    "",
                );
            }
            Some(limit) if length > limit => {
                let what = format!("cuts the server's instructions at {limit} characters");
                losses.add(Harm::Cut, &what, "put what matters first", "");
            }
            _ => {}
        }
        if !profile.list.follows_changes && served.info.announces_changes(ListKind::Tools) {
            let fix = "list from the start every tool that a turn may need";
            losses.add(
                Harm::Unsent,
                "ignores a change of the tools within a turn",
                fix,
                "",
            );
        }
    }
}

const MEND: &str = "give it the type that belongs there, or leave it out";

impl Malformed {
    /// The first member of a result that the client stumbles over.
    pub(super) fn first(
        &self,
        method: &str,
        result: Json<'_>,
        revision: Revision,
    ) -> Option<Mistype> {
        let counts = |mistype: &Mistype| {
            let is_ignored = self
                .ignores
                .iter()
                .any(|start| mistype.path.starts_with(start));
            !(is_ignored || (self.allows_null && mistype.is_optional_null))
        };
        mistypes(method, result, revision).into_iter().find(counts)
    }
}

fn transform(fate: &mut Fate, name: &str, losses: Losses, profile: &Profile) {
    let tool = &fate.tool;
    let mut draft = Draft {
        tool,
        description: tool.json.get("description").as_string().unwrap_or_default(),
        schema: match tool.json.get("inputSchema").to_value() {
            Some(Value::Object(schema)) => schema,
            _ => Default::default(),
        },
        losses,
    };
    for step in &profile.steps {
        step.apply(&mut draft);
    }
    let Draft {
        description,
        schema,
        mut losses,
        ..
    } = draft;
    if losses.0.iter().any(|loss| loss.harm == Harm::Dropped) {
        losses.0.retain(|loss| loss.harm == Harm::Dropped);
        return fate.leave_out(losses);
    }
    if profile.measured {
        note_unsent(tool, &mut losses);
    }
    fate.losses = losses.0;
    fate.given = Some(object! {
        "name" => name,
        "description" => description,
        "inputSchema" => Value::Object(schema).to_json(),
    });
}

fn note_unsent(tool: &Item, losses: &mut Losses) {
    if is_only_for_app(tool) {
        let what = "shows the model a tool that is meant only for an App";
        losses.add(
            Harm::Cut,
            what,
            "say so in its description, and expect calls of it",
            "",
        );
    }
    for member in ["title", "annotations", "outputSchema", "_meta"] {
        if tool.json.get(member).present().is_some() {
            let fix = "put what the model must know in the description";
            losses.add(Harm::Unsent, "sends the model none of these", fix, member);
        }
    }
}

fn is_only_for_app(tool: &Item) -> bool {
    let visibility = tool.json.get("_meta").get("ui").get("visibility");
    visibility.present().is_some() && !visibility.items().any(|audience| audience.is("model"))
}
