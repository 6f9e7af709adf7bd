//! The rules for results.

use super::conversation::{Asked, Conversation};
use super::{Report, Rule, input, shapes};
use crate::json::{Json, Kind};
use crate::protocol::message::carries_input;
use crate::protocol::{ListKind, ResultKind, Revision, TaskStatus, meta, method, skills};

const MAX_COMPLETIONS: usize = 100;

impl Conversation {
    pub(super) fn judge_result(&mut self, asked: &Asked, result: Json<'_>, report: &mut Report) {
        let name = asked.method.as_str();
        if method::opens_connection(name) && result.kind() == Kind::Object {
            self.note_handshake(name, result);
        }
        let revision = self.revision();
        shapes::judge(result, shapes::RESULT, ".result", revision, report);
        if result.kind() != Kind::Object
            || (revision.is_modern() && !self.judge_modern_result(asked, result, report))
        {
            return;
        }
        // An answer may be overtaken by the notification of a later status.
        if method::is_about_a_task(name)
            && (asked.notes.knew_final_status
                || !self.final_tasks.contains_key(&*result.get("taskId").text()))
        {
            self.judge_task(result, ".result", report);
        }
        let is_task = name == method::CALL_TOOL
            && asked.params.get("task").exists()
            && result.get("task").exists();
        let shape = match name {
            _ if is_task => shapes::TASK_CREATED,
            method::CANCEL_TASK if !revision.is_modern() => shapes::TASK,
            _ => shapes::of_result(name),
        };
        shapes::judge(result, shape, ".result", revision, report);
        self.judge_declaration(name, result, report);
        self.judge_skills(asked, result, report);
        self.judge_events(asked, result, report);
        if name == method::CALL_TOOL && !is_task {
            self.tools
                .judge_output(&asked.params.get("name").text(), result, report);
        } else if name == ListKind::Tools.method() {
            self.tools
                .judge_page(asked.params.get("cursor"), result, revision, report);
        } else if name == method::COMPLETE {
            let count = result.get("completion").get("values").items().count();
            report.unless(
                count <= MAX_COMPLETIONS,
                Rule::CompletionSize,
                ".result.completion.values",
                format_args!("{count} values"),
            );
        }
    }

    /// Whatever a list or a completion offers must have been declared. An empty one offers nothing.
    fn judge_declaration(&self, name: &str, result: Json<'_>, report: &mut Report) {
        let Some(capabilities) = &self.server_capabilities else {
            return;
        };
        let (capability, declared, field, holder) = match ListKind::listed_by(name) {
            Some(kind) => (
                kind.capability(),
                kind.declared_in(capabilities.view()),
                kind.field(),
                result,
            ),
            None if name == method::COMPLETE && self.revision() >= Revision::Mar2025 => (
                "completions",
                capabilities.get("completions"),
                "values",
                result.get("completion"),
            ),
            None => return,
        };
        report.unless(
            declared.present().is_some() || holder.get(field).items().next().is_none(),
            Rule::Undeclared,
            "",
            format_args!("{field} from a server that does not declare {capability}"),
        );
    }

    fn note_handshake(&mut self, name: &str, result: Json<'_>) {
        let [version, versions, capabilities] =
            result.pick(["protocolVersion", "supportedVersions", "capabilities"]);
        let is_discovery = name == method::DISCOVER;
        if !(is_discovery && self.initialized) {
            let offered = versions.items().filter_map(Revision::named).max();
            self.agreed = Revision::named(version).or(offered);
        }
        self.refused_discover &= !is_discovery;
        self.offers_logging = capabilities.get("logging").exists();
        self.server_capabilities = Some(capabilities.to_buf());
    }

    /// Judges what every modern result must have. False if the result is not the request's final
    /// one.
    fn judge_modern_result(
        &mut self,
        asked: &Asked,
        result: Json<'_>,
        report: &mut Report,
    ) -> bool {
        let name = asked.method.as_str();
        let [kind, about] = result.pick(["resultType", "_meta"]);
        let has_info = about.get(meta::SERVER_INFO).exists();
        report.unless(has_info, Rule::NoServerInfo, ".result._meta", about);
        report.tries(&[Rule::NoDiscover]);
        if name == method::LISTEN && !asked.notes.acknowledged {
            report.add(Rule::ListenAck, "", "the listen's result");
        }
        if self.refused_discover && kind.exists() {
            self.refused_discover = false;
            let found = "a modern result from a server that refused server/discover";
            report.add(Rule::NoDiscover, "", found);
        }
        if !judge_kind(asked, kind, result, report) {
            return false;
        }
        let is_retry = carries_input(asked.params.view());
        if matches!(name, method::DISCOVER | method::READ_RESOURCE | skills::GET) && !is_retry
            || ListKind::listed_by(name).is_some_and(|kind| kind != ListKind::Events)
        {
            self.judge_cache_fields(asked, result, report);
        } else if name == method::GET_TASK {
            judge_task_payload(asked, result, report);
        }
        true
    }

