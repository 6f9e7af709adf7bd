//! Many calls that are judged together. They run on connections of their own, alike for a command
//! and for the screen, and tell how they stand as plain data.

pub mod fuzz;
pub mod load;
mod pool;

pub use self::pool::Pool;
use crate::traffic::{Secrets, Tone};

/// A line of a report, for a front end to colour. It is not masked yet.
pub type Row = (Tone, String);

pub fn masked(rows: Vec<Row>, secrets: &Secrets) -> Vec<Row> {
    rows.into_iter()
        .map(|(tone, line)| (tone, secrets.mask_text(&line)))
        .collect()
}
