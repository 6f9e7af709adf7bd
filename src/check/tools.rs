//! The rules for tools: their definitions, and their results against those.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::{Report, Rule};
use crate::form::{DRAFT_7, Problem, Validator};
use crate::json::{Encode, Json, JsonBuf, Kind, Object, object};
use crate::protocol::content::is_error;
use crate::protocol::{Revision, headers};

#[derive(Default)]
pub(super) struct Tools {
    /// The names in the listing that is under way, and in the last whole one.
    listing: Vec<String>,
    listed: Vec<String>,
    seen: HashSet<String>,
    next_cursor: JsonBuf,
    /// Schemas found valid before, which a list that is loaded again need not pay for twice.
    valid_schemas: HashSet<JsonBuf>,
    outputs: HashMap<String, (JsonBuf, OnceCell<Option<Validator>>)>,
}

impl Tools {
    /// The server has changed its tools, so their schemas are not known until they are listed
    /// again.
    pub fn forget_outputs(&mut self) {
        self.outputs.clear();
    }

    pub fn judge_page(
        &mut self,
        asked_for: Json<'_>,
        page: Json<'_>,
        revision: Revision,
        report: &mut Report,
    ) {
        // A server may answer a cursor that it never gave with its first page.
        if asked_for
            .present()
            .is_none_or(|cursor| cursor != self.next_cursor.view())
        {
            self.listing.clear();
            self.seen.clear();
            self.outputs.clear();
        }
        let [tools, cursor] = page.pick(["tools", "nextCursor"]);
        for (index, tool) in tools.items().enumerate() {
            self.judge_tool(tool, &format!(".result.tools[{index}]"), revision, report);
        }
        self.next_cursor = cursor.to_buf();
        if cursor.present().is_none() {
            if self.listed.len() == self.listing.len()
                && self.listed.iter().all(|name| self.seen.contains(name))
            {
                let found = "another order than last time";
                report.unless(
                    self.listed == self.listing,
                    Rule::ToolOrder,
                    ".result.tools",
                    found,
                );
            }
            self.listed = std::mem::take(&mut self.listing);
        }
    }

    fn judge_tool(&mut self, tool: Json<'_>, path: &str, revision: Revision, report: &mut Report) {
        let [name, input, output] = tool.pick(["name", "inputSchema", "outputSchema"]);
        let name = name.text().into_owned();
        report.tries(&[Rule::ToolName, Rule::ToolHeader]);
        self.judge_name(&name, &format!("{path}.name"), report);
        self.judge_schema(input, path, "inputSchema", revision, report);
        if revision >= Revision::Jun2025 {
            self.judge_schema(output, path, "outputSchema", revision, report);
        }
        if let Err(reason) = headers::mirrors(input) {
            report.add(Rule::ToolHeader, format!("{path}.inputSchema"), reason);
        }
        if let Some(schema) = output.present() {
            self.outputs
                .insert(name.clone(), (schema.to_buf(), OnceCell::new()));
        }
        self.listing.push(name);
    }

    fn judge_name(&mut self, name: &str, path: &str, report: &mut Report) {
        let is_plain = (1..=128).contains(&name.len())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        if !is_plain {
            report.add(Rule::ToolName, path, format!("{name:?}"));
        }
        if !self.seen.insert(name.to_owned()) {
            report.add(Rule::ToolName, path, format!("{name:?} a second time"));
        }
    }

    /// Holds a schema to its own dialect. What MCP asks of it beyond that is among the shapes.
    fn judge_schema(
        &mut self,
        schema: Json<'_>,
        tool: &str,
        key: &str,
        revision: Revision,
        report: &mut Report,
    ) {
        if schema.kind() == Kind::Object
            && let Some(problem) = self.fault_in(schema, revision)
        {
            let path = format!("{tool}.{key}{}", problem.path());
            if !report.faults.iter().any(|fault| fault.path == path) {
                // The meta-schema tells of a wrong type only as a union that nothing fits.
                let found = match problem.message.split_once(" is not valid under any") {
                    Some((value, _)) => format!("{value}, which JSON Schema does not allow there"),
                    None => problem.message,
                };
                report.add(Rule::ToolSchema, path, found);
            }
        }
    }

    fn fault_in(&mut self, schema: Json<'_>, revision: Revision) -> Option<Problem> {
        let owned = schema.to_buf();
        if self.valid_schemas.contains(&owned) {
            return None;
        }
        // Until 2025-11-25 a schema without `$schema` had no set dialect, and draft-07 was the
        // usual one.
        if let Some(problem) = Validator::fault_in(schema)
            && (revision >= Revision::Nov2025 || !is_valid_draft_7(schema))
        {
            return Some(problem);
        }
        self.valid_schemas.insert(owned);
        None
    }

    pub fn judge_output(&self, tool: &str, result: Json<'_>, report: &mut Report) {
        let output = self.outputs.get(tool);
        if output.is_none() && !result.mentions("\"structuredContent\"") {
            return;
        }
        let [structured, content] = result.pick(["structuredContent", "content"]);
        let has_text = content.items().any(|block| block.get("type").is("text"));
        if structured.present().is_some() {
            report.unless(
                has_text,
                Rule::ToolOutputText,
                ".result.content",
                "no text block",
            );
        }
        let Some((schema, validator)) = output else {
            return;
        };
        if is_error(result) {
            return;
        }
        report.tries(&[Rule::ToolOutput]);
        if !structured.exists() {
            report.add(Rule::ToolOutput, ".result", "no structuredContent");
            return;
        }
        if let Some(validator) = validator.get_or_init(|| Validator::for_output(schema.view()).ok())
        {
            for problem in validator.problems(structured) {
                let path = format!(".result.structuredContent{}", problem.path());
                report.add(Rule::ToolOutput, path, problem.message);
            }
        }
    }
}

fn is_valid_draft_7(schema: Json<'_>) -> bool {
    let declared = Object::merge(object! { "$schema" => DRAFT_7 }.view(), schema).to_json();
    Validator::fault_in(declared.view()).is_none()
}
