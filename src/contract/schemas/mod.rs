//! Judging the change of a schema by what it means: input may only widen, and output only narrow.
//!
//! [`inclusion`] proves that one schema takes all that another does, or says where the proof fails.
//! Such a gap counts as real only once [`witness`] has found a value that the validators of the two
//! schemas disagree on. Any other is undecided.

mod cases;
mod gap;
mod inclusion;
mod likeness;
mod limits;
mod witness;

use std::collections::HashSet;

use self::cases::Document;
use self::gap::{Cause, Gap, Tense};
use self::witness::Witnesses;
use super::Verdict;
use crate::json::JsonBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    Input,
    Output,
}

pub struct Judged {
    pub verdict: Verdict,
    pub what: String,
    pub example: Option<JsonBuf>,
}

pub fn judge(direction: Direction, old: &JsonBuf, new: &JsonBuf) -> Vec<Judged> {
    let (Some(old), Some(new)) = (Document::new(old, direction), Document::new(new, direction))
    else {
        let what = format!("its {direction} schema nests too deeply to be judged");
        return vec![Judged {
            verdict: Verdict::Undecided,
            what,
            example: None,
        }];
    };
    let mut judged = Vec::new();
    let mut places = HashSet::new();
    for (from, to, tense) in [(&old, &new, Tense::Lost), (&new, &old, Tense::Gained)] {
        let is_harmful = (tense == Tense::Lost) == (direction == Direction::Input);
        let mut witnesses = Witnesses::new(from, to);
        for gap in inclusion::gaps(from, to) {
            // A member that has come or gone needs no more said of it.
            if places.contains(&gap.place()) {
                continue;
            }
            let Some((verdict, witness)) =
                weigh(&gap, direction, tense, is_harmful, &mut witnesses)
            else {
                continue;
            };
            if matches!(gap.cause, Cause::Unlisted) {
                places.insert(gap.place());
            }
            let mut what = format!("{direction} {}", gap.describe(tense));
            if verdict == Verdict::Undecided {
                what += ", though no value was found that shows a difference";
            }
            let example = if direction == Direction::Input {
                witness
            } else {
                None
            };
            judged.push(Judged {
                verdict,
                what,
                example,
            });
        }
    }
    without_repeats(judged)
}

/// None for a gap that is not worth telling.
fn weigh<'a>(
    gap: &Gap<'a>,
    direction: Direction,
    tense: Tense,
    is_harmful: bool,
    witnesses: &mut Witnesses<'a>,
) -> Option<(Verdict, Option<JsonBuf>)> {
    match (&gap.cause, tense, direction) {
        (Cause::Unlisted, Tense::Lost, Direction::Input) => {
            Some((Verdict::Breaking, witnesses.find(gap)))
        }
        (Cause::Unlisted, Tense::Lost, Direction::Output) => Some((Verdict::Breaking, None)),
        (Cause::Unlisted, Tense::Gained, _) => Some((Verdict::Safe, None)),
        // A reader passes over members that it does not know.
        (Cause::Closed, _, Direction::Output) => Some((Verdict::Safe, None)),
        (Cause::Unknown(_), ..) if !is_harmful => None,
        _ if !is_harmful => Some((Verdict::Safe, None)),
        _ => Some(match witnesses.find(gap) {
            Some(witness) => (Verdict::Breaking, Some(witness)),
            None => (Verdict::Undecided, None),
        }),
    }
}

/// A changed bound is a gap in both directions, and a shared definition one in several branches.
fn without_repeats(mut judged: Vec<Judged>) -> Vec<Judged> {
    judged.sort_by_key(|judged| judged.verdict);
    let mut told = HashSet::new();
    judged.retain(|judged| told.insert(judged.what.clone()));
    judged
}
