//! Our own parsers on mangled input: none may panic, and the JSON reader must agree with an
//! independent one.

use crate::check::Checker;
use crate::client::Observer;
use crate::form::Form;
use crate::form::arguments::{Given, assign};
use crate::json::{self, Json, JsonBuf, Outline};
use crate::traffic::{Filter, Log, Secrets, Summary, recording};
use bytes::Bytes;
use proptest::prelude::*;

const RECORDING: &str = include_str!("../../tests/formats/v1/recording.jsonl");
const CATALOG: &str = include_str!("../../assets/demo.json");

/// `text` with a few pieces overwritten, dropped or put in.
fn mangled(text: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    let original = text.as_bytes().to_vec();
    let piece = prop_oneof![
        any::<u8>().prop_map(|byte| vec![byte]),
        r#"[\[\]{}",:\\ .=-]|\\u[dD]8[0-9]{0,2}|null|1e999|é|"#.prop_map(String::into_bytes)
    ];
    prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, piece), 0..4).prop_map(
        move |changes| {
            let mut bytes = original.clone();
            for (at, dropped, piece) in changes {
                let start = at.index(bytes.len() + 1);
                bytes.splice(start..bytes.len().min(start + dropped), piece);
            }
            bytes
        },
    )
}

proptest! {
    #![proptest_config(super::seeded(1000))]

    #[test]
    fn json_is_what_serde_takes_it_for(bytes in mangled(r#"{"a":[1,-0.5e3,{"b\u00e9":"x\n"},[],{}],"c":true,"d":null}"#)) {
        let text = String::from_utf8_lossy(&bytes).into_owned();
        prop_assert_eq!(Json::parse(text.as_bytes()).is_ok(), serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok());
        if let Ok(outline) = Outline::new(text.clone().into()) {
            prop_assert_eq!(outline.rows(), json::pretty(Json::checked(text.as_bytes())).lines().count());
            prop_assert!((0..outline.rows()).all(|row| outline.path(row).starts_with('.') && Json::parse(outline.value(row).bytes()).is_ok()));
        }
    }

    #[test]
    fn a_mangled_recording_can_be_read_judged_and_filtered(bytes in mangled(RECORDING), filter in mangled(r#"tool:add -is:error or "a b" ms>5"#)) {
        let (mut log, mut checker, mut observer) = (Log::default(), Checker::new(Secrets::default()), Observer::default());
        let filter: Filter = String::from_utf8_lossy(&filter).parse().unwrap_or_default();
        for entry in bytes.split(|&byte| byte == b'\n').filter_map(|line| recording::read(&Bytes::copy_from_slice(line))) {
            checker.judge(0, &entry, &mut Default::default());
            observer.observe(&entry);
            let seq = log.push(entry);
            filter.matches(&log, seq);
            prop_assert!(!Summary::of(&log, seq, &Secrets::default()).line().contains(char::is_control));
        }
    }

    #[test]
    fn any_argument_word_gives_json_or_an_error(name in mangled("stops.0.city"), text in mangled(r#"[{"nights":2}]"#)) {
        let catalog = JsonBuf::parse(CATALOG).unwrap();
        let form = Form::new(catalog.get("tools").items().nth(3).unwrap().get("inputSchema").to_buf());
        if let Ok(value) = assign(form.spec(), Json::default(), &String::from_utf8_lossy(&name), &Given::Text(String::from_utf8_lossy(&text).into())) {
            prop_assert!(Json::parse(value.bytes()).is_ok());
        }
    }
}
