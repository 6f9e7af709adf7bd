//! How one text differs from another.

use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, group_diff_ops};

pub const SKIPPED_LINES: &str = "  ⋮";

/// The lines that differ, each marked `-` or `+`, with a few lines around them.
pub fn difference(before: &str, after: &str) -> Vec<String> {
    let [before, after] = [before, after].map(|text| {
        let lines = text.split('\n');
        Vec::from_iter(lines.map(|line| line.strip_suffix('\r').unwrap_or(line)))
    });
    let mut lines = Vec::new();
    for (index, group) in group_diff_ops(edits(&before, &after), 3).iter().enumerate() {
        if index > 0 {
            lines.push(SKIPPED_LINES.into());
        }
        for change in group.iter().flat_map(|op| op.iter_changes(&before, &after)) {
            lines.push(format!("{} {}", change.tag(), change.value()));
        }
    }
    lines
}

/// It names the algorithm, since the library's usual way would have us compile them all.
fn edits(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    let deadline = Instant::now() + Duration::from_secs(1);
    let mut edits = Compact::new(Replace::new(Capture::new()), before, after);
    let (old, new) = (0..before.len(), 0..after.len());
    let Ok(()) = myers::diff_deadline(&mut edits, before, old, after, new, Some(deadline));
    edits.into_inner().into_inner().into_ops()
}
