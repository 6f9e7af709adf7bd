//! `test`: saved calls against their expectations.

use super::driver::Driver;
use super::junit::{self, Case, Ending};
use super::printer::ignoring_closed_pipe;
use super::saved::{driver_for, load_calls};
use super::{Done, Printer};
use crate::args::{Connecting, Exit, Failure, Testing};
use crate::json::{JsonBuf, object};
use crate::protocol::{ListKind, ServerInfo};
use crate::store::Folders;
use crate::store::saved_calls::SavedCall;
use crate::text;
use crate::workbench::flow::{self, Answered, Flow, Hindrance, Judge};

pub(super) async fn run(testing: &Testing, printer: &Printer, connecting: &Connecting) -> Done {
    let saved = load_calls(testing.file())?;
    let calls = chosen(&saved.calls, testing)?;
    let driver = driver_for(&saved, testing.file(), connecting)?;
    let secrets = driver.secrets.clone();
    let mut judge = Judge::new(testing.file(), testing.update, &secrets);
    let mut cases = Vec::new();
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        // With the tools listed, the checker can hold their results to their schemas.
        if info.offers(ListKind::Tools)
            && let Ok(listing) = driver.list(ListKind::Tools).await?
        {
            for warning in flow::misfits(&calls, &listing.items) {
                driver.warn(&warning);
            }
        }
        let mut flow = Flow::default();
        for call in &calls {
            let case = run_one(driver, call, &mut flow, &mut judge).await?;
            if !printer.wants_json() {
                ignoring_closed_pipe(printer.prose(&verdict(&case)))?;
            }
            cases.push(case);
        }
        Ok(())
    };
    let ended = driver.run(work).await;
    let mut cause = ended.as_ref().err().map(|failure| failure.message.clone());
    for call in &calls[cases.len()..] {
        let remarks = vec![cause.take().unwrap_or("not run".into())];
        cases.push(Case::new(&call.name, Ending::Failed, remarks));
    }
    if let Some(written) = judge.finish(&Folders::of_user()?)? {
        text::say(&written);
    }
    if let Some(path) = &testing.junit {
        junit::write(path, "mcp-tui test", &cases, &secrets)?;
    }
    if printer.wants_json() || ended.is_ok() {
        ignoring_closed_pipe(print_summary(&cases, printer).await)?;
    }
    ended?;
    if cases.iter().any(|case| case.ending != Ending::Passed) {
        return Err(Exit::Unmet.with(""));
    }
    Ok(())
}

fn chosen(calls: &[SavedCall], testing: &Testing) -> Result<Vec<SavedCall>, Failure> {
    let names = calls.iter().map(|call| call.name.as_str());
    if let Some(unknown) = testing
        .only
        .iter()
        .find(|name| !names.clone().any(|known| known == *name))
    {
        let suggestion = text::suggestion(unknown, names);
        return Err(Exit::Usage.with(format!("no saved call is named {unknown}{suggestion}")));
    }
    Ok(flow::with_needs(calls, |call| {
        testing.only.is_empty() || testing.only.contains(&call.name)
    }))
}

async fn run_one(
    driver: &mut Driver,
    saved: &SavedCall,
    flow: &mut Flow,
    judge: &mut Judge,
) -> Result<Case, Failure> {
    let ready = match flow.begin(saved, &driver.secrets) {
        Ok(ready) => ready,
        Err(Hindrance::Skipped(reason)) => {
            return Ok(Case::new(&saved.name, Ending::Skipped, vec![reason]));
        }
        Err(Hindrance::Failed(problem)) => {
            return Ok(Case::new(&saved.name, Ending::Failed, vec![problem]));
        }
    };
    let (outcome, elapsed) = driver.call(ready.call).await?;
    let mut judgment = judge.judge(saved, &Answered { outcome, elapsed }).await;
    flow.keep(&judgment);
    let ending = if judgment.differences.is_empty() {
        Ending::Passed
    } else {
        let raised = driver.monitor.raised();
        judgment
            .differences
            .extend(raised.map(|raised| format!("stderr: {raised}")));
        Ending::Failed
    };
    Ok(Case {
        elapsed,
        ..Case::new(&saved.name, ending, judgment.differences)
    })
}

async fn print_summary(cases: &[Case], printer: &Printer) -> Done {
    if printer.wants_json() {
        let calls: Vec<JsonBuf> = cases.iter().map(verdict_json).collect();
        return printer.json(object! { "calls" => calls }.view()).await;
    }
    let count = |ending| cases.iter().filter(|case| case.ending == ending).count();
    let mut summary = format!(
        "{} passed, {} failed",
        count(Ending::Passed),
        count(Ending::Failed)
    );
    if count(Ending::Skipped) > 0 {
        summary += &format!(", {} skipped", count(Ending::Skipped));
    }
    printer.prose(&summary)
}

fn verdict(case: &Case) -> String {
    let elapsed = text::duration(case.elapsed);
    let mut lines = vec![match case.ending {
        Ending::Passed => format!("✓ {} ({elapsed})", case.name),
        Ending::Failed => format!("✗ {} ({elapsed})", case.name),
        Ending::Skipped => format!("- {} (skipped)", case.name),
    }];
    let remarks = case.remarks.iter().flat_map(|remark| remark.lines());
    lines.extend(remarks.map(|line| format!("    {line}")));
    lines.join("\n")
}

fn verdict_json(case: &Case) -> JsonBuf {
    object! {
        "name" => case.name,
        "passed" => case.ending == Ending::Passed,
        "skipped" => case.ending == Ending::Skipped,
        "ms" => case.elapsed.as_millis() as u64,
        "differences" => case.remarks,
    }
}
