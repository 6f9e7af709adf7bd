//! What the application asks the outside world to do.

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::App;
use crate::client::{Batch, Command, Options};
use crate::traffic::{ConnectionId, Seq};
use crate::transport::Target;

/// What to do with the outcome of an effect.
pub type Then<T> = Box<dyn FnOnce(&mut App, T)>;
/// The outcome of work on another thread, ready to be applied.
pub type Reply = Box<dyn FnOnce(&mut App) + Send>;

pub enum Effect {
    Connect(ConnectionId, Target, Box<Options>),
    Client(ConnectionId, Command),
    /// Entries that are now in the log from this number on, to be recorded and judged.
    Digest(Seq, Batch),
    Job(Box<dyn FnOnce() -> Reply + Send>),
    Task(BoxFuture<'static, Reply>),
    /// Runs a jq filter in place of any that is still running. Its outputs come one to a line.
    Jq(String, Bytes, Then<Result<Bytes, String>>),
    StopJq,
    /// Has the user edit a text in their editor.
    Edit(String, Then<Result<String, String>>),
    Copy(Bytes),
    /// Asks the terminal how it draws images.
    QueryGraphics,
    Quit,
}
