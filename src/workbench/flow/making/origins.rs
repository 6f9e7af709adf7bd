//! Finding the earlier result that a value was taken from.

use std::cmp::Reverse;
use std::ops::Range;

use regex::Regex;

use super::{Made, data_roots};
use crate::json::{self, Encode, Json, Kind};
use crate::text;

const MAX_DEPTH: usize = 32;
/// A shorter value could be the same by chance.
const TELLING: usize = 6;
const MAX_PIECES: usize = 50;
const ID_WORDS: [&str; 14] = [
    "id", "ids", "uuid", "key", "number", "ref", "sha", "slug", "handle", "cursor", "token", "uri",
    "url", "path",
];

pub(super) struct Sought<'a> {
    /// The argument that it was given as.
    pub name: &'a str,
    pub value: Json<'a>,
}

pub(super) struct Origin {
    /// The place of the call.
    pub call: usize,
    pub filter: String,
    /// How well the names around the value fit that of the argument.
    fit: usize,
}

/// Where in a result's data a value is.
struct Place {
    path: String,
    /// The filter that takes it out of what is there, if it is only part of that.
    cut: String,
    conversion: &'static str,
}

impl Place {
    fn filter(&self, root: &str) -> String {
        let Self {
            path,
            cut,
            conversion,
        } = self;
        let joint = match path.chars().next() {
            Some('[') if root.contains('|') => " | .",
            Some(_) if root.contains('|') => " | ",
            _ => "",
        };
        format!("{root}{joint}{path}{cut}{conversion}")
    }
}

impl Sought<'_> {
    /// Of the places that have the value, the one whose name fits best, and of those the earliest.
    pub fn origin(&self, earlier: &[Made]) -> Option<Origin> {
        let mut origins = Vec::new();
        for (call, made) in earlier.iter().enumerate() {
            // From here on the results may only repeat what was typed.
            if self.was_typed_in(made) {
                break;
            }
            let mut found = Vec::new();
            for (root, data) in data_roots(&made.result) {
                let mut places = Vec::new();
                self.search(data.view(), &mut Vec::new(), &mut places);
                places.retain(|place| self.could_come_from(&place.path));
                places.sort_by_key(|place| !place.cut.is_empty());
                found.extend(places.iter().map(|place| place.filter(&root)));
            }
            if found.is_empty() {
                found.extend(self.in_blocks(made.result.view()));
            }
            origins.extend(found.into_iter().map(|filter| Origin {
                fit: self.fit(&format!("{} {filter}", made.sending.item.name)),
                call,
                filter,
            }));
        }
        origins.into_iter().min_by_key(|origin| Reverse(origin.fit))
    }

    fn is_telling(&self) -> bool {
        let text = self.value.text();
        text.len() >= TELLING && text.contains(|it: char| it.is_ascii_digit() || it == '/')
    }

    fn is_an_id(&self) -> bool {
        ends_in_id_word(self.name)
    }

    fn could_come_from(&self, path: &str) -> bool {
        // A lone value has no name that could speak against it.
        let is_lone = path.is_empty() || path == ".result";
        self.is_telling() || (self.is_an_id() && (is_lone || ends_in_id_word(path)))
    }

    fn fit(&self, surroundings: &str) -> usize {
        let around = text::words(surroundings);
        let words = text::words(self.name).into_iter();
        words
            .filter(|word| around.iter().any(|other| other.starts_with(word)))
            .count()
    }

    /// A short value may have been typed as something else by chance.
    fn was_typed_in(&self, made: &Made) -> bool {
        let mut was_typed = false;
        made.sending.arguments.view().walk(&mut |key, value| {
            was_typed |= value == self.value && (self.is_telling() || key.is(self.name));
        });
        was_typed
    }

    /// Adds each place that has the value: as it is, as the end of a URL, or as a key.
    fn search(&self, data: Json<'_>, steps: &mut Vec<String>, found: &mut Vec<Place>) {
        let sought = self.value.text();
        let mut add = |cut: String, kind: Kind| {
            let conversion = match self.value.kind() {
                wanted if wanted == kind => "",
                Kind::String => " | tostring",
                _ => " | tonumber",
            };
            found.push(Place {
                path: steps.concat(),
                cut,
                conversion,
            });
        };
        if matches!(data.kind(), Kind::String | Kind::Number) {
            if data.text() == sought {
                add(String::new(), data.kind());
            } else if data.text().rsplit('/').next() == Some(&sought) {
                add(r#" | split("/")[-1]"#.into(), Kind::String);
            }
            return;
        }
        if self.is_telling()
            && let Some(place) = data.members().position(|(key, _)| key.is(&sought))
        {
            add(format!(" | keys_unsorted[{place}]"), Kind::String);
        }
        if steps.len() < MAX_DEPTH {
            let members = data
                .members()
                .map(|(key, inner)| (json::path_step(&key.text()), inner));
            let items = data
                .items()
                .enumerate()
                .map(|(place, item)| (format!("[{place}]"), item));
            for (step, inner) in members.chain(items) {
                steps.push(step);
                self.search(inner, steps, found);
                steps.pop();
            }
        }
    }

    /// The filter that finds the value as a link, or in a sentence such as `Created issue PROJ-7.`
    fn in_blocks(&self, result: Json<'_>) -> Option<String> {
        if !self.is_telling() && !self.is_an_id() {
            return None;
        }
        let conversion = if self.value.kind() == Kind::Number {
            " | tonumber"
        } else {
            ""
        };
        let in_block = |(place, block): (usize, Json<'_>)| {
            if block.get("uri").is(&self.value.text()) {
                return Some(format!(".content[{place}].uri"));
            }
            let prose = block.get("text").as_str()?;
            if Json::parse(prose.as_bytes()).is_ok() {
                return None;
            }
            let pattern = pattern_for(&self.value.text(), &prose)?.to_json();
            Some(format!(
                ".content[{place}].text | capture({pattern}).value{conversion}"
            ))
        };
        result.get("content").items().enumerate().find_map(in_block)
    }
}

