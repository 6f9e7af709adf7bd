//! Which variables each client gives a server, besides the entry's own.

use super::{Client, Definition, gemini};
use crate::hosts::profile::{Connection, Environment};
use crate::json::{Json, Kind};
use crate::transport::Launch;

/// What Codex passes on unasked.
const CODEX_BASICS: &str = if cfg!(windows) {
    "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT POWERSHELL PROGRAMDATA \
     PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 PWSH SHELL SYSTEMDRIVE SYSTEMROOT TEMP TMP \
     TMPDIR USERDOMAIN USERNAME USERPROFILE WINDIR"
} else {
    "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER __CF_USER_TEXT_ENCODING"
};
const CODEX_CERTIFICATES: &str = "BUNDLE_SSL_CA_CERT CARGO_HTTP_CAINFO CURL_CA_BUNDLE \
    GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS NPM_CONFIG_CAFILE PIP_CERT REQUESTS_CA_BUNDLE \
    SSL_CERT_FILE npm_config_cafile";

/// Completes the variables of `launch`, which has the entry's own. `from_file` are its `envFile`'s.
pub(super) fn apply(
    definition: &Definition,
    from_file: Vec<(String, String)>,
    launch: &mut Launch,
) {
    let mut beneath = from_file;
    match definition.client {
        Client::ClaudeDesktop => launch.clean_env = true,
        Client::ClaudeCode => {
            let project = definition.file.workspace.display().to_string();
            beneath.push(("CLAUDE_PROJECT_DIR".into(), project));
            if let Some(root) = definition.file.plugin_root() {
                beneath.push(("CLAUDE_PLUGIN_ROOT".into(), root.display().to_string()));
            }
        }
        Client::Codex => {
            launch.wanted = codex_wanted(definition.entry.get("env_vars"));
            withhold_as_codex(launch);
        }
        Client::GeminiCli => {
            let withholds =
                |name: &str, value: &str| gemini::withholds(Some(&definition.file), name, value);
            beneath.push(("GEMINI_CLI".into(), "1".into()));
            let from_project = gemini::env_file(&definition.file).into_iter();
            beneath.extend(from_project.filter(|(name, value)| !withholds(name, value)));
            let allowed = shell_variables().filter(|(name, value)| {
                gemini::withholds(None, name, value) && !withholds(name, value)
            });
            launch.wanted = allowed.map(|(name, _)| name).collect();
            withhold(launch, withholds);
        }
        Client::Inspector => {
            launch.clean_env = true;
            fill_in_blanks(launch);
        }
        Client::VsCode => append_to_path(&beneath, launch),
        Client::CopilotCli
        | Client::Cursor
        | Client::Opencode
        | Client::Registry
        | Client::Windsurf
        | Client::Zed
        | Client::McpTui => {}
    }
    // Only VS Code has a meaning for a null. No client would take it to ask for the shell's value.
    for (name, value) in definition.entry.get("env").members() {
        if value.kind() == Kind::Null {
            beneath.retain(|(other, _)| !is_same_name(other, &name.text()));
            launch.withheld.push(name.text().into_owned().into());
        }
    }
    launch.env.splice(..0, beneath);
}

/// Gives a server the variables that it would get from a client of this profile.
pub fn start_as(connection: &Connection, launch: &mut Launch) {
    let mut beneath: Vec<_> = connection.variables.clone().into_iter().collect();
    match connection.environment {
        Environment::All => {}
        Environment::ClaudeCode => {
            let project = std::env::current_dir().unwrap_or_default();
            beneath.push(("CLAUDE_PROJECT_DIR".into(), project.display().to_string()));
        }
        Environment::Codex => withhold_as_codex(launch),
        Environment::GeminiCli => {
            withhold(launch, |name, value| gemini::withholds(None, name, value))
        }
    }
    launch.env.splice(..0, beneath);
}

fn withhold_as_codex(launch: &mut Launch) {
    let basics = codex_wanted(Json::default());
    withhold(launch, |name, _| !is_among(name, &basics));
}

/// Keeps from the server each of the shell's variables for whose name and value `is_withheld`
/// holds, unless its entry wants it.
fn withhold(launch: &mut Launch, is_withheld: impl Fn(&str, &str) -> bool) {
    for (name, value) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if is_withheld(&text, &value.to_string_lossy()) && !is_among(&text, &launch.wanted) {
            launch.withheld.push(name);
        }
    }
}

fn shell_variables() -> impl Iterator<Item = (String, String)> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(move |(name, value)| (text(name), text(value)))
}

fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|other| is_same_name(name, other))
}

/// An item of `env_vars` is a name, or a table that has one.
fn codex_wanted(env_vars: Json<'_>) -> Vec<String> {
    let named = env_vars
        .items()
        .filter_map(|item| item.as_string().or_else(|| item.get("name").as_string()));
    CODEX_BASICS
        .split_whitespace()
        .chain(CODEX_CERTIFICATES.split_whitespace())
        .map(str::to_owned)
        .chain(named)
        .collect()
}

/// The Inspector blanks each value in its file and keeps the real one in a store of its own, so the
/// shell's is the best guess.
fn fill_in_blanks(launch: &mut Launch) {
    for (name, value) in &mut launch.env {
        if value.is_empty() {
            *value = std::env::var(name).unwrap_or_default();
        }
    }
    launch.env.retain(|(_, value)| !value.is_empty());
}

/// VS Code puts an entry's `PATH` after the one that the server would have had.
fn append_to_path(from_file: &[(String, String)], launch: &mut Launch) {
    let separator = if cfg!(windows) { ';' } else { ':' };
    for (name, value) in &mut launch.env {
        if !name.eq_ignore_ascii_case("PATH") {
            continue;
        }
        let before = match from_file.iter().rfind(|(other, _)| other == name) {
            Some((_, path)) => path.clone(),
            None => std::env::var(name).unwrap_or_default(),
        };
        if !before.is_empty() {
            *value = format!("{before}{separator}{value}");
        }
    }
}

fn is_same_name(one: &str, other: &str) -> bool {
    if cfg!(windows) {
        one.eq_ignore_ascii_case(other)
    } else {
        one == other
    }
}
