//! The built binary, driven as a user drives it: by commands, and in a pseudo-terminal.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod as_client;
mod check;
mod commands;
mod configs;
mod contract;
mod eras;
mod flows;
mod formats;
mod fuzz;
mod gateways;
mod http;
mod issuers;
mod lists;
mod load;
mod logins;
mod oauth;
mod recordings;
mod starting;
mod stdio;
mod streams;
mod support;

// These need a pseudo-terminal, signals or a shell.
#[cfg(unix)]
mod calls;
#[cfg(unix)]
mod clients;
#[cfg(unix)]
mod dialects;
#[cfg(unix)]
mod docs;
#[cfg(unix)]
mod edit_loop;
#[cfg(unix)]
mod extensions;
#[cfg(unix)]
mod losses;
#[cfg(unix)]
mod reloading;
#[cfg(unix)]
mod screen;
#[cfg(unix)]
mod screen_protocol;
#[cfg(unix)]
mod secrets;
#[cfg(unix)]
mod sessions;
#[cfg(unix)]
mod tap;
#[cfg(unix)]
mod watch;
