//! `call`, `prompt`, `read` and `send`.

use std::sync::Arc;

use super::driver::Driver;
use super::printer::ignoring_closed_pipe;
use super::{Done, Printer, as_client};
use crate::args::{Arguments, Connecting, Exit, Failure};
use crate::client::{Call, CallError};
use crate::form::Form;
use crate::json::Json;
use crate::protocol::{Item, ListKind, ServerInfo, content};
use crate::text;

/// Calls a tool or gets a prompt.
pub(super) async fn use_item(
    kind: ListKind,
    name: &str,
    arguments: &Arguments,
    as_task: bool,
    printer: &Printer,
    connecting: &Connecting,
) -> Done {
    let untyped = arguments.read()?;
    let mut driver = Driver::new(connecting)?;
    if let (Some(profile), ListKind::Tools) = (driver.options().profile.clone(), kind) {
        as_client::prepare_to_count();
        let request = as_client::Request {
            name,
            untyped,
            is_forced: arguments.force,
        };
        let work = async |driver: &mut Driver, info, _| {
            as_client::call(driver, &profile, &info, request, printer).await
        };
        return driver.run(work).await;
    }
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        let listed = list_if_possible(driver, kind, &info).await?;
        let found = listed.iter().find(|item| item.id == name);
        let item = found.cloned().unwrap_or_else(|| Item::unlisted(kind, name));
        let form = Form::new(item.input_schema());
        let values = untyped.typed(form.spec())?;
        driver.secrets.add_arguments(name, values.view());
        if found.is_some() && !arguments.force {
            refuse_misfits(driver, &form, values.view())?;
        }
        let (outcome, _) = driver
            .call(Call {
                as_task,
                ..Call::of_item(&item, values.view())
            })
            .await?;
        let printed = match (outcome, kind) {
            (Ok(result), ListKind::Prompts) => print_prompt(result.view(), printer).await,
            (Ok(result), _) => print_result(result.view(), printer).await,
            (Err(error), _) => Err(error.into()),
        };
        printed.map_err(|failure| match failure.exit {
            Exit::ServerError if found.is_none() => {
                let known = listed.iter().map(|item| item.id.as_str());
                let cause = text::not_listed(kind.noun(), name, known);
                failure.exit.with(format!("{}\n{cause}", failure.message))
            }
            _ => failure,
        })
    };
    driver.run(work).await
}

/// The listed items. An item can still be used if its list is refused, so that gives none.
async fn list_if_possible(
    driver: &mut Driver,
    kind: ListKind,
    info: &ServerInfo,
) -> Result<Arc<[Item]>, Failure> {
    match driver.list(kind).await? {
        Ok(listing) => Ok(listing.items),
        Err(error @ CallError::Transport(_)) if error.rpc().is_none() => Err(error.into()),
        Err(error) => {
            if info.offers(kind) {
                driver.warn(&format!(
                    "the arguments are neither typed nor checked, since {} failed: {error}",
                    kind.method()
                ));
            }
            Ok(Arc::default())
        }
    }
}

pub(super) fn refuse_misfits(driver: &mut Driver, form: &Form, values: Json<'_>) -> Done {
    if let Some(reason) = form.unusable() {
        driver.warn(&format!("the schema cannot be checked: {reason}"));
    }
    for warning in form.warnings(values) {
        driver.warn(&warning.to_string());
    }
    check_fit(form, values)
}

pub(super) fn check_fit(form: &Form, values: Json<'_>) -> Done {
    let problems = form.objections(values);
    let lines: String = problems
        .iter()
        .map(|problem| format!("\n  {problem}"))
        .collect();
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Exit::Usage.with(format!(
            "not sent, as the arguments break the schema:{lines}\n--force sends them anyway"
        )))
    }
}

/// Prints a tool's result. The text of a failure goes to stderr, unless the JSON itself is asked
/// for.
async fn print_result(result: Json<'_>, printer: &Printer) -> Done {
    if !content::is_error(result) {
        return printer.content(result, false).await;
    }
    if printer.wants_json() && !printer.csv {
        ignoring_closed_pipe(printer.json(result).await)?;
    }
    let said = Some(content::texts(result).join("\n"))
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| result.to_string());
    Err(Exit::ServerError.with(format!("the tool failed: {said}")))
}

async fn print_prompt(result: Json<'_>, printer: &Printer) -> Done {
    if printer.wants_json() {
        return printer.json(result).await;
    }
    content::blocks(result).iter().try_for_each(|block| {
        printer.prose(&format!(
            "{}: {}",
            block.role.text(),
            block.text().unwrap_or_else(|| block.json.text())
        ))
    })
}

pub(super) async fn read(uri: &str, printer: &Printer, connecting: &Connecting) -> Done {
    let call = Call::of_item(&Item::unlisted(ListKind::Resources, uri), Json::default());
    Driver::new(connecting)?
        .run(async |driver: &mut Driver, _, _| {
            printer
                .content(driver.call(call).await?.0?.view(), true)
                .await
        })
        .await
}

pub(super) async fn send(
    method: &str,
    params: Option<&str>,
    printer: &Printer,
    connecting: &Connecting,
) -> Done {
    let params = params
        .map(Arguments::read_json)
        .transpose()?
        .unwrap_or_default();
    let work = async |driver: &mut Driver, _, _| {
        let result = driver.call(Call::new(method, params)).await?.0?;
        ignoring_closed_pipe(printer.json(result.view()).await)?;
        if content::is_error(result.view()) {
            Err(Exit::ServerError.with("the result has isError"))
        } else {
            Ok(())
        }
    };
    Driver::new(connecting)?.run(work).await
}
