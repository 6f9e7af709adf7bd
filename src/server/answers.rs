//! The answers of a recording, and which of them a call gets.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Map, Value};

use super::shelf::{Place, Shelf};
use crate::client::Call;
use crate::json::{self, Json, JsonBuf};
use crate::protocol::{RpcError, code, method};
use crate::text;
use crate::traffic::{MASK, Secrets, stands_for};

#[derive(Default)]
pub(super) struct Answers {
    /// By method and subject. Those with a mask in their subject are all under the mask.
    recorded: HashMap<(String, String), Vec<Recorded>>,
    /// How many handshakes have been read.
    session: usize,
    shelf: Shelf,
}

struct Recorded {
    asked: Asked,
    answer: Result<Place, RpcError>,
    session: usize,
    is_used: AtomicBool,
}

/// The parts of a call that decide its answer.
struct Asked {
    /// The name of a tool or prompt, or a resource's URI.
    subject: Value,
    arguments: Value,
    /// The same as they are shown.
    shown_subject: String,
    shown_arguments: JsonBuf,
}

impl Asked {
    fn new(name: &str, params: Json<'_>) -> Self {
        let subject = params.get(if name == method::READ_RESOURCE {
            "uri"
        } else {
            "name"
        });
        let arguments = params
            .get("arguments")
            .present()
            .unwrap_or(Json::checked(b"{}"));
        Self {
            subject: subject.to_value().unwrap_or_default(),
            // Arguments that are too deep to compare by value are compared as they are written.
            arguments: arguments
                .to_value()
                .unwrap_or_else(|| arguments.to_string().into()),
            shown_subject: subject.text().into(),
            shown_arguments: json::compact(arguments),
        }
    }
}

impl Answers {
    pub fn begin_session(&mut self) {
        self.session += 1;
    }

    pub fn add(&mut self, call: &Call, answer: Result<JsonBuf, RpcError>) {
        let answer = match answer {
            Ok(result) => self.shelf.put(&result).map_err(unshelved),
            // A copy, or it would keep all that was read with it in memory.
            Err(error) => Err(RpcError(error.0.view().to_buf())),
        };
        let asked = Asked::new(&call.method, call.params.view());
        let subject = &asked.shown_subject;
        let subject = if subject.contains(MASK) {
            MASK
        } else {
            subject
        };
        let key = (call.method.clone(), subject.to_owned());
        self.recorded.entry(key).or_default().push(Recorded {
            asked,
            answer,
            session: self.session,
            is_used: AtomicBool::new(false),
        });
    }

    pub fn is_empty(&self) -> bool {
        self.recorded.is_empty()
    }

    pub fn has_method(&self, name: &str) -> bool {
        self.recorded.keys().any(|(method, _)| method == name)
    }

    /// The answer to a call. The same call gets its answers in order, and then the last one again.
    pub fn next(&self, name: &str, params: Json<'_>) -> Result<JsonBuf, RpcError> {
        let given = Asked::new(name, params);
        let mut matching = self.closest(name, &given);
        if matching.is_empty() {
            // A secret of several words, such as a private key, fits a mask only by being masked.
            let secrets = Secrets::default();
            secrets.add_arguments("", params);
            let masked = Asked::new(name, Json::checked(&secrets.mask(params.bytes())));
            matching = self.closest(name, &masked);
        }
        let unused = matching
            .iter()
            .find(|recorded| !recorded.is_used.swap(true, Relaxed));
        match unused.or(matching.last()) {
            Some(recorded) => self.shelf.get(recorded.answer.clone()?).map_err(unshelved),
            None => Err(self.refusal(name, &given)),
        }
    }

    /// The recorded calls that fit with the least left to masks, so an exact match wins. Among
    /// those, the latest session speaks, since it ran the server's latest code.
    fn closest(&self, name: &str, given: &Asked) -> Vec<&Recorded> {
        let mut candidates = self.under(name, MASK).iter().collect::<Vec<_>>();
        if given.shown_subject != MASK {
            candidates.extend(self.under(name, &given.shown_subject));
        }
        let mut fitting = Vec::new();
        for recorded in candidates {
            let in_subject = gap(&recorded.asked.subject, &given.subject);
            let in_arguments = gap(&recorded.asked.arguments, &given.arguments);
            if let (Some(in_subject), Some(in_arguments)) = (in_subject, in_arguments) {
                let rank = (in_subject + in_arguments, self.session - recorded.session);
                fitting.push((rank, recorded));
            }
        }
        let best = fitting.iter().map(|(rank, _)| *rank).min();
        fitting.retain(|(rank, _)| Some(*rank) == best);
        fitting.into_iter().map(|(_, recorded)| recorded).collect()
    }

    fn under(&self, name: &str, subject: &str) -> &[Recorded] {
        let key = (name.to_owned(), subject.to_owned());
        self.recorded.get(&key).map_or(&[], Vec::as_slice)
    }

