//! `list` and `info`.

use itertools::Itertools;

use super::driver::Driver;
use super::printer::ignoring_closed_pipe;
use super::{Done, Printer, as_client};
use crate::args::{Connecting, Exit};
use crate::client::Listing;
use crate::json::{Json, JsonBuf, object};
use crate::protocol::skills::Skill;
use crate::protocol::{Item, ListKind, ServerInfo};
use crate::text;
use crate::transport::TransportKind;

pub(super) async fn list(kind: ListKind, printer: &Printer, connecting: &Connecting) -> Done {
    let mut driver = Driver::new(connecting)?;
    if let (Some(profile), ListKind::Tools) = (driver.options().profile.clone(), kind) {
        as_client::prepare_to_count();
        // A server may list other tools for another handshake.
        driver.unshare();
        let work = async |driver: &mut Driver, info, _| {
            as_client::list(driver, &profile, &info, printer).await
        };
        return driver.run(work).await;
    }
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        let listing = match driver.list(kind).await? {
            Err(error) if error.rpc().is_some() && !info.offers(kind) => {
                return Err(
                    Exit::ServerError.with(format!("the server offers no {kind} ({error})"))
                );
            }
            listed => listed?,
        };
        for item in listing.items.iter().filter(|item| item.disabled) {
            driver.warn(&format!(
                "{} is left out: {}",
                item.name,
                item.fault.as_deref().unwrap_or_default()
            ));
        }
        if printer.wants_json() {
            ignoring_closed_pipe(printer.json(as_one_object(kind, &listing).view()).await)?;
        } else {
            ignoring_closed_pipe(print_rows(&listing.items, driver, printer))?;
        }
        if listing.has_failed {
            Err(Exit::ServerError.with(""))
        } else {
            Ok(())
        }
    };
    driver.run(work).await
}

pub(super) fn print_rows(items: &[Item], driver: &Driver, printer: &Printer) -> Done {
    let masked = |row: Vec<String>| {
        row.iter()
            .map(|cell| driver.secrets.mask_text(cell))
            .collect()
    };
    let usable = items.iter().filter(|item| !item.disabled);
    printer.table(&usable.map(row).map(masked).collect::<Vec<_>>(), true)
}

fn as_one_object(kind: ListKind, listing: &Listing) -> JsonBuf {
    if listing.pages == 1 && listing.items.iter().all(|item| !item.disabled) {
        return listing.first_page.clone();
    }
    let usable = listing.items.iter().filter(|item| !item.disabled);
    let items: Vec<&JsonBuf> = usable.map(|item| &item.json).collect();
    object! { kind.field() => items }
}

fn row(item: &Item) -> Vec<String> {
    const MAX_ARGUMENTS: usize = 40;
    let description = match &item.fault {
        Some(fault) => format!("⚠ {fault}"),
        None => text::first_line(item.description().trim_start()).to_owned(),
    };
    if matches!(item.kind, ListKind::Resources | ListKind::Templates) {
        return vec![
            item.id.clone(),
            item.name.clone(),
            item.json.get("mimeType").text().into(),
            description,
        ];
    }
    if item.kind == ListKind::Skills {
        let skill = Skill(item.json.view());
        let files = if skill.is_dynamic() {
            "dynamic".into()
        } else {
            text::count(skill.files().count(), "file")
        };
        return vec![item.name.clone(), item.id.clone(), files, description];
    }
    let schema = item.input_schema();
    let [properties, required] = schema.view().pick(["properties", "required"]);
    let argument = |(name, _): (Json<'_>, _)| {
        format!(
            "{}{}",
            name.text(),
            if required.items().any(|required| required == name) {
                "*"
            } else {
                ""
            }
        )
    };
    let arguments = properties
        .members()
        .take(MAX_ARGUMENTS)
        .map(argument)
        .collect::<Vec<_>>()
        .join(" ");
    vec![
        item.id.clone(),
        text::clip(&arguments, MAX_ARGUMENTS),
        item.deliveries().iter().map(ToString::to_string).join(" "),
        description,
    ]
}

pub(super) async fn info(printer: &Printer, connecting: &Connecting) -> Done {
    let work = async |driver: &mut Driver, info: ServerInfo, transport: TransportKind| {
        if printer.wants_json() {
            return printer.json(info.result.view()).await;
        }
        let facts = info
            .facts()
            .into_iter()
            .chain([("transport", transport.to_string())]);
        printer.table(
            &facts
                .map(|(label, fact)| vec![label.to_owned(), driver.secrets.mask_text(&fact)])
                .collect::<Vec<_>>(),
            false,
        )?;
        match info.instructions() {
            Some(instructions) => printer.prose(&format!(
                "\n{}",
                driver.secrets.mask_text(instructions.trim_end())
            )),
            None => Ok(()),
        }
    };
    Driver::new(connecting)?.run(work).await
}
