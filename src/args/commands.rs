//! The commands and their own options.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use super::{Checking, Fuzzing, Listening, Loading, ProtocolArgs, TargetArgs};
use crate::config::sessions;
use crate::protocol::ListKind;

const EXAMPLES: &str = "\
Examples:
  mcp-tui --demo                                   try it on the built-in server
  mcp-tui -- npx -y @modelcontextprotocol/server-everything
  mcp-tui --watch src -- node build/index.js       restart on every save
  mcp-tui https://host/mcp                         a remote server, with its login
  mcp-tui                                          choose from the servers in your config files
  mcp-tui call add a=2 b=40 --demo                 one call, for scripts
  mcp-tui check -- python server.py                what it does against the protocol's rules

Keys, colours, mouse and editor are set in ~/.config/mcp-tui/settings.toml, as in: keys.quit = [\"Q\"]";

const CALL_EXAMPLES: &str = "\
Examples:
  mcp-tui call add a=2 b=40 --demo
  mcp-tui call plan_trip stops.0.city=Oslo stops.0.nights=2 --jq .structuredContent.nights --demo
  mcp-tui call picture --output sun.png --demo
  mcp-tui call echo message@notes.txt -- node build/index.js";

const USAGE: &str = "\
mcp-tui [OPTIONS] [URL | [--] COMMAND...]
       mcp-tui <SUBCOMMAND> [OPTIONS] [-- COMMAND...]";

const OTHER_SERVERS: [&str; 5] = ["url", "server", "config", "demo", "session"];

#[derive(Debug, Parser)]
#[command(version, about, after_help = EXAMPLES, override_usage = USAGE, max_term_width = 110)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_help_heading = "Subcommands"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub screen: Screen,
}

// The inspector's own options.
#[derive(Debug, Default, Args)]
pub struct Screen {
    /// The server's URL, or its command and arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub words: Vec<String>,
    /// Restart the server when a file here changes
    #[arg(long, value_name = "PATH", value_parser = existing, conflicts_with = "session")]
    pub watch: Vec<PathBuf>,
    /// Record all traffic, with secrets masked
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// The file of saved calls [default: mcp-calls.json]
    #[arg(long, value_name = "FILE")]
    pub calls: Option<PathBuf>,
    /// Neither read nor keep the arguments of earlier calls
    #[arg(long)]
    pub no_history: bool,
    /// Leave the mouse to the terminal
    #[arg(long)]
    pub no_mouse: bool,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub protocol: ProtocolArgs,
}

