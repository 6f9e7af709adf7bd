//! What `check` has found, as JSON.

use super::Checked;
use crate::auth::checklist::{Checklist, Checkpoint};
use crate::check::advice::Advice;
use crate::check::{Finding, Rule};
use crate::cli::as_client;
use crate::hosts::{Comparison, Costs, Offer, grouped};
use crate::json::{JsonBuf, Object, object};
use crate::workbench::Standing;

impl Checked<'_> {
    pub(super) fn to_json(&self) -> JsonBuf {
        let findings = self.survey.findings.iter();
        let findings: Vec<JsonBuf> = findings.map(|finding| self.finding(finding)).collect();
        let rules: Vec<JsonBuf> = self.survey.standings().into_iter().map(rule).collect();
        let advice: Vec<JsonBuf> = self.advice().into_iter().map(advice).collect();
        let costs = self
            .clients
            .as_ref()
            .map(|clients| clients.chosen_costs().1.dearest_first());
        object! {
            "checked" => self.survey.labels(),
            "unfinished" => self.failure.as_ref().map(|failure| &failure.message),
            "findings" => findings,
            "rules" => rules,
            "login" => self.survey.login.as_ref().map(login),
            "advice" => advice,
            "estimatedTokens" => Object::from_iter(costs.unwrap_or_default()),
            "clients" => self.clients.as_ref().map(clients),
        }
    }

    fn finding(&self, finding: &Finding) -> JsonBuf {
        object! {
            "id" => finding.rule.to_string(),
            "level" => finding.level().to_string(),
            "allowed" => self.checking.allow.contains(&finding.rule),
            "revision" => finding.revision.name(),
            "method" => finding.method,
            "item" => finding.item,
            "entry" => finding.seq + 1,
            "path" => finding.path,
            "found" => finding.found,
            "expected" => finding.rule.expected(),
            "fix" => finding.fix,
            "link" => finding.link(),
        }
    }
}

fn rule((rule, standing): (Rule, Standing)) -> JsonBuf {
    let (status, reason) = match standing {
        Standing::Held => ("held", None),
        Standing::Broken => ("broken", None),
        Standing::NotTried(reason) => ("not tried", Some(reason)),
    };
    object! { "id" => rule.to_string(), "status" => status, "reason" => reason }
}

fn advice(advice: Advice) -> JsonBuf {
    object! {
        "id" => advice.id,
        "item" => advice.item,
        "text" => advice.text,
        "entry" => advice.seq.map(|seq| seq + 1),
    }
}

fn clients(comparison: &Comparison) -> Vec<Object> {
    let client = |(offer, costs): &(Offer, Option<Costs>)| {
        let losses: Vec<JsonBuf> = grouped([offer])
            .iter()
            .map(as_client::grouped_json)
            .collect();
        as_client::about(&offer.profile)
            .with("offered", offer.given().count())
            .with("tokens", costs.as_ref().map(Costs::total))
            .with("losses", losses)
    };
    comparison.offers.iter().map(client).collect()
}

fn login(checklist: &Checklist) -> Vec<JsonBuf> {
    let step = |point: &Checkpoint| {
        let status = match point.passed {
            Some(true) => "held",
            Some(false) => "broken",
            None => "not tried",
        };
        object! {
            "step" => point.step.to_string(),
            "status" => status,
            "detail" => point.detail,
            "stops" => point.stops,
        }
    };
    checklist.0.iter().map(step).collect()
}
