//! Judging the change of a schema by what it means: input may only widen, and output only narrow.
//!
//! [`inclusion`] proves that one schema takes all that another does, or says where the proof fails.
//! Unless such a gap is plain to see, it counts as real only once [`witness`] has found a value that
//! the validators of the two schemas disagree on. Any other is undecided.

mod cases;
mod gap;
mod inclusion;
mod likeness;
mod limits;
mod variants;
mod witness;

use std::collections::HashSet;

use itertools::Itertools;

use self::cases::Document;
use self::gap::{Cause, Gap, Tense};
use self::witness::Witnesses;
use super::Verdict;
use crate::json::JsonBuf;

const UNSHOWN: &str = ", though no value was found that shows a difference";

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
    let mut unlisted = HashSet::new();
    for (from, to, tense) in [(&old, &new, Tense::Lost), (&new, &old, Tense::Gained)] {
        let witnesses = Witnesses::new(from, to);
        for gap in inclusion::gaps(from, to, tense) {
            let is_harmful = gap.cause.does_harm(direction, tense);
            match *gap.cause {
                // A member that has gone needs no more said of it.
                _ if unlisted.contains(&gap.place()) => continue,
                Cause::Unknown(_) | Cause::Keyword { name: "oneOf", .. } if !is_harmful => continue,
                Cause::Unlisted if is_harmful => drop(unlisted.insert(gap.place())),
                _ => {}
            }
            let what = format!("{direction} {}", gap.describe(tense));
            judged.push(if is_harmful {
                weigh(&gap, what, direction, &witnesses)
            } else {
                Judged {
                    verdict: Verdict::Safe,
                    what,
                    example: None,
                }
            });
        }
    }
    without_repeats(judged)
}

/// Judges a gap that breaks a caller if it is real.
fn weigh<'a>(
    gap: &Gap<'a>,
    what: String,
    direction: Direction,
    witnesses: &Witnesses<'a>,
) -> Judged {
    let breaking = |what, example| Judged {
        verdict: Verdict::Breaking,
        what,
        example,
    };
    if direction == Direction::Output && gap.is_certain() {
        return breaking(what, None);
    }
    match witnesses.find(gap) {
        Some(_) if direction == Direction::Output => breaking(what, None),
        None if !gap.is_certain() => Judged {
            verdict: Verdict::Undecided,
            what: format!("{what}{UNSHOWN}"),
            example: None,
        },
        example => breaking(what, example),
    }
}

/// A changed bound is a gap in both directions, and a shared definition one in several branches.
fn without_repeats(mut judged: Vec<Judged>) -> Vec<Judged> {
    judged.sort_by_key(|judged| judged.verdict);
    judged
        .into_iter()
        .unique_by(|judged| judged.what.trim_end_matches(UNSHOWN).to_owned())
        .collect()
}
