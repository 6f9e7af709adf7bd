//! A terminal inspector for Model Context Protocol servers. `docs/architecture.md` is the map of
//! these modules.

pub mod args;
pub mod cli;
pub mod relay;
pub mod tui;

mod auth;
mod bulk;
mod check;
mod client;
mod config;
mod contract;
mod form;
mod hosts;
mod jq;
mod json;
mod keeper;
mod protocol;
mod render;
mod runtime;
mod server;
mod store;
mod text;
mod traffic;
mod transport;
mod watch;
mod workbench;

#[cfg(test)]
mod tests;

/// The black-box tests' mock servers stand on it.
pub use transport::listener;
