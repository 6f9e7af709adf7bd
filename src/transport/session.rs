//! A server that a session keeps, reached through the session's socket.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;

use super::packet::{Packet, PacketReader, Tag};
use super::{Ends, Fault, Incoming, Outgoing, Sign, Sink, Target, socket, until_closed};
use crate::protocol::Revision;
use crate::traffic::{Channel, Entry};

/// Stderr has a pipe of its own, so a traceback may come this long after the answer.
const LATE_STDERR: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptServer {
    pub name: String,
    pub address: PathBuf,
    /// What the session was started with.
    pub target: Target,
    /// The variables of the shell that started it.
    pub variables: Vec<(String, String)>,
    /// None until its first caller has shaken hands.
    pub revision: Option<Revision>,
    /// Ask for the traffic of the other callers too.
    pub shows_others: bool,
}

impl KeptServer {
    /// Those of its variables that this process does not have.
    pub(super) fn other_variables(&self) -> impl Iterator<Item = &(String, String)> {
        let variables = self.variables.iter();
        variables.filter(|(name, value)| std::env::var(name).ok().as_ref() != Some(value))
    }

    /// Its target, set to inherit what the session's server did instead of our own variables.
    pub(super) fn own_target(&self) -> Target {
        let mut target = self.target.clone();
        if let Target::Command(launch) = &mut target
            && !launch.clean_env
        {
            let is_inherited = |name: &str| !launch.withheld.iter().any(|other| other == name);
            let others = self
                .other_variables()
                .filter(|(name, _)| is_inherited(name));
            let others: Vec<_> = others.cloned().collect();
            launch.env.splice(..0, others);
            let ours = std::env::vars_os().map(|(name, _)| name);
            launch.withheld.extend(
                ours.filter(|name| !self.variables.iter().any(|(its, _)| name == its.as_str())),
            );
        }
        target
    }

    /// Waits until its server is running. False if the session ends first.
    pub async fn recovers(&self) -> bool {
        let Ok(mut stream) = socket::connect(&self.address).await else {
            return false;
        };
        Packet::bare(Tag::AwaitReady)
            .write(&mut stream)
            .await
            .is_ok()
            && PacketReader::new(stream).next().await.is_some()
    }

    fn ended(&self) -> Fault {
        Fault::Unreachable(format!("the session {} has ended", self.name))
    }
}

pub(super) async fn run(kept: &KeptServer, ends: Ends) -> Result<(), Fault> {
    let stream = socket::connect(&kept.address)
        .await
        .map_err(|_| kept.ended())?;
    let (from, to) = tokio::io::split(stream);
    let opening = if kept.shows_others {
        Tag::Watch
    } else {
        Tag::Join
    };
    let has_failure = AtomicBool::new(false);
    let talk = async {
        let mut reading = std::pin::pin!(read(from, &ends.sink, &has_failure));
        tokio::select! {
            () = &mut reading => return Err(kept.ended()),
            _ = write(to, opening, ends.outgoing, &has_failure) => {}
        }
        // The session hangs up once it has taken in all that was sent.
        reading.await;
        Ok(())
    };
    until_closed(talk, ends.closing).await
}

async fn write(
    to: impl AsyncWrite + Unpin,
    opening: Tag,
    mut outgoing: mpsc::Receiver<Outgoing>,
    has_failure: &AtomicBool,
) -> std::io::Result<()> {
    let mut to = BufWriter::new(to);
    Packet::bare(opening).write(&mut to).await?;
    while let Some(next) = outgoing.recv().await {
        match next {
            Outgoing::Frame(frame, _) => Packet::frame(frame.bytes).write(&mut to).await?,
            Outgoing::Restart => Packet::bare(Tag::Restart).write(&mut to).await?,
            Outgoing::Abandon(_) => {}
        }
        if outgoing.is_empty() {
            to.flush().await?;
        }
    }
    if has_failure.load(Relaxed) {
        tokio::time::sleep(LATE_STDERR).await;
    }
    Packet::bare(Tag::Leave).write(&mut to).await?;
    to.flush().await
}

/// `has_failure` tells whether the latest answer was a failure.
async fn read(from: impl AsyncRead + Unpin, sink: &Sink, has_failure: &AtomicBool) {
    let mut packets = PacketReader::new(from);
    while let Some(packet) = packets.next().await {
        let entry = |channel| Entry::new(sink.connection, channel, packet.body().clone());
        let incoming = match packet.tag {
            Tag::Frame => {
                let frame = entry(Channel::Received);
                if frame.message().is_response() {
                    has_failure.store(frame.envelope.failed, Relaxed);
                }
                Incoming::Entries(vec![frame])
            }
            Tag::Stderr => Incoming::Entries(vec![entry(Channel::Stderr)]),
            Tag::SentByOther => Incoming::OfOthers(entry(Channel::Sent)),
            Tag::ReceivedByOther => Incoming::OfOthers(entry(Channel::Received)),
            Tag::Notice => Incoming::Warning(packet.json().text().into_owned()),
            Tag::Restarting => Incoming::Sign(Sign::Restarting),
            Tag::Unanswered => {
                let (id, fault) = packet.failure();
                Incoming::Unanswered(Some(id), fault)
            }
            _ => continue,
        };
        sink.send(incoming).await;
    }
}
