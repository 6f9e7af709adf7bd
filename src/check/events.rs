//! The rules of the Events extension.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::conversation::{Asked, Conversation};
use super::{Report, Rule, shapes};
use crate::form::Validator;
use crate::json::{Json, JsonBuf};
use crate::protocol::{Id, ListKind, Revision, events, headers, meta};
use crate::traffic::has_mask;

const LARGEST_DELIVERY: i64 = 256 << 10;

/// The `payloadSchema` of each event that has been listed.
#[derive(Default)]
pub(super) struct Payloads(HashMap<String, (JsonBuf, OnceCell<Option<Validator>>)>);

impl Conversation {
    pub(super) fn judge_events(&mut self, asked: &Asked, result: Json<'_>, report: &mut Report) {
        if asked.method == events::POLL {
            for (index, occurrence) in result.get("events").items().enumerate() {
                self.judge_occurrence(
                    occurrence,
                    asked.params.get("name"),
                    &format!(".result.events[{index}]"),
                    report,
                );
            }
        } else if asked.method == ListKind::Events.method() {
            for (index, event) in result.get("events").items().enumerate() {
                self.judge_event_type(event, &format!(".result.events[{index}]"), report);
            }
        }
    }

    fn judge_event_type(&mut self, event: Json<'_>, path: &str, report: &mut Report) {
        let [name, delivery, input, payload] =
            event.pick(["name", "delivery", "inputSchema", "payloadSchema"]);
        report.unless(
            delivery.items().next().is_some(),
            Rule::EventType,
            &format!("{path}.delivery"),
            "no way of delivery",
        );
        for (key, schema) in [("inputSchema", input), ("payloadSchema", payload)] {
            if let Some(problem) = schema.present().and_then(Validator::fault_in) {
                report.add(
                    Rule::EventType,
                    format!("{path}.{key}{}", problem.path()),
                    problem.message,
                );
            }
        }
        if let Err(reason) = headers::mirrors(input) {
            report.add(Rule::EventType, format!("{path}.inputSchema"), reason);
        }
        self.payloads
            .0
            .insert(name.text().into(), (payload.to_buf(), OnceCell::new()));
    }

    pub(super) fn judge_streamed(&mut self, name: &str, params: Json<'_>, report: &mut Report) {
        let written = params.get("_meta").get(meta::SUBSCRIPTION_ID);
        let id = Id::of(written);
        let Some(stream) = self.open_request(&id, events::STREAM) else {
            // One that is on its way may cross the client's cancel.
            let is_excused = self.has_gaps || self.notes.contains_key(&id);
            return report.unless(
                is_excused,
                Rule::EventStream,
                ".params._meta",
                format_args!("{name} for no open stream"),
            );
        };
        let was_active =
            std::mem::replace(&mut self.notes.entry(id).or_default().acknowledged, true);
        let is_in_order = was_active || name == events::ACTIVE;
        report.unless(
            is_in_order,
            Rule::EventStream,
            ".method",
            format_args!("{name} as a stream's first message"),
        );
        report.tries(&[Rule::EventHeartbeat]);
        if name == events::OCCURRED {
            self.judge_occurrence(params, stream.get("name"), ".params", report);
        }
    }

    /// Judges a delivery whose signature has held.
    pub(super) fn judge_delivery(&self, facts: Json<'_>, report: &mut Report) {
        let [headers, size, body] = facts.pick(["headers", "size", "body"]);
        let [kind, id, name] = body.pick(["type", "eventId", "name"]);
        let names_subscription = headers.get("x-mcp-subscription-id").exists();
        report.unless(
            names_subscription,
            Rule::WebhookDelivery,
            ".headers",
            "no X-MCP-Subscription-Id",
        );
        report.unless(
            size.as_i64() <= Some(LARGEST_DELIVERY),
            Rule::WebhookSize,
            ".body",
            format_args!("{size} bytes"),
        );
        if kind.is("gap") || kind.is("terminated") {
            report.advise(
                "chatgpt-events",
                format!("ChatGPT is reported to know no envelope of the type {kind}"),
            );
        } else if !kind.exists() {
            shapes::judge(body, shapes::OCCURRENCE, ".body", Revision::MODERN, report);
            self.judge_occurrence(body, name, ".body", report);
            if headers.get("webhook-id").text() != id.text() {
                let text = "ChatGPT is reported to expect the eventId as webhook-id, where the specification has an id for each message";
                report.advise("chatgpt-events", text.into());
            }
        }
    }

    fn judge_occurrence(
        &self,
        occurrence: Json<'_>,
        subscribed: Json<'_>,
        path: &str,
        report: &mut Report,
    ) {
        let [name, time, data] = occurrence.pick(["name", "timestamp", "data"]);
        report.tries(&[Rule::EventPayload]);
        if name.exists() && name.text() != subscribed.text() {
            report.add(
                Rule::EventPayload,
                format!("{path}.name"),
                format!("{name} in a subscription to {subscribed}"),
            );
        }
        if time
            .as_str()
            .is_some_and(|time| jiff::fmt::temporal::Pieces::parse(&*time).is_err())
        {
            report.add(Rule::EventPayload, format!("{path}.timestamp"), time);
        }
        let Some((schema, validator)) = self.payloads.0.get(&*subscribed.text()) else {
            return;
        };
        if data.exists()
            && !has_mask(data.bytes())
            && let Some(validator) =
                validator.get_or_init(|| Validator::for_output(schema.view().present()?).ok())
        {
            for problem in validator.problems(data) {
                report.add(
                    Rule::EventPayload,
                    format!("{path}.data{}", problem.path()),
                    problem.message,
                );
            }
        }
    }
}
