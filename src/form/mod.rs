//! The form model: what a schema lets a person enter, and the JSON that their entries make. It
//! draws nothing.

pub mod arguments;
mod choice;
mod edit;
mod example;
mod fit;
mod hints;
mod members;
mod node;
mod parameters;
mod pattern;
mod plain_union;
mod rows;
mod schema;
mod spec;
mod validate;
mod value;

use std::cell::OnceCell;
use std::rc::Rc;

pub use choice::Choice;
pub use edit::Edit;
pub use example::{edges, example_within, random, smaller};
pub use node::{Node, State};
pub use parameters::{Parameter, parameters};
pub use rows::{Path, Row};
pub use spec::{Spec, Widget};
pub use validate::{DRAFT_7, Problem, Validator};

use crate::json::{Json, JsonBuf};

const UNDO_STEPS: usize = 200;

/// A draft of the value that a schema describes.
pub struct Form {
    schema: JsonBuf,
    root: Node,
    undo: Vec<Node>,
    /// The field that the last edit typed into: a run of typing is undone as one step.
    typing_in: Option<Path>,
    /// Built at the first check, since most forms are only looked at.
    validator: OnceCell<Result<Validator, String>>,
}

impl Form {
    /// A form whose required fields start at their defaults.
    pub fn new(schema: JsonBuf) -> Self {
        let root = Node::root(Rc::new(Spec::of_arguments(&schema)));
        Self {
            schema,
            root,
            undo: Vec::new(),
            typing_in: None,
            validator: OnceCell::new(),
        }
    }

    /// A form in which every field starts at its default, as an elicitation asks.
    pub fn prefilled(schema: JsonBuf) -> Self {
        let mut form = Self::new(schema);
        for field in &mut form.root.children {
            field.take_default();
        }
        form
    }

    pub fn schema(&self) -> &JsonBuf {
        &self.schema
    }

    pub fn spec(&self) -> &Spec {
        &self.root.spec
    }

    /// Moves the draft to a changed schema. Every entry stays, also one that no longer fits.
    pub fn set_schema(&mut self, schema: JsonBuf) {
        let before = std::mem::replace(self, Self::new(schema));
        self.root.adopt(&before.root);
    }

    pub fn rows(&self) -> Vec<Row<'_>> {
        rows::of(&self.root)
    }

    pub fn node(&self, path: &[usize]) -> Option<&Node> {
        path.iter()
            .try_fold(&self.root, |node, &index| node.children.get(index))
    }

    /// The JSON that the form would send, or the entries that are not JSON.
    pub fn value(&self) -> Result<JsonBuf, Vec<Problem>> {
        self.root.value()
    }

    /// Replaces the draft. What does not fit its field is kept as JSON.
    pub fn load(&mut self, value: Json<'_>) {
        self.remember(None);
        self.root.load(value, 0);
    }

    /// Applies an edit at `path` and returns the field that should have the focus after it.
    pub fn edit(&mut self, path: &[usize], edit: Edit) -> Path {
        if edit != Edit::Fold {
            self.remember(matches!(edit, Edit::Type(_)).then(|| path.to_vec()));
        }
        edit::apply(&mut self.root, path, edit)
    }

    /// Takes back the last edit. False if there is none.
    pub fn undo(&mut self) -> bool {
        self.typing_in = None;
        let Some(before) = self.undo.pop() else {
            return false;
        };
        self.root = before;
        true
    }

    /// Where `value` breaks the schema. A schema that cannot be checked stands in nobody's way.
    pub fn problems(&self, value: Json<'_>) -> Vec<Problem> {
        self.validator()
            .as_ref()
            .map(|validator| validator.problems(value))
            .unwrap_or_default()
    }

    /// Where `value` misses a `format`. That is only a hint, so it is no reason not to send.
    pub fn warnings(&self, value: Json<'_>) -> Vec<Problem> {
        match self.validator() {
            Ok(validator) => validator.warnings(value),
            Err(_) => Vec::new(),
        }
    }

    /// All that speaks against sending `value`: what breaks the schema, and names that the schema
    /// does not list.
    pub fn objections(&self, value: Json<'_>) -> Vec<Problem> {
        let mut objections = arguments::unlisted(&self.root.spec, value);
        let others: Vec<Problem> = self
            .problems(value)
            .into_iter()
            .filter(|problem| {
                objections
                    .iter()
                    .all(|known| known.pointer != problem.pointer)
            })
            .collect();
        objections.extend(others);
        objections
    }

    /// The entries that are not JSON, and then the objections to the rest of the draft.
    pub fn review(&self) -> Vec<Problem> {
        let (value, mut problems) = self.root.readable_part();
        problems.extend(self.objections(value.view()));
        problems
    }

    /// Why the schema cannot be checked, if it cannot.
    pub fn unusable(&self) -> Option<&String> {
        self.validator().as_ref().err()
    }

    fn validator(&self) -> &Result<Validator, String> {
        self.validator
            .get_or_init(|| Validator::new(self.schema.view()))
    }

    /// A value that fits the schema or, failing that, the nearest attempt.
    pub fn example(&self) -> JsonBuf {
        let mut best = JsonBuf::default();
        let mut least = (usize::MAX, 0);
        for attempt in example::attempts(&self.root.spec) {
            let faults = (
                self.problems(attempt.view()).len(),
                self.warnings(attempt.view()).len(),
            );
            if faults == (0, 0) {
                return attempt;
            }
            if faults < least {
                least = faults;
                best = attempt;
            }
        }
        best
    }

    fn remember(&mut self, typing_in: Option<Path>) {
        if typing_in.is_none() || typing_in != self.typing_in {
            if self.undo.len() == UNDO_STEPS {
                self.undo.remove(0);
            }
            self.undo.push(self.root.clone());
        }
        self.typing_in = typing_in;
    }
}

#[cfg(test)]
mod tests;
