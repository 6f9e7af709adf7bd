//! Carrying out effects for real: on the connections, on other threads, in jq and in the user's
//! editor.

use std::collections::HashMap;

use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::bulk_runner::BulkRunner;
use super::editing;
use super::jobs::Jobs;
use super::message::{Effect, Reply, Ticket, ViewerAt};
use super::run::Services;
use super::widgets::viewer::Preparation;
use crate::jq;
use crate::store::FileError;
use crate::workbench::Connections;

pub struct Outside {
    connections: Connections,
    jobs: Jobs,
    /// The command of the user's editor, if the settings name one.
    editor: Option<String>,
    replier: mpsc::UnboundedSender<Reply>,
    replies: mpsc::UnboundedReceiver<Reply>,
    /// For each place on the screen whose blocks are being made, the latest request that has come
    /// since.
    preparing: HashMap<ViewerAt, Option<(ViewerAt, Ticket, Preparation)>>,
    filters: Option<jq::Live>,
    filtering: Option<(ViewerAt, Ticket, AbortHandle)>,
    bulk: Vec<BulkRunner>,
}

impl Outside {
    pub fn new(connections: Connections, jobs: Jobs, editor: Option<String>) -> Self {
        let (replier, replies) = mpsc::unbounded_channel();
        Self {
            connections,
            jobs,
            editor,
            replier,
            replies,
            preparing: HashMap::new(),
            filters: None,
            filtering: None,
            bulk: Vec::new(),
        }
    }

    /// Stops every server, and finishes the recording.
    pub async fn close(mut self) -> Result<(), FileError> {
        self.stop_filter();
        for runner in &self.bulk {
            runner.stop();
        }
        self.connections.close(drop).await;
        for runner in self.bulk {
            runner.wait();
        }
        self.connections.finish_recording()
    }

    fn spawn(&self, work: impl Future<Output = Reply> + Send + 'static) -> AbortHandle {
        let replier = self.replier.clone();
        tokio::spawn(async move { drop(replier.send(work.await)) }).abort_handle()
    }

    fn spawn_blocking(&self, work: impl FnOnce() -> Option<Reply> + Send + 'static) {
        let replier = self.replier.clone();
        tokio::task::spawn_blocking(move || {
            if let Some(reply) = work() {
                let _ = replier.send(reply);
            }
        });
    }

    /// Makes one document at a time for each place, so that results which come faster than that are
    /// skipped.
    fn prepare(&mut self, viewer: ViewerAt, ticket: Ticket, preparation: Preparation) {
        if let Some(waiting) = self.preparing.get_mut(&place_of(viewer)) {
            if let Some((skipped, ticket, _)) = waiting.replace((viewer, ticket, preparation)) {
                let _ = self.replier.send(Reply::Skipped(skipped, ticket));
            }
            return;
        }
        self.preparing.insert(place_of(viewer), None);
        let secrets = self.jobs.secrets.clone();
        self.spawn_blocking(move || {
            Some(Reply::Prepared(
                viewer,
                ticket,
                preparation.blocks(&secrets),
            ))
        });
    }

    fn stop_filter(&mut self) {
        if let Some((viewer, ticket, run)) = self.filtering.take() {
            run.abort();
            let _ = self.replier.send(Reply::Filtered(viewer, ticket, None));
        }
    }

    fn pass_on(&mut self, reply: Reply) -> Reply {
        if let Reply::Prepared(viewer, ..) = &reply
            && let Some(Some((viewer, ticket, preparation))) =
                self.preparing.remove(&place_of(*viewer))
        {
            self.prepare(viewer, ticket, preparation);
        }
        reply
    }
}

/// Where a viewer is on the screen. All results take turns in one pane.
fn place_of(viewer: ViewerAt) -> ViewerAt {
    match viewer {
        ViewerAt::Result(_) => ViewerAt::Result(0),
        other => other,
    }
}

impl Services for Outside {
    fn start(&mut self, effect: Effect) {
        match effect {
            Effect::Instruct(instruction) => self.connections.carry_out(instruction),
            Effect::Start(job) => {
                let jobs = self.jobs.clone();
                self.spawn_blocking(move || jobs.run(job));
            }
            Effect::Prepare(viewer, ticket, preparation) => {
                self.prepare(viewer, ticket, preparation)
            }
            Effect::Filter {
                viewer,
                ticket,
                code,
                input,
            } => {
                self.stop_filter();
                let outputs = self
                    .filters
                    .get_or_insert_with(jq::Live::start)
                    .run(code, input);
                let run =
                    self.spawn(async move { Reply::Filtered(viewer, ticket, Some(outputs.await)) });
                self.filtering = Some((viewer, ticket, run));
            }
            Effect::StopFilter => self.stop_filter(),
            Effect::Bulk(asker, task) => {
                self.bulk.retain(|runner| !runner.has_ended());
                let options = self.connections.options.clone();
                let secrets = self.jobs.secrets.clone();
                self.bulk.push(BulkRunner::start(
                    asker,
                    *task,
                    options,
                    secrets,
                    self.replier.clone(),
                ));
            }
            Effect::StopBulk(asker) => {
                for runner in self.bulk.iter().filter(|runner| runner.asker == asker) {
                    runner.stop();
                }
            }
            Effect::Try(asker, call, answered) => {
                let trial = self.jobs.clone().try_call(*call, answered);
                self.spawn(async move { Reply::For(asker, trial.await) });
            }
            Effect::Edit(form, text) => {
                let edited = editing::edit(text, self.editor.clone());
                self.spawn(async move { Reply::Edited(form, edited.await) });
            }
            Effect::OpenFile(place) => {
                let opened = editing::open(place, self.editor.clone());
                self.spawn(async move { Reply::FileClosed(opened.await) });
            }
            Effect::Copy(_) | Effect::QueryGraphics | Effect::Quit => {}
        }
    }

    async fn next_reply(&mut self) -> Reply {
        tokio::select! {
            biased;
            Some(reply) = self.replies.recv() => self.pass_on(reply),
            report = self.connections.next() => Reply::Report(report),
        }
    }

    fn waiting_reply(&mut self) -> Option<Reply> {
        match self.replies.try_recv() {
            Ok(reply) => Some(self.pass_on(reply)),
            Err(_) => self.connections.try_next().map(Reply::Report),
        }
    }
}
