//! One login, step by step.

use std::sync::Arc;

use itertools::Itertools;
use tokio::sync::mpsc;
use url::Url;

use super::callback::Callback;
use super::discovery::{self, Discovered};
use super::dpop::{self, Prover};
use super::issuer::Issuer;
use super::reply::{self, Refusal};
use super::{LoginEvent, Report, Step, client, random};
use crate::store::credentials::Login;
use crate::transport::{Challenge, ExactUrl, Fault, Http, LoginOptions, address};

const OFFLINE_ACCESS: &str = "offline_access";
const PKCE_METHODS: &str = "code_challenge_methods_supported";

#[derive(Clone)]
pub(super) struct Flow {
    pub http: Http,
    pub options: LoginOptions,
    pub issuer: Issuer,
    resource: String,
    /// The scopes that the server names.
    server_scopes: Vec<String>,
    /// The server has a token of ours, but wants more scopes.
    is_step_up: bool,
    wants_dpop: bool,
    /// The step that the issuer's token ends.
    last_step: Step,
    pub report: Arc<Report>,
}

impl Flow {
    pub async fn discover(
        http: &Http,
        challenge: &Challenge,
        report: Arc<Report>,
    ) -> Result<Self, Fault> {
        let Discovered {
            issuer,
            resource,
            scopes,
            requires_dpop,
        } = discovery::discover(http, challenge)
            .await
            .map_err(|why| failed(&*report, Step::Discover, why))?;
        let source = if issuer.is_published {
            &issuer.name
        } else {
            "no metadata, so the default paths"
        };
        report(LoginEvent::Done(Step::Discover, source.into()));
        Ok(Self {
            http: http.clone(),
            options: http.remote.login.clone(),
            issuer,
            resource,
            server_scopes: scopes,
            is_step_up: challenge.lacks_scope(),
            wants_dpop: requires_dpop || http.remote.login.dpop,
            last_step: Step::Token,
            report,
        })
    }

    /// The login that a person takes first, where a company manages who gets in.
    pub fn at_identity_provider(&self, issuer: Issuer, options: LoginOptions) -> Self {
        Self {
            options,
            issuer,
            resource: String::new(),
            server_scopes: Vec::new(),
            is_step_up: false,
            wants_dpop: false,
            last_step: Step::Authorize,
            ..self.clone()
        }
    }

