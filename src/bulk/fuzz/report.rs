//! What fuzzing has come to, as data and in words.

use super::symptom::Symptom;
use super::trying::Outcome;
use crate::bulk::Row;
use crate::client::Call;
use crate::json::{Encode, JsonBuf, object};
use crate::protocol::{Item, ListKind};
use crate::store::saved_calls::SavedCall;
use crate::text;
use crate::traffic::{Secrets, Tone};

const QUOTED_CELLS: usize = 300;
const NAMED_LEFT_OUT: usize = 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub seed: u64,
    pub tools: Vec<Tried>,
    pub failures: Vec<Failure>,
    /// The tools that were not called, since they do not say that they only read.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tried {
    pub name: String,
    pub planned: usize,
    pub calls: usize,
    /// How many had arguments that fit the schema, and how many of those gave a result.
    valid: usize,
    succeeded: usize,
    /// How many gave a result though they miss the schema, and the first of them, with its misfit.
    lenient: usize,
    first_lenient: Option<(JsonBuf, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub tool: Item,
    pub arguments: JsonBuf,
    /// How the arguments miss the schema, if they do.
    pub misfit: Option<String>,
    pub symptom: Symptom,
    /// None until that has been tried.
    pub repeats: Option<bool>,
}

impl Tried {
    pub(super) fn of(tool: &Item) -> Self {
        Self {
            name: tool.id.clone(),
            ..Self::default()
        }
    }

    pub(super) fn note(&mut self, arguments: &JsonBuf, misfit: Option<&str>, outcome: &Outcome) {
        let is_accepted = matches!(outcome, Outcome::Accepted);
        self.calls += 1;
        match misfit {
            None => {
                self.valid += 1;
                self.succeeded += usize::from(is_accepted);
            }
            Some(misfit) if is_accepted => {
                self.lenient += 1;
                self.first_lenient
                    .get_or_insert_with(|| (arguments.clone(), misfit.to_owned()));
            }
            Some(_) => {}
        }
    }

    fn row(&self, failures: usize) -> Row {
        let mut counts = text::count(self.calls, "call");
        if self.calls < self.planned {
            counts += &format!(" of {}", self.planned);
        }
        let name = &self.name;
        if failures > 0 {
            (
                Tone::Bad,
                format!("✗ {name}: {} in {counts}", text::count(failures, "failure")),
            )
        } else if self.valid == 0 && self.calls == self.planned {
            (
                Tone::Warning,
                format!("? {name}: no harmless arguments that fit its schema could be made"),
            )
        } else if self.succeeded == 0 {
            (
                Tone::Warning,
                format!("? {name}: no result in {counts}, so little of it was reached"),
            )
        } else {
            (Tone::Good, format!("✓ {name}: {counts}"))
        }
    }
}

impl Failure {
    pub fn call(&self) -> Call {
        Call::of_item(&self.tool, self.arguments.view())
    }

    /// A saved call that passes once the failure is mended.
    pub fn as_saved(&self, secrets: &Secrets) -> SavedCall {
        let name = format!("{} {}", self.tool.id, self.symptom.kind);
        let mut saved = SavedCall::new(
            &name,
            ListKind::Tools,
            &self.tool.id,
            self.arguments.clone(),
        );
        saved.expect.may_refuse = true;
        // Some SDKs word a slip like a refusal, and only their stderr tells the two apart.
        if let Some(said) = &self.symptom.said
            && said.len() <= QUOTED_CELLS
            && secrets.mask_text(said) == *said
        {
            saved.expect.jq = Some(format!(".content[0].text != {}", said.to_json()));
        }
        saved
    }

    /// What has gone wrong. The way to repeat it is for the front end to add.
    pub fn rows(&self, secrets: &Secrets) -> Vec<Row> {
        let quoted = |text: &str| text::clip(&secrets.mask_text(text), QUOTED_CELLS);
        let Symptom { kind, what, .. } = &self.symptom;
        let mut rows = vec![(Tone::Plain, format!("  {kind}  {}", quoted(what)))];
        if let Some(misfit) = &self.misfit {
            rows.push((
                Tone::Quiet,
                format!("    on arguments that miss the schema: {}", quoted(misfit)),
            ));
        }
        if self.repeats == Some(false) {
            rows.push((
                Tone::Quiet,
                "    it did not come again, so it may depend on earlier calls".into(),
            ));
        }
        rows
    }
}

impl Report {
    /// For each tool its line, its failures, and any advice.
    pub fn by_tool(
        &self,
        secrets: &Secrets,
    ) -> impl Iterator<Item = (Row, Vec<&Failure>, Option<Row>)> {
        self.tools.iter().map(move |tried| {
            let failures: Vec<_> = self
                .failures
                .iter()
                .filter(|failure| failure.tool.id == tried.name)
                .collect();
            let advice = tried.first_lenient.as_ref().map(|(_, misfit)| {
                let count = text::count(tried.lenient, "call");
                let misfit = text::clip(&secrets.mask_text(misfit), QUOTED_CELLS);
                (
                    Tone::Quiet,
                    format!("  advice  it took arguments that miss its schema in {count}, such as {misfit}"),
                )
            });
            (tried.row(failures.len()), failures, advice)
        })
    }

    pub fn summary(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        if !self.left_out.is_empty() {
            let mut names = self.left_out[..self.left_out.len().min(NAMED_LEFT_OUT)].join(", ");
            if self.left_out.len() > NAMED_LEFT_OUT {
                names += &format!(" and {} more", self.left_out.len() - NAMED_LEFT_OUT);
            }
            rows.push((
                Tone::Quiet,
                format!("left out for want of readOnlyHint, until you name them: {names}"),
            ));
        }
        let calls = text::count(self.calls(), "call");
        let failures = text::count(self.failures.len(), "failure");
        rows.push((
            Tone::Plain,
            format!("{failures} in {calls}, with seed {}", self.seed),
        ));
        rows
    }

    fn calls(&self) -> usize {
        self.tools.iter().map(|tried| tried.calls).sum()
    }

    /// `command` gives the line that repeats a failure.
    pub fn to_json(&self, command: impl Fn(&Failure) -> String) -> JsonBuf {
        let failure = |failure: &Failure| {
            object! {
                "tool" => failure.tool.id,
                "arguments" => failure.arguments,
                "kind" => failure.symptom.kind.to_string(),
                "message" => failure.symptom.what,
                "valid" => failure.misfit.is_none(),
                "repeats" => failure.repeats,
                "command" => command(failure),
            }
        };
        let tool = |tried: &Tried| {
            object! {
                "name" => tried.name,
                "calls" => tried.calls,
                "planned" => tried.planned,
                "valid" => tried.valid,
                "succeeded" => tried.succeeded,
            }
        };
        let advice = |tried: &Tried| {
            let (arguments, misfit) = tried.first_lenient.as_ref()?;
            Some(
                object! { "tool" => tried.name, "arguments" => arguments, "misfit" => misfit, "count" => tried.lenient },
            )
        };
        object! {
            "failures" => Vec::from_iter(self.failures.iter().map(failure)),
            "advice" => Vec::from_iter(self.tools.iter().filter_map(advice)),
            "tools" => Vec::from_iter(self.tools.iter().map(tool)),
            "leftOut" => self.left_out,
            "calls" => self.calls(),
            "seed" => self.seed,
        }
    }
}
