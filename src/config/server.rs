//! A server that has been chosen.

use super::Extras;
use crate::transport::{Launch, Target};

/// A server that is ready to be connected to.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    /// Its name in a config file.
    pub name: Option<String>,
    pub target: Target,
    /// Its entry is only started when the user agrees, so no saved call may name it.
    pub is_guarded: bool,
    /// What else its entry says.
    pub extras: Box<Extras>,
}

impl Server {
    pub fn unnamed(target: Target) -> Self {
        Self {
            name: None,
            target,
            is_guarded: false,
            extras: Box::default(),
        }
    }

    pub fn demo() -> Self {
        Self {
            name: Some("demo".into()),
            ..Self::unnamed(Target::Command(Launch::of_own("serve")))
        }
    }

    pub fn is_demo(&self) -> bool {
        self.target.session().is_none()
            && self.target.to_string() == Self::demo().target.to_string()
    }

    /// What tells this server from others, for `History`, which stores only a digest of it. It
    /// holds the target's secrets, so it is never shown.
    pub fn history_name(&self) -> String {
        if self.is_demo() {
            "demo".to_owned()
        } else {
            self.target.identity()
        }
    }
}
