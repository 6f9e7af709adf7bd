//! The things a server lists: tools, prompts, resources, resource templates, skills and events.

use std::borrow::Cow;
use std::collections::HashMap;

use strum::VariantArray;

use super::events::Delivery;
use super::skills::Skill;
use super::{ListKind, TaskSupport, template};
use crate::json::{Json, JsonBuf, Kind, Object, object};

/// What tells an item from the others of its server, across reloads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ItemKey {
    pub kind: ListKind,
    pub id: String,
    repeat: usize,
}

impl ItemKey {
    /// The key of the first item with this id.
    pub fn new(kind: ListKind, id: &str) -> Self {
        Self {
            kind,
            id: id.to_owned(),
            repeat: 0,
        }
    }
}

/// An entry of a list. A malformed one is kept, with its fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub kind: ListKind,
    /// The name, URI or URI template by which requests refer to it.
    pub id: String,
    pub name: String,
    /// How many earlier entries have the same id.
    pub repeat: usize,
    pub fault: Option<String>,
    /// The transport forbids calling it; `fault` says why.
    pub disabled: bool,
    pub json: JsonBuf,
}

/// What an item declares about itself.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Trait {
    ReadOnly,
    Destructive,
    Idempotent,
    OpenWorld,
    #[strum(to_string = "task {0}")]
    Task(TaskSupport),
    App,
    #[strum(to_string = "{0}")]
    MimeType(String),
    #[strum(to_string = "{0}")]
    Delivery(Delivery),
    /// A skill that has no digests.
    Dynamic,
}

impl Item {
    pub fn new(kind: ListKind, json: JsonBuf) -> Self {
        let [name, uri, schema] = json.view().pick(["name", kind.id_field(), "inputSchema"]);
        let id = if kind.id_field() == "name" { name } else { uri };
        let name = match kind {
            ListKind::Skills => Skill(json.view()).front_matter().get("name"),
            _ => name,
        };
        let fault = match schema.kind() {
            _ if id.kind() != Kind::String => Some(format!("the entry has no {}", kind.id_field())),
            _ if kind != ListKind::Tools => None,
            Kind::Missing => Some("the tool has no inputSchema".to_owned()),
            _ if !schema.get("type").is("object") => {
                Some(r#"inputSchema lacks "type":"object""#.to_owned())
            }
            _ => None,
        };
        let id = id.present().unwrap_or(json.view()).text().into_owned();
        let name = name
            .as_string()
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| id.clone());
        Self {
            kind,
            id,
            name,
            repeat: 0,
            fault,
            disabled: false,
            json,
        }
    }

    /// An item that no list has, such as the target of a resource link.
    pub fn unlisted(kind: ListKind, id: &str) -> Self {
        Self {
            fault: None,
            ..Self::new(kind, object! { kind.id_field() => id })
        }
    }

    pub fn key(&self) -> ItemKey {
        ItemKey {
            kind: self.kind,
            id: self.id.clone(),
            repeat: self.repeat,
        }
    }

    pub fn has_key(&self, key: &ItemKey) -> bool {
        self.kind == key.kind && self.id == key.id && self.repeat == key.repeat
    }

    /// Whether a request for it takes arguments.
    pub fn takes_arguments(&self) -> bool {
        !matches!(self.kind, ListKind::Resources | ListKind::Skills)
    }

    /// The items of one page of a list.
    pub fn of_page(
        kind: ListKind,
        page: &JsonBuf,
        entries: Json<'_>,
    ) -> impl Iterator<Item = Self> {
        entries
            .items()
            .map(move |entry| Self::new(kind, page.share(entry)))
    }

    /// Numbers and marks the entries whose id an earlier one has.
    pub fn mark_repeats(items: &mut [Self]) {
        let mut seen: HashMap<&str, usize> = HashMap::with_capacity(items.len());
        for Self {
            kind,
            id,
            repeat,
            fault,
            ..
        } in items
        {
            *repeat = *seen.entry(id).and_modify(|count| *count += 1).or_default();
            if *repeat > 0 {
                fault.get_or_insert_with(|| {
                    format!(
                        "an earlier {} has the same {}",
                        kind.noun(),
                        kind.id_field()
                    )
                });
            }
        }
    }

