//! `load`.

use super::driver::Driver;
use super::live::Live;
use super::printer::ignoring_closed_pipe;
use super::{Done, Printer, questions, requests, saved};
use crate::args::{Connecting, Exit, Failure, Loading, Untyped};
use crate::bulk::load::{self, Load, Report, Work};
use crate::bulk::{Pool, masked};
use crate::client::Call;
use crate::form::Form;
use crate::json::Encode;
use crate::protocol::{Item, ListKind};
use crate::store::saved_calls::SavedCall;
use crate::text;
use crate::traffic::{Secrets, Tone};
use crate::transport::Target;

/// What is to be called, as far as that is known without the server.
enum Wanted<'a> {
    Tool(&'a str, Vec<Untyped>),
    Saved(&'a std::path::Path, Vec<SavedCall>),
}

pub(super) async fn run(loading: &Loading, printer: &Printer, connecting: &Connecting) -> Done {
    let mut plan = loading.plan()?;
    let limits = loading.limits(&plan)?;
    let (wanted, mut driver) = match &loading.calls {
        Some(path) => {
            let saved = saved::load_calls(path)?;
            let driver = saved::driver_for(&saved, path, connecting)?;
            (Wanted::Saved(path, saved.calls), driver)
        }
        None => {
            let arguments = loading.arguments.read()?;
            let rows = match &loading.rows {
                Some(path) => arguments.with_rows(path)?,
                None => vec![arguments],
            };
            let tool = loading.tool.as_deref().unwrap_or_default();
            (Wanted::Tool(tool, rows), Driver::new(connecting)?)
        }
    };
    plan.timeout = driver.timeouts.for_request();
    driver.options().logs_traffic = connecting.verbose || connecting.record.is_some();
    let secrets = driver.secrets.clone();
    let target = driver.server.target.clone();
    let mut load = None;
    let work = async |pool: &mut Pool<'_>| {
        pool.grow(1, |_| {}).await?;
        let tools = match pool.tools(0, |_| {}).await {
            Err(error) if error.rpc().is_some() => Default::default(),
            listed => listed?,
        };
        let (work, called) = prepare(wanted, &tools, loading.arguments.force, &secrets)?;
        if !connecting.target.yes {
            get_consent(&called, &target).await?;
        }
        let mut live = Live::new(connecting.verbose);
        let show = |report: Report| {
            live.show(|width| masked(report.rows(Some(width), &secrets), &secrets))
        };
        Ok(load.insert(Load::new(plan, work)).run(pool, show).await?)
    };
    let mut ended = driver.in_bulk(work).await;
    if let Some(report) = load.map(|load| load.report()) {
        let misses = if ended.is_ok() {
            limits.misses(&report)
        } else {
            Vec::new()
        };
        ended = ignoring_closed_pipe(print(&report, &misses, printer, &secrets).await).and(ended);
        if !misses.is_empty() {
            ended = Err(Exit::Unmet.with(misses.join("\n  and ")));
        }
    }
    driver.finish(ended).await.map(drop)
}

/// The work, and the tools that it calls.
fn prepare(
    wanted: Wanted<'_>,
    tools: &[Item],
    is_forced: bool,
    secrets: &Secrets,
) -> Result<(Work, Vec<Item>), Failure> {
    let find = |name: &str| match tools.iter().find(|tool| tool.id == name) {
        Some(tool) => Ok(tool.clone()),
        None if is_forced || tools.is_empty() => Ok(Item::unlisted(ListKind::Tools, name)),
        None => {
            let cause = text::not_listed("tool", name, tools.iter().map(|tool| tool.id.as_str()));
            Err(Exit::Usage.with(format!("{cause}\n--force calls it anyway")))
        }
    };
    match wanted {
        Wanted::Saved(path, calls) => {
            let of_tools = calls.iter().filter(|call| call.kind == ListKind::Tools);
            let called = of_tools
                .map(|call| find(&call.id.view().text()))
                .collect::<Result<_, _>>()?;
            Ok((Work::of_saved(calls, path, secrets), called))
        }
        Wanted::Tool(name, rows) => {
            let tool = find(name)?;
            let form = Form::new(tool.input_schema());
            let call = |row: &Untyped| {
                let arguments = row.typed(form.spec())?;
                secrets.add_arguments(name, arguments.view());
                if !is_forced {
                    requests::check_fit(&form, arguments.view())?;
                }
                Ok::<_, Failure>(Call::of_item(&tool, arguments.view()))
            };
            let mut calls = Vec::new();
            for (row, number) in rows.iter().zip(1..) {
                calls.push(call(row).map_err(|failure| {
                    match rows.len() {
                        1 => failure,
                        _ => failure
                            .exit
                            .with(format!("row {number}: {}", failure.message)),
                    }
                })?);
            }
            Ok((Work::of_rows(name, calls), vec![tool]))
        }
    }
}

async fn get_consent(tools: &[Item], target: &Target) -> Done {
    let mut cautions: Vec<String> = tools
        .iter()
        .filter_map(|tool| load::caution(tool, target))
        .collect();
    cautions.sort();
    cautions.dedup();
    let caution = cautions.join("; ");
    let question = format!("{caution}. Call it many times?");
    if cautions.is_empty()
        || (questions::has_terminal() && questions::confirms(&question).await == Some(true))
    {
        return Ok(());
    }
    Err(Exit::Usage.with(format!(
        "no call was made: {caution}\npass --yes to put it under load anyway"
    )))
}

async fn print(report: &Report, misses: &[String], printer: &Printer, secrets: &Secrets) -> Done {
    if printer.wants_json() {
        let json = report.to_json().with("missed", misses).to_json();
        return printer.json(secrets.mask_json(json.view()).view()).await;
    }
    let mut rows = report.rows(printer.columns(), secrets);
    if report.in_flight > 0 {
        let unanswered = text::count(report.in_flight, "call");
        rows.push((
            Tone::Warning,
            format!("! stopped early, with {unanswered} in flight and not counted"),
        ));
    }
    printer.rows(&masked(rows, secrets))
}
