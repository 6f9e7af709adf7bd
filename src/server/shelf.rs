//! Keeping results on disk until they are asked for, since a recording may be larger than memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use parking_lot::Mutex;

use crate::json::JsonBuf;

/// Its file is made with the first result. It has no name, and goes with the process.
#[derive(Default)]
pub(super) struct Shelf(Mutex<Option<File>>);

#[derive(Clone, Copy)]
pub(super) struct Place {
    start: u64,
    length: usize,
}

impl Shelf {
    pub fn put(&mut self, result: &JsonBuf) -> io::Result<Place> {
        let file = match self.0.get_mut() {
            Some(file) => file,
            empty => empty.insert(tempfile::tempfile()?),
        };
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(result.bytes())?;
        Ok(Place {
            start,
            length: result.bytes().len(),
        })
    }

    pub fn get(&self, place: Place) -> io::Result<JsonBuf> {
        let mut bytes = vec![0; place.length];
        if let Some(file) = &mut *self.0.lock() {
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(&mut bytes)?;
        }
        JsonBuf::parse(bytes).map_err(io::Error::other)
    }
}
