//! Reading a `WWW-Authenticate` header.

use crate::transport::Challenge;

/// The scopes that a refusal asks for.
pub(super) fn scopes(challenge: &Challenge) -> Vec<String> {
    let named = parameter(challenge, "scope").unwrap_or_default();
    named.split_whitespace().map(str::to_owned).collect()
}

pub(super) fn offers_only_dpop(challenge: &Challenge) -> bool {
    let header = challenge
        .header
        .as_deref()
        .unwrap_or_default()
        .to_lowercase();
    header.starts_with("dpop") && !header.contains("bearer")
}

pub(super) fn parameter(challenge: &Challenge, wanted: &str) -> Option<String> {
    let mut rest = challenge.header.as_deref()?;
    while let Some((before, after)) = rest.split_once('=') {
        let name = before.trim_end().rsplit([' ', '\t', ',']).next()?;
        let (value, following) = split_value(after.trim_start());
        if name.eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
        rest = following;
    }
    None
}

/// The value that `text` begins with, quoted or bare, and what follows it.
fn split_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once([',', ';', ' ']).unwrap_or((text, ""));
        return (value.to_owned(), rest);
    };
    let mut value = String::new();
    let mut characters = quoted.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_by_its_whole_name_and_never_inside_a_value() {
        for (header, expected) in [
            (r#"Bearer scope="a b""#, "a b"),
            (r#"Bearer realm=x,Scope = a, error="e""#, "a"),
            (
                r#"Bearer error_description="\"scope=no\", é" scope="a""#,
                "a",
            ),
            (r#"Negotiate YQ==, Bearer old_scope="no", scope="a"#, "a"),
            (r#"Bearer error="insufficient_scope""#, ""),
        ] {
            let challenge = Challenge {
                header: Some(header.into()),
                ..Challenge::default()
            };
            assert_eq!(scopes(&challenge).join(" "), expected, "{header}");
        }
    }
}
