//! Variables in a saved call's arguments: the environment's for secrets, and captured ones.

use std::collections::HashMap;

use crate::json::{Encode, Json, JsonBuf, Kind, MAX_DEPTH, Object, object};
use crate::text::{self, Secrecy};
use crate::traffic::{MASK, Secrets, variable_holding};

/// The arguments with each secret replaced by a variable: one that holds it now, else one named
/// after the argument.
pub fn name_secrets(tool: &str, arguments: Json<'_>, secrets: &Secrets) -> JsonBuf {
    secrets.add_arguments(tool, arguments);
    let masked = secrets.mask(arguments.bytes());
    Variables::default().name("secret", arguments, Json::checked(&masked), 0)
}

/// The secret that each variable has been given to.
#[derive(Default)]
struct Variables(HashMap<String, String>);

impl Variables {
    /// The value, with a variable for each part that differs from its masked form.
    fn name(&mut self, key: &str, value: Json<'_>, masked: Json<'_>, depth: usize) -> JsonBuf {
        match value.kind() {
            _ if value == masked => value.to_buf(),
            Kind::Object if value.get("$env").exists() || value.get("$var").exists() => {
                value.to_buf()
            }
            Kind::String | Kind::Number => self.reference(key, value, &masked.text()),
            // Where a list or object is masked as a whole, its parts have no masked form.
            Kind::Object if depth < MAX_DEPTH => {
                let mut masked_members = masked.members();
                let mut named = Object::default();
                for (key, inner) in value.members() {
                    let (key, masked) = masked_members.next().unwrap_or((key, Json::default()));
                    named.push(key, self.name(&key.text(), inner, masked, depth + 1));
                }
                named.to_json()
            }
            Kind::Array if depth < MAX_DEPTH => {
                let mut masked_items = masked.items();
                let mut named = Vec::new();
                for item in value.items() {
                    let masked = masked_items.next().unwrap_or_default();
                    named.push(self.name(key, item, masked, depth + 1));
                }
                named.to_json()
            }
            Kind::Object | Kind::Array => masked.to_buf(),
            _ => value.to_buf(),
        }
    }

    /// The `$env` object for a string or number. The text around its secret stays in the file.
    fn reference(&mut self, key: &str, value: Json<'_>, masked: &str) -> JsonBuf {
        let text = value.text();
        let before = masked.split_once(MASK).map_or("", |(before, _)| before);
        let after = masked.rsplit_once(MASK).map_or("", |(_, after)| after);
        let between = text
            .strip_prefix(before)
            .and_then(|rest| rest.strip_suffix(after));
        let Some(secret) = between else {
            return object! { "$env" => self.variable_for(key, &text, true) };
        };
        let variable = self.variable_for(key, secret, secret == text);
        let mut reference = Object::default().with("$env", variable);
        for (side, text) in [("before", before), ("after", after)] {
            if !text.is_empty() {
                reference.push(side, text);
            }
        }
        if value.kind() == Kind::Number {
            reference.push("number", true);
        }
        reference.to_json()
    }

    /// A variable that stands for this secret and no other.
    fn variable_for(&mut self, key: &str, secret: &str, is_whole: bool) -> String {
        let mut stem = text::words(key).join("_").to_uppercase();
        if let Some(holder) = variable_holding(secret, &stem) {
            return holder;
        }
        // The shell's own PWD or USER must not be sent in a secret's place.
        let is_taken = std::env::var_os(&stem).is_some()
            && (stem == "PWD" || text::setting_secrecy(&stem) < Secrecy::Likely);
        if stem.is_empty() {
            stem = "SECRET".into();
        } else if is_taken || !is_whole && text::setting_secrecy(&stem) < Secrecy::Likely {
            stem += "_SECRET";
        }
        let mut variable = stem.clone();
        for number in 2.. {
            if self.0.entry(variable.clone()).or_insert(secret.into()) == secret {
                break;
            }
            variable = format!("{stem}_{number}");
        }
        variable
    }
}

/// The values that earlier calls have captured, by name.
pub type Captured = HashMap<String, JsonBuf>;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unresolved {
    #[error("{0} was not captured")]
    NotCaptured(String),
    #[error("{0}")]
    Environment(String),
}

/// The value with each variable's value in its place. Those of the environment become known as
/// secrets. Without `captured`, a `$var` is left as it is.
pub fn resolve(
    value: Json<'_>,
    captured: Option<&Captured>,
    secrets: &Secrets,
) -> Result<JsonBuf, Unresolved> {
    Resolver { captured, secrets }.resolve("", value, 0)
}

