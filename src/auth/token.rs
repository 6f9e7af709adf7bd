//! What can be told of an access token without giving it away.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;

use super::reply;
use crate::json::{JsonBuf, Kind};
use crate::store::credentials::Login;
use crate::text;
use crate::transport::Remote;

#[derive(Clone, Debug, Default)]
pub struct Token {
    /// The payload of a JWT, whose signature is not checked. Any other token has none.
    pub claims: Option<JsonBuf>,
    /// What is known of the login that gave it, each with a label.
    origin: Vec<(&'static str, String)>,
    /// When the issuer said that it expires, in Unix seconds.
    expires_at: Option<i64>,
}

impl Token {
    pub fn of_login(login: &Login) -> Self {
        let refresh = match login.refresh_token {
            Some(_) => "by a refresh token",
            None => "by logging in again",
        };
        let mut origin = vec![
            ("issuer", login.issuer.clone()),
            ("client", login.client_id.clone()),
            ("for", login.asserted.clone().unwrap_or_default()),
            ("scopes", login.scope().unwrap_or_else(|| "none".into())),
            ("renewed", refresh.into()),
        ];
        origin.retain(|(_, fact)| !fact.is_empty());
        if login.is_bound {
            origin.push(("bound", "to a key, by DPoP".into()));
        }
        Self {
            claims: claims(&login.access_token),
            origin,
            expires_at: login.expires_at,
        }
    }

    /// The JWT in an `Authorization` header of the user's own.
    pub fn in_header(remote: &Remote) -> Option<Self> {
        let value = remote.header("authorization")?;
        Some(Self {
            claims: Some(claims(value.split_whitespace().last()?)?),
            ..Self::default()
        })
    }

    /// What there is to say besides the claims, each with a label.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = self.origin.clone();
        facts.push(("expires", self.expiry(unix_time())));
        facts
    }

    fn expiry(&self, now: i64) -> String {
        // The server goes by the claim.
        let claimed = self.claims.as_ref();
        let claimed = claimed.and_then(|claims| reply::seconds(claims.get("exp")));
        let seconds = claimed.or(self.expires_at);
        let Some(time) = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()) else {
            return "not told".into();
        };
        let distance = text::duration(Duration::from_secs(time.as_second().abs_diff(now)));
        if time.as_second() > now {
            format!("{time}, in {distance}")
        } else {
            format!("{time}, expired {distance} ago")
        }
    }
}

pub(super) fn claims(token: &str) -> Option<JsonBuf> {
    let [_, payload, _] = token.split('.').collect::<Vec<_>>()[..] else {
        return None;
    };
    let bytes = URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?;
    let claims = JsonBuf::parse(bytes).ok()?;
    (claims.view().kind() == Kind::Object).then_some(claims)
}

pub(super) fn unix_time() -> i64 {
    Timestamp::now().as_second()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_expiry_is_the_claimed_one_or_else_the_issuers() {
        let jwt = |claims: &str| format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(claims));
        let told = "1970-01-01T00:20:00Z, in 3 min 20 s";
        for (access_token, expected) in [
            (
                jwt(r#"{"exp":940}"#),
                "1970-01-01T00:15:40Z, expired 1 min 00 s ago",
            ),
            (jwt(r#"{"exp":1e30}"#), "not told"),
            (jwt("{}"), told),
            (jwt("940"), told),
            ("not.a.jwt".into(), told),
        ] {
            let login = Login {
                access_token,
                expires_at: Some(1200),
                ..Login::default()
            };
            assert_eq!(Token::of_login(&login).expiry(1000), expected);
        }
    }
}
