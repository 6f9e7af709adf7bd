//! The application: who gets a key, and in what order the panes and overlays are brought up to date
//! and drawn.

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use super::context::Context;
use super::keys::{Action, Key, Scope};
use super::message::{Effect, FormAt, Outbox, ViewerAt};
use super::overlays::{self, Opened, Overlays, Scene};
use super::panes::Panes;
use super::panes::footer::{self, Toast};
use super::paste::Receiver;
use super::widgets::form::FormEditor;
use super::widgets::viewer::{Link, Viewer};
use crate::client::{CallId, Command, Status};
use crate::traffic::has_mask;
use crate::transport::Target;

/// How many lines a turn of the wheel scrolls.
const WHEEL: isize = 3;

pub struct App {
    pub(super) context: Context,
    pub(super) panes: Panes,
    pub(super) overlays: Overlays,
    pub(super) out: Outbox,
    pub(super) toast: Option<Toast>,
    /// The last key answered a question of this call, so its next one is expected.
    pub(super) answering: Option<CallId>,
    /// The last key was Ctrl+C with nothing to cancel.
    may_quit: bool,
}

impl App {
    pub fn new(context: Context) -> Self {
        Self {
            context,
            panes: Panes::default(),
            overlays: Overlays::default(),
            out: Outbox::default(),
            toast: None,
            answering: None,
            may_quit: false,
        }
    }

