//! What a subscription to an event has brought so far.

use std::collections::VecDeque;

use crate::client::Arrival;
use crate::json::{Json, JsonBuf, Object, object};

/// The log has the earlier ones.
const KEPT_ROWS: usize = 200;
const KEPT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Feed {
    /// The latest first. Beside the occurrences they tell of gaps and failures.
    pub rows: VecDeque<JsonBuf>,
    bytes: usize,
    pub is_active: bool,
    /// Why it is not, if it has been.
    pub interruption: Option<String>,
    pub occurrences: usize,
    pub misfits: usize,
    pub duplicates: usize,
    pub gaps: usize,
    /// It rises whenever there is something new to show.
    pub version: u64,
}

impl Feed {
    pub(super) fn take(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Cursor(_) => return,
            Arrival::Active => (self.is_active, self.interruption) = (true, None),
            Arrival::Interrupted(reason) => {
                (self.is_active, self.interruption) = (false, Some(reason))
            }
            Arrival::Occurrence {
                occurrence, misfit, ..
            } => {
                self.occurrences += 1;
                self.misfits += usize::from(misfit.is_some());
                let remark = misfit.map(|problem| format!("✗ breaks its schema: {problem}"));
                self.add(row(occurrence.view(), &remark.unwrap_or_default()));
            }
            Arrival::Duplicate(occurrence) => {
                self.duplicates += 1;
                self.add(row(occurrence.view(), "duplicate"));
            }
            Arrival::Gap(cause) => {
                self.gaps += 1;
                self.add(row(object! {}.view(), &format!("gap: {cause}")));
            }
            Arrival::Trouble(trouble) => self.add(row(object! {}.view(), &trouble)),
        }
        self.version += 1;
    }

    fn add(&mut self, row: JsonBuf) {
        self.bytes += row.bytes().len();
        self.rows.push_front(row);
        while self.rows.len() > KEPT_ROWS || (self.bytes > KEPT_BYTES && self.rows.len() > 1) {
            self.bytes -= self
                .rows
                .pop_back()
                .map_or(0, |oldest| oldest.bytes().len());
        }
    }
}

/// Each member of the data is a column, between the occurrence's id and its time.
fn row(occurrence: Json<'_>, remark: &str) -> JsonBuf {
    let [id, time, data] = occurrence.pick(["eventId", "timestamp", "data"]);
    let mut row = Object::default().with("eventId", id);
    for (name, value) in data.members() {
        match &*name.text() {
            taken @ ("eventId" | "timestamp" | "remark") => {
                row.push(format!("data.{taken}"), value)
            }
            _ => row.push(name, value),
        }
    }
    row.with("timestamp", time).with("remark", remark).finish()
}