    /// The schema of what a request for this item takes. For a prompt or a template it is made up.
    pub fn input_schema(&self) -> JsonBuf {
        let mut properties = Object::default();
        let mut required = Vec::new();
        let mut add = |name: String, description: Json<'_>, is_required: bool| {
            properties.push(
                &name,
                object! { "type" => "string", "description" => description },
            );
            if is_required {
                required.push(name);
            }
        };
        match self.kind {
            ListKind::Tools | ListKind::Events => {
                let schema = self.json.get("inputSchema");
                return match schema.kind() {
                    Kind::Object => self.json.share(schema),
                    _ => object! { "type" => "object" },
                };
            }
            ListKind::Prompts => {
                for argument in self.json.get("arguments").items() {
                    let [name, description, required] =
                        argument.pick(["name", "description", "required"]);
                    add(name.text().into(), description, required.is_true());
                }
            }
            ListKind::Resources | ListKind::Skills => {}
            ListKind::Templates => {
                for variable in template::variables(&self.id) {
                    add(variable.name, Json::default(), variable.required);
                }
            }
        }
        object! { "type" => "object", "properties" => properties, "required" => required }
    }

    /// The params of the request that uses this item.
    pub fn params(&self, arguments: Json<'_>) -> JsonBuf {
        match self.kind {
            ListKind::Tools | ListKind::Prompts | ListKind::Events => {
                object! { "name" => self.id, "arguments" => arguments }
            }
            ListKind::Resources | ListKind::Skills => object! { "uri" => self.id },
            ListKind::Templates => object! { "uri" => template::expand(&self.id, arguments) },
        }
    }

    pub fn title(&self) -> Option<Cow<'_, str>> {
        self.json
            .get("title")
            .as_str()
            .or_else(|| self.json.get("annotations").get("title").as_str())
    }

    pub fn description(&self) -> Cow<'_, str> {
        let holder = match self.kind {
            ListKind::Skills => Skill(self.json.view()).front_matter(),
            _ => self.json.view(),
        };
        holder.get("description").as_str().unwrap_or_default()
    }

    /// The member with the schema of a tool's structured content, or of an event's data.
    pub fn output_field(&self) -> &'static str {
        match self.kind {
            ListKind::Events => "payloadSchema",
            _ => "outputSchema",
        }
    }

    pub fn output_schema(&self) -> Json<'_> {
        self.json.get(self.output_field())
    }

    /// The ways in which an event can be delivered, the simplest first.
    pub fn deliveries(&self) -> Vec<Delivery> {
        if self.kind != ListKind::Events {
            return Vec::new();
        }
        let is_offered = |way: &Delivery| {
            self.json
                .get("delivery")
                .items()
                .any(|word| word.is(&way.to_string()))
        };
        Delivery::VARIANTS
            .iter()
            .copied()
            .filter(is_offered)
            .collect()
    }

    /// Only a tool can change something.
    pub fn is_read_only(&self) -> bool {
        self.kind != ListKind::Tools || self.traits().contains(&Trait::ReadOnly)
    }

    pub fn is_destructive(&self) -> bool {
        self.json
            .get("annotations")
            .get("destructiveHint")
            .is_true()
    }

    pub fn task_support(&self) -> TaskSupport {
        let declared = self.json.get("execution").get("taskSupport");
        declared.text().parse().unwrap_or_default()
    }

    /// The `ui://` resource of the tool's MCP App.
    pub fn app_uri(&self) -> Option<String> {
        let meta = self.json.get("_meta");
        meta.get("ui")
            .get("resourceUri")
            .as_string()
            .or_else(|| meta.get("ui/resourceUri").as_string())
    }

    pub fn traits(&self) -> Vec<Trait> {
        let hints = [
            ("readOnlyHint", Trait::ReadOnly),
            ("destructiveHint", Trait::Destructive),
            ("idempotentHint", Trait::Idempotent),
            ("openWorldHint", Trait::OpenWorld),
        ];
        let annotations = self.json.get("annotations");
        let declared = hints
            .into_iter()
            .filter(|(hint, _)| annotations.get(hint).is_true());
        let mut traits: Vec<Trait> = declared.map(|(_, declared)| declared).collect();
        if self.task_support() != TaskSupport::Forbidden {
            traits.push(Trait::Task(self.task_support()));
        }
        if self.app_uri().is_some() {
            traits.push(Trait::App);
        }
        if self.kind == ListKind::Skills && Skill(self.json.view()).is_dynamic() {
            traits.push(Trait::Dynamic);
        }
        traits.extend(self.deliveries().into_iter().map(Trait::Delivery));
        traits.extend(self.json.get("mimeType").as_string().map(Trait::MimeType));
        traits
    }
}
