//! The real loop, on a screen in memory and a server that gives one answer to every call.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use crossterm::event::{Event as InputEvent, KeyEvent};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui_image::picker::Picker;
use serde_json::json;
use tokio::runtime::{Builder, Runtime};

use crate::args::TargetArgs;
use crate::client::{Command, Event, Listing, Options, Status};
use crate::config::Server;
use crate::json::{self, Encode, Json, JsonBuf, Object};
use crate::protocol::{Item, ListKind, Revision, ServerInfo, message};
use crate::store::Folders;
use crate::traffic::{Channel, Entry, Secrets};
use crate::transport::{Remote, TransportKind};
use crate::tui::app::App;
use crate::tui::context::{Context, Setup};
use crate::tui::jobs::Jobs;
use crate::tui::keys::{Key, Keymap};
use crate::tui::message::{Effect, Job, Reply};
use crate::tui::run::{Input, Loop, Screen, Services};
use crate::tui::widgets::viewer::Graphics;
use crate::workbench::{Instruction, Report};

struct Memory {
    terminal: Terminal<TestBackend>,
    inputs: VecDeque<Input>,
}

impl Screen for Memory {
    type Backend = TestBackend;

    fn take(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn give_back(&mut self) {}

    fn terminal(&mut self) -> Option<&mut Terminal<TestBackend>> {
        Some(&mut self.terminal)
    }

    async fn next_input(&mut self) -> io::Result<Input> {
        match self.inputs.pop_front() {
            Some(input) => Ok(input),
            None => std::future::pending().await,
        }
    }

    fn copy(&mut self, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn ask_for_graphics(&mut self) -> io::Result<()> {
        self.inputs
            .push_back(Input::Graphics(Graphics(Picker::halfblocks())));
        Ok(())
    }
}

/// Answers calls and prepares documents. Every other effect is only noted, so no key touches a
/// file.
#[derive(Default)]
struct Script {
    answer: JsonBuf,
    /// What the server prints before each answer.
    stderr: &'static str,
    /// In microseconds, so that pictures do not depend on the clock.
    time: u64,
    replies: VecDeque<Reply>,
    noted: Vec<Effect>,
}

impl Script {
    fn report(&mut self, event: Event) {
        self.replies
            .push_back(Reply::Report(Report::Event(0, event)));
    }

    fn log(&mut self, channel: Channel, bytes: Bytes) {
        self.time += 3000;
        self.report(Event::Traffic(
            vec![Entry::at(self.time, 0, channel, bytes)].into(),
        ));
    }
}

impl Services for Script {
    fn start(&mut self, effect: Effect) {
        match effect {
            Effect::Instruct(Instruction::Send(0, Command::Call(id, call))) => {
                let answer = self.answer.clone();
                self.log(
                    Channel::Sent,
                    message::request(id, &call.method, &call.params)
                        .bytes()
                        .clone(),
                );
                for line in self.stderr.lines() {
                    self.log(Channel::Stderr, line.into());
                }
                self.log(
                    Channel::Received,
                    message::response(id, &Ok(answer.clone())).bytes().clone(),
                );
                self.report(Event::Finished(id, Ok(answer), Duration::from_millis(3)));
            }
            Effect::Prepare(viewer, ticket, preparation) => {
                let blocks = preparation.blocks(&Secrets::default());
                self.replies
                    .push_back(Reply::Prepared(viewer, ticket, blocks));
            }
            Effect::Start(job @ (Job::LoadProfiles | Job::Appraise(..) | Job::Count(..))) => {
                let jobs = Jobs {
                    folders: no_folders(),
                    calls_file: Default::default(),
                    browser: None,
                    secrets: Secrets::default(),
                };
                self.replies.extend(jobs.run(job));
            }
            other => self.noted.push(other),
        }
    }

    async fn next_reply(&mut self) -> Reply {
        match self.replies.pop_front() {
            Some(reply) => reply,
            None => std::future::pending().await,
        }
    }

    fn waiting_reply(&mut self) -> Option<Reply> {
        self.replies.pop_front()
    }
}

fn no_folders() -> Folders {
    Folders {
        config: "no-such-folder".into(),
        state: "no-such-folder".into(),
    }
}

pub fn built_in(id: &str) -> std::sync::Arc<crate::hosts::Profile> {
    crate::config::profiles::load(&no_folders(), id).unwrap()
}

pub struct Rig {
    runtime: Runtime,
    running: Loop<Memory, Script>,
}

impl Rig {
    pub fn new((width, height): (u16, u16), catalog: JsonBuf, answer: JsonBuf) -> Self {
        let folders = Folders {
            config: "/dev/null".into(),
            state: "/dev/null".into(),
        };
        let setup = Setup {
            options: Options::new(folders),
            target: TargetArgs::default(),
            keeps_history: false,
            calls_file: "calls.json".into(),
            is_for_recordings: false,
        };
        let mut app = App::new(Context::new(setup, Keymap::default(), Secrets::default()));
        app.connect(Server::unnamed(
            Remote::parse("https://mcp.example/").unwrap().into(),
        ));
        let screen = Memory {
            terminal: Terminal::new(TestBackend::new(width, height)).unwrap(),
            inputs: VecDeque::new(),
        };
        let mut script = Script {
            answer,
            ..Script::default()
        };
        let info = ServerInfo {
            revision: Revision::Nov2025,
            result: catalog.clone(),
        };
        script.report(Event::Status(Status::Ready(info, TransportKind::Http)));
        for kind in ListKind::all() {
            let items = Item::of_page(kind, &catalog, catalog.get(kind.field())).collect();
            script.report(Event::Listed(
                kind,
                Ok(Listing {
                    items,
                    ..Listing::default()
                }),
            ));
        }
        let runtime = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        let running = runtime.block_on(async { Loop::new(app, screen, script) });
        let mut rig = Self { runtime, running };
        rig.settle();
        rig
    }

    pub fn demo(size: (u16, u16)) -> Self {
        let demo = Json::checked(include_bytes!("../../../assets/demo.json"));
        let catalog = Object::copy(demo, &[]).with("serverInfo", json!({"name": "demo"}));
        let answer = json!({"content": [{"type": "text", "text": r#"{"sum":42,"terms":[2,40]}"#}]});
        Self::new(
            size,
            json::compact(catalog.to_json().view()),
            answer.to_json(),
        )
    }

    pub fn answer_with(&mut self, answer: JsonBuf) {
        self.running.services.answer = answer;
    }

    pub fn print_during_calls(&mut self, stderr: &'static str) {
        self.running.services.stderr = stderr;
    }

    pub fn reply(&mut self, reply: Reply) {
        self.running.services.replies.push_back(reply);
        self.settle();
    }

    pub fn hear(&mut self, event: Event) {
        self.running.services.report(event);
        self.settle();
    }

    pub fn log(&mut self, channel: Channel, bytes: impl Into<Bytes>) {
        self.running.services.log(channel, bytes.into());
        self.settle();
    }

    pub fn give(&mut self, event: InputEvent) {
        if let InputEvent::Resize(width, height) = event {
            self.running
                .screen
                .terminal
                .backend_mut()
                .resize(width, height);
        }
        self.running
            .screen
            .inputs
            .push_back(Input::Events(vec![event]));
        self.settle();
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            self.give(key_event(key));
        }
        self
    }

    pub fn write(&mut self, text: &str) -> &mut Self {
        self.give(InputEvent::Paste(text.into()));
        self
    }

    /// Turns the loop until nothing waits, and all that has happened is drawn.
    fn settle(&mut self) {
        let running = &mut self.running;
        let has_work = |running: &Loop<Memory, Script>| {
            !running.screen.inputs.is_empty() || !running.services.replies.is_empty()
        };
        self.runtime.block_on(async {
            while has_work(running) || running.owes_a_draw() {
                running.turn().await.unwrap();
            }
        });
    }

    /// The effects that the script did not carry out, since this was last asked.
    pub fn effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.running.services.noted)
    }

    pub fn buffer(&self) -> &Buffer {
        self.running.screen.terminal.backend().buffer()
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        let picture = self.picture();
        assert!(picture.contains(text), "no {text:?} in\n{picture}");
        self
    }

    #[track_caller]
    pub fn miss(&mut self, text: &str) -> &mut Self {
        let picture = self.picture();
        assert!(!picture.contains(text), "{text:?} in\n{picture}");
        self
    }

    /// How many lines have this text.
    pub fn count(&self, text: &str) -> usize {
        self.picture()
            .lines()
            .filter(|line| line.contains(text))
            .count()
    }

    /// Lets time pass with no input.
    pub fn wait(&mut self, time: Duration) -> &mut Self {
        let running = &mut self.running;
        self.runtime.block_on(async {
            let turning = async {
                loop {
                    running.turn().await.unwrap();
                }
            };
            let _ = tokio::time::timeout(time, turning).await;
        });
        self
    }

    pub fn picture(&self) -> String {
        self.running.screen.terminal.backend().to_string()
    }
}

pub fn key_event(name: &str) -> InputEvent {
    let Key { code, modifiers } = name.parse().unwrap();
    InputEvent::Key(KeyEvent::new(code, modifiers))
}
