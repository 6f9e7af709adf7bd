//! Logins by a JWT that someone else has issued: a workload's own, or the grant of a company's
//! identity provider.

use std::path::Path;

use super::flow::Flow;
use super::{LoginEvent, Step, client, discovery, reply, token};
use crate::store::credentials::Login;
use crate::transport::{Assertion, Fault, IdentityProvider, LoginOptions};
use crate::{store, text};

const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ID_TOKEN: &str = "urn:ietf:params:oauth:token-type:id_token";
const ID_JAG: &str = "urn:ietf:params:oauth:token-type:id-jag";

/// Whom an assertion speaks for, so that one identity's login never serves another.
pub(super) fn identity(assertion: &Assertion) -> Result<String, String> {
    match assertion {
        Assertion::Workload(file)
        | Assertion::Enterprise(IdentityProvider {
            id_token: Some(file),
            ..
        }) => Ok(read_jwt(file)?.1),
        Assertion::Enterprise(provider) => Ok(format!("a person at {}", provider.issuer)),
    }
}

/// The JWT in a file, and whom it speaks for. It is read for each login, since platforms replace it.
fn read_jwt(path: &Path) -> Result<(String, String), String> {
    let file = text::path(path);
    if path.exists() && !path.is_file() {
        return Err(format!(
            "{file} must be a plain file, since it is read for each login"
        ));
    }
    let content = store::read(path).map_err(|error| error.to_string())?;
    let jwt = content.trim();
    let claims = token::claims(jwt).ok_or_else(|| format!("{file} does not hold a JWT alone"))?;
    let [subject, issuer] = claims.view().pick(["sub", "iss"]);
    Ok((
        jwt.to_owned(),
        format!("{} at {}", subject.text(), issuer.text()),
    ))
}

impl Flow {
    pub(super) async fn log_in_by(
        &self,
        assertion: &Assertion,
        mut login: Login,
        assumes_pkce: bool,
    ) -> Result<Login, Fault> {
        let identity = identity(assertion).map_err(|why| self.failed(Step::Identify, why))?;
        login.client_id = self.options.client_id.clone().unwrap_or_default();
        login.preregistered = true;
        login.asserted = Some(identity.clone());
        (self.report)(LoginEvent::Done(Step::Identify, identity));
        let jwt = match assertion {
            Assertion::Workload(file) => {
                read_jwt(file)
                    .map_err(|why| self.failed(Step::Identify, why))?
                    .0
            }
            Assertion::Enterprise(provider) => {
                self.grant_of(provider, &login, assumes_pkce).await?
            }
        };
        let scope = login.scope();
        let mut grant = vec![("grant_type", JWT_BEARER), ("assertion", &jwt)];
        grant.extend(scope.as_deref().map(|scope| ("scope", scope)));
        self.get_token(login, &grant, "granted for the JWT")
            .await
            .map_err(|refusal| self.failed(Step::Token, refusal.to_string()))
    }

    /// Trades the person's ID token for a grant that is made out to the server's issuer.
    async fn grant_of(
        &self,
        provider: &IdentityProvider,
        login: &Login,
        assumes_pkce: bool,
    ) -> Result<String, Fault> {
        let failed = |why: String| self.failed(Step::Exchange, why);
        let options = LoginOptions {
            client_id: Some(provider.client_id.clone()),
            client_secret: provider.client_secret.clone(),
            callback_url: self.options.callback_url.clone(),
            parameters: self.options.parameters.clone(),
            resource: Some(String::new()),
            ..LoginOptions::default()
        };
        let issuer = discovery::named_issuer(&self.http, &provider.issuer)
            .await
            .map_err(failed)?;
        let at_provider = self.at_identity_provider(issuer, options);
        let mut person = Login {
            client_id: provider.client_id.clone(),
            client_secret: provider.client_secret.clone(),
            scopes: vec!["openid".into()],
            ..Login::default()
        };
        let id_token = match &provider.id_token {
            Some(file) => read_jwt(file).map_err(failed)?.0,
            None => {
                person = at_provider
                    .log_in_by_browser(person, None, assumes_pkce)
                    .await?;
                let id_token = person.id_token.take();
                id_token.ok_or_else(|| failed("the identity provider gave no ID token".into()))?
            }
        };
        let scope = login.scope();
        let mut form = vec![
            ("grant_type", TOKEN_EXCHANGE),
            ("requested_token_type", ID_JAG),
            ("audience", &self.issuer.name),
            ("subject_token", &id_token),
            ("subject_token_type", ID_TOKEN),
        ];
        form.extend(self.resource_parameter());
        form.extend(scope.as_deref().map(|scope| ("scope", scope)));
        let answer = client::ask(&self.http, &at_provider.issuer, "token", &mut person, &form)
            .await
            .map_err(|refusal| failed(refusal.to_string()))?;
        let [kind, grant] = answer.view().pick(["issued_token_type", "access_token"]);
        let (true, Some(grant)) = (kind.is(ID_JAG), reply::text(grant)) else {
            return Err(failed(format!(
                "the answer holds no token of the type {ID_JAG}"
            )));
        };
        (self.report)(LoginEvent::Done(Step::Exchange, provider.issuer.clone()));
        Ok(grant)
    }
}
