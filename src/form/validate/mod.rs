//! Checking a value against a schema.

mod dialect;
mod explain;
mod problem;
mod rewrite;

use std::cell::OnceCell;

use jsonschema::error::ValidationErrorKind as Fault;
use jsonschema::{PatternOptions, ValidationError, ValidationOptions};
use serde_json::Value;

pub use self::dialect::DRAFT_7;
use self::explain::Explainer;
pub use self::problem::Problem;

use crate::json::{Json, JsonBuf, MAX_DEPTH};

const BACKTRACK_LIMIT: usize = 100_000;
pub(super) const MAX_PROBLEMS: usize = 100;

/// What becomes of `format`, `contentEncoding` and `contentMediaType`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hints {
    Ignored,
    Checked,
}

/// Which way a value travels.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Input,
    Output,
}

/// A compiled schema. It never fetches a `$ref`.
pub struct Validator {
    rules: Compiled,
    /// The same with its hints checked, if it has any. Built when first needed.
    hinted: OnceCell<Option<Compiled>>,
}

impl Validator {
    /// A validator of what we send, which takes the schema as its author meant it.
    /// Fails with the reason if the schema is invalid or needs another document.
    pub fn new(schema: Json<'_>) -> Result<Self, String> {
        Self::build(schema, Use::Input)
    }

    /// A validator of what a server sends, which goes by JSON Schema alone: `nullable` means
    /// nothing.
    pub fn for_output(schema: Json<'_>) -> Result<Self, String> {
        Self::build(schema, Use::Output)
    }

    fn build(schema: Json<'_>, purpose: Use) -> Result<Self, String> {
        let source = Source {
            schema: schema.to_buf(),
            purpose,
            hints: Hints::Ignored,
        };
        Ok(Self {
            rules: Compiled::new(source)?,
            hinted: OnceCell::new(),
        })
    }

    /// Where a schema breaks the rules of its own dialect. A dialect that is not known cannot be
    /// judged.
    pub fn fault_in(schema: Json<'_>) -> Option<Problem> {
        let schema = schema.to_value()?;
        let error = jsonschema::meta::validate(&schema).err()?;
        if matches!(error.kind(), Fault::Referencing(_)) {
            None
        } else {
            Some(describe(&error))
        }
    }

    pub fn accepts(&self, value: Json<'_>) -> bool {
        value.to_value().is_some_and(|value| self.fits(&value))
    }

    /// Where `value` breaks the schema. Missing a `format` is not that.
    pub fn problems(&self, value: Json<'_>) -> Vec<Problem> {
        match value.to_value() {
            None => vec![Problem::new("", too_deep())],
            Some(value) if self.fits(&value) => Vec::new(),
            Some(value) => self.rules.problems(&value),
        }
    }

    /// Where `value` misses a `format` or another hint.
    pub(super) fn warnings(&self, value: Json<'_>) -> Vec<Problem> {
        let (Some(hinted), Some(converted)) = (self.hinted(), value.to_value()) else {
            return Vec::new();
        };
        if hinted.validator.is_valid(&converted) {
            return Vec::new();
        }
        let problems = self.problems(value);
        let mut warnings = hinted.problems(&converted);
        warnings.retain(|warning| {
            problems
                .iter()
                .all(|problem| problem.pointer != warning.pointer)
        });
        warnings
    }

    /// Formats can be all that tells the branches of a `oneOf` apart, so either reading will do.
    fn fits(&self, value: &Value) -> bool {
        self.rules.validator.is_valid(value)
            || self
                .hinted()
                .is_some_and(|hinted| hinted.validator.is_valid(value))
    }

    fn hinted(&self) -> Option<&Compiled> {
        let build = || {
            let source = &self.rules.source;
            if !source.mentions(&["format", "contentEncoding", "contentMediaType"]) {
                return None;
            }
            Compiled::new(Source {
                hints: Hints::Checked,
                ..source.clone()
            })
            .ok()
        };
        self.hinted.get_or_init(build).as_ref()
    }
}

/// A schema, and how it is to be read.
#[derive(Clone)]
struct Source {
    schema: JsonBuf,
    purpose: Use,
    hints: Hints,
}

impl Source {
    fn mentions(&self, keywords: &[&str]) -> bool {
        keywords
            .iter()
            .any(|keyword| self.schema.view().mentions(&format!("\"{keyword}\"")))
    }

    fn to_value(&self) -> Result<Value, String> {
        if !self.schema.view().exists() {
            return Ok(true.into());
        }
        let mut schema = self.schema.view().to_value().ok_or_else(too_deep)?;
        dialect::modernise(&mut schema);
        if self.purpose == Use::Input && self.mentions(&["nullable"]) {
            dialect::honour_nullable(&mut schema);
        }
        Ok(schema)
    }
}

struct Compiled {
    source: Source,
    validator: jsonschema::Validator,
    /// Built at the first misfit, and only for a schema with unions.
    explainer: OnceCell<Option<Explainer>>,
}

impl Compiled {
    fn new(source: Source) -> Result<Self, String> {
        let validator = options(source.hints)
            .build(&source.to_value()?)
            .map_err(|error| describe(&error).to_string())?;
        Ok(Self {
            source,
            validator,
            explainer: OnceCell::new(),
        })
    }

    /// At least one problem of a value that is known not to fit.
    fn problems(&self, value: &Value) -> Vec<Problem> {
        let mut problems = Vec::new();
        if !self.source.mentions(&["anyOf", "oneOf"]) {
            for error in self.validator.iter_errors(value).take(MAX_PROBLEMS) {
                problems.extend(problem::all_of(&error, error.instance_path().as_str()));
            }
        } else if let Some(explainer) = self.explainer() {
            problems = explainer.problems(value);
        }
        if problems.is_empty() {
            problems.push(Problem::new("", "it does not fit the schema"));
        }
        problems
    }

    fn explainer(&self) -> Option<&Explainer> {
        let build = || Explainer::new(self.source.to_value().ok()?, self.source.hints);
        self.explainer.get_or_init(build).as_ref()
    }
}

fn options<'a>(hints: Hints) -> ValidationOptions<'a> {
    let patterns = PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT);
    let options = jsonschema::options()
        .offline()
        .with_pattern_options(patterns);
    match hints {
        Hints::Checked => options.should_validate_formats(true),
        Hints::Ignored => options
            .should_validate_formats(false)
            .without_content_encoding_support("base64")
            .without_content_media_type_support("application/json"),
    }
}

fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

fn describe(error: &ValidationError<'_>) -> Problem {
    problem::describe(error, error.instance_path().as_str())
}

#[cfg(test)]
mod tests;
