//! The loop: it feeds the application, has its effects carried out, and draws no more often than it
//! must.

use std::io;
use std::time::Duration;

use crossterm::event::Event as InputEvent;
use ratatui::backend::Backend;
use tokio::time::Instant;

use super::App;
use super::message::{Effect, Reply};
use super::paste::Burst;
use super::widgets::viewer::Graphics;
use crate::args::{Exit, Failure};
use crate::client::Event;
use crate::runtime;
use crate::transport::INTERRUPT;
use crate::workbench::Report;

const FRAME: Duration = Duration::from_millis(16);
const TICK: Duration = Duration::from_millis(100);
/// How long replies are taken in before the keyboard is looked at again.
const INTAKE: Duration = Duration::from_millis(3);
/// Past so many answers to one key, they share their frames.
const PROMPT_FRAMES: usize = 8;

pub enum Input {
    /// Events that arrived together.
    Events(Vec<InputEvent>),
    /// How the terminal draws images.
    Graphics(Graphics),
    /// The terminal's size has changed, or its contents are gone.
    Redraw,
    /// A signal to end, by its number.
    Signal(u8),
}

/// What the loop draws on and reads from.
pub trait Screen {
    type Backend: Backend;

    /// Takes the terminal over, at the start and after an editor has had it.
    fn take(&mut self) -> io::Result<()>;
    fn give_back(&mut self);
    /// None while it is given back.
    fn terminal(&mut self) -> Option<&mut ratatui::Terminal<Self::Backend>>;
    /// The wait can be interrupted without losing input.
    async fn next_input(&mut self) -> io::Result<Input>;
    fn copy(&mut self, bytes: &[u8]) -> io::Result<()>;
    /// The answer comes as an input.
    fn ask_for_graphics(&mut self) -> io::Result<()>;
}

/// What carries out the effects that are not the screen's own.
pub trait Services {
    fn start(&mut self, effect: Effect);
    /// The wait can be interrupted without losing a reply.
    async fn next_reply(&mut self) -> Reply;
    fn waiting_reply(&mut self) -> Option<Reply>;
}

pub struct Loop<S, O> {
    pub app: App,
    pub screen: S,
    pub services: O,
    /// When the screen should next be drawn, if anything has changed.
    draw_at: Option<Instant>,
    drawn_at: Instant,
    /// The answers that have been drawn at once since the last key.
    prompt_frames: usize,
    is_done: bool,
}

impl<S: Screen, O: Services> Loop<S, O> {
    pub fn new(app: App, screen: S, services: O) -> Self {
        Self {
            app,
            screen,
            services,
            draw_at: Some(Instant::now()),
            drawn_at: Instant::now(),
            prompt_frames: 0,
            is_done: false,
        }
    }

    /// Runs until the user quits or a signal comes.
    pub async fn run(&mut self) -> Result<(), Failure> {
        // The server is started first, so that it starts up while the terminal is set up.
        self.carry_out()?;
        self.screen.take()?;
        while !self.is_done {
            self.turn().await?;
        }
        Ok(())
    }

    /// Waits for the next thing to happen, and deals with it.
    pub async fn turn(&mut self) -> Result<(), Failure> {
        let draw_at = self.next_draw();
        tokio::select! {
            biased;
            input = self.screen.next_input() => self.on_input(input?)?,
            () = runtime::reach(draw_at) => self.draw()?,
            reply = self.services.next_reply() => self.take_in(reply)?,
            () = tokio::task::yield_now(), if self.app.is_busy() => {
                self.app.work();
                self.draw_by(self.drawn_at + FRAME);
            }
        }
        Ok(self.carry_out()?)
    }

    #[cfg(test)]
    pub fn owes_a_draw(&self) -> bool {
        self.draw_at.is_some()
    }

