//! The help that `-h` prints, which fits a screen. `--help` has every option.

use clap::{Command, CommandFactory};

use super::Cli;

const EVERYDAY: [&str; 17] = [
    "args", "config", "csv", "demo", "env", "header", "help", "jq", "json", "output", "protocol",
    "record", "server", "session", "url", "verbose", "watch",
];
/// Every subcommand, by what an author does with it.
const TASKS: [(&str, &str); 8] = [
    (
        "Inspect",
        "list, call, prompt, read, skill, listen, send, info",
    ),
    (
        "See as a client",
        "tap, open, serve; and --as on list and call",
    ),
    ("Check", "check, fuzz"),
    ("Test", "test"),
    ("Compare", "describe, diff"),
    ("Load", "load"),
    ("Reload and keep", "tap --watch, start, stop, guide"),
    ("Set up", "servers, login, logout, completions, man"),
];
const TEMPLATE: &str = "{about}\n\n{usage-heading} {usage}\n\n{all-args}{after-help}";
const ENDING: &str = "\
Examples:
  mcp-tui -- npx -y @modelcontextprotocol/server-everything
  mcp-tui call add a=2 b=40 --demo

--help shows every option.";

/// The grammar, with only the everyday options in its short help.
pub(super) fn grammar() -> Command {
    let mut grammar = Cli::command();
    grammar.build();
    let line = |(task, commands): (&str, &str)| format!("  {task:18}{commands}");
    let subcommands = TASKS.map(line).join("\n");
    let template = TEMPLATE.replace(
        "{all-args}",
        &format!("Subcommands:\n{subcommands}\n\nOptions:\n{{options}}"),
    );
    briefly(grammar)
        .mut_subcommands(|command| briefly(command).after_help("--help shows every option."))
        .help_template(template)
        .after_help(ENDING)
}

/// Hides the options that the commands share and seldom need. A command's own all stay.
fn briefly(command: Command) -> Command {
    command.mut_args(|arg| {
        let is_everyday = arg.get_long().is_none_or(|name| EVERYDAY.contains(&name));
        if arg.get_help_heading().is_none() {
            return arg;
        }
        arg.hide_short_help(!is_everyday).help_heading(None)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_subcommand_is_in_a_group() {
        let grouped: Vec<&str> = TASKS
            .iter()
            .flat_map(|(_, commands)| commands.split([',', ';', ' ']))
            .collect();
        for command in Cli::command()
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
        {
            assert!(grouped.contains(&command.get_name()), "{command}");
        }
    }
}
