//! What a server says of itself.

use super::{ListKind, Revision, meta};
use crate::json::{Json, JsonBuf};

/// The answer to `initialize` or `server/discover`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerInfo {
    pub revision: Revision,
    pub result: JsonBuf,
}

impl ServerInfo {
    pub fn identity(&self) -> Json<'_> {
        self.result
            .get("serverInfo")
            .present()
            .unwrap_or_else(|| self.result.get("_meta").get(meta::SERVER_INFO))
    }

    /// `name version`.
    pub fn label(&self) -> String {
        let [name, version] = self.identity().pick(["name", "version"]);
        let name = name.as_str().unwrap_or("unnamed server".into());
        format!("{name} {}", version.as_str().unwrap_or_default())
            .trim_end()
            .to_owned()
    }

    pub fn capabilities(&self) -> Json<'_> {
        self.result.get("capabilities")
    }

    pub fn has(&self, capability: &str) -> bool {
        self.capabilities().get(capability).present().is_some()
    }

    pub fn offers(&self, kind: ListKind) -> bool {
        kind.declared_in(self.capabilities()).present().is_some()
    }

    /// Whether the server says that it announces changes of this list.
    pub fn announces_changes(&self, kind: ListKind) -> bool {
        kind.declared_in(self.capabilities())
            .get("listChanged")
            .is_true()
    }

    pub fn reads_directories(&self) -> bool {
        ListKind::Skills
            .declared_in(self.capabilities())
            .get("directoryRead")
            .is_true()
    }

    /// Whether the server completes arguments. The first revision had completion but no capability
    /// to declare it by.
    pub fn offers_completion(&self) -> bool {
        self.has("completions") || self.revision == Revision::Nov2024
    }

    /// Whether the client may ask for a tool call to run as a task, as in 2025-11-25.
    pub fn offers_legacy_tasks(&self) -> bool {
        self.revision == Revision::Nov2025
            && self
                .capabilities()
                .get("tasks")
                .get("requests")
                .get("tools")
                .get("call")
                .exists()
    }

    /// Each fact as a label and its text, for the details page and `info`.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let identity = |key: &str| self.identity().get(key).text().into_owned();
        let facts = [
            ("name", identity("name")),
            ("title", identity("title")),
            ("version", identity("version")),
            ("description", identity("description")),
            ("website", identity("websiteUrl")),
            ("revision", self.revision.to_string()),
            ("capabilities", capability_names(self.capabilities())),
            (
                "extensions",
                capability_names(self.capabilities().get("extensions")),
            ),
            (
                "cache",
                super::content::cache_hint(self.result.view()).unwrap_or_default(),
            ),
        ];
        facts
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .collect()
    }

    pub fn instructions(&self) -> Option<String> {
        self.result.get("instructions").as_string()
    }
}

/// Each capability by name, with the settings that are on.
fn capability_names(capabilities: Json<'_>) -> String {
    let mut names = Vec::new();
    for (name, settings) in capabilities
        .members()
        .filter(|(name, _)| !name.is("extensions"))
    {
        let on = settings
            .members()
            .filter(|(_, value)| value.bytes() != b"false");
        let flags: Vec<_> = on.map(|(key, _)| key.text()).collect();
        names.push(if flags.is_empty() {
            name.text().into_owned()
        } else {
            format!("{} ({})", name.text(), flags.join(", "))
        });
    }
    names.join(", ")
}
