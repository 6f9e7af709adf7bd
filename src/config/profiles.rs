//! The profiles of clients: the built-in ones, and the user's own, which may replace them.

use std::path::PathBuf;
use std::sync::Arc;

use super::dialect::parse_toml;
use crate::hosts::{BUILT_IN, Profile};
use crate::store::{self, FileError, Folders};

/// Every id, those of the built-in profiles first.
pub fn ids(folders: &Folders) -> Vec<String> {
    let files = std::fs::read_dir(folder(folders))
        .into_iter()
        .flatten()
        .flatten();
    let id_of = |file: std::fs::DirEntry| {
        Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned())
    };
    let mut own: Vec<String> = files.filter_map(id_of).collect();
    own.retain(|id| built_in(id).is_none() && !id.starts_with('.'));
    own.sort();
    BUILT_IN
        .iter()
        .map(|(id, _)| (*id).to_owned())
        .chain(own)
        .collect()
}

/// The profiles that a report compares unasked, and what is wrong with any that cannot be read.
pub fn usual(folders: &Folders) -> (Vec<Arc<Profile>>, Vec<FileError>) {
    let (mut profiles, mut problems) = (Vec::new(), Vec::new());
    for id in ids(folders) {
        match load(folders, &id) {
            Ok(profile) if profile.on_request => {}
            Ok(profile) => profiles.push(profile),
            Err(problem) => problems.push(problem),
        }
    }
    (profiles, problems)
}

/// `id` is one of [`ids`].
pub fn load(folders: &Folders, id: &str) -> Result<Arc<Profile>, FileError> {
    let path = folder(folders).join(format!("{id}.toml"));
    let own = store::read_optional(&path)?;
    let source = own.as_deref().or(built_in(id)).unwrap_or_default();
    let profile = parse(id, source).map_err(|problem| FileError::reading(&path, problem))?;
    Ok(Arc::new(profile))
}

fn parse(id: &str, source: &str) -> Result<Profile, String> {
    let mut table: toml::Table = parse_toml(source)?;
    if let Some(date) = table.get_mut("date").filter(|date| date.is_datetime()) {
        *date = date.to_string().into();
    }
    let whole = match table.remove("based_on") {
        None => table,
        Some(base) => {
            let source = base.as_str().and_then(built_in);
            let source = source
                .ok_or_else(|| format!("based_on is {base}, which is no built-in profile"))?;
            let mut merged: toml::Table = parse_toml(source)?;
            // What was measured, and when, is not true of a profile that differs.
            merged.retain(|key, _| !["name", "version", "date", "measured"].contains(&key));
            merge(&mut merged, table);
            merged
        }
    };
    let mut profile: Profile = whole
        .try_into()
        .map_err(|error: toml::de::Error| error.to_string().trim().replace('\n', " "))?;
    if profile.date.is_empty() {
        return Err(
            "it needs the date on which its facts held, as in date = \"2027-01-04\"".into(),
        );
    }
    if profile.name.is_empty() {
        profile.name = id.to_owned();
    }
    profile.id = id.to_owned();
    Ok(profile)
}

/// Tables are merged key by key, and any other value replaces the one beneath it.
fn merge(base: &mut toml::Table, over: toml::Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(over)) => merge(inner, over),
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}

fn built_in(id: &str) -> Option<&'static str> {
    BUILT_IN
        .iter()
        .find(|(known, _)| *known == id)
        .map(|(_, source)| *source)
}

fn folder(folders: &Folders) -> PathBuf {
    folders.config.join("clients")
}
