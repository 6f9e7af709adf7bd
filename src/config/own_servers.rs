//! mcp-tui's own `mcpServers` file, the only config file that it ever writes.

use std::path::PathBuf;

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};

use super::{Client, Definition, dialect};
use crate::store::{self, FileError, Folders};
use crate::transport::Target;

pub fn path(folders: &Folders) -> PathBuf {
    folders.config.join("servers.json")
}

pub fn holds(server: &Definition) -> bool {
    server.file.found_for == Some(Client::McpTui)
}

pub fn save(
    folders: &Folders,
    name: &str,
    target: &Target,
    replaces: bool,
) -> Result<(), FileError> {
    edit(folders, "mcpServers", |servers| {
        match member(servers, name)? {
            Some(_) if !replaces => {
                return Err(format!("{name} is taken; rename it, or set replace"));
            }
            Some(earlier) => earlier.set_value(entry(target)),
            None => {
                servers.append(name, entry(target));
            }
        }
        Ok(())
    })
}

pub fn forget(
    folders: &Folders,
    Definition { name, section, .. }: &Definition,
) -> Result<(), FileError> {
    edit(folders, section, |servers| {
        let entry =
            member(servers, name)?.ok_or_else(|| format!("its {section} do not hold {name}"))?;
        entry.remove();
        Ok(())
    })
}

fn entry(target: &Target) -> CstInputValue {
    let pairs = |pairs: &[(String, String)]| {
        let members = pairs
            .iter()
            .map(|(name, value)| (name.clone(), value.into()))
            .collect();
        (!pairs.is_empty()).then_some(CstInputValue::Object(members))
    };
    let members = match target {
        Target::Command(launch) => vec![
            ("command", Some(launch.program.as_str().into())),
            ("args", Some(launch.args.clone().into())),
            ("env", pairs(&launch.env)),
            ("cwd", Some(launch.folder().to_string_lossy().into())),
        ],
        Target::Remote(remote) => vec![
            ("url", Some(remote.url.as_str().into())),
            ("headers", pairs(&remote.headers)),
        ],
        Target::Session(kept) => return entry(&kept.target),
    };
    CstInputValue::Object(
        members
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?)))
            .collect(),
    )
}

/// Changes one section, and leaves the file's comments, order and layout as they are.
fn edit(
    folders: &Folders,
    section: &str,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<(), FileError> {
    let path = path(folders);
    let _guard = store::lock(folders, "servers")?;
    let text = store::read_optional(&path)?.unwrap_or_default();
    let edited = || {
        let file = CstRootNode::parse(&text, &dialect::jsonc_options())
            .map_err(|error| error.to_string())?;
        let top = file.object_value_or_create().ok_or("it holds no object")?;
        // Of two sections with one name, the next line would silently take the first.
        member(&top, section)?;
        change(
            &top.object_value_or_create(section)
                .ok_or_else(|| format!("its {section} is no object"))?,
        )?;
        Ok::<_, String>(file.to_string())
    };
    store::replace(
        &path,
        edited()
            .map_err(|problem| FileError::writing(&path, problem))?
            .as_bytes(),
    )
}

fn member(object: &CstObject, key: &str) -> Result<Option<CstObjectProp>, String> {
    let mut named = object
        .properties()
        .into_iter()
        .filter(|member| member.decoded_name().as_deref() == Some(key));
    match (named.next(), named.next()) {
        (only, None) => Ok(only),
        _ => Err(format!("it has {key} twice")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Found;
    use crate::transport::Launch;

    #[test]
    fn any_text_is_read_back_as_it_was_saved() {
        let home = tempfile::tempdir().unwrap();
        let folders = Folders {
            config: home.path().into(),
            state: home.path().into(),
        };
        let odd = "a \"b\" \\ \n\t\u{1}é😀".to_owned();
        let launch = Launch {
            env: vec![(odd.clone(), odd.clone())],
            cwd: Some(home.path().into()),
            ..Launch::new(&["server".into(), odd.clone()])
        };
        let target = Target::Command(launch);
        for replaces in [false, true] {
            save(&folders, &odd, &target, replaces).unwrap();
        }
        let found = Found::in_file(&path(&folders)).unwrap();
        assert_eq!(
            found
                .choose(Some(&odd))
                .unwrap()
                .resolve(&Default::default()),
            Ok(target)
        );
    }
}
