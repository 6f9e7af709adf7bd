//! Carrying out the messages of panes and overlays.

use bytes::Bytes;

use super::App;
use super::keys::Action;
use super::layout::Pane;
use super::message::{Contents, Effect, Job, Message, Opening, Show, Work};
use super::overlays;
use super::panes::footer::Toast;
use super::widgets::viewer::{Link, Source};
use super::widgets::{plain, span};
use crate::client::Command;
use crate::config::Server;
use crate::json::JsonBuf;
use crate::protocol::{Item, ItemKey, ListKind};
use crate::render::theme;
use crate::text;
use crate::traffic::Tone;
use crate::workbench::flow::Plan;
use crate::workbench::{ItemRef, ONLY_RECORDED, QuestionId, Sending, ServerId};

/// In base64 this stays below 1 MiB, past which tmux and several terminals drop a sequence.
const MAX_COPIED: usize = 750 << 10;

impl App {
    /// Carries out all that is waiting, and all that follows from it.
    pub(super) fn update(&mut self) {
        loop {
            self.take_news();
            self.panes.follow_selection(&self.context);
            let Some(message) = self.out.messages.pop_front() else {
                return;
            };
            self.carry_out(message);
        }
    }

    fn carry_out(&mut self, message: Message) {
        match message {
            Message::Say(text) => self.toast = Some(Toast::new(text, Tone::Plain)),
            Message::Warn(text) => self.toast = Some(Toast::new(text, Tone::Warning)),
            Message::Perform(action) => {
                if self.overlays.is_empty() {
                    self.panes.focus_for(action, &self.context);
                }
                self.perform(action);
            }
            Message::Copy(bytes) => self.copy(bytes),
            Message::Follow(link) => self.follow(link),
            Message::EditField(form, edit) => {
                if let Some(form) = self.form_mut(&form) {
                    form.edit(edit);
                }
            }
            Message::Search { text, is_final } => {
                let has_match = self
                    .active_viewer_mut()
                    .is_some_and(|viewer| viewer.search(&text, is_final));
                let is_missed = !has_match && !text.is_empty();
                self.overlays
                    .show_problem(is_missed.then(|| "no match".into()), &mut self.out);
            }
            Message::FilterWithJq(code) => {
                if self
                    .active_viewer_mut()
                    .is_some_and(|viewer| viewer.ask_filter(&code))
                {
                    self.out.effects.push(Effect::StopFilter);
                }
            }
            Message::Export { path, replaces } => {
                let contents = Contents::Recording(self.panes.log.matching(&self.context));
                self.out.start(Job::Write {
                    path,
                    contents,
                    replaces,
                });
            }
            Message::FilterLog(text) => {
                let problem = self.panes.log.set_filter(&text, &self.context).err();
                self.overlays.show_problem(problem, &mut self.out);
            }
            Message::EnteredServer(value) => self.context.entered_server = Some(value),
            Message::Show(show) => self.show(show),
            Message::Open(opening) => self.open(overlays::requested(opening, &self.scene())),
            Message::Work(work) => self.do_work(work),
            Message::Start(job) => self.out.start(job),
        }
    }

    fn show(&mut self, show: Show) {
        match &show {
            Show::Server(server) => self.context.current = Some(*server),
            Show::Item(item)
            | Show::OpenItem(item)
            | Show::Arguments(item, _)
            | Show::Run(item, _) => {
                self.context.current = Some(item.server);
            }
            Show::Pane(_) | Show::List(_) | Show::Filter(_) | Show::Meta(..) | Show::Entry(_) => {}
        }
        self.panes.show(show, &self.context, &mut self.out);
    }

    fn copy(&mut self, bytes: Bytes) {
        self.context.copied = Some(bytes.clone());
        let size = text::size(bytes.len());
        if bytes.len() > MAX_COPIED {
            let key = self.context.key(Action::Write);
            return self.out.warn(format!(
                "{size} is too much for a terminal's clipboard; {key} writes it to a file"
            ));
        }
        let what = if bytes.len() < 200 {
            String::from_utf8_lossy(&bytes).into()
        } else {
            size
        };
        self.out.say(format!("copied {what}"));
        self.out.effects.push(Effect::Copy(bytes));
    }

