//! Taking in what comes from outside: the workbench's news, and the outcomes of effects. None of it
//! moves the focus.

use std::time::Duration;

use super::App;
use super::layout::Pane;
use super::message::{Effect, FieldAt, Job, Loaded, Reply};
use super::overlays::{self, Awaited};
use crate::client::{Call, Outcome, Status};
use crate::form::Edit;
use crate::protocol::method;
use crate::text;
use crate::workbench::{News, QuestionId, ServerId};

impl App {
    pub fn on_reply(&mut self, reply: Reply) {
        match reply {
            Reply::Report(report) => self.context.bench.take_in(report),
            Reply::Message(message) => self.out.send(message),
            Reply::Prepared(at, ticket, blocks) => {
                if let Some(viewer) = self.viewer_mut(at) {
                    viewer.take_blocks(ticket, blocks);
                }
            }
            Reply::Skipped(at, ticket) => {
                if let Some(viewer) = self.viewer_mut(at) {
                    viewer.stop_awaiting(ticket);
                }
            }
            Reply::Filtered(at, ticket, outputs) => {
                if let Some(ran) = self
                    .viewer_mut(at)
                    .and_then(|viewer| viewer.take_outputs(ticket, outputs))
                {
                    self.overlays.show_problem(ran.err(), &mut self.out);
                }
            }
            Reply::Edited(at, Ok(text)) => {
                if let Some(form) = self.form_mut(&at) {
                    form.set_text(text.strip_suffix('\n').unwrap_or(&text));
                }
            }
            Reply::Edited(_, Err(problem)) | Reply::FileClosed(Err(problem)) => {
                self.out.warn(problem)
            }
            Reply::FileClosed(Ok(())) => {}
            Reply::Arranged(at, rows) => {
                if let Some(viewer) = self.viewer_mut(at) {
                    viewer.take_rows(&rows);
                }
            }
            Reply::FileRead(field, text) => self.fill_field(&field, text),
            Reply::History(id, Ok(calls)) => {
                if let Some(server) = self.context.bench.server_mut(id) {
                    server.remember_earlier(calls);
                }
            }
            Reply::History(_, Err(error)) => {
                self.context.setup.keeps_history = false;
                self.out.warn(format!("history is off: {error}"));
            }
            Reply::Profiles(profiles, problems) => {
                self.context
                    .viewpoint
                    .take_profiles(profiles, &mut self.out);
                for problem in problems {
                    self.out.warn(problem.to_string());
                }
            }
            Reply::Appraised(appraisal) => self.context.viewpoint.take_appraisal(appraisal),
            Reply::Counted(call, client, tokens) => {
                self.context.viewpoint.take_count(call, &client, tokens)
            }
            Reply::For(id, loaded) => {
                if let Loaded::Failed(problem) = &loaded {
                    self.out.warn(problem);
                }
                if matches!(loaded, Loaded::Bulk(_)) && self.overlays.body_mut(id).is_none() {
                    self.out.effects.push(Effect::StopBulk(id));
                }
                self.overlays
                    .deliver(id, loaded, &self.context, &mut self.out);
            }
        }
        self.update();
    }

    fn fill_field(&mut self, field: &FieldAt, text: String) {
        match self.form_mut(&field.form) {
            Some(form) if form.focused_path().as_ref() == Some(&field.path) => {
                form.edit(Edit::Type(text))
            }
            _ => self
                .out
                .warn("the file was not put in, as the focus has moved"),
        }
    }

    pub(super) fn take_news(&mut self) {
        for news in self.context.bench.take_news() {
            self.panes.take_news(&news, &self.context);
            match news {
                News::Added(server) => {
                    self.context.current.get_or_insert(server);
                }
                News::StatusChanged {
                    server,
                    is_first_connection,
                } => self.on_status(server, is_first_connection),
                News::Answered {
                    call,
                    outcome,
                    elapsed,
                    ..
                } => self.on_answer(&call, outcome, elapsed),
                News::Asked(question) => self.on_question(question),
                News::QuestionWithdrawn(question) => {
                    self.overlays.withdraw(Awaited::Question(question))
                }
                News::LoginChanged(server) => self.on_login(server),
                News::Notice(text) => self.out.say(text),
                News::Warning(text) => self.out.warn(text),
                News::Listed(..)
                | News::ItemAdded(..)
                | News::RunChanged(_)
                | News::RunDropped(_) => {}
            }
        }
    }

    fn on_status(&mut self, id: ServerId, is_first_connection: bool) {
        self.overlays.withdraw(Awaited::Login(id));
        let Some(server) = self
            .context
            .bench
            .server(id)
            .filter(|server| !server.is_recorded)
        else {
            return;
        };
        let is_in_view = self.context.current == Some(id)
            && matches!(self.panes.focus(), Pane::List | Pane::Form);
        if let Status::Down { fault, .. } = &server.status
            && !is_in_view
        {
            let cause = fault.to_string();
            self.out
                .warn(format!("{}: {}", server.name(), text::first_line(&cause)));
        }
        if is_first_connection && self.context.setup.keeps_history {
            self.out.start(Job::LoadHistory(id, server.server.clone()));
        }
    }

    fn on_answer(&mut self, call: &Call, outcome: Outcome, elapsed: Duration) {
        if call.method == method::PING {
            match outcome {
                Ok(_) => self.out.say(format!(
                    "the ping was answered in {}",
                    text::duration(elapsed)
                )),
                Err(error) => self.out.warn(format!("the ping failed: {error}")),
            }
        }
    }

    /// Shows a question at once only if the user is waiting for it and typing nowhere.
    fn on_question(&mut self, id: QuestionId) {
        let Some((_, question)) = self.context.bench.question(id) else {
            return;
        };
        let shown = self.panes.result.shown(&self.context);
        let is_of_shown_call =
            shown.is_some_and(|run| Some(run.id) == question.call && !run.compares);
        let follows_answer = question.call.is_some() && question.call == self.answering;
        let at_once = follows_answer || (is_of_shown_call && !self.panes.is_typing());
        if let Some(overlay) = overlays::question(id, &self.context) {
            self.overlays.present(overlay, at_once);
        }
    }

    fn on_login(&mut self, id: ServerId) {
        self.overlays.withdraw(Awaited::Login(id));
        let Some(server) = self.context.bench.server(id) else {
            return;
        };
        let Some(url) = server.login.page_to_visit() else {
            return;
        };
        if self.context.setup.options.browser.is_some() {
            self.out.start(Job::OpenUrl(url.to_string()));
        }
        let at_once = self.context.current == Some(id) && !self.panes.is_typing();
        self.overlays
            .present(overlays::login(server, url, &self.context), at_once);
    }
}
