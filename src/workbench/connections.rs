//! The open connections. All their traffic passes the recorder and the judge on its way to a front
//! end.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::mpsc;

use super::Expected;
use super::checker_thread::CheckerThread;
use super::flow::{self, Answered, Judgment};
use super::{Recordings, ServerId};
use crate::check::Judgments;
use crate::client::{self, CallId, Command, Connection, Event, Events, Manner, Options, Patience};
use crate::store::{FileError, Recorder};
use crate::traffic::Secrets;
use crate::transport::Target;

#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    Connect(ServerId, Target),
    /// Ends a connection, and opens another in its place.
    Reconnect(ServerId, Target, Manner),
    /// Lists and probes a server on a further connection, which has this number.
    Examine(ServerId, Target, Manner, Patience),
    Send(ServerId, Command),
    /// Holds an outcome to what was expected of it. The verdict comes as [`Report::Judged`].
    Judge {
        call: CallId,
        expected: Arc<Expected>,
        answered: Answered,
        /// The result becomes the call's snapshot.
        updates: bool,
    },
}

#[derive(Debug)]
pub enum Report {
    Event(ServerId, Event),
    Findings(Judgments),
    Judged(CallId, Judgment),
    RecordingStopped(FileError),
}

pub struct Connections {
    /// What each new connection is opened with.
    pub options: Options,
    open: HashMap<ServerId, Connection>,
    sender: Events,
    events: mpsc::UnboundedReceiver<(ServerId, Event)>,
    /// The reports that come from other threads than the connections'.
    reporter: mpsc::UnboundedSender<Report>,
    reports: mpsc::UnboundedReceiver<Report>,
    /// False for a front end that has the traffic judged in its own way, or not at all.
    pub checks: bool,
    /// Started with the first traffic, so that the server starts first.
    checker: Option<CheckerThread>,
    recorder: Option<Recorder>,
}

impl Connections {
    /// `record` is the file to which all traffic is written.
    pub fn new(
        options: Options,
        secrets: Secrets,
        record: Option<&Path>,
    ) -> Result<Self, FileError> {
        let (reporter, reports) = mpsc::unbounded_channel();
        let failures = reporter.clone();
        let report_failure = move |error| drop(failures.send(Report::RecordingStopped(error)));
        let recorder = record
            .map(|path| Recorder::start(path, secrets.clone(), report_failure))
            .transpose()?;
        let (sender, events) = client::channel(secrets);
        Ok(Self {
            options,
            open: HashMap::new(),
            sender,
            events,
            reporter,
            reports,
            checks: true,
            checker: None,
            recorder,
        })
    }

    /// It must be called on a runtime.
    pub fn carry_out(&mut self, instruction: Instruction) {
        match instruction {
            Instruction::Connect(id, target) => {
                let connection =
                    Connection::open(id, target, self.options.clone(), self.sender.clone());
                self.open.insert(id, connection);
            }
            Instruction::Reconnect(id, target, manner) => {
                if let Some(earlier) = self.open.remove(&id) {
                    let options = self.options.in_manner(manner);
                    self.open.insert(
                        id,
                        earlier.replace(id, target, options, self.sender.clone()),
                    );
                }
            }
            Instruction::Examine(id, target, manner, patience) => {
                let mut options = self.options.in_manner(manner);
                // The screen's logins and questions belong to the connection that it shows.
                if options.live {
                    options.attended = false;
                    options.browser = None;
                    options.fresh_login = false;
                }
                let connection =
                    Connection::examine(id, target, options, patience, self.sender.clone());
                self.open.insert(id, connection);
            }
            Instruction::Send(id, command) => {
                if let Some(connection) = self.open.get(&id) {
                    connection.send(command);
                }
            }
            Instruction::Judge {
                call,
                expected,
                answered,
                updates,
            } => {
                let reporter = self.reporter.clone();
                let folders = self.options.folders.clone();
                let mut judge = flow::Judge::new(&expected.file, updates, &self.sender.secrets);
                tokio::spawn(async move {
                    let mut judgment = judge.judge(&expected.call, &answered).await;
                    if let Err(error) = judge.finish(&folders) {
                        judgment.differences.push(error.to_string());
                    }
                    let _ = reporter.send(Report::Judged(call, judgment));
                });
            }
        }
    }

    /// Reports the traffic of recordings as if it were live, for as long as the program runs.
    pub fn follow(&self, recordings: Recordings, runtime: tokio::runtime::Handle) {
        let events = self.sender.clone();
        std::thread::spawn(move || runtime.block_on(recordings.follow(events)));
    }

    /// Waits for the next report. The wait can be interrupted without losing one.
    pub async fn next(&mut self) -> Report {
        // Both queues stay open, since this holds a sender of each.
        tokio::select! {
            biased;
            Some(report) = self.reports.recv() => report,
            Some((id, event)) = self.events.recv() => self.pass_on(id, event),
        }
    }

    /// The next report, if one is waiting.
    pub fn try_next(&mut self) -> Option<Report> {
        if let Ok(report) = self.reports.try_recv() {
            return Some(report);
        }
        let (id, event) = self.events.try_recv().ok()?;
        Some(self.pass_on(id, event))
    }

    fn pass_on(&mut self, id: ServerId, event: Event) -> Report {
        if let Event::Traffic(batch) = &event {
            if let Some(recorder) = &mut self.recorder {
                recorder.record(&batch.entries);
            }
            if !self.checks {
                return Report::Event(id, event);
            }
            let checker = self.checker.get_or_insert_with(|| {
                let reporter = self.reporter.clone();
                let report = move |findings| drop(reporter.send(Report::Findings(findings)));
                CheckerThread::start(self.sender.secrets.clone(), report)
            });
            checker.take(batch.clone());
        }
        Report::Event(id, event)
    }

    /// Ends every connection, and waits until nothing is left of its server. `take` gets what is
    /// reported meanwhile.
    pub async fn close(&mut self, mut take: impl FnMut(Report)) {
        let connections = std::mem::take(&mut self.open);
        let mut closing = std::pin::pin!(futures_util::future::join_all(
            connections.into_values().map(Connection::close)
        ));
        loop {
            tokio::select! {
                biased;
                _ = &mut closing => break,
                report = self.next() => take(report),
            }
        }
        // Only what is waiting now, since a recording that is being followed goes on.
        for _ in 0..self.events.len() {
            if let Ok((id, event)) = self.events.try_recv() {
                take(self.pass_on(id, event));
            }
        }
    }

    /// Waits until all the traffic so far is judged, and gives the findings that have not been
    /// reported.
    pub fn finish_checking(&mut self) -> Vec<Judgments> {
        if let Some(checker) = self.checker.take() {
            checker.finish();
        }
        let mut last = Vec::new();
        while let Ok(report) = self.reports.try_recv() {
            if let Report::Findings(judgments) = report {
                last.push(judgments);
            }
        }
        last
    }

    /// Waits until the recording is written. It fails if any of the traffic could not be.
    pub fn finish_recording(self) -> Result<(), FileError> {
        match self.recorder {
            Some(recorder) => recorder.finish(),
            None => Ok(()),
        }
    }
}