    fn refusal(&self, name: &str, given: &Asked) -> RpcError {
        let mut message = format!(
            "the recording has no answer to {name} {} with {}",
            given.shown_subject, given.shown_arguments
        );
        if let others @ [first, ..] = self.under(name, &given.shown_subject) {
            let count = text::count(others.len(), "other call");
            message += &format!("; it has {count}, such as {}", first.asked.shown_arguments);
        }
        RpcError::new(code::INVALID_PARAMS, &message)
    }
}

fn unshelved(error: std::io::Error) -> RpcError {
    let message = format!("the recorded result could not be kept in a temporary file: {error}");
    RpcError::new(code::INTERNAL_ERROR, &message)
}

/// How many bytes of the given value the masks of the recorded one must stand for, or None if the
/// two differ anywhere else.
fn gap(recorded: &Value, given: &Value) -> Option<usize> {
    match (recorded, given) {
        (Value::Object(recorded), Value::Object(given)) => gap_in_members(recorded, given),
        (Value::Array(recorded), Value::Array(given)) if recorded.len() == given.len() => {
            recorded.iter().zip(given).map(|(a, b)| gap(a, b)).sum()
        }
        (Value::Number(a), Value::Number(b)) => match (a.as_i128(), b.as_i128()) {
            (Some(a), Some(b)) => (a == b).then_some(0),
            _ => (a == b || a.as_f64().is_some_and(|a| Some(a) == b.as_f64())).then_some(0),
        },
        _ if recorded == given => Some(0),
        _ if recorded == MASK => Some(given.to_string().len()),
        (Value::String(masked), Value::String(given)) if stands_for(masked, given) => {
            Some(given.len() - masked.replace(MASK, "").len())
        }
        _ => None,
    }
}

fn gap_in_members(recorded: &Map<String, Value>, given: &Map<String, Value>) -> Option<usize> {
    if !given.keys().all(|key| recorded.contains_key(key)) {
        return None;
    }
    let gaps = recorded.iter().map(|(key, value)| match given.get(key) {
        Some(other) => gap(value, other),
        // A masked argument loads as unset, so it may be left out.
        None if value == MASK => Some(1),
        None => None,
    });
    gaps.sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{Encode, object};

    /// The number of the recorded call whose answer each given call gets.
    fn answers(method: &str, recorded: &[&str], given: &[&str]) -> Vec<Option<i64>> {
        let params = |text: &str| {
            if method == method::READ_RESOURCE {
                object! { "uri" => text }
            } else {
                object! { "name" => "t", "arguments" => Json::checked(text.as_bytes()) }
            }
        };
        let mut answers = Answers::default();
        for (number, call) in recorded.iter().enumerate() {
            answers.begin_session();
            answers.add(&Call::new(method, params(call)), Ok(number.to_json()));
        }
        let answer = |call: &&str| {
            answers
                .next(method, params(call).view())
                .ok()?
                .view()
                .as_i64()
        };
        given.iter().map(answer).collect()
    }

    #[test]
    fn an_exact_match_wins_and_then_the_one_that_leaves_least_to_masks() {
        let recorded = [
            r#"{"a":"X-1"}"#,
            r#"{"a":"[masked]-2"}"#,
            r#"{"a":"[masked]"}"#,
        ];
        let given = [
            r#"{"a":"X-1"}"#,
            r#"{"a":"X-2"}"#,
            r#"{"a":3}"#,
            "{}",
            r#"{"b":1}"#,
        ];
        assert_eq!(
            answers(method::CALL_TOOL, &recorded, &given),
            [Some(0), Some(1), Some(2), Some(2), None]
        );
    }

    #[test]
    fn a_mask_stands_only_for_its_own_span() {
        let recorded = [
            "db://h/[masked]",
            "db://h?token=[masked]",
            "db://u:[masked]@h/one",
        ];
        for (given, expected) in [
            ("db://h/abc", Some(0)),
            ("db://h/abc/more", None),
            ("db://h/", None),
            ("db://h?token=abc", Some(1)),
            ("db://h?token=abc&page=2", None),
            ("db://u:p@ss@h/one", Some(2)),
            ("db://u:p;&ss@h/one", Some(2)),
            ("db://u:pw@h/two", None),
        ] {
            let answer = answers(method::READ_RESOURCE, &recorded, &[given]);
            assert_eq!(answer, [expected], "{given}");
        }
    }

    #[test]
    fn values_that_differ_ever_so_little_are_different_calls() {
        let recorded = [r#"{"a":"\ud83d"}"#, r#"{"a":1e400}"#, r#"{"a":2.0}"#];
        let given = [
            r#"{"a":"\ud83d"}"#,
            r#"{"a":"\ud83e"}"#,
            r#"{"a":1e500}"#,
            r#"{"a":2}"#,
        ];
        assert_eq!(
            answers(method::CALL_TOOL, &recorded, &given),
            [Some(0), None, None, Some(2)]
        );
    }
}
