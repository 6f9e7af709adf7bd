//! What a viewer is asked to show.

use std::sync::Arc;

use bytes::Bytes;
use ratatui::text::Line;

use super::block::Link;
use crate::hosts::{Called, Profile};
use crate::json::{Json, JsonBuf};
use crate::render::theme;
use crate::traffic::Entry;
use crate::tui::widgets::{quiet, span};

/// Anything larger is prepared off the screen's thread.
pub(super) const QUICK: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// Lines that are styled, inert and masked already.
    Lines(Vec<Line<'static>>, Option<Link>),
    /// A description, which may or may not be Markdown.
    Prose(String),
    /// The parameters that a schema describes.
    Parameters(JsonBuf),
    /// An object, with its strings whole.
    Record(JsonBuf),
    /// What a server logged and printed.
    Printed(Vec<Entry>),
    /// A tree if the bytes are JSON, else text with its ANSI colours.
    Data(Bytes),
    Exact(Bytes),
    /// An array of objects, as a table however few they are.
    Rows(Bytes),
    /// JSON values, one to a line. Several are shown as an array.
    Values(Bytes),
    /// A result's blocks, with the schema that its structured content should fit.
    Result(JsonBuf, JsonBuf),
    /// What a client gives its model of a result.
    Delivered(Arc<Profile>, Box<Called>),
    /// An error's message and its data.
    Failure(String, JsonBuf),
    /// How the second value differs from the first.
    Difference(JsonBuf, JsonBuf),
    Stack(Vec<Source>),
}

impl Default for Source {
    fn default() -> Self {
        Self::lines([])
    }
}

impl Source {
    pub fn lines(lines: impl IntoIterator<Item = Line<'static>>) -> Self {
        Self::Lines(lines.into_iter().collect(), None)
    }

    /// A line that explains, in a quiet style.
    pub fn remark(text: &str) -> Self {
        Self::lines([quiet(text).into()])
    }

    pub fn heading(text: &str) -> Self {
        Self::lines([Line::default(), span(text, theme().accent.bold()).into()])
    }

    /// A line that sets off what follows.
    pub fn rule(text: &str) -> Self {
        Self::remark(&format!("── {text}"))
    }

    pub fn json(json: Json<'_>) -> Self {
        Self::Data(json.to_buf().bytes().clone())
    }

    pub(super) fn is_quick(&self) -> bool {
        match self {
            Self::Lines(..) => true,
            Self::Delivered(..) => false,
            Self::Prose(text) => text.len() < QUICK,
            Self::Parameters(json) | Self::Record(json) => json.bytes().len() < QUICK,
            Self::Printed(entries) => {
                entries.iter().map(|entry| entry.bytes.len()).sum::<usize>() < QUICK
            }
            Self::Failure(text, data) => text.len() + data.bytes().len() < QUICK,
            Self::Data(bytes) | Self::Exact(bytes) | Self::Values(bytes) | Self::Rows(bytes) => {
                bytes.len() < QUICK
            }
            // A type or a name may call for a grammar, and loading those takes a while.
            Self::Result(result, _) => {
                result.bytes().len() < QUICK
                    && !result.view().mentions("\"mimeType\"")
                    && !result.view().mentions("\"uri\"")
            }
            Self::Difference(before, after) => {
                before.bytes().len() + after.bytes().len() < QUICK / 8
            }
            Self::Stack(sources) => sources.iter().all(Self::is_quick),
        }
    }

    pub(super) fn has_image(&self) -> bool {
        match self {
            Self::Result(result, _) => {
                result.view().mentions("\"image/") || result.view().mentions("\"image\\/")
            }
            Self::Stack(sources) => sources.iter().any(Self::has_image),
            _ => false,
        }
    }
}
