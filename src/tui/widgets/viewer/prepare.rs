//! How a source becomes blocks. This is the slow part, so it can run on any thread.

use std::borrow::Cow;

use bytes::Bytes;
use ratatui::layout::Size;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui_image::picker::Picker;

use super::block::{Block, Body};
use super::clients;
use super::grid::Grid;
use super::source::{QUICK, Source};
use crate::json::{self, Encode, Json, JsonBuf, Kind, Object, Outline, OutlineError, Table};
use crate::protocol::content::{self, Payload};
use crate::render::{self, theme};
use crate::text;
use crate::traffic::Secrets;
use crate::tui::widgets::paragraph;
use crate::tui::widgets::quiet;

/// Larger text is neither rendered as Markdown nor highlighted.
const MAX_STYLED: usize = 256 << 10;
/// One object reads better as a tree.
const FEWEST_ROWS: usize = 2;
/// The members of a result that hold its content, or say nothing of what it is.
const NOT_COMPARED: [&str; 7] = [
    "content",
    "contents",
    "messages",
    "_meta",
    "resultType",
    "ttlMs",
    "cacheScope",
];

/// How the terminal draws images.
#[derive(Clone, Debug)]
pub struct Graphics(pub Picker);

impl PartialEq for Graphics {
    fn eq(&self, other: &Self) -> bool {
        self.0.protocol_type() == other.0.protocol_type()
    }
}

/// All that it takes to make a viewer's blocks.
#[derive(Clone, Debug, PartialEq)]
pub struct Preparation {
    pub(super) source: Source,
    pub(super) revealed: bool,
    pub(super) shows_trees: bool,
    /// None until there is an image: in tmux, making one runs a command.
    pub(super) graphics: Option<Graphics>,
    /// The most room that an image may take.
    pub(super) room: Size,
}

impl Preparation {
    pub fn blocks(self, secrets: &Secrets) -> Vec<Block> {
        let preparer = Preparer {
            secrets: if self.revealed {
                Secrets::revealing()
            } else {
                secrets.clone()
            },
            graphics: self.graphics.map(|graphics| graphics.0),
            room: self.room,
            shows_trees: self.shows_trees,
        };
        preparer.blocks(&self.source)
    }
}

pub(super) struct Preparer {
    pub secrets: Secrets,
    /// The user has asked for trees in place of tables.
    shows_trees: bool,
    pub graphics: Option<Picker>,
    pub room: Size,
}

impl Preparer {
    fn blocks(&self, source: &Source) -> Vec<Block> {
        match source {
            Source::Lines(lines, link) => vec![Block {
                link: link.clone(),
                ..Block::lines(lines.clone())
            }],
            Source::Prose(text) => {
                vec![self.styled(text.clone().into(), |text| Some(render::description(text)))]
            }
            Source::Parameters(schema) => vec![self.parameters(schema)],
            Source::Record(record) => vec![self.record(record)],
            Source::Printed(entries) => vec![self.printed(entries)],
            Source::Data(bytes) => self.data(bytes.clone()),
            Source::Exact(bytes) => {
                let bytes = self.masked(bytes.clone());
                vec![Block::new(Body::text(bytes.clone(), false), bytes)]
            }
            Source::Rows(bytes) => match self.table(&self.masked(bytes.clone()), 1) {
                Some(table) => vec![grid(table)],
                None => self.data(bytes.clone()),
            },
            Source::Values(lines) => self.values(lines),
            Source::Result(result, schema) => self.result(result, schema.view()),
            Source::Delivered(client, called) => {
                self.blocks(&clients::delivered(client, called, &self.secrets))
            }
            Source::Failure(text, data) => self.failure(text, data),
            Source::Difference(before, after) => vec![self.difference(before, after)],
            Source::Stack(sources) => sources
                .iter()
                .flat_map(|source| self.blocks(source))
                .collect(),
        }
    }

    fn values(&self, lines: &Bytes) -> Vec<Block> {
        let values = lines
            .split(|&byte| byte == b'\n')
            .filter(|line| !line.is_empty());
        let values: Vec<Json<'_>> = values.map(Json::checked).collect();
        let mut blocks = Vec::new();
        match values.len() {
            0 => return vec![self.note("no output", theme().quiet)],
            1 => {}
            count => blocks.push(self.note(&text::count(count, "output"), theme().quiet)),
        }
        if values.iter().all(|value| value.kind() == Kind::String) {
            let texts: Vec<_> = values.iter().map(|value| value.readable()).collect();
            let bytes = Bytes::from(texts.join("\n"));
            blocks.push(self.styled(bytes, |_| None));
        } else if values.len() == 1 {
            blocks.extend(self.table_or_tree(lines.clone()));
        } else {
            blocks.extend(self.table_or_tree(values.to_json().bytes().clone()));
        }
        blocks
    }

    pub fn failure(&self, text: &str, data: &JsonBuf) -> Vec<Block> {
        let mut blocks = if text.len() > QUICK {
            self.data(text.to_owned().into())
        } else {
            vec![self.note(text, theme().bad)]
        };
        if data.view().present().is_some() {
            blocks.extend(self.data(data.bytes().clone()));
        }
        blocks
    }

    fn difference(&self, before: &JsonBuf, after: &JsonBuf) -> Block {
        let [before, after] =
            [before, after].map(|value| self.masked(comparable(value.view()).into()));
        let mut lines = render::difference(
            &String::from_utf8_lossy(&before),
            &String::from_utf8_lossy(&after),
        );
        if lines.is_empty() {
            lines.push(quiet("no difference").into());
        }
        Block::lines(lines)
    }

