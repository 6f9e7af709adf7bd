//! The rules for notifications.

use super::conversation::Conversation;
use super::{Report, Rule, shapes};
use crate::json::Json;
use crate::protocol::{Id, ListKind, Message, events, meta, method};

/// Work that has a progress token. A cancelled request keeps its own, since progress may cross the
/// cancel.
#[derive(Default)]
pub(super) struct Work {
    progress: Option<f64>,
}

impl Conversation {
    pub(super) fn judge_notification(&mut self, message: &Message<'_>, report: &mut Report) {
        let name = message.method.text();
        let params = message.body;
        report.tries(&[Rule::NotificationId]);
        let shape = shapes::of_notification(&name);
        shapes::judge_params(params, shape, ".params", self.revision(), report);
        match &*name {
            method::LOG_MESSAGE => self.judge_log_message(params, report),
            method::PROGRESS => self.judge_progress(params, report),
            method::TASK_STATUS => self.judge_task(params, ".params", report),
            method::CANCELLED => {
                let written = params.get("requestId");
                let id = Id::of(written);
                let is_listen = self.ended_listens.contains(&id)
                    || [method::LISTEN, events::STREAM]
                        .iter()
                        .any(|name| self.open_request(&id, name).is_some());
                report.unless(is_listen, Rule::ServerCancel, ".params.requestId", written);
            }
            method::ACKNOWLEDGED => self.judge_listened(&name, params, |_| true, report),
            method::RESOURCE_UPDATED => {
                self.require_capability(ListKind::Resources, "subscribe", &name, report);
                // An update may name a part of the resource that was subscribed to.
                self.judge_listened(
                    &name,
                    params,
                    |filter| filter.get("resourceSubscriptions").items().next().is_some(),
                    report,
                );
            }
            _ if events::is_streamed(&name) => self.judge_streamed(&name, params, report),
            _ => self.judge_list_change(&name, params, report),
        }
    }

    fn judge_list_change(&mut self, name: &str, params: Json<'_>, report: &mut Report) {
        let Some(kind) = ListKind::all().find(|kind| kind.changed_method() == name) else {
            return;
        };
        if kind == ListKind::Tools {
            self.tools.forget_outputs();
        }
        self.require_capability(kind, "listChanged", name, report);
        let is_asked_for = |filter: Json<'_>| filter.get(kind.listen_flag()).is_true();
        self.judge_listened(name, params, is_asked_for, report);
    }

    fn judge_log_message(&self, params: Json<'_>, report: &mut Report) {
        report.unless(
            self.offers_logging || self.server_capabilities.is_none(),
            Rule::LogUndeclared,
            "",
            "a log message",
        );
        if self.revision().is_modern() {
            report.unless(
                self.log_requests > 0 || self.has_gaps,
                Rule::LogUnasked,
                "",
                "a log message while no request asks for any",
            );
            report.unless(
                !params.get("_meta").get(meta::SUBSCRIPTION_ID).exists(),
                Rule::LogUnasked,
                ".params._meta",
                "a log message on a listen",
            );
        }
    }

    fn judge_progress(&mut self, params: Json<'_>, report: &mut Report) {
        report.tries(&[Rule::ProgressToken]);
        let [token, progress] = params.pick(["progressToken", "progress"]);
        let Some(work) = self.work.get_mut(&Id::of(token)) else {
            return report.unless(
                self.has_gaps,
                Rule::ProgressToken,
                ".params.progressToken",
                token,
            );
        };
        if let Some((before, now)) =
            std::mem::replace(&mut work.progress, progress.as_f64()).zip(progress.as_f64())
        {
            report.unless(
                now > before,
                Rule::ProgressOrder,
                ".params.progress",
                format_args!("{now} after {before}"),
            );
        }
    }

    fn require_capability(&self, kind: ListKind, flag: &str, name: &str, report: &mut Report) {
        let is_declared = self
            .server_capabilities
            .as_ref()
            .is_none_or(|declared| kind.declared_in(declared.view()).get(flag).is_true());
        report.unless(
            is_declared,
            Rule::Unnegotiated,
            "",
            format_args!("{name} without {}.{flag}", kind.capability()),
        );
    }

    fn judge_listened(
        &mut self,
        name: &str,
        params: Json<'_>,
        is_asked_for: impl Fn(Json<'_>) -> bool,
        report: &mut Report,
    ) {
        let id = params.get("_meta").get(meta::SUBSCRIPTION_ID);
        let Some(listen) = self.open_request(&Id::of(id), method::LISTEN) else {
            return report.unless(self.has_gaps, Rule::ListenId, ".params._meta", id);
        };
        report.tries(&[Rule::ListenId]);
        let notes = self.notes.entry(Id::of(id)).or_default();
        let was_acknowledged = std::mem::replace(&mut notes.acknowledged, true);
        report.unless(
            was_acknowledged || name == method::ACKNOWLEDGED,
            Rule::ListenAck,
            "",
            name,
        );
        report.unless(
            is_asked_for(listen.get("notifications")),
            Rule::ListenUnasked,
            ".method",
            name,
        );
    }
}
