//! What can lie over the panes, and which key opens it. Each overlay owns its state, its actions
//! and its text.

mod activity;
mod body;
mod bulk;
mod composer;
mod confirm;
mod connect;
mod fields;
mod files;
mod findings;
mod fuzz;
mod help;
mod item;
mod load;
mod login;
mod make_flow;
mod new_server;
mod overlay;
mod palette;
mod picker;
mod question;
mod reconnect;
mod save_call;
mod saved_calls;
mod search;
mod server;
mod stack;
mod timeline;

use self::body::Page;
use self::confirm::Confirm;
pub use self::connect::connect_defined;
pub use self::login::login;
pub use self::overlay::{Awaited, Overlay};
pub use self::picker::picker;
pub use self::question::question;
pub use self::stack::Overlays;
use super::context::Context;
use super::keys::{Action, Scope};
use super::layout::Pane;
use super::message::{FormAt, Opening, ViewerAt};
use super::panes::Panes;
use super::widgets::form::FormEditor;
use super::widgets::viewer::Viewer;

/// An overlay, or why there is none to open now.
pub type Opened = Result<Box<dyn Overlay>, &'static str>;

const NO_SERVER: &str = "no server is connected";
const NO_ITEM: &str = "nothing is selected";

/// What an overlay may look at while it is being made.
pub struct Scene<'a> {
    pub context: &'a Context,
    pub panes: &'a Panes,
    /// None while another overlay has the keys.
    pub focus: Option<Pane>,
    pub scopes: &'static [Scope],
    pub form: Option<(FormAt, &'a FormEditor)>,
    pub viewer: Option<(ViewerAt, &'a Viewer)>,
}

/// What makes the overlay that an action opens.
pub fn opener(action: Action) -> Option<fn(&Scene<'_>) -> Opened> {
    Some(match action {
        Action::Activity => activity::open,
        Action::Changes => item::changes,
        Action::Compare => item::compare,
        Action::Complete => fields::values,
        Action::Compose => composer::open,
        Action::Definition => item::definition,
        Action::Details => server::details,
        Action::EditMeta => item::meta,
        Action::EditRoots => server::roots,
        Action::Findings => findings::open,
        Action::FromFile => files::read,
        Action::Fuzz => fuzz::open,
        Action::Help => help::open,
        Action::Jq => search::jq,
        Action::Load => load::open,
        Action::LogLevel => server::log_level,
        Action::MakeFlow => make_flow::open,
        Action::SavedCalls => saved_calls::open,
        Action::Palette => palette::open,
        Action::Reconnect => reconnect::open,
        Action::SaveCall => save_call::open,
        Action::Search => search::open,
        Action::Servers => |scene| Ok(picker(None, scene.context)),
        Action::Timeline => timeline::open,
        Action::Write => files::write,
        _ => return None,
    })
}

/// The overlay that a pane, another overlay or a job has asked for.
pub fn requested(opening: Opening, scene: &Scene<'_>) -> Opened {
    match opening {
        Opening::Page(title, source) => Ok(Box::new(Page::new(&title, source))),
        Opening::Confirm { title, text, yes } => Ok(Box::new(Confirm::new(&title, text, *yes))),
        Opening::Bulk(task) => Ok(bulk::page(*task)),
        Opening::Choices => fields::choices(scene),
        Opening::NewKey => fields::new_key(scene),
        Opening::Composer(server, seq) => composer::again(server, seq, scene.context),
        Opening::RecordedServer(server, item, arguments) => {
            connect::recorded(server, item, arguments, scene.context)
        }
    }
}
