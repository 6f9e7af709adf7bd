//! The process of a session: a keeper behind a socket. `start` launches it.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::Scribe;
use crate::args::{Exit, Failure};
use crate::client::Root;
use crate::config::sessions::{self, SessionDefinition};
use crate::keeper::{Caller, CallerId, Inbox, Input, Keeper, Plan, Sharing};
use crate::runtime;
use crate::store::Folders;
use crate::traffic::Secrets;
use crate::transport::Signals;
use crate::transport::packet::{Packet, PacketReader, Tag};
use crate::transport::socket::Listener;

const WAITING_INPUTS: usize = 256;
/// How long callers have to read their last answers.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// The pause after a caller could not be taken, as when no file can be opened.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Reads its definition from stdin, and prints a line once it listens.
pub fn keep() -> Result<(), Failure> {
    // The terminal that started it may close, or be sent Ctrl+C.
    #[cfg(unix)]
    let _ = rustix::process::setsid();
    let definition: SessionDefinition =
        serde_json::from_reader(io::stdin().lock()).map_err(|error| Exit::Usage.with(error))?;
    let folders = Folders::of_user()?;
    let secrets = Secrets::of_environment();
    let runtime = runtime::on_this_thread()?;
    let _entered = runtime.enter();
    let signals = Signals::catch()?;
    let (claim, mut listener) = sessions::claim(&folders, &definition.name)?;
    let recording = definition
        .record
        .clone()
        .map(|path| Scribe::start(folders.clone(), Some(path), secrets.clone()));
    let mut scribe = recording.as_ref().map(|(scribe, _)| scribe.clone());
    let keeper = Keeper::new(plan(&definition, folders, secrets), move |entry| {
        if let Some(scribe) = &mut scribe {
            scribe.entry(entry);
        }
    });
    writeln!(io::stdout(), "listening")?;
    let mut connections = runtime::run(
        &runtime,
        serve(keeper, &mut listener, signals, definition.into()),
    );
    // In this order, or a new session could take the name and then lose its files.
    drop(claim);
    drop(listener);
    if let Some((scribe, finished)) = recording {
        scribe.finish(&finished);
    }
    let closing = async { while connections.join_next().await.is_some() {} };
    let _ = runtime.block_on(tokio::time::timeout(LAST_WORDS, closing));
    Ok(())
}

fn plan(definition: &SessionDefinition, folders: Folders, secrets: Secrets) -> Plan {
    let roots = definition
        .extras
        .roots
        .iter()
        .filter_map(|path| Root::new(path).ok());
    Plan {
        target: definition.target.clone(),
        watch: definition.watch.clone(),
        record: definition.record.clone(),
        sharing: Some(Sharing {
            idle: definition.idle,
            roots: roots.collect(),
        }),
        folders,
        secrets,
    }
}

/// Takes callers until the keeper has ended, and gives the connections that are still open.
async fn serve(
    keeper: Keeper,
    listener: &mut Listener,
    mut signals: Signals,
    definition: Arc<SessionDefinition>,
) -> JoinSet<()> {
    let (inputs, queue) = mpsc::channel(WAITING_INPUTS);
    let mut connections = JoinSet::new();
    let accepting = async {
        for id in 0.. {
            match listener.accept().await {
                Ok(stream) => {
                    drop(connections.spawn(attend(stream, id, inputs.clone(), definition.clone())))
                }
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
            while connections.try_join_next().is_some() {}
        }
    };
    let stopping = async {
        loop {
            signals.next().await;
            let _ = inputs.send(Input::Stop).await;
        }
    };
    tokio::select! {
        () = keeper.run(queue) => {}
        () = accepting => {}
        () = stopping => {}
    }
    connections
}

async fn attend(
    stream: impl AsyncRead + AsyncWrite,
    id: CallerId,
    inputs: mpsc::Sender<Input>,
    definition: Arc<SessionDefinition>,
) {
    let (from, mut to) = tokio::io::split(stream);
    let mut packets = PacketReader::new(from);
    match packets.next().await.map(|packet| packet.tag) {
        Some(Tag::Describe) => drop(describe(&definition, &inputs, &mut to).await),
        Some(Tag::AwaitReady) => {
            let (reply, is_ready) = oneshot::channel();
            let _ = inputs.send(Input::AwaitReady(reply)).await;
            tokio::select! {
                Ok(()) = is_ready => drop(Packet::bare(Tag::AwaitReady).write(&mut to).await),
                _ = packets.next() => {}
            }
        }
        Some(Tag::Stop) => {
            let _ = inputs.send(Input::Stop).await;
            // `stop` waits for the connection to close, which it now does with this process.
            std::mem::forget(to);
        }
        Some(opening @ (Tag::Join | Tag::Watch)) => {
            let (caller, inbox) = Caller::new(opening == Tag::Watch);
            let _ = inputs.send(Input::Joined(id, caller)).await;
            let mut writing = std::pin::pin!(write_caller(inbox, to));
            let has_left = tokio::select! {
                () = read_caller(packets, id, &inputs) => true,
                _ = &mut writing => false,
            };
            let _ = inputs.send(Input::Left(id)).await;
            if has_left {
                let _ = writing.await;
            }
        }
        _ => {}
    }
}

async fn describe(
    definition: &SessionDefinition,
    inputs: &mpsc::Sender<Input>,
    to: &mut (impl AsyncWrite + Unpin),
) -> io::Result<()> {
    let (reply, replied) = oneshot::channel();
    let _ = inputs.send(Input::AskRevision(reply)).await;
    let revision = replied.await.map_err(io::Error::other)?;
    let current = SessionDefinition {
        revision: revision.map(|revision| revision.to_string()),
        ..definition.clone()
    };
    Packet::new(Tag::Describe, serde_json::to_vec(&current)?.into())
        .write(to)
        .await
}

async fn read_caller(
    mut packets: PacketReader<impl AsyncRead + Unpin>,
    id: CallerId,
    inputs: &mpsc::Sender<Input>,
) {
    while let Some(packet) = packets.next().await {
        let input = match packet.tag {
            Tag::Frame => Input::Frame(id, packet.body().clone()),
            Tag::Restart => Input::Restart,
            Tag::Leave => return,
            _ => continue,
        };
        let _ = inputs.send(input).await;
    }
}

async fn write_caller(mut inbox: Inbox, to: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    while let Some(packet) = inbox.next().await {
        packet.write(&mut to).await?;
        if inbox.is_empty() {
            to.flush().await?;
        }
    }
    to.flush().await
}
