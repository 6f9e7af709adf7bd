//! `login`, `logout`, and how any command shows a login.

use itertools::Itertools;

use super::driver::Driver;
use super::{Done, questions};
use crate::args::{Connecting, Exit, TargetArgs};
use crate::auth::{self, LoginEvent, OAuth, Token};
use crate::client::{CallError, Command};
use crate::protocol::{ListKind, ServerInfo};
use crate::store::Folders;
use crate::text;
use crate::traffic::Secrets;
use crate::transport::{Http, Sink};

const NOT_REMOTE: &str = "only a server that is reached by a URL has a login";

pub(super) fn show(event: LoginEvent, browser: Option<&str>, secrets: &Secrets) {
    match event {
        LoginEvent::Done(step, detail) => {
            text::say(&secrets.mask_text(&format!("✓ {step}  {detail}")))
        }
        LoginEvent::Failed(step, _) => text::say(&format!("✗ {step}")),
        LoginEvent::PkceUnadvertised | LoginEvent::Token(_) => {}
        LoginEvent::Visit { url, paste } => {
            text::say(&format!("… log in at\n{url}"));
            if let Err(problem) = auth::open_in_browser(url.as_str(), browser) {
                text::say(&problem);
            }
            if browser.is_none() {
                text::say(
                    "If the browser is on another machine, paste the address that it ends at:",
                );
                tokio::spawn(pass_on_pasted_lines(paste));
            }
        }
    }
}

async fn pass_on_pasted_lines(paste: tokio::sync::mpsc::Sender<String>) {
    loop {
        let line = tokio::select! {
            line = questions::typed_line() => line,
            () = paste.closed() => None,
        };
        let Some(line) = line else { return };
        let _ = paste.send(line).await;
    }
}

pub(super) async fn login(connecting: &Connecting) -> Done {
    let mut driver = Driver::new(connecting)?;
    driver.unshare();
    let folders = driver.options().folders.clone();
    let remote = driver
        .server
        .target
        .remote()
        .ok_or_else(|| Exit::Usage.with(NOT_REMOTE))?;
    let credentials = auth::credentials(folders, remote);
    let before = credentials.load()?;
    driver.options().fresh_login = true;
    // Asking to log in is reason enough to show the URL, even without a terminal. A script's
    // browser is no person.
    if driver.options().browser.is_none() {
        driver.options().attended = true;
    }
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        // Some servers shake hands with anyone, and ask only later.
        if info.offers(ListKind::Tools)
            && let Err(error @ CallError::Transport(_)) = driver.list(ListKind::Tools).await?
        {
            return Err(error.into());
        }
        // Others ask only when a tool is called.
        if credentials.load()?.first() == before.first() {
            driver.send(Command::LogIn);
            driver.wait_until_ready().await?;
        }
        match credentials.load()?.first() {
            Some(login) if Some(login) != before.first() => {
                text::say(&driver.secrets.mask_text(&describe(&Token::of_login(login))));
                text::say(&format!("logged in to {}", credentials.server));
            }
            _ => text::say(&format!("{} asked for no login", credentials.server)),
        }
        Ok(())
    };
    driver.run(work).await
}

fn describe(token: &Token) -> String {
    let mut facts = token.facts();
    if let Some(claims) = &token.claims {
        facts.push(("claims", crate::json::compact(claims.view()).to_string()));
    }
    let line = |(label, fact): &(&str, String)| format!("  {label:9}{}", text::visible(fact));
    facts.iter().map(line).join("\n")
}

pub(super) async fn logout(target: &TargetArgs, revokes: bool) -> Done {
    let folders = Folders::of_user()?;
    // Nothing is started, so there is nothing to agree to.
    let mut target = target.clone();
    target.yes = true;
    let secrets = Secrets::of_environment();
    let server = target.require(&[], &folders, |input| {
        questions::config_input(input, &secrets)
    })?;
    let target = server.target.unshared();
    target.register_secrets(&secrets);
    let remote = target.remote();
    let remote = remote.ok_or_else(|| Exit::Usage.with(NOT_REMOTE))?;
    let oauth = OAuth::new(folders, remote, secrets.clone(), false, false, drop);
    let logins = oauth.forget().await?;
    let outcome = if logins.is_empty() {
        "there was no login to"
    } else {
        "logged out of"
    };
    if revokes {
        // This command keeps no log.
        let (sink, _) = Sink::new(0, secrets.clone());
        let http = Http::new(remote.clone(), sink, None);
        for warning in OAuth::revoke(&http, logins).await {
            text::warn(&secrets.mask_text(&warning));
        }
    }
    text::say(&format!("{outcome} {}", remote.login_name()));
    Ok(())
}
