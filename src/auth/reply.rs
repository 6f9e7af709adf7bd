//! Reading an issuer's answers, in the forms that issuers really give them.

use http::StatusCode;

use super::fetcher::Answer;
use super::token::unix_time;
use crate::json::{Encode, Json, JsonBuf, Object};
use crate::store::credentials::Login;
use crate::text;
use crate::transport::media_type;

const MAX_QUOTED: usize = 400;

/// Why an issuer did not give what was asked of it.
#[derive(Debug, thiserror::Error)]
#[error("{why}")]
pub(super) struct Refusal {
    why: String,
    /// OAuth's `error`, if the issuer gave one.
    pub code: String,
    /// The same request might fare better later.
    pub is_outage: bool,
    /// It is the client that was not accepted.
    pub is_of_client: bool,
    /// It may be the callback that was not accepted, by the issuer or a firewall before it.
    pub is_of_callback: bool,
}

impl Refusal {
    pub fn is_of_scopes(&self) -> bool {
        matches!(&*self.code, "invalid_scope" | "insufficient_scope")
    }

    /// A refusal that came back through the browser.
    pub fn of_redirect(code: String, description: &str) -> Self {
        let why = format!("{code} {description}");
        Self {
            code,
            ..why.trim_end().into()
        }
    }

    pub fn outage(why: String) -> Self {
        Self {
            is_outage: true,
            ..why.into()
        }
    }
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self {
            why,
            code: String::new(),
            is_outage: false,
            is_of_client: false,
            is_of_callback: false,
        }
    }
}

impl From<&str> for Refusal {
    fn from(why: &str) -> Self {
        why.to_owned().into()
    }
}

/// The members of an answer that is no refusal. Slack and GitHub refuse under status 200.
pub(super) fn read(answer: &Answer) -> Result<JsonBuf, Refusal> {
    let media_type = media_type(&answer.headers);
    let reply = if media_type == "application/x-www-form-urlencoded" {
        let pairs = url::form_urlencoded::parse(answer.body.trim_ascii());
        pairs.collect::<Object>().to_json()
    } else {
        answer.json().to_buf()
    };
    let [error, description] = reply.view().pick(["error", "error_description"]);
    let has_error = error.present().is_some() && !matches!(&*error.text(), "" | "false");
    if answer.status.is_success() && !has_error {
        return Ok(reply);
    }
    let status = answer.status;
    let why = match text(description) {
        Some(description) if has_error => format!("{}: {description}", error.text()),
        None if has_error => error.text().into_owned(),
        _ if media_type == "text/html" => format!("{status}, with a web page"),
        _ => format!("{status} {}", String::from_utf8_lossy(&answer.body)),
    };
    Err(Refusal {
        why: format!("the issuer answered {}", text::clip(why.trim(), MAX_QUOTED)),
        code: error.text().into(),
        is_outage: answer.is_outage(),
        is_of_client: status == StatusCode::UNAUTHORIZED || error.is("invalid_client"),
        is_of_callback: status == StatusCode::FORBIDDEN || error.is("invalid_redirect_uri"),
    })
}

/// Puts what a token endpoint has granted in `login`. What it does not mention stays.
pub(super) fn take_tokens(reply: Json<'_>, login: &mut Login) -> Result<(), Refusal> {
    // Slack has a person's token one level down.
    let reply = if reply.get("access_token").present().is_some() {
        reply
    } else {
        reply.get("authed_user")
    };
    let access_token = text(reply.get("access_token"));
    login.access_token = access_token.ok_or("the issuer's answer has no access_token")?;
    if let Some(token) = text(reply.get("refresh_token")) {
        login.refresh_token = Some(token);
    }
    login.id_token = text(reply.get("id_token"));
    login.is_bound =
        login.proof_key.is_some() && reply.get("token_type").text().eq_ignore_ascii_case("DPoP");
    let lifetime = seconds(reply.get("expires_in"));
    login.expires_at = lifetime.map(|seconds| unix_time().saturating_add(seconds));
    let granted = scopes(reply.get("scope"), &login.scopes);
    if !granted.is_empty() {
        login.scopes = granted;
    }
    Ok(())
}

/// A string that is not empty.
pub(super) fn text(value: Json<'_>) -> Option<String> {
    value.as_string().filter(|text| !text.is_empty())
}

/// A positive number, which may be written as a string.
pub(super) fn seconds(value: Json<'_>) -> Option<i64> {
    let number: f64 = value.text().trim().parse().ok()?;
    (number >= 1.0).then_some(number as i64)
}

/// Scopes in a list, or apart by spaces or commas. One that was `asked` for may have a comma in it.
fn scopes(value: Json<'_>, asked: &[String]) -> Vec<String> {
    let written: Vec<String> = value.items().chain([value]).filter_map(text).collect();
    let mut scopes = Vec::new();
    for word in written.iter().flat_map(|text| text.split_whitespace()) {
        if asked.iter().any(|scope| scope == word) {
            scopes.push(word.to_owned());
        } else {
            scopes.extend(word.split_terminator(',').map(str::to_owned));
        }
    }
    scopes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted(body: &str) -> Login {
        let mut login = Login {
            scopes: vec!["asked,for".into()],
            refresh_token: Some("old".into()),
            ..Login::default()
        };
        take_tokens(Json::parse(body.as_bytes()).unwrap(), &mut login).unwrap();
        login
    }

    #[test]
    fn a_lifetime_is_taken_in_any_spelling_and_nonsense_is_none() {
        for (written, is_taken) in [
            ("7200", true),
            ("7200.5", true),
            (r#""7200""#, true),
            ("1e300", true),
            ("0", false),
            ("-1", false),
            ("null", false),
            (r#""never""#, false),
        ] {
            let earliest = unix_time() + 7200;
            let login = granted(&format!(r#"{{"access_token":"a","expires_in":{written}}}"#));
            let is_in_time = login.expires_at.map(|time| time >= earliest);
            assert_eq!(is_in_time, is_taken.then_some(true), "{written}");
        }
    }

    #[test]
    fn scopes_are_read_in_any_spelling() {
        for (written, expected) in [
            (r#""a b""#, "a|b"),
            (r#""a,b, c""#, "a|b|c"),
            (r#"["a","b"]"#, "a|b"),
            (r#""asked,for a""#, "asked,for|a"),
            (r#""""#, "asked,for"),
            ("null", "asked,for"),
        ] {
            let login = granted(&format!(r#"{{"access_token":"a","scope":{written}}}"#));
            assert_eq!(login.scopes.join("|"), expected);
        }
    }

    #[test]
    fn an_empty_refresh_token_leaves_the_old_one() {
        for written in ["null", r#""""#] {
            let login = granted(&format!(
                r#"{{"access_token":"a","refresh_token":{written}}}"#
            ));
            assert_eq!(login.refresh_token.unwrap(), "old");
        }
    }
}
