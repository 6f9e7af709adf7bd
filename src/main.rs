//! Picks a front end.

use std::process::ExitCode;

use mcp_tui::args::{self, Command, Failure};
use mcp_tui::{cli, relay, tui};

/// With musl's own allocator, a flood or a load takes a third longer.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let parsed = args::parse(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    let ended = match parsed.command {
        None => tui::inspect(parsed.screen),
        Some(Command::Open { file }) => tui::open(file),
        Some(Command::Tap(tapping)) => relay::tap(tapping),
        Some(Command::Keep) => relay::keep(),
        Some(command) => cli::run(command),
    };
    ended.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
