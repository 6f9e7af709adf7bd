//! Fuzzing the selected tool.

use super::{Opened, Scene, bulk};
use crate::bulk::fuzz::Plan;
use crate::protocol::ListKind;
use crate::tui::message::{BulkKind, BulkTask};

pub fn open(scene: &Scene<'_>) -> Opened {
    let subject = bulk::subject(scene)?;
    if subject.item.kind != ListKind::Tools {
        return Err("only a tool can be fuzzed");
    }
    let caution = if subject.item.is_read_only() {
        None
    } else {
        Some(format!(
            "{} does not say that it only reads",
            subject.item.name
        ))
    };
    let kind = BulkKind::Fuzz(Plan::new(None, subject.timeouts));
    Ok(bulk::with_consent(
        BulkTask { subject, kind },
        caution,
        scene.context,
    ))
}
