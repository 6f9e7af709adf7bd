//! A server as a child process: a message on each line.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use super::framing::Framer;
use super::lines::Glimpse;
use super::{
    Activity, Ends, Fault, Incoming, LONGEST_WAIT, Launch, Line, LineBuffer, Outgoing, Process,
    Sink, describe_exit,
};

use crate::text;
use crate::traffic::{Channel, Entry, Happening, Secrets, now};

const AFTER_SIGTERM: Duration = Duration::from_millis(500);
/// How often a server that is waited for is checked for being busy.
const BUSY_CHECK: Duration = Duration::from_millis(50);
/// How long output may trail an exit, or an exit the end of output.
const TRAILING: Duration = Duration::from_millis(250);
/// When stderr that has no line feed yet is shown anyway, as a prompt or a spinner needs.
const STDERR_PAUSE: Duration = Duration::from_millis(200);
/// How long a line may go on past the limit before the requests behind it are given up.
const ENDLESS: Duration = Duration::from_secs(1);
const MAX_STDERR_LINE: usize = 1 << 20;
/// How many of the frames that are waiting go out in one write.
const FRAMES_AT_ONCE: usize = 256;
const TAIL_LINES: usize = 16;

type Tail = Arc<Mutex<VecDeque<Entry>>>;

/// A server's process, and the tasks that read what it writes.
struct Running {
    process: Process,
    activity: Arc<Activity>,
    output: JoinSet<()>,
    errors: JoinSet<()>,
}

pub(super) async fn run(launch: &Launch, ends: Ends) -> Result<(), Fault> {
    let sink = ends.sink;
    let (process, stdin, stdout, stderr) = Process::spawn(launch)?;
    let activity = Activity::begin(launch, process.id(), sink.clone());
    let tail = Tail::default();
    let mut writer = JoinSet::new();
    writer.spawn(write_frames(stdin, ends.outgoing, activity.clone()));
    let mut server = Running {
        process,
        output: JoinSet::from_iter([read_stdout(stdout, sink.clone(), activity.clone())]),
        errors: JoinSet::from_iter([read_stderr(
            stderr,
            sink.clone(),
            activity.clone(),
            tail.clone(),
        )]),
        activity,
    };

    tokio::select! {
        grace = ends.closing => {
            server.stop(grace.unwrap_or_default(), &sink).await;
            return Ok(());
        }
        _ = server.process.exited() => {}
        _ = server.output.join_next() => {}
    }
    let has_left = server.leaves_within(TRAILING).await;
    let how = match timeout(Duration::ZERO, server.process.exited()).await {
        Ok(Ok(status)) => describe_exit(status),
        _ => "closed its stdout".to_owned(),
    };
    if !has_left {
        server.end().await;
    }
    let stderr: Vec<String> = tail
        .lock()
        .iter()
        .map(|entry| stderr_line(entry, &sink.secrets))
        .collect();
    Err(Fault::exited(&how, launch, &stderr))
}

impl Running {
    /// Gives a server whose input has closed `grace` to leave, or longer if it is busy, and then
    /// ends it.
    async fn stop(&mut self, grace: Duration, sink: &Sink) {
        let closed = Instant::now();
        self.activity.note_stopping();
        if self.leaves_within(grace).await {
            return;
        }
        if grace.is_zero() {
            return self.end().await;
        }
        let mut waited = grace;
        if self.activity.is_busy() {
            let text = format!(
                "the server is still busy, so it gets up to {} to finish",
                text::duration(LONGEST_WAIT)
            );
            sink.note(Happening::Note, &text).await;
            if self.leaves_while_busy().await {
                return;
            }
            waited = closed.elapsed();
        }
        let happening = if grace >= Duration::from_secs(1) {
            Happening::OutlivedInput
        } else {
            Happening::Note
        };
        let text = format!(
            "still running {} after its input closed, so it gets SIGTERM",
            text::duration(waited)
        );
        sink.note(happening, &text).await;
        self.end().await;
    }

    /// Sends SIGTERM, and SIGKILL once the server has had time to act on that.
    async fn end(&mut self) {
        self.process.terminate();
        if self.leaves_within(AFTER_SIGTERM).await || self.leaves_while_busy().await {
            return;
        }
        self.process.kill();
        let _ = timeout(TRAILING, self.process.exited()).await;
    }

    /// Waits for as long as the server is busy, within a limit. False if it is still there.
    async fn leaves_while_busy(&mut self) -> bool {
        let deadline = Instant::now() + LONGEST_WAIT;
        while Instant::now() < deadline && self.activity.is_busy() {
            if self.leaves_within(BUSY_CHECK).await {
                return true;
            }
        }
        false
    }

    /// Waits for the process and for its output to end, since a launcher can exit before its child.
    async fn leaves_within(&mut self, patience: Duration) -> bool {
        let gone = async {
            tokio::join!(
                self.process.exited(),
                self.output.join_next(),
                self.errors.join_next()
            )
        };
        timeout(patience, gone).await.is_ok()
    }
}

/// A line of stderr, as the report of a crash shows it.
fn stderr_line(line: &Entry, secrets: &Secrets) -> String {
    let masked = secrets.mask_text(&String::from_utf8_lossy(&line.bytes));
    text::clip(text::without_colour(&masked).trim_end(), 400)
}

