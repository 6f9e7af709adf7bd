//! A server as a file in its repository can name it.

use std::path::Path;

use crate::client::{Manner, ProtocolChoice};
use crate::config::Server;
use crate::json::{Encode, JsonBuf, Object};
use crate::store::saved_calls::name_secrets;
use crate::traffic::{MASK, Secrets};
use crate::transport::Target;

/// Nothing if that would take a secret, a folder of this machine or an option that the file lacks.
pub fn portable_facts(server: &Server, manner: &Manner, file: &Path, secrets: &Secrets) -> JsonBuf {
    let mut target = server.target.clone();
    let Some((key, settings)) = target.settings_mut() else {
        return JsonBuf::default();
    };
    let settings = std::mem::take(settings);
    let file = std::path::absolute(file).unwrap_or_default();
    let is_elsewhere = match &target {
        Target::Command(launch) => Some(launch.folder().as_path()) != file.parent(),
        Target::Remote(_) | Target::Session(_) => false,
    };
    let has_secret = secrets.mask_text(&target.to_string()).contains(MASK);
    if server.is_demo()
        || server.is_guarded
        || is_elsewhere
        || !manner.roots.is_empty()
        || has_secret
        || !target.is_told_by_facts()
    {
        return JsonBuf::default();
    }
    let mut facts = Object::copy(target.facts().to_json().view(), &["cwd"]);
    if !settings.is_empty() {
        let values = Object::from_iter(settings).to_json();
        facts.push(key, name_secrets("", values.view(), secrets));
    }
    if let ProtocolChoice::Only(revision) = manner.protocol {
        facts.push("protocol", revision.name());
    }
    facts.to_json()
}
