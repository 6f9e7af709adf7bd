//! Text that is safe to show, whoever wrote it.

mod boxes;
mod difference;
mod places;
mod secret_names;
pub mod traceback;
mod units;
mod visible;

use std::io;
use std::path::Path;

pub use self::difference::{SKIPPED_LINES, difference};
pub use boxes::Boxes;
pub use places::FileLine;
pub use secret_names::{
    Secrecy, argument_secrecy, may_name_secret, names_cursor, names_secret_argument,
    setting_secrecy,
};
pub use units::{count, duration, size};
pub use visible::{
    clip, colour_pieces, is_hidden, pad, visible, visible_bytes, visible_lines, width,
    without_colour,
};

/// Decodes a user's file: UTF-8, or UTF-16 behind its byte order mark.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it is not UTF-8 text; save it as UTF-8",
        )),
    }
}

/// Reads a user's file as text.
pub fn read(path: &Path) -> io::Result<String> {
    decode(&std::fs::read(path)?)
}

/// Writes inert lines to stderr. Unlike `eprintln!` it survives a closed one.
pub fn say(message: &str) {
    let _ = io::Write::write_all(
        &mut io::stderr(),
        (visible_lines(message) + "\n").as_bytes(),
    );
}

pub fn warn(warning: &str) {
    say(&format!("warning: {warning}"));
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::normalized_damerau_levenshtein(&typed, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(similarity, _)| *similarity >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// `"; did you mean X?"`, or nothing if no candidate is near.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates)
        .map(|name| format!("; did you mean {name}?"))
        .unwrap_or_default()
}

pub fn not_listed<'a>(
    noun: &str,
    typed: &str,
    listed: impl IntoIterator<Item = &'a str>,
) -> String {
    format!(
        "no {noun} is listed as {typed}{}",
        suggestion(typed, listed)
    )
}

/// A command line that a POSIX shell reads as exactly these words.
pub fn shell_line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@,+%".contains(c);
    let quote = |word: &str| {
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words
        .into_iter()
        .map(|word| quote(word.as_ref()))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// The terms of a filter: its words, where quotes hold several together.
pub fn terms(filter: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let words = filter.split(move |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    words.filter(|word| !word.is_empty())
}

/// The words of a command that a person typed in one piece.
pub fn command_words(line: &str) -> Result<Vec<String>, String> {
    // On Windows a backslash is a path's, not an escape.
    let line = if cfg!(windows) {
        line.replace('\\', r"\\")
    } else {
        line.into()
    };
    shell_words::split(&line).map_err(|error| format!("the command has a {error}"))
}

/// A path as a person would write it, with `~` for their home folder.
pub fn path(path: &Path) -> String {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let within = home.and_then(|home| path.strip_prefix(home).ok());
    within
        .map_or_else(|| path.to_owned(), |within| Path::new("~").join(within))
        .components()
        .as_path()
        .display()
        .to_string()
}

/// The lower-case words of a name in any of the usual spellings: `X-Api-Key`, `apiKey`, `API_KEY`.
pub fn words(name: &str) -> Vec<String> {
    heck::ToSnakeCase::to_snake_case(name)
        .split('_')
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_decode_as_editors_save_them() {
        assert_eq!(decode(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode(b"\xff\xfea\0\xe9\0").unwrap(), "aé");
        assert!(
            decode(b"caf\xe9")
                .unwrap_err()
                .to_string()
                .contains("UTF-8")
        );
    }

    #[test]
    fn a_backslash_in_a_command_means_what_it_does_on_this_system() {
        let expected = if cfg!(windows) {
            [r"C:\a", "b c"]
        } else {
            ["C:a", "b c"]
        };
        assert_eq!(command_words(r#"C:\a "b c""#).unwrap(), expected);
        assert!(
            command_words("a 'b")
                .unwrap_err()
                .contains("missing closing quote")
        );
    }

    #[test]
    fn only_near_names_are_suggested() {
        assert_eq!(nearest("ehco", ["add", "echo"]), Some("echo"));
        assert_eq!(nearest("zzz", ["add", "echo"]), None);
    }
}
