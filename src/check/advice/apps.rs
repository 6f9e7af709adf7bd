//! Whether the resource behind a tool's App is one that a host can show.

use super::Advice;
use crate::json::Json;
use crate::protocol::Item;

const MEDIA_TYPE: &str = "text/html;profile=mcp-app";

/// Reviews the result of reading the App's resource.
pub fn of_app(tool: &Item, uri: &str, result: Json<'_>) -> Option<Advice> {
    let Some(contents) = result.get("contents").items().next() else {
        return Some(of_unread_app(tool, uri, "it has no contents"));
    };
    let declared = contents.get("mimeType");
    let text = if !uri.starts_with("ui://") {
        format!("its App is at {uri}, but hosts look only under ui://")
    } else if !declared
        .text()
        .replace(' ', "")
        .eq_ignore_ascii_case(MEDIA_TYPE)
    {
        let declared = declared.as_str().unwrap_or("no mimeType".into());
        format!("its App at {uri} has {declared}, but hosts show only {MEDIA_TYPE}")
    } else {
        return None;
    };
    Some(Advice::new("app-type", &tool.name, text))
}

pub fn of_unread_app(tool: &Item, uri: &str, why: &str) -> Advice {
    Advice::new(
        "app-missing",
        &tool.name,
        format!("its App at {uri} cannot be read: {why}"),
    )
}
