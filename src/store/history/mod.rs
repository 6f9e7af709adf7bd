//! The arguments of earlier calls, one JSON line each.

mod upgrade;

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use self::upgrade::{migrated, names_server};
use super::{FileError, Folders, check_version, lock, open_private, recent, replace};
use crate::json::{Encode, Json, JsonBuf, Kind, MAX_DEPTH, Object, object};
use crate::protocol::method;
use crate::traffic::{MASK, Secrets, now, stands_for, without_named_secrets};

/// The members of a line that say whose it is.
const DIGEST: &str = "serverDigest";
const PATTERN: &str = "serverPattern";

/// Past this size the older half goes.
const MAX_FILE: u64 = 8 << 20;
/// Larger arguments, such as a file's contents, are not kept.
const MAX_ARGUMENTS: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastCall {
    /// Microseconds since 1970.
    pub time: u64,
    pub method: String,
    pub name: String,
    pub arguments: JsonBuf,
}

/// The history of one server.
#[derive(Clone, Debug)]
pub struct History {
    pub folders: Folders,
    /// The server's URL, or its command and folder. Only a digest of it is written.
    pub server: String,
}

impl History {
    /// The server's calls, oldest first. The secrets that version 0.1 left in the history and in
    /// the recent targets are removed first.
    pub fn load(&self) -> Result<Vec<PastCall>, FileError> {
        // The picker reports a fault in that file.
        let _ = recent::load(&self.folders);
        let mut lines = self.lines()?;
        if lines.iter().any(names_server) {
            let _guard = lock(&self.folders, "history")?;
            lines = migrated(self.lines()?);
            self.rewrite(&lines)?;
        }
        let server = Identity::of(&self.server);
        lines.retain(|line| server.owns(line));
        Ok(lines.iter().map(PastCall::read).collect())
    }

    /// Appends a call, leaving out each argument that holds a secret.
    pub fn add(
        &self,
        method: &str,
        name: &str,
        arguments: Json<'_>,
        secrets: &Secrets,
    ) -> Result<(), FileError> {
        if arguments.bytes().len() > MAX_ARGUMENTS {
            return Ok(());
        }
        secrets.add_arguments(name, arguments);
        let line = object! {
            "version" => 1,
            "time" => now(),
            DIGEST => server_digest(&self.server),
            "method" => method,
            "name" => masked_name(method, name, secrets),
            "arguments" => without_masked(Json::checked(&secrets.mask(arguments.bytes()))),
        };
        let _guard = lock(&self.folders, "history")?;
        let size = std::fs::metadata(self.path()).map_or(0, |file| file.len());
        if size > MAX_FILE {
            let lines = self.lines()?;
            self.rewrite(&lines[lines.len() / 2..])?;
        }
        // The line feed comes first, so that a line which a crash cut off spoils no other.
        let line = format!("{}{line}", if size == 0 { "" } else { "\n" });
        let file = open_private(&self.path(), OpenOptions::new().create(true).append(true));
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .map_err(|error| FileError::writing(&self.path(), error))
    }

    pub fn clear(&self) -> Result<(), FileError> {
        let _guard = lock(&self.folders, "history")?;
        let mut lines = migrated(self.lines()?);
        let server = Identity::of(&self.server);
        lines.retain(|line| !server.owns(line));
        self.rewrite(&lines)
    }

    /// The file's lines, but for any that a crash cut off.
    fn lines(&self) -> Result<Vec<JsonBuf>, FileError> {
        let path = self.path();
        let bytes = match std::fs::read(&path) {
            Ok(bytes) => bytes::Bytes::from(bytes),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) => return Err(FileError::reading(&path, error)),
        };
        let mut lines = Vec::new();
        for line in bytes.split(|&byte| byte == b'\n') {
            if let Ok(line) = JsonBuf::parse(bytes.slice_ref(line)) {
                check_version(&path, &line, 1)?;
                lines.push(line);
            }
        }
        Ok(lines)
    }

    fn rewrite(&self, lines: &[JsonBuf]) -> Result<(), FileError> {
        let lines: Vec<&[u8]> = lines.iter().map(|line| &line.bytes()[..]).collect();
        replace(&self.path(), &lines.join(&b'\n'))
    }

    fn path(&self) -> PathBuf {
        self.folders.state.join("history.jsonl")
    }
}

impl PastCall {
    fn read(line: &JsonBuf) -> Self {
        let [time, method, name, arguments] =
            line.view().pick(["time", "method", "name", "arguments"]);
        Self {
            time: time.as_i64().unwrap_or_default().unsigned_abs(),
            method: method.text().into(),
            name: name.text().into(),
            arguments: without_masked(arguments),
        }
    }
}

/// Tells one server's lines from the others.
struct Identity {
    /// The second is of the name as it is, which lines have if a secret in it went unrecognised
    /// when they were written.
    digests: [String; 2],
    unquoted: String,
}

impl Identity {
    fn of(server: &str) -> Self {
        Self {
            digests: [server_digest(server), digest(server)],
            unquoted: unquoted(server),
        }
    }

    fn owns(&self, line: &JsonBuf) -> bool {
        let [digest, pattern] = line.view().pick([DIGEST, PATTERN]);
        self.digests.iter().any(|own| digest.is(own))
            || pattern.exists() && stands_for(&unquoted(&pattern.text()), &self.unquoted)
    }
}

/// A mask changes whether a shell needs a word quoted.
fn unquoted(command: &str) -> String {
    command.replace('\'', "")
}

/// Named secrets are left out of the digest. So the history outlives a token, and the digest does
/// not help to guess a password.
pub(super) fn server_digest(server: &str) -> String {
    digest(&without_named_secrets(server))
}

fn digest(text: &str) -> String {
    format!("{:.32x}", Sha256::digest(unquoted(text)))
}

/// A resource's URI may hold a secret. The name of a tool or prompt does not.
fn masked_name(method: &str, name: &str, secrets: &Secrets) -> String {
    if method == method::READ_RESOURCE {
        secrets.add_arguments("", name.to_json().view());
        secrets.mask_text(name)
    } else {
        name.to_owned()
    }
}

/// The value without the members and items that hold a mask, so that those load as unset.
pub fn without_masked(value: Json<'_>) -> JsonBuf {
    fn strip(value: Json<'_>, depth: usize) -> JsonBuf {
        match value.kind() {
            _ if !value.mentions(MASK) => value.to_buf(),
            Kind::Object if depth < MAX_DEPTH => value
                .members()
                .filter(|(key, _)| !key.mentions(MASK))
                .map(|(key, inner)| (key, strip(inner, depth + 1)))
                .collect::<Object>()
                .to_json(),
            Kind::Array if depth < MAX_DEPTH => value
                .items()
                .map(|item| strip(item, depth + 1))
                .filter(|item| item.view().exists())
                .collect::<Vec<_>>()
                .to_json(),
            _ => JsonBuf::default(),
        }
    }
    strip(value, 0)
}
