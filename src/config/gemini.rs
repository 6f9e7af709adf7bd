//! What Gemini CLI's settings, beyond an entry, do to its server.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

use super::file::ConfigFile;
use super::{env_file, places};
use crate::json::{Json, Kind};

/// Passed on even where all else is withheld.
const BASICS: &str = "COLORTERM COMSPEC HOME LANG LOGNAME PATH PATHEXT SHELL SYSTEMDRIVE \
    SYSTEMROOT TEMP TERM TMP TMPDIR USER USERPROFILE WINDIR";
/// Passed on likewise, for its own GitHub Action.
const OF_ITS_ACTION: &str = "ADDITIONAL_CONTEXT AVAILABLE_LABELS BRANCH_NAME DESCRIPTION \
    EVENT_NAME GITHUB_ENV ISSUES_TO_TRIAGE ISSUE_BODY ISSUE_NUMBER ISSUE_TITLE IS_PULL_REQUEST \
    PULL_REQUEST_NUMBER REPOSITORY TITLE TRIGGERING_ACTOR";
const SECRET_NAMES: &str = "AWS_DEFAULT_REGION AZURE_CLIENT_ID AZURE_TENANT_ID CLIENT_ID \
    CONNECTION_STRING DATABASE_URL DB_URI FIREBASE_PROJECT_ID GOOGLE_CLOUD_ACCOUNT \
    GOOGLE_CLOUD_PROJECT SLACK_WEBHOOK_URL TWILIO_ACCOUNT_SID";
const SECRET_PARTS: &str = "AUTH CERT CREDENTIAL CREDS KEY PASSWD PASSWORD PRIVATE SECRET TOKEN";

/// Read from `.gemini/.env`, but not from a project's `.env`.
const ONLY_FROM_OWN_FILES: &str =
    "DEBUG DEBUG_MODE GEMINI_CLI_IDE_SERVER_STDIO_ARGS GEMINI_CLI_IDE_SERVER_STDIO_COMMAND";

/// The values that it takes for credentials, in upper case.
static SECRET_VALUES: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    let shapes = [
        "-----BEGIN (CERTIFICATE|(EC|OPENSSH|PGP|RSA) PRIVATE KEY)-----",
        r"(FTP|HTTP|HTTPS|SMTP)://[^\s:]+:[^\s@]+@",
        r"(GH[OPRSU]|GITHUB_PAT)_\w{36}",
        r"AIZASY[\w\\-]{33}",
        "AKIA[[:alnum:]]{16}",
        r"EYJ[\w-]*\.[\w-]*\.",
        "[RS]K_(LIVE|TEST)_[[:alnum:]]{24}",
        "XOX[ABPR]-[[:alnum:]-]",
    ];
    RegexSet::new(shapes.map(|shape| format!("(?-u){shape}"))).ok()
});

/// Whether Gemini CLI keeps this variable from a server whose entry does not ask for it.
pub(super) fn withholds(file: Option<&ConfigFile>, name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_among = |names: &str| names.split_whitespace().any(|other| other == name);
    let is_listed = |list: &str| {
        let names =
            file.map(|file| setting(file, &["security", "environmentVariableRedaction", list]));
        names
            .unwrap_or_default()
            .items()
            .any(|other| other.text().eq_ignore_ascii_case(&name))
    };
    let is_secret = |shapes: &RegexSet| shapes.is_match(value.to_ascii_uppercase().as_bytes());
    if name.starts_with("GEMINI_CLI_") {
        false
    } else if SECRET_VALUES.as_ref().is_none_or(is_secret) {
        true
    } else if name.starts_with("GIT_CONFIG_") || is_listed("allowed") {
        false
    } else if is_listed("blocked") {
        true
    } else if is_among(BASICS) || is_among(OF_ITS_ACTION) {
        false
    } else {
        is_on_github()
            || is_among(SECRET_NAMES)
            || SECRET_PARTS
                .split_whitespace()
                .any(|part| name.contains(part))
    }
}

fn is_on_github() -> bool {
    std::env::var_os("GITHUB_SHA").is_some_and(|commit| !commit.is_empty())
        || std::env::var_os("SURFACE").is_some_and(|surface| surface == "Github")
}

/// The variables that Gemini CLI adds to the shell's, from the nearest `.env` file. Like it, we go
/// on without a file that cannot be read.
pub(super) fn env_file(file: &ConfigFile) -> Vec<(String, String)> {
    let home = places::gemini_home();
    let ignores_local = setting(file, &["advanced", "ignoreLocalEnv"]).is_true();
    for folder in file.workspace.ancestors().chain([home.as_path()]) {
        let own = folder.join(".gemini/.env");
        let shared = folder.join(".env");
        let (path, excluded) = if own.exists() {
            (own, Vec::new())
        } else if shared.exists() && (!ignores_local || folder == home) {
            (shared, excluded_from_shared_files(file))
        } else {
            continue;
        };
        let mut variables = env_file::read_unexpanded(&path).unwrap_or_default();
        variables.retain(|(name, _)| std::env::var_os(name).is_none() && !excluded.contains(name));
        return variables;
    }
    Vec::new()
}

fn excluded_from_shared_files(file: &ConfigFile) -> Vec<String> {
    match setting(file, &["advanced", "excludedEnvVars"]).present() {
        Some(names) => names.items().filter_map(Json::as_string).collect(),
        None => ONLY_FROM_OWN_FILES
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
    }
}

pub(super) fn is_switched_off(file: &ConfigFile, server: &str) -> bool {
    let id = server.trim().to_lowercase();
    let has_it = |list: Json<'_>| {
        list.items()
            .any(|name| name.text().trim().to_lowercase() == id)
    };
    // Any one of the files can rule a server out.
    let rules_it_out = |settings: Json<'_>| {
        let [allowed, excluded] = settings.get("mcp").pick(["allowed", "excluded"]);
        has_it(excluded) || (allowed.items().next().is_some() && !has_it(allowed))
    };
    file.gemini_settings()
        .iter()
        .any(|settings| rules_it_out(settings.view()))
        || file.gemini_switches().get(&id).get("enabled").bytes() == b"false"
}

/// Whether Gemini CLI runs in a sandbox, and its servers with it.
pub(super) fn has_sandbox(file: &ConfigFile) -> bool {
    let from_shell = std::env::var("GEMINI_SANDBOX").unwrap_or_default();
    let sandbox = setting(file, &["tools", "sandbox"]);
    let choice = if !from_shell.trim().is_empty() {
        from_shell.trim().to_lowercase()
    } else if sandbox.kind() == Kind::Object {
        return sandbox.get("enabled").is_true();
    } else {
        sandbox.text().into_owned()
    };
    !["", "0", "false", "null"].contains(&choice.as_str())
}

fn setting<'a>(file: &'a ConfigFile, keys: &[&str]) -> Json<'a> {
    file.gemini_settings()
        .iter()
        .find_map(|settings| {
            keys.iter()
                .fold(settings.view(), |json, key| json.get(key))
                .present()
        })
        .unwrap_or_default()
}
