//! Being a server, in both eras: the demo, or a recording's answers.

mod answers;
mod conversation;
mod demo;
mod demo_extensions;
mod demo_tasks;
mod events;
mod http;
mod occurrences;
mod replay;
mod request;
mod shelf;

use std::sync::Arc;

use async_trait::async_trait;
pub use demo::Demo;
pub use http::serve_http;
pub use replay::Replay;
use tokio::io::AsyncWriteExt;
use tokio::sync::{broadcast, mpsc};

use self::conversation::Conversation;
use self::request::{Halt, Request};
use crate::json::{JsonBuf, object};
use crate::protocol::{ListKind, MAX_MESSAGE};
use crate::transport::{Line, LineBuffer};

const OUTLET_FRAMES: usize = 64;

/// Where a conversation's frames go.
type Outlet = mpsc::Sender<JsonBuf>;

/// Something that clients may have asked to hear of.
#[derive(Clone, Debug)]
pub enum Change {
    List(ListKind),
    Resource(String),
}

/// What a server offers. The handshake, subscriptions, cancelling and all else that differs by era
/// are done for it.
#[async_trait]
pub trait Service: Send + Sync + 'static {
    /// An object with `serverInfo`, `capabilities` and `instructions`, as `initialize` gives them.
    fn about(&self) -> JsonBuf;

    async fn handle(&self, request: &Request) -> Result<JsonBuf, Halt>;

    fn changes(&self) -> broadcast::Receiver<Change> {
        broadcast::channel(1).1
    }
}

/// The answer to `skills/get`, from a server's entries.
fn get_skill(
    request: &Request,
    mut entries: impl Iterator<Item = JsonBuf>,
) -> Result<JsonBuf, Halt> {
    let uri = request.params.get("uri").text();
    match entries.find(|entry| entry.get("uri").is(&uri)) {
        Some(entry) => Ok(object! { "skill" => entry }),
        None => Err(Halt::invalid(&format!("there is no skill {uri}"))),
    }
}

/// Serves one client on stdin and stdout, until its input ends.
pub async fn serve_stdio(service: Arc<dyn Service>) -> std::io::Result<()> {
    let (outlet, frames) = mpsc::channel(OUTLET_FRAMES);
    tokio::try_join!(read_stdin(service, outlet), write_stdout(frames))?;
    Ok(())
}

async fn read_stdin(service: Arc<dyn Service>, outlet: Outlet) -> std::io::Result<()> {
    let conversation = Conversation::new(service);
    let announcing = tokio::spawn(conversation.clone().announce(outlet.clone()));
    let receive = |line: Line| {
        if let Line::Whole(frame) = line
            && !frame.trim_ascii().is_empty()
        {
            conversation.receive(&frame, &outlet);
        }
    };
    let mut stdin = tokio::io::stdin();
    let mut lines = LineBuffer::new(MAX_MESSAGE);
    let mut is_open = true;
    while is_open {
        is_open = lines.fill(&mut stdin).await?;
        while let Some(line) = lines.next_line() {
            receive(line);
        }
    }
    if let Some(line) = lines.take_unfinished() {
        receive(line);
    }
    // What can be answered at once still is, so that `echo … | mcp-tui serve` works.
    tokio::task::yield_now().await;
    announcing.abort();
    conversation.end();
    Ok(())
}

async fn write_stdout(mut frames: mpsc::Receiver<JsonBuf>) -> std::io::Result<()> {
    let mut stdout = tokio::io::stdout();
    while let Some(frame) = frames.recv().await {
        let line = [&frame.bytes()[..], b"\n"].concat();
        stdout.write_all(&line).await?;
        stdout.flush().await?;
    }
    Ok(())
}
