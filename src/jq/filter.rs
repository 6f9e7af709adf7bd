//! Compiling and running a filter with jaq.

use jaq_core::load::parse::{Def, Term};
use jaq_core::load::{self, Arena, File, Lexer, Loader, Parser};
use jaq_core::{Compiler, Ctx, Vars};
use jaq_json::Val;

use itertools::Itertools;

use super::natives::{self, Data};
use super::needs::Need;
use super::output;
use super::rewrite::Rewriter;
use crate::json::JsonBuf;

const AS_JQ: &str = include_str!("as_jq.jq");
/// jaq loads only text, so the rewritten filter goes in as a definition, and the text calls it.
const MAIN: &str = "_main";

pub(super) struct Filter {
    compiled: jaq_core::Filter<Data>,
    environment: Val,
    pub need: Need,
}

impl Filter {
    pub fn new(code: &str) -> Result<Self, String> {
        let arena = Arena::default();
        let rewriter = Rewriter(&arena);
        let body = parse(code)?;
        let need = Need::of(&body);
        let main = Def {
            name: MAIN,
            args: Vec::new(),
            body,
        };
        let as_jq = load::parse(AS_JQ, |parser| parser.defs()).unwrap_or_default();
        let ours = as_jq
            .into_iter()
            .chain([main])
            .map(|def| rewriter.definition(def));
        let theirs = jaq_core::defs()
            .chain(jaq_std::defs())
            .chain(jaq_json::defs());
        let mut definitions: Vec<Def<&str>> = theirs.collect();
        definitions.extend(ours);
        let modules = Loader::new(definitions)
            .load(
                &arena,
                File {
                    code: MAIN,
                    path: (),
                },
            )
            .map_err(|_| "the filter cannot be loaded")?;
        let functions = natives::all()
            .chain(jaq_core::funs())
            .chain(jaq_std::funs())
            .chain(jaq_json::funs());
        let compiler = Compiler::default()
            .with_global_vars(["$ENV"])
            .with_funs(functions);
        let compiled = compiler.compile(modules).map_err(|errors| {
            let mut undefined = errors
                .iter()
                .flat_map(|(_, errors)| errors)
                .map(|(name, kind)| format!("there is no {} {name}", kind.as_str()));
            undefined.join("; ")
        })?;
        Ok(Self {
            compiled,
            environment: environment(),
            need,
        })
    }

    /// Gives each output to `emit`, until that returns false.
    pub fn run(&self, input: Val, mut emit: impl FnMut(JsonBuf) -> bool) -> Result<(), String> {
        let context = Ctx::<Data>::new(&self.compiled.lut, Vars::new([self.environment.clone()]));
        for output in self.compiled.id.run((context, input)) {
            let value = match output.map_err(jaq_core::Exn::get_err) {
                Ok(value) => output::to_bytes(&value),
                Err(Ok(error)) => return Err(crate::text::clip(&error.to_string(), 200)),
                // `halt` ends the filter, not the program.
                Err(Err(stop)) => match stop.get_halt() {
                    Ok(status) if status != 0 => {
                        return Err(format!("the filter halted with status {status}"));
                    }
                    _ => break,
                },
            };
            if !emit(
                JsonBuf::parse(value)
                    .map_err(|_| "the filter gave a value that JSON cannot hold")?,
            ) {
                break;
            }
        }
        Ok(())
    }
}

fn parse(code: &str) -> Result<Term<&str>, String> {
    let complaint = |first: Option<(&str, &str)>| match first {
        Some((expected, "")) => format!("expected {expected} at the end of the filter"),
        Some((expected, found)) => format!("expected {expected} before {found}"),
        None => "the filter cannot be read".to_owned(),
    };
    let tokens = Lexer::new(code).lex().map_err(|errors| {
        complaint(
            errors
                .first()
                .map(|(expected, found)| (expected.as_str(), *found)),
        )
    })?;
    Parser::new(&tokens)
        .parse(|parser| parser.term())
        .map_err(|errors| {
            complaint(
                errors.first().map(|(expected, found)| {
                    (expected.as_str(), found.map_or("", |token| token.0))
                }),
            )
        })
}

fn environment() -> Val {
    let text = |text: std::ffi::OsString| Val::from(text.to_string_lossy().into_owned());
    Val::obj(
        std::env::vars_os()
            .map(|(name, value)| (text(name), text(value)))
            .collect(),
    )
}
