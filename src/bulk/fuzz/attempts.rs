//! Which arguments a tool is tried with.

use std::collections::HashSet;

use fastrand::Rng;

use super::Plan;
use crate::form::{self, Form};
use crate::json::{JsonBuf, Kind};

/// How many calls are made of a tool with arguments at its edges, and how many with random ones.
const MAX_EDGES: usize = 2000;
const RANDOM: usize = 100;
/// How many random values may be made for each that is new and fits.
const ROLLS: usize = 5;
/// When `--requests` leaves too little room for all edges, one call in so many is invalid.
const INVALID_SHARE: usize = 3;

#[derive(Clone)]
pub(super) struct Attempt {
    pub arguments: JsonBuf,
    /// In how many places they miss the schema. Missing a format counts.
    pub faults: usize,
    /// The first of these, in words.
    pub misfit: Option<String>,
}

impl Attempt {
    pub fn new(form: &Form, arguments: JsonBuf) -> Self {
        let mut problems = form.problems(arguments.view());
        problems.extend(form.warnings(arguments.view()));
        let places: HashSet<_> = problems.iter().map(|problem| &problem.pointer).collect();
        Self {
            arguments,
            faults: places.len(),
            misfit: problems.first().map(ToString::to_string),
        }
    }
}

/// Those that fit come first, so that a failure is told with valid arguments wherever it has them.
pub(super) fn attempts(form: &Form, plan: &Plan) -> Vec<Attempt> {
    let mut edges = form::edges(form.spec());
    edges.retain(|arguments| arguments.view().kind() == Kind::Object);
    let mut seen: HashSet<JsonBuf> = edges.iter().cloned().collect();
    edges.truncate(plan.requests.unwrap_or(0).max(MAX_EDGES));
    let (mut valid, mut invalid): (Vec<_>, Vec<_>) = edges
        .into_iter()
        .map(|arguments| Attempt::new(form, arguments))
        .filter(|attempt| attempt.faults <= 1)
        .partition(|attempt| attempt.faults == 0);

    let requests = plan
        .requests
        .unwrap_or(valid.len() + invalid.len() + RANDOM);
    invalid.truncate(
        requests
            .saturating_sub(valid.len())
            .max(requests / INVALID_SHARE),
    );
    valid.truncate(requests - invalid.len());

    let wanted = requests - valid.len() - invalid.len();
    let mut dice = Rng::with_seed(plan.seed);
    let random = (0..wanted.saturating_mul(ROLLS))
        .map(|_| form::random(form.spec(), &mut dice))
        .filter(|arguments| seen.insert(arguments.clone()))
        .map(|arguments| Attempt::new(form, arguments))
        .filter(|attempt| attempt.faults == 0);
    valid.extend(random.take(wanted));
    valid.extend(invalid);
    valid
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempts_at(schema: &'static str) -> Vec<Attempt> {
        attempts(
            &Form::new(JsonBuf::parse(schema).unwrap()),
            &Plan::new(Some(1), Default::default()),
        )
    }

    #[test]
    fn no_attempt_or_step_from_it_names_a_real_host_or_leaves_a_folder() {
        let schema = r#"{"properties":{
            "site":{"type":"string","format":"uri","default":"https://real.org"},
            "callbackUrl":{"type":"string"},"hosts":{"type":"array","items":{"type":"string"}},
            "repo":{"type":"string","pattern":"^https://github[.]com/.+"},"path":{"type":"string"}}}"#;
        for Attempt { arguments, .. } in attempts_at(schema) {
            for value in form::smaller(&arguments).iter().chain([&arguments]) {
                value.view().walk(&mut |_, inner| {
                    let text = inner.as_str().unwrap_or_default();
                    let is_reserved = ["example.com", "example.invalid", "192.0.2.1", "2001:db8"]
                        .iter()
                        .any(|name| text.contains(name));
                    assert!(
                        is_reserved || !text.contains(['.', '/', ';', '*', '|', '$', '`']),
                        "{value}"
                    );
                });
            }
        }
    }

    #[test]
    fn a_recursive_schema_ends_and_each_invalid_attempt_says_why() {
        let schema = r##"{"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"},"c":{"type":"array","items":{"$ref":"#"}},"n":{"type":"integer","maximum":9}}}"##;
        let attempts = attempts_at(schema);
        assert!(attempts.len() <= MAX_EDGES + RANDOM);
        let misfit_of = |text: &str| {
            attempts
                .iter()
                .find(|attempt| attempt.arguments.to_string() == text)
                .unwrap()
                .misfit
                .clone()
        };
        assert_eq!(misfit_of(r#"{"a":{"n":9}}"#), None);
        assert!(misfit_of(r#"{"n":10}"#).unwrap().starts_with("n: "));
    }

    #[test]
    fn a_few_requests_still_try_invalid_arguments() {
        let schema = r#"{"properties":{"a":{"type":"string"},"b":{"type":"string"},"n":{"type":"integer","maximum":9}},"required":["n"]}"#;
        let plan = Plan {
            requests: Some(9),
            ..Plan::new(Some(1), Default::default())
        };
        let attempts = attempts(&Form::new(JsonBuf::parse(schema).unwrap()), &plan);
        let invalid = attempts.iter().filter(|attempt| attempt.misfit.is_some());
        assert_eq!((attempts.len(), invalid.count()), (9, 3));
    }
}
