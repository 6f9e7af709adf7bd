//! A selected row in a window that follows it.

use std::ops::Range;

use crate::tui::keys::Action;

#[derive(Clone, Copy, Debug, Default)]
pub struct Selection {
    pub index: usize,
    top: usize,
    height: usize,
}

impl Selection {
    /// How many rows a moving action goes, in a window of this height. None for any other action.
    pub fn distance(action: Action, height: usize) -> Option<isize> {
        let page = height.saturating_sub(1).max(1) as isize;
        Some(match action {
            Action::Up | Action::PreviousEntry => -1,
            Action::Down | Action::NextEntry => 1,
            Action::PageUp | Action::ResultUp => -page,
            Action::PageDown | Action::ResultDown => page,
            Action::Top => isize::MIN,
            Action::Bottom => isize::MAX,
            _ => return None,
        })
    }

    /// False if the action is no move.
    pub fn act(&mut self, action: Action, rows: usize) -> bool {
        Self::distance(action, self.height)
            .map(|distance| {
                self.index = self
                    .index
                    .saturating_add_signed(distance)
                    .min(rows.saturating_sub(1))
            })
            .is_some()
    }

    /// The wheel moves the selection a row at a time.
    pub fn scroll(&mut self, distance: isize, rows: usize) {
        self.act(
            if distance < 0 {
                Action::Up
            } else {
                Action::Down
            },
            rows,
        );
    }

    pub fn fit(&mut self, rows: usize, height: usize) {
        self.height = height;
        self.index = self.index.min(rows.saturating_sub(1));
        self.top = self
            .top
            .max((self.index + 1).saturating_sub(height.max(1)))
            .min(self.index)
            .min(rows.saturating_sub(height));
    }

    pub fn in_view(&self, rows: usize) -> Range<usize> {
        self.top.min(rows)..rows.min(self.top + self.height)
    }

    /// Selects the row on this line of the window. False if there is none.
    pub fn click(&mut self, line: usize, rows: usize) -> bool {
        self.in_view(rows)
            .nth(line)
            .map(|index| self.index = index)
            .is_some()
    }
}
