//! `check`: a server that is listed and probed, or a recording, judged by the protocol's rules.

mod data;
mod prose;

use std::path::Path;

use super::driver::Driver;
use super::junit::{self, Case, Ending};
use super::printer::ignoring_closed_pipe;
use super::{Done, Printer, as_client};
use crate::args::{Checking, Connecting, Exit, Failure};
use crate::check::advice::{self, Advice};
use crate::check::{Checker, Finding, Judgments, Rule};
use crate::client::{Observer, Patience};
use crate::config::profiles;
use crate::hosts::{Comparison, Grouped};
use crate::store::{FileError, Folders, Playback};
use crate::traffic::{Channel, Happening, Secrets};
use crate::workbench::{Standing, Survey};

/// How many findings of a rule its JUnit case quotes.
const QUOTED_FINDINGS: usize = 10;

struct Checked<'a> {
    survey: Survey,
    checking: &'a Checking,
    secrets: Secrets,
    clients: Option<Comparison>,
    /// The client of `--as` drops or refuses a tool.
    loses_tools: bool,
    /// Why the server could not be judged whole.
    failure: Option<Failure>,
}

pub(super) async fn run(checking: &Checking, printer: &Printer, connecting: &Connecting) -> Done {
    as_client::prepare_to_count();
    let folders = Folders::of_user()?;
    let chosen = connecting
        .protocol
        .options(&connecting.target, folders.clone())?
        .profile;
    let profiles = match &chosen {
        Some(profile) => vec![profile.clone()],
        None => {
            let (profiles, problems) = profiles::usual(&folders);
            for problem in problems {
                crate::text::warn(&problem.to_string());
            }
            profiles
        }
    };
    let mut checked = match &checking.recording {
        Some(path) => of_recording(path, checking)?,
        None => of_server(connecting, checking).await?,
    };
    checked.clients = checked
        .survey
        .served()
        .map(|served| Comparison::of(&profiles, &served));
    let mut offers = checked.clients.iter().flat_map(|clients| &clients.offers);
    checked.loses_tools = chosen.is_some() && offers.any(|(offer, _)| offer.is_fatal());
    if let Some(path) = &checking.junit {
        junit::write(path, "mcp-tui check", &checked.cases(), &checked.secrets)?;
    }
    let survey = &checked.survey;
    let has_begun = !survey.servers.is_empty() || survey.login.is_some();
    if has_begun || checked.failure.is_none() || !survey.findings.is_empty() {
        ignoring_closed_pipe(if printer.wants_json() {
            let masked = checked.secrets.mask_json(checked.to_json().view());
            printer.json(masked.view()).await
        } else {
            printer.prose(&checked.secrets.mask_text(&checked.to_text()))
        })?;
    }
    let fails = checked.loses_tools
        || survey
            .findings
            .iter()
            .any(|finding| checking.fails_on(finding));
    let Some(failure) = checked.failure else {
        return if fails {
            Err(Exit::Unmet.with(""))
        } else {
            Ok(())
        };
    };
    // What never shook hands may be no MCP server at all, and that is the first thing to know.
    let was_interrupted = matches!(failure.exit, Exit::Signal(_));
    if fails && has_begun && !was_interrupted {
        return Err(Exit::Unmet.with(failure.message));
    }
    Err(failure)
}

fn of_recording<'a>(path: &Path, checking: &'a Checking) -> Result<Checked<'a>, Failure> {
    let secrets = Secrets::default();
    let mut survey = Survey::default();
    let mut observer = Observer::default();
    let mut checker = Checker::new(secrets.clone());
    let mut judgments = Judgments::default();
    let mut seq = 0;
    let mut has_frames = false;
    let mut has_answers = false;
    let mut failure = None;
    Playback::read_all(path, |entry| {
        has_frames |= matches!(entry.channel, Channel::Sent | Channel::Received);
        has_answers |= entry.channel == Channel::Received && entry.message().is_response();
        if entry.happening() == Some(Happening::Unfinished) {
            let cause = entry.facts().get("text").text();
            failure =
                Some(Exit::Unreachable.with(format!("the recorded check did not finish: {cause}")));
        }
        checker.judge(seq, &entry, &mut judgments);
        seq += 1;
        for (_, event) in observer.observe(&entry) {
            survey.take_event(event);
        }
    })?;
    if !has_frames {
        return Err(FileError::reading(path, "it holds no frame to judge").into());
    }
    survey.take_judgments(judgments);
    if !has_answers {
        failure = Some(Exit::Unreachable.with("the server answers nothing in the recording"));
    }
    Ok(Checked {
        survey,
        checking,
        secrets,
        clients: None,
        loses_tools: false,
        failure,
    })
}

/// What was found, even if the server could not be got through with.
async fn of_server<'a>(
    connecting: &Connecting,
    checking: &'a Checking,
) -> Result<Checked<'a>, Failure> {
    let mut driver = Driver::new(connecting)?;
    driver.monitor.kept = Some(Vec::new());
    let secrets = driver.secrets.clone();
    let patience = Patience::of(driver.timeouts.request);
    let mut survey = Survey::named(driver.server.name.clone());
    let ended = driver
        .examine(patience, |event| survey.take_event(event))
        .await;
    for judgments in driver.finish(Ok(())).await? {
        survey.take_judgments(judgments);
    }
    let failure = ended.err().or(survey.unfinished.clone().map(Failure::from));
    let failure = failure.map(|failure| failure.exit.with(secrets.mask_text(&failure.message)));
    Ok(Checked {
        survey,
        checking,
        secrets,
        clients: None,
        loses_tools: false,
        failure,
    })
}

impl Checked<'_> {
    fn advice(&self) -> Vec<Advice> {
        let of_items = self.survey.items().flat_map(advice::review);
        self.survey
            .remarks
            .iter()
            .cloned()
            .chain(of_items)
            .collect()
    }

    /// A case for the check itself, and one for each rule.
    fn cases(&self) -> Vec<Case> {
        let itself = match &self.failure {
            Some(failure) => Case::new(
                "the check itself",
                Ending::Failed,
                vec![failure.message.clone()],
            ),
            None => Case::new("the check itself", Ending::Passed, Vec::new()),
        };
        let findings = self.survey.distinct_findings();
        let case = |(rule, standing): (Rule, Standing)| {
            let own: Vec<&&Finding> = findings
                .iter()
                .filter(|finding| finding.rule == rule)
                .collect();
            let quoted = own
                .iter()
                .take(QUOTED_FINDINGS)
                .map(ToString::to_string)
                .collect();
            let (ending, remarks) = match standing {
                Standing::NotTried(reason) => {
                    (Ending::Skipped, vec![format!("not tried: {reason}")])
                }
                _ if own.iter().any(|finding| self.checking.fails_on(finding)) => {
                    (Ending::Failed, quoted)
                }
                _ => (Ending::Passed, quoted),
            };
            Case::new(&rule.to_string(), ending, remarks)
        };
        let rules = self.survey.standings().into_iter().map(case);
        let mut cases: Vec<Case> = std::iter::once(itself).chain(rules).collect();
        if self.loses_tools
            && let Some(clients) = &self.clients
        {
            let fatal = clients
                .losses
                .iter()
                .filter(|group| group.loss.harm.is_fatal());
            let remarks = fatal.flat_map(Grouped::lines).collect();
            cases.push(Case::new(
                "the client gets every tool",
                Ending::Failed,
                remarks,
            ));
        }
        cases
    }
}
