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
                let joint = if root.contains('|') { " | " } else { "" };
                let mut paths = Vec::new();
                self.search(data.view(), &mut Vec::new(), &mut paths);
                found.extend(paths.into_iter().map(
                    |(path, conversion)| match path.chars().next() {
                        None => format!("{root}{conversion}"),
                        Some('[') if !joint.is_empty() => format!("{root} | .{path}{conversion}"),
                        Some(_) => format!("{root}{joint}{path}{conversion}"),
                    },
                ));
            }
            found.retain(|filter| self.could_come_from(filter));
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

    fn could_come_from(&self, filter: &str) -> bool {
        let path = filter
            .trim_end_matches(" | tostring")
            .trim_end_matches(" | tonumber");
        // A lone value has no name that could speak against it.
        let is_lone = path.ends_with("fromjson") || path.ends_with(".result");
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

    /// Adds the path of each place that has the value, with the filter that gives it the right type.
    fn search(
        &self,
        data: Json<'_>,
        steps: &mut Vec<String>,
        found: &mut Vec<(String, &'static str)>,
    ) {
        match (data.kind(), self.value.kind()) {
            (Kind::Object | Kind::Array, _) if steps.len() < MAX_DEPTH => {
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
            (Kind::String | Kind::Number, wanted) if data.text() == self.value.text() => {
                let conversion = match wanted {
                    _ if wanted == data.kind() => "",
                    Kind::String => " | tostring",
                    _ => " | tonumber",
                };
                found.push((steps.concat(), conversion));
            }
            _ => {}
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
    const LEAD: usize = 24;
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
    let at_occurrence = |(start, _): (usize, &str)| {
        // Digits before it are likely to change too.
        let before = prose[..start].chars().rev().take(LEAD);
        let lead: Vec<char> = before
            .take_while(|it| !it.is_ascii_digit() && *it != '\n')
            .collect();
        let lead = match String::from_iter(lead.iter().rev()) {
            lead if lead.is_empty() => "(?m:^)".to_owned(),
            lead => regex::escape(&lead),
        };
        let pattern = format!(r"{lead}(?<value>[\w{marks}]*\w)");
        let found = Regex::new(&pattern).ok()?.captures(prose)?;
        (&found["value"] == word).then_some(pattern)
    };
    prose
        .match_indices(word)
        .take(MAX_PIECES)
        .find_map(at_occurrence)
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
