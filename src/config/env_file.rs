//! `.env` files. A library that expands `$x` and `\n` in bare values would silently spoil passwords
//! and paths.

use std::path::Path;

use super::variables;
use crate::store::{self, FileError};

pub fn read(path: &Path) -> Result<Vec<(String, String)>, FileError> {
    read_as(path, true)
}

/// Reads a file as VS Code and Gemini CLI do, for which a `${NAME}` in it is text.
pub(super) fn read_unexpanded(path: &Path) -> Result<Vec<(String, String)>, FileError> {
    read_as(path, false)
}

fn read_as(path: &Path, expands: bool) -> Result<Vec<(String, String)>, FileError> {
    let source = store::read(path)?;
    parse(&source.replace("\r\n", "\n").replace('\r', "\n"), expands)
        .map_err(|problem| FileError::reading(path, problem))
}

fn parse(source: &str, expands: bool) -> Result<Vec<(String, String)>, String> {
    let mut pairs: Vec<(String, String)> = Vec::new();
    let mut rest = source.trim_start();
    while !rest.is_empty() {
        // A message never quotes the line, which may hold a secret.
        let number = || source[..source.len() - rest.len()].matches('\n').count() + 1;
        let (line, _) = split_line(rest);
        rest = if line.starts_with('#') {
            &rest[line.len()..]
        } else {
            let (name, value, after) = assignment(rest, &pairs, expands)
                .map_err(|problem| format!("line {}: {problem}", number()))?;
            pairs.push((name.to_owned(), value));
            after
        }
        .trim_start();
    }
    Ok(pairs)
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_at(text.find('\n').unwrap_or(text.len()))
}

/// The name and value at the start of `text`, and what follows them.
fn assignment<'a>(
    text: &'a str,
    earlier: &[(String, String)],
    expands: bool,
) -> Result<(&'a str, String, &'a str), String> {
    let (written, _) = split_line(text)
        .0
        .split_once('=')
        .ok_or("expected NAME=value")?;
    let name = written.strip_prefix("export ").unwrap_or(written).trim();
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    {
        return Err("a name is made of letters, digits and underscores".into());
    }
    let value_of = |name: &str| {
        earlier
            .iter()
            .rfind(|(other, _)| other == name)
            .map(|(_, value)| value.clone())
            .or_else(|| std::env::var(name).ok())
    };
    let after_sign = &text[written.len() + 1..];
    let value = after_sign.trim_start_matches([' ', '\t']);
    let never_closed = || format!("the quote of {name} is never closed");
    if value.starts_with('\'') {
        let (inner, after) = quoted(value, '\'', false).ok_or_else(never_closed)?;
        return Ok((name, inner, after));
    }
    let (value, after) = if let Some(opened) = value.strip_prefix('"') {
        quoted(value, '"', !is_windows_path(opened)).ok_or_else(never_closed)?
    } else if split_line(value)
        .0
        .trim_start()
        .starts_with(['“', '‘', '”', '„'])
    {
        return Err(format!("{name} is in curly quotes; use straight ones"));
    } else {
        bare(after_sign)
    };
    if expands {
        Ok((name, variables::expand(&value, &value_of)?, after))
    } else {
        Ok((name, value, after))
    }
}

/// The value that runs to a comment or the end of the line, and what follows that line.
fn bare(text: &str) -> (String, &str) {
    let (line, after) = split_line(text);
    let comment = [" #", "\t#"]
        .iter()
        .filter_map(|start| line.find(start))
        .min();
    (
        line[..comment.unwrap_or(line.len())].trim().to_owned(),
        after,
    )
}

/// The value in the quotes with which `text` begins, and what follows its last line. None if they
/// never close.
fn quoted(text: &str, quote: char, has_escapes: bool) -> Option<(String, &str)> {
    let is_end = |&at: &usize| {
        let backslashes = text[..at]
            .bytes()
            .rev()
            .take_while(|&byte| byte == b'\\')
            .count();
        let is_escaped = has_escapes && backslashes % 2 == 1;
        let rest_of_line = split_line(&text[at + 1..]).0.trim_start();
        !is_escaped && (rest_of_line.is_empty() || rest_of_line.starts_with('#'))
    };
    let end = text
        .match_indices(quote)
        .skip(1)
        .map(|(at, _)| at)
        .find(is_end)?;
    let inner = &text[1..end];
    let (_, after) = split_line(&text[end..]);
    // A quote inside several lines opens a later value, so this one's own is missing.
    if inner.contains('\n') && inner.replace("\\\"", "").contains(quote) {
        return None;
    }
    if !has_escapes {
        return Some((inner.to_owned(), after));
    }
    let pieces: Vec<String> = inner
        .split(r"\\")
        .map(|piece| piece.replace("\\n", "\n").replace("\\\"", "\""))
        .collect();
    Some((pieces.join("\\"), after))
}

/// Whether the text begins as `C:\new`, `.\new` or `\\nas` does, with backslashes that are not
/// doubled.
fn is_windows_path(text: &str) -> bool {
    let on_drive = text.get(1..).and_then(|rest| rest.strip_prefix(":\\"));
    let rest = on_drive.or_else(|| {
        [r".\", r"..\", r"\\"]
            .iter()
            .find_map(|start| text.strip_prefix(start))
    });
    rest.is_some_and(|rest| !rest.starts_with('\\'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_mean_them() {
        let source = "# keys\nexport A = pa$$w0rd#1 # note\nB=C:\\new dir\n\
                      C=\"C:\\new\"\nD='${A}'\nE=\"${A}\\n2\n3\" # note\nF=\n";
        let values: Vec<String> = parse(source, true)
            .unwrap()
            .into_iter()
            .map(|(_, value)| value)
            .collect();
        assert_eq!(
            values,
            [
                "pa$$w0rd#1",
                "C:\\new dir",
                "C:\\new",
                "${A}",
                "pa$$w0rd#1\n2\n3",
                ""
            ]
        );
    }

    #[test]
    fn backslashes_in_double_quotes_are_escapes_except_in_a_windows_path() {
        for (written, meant) in [
            (r##""{\"color\":\"#fff\"}""##, r##"{"color":"#fff"}"##),
            (r#""CORP\\nick""#, r"CORP\nick"),
            (r#""\\nas\new\""#, r"\\nas\new\"),
            (r#""C:\\new\\""#, r"C:\new\"),
        ] {
            assert_eq!(parse(&format!("A={written}"), true).unwrap()[0].1, meant);
        }
    }

    #[test]
    fn a_slip_is_named_by_its_line_and_not_quoted() {
        assert_eq!(
            parse("A=1\n\nhunter2\n", true).unwrap_err(),
            "line 3: expected NAME=value"
        );
        assert_eq!(
            parse("A=\"open\nB=\"b\"\n", true).unwrap_err(),
            "line 1: the quote of A is never closed"
        );
    }
}
