//! Compiling and running a filter with jaq.

use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars, data};
use jaq_json::Val;

use crate::json::JsonBuf;

/// jq has these, and jaq's core does not.
const TABLE_FORMATS: &str = r#"
    def _cell(text): if type == "string" then text elif . == null then "" elif isarray or isobject then error("a cell cannot be \(type)") else tojson end;
    def @csv: map(_cell("\"" + (split("\"") | join("\"\"")) + "\"")) | join(",");
    def @tsv: map(_cell(gsub("(?<c>[\\\\\t\r\n])"; .c | tojson[1:-1]))) | join("\t");
"#;

pub(super) struct Filter {
    compiled: jaq_core::Filter<data::JustLut<Val>>,
    environment: Val,
}

impl Filter {
    pub fn new(code: &str) -> Result<Self, String> {
        let tables = jaq_core::load::parse(TABLE_FORMATS, |parser| parser.defs()).unwrap_or_default();
        let (arena, loader) = (
            Arena::default(),
            Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(tables)),
        );
        let modules = loader.load(&arena, File { code, path: () }).map_err(|errors| {
            let first = errors.into_iter().find_map(|(_, error)| match error {
                jaq_core::load::Error::Lex(errors) => {
                    errors.first().map(|(expected, found)| (expected.as_str(), *found))
                }
                jaq_core::load::Error::Parse(errors) => {
                    errors.first().map(|(expected, found)| (expected.as_str(), *found))
                }
                jaq_core::load::Error::Io(_) => None,
            });
            match first {
                Some((expected, "")) => format!("expected {expected} at the end of the filter"),
                Some((expected, found)) => format!("expected {expected} before {found}"),
                None => "a filter cannot load modules".to_owned(),
            }
        })?;
        let compiler = Compiler::default()
            .with_global_vars(["$ENV"])
            .with_funs(jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()));
        let text = |text: std::ffi::OsString| Val::from(text.to_string_lossy().into_owned());
        let environment = Val::obj(std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect());
        compiler.compile(modules).map(|compiled| Self { compiled, environment }).map_err(|errors| {
            let undefined = errors
                .iter()
                .flat_map(|(_, errors)| errors)
                .map(|(name, kind)| format!("there is no {} {name}", kind.as_str()));
            undefined.collect::<Vec<_>>().join("; ")
        })
    }

    /// Gives each output to `emit`, until that returns false.
    pub fn run(&self, input: Val, mut emit: impl FnMut(JsonBuf) -> bool) -> Result<(), String> {
        let context = Ctx::<data::JustLut<Val>>::new(&self.compiled.lut, Vars::new([self.environment.clone()]));
        for output in self.compiled.id.run((context, input)) {
            let value = match output.map_err(jaq_core::Exn::get_err) {
                Ok(value) => value.to_string(),
                Err(Ok(error)) => return Err(crate::text::clip(&error.to_string(), 200)),
                // `halt` ends the filter, not the program.
                Err(Err(_)) => break,
            };
            if !emit(JsonBuf::parse(value).map_err(|_| "the filter gave a value that JSON cannot hold")?) {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::jq::input;

    fn run(code: &str) -> Result<Vec<String>, String> {
        let mut outputs = Vec::new();
        Filter::new(code)?.run(input::parse(&r#"{"a":[18446744073709551617,1.50]}"#.into())?, |output| {
            outputs.push(output.to_string());
            true
        })?;
        Ok(outputs)
    }

    #[test]
    fn numbers_keep_their_digits_and_halt_ends_only_the_filter() {
        assert_eq!(run(".a[], halt, 1").unwrap(), ["18446744073709551617", "1.50"]);
    }

    #[test]
    fn rows_can_be_written_as_csv_and_tsv() {
        assert_eq!(
            run(r#"["a\"b\tc", 1.50, null, ""] | @csv, @tsv"#).unwrap(),
            [r#""\"a\"\"b\tc\",1.50,,\"\"""#, r#""a\"b\\tc\t1.50\t\t""#]
        );
    }

    #[test]
    fn a_bad_filter_says_what_is_wrong() {
        assert!(run(".a[").unwrap_err().starts_with("expected"));
        assert_eq!(run("lenght").unwrap_err(), "there is no filter lenght");
    }
}
