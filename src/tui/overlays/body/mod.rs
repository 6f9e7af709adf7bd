//! The shapes that an overlay can have. Each owns its keys and its drawing, and knows nothing
//! of its purpose.

mod dialog;
mod menu;
mod page;
mod prompt;
mod roster;

use ratatui::Frame;
use ratatui::layout::{Constraint, Position, Rect};

pub use self::dialog::Dialog;
pub use self::menu::{Entry, Menu};
pub use self::page::Page;
pub use self::prompt::{Prompt, typed_path};
pub use self::roster::Roster;
use crate::tui::context::Context;
use crate::tui::keys::{Action, Key, Scope};
use crate::tui::layout::Areas;
use crate::tui::message::Outbox;
use crate::tui::panes::Cover;
use crate::tui::widgets::form::FormEditor;
use crate::tui::widgets::viewer::Viewer;

/// What an input has come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    /// It is for whatever lies below.
    Passed,
    /// It is for whatever lies below, once this has closed.
    Dismissed,
    Taken,
    /// The text of a prompt has changed.
    Changed,
    /// An entry is chosen, or a text or a form is sent.
    Accepted,
    /// The answer is no.
    Declined,
    Cancelled,
    /// The user has stepped back, and may return.
    Left,
}

pub trait Body {
    /// The scopes of the keys that apply.
    fn scopes(&self) -> &'static [Scope];
    /// An action's word in the footer, if it earns a place there.
    fn hint(&self, action: Action, context: &Context) -> Option<&'static str>;
    fn act(&mut self, action: Action, out: &mut Outbox) -> Response;
    /// This changes geometry, and nothing else.
    fn layout(&mut self, areas: &Areas, context: &Context);
    fn draw(&self, frame: &mut Frame<'_>, is_on_top: bool, context: &Context);

    /// Handles a key that is bound to no action.
    fn press(&mut self, _key: Key, _context: &Context, _out: &mut Outbox) -> Response {
        Response::Taken
    }

    /// Whether it is one text, of which a line break can be part.
    fn takes_lines(&self) -> bool {
        false
    }

    fn paste(&mut self, _text: &str) -> Response {
        Response::Taken
    }

    fn click(&mut self, _position: Position) -> Response {
        Response::Taken
    }

    fn scroll(&mut self, distance: isize) {
        if let Some(viewer) = self.viewer_mut() {
            viewer.scroll(distance);
        }
    }

    /// Shows what is wrong with the text that is being typed. False if it has no place for that.
    fn show_problem(&mut self, _problem: Option<&str>) -> bool {
        false
    }

    fn cover(&self) -> Cover {
        Cover::Box
    }

    fn form(&self) -> Option<&FormEditor> {
        None
    }

    fn form_mut(&mut self) -> Option<&mut FormEditor> {
        None
    }

    fn viewer(&self) -> Option<&Viewer> {
        None
    }

    fn viewer_mut(&mut self) -> Option<&mut Viewer> {
        None
    }
}

/// The hints of a body in which one line is typed.
fn hint_while_typing(action: Action, context: &Context) -> Option<&'static str> {
    let is_hinted = match action {
        Action::Choose | Action::Back => true,
        Action::Cancel => context.bench.runs.running_count() > 0,
        _ => false,
    };
    is_hinted.then_some(action.binding().hint)
}

/// A box in the middle of the screen, no larger than that.
fn centred(screen: Rect, width: u16, height: usize) -> Rect {
    let height = height.min(screen.height.into()) as u16;
    screen.centered(Constraint::Length(width), Constraint::Length(height))
}