    fn next_draw(&mut self) -> Option<Instant> {
        self.screen.terminal()?;
        let tick = self
            .app
            .context
            .is_ticking()
            .then_some(self.drawn_at + TICK);
        let toast_leaves = self.app.toast.as_ref().map(|toast| toast.leaves_at);
        self.draw_at.or(tick).or(toast_leaves)
    }

    fn on_input(&mut self, input: Input) -> Result<(), Failure> {
        match input {
            Input::Events(events) => {
                let mut burst = Burst::new(events);
                // Once an editor has the terminal, the rest of the burst is not for us.
                while !self.is_done
                    && self.screen.terminal().is_some()
                    && let Some(event) = burst.next(self.app.receiver())
                {
                    self.app.on_input(event);
                    // A burst is drawn once, but each key must find the state that the one before
                    // has left.
                    if let Some(terminal) = self.screen.terminal() {
                        let size = terminal.size().map_err(|error| Exit::Local.with(error))?;
                        self.app.settle(size.into());
                    }
                    self.carry_out()?;
                }
            }
            Input::Graphics(graphics) => self.app.context.graphics = Some(graphics),
            Input::Redraw => {}
            // Ctrl+C in an editor reaches us too.
            Input::Signal(INTERRUPT) if self.screen.terminal().is_none() => {}
            Input::Signal(signal) => return Err(Exit::Signal(signal).with("")),
        }
        self.prompt_frames = 0;
        self.draw_by(Instant::now());
        Ok(())
    }

    fn take_in(&mut self, first: Reply) -> io::Result<()> {
        let began = Instant::now();
        let mut is_awaited = false;
        let mut next = Some(first);
        while let Some(reply) = next {
            is_awaited |= is_worth_a_frame(&reply);
            if let Reply::Edited(..) | Reply::FileClosed(_) = reply {
                self.screen.take()?;
            }
            self.app.on_reply(reply);
            if began.elapsed() >= INTAKE {
                // More is coming than can be drawn.
                self.draw_by(self.drawn_at + FRAME);
                return Ok(());
            }
            next = self.services.waiting_reply();
        }
        let next_frame = self.drawn_at + FRAME;
        let time = if !is_awaited {
            // An answer usually follows its traffic closely, and a moment's wait saves a frame.
            next_frame.max(Instant::now() + FRAME / 4)
        } else if self.prompt_frames < PROMPT_FRAMES {
            self.prompt_frames += 1;
            began
        } else {
            next_frame
        };
        self.draw_by(time);
        Ok(())
    }

    fn draw_by(&mut self, time: Instant) {
        self.draw_at = Some(self.draw_at.map_or(time, |planned| planned.min(time)));
    }

    fn draw(&mut self) -> Result<(), Failure> {
        if let Some(terminal) = self.screen.terminal() {
            // Settled for the very size that is drawn, in case the terminal has just been resized.
            let drawn = terminal.draw(|frame| {
                self.app.settle(frame.area());
                self.app.draw(frame);
            });
            drawn.map_err(|error| Exit::Local.with(error))?;
        }
        self.draw_at = None;
        self.drawn_at = Instant::now();
        Ok(())
    }

    fn carry_out(&mut self) -> io::Result<()> {
        for effect in self.app.take_effects() {
            match effect {
                Effect::Copy(bytes) => self.screen.copy(&bytes)?,
                Effect::QueryGraphics => self.screen.ask_for_graphics()?,
                Effect::Quit => self.is_done = true,
                Effect::Edit(..) | Effect::OpenFile(_) => {
                    self.screen.give_back();
                    self.services.start(effect);
                }
                _ => self.services.start(effect),
            }
        }
        Ok(())
    }
}

/// Whether the user is waiting for this, so that it should be drawn at once.
fn is_worth_a_frame(reply: &Reply) -> bool {
    match reply {
        Reply::Report(Report::Event(_, event)) => matches!(
            event,
            Event::Finished(..) | Event::Listed(..) | Event::Question(_)
        ),
        Reply::Report(Report::Findings(_)) => false,
        _ => true,
    }
}
