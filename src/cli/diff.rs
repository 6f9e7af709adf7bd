//! `diff`: what has changed since a contract, and which changes break a caller.

use std::path::Path;

use super::driver::Driver;
use super::junit::{self, Case, Ending};
use super::printer::ignoring_closed_pipe;
use super::{Done, Printer, as_client, describe};
use crate::args::{Choice, Comparing, Connecting, Exit, Failure};
use crate::contract::reference::{code, inline, table_row};
use crate::contract::{Change, Contract, Difference, Verdict};
use crate::json::{JsonBuf, object};
use crate::protocol::ServerInfo;
use crate::store::{self, FileError, Folders};
use crate::text;
use crate::traffic::Secrets;

const EXAMPLE_CELLS: usize = 300;

pub(super) async fn run(comparing: &Comparing, printer: &Printer, connecting: &Connecting) -> Done {
    let old = read(&comparing.old)?;
    as_client::prepare_to_count();
    let (new, secrets) = match &comparing.new {
        Some(path) => {
            let choice = connecting
                .target
                .choose(&connecting.words, &Folders::of_user()?)?;
            if !matches!(choice, Choice::Open(None)) {
                return Err(Exit::Usage.with("give a second file or a server, not both"));
            }
            (read(path)?, Secrets::of_environment())
        }
        None => of_server(connecting).await?,
    };
    // Both are masked alike, so that a secret is neither a change nor cut short in the report.
    let contract = |json: &JsonBuf, path: &Path| {
        let masked = secrets.mask_json(json.view());
        Contract::read(&masked).map_err(|problem| FileError::reading(path, problem))
    };
    let old = contract(&old, &comparing.old)?;
    let new = contract(&new, comparing.new.as_ref().unwrap_or(&comparing.old))?;
    let difference =
        Difference::between(&old, &new).map_err(|problem| Exit::Usage.with(problem))?;
    if let Some(path) = &comparing.junit {
        junit::write(path, "mcp-tui diff", &cases(&difference), &secrets)?;
    }
    ignoring_closed_pipe(if printer.wants_json() {
        printer.json(as_json(&difference).view()).await
    } else if comparing.markdown {
        printer.prose(&as_markdown(&difference))
    } else {
        printer.prose(&as_text(&difference))
    })?;
    if difference.count(Verdict::Breaking) > 0 {
        return Err(Exit::Unmet.with(""));
    }
    Ok(())
}

fn read(path: &Path) -> Result<JsonBuf, FileError> {
    let text = store::read(path)?;
    JsonBuf::parse(text).map_err(|error| {
        FileError::reading(path, format!("{error}; describe --json writes a contract"))
    })
}

async fn of_server(connecting: &Connecting) -> Result<(JsonBuf, Secrets), Failure> {
    let driver = Driver::new(connecting)?;
    let secrets = driver.secrets.clone();
    let mut contract = JsonBuf::default();
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        let items = describe::all_items(driver, &info).await?;
        contract = Contract::write(&info, &items);
        Ok(())
    };
    driver.run(work).await?;
    Ok((contract, secrets))
}

fn summary(difference: &Difference) -> String {
    if difference.changes.is_empty() {
        return "no changes".into();
    }
    let counts = [Verdict::Breaking, Verdict::Undecided, Verdict::Safe]
        .map(|verdict| format!("{} {verdict}", difference.count(verdict)));
    counts.join(", ")
}

fn cost(difference: &Difference) -> Option<String> {
    let (before, after) = difference.tokens?;
    let change = after as i64 - before as i64;
    Some(format!(
        "the tools cost a model {after} tokens, against {before} before ({change:+})"
    ))
}

/// The lines that go under a change.
fn details(change: &Change) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(example) = &change.example {
        lines.push(format!(
            "now refused: {}",
            text::clip(&example.to_string(), EXAMPLE_CELLS)
        ));
    }
    if let Some((before, after)) = &change.wording {
        let marked = text::difference(before, after).into_iter();
        lines.extend(marked.filter(|line| line != "- " && line != "+ "));
    }
    lines
}

fn as_text(difference: &Difference) -> String {
    let mut lines = Vec::new();
    for change in &difference.changes {
        let Change {
            kind, name, what, ..
        } = change;
        lines.push(format!(
            "{} {kind} {}: {}",
            change.verdict.mark(),
            text::visible(name),
            text::visible(what)
        ));
        lines.extend(details(change).iter().map(|line| format!("    {line}")));
    }
    lines.extend(cost(difference));
    lines.push(summary(difference));
    lines.join("\n")
}

fn as_markdown(difference: &Difference) -> String {
    let mut lines = vec![format!("### MCP contract: {}", summary(difference))];
    if !difference.changes.is_empty() {
        lines.push("\n| Verdict | Of | Change |\n|---|---|---|".into());
    }
    for change in &difference.changes {
        let verdict = match change.verdict {
            Verdict::Breaking => "**breaking**".into(),
            other => other.to_string(),
        };
        let mut told = vec![inline(&change.what)];
        told.extend(details(change).iter().map(|line| code(line)));
        let subject = format!("{} {}", change.kind, code(&change.name));
        lines.push(table_row(&[&verdict, &subject, &told.join("<br>")]));
    }
    lines.extend(cost(difference).map(|cost| format!("\nIn all, {cost}.")));
    lines.join("\n")
}

fn as_json(difference: &Difference) -> JsonBuf {
    let change = |change: &Change| {
        let (before, after) = change.wording.clone().unzip();
        object! {
            "kind" => change.kind,
            "name" => change.name,
            "breaking" => change.verdict == Verdict::Breaking,
            "verdict" => change.verdict.to_string(),
            "message" => change.what,
            "example" => change.example,
            "before" => before,
            "after" => after,
        }
    };
    let changes: Vec<JsonBuf> = difference.changes.iter().map(change).collect();
    let tokens = difference
        .tokens
        .map(|(before, after)| object! { "before" => before, "after" => after });
    object! { "changes" => changes, "tokens" => tokens }
}

fn cases(difference: &Difference) -> Vec<Case> {
    let case = |change: &Change| {
        let ending = match change.verdict {
            Verdict::Breaking => Ending::Failed,
            Verdict::Undecided => Ending::Skipped,
            Verdict::Safe => Ending::Passed,
        };
        let name = format!("{} {}: {}", change.kind, change.name, change.what);
        Case::new(
            &name,
            ending,
            [vec![change.what.clone()], details(change)].concat(),
        )
    };
    let mut cases: Vec<Case> = difference.changes.iter().map(case).collect();
    // Some CI systems fail a report that has no tests.
    if cases.is_empty() {
        cases.push(Case::new("no changes", Ending::Passed, Vec::new()));
    }
    cases
}
