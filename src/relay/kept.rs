//! A real client on our stdio, in front of a server that the keeper restarts or dials.

use std::io::{self, Write};

use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;

use super::Scribe;
use crate::args::{Exit, Failure};
use crate::keeper::{Caller, CallerId, Inbox, Input, Keeper, Plan};
use crate::protocol::MAX_MESSAGE;
use crate::text;
use crate::transport::packet::Tag;
use crate::transport::{Fault, Line, LineBuffer, Signals};

const CLIENT: CallerId = 0;
const WAITING_INPUTS: usize = 256;

pub(super) async fn relay(plan: Plan, mut scribe: Scribe) -> Result<(), Failure> {
    let mut signals = Signals::catch_with_deadline()?;
    let (inputs, queue) = mpsc::channel(WAITING_INPUTS);
    let (client, inbox) = Caller::new(false);
    let _ = inputs.send(Input::Joined(CLIENT, client)).await;
    let keeper = Keeper::new(plan, move |entry| scribe.entry(entry));
    tokio::spawn(read_client(inputs.clone()));
    let writing = async {
        if write_client(inbox).await.is_err() {
            let _ = inputs.send(Input::Stop).await;
        }
    };
    let mut relaying = std::pin::pin!(async { tokio::join!(keeper.run(queue), writing) });
    tokio::select! {
        _ = &mut relaying => Ok(()),
        signal = signals.next() => {
            let _ = tokio::join!(inputs.send(Input::Stop), relaying);
            Err(Exit::Signal(signal).with(""))
        }
    }
}

async fn read_client(inputs: mpsc::Sender<Input>) {
    let mut stdin = tokio::io::stdin();
    let mut lines = LineBuffer::new(MAX_MESSAGE);
    let mut is_open = true;
    while is_open {
        is_open = lines.fill(&mut stdin).await.unwrap_or(false);
        let mut read = Vec::from_iter(std::iter::from_fn(|| lines.next_line()));
        if !is_open {
            read.extend(lines.take_unfinished());
        }
        for line in read {
            match line {
                Line::Whole(frame) if frame.trim_ascii().is_empty() => {}
                Line::Whole(frame) => drop(inputs.send(Input::Frame(CLIENT, frame)).await),
                Line::Overlong { .. } => text::say(&format!("mcp-tui: {}", Fault::TooLarge)),
            }
        }
    }
    let _ = inputs.send(Input::Finish).await;
}

async fn write_client(mut inbox: Inbox) -> io::Result<()> {
    let mut stdout = BufWriter::new(tokio::io::stdout());
    while let Some(packet) = inbox.next().await {
        match packet.tag {
            Tag::Frame => {
                stdout.write_all(packet.body()).await?;
                stdout.write_all(b"\n").await?;
            }
            // A client that has closed our stderr still wants its answers.
            Tag::Stderr => drop(io::stderr().write_all(&[packet.body(), &b"\n"[..]].concat())),
            Tag::Notice => text::say(&format!("mcp-tui: {}", packet.json().text())),
            _ => {}
        }
        if inbox.is_empty() {
            stdout.flush().await?;
        }
    }
    stdout.flush().await
}
