use bytes::Bytes;

use super::memory::Memory;
use super::needs::Need;
use super::{Filter, input};
use crate::json::{Json, JsonBuf};

fn run(code: &str) -> Result<Vec<String>, String> {
    let mut outputs = Vec::new();
    let source = r#"{"a":[18446744073709551617,1.50]}"#;
    Memory::default().run(code.into(), source.into(), |output| {
        outputs.push(output.to_string());
        true
    })?;
    Ok(outputs)
}

/// The outputs on so much of the input, and whether the filter then fails.
fn outcome(filter: &Filter, source: &Bytes, need: &Need) -> (Vec<JsonBuf>, bool) {
    let mut outputs = Vec::new();
    let ran = filter.run(input::parse(source, need).unwrap(), |output| {
        outputs.push(output);
        true
    });
    (outputs, ran.is_err())
}

#[test]
fn a_filter_answers_alike_on_the_parts_that_it_needs() {
    let steps = [
        ".a",
        ".b?",
        ".[]",
        ".[]?",
        ".[0]",
        ".[-1]",
        ".[1:]",
        ".[.i]",
        "first",
        "last",
        "length",
        "keys",
        "type",
        "not",
        "[.[]]",
        "[.a, .b]",
        "{a}",
        "{a: .b, b: .[]}",
        "{(.k): .a}",
        "(.a, .b)",
        "(.[0], .[-1])",
        "(.[], .a)",
        "(.a // .b)",
        "(.a and .b)",
        "(.a == .b)",
        "(.a + .b)",
        "has(\"a\")",
        "map(.a)",
        "map(length)",
        "select(.a)",
        "any(.b)",
        "first(.[])",
        "limit(1; .[])",
        "(try .a.b)",
        "\"\\(.a)\"",
        "(.a as $x | [$x, .b])",
        "if .a then .b end",
        "(try .a[0] catch .)",
        "1",
    ];
    let inputs = [
        r#"{"a":{"a":[1,{"b":2}],"b":{"a":null}},"b":[{"a":[3],"b":false},{"a":"x","b":[4]}],"i":"a","k":"b"}"#,
        r#"[{"a":{"b":1},"b":[2,[3]],"a":{"a":[5]}},[[6,7],{"a":8}],"text"]"#,
        r#"[[{"a":false,"b":{"a":-1}}]]"#,
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut partial = 0;
    for _ in 0..600 {
        let chosen =
            Vec::from_iter((0..random.usize(1..5)).map(|_| steps[random.usize(..steps.len())]));
        // Without the inner `?` most chains would fail before they had an output.
        let code = match random.bool() {
            true => chosen.join(" | "),
            false => format!("({})?", chosen.join(")? | (")),
        };
        let filter = Filter::new(&code).unwrap();
        partial += usize::from(filter.need != Need::Whole);
        for source in inputs.map(Bytes::from) {
            let whole = outcome(&filter, &source, &Need::Whole);
            assert_eq!(
                outcome(&filter, &source, &filter.need),
                whole,
                "{code} on {source:?}"
            );
        }
    }
    assert!(partial > 400, "{partial}");
}

#[test]
fn only_the_needed_parts_are_read() {
    let source = Bytes::from(r#"{"rows":[{"id":1,"x":[2]},{"id":3,"x":[4]}],"more":[5]}"#);
    for (code, read) in [
        (".rows | length", r#"{"rows":[null,null],"more":null}"#),
        (
            ".rows[-1].id",
            r#"{"rows":[null,{"id":3,"x":null}],"more":null}"#,
        ),
    ] {
        let value = input::parse(&source, &Filter::new(code).unwrap().need).unwrap();
        assert!(
            Json::checked(value.to_string().as_bytes()).same_as(Json::checked(read.as_bytes())),
            "{value}"
        );
    }
}

#[test]
fn an_error_quotes_a_value_as_it_is() {
    assert!(
        run(".a.b")
            .unwrap_err()
            .contains("[18446744073709551617,1.50]")
    );
}

#[test]
fn numbers_keep_their_digits_and_halt_ends_only_the_filter() {
    assert_eq!(
        run(".a[], halt, 1").unwrap(),
        ["18446744073709551617", "1.50"]
    );
}

#[test]
fn rows_can_be_written_as_csv_and_tsv() {
    assert_eq!(
        run(r#"["a\"b\tc", 1.50, null, ""] | @csv, @tsv"#).unwrap(),
        [r#""\"a\"\"b\tc\",1.50,,\"\"""#, r#""a\"b\\tc\t1.50\t\t""#]
    );
}

#[test]
fn every_path_of_a_deletion_means_the_value_as_it_was() {
    for (deletion, left) in [
        ("del(.[0,2])", "[1,3]"),
        ("del(.[-1], .[-2], .[2], .[9])", "[0,1]"),
        ("del(.[1:][0], .[3:])", "[0,2]"),
        ("delpaths([[0],[1]])", "[2,3]"),
        (
            "map({n: [., 7]}) | del(.[0], .[1].n[0], .[2:][].n)",
            r#"[{"n":[7]},{},{}]"#,
        ),
        (
            "{a: 1, b: 2, c: 3, d: null} | del(.a, .d.x, .z)",
            r#"{"b":2,"c":3,"d":null}"#,
        ),
        ("del(.)", "null"),
    ] {
        assert_eq!(
            run(&format!("[0,1,2,3] | {deletion}")).unwrap(),
            [left],
            "{deletion}"
        );
    }
    assert!(
        run(r#"1 | delpaths([["a"]])"#)
            .unwrap_err()
            .starts_with("cannot index")
    );
}

#[test]
fn what_jaq_lacks_answers_as_in_jq() {
    for (code, output) in [
        (r#"[1, null, "a"] | join("-")"#, r#""1--a""#),
        (
            r#"[{name: "a", value: false}, {Key: "b", Value: 2}] | from_entries"#,
            r#"{"a":false,"b":2}"#,
        ),
        ("[(2, 3 | IN(1, 2)), IN(1, 2; 2)]", "[true,false,true]"),
        ("[{id: 1}] | INDEX(.id)", r#"{"1":{"id":1}}"#),
    ] {
        assert_eq!(run(code).unwrap(), [output]);
    }
}

#[test]
fn a_halt_with_an_error_is_a_failure() {
    assert!(run(r#""bad" | halt_error(3)"#).unwrap_err().contains("bad"));
    assert_eq!(
        run("halt(3)").unwrap_err(),
        "the filter halted with status 3"
    );
}

#[test]
fn a_bad_filter_says_what_is_wrong() {
    assert!(run(".a[").unwrap_err().starts_with("expected"));
    assert_eq!(run("lenght").unwrap_err(), "there is no filter lenght");
}

#[track_caller]
fn assert_gives(cases: &[(&str, &str)]) {
    for (code, output) in cases {
        assert_eq!(run(code).unwrap(), [*output], "{code}");
    }
}

#[test]
fn only_a_whole_text_is_a_number_or_json() {
    assert_gives(&[
        (r#"["12px", "7", "1 2", "1.50" | tonumber?]"#, "[7,1.50]"),
        (r#"["1 2", "", "[1] x", "[2]" | fromjson?]"#, "[[2]]"),
    ]);
}

#[test]
fn regexes_know_unicode_and_unmatched_groups() {
    assert_gives(&[
        (r#""Müller 東京" | [scan("\\w+")]"#, r#"["Müller","東京"]"#),
        (r#""ÉCOLE" | test("école"; "i")"#, "true"),
        (r#""é1" | gsub("[[:alpha:]]"; "")"#, r#""1""#),
        (r#""a\n" | test("a$")"#, "true"),
        (r#""b" | [scan("(a)?(b)")]"#, r#"[[null,"b"]]"#),
    ]);
}

#[test]
fn operators_mean_what_they_do_in_jq() {
    assert_gives(&[
        (
            r#""\(4 / 2) \(5.9 % 2) \(1 / 100000) \(1e3)""#,
            r#""2 1 1e-05 1E+3""#,
        ),
        ("[(1 / 0)?, {}[0]?, {(1): 2}?]", "[]"),
        ("[(1, 2) + (10, 20)]", "[11,12,21,22]"),
        ("null | .a.b[1] = 1", r#"{"a":{"b":[null,1]}}"#),
        ("[1, 2, 3] | .[0, 1] |= empty", "[3]"),
        (
            "[foreach (1, 2, 3) as $n (0; select($n != 2) | . + $n)]",
            "[1,3]",
        ),
    ]);
}