    fn follow(&mut self, link: Link) {
        self.overlays.put_all_away();
        match link {
            Link::Entry(seq) => self.out.show(Show::Entry(Some(seq))),
            Link::Item(item) => {
                self.out.show(Show::Pane(Pane::List));
                self.out.show(Show::OpenItem(item));
            }
            Link::Arguments(item, arguments) => self.out.show(Show::Arguments(item, arguments)),
            Link::Call(id) => match self.context.bench.runs.get(id) {
                Some(run) => self.out.show(Show::Run(run.sending.item_ref(), id)),
                None => self.out.say("that result is only in the log now"),
            },
            Link::Resource(uri) => {
                if let Some(server) = self.context.current {
                    let key = self
                        .context
                        .bench
                        .item(server, ListKind::Resources, &uri)
                        .key();
                    self.out.show(Show::OpenItem(ItemRef { server, key }));
                }
            }
        }
    }

    fn do_work(&mut self, work: Work) {
        let bench = &mut self.context.bench;
        match work {
            Work::Connect(server, warnings) => self.connect_adjusted(server, warnings),
            Work::Reconnect(server, target, manner) => {
                target.register_secrets(&self.context.secrets);
                bench.reconnect(server, target, manner);
            }
            Work::ConnectAsIs(server) => {
                self.connect(server);
            }
            Work::ConnectAndEdit(server, item, arguments) => {
                let server = self.connect(server);
                let item = self.context.bench.adopt(server, item);
                self.edit(server, item, arguments);
            }
            Work::Edit(server, kind, id, arguments) => {
                let item = bench.item(server, kind, &id);
                self.edit(server, item, arguments);
            }
            Work::Send(sending) => self.send(sending),
            Work::Select(server, kind, id) => {
                let key = bench.item(server, kind, &id).key();
                self.out.show(Show::Item(ItemRef { server, key }));
            }
            Work::RunSaved(server, plan) => self.run_saved(server, plan),
            Work::NoteFlowSaved(server, latest) => {
                if let Some(server) = bench.server_mut(server) {
                    server.flows.saved_until = latest;
                }
            }
            Work::PinSaved(server, plan) => self.pin_saved(server, plan),
            Work::Agreed(server, tools, work) => {
                if let Some(server) = bench.server_mut(server) {
                    server.confirmed.extend(tools);
                }
                self.do_work(*work);
            }
            Work::Ask(server, call) => bench.ask(server, call),
            Work::Command(server, command) => bench.command(server, command),
            Work::Examine(server) => bench.examine(server),
            Work::ToggleSubscription(read) => {
                self.panes.result.show_newest(&read.item_ref());
                bench.toggle_subscription(read);
            }
            Work::TogglePin(item) => self.toggle_pin(&item),
            Work::ClearHistory(server) => {
                if let Some(server) = bench.server_mut(server) {
                    server.forget_calls();
                    self.out.start(Job::ClearHistory(server.server.clone()));
                }
            }
            Work::Answer(question, answer) => self.answer(question, answer),
            Work::Redirect(server, address) => {
                if let Some(server) = bench.server(server) {
                    server.login.take_redirect(address);
                }
            }
        }
    }

    /// Turns to a server, and connects to it unless it is open already.
    pub(super) fn connect(&mut self, server: Server) -> ServerId {
        server.target.register_secrets(&self.context.secrets);
        let id = self
            .context
            .bench
            .connect(server, &self.context.setup.options);
        self.show(Show::Server(id));
        id
    }

    fn connect_adjusted(&mut self, server: Server, warnings: Vec<String>) {
        let id = match self.context.setup.target.adjust(server) {
            Ok(server) => self.connect(server),
            Err(failure) => return self.out.warn(failure.message),
        };
        for warning in warnings {
            self.context.bench.command(id, Command::Warn(warning));
        }
    }

