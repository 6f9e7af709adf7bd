//! What a viewer's cursor is on.

use bytes::Bytes;

use super::{Block, Link, Source, Viewer, view};
use crate::json::{self, JsonBuf, Kind, Outline};
use crate::text::FileLine;

impl Viewer {
    pub(super) fn block(&self) -> Option<&Block> {
        self.blocks()?.get(self.view.cursor.block)
    }

    pub fn link(&self) -> Option<Link> {
        self.block()?.link.clone()
    }

    /// The tree that the cursor is in.
    pub(super) fn tree(&self) -> Option<&Outline> {
        self.block()?
            .outline()
            .filter(|outline| self.view.cursor.row < outline.rows())
    }

    pub(super) fn path(&self) -> Option<String> {
        match self.grid() {
            Some(grid) => grid.path(self.view.cursor.row),
            None => Some(self.tree()?.path(self.view.cursor.row)),
        }
    }

    pub(super) fn value(&self) -> Option<JsonBuf> {
        match self.grid() {
            Some(grid) => Some(grid.cell(self.view.cursor.row)?.to_buf()),
            None => Some(self.tree()?.value(self.view.cursor.row)),
        }
    }

    /// A jq condition that holds of the data in view: that the value under the cursor is what it
    /// is, or else the filter.
    pub fn condition(&self) -> Option<String> {
        const MAX_VALUE: usize = 200;
        let filter = self.filter_text();
        if !filter.is_empty() {
            let Some((_, Source::Values(outputs))) = &self.filtered else {
                return None;
            };
            let only = JsonBuf::parse(outputs.clone())
                .ok()
                .filter(|only| only.bytes().len() <= MAX_VALUE);
            return Some(match only {
                Some(only) if !only.view().is_true() => {
                    format!("({filter}) == {}", json::compact(only.view()))
                }
                _ => filter.to_owned(),
            });
        }
        let (path, value) = self.path().zip(self.value())?;
        let is_plain = !matches!(value.view().kind(), Kind::Object | Kind::Array)
            && value.bytes().len() <= MAX_VALUE;
        let was_moved = self.view.cursor != view::Place::default();
        (is_plain && was_moved).then(|| format!("{path} == {value}"))
    }

    /// The value under the cursor, or else its whole block.
    pub(super) fn selected(&self) -> Option<Bytes> {
        let Some(value) = self.value() else {
            return self.file().map(|(_, bytes)| bytes);
        };
        Some(
            value
                .view()
                .as_string()
                .unwrap_or_else(|| json::pretty(value.view()))
                .into(),
        )
    }

    /// The block under the cursor, with a name to suggest for it. A caption stands for the block
    /// below it.
    pub fn file(&self) -> Option<(String, Bytes)> {
        let below = self.blocks()?.get(self.view.cursor.block..)?;
        let block = below
            .iter()
            .take(2)
            .find(|block| !block.bytes.is_empty())
            .or(below.first())?;
        Some((block.name.clone(), block.contents()))
    }

    /// The place in a source file that the cursor's line names.
    pub fn file_line(&self) -> Option<FileLine> {
        let line = self
            .block()?
            .line(self.view.cursor.row, false, view::MAX_WRAPPED);
        FileLine::named_in(&line.to_string())
    }

    pub fn whole_text(&self) -> String {
        self.blocks()
            .unwrap_or_default()
            .iter()
            .map(|block| String::from_utf8_lossy(&block.contents()).into_owned() + "\n")
            .collect()
    }

    pub fn has_tree(&self) -> bool {
        self.blocks()
            .unwrap_or_default()
            .iter()
            .any(|block| block.outline().is_some())
    }
}
