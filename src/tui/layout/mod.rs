//! Where each pane goes. Space follows content, unless the user has moved a border.

mod borders;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};

pub use self::borders::Border;
use self::borders::share_of;
use crate::protocol::{ListKind, PerKind};
use crate::store::layout::Layout as Chosen;

/// From this width on, form and result stand side by side.
const SIDE_BY_SIDE: u16 = 160;
/// A box with one line in it.
const LOWEST: u16 = 3;
const NARROWEST: u16 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pane {
    /// The active one of the server's lists.
    #[default]
    List,
    Form,
    Result,
    Log,
    Frame,
}

impl Pane {
    pub fn is_of_log(self) -> bool {
        matches!(self, Self::Log | Self::Frame)
    }
}

/// What the layout depends on, besides the size of the screen.
pub struct Wants {
    pub focus: Pane,
    pub zoomed: bool,
    /// The list that the form belongs to.
    pub active: ListKind,
    /// How many lines each list would like, from the top one down.
    pub lists: Vec<(ListKind, usize)>,
    /// The active list shows what a filter has matched, beside the names.
    pub is_filtered: bool,
    pub chosen: Chosen,
}

/// How high the form's box and the result's would like to be.
pub struct Heights {
    /// With the whole description.
    pub form: u16,
    /// With only the start of that.
    pub brief_form: u16,
    /// None while there is no result.
    pub result: Option<u16>,
}

/// A pane that is not shown has an empty area.
#[derive(Clone, Copy, Debug, Default)]
pub struct Areas {
    pub status: Rect,
    pub body: Rect,
    pub footer: Rect,
    pub lists: PerKind<Rect>,
    /// The lists share one box.
    pub is_tabbed: bool,
    pub form: Rect,
    pub result: Rect,
    pub log: Rect,
    pub frame: Rect,
    /// The form and the result together.
    work: Rect,
}

impl Areas {
    /// `heights` gets the width of the form.
    pub fn new(screen: Rect, wants: &Wants, heights: impl FnOnce(u16) -> Heights) -> Self {
        let [status, body, footer] =
            Layout::vertical([Length(1), Fill(1), Length(1)]).areas(screen);
        let is_tabbed = wants.zoomed || screen.width < 100 || screen.height < 30;
        let mut areas = Self {
            status,
            body,
            footer,
            is_tabbed,
            ..Self::default()
        };
        if wants.zoomed || screen.width < 80 || screen.height < 24 {
            areas.place_focused(wants, heights);
        } else {
            areas.place_all(wants, heights);
        }
        areas
    }

    fn place_focused(&mut self, wants: &Wants, heights: impl FnOnce(u16) -> Heights) {
        match wants.focus {
            Pane::List => self.lists[wants.active] = self.body,
            // What is sent from the form must be seen without leaving it.
            Pane::Form => self.stack(self.body, &heights(self.body.width), wants),
            Pane::Result => self.result = self.body,
            Pane::Log => self.log = self.body,
            Pane::Frame => self.frame = self.body,
        }
    }

    fn place_all(&mut self, wants: &Wants, heights: impl FnOnce(u16) -> Heights) {
        let lists_width = self.lists_width(wants);
        let work_width = self.body.width - lists_width;
        let form_width = match wants.chosen.form {
            _ if !self.is_side_by_side() => work_width,
            Some(share) => share_of(work_width, share, NARROWEST, NARROWEST),
            None => work_width / 9 * 4,
        };
        let heights = heights(form_width);
        let log_height = self.log_height(wants, &heights);
        let [top, bottom] = Layout::vertical([Fill(1), Length(log_height)]).areas(self.body);
        let [left, work] = Layout::horizontal([Length(lists_width), Fill(1)]).areas(top);
        if self.is_tabbed {
            self.lists[wants.active] = left;
            self.log = bottom;
        } else {
            let boxes = Layout::vertical(list_heights(left.height, wants)).split(left);
            for ((kind, _), area) in wants.lists.iter().zip(boxes.iter()) {
                self.lists[*kind] = *area;
            }
            [self.log, self.frame] = Layout::horizontal([Fill(3), Fill(2)]).areas(bottom);
        }
        self.work = work;
        if self.is_tabbed && wants.focus.is_of_log() {
            self.frame = work;
        } else if self.is_side_by_side() {
            [self.form, self.result] =
                Layout::horizontal([Length(form_width), Fill(1)]).areas(work);
        } else {
            self.stack(work, &heights, wants);
        }
    }