    /// What the loop should do, since this was last asked.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        let instructions = self.context.bench.take_instructions().into_iter();
        instructions
            .map(Effect::Instruct)
            .chain(self.out.effects.drain(..))
            .collect()
    }

    pub fn on_input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key.into()),
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            _ => {}
        }
        self.update();
    }

    /// What the next key goes to.
    pub fn receiver(&self) -> Receiver {
        let scopes = self.scopes();
        let form = self.active_form();
        let is_in_lines =
            scopes.contains(&Scope::Form) && form.is_some_and(|(_, form)| form.takes_lines());
        if is_in_lines || self.overlays.takes_lines() {
            Receiver::Lines
        } else if scopes.contains(&Scope::Text) {
            Receiver::Line
        } else {
            Receiver::Commands
        }
    }

    fn on_key(&mut self, key: Key) {
        let scopes = self.scopes();
        let is_text = scopes.contains(&Scope::Text) && key.printed().is_some();
        let action = if is_text {
            None
        } else {
            self.context.keymap.action(scopes, key)
        };
        self.toast = None;
        self.answering = None;
        self.may_quit &= action == Some(Action::Cancel);
        if scopes.contains(&Scope::Form)
            && self
                .active_form_mut()
                .is_some_and(|form| form.move_within_text(key))
        {
            return;
        }
        match action {
            Some(action) => self.perform(action),
            None if self.overlays.is_empty() => self.panes.press(key, &self.context, &mut self.out),
            None => self.overlays.press(key, &self.context, &mut self.out),
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let Self {
            context,
            panes,
            overlays,
            out,
            ..
        } = self;
        let position = Position::new(mouse.column, mouse.row);
        let distance = match mouse.kind {
            MouseEventKind::ScrollUp => -WHEEL,
            MouseEventKind::ScrollDown => WHEEL,
            MouseEventKind::Down(MouseButton::Left) if overlays.is_empty() => {
                return panes.click(position, context);
            }
            MouseEventKind::Down(MouseButton::Left) => {
                return overlays.click(position, context, out);
            }
            MouseEventKind::Drag(MouseButton::Left) => return panes.drag(position),
            MouseEventKind::Up(MouseButton::Left) => return panes.let_go(out),
            _ => return,
        };
        if overlays.is_empty() {
            panes.scroll(position, distance, context, out);
        } else {
            overlays.scroll(distance);
        }
    }

    /// Gives an action to the first that takes it: the top overlay, the application, a new overlay,
    /// or the panes.
    pub(super) fn perform(&mut self, action: Action) {
        if matches!(action, Action::Cancel | Action::Back) && self.stop_filter() {
            return;
        }
        if action == Action::Paste {
            return self.paste_copied();
        }
        if self.overlays.act(action, &self.context, &mut self.out) {
            return;
        }
        if let Some(reason) = self.panes.obstacle(action, &self.context) {
            return self.out.say(reason);
        }
        match action {
            Action::Quit => self.out.effects.push(Effect::Quit),
            Action::Reveal => self.context.revealed = !self.context.revealed,
            Action::NextClient => self.context.viewpoint.step(&mut self.out),
            Action::Cancel => self.cancel(),
            Action::Answer => self.overlays.turn_to_waiting(&mut self.out),
            Action::Editor => self.edit_outside(),
            Action::OpenFile => self.open_file(),
            _ => match overlays::opener(action) {
                Some(open) => self.open(open(&self.scene())),
                None => self.panes.act(action, &self.context, &mut self.out),
            },
        }
    }

    pub(super) fn open(&mut self, opened: Opened) {
        match opened {
            Ok(overlay) => self.overlays.open(overlay, &mut self.out),
            Err(reason) => self.out.say(reason),
        }
    }

    /// Stops the jq filter that is awaited in view. False if there is none.
    fn stop_filter(&mut self) -> bool {
        let is_awaited = self.scopes().contains(&Scope::Viewer)
            && self.active_viewer_mut().is_some_and(Viewer::give_up_filter);
        if is_awaited {
            self.out.effects.push(Effect::StopFilter);
            self.out.say("the filter is stopped");
        }
        is_awaited
    }

    fn cancel(&mut self) {
        let pointed_at = match self.active_viewer().and_then(|(_, viewer)| viewer.link()) {
            Some(Link::Call(id)) => Some(id),
            _ => None,
        };
        if self.context.bench.cancel(pointed_at) {
            return;
        }
        if self.may_quit {
            return self.out.effects.push(Effect::Quit);
        }
        self.may_quit = true;
        if let Some(server) = self.context.server()
            && !server.is_recorded
            && matches!(server.status, Status::Connecting)
        {
            self.context.bench.command(server.id, Command::Disconnect);
        }
        self.out
            .say(format!("{} again quits", self.context.key(Action::Cancel)));
    }

    fn edit_outside(&mut self) {
        let Some((at, form)) = self.active_form() else {
            return;
        };
        match form.as_text() {
            Ok(text) => self.out.effects.push(Effect::Edit(at, text)),
            Err(problem) => self.out.warn(problem),
        }
    }

    /// Opens the file that the cursor's line names, or else the one at which the shown call failed.
    fn open_file(&mut self) {
        let is_pointing = self.scopes().contains(&Scope::Viewer) || self.panes.focus().is_of_log();
        let viewer = if is_pointing {
            self.active_viewer()
        } else {
            None
        };
        let pointed_at = viewer.and_then(|(_, viewer)| viewer.file_line());
        let Some(mut place) = pointed_at.or_else(|| self.panes.fault_at(&self.context)) else {
            return self.out.say("no file and line are named here");
        };
        let target = self
            .context
            .server()
            .map(|it| it.server.target.clone().unshared());
        if let Some(Target::Command(launch)) = target {
            place.path = launch.folder().join(place.path);
        }
        self.out.effects.push(Effect::OpenFile(place));
    }

    fn paste(&mut self, text: &str) {
        if self.overlays.is_empty() {
            self.panes.paste(text, &self.context, &mut self.out);
        } else {
            self.overlays.paste(text, &self.context, &mut self.out);
        }
    }

    fn paste_copied(&mut self) {
        match self.context.copied.clone() {
            Some(text) if has_mask(&text) => {
                let key = self.context.key(Action::Reveal);
                self.out.warn(format!(
                    "that was copied with a secret masked; {key} reveals it, then copy it again"
                ));
            }
            Some(text) => self.paste(&String::from_utf8_lossy(&text)),
            None => self.out.say("nothing has been copied here yet"),
        }
    }

    /// The scopes of the keys that apply now.
    fn scopes(&self) -> &'static [Scope] {
        self.overlays.scopes().unwrap_or(self.panes.scopes())
    }

    pub(super) fn scene(&self) -> Scene<'_> {
        Scene {
            context: &self.context,
            panes: &self.panes,
            focus: if self.overlays.is_empty() {
                Some(self.panes.focus())
            } else {
                None
            },
            scopes: self.scopes(),
            form: self.active_form(),
            viewer: self.active_viewer(),
        }
    }

    /// The form that has the keys, or had them before a menu or a prompt opened over it.
    fn active_form(&self) -> Option<(FormAt, &FormEditor)> {
        self.overlays
            .top_form()
            .or_else(|| self.panes.form.current())
    }

    fn active_form_mut(&mut self) -> Option<&mut FormEditor> {
        let (at, _) = self.active_form()?;
        self.form_mut(&at)
    }

    pub(super) fn form_mut(&mut self, at: &FormAt) -> Option<&mut FormEditor> {
        match at {
            FormAt::Item(item) => self.panes.form.editor_mut(item),
            FormAt::Overlay(id) => self.overlays.body_mut(*id)?.form_mut(),
        }
    }

    /// The viewer that has the keys, or had them before a menu or a prompt opened over it.
    fn active_viewer(&self) -> Option<(ViewerAt, &Viewer)> {
        self.overlays.top_viewer().or_else(|| self.panes.viewer())
    }

    pub(super) fn active_viewer_mut(&mut self) -> Option<&mut Viewer> {
        let (at, _) = self.active_viewer()?;
        self.viewer_mut(at)
    }

    pub(super) fn viewer_mut(&mut self, at: ViewerAt) -> Option<&mut Viewer> {
        match at {
            ViewerAt::Result(_) | ViewerAt::Output | ViewerAt::Shape => {
                self.panes.result.viewer_mut(at)
            }
            ViewerAt::Frame => Some(&mut self.panes.log.frame),
            ViewerAt::Overlay(id) => self.overlays.body_mut(id)?.viewer_mut(),
        }
    }

    /// Whether there is work to do between events, by [`App::work`].
    pub fn is_busy(&self) -> bool {
        self.panes.log.is_searching(&self.context)
    }

    pub fn work(&mut self) {
        self.panes.log.search_on(&self.context);
    }

    /// Gets ready to be drawn on a screen of this size. Only what is in view is brought up to date.
    pub fn settle(&mut self, screen: Rect) {
        self.toast
            .take_if(|toast| toast.leaves_at <= Instant::now());
        let Self {
            context,
            panes,
            overlays,
            out,
            ..
        } = self;
        panes.refresh(overlays.is_empty(), context, out);
        panes.layout(screen, context);
        panes.prepare(screen, context, out);
        overlays.refresh(panes.areas(), context);
        overlays.layout(panes.areas(), context);
        overlays.prepare(context, out);
        // A dialog is as high as its text, which is known only now.
        overlays.layout(panes.areas(), context);
        self.ask_for_figures();
        self.update();
    }

    /// Starts the jobs behind the marks and token figures that are in view.
    fn ask_for_figures(&mut self) {
        let Context {
            bench,
            viewpoint,
            current,
            ..
        } = &mut self.context;
        let Some(server) = current.and_then(|id| bench.server(id)) else {
            return;
        };
        if viewpoint.client.is_some() || self.panes.shows_costs() {
            viewpoint.appraise(server, &mut self.out);
        }
        if let Some(run) = self
            .panes
            .result
            .settled()
            .and_then(|id| bench.runs.get(id))
        {
            viewpoint.count(run, server, &mut self.out);
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>) {
        let Self {
            context,
            panes,
            overlays,
            ..
        } = self;
        let scopes = self.scopes();
        panes.draw(frame, overlays.cover(), context);
        panes.draw_status(
            frame,
            overlays.waiting_count(),
            scopes.contains(&Scope::Text),
            context,
        );
        let area = panes.areas().footer;
        match &self.toast {
            Some(toast) => toast.draw(frame, area, context),
            None => footer::draw_hints(frame, area, scopes, |action| self.hint(action), context),
        }
        overlays.draw(frame, context);
    }

    /// An action's word in the footer, if it earns a place there now.
    fn hint(&self, action: Action) -> Option<String> {
        if !self.overlays.is_empty() {
            return self.overlays.hint(action, &self.context).map(str::to_owned);
        }
        if action == Action::Answer && self.overlays.waiting_count() == 0 {
            return None;
        }
        self.panes.hint(action, &self.context)
    }
}
