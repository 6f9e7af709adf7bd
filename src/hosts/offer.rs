//! The tools that a client offers its model.

use std::sync::Arc;

use serde_json::Value;

use super::loss::{Harm, Loss, Losses};
use super::profile::{Cost, Malformed};
use super::steps::Draft;
use super::units::Unit;
use super::{Called, Profile, names};
use crate::json::{Encode, JsonBuf, MAX_DEPTH, Object, object};
use crate::protocol::{Item, ListKind, RpcError, ServerInfo};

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
    /// As much of the server's instructions as the model gets.
    pub instructions: String,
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

    fn settle(&mut self, name: &str, draft: Draft<'_>, profile: &Profile) {
        let mut losses = draft.losses;
        if losses.0.iter().any(|loss| loss.harm == Harm::Dropped) {
            losses.0.retain(|loss| loss.harm == Harm::Dropped);
            return self.leave_out(losses);
        }
        let sent = self.tool.json.get("inputSchema");
        let mut schema = Value::Object(draft.schema).to_json();
        if sent.depth() > MAX_DEPTH {
            let what = "may change a schema that nests too deeply for mcp-tui to follow";
            losses.add(Harm::Cut, what, "nest it less deeply", "");
            schema = sent.to_buf();
        }
        if profile.measured {
            note_unsent(&self.tool, &mut losses);
        }
        self.losses = losses.0;
        self.given = Some(
            object! { "name" => name, "description" => draft.description, "inputSchema" => schema },
        );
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
        let instructions = served.info.instructions().unwrap_or_default();
        let limit = profile.instructions.map_or(usize::MAX, |rules| rules.limit);
        let mut offer = Self {
            profile: profile.clone(),
            fates: served.tools.iter().map(fate).collect(),
            instructions: Unit::Utf16.head(&instructions, limit).to_owned(),
            losses: Vec::new(),
        };
        let mut of_server = Losses::default();
        let admitted = offer.admit(served, &mut of_server);
        let ids: Vec<&str> = admitted
            .iter()
            .map(|&index| served.tools[index].id.as_str())
            .collect();
        let namings = names::assign(&profile.names, &served.name, &ids);
        for (index, naming) in admitted.into_iter().zip(namings) {
            let fate = &mut offer.fates[index];
            let Some(name) = naming.name else {
                fate.leave_out(naming.losses);
                continue;
            };
            let draft = Draft::of(&served.tools[index], naming.losses, profile);
            if draft.spoils_list {
                offer.drop_all_over(&draft);
                break;
            }
            fate.settle(&name, draft, profile);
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

    /// The reason for which the client's whole request to its model would fail, if there is one.
    pub fn refusal(&self) -> Option<&Loss> {
        let of_tools = self.fates.iter().flat_map(|fate| &fate.losses);
        let mut losses = self.losses.iter().chain(of_tools);
        losses.find(|loss| loss.harm == Harm::Refused)
    }

    /// The places of the tools that the client takes from the list at all.
    fn admit(&mut self, served: &Served, of_server: &mut Losses) -> Vec<usize> {
        let mut admitted: Vec<usize> = (0..self.count_read(served, of_server)).collect();
        if let Some(rules) = self.profile.list.malformed.clone() {
            admitted = self.well_typed(admitted, served, &rules);
        }
        if self.profile.list.hides_app_tools {
            admitted.retain(|&place| !is_only_for_app(&served.tools[place]));
        }
        admitted
    }

    /// How many tools, from the first, the client asks for. The others are left out.
    fn count_read(&mut self, served: &Served, of_server: &mut Losses) -> usize {
        let list = &self.profile.list;
        if list.needs_capability && !served.info.offers(ListKind::Tools) {
            let what = "asks for no tools that are not declared";
            self.leave_out_all(0, what, "declare the tools capability", "");
            return 0;
        }
        let [tools, cursor] = served.first_page.view().pick(["tools", "nextCursor"]);
        if list.reads_all_pages || cursor.as_str().is_none() {
            return served.tools.len();
        }
        let read = tools.items().count().min(served.tools.len());
        let what = "reads only the first page of tools";
        let fix = "list all the tools on one page";
        of_server.add(Harm::Dropped, what, fix, "");
        self.leave_out_all(read, what, fix, "");
        read
    }

    /// Those of the places whose tools survive the client's own types. The others are left out.
    fn well_typed(&mut self, places: Vec<usize>, served: &Served, rules: &Malformed) -> Vec<usize> {
        let mistype_in = |page: JsonBuf| {
            rules.first(ListKind::Tools.method(), page.view(), served.info.revision)
        };
        let mut kept = Vec::new();
        for place in places {
            let tool = &served.tools[place];
            let Some(mistype) = mistype_in(object! { "tools" => [&tool.json] }) else {
                kept.push(place);
                continue;
            };
            if rules.costs == Cost::AllTools {
                self.drop_all_for(&format!("{}: {}", tool.id, mistype.found_at()));
                return Vec::new();
            }
            let what = "leaves out a tool with a member of the wrong type";
            let mut losses = Losses::default();
            losses.add(Harm::Dropped, what, MEND, &mistype.found_at());
            self.fates[place].leave_out(losses);
        }
        let bare_page =
            Object::copy(served.first_page.view(), &["tools"]).with("tools", Vec::<JsonBuf>::new());
        if let Some(mistype) = mistype_in(bare_page.to_json()) {
            self.drop_all_for(&mistype.found_at());
            return Vec::new();
        }
        kept
    }

    fn drop_all_over(&mut self, spoiler: &Draft<'_>) {
        let mut losses = spoiler.losses.0.iter();
        if let Some(loss) = losses.rfind(|loss| loss.harm == Harm::Dropped) {
            let detail = format!("{} {}", spoiler.tool.id, loss.details.join(", "));
            self.leave_out_all(0, &loss.what, &loss.fix, detail.trim_end());
        }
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
            losses.add(
                Harm::Unsent,
                "keeps members of a tool from the model",
                fix,
                member,
            );
        }
    }
}

fn is_only_for_app(tool: &Item) -> bool {
    let visibility = tool.json.get("_meta").get("ui").get("visibility");
    visibility.present().is_some() && !visibility.items().any(|audience| audience.is("model"))
}