    pub fn is_side_by_side(&self) -> bool {
        self.body.width >= SIDE_BY_SIDE
    }

    fn lists_width(&self, wants: &Wants) -> u16 {
        let width = self.body.width;
        let usual = match wants.chosen.lists {
            Some(share) => share_of(width, share, NARROWEST, 3 * NARROWEST),
            None => (width / 4).clamp(26, 40),
        };
        if wants.is_filtered && wants.focus == Pane::List {
            usual.max((width / 5 * 3).min(80))
        } else {
            usual
        }
    }

    /// While the user is in the form or the result, the log gives way to them.
    fn log_height(&self, wants: &Wants, heights: &Heights) -> u16 {
        let room = self.body.height;
        let percent = |percent: u16| share_of(room, percent * 10, LOWEST, LOWEST);
        match (wants.chosen.log, wants.focus) {
            (_, focus) if wants.chosen.hides_log && !focus.is_of_log() => 0,
            (Some(share), _) => share_of(room, share, LOWEST, 3 * LOWEST),
            (None, Pane::Log | Pane::Frame) => percent(45),
            (None, Pane::List) => percent(28),
            (None, Pane::Form | Pane::Result) => {
                let result = heights.result.unwrap_or(0);
                let needed = if self.is_side_by_side() {
                    heights.brief_form.max(result)
                } else {
                    heights.brief_form.saturating_add(result)
                };
                room.saturating_sub(needed).clamp(percent(14), percent(28))
            }
        }
    }

    /// Puts the form above the result. Where both want more, the result gets the greater part.
    fn stack(&mut self, area: Rect, heights: &Heights, wants: &Wants) {
        let room = area.height;
        let is_read = wants.focus == Pane::Result;
        let form = match (heights.result, wants.chosen.form) {
            (Some(_), Some(share)) => share_of(room, share, LOWEST, LOWEST),
            (Some(result), None) => {
                let fair = share_of(room, if is_read { 750 } else { 540 }, LOWEST, LOWEST);
                let result = result.min(fair.max(room.saturating_sub(heights.brief_form)));
                heights.form.min(room.saturating_sub(result).max(LOWEST))
            }
            (None, _) if is_read => heights.form.min(room / 2),
            (None, _) if heights.form.saturating_add(LOWEST) > room => room,
            (None, _) => heights.form,
        };
        [self.form, self.result] = Layout::vertical([Length(form), Fill(1)]).areas(area);
    }

    pub fn list_at(&self, position: Position) -> Option<ListKind> {
        ListKind::all().find(|&kind| self.lists[kind].contains(position))
    }

    /// The pane at a position, if that is no list, and its area.
    pub fn pane_at(&self, position: Position) -> Option<(Pane, Rect)> {
        let panes = [
            (Pane::Form, self.form),
            (Pane::Result, self.result),
            (Pane::Log, self.log),
            (Pane::Frame, self.frame),
        ];
        panes.into_iter().find(|(_, area)| area.contains(position))
    }
}

/// The active list gets most of the height. One that the server does not offer is only its title,
/// and so is an extension's while the active list needs the room.
fn list_heights(total: u16, wants: &Wants) -> Vec<u16> {
    let count = wants.lists.len();
    let active = wants
        .lists
        .iter()
        .position(|(kind, _)| *kind == wants.active)
        .unwrap_or(0);
    let mut spare = usize::from(total).saturating_sub(wants.lists[active].1 + 2 * count);
    let mut others: Vec<usize> = (0..count).filter(|&at| at != active).collect();
    // From the shortest on, so that what one does not need goes to the next.
    others.sort_by_key(|&at| wants.lists[at].1);
    let mut heights = vec![0; count];
    for (done, &at) in others.iter().enumerate() {
        let (kind, wanted) = wants.lists[at];
        let least = if kind.is_extension() {
            0
        } else {
            usize::from(total) / 10
        };
        let fair = (spare / (others.len() - done)).max(least);
        let rows = wanted.min(fair);
        spare = spare.saturating_sub(rows);
        heights[at] = if rows == 0 { 1 } else { rows as u16 + 2 };
    }
    heights[active] = total.saturating_sub(heights.iter().sum());
    heights
}
