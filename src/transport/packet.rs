//! What passes between a session and a caller: a tag, a space and a body, on one line.

use std::io;

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::{Fault, Line, LineBuffer};
use crate::json::{self, Encode, Json, object};
use crate::protocol::MAX_MESSAGE;

/// Room for a tag, and for an id that has grown on the way.
const MAX_PACKET: usize = MAX_MESSAGE + 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Tag {
    /// A caller opens with one of these five. This one is answered with the session's definition.
    Describe,
    Join,
    /// As `Join`, for a screen, which sees the traffic of the others too.
    Watch,
    /// It is sent back once the server is running.
    AwaitReady,
    Stop,

    /// A message to or from the server.
    Frame,
    Restart,
    Leave,

    Stderr,
    SentByOther,
    ReceivedByOther,
    /// Something for the person to know, as a JSON string.
    Notice,
    /// A request will get no answer from the server.
    Unanswered,
    Restarting,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub tag: Tag,
    body: Bytes,
}

impl Packet {
    /// HTTP lets a message span lines, so such a body is put on one.
    pub fn new(tag: Tag, body: Bytes) -> Self {
        if memchr::memchr(b'\n', &body).is_none() {
            return Self { tag, body };
        }
        let one_line = match Json::parse(&body) {
            Ok(json) => json::compact(json).bytes().clone(),
            Err(_) => String::from_utf8_lossy(&body).replace('\n', " ").into(),
        };
        Self {
            tag,
            body: one_line,
        }
    }

    pub fn bare(tag: Tag) -> Self {
        Self::new(tag, Bytes::new())
    }

    pub fn frame(frame: Bytes) -> Self {
        Self::new(Tag::Frame, frame)
    }

    pub fn notice(text: &str) -> Self {
        Self::new(Tag::Notice, text.to_json().bytes().clone())
    }

    /// `report` is the fault as it may be shown.
    pub fn unanswered(id: Json<'_>, fault: &Fault, report: &str) -> Self {
        let body = object! {
            "id" => id,
            "report" => report,
            "needsLogin" => fault.is_of_credentials(),
        };
        Self::new(Tag::Unanswered, body.bytes().clone())
    }

    pub fn body(&self) -> &Bytes {
        &self.body
    }

    pub fn json(&self) -> Json<'_> {
        Json::parse(&self.body).unwrap_or_default()
    }

    /// The id and the fault that an `Unanswered` packet holds.
    pub(super) fn failure(&self) -> (String, Fault) {
        let [id, report, needs_login] = self.json().pick(["id", "report", "needsLogin"]);
        let report = report.text().into_owned();
        if needs_login.is_true() {
            (id.to_string(), Fault::Unauthorized(report))
        } else {
            (id.to_string(), Fault::Exited(report))
        }
    }

    pub fn line(&self) -> Vec<u8> {
        [<&str>::from(self.tag).as_bytes(), b" ", &self.body, b"\n"].concat()
    }

    pub async fn write(&self, to: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        to.write_all(&self.line()).await
    }

    /// None for a tag of a later version.
    pub fn parse(line: Bytes) -> Option<Self> {
        let space = memchr::memchr(b' ', &line)?;
        Some(Self {
            tag: std::str::from_utf8(&line[..space]).ok()?.parse().ok()?,
            body: line.slice(space + 1..),
        })
    }
}

pub struct PacketReader<R> {
    from: R,
    lines: LineBuffer,
}

impl<R: AsyncRead + Unpin> PacketReader<R> {
    pub fn new(from: R) -> Self {
        Self {
            from,
            lines: LineBuffer::new(MAX_PACKET),
        }
    }

    /// None once the other side has gone. The wait can be interrupted and taken up again.
    pub async fn next(&mut self) -> Option<Packet> {
        loop {
            match self.lines.next_line() {
                Some(Line::Whole(line)) if let Some(packet) = Packet::parse(line.clone()) => {
                    return Some(packet);
                }
                Some(_) => {}
                None if self.lines.fill(&mut self.from).await.ok()? => {}
                None => return None,
            }
        }
    }
}
