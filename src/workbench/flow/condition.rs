//! Whether a jq condition holds and, if not, which value it got.

use super::judging::first_output;
use crate::jq::{Worker, within_patience};
use crate::json::Json;

const MAX_OUTPUTS: usize = 10_000;
const COMPARISONS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];

/// A condition holds if it has outputs, and none is false or null.
pub(super) async fn unmet(code: &str, answer: Json<'_>, jq: &mut Worker) -> Option<String> {
    let (mut count, mut all_true) = (0, true);
    let run = jq.run(code, answer, |output| {
        count += 1;
        all_true &= !matches!(output.bytes(), b"false" | b"null");
        count < MAX_OUTPUTS
    });
    match within_patience(run).await {
        Err(problem) if all_true => Some(format!("cannot judge {code}: {problem}")),
        _ if count > 0 && all_true => None,
        _ => Some(format!(
            "expected {code}, got {}",
            culprit(code, answer, jq).await
        )),
    }
}

/// What the first clause that fails was looking at. The whole answer, where that tells more.
async fn culprit(code: &str, answer: Json<'_>, jq: &mut Worker) -> String {
    let last = *split(code, &["|"]).last().unwrap_or(&code);
    let lead = &code[..code.len() - last.len()];
    let clauses = split(last, &[" and "]);
    for clause in &clauses {
        let subject = match split(clause, &COMPARISONS)[..] {
            [left, _] => left.trim(),
            _ if lead.is_empty() && clauses.len() == 1 => break,
            _ => ".",
        };
        let failing = format!("{lead} select(({clause}) | not) | {subject}");
        let Ok(Some(value)) = first_output(jq, &failing, answer).await else {
            continue;
        };
        let place = if clauses.len() > 1 {
            format!(" for {subject}")
        } else {
            String::new()
        };
        return match value.view().bytes() {
            b"null" => format!("null{place} in {answer}"),
            _ => format!("{value}{place}"),
        };
    }
    answer.to_string()
}

/// The pieces between those separators that lie outside all strings and brackets.
fn split<'a>(code: &'a str, separators: &[&str]) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    let (mut start, mut depth, mut is_in_string) = (0, 0usize, false);
    let mut characters = code.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' => is_in_string = !is_in_string,
            _ if is_in_string || at < start => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {
                let separator = separators.iter().find(|it| code[at..].starts_with(**it));
                if let (Some(separator), 0) = (separator, depth) {
                    pieces.push(&code[start..at]);
                    start = at + separator.len();
                }
            }
        }
    }
    pieces.push(&code[start..]);
    pieces
}
