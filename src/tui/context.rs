//! What every pane and overlay may read. Only the application changes it.

use std::path::PathBuf;

use bytes::Bytes;

use super::keys::{Action, Keymap};
use super::viewpoint::Viewpoint;
use super::widgets::viewer::Graphics;
use crate::args::TargetArgs;
use crate::client::Options;
use crate::json::JsonBuf;
use crate::traffic::Secrets;
use crate::workbench::{ServerId, ServerState, Workbench};

/// What the command line and the settings have decided.
pub struct Setup {
    pub options: Options,
    /// The launching and dialling options, which also apply to servers from the picker.
    pub target: TargetArgs,
    pub keeps_history: bool,
    pub calls_file: PathBuf,
    /// It was opened to show recordings or taps.
    pub is_for_recordings: bool,
}

pub struct Context {
    pub setup: Setup,
    pub keymap: Keymap,
    pub secrets: Secrets,
    /// The user has asked to see secrets on the screen.
    pub revealed: bool,
    /// None until the first image, since asking the terminal takes time.
    pub graphics: Option<Graphics>,
    pub bench: Workbench,
    pub viewpoint: Viewpoint,
    /// The server that the panes show.
    pub current: Option<ServerId>,
    /// What was last copied, which a terminal does not give back.
    pub copied: Option<Bytes>,
    /// What the form for a new server last held.
    pub entered_server: Option<JsonBuf>,
}

impl Context {
    pub fn new(setup: Setup, keymap: Keymap, secrets: Secrets) -> Self {
        Self {
            viewpoint: Viewpoint::of(setup.options.profile.clone()),
            setup,
            keymap,
            secrets,
            revealed: false,
            graphics: None,
            bench: Workbench::default(),
            current: None,
            copied: None,
            entered_server: None,
        }
    }

    pub fn server(&self) -> Option<&ServerState> {
        self.bench.server(self.current?)
    }

    pub fn has_several_servers(&self) -> bool {
        self.bench.servers().len() > 1
    }

    /// The other servers, from the one after the current one round to the one before it.
    pub fn other_servers(&self) -> impl DoubleEndedIterator<Item = &ServerState> {
        let later = self
            .bench
            .servers()
            .filter(|server| Some(server.id) > self.current);
        later.chain(
            self.bench
                .servers()
                .filter(|server| Some(server.id) < self.current),
        )
    }

    /// Whether the screen changes with time alone.
    pub fn is_ticking(&self) -> bool {
        self.bench.runs.newest_running_of_ours().is_some()
            || self.server().is_some_and(ServerState::is_being_reached)
    }

    /// The secrets to keep off the screen.
    pub fn hidden_secrets(&self) -> Secrets {
        if self.revealed {
            Secrets::revealing()
        } else {
            self.secrets.clone()
        }
    }

    pub fn mask(&self, text: &str) -> String {
        if self.revealed {
            text.to_owned()
        } else {
            self.secrets.mask_text(text)
        }
    }

    /// A key for the action, by preference one that works even in a text field.
    pub fn key(&self, action: Action) -> String {
        self.keymap
            .label(action, true)
            .or_else(|| self.keymap.label(action, false))
            .unwrap_or_else(|| action.to_string())
    }
}
