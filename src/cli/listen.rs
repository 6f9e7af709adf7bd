//! `listen`: a server's notifications, or the occurrences of one event.

use std::time::Duration;

use itertools::Itertools;

use super::driver::Driver;
use super::requests::refuse_misfits;
use super::{Done, Printer};
use crate::args::{Arguments, Connecting, Exit, Failure, Listening};
use crate::client::{Arrival, Call, CallError, Command, Event};
use crate::form::Form;
use crate::json::{JsonBuf, Object};
use crate::protocol::events::{self, Delivery};
use crate::protocol::{ListKind, ServerInfo, code};
use crate::text;

pub(super) async fn run(listening: &Listening, printer: &Printer, connecting: &Connecting) -> Done {
    match &listening.event {
        Some(name) => to_event(name, listening, printer, connecting).await,
        None => to_notifications(&listening.words, printer, connecting).await,
    }
}

async fn to_notifications(uris: &[String], printer: &Printer, connecting: &Connecting) -> Done {
    let mut driver = Driver::new(connecting)?;
    driver.options().listening = true;
    driver.listener = Some(printer.clone());
    let work = async |driver: &mut Driver, _, _| {
        for uri in uris {
            driver.send(Command::Subscribe(uri.clone(), true));
            driver
                .wait("the subscription", subscription_outcome)
                .await??;
        }
        text::say("listening; Ctrl+C ends it");
        driver.timeouts.request = Some(Duration::ZERO);
        Err(driver
            .wait("", |event| subscription_outcome(event)?.err())
            .await?)
    };
    driver.run(work).await
}

fn subscription_outcome(event: Event) -> Option<Done> {
    let Event::Subscribed(uri, outcome) = event else {
        return None;
    };
    Some(outcome.map_err(|why| Exit::ServerError.with(format!("not subscribed to {uri}: {why}"))))
}

async fn to_event(
    name: &str,
    listening: &Listening,
    printer: &Printer,
    connecting: &Connecting,
) -> Done {
    let arguments = Arguments {
        pairs: listening.words.clone(),
        whole: listening.whole.clone(),
        force: listening.force,
    };
    let untyped = arguments.read()?;
    let mut driver = Driver::new(connecting)?;
    driver.options().follows_events = true;
    let work = async |driver: &mut Driver, info: ServerInfo, _| {
        if !info.offers(ListKind::Events) {
            return Err(Exit::ServerError.with("the server offers no events"));
        }
        let listed = driver.list(ListKind::Events).await??.items;
        let event = listed
            .iter()
            .find(|event| event.id == name)
            .ok_or_else(|| {
                let known = listed.iter().map(|event| event.id.as_str());
                Exit::Usage.with(text::not_listed("event", name, known))
            })?;
        let form = Form::new(event.input_schema());
        let values = untyped.typed(form.spec())?;
        driver.secrets.add_arguments(name, values.view());
        let mut call = Call::of_item(event, values.view());
        call.params = Object::copy(call.params.view(), &[])
            .with("cursor", &listening.cursor)
            .finish();
        let by_tunnel = driver
            .options()
            .webhook_url
            .is_some()
            .then_some(Delivery::Webhook);
        call.delivery = listening.delivery.or(by_tunnel).or(call.delivery);
        if !arguments.force {
            refuse_misfits(driver, &form, values.view())?;
            check_offered(call.delivery, &event.deliveries())?;
        }
        let mut cursor = listening.cursor.clone();
        let ended = print_occurrences(call, listening.count, &mut cursor, driver, printer).await;
        if let Some(cursor) = cursor {
            let word = text::shell_line([format!("--cursor={cursor}")]);
            text::say(&driver.secrets.mask_text(&format!(
                "{word} goes on from here, or from a little before"
            )));
        }
        ended
    };
    driver.run(work).await
}

fn check_offered(wanted: Option<Delivery>, offered: &[Delivery]) -> Done {
    match wanted {
        Some(wanted) if !offered.contains(&wanted) => {
            let offered = offered.iter().map(Delivery::to_string).join(", ");
            Err(Exit::Usage.with(format!(
                "the event is not delivered by {wanted}, only by: {offered}\n--force asks anyway"
            )))
        }
        _ => Ok(()),
    }
}

/// `cursor` is kept at a place from which nothing that is still unprinted would be lost.
async fn print_occurrences(
    call: Call,
    count: Option<u64>,
    cursor: &mut Option<String>,
    driver: &mut Driver,
    printer: &Printer,
) -> Done {
    let delivery = call.delivery.unwrap_or(Delivery::Push);
    driver.start(call);
    let mut printed = 0;
    while Some(printed) != count {
        let next = driver.wait("the subscription", |event| match event {
            Event::Arrived(_, arrival) => Some(Ok(arrival)),
            Event::Finished(_, Err(error), _) => Some(Err(error)),
            _ => None,
        });
        match next.await?.map_err(|error| refusal(error, delivery))? {
            Arrival::Active => {
                driver.timeouts.request = Some(Duration::ZERO);
                text::say(&format!("subscribed by {delivery}; Ctrl+C ends it"));
            }
            Arrival::Occurrence {
                occurrence,
                misfit,
                cursor: after,
            } => {
                if let Some(problem) = misfit {
                    driver.warn(&format!(
                        "{} breaks its payloadSchema: {problem}",
                        id_of(&occurrence)
                    ));
                }
                printer.json_line(occurrence.view()).await?;
                printed += 1;
                *cursor = after.or(cursor.take());
            }
            Arrival::Duplicate(occurrence) => driver.warn(&format!(
                "{} came again, and is left out",
                id_of(&occurrence)
            )),
            Arrival::Gap(cause) => driver.warn(&format!("a gap: {cause}")),
            Arrival::Trouble(trouble) => driver.warn(&format!("the server says: {trouble}")),
            Arrival::Interrupted(reason) => driver.warn(&format!("subscribing again: {reason}")),
            Arrival::Cursor(latest) => *cursor = Some(latest),
        }
    }
    Ok(())
}

fn id_of(occurrence: &JsonBuf) -> String {
    occurrence.get("eventId").text().into()
}

fn refusal(error: CallError, delivery: Delivery) -> Failure {
    let may_be_of_url = error
        .rpc()
        .is_some_and(|rpc| matches!(rpc.code(), code::INVALID_PARAMS | events::CALLBACK_FAILED));
    let mut failure = Failure::from(error);
    if delivery == Delivery::Webhook && may_be_of_url {
        failure.message +=
            "\nmost servers deliver only to a public https address; --webhook-url names a tunnel";
    }
    failure
}
