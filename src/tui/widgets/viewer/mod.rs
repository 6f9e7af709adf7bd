//! The one viewer of results, resources, prompts, frames and pages.

mod block;
pub mod clients;
mod cursor;
mod document;
mod draw;
mod filter;
mod grid;
mod listings;
mod prepare;
mod results;
mod source;
mod tables;
mod tree;
mod view;

use aho_corasick::AhoCorasick;
use bytes::Bytes;
use ratatui::layout::{Rect, Size};

pub use self::block::{Block, Link};
use self::document::Document;
use self::filter::Filtering;
use self::grid::Habit;
pub use self::grid::Rows;
pub use self::prepare::{Graphics, Preparation};
pub use self::source::Source;
use self::view::View;
use super::Selection;
use crate::json::{self};
use crate::tui::keys::Action;
use crate::tui::message::{Message, Opening, Outbox};

/// A larger document is searched on Enter, not at every key.
const MAX_LIVE_SEARCH: usize = 4 << 20;

#[derive(Default)]
pub struct Viewer {
    source: Source,
    /// The bytes behind the source, for the raw view and for jq.
    pub bytes: Option<Bytes>,
    pub is_raw: bool,
    /// Lists of like objects are trees, and not tables.
    shows_trees: bool,
    habit: Option<Habit>,
    /// A jq filter and its outputs, shown in place of the source.
    filtered: Option<(String, Source)>,
    filtering: Option<Filtering>,
    /// What the filter runs on.
    jq_input: Option<Bytes>,
    document: Option<Document>,
    view: View,
    search: Option<(String, AhoCorasick)>,
}

impl Viewer {
    pub fn new(source: Source) -> Self {
        Self {
            source,
            ..Self::default()
        }
    }

    /// Begins on this row of its last block, or with `usize::MAX` at its end.
    pub fn at_row(mut self, row: usize) -> Self {
        self.view.cursor = view::Place::start_of(usize::MAX, row);
        self
    }

    /// Shows something else, from the same place.
    pub fn replace(&mut self, source: Source) {
        self.source = source;
        self.document = None;
    }

    /// Takes over the ways of looking that the user chose for another viewer.
    pub fn imitate(&mut self, other: &Self) {
        self.is_raw = other.is_raw;
        self.view.wraps_strings = other.view.wraps_strings;
        self.search.clone_from(&other.search);
    }

    /// Frees the prepared blocks of a viewer that has gone out of sight.
    pub fn release(&mut self) {
        self.document = None;
    }

    fn blocks(&self) -> Option<&[Block]> {
        Some(self.document.as_ref()?.blocks.as_slice()).filter(|blocks| !blocks.is_empty())
    }

    pub fn is_preparing(&self) -> bool {
        self.document
            .as_ref()
            .is_none_or(|document| document.awaited.is_some())
    }

    /// Runs `change` on the view, if the blocks are ready.
    fn look<T>(&mut self, change: impl FnOnce(&mut View, &[Block]) -> T) -> Option<T> {
        let blocks = &self
            .document
            .as_ref()
            .filter(|document| !document.blocks.is_empty())?
            .blocks;
        self.view.settle(blocks);
        let outcome = change(&mut self.view, blocks);
        self.view.settle(blocks);
        Some(outcome)
    }

    /// This changes geometry, and nothing else.
    pub fn layout(&mut self, area: Rect) {
        self.view.size = Size::new(area.width.saturating_sub(1), area.height);
        self.settle();
    }

    fn settle(&mut self) {
        self.fit_tables();
        self.look(|_, _| {});
    }

    /// False if the action is not the viewer's.
    pub fn act(&mut self, action: Action, out: &mut Outbox) -> bool {
        if let Some(distance) = Selection::distance(action, self.view.size.height.into()) {
            if matches!(
                action,
                Action::Up | Action::Down | Action::Top | Action::Bottom
            ) {
                self.look(|view, blocks| view.cursor = view.moved(blocks, view.cursor, distance));
            } else {
                self.scroll(distance);
            }
            return true;
        }
        match action {
            _ if self.act_in_table(action, out) => {}
            Action::Follow => self.follow(out),
            Action::Copy => out.messages.extend(self.selected().map(Message::Copy)),
            Action::CopyPath => out
                .messages
                .extend(self.path().map(|path| Message::Copy(path.into()))),
            Action::Fold | Action::FoldOrParent | Action::Unfold => self.fold(action),
            Action::FoldAll | Action::UnfoldAll => self.view.fold_all(action == Action::FoldAll),
            Action::NextMatch | Action::PreviousMatch => {
                self.find(action == Action::NextMatch, false);
            }
            Action::Wrap => self.view.wraps_strings = !self.view.wraps_strings,
            Action::Table => {
                self.shows_trees = !self.shows_trees;
                let filtered = self.filtered.take();
                self.show_filtered(filtered);
            }
            Action::Raw => {
                self.is_raw = !self.is_raw;
                self.show_filtered(None);
            }
            _ => return false,
        }
        true
    }

    /// Follows the link at the cursor, or opens the string there, or else folds.
    fn follow(&mut self, out: &mut Outbox) {
        if let Some(link) = self.link() {
            out.send(Message::Follow(link));
        } else if let Some(text) = self.value().and_then(|value| value.view().as_string()) {
            out.open(Opening::Page(
                self.path().unwrap_or_default(),
                Source::Data(text.into()),
            ));
        } else {
            self.fold(Action::Fold);
        }
    }

    pub fn scroll(&mut self, distance: isize) {
        self.look(|view, blocks| view.scroll(blocks, distance));
    }

    pub fn click(&mut self, line: u16) {
        self.look(|view, blocks| view.cursor = view.moved(blocks, view.top, line as isize));
    }

    fn fold(&mut self, action: Action) {
        self.look(|view, blocks| {
            let block = view.cursor.block;
            let outline = blocks[block].outline()?;
            let row = outline.opening_row(view.cursor.row);
            let opens = outline.closing_row(row).is_some();
            let is_folded = view.is_folded(blocks, block, row);
            if action == Action::FoldOrParent && (is_folded || !opens) {
                view.cursor.row = outline.ancestors(row).nth(1)?;
            } else if opens {
                view.set_folded(blocks, (block, row), action != Action::Unfold && !is_folded);
            }
            Some(())
        });
    }

    /// Marks the matches of `text` and goes to the nearest. False if it is known that there is
    /// none.
    pub fn search(&mut self, text: &str, is_final: bool) -> bool {
        if self.search.is_none() && self.filter_table(text) {
            return true;
        }
        let finder = if text.is_empty() {
            None
        } else {
            json::finder(text).ok()
        };
        self.search = finder.map(|finder| (text.to_owned(), finder));
        let size: usize = self
            .blocks()
            .unwrap_or_default()
            .iter()
            .map(|block| block.bytes.len())
            .sum();
        (!is_final && size > MAX_LIVE_SEARCH) || self.find(true, true)
    }

    fn find(&mut self, forward: bool, may_stay: bool) -> bool {
        let Some((_, finder)) = self.search.clone() else {
            return true;
        };
        self.look(|view, blocks| view.find(blocks, &finder, forward, may_stay))
            .unwrap_or(true)
    }

    pub fn step_back(&mut self) -> bool {
        if self.search.take().is_some() {
            return true;
        }
        if self.table_filter().is_some_and(|filter| !filter.is_empty()) {
            return self.filter_table("");
        }
        let has_filter = self.filtered.is_some();
        if has_filter {
            self.show_filtered(None);
        }
        has_filter
    }
}
