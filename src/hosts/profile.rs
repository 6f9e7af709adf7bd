//! A client, as its file describes it. `docs/profiles.md` explains each key.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::steps::Step;
use super::units::Unit;
use crate::check::{Mistype, mistypes};
use crate::json::Json;
use crate::protocol::Revision;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// What `--as` calls it, which is the name of its file.
    #[serde(skip)]
    pub id: String,
    pub name: String,
    pub version: String,
    pub date: String,
    /// False if its facts were only read.
    pub measured: bool,
    /// The mode that was measured, or where the facts were read.
    pub conditions: String,
    /// Nearly every server fails it, so reports leave it out unless it is asked for.
    pub on_request: bool,
    /// None for an API, which connects to nothing itself.
    pub connection: Option<Connection>,
    pub instructions: Option<Instructions>,
    pub list: List,
    pub names: Names,
    pub steps: Vec<Step>,
    pub results: Results,
}

impl Profile {
    /// Its name, with how far it can be trusted.
    pub fn label(&self) -> String {
        let name = format!("{} {}", self.name, self.version);
        let basis = if self.measured {
            "measured"
        } else {
            "read, not measured,"
        };
        format!("{} ({basis} {})", name.trim_end(), self.date)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// None if it opens with `initialize`.
    pub discovers: Option<Discovery>,
    /// What its `initialize` asks for.
    pub revision: Revision,
    pub client: Value,
    pub capabilities: Value,
    #[serde(default)]
    pub environment: Environment,
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Discovery {
    /// The seconds after which it takes silence for a legacy server.
    pub patience: u64,
    /// It starts a server again that has died of `server/discover`.
    pub restarts: bool,
}

impl Default for Discovery {
    fn default() -> Self {
        Self {
            patience: 10,
            restarts: false,
        }
    }
}

/// Whose choice of the shell's variables a server gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Environment {
    #[default]
    All,
    ClaudeCode,
    Codex,
    GeminiCli,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Instructions {
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct List {
    pub needs_capability: bool,
    pub reads_all_pages: bool,
    pub follows_changes: bool,
    pub hides_app_tools: bool,
    pub most_tools: Option<usize>,
    pub malformed: Option<Malformed>,
}

impl Default for List {
    fn default() -> Self {
        Self {
            needs_capability: false,
            reads_all_pages: true,
            follows_changes: true,
            hides_app_tools: false,
            most_tools: None,
            malformed: None,
        }
    }
}

/// What a member of the wrong type costs.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Malformed {
    pub costs: Cost,
    #[serde(default)]
    pub allows_null: bool,
    /// How the paths begin that it does not look at.
    #[serde(default)]
    pub ignores: Vec<String>,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cost {
    TheTool,
    AllTools,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Names {
    pub prefix: String,
    /// Counts against the limit, though it is no part of the name.
    pub namespace: String,
    /// The characters that stay, besides ASCII letters and digits. None if all do.
    pub keeps: Option<String>,
    pub replacement: Option<char>,
    pub punycode: bool,
    /// In UTF-16, an emoji is replaced twice.
    pub unit: Option<Unit>,
    pub limit: Option<usize>,
    pub when_long: Shortening,
    /// For two tools of one name.
    pub when_same: Clash,
    /// For two names that become one.
    pub when_alike: Clash,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shortening {
    #[default]
    Drop,
    /// Names that then clash end in a number.
    Cut,
    Elide,
    Hash,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clash {
    #[default]
    First,
    Last,
    Hash,
}

/// The texts are patterns for what stands for each kind of block. An empty one leaves it out.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Results {
    pub malformed: Option<Malformed>,
    pub checks_arguments: bool,
    pub checks_output: bool,
    pub structure: Structure,
    pub strips_invisible: bool,
    pub heading: String,
    pub separator: String,
    pub text: String,
    pub image: String,
    pub audio: String,
    pub link: String,
    pub resource: String,
    pub blob: String,
    /// For a blob that is an image, if that is treated otherwise.
    pub image_blob: Option<String>,
    pub error: String,
    pub empty: String,
    /// The first that applies is made.
    pub cuts: Vec<Cut>,
}

impl Default for Results {
    fn default() -> Self {
        Self {
            malformed: None,
            checks_arguments: false,
            checks_output: false,
            structure: Structure::ForLackOfText,
            strips_invisible: false,
            heading: String::new(),
            separator: "\n".into(),
            text: "{text}".into(),
            image: "<image>".into(),
            audio: "<audio>".into(),
            link: "{uri}".into(),
            resource: "{text}".into(),
            blob: "{uri}".into(),
            image_blob: None,
            error: "{text}".into(),
            empty: String::new(),
            cuts: Vec::new(),
        }
    }
}

/// When the model gets `structuredContent`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Structure {
    ForLackOfText,
    /// Unless the result is an error.
    InsteadOfText,
    InsteadOfAll,
    AfterText,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cut {
    pub of: Reach,
    #[serde(default)]
    pub unit: Unit,
    pub over: usize,
    #[serde(default)]
    pub head: usize,
    pub head_unit: Option<Unit>,
    #[serde(default)]
    pub tail: usize,
    #[serde(default)]
    pub ends_at_line: bool,
    /// The whole is put in a file that the model may read.
    #[serde(default)]
    pub saves: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    All,
    Errors,
    ResultsWithoutImages,
    /// A result of one block, unless it is an error.
    LoneBlocks,
    Structure,
    /// Each block takes what it needs of `over`, and the one that does not fit loses its middle.
    BlocksInTurn,
}
