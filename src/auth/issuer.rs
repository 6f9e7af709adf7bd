//! An authorization server, as its metadata describes it.

use url::Url;

use crate::json::{Json, JsonBuf, object};

/// What the metadata of Entra ID's `common` and `organizations` has in place of a tenant.
const ANY_TENANT: &str = "{tenantid}";

#[derive(Clone)]
pub(super) struct Issuer {
    /// What its logins are stored under.
    pub name: String,
    metadata: JsonBuf,
    /// It published its metadata, as opposed to our guessing its endpoints.
    pub is_published: bool,
}

impl Issuer {
    /// The issuer that `metadata` describes, provided that it is the one `asked` for.
    pub fn published(asked: &str, metadata: JsonBuf) -> Result<Self, String> {
        let name = metadata.get("issuer").as_string();
        let name = name.ok_or("names no issuer")?;
        if !stands_for(without_root_slash(&name), without_root_slash(asked)) {
            return Err(format!(
                "names the issuer {name}, not {asked}, and RFC 8414 forbids using it"
            ));
        }
        Ok(Self {
            name: if name.contains(ANY_TENANT) {
                asked.to_owned()
            } else {
                name
            },
            metadata,
            is_published: true,
        })
    }

    /// The endpoints that 2025-03-26 gives a server without metadata.
    pub fn at_default_paths(server: &Url) -> Self {
        let origin = server.origin().ascii_serialization();
        let name = format!("{origin}/token");
        let metadata = object! {
            "authorization_endpoint" => format!("{origin}/authorize"),
            "token_endpoint" => name,
            "registration_endpoint" => format!("{origin}/register"),
        };
        Self {
            name,
            metadata,
            is_published: false,
        }
    }

    /// The address of an endpoint, such as `token`.
    pub fn endpoint(&self, kind: &str) -> Result<Url, String> {
        let key = format!("{kind}_endpoint");
        let written = self.metadata.get(&key).as_string();
        let written = written.ok_or_else(|| format!("the issuer has no {key}"))?;
        Url::parse(&written).map_err(|_| format!("the issuer's {key} is no URL: {written}"))
    }

    pub fn advertises(&self, feature: &str) -> bool {
        self.metadata.get(feature).is_true()
    }

    /// Whether a list in the metadata has `value`. None if there is no such list.
    pub fn lists(&self, key: &str, value: &str) -> Option<bool> {
        let list = self.metadata.get(key).present()?;
        Some(list.items().any(|item| item.is(value)))
    }

    /// Refuses a list in the metadata that lacks `value`.
    pub fn require(&self, key: &str, value: &str) -> Result<(), String> {
        if self.lists(key, value) == Some(false) {
            let list: Vec<_> = self.metadata.get(key).items().map(Json::text).collect();
            let list = list.join(", ");
            return Err(format!("the issuer's {key} is [{list}], without {value}"));
        }
        Ok(())
    }

    /// Refuses a redirect whose `iss` shows that it is another issuer's.
    pub fn check_iss(&self, given: Option<&str>) -> Result<(), String> {
        match (given, self.metadata.get("issuer").as_str()) {
            (Some(given), Some(expected)) if !stands_for(&expected, given) => Err(format!(
                "the answer names the issuer {given}, not {expected}"
            )),
            (None, _) if self.advertises("authorization_response_iss_parameter_supported") => {
                Err("the answer lacks the iss that its issuer promises".into())
            }
            _ => Ok(()),
        }
    }
}

/// Whether a published name is `other`, or is a pattern with a tenant in its path that fits it.
fn stands_for(published: &str, other: &str) -> bool {
    // The scheme, the gap between its slashes and the host come before the path.
    const BEFORE_PATH: usize = 3;
    let fits = |(index, (part, given)): (usize, (&str, &str))| {
        part == given || (part == ANY_TENANT && index >= BEFORE_PATH)
    };
    let parts = published.split('/');
    let given = other.split('/');
    parts.clone().count() == given.clone().count() && parts.zip(given).enumerate().all(fits)
}

/// URL libraries add a slash to a bare origin, so servers and issuers often disagree on it.
fn without_root_slash(name: &str) -> &str {
    match name.strip_suffix('/') {
        Some(origin) if origin.matches('/').count() == 2 => origin,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metadata_counts_only_for_the_issuer_that_was_asked() {
        for (published, asked, is_taken) in [
            ("https://a.test", "https://a.test/", true),
            ("https://a.test/", "https://a.test", true),
            (
                "https://a.test/{tenantid}/v2.0",
                "https://a.test/common/v2.0",
                true,
            ),
            (
                "https://a.test/{tenantid}/v2.0",
                "https://b.test/common/v2.0",
                false,
            ),
            (
                "https://a.test/{tenantid}",
                "https://a.test/common/v2.0",
                false,
            ),
            ("https://{tenantid}/v2.0", "https://a.test/v2.0", false),
            ("https://a.test/one", "https://a.test/two", false),
            ("https://a.test", "https://a.test/one", false),
        ] {
            let issuer = Issuer::published(asked, object! { "issuer" => published });
            assert_eq!(issuer.is_ok(), is_taken, "{published} for {asked}");
        }
    }
}
