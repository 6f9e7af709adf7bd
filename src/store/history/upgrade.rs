//! Ridding the lines that version 0.1 wrote of their secrets.

use std::collections::HashMap;

use super::{DIGEST, PATTERN, masked_name, server_digest};
use crate::json::{Encode, Json, JsonBuf, Object};
use crate::text;
use crate::traffic::{MASK, Secrets};

/// Whether version 0.1 wrote the line.
pub(super) fn names_server(line: &JsonBuf) -> bool {
    line.get("server").exists()
}

/// The lines, with those of version 0.1 rid of their secrets and their servers' names.
pub(super) fn migrated(lines: Vec<JsonBuf>) -> Vec<JsonBuf> {
    // A secret that one line gives away may stand unnamed in another.
    let secrets = Secrets::of_environment();
    let mut servers = HashMap::new();
    for line in lines.iter().filter(|line| names_server(line)) {
        secrets.add_arguments("", line.get("arguments"));
        servers
            .entry(line.get("server").text().into_owned())
            .or_insert_with_key(|server| server_members(server, &secrets));
    }
    let migrate = |line: JsonBuf| {
        let [server, method, name, arguments] =
            line.view().pick(["server", "method", "name", "arguments"]);
        let Some(members) = server.as_str().and_then(|server| servers.get(&*server)) else {
            return line;
        };
        let rest = Object::copy(line.view(), &["server", "name", "arguments"])
            .with("name", masked_name(&method.text(), &name.text(), &secrets))
            .with("arguments", Json::checked(&secrets.mask(arguments.bytes())));
        Object::merge(members.view(), rest.to_json().view()).to_json()
    };
    lines.into_iter().map(migrate).collect()
}

/// What stands for a server's name in a migrated line. The name's secrets become known.
fn server_members(server: &str, secrets: &Secrets) -> JsonBuf {
    // Only a quoted word of the command, or the folder, can have " in " in it too.
    let mut splits = server
        .match_indices(" in ")
        .map(|(at, _)| server.split_at(at));
    let launch =
        splits.find_map(|(command, place)| Some((shell_words::split(command).ok()?, place)));
    let masked = match launch {
        Some((words, place)) => {
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            text::shell_line(secrets.add_command(&words)) + place
        }
        None => {
            secrets.add_server_url(server);
            secrets.mask_text(server)
        }
    };
    let mut members = Object::default().with(DIGEST, server_digest(server));
    // What version 0.1 masked in the name is lost to the digest, so the rest must find the server.
    if server.contains(MASK) {
        members.push(PATTERN, masked);
    }
    members.to_json()
}
