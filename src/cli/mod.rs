//! The commands. Results go to stdout and all else to stderr.

mod as_client;
mod check;
mod csv;
mod describe;
mod diff;
mod driver;
mod fuzz;
mod inspect;
mod junit;
mod listen;
mod live;
mod load;
mod login;
mod manual;
mod monitor;
mod printer;
mod questions;
mod requests;
mod saved;
mod serve;
mod servers;
mod sessions;
mod skill;
mod test;

use self::printer::Printer;
use crate::args::{Command, Exit, Failure};
use crate::protocol::ListKind;
use crate::runtime;

type Done = Result<(), Failure>;

pub fn run(command: Command) -> Done {
    let runtime = runtime::on_this_thread()?;
    let ended = runtime::run(&runtime, dispatch(command));
    // A read of stdin that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    ended
}

async fn dispatch(command: Command) -> Done {
    match command {
        Command::List {
            kind,
            output,
            connecting,
        } => inspect::list(kind, &Printer::new(output)?, &connecting).await,
        Command::Info { output, connecting } => {
            inspect::info(&Printer::new(output)?, &connecting).await
        }
        Command::Listen {
            listening,
            output,
            connecting,
        } => listen::run(&listening, &Printer::new(output)?, &connecting).await,
        Command::Call {
            tool,
            arguments,
            task,
            output,
            connecting,
        } => {
            requests::use_item(
                ListKind::Tools,
                &tool,
                &arguments,
                task,
                &Printer::new(output)?,
                &connecting,
            )
            .await
        }
        Command::Prompt {
            name,
            arguments,
            output,
            connecting,
        } => {
            requests::use_item(
                ListKind::Prompts,
                &name,
                &arguments,
                false,
                &Printer::new(output)?,
                &connecting,
            )
            .await
        }
        Command::Read {
            uri,
            output,
            connecting,
        } => requests::read(&uri, &Printer::new(output)?, &connecting).await,
        Command::Skill {
            name,
            path,
            output,
            connecting,
        } => skill::run(&name, path.as_deref(), &Printer::new(output)?, &connecting).await,
        Command::Send {
            method,
            params,
            output,
            connecting,
        } => {
            requests::send(
                &method,
                params.as_deref(),
                &Printer::new(output)?,
                &connecting,
            )
            .await
        }
        Command::Check {
            checking,
            output,
            connecting,
        } => check::run(&checking, &Printer::new(output)?, &connecting).await,
        Command::Test {
            testing,
            output,
            connecting,
        } => test::run(&testing, &Printer::new(output)?, &connecting).await,
        Command::Describe {
            name,
            output,
            connecting,
        } => describe::run(name.as_deref(), &Printer::new(output)?, &connecting).await,
        Command::Diff {
            comparing,
            output,
            connecting,
        } => diff::run(&comparing, &Printer::new(output)?, &connecting).await,
        Command::Load {
            loading,
            output,
            connecting,
        } => load::run(&loading, &Printer::new(output)?, &connecting).await,
        Command::Fuzz {
            fuzzing,
            output,
            connecting,
        } => fuzz::run(&fuzzing, &Printer::new(output)?, &connecting).await,
        Command::Login {
            address,
            mut connecting,
        } => {
            connecting.target.url = address.or(connecting.target.url);
            login::login(&connecting).await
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
            servers::run(config.as_deref(), &Printer::new(output)?).await
        }
        Command::Serve { file, http } => serve::run(file.as_deref(), http).await,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
        Command::Guide => manual::guide(),
        Command::Start {
            starting,
            connecting,
        } => sessions::start(starting, connecting).await,
        Command::Stop { name, session } => sessions::stop(&name.or(session).unwrap_or_default()),
        Command::Jq => Ok(crate::jq::work()?),
        Command::Open { .. } | Command::Tap(_) | Command::Keep => {
            Err(Exit::Usage.with("that command belongs to another front end"))
        }
    }
}
