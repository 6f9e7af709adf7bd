//! The options that say how to log in.

use std::path::PathBuf;

use clap::Args;
use url::Url;

use crate::transport::{Assertion, ExactUrl, IdentityProvider, LoginOptions};

#[derive(Clone, Debug, Default, Args)]
pub(super) struct LoginArgs {
    /// A client that you registered with the issuer
    #[arg(long, value_name = "ID", help_heading = "OAuth")]
    client_id: Option<String>,
    /// That client's secret
    #[arg(
        long,
        value_name = "SECRET",
        env = "MCP_TUI_CLIENT_SECRET",
        hide_env_values = true,
        help_heading = "OAuth"
    )]
    client_secret: Option<String>,
    /// The URL of a client ID metadata document
    #[arg(long, value_name = "URL", help_heading = "OAuth")]
    client_metadata_url: Option<Url>,
    /// The exact callback, instead of a free port on 127.0.0.1
    #[arg(long, value_name = "URL", help_heading = "OAuth")]
    callback_url: Option<ExactUrl>,
    /// Ask for these scopes instead of those that the server names
    #[arg(long, help_heading = "OAuth")]
    scope: Vec<String>,
    /// Ask for a token for this resource instead of the server's URL; '' for none
    #[arg(long, value_name = "URI", help_heading = "OAuth")]
    resource: Option<String>,
    /// Add a parameter to the login page, such as access_type=offline
    #[arg(long, value_name = "KEY=VALUE", value_parser = login_parameter, help_heading = "OAuth")]
    login_param: Vec<(String, String)>,
    /// Log in with PKCE though the issuer does not advertise it
    #[arg(long, help_heading = "OAuth")]
    assume_pkce: bool,
    /// Log in as the client itself, with its secret and no browser
    #[arg(long, requires = "client_id", help_heading = "OAuth")]
    client_credentials: bool,
    /// Log in as the client itself, with a JWT signed by this PEM key
    #[arg(
        long,
        value_name = "FILE",
        requires = "client_id",
        help_heading = "OAuth"
    )]
    signing_key: Option<PathBuf>,
    /// The algorithm of that key [default: RS256]
    #[arg(long, value_name = "ALG", help_heading = "OAuth")]
    #[arg(value_parser = ["RS256", "RS384", "RS512", "ES256", "ES384"])]
    signing_algorithm: Option<String>,
    /// Have the token bound to a key by DPoP, even if the server does not require that
    #[arg(long, help_heading = "OAuth")]
    dpop: bool,
    /// Log in as a workload, with the JWT that its platform keeps in this file
    #[arg(long, value_name = "FILE", help_heading = "OAuth")]
    #[arg(conflicts_with_all = ["idp", "client_credentials"])]
    workload_jwt: Option<PathBuf>,
    /// Log in through your company's identity provider, which has this issuer URL
    #[arg(long, value_name = "URL", help_heading = "OAuth")]
    #[arg(requires_all = ["idp_client_id", "client_id"], conflicts_with = "client_credentials")]
    idp: Option<ExactUrl>,
    /// The client that you registered with the identity provider
    #[arg(long, value_name = "ID", requires = "idp", help_heading = "OAuth")]
    idp_client_id: Option<String>,
    /// That client's secret
    #[arg(long, value_name = "SECRET", help_heading = "OAuth")]
    #[arg(env = "MCP_TUI_IDP_CLIENT_SECRET", hide_env_values = true)]
    idp_client_secret: Option<String>,
    /// A file with your ID token from the identity provider, in place of the browser
    #[arg(long, value_name = "FILE", requires = "idp", help_heading = "OAuth")]
    idp_token: Option<PathBuf>,
}

impl LoginArgs {
    pub fn adjust(&self, login: &mut LoginOptions) {
        login.client_id = self.client_id.clone().or(login.client_id.take());
        login.client_secret = self.client_secret.clone().or(login.client_secret.take());
        login.client_metadata_url = self.client_metadata_url.as_ref().map(Url::to_string);
        login.callback_url = self.callback_url.clone().or(login.callback_url.take());
        if !self.scope.is_empty() {
            login.scopes = self
                .scope
                .iter()
                .flat_map(|scopes| scopes.split_whitespace())
                .map(str::to_owned)
                .collect();
        }
        login.client_credentials |= self.client_credentials || self.signing_key.is_some();
        login.resource = self.resource.clone().or(login.resource.take());
        login.parameters.extend_from_slice(&self.login_param);
        login.assume_pkce |= self.assume_pkce;
        login.dpop |= self.dpop;
        login.assertion = self.assertion();
        login.signing_key = self
            .signing_key
            .clone()
            .map(|key| (key, self.signing_algorithm.clone().unwrap_or_default()));
    }

    /// A client's secret alone does not count, since the environment may give it to every command.
    pub fn is_given(&self) -> bool {
        let mut login = LoginOptions::default();
        self.adjust(&mut login);
        login.client_secret = None;
        login != LoginOptions::default()
    }

    fn assertion(&self) -> Option<Assertion> {
        let Some((issuer, client_id)) = self.idp.as_ref().zip(self.idp_client_id.clone()) else {
            return self.workload_jwt.clone().map(Assertion::Workload);
        };
        Some(Assertion::Enterprise(IdentityProvider {
            issuer: issuer.text.clone(),
            client_id,
            client_secret: self.idp_client_secret.clone(),
            id_token: self.idp_token.clone(),
        }))
    }
}

fn login_parameter(pair: &str) -> Result<(String, String), String> {
    let (name, value) = pair.split_once('=').ok_or("expected KEY=VALUE")?;
    match name {
        "client_id"
        | "code_challenge"
        | "code_challenge_method"
        | "dpop_jkt"
        | "redirect_uri"
        | "resource"
        | "response_type"
        | "scope"
        | "state" => Err(format!("the login itself sets {name}")),
        _ => Ok((name.to_owned(), value.to_owned())),
    }
}