// Deferred, so that a run builds only its own command's options.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List a server's tools, prompts, resources, templates, skills or events
    List {
        #[arg(value_name = "WHAT")]
        kind: ListKind,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Call a tool
    #[command(after_help = CALL_EXAMPLES)]
    Call {
        /// The tool's name, as `list tools` prints it
        tool: String,
        #[command(flatten)]
        arguments: Arguments,
        /// Run it as a task, if a 2025-11-25 server allows that
        #[arg(long, conflicts_with = "client")]
        task: bool,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Get a prompt
    Prompt {
        /// The prompt's name, as `list prompts` prints it
        name: String,
        #[command(flatten)]
        arguments: Arguments,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Read a resource
    Read {
        /// The whole URI, with a template's variables filled in
        uri: String,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Read a skill, or another file or directory of it, and check it against its digest
    Skill {
        /// The skill's name, or the URI of its SKILL.md
        name: String,
        /// A path in the skill [default: SKILL.md]
        path: Option<String>,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Send any request
    Send {
        /// Such as tools/list
        method: String,
        /// Its params: JSON, @FILE, or - for stdin
        #[arg(value_name = "JSON")]
        params: Option<String>,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Show a server's identity, revision, capabilities and instructions
    Info {
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Print notifications or an event's occurrences, one JSON line each, until interrupted
    Listen {
        #[command(flatten)]
        listening: Listening,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Judge a server by the protocol's rules, without calling any of its tools
    Check {
        #[command(flatten)]
        checking: Checking,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Run saved calls against their expectations
    Test {
        #[command(flatten)]
        testing: Testing,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Write a server's reference in Markdown or, with --json, its contract
    Describe {
        /// Only this tool, prompt or resource
        name: Option<String>,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Say what has changed since a contract, and which changes break a caller
    Diff {
        #[command(flatten)]
        comparing: Comparing,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Make many calls at once, and report their throughput, latency and errors
    Load {
        #[command(flatten)]
        loading: Loading,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Call tools with arguments made from their schemas, and report what breaks them
    Fuzz {
        #[command(flatten)]
        fuzzing: Fuzzing,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// List the sessions, and the servers found in config files
    Servers {
        /// Read this file instead of the usual ones
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Log in to a remote server and keep the credentials
    Login {
        /// The server's URL, as with --url
        #[arg(value_name = "URL", conflicts_with_all = OTHER_SERVERS)]
        address: Option<String>,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// Forget the credentials for a remote server, and revoke its tokens
    Logout {
        /// The server's URL, as with --url
        #[arg(value_name = "URL", conflicts_with_all = OTHER_SERVERS)]
        address: Option<String>,
        /// Leave the tokens valid, and ask nothing of the issuer
        #[arg(long)]
        no_revoke: bool,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Sit between a real client and its server, and record what they say
    Tap(Tapping),
    /// Keep a server running between commands, which then reach it with --session NAME
    Start {
        #[command(flatten)]
        starting: Starting,
        #[command(flatten)]
        connecting: Connecting,
    },
    /// End a session, and its server
    Stop {
        /// The name that start was given
        #[arg(value_parser = sessions::check_name, required_unless_present = "session")]
        name: Option<String>,
        /// The session, in place of NAME
        #[arg(long, value_name = "NAME", value_parser = sessions::check_name, conflicts_with = "name")]
        session: Option<String>,
    },
    /// Print a skill file that tells a coding agent how to use mcp-tui
    Guide,
    /// Show a recording or, with no file, the live taps
    Open { file: Option<PathBuf> },
    /// Be a server: a recording's answers or, with no file, the demo
    Serve {
        file: Option<PathBuf>,
        /// Serve Streamable HTTP instead of stdio; port 0 takes a free one
        #[arg(long, visible_alias = "listen", value_name = "127.0.0.1:PORT")]
        http: Option<SocketAddr>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Run jq filters for another mcp-tui process
    #[command(hide = true)]
    Jq,
    /// Be the session that stdin defines
    #[command(hide = true)]
    Keep,
}

#[derive(Debug, Args)]
pub struct Tapping {
    /// Restart the server when a file here changes, and keep the client connected
    #[arg(long, value_name = "PATH", value_parser = existing, conflicts_with = "listen")]
    pub watch: Vec<PathBuf>,
    /// Where the client finds the tap, with --url; without it, the client speaks stdio
    #[arg(long, value_name = "127.0.0.1:PORT")]
    pub listen: Option<SocketAddr>,
    /// Record here instead of in the state folder
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
    /// The server's command and arguments
    #[arg(value_name = "COMMAND", last = true)]
    pub words: Vec<String>,
}

#[derive(Debug, Args)]
pub struct Starting {
    /// A name for the session
    #[arg(value_parser = sessions::check_name)]
    pub name: String,
    /// Restart the server when a file here changes
    #[arg(long, value_name = "PATH", value_parser = existing)]
    pub watch: Vec<PathBuf>,
    /// End the session after this long without a caller; 0 for never
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    pub idle: Duration,
}

#[derive(Debug, Args)]
pub struct Testing {
    /// The saved calls
    #[arg(default_value = crate::store::saved_calls::DEFAULT_FILE)]
    file: PathBuf,
    /// The saved calls, in place of FILE
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    calls: Option<PathBuf>,
    /// Run only this call, after those whose values it needs
    #[arg(long, value_name = "NAME")]
    pub only: Vec<String>,
    /// Accept each result as its call's snapshot
    #[arg(long)]
    pub update: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

impl Testing {
    pub fn file(&self) -> &Path {
        self.calls.as_ref().unwrap_or(&self.file)
    }
}

#[derive(Debug, Args)]
pub struct Comparing {
    /// What describe --json or list --json has printed
    pub old: PathBuf,
    /// The same for the new release, in place of a server
    pub new: Option<PathBuf>,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with_all = ["json", "jq", "csv"])]
    pub markdown: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Arguments {
    /// name=text (typed by the schema), name:=JSON, name@FILE or a.b=text
    #[arg(value_name = "ARG")]
    pub pairs: Vec<String>,
    /// All arguments at once: JSON, @FILE, or - for stdin
    #[arg(long = "args", value_name = "JSON")]
    pub whole: Option<String>,
    /// Send arguments that break the schema
    #[arg(long)]
    pub force: bool,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print JSON, and a server's result as the server wrote it
    #[arg(long)]
    pub json: bool,
    /// Print what a jq filter makes of the result; strings come out unquoted unless --json is given
    #[arg(long, value_name = "FILTER")]
    pub jq: Option<String>,
    /// Print a list of like objects as CSV, in which no text can become a formula
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Write to a file instead of stdout, with a binary block decoded
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

// What every command that connects takes.
#[derive(Debug, Args)]
pub struct Connecting {
    /// Record all traffic, with secrets masked
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub record: Option<PathBuf>,
    /// Give up after this long without an answer or progress, and after ten times that in all; 0
    /// for never [default: the config entry's, or 60]
    #[arg(long, value_name = "SECONDS", help_heading = "Output")]
    #[arg(value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Show the traffic on stderr
    #[arg(short, long, help_heading = "Output")]
    pub verbose: bool,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub protocol: ProtocolArgs,
    /// The server's command and arguments
    #[arg(value_name = "COMMAND", last = true, help_heading = "Server")]
    pub words: Vec<String>,
}

fn existing(word: &str) -> Result<PathBuf, String> {
    if Path::new(word).exists() {
        Ok(word.into())
    } else {
        Err(format!("there is no {word}"))
    }
}

pub(super) fn seconds(word: &str) -> Result<Duration, &'static str> {
    word.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds, 0 or more")
}
