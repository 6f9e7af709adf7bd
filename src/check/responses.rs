//! The rules for every answer, and for errors.

use super::conversation::{Asked, Conversation};
use super::{Report, Rule, shapes};
use crate::json::{Json, Kind};
use crate::protocol::{Id, ListKind, Message, Revision, Shape, code, events, meta, method};

impl Conversation {
    pub(super) fn judge_response(
        &mut self,
        message: &Message<'_>,
        asked: Option<&Asked>,
        report: &mut Report,
    ) {
        let is_error = message.shape() == Shape::Error;
        // A server of both eras may take a flawed request for a legacy one, and answer it so.
        let has_modern_code = || {
            message
                .body
                .get("code")
                .as_i64()
                .is_some_and(code::is_modern)
        };
        if is_error && (!self.is_provoked || has_modern_code()) {
            self.judge_error(message.body, asked, report);
        }
        let lacks_id = is_error && message.id.present().is_none();
        if lacks_id && asked.is_none() && self.has_no_cause_for(message.body) {
            let found = format!(
                "an error with no id, as if to a notification: {}",
                message.body
            );
            report.add(Rule::StrayResponse, ".id", found);
        } else if !lacks_id && !self.has_gaps {
            let found = match asked {
                Some(asked) => format!("the id {} in answer to the id {}", message.id, asked.id),
                None => format!("the id {}, which no open request has", message.id),
            };
            let is_exact = asked.is_some_and(|asked| asked.is_exact);
            report.unless(is_exact, Rule::StrayResponse, ".id", found);
        }
        let Some(asked) = asked else { return };
        self.log_requests -= usize::from(asked.meta(meta::LOG_LEVEL).exists());
        let goes_on = !is_error && message.body.mentions("\"taskId\"");
        if !goes_on && let Some(token) = asked.meta("progressToken").present() {
            self.work.remove(&Id::of(token));
        }
        if method::opens_stream(&asked.method) {
            self.ended_listens.insert(asked.id.clone());
        } else if asked.method == method::PING && !self.is_provoked {
            let is_empty = !is_error
                && message.body.kind() == Kind::Object
                && message.body.members().all(|(key, _)| key.is("_meta"));
            report.unless(is_empty, Rule::PingReply, "", message.body);
        }
        match (self.is_provoked, is_error) {
            (true, _) => {}
            (false, true) => self.judge_skill_refusal(asked, message.body, report),
            (false, false) => self.judge_result(asked, message.body, report),
        }
    }

    /// Only a request that could not be read may get an error with no id. Over HTTP, so may one
    /// that the transport refuses.
    fn has_no_cause_for(&self, error: Json<'_>) -> bool {
        self.initialized
            && self.transport != "http"
            && !(self.has_gaps || self.has_sent_malformed)
            && error.get("code").as_i64() != Some(code::PARSE_ERROR)
    }

    fn judge_error(&mut self, error: Json<'_>, asked: Option<&Asked>, report: &mut Report) {
        let revision = self.revision();
        let is_whole = shapes::fits(error, shapes::ERROR, revision);
        report.unless(is_whole, Rule::BadError, ".error", error);
        let [number, data] = error.pick(["code", "data"]);
        let number = number.as_i64().unwrap_or_default();
        self.judge_era_of_error(number, data, asked, report);
        report.unless(
            !self.is_reserved(number),
            Rule::ReservedCode,
            ".error.code",
            number,
        );
        shapes::judge(
            error,
            shapes::of_error(number),
            ".error",
            self.revision(),
            report,
        );
        if let Some(status) = asked.and_then(|asked| asked.notes.http_status)
            && let Some(due) = due_status(number)
        {
            let found = format_args!("status {status} with {number}");
            report.unless(status == due, Rule::HttpStatus, "", found);
        }
    }

    /// An error can show that the server is modern, and then it must have `server/discover`.
    fn judge_era_of_error(
        &mut self,
        number: i64,
        data: Json<'_>,
        asked: Option<&Asked>,
        report: &mut Report,
    ) {
        let only_modern = number == code::UNSUPPORTED_VERSION
            && data
                .get("supported")
                .items()
                .any(|version| version.is(Revision::MODERN.name()));
        if only_modern && self.agreed.is_none() {
            self.agreed = Some(Revision::MODERN);
        }
        let refuses_discover = number == code::METHOD_NOT_FOUND
            && asked.is_some_and(|asked| asked.method == method::DISCOVER);
        if refuses_discover || (only_modern && self.refused_discover) {
            report.add(
                Rule::NoDiscover,
                "",
                "an error in answer to server/discover",
            );
        }
    }

    fn is_reserved(&self, number: i64) -> bool {
        let has_events = self
            .server_capabilities
            .as_ref()
            .is_some_and(|declared| ListKind::Events.declared_in(declared.view()).exists());
        let last_defined = if has_events {
            events::CALLBACK_FAILED
        } else {
            code::UNSUPPORTED_VERSION
        };
        number == code::RESOURCE_NOT_FOUND || (-32099..last_defined).contains(&number)
    }
}

/// The HTTP status that goes with an error, where the specification names one.
fn due_status(number: i64) -> Option<i64> {
    match number {
        code::METHOD_NOT_FOUND => Some(404),
        _ if code::is_modern(number) => Some(400),
        _ => None,
    }
}