    fn judge_cache_fields(&mut self, asked: &Asked, result: Json<'_>, report: &mut Report) {
        shapes::judge(
            result,
            shapes::CACHEABLE,
            ".result",
            self.revision(),
            report,
        );
        let scope = result.get("cacheScope");
        let before = self
            .cache_scopes
            .insert(asked.method.clone(), scope.to_buf());
        if asked.params.get("cursor").exists()
            && let Some(before) = before
        {
            let is_same = before.view() == scope;
            report.unless(is_same, Rule::CacheScopeVaries, ".result.cacheScope", scope);
        }
    }

    pub(super) fn judge_task(&mut self, task: Json<'_>, path: &str, report: &mut Report) {
        let [id, status] = task.pick(["taskId", "status"]);
        let (Some(id), Kind::String) = (id.as_string(), status.kind()) else {
            return;
        };
        let status = TaskStatus::named(status);
        report.tries(&[Rule::TaskReopened]);
        match self.final_tasks.get(&id) {
            Some(last) if *last != status => {
                report.add(
                    Rule::TaskReopened,
                    format!("{path}.status"),
                    format!("{status} after {last}"),
                );
            }
            None if status.is_final() => {
                self.final_tasks.insert(id, status);
            }
            _ => {}
        }
    }
}

/// Judges a result's `resultType`. False if the result is not the request's final one.
fn judge_kind(asked: &Asked, kind: Json<'_>, result: Json<'_>, report: &mut Report) -> bool {
    const PATH: &str = ".result.resultType";
    let capabilities = asked.meta(meta::CLIENT_CAPABILITIES);
    let extensions = capabilities.get("extensions");
    match ResultKind::named(kind) {
        ResultKind::Complete => {
            report.unless(kind.present().is_some(), Rule::ResultType, PATH, kind);
            true
        }
        ResultKind::Task => {
            shapes::judge(result, shapes::TASK, ".result", Revision::MODERN, report);
            report.unless(
                extensions.get(meta::TASKS_EXTENSION).exists(),
                Rule::TaskUnasked,
                PATH,
                kind,
            );
            false
        }
        ResultKind::InputRequired => {
            shapes::judge(
                result,
                shapes::INPUT_REQUIRED,
                ".result",
                Revision::MODERN,
                report,
            );
            report.unless(
                ListKind::used_by(&asked.method).is_some(),
                Rule::InputMethod,
                PATH,
                kind,
            );
            let [requests, state] = result.pick(["inputRequests", "requestState"]);
            report.unless(
                requests.exists() || state.exists(),
                Rule::InputEmpty,
                ".result",
                "neither",
            );
            input::judge_all(requests, capabilities, report);
            false
        }
        // Another client may have agreed on an extension that this one does not know.
        ResultKind::Unknown
            if extensions
                .members()
                .any(|(key, _)| !key.is(meta::TASKS_EXTENSION)) =>
        {
            false
        }
        ResultKind::Unknown => {
            report.add(Rule::ResultType, PATH, kind);
            true
        }
    }
}

fn judge_task_payload(asked: &Asked, task: Json<'_>, report: &mut Report) {
    input::judge_all(
        task.get("inputRequests"),
        asked.meta(meta::CLIENT_CAPABILITIES),
        report,
    );
    let status = TaskStatus::named(task.get("status"));
    let payload = match status {
        TaskStatus::Completed => "result",
        TaskStatus::Failed => "error",
        TaskStatus::InputRequired => "inputRequests",
        _ => return,
    };
    let found = format_args!("{status} without {payload}");
    report.unless(
        task.get(payload).exists(),
        Rule::TaskPayload,
        ".result",
        found,
    );
}
