//! A call's arguments as the command line gives them.

use std::io::Read;
use std::path::Path;

use super::{Arguments, Exit, Failure};
use crate::form::Spec;
use crate::form::arguments::{Given, assign_all};
use crate::json::{self, Encode, Json, JsonBuf, Object, object};
use crate::store::{self, FileError};
use crate::text;

/// The arguments, read from their files but not yet typed by a schema.
pub struct Untyped {
    base: JsonBuf,
    pairs: Vec<(String, Given)>,
}

impl Arguments {
    /// Reads what the words refer to, so that a slip is found before any server is started.
    pub fn read(&self) -> Result<Untyped, Failure> {
        let base = match &self.whole {
            Some(word) => Self::read_json(word)?,
            None => object! {},
        };
        let pairs = self.pairs.iter().map(|word| pair(word));
        Ok(Untyped {
            base,
            pairs: pairs.collect::<Result<_, _>>()?,
        })
    }

    /// JSON that is given in place, as `@FILE`, or as `-` for stdin.
    pub fn read_json(word: &str) -> Result<JsonBuf, Failure> {
        let (source, name) = match word.strip_prefix('@') {
            Some(path) => (store::read(Path::new(path))?, path),
            None if word == "-" => {
                let mut bytes = Vec::new();
                std::io::stdin().read_to_end(&mut bytes)?;
                (
                    text::decode(&bytes)
                        .map_err(|error| Exit::Local.with(format!("cannot read stdin: {error}")))?,
                    "stdin",
                )
            }
            None => (word.to_owned(), "the argument"),
        };
        Json::parse(source.as_bytes())
            .map(json::compact)
            .map_err(|error| Exit::Usage.with(format!("{name} is not JSON: {error}")))
    }
}

impl Untyped {
    /// With further arguments, which replace any of the same name.
    pub(super) fn with_row(&self, row: Vec<(String, Given)>) -> Self {
        let names: Vec<&str> = row.iter().map(|(name, _)| name.as_str()).collect();
        let base = Object::copy(self.base.view(), &names).to_json();
        let kept = self
            .pairs
            .iter()
            .filter(|(name, _)| !names.contains(&name.as_str()));
        let mut pairs: Vec<_> = kept.cloned().collect();
        pairs.extend(row);
        Self { base, pairs }
    }

    pub fn typed(&self, spec: &Spec) -> Result<JsonBuf, Failure> {
        assign_all(spec, self.base.view(), &self.pairs)
            .map_err(|error| Exit::Usage.with(error.to_string()))
    }
}

fn pair(word: &str) -> Result<(String, Given), Failure> {
    let unknown = || {
        Exit::Usage.with(format!(
            "{word} is none of name=text, name:=JSON and name@FILE; \
             a server's command goes after --, its URL after --url"
        ))
    };
    // A name may begin with @, as in JSON-LD.
    let at = word
        .char_indices()
        .find(|&(at, c)| at > 0 && matches!(c, '=' | '@'))
        .ok_or_else(unknown)?
        .0;
    let name = &word[..at];
    let value = &word[at + 1..];
    if word[at..].starts_with('@') {
        let bytes =
            std::fs::read(value).map_err(|error| FileError::reading(Path::new(value), error))?;
        return Ok((name.to_owned(), Given::File(bytes)));
    }
    match name.strip_suffix(':') {
        Some(name) => {
            let json = Json::parse(value.as_bytes()).map_err(|error| {
                Exit::Usage.with(format!("the value of {name} is not JSON: {error}"))
            })?;
            Ok((name.to_owned(), Given::Json(json::compact(json))))
        }
        None => Ok((name.to_owned(), Given::Text(value.to_owned()))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_goes_as_base64_where_the_schema_asks_even_if_it_is_text() {
        let data = object! { "contentEncoding" => "base64" };
        let spec = Spec::of_arguments(&object! { "properties" => object! { "data" => data } });
        let pairs = ["data", "text"]
            .map(|name| (name.to_owned(), Given::File("<svg/>".into())))
            .into();
        let typed = Untyped {
            base: object! {},
            pairs,
        }
        .typed(&spec)
        .unwrap();
        assert_eq!(typed.to_string(), r#"{"data":"PHN2Zy8+","text":"<svg/>"}"#);
    }

    #[test]
    fn the_first_sign_decides_the_form() {
        let spec = Spec::of_arguments(&object! {});
        let pairs = ["to=a@b.example", "n:=[1, 2]", "q=a:=b", "a.b=c", "@id=x"]
            .map(|word| pair(word).unwrap())
            .into();
        let typed = Untyped {
            base: object! {},
            pairs,
        }
        .typed(&spec)
        .unwrap();
        assert_eq!(
            typed.to_string(),
            r#"{"to":"a@b.example","n":[1,2],"q":"a:=b","a":{"b":"c"},"@id":"x"}"#
        );
        assert_eq!(pair("node").unwrap_err().exit, Exit::Usage);
        assert_eq!(pair("a@no-such-file=1").unwrap_err().exit, Exit::Local);
    }
}
