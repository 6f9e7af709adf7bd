//! The screen in a real pseudo-terminal.

mod connection;
mod forms;
mod lifetime;
mod panes;
mod picker;
mod results;

use serde_json::json;

use crate::support::terminal::*;
use crate::support::*;

fn demo(home: &Home) -> Terminal {
    let mut screen = Terminal::start(home, &words("--demo"));
    screen.see("Adds two numbers").see("Resources 4");
    screen
}

fn scripted(home: &Home, script: serde_json::Value) -> Terminal {
    let mut screen = Terminal::start(home, &with_script("", &script));
    screen.see("Tools").see("4 ").see("enter opens");
    screen
}
