//! The texts and numbers that are likely to upset a tool, and harmless to whatever is behind it.

use super::{Spec, Steps, count, pattern, string, written};
use crate::json::{Encode, JsonBuf};
use crate::text;

const LONG: usize = 5000;
const MAX_LENGTH: usize = 100_000;

/// Their only ASCII letter is a, and none has a dot, a slash, a star or a semicolon. So neither
/// they nor any part of them is a command, a query, a host or a path that leads anywhere.
pub(super) const AWKWARD: [&str; 16] = [
    "",
    " ",
    "å",
    "a'a",
    "a\"a",
    "a\\a",
    "a\na\ta",
    "日本語",
    "مرحبا",
    "🙂",
    "a\u{301}\u{200b}",
    "(a[",
    "{a} 5%",
    "<a>",
    "0",
    "a\0a",
];

/// Reserved by RFC 2606, 5737 and 3849, so that none of them is anybody's.
const URLS: [&str; 4] = [
    "https://example.com/",
    "http://example.invalid:1",
    "https://example.com/a%20a?a=%C3%A5#a",
    "https://[2001:db8::1]/",
];
const HOSTS: [&str; 3] = ["example.com", "example.invalid", "192.0.2.1"];
const EMAILS: [&str; 2] = ["name@example.com", "a+a@example.invalid"];
const DATES: [&str; 4] = ["2024-02-29", "1970-01-01", "0001-01-01", "9999-12-31"];

/// The reserved values for a field that holds an address, as its format or its name says.
fn addresses(spec: &Spec, name: &str) -> Option<&'static [&'static str]> {
    let mut words = text::words(name);
    words.insert(0, spec.keyword("format").text().into_owned());
    words
        .iter()
        .find_map(|word| match word.trim_end_matches('s') {
            "uri" | "url" | "iri" | "href" | "link" | "endpoint" | "webhook" | "website" => {
                Some(&URLS[..])
            }
            "host" | "hostname" | "idn-hostname" | "domain" | "ip" | "ipv4" => Some(&HOSTS[..]),
            "email" | "idn-email" => Some(&EMAILS[..]),
            _ => None,
        })
}

/// Whether a text is one of the reserved addresses, no part of which may stand alone.
pub(super) fn is_reserved(text: &str) -> bool {
    ["example.", "192.0.2.", "2001:db8:"]
        .iter()
        .any(|reserved| text.contains(reserved))
}

/// The ordinary example of a text, unless that might name a real host.
pub(super) fn harmless_text(spec: &Spec, name: &str, nth: usize) -> String {
    let example = string(spec, name, nth);
    match addresses(spec, name) {
        _ if is_reserved(&example) => example,
        Some(reserved) => reserved[nth % reserved.len()].to_owned(),
        None if example.contains("://") => URLS[0].to_owned(),
        None => example,
    }
}

/// Whether a field takes any text, as opposed to an address or a format.
pub(super) fn is_free_text(spec: &Spec, name: &str) -> bool {
    addresses(spec, name).is_none()
        && !spec.keyword("format").exists()
        && !spec.keyword("pattern").exists()
}

pub(super) fn texts(spec: &Spec, name: &str) -> Vec<JsonBuf> {
    if let Some(reserved) = addresses(spec, name) {
        return reserved
            .iter()
            .chain(&["", " "])
            .map(Encode::to_json)
            .collect();
    }
    let least = count(spec, "minLength").unwrap_or(0);
    let most = spec
        .keyword("maxLength")
        .as_i64()
        .map(|most| most.max(0) as usize);
    let mut texts: Vec<String> = match &*spec.keyword("format").text() {
        "date" => DATES.map(str::to_owned).into(),
        "date-time" => {
            let times = ["T00:00:00Z", "T23:59:59.999+14:00"].iter().cycle();
            DATES
                .iter()
                .zip(times)
                .map(|(date, time)| format!("{date}{time}"))
                .collect()
        }
        _ => Vec::new(),
    };
    let mut lengths = vec![least, least.saturating_sub(1)];
    lengths.extend(most.map_or([LONG, LONG], |most| [most, most + 1]));
    let pattern = spec.keyword("pattern").as_str();
    for length in lengths.into_iter().filter(|length| *length <= MAX_LENGTH) {
        let matching = pattern
            .as_ref()
            .and_then(|pattern| pattern::matching(pattern, length));
        texts.push(
            matching
                .filter(|text| !text.contains("://"))
                .unwrap_or_else(|| "a".repeat(length)),
        );
    }
    for awkward in AWKWARD {
        let padding = least.saturating_sub(awkward.chars().count());
        texts.push(awkward.to_owned() + &"a".repeat(padding));
    }
    texts.iter().map(Encode::to_json).collect()
}

/// Whether a number tells a tool how long to take, so that a large one would pass for a hang.
pub(super) fn is_time(name: &str) -> bool {
    const WORDS: [&str; 9] = [
        "delay", "duration", "interval", "minutes", "ms", "seconds", "sleep", "timeout", "wait",
    ];
    text::words(name)
        .iter()
        .any(|word| WORDS.contains(&word.as_str()))
}

pub(super) fn numbers(spec: &Spec, name: &str) -> Vec<JsonBuf> {
    const LARGE: [f64; 3] = [
        2_147_483_648.0,
        9_007_199_254_740_991.0,
        -9_007_199_254_740_991.0,
    ];
    let Steps { size, least, most } = Steps::of(spec);
    let mut numbers = vec![0.0, size, -size, 0.5];
    for (bound, outward) in [(least, -1.0), (most, 1.0)] {
        if bound.abs() < f64::MAX {
            numbers.extend([bound, bound - outward, bound + outward].map(|steps| steps * size));
        }
    }
    let keywords = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
    numbers.extend(
        keywords
            .iter()
            .filter_map(|keyword| spec.keyword(keyword).as_f64()),
    );
    numbers.extend(LARGE);
    if is_time(name) {
        numbers.retain(|number| *number <= least.max(1.0) * size);
    }
    numbers.into_iter().map(written).collect()
}
