//! OAuth 2.1 for remote servers.

mod assertion;
mod browser;
mod callback;
mod challenge;
pub mod checklist;
mod client;
mod discovery;
mod dpop;
mod fetcher;
mod flow;
mod issuer;
mod logout;
mod oauth;
mod random;
mod reply;
mod token;

use tokio::sync::mpsc;
use url::Url;

pub use self::browser::{open_in_browser, openable};
pub use self::oauth::OAuth;
pub use self::token::Token;
use crate::store::Folders;
use crate::store::credentials::Credentials;
use crate::transport::Remote;

type Report = dyn Fn(LoginEvent) + Send + Sync;

/// The steps of a login, in order.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray,
)]
pub enum Step {
    #[strum(to_string = "find the authorization server")]
    Discover,
    #[strum(to_string = "identify this client")]
    Identify,
    #[strum(to_string = "authorize in the browser")]
    Authorize,
    /// Only an enterprise-managed login has it.
    #[strum(to_string = "get a grant from the identity provider")]
    Exchange,
    #[strum(to_string = "get a token")]
    Token,
}

#[derive(Clone, Debug)]
pub enum LoginEvent {
    Done(Step, String),
    Failed(Step, String),
    /// The person must visit `url`. If their browser cannot reach this machine, they paste its last
    /// address.
    Visit {
        url: Url,
        paste: mpsc::Sender<String>,
    },
    /// The login is about to fail for a reason that assuming PKCE would remove.
    PkceUnadvertised,
    /// The token that is sent from now on.
    Token(Option<Token>),
}

/// The stored logins to a server.
pub fn credentials(folders: Folders, remote: &Remote) -> Credentials {
    Credentials {
        folders,
        server: remote.login_name(),
        url: remote.url.to_string(),
    }
}
