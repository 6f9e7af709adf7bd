//! The commands. Results go to stdout and all else to stderr.

mod as_client;
mod check;
mod csv;
mod describe;
mod diff;
mod driver;
mod inspect;
mod junit;
mod local;
mod login;
mod monitor;
mod printer;
mod questions;
mod requests;
mod test;

use self::printer::Printer;
use crate::args::{Command, Exit, Failure};
use crate::protocol::ListKind;

type Done = Result<(), Failure>;

pub fn run(command: Command) -> Done {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let ended = runtime.block_on(dispatch(command));
    // A read of stdin that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    ended
}

async fn dispatch(command: Command) -> Done {
    match command {
        Command::List {
            kind,
            output,
            session,
        } => inspect::list(kind, &Printer::new(output)?, &session).await,
        Command::Info { output, session } => inspect::info(&Printer::new(output)?, &session).await,
        Command::Listen {
            uris,
            output,
            session,
        } => inspect::listen(&uris, &Printer::new(output)?, &session).await,
        Command::Call {
            tool,
            arguments,
            task,
            output,
            session,
        } => {
            requests::use_item(
                ListKind::Tools,
                &tool,
                &arguments,
                task,
                &Printer::new(output)?,
                &session,
            )
            .await
        }
        Command::Prompt {
            name,
            arguments,
            output,
            session,
        } => {
            requests::use_item(
                ListKind::Prompts,
                &name,
                &arguments,
                false,
                &Printer::new(output)?,
                &session,
            )
            .await
        }
        Command::Read {
            uri,
            output,
            session,
        } => requests::read(&uri, &Printer::new(output)?, &session).await,
        Command::Send {
            method,
            params,
            output,
            session,
        } => requests::send(&method, params.as_deref(), &Printer::new(output)?, &session).await,
        Command::Check {
            checking,
            output,
            session,
        } => check::run(&checking, &Printer::new(output)?, &session).await,
        Command::Test {
            testing,
            output,
            session,
        } => test::run(&testing, &Printer::new(output)?, &session).await,
        Command::Describe {
            name,
            output,
            session,
        } => describe::run(name.as_deref(), &Printer::new(output)?, &session).await,
        Command::Diff {
            comparing,
            output,
            session,
        } => diff::run(&comparing, &Printer::new(output)?, &session).await,
        Command::Login {
            address,
            mut session,
        } => {
            session.target.url = address.or(session.target.url);
            login::login(&session).await
        }
        Command::Logout {
            address,
            no_revoke,
            mut target,
        } => {
            target.url = address.or(target.url);
            login::logout(&target, !no_revoke).await
        }
        Command::Servers { config, output } => {
            local::servers(config.as_deref(), &Printer::new(output)?).await
        }
        Command::Serve { file, http } => local::serve(file.as_deref(), http).await,
        Command::Completions { shell } => local::completions(shell),
        Command::Man => local::man(),
        Command::Jq => Ok(crate::jq::work()?),
        Command::Open { .. } | Command::Tap { .. } => {
            Err(Exit::Usage.with("that command belongs to another front end"))
        }
    }
}
