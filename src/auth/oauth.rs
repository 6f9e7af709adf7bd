//! Holding a server's token, and getting a new one when it is refused.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use http::HeaderMap;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::assertion::identity;
use super::dpop::Prover;
use super::flow::Flow;
use super::{LoginEvent, Report, Token, challenge, credentials, discovery, logout, token};
use crate::json::Json;
use crate::store::credentials::{Credentials, Login};
use crate::store::{FileError, Folders};
use crate::traffic::Secrets;
use crate::transport::{Authorizer, Challenge, Fault, Http, LoginOptions, Remote, Request};
use crate::{runtime, text};

pub struct OAuth {
    credentials: Credentials,
    options: LoginOptions,
    secrets: Secrets,
    /// Whether there is a person, or a browser command, to log in with.
    attended: bool,
    assumes_pkce: AtomicBool,
    report: Arc<Report>,
    /// Locked for a whole login, so that requests side by side share one.
    state: Mutex<State>,
    /// Only a token that is bound to a key has it.
    prover: parking_lot::Mutex<Option<Prover>>,
}

struct State {
    loaded: bool,
    token: Option<String>,
    can_refresh: bool,
    /// The stored token must not be used: the user asked to log in anew.
    fresh: bool,
    /// The scopes that were asked for, if there has been a login in this run.
    asked: Option<Vec<String>>,
}

impl OAuth {
    pub fn new(
        folders: Folders,
        remote: &Remote,
        secrets: Secrets,
        attended: bool,
        fresh: bool,
        report: impl Fn(LoginEvent) + Send + Sync + 'static,
    ) -> Self {
        let state = Mutex::new(State {
            loaded: fresh,
            token: None,
            can_refresh: false,
            fresh,
            asked: None,
        });
        Self {
            credentials: credentials(folders, remote),
            options: remote.login.clone(),
            secrets,
            attended,
            assumes_pkce: remote.login.assume_pkce.into(),
            report: Arc::new(report),
            state,
            prover: None.into(),
        }
    }

    /// Lets later logins go on with an issuer that does not advertise PKCE.
    pub fn assume_pkce(&self) {
        self.assumes_pkce.store(true, Relaxed);
    }

    /// Logs in anew with no challenge. False if the server publishes no metadata to do that by.
    pub async fn log_in_unasked(&self, http: &Http) -> Result<bool, Fault> {
        if !discovery::publishes_metadata(http).await {
            return Ok(false);
        }
        let mut state = self.state.lock().await;
        let challenge = Challenge {
            header: Some("Bearer".into()),
            ..Challenge::default()
        };
        let flow = Flow::discover(http, &challenge, self.report.clone()).await?;
        let login = self
            .log_in(&flow, &self.logins().await?, &challenge)
            .await?;
        self.hold(&mut state, Some(login))?;
        state.fresh = false;
        Ok(true)
    }

    /// Forgets the server's logins, and gives them back for [`Self::revoke`].
    pub async fn forget(&self) -> Result<Vec<Login>, Fault> {
        let mut state = self.state.lock().await;
        // A copy that is refreshing would store its login again.
        let _turn = in_store(&self.credentials, Credentials::take_turn).await?;
        let logins = self.logins().await?;
        in_store(&self.credentials, Credentials::clear).await?;
        state.asked = None;
        self.hold(&mut state, None)?;
        Ok(logins)
    }

    /// Revokes logins at their issuers, and gives a warning for each that is not revoked.
    pub async fn revoke(http: &Http, logins: Vec<Login>) -> Vec<String> {
        let revoking = logins.into_iter().map(|login| logout::revoke(http, login));
        let outcomes = futures_util::future::join_all(revoking).await;
        outcomes.into_iter().filter_map(Result::err).collect()
    }

    async fn logins(&self) -> Result<Vec<Login>, Fault> {
        let logins = in_store(&self.credentials, Credentials::load).await?;
        let material = logins.iter().flat_map(|login| {
            login
                .refresh_token
                .iter()
                .chain(&login.client_secret)
                .chain(&login.proof_key)
                .chain([&login.access_token])
        });
        for secret in material {
            self.secrets.add(secret);
        }
        Ok(logins)
    }

    /// Whether a stored login is the one that the options ask for. Another identity would give
    /// other answers.
    fn suits(&self, login: &Login) -> bool {
        let LoginOptions {
            client_id,
            scopes,
            client_credentials,
            dpop,
            assertion,
            ..
        } = &self.options;
        client_id.as_ref().is_none_or(|id| *id == login.client_id)
            && self
                .secret_digest()
                .is_none_or(|digest| Some(digest) == login.secret_digest)
            && (scopes.is_empty()
                || BTreeSet::from_iter(scopes) == BTreeSet::from_iter(&login.named_scopes))
            && (!client_credentials || login.is_of_client())
            && (!dpop || login.proof_key.is_some())
            && assertion.as_ref().is_none_or(|given| {
                identity(given).is_ok_and(|identity| Some(identity) == login.asserted)
            })
    }

