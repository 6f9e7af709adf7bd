//! Reading a recording, also one that is still growing or was cut off.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::FileError;
use crate::traffic::{Entry, Happening, recording};

const READ_SIZE: u64 = 256 << 10;

pub struct Playback {
    path: PathBuf,
    file: File,
    /// What has been read of a line whose end has not come yet.
    unfinished: Vec<u8>,
    line_number: usize,
}

impl Playback {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let mut file = File::open(path).map_err(|error| FileError::reading(path, error))?;
        let mut head = Vec::new();
        (&mut file)
            .take(256)
            .read_to_end(&mut head)
            .map_err(|error| FileError::reading(path, error))?;
        let (header, rest) =
            head.split_at(memchr::memchr(b'\n', &head).map_or(head.len(), |at| at + 1));
        recording::check_header(header).map_err(|problem| FileError::reading(path, problem))?;
        Ok(Self {
            path: path.to_owned(),
            file,
            unfinished: rest.to_vec(),
            line_number: 1,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the path has been deleted, emptied, or given to another file.
    pub fn is_replaced(&mut self) -> bool {
        let (Ok(ours), Ok(position)) = (self.file.metadata(), self.file.stream_position()) else {
            return false;
        };
        ours.is_file()
            && !self.path.metadata().is_ok_and(|named| {
                named.created().ok() == ours.created().ok() && named.len() >= position
            })
    }

    /// All the entries that a recording has now. A gap in it is told on stderr, since no log is
    /// there to show it.
    pub fn read_all(path: &Path, mut each: impl FnMut(Entry)) -> Result<(), FileError> {
        let mut playback = Self::open(path)?;
        while let Some(batch) = playback.next_batch()? {
            for entry in batch {
                if entry.happening() == Some(Happening::Missed) {
                    crate::text::warn(&entry.facts().get("text").text());
                }
                each(entry);
            }
        }
        Ok(())
    }

    /// The next entries, or None if the file has no more for now. A damaged line becomes a warning.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Entry>>, FileError> {
        let Some(end) = self.read_whole_lines()? else {
            return Ok(None);
        };
        let rest = self.unfinished.split_off(end);
        let lines = Bytes::from(std::mem::replace(&mut self.unfinished, rest).into_boxed_slice());
        let mut entries = Vec::new();
        let mut start = 0;
        while start < lines.len() {
            let end = memchr::memchr(b'\n', &lines[start..]).map_or(lines.len(), |at| start + at);
            let line = lines.slice(start..end);
            start = end + 1;
            self.line_number += 1;
            if !line.trim_ascii().is_empty() {
                entries.push(recording::read(&line).unwrap_or_else(|| self.damage()));
            }
        }
        Ok(Some(entries))
    }

    /// Reads on to the end of a line, and says how many of the bytes read so far are whole lines.
    fn read_whole_lines(&mut self) -> Result<Option<usize>, FileError> {
        let mut searched = 0;
        loop {
            self.unfinished.reserve(READ_SIZE as usize);
            let read = (&mut self.file)
                .take(READ_SIZE)
                .read_to_end(&mut self.unfinished);
            let read = read.map_err(|error| FileError::reading(&self.path, error))?;
            if let Some(at) = memchr::memrchr(b'\n', &self.unfinished[searched..]) {
                return Ok(Some(searched + at + 1));
            }
            searched = self.unfinished.len();
            if read == 0 {
                // An editor may have dropped the last line feed. A line that was cut off is no
                // whole object.
                let is_whole = self.unfinished.trim_ascii_end().ends_with(b"}")
                    && crate::json::Json::parse(&self.unfinished).is_ok();
                return Ok(is_whole.then_some(searched));
            }
        }
    }

    fn damage(&self) -> Entry {
        let warning = format!("line {} of the recording is damaged", self.line_number);
        Entry::lifecycle(0, Happening::Missed, &warning)
    }
}
