//! `start` and `stop`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::Done;
use super::driver::Driver;
use crate::args::{Connecting, Exit, Failure, Starting, check_watch};
use crate::client::Capability;
use crate::config::sessions::{self, SessionDefinition, SessionError};
use crate::config::{self, Extras};
use crate::protocol::ServerInfo;
use crate::store::{Folders, open_recording};
use crate::text;
use crate::traffic::Secrets;
use crate::transport::{self, Launch, Target};

pub(super) async fn start(starting: Starting, mut connecting: Connecting) -> Done {
    let folders = Folders::of_user()?;
    if sessions::find(&folders, &starting.name).is_ok() {
        return Err(SessionError::Taken(starting.name).into());
    }
    // The session records, and not this command.
    let record = connecting.record.take();
    if let Some(path) = &record {
        open_recording(path, true)?;
    }
    let mut driver = Driver::new(&connecting)?;
    let secrets = driver.secrets.clone();
    let mut definition = define(starting, &mut driver)?;
    definition.record = record;
    let may_log_in = driver.options().attended || driver.options().browser.is_some();
    match begin(&definition, &connecting, &folders, &secrets).await {
        // A login needs this terminal. The session then finds it stored.
        Err(failure) if failure.exit == Exit::Unauthorized && may_log_in => {
            driver.run(async |_: &mut Driver, _, _| Ok(())).await?;
            begin(&definition, &connecting, &folders, &secrets).await
        }
        begun => begun,
    }
}

/// Starts a session, and leaves none if its server does not shake hands.
async fn begin(
    definition: &SessionDefinition,
    connecting: &Connecting,
    folders: &Folders,
    secrets: &Secrets,
) -> Done {
    launch(definition)?;
    let shaken = shake_hands(definition, connecting, folders, secrets.clone()).await;
    if shaken.is_err() {
        let _ = sessions::stop(folders, &definition.name);
    }
    shaken
}

fn define(starting: Starting, driver: &mut Driver) -> Result<SessionDefinition, Failure> {
    let mut target = driver.server.target.clone().unshared();
    target.anchor();
    let timeouts = driver.server.extras.timeouts;
    let options = driver.options();
    check_watch(&starting.watch, &target)?;
    if let (Target::Command(launch), Some(client)) = (&mut target, options.imitated()) {
        config::start_as(client, launch);
    }
    let roots = options.roots.iter().map(|root| root.path.clone()).collect();
    let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    Ok(SessionDefinition {
        name: starting.name,
        target,
        extras: Extras { timeouts, roots },
        variables: std::env::vars_os().filter_map(as_text).collect(),
        watch: starting.watch,
        record: None,
        idle: starting.idle,
        revision: None,
    })
}

/// Starts the session's process, and waits until it listens.
fn launch(definition: &SessionDefinition) -> Done {
    let mut command = transport::command(&Launch::of_own("keep"))?;
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    #[cfg(windows)]
    {
        const NO_WINDOW_AND_OWN_GROUP: u32 = 0x0800_0200;
        std::os::windows::process::CommandExt::creation_flags(
            &mut command,
            NO_WINDOW_AND_OWN_GROUP,
        );
    }
    let mut process = command.spawn()?;
    if let Some(mut stdin) = process.stdin.take() {
        stdin
            .write_all(&serde_json::to_vec(definition).map_err(|error| Exit::Local.with(error))?)?;
    }
    if let Some(stdout) = process.stdout.take()
        && BufReader::new(stdout).read_line(&mut String::new())? > 0
    {
        return Ok(());
    }
    let said = process.wait_with_output()?.stderr;
    let said = String::from_utf8_lossy(&said);
    Err(Exit::Local.with(said.trim().trim_start_matches("mcp-tui: ")))
}

/// Shakes hands for all later callers, and so declares whatever one of them may answer.
async fn shake_hands(
    definition: &SessionDefinition,
    connecting: &Connecting,
    folders: &Folders,
    secrets: Secrets,
) -> Done {
    let name = &definition.name;
    let mut driver = Driver::for_server(sessions::find(folders, name)?, connecting, secrets)?;
    let options = driver.options();
    options.declares_all = true;
    if options.roots.is_empty() {
        options.without.push(Capability::Roots);
    }
    let announce = async |driver: &mut Driver, info: ServerInfo, _| {
        let label = driver.secrets.mask_text(&info.label());
        text::say(&format!("started {name}: {label}, {}", info.revision));
        let idle = if definition.idle.is_zero() {
            String::new()
        } else {
            format!(", or {} without a caller", text::duration(definition.idle))
        };
        text::say(&format!(
            "--session {name} reaches it, until mcp-tui stop {name}{idle}"
        ));
        Ok(())
    };
    driver.run(announce).await
}

pub(super) fn stop(name: &str) -> Done {
    sessions::stop(&Folders::of_user()?, name)?;
    text::say(&format!("stopped {name}"));
    Ok(())
}
