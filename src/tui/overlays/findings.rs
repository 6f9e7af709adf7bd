//! The rules that the server has broken, what the probes have shown, advice, and what its tools
//! cost a model.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::text::Line;

use super::body::Page;
use super::overlay::{Next, Overlay, has_body};
use super::{NO_SERVER, Opened, Scene};
use crate::check::advice::{self, Advice};
use crate::check::{Finding, Level, Rule};
use crate::hosts::{Comparison, Profile, Served};
use crate::protocol::Item;
use crate::render::theme;
use crate::text;
use crate::tui::context::Context;
use crate::tui::keys::{Action, stack};
use crate::tui::layout::Areas;
use crate::tui::message::{Job, Loaded, Outbox, OverlayId, Work};
use crate::tui::widgets::viewer::{Link, Source};
use crate::tui::widgets::{plain, quiet, span};
use crate::workbench::{ServerId, ServerState, Survey, by_rule};

const SHOWN_PER_RULE: usize = 20;

struct Findings {
    page: Page,
    server: ServerId,
    /// What is still to be reviewed for advice.
    items: Vec<Item>,
    advice: Vec<Advice>,
    served: Option<Served>,
    client: Option<Arc<Profile>>,
    clients: Option<Comparison>,
    /// How far the probes had got when the page was made. None to make it again.
    shown: Option<Progress>,
}
has_body!(Findings.page);

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    NotBegun,
    Begun {
        trying: Option<&'static str>,
        has_ended: bool,
        broken: usize,
        held: usize,
    },
}

pub fn open(scene: &Scene<'_>) -> Opened {
    let server = scene.context.server().ok_or(NO_SERVER)?;
    let mut page = Page::new("Findings", Source::default());
    page.scopes = stack::FINDINGS;
    Ok(Box::new(Findings {
        page,
        server: server.id,
        items: server.catalogue.listed().cloned().collect(),
        advice: Vec::new(),
        served: server.served().filter(|served| !served.tools.is_empty()),
        client: scene.context.viewpoint.client.clone(),
        clients: None,
        shown: None,
    }))
}

impl Overlay for Findings {
    fn start(&mut self, id: OverlayId, out: &mut Outbox) {
        let items = std::mem::take(&mut self.items);
        out.start(Job::Review(
            id,
            items,
            self.served.take(),
            self.client.take(),
        ));
    }

    fn receive(&mut self, loaded: Loaded, _: &Context, _: &mut Outbox) -> Next {
        if let Loaded::Review(advice, clients) = loaded {
            self.advice = advice;
            self.clients = clients;
            self.shown = None;
        }
        Next::Stay
    }

    fn refresh(&mut self, _: &Areas, context: &Context) {
        let Some(server) = context.bench.server(self.server) else {
            return;
        };
        let progress = match &server.survey {
            None => Progress::NotBegun,
            Some(survey) => Progress::Begun {
                trying: survey.trying,
                has_ended: survey.has_ended,
                broken: survey.findings.len(),
                held: survey.held().len(),
            },
        };
        if self.shown.replace(progress) != Some(progress) {
            self.page
                .viewer
                .replace(Source::Stack(self.sections(server, context)));
        }
    }

    fn own_action(&mut self, action: Action, _: &Context, out: &mut Outbox) -> Option<Next> {
        if action != Action::Probe {
            return None;
        }
        out.work(Work::Examine(self.server));
        Some(Next::Stay)
    }

    fn hints_own(&self, action: Action) -> bool {
        action == Action::Probe
    }
}

impl Findings {
    fn sections(&self, server: &ServerState, context: &Context) -> Vec<Source> {
        let survey = server.survey.as_ref();
        let mut findings: Vec<&Finding> = context.bench.findings_of(server).collect();
        // Each fault in the traffic has its own entry to show. The probes add only what is new.
        let mut seen: HashSet<_> = findings.iter().map(|finding| finding.fault()).collect();
        let probed = survey.iter().flat_map(|survey| &survey.findings);
        findings.extend(probed.filter(|finding| seen.insert(finding.fault())));
        let mut sections = Vec::new();
        if let Some(survey) = survey {
            sections.push(Source::lines([
                probing_line(survey, context),
                Line::default(),
            ]));
        }
        if findings.is_empty() && server.info.is_some() {
            let line = span("✓ no rule is broken in the traffic so far", theme().good);
            sections.push(Source::lines([line.into()]));
        }
        for group in by_rule(findings) {
            sections.extend(rule_section(&group, context));
        }
        if survey.is_none() && !server.is_recorded {
            let key = context.key(Action::Probe);
            let offer =
                format!("Many rules take a probe to try. {key} runs them, and calls no tool.");
            sections.push(Source::lines([quiet(offer).into()]));
        }
        if let Some(checklist) = survey.and_then(|survey| survey.login.as_ref()) {
            let lines = checklist.lines().into_iter();
            sections.push(Source::heading("The way to a login, as a host takes it"));
            sections.push(Source::lines(
                lines.map(|line| plain(context.mask(&line)).into()),
            ));
        }
        sections.extend(self.advice_section(server, context));
        sections.extend(
            survey
                .filter(|survey| survey.has_ended && !survey.servers.is_empty())
                .into_iter()
                .flat_map(standing_sections),
        );
        sections.extend(
            self.clients
                .iter()
                .flat_map(|clients| client_sections(clients, context)),
        );
        sections
    }

