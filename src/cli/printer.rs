//! Writing results: unchanged to a pipe or file, inert and readable on a terminal.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::rc::Rc;

use tokio::sync::Mutex;

use itertools::Itertools;

use super::{Done, csv, live};
use crate::args::{Exit, Failure, Output};
use crate::bulk::Row;
use crate::json::{Encode, Json, Kind};
use crate::protocol::content::{self, Block, Payload};
use crate::protocol::{Shape, method};
use crate::store::FileError;
use crate::text;
use crate::traffic::{Channel, Entry};
use crate::{jq, render};

const WIDEST_COLUMN: usize = 60;
const DESCRIPTION_CELLS: usize = 100;

/// Goes on past a closed pipe, so that a verdict still reaches the exit code.
pub(super) fn ignoring_closed_pipe(printed: Done) -> Done {
    printed.or_else(|failure| {
        if failure.exit == Exit::ClosedPipe {
            Ok(())
        } else {
            Err(failure)
        }
    })
}

#[derive(Clone)]
pub(super) struct Printer {
    json: bool,
    pub csv: bool,
    filter: Option<Rc<(String, Mutex<jq::Worker>)>>,
    path: Option<PathBuf>,
    /// Opened at the first write, so that a failed command leaves an earlier file as it was.
    file: Rc<RefCell<Option<File>>>,
    is_terminal: bool,
}

impl Printer {
    pub fn new(output: Output) -> Result<Self, Failure> {
        if let Some(code) = &output.jq {
            jq::check(code).map_err(|problem| Exit::Usage.with(format!("--jq: {problem}")))?;
        }
        // A tool must not run only for its result to have nowhere to go.
        let has_no_folder = |path: &&PathBuf| {
            path.is_dir()
                || std::path::absolute(path)
                    .ok()
                    .is_none_or(|path| !path.parent().is_some_and(|folder| folder.is_dir()))
        };
        if let Some(path) = output.output.as_ref().filter(has_no_folder) {
            return Err(
                FileError::writing(path, "it is a folder, or its folder does not exist").into(),
            );
        }
        let is_terminal = output.output.is_none() && io::stdout().is_terminal();
        Ok(Self {
            json: output.json,
            csv: output.csv,
            filter: output
                .jq
                .map(|code| Rc::new((code, jq::Worker::started().into()))),
            path: output.output,
            file: Rc::default(),
            is_terminal,
        })
    }

    /// Whether `--json`, `--csv` or `--jq` asks for the value itself.
    pub fn wants_json(&self) -> bool {
        self.json || self.csv || self.filter.is_some()
    }