    fn secret_digest(&self) -> Option<String> {
        let (id, secret) = self
            .options
            .client_id
            .as_ref()
            .zip(self.options.client_secret.as_ref())?;
        Some(format!(
            "{:x}",
            Sha256::digest(format!("{} {id} {secret}", self.credentials.server))
        ))
    }

    /// What to do about a challenge that nobody is here to meet.
    fn advice(&self, challenge: &Challenge, latest: Option<&Login>) -> Fault {
        let mut command = format!(
            "mcp-tui login --url {}",
            text::shell_line([&self.credentials.server])
        );
        let mut need = "a login".to_owned();
        if challenge.lacks_scope() {
            need = missing_scope(challenge);
            let mut scopes = BTreeSet::from_iter(challenge::scopes(challenge));
            scopes.extend(latest.iter().flat_map(|login| login.scopes.clone()));
            for scope in scopes {
                command += &format!(" --scope {}", text::shell_line([scope]));
            }
        }
        if self.options != LoginOptions::default() {
            command += ", with the same OAuth options";
        }
        Fault::Unauthorized(match challenge.header {
            Some(_) => format!("the server needs {need}\nrun: {command}"),
            None => format!(
                "{}\npass a key with --header or, if it takes OAuth, run: {command}",
                challenge.refusal
            ),
        })
    }

    /// Makes this login's token the one that is sent.
    fn hold(&self, state: &mut State, login: Option<Login>) -> Result<(), Fault> {
        let bound = login.as_ref().filter(|login| login.is_bound);
        let key = bound.and_then(|login| login.proof_key.as_deref());
        *self.prover.lock() = key.map(Prover::new).transpose().map_err(Fault::Local)?;
        (self.report)(LoginEvent::Token(login.as_ref().map(Token::of_login)));
        state.can_refresh = login
            .as_ref()
            .is_some_and(|login| login.refresh_token.is_some());
        state.token = login.map(|login| login.access_token);
        Ok(())
    }

    async fn renew(
        &self,
        http: &Http,
        challenge: &Challenge,
        state: &mut State,
    ) -> Result<Login, Fault> {
        // A refresh token may work only once, so running copies take turns, and look first whether
        // another has been.
        let turn = in_store(&self.credentials, Credentials::take_turn).await?;
        let logins = self.logins().await?;
        let latest = logins
            .first()
            .filter(|login| !state.fresh && self.suits(login));
        if let Some(newer) =
            latest.filter(|login| Some(&login.access_token) != challenge.token.as_ref())
        {
            return Ok(newer.clone());
        }
        let lacks_scope = challenge.lacks_scope();
        let may_refresh = !lacks_scope && latest.is_some_and(|login| login.refresh_token.is_some());
        let needs_person = !self.attended && self.options.needs_person();
        let was_asserted = latest.is_some_and(|login| login.asserted.is_some());
        if needs_person && !may_refresh && !was_asserted {
            return Err(self.advice(challenge, latest));
        }
        let flow = Flow::discover(http, challenge, self.report.clone()).await?;
        if !may_refresh {
            drop(turn);
        } else if let Some(login) = self.refresh(&flow, &logins, turn).await? {
            return Ok(login);
        }
        if self.options.assertion.is_none()
            && let Some(identity) = latest.and_then(|login| login.asserted.as_ref())
        {
            return Err(Fault::Unauthorized(format!(
                "the stored login was made for {identity}, and is no longer enough\ngive its --idp or --workload-jwt again, or run mcp-tui login to log in directly"
            )));
        }
        if needs_person {
            return Err(self.advice(challenge, latest));
        }
        let scopes = flow.scopes(&logins);
        if lacks_scope
            && let Some((asked, latest)) = state.asked.as_ref().zip(latest)
            && scopes
                .iter()
                .all(|scope| asked.contains(scope) || latest.scopes.contains(scope))
        {
            return Err(never_granted(challenge, latest));
        }
        let login = self.log_in(&flow, &logins, challenge).await?;
        state.asked = Some(scopes);
        Ok(login)
    }

    /// The issuer may void the old refresh token as it answers, so the new one is stored even if
    /// the request that wanted it is given up.
    async fn refresh(
        &self,
        flow: &Flow,
        logins: &[Login],
        turn: File,
    ) -> Result<Option<Login>, Fault> {
        let (flow, logins) = (flow.clone(), logins.to_vec());
        let credentials = self.credentials.clone();
        let refreshing = runtime::see_through(async move {
            let _turn = turn;
            match flow.refresh(&logins).await? {
                Some(login) => keep(&credentials, login).await.map(Some),
                None => Ok(None),
            }
        });
        refreshing.await.map_err(|_| Fault::Closed)?
    }