    fn advice_section(&self, server: &ServerState, context: &Context) -> Vec<Source> {
        let of_server = server
            .info
            .as_ref()
            .map_or_else(Vec::new, |(info, _)| advice::review_server(info));
        let probed = server.survey.iter().flat_map(|survey| &survey.remarks);
        let all = of_server
            .iter()
            .chain(&server.remarks)
            .chain(probed)
            .chain(&self.advice);
        let lines: Vec<_> = all
            .unique_by(|advice| advice.gist())
            .map(|advice| advice_line(advice, context))
            .collect();
        if lines.is_empty() {
            return Vec::new();
        }
        vec![
            Source::heading("Advice, which breaks no rule"),
            Source::lines(lines),
        ]
    }
}

fn probing_line(survey: &Survey, context: &Context) -> Line<'static> {
    match &survey.unfinished {
        _ if !survey.has_ended => span(
            format!("probing: {}", survey.trying.unwrap_or("connecting")),
            theme().accent,
        )
        .into(),
        Some(cause) => {
            let cause = context.mask(text::first_line(&cause.to_string()));
            span(
                format!("the probes did not finish: {cause}"),
                theme().warning,
            )
            .into()
        }
        None => plain(context.mask(&format!("probed {}", survey.labels().join(", and ")))).into(),
    }
}

fn standing_sections(survey: &Survey) -> [Source; 4] {
    let names = |rules: &[Rule]| {
        let names: Vec<&str> = rules.iter().map(<&str>::from).collect();
        plain(names.join(" "))
    };
    let untried = survey.untried().into_iter();
    [
        Source::heading("Held"),
        Source::lines([names(&survey.held()).into()]),
        Source::heading("Not tried"),
        Source::lines(
            untried.map(|(reason, rules)| vec![quiet(format!("{reason}: ")), names(&rules)].into()),
        ),
    ]
}

fn rule_section(findings: &[&Finding], context: &Context) -> Vec<Source> {
    let Some(first) = findings.first() else {
        return Vec::new();
    };
    let style = if first.level() == Level::Must {
        theme().bad
    } else {
        theme().warning
    };
    let name = span(format!("{} {}", first.level(), first.rule), style.bold());
    let head = vec![
        vec![name, quiet(format!("  × {}", findings.len()))].into(),
        vec![quiet("expected "), plain(first.rule.expected())].into(),
        vec![quiet("fix "), plain(first.fix.clone())].into(),
        span(first.link(), theme().key).into(),
    ];
    let mut section = vec![Source::Lines(head, Some(Link::Entry(first.seq)))];
    for finding in findings.iter().take(SHOWN_PER_RULE) {
        let place = span(format!("  ↗ {}", finding.place()), theme().accent);
        let line = vec![place, plain(format!("  {}", context.mask(&finding.found)))];
        section.push(Source::Lines(
            vec![line.into()],
            Some(Link::Entry(finding.seq)),
        ));
    }
    section.push(Source::lines([Line::default()]));
    section
}

fn advice_line(advice: &Advice, context: &Context) -> Line<'static> {
    let text = context.mask(&format!("{}: {}", advice.item, advice.text));
    vec![quiet(format!("{} ", advice.id)), plain(text)].into()
}

fn client_sections(clients: &Comparison, context: &Context) -> [Source; 4] {
    let shown = |lines: Vec<String>| {
        Source::lines(lines.iter().map(|line| plain(context.mask(line)).into()))
    };
    let (whose, costs) = clients.chosen_costs();
    [
        Source::heading("What clients give their models"),
        shown(clients.lines()),
        Source::heading(&format!(
            "What the tools cost a model: {} tokens ({whose})",
            costs.total()
        )),
        shown(costs.chart(usize::MAX)),
    ]
}