struct Resolver<'a> {
    captured: Option<&'a Captured>,
    secrets: &'a Secrets,
}

impl Resolver<'_> {
    fn resolve(&self, key: &str, value: Json<'_>, depth: usize) -> Result<JsonBuf, Unresolved> {
        if let Some(variable) = value.get("$env").as_str() {
            return value_of(key, &variable, value, self.secrets).map_err(Unresolved::Environment);
        }
        if let Some((name, captured)) = value.get("$var").as_string().zip(self.captured) {
            let found = captured.get(&name).ok_or(Unresolved::NotCaptured(name))?;
            let [before, after] = value.pick(["before", "after"]);
            if !before.exists() && !after.exists() {
                return Ok(found.clone());
            }
            return Ok(
                format!("{}{}{}", before.text(), found.view().text(), after.text()).to_json(),
            );
        }
        match value.kind() {
            Kind::Object if depth < MAX_DEPTH => {
                let mut resolved = Object::default();
                for (key, inner) in value.members() {
                    resolved.push(key, self.resolve(&key.text(), inner, depth + 1)?);
                }
                Ok(resolved.to_json())
            }
            Kind::Array if depth < MAX_DEPTH => {
                let items = value.items().map(|item| self.resolve(key, item, depth + 1));
                Ok(items.collect::<Result<Vec<_>, _>>()?.to_json())
            }
            _ => Ok(value.to_buf()),
        }
    }
}

fn value_of(
    key: &str,
    variable: &str,
    reference: Json<'_>,
    secrets: &Secrets,
) -> Result<JsonBuf, String> {
    let [before, after, is_number] = reference.pick(["before", "after", "number"]);
    let text =
        std::env::var(variable).map_err(|_| format!("the variable {variable} is not set"))?;
    secrets.add(&text);
    if text::setting_secrecy(variable) >= Secrecy::Certain {
        secrets.add_named(key, &text);
    }
    if !is_number.is_true() {
        return Ok(format!("{}{text}{}", before.text(), after.text()).to_json());
    }
    match JsonBuf::parse(text) {
        Ok(number) if number.view().kind() == Kind::Number => Ok(number),
        _ => Err(format!("the variable {variable} is no number")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_leaves_the_text_around_it_and_a_number_stays_one() {
        let secrets = Secrets::default();
        let path = std::env::var("PATH").unwrap();
        let note = format!("use {path} now");
        let arguments = object! { "note" => note, "pin" => 1234, "count" => 1234 };
        secrets.add(&path);
        let schema = Json::checked(br#"{"properties":{"pin":{"writeOnly":true}}}"#).to_buf();
        secrets.add_marked(&schema, arguments.view());
        let named = name_secrets("t", arguments.view(), &secrets);
        // Another variable may hold the same.
        let holder = named.get("note").get("$env").text();
        assert_eq!(std::env::var(&*holder), Ok(path));
        assert_eq!(
            named.to_string().replacen(&*holder, "PATH", 1),
            concat!(
                r#"{"note":{"$env":"PATH","before":"use ","after":" now"},"#,
                r#""pin":{"$env":"PIN","number":true},"count":1234}"#
            )
        );
        assert_eq!(
            resolve(named.get("note"), None, &secrets),
            Ok(note.to_json())
        );
        let number = object! { "$env" => "PATH", "number" => true };
        assert_eq!(
            resolve(number.view(), None, &secrets),
            Err(Unresolved::Environment(
                "the variable PATH is no number".into()
            ))
        );
    }

    #[test]
    fn each_secret_has_a_variable_of_its_own_that_the_shell_does_not_set() {
        let arguments = br#"{"a":{"passcode":"one"},"b":{"passcode":"two"},"c":{"passcode":"one"},
            "path":"/x?access_token=abc","args":["--passcode","three"]}"#;
        let named = name_secrets("t", Json::checked(arguments), &Secrets::default());
        let mut variables = Vec::new();
        named.view().walk(&mut |key, value| {
            if key.is("$env") {
                variables.push(value.text().into_owned());
            }
        });
        variables.sort();
        assert_eq!(
            variables,
            ["ARGS", "PASSCODE", "PASSCODE", "PASSCODE_2", "PATH_SECRET"]
        );
    }
}
