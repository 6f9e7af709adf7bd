//! A run of rows of one kind. Any row can be laid out without the others.

use std::io::Cursor;

use aho_corasick::AhoCorasick;
use bytes::Bytes;
use ratatui::layout::Size;
use ratatui::text::Line;
use ratatui_image::Resize;
use ratatui_image::picker::ProtocolType;
use ratatui_image::sliced::SlicedProtocol;

use super::grid::Grid;
use super::prepare::Preparer;
use super::tree;
use crate::client::CallId;
use crate::json::JsonBuf;
use crate::json::Outline;
use crate::render;
use crate::text;
use crate::traffic::Seq;
use crate::tui::widgets::{plain, quiet, split};
use crate::workbench::ItemRef;

/// A longer line of text is several rows, so that laying one out is always quick.
const MAX_ROW: usize = 4096;
const HEX_ROW: usize = 8;
const MAX_IMAGE_BYTES: u64 = 256 << 20;

/// Where Enter leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Resource(String),
    Entry(Seq),
    Call(CallId),
    Item(ItemRef),
    /// An item's form, with these arguments in it.
    Arguments(ItemRef, JsonBuf),
}

pub struct Block {
    pub body: Body,
    /// What is copied or saved.
    pub bytes: Bytes,
    /// The file name to suggest.
    pub name: String,
    pub link: Option<Link>,
    /// How far the later lines of a wrapped row are indented.
    pub hanging: usize,
}

pub enum Body {
    Lines(Vec<Line<'static>>),
    /// Where each row starts, and whether ANSI colours are obeyed or shown.
    Text {
        starts: Vec<u32>,
        coloured: bool,
    },
    Tree(Outline),
    Grid(Box<Grid>),
    Hex,
    Image(Box<SlicedProtocol>),
}

impl Body {
    pub fn text(bytes: Bytes, coloured: bool) -> Self {
        let mut starts = vec![0];
        let mut start = 0;
        loop {
            let window = &bytes[start..bytes.len().min(start + MAX_ROW)];
            let is_boundary =
                |&at: &usize| bytes.get(start + at).is_none_or(|byte| byte & 0xc0 != 0x80);
            let cut = || {
                (window.len().saturating_sub(3)..=window.len())
                    .rev()
                    .find(is_boundary)
                    .unwrap_or(window.len())
            };
            start += memchr::memchr(b'\n', window).map_or_else(cut, |at| at + 1);
            if start >= bytes.len() {
                return Self::Text { starts, coloured };
            }
            starts.push(start as u32);
        }
    }
}

impl Block {
    pub fn new(body: Body, bytes: Bytes) -> Self {
        let mut block = Self {
            body,
            bytes,
            name: "result.txt".into(),
            link: None,
            hanging: 0,
        };
        block.split_long_lines();
        block
    }

    fn split_long_lines(&mut self) {
        let is_long =
            |line: &Line<'_>| line.iter().map(|span| span.content.len()).sum::<usize>() > MAX_ROW;
        if !matches!(&self.body, Body::Lines(lines) if lines.iter().any(is_long)) {
            return;
        }
        // What is copied has no breaks of ours.
        self.bytes = self.contents();
        if let Body::Lines(lines) = &mut self.body {
            *lines = lines
                .drain(..)
                .flat_map(|line| split(line, MAX_ROW))
                .collect();
        }
    }

    pub fn lines(lines: Vec<Line<'static>>) -> Self {
        Self::new(Body::Lines(lines), Bytes::new())
    }

    /// A picture if the bytes are one, else a hex view.
    pub(super) fn binary(bytes: Bytes, mime_type: &str, preparer: &Preparer) -> Self {
        let picture = || {
            let mut reader = image::ImageReader::new(Cursor::new(&bytes))
                .with_guessed_format()
                .ok()?;
            let mut limits = image::Limits::default();
            limits.max_alloc = Some(MAX_IMAGE_BYTES);
            reader.limits(limits);
            let (graphics, image) = (preparer.graphics.as_ref()?, reader.decode().ok()?);
            let (room, resize) = match graphics.protocol_type() {
                // Both are made of coloured cells.
                ProtocolType::Halfblocks | ProtocolType::Kitty if render::no_colour() => {
                    return None;
                }
                // At its true size an icon would be two or three blocks, so each pixel gets one if
                // there is room.
                ProtocolType::Halfblocks => {
                    let width = preparer
                        .room
                        .width
                        .min(image.width().try_into().unwrap_or(u16::MAX));
                    (
                        Size {
                            width,
                            ..preparer.room
                        },
                        Resize::Scale(None),
                    )
                }
                _ => (preparer.room, Resize::Fit(None)),
            };
            SlicedProtocol::new_with_resize(graphics, image, room, resize).ok()
        };
        let picture = mime_type.starts_with("image/").then(picture).flatten();
        Self::new(
            picture.map_or(Body::Hex, |picture| Body::Image(picture.into())),
            bytes.clone(),
        )
    }

