//! mcp-tui's own `mcpServers` file, the only config file that it ever writes.

use std::path::PathBuf;

use super::Definition;
use crate::json::{self, Encode, Json, JsonBuf, Object, object};
use crate::store::{self, FileError, Folders};
use crate::transport::Target;

/// What stands for the client beside these servers.
pub(super) const CLIENT: &str = "mcp-tui";

pub fn path(folders: &Folders) -> PathBuf {
    folders.config.join("servers.json")
}

pub fn holds(server: &Definition) -> bool {
    server.client == CLIENT
}

pub fn save(folders: &Folders, name: &str, target: &Target, replaces: bool) -> Result<(), FileError> {
    let pairs = |pairs: &[(String, String)]| (!pairs.is_empty()).then(|| pairs.iter().cloned().collect::<Object>());
    let entry = match target {
        Target::Command(launch) => object! {
            "command" => launch.program, "args" => launch.args, "env" => pairs(&launch.env), "cwd" => launch.folder().to_string_lossy(),
        },
        Target::Remote(remote) => object! { "url" => remote.url.as_str(), "headers" => pairs(&remote.headers) },
    };
    rewrite(folders, "mcpServers", name, |servers| {
        if !replaces && servers.get(name).exists() {
            return Err(format!("{name} is taken; rename it, or set replace"));
        }
        Ok(Object::copy(servers, &[name]).with(name, entry))
    })
}

pub fn forget(folders: &Folders, Definition { name, section, .. }: &Definition) -> Result<(), FileError> {
    rewrite(folders, section, name, |servers| {
        if !servers.get(name).exists() {
            return Err(format!("its {section} do not hold {name}"));
        }
        Ok(Object::copy(servers, &[name]))
    })
}

fn rewrite(
    folders: &Folders,
    section: &str,
    name: &str,
    change: impl FnOnce(Json<'_>) -> Result<Object, String>,
) -> Result<(), FileError> {
    let (path, _guard) = (path(folders), store::lock(folders, "servers")?);
    // Rewriting a file with comments would lose them, so only plain JSON is rewritten.
    let file = store::read_optional(&path)?
        .map(JsonBuf::parse)
        .transpose()
        .map_err(|error| FileError::writing(&path, format!("it is not plain JSON ({error}), so edit it yourself")))?
        .unwrap_or_default();
    for (object, key) in [(file.view(), section), (file.get(section), name)] {
        if object.members().filter(|(other, _)| other.is(key)).count() > 1 {
            return Err(FileError::writing(&path, format!("it has {key} twice, so edit it yourself")));
        }
    }
    let servers = change(file.get(section)).map_err(|problem| FileError::writing(&path, problem))?;
    let file = Object::copy(file.view(), &[section]).with(section, servers).to_json();
    store::replace(&path, (json::pretty(file.view()) + "\n").as_bytes())
}
