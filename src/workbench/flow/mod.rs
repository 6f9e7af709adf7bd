//! Saved calls that run in order and pass values on, alike for `test` and for the screen.

mod condition;
mod judging;
mod making;
mod portable;
mod running;
mod snapshot;
#[cfg(test)]
mod tests;

use itertools::Itertools;

pub use self::judging::{Answered, Judge, Judgment, Trial};
pub use self::making::{Made, from_calls};
pub use self::portable::portable_facts;
pub use self::running::{Flows, Plan, Standing};
use crate::client::{Call, elicitation_answer};
use crate::form::Form;
use crate::json::{Json, JsonBuf};
use crate::protocol::Item;
use crate::store::saved_calls::{Captured, SavedCall, Unresolved, resolve};
use crate::traffic::Secrets;

/// What the calls that have run leave for those that follow.
#[derive(Default)]
pub struct Flow {
    captured: Captured,
    /// Each variable that a call was to capture, with that call's name.
    owed: Vec<(String, String)>,
}

/// A saved call with each value in its place.
pub struct Ready {
    pub item: Item,
    pub arguments: JsonBuf,
    pub call: Call,
}

/// Why a call is not sent.
#[derive(Debug, PartialEq, Eq)]
pub enum Hindrance {
    Skipped(String),
    Failed(String),
}

impl Flow {
    /// Begins a call. What it is to capture is unset until [`Flow::keep`] is given its judgment.
    pub fn begin(&mut self, saved: &SavedCall, secrets: &Secrets) -> Result<Ready, Hindrance> {
        let ready = self
            .ready(saved, secrets)
            .map_err(|unresolved| self.explain(unresolved));
        for (variable, _) in &saved.capture {
            self.captured.remove(variable);
            self.owed.push((variable.clone(), saved.name.clone()));
        }
        ready
    }

    pub fn keep(&mut self, judgment: &Judgment) {
        self.captured.extend(judgment.captured.iter().cloned());
    }

    fn ready(&self, saved: &SavedCall, secrets: &Secrets) -> Result<Ready, Unresolved> {
        let captured = saved.has_variables.then_some(&self.captured);
        let fill = |value: &JsonBuf| resolve(value.view(), captured, secrets);
        let item = Item::unlisted(saved.kind, &fill(&saved.id)?.view().text());
        let arguments = fill(&saved.arguments)?;
        let mut call = Call::of_item(&item, arguments.view());
        for answer in &saved.answers {
            call.answers.push(as_sent(fill(answer)?.view()));
        }
        Ok(Ready {
            item,
            arguments,
            call,
        })
    }

    fn explain(&self, unresolved: Unresolved) -> Hindrance {
        let Unresolved::NotCaptured(variable) = unresolved else {
            return Hindrance::Failed(unresolved.to_string());
        };
        Hindrance::Skipped(
            match self.owed.iter().rfind(|(owed, _)| *owed == variable) {
                Some((_, call)) => format!("it needs {variable}, which {call} did not capture"),
                None => format!("it needs {variable}, which no call before it captures"),
            },
        )
    }
}

/// A warning for each call that is meant to succeed with arguments that its tool's schema refuses.
/// A server may well ignore a mistyped name, and the call would then pass without testing it.
pub fn misfits(calls: &[SavedCall], tools: &[Item]) -> Vec<String> {
    let is_plain = |call: &&SavedCall| {
        let may_fail = call.expect.error.is_some() || call.expect.may_refuse;
        !may_fail && call.variables().is_empty() && call.environment().is_empty()
    };
    let by_tool = calls
        .iter()
        .filter(is_plain)
        .into_group_map_by(|call| call.item_key());
    let mut warnings = Vec::new();
    for tool in tools {
        let Some(calls) = by_tool.get(&tool.key()) else {
            continue;
        };
        let form = Form::new(tool.input_schema());
        for call in calls {
            if let Some(problem) = form.objections(call.arguments.view()).first() {
                warnings.push(format!("{} misses its tool's schema: {problem}", call.name));
            }
        }
    }
    warnings
}

/// An empty object accepts an elicitation that has no form.
fn as_sent(answer: Json<'_>) -> JsonBuf {
    match answer.as_str() {
        Some(action) => elicitation_answer(&action, None),
        None => elicitation_answer("accept", Some(answer.to_buf())),
    }
}

/// The calls that are wanted, with those that capture what they need, in the order of the file.
pub fn with_needs(calls: &[SavedCall], is_wanted: impl Fn(&SavedCall) -> bool) -> Vec<SavedCall> {
    let mut needed = std::collections::HashSet::new();
    let mut chosen = Vec::new();
    for call in calls.iter().rev() {
        let supplied = call
            .capture
            .iter()
            .filter(|(variable, _)| needed.remove(variable));
        if supplied.count() > 0 || is_wanted(call) {
            needed.extend(call.variables());
            chosen.push(call.clone());
        }
    }
    chosen.reverse();
    chosen
}