async fn write_frames(
    mut stdin: ChildStdin,
    mut outgoing: mpsc::Receiver<Outgoing>,
    activity: Arc<Activity>,
) {
    let mut waiting = Vec::new();
    while outgoing.recv_many(&mut waiting, FRAMES_AT_ONCE).await > 0 {
        let frames = waiting.iter().filter_map(|next| match next {
            Outgoing::Frame(frame, _) => Some(frame),
            _ => None,
        });
        activity.note_sent(frames.clone());
        let mut lines = Vec::with_capacity(frames.clone().map(|frame| frame.bytes.len() + 1).sum());
        for frame in frames {
            lines.extend_from_slice(&frame.bytes);
            lines.push(b'\n');
        }
        waiting.clear();
        if stdin.write_all(&lines).await.is_err() {
            return;
        }
    }
}

async fn read_stdout(mut stdout: ChildStdout, sink: Sink, activity: Arc<Activity>) {
    let mut framer = Framer::new(sink.connection);
    let mut skipping_since = None;
    let mut is_paused = false;
    let mut open = true;
    while open {
        let patience = match skipping_since {
            _ if is_paused => None,
            Some(_) => Some(ENDLESS),
            None => framer.patience(),
        };
        let read = match patience {
            Some(patience) => timeout(patience, framer.lines.fill(&mut stdout)).await,
            None => Ok(framer.lines.fill(&mut stdout).await),
        };
        is_paused = read.is_err();
        open = is_paused || matches!(read, Ok(Ok(true)));
        framer.time = now();
        while let Some((head, tail)) = framer.advance() {
            skipping_since = None;
            hand_on(&mut framer, &sink, &activity).await;
            report_overlong(&head, &tail, &sink).await;
        }
        if !open {
            framer.finish();
        } else if is_paused && skipping_since.is_none() {
            framer.take_unended();
        }
        hand_on(&mut framer, &sink, &activity).await;
        if let Some(head) = framer.lines.skipped_head() {
            report_endless(head, &mut skipping_since, &sink).await;
        }
    }
}

async fn hand_on(framer: &mut Framer, sink: &Sink, activity: &Activity) {
    activity.note_output(&framer.entries);
    sink.entries(std::mem::take(&mut framer.entries)).await;
}

/// Fails the request whose answer is over the limit and still coming. If the line does not end
/// soon, it fails the others too, since their answers are stuck behind it.
async fn report_endless(head: &[u8], since: &mut Option<Instant>, sink: &Sink) {
    match since {
        None => {
            if let Glimpse::Response(Some(id)) = Glimpse::of(head, b"") {
                sink.send(Incoming::Unanswered(Some(id), Fault::TooLarge))
                    .await;
            }
        }
        Some(since) if since.elapsed() >= ENDLESS => sink.too_large(None).await,
        Some(_) => return,
    }
    *since = Some(Instant::now());
}

/// The next whole line or else, if `is_due`, the line that has no line feed yet.
fn next_line(lines: &mut LineBuffer, is_due: bool) -> Option<Line> {
    match lines.next_line() {
        None if is_due => lines.take_unfinished(),
        line => line,
    }
}

async fn report_overlong(head: &[u8], tail: &[u8], sink: &Sink) {
    let glimpse = Glimpse::of(head, tail);
    if let Glimpse::Response(id) = glimpse {
        return sink.too_large(id).await;
    }
    sink.note(Happening::Warning, &Fault::TooLarge.to_string())
        .await;
    if let Glimpse::Request(id) = glimpse {
        sink.send(Incoming::Unread(id)).await;
    }
}

async fn read_stderr(mut stderr: ChildStderr, sink: Sink, activity: Arc<Activity>, tail: Tail) {
    let mut lines = LineBuffer::new(usize::MAX);
    let mut open = true;
    while open {
        let patience = if lines.unfinished().is_empty() {
            Duration::MAX
        } else {
            STDERR_PAUSE
        };
        let read = timeout(patience, lines.fill(&mut stderr)).await;
        let paused = read.is_err();
        open = paused || matches!(read, Ok(Ok(true)));
        let mut entries = Vec::new();
        while let Some(Line::Whole(bytes)) = next_line(&mut lines, paused || !open) {
            entries.push(Entry::new(sink.connection, Channel::Stderr, bytes));
        }
        if lines.unfinished().len() >= MAX_STDERR_LINE
            && let Some(Line::Whole(bytes)) = lines.take_unfinished()
        {
            entries.push(Entry::new(sink.connection, Channel::Stderr, bytes));
        }
        for entry in entries
            .iter()
            .filter(|entry| may_explain_a_crash(entry.bytes.trim_ascii()))
        {
            let mut tail = tail.lock();
            if tail.len() == TAIL_LINES {
                tail.pop_front();
            }
            tail.push_back(entry.clone());
        }
        activity.note_output(&entries);
        sink.entries(entries).await;
    }
}

/// Node prints the error first, and then enough stack frames of its own to push that out of sight.
fn may_explain_a_crash(line: &[u8]) -> bool {
    let is_nodes_own = line.starts_with(b"at ") && memchr::memmem::find(line, b"node:").is_some();
    !line.is_empty() && !is_nodes_own
}
