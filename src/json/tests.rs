use super::*;

#[test]
fn values_keep_their_spelling() {
    let json =
        Json::parse(br#" {"b":1e400,"a":[-0.50, "\u00e9\ud83d\ude00\ud800"],"b":2} "#).unwrap();
    assert_eq!(
        json.members()
            .map(|(key, _)| key.text())
            .collect::<Vec<_>>(),
        ["b", "a", "b"]
    );
    assert_eq!(json.get("b").to_string(), "1e400");
    assert_eq!(
        json.get("a").items().map(Json::text).collect::<Vec<_>>(),
        ["-0.50", "é😀\u{fffd}"]
    );
    assert!(!json.get("a").get("nothing").get("deeper").exists());
}

#[test]
fn errors_name_their_place() {
    let error = Json::parse("{\n  \"é\": 1,\n  oops}".as_bytes()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected a key in double quotes at line 3, column 3"
    );
    for (slip, cause) in [
        ("[1,", "ends too early"),
        ("[1,\n]", "comma"),
        ("// a\n1", "comment"),
        ("```json", "fence"),
        ("{“a”:1}", "straight"),
    ] {
        assert!(
            Json::parse(slip.as_bytes())
                .unwrap_err()
                .problem
                .contains(cause),
            "{slip}"
        );
    }
}

#[test]
fn a_string_full_of_escapes_is_read_as_serde_reads_it() {
    let oddities = [
        r"\\", r#"\\""#, r#"\\\""#, r"\\n", r"\t", r"\u00e9", r"\u00", r"\x", "\\é", "\"", "\n",
        "é",
    ];
    for oddity in oddities {
        for offset in 0..100 {
            let text = format!(
                r#""\"{}{oddity}{}""#,
                "a".repeat(offset),
                r#"\"b\":\n"#.repeat(20)
            );
            assert_eq!(
                Json::parse(text.as_bytes())
                    .ok()
                    .map(|json| json.text().into_owned()),
                serde_json::from_str::<String>(&text).ok(),
                "{text}"
            );
        }
    }
}

#[test]
fn depth_is_limited_only_for_conversion() {
    let nested = |depth: usize| {
        format!(
            "{}1{}",
            r#"[{"a":"#.repeat(depth / 2),
            "}]".repeat(depth / 2)
        )
    };
    assert_eq!(
        Json::parse(nested(200_000).as_bytes()).unwrap().depth(),
        200_000
    );
    assert!(
        Json::parse(nested(MAX_DEPTH).as_bytes())
            .unwrap()
            .to_value()
            .is_some()
    );
    assert!(
        Json::parse(nested(MAX_DEPTH + 2).as_bytes())
            .unwrap()
            .to_value()
            .is_none()
    );
}

#[test]
fn strings_that_differ_only_in_a_flaw_are_different() {
    let texts: [&[u8]; 5] = [
        br#""a\ud83d""#,
        br#""a\ud83e""#,
        br#""a\ufffd""#,
        b"\"a\xe9\"",
        b"\"a\xe8\"",
    ];
    let strings = texts.map(|text| Json::parse(text).unwrap());
    for (index, one) in strings.into_iter().enumerate() {
        for other in strings.into_iter().skip(index + 1) {
            assert!(!one.same_as(other));
            assert!(![one].to_json().view().same_as([other].to_json().view()));
            assert_ne!(one.to_value(), other.to_value());
        }
    }
    assert_eq!(
        strings.map(Json::readable),
        [r"a\ud83d", r"a\ud83e", "a\u{fffd}", r"a\xE9", r"a\xE8"]
    );
    assert!(!strings[0].is("a\u{fffd}"));
}

#[test]
fn spelling_and_key_order_do_not_make_another_value() {
    let one = Json::parse(br#"{"a": "\u00e9\uD83D", "b": [1]}"#).unwrap();
    let other = Json::parse(r#"{"b":[1],"a":"é\ud83d"}"#.as_bytes()).unwrap();
    assert!(one.same_as(other));
    let in_order = Json::parse(r#"{"a":"é\ud83d","b":[ 1 ]}"#.as_bytes()).unwrap();
    assert!(one.same_as(in_order));
    for different in [
        r#"{"a":"é\ud83d","b":[2]}"#,
        r#"{"a":"é\ud83d","b":[1,1]}"#,
        "{}",
    ] {
        assert!(!one.same_as(Json::parse(different.as_bytes()).unwrap()));
    }
}

#[test]
fn a_merge_tells_keys_apart_by_their_lone_surrogates() {
    let base = Json::parse(br#"{"\ud800":1,"\ud801":2}"#).unwrap();
    let over = Json::parse(br#"{"\uD801":3}"#).unwrap();
    assert_eq!(
        Object::merge(base, over).to_json().to_string(),
        r#"{"\ud800":1,"\uD801":3}"#
    );
}
