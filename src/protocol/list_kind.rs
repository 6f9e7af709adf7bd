//! The kinds of list that a server offers.

use std::ops::{Index, IndexMut};

use strum::{EnumCount, VariantArray};

use super::{events, method, skills};
use crate::json::Json;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    EnumCount,
    VariantArray,
    clap::ValueEnum,
)]
#[strum(serialize_all = "lowercase")]
pub enum ListKind {
    #[default]
    Tools,
    Prompts,
    Resources,
    Templates,
    Skills,
    Events,
}

/// The names that the protocol has for one kind of list.
#[derive(Clone, Copy)]
struct Names {
    noun: &'static str,
    capability: &'static str,
    list_method: &'static str,
    field: &'static str,
    changed_method: &'static str,
    listen_flag: &'static str,
    use_method: &'static str,
    id_field: &'static str,
}

impl ListKind {
    fn names(self) -> Names {
        match self {
            Self::Tools => Names {
                noun: "tool",
                capability: "tools",
                list_method: "tools/list",
                field: "tools",
                changed_method: "notifications/tools/list_changed",
                listen_flag: "toolsListChanged",
                use_method: method::CALL_TOOL,
                id_field: "name",
            },
            Self::Prompts => Names {
                noun: "prompt",
                capability: "prompts",
                list_method: "prompts/list",
                field: "prompts",
                changed_method: "notifications/prompts/list_changed",
                listen_flag: "promptsListChanged",
                use_method: method::GET_PROMPT,
                id_field: "name",
            },
            Self::Resources => Names {
                noun: "resource",
                capability: "resources",
                list_method: "resources/list",
                field: "resources",
                changed_method: "notifications/resources/list_changed",
                listen_flag: "resourcesListChanged",
                use_method: method::READ_RESOURCE,
                id_field: "uri",
            },
            Self::Templates => Names {
                noun: "template",
                list_method: "resources/templates/list",
                field: "resourceTemplates",
                id_field: "uriTemplate",
                ..Self::Resources.names()
            },
            // A skill's files are resources, and change as those do.
            Self::Skills => Names {
                noun: "skill",
                capability: skills::EXTENSION,
                list_method: "skills/list",
                field: "skills",
                ..Self::Resources.names()
            },
            Self::Events => Names {
                noun: "event",
                capability: events::EXTENSION,
                list_method: "events/list",
                field: "events",
                changed_method: "notifications/events/list_changed",
                listen_flag: "eventsListChanged",
                use_method: events::STREAM,
                id_field: "name",
            },
        }
    }

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::VARIANTS.iter().copied()
    }

    /// Those that the protocol itself has. A server without an extension never hears of that.
    pub fn core() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|kind| !kind.is_extension())
    }

    pub fn is_extension(self) -> bool {
        matches!(self, Self::Skills | Self::Events)
    }

    /// What a server's capabilities say of it.
    pub fn declared_in(self, capabilities: Json<'_>) -> Json<'_> {
        if self.is_extension() {
            capabilities.get("extensions").get(self.capability())
        } else {
            capabilities.get(self.capability())
        }
    }

    pub fn listed_by(method: &str) -> Option<Self> {
        Self::all().find(|kind| kind.method() == method)
    }

    pub fn used_by(method: &str) -> Option<Self> {
        Self::core().find(|kind| kind.use_method() == method)
    }

    pub fn noun(self) -> &'static str {
        self.names().noun
    }

    pub fn capability(self) -> &'static str {
        self.names().capability
    }

    /// The request that lists the items.
    pub fn method(self) -> &'static str {
        self.names().list_method
    }

    /// The member of the result that holds the items.
    pub fn field(self) -> &'static str {
        self.names().field
    }

    /// The notification that says this list has changed.
    pub fn changed_method(self) -> &'static str {
        self.names().changed_method
    }

    /// The member of a listen filter that asks for that notification.
    pub fn listen_flag(self) -> &'static str {
        self.names().listen_flag
    }

    /// The request that uses an item.
    pub fn use_method(self) -> &'static str {
        self.names().use_method
    }

    /// The member that identifies an item in requests.
    pub fn id_field(self) -> &'static str {
        self.names().id_field
    }
}

/// One value for each kind of list, however many kinds there are.
#[derive(Clone, Copy, Debug)]
pub struct PerKind<T>([T; ListKind::COUNT]);

impl<T> PerKind<T> {
    pub fn new(mut value_of: impl FnMut(ListKind) -> T) -> Self {
        Self(std::array::from_fn(|index| {
            value_of(ListKind::VARIANTS[index])
        }))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

impl<T: Default> Default for PerKind<T> {
    fn default() -> Self {
        Self::new(|_| T::default())
    }
}

impl<T> Index<ListKind> for PerKind<T> {
    type Output = T;

    fn index(&self, kind: ListKind) -> &T {
        &self.0[kind as usize]
    }
}

impl<T> IndexMut<ListKind> for PerKind<T> {
    fn index_mut(&mut self, kind: ListKind) -> &mut T {
        &mut self.0[kind as usize]
    }
}
