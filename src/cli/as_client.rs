//! `list tools` and `call` with `--as`: what a client's model gets.

use std::sync::Arc;

use super::driver::Driver;
use super::printer::ignoring_closed_pipe;
use super::requests::refuse_misfits;
use super::{Done, Printer, inspect};
use crate::args::{Exit, Failure, Untyped};
use crate::client::{Call, Listing};
use crate::form::Form;
use crate::hosts::{Costs, Delivery, Fate, Grouped, Loss, Offer, Profile, Served, grouped, tokens};
use crate::json::{Encode, JsonBuf, Object};
use crate::protocol::{Item, ListKind, ServerInfo};
use crate::text;

pub(super) struct Request<'a> {
    pub name: &'a str,
    pub untyped: Untyped,
    pub is_forced: bool,
}

async fn served(
    driver: &mut Driver,
    profile: &Profile,
    info: &ServerInfo,
) -> Result<Served, Failure> {
    let listing = if profile.list.needs_capability && !info.offers(ListKind::Tools) {
        driver.warn(&format!(
            "the server declares no tools, so {} asks for none",
            profile.name
        ));
        Listing::default()
    } else {
        driver.list(ListKind::Tools).await??
    };
    if listing.has_failed && profile.list.reads_all_pages {
        return Err(Exit::ServerError.with(""));
    }
    Ok(Served::new(
        driver.server.name.as_deref(),
        info,
        listing.items,
        listing.first_page,
    ))
}

pub(super) async fn list(
    driver: &mut Driver,
    profile: &Arc<Profile>,
    info: &ServerInfo,
    printer: &Printer,
) -> Done {
    let offer = Offer::of(profile, &served(driver, profile, info).await?);
    let tokens = Costs::of(&offer).total();
    let losses = grouped([&offer]);
    if printer.wants_json() {
        let tools: Vec<&JsonBuf> = offer.given().collect();
        let losses: Vec<JsonBuf> = losses.iter().map(grouped_json).collect();
        let report = about(profile)
            .with("tools", tools)
            .with("instructions", &offer.instructions)
            .with("tokens", tokens)
            .with("losses", losses);
        return ignoring_closed_pipe(printer.json(report.to_json().view()).await);
    }
    let given = offer
        .given()
        .map(|tool| Item::new(ListKind::Tools, tool.clone()));
    ignoring_closed_pipe(inspect::print_rows(
        &given.collect::<Vec<_>>(),
        driver,
        printer,
    ))?;
    let count = text::count(offer.given().count(), "tool");
    let mut lines = vec![format!(
        "{} gives its model {count} in {}",
        profile.label(),
        text::count(tokens, "token")
    )];
    if !offer.instructions.is_empty() {
        lines.push(format!("and these instructions:\n{}", offer.instructions));
    }
    lines.extend(losses.iter().flat_map(Grouped::lines));
    text::say(&driver.secrets.mask_text(&lines.join("\n")));
    Ok(())
}

pub(super) async fn call(
    driver: &mut Driver,
    profile: &Arc<Profile>,
    info: &ServerInfo,
    request: Request<'_>,
    printer: &Printer,
) -> Done {
    let served = served(driver, profile, info).await?;
    let offer = Offer::of(profile, &served);
    let tool = &offered(&offer, request.name)?.tool;
    let form = Form::new(tool.input_schema());
    let values = request.untyped.typed(form.spec())?;
    driver.secrets.add_arguments(&tool.id, values.view());
    if profile.results.checks_arguments && !request.is_forced {
        refuse_misfits(driver, &form, values.view())?;
    }
    let outcome = match driver.call(Call::of_item(tool, values.view())).await?.0 {
        Ok(result) => Ok(result),
        Err(error) => Err(error.rpc().cloned().ok_or(error)?),
    };
    let delivery = Delivery::of(profile, &served.called(tool, outcome));
    ignoring_closed_pipe(print(&delivery, profile, driver, printer).await)?;
    if delivery.is_error {
        return Err(Exit::ServerError.with("the model is told that the call failed"));
    }
    Ok(())
}

async fn print(delivery: &Delivery, profile: &Profile, driver: &Driver, printer: &Printer) -> Done {
    if printer.wants_json() {
        let losses: Vec<Object> = delivery.losses.iter().map(loss_json).collect();
        let report = about(profile)
            .with("text", &delivery.text)
            .with("isError", delivery.is_error)
            .with("tokens", delivery.tokens())
            .with("losses", losses);
        return printer.json(report.to_json().view()).await;
    }
    printer.text(&delivery.text, true)?;
    let mut lines = vec![format!(
        "{} gives its model {}",
        profile.label(),
        text::count(delivery.tokens(), "token")
    )];
    for loss in &delivery.losses {
        lines.push(format!("it {}\n  fix  {}", loss.line(), loss.fix));
    }
    text::say(&driver.secrets.mask_text(&lines.join("\n")));
    Ok(())
}

/// The tool of this name, the server's or the model's, if the model can call it.
fn offered<'a>(offer: &'a Offer, name: &str) -> Result<&'a Fate, Failure> {
    let client = offer.profile.label();
    let unmet = |lead: &str, loss: &Loss| {
        Exit::Unmet.with(format!("{client} {lead}: it {}\n{}", loss.line(), loss.fix))
    };
    let is_offered = |fate: &&Fate| match &fate.given {
        Some(given) => fate.tool.id == name || given.get("name").is(name),
        None => false,
    };
    if let Some(fate) = offer.fates.iter().find(is_offered) {
        return match offer.refusal() {
            Some(loss) => Err(unmet("cannot use this server", loss)),
            None => Ok(fate),
        };
    }
    let Some(fate) = offer.fates.iter().find(|fate| fate.tool.id == name) else {
        let known = offer.fates.iter().map(|fate| fate.tool.id.as_str());
        return Err(Exit::Usage.with(text::not_listed("tool", name, known)));
    };
    Err(match fate.losses.first() {
        Some(loss) => unmet(&format!("does not offer {name}"), loss),
        None => Exit::Unmet.with(format!(
            "{client} keeps {name} from its model, as it is only for an App"
        )),
    })
}

/// Starts to load the tokenizer while the server starts.
pub(super) fn prepare_to_count() {
    std::thread::spawn(tokens::load);
}

pub(super) fn about(profile: &Profile) -> Object {
    Object::default()
        .with("client", &profile.id)
        .with("version", &profile.version)
        .with("date", &profile.date)
        .with("measured", profile.measured)
        .with("conditions", &profile.conditions)
}

pub(super) fn grouped_json(group: &Grouped) -> JsonBuf {
    loss_json(&group.loss).with("tools", &group.tools).to_json()
}

fn loss_json(loss: &Loss) -> Object {
    Object::default()
        .with("harm", loss.harm.to_string())
        .with("what", &loss.what)
        .with("details", &loss.details)
        .with("fix", &loss.fix)
}
