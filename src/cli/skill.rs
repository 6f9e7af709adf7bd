//! `skill`: a skill's SKILL.md, or another file or directory of it, once that has been verified.

use super::driver::Driver;
use super::{Done, Printer};
use crate::args::{Connecting, Exit, Failure};
use crate::client::Call;
use crate::json::{Json, JsonBuf, object};
use crate::protocol::skills::{self, Skill};
use crate::protocol::{Item, ListKind, ServerInfo, method};
use crate::text;

pub(super) async fn run(
    name: &str,
    path: Option<&str>,
    printer: &Printer,
    connecting: &Connecting,
) -> Done {
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        if !info.offers(ListKind::Skills) {
            return Err(Exit::ServerError.with("the server offers no skills"));
        }
        let entry = find(name, driver).await?;
        let skill = Skill(entry.view());
        let uri = uri_of(path.unwrap_or(skills::MAIN_FILE), skill)?;
        if skill.is_dynamic() {
            driver.warn("the skill is dynamic, so it has no digests to check");
        } else if skill.has_directory(uri.trim_end_matches('/')) && !info.reads_directories() {
            return Err(Exit::Usage.with(format!(
                "the server does not let directories be read{}",
                files(skill)
            )));
        }
        let result = driver
            .call(Call::new(method::READ_RESOURCE, object! { "uri" => uri }))
            .await?
            .0?;
        match result.get("resources").present() {
            Some(children) if !printer.wants_json() => {
                let rows = children.items().map(|child| row(child, skill));
                printer.table(&Vec::from_iter(rows), false)
            }
            _ => printer.content(result.view(), true).await,
        }
    };
    Driver::new(connecting)?.run(work).await
}

/// The entry of the skill with this name or URI. A server need not list all that it has.
async fn find(name: &str, driver: &mut Driver) -> Result<JsonBuf, Failure> {
    let listing = driver.list(ListKind::Skills).await??;
    let named: Vec<&Item> = listing
        .items
        .iter()
        .filter(|item| item.id == name || item.name == name)
        .collect();
    match named[..] {
        [only] => Ok(only.json.clone()),
        [] if name.contains(':') => {
            let result = driver
                .call(Call::new(skills::GET, object! { "uri" => name }))
                .await?
                .0?;
            Ok(result.share(result.get("skill")))
        }
        [] => {
            let known = listing.items.iter().map(|item| item.name.as_str());
            Err(Exit::Usage.with(text::not_listed("skill", name, known)))
        }
        _ => {
            let uris: String = named
                .iter()
                .map(|item| format!("\n  {}", item.id))
                .collect();
            Err(Exit::Usage.with(format!(
                "several skills are named {name}; give the URI of one:{uris}"
            )))
        }
    }
}

fn uri_of(path: &str, skill: Skill<'_>) -> Result<String, Failure> {
    let root = skill.root().ok_or_else(|| {
        Exit::ServerError.with(format!(
            "the skill's URI names no SKILL.md in a folder: {}",
            skill.uri()
        ))
    })?;
    let path = if path == "." {
        ""
    } else {
        path.trim_start_matches("./")
    };
    let mut listed = skill.files().map(|file| file.get("uri").text());
    if let Some(uri) = listed.find(|uri| skill.path_of(uri) == path) {
        return Ok(uri.into());
    }
    let uri = format!("{root}/{path}");
    if skill.is_dynamic()
        || path == skills::MAIN_FILE
        || skill.has_directory(uri.trim_end_matches('/'))
    {
        return Ok(uri);
    }
    Err(Exit::Usage.with(format!("the skill has no file {path}{}", files(skill))))
}

fn files(skill: Skill<'_>) -> String {
    let paths = skill
        .files()
        .map(|file| format!("\n  {}", skill.path_of(&file.get("uri").text())));
    format!("; its files are:{}", String::from_iter(paths))
}

fn row(child: Json<'_>, skill: Skill<'_>) -> Vec<String> {
    let [uri, kind] = child.pick(["uri", "mimeType"]).map(Json::text);
    match &*kind {
        skills::DIRECTORY_TYPE => vec![skill.path_of(&uri) + "/", String::new()],
        _ => vec![skill.path_of(&uri), kind.into()],
    }
}
