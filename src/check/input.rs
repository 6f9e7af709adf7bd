//! The rules for what a server asks of the client, by a request or in an `input_required` result.

use super::{Report, Rule, shapes};
use crate::json::{self, Json, Kind};
use crate::protocol::{Revision, method};

/// Judges the `inputRequests` of a modern result.
pub(super) fn judge_all(requests: Json<'_>, capabilities: Json<'_>, report: &mut Report) {
    let revision = Revision::MODERN;
    for (key, request) in requests
        .members()
        .filter(|(_, request)| request.kind() == Kind::Object)
    {
        let path = format!(".result.inputRequests{}", json::path_step(&key.text()));
        shapes::judge(request, shapes::INPUT_REQUEST, &path, revision, report);
        let question = Question {
            method: &request.get("method").text(),
            params: request.get("params"),
            path: &format!("{path}.params"),
            revision,
        };
        question.judge(capabilities, report);
    }
}

pub(super) struct Question<'a> {
    pub method: &'a str,
    pub params: Json<'a>,
    /// Where the params are.
    pub path: &'a str,
    pub revision: Revision,
}

impl Question<'_> {
    /// `capabilities` are the client's, and missing if they were not seen.
    pub fn judge(&self, capabilities: Json<'_>, report: &mut Report) {
        let name = self.method;
        let shape = shapes::of_request(name);
        shapes::judge_params(self.params, shape, self.path, self.revision, report);
        let capability = match name {
            _ if !capabilities.exists() => return,
            method::ELICIT => "elicitation",
            method::SAMPLE => "sampling",
            method::LIST_ROOTS => "roots",
            _ => return,
        };
        let rule = if self.revision.is_modern() {
            Rule::InputUndeclared
        } else {
            Rule::Unnegotiated
        };
        let declared = capabilities.get(capability);
        let found = format_args!("{name}, though the client did not declare {capability}");
        report.unless(declared.exists(), rule, "", found);
        match name {
            method::ELICIT if declared.exists() => self.judge_mode(declared, report),
            method::SAMPLE if declared.exists() => self.judge_tools(declared, report),
            _ => {}
        }
    }

    fn judge_mode(&self, declared: Json<'_>, report: &mut Report) {
        let mode = self.params.get("mode").as_str().unwrap_or("form".into());
        let is_declared =
            declared.get(&mode).exists() || (mode == "form" && declared.members().next().is_none());
        report.unless(
            is_declared,
            Rule::ElicitMode,
            &format!("{}.mode", self.path),
            &mode,
        );
    }

    fn judge_tools(&self, declared: Json<'_>, report: &mut Report) {
        let [tools, choice, messages] = self.params.pick(["tools", "toolChoice", "messages"]);
        report.unless(
            !(tools.exists() || choice.exists()) || declared.get("tools").exists(),
            Rule::SamplingTools,
            &format!("{}.tools", self.path),
            "tools",
        );
        judge_tool_results(messages, self.path, report);
    }
}

/// Each tool use must be answered in the next message, which holds nothing else.
fn judge_tool_results(messages: Json<'_>, path: &str, report: &mut Report) {
    let mut unanswered: Vec<Json<'_>> = Vec::new();
    for (index, message) in messages.items().enumerate() {
        let content = message.get("content");
        let blocks: Vec<Json<'_>> = if content.kind() == Kind::Array {
            content.items().collect()
        } else {
            vec![content]
        };
        let ids = |kind: &str, key: &str| {
            let mut ids: Vec<Json<'_>> = blocks
                .iter()
                .filter(|block| block.get("type").is(kind))
                .map(|block| block.get(key))
                .collect();
            ids.sort_by_key(|id| id.bytes());
            ids
        };
        let results = ids("tool_result", "toolUseId");
        let path = format!("{path}.messages[{index}]");
        report.unless(
            results.is_empty() || results.len() == blocks.len(),
            Rule::SamplingResults,
            &path,
            "tool results among other content",
        );
        report.unless(
            results == unanswered,
            Rule::SamplingResults,
            &path,
            "tool results that do not match the uses before them",
        );
        unanswered = ids("tool_use", "id");
    }
    report.unless(
        unanswered.is_empty(),
        Rule::SamplingResults,
        &format!("{path}.messages"),
        "a tool use without its result",
    );
}
