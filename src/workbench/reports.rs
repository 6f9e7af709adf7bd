//! Taking in what the connections report.

use super::calls::Rerun;
use super::{EXAMINING, News, Recording, Report, ServerId, ServerState, Workbench, server_of};
use crate::check::Judgments;
use crate::client::{Batch, Event, Question, Status};
use crate::protocol::{ListKind, Shape};
use crate::traffic::{Channel, Happening};

impl Workbench {
    pub fn take_in(&mut self, report: Report) {
        match report {
            Report::Event(connection, event) if server_of(connection) != connection => {
                self.take_examined(server_of(connection), event);
            }
            Report::Event(server, event) => self.take_event(server, event),
            Report::Findings(judgments) => self.take_judgments(judgments),
            Report::Judged(call, judgment) => self.take_judgment(call, judgment),
            Report::RecordingStopped(error) => {
                self.recording = Recording::Stopped;
                self.news
                    .push(News::Warning(format!("the recording has stopped: {error}")));
            }
        }
    }

    fn take_judgments(&mut self, mut judgments: Judgments) {
        self.findings.extend(judgments.findings.clone());
        for server in self.servers.values_mut() {
            let own = judgments.take_of(server.id);
            server
                .remarks
                .extend(own.advice.into_iter().map(|(_, advice)| advice));
            if let Some(survey) = &mut server.survey {
                survey.take_judgments(judgments.take_of(server.id + EXAMINING));
            }
        }
    }

    fn take_examined(&mut self, id: ServerId, event: Event) {
        if let Event::Traffic(batch) = &event {
            self.take_traffic(batch);
        } else if let Some(survey) = self
            .servers
            .get_mut(&id)
            .and_then(|server| server.survey.as_mut())
        {
            survey.take_event(event);
        }
    }

    fn take_event(&mut self, id: ServerId, event: Event) {
        match event {
            Event::Traffic(batch) => self.take_traffic(&batch),
            Event::Notice(notice) => self.news.push(News::Warning(notice)),
            Event::Recorded(target) if !self.servers.contains_key(&id) => {
                self.servers.insert(id, ServerState::recorded(id, target));
                self.news.push(News::Added(id));
            }
            Event::Status(status) => self.take_status(id, status),
            Event::Observed(call_id, call, time) => self.take_observed(id, call_id, call, time),
            Event::Progress(call, progress) => {
                self.timeline.progress(call, progress.time);
                self.runs.note_progress(call, progress);
            }
            Event::Task(call, state) => self.runs.note_task(call, state),
            Event::Arrived(call, arrival) => self.runs.note_arrival(call, arrival),
            Event::Finished(call, outcome, elapsed) => self.finish(id, call, outcome, elapsed),
            Event::Question(question) => self.take_question(id, question),
            Event::QuestionWithdrawn => {
                for (id, _) in self
                    .questions
                    .extract_if(.., |_, (_, question)| question.is_withdrawn())
                {
                    self.news.push(News::QuestionWithdrawn(id));
                }
            }
            event => self.take_server_event(id, event),
        }
    }

    /// Takes an event that changes only what is known of its server.
    fn take_server_event(&mut self, id: ServerId, event: Event) {
        let Some(server) = self.servers.get_mut(&id) else {
            return;
        };
        match event {
            Event::Listed(kind, listed) => {
                server.set_list(kind, listed);
                self.news.push(News::Listed(id, kind));
            }
            Event::Restarted if server.is_in_development => self.run_pinned(id, Rerun::All),
            Event::Restarted | Event::MayHaveRestarted => self.run_pinned(id, Rerun::ReadOnly),
            Event::WatchPaused(is_paused) => server.is_watch_paused = is_paused,
            Event::Login(event) => {
                server.login.take(event);
                self.news.push(News::LoginChanged(id));
            }
            Event::Subscribed(uri, Ok(())) => {
                self.news.push(News::Notice(format!("subscribed to {uri}")))
            }
            Event::Subscribed(uri, Err(why)) => {
                server.subscriptions.remove(&uri);
                self.news
                    .push(News::Warning(format!("not subscribed to {uri}: {why}")));
            }
            Event::ResourceUpdated(uri) => {
                server.mark_stale(&uri);
                self.reread_stale(id);
            }
            _ => {}
        }
    }

    fn take_traffic(&mut self, batch: &Batch) {
        for entry in batch.entries.iter() {
            let seq = self.log.push(entry.clone());
            if entry.channel == Channel::Lifecycle
                && entry.happening() == Some(Happening::Starting)
                && let Some(server) = self.servers.get_mut(&entry.connection)
            {
                server.started_at = seq;
                server.remarks.clear();
                server.survey.take_if(|survey| survey.has_ended);
            } else if entry.channel == Channel::Received
                && entry.envelope.shape == Shape::Notification
                && !entry.is_progress()
            {
                self.timeline.notification(entry.time);
            }
        }
        let dropped = self.runs.share_memory_with(&mut self.log);
        self.news.extend(dropped.into_iter().map(News::RunDropped));
    }

    fn take_status(&mut self, id: ServerId, status: Status) {
        let Some(server) = self.servers.get_mut(&id) else {
            return;
        };
        let had_connected = server.info.is_some();
        server.set_status(status);
        let is_ready = server.ready().is_some();
        let may_call = !server.is_recorded;
        let rerun = if server.is_in_development || server.is_restart_asked {
            Rerun::All
        } else {
            Rerun::ReadOnly
        };
        if is_ready {
            server.is_restart_asked = false;
            // A list that the server no longer offers has been emptied.
            let gone = ListKind::all().filter(|&kind| !server.catalogue[kind].is_offered);
            self.news.extend(gone.map(|kind| News::Listed(id, kind)));
        }
        let is_first_connection = is_ready && !had_connected;
        self.news.push(News::StatusChanged {
            server: id,
            is_first_connection,
        });
        if is_ready && had_connected && may_call {
            self.run_pinned(id, rerun);
        }
    }

    fn take_question(&mut self, server: ServerId, question: Question) {
        self.last_question += 1;
        self.questions
            .insert(self.last_question, (server, question));
        self.news.push(News::Asked(self.last_question));
    }
}
