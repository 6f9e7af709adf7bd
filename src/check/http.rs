//! The rules of Streamable HTTP that show in an exchange's status and headers.

use super::conversation::Conversation;
use super::{Fault, Report, Rule};
use crate::json::Json;
use crate::protocol::{Id, Message, Shape, headers, method};

/// The parts of an HTTP entry that the rules look at.
struct Exchange<'a> {
    status: i64,
    media_type: String,
    request_headers: Json<'a>,
    response_headers: Json<'a>,
}

impl Exchange<'_> {
    fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn is_stream(&self) -> bool {
        self.media_type.starts_with("text/event-stream")
    }

    fn describe(&self) -> String {
        format!(
            "status {} with content type \"{}\"",
            self.status, self.media_type
        )
    }
}

impl Conversation {
    pub(super) fn judge_exchange(&mut self, facts: Json<'_>, report: &mut Report) {
        let [verb, status, request_headers, body, response_headers] = facts.pick([
            "method",
            "status",
            "requestHeaders",
            "requestBody",
            "responseHeaders",
        ]);
        // OAuth's exchanges accept no event stream.
        if self.transport != "http" || !request_headers.get("accept").mentions("text/event-stream")
        {
            return;
        }
        let Some(status) = status.as_i64() else {
            return;
        };
        let exchange = Exchange {
            status,
            media_type: response_headers
                .get("content-type")
                .text()
                .to_ascii_lowercase(),
            request_headers,
            response_headers,
        };
        let message = Message::parse(body.bytes());
        match message.shape() {
            _ if verb.is("GET") && self.initialized => judge_get(&exchange, report),
            Shape::Request => self.judge_posted_request(&exchange, &message, report),
            Shape::Notification | Shape::Result | Shape::Error if exchange.is_success() => {
                judge_acknowledgement(&exchange, report);
            }
            Shape::Notification if status == 400 && message.method.is(method::INITIALIZED) => {
                report.push(Fault {
                    path: ".status".into(),
                    found: "400 where 202 belongs".into(),
                    ..Fault::default()
                });
            }
            _ => {}
        }
        if exchange.is_stream() {
            let of_verb = if verb.is("GET") {
                Rule::GetResponse
            } else {
                Rule::StreamLingers
            };
            report.tries(&[of_verb, Rule::EventIdReused]);
        }
        let name = if message.method.exists() {
            message.method
        } else {
            verb
        };
        let subject = message.subject().unwrap_or_default();
        report.name(0, &name.text(), &subject, Json::default());
    }

    fn judge_posted_request(
        &mut self,
        exchange: &Exchange<'_>,
        request: &Message<'_>,
        report: &mut Report,
    ) {
        if let Some(notes) = self.notes.get_mut(&Id::of(request.id)) {
            notes.http_status = Some(exchange.status);
        }
        // Before a session has opened, this may be no MCP server at all.
        let may_be_no_server = self.agreed.is_none()
            && (request.method.is(method::DISCOVER)
                || exchange.media_type.starts_with("text/html"));
        let is_readable =
            exchange.is_stream() || exchange.media_type.starts_with("application/json");
        if exchange.is_success() && !may_be_no_server && !self.is_provoked {
            report.unless(
                is_readable,
                Rule::HttpContentType,
                ".responseHeaders",
                exchange.describe(),
            );
        }
        if request.method.is(method::INITIALIZE)
            && let Some(id) = exchange.response_headers.get(headers::SESSION_ID).as_str()
        {
            let is_visible = id.bytes().all(|byte| byte.is_ascii_graphic());
            let found = format_args!("{id:?}");
            report.unless(is_visible, Rule::SessionIdChars, ".responseHeaders", found);
        }
    }
}

fn judge_get(exchange: &Exchange<'_>, report: &mut Report) {
    let is_session_error =
        exchange.status == 404 && exchange.request_headers.get(headers::SESSION_ID).exists();
    let is_excused = is_session_error || matches!(exchange.status, 300..=401 | 403 | 405 | 409);
    let holds = exchange.is_stream() || is_excused;
    report.unless(holds, Rule::GetStatus, ".status", exchange.describe());
}

fn judge_acknowledgement(exchange: &Exchange<'_>, report: &mut Report) {
    report.tries(&[Rule::HttpAck]);
    if exchange.status != 202 {
        report.add(
            Rule::HttpAck,
            ".status",
            format!("status {}", exchange.status),
        );
    } else if let Some(length) = exchange.response_headers.get("content-length").as_str()
        && length != "0"
    {
        report.add(
            Rule::HttpAck,
            ".responseHeaders",
            format!("a body of {length} bytes"),
        );
    }
}
