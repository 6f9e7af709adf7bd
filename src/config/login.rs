//! An entry's OAuth settings, in each client's spelling.

use super::expansion::{Expansion, Field};
use super::{Client, Definition};
use crate::json::Json;
use crate::transport::LoginOptions;

const OPENCODE_PORT: i64 = 19876;

pub(super) fn read(
    definition: &Definition,
    expansion: &mut Expansion<'_>,
) -> Result<LoginOptions, String> {
    let entry = definition.entry.view();
    let mut text = |spellings: &[&str]| {
        let written = setting(entry, spellings).as_str();
        let expanded = written.map(|value| expansion.expand(&value, Field::Login));
        expanded.transpose()
    };
    let callback = text(&["redirectUri", "redirect_uri", "callback_url"])?;
    let callback_url = match callback.or_else(|| implied_callback(definition)) {
        Some(url) => Some(
            url.parse()
                .map_err(|error| format!("its OAuth callback is no URL: {error}"))?,
        ),
        None => None,
    };
    // A list, or one string with spaces in it.
    let scopes = setting(entry, &["scopes", "scope", "oauthScopes"]);
    let scopes: Vec<String> = scopes
        .items()
        .chain([scopes])
        .filter_map(Json::as_string)
        .collect();
    Ok(LoginOptions {
        client_id: text(&["clientId", "client_id", "CLIENT_ID", "oauthClientId"])?,
        client_secret: text(&["clientSecret", "client_secret", "CLIENT_SECRET"])?,
        callback_url,
        scopes: scopes
            .join(" ")
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
        client_credentials: entry.get("oauthGrantType").is("client_credentials"),
        dpop: entry.get("oauth").get("dpop").is_true(),
        ..LoginOptions::default()
    })
}

/// A setting under `oauth` or `auth`, or in the entry itself.
fn setting<'a>(entry: Json<'a>, spellings: &[&str]) -> Json<'a> {
    let [oauth, auth] = entry.pick(["oauth", "auth"]);
    for spelling in spellings {
        // At the top, other programs give `scope` a meaning of their own.
        let top = if *spelling == "scope" {
            Json::default()
        } else {
            entry
        };
        if let Some(value) = [oauth, auth, top]
            .into_iter()
            .find_map(|place| place.get(spelling).present())
        {
            return value;
        }
    }
    Json::default()
}

/// The callback that the client makes of a port, or that Codex has for all of its servers.
fn implied_callback(definition: &Definition) -> Option<String> {
    let own_port = setting(definition.entry.view(), &["callbackPort", "callback_port"]).as_i64();
    match definition.client {
        Client::Codex => {
            let settings = definition.file.json.view();
            let [url, port] = settings.pick(["mcp_oauth_callback_url", "mcp_oauth_callback_port"]);
            let port = own_port.or(port.as_i64());
            url.as_string()
                .or(port.map(|port| format!("http://127.0.0.1:{port}/callback")))
        }
        Client::Opencode => {
            // A client that was registered for opencode has its usual callback.
            let has_client = setting(definition.entry.view(), &["clientId"]).exists();
            let port = own_port.or(has_client.then_some(OPENCODE_PORT))?;
            Some(format!("http://127.0.0.1:{port}/mcp/oauth/callback"))
        }
        _ => own_port.map(|port| format!("http://localhost:{port}/callback")),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use crate::config::Found;

    /// The client, scopes, callback and grant of the one entry of a file.
    fn login(name: &str, contents: &str) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents.replace("URL", "\"https://mcp.example/\"")).unwrap();
        let server = Found::in_file(&path).unwrap().servers[0].server(&HashMap::new())?;
        let login = &server.target.remote().unwrap().login;
        let client = login.client_id.as_deref().unwrap_or("-");
        let callback = login.callback_url.as_ref().map_or("-", |url| &url.text);
        let scopes = login.scopes.join(",");
        Ok(format!(
            "{client} {scopes} {callback} {}",
            login.client_credentials
        ))
    }

    #[test]
    fn each_dialects_oauth_keys_are_read() {
        for (name, contents, expected) in [
            (
                "opencode.json",
                r#"{"mcp":{"s":{"url":URL,"oauth":{"clientId":"c","scope":"a b","callbackPort":7}}}}"#,
                "c a,b http://127.0.0.1:7/mcp/oauth/callback false",
            ),
            (
                ".copilot/mcp-config.json",
                r#"{"mcpServers":{"s":{"url":URL,"oauthClientId":"c","oauthScopes":["a"],
                    "oauthGrantType":"client_credentials"}}}"#,
                "c a - true",
            ),
            (
                "config.toml",
                "mcp_oauth_callback_port = 7\n[mcp_servers.s]\nurl = URL\nscopes = ['a']\n\
                 oauth.client_id = 'c'",
                "c a http://127.0.0.1:7/callback false",
            ),
            (
                ".mcp.json",
                r#"{"s":{"url":URL,"scope":"user","oauth":{"clientId":"c","callbackPort":7}}}"#,
                "c  http://localhost:7/callback false",
            ),
        ] {
            assert_eq!(login(name, contents).unwrap(), expected);
        }
        let bad = login(
            "c.json",
            r#"{"s":{"url":URL,"oauth":{"redirectUri":"/back"}}}"#,
        );
        assert!(bad.unwrap_err().contains("callback is no URL"));
    }
}
