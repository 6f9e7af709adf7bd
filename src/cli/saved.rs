//! A file of saved calls and its server, for `test` and `load`.

use std::path::Path;

use super::driver::Driver;
use crate::args::{Choice, Connecting, Failure};
use crate::client::ProtocolChoice;
use crate::config::Server;
use crate::json::Json;
use crate::store::saved_calls::{self, SavedCalls};
use crate::store::{FileError, Folders};
use crate::text;
use crate::traffic::Secrets;
use crate::transport::Target;

/// The saved calls of a file that must have some.
pub(super) fn load_calls(path: &Path) -> Result<SavedCalls, FileError> {
    let saved = saved_calls::load(path)?;
    if !saved.calls.is_empty() {
        return Ok(saved);
    }
    let problem = if path.exists() {
        "it has no calls"
    } else {
        "there is no such file"
    };
    Err(FileError::reading(path, problem))
}

/// The server on the command line, else the one that the file names.
pub(super) fn driver_for(
    saved: &SavedCalls,
    path: &Path,
    connecting: &Connecting,
) -> Result<Driver, Failure> {
    let choice = connecting
        .target
        .choose(&connecting.words, &Folders::of_user()?)?;
    let mut target = match (choice, Target::from_facts(saved.server.view())) {
        (Choice::Open(None), Some(target)) => target,
        _ => return Driver::new(connecting),
    };
    let secrets = Secrets::of_environment();
    let settings = |key: &str| -> Result<Vec<(String, String)>, FileError> {
        let resolved = saved_calls::resolve(saved.server.get(key), None, &secrets)
            .map_err(|problem| FileError::reading(path, format!("server: {key}: {problem}")))?;
        let as_text =
            |(name, value): (Json<'_>, Json<'_>)| (name.text().into(), value.text().into());
        Ok(resolved.view().members().map(as_text).collect())
    };
    match &mut target {
        Target::Command(launch) => {
            let folder = launch.cwd.clone().unwrap_or(".".into());
            launch.cwd = Some(std::path::absolute(path)?.with_file_name(folder));
            launch.env = settings("env")?;
        }
        Target::Remote(remote) => remote.headers = settings("headers")?,
        Target::Session(_) => {}
    }
    text::say(&format!(
        "using {}, as {} says",
        target.label(),
        text::path(path)
    ));
    let server = connecting.target.adjust(Server::unnamed(target))?;
    let mut driver = Driver::for_server(server, connecting, secrets)?;
    let options = driver.options();
    if let Some(named) = saved.server.get("protocol").as_str()
        && options.protocol == ProtocolChoice::Auto
        && options.profile.is_none()
    {
        options.protocol = named
            .parse()
            .map_err(|problem| FileError::reading(path, format!("server: protocol: {problem}")))?;
    }
    Ok(driver)
}