    pub fn rows(&self) -> usize {
        match &self.body {
            Body::Lines(lines) => lines.len(),
            Body::Text { starts, .. } => starts.len(),
            Body::Tree(outline) => outline.rows(),
            Body::Grid(grid) => 1 + grid.rows.len().max(1),
            Body::Hex => self.bytes.len().div_ceil(HEX_ROW),
            Body::Image(picture) => picture.size().height.into(),
        }
        .max(1)
    }

    pub fn outline(&self) -> Option<&Outline> {
        if let Body::Tree(outline) = &self.body {
            Some(outline)
        } else {
            None
        }
    }

    pub fn grid(&self) -> Option<&Grid> {
        match &self.body {
            Body::Grid(grid) => Some(grid),
            _ => None,
        }
    }

    /// Whether it shows JSON, on which a filter can run.
    pub fn is_data(&self) -> bool {
        matches!(self.body, Body::Tree(_) | Body::Grid(_))
    }

    /// The block as text or bytes to take away.
    pub fn contents(&self) -> Bytes {
        match &self.body {
            Body::Lines(lines) if self.bytes.is_empty() => lines
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
            _ => self.bytes.clone(),
        }
    }

    /// A row as one line. Of a string in a tree, only `limit` bytes are read.
    pub fn line(&self, row: usize, folded: bool, limit: usize) -> Line<'static> {
        match &self.body {
            Body::Lines(lines) => lines.get(row).cloned().unwrap_or_default(),
            Body::Text { coloured, .. } => {
                let bytes = &self.bytes[self.offset(row)..self.offset(row + 1)];
                let line = bytes.strip_suffix(b"\n").unwrap_or(bytes);
                if *coloured {
                    render::ansi(&String::from_utf8_lossy(line))
                } else {
                    text::visible_bytes(line).into()
                }
            }
            Body::Tree(outline) => tree::line(outline, row, folded, limit),
            Body::Grid(grid) => grid.line(row, false),
            Body::Hex => hex_line(row, &self.bytes[self.offset(row)..self.offset(row + 1)]),
            Body::Image(_) => Line::default(),
        }
    }

    /// The first row in `rows` that has a match or, going backwards, the last.
    pub fn find(
        &self,
        finder: &AhoCorasick,
        rows: std::ops::Range<usize>,
        forward: bool,
    ) -> Option<usize> {
        let row_at = |offset: usize| match &self.body {
            Body::Text { starts, .. } => {
                starts.partition_point(|&start| start as usize <= offset) - 1
            }
            Body::Tree(outline) => outline.row_at(offset),
            _ => offset / HEX_ROW,
        };
        match &self.body {
            Body::Image(_) => None,
            Body::Grid(grid) => {
                let has_match = |&row: &usize| {
                    grid.record(row)
                        .is_some_and(|(_, record)| finder.is_match(record.bytes()))
                };
                let mut matching = rows.filter(has_match);
                if forward {
                    matching.next()
                } else {
                    matching.next_back()
                }
            }
            Body::Lines(lines) => {
                let mut matching = rows.filter(|&row| {
                    lines
                        .get(row)
                        .is_some_and(|line| finder.is_match(&line.to_string()))
                });
                if forward {
                    matching.next()
                } else {
                    matching.next_back()
                }
            }
            _ => {
                let start = self.offset(rows.start);
                let mut matches = finder.find_iter(self.bytes.get(start..self.offset(rows.end))?);
                if forward {
                    matches.next()
                } else {
                    matches.last()
                }
                .map(|found| row_at(start + found.start()))
            }
        }
    }

    fn offset(&self, row: usize) -> usize {
        match &self.body {
            Body::Text { starts, .. } => starts
                .get(row)
                .map_or(self.bytes.len(), |&start| start as usize),
            Body::Tree(outline) => outline.offset(row),
            _ => self.bytes.len().min(row.saturating_mul(HEX_ROW)),
        }
    }
}

fn hex_line(row: usize, bytes: &[u8]) -> Line<'static> {
    let letter = |&byte: &u8| {
        if byte.is_ascii_graphic() {
            char::from(byte)
        } else {
            '.'
        }
    };
    let digits: String = bytes.iter().map(|byte| format!("{byte:02x} ")).collect();
    let letters: String = bytes.iter().map(letter).collect();
    let offset = quiet(format!("{:08x}  ", row * HEX_ROW));
    vec![
        offset,
        plain(format!("{digits:0$} ", HEX_ROW * 3)),
        quiet(letters),
    ]
    .into()
}