    fn earlier<'l>(&self, logins: &'l [Login]) -> Option<&'l Login> {
        logins.iter().find(|login| login.issuer == self.issuer.name)
    }

    /// None if the issuer has no refresh token of ours, or refuses it.
    pub async fn refresh(&self, logins: &[Login]) -> Result<Option<Login>, Fault> {
        let Some(login) = self.earlier(logins) else {
            return Ok(None);
        };
        let Some(token) = &login.refresh_token else {
            return Ok(None);
        };
        let mut grant = vec![("grant_type", "refresh_token"), ("refresh_token", token)];
        let mut refreshed = self.get_token(login.clone(), &grant, "refreshed").await;
        // Entra ID wants the scopes again, and other issuers refuse them.
        let scope = login.scope();
        if let (Err(refusal), Some(scope)) = (&refreshed, &scope)
            && (refusal.code == "invalid_request" || refusal.is_of_scopes())
        {
            grant.push(("scope", scope));
            refreshed = self.get_token(login.clone(), &grant, "refreshed").await;
        }
        match refreshed {
            Ok(login) => Ok(Some(login)),
            // The issuer may only be down, which is no reason to give up the login.
            Err(refusal) if refusal.is_outage => Err(self.failed(
                Step::Token,
                format!("{refusal}\nthe issuer may be down; try again, or run mcp-tui login"),
            )),
            Err(refusal) => {
                let warning = format!("the token was not refreshed: {refusal}");
                self.http.sink.warn(warning).await;
                Ok(None)
            }
        }
    }

    /// The scopes to ask for: the user's, or else those that the server names. A step-up asks for
    /// both, and for those of the earlier login.
    pub fn scopes(&self, logins: &[Login]) -> Vec<String> {
        let mut scopes = self.options.scopes.clone();
        if self.is_step_up
            && let Some(earlier) = self.earlier(logins)
        {
            scopes.extend_from_slice(&earlier.scopes);
        }
        if self.is_step_up || scopes.is_empty() {
            let mut named = self.server_scopes.clone();
            if self.options.client_credentials || self.options.assertion.is_some() {
                named.retain(|scope| scope != OFFLINE_ACCESS);
            } else if !named.is_empty()
                && self.issuer.lists("scopes_supported", OFFLINE_ACCESS) == Some(true)
            {
                named.push(OFFLINE_ACCESS.into());
            }
            scopes.extend(named);
        }
        scopes.into_iter().unique().collect()
    }

    /// Logs in anew.
    pub async fn log_in(&self, logins: &[Login], assumes_pkce: bool) -> Result<Login, Fault> {
        self.check_client_belongs_here(logins)
            .map_err(|why| self.failed(Step::Identify, why))?;
        let mut login = Login {
            issuer: self.issuer.name.clone(),
            scopes: self.scopes(logins),
            ..Login::default()
        };
        if self.wants_dpop {
            let key = self
                .issuer
                .require(dpop::ALGORITHMS, dpop::ALGORITHM)
                .and_then(|()| dpop::new_key());
            login.proof_key = Some(key.map_err(|why| self.failed(Step::Identify, why))?);
        }
        if let Some(assertion) = &self.options.assertion {
            return self.log_in_by(assertion, login, assumes_pkce).await;
        }
        if self.options.client_credentials {
            return self.log_in_as_client(login).await;
        }
        // An issuer may forget its clients, as one in development does, so one that we registered
        // serves again only in a step-up.
        let earlier = self.earlier(logins);
        let earlier = earlier.filter(|login| self.is_step_up || login.preregistered);
        self.log_in_by_browser(login, earlier, assumes_pkce).await
    }

    pub async fn log_in_by_browser(
        &self,
        mut login: Login,
        earlier: Option<&Login>,
        assumes_pkce: bool,
    ) -> Result<Login, Fault> {
        // Before registering, so that a refusal leaves no client behind.
        self.check_code_flow(assumes_pkce)
            .map_err(|why| self.failed(Step::Authorize, why))?;
        let callback = self
            .identify(&mut login, earlier)
            .await
            .map_err(|why| self.failed(Step::Identify, why))?;
        let verifier = random::word().map_err(|why| self.failed(Step::Authorize, why))?;
        let code = self
            .authorize(&login, callback, &random::digest_of(&verifier))
            .await
            .map_err(|refusal| self.refused(Step::Authorize, &refusal, &login))?;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &verifier),
            ("redirect_uri", &login.redirect_uri),
        ];
        self.get_token(login.clone(), &grant, "granted")
            .await
            .map_err(|refusal| self.refused(self.last_step, &refusal, &login))
    }

    /// Logs in as the client itself, with a secret or a signed JWT and no person.
    async fn log_in_as_client(&self, mut login: Login) -> Result<Login, Fault> {
        login.client_id = self.options.client_id.clone().unwrap_or_default();
        login.preregistered = true;
        let scope = login.scope();
        let mut grant = vec![("grant_type", "client_credentials")];
        if let Some(scope) = &scope {
            grant.push(("scope", scope));
        }
        self.get_token(login.clone(), &grant, "granted to the client")
            .await
            .map_err(|refusal| self.refused(Step::Token, &refusal, &login))
    }

    /// Keeps the user's client, and its secret, from an issuer that it was not made for.
    fn check_client_belongs_here(&self, logins: &[Login]) -> Result<(), String> {
        let is_ours = |login: &&Login| {
            login.preregistered && Some(&login.client_id) == self.options.client_id.as_ref()
        };
        match logins.iter().find(is_ours) {
            Some(other) if self.earlier(logins).is_none() => Err(format!(
                "the client id belongs to {}, but the server now names {}; \
                 if that is right, run mcp-tui logout",
                other.issuer, self.issuer.name
            )),
            _ => Ok(()),
        }
    }

    fn check_code_flow(&self, assumes_pkce: bool) -> Result<(), String> {
        self.issuer.require("response_types_supported", "code")?;
        self.issuer.require(PKCE_METHODS, "S256")?;
        let is_silent = self.issuer.lists(PKCE_METHODS, "S256").is_none();
        if self.issuer.is_published && is_silent && !assumes_pkce {
            (self.report)(LoginEvent::PkceUnadvertised);
            return Err(format!(
                "the issuer's metadata lacks {PKCE_METHODS}, so it may not check PKCE\n\
                 if it does, as Entra ID and Cognito do, --assume-pkce goes on with S256"
            ));
        }
        Ok(())
    }

    /// Settles the client and the callback of `login`.
    async fn identify(
        &self,
        login: &mut Login,
        earlier: Option<&Login>,
    ) -> Result<Callback, String> {
        // A registration names its callback, so it serves again only if that port is free.
        let former = earlier.and_then(|earlier| earlier.redirect_uri.parse::<ExactUrl>().ok());
        let callback = match (&self.options.callback_url, former) {
            (Some(url), _) => Callback::at(url).await?,
            (None, Some(url)) if let Ok(callback) = Callback::at(&url).await => callback,
            _ => Callback::on_free_port().await?,
        };
        login.redirect_uri.clone_from(&callback.address);
        let how = if let Some(id) = &self.options.client_id {
            login.client_id.clone_from(id);
            login.client_secret.clone_from(&self.options.client_secret);
            login.preregistered = true;
            "your client id"
        } else if let Some(url) = &self.options.client_metadata_url
            && self
                .issuer
                .advertises("client_id_metadata_document_supported")
        {
            login.client_id.clone_from(url);
            "metadata document"
        } else if let Some(earlier) = earlier
            && earlier.redirect_uri == login.redirect_uri
        {
            *login = Login {
                scopes: login.scopes.clone(),
                refresh_token: None,
                proof_key: login.proof_key.clone(),
                ..earlier.clone()
            };
            "registered before"
        } else {
            self.register(login).await?;
            "registered now"
        };
        let client = format!("{} ({how})", login.client_id);
        (self.report)(LoginEvent::Done(Step::Identify, client));
        Ok(callback)
    }

    async fn register(&self, login: &mut Login) -> Result<(), String> {
        let or_key = if self.issuer.is_published {
            ""
        } else {
            "; if it wants an API key instead, pass that with --header"
        };
        let mut registered = client::register(&self.http, &self.issuer, login).await;
        // Keycloak lets a client ask for scopes that it may not register for.
        if registered.as_ref().is_err_and(Refusal::is_of_scopes) {
            let scopes = std::mem::take(&mut login.scopes);
            registered = client::register(&self.http, &self.issuer, login).await;
            login.scopes = scopes;
        }
        // Firewalls take a URL with an IP address in it for an attack.
        if self.options.callback_url.is_none()
            && registered
                .as_ref()
                .is_err_and(|refusal| refusal.is_of_callback)
        {
            login.redirect_uri = login.redirect_uri.replacen("127.0.0.1", "localhost", 1);
            registered = client::register(&self.http, &self.issuer, login).await;
        }
        registered.map_err(|refusal| {
            format!(
                "no client could be registered: {refusal}\nregister one with the issuer, \
                 then pass --client-id, --client-secret and --callback-url{or_key}"
            )
        })
    }

    /// Sends the person to the issuer, and returns the code that comes back.
    async fn authorize(
        &self,
        login: &Login,
        callback: Callback,
        challenge: &str,
    ) -> Result<String, Refusal> {
        let state = random::word()?;
        let url = self.authorization_url(login, &state, challenge)?;
        let (paste, arrived) = mpsc::channel(4);
        (self.report)(LoginEvent::Visit {
            url,
            paste: paste.clone(),
        });
        let redirect = callback
            .receive(&state, paste, arrived)
            .await
            .ok_or("the login was given up")?;
        // An answer from the wrong issuer is neither redeemed nor quoted.
        self.issuer
            .check_iss(parameter(&redirect, "iss").as_deref())?;
        if let Some(error) = parameter(&redirect, "error") {
            let description = parameter(&redirect, "error_description").unwrap_or_default();
            return Err(Refusal::of_redirect(error, &description));
        }
        let code = parameter(&redirect, "code").ok_or("the answer has no code")?;
        (self.report)(LoginEvent::Done(Step::Authorize, login.scopes.join(" ")));
        Ok(code)
    }

    fn authorization_url(
        &self,
        login: &Login,
        state: &str,
        challenge: &str,
    ) -> Result<Url, String> {
        let mut url = self.issuer.endpoint("authorization")?;
        if !address::is_secure(&url) {
            return Err(format!("{url} is not https, so it is not opened"));
        }
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &login.client_id),
            ("state", state),
            ("code_challenge", challenge),
            ("code_challenge_method", "S256"),
            ("redirect_uri", &login.redirect_uri),
        ]);
        url.query_pairs_mut()
            .extend_pairs(self.resource_parameter())
            .extend_pairs(&self.options.parameters);
        if let Some(scope) = login.scope() {
            url.query_pairs_mut().append_pair("scope", &scope);
        }
        if let Some(key) = &login.proof_key {
            url.query_pairs_mut()
                .append_pair("dpop_jkt", &Prover::new(key)?.thumbprint()?);
        }
        Ok(url)
    }

    pub async fn get_token(
        &self,
        mut login: Login,
        grant: &[(&str, &str)],
        how: &str,
    ) -> Result<Login, Refusal> {
        let mut form = grant.to_vec();
        form.extend(self.resource_parameter());
        let reply = client::ask(&self.http, &self.issuer, "token", &mut login, &form).await?;
        reply::take_tokens(reply.view(), &mut login)?;
        let binding = match (&login.proof_key, login.is_bound) {
            (None, _) => "",
            (Some(_), true) => ", and bound to a key by DPoP",
            (Some(_), false) => ", but as a bearer token, though DPoP was asked for",
        };
        (self.report)(LoginEvent::Done(self.last_step, format!("{how}{binding}")));
        Ok(login)
    }

    /// The server's own name for itself, unless the user has given another or none.
    pub fn resource_parameter(&self) -> Option<(&str, &str)> {
        match self.options.resource.as_deref() {
            Some("") => None,
            chosen => Some(("resource", chosen.unwrap_or(&self.resource))),
        }
    }

    /// The fault for a refusal, with the option that may help.
    fn refused(&self, step: Step, refusal: &Refusal, login: &Login) -> Fault {
        let advice = match (login.scope(), &*refusal.code) {
            (_, "invalid_target") => {
                "\n--resource URI names another resource, and --resource '' leaves it out".into()
            }
            (Some(scope), _) if refusal.is_of_scopes() => {
                format!("\nthe scopes asked for were {scope}; --scope names others")
            }
            (None, code) if refusal.is_of_scopes() || code == "invalid_grant" => {
                "\nno scope was asked for, since the server names none; --scope names some".into()
            }
            _ => String::new(),
        };
        self.failed(step, format!("{refusal}{advice}"))
    }

    pub fn failed(&self, step: Step, why: String) -> Fault {
        failed(&*self.report, step, why)
    }
}

fn failed(report: &Report, step: Step, why: String) -> Fault {
    let fault = Fault::Unauthorized(format!("the login could not {step}: {why}"));
    report(LoginEvent::Failed(step, why));
    fault
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs()
        .find(|(given, _)| given == name)
        .map(|(_, value)| value.into_owned())
}
