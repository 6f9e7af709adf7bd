//! A home folder of its own for each test, and the binary running in it.

pub mod issuer;
pub mod mock;
#[cfg(unix)]
pub mod terminal;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcp-tui");
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Home(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// A process that is killed at the end of the test.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn scripted_server() -> String {
    Path::new(BINARY)
        .with_file_name("examples")
        .join(format!("scripted-server{}", std::env::consts::EXE_SUFFIX))
        .display()
        .to_string()
}

/// The options for a watched server that does as `Home::save` has last said.
#[cfg(unix)]
pub fn edited_server() -> String {
    format!(
        "--watch src -- {} @src/script.js",
        shell_words::quote(&scripted_server())
    )
}

/// The steps of a call that answers with this text.
pub fn saying(text: &str) -> Value {
    serde_json::json!([{"result": {"content": [{"type": "text", "text": text}]}}])
}

/// A script whose tool fails as under Python's SDK: with a wrapped traceback, and an answer that
/// tells nothing. That comes after so many milliseconds.
pub fn raising(delay: u32) -> Value {
    let mut printed = "Traceback (most recent call last):\n  File \"/s/server.py\", line 9, in f\nKeyError: 'a'\n".to_owned();
    printed += &"  File \"/s/site-packages/sdk.py\", line 1, in run\n".repeat(60);
    printed += "UnexpectedToolError: Error executing tool echo\n";
    let said = serde_json::json!([{"type": "text", "text": "Error executing tool echo"}]);
    serde_json::json!({"tools/call": [
        {"err": printed},
        {"sleep": delay},
        {"result": {"content": said, "isError": true}}
    ]})
}

/// The words of `line`, and then a scripted server as the target.
pub fn with_script(line: &str, script: &Value) -> Vec<String> {
    [
        words(line),
        vec!["--".into(), scripted_server(), script.to_string()],
    ]
    .concat()
}

pub fn words(line: &str) -> Vec<String> {
    shell_words::split(line).unwrap()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "{what} never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[cfg(unix)]
pub fn is_running(process: &str) -> bool {
    if let Ok(stat) = std::fs::read_to_string(format!("/proc/{process}/stat")) {
        return !stat.contains(") Z ");
    }
    rustix::process::test_kill_process(
        rustix::process::Pid::from_raw(process.parse().unwrap()).unwrap(),
    )
    .is_ok()
}

#[cfg(unix)]
pub fn signal(process: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(process as i32).unwrap(),
        signal,
    )
    .unwrap();
}

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into()
    }

    /// The variables that keep a run inside this folder.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let home = self.0.path().display().to_string();
        let kept =
            ["PATH", "SYSTEMROOT"].map(|name| (name, std::env::var(name).unwrap_or_default()));
        let own =
            ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, home.clone()));
        kept.into_iter()
            .chain(own)
            .chain([("MCP_TUI_KEYRING", "off".into())])
            .collect()
    }

    pub fn command(&self, words: &[String]) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(words)
            .current_dir(self.0.path())
            .env_clear()
            .envs(self.variables())
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(&words(line)))
    }

    pub fn script(&self, line: &str, script: Value) -> Ran {
        Ran::of(&mut self.command(&with_script(line, &script)))
    }

    /// Saves the script of `edited_server`, as a person saves code.
    #[cfg(unix)]
    pub fn save(&self, script: Value) {
        self.write("src/script.js", script.to_string());
    }

    /// Starts a command that announces a URL on stderr.
    pub fn listen(&self, line: &str) -> (Background, String) {
        let mut child = self
            .command(&words(line))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let announcement = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        (
            Background(child),
            announcement.rsplit(' ').next().unwrap().to_owned(),
        )
    }

    /// What the scripted server has read: each method, and `start` for each launch.
    pub fn methods_seen(&self) -> Vec<String> {
        let method = |line: Value| {
            line["method"]
                .as_str()
                .unwrap_or(if line["started"].is_null() {
                    "response"
                } else {
                    "start"
                })
                .to_owned()
        };
        self.read("seen")
            .lines()
            .map(|line| method(serde_json::from_str(line).unwrap_or_default()))
            .collect()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(
            self.code == 0 && self.out.contains(text),
            "expected {text:?} from {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.err.contains(text),
            "expected {text:?} on stderr of {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn fails(&self, code: i32, text: &str) -> &Self {
        assert_eq!(self.code, code, "{self:#?}");
        self.says(text)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON from {self:#?}"))
    }
}
