//! A report that is drawn over and over in one place on stderr, while its run lasts.

use std::io::{self, IsTerminal, Write};

use crate::bulk::Row;
use crate::traffic::Tone;
use crate::{render, text};

/// It is wiped when this is dropped.
pub(super) struct Live {
    is_shown: bool,
    lines: usize,
}

impl Live {
    /// `-v` needs stderr for itself.
    pub fn new(is_verbose: bool) -> Self {
        Self {
            is_shown: io::stderr().is_terminal() && !is_verbose,
            lines: 0,
        }
    }

    /// `rows` gets the terminal's width.
    pub fn show(&mut self, rows: impl FnOnce(usize) -> Vec<Row>) {
        if !self.is_shown {
            return;
        }
        let (width, height) = crossterm::terminal::size().unwrap_or((80, 24));
        // A line that wraps, or one too many, would keep the cursor from finding its way back.
        let width = usize::from(width).saturating_sub(1);
        let mut rows = rows(width);
        rows.truncate(usize::from(height).saturating_sub(1));
        let mut drawing = self.way_back();
        for (tone, line) in &rows {
            drawing += &coloured(&(*tone, text::clip(line, width)), true);
            drawing += "\x1b[K\n";
        }
        self.lines = rows.len();
        let _ = write!(io::stderr(), "{drawing}\x1b[J");
    }

    fn way_back(&self) -> String {
        if self.lines == 0 {
            String::new()
        } else {
            format!("\r\x1b[{}A", self.lines)
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if self.lines > 0 {
            let _ = write!(io::stderr(), "{}\x1b[J", self.way_back());
        }
    }
}

pub(super) fn coloured((tone, line): &Row, is_terminal: bool) -> String {
    let line = text::visible(line);
    let colour = match tone {
        _ if !is_terminal || render::no_colour() => return line.into_owned(),
        Tone::Plain => return line.into_owned(),
        Tone::Quiet => 2,
        Tone::Bad => 31,
        Tone::Good => 32,
        Tone::Warning => 33,
    };
    format!("\x1b[{colour}m{line}\x1b[0m")
}
