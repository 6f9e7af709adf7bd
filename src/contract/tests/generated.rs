//! Generated pairs of schemas, held to a validator.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::*;

/// A schema, drawn from a tape of choices. Tapes that differ a little give schemas that do.
fn drawn(tape: &mut impl Iterator<Item = u8>, depth: usize) -> Value {
    let mut choose = |options: u8| tape.next().unwrap_or(0) % options;
    let mut schema = match choose(if depth < 3 { 12 } else { 7 }) {
        0 => json!({"type": "integer", "minimum": choose(3), "maximum": 2 + choose(3)}),
        1 => {
            json!({"type": "number", "exclusiveMinimum": choose(3), "multipleOf": f64::from(1 + choose(4)) / 2.0})
        }
        2 => json!({"type": "string", "minLength": choose(2), "maxLength": 1 + choose(3)}),
        3 => {
            json!({"enum": json!(["a", 1, "bb", null, 2.5]).as_array().unwrap()[choose(3).into()..(3 + choose(3)).into()]})
        }
        4 => json!({"type": (["string", "number", "boolean"][usize::from(choose(3))])}),
        5 => json!({"type": ["integer", "null"], "not": {"const": choose(2)}}),
        6 if depth > 0 && choose(2) == 0 => json!({"type": "array", "items": {"$ref": "#"}}),
        6 => json!({}),
        7 => {
            json!({"type": "array", "maxItems": 1 + choose(2), "uniqueItems": choose(2) == 0, "items": drawn(tape, depth + 1)})
        }
        8 | 9 => {
            let keyword = ["anyOf", "oneOf", "allOf"][usize::from(choose(3))];
            json!({keyword: [drawn(tape, depth + 1), drawn(tape, depth + 1)]})
        }
        _ => drawn_object(tape, depth),
    };
    if let Some(members) = schema.as_object_mut()
        && tape.next().unwrap_or(0).is_multiple_of(4)
    {
        members.remove("maximum");
        members.remove("maxLength");
    }
    schema
}

/// It lists both names, so that no value has a member that either of two schemas does not list.
fn drawn_object(tape: &mut impl Iterator<Item = u8>, depth: usize) -> Value {
    let required = &["x", "y"][..usize::from(tape.next().unwrap_or(0) % 3)];
    json!({"type": "object", "required": required, "properties": {"x": drawn(tape, depth + 1), "y": drawn(tape, depth + 1)}})
}

fn values() -> impl Strategy<Value = Value> {
    let plain = json!([
        null, true, -1, 0, 1, 2, 3, 4, 9, 0.5, 2.5, "", "a", "bb", "ccc", "long"
    ]);
    let plain = prop::sample::select(plain.as_array().unwrap().clone());
    let object = |inner: BoxedStrategy<Value>| {
        let names = prop::sample::select(vec!["x".to_owned(), "y".to_owned()]);
        prop::collection::vec((names, inner), 0..4)
            .prop_map(|members| Value::Object(members.into_iter().collect()))
    };
    let nested = plain.prop_recursive(2, 8, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
            object(inner)
        ]
    });
    object(nested.boxed())
}

#[test]
fn no_value_of_the_old_schema_is_refused_after_a_safe_change() {
    let mut runner = TestRunner::new_with_rng(
        Config {
            cases: 1500,
            failure_persistence: None,
            ..Config::default()
        },
        TestRng::deterministic_rng(RngAlgorithm::ChaCha),
    );
    let pool = prop::collection::vec(values(), 600)
        .new_tree(&mut runner)
        .unwrap();
    let pool: Vec<JsonBuf> = proptest::strategy::ValueTree::current(&pool)
        .iter()
        .map(Encode::to_json)
        .collect();
    let counts = std::cell::RefCell::new([0; 3]);
    let tapes = (
        any::<[u8; 32]>(),
        prop::collection::vec((0..12usize, any::<u8>()), 1..3),
    );
    let holds = runner.run(&tapes, |(tape, changes)| {
        let mut changed = tape;
        changes
            .into_iter()
            .for_each(|(place, choice)| changed[place] = choice);
        let [old, new] = [tape, changed].map(|tape| drawn_object(&mut tape.into_iter(), 0));
        let changes = judged("inputSchema", &old, &new);
        counts.borrow_mut()[gravest(&changes) as usize] += usize::from(old != new);
        let [before, after] =
            [&old, &new].map(|schema| Validator::new(schema.to_json().view()).unwrap());
        let is_lost =
            |value: &&JsonBuf| before.accepts(value.view()) && !after.accepts(value.view());
        if gravest(&changes) == Verdict::Safe && old != new {
            prop_assert_eq!(pool.iter().find(is_lost), None, "{} to {}", old, new);
        }
        for example in changes.iter().filter_map(|change| change.example.as_ref()) {
            prop_assert!(is_lost(&example));
        }
        Ok(())
    });
    holds.unwrap();
    let [breaking, undecided, safe] = counts.into_inner();
    println!("{breaking} breaking, {undecided} undecided, {safe} safe");
    assert!(
        safe > 100 && breaking > 5 * undecided,
        "{breaking} breaking, {undecided} undecided, {safe} safe"
    );
}
