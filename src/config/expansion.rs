//! Which references each client expands in an entry, and to what.

use std::collections::HashMap;
use std::path::PathBuf;

use super::variables::{self, Reference};
use super::{Client, Definition, gemini};
use crate::store;
use crate::text;

/// The user's credentials that Claude Code keeps out of a remote server's URL and headers.
const KEPT_FROM_REMOTES: [&str; 8] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "HTTPS_PROXY",
    "NPM_TOKEN",
];

/// How the names begin that VS Code fills in from its own state, such as the open file.
const OF_THE_EDITOR: [&str; 11] = [
    "columnNumber",
    "command:",
    "config:",
    "execInstallFolder",
    "execPath",
    "extensionInstallFolder:",
    "file",
    "lineNumber",
    "relativeFile",
    "selectedText",
    "workspaceFolder:",
];

/// The part of an entry that some text stands in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Program,
    Argument,
    Variable,
    Path,
    Url,
    Header,
    Login,
}

/// What a reference becomes. None leaves it as text.
type Replacement = Result<Option<String>, String>;

pub(super) struct Expansion<'a> {
    definition: &'a Definition,
    answers: &'a HashMap<String, String>,
    pub warnings: Vec<String>,
}

impl<'a> Expansion<'a> {
    pub fn new(definition: &'a Definition, answers: &'a HashMap<String, String>) -> Self {
        Self {
            definition,
            answers,
            warnings: Vec::new(),
        }
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn expand(&mut self, text: &str, field: Field) -> Result<String, String> {
        let expanded = self.expand_references(text, field)?;
        if self.definition.client == Client::VsCode
            && matches!(field, Field::Program | Field::Argument)
            && let Some(path) = from_home(&expanded)
        {
            return Ok(path.display().to_string());
        }
        Ok(expanded)
    }

    fn expand_references(&mut self, text: &str, field: Field) -> Result<String, String> {
        let replacement: fn(&mut Self, Reference<'_>, Field) -> Replacement = match self
            .definition
            .client
        {
            Client::ClaudeDesktop | Client::Codex | Client::Inspector | Client::Zed => {
                return Ok(text.to_owned());
            }
            Client::McpTui => return variables::expand(text, &|name| self.in_any_dialect(name)),
            Client::Opencode => return self.as_opencode(text, field),
            Client::ClaudeCode => Self::as_claude_code,
            Client::CopilotCli => Self::as_copilot_cli,
            Client::Registry => Self::as_registry,
            Client::Cursor => Self::as_cursor,
            Client::GeminiCli => Self::as_gemini_cli,
            Client::VsCode => Self::as_vs_code,
            Client::Windsurf => Self::as_windsurf,
        };
        variables::replace(text, |reference| replacement(self, reference, field))
    }

    /// Expands the values of an entry's own variables.
    pub fn expand_variables(&mut self, env: &mut [(String, String)]) -> Result<(), String> {
        for (_, value) in env.iter_mut() {
            *value = self.expand(value, Field::Variable)?;
        }
        if self.definition.client != Client::McpTui {
            return Ok(());
        }
        // What one of them says of another was left for a launcher, but none expands it there.
        let before = env.to_vec();
        for (name, value) in before {
            let reference = format!("${{{name}}}");
            if self.definition.entry.get("env").mentions(&reference) {
                for (_, other) in env.iter_mut().filter(|(other, _)| *other != name) {
                    *other = other.replace(&reference, &value);
                }
            }
        }
        Ok(())
    }

    /// Expands a path, and finds it from the home folder or the project.
    pub fn path(&mut self, written: &str) -> Result<PathBuf, String> {
        let expanded = self.expand(written, Field::Path)?;
        Ok(self.locate(&expanded))
    }

    fn as_claude_code(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        if !reference.has_braces() {
            return Ok(None);
        }
        let name = reference.name;
        if name == "CLAUDE_PLUGIN_ROOT"
            && let Some(root) = self.definition.file.plugin_root()
        {
            return Ok(Some(root.display().to_string()));
        }
        if let Some(id) = name.strip_prefix("user_config.") {
            let answer = self.answers.get(id).cloned();
            let problem = || format!("its plugin needs {id}; answer on a terminal");
            return answer.map(Some).ok_or_else(problem);
        }
        if name == "CLAUDE_PLUGIN_DATA" && shell(name).is_none() {
            return Err(format!("set {name} to a folder for the plugin's data"));
        }
        if matches!(field, Field::Url | Field::Header) && KEPT_FROM_REMOTES.contains(&name) {
            self.warn(format!(
                "Claude Code sends {name} to no remote server, so it is left empty"
            ));
            return Ok(Some(String::new()));
        }
        if let Some(value) = shell(name).or(reference.default.map(str::to_owned)) {
            return Ok(Some(value));
        }
        self.unset_as_text(reference, field)
    }

    fn as_copilot_cli(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        match shell(reference.name).or(reference.default.map(str::to_owned)) {
            Some(value) => Ok(Some(value)),
            None => self.unset_as_text(reference, field),
        }
    }

    /// opencode's references have no dollar sign, and its files lie beside the config.
    fn as_opencode(&mut self, text: &str, field: Field) -> Result<String, String> {
        variables::replace_bare(text, |reference| match reference.name.split_once(':') {
            Some(("env", _)) => self.shell_or_empty(reference, field),
            Some(("file", path)) => {
                let path =
                    from_home(path).unwrap_or(self.definition.file.path.with_file_name(path));
                let text = store::read(&path).map_err(|error| error.to_string())?;
                Ok(Some(text.trim().to_owned()))
            }
            _ => Ok(None),
        })
    }

    fn as_registry(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        let Some(id) = reference.name.strip_prefix("input:") else {
            return Ok(None);
        };
        let otherwise = match field {
            Field::Variable => "set that variable in the shell",
            Field::Url | Field::Header => "use --url with --header",
            _ => "give the command after --",
        };
        match self.answers.get(id) {
            Some(answer) => Ok(Some(answer.clone())),
            None => Err(format!(
                "it needs {id}; answer on a terminal, or {otherwise}"
            )),
        }
    }

    fn as_cursor(&mut self, reference: Reference<'_>, _: Field) -> Replacement {
        if !reference.has_braces() || reference.default.is_some() {
            return Ok(None);
        }
        match reference.name.strip_prefix("env:") {
            // Cursor does not say what it makes of an unset one.
            Some(name) => shell(name).map(Some).ok_or_else(|| reference.not_set()),
            None => Ok(self.of_the_project(reference.name)),
        }
    }

    /// Gemini CLI expands all of its settings from the shell. It then goes over variables and
    /// headers again, once it has read a `.env` file, and there an unset one becomes empty.
    fn as_gemini_cli(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        let name = reference.name;
        if let Some(value) = shell(name).or(reference.default.map(str::to_owned)) {
            return Ok(Some(value));
        }
        if !matches!(field, Field::Variable | Field::Header) {
            return self.unset_as_text(reference, field);
        }
        let file = &self.definition.file;
        let from_file = gemini::env_file(file)
            .into_iter()
            .rfind(|(other, _)| other == name);
        match from_file {
            Some((_, value))
                if field == Field::Variable || !gemini::withholds(Some(file), name, &value) =>
            {
                Ok(Some(value))
            }
            _ => self.unset_as_empty(reference, field),
        }
    }

    fn as_vs_code(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        if !reference.has_braces() {
            return Ok(None);
        }
        let name = reference.name;
        match name.split_once(':') {
            Some(("env", _)) => self.shell_or_empty(reference, field),
            Some(("input", id)) => match self.answers.get(id) {
                Some(answer) => Ok(Some(answer.clone())),
                None => Err(reference.not_set()),
            },
            _ if let Some(value) = self.of_the_project(name) => Ok(Some(value)),
            _ if name == "cwd" => Ok(self.of_the_project("workspaceFolder")),
            _ if OF_THE_EDITOR.iter().any(|start| name.starts_with(start)) => {
                Err(format!("only VS Code itself can fill in ${{{name}}}"))
            }
            _ => Ok(None),
        }
    }

    fn as_windsurf(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        match reference.name.split_once(':') {
            Some(("env", _)) => self.shell_or_empty(reference, field),
            Some(("file", path)) => match self.file_text(path) {
                Some(text) => Ok(Some(text)),
                None => self.unset_as_text(reference, field),
            },
            _ => Ok(None),
        }
    }

    /// The value of a name in a file of no known client, which may use any client's forms.
    fn in_any_dialect(&self, name: &str) -> Option<String> {
        match name.split_once(':') {
            Some(("input", id)) => self.answers.get(id).cloned(),
            Some(("env", name)) => shell(name),
            Some(("file", path)) => self.file_text(path),
            _ if self.entry_defines(name) => Some(format!("${{{name}}}")),
            _ => self.of_the_project(name).or_else(|| shell(name)),
        }
    }

    /// Whether the entry gives a variable a value of its own, which a launcher such as mcp-remote
    /// then expands by itself.
    fn entry_defines(&self, name: &str) -> bool {
        let value = self.definition.entry.get("env").get(name);
        let passes_it_on = [format!("${{{name}}}"), format!("${{{name}:-")]
            .iter()
            .any(|reference| value.mentions(reference));
        value.present().is_some() && !passes_it_on
    }

    /// `${env:NAME}`, in the clients that have no defaults and read an unset variable as empty.
    fn shell_or_empty(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        if reference.default.is_some() {
            let client = self.definition.client;
            return Err(format!(
                "{client} takes no default in ${{{}}}",
                reference.name
            ));
        }
        match reference.name.strip_prefix("env:").and_then(shell) {
            Some(value) => Ok(Some(value)),
            None => self.unset_as_empty(reference, field),
        }
    }

    fn unset_as_text(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        if field != Field::Argument || !self.entry_defines(reference.name) {
            self.report_unset(reference, field, "stays as it is written")?;
        }
        Ok(None)
    }

    fn unset_as_empty(&mut self, reference: Reference<'_>, field: Field) -> Replacement {
        self.report_unset(reference, field, "is empty")?;
        Ok(Some(String::new()))
    }

    /// An unset variable is an error in what says where the server is, and elsewhere a warning.
    fn report_unset(
        &mut self,
        reference: Reference<'_>,
        field: Field,
        outcome: &str,
    ) -> Result<(), String> {
        if matches!(field, Field::Program | Field::Path | Field::Url) {
            return Err(reference.not_set());
        }
        let client = self.definition.client;
        self.warn(format!(
            "{}, so it {outcome}, as in {client}",
            reference.not_set()
        ));
        Ok(())
    }

    fn of_the_project(&self, name: &str) -> Option<String> {
        let workspace = &self.definition.file.workspace;
        match name {
            "workspaceFolder" | "workspaceRoot" => Some(workspace.display().to_string()),
            "workspaceFolderBasename" => Some(workspace.file_name()?.display().to_string()),
            "userHome" => Some(std::env::home_dir()?.display().to_string()),
            "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR.into()),
            _ => None,
        }
    }

    fn file_text(&self, path: &str) -> Option<String> {
        Some(text::read(&self.locate(path)).ok()?.trim().to_owned())
    }

    fn locate(&self, path: &str) -> PathBuf {
        from_home(path).unwrap_or_else(|| self.definition.file.workspace.join(path))
    }
}

fn shell(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// The path that `~` or `~/...` stands for.
fn from_home(path: &str) -> Option<PathBuf> {
    match path.strip_prefix('~')? {
        "" => std::env::home_dir(),
        rest => Some(std::env::home_dir()?.join(rest.strip_prefix(std::path::is_separator)?)),
    }
}
