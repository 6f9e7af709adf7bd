//! Giving each pane its area, and what the user changes about that.

use ratatui::layout::{Position, Rect};

use super::Panes;
use crate::store::layout::Layout;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::layout::{Areas, Heights, Pane, Wants};
use crate::tui::message::{Job, Outbox};

/// How many columns a key moves an upright border.
const STEP: i16 = 2;

impl Panes {
    /// Whether the list is zoomed, so that it has a column of tokens.
    pub fn shows_costs(&self) -> bool {
        self.zoomed && self.focus() == Pane::List
    }

    /// This changes geometry, and nothing else.
    pub fn layout(&mut self, screen: Rect, context: &Context) {
        let wants = Wants {
            focus: self.focus,
            zoomed: self.zoomed,
            active: self.lists.active(context),
            lists: self.lists.wanted_heights(context),
            is_filtered: self.lists.is_filtered(context),
            chosen: self.chosen,
        };
        self.areas = Areas::new(screen, &wants, |width| self.heights(width, screen, context));
        self.lists.layout(&self.areas, context);
        let has_result = self.result.shown(context).is_some();
        self.form
            .layout(self.areas.form, self.focus, has_result, context);
        self.result.layout(self.areas.result, context);
        self.log.layout(&self.areas, context);
    }

    /// Has the viewers that are in sight make their blocks.
    pub fn prepare(&mut self, screen: Rect, context: &Context, out: &mut Outbox) {
        let height = self.result.wanted_height(screen.height, context);
        let item = self.form.draft().map(|draft| &draft.item);
        // Beside the form there is room for what its rows cut short.
        self.result
            .describe(item, self.areas.is_side_by_side(), context);
        self.result.prepare(context, out);
        if !self.areas.frame.is_empty() || self.focus.is_of_log() {
            self.log.prepare_frame(context, out);
        }
        // A result is as high as its blocks, which are known only now.
        if self.result.wanted_height(screen.height, context) == height {
            self.result.layout(self.areas.result, context);
        } else {
            self.layout(screen, context);
        }
    }

    fn heights(&self, form_width: u16, screen: Rect, context: &Context) -> Heights {
        if self.shows_connection(context) {
            let one_field = 3;
            return Heights {
                form: one_field,
                brief_form: one_field,
                result: Some(screen.height / 2),
            };
        }
        let [form, brief_form] = self.form.wanted_heights(form_width, context);
        Heights {
            form,
            brief_form,
            result: self.result.wanted_height(screen.height, context),
        }
    }

    /// False if the action does not arrange the screen.
    pub(super) fn arrange(&mut self, action: Action, out: &mut Outbox) -> bool {
        match action {
            Action::BorderLeft => self.nudge(-STEP, 0, out),
            Action::BorderRight => self.nudge(STEP, 0, out),
            Action::BorderUp => self.nudge(0, -1, out),
            Action::BorderDown => self.nudge(0, 1, out),
            Action::ResetBorders => {
                self.chosen = Layout {
                    shows_clock: self.chosen.shows_clock,
                    ..Layout::default()
                };
            }
            Action::HideLog => {
                self.chosen.hides_log = !self.chosen.hides_log;
                if self.chosen.hides_log && self.focus.is_of_log() {
                    self.focus = Pane::List;
                }
            }
            Action::Clock => self.chosen.shows_clock = !self.chosen.shows_clock,
            _ => return false,
        }
        out.start(Job::SaveLayout(self.chosen));
        true
    }

    fn nudge(&mut self, right: i16, down: i16, out: &mut Outbox) {
        if !self.areas.nudge(self.focus, right, down, &mut self.chosen) {
            out.say("there is no such border here");
        }
    }

    /// Moves the border on which the mouse's button went down, if it did on one.
    pub fn drag(&mut self, to: Position) {
        if let Some((border, _)) = self.grabbed {
            self.areas.drag(border, to, &mut self.chosen);
        }
    }

    pub fn let_go(&mut self, out: &mut Outbox) {
        if self
            .grabbed
            .take()
            .is_some_and(|(_, before)| before != self.chosen)
        {
            out.start(Job::SaveLayout(self.chosen));
        }
    }
}