    fn edit(&mut self, server: ServerId, item: Item, arguments: JsonBuf) {
        let bench = &self.context.bench;
        match bench.server(server).filter(|server| server.is_recorded) {
            None => self.out.show(Show::Arguments(
                ItemRef {
                    server,
                    key: item.key(),
                },
                arguments,
            )),
            Some(recorded) if bench.connected_to(&recorded.server.target).is_some() => {
                self.out.work(Work::ConnectAndEdit(
                    recorded.server.clone(),
                    item,
                    arguments,
                ));
            }
            Some(_) => {
                self.out.show(Show::Server(server));
                self.out
                    .open(Opening::RecordedServer(server, item, arguments));
            }
        }
    }

    /// Sends a call that the user has asked for, once they have agreed to what it needs.
    fn send(&mut self, sending: Sending) {
        let Some(server) = self.context.bench.server_mut(sending.server) else {
            return;
        };
        if server.is_recorded {
            return self.edit(sending.server, sending.item, sending.arguments);
        }
        if sending.item.is_destructive() && !server.confirmed.contains(&sending.item.key()) {
            let (name, tools) = (sending.item.name.clone(), vec![sending.item.key()]);
            let agreed = Work::Agreed(sending.server, tools, Work::Send(sending).into());
            return self.out.open(destructive_question(&name, agreed));
        }
        if let Some(call) = server.remember(&sending.item, &sending.arguments)
            && self.context.setup.keeps_history
        {
            self.out
                .start(Job::AddToHistory(server.server.clone(), call));
        }
        self.panes.note_sent(&sending.item_ref());
        self.context.bench.send(sending);
    }

    fn run_saved(&mut self, server: ServerId, plan: Plan) {
        if self.may_run(server, &plan, || Work::RunSaved(server, plan.clone())) {
            for call in &plan.calls {
                let key = call.item_key();
                self.panes.result.show_newest(&ItemRef { server, key });
            }
            self.context
                .bench
                .run_flow(server, plan, &self.context.secrets);
        }
    }

    fn pin_saved(&mut self, server: ServerId, plan: Option<Plan>) {
        let again = || Work::PinSaved(server, plan.clone());
        if plan
            .as_ref()
            .is_none_or(|plan| self.may_run(server, plan, again))
            && let Some(state) = self.context.bench.server_mut(server)
        {
            self.out.say(match plan {
                Some(_) => "pinned: the saved calls run after each restart",
                None => "unpinned",
            });
            state.flows.pin(plan, &self.context.secrets);
        }
    }

    /// False if the user must first agree to a plan's destructive tools. The work is then done `again`.
    fn may_run(&mut self, server: ServerId, plan: &Plan, again: impl Fn() -> Work) -> bool {
        let Some(state) = self
            .context
            .bench
            .server(server)
            .filter(|state| !state.is_recorded)
        else {
            self.out.warn(ONLY_RECORDED);
            return false;
        };
        let mut tools: Vec<ItemKey> = Vec::new();
        for call in &plan.calls {
            let key = call.item_key();
            let is_destructive = state.catalogue.find(&key).is_some_and(Item::is_destructive);
            if is_destructive && !state.confirmed.contains(&key) && !tools.contains(&key) {
                tools.push(key);
            }
        }
        if tools.is_empty() {
            return true;
        }
        let names: Vec<&str> = tools.iter().map(|key| key.id.as_str()).collect();
        let names = names.join(", ");
        self.out.open(destructive_question(
            &names,
            Work::Agreed(server, tools, again().into()),
        ));
        false
    }

    fn toggle_pin(&mut self, item: &ItemRef) {
        if self.context.bench.runs.toggle_pin(item) {
            self.out
                .say("pinned: its latest call runs again after each restart");
        } else {
            self.out.say("unpinned");
        }
    }

    fn answer(&mut self, id: QuestionId, answer: Option<JsonBuf>) {
        let bench = &mut self.context.bench;
        if answer.is_some() {
            self.answering = bench.question(id).and_then(|(_, question)| question.call);
        }
        bench.answer(id, answer);
    }
}

fn destructive_question(name: &str, agreed: Work) -> Opening {
    let question = vec![
        span(name, theme().bad.bold()),
        plain(" says that it may destroy something. Call it?"),
    ];
    Opening::Confirm {
        title: "Destructive tool".into(),
        text: Source::lines([question.into()]),
        yes: Message::Work(agreed).into(),
    }
}