    async fn log_in(
        &self,
        flow: &Flow,
        logins: &[Login],
        challenge: &Challenge,
    ) -> Result<Login, Fault> {
        let login = flow.log_in(logins, self.assumes_pkce.load(Relaxed)).await;
        let login = login.map_err(|fault| match challenge.header {
            Some(_) => fault,
            // The server never said that it takes OAuth, so its own words may tell more.
            None => Fault::Unauthorized(format!("{}\n{fault}", challenge.refusal)),
        })?;
        let login = Login {
            named_scopes: self.options.scopes.clone(),
            secret_digest: self.secret_digest(),
            ..login
        };
        keep(&self.credentials, login).await
    }
}

/// Runs work on the store off the runtime, since a keyring or a lock can block.
async fn in_store<T: Send + 'static>(
    credentials: &Credentials,
    work: impl FnOnce(&Credentials) -> Result<T, FileError> + Send + 'static,
) -> Result<T, Fault> {
    let credentials = credentials.clone();
    let done = tokio::task::spawn_blocking(move || work(&credentials))
        .await
        .map_err(|_| Fault::Closed)?;
    done.map_err(|error| Fault::Local(error.to_string()))
}

async fn keep(credentials: &Credentials, login: Login) -> Result<Login, Fault> {
    in_store(credentials, move |credentials| {
        credentials.save(&login).map(|()| login)
    })
    .await
}

fn missing_scope(challenge: &Challenge) -> String {
    match &challenge::scopes(challenge)[..] {
        [] => "a scope that it does not name".into(),
        [scope] => format!("the scope {scope}"),
        scopes => format!("the scopes {}", scopes.join(" ")),
    }
}

/// Why the person is not sent to ask for the same scopes again.
fn never_granted(challenge: &Challenge, latest: &Login) -> Fault {
    Fault::Unauthorized(format!(
        "the server needs {}, and logging in has not helped; the issuer granted {}\n\
         check what the account and the client are allowed, then log out and in again",
        missing_scope(challenge),
        latest.scope().unwrap_or_else(|| "none".into())
    ))
}

fn new_token_refused(http: &Http, challenge: &Challenge, token: &str) -> Fault {
    let mut message = format!(
        "the server refuses the token that its issuer has just given\n{}",
        challenge.refusal
    );
    if let Some(reason) = challenge::parameter(challenge, "error_description") {
        message += &format!(" ({reason})");
    }
    match token::claims(token) {
        Some(claims) => {
            let audience = claims
                .get("aud")
                .present()
                .map_or("missing".into(), Json::text);
            let server = http.remote.login_name();
            message +=
                &format!("\nthe token's aud is {audience}; check that it stands for {server}");
        }
        None => message += "\ncheck that the server takes this issuer's tokens",
    }
    Fault::Unauthorized(message)
}

#[async_trait]
impl Authorizer for OAuth {
    fn is_logging_in(&self) -> bool {
        self.state.try_lock().is_err()
    }

    fn present(&self, request: Request, token: &str) -> Result<Request, Fault> {
        let prover = self.prover.lock();
        let scheme = if prover.is_some() { "DPoP" } else { "Bearer" };
        let request = request.with([("authorization", &*format!("{scheme} {token}"))])?;
        match &*prover {
            Some(prover) => prover.prove(request, Some(token)).map_err(Fault::Local),
            None => Ok(request),
        }
    }

    fn take_nonce(&self, response: &HeaderMap) {
        if let Some(prover) = &mut *self.prover.lock() {
            prover.take_nonce(response);
        }
    }

    async fn token(&self) -> Result<Option<String>, Fault> {
        let mut state = self.state.lock().await;
        if !state.loaded {
            let latest = self.logins().await?.into_iter().next();
            if latest.as_ref().is_some_and(|login| self.suits(login)) {
                self.hold(&mut state, latest)?;
            }
            state.loaded = true;
        }
        Ok(state.token.clone())
    }

    async fn authorize(&self, http: &Http, challenge: Challenge) -> Result<(), Fault> {
        let mut state = self.state.lock().await;
        if state.token == challenge.token {
            // A second renewal is worth trying, unless it takes the person through the login again.
            let renewals_due = if state.asked.is_some() && !state.can_refresh {
                1
            } else {
                2
            };
            if let Some(token) = &state.token
                && challenge.earlier_refusals >= renewals_due
                && !challenge.lacks_scope()
            {
                return Err(new_token_refused(http, &challenge, token));
            }
            let login = self.renew(http, &challenge, &mut state).await?;
            self.hold(&mut state, Some(login))?;
            state.fresh = false;
        }
        Ok(())
    }
}
