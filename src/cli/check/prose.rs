//! What `check` has found, as text. What is broken comes last, where a terminal leaves it in view.

use itertools::Itertools;

use super::Checked;
use crate::check::advice::Advice;
use crate::check::{Finding, Level, MAX_PER_RULE, Rule};
use crate::hosts::Comparison;
use crate::text;
use crate::workbench::by_rule;

const CHART_ROWS: usize = 10;
/// How many findings of a rule, or pieces of advice of a kind, are named.
const NAMED: usize = 5;
const WIDTH: usize = 80;

impl Checked<'_> {
    pub(super) fn to_text(&self) -> String {
        let groups = by_rule(self.survey.distinct_findings());
        let labels = self.survey.labels();
        let heading = match labels.as_slice() {
            [] => "no handshake was made".to_owned(),
            labels => format!("checked {}", labels.join(", and ")),
        };
        let mut sections = vec![
            vec![heading],
            self.standing_lines(),
            self.cost_lines(),
            self.client_lines(),
            self.advice_lines(),
            self.login_lines(),
        ];
        sections.extend(groups.iter().map(|findings| rule_lines(findings)));
        sections.push(self.closing_lines(&groups));
        sections.retain(|lines| !lines.is_empty());
        let sections: Vec<String> = sections.iter().map(|lines| lines.join("\n")).collect();
        sections.join("\n\n")
    }

    fn standing_lines(&self) -> Vec<String> {
        let held = self.survey.held();
        let untried = self.survey.untried();
        let untried_count = untried.iter().map(|(_, rules)| rules.len()).sum();
        let mut lines = vec![format!("held: {}", text::count(held.len(), "rule"))];
        lines.extend(wrapped("", &held));
        lines.push(format!("not tried: {}", text::count(untried_count, "rule")));
        for (reason, rules) in untried {
            lines.extend(wrapped(&format!(" {}:", text::visible(&reason)), &rules));
        }
        lines
    }

    fn cost_lines(&self) -> Vec<String> {
        let Some((whose, costs)) = self.clients.as_ref().map(Comparison::chosen_costs) else {
            return Vec::new();
        };
        let heading = format!(
            "the tools cost a model {} tokens ({whose}); the dearest",
            costs.total()
        );
        indented(heading, costs.chart(CHART_ROWS))
    }

    fn client_lines(&self) -> Vec<String> {
        let Some(clients) = &self.clients else {
            return Vec::new();
        };
        indented("what clients give their models".into(), clients.lines())
    }

    fn login_lines(&self) -> Vec<String> {
        let Some(checklist) = &self.survey.login else {
            return Vec::new();
        };
        indented(
            "the way to a login, as a host takes it".into(),
            checklist.lines(),
        )
    }

    fn advice_lines(&self) -> Vec<String> {
        let all = self.advice();
        let mut advice: Vec<&Advice> = all.iter().unique_by(|advice| advice.gist()).collect();
        advice.sort_by_key(|advice| advice.id);
        let mut lines = Vec::new();
        for kind in advice.chunk_by(|one, next| one.id == next.id) {
            for Advice { id, item, text, .. } in kind.iter().take(NAMED) {
                lines.push(text::visible(&format!("  {id} {item}: {text}")).into_owned());
            }
            if kind.len() > NAMED {
                lines.push(format!(
                    "  {} and {} more, which --json lists",
                    kind[0].id,
                    kind.len() - NAMED
                ));
            }
        }
        if !lines.is_empty() {
            lines.insert(0, "advice, which breaks no rule".into());
        }
        lines
    }

    fn closing_lines(&self, groups: &[Vec<&Finding>]) -> Vec<String> {
        let mut lines = Vec::new();
        for rule in &self.checking.allow {
            let is_broken = groups.iter().any(|findings| findings[0].rule == *rule);
            let aside = if is_broken {
                ""
            } else {
                ", though it is not broken"
            };
            lines.push(format!("allowed: {rule}{aside}"));
        }
        if self.loses_tools {
            lines.push("the client drops or refuses a tool".into());
        }
        if self.failure.is_some() {
            lines.push("the check did not finish, so more may be broken".into());
        }
        let broken = |level| {
            groups
                .iter()
                .filter(|findings| findings[0].level() == level)
                .count()
        };
        lines.push(format!(
            "broken: {} MUST, {} SHOULD",
            broken(Level::Must),
            broken(Level::Should)
        ));
        lines
    }
}

fn indented(heading: String, lines: Vec<String>) -> Vec<String> {
    let lines = lines
        .into_iter()
        .map(|line| format!("  {}", text::visible(&line)));
    std::iter::once(heading).chain(lines).collect()
}

/// Rules behind a lead, in indented lines.
fn wrapped(lead: &str, rules: &[Rule]) -> Vec<String> {
    let indent = if lead.is_empty() { " " } else { "   " };
    let mut lines = Vec::new();
    let mut line = format!(" {lead}");
    for rule in rules {
        let word = format!(" {rule}");
        if text::width(&line) + word.len() > WIDTH {
            lines.push(std::mem::replace(&mut line, indent.into()));
        }
        line += &word;
    }
    if !rules.is_empty() {
        lines.push(line);
    }
    lines
}

fn rule_lines(findings: &[&Finding]) -> Vec<String> {
    let Some((first, others)) = findings.split_first() else {
        return Vec::new();
    };
    let mut lines = vec![first.to_string()];
    for other in others.iter().take(NAMED - 1) {
        lines.push(format!("  also      {}: {}", other.place(), other.found));
    }
    if findings.len() > NAMED {
        lines.push(format!(
            "            and {} more, which --json lists",
            findings.len() - NAMED
        ));
    }
    if findings.len() >= MAX_PER_RULE {
        lines.push(format!(
            "            only the first {MAX_PER_RULE} are kept"
        ));
    }
    lines
}