    pub async fn json(&self, json: Json<'_>) -> Done {
        if self.csv {
            return self.csv(json).await;
        }
        let print = |json: Json<'_>| {
            if self.is_terminal {
                self.line(render::json_for_terminal(json, !render::no_colour()).as_bytes())
            } else {
                self.line(json.bytes())
            }
        };
        self.filtered(json, &print).await
    }

    /// The same for JSON that is to be committed, and so compared by its lines.
    pub async fn indented_json(&self, json: Json<'_>) -> Done {
        if self.is_terminal || self.csv || self.filter.is_some() {
            return self.json(json).await;
        }
        self.line(crate::json::pretty(json).as_bytes())
    }

    /// The list in a result's data, or in what a filter makes of the result.
    async fn csv(&self, json: Json<'_>) -> Done {
        let outputs = RefCell::new(Vec::new());
        let data = if self.filter.is_some() {
            let keep = |output: Json<'_>| {
                outputs.borrow_mut().push(output.to_buf());
                Ok(())
            };
            self.filtered(json, &keep).await?;
            match &outputs.borrow()[..] {
                [only] if only.view().kind() == Kind::Array => only.clone(),
                several => several.to_json(),
            }
        } else {
            let whole = json.to_buf();
            csv::data_of(whole)
        };
        match csv::of(&data)? {
            csv if self.is_terminal => self.prose(csv.trim_end()),
            csv => self.write(csv.as_bytes()),
        }
    }

    /// The server's notifications among `entries`, one to a line.
    pub async fn notifications(&self, entries: &[Entry]) -> Done {
        let received = entries
            .iter()
            .filter(|entry| entry.channel == Channel::Received);
        for message in received.flat_map(|entry| entry.message().unbatched()) {
            if message.shape() == Shape::Notification && !message.method.is(method::ACKNOWLEDGED) {
                self.json_line(message.whole).await?;
            }
        }
        Ok(())
    }

    pub async fn json_line(&self, json: Json<'_>) -> Done {
        let print = |json: Json<'_>| {
            if self.is_terminal {
                self.prose(&json.to_string())
            } else if json.bytes().contains(&b'\n') {
                self.line(crate::json::compact(json).bytes())
            } else {
                self.line(json.bytes())
            }
        };
        self.filtered(json, &print).await
    }

    async fn filtered(&self, json: Json<'_>, print: &dyn Fn(Json<'_>) -> Done) -> Done {
        let Some((code, worker)) = self.filter.as_deref() else {
            return print(json);
        };
        let mut printed = Ok(());
        let emit = |output: Json<'_>| {
            printed = match output.as_str() {
                Some(text) if !self.json && !self.csv => self.text(&text, true),
                _ => print(output),
            };
            printed.is_ok()
        };
        let ran = worker.lock().await.run(code, json, emit).await;
        printed.and(ran.map_err(|problem| Exit::Local.with(format!("--jq: {problem}"))))?;
        // No output still replaces an earlier file.
        if self.csv { Ok(()) } else { self.write(&[]) }
    }

    /// The result of a call or a read, as a program would want it. A read's text is a file's, so
    /// nothing is added to it.
    pub async fn content(&self, result: Json<'_>, is_read: bool) -> Done {
        if self.wants_json() {
            return self.json(result).await;
        }
        let blocks = content::blocks(result);
        let binaries: Vec<Json<'_>> = blocks
            .iter()
            .filter_map(|block| match block.payload {
                Payload::Binary(data) => Some(data),
                _ => None,
            })
            .collect();
        // In a tool's result, an embedded resource is more than its text.
        let is_text = |block: &Block<'_>| {
            matches!(block.payload, Payload::Text(_)) && (is_read || !block.uri.exists())
        };
        match (&blocks[..], &binaries[..]) {
            (_, [data]) if self.path.is_some() => {
                self.write(&content::decode_base64(*data).map_err(|error| {
                    Exit::ServerError.with(format!("the block is not base64: {error}"))
                })?)
            }
            ([], _) => {
                self.json(result.get("structuredContent").present().unwrap_or(result))
                    .await
            }
            _ if blocks.iter().all(is_text) => {
                let texts: Vec<_> = blocks.iter().filter_map(Block::text).collect();
                let ends_line = !is_read && self.path.is_none();
                if let [only] = &texts[..] {
                    self.text(only, ends_line)
                } else {
                    self.text(&texts.join("\n"), ends_line)
                }
            }
            ([only], _) => self.json(only.json).await,
            _ => self.json(result).await,
        }
    }

    pub fn text(&self, text: &str, ends_line: bool) -> Done {
        if self.is_terminal {
            self.prose(text.strip_suffix('\n').unwrap_or(text))
        } else if ends_line && !text.ends_with('\n') {
            self.line(text.as_bytes())
        } else {
            self.write(text.as_bytes())
        }
    }

    /// Lines for people, with their control characters made visible.
    pub fn prose(&self, text: &str) -> Done {
        self.line(text::visible_lines(text).as_bytes())
    }

    /// How wide the output may be, if it goes to a terminal.
    pub fn columns(&self) -> Option<usize> {
        let size = if self.is_terminal {
            crossterm::terminal::size().ok()
        } else {
            None
        };
        size.map(|(columns, _)| usize::from(columns))
    }

    /// The lines of a report, in their colours on a terminal.
    pub fn rows(&self, rows: &[Row]) -> Done {
        let mut lines = rows.iter().map(|row| live::coloured(row, self.is_terminal));
        self.line(lines.join("\n").as_bytes())
    }

    /// Rows in aligned columns. With `clips`, the last column is cut to fit a terminal.
    pub fn table(&self, rows: &[Vec<String>], clips: bool) -> Done {
        let widths = column_widths(rows);
        let screen = self.columns();
        let mut table = String::new();
        for (last, leading) in rows.iter().filter_map(|row| row.split_last()) {
            let mut line = String::new();
            for (cell, &width) in leading.iter().zip(&widths).filter(|(_, width)| **width > 0) {
                let cell = text::visible(cell);
                line += &cell;
                line += &" ".repeat(width.saturating_sub(text::width(&cell)) + 2);
            }
            let room = screen.map_or(DESCRIPTION_CELLS, |screen| {
                screen.saturating_sub(text::width(&line)).max(20)
            });
            line += &if clips {
                text::clip(last, room)
            } else {
                text::visible(last).into()
            };
            table += line.trim_end();
            table.push('\n');
        }
        self.write(table.as_bytes())
    }

    fn line(&self, bytes: &[u8]) -> Done {
        self.write(&[bytes, b"\n"].concat())
    }

    fn write(&self, bytes: &[u8]) -> Done {
        let Some(path) = &self.path else {
            let mut stdout = io::stdout().lock();
            return Ok(stdout.write_all(bytes).and_then(|()| stdout.flush())?);
        };
        let mut slot = self.file.borrow_mut();
        let file = slot.take().map_or_else(|| File::create(path), Ok);
        Ok(file
            .and_then(|file| slot.insert(file).write_all(bytes))
            .map_err(|error| FileError::writing(path, error))?)
    }
}

fn column_widths(rows: &[Vec<String>]) -> Vec<usize> {
    let width_of = |column: usize| {
        let cells = rows
            .iter()
            .map(|row| text::width(&text::visible(&row[column])));
        cells.max().unwrap_or(0).min(WIDEST_COLUMN)
    };
    (0..rows.first().map_or(0, Vec::len))
        .map(width_of)
        .collect()
}
