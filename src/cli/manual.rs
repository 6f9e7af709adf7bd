//! What mcp-tui prints about itself: completions, the guide and the man page.

use std::io::{self, Write};

use clap::CommandFactory;

use super::Done;
use crate::args::Cli;

pub(super) fn completions(shell: clap_complete::Shell) -> Done {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "mcp-tui", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub(super) fn guide() -> Done {
    Ok(io::stdout().write_all(include_bytes!("guide.md"))?)
}

/// One page, with a section for each command's own arguments.
pub(super) fn man() -> Done {
    let (mut grammar, mut page) = (Cli::command(), Vec::new());
    grammar.build();
    let whole = clap_mangen::Man::new(grammar.clone());
    for section in [
        clap_mangen::Man::render_title,
        clap_mangen::Man::render_name_section,
        clap_mangen::Man::render_synopsis_section,
        clap_mangen::Man::render_options_section,
    ] {
        section(&whole, &mut page)?;
    }
    writeln!(page, ".SH COMMANDS")?;
    let is_listed =
        |command: &&clap::Command| !command.is_hide_set() && command.get_name() != "help";
    let is_shared = |argument: &clap::Arg| {
        grammar
            .get_arguments()
            .any(|shared| shared.get_id() == argument.get_id())
    };
    for command in grammar.get_subcommands().filter(is_listed) {
        writeln!(
            page,
            ".SS {}\n{}",
            command.get_name(),
            roff(command.get_about())
        )?;
        for argument in command
            .get_arguments()
            .filter(|argument| !is_shared(argument))
        {
            writeln!(
                page,
                ".TP\n\\fB{}\\fR\n{}",
                roff(Some(argument)),
                roff(argument.get_help())
            )?;
        }
    }
    whole.render_extra_section(&mut page)?;
    Ok(io::stdout().write_all(&page)?)
}

fn roff(text: Option<impl ToString>) -> String {
    let text = text.map(|text| text.to_string()).unwrap_or_default();
    text.replace('\\', "\\e").replace('-', "\\-")
}
