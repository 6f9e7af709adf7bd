//! The rules of the Skills extension.

use std::collections::{BTreeMap, HashSet};

use super::conversation::{Asked, Conversation};
use super::{MAX_PER_RULE, Report, Rule};
use crate::json::{Json, JsonBuf};
use crate::protocol::skills::{self, Entries, Mismatch, Skill};
use crate::protocol::{ListKind, method};
use crate::text;
use crate::traffic::has_mask;

const MAX_FILES: usize = 512;
const MAX_BYTES: i64 = 16 << 20;
const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

#[derive(Default)]
pub(super) struct Skills {
    entries: Entries,
    /// The answers to reads that have not fitted, by URI. The skill may only have been edited, so
    /// they are judged once the server has given its entry again, or no longer will.
    doubtful: BTreeMap<String, JsonBuf>,
}

impl Skills {
    fn take_read(&mut self, uri: &str, answer: Json<'_>, report: &mut Report) {
        let Some(entry) = self.entries.covering(uri) else {
            return;
        };
        let skill = Skill(entry.view());
        // A recording has other bytes wherever it has masked a secret.
        if has_mask(answer.bytes()) || has_mask(entry.bytes()) || skill.has_directory(uri) {
            return;
        }
        report.tries(&[Rule::SkillContent, Rule::SkillFrontmatter]);
        if skill.verify(uri, answer).is_err() && self.doubtful.len() < MAX_PER_RULE {
            self.doubtful.insert(uri.to_owned(), answer.to_buf());
        }
    }

    /// Judges the doubtful reads whose URIs begin so.
    pub fn settle(&mut self, prefix: &str, report: &mut Report) {
        for (uri, answer) in self
            .doubtful
            .extract_if(.., |uri, _| uri.starts_with(prefix))
        {
            let Some(entry) = self.entries.covering(&uri) else {
                continue;
            };
            match Skill(entry.view()).verify(&uri, answer.view()) {
                Ok(()) => {}
                Err(Mismatch::FrontMatter(problem)) => {
                    report.add(Rule::SkillFrontmatter, "", format!("{uri}: {problem}"))
                }
                Err(mismatch) => report.add(Rule::SkillContent, "", format!("{uri}: {mismatch}")),
            }
        }
    }
}

impl Conversation {
    pub(super) fn judge_skills(&mut self, asked: &Asked, result: Json<'_>, report: &mut Report) {
        match &*asked.method {
            method::READ_RESOURCE => {
                self.skills
                    .take_read(&asked.params.get("uri").text(), result, report)
            }
            skills::GET => self.judge_skill(result.get("skill"), ".result.skill", report),
            name if name == ListKind::Skills.method() => {
                let has_resources = self
                    .server_capabilities
                    .as_ref()
                    .is_none_or(|declared| declared.get("resources").exists());
                report.unless(
                    has_resources,
                    Rule::Undeclared,
                    "",
                    "skills from a server that does not declare resources",
                );
                if !asked.params.get("cursor").exists() {
                    self.skills.entries = Entries::default();
                }
                let mut names = HashSet::new();
                for (index, entry) in result.get("skills").items().enumerate() {
                    let path = format!(".result.skills[{index}]");
                    self.judge_skill(entry, &path, report);
                    let name = Skill(entry).front_matter().get("name");
                    report.unless(
                        names.insert(name.text()),
                        Rule::SkillLimits,
                        &path,
                        format_args!("the name {name} a second time"),
                    );
                }
            }
            _ => {}
        }
    }

    /// A server must answer for each skill and file that it has listed.
    pub(super) fn judge_skill_refusal(
        &mut self,
        asked: &Asked,
        error: Json<'_>,
        report: &mut Report,
    ) {
        let uri = asked.params.get("uri").text();
        let Some(skill) = self
            .skills
            .entries
            .covering(&uri)
            .map(|entry| Skill(entry.view()))
        else {
            return;
        };
        match &*asked.method {
            skills::GET if skill.uri() == uri => {
                report.add(Rule::SkillContent, ".error", error);
                self.skills
                    .settle(uri.trim_end_matches(skills::MAIN_FILE), report);
            }
            method::READ_RESOURCE if skill.uri() == uri || skill.file(&uri).is_some() => {
                self.skills.take_read(&uri, error, report);
            }
            _ => {}
        }
    }

    fn judge_skill(&mut self, entry: Json<'_>, path: &str, report: &mut Report) {
        report.tries(&[Rule::SkillName, Rule::SkillManifest, Rule::SkillLimits]);
        let skill = Skill(entry);
        judge_naming(skill, path, report);
        judge_manifest(skill, &format!("{path}.resources"), report);
        self.skills.entries.hold(entry.to_buf());
        if let Some(root) = skill.root() {
            self.skills.settle(&format!("{root}/"), report);
        }
    }
}

fn judge_naming(skill: Skill<'_>, path: &str, report: &mut Report) {
    let [name, description] = skill
        .front_matter()
        .pick(["name", "description"])
        .map(Json::as_str);
    if let Some(name) = name {
        let is_word = |word: &str| {
            !word.is_empty()
                && word
                    .chars()
                    .all(|c| c.is_alphanumeric() && !c.is_uppercase())
        };
        if name.chars().count() > MAX_NAME || !name.split('-').all(is_word) {
            report.add(
                Rule::SkillName,
                format!("{path}.frontmatter.name"),
                format!("{name:?}"),
            );
        }
        let uri = skill.uri();
        let decoded = percent_encoding::percent_decode_str(&uri).decode_utf8_lossy();
        if !decoded.ends_with(&format!("/{name}/{}", skills::MAIN_FILE)) {
            report.add(
                Rule::SkillName,
                format!("{path}.uri"),
                format!("{uri} for the name {name}"),
            );
        }
    }
    let length = description.map(|text| text.chars().count());
    if let Some(length) = length.filter(|length| !(1..=MAX_DESCRIPTION).contains(length)) {
        report.add(
            Rule::SkillName,
            format!("{path}.frontmatter.description"),
            text::count(length, "character"),
        );
    }
}

fn judge_manifest(skill: Skill<'_>, path: &str, report: &mut Report) {
    if skill.is_dynamic() {
        return;
    }
    let Some(root) = skill.root() else {
        return;
    };
    let mut uris = HashSet::new();
    for (index, file) in skill.files().enumerate() {
        let [uri, digest] = file.pick(["uri", "digest"]).map(Json::text);
        let below = uri
            .strip_prefix(&root)
            .and_then(|rest| rest.strip_prefix('/'));
        let problem = if below.is_none_or(|below| below.split('/').any(|part| part == "..")) {
            format!("{uri}, which is outside {root}")
        } else if !is_digest(&digest) && !has_mask(digest.as_bytes()) {
            format!("the digest {digest:?}")
        } else if uris.contains(&uri) {
            format!("{uri} a second time")
        } else {
            uris.insert(uri);
            continue;
        };
        report.add(Rule::SkillManifest, format!("{path}[{index}]"), problem);
    }
    report.unless(
        skill.file(&skill.uri()).is_some(),
        Rule::SkillManifest,
        path,
        "no entry for SKILL.md itself",
    );
    let (count, bytes) = (skill.files().count(), skill.total_size());
    let is_within = count <= MAX_FILES && bytes <= MAX_BYTES;
    report.unless(
        is_within,
        Rule::SkillLimits,
        path,
        format_args!("{count} files with {bytes} bytes"),
    );
}

fn is_digest(text: &str) -> bool {
    let is_hex = |digits: &str| {
        digits.len() == 64 && digits.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
    };
    text.strip_prefix("sha256:").is_some_and(is_hex)
}
