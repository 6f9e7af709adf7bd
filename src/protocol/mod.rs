//! The vocabulary of JSON-RPC and MCP, with no I/O and no state.

pub mod content;
pub mod events;
pub mod headers;
mod id;
mod item;
mod list_kind;
pub mod message;
mod names;
mod revision;
mod server_info;
pub mod skills;
mod task;
mod template;

pub use id::Id;
pub use item::{Item, ItemKey, Trait};
pub use list_kind::{ListKind, PerKind};
pub use message::{Envelope, Message, RpcError, Shape};
pub use names::{LogLevel, code, meta, method};
pub use revision::Revision;
pub use server_info::ServerInfo;
pub use task::{ResultKind, TaskState, TaskStatus, TaskSupport};

/// The largest message that is read.
pub const MAX_MESSAGE: usize = 256 << 20;
