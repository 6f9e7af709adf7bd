//! The command line's grammar, its exit codes, and what its options mean.

mod brief;
mod bulk;
mod call_line;
mod checking;
mod commands;
mod connection;
mod failure;
mod listening;
mod login;
mod pairs;
mod protocol;
mod rows;

use std::ffi::OsString;
use std::path::Path;

pub use bulk::{Fuzzing, Loading};
pub use call_line::call_line;
pub use checking::Checking;
use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};
pub use commands::{
    Arguments, Cli, Command, Comparing, Connecting, Output, Screen, Starting, Tapping, Testing,
};
pub use connection::{Choice, TargetArgs, check_watch};
pub use failure::{Exit, Failure};
pub use listening::Listening;
pub use pairs::Untyped;
pub use protocol::ProtocolArgs;

use crate::text;

/// Parses a command line, including the forms without `--` or `--url` that the inspector itself
/// takes.
pub fn parse(mut words: Vec<OsString>) -> Result<Cli, clap::Error> {
    let cli = match Cli::try_parse_from(&words) {
        Err(error) if error.kind() == ErrorKind::UnknownArgument => {
            return with_bare_url(&words).ok_or_else(|| without_tip(error));
        }
        Err(error) if error.kind() == ErrorKind::DisplayHelp && words.contains(&"-h".into()) => {
            return Err(brief::grammar()
                .try_get_matches_from(&words)
                .err()
                .unwrap_or(error));
        }
        parsed => parsed?,
    };
    if cli.command.is_some() {
        return Ok(with_bare_url(&words).unwrap_or(cli));
    }
    let at = words.len() - cli.screen.words.len();
    let Some(first) = cli.screen.words.first() else {
        return Ok(cli);
    };
    if words[at - 1] == "--" {
        return Ok(cli);
    }
    if Command::has_subcommand(first) {
        words[1..=at].rotate_right(1);
    } else if first.contains("://") {
        words.insert(at, "--url".into());
    } else if which::which(first).is_ok() {
        return Ok(cli);
    } else if Path::new(first).is_file() {
        if is_node_script(first) {
            words.insert(at, "node".into());
        }
        words.insert(at, "--".into());
    } else {
        return Err(unknown_word(first));
    }
    Cli::try_parse_from(words)
}

fn is_url(word: &str) -> bool {
    ["http://", "https://", "ws://", "wss://"]
        .iter()
        .any(|scheme| word.starts_with(scheme))
}

fn is_node_script(path: &str) -> bool {
    Path::new(path)
        .extension()
        .is_some_and(|extension| ["js", "mjs", "cjs"].iter().any(|known| extension == *known))
}

fn unknown_word(word: &str) -> clap::Error {
    let mut grammar = Cli::command();
    let commands = grammar
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .map(clap::Command::get_name);
    let suggestion = text::suggestion(word, commands);
    let message = format!(
        "{} is no command, URL, file or program{suggestion}",
        text::visible(word)
    );
    grammar.error(ErrorKind::InvalidSubcommand, message)
}

/// Clap would advise `--` before the word, which here makes it the server's command.
fn without_tip(mut error: clap::Error) -> clap::Error {
    error.remove(ContextKind::Suggested);
    error
}

/// A command that is given no other server takes a URL without `--url` too.
fn with_bare_url(words: &[OsString]) -> Option<Cli> {
    if words.contains(&"--".into()) {
        return None;
    }
    let mut urls = (1..words.len())
        .rev()
        .filter(|&at| is_url(&words[at].to_string_lossy()));
    urls.find_map(|at| {
        let cli = Cli::try_parse_from([&words[..at], &["--url".into()], &words[at..]].concat());
        cli.ok().filter(|cli| cli.command.is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<Cli, clap::Error> {
        parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn the_grammar_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn all_that_follows_a_bare_command_belongs_to_it() {
        assert_eq!(
            parsed("mcp-tui -e A=1 cargo run --demo -- x")
                .unwrap()
                .screen
                .words,
            ["cargo", "run", "--demo", "--", "x"]
        );
        assert_eq!(parsed("mcp-tui -- list").unwrap().screen.words, ["list"]);
    }

    #[test]
    fn options_may_follow_a_bare_url_or_precede_a_subcommand() {
        assert!(
            parsed("mcp-tui http://localhost:1/mcp --insecure")
                .unwrap()
                .screen
                .target
                .url
                .is_some()
        );
        assert!(
            parsed("mcp-tui list tools http://localhost:1/mcp -H Origin:http://app.test").is_ok()
        );
        assert!(matches!(
            parsed("mcp-tui --demo list tools").unwrap().command,
            Some(Command::List { .. })
        ));
    }

    #[test]
    fn a_mistyped_subcommand_gets_a_suggestion() {
        assert!(
            parsed("mcp-tui lsit tools")
                .unwrap_err()
                .to_string()
                .contains("did you mean list?")
        );
    }
}
