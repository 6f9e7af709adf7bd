//! Where each client keeps its config.

use std::path::PathBuf;

use etcetera::BaseStrategy;
use itertools::Itertools;

use super::{Client, opencode, own_servers};
use crate::store::Folders;

/// Each client's files: those of the current folder first, then the user's.
pub(super) fn usual(folders: &Folders) -> Vec<(Client, PathBuf)> {
    let mut places = of_project();
    places.push((Client::McpTui, own_servers::path(folders)));
    places.extend(of_user());
    places.extend(opencode::user_files().map(|file| (Client::Opencode, file)));
    for path in packaged_claude_desktop() {
        places.push((Client::ClaudeDesktop, path));
    }
    // In the home folder, a project's file is the user's.
    places
        .into_iter()
        .unique_by(|(_, path)| path.clone())
        .collect()
}

fn of_project() -> Vec<(Client, PathBuf)> {
    let here = std::env::current_dir().unwrap_or_default();
    let nearest = here
        .ancestors()
        .map(|folder| folder.join(".mcp.json"))
        .find(|file| file.is_file());
    let mut places = vec![
        (Client::ClaudeCode, nearest.unwrap_or_default()),
        (Client::Cursor, here.join(".cursor/mcp.json")),
        (Client::VsCode, here.join(".vscode/mcp.json")),
        (Client::VsCode, here.join(".vscode/settings.json")),
        (Client::Zed, here.join(".zed/settings.json")),
        (Client::GeminiCli, here.join(".gemini/settings.json")),
        (Client::Codex, here.join(".codex/config.toml")),
        (Client::CopilotCli, here.join(".github/mcp.json")),
    ];
    let of_opencode = opencode::project_files(&here).into_iter();
    places.extend(of_opencode.map(|file| (Client::Opencode, file)));
    places
}

fn of_user() -> Vec<(Client, PathBuf)> {
    let applications = applications();
    let zed = if cfg!(target_os = "macos") {
        home().join(".config/zed")
    } else {
        applications.join(if cfg!(windows) { "Zed" } else { "zed" })
    };
    let desktop = applications.join("Claude/claude_desktop_config.json");
    let windsurf = home().join(".codeium/windsurf/mcp_config.json");
    let inspector = moved("MCP_CATALOG_PATH", ".mcp-inspector/mcp.json");
    vec![
        (Client::ClaudeDesktop, desktop),
        (Client::ClaudeCode, claude_code_state()),
        (Client::Cursor, home().join(".cursor/mcp.json")),
        (Client::VsCode, applications.join("Code/User/mcp.json")),
        (Client::VsCode, applications.join("Code/User/settings.json")),
        (Client::Windsurf, windsurf),
        (Client::Zed, zed.join("settings.json")),
        (Client::GeminiCli, gemini_folder().join("settings.json")),
        (
            Client::Codex,
            moved("CODEX_HOME", ".codex").join("config.toml"),
        ),
        (Client::CopilotCli, copilot_folder().join("mcp-config.json")),
        (Client::Inspector, inspector),
    ]
}

/// On Windows, Claude Desktop's packaged build keeps its file under a folder whose name varies.
fn packaged_claude_desktop() -> Vec<PathBuf> {
    let Some(local) = std::env::var_os("LOCALAPPDATA") else {
        return Vec::new();
    };
    let Ok(packages) = std::fs::read_dir(PathBuf::from(local).join("Packages")) else {
        return Vec::new();
    };
    let file = "LocalCache/Roaming/Claude/claude_desktop_config.json";
    packages
        .flatten()
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path().join(file))
        .collect()
}

/// The file in which Claude Code keeps the user's servers, and what it knows of each project.
pub(super) fn claude_code_state() -> PathBuf {
    moved("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

pub(super) fn claude_code_folder() -> PathBuf {
    moved("CLAUDE_CONFIG_DIR", ".claude")
}

pub(super) fn copilot_folder() -> PathBuf {
    moved("COPILOT_HOME", ".copilot")
}

pub(super) fn opencode_folder() -> PathBuf {
    moved("XDG_CONFIG_HOME", ".config").join("opencode")
}

pub(super) fn gemini_folder() -> PathBuf {
    gemini_home().join(".gemini")
}

pub(super) fn gemini_home() -> PathBuf {
    moved("GEMINI_CLI_HOME", "")
}

/// The path in `variable`, or else the usual one in the home folder.
fn moved(variable: &str, usual: &str) -> PathBuf {
    std::env::var_os(variable).map_or_else(|| home().join(usual), PathBuf::from)
}

fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

/// `~/Library/Application Support`, `%APPDATA%` or `~/.config`.
fn applications() -> PathBuf {
    match etcetera::base_strategy::choose_native_strategy() {
        Ok(base) if cfg!(target_os = "macos") => base.data_dir(),
        Ok(base) => base.config_dir(),
        Err(_) => PathBuf::new(),
    }
}
