//! The transformations that a profile is made of.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::GeneralCategory;
use serde::Deserialize;
use serde_json::Value;

use super::limits::{Limit, Pattern};
use super::loss::{Harm, Losses};
use super::schema::Schema;
use super::units::Unit;
use super::{Profile, keywords, shrinking, types, unions};
use crate::protocol::Item;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    Require {
        that: Limit,
        #[serde(default, rename = "else")]
        otherwise: Otherwise,
    },
    NormalizeText,
    CutDescription {
        limit: usize,
    },
    KeepKeywords {
        keywords: Words,
    },
    /// At the root.
    DropKeywords {
        keywords: Words,
    },
    DescribeKeywords {
        keywords: Words,
    },
    DropUnknownRequired,
    DropBooleanRequired,
    DropRootNulls,
    MergeRootUnions {
        names: Pattern,
    },
    DescribeRootUnions,
    ObjectRoot,
    ReplaceBooleans {
        #[serde(rename = "true")]
        anything: Value,
        #[serde(rename = "false")]
        nothing: Value,
    },
    ConstToEnum,
    InferTypes,
    Nullable,
    MergeTuples,
    DefaultItems {
        items: Value,
        /// Also where `array` is one of several types.
        #[serde(default)]
        in_unions: bool,
    },
    DefaultProperties {
        #[serde(default)]
        everywhere: bool,
    },
    AddProperty {
        name: String,
        schema: Value,
    },
    PruneDefinitions,
    Compact {
        bytes: usize,
        depth: usize,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Otherwise {
    #[default]
    Drop,
    DropAll,
    Refuse,
}

/// Written as one string, with spaces between them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Words(String);

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub fn contains(&self, word: &str) -> bool {
        self.iter().any(|own| own == word)
    }
}

/// A tool on its way to a model.
pub(super) struct Draft<'a> {
    pub tool: &'a Item,
    pub description: String,
    pub schema: Schema,
    pub losses: Losses,
    /// The client gives up on the whole list over this tool.
    pub spoils_list: bool,
}

impl<'a> Draft<'a> {
    /// A tool after each of the profile's steps.
    pub fn of(tool: &'a Item, losses: Losses, profile: &Profile) -> Self {
        let [description, schema] = tool.json.view().pick(["description", "inputSchema"]);
        let mut draft = Draft {
            tool,
            description: description.as_string().unwrap_or_default(),
            schema: match schema.to_value() {
                Some(Value::Object(schema)) => schema,
                _ => Default::default(),
            },
            losses,
            spoils_list: false,
        };
        for step in &profile.steps {
            step.apply(&mut draft);
        }
        draft
    }
}

impl Step {
    pub(super) fn apply(&self, draft: &mut Draft<'_>) {
        let Draft { schema, losses, .. } = draft;
        match self {
            Self::Require { that, otherwise } => that.enforce(*otherwise, draft),
            Self::NormalizeText => normalize(draft),
            Self::CutDescription { limit } => cut_description(*limit, draft),
            Self::KeepKeywords { keywords } => keywords::keep(schema, keywords, losses),
            Self::DropKeywords { keywords } => keywords::drop_at_root(schema, keywords, losses),
            Self::DescribeKeywords { keywords } => keywords::describe(schema, keywords, losses),
            Self::DropUnknownRequired => keywords::drop_unknown_required(schema, losses),
            Self::DropBooleanRequired => keywords::drop_boolean_required(schema, losses),
            Self::DropRootNulls => schema.retain(|_, value| !value.is_null()),
            Self::MergeRootUnions { names } => unions::merge(draft, names),
            Self::DescribeRootUnions => unions::describe(schema, losses),
            Self::ObjectRoot => types::make_object(schema),
            Self::ReplaceBooleans { anything, nothing } => {
                types::replace_booleans(schema, anything, nothing, losses)
            }
            Self::ConstToEnum => types::const_to_enum(schema),
            Self::InferTypes => types::infer(schema, losses),
            Self::Nullable => types::nullable(schema),
            Self::MergeTuples => types::merge_tuples(schema, losses),
            Self::DefaultItems { items, in_unions } => {
                types::default_items(schema, items, *in_unions, losses)
            }
            Self::DefaultProperties { everywhere } => {
                types::default_properties(schema, *everywhere)
            }
            Self::AddProperty {
                name,
                schema: added,
            } => types::add_property(schema, name, added, losses),
            Self::PruneDefinitions => shrinking::prune_definitions(schema),
            Self::Compact { bytes, depth } => shrinking::compact(schema, *bytes, *depth, losses),
        }
    }
}

fn cut_description(limit: usize, draft: &mut Draft<'_>) {
    let head = Unit::Utf16.head(&draft.description, limit);
    if head.len() < draft.description.len() {
        draft.description = format!("{head}… [cut]");
        let what = format!("cuts a description at {limit} characters");
        let fix = "put what matters first, and move the rest to a resource";
        draft.losses.add(Harm::Cut, &what, fix, "");
    }
}

fn normalize(draft: &mut Draft<'_>) {
    let mut has_changed = normalize_text(&mut draft.description);
    has_changed |= normalize_members(&mut draft.schema);
    if has_changed {
        let what = "rewrites text to NFKC, and removes invisible characters";
        let fix = "see that no name or choice needs a full-width or joining character";
        draft.losses.add(Harm::Cut, what, fix, "");
    }
}

fn normalize_members(members: &mut Schema) -> bool {
    let mut has_changed = false;
    for (mut key, mut value) in std::mem::take(members) {
        has_changed |= normalize_text(&mut key);
        has_changed |= normalize_value(&mut value);
        members.insert(key, value);
    }
    has_changed
}

fn normalize_value(value: &mut Value) -> bool {
    match value {
        Value::String(text) => normalize_text(text),
        Value::Object(members) => normalize_members(members),
        Value::Array(items) => {
            let mut has_changed = false;
            for item in items {
                has_changed |= normalize_value(item);
            }
            has_changed
        }
        _ => false,
    }
}

fn normalize_text(text: &mut String) -> bool {
    if text.is_ascii() {
        return false;
    }
    let mut normal = ComposingNormalizerBorrowed::new_nfkc()
        .normalize(text)
        .into_owned();
    normal.retain(|character| !is_invisible(character));
    std::mem::replace(text, normal) != *text
}

pub(super) fn is_invisible(character: char) -> bool {
    use GeneralCategory::{Format, PrivateUse, Unassigned};
    !character.is_ascii()
        && matches!(
            CodePointMapData::<GeneralCategory>::new().get(character),
            Format | PrivateUse | Unassigned
        )
}