fn ends_in_id_word(name: &str) -> bool {
    let words = text::words(name.trim_end_matches(|it: char| !it.is_alphabetic()));
    words
        .last()
        .is_some_and(|word| ID_WORDS.contains(&word.as_str()))
}

/// A regular expression that finds a word by those before it, and would find another in its place.
fn pattern_for(word: &str, prose: &str) -> Option<String> {
    let mut marks: Vec<char> = word
        .chars()
        .filter(|it| !it.is_alphanumeric() && *it != '_')
        .collect();
    marks.sort_unstable();
    marks.dedup();
    if marks.iter().any(|mark| mark.is_whitespace()) {
        return None;
    }
    let marks = regex::escape(&String::from_iter(marks));
    let finds_word = |pattern: &String| {
        let regex = Regex::new(pattern).ok();
        let found = regex.as_ref().and_then(|regex| regex.captures(prose));
        found.is_some_and(|found| &found["value"] == word)
    };
    let occurrences = prose.match_indices(word).take(MAX_PIECES);
    let leads = occurrences.flat_map(|(start, _)| leads(&prose[..start]));
    leads
        .map(|lead| format!(r"{lead}(?<value>[\w{marks}]*\w)"))
        .find(finds_word)
}

/// Patterns for the last words of a text, the fewest first. More are likelier to repeat an
/// argument, and those with digits are likely to change.
fn leads(before: &str) -> Vec<String> {
    const MAX_WORDS: usize = 4;
    let line = before.rsplit('\n').next().unwrap_or_default();
    let steady = line
        .rsplit(|it: char| it.is_ascii_digit())
        .next()
        .unwrap_or_default();
    let starts_word = |&(at, first): &(usize, char)| {
        first.is_alphabetic() && !steady[..at].ends_with(char::is_alphabetic)
    };
    let starts = steady
        .char_indices()
        .rev()
        .filter(starts_word)
        .take(MAX_WORDS);
    let mut leads: Vec<String> = starts
        .map(|(at, _)| format!(r"\b{}", regex::escape(&steady[at..])))
        .collect();
    if !line.contains(char::is_alphanumeric) {
        leads.push(format!("(?m:^){}", regex::escape(line)));
    }
    leads
}

/// Where a longer text may hold an id: each step of a URI, or each word that is long and has a digit.
pub(super) fn pieces(text: &str, is_uri: bool) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for piece in text.split_inclusive(|it: char| !it.is_alphanumeric() && !"-_".contains(it)) {
        let word = piece.trim_end_matches(|it: char| !it.is_alphanumeric());
        if word.contains(|it: char| it.is_ascii_digit()) && (is_uri || word.len() >= TELLING) {
            pieces.push(start..start + word.len());
        }
        start += piece.len();
    }
    pieces.truncate(MAX_PIECES);
    pieces
}
