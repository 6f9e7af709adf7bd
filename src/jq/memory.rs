//! Running one filter after another, with what can be kept from the last run.

use bytes::Bytes;
use jaq_json::Val;

use super::needs::Need;
use super::{Filter, input};
use crate::json::JsonBuf;

#[derive(Default)]
pub(super) struct Memory {
    filter: Option<(String, Filter)>,
    input: Option<Parsed>,
}

struct Parsed {
    source: Bytes,
    /// How much of the source the value has.
    need: Need,
    value: Val,
}

impl Memory {
    /// Gives each output to `emit`, until that returns false.
    pub fn run(
        &mut self,
        code: String,
        source: Bytes,
        emit: impl FnMut(JsonBuf) -> bool,
    ) -> Result<(), String> {
        let filter = match self.filter.take() {
            Some((known, filter)) if known == code => filter,
            _ => Filter::new(&code)?,
        };
        let mut outcome = filter.run(self.parsed(&source, &filter.need)?, emit);
        // An error may quote a value, and must not show the gaps in it.
        if outcome.is_err()
            && filter.need != Need::Whole
            && let Ok(whole) = self.parsed(&source, &Need::Whole)
        {
            outcome = filter.run(whole, |_| true).and(outcome);
        }
        self.filter = Some((code, filter));
        outcome
    }

    fn parsed(&mut self, source: &Bytes, need: &Need) -> Result<Val, String> {
        let is_enough = |known: &Parsed| {
            known.source == source && known.need.clone().and(need.clone()) == known.need
        };
        let parsed = match self.input.take().filter(is_enough) {
            Some(known) => known,
            None => Parsed {
                source: source.clone(),
                need: need.clone(),
                value: input::parse(source, need)?,
            },
        };
        Ok(self.input.insert(parsed).value.clone())
    }
}
