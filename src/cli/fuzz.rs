//! `fuzz`.

use std::path::Path;

use super::driver::Driver;
use super::live::Live;
use super::printer::ignoring_closed_pipe;
use super::{Done, Printer};
use crate::args::{Connecting, Exit, Failure, Fuzzing, call_line};
use crate::bulk::fuzz::{self, Fuzz, Report};
use crate::bulk::{Pool, Row, masked};
use crate::form::Form;
use crate::json::JsonBuf;
use crate::protocol::Item;
use crate::store::saved_calls::{self, Edit};
use crate::store::{FileError, Folders};
use crate::text;
use crate::traffic::{Secrets, Tone};
use crate::workbench::flow;

/// How many of the latest lines are shown while it runs.
const LIVE_LINES: usize = 12;

pub(super) async fn run(fuzzing: &Fuzzing, printer: &Printer, connecting: &Connecting) -> Done {
    if let Some(path) = &fuzzing.save {
        saved_calls::load(path)?;
    }
    let mut driver = Driver::new(connecting)?;
    let secrets = driver.secrets.clone();
    let server = driver.server.clone();
    let options = driver.options().clone();
    let command = |failure: &fuzz::Failure| {
        let needs_force = !Form::new(failure.tool.input_schema())
            .objections(failure.arguments.view())
            .is_empty();
        call_line(&server, &options, &failure.call(), needs_force, &secrets)
    };
    let plan = fuzzing.plan(driver.timeouts);
    let mut fuzz = None;
    let work = async |pool: &mut Pool<'_>| {
        let mut begun = Fuzz::new(plan, pool);
        let (tools, left_out) = choose(begun.connect(pool).await?, &fuzzing.tools)?;
        begun.report.left_out = left_out;
        let mut live = Live::new(connecting.verbose);
        let show = |report: &Report| {
            live.show(|_| {
                let mut rows = rows(report, &secrets, |failure| failure.arguments.to_string());
                rows.split_off(rows.len().saturating_sub(LIVE_LINES))
            });
        };
        Ok(fuzz.insert(begun).run(&tools, pool, show).await?)
    };
    let mut ended = driver.in_bulk(work).await;
    if let Some(Fuzz { report, .. }) = fuzz {
        let printed = if printer.wants_json() {
            printer
                .json(secrets.mask_json(report.to_json(command).view()).view())
                .await
        } else {
            printer.rows(&rows(&report, &secrets, command))
        };
        let saved = fuzzing.save.as_deref().map_or(Ok(()), |path| {
            let facts = flow::portable_facts(&server, &options.manner(), path, &secrets);
            save(&report, path, facts, &secrets)
        });
        ended = ended
            .and(ignoring_closed_pipe(printed))
            .and(saved.map_err(Failure::from));
        if ended.is_ok() && !report.failures.is_empty() {
            ended = Err(Exit::Unmet.with(""));
        }
    }
    driver.finish(ended).await.map(drop)
}

/// The tools to call, and the names of those that are left out since they may change something.
fn choose(listed: Vec<Item>, names: &[String]) -> Result<(Vec<Item>, Vec<String>), Failure> {
    let usable = || {
        listed
            .iter()
            .filter(|tool| !tool.disabled && tool.repeat == 0)
    };
    if let Some(unknown) = names
        .iter()
        .find(|name| usable().all(|tool| tool.id != **name))
    {
        let known = usable().map(|tool| tool.id.as_str());
        return Err(Exit::Usage.with(text::not_listed("tool", unknown, known)));
    }
    if !names.is_empty() {
        return Ok((
            usable()
                .filter(|tool| names.contains(&tool.id))
                .cloned()
                .collect(),
            Vec::new(),
        ));
    }
    let (chosen, others): (Vec<Item>, Vec<Item>) = usable().cloned().partition(Item::is_read_only);
    if chosen.is_empty() {
        text::warn("no tool declares readOnlyHint, so none is called; name those that may be");
    }
    Ok((chosen, others.into_iter().map(|tool| tool.id).collect()))
}

/// `repetition` gives the line under each failure.
fn rows(
    report: &Report,
    secrets: &Secrets,
    repetition: impl Fn(&fuzz::Failure) -> String,
) -> Vec<Row> {
    let mut rows = Vec::new();
    for (tool, failures, advice) in report.by_tool(secrets) {
        rows.push(tool);
        for failure in failures {
            rows.extend(failure.rows(secrets));
            rows.push((Tone::Plain, format!("    {}", repetition(failure))));
        }
        rows.extend(advice);
    }
    rows.extend(report.summary());
    masked(rows, secrets)
}

/// Adds the failures that the file does not have yet.
fn save(report: &Report, path: &Path, server: JsonBuf, secrets: &Secrets) -> Result<(), FileError> {
    let known = saved_calls::load(path)?.calls;
    let failures = report.failures.iter();
    let mut calls: Vec<_> = failures.map(|failure| failure.as_saved(secrets)).collect();
    calls.retain(|call| {
        !known
            .iter()
            .any(|other| other.id == call.id && other.arguments == call.arguments)
    });
    if calls.is_empty() {
        return Ok(());
    }
    let count = text::count(calls.len(), "call");
    let edit = Edit::Append(calls);
    let saved = saved_calls::edit(&Folders::of_user()?, path, edit, server.clone())?;
    text::say(&format!("saved {count} to {}", text::path(path)));
    if let Some(doubt) = saved.doubt_about(&server) {
        text::say(doubt);
    }
    Ok(())
}
