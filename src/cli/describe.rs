//! `describe`: a server's reference, or its contract.

use itertools::Itertools;

use super::driver::Driver;
use super::printer::ignoring_closed_pipe;
use super::{Done, Printer};
use crate::args::{Connecting, Exit, Failure};
use crate::contract::{Contract, reference};
use crate::protocol::{Item, ListKind, ServerInfo, code};
use crate::text;

pub(super) async fn run(name: Option<&str>, printer: &Printer, connecting: &Connecting) -> Done {
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        let mut items = all_items(driver, &info).await?;
        if let Some(name) = name {
            items = named(name, items)?;
        }
        if printer.wants_json() {
            let contract = driver
                .secrets
                .mask_json(Contract::write(&info, &items).view());
            return ignoring_closed_pipe(printer.indented_json(contract.view()).await);
        }
        // Once a secret is escaped for Markdown, it can no longer be found.
        let masked = |item: &Item| Item::new(item.kind, driver.secrets.mask_json(item.json.view()));
        let items: Vec<Item> = items.iter().map(masked).collect();
        let markdown = if name.is_some() {
            let mut sections = items.iter().map(|item| reference::of_item(item, "#"));
            sections.join("\n\n")
        } else {
            reference::of_server(&info, &items)
        };
        ignoring_closed_pipe(printer.prose(&driver.secrets.mask_text(&markdown)))
    };
    Driver::new(connecting)?.run(work).await
}

/// Everything that the server offers. Part of a list would pass for a release that has lost the rest.
pub(super) async fn all_items(
    driver: &mut Driver,
    info: &ServerInfo,
) -> Result<Vec<Item>, Failure> {
    let mut items = Vec::new();
    for kind in ListKind::all().filter(|&kind| info.offers(kind)) {
        let listing = match driver.list(kind).await? {
            // Many servers with resources have no list of templates.
            Err(error) if kind == ListKind::Templates && is_unknown_method(&error) => continue,
            listed => listed?,
        };
        if listing.warning.is_some() {
            return Err(Exit::ServerError.with(format!("a contract needs all of the {kind}")));
        }
        items.extend(listing.items.iter().cloned());
    }
    Ok(items)
}

fn is_unknown_method(error: &crate::client::CallError) -> bool {
    error
        .rpc()
        .is_some_and(|rpc| rpc.code() == code::METHOD_NOT_FOUND)
}

fn named(name: &str, items: Vec<Item>) -> Result<Vec<Item>, Failure> {
    let (named, others): (Vec<Item>, Vec<Item>) = items
        .into_iter()
        .partition(|item| item.id == name || item.name == name);
    if named.is_empty() {
        let suggestion = text::suggestion(name, others.iter().map(|item| item.id.as_str()));
        return Err(Exit::Usage.with(format!("nothing is listed as {name}{suggestion}")));
    }
    Ok(named)
}
