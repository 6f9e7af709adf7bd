//! The steps by which Claude and ChatGPT come to a login page, taken with no login. Unlike our own
//! login it forgives nothing, since they do not.

use url::Url;

use super::challenge;
use super::discovery::{RESOURCE_PATH, Search, at_path, check_resource, specified_places};
use super::issuer::Issuer;
use crate::check::Rule;
use crate::json::{Json, JsonBuf};
use crate::text;
use crate::transport::{Challenge, Http, address};

const CLAUDE: &[&str] = &["Claude"];
const BOTH: &[&str] = &["Claude", "ChatGPT"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Step {
    #[strum(to_string = "challenge")]
    Challenge,
    #[strum(to_string = "resource metadata")]
    ResourceMetadata,
    #[strum(to_string = "resource")]
    Resource,
    #[strum(to_string = "issuer metadata")]
    IssuerMetadata,
    #[strum(to_string = "PKCE")]
    Pkce,
    #[strum(to_string = "client")]
    Client,
    #[strum(to_string = "token")]
    Token,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub step: Step,
    /// None if it was not tried.
    pub passed: Option<bool>,
    pub detail: String,
    /// The hosts that fail here.
    pub stops: &'static [&'static str],
    /// The rule that this step has put to the test, and whether it holds.
    pub rule: Option<(Rule, bool)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checklist(pub Vec<Checkpoint>);

impl Checklist {
    /// Follows the refusal that a request without a token got.
    pub async fn of_refusal(http: &Http, status: u16, header: Option<String>) -> Self {
        let mut list = Self::default();
        list.follow(http, status, header).await;
        for &step in &<Step as strum::VariantArray>::VARIANTS[list.0.len()..] {
            let detail = match step {
                Step::Token => "it takes a login; Claude waits 10 s for the token",
                _ => "an earlier step has failed",
            };
            list.0.push(Checkpoint {
                step,
                passed: None,
                detail: detail.into(),
                stops: &[],
                rule: None,
            });
        }
        list
    }

    /// A line for each step, and one for how far each host would get.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for point in &self.0 {
            let mark = match point.passed {
                Some(true) => '✓',
                Some(false) => '✗',
                None => '·',
            };
            lines.push(format!(
                "{mark} {:17}  {}",
                point.step,
                text::visible(&point.detail)
            ));
        }
        for host in BOTH {
            lines.push(
                match self.0.iter().find(|point| point.stops.contains(host)) {
                    Some(point) => format!("{host} would fail at: {}", point.step),
                    None => format!("{host} would reach the login page"),
                },
            );
        }
        lines
    }

    async fn follow(&mut self, http: &Http, status: u16, header: Option<String>) -> Option<()> {
        let mut server = http.remote.http_url();
        server.set_fragment(None);
        let pointer = self.read_challenge(status, header);
        let metadata = self.find_metadata(http, &server, pointer).await?;
        self.compare_resource(&server, metadata.view());
        let issuer = self.find_issuer(http, metadata.view()).await?;
        match issuer.lists("code_challenge_methods_supported", "S256") {
            Some(true) => self.pass(Step::Pkce, "S256 is listed", Rule::Pkce),
            _ => {
                let detail = "the issuer does not list S256 in code_challenge_methods_supported";
                self.fail(Step::Pkce, detail, BOTH, Rule::Pkce);
            }
        }
        self.pass(Step::Client, way_to_a_client(&issuer), None);
        Some(())
    }

    /// Gives the address of the metadata, if the challenge names one.
    fn read_challenge(&mut self, status: u16, header: Option<String>) -> Option<Url> {
        let said = header
            .clone()
            .unwrap_or("no WWW-Authenticate header".into());
        let challenge = Challenge {
            header,
            ..Challenge::default()
        };
        let pointer = challenge::parameter(&challenge, "resource_metadata");
        let pointer = pointer.and_then(|pointer| Url::parse(&pointer).ok());
        if status != 401 {
            let detail = format!("status {status}, and only a 401 begins a login");
            self.fail(Step::Challenge, detail, BOTH, None);
        } else if pointer.is_none() {
            let detail =
                format!("401 with {said}; add resource_metadata=\"URL\" to a Bearer challenge");
            self.fail(Step::Challenge, detail, CLAUDE, None);
        } else {
            self.pass(Step::Challenge, "401 names resource_metadata", None);
        }
        pointer
    }

    async fn find_metadata(
        &mut self,
        http: &Http,
        server: &Url,
        pointer: Option<Url>,
    ) -> Option<JsonBuf> {
        const STEP: Step = Step::ResourceMetadata;
        // A server that names none may take a key, and then it breaks no rule.
        let rule = pointer.as_ref().map(|_| Rule::ResourceMetadata);
        let path = server.path().trim_end_matches('/');
        let places = match pointer {
            Some(pointer) => vec![pointer],
            None => vec![
                at_path(server, &format!("{RESOURCE_PATH}{path}")),
                at_path(server, RESOURCE_PATH),
            ],
        };
        let mut search = Search::new(http);
        for place in &places {
            match search.document(place).await {
                Ok(None) => continue,
                Ok(Some(metadata)) if first_issuer(metadata.view()).is_some() => {
                    self.pass(STEP, format!("at {place}"), Rule::ResourceMetadata);
                    return Some(metadata);
                }
                Ok(Some(_)) => {
                    let detail = format!("{place} has no URL in authorization_servers");
                    self.fail(STEP, detail, BOTH, rule);
                }
                Err(problem) => self.fail(STEP, problem, BOTH, None),
            }
            return None;
        }
        self.fail(STEP, not_found(search, &places), BOTH, rule);
        None
    }

    fn compare_resource(&mut self, server: &Url, metadata: Json<'_>) {
        let named = metadata.get("resource").text();
        let is_bare_origin = server.path() == "/" && named == server.origin().ascii_serialization();
        if let Err(problem) = check_resource(server, metadata) {
            let detail = format!("the metadata {problem}");
            self.fail(Step::Resource, detail, BOTH, Rule::ResourceMetadata);
        } else if named == server.as_str() || is_bare_origin {
            self.pass(Step::Resource, format!("{named} is the server's URL"), None);
        } else {
            let detail = format!("{named} is not {server}, letter for letter");
            self.fail(Step::Resource, detail, CLAUDE, None);
        }
    }

    /// Only the first issuer counts, since Claude tries no other.
    async fn find_issuer(&mut self, http: &Http, metadata: Json<'_>) -> Option<Issuer> {
        const STEP: Step = Step::IssuerMetadata;
        let (name, url) = first_issuer(metadata)?;
        let places = specified_places(&url);
        let mut search = Search::new(http);
        let problem = match search.issuer(&places, &name).await {
            Ok(Some(issuer)) => match check_endpoints(&issuer) {
                Ok(()) => {
                    self.pass(STEP, format!("of {name}"), Rule::IssuerMetadata);
                    return Some(issuer);
                }
                Err(problem) => problem,
            },
            Ok(None) => not_found(search, &places),
            // The fault may be this machine's.
            Err(problem) => {
                self.fail(STEP, problem, BOTH, None);
                return None;
            }
        };
        self.fail(STEP, problem, BOTH, Rule::IssuerMetadata);
        None
    }

    fn pass(&mut self, step: Step, detail: impl Into<String>, rule: impl Into<Option<Rule>>) {
        self.0.push(Checkpoint {
            step,
            passed: Some(true),
            detail: detail.into(),
            stops: &[],
            rule: rule.into().map(|rule| (rule, true)),
        });
    }

    fn fail(
        &mut self,
        step: Step,
        detail: impl Into<String>,
        stops: &'static [&'static str],
        rule: impl Into<Option<Rule>>,
    ) {
        self.0.push(Checkpoint {
            step,
            passed: Some(false),
            detail: detail.into().replace('\n', "; "),
            stops,
            rule: rule.into().map(|rule| (rule, false)),
        });
    }
}

