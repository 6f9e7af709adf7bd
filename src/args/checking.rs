//! The options of `check`.

use std::path::PathBuf;

use strum::VariantArray;

use crate::check::{Finding, Level, Rule};
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Checking {
    /// Judge this recording instead of a live server
    #[arg(long, value_name = "FILE")]
    pub recording: Option<PathBuf>,
    /// Also write each rule's outcome as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Report this rule, but do not fail on it
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule)]
    pub allow: Vec<Rule>,
    /// Fail on a broken SHOULD too
    #[arg(long)]
    pub strict: bool,
}

impl Checking {
    pub fn fails_on(&self, finding: &Finding) -> bool {
        (self.strict || finding.level() == Level::Must) && !self.allow.contains(&finding.rule)
    }
}

fn rule(name: &str) -> Result<Rule, String> {
    name.trim().parse().map_err(|_| {
        let names = Rule::VARIANTS.iter().map(<&str>::from);
        format!("no rule has that name{}", text::suggestion(name, names))
    })
}