    pub fn masked(&self, bytes: Bytes) -> Bytes {
        match self.secrets.mask(&bytes) {
            Cow::Owned(masked) => masked.into(),
            Cow::Borrowed(_) => bytes,
        }
    }

    pub fn note(&self, text: &str, style: Style) -> Block {
        Block::lines(paragraph(&self.secrets.mask_text(text), style))
    }

    /// A list of like objects as a table, under what lies beside it. Anything else as [`Self::data`].
    pub fn table_or_tree(&self, bytes: Bytes) -> Vec<Block> {
        let bytes = self.masked(bytes);
        let Some(table) = self.table(&bytes, FEWEST_ROWS) else {
            return self.tree_or_text(bytes);
        };
        let mut blocks = Vec::from_iter(self.beside(&table));
        blocks.push(grid(table));
        blocks
    }

    fn table(&self, bytes: &Bytes, least: usize) -> Option<Table> {
        if self.shows_trees {
            return None;
        }
        Table::find(&JsonBuf::parse(bytes.clone()).ok()?, least)
    }

    pub fn data(&self, bytes: Bytes) -> Vec<Block> {
        self.tree_or_text(self.masked(bytes))
    }

    /// The bytes are masked already.
    fn tree_or_text(&self, bytes: Bytes) -> Vec<Block> {
        let as_text = || Block::new(Body::text(bytes.clone(), true), bytes.clone());
        match Outline::new(bytes.clone()) {
            Ok(outline) => vec![Block {
                name: "value.json".into(),
                ..Block::new(Body::Tree(outline), bytes.clone())
            }],
            Err(error @ OutlineError::TooDeep) => {
                vec![
                    self.note(
                        &format!("shown as text, since it is {error}"),
                        theme().warning,
                    ),
                    as_text(),
                ]
            }
            Err(OutlineError::Syntax(_)) => vec![as_text()],
        }
    }

    pub fn text(&self, bytes: Bytes, mime_type: &str, name: &str) -> Vec<Block> {
        let layout = match (mime_type, name) {
            _ if mime_type.contains("markdown") || name.ends_with(".md") => render::markdown,
            ("", "")
                if is_fit_to_style(&bytes)
                    && render::may_be_markdown(&String::from_utf8_lossy(&bytes)) =>
            {
                render::prose
            }
            _ => return vec![self.styled(bytes, |text| render::source(text, mime_type, name))],
        };
        self.markdown(&self.masked(bytes), layout)
    }

    /// Markdown in its `layout`, with each of its tables as a table of ours, which can be wider
    /// than the pane. The text around them is copied and written as the whole.
    fn markdown(&self, bytes: &Bytes, layout: fn(&str) -> Vec<Line<'static>>) -> Vec<Block> {
        if !is_fit_to_style(bytes) {
            return vec![self.styled(bytes.clone(), |_| None)];
        }
        let source = String::from_utf8_lossy(bytes);
        let mut blocks = Vec::new();
        let mut start = 0;
        let add_text = |text: &str, blocks: &mut Vec<Block>| {
            if !text.trim().is_empty() {
                blocks.push(Block::new(Body::Lines(layout(text)), bytes.clone()));
            }
        };
        for found in render::tables(&source) {
            if let Some(table) = found.to_json().and_then(|rows| self.table(rows.bytes(), 1)) {
                add_text(&source[start..found.range.start], &mut blocks);
                blocks.push(grid(table));
                start = found.range.end;
            }
        }
        add_text(&source[start..], &mut blocks);
        blocks
    }

    /// Text in the look that `style` gives it, unless it is large or has colours of its own.
    pub fn styled(
        &self,
        bytes: Bytes,
        style: impl FnOnce(&str) -> Option<Vec<Line<'static>>>,
    ) -> Block {
        let bytes = self.masked(bytes);
        let styled = if is_fit_to_style(&bytes) {
            style(&String::from_utf8_lossy(&bytes))
        } else {
            None
        };
        Block::new(
            styled.map_or_else(|| Body::text(bytes.clone(), true), Body::Lines),
            bytes.clone(),
        )
    }
}

fn is_fit_to_style(text: &[u8]) -> bool {
    text.len() <= MAX_STYLED && !text.trim_ascii().is_empty() && !text.contains(&0x1b)
}

fn grid(table: Table) -> Block {
    let bytes = table.document().bytes().clone();
    Block {
        name: "value.json".into(),
        ..Block::new(Body::Grid(Grid::new(table).into()), bytes)
    }
}

/// A value as lines that are worth comparing: text as text, and JSON indented wherever it is.
fn comparable(value: Json<'_>) -> String {
    let parts = content::blocks(value);
    if parts.is_empty() {
        return json::pretty(value);
    }
    let text_of = |part: &content::Block<'_>| match part.payload {
        Payload::Text(text) => {
            let text = text.readable().into_owned();
            Json::parse(text.as_bytes())
                .map(json::pretty)
                .unwrap_or(text)
        }
        _ => json::pretty(part.json),
    };
    let mut texts: Vec<String> = parts.iter().map(text_of).collect();
    let rest = Object::copy(value, &NOT_COMPARED);
    if !rest.is_empty() {
        texts.push(json::pretty(rest.to_json().view()));
    }
    // The first text may be very large, so it is added to and not copied.
    let joined = texts.into_iter().reduce(|all, text| all + "\n" + &text);
    joined.unwrap_or_default()
}