fn first_issuer(metadata: Json<'_>) -> Option<(String, Url)> {
    let name = metadata
        .get("authorization_servers")
        .items()
        .next()?
        .as_string()?;
    let url = Url::parse(&name).ok()?;
    Some((name, url))
}

fn not_found(search: Search<'_>, places: &[Url]) -> String {
    search.give_up().err().unwrap_or_else(|| {
        let mut places: Vec<&str> = places.iter().map(Url::as_str).collect();
        places.dedup();
        format!("no such JSON at {}", places.join(" or "))
    })
}

fn check_endpoints(issuer: &Issuer) -> Result<(), String> {
    for kind in ["authorization", "token"] {
        let url = issuer.endpoint(kind)?;
        if !address::is_secure(&url) {
            return Err(format!("the issuer's {kind}_endpoint is not https: {url}"));
        }
    }
    Ok(())
}

fn way_to_a_client(issuer: &Issuer) -> &'static str {
    let takes_documents = issuer.advertises("client_id_metadata_document_supported");
    match (takes_documents, issuer.endpoint("registration").is_ok()) {
        (true, true) => "by a metadata document, or by dynamic registration",
        (true, false) => "by a metadata document",
        (false, true) => "by dynamic registration",
        (false, false) => {
            "only with a client id that the user enters, as the issuer takes neither metadata \
             documents nor registrations"
        }
    }
}
