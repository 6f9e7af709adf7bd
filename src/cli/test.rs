//! `test`: saved calls against their expectations.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::driver::Driver;
use super::junit::{self, Case, Ending};
use super::printer::ignoring_closed_pipe;
use super::{Done, Printer};
use crate::args::{Choice, Exit, Failure, Session};
use crate::client::Call;
use crate::config::Server;
use crate::jq::Worker;
use crate::json::{JsonBuf, object};
use crate::protocol::{Item, ListKind, ServerInfo};
use crate::store::saved_calls::{self, SavedCall, SavedCalls};
use crate::store::{FileError, Folders};
use crate::text;
use crate::traffic::Secrets;
use crate::transport::Target;
use crate::workbench::expectation::differences;

pub(super) async fn run(
    path: &Path,
    junit: Option<PathBuf>,
    printer: &Printer,
    session: &Session,
) -> Done {
    let saved = saved_calls::load(path)?;
    if saved.calls.is_empty() {
        let problem = if path.exists() {
            "it has no calls"
        } else {
            "there is no such file"
        };
        return Err(FileError::reading(path, problem).into());
    }
    let mut cases = Vec::new();
    let mut jq = Worker::default();
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        // With the tools listed, the checker can hold their results to their schemas.
        if info.offers(ListKind::Tools) {
            let _ = driver.list(ListKind::Tools).await?;
        }
        for call in &saved.calls {
            let case = run_one(driver, call, &mut jq).await?;
            if !printer.wants_json() {
                ignoring_closed_pipe(printer.prose(&verdict(&case)))?;
            }
            cases.push(case);
        }
        Ok(())
    };
    let driver = driver_for(&saved, path, session)?;
    let secrets = driver.secrets.clone();
    let ended = driver.run(work).await;
    let mut cause = ended.as_ref().err().map(|failure| failure.message.clone());
    for call in &saved.calls[cases.len()..] {
        let remarks = vec![cause.take().unwrap_or("not run".into())];
        cases.push(Case {
            name: call.name.clone(),
            elapsed: Duration::ZERO,
            ending: Ending::Failed,
            remarks,
        });
    }
    if let Some(path) = junit {
        junit::write(&path, "mcp-tui test", &cases, &secrets)?;
    }
    if printer.wants_json() || ended.is_ok() {
        ignoring_closed_pipe(print_summary(&cases, printer).await)?;
    }
    ended?;
    if cases.iter().any(|case| case.ending == Ending::Failed) {
        return Err(Exit::Unmet.with(""));
    }
    Ok(())
}

async fn print_summary(cases: &[Case], printer: &Printer) -> Done {
    if printer.wants_json() {
        let calls: Vec<JsonBuf> = cases.iter().map(verdict_json).collect();
        return printer.json(object! { "calls" => calls }.view()).await;
    }
    let failed = cases
        .iter()
        .filter(|case| case.ending == Ending::Failed)
        .count();
    printer.prose(&format!("{} passed, {failed} failed", cases.len() - failed))
}

fn verdict(case: &Case) -> String {
    let mark = if case.ending == Ending::Failed {
        "✗"
    } else {
        "✓"
    };
    let mut lines = vec![format!(
        "{mark} {} ({})",
        case.name,
        text::duration(case.elapsed)
    )];
    lines.extend(case.remarks.iter().map(|remark| format!("    {remark}")));
    lines.join("\n")
}

fn verdict_json(case: &Case) -> JsonBuf {
    object! {
        "name" => case.name,
        "passed" => case.ending == Ending::Passed,
        "ms" => case.elapsed.as_millis() as u64,
        "differences" => case.remarks,
    }
}

/// The server on the command line, else the one that the file names.
fn driver_for(saved: &SavedCalls, path: &Path, session: &Session) -> Result<Driver, Failure> {
    let is_open = matches!(
        session
            .target
            .choose(&session.words, &Folders::of_user()?)?,
        Choice::Open(None)
    );
    let mut target = match Target::from_facts(saved.server.view()) {
        Some(target) if is_open => target,
        _ => return Driver::new(session),
    };
    if let Target::Command(launch) = &mut target {
        launch.cwd = Some(
            std::path::absolute(path)?.with_file_name(launch.cwd.clone().unwrap_or(".".into())),
        );
    }
    text::say(&format!(
        "testing {}, as {} says",
        target.label(),
        text::path(path)
    ));
    Driver::for_server(
        session.target.adjust(Server::unnamed(target))?,
        session,
        Secrets::of_environment(),
    )
}

async fn run_one(driver: &mut Driver, saved: &SavedCall, jq: &mut Worker) -> Result<Case, Failure> {
    let (remarks, elapsed) = match saved.resolved_arguments(&driver.secrets) {
        Err(problem) => (vec![problem], Default::default()),
        Ok(arguments) => {
            let (outcome, elapsed) = driver
                .call(Call::of_item(
                    &Item::unlisted(saved.kind, &saved.id),
                    arguments.view(),
                ))
                .await?;
            (
                differences(&saved.expect, &outcome, elapsed, jq).await,
                elapsed,
            )
        }
    };
    let remarks: Vec<String> = remarks
        .iter()
        .map(|remark| text::clip(&driver.secrets.mask_text(remark), 600))
        .collect();
    Ok(Case {
        name: saved.name.clone(),
        elapsed,
        ending: if remarks.is_empty() {
            Ending::Passed
        } else {
            Ending::Failed
        },
        remarks,
    })
}
