//! What a client gives its model of a tool's result.

use std::borrow::Cow;

use super::loss::{Harm, Loss, Losses};
use super::profile::{Cut, Reach, Results, Structure};
use super::steps::is_invisible;
use super::{Profile, tokens};
use crate::form::Validator;
use crate::json::{self, Json, JsonBuf, object};
use crate::protocol::{Item, Revision, RpcError, content, method};

const IMAGE: &str = "<image>";
const JOINER: char = '\u{200d}';

/// A call that has been answered.
#[derive(Clone, Debug, PartialEq)]
pub struct Called {
    pub server: String,
    pub revision: Revision,
    pub tool: Item,
    pub outcome: Result<JsonBuf, RpcError>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub text: String,
    pub is_error: bool,
    pub losses: Vec<Loss>,
}

impl Delivery {
    pub fn of(profile: &Profile, called: &Called) -> Self {
        let mut courier = Courier {
            rules: &profile.results,
            called,
            losses: Losses::default(),
            has_structure: false,
        };
        let result = courier.accepted();
        let is_error = content::is_error(result.view());
        let mut parts = courier.parts(result.view(), is_error);
        if is_error {
            let text = parts.join(&courier.rules.separator);
            parts = vec![courier.fill(&courier.rules.error, result.view(), &text)];
        }
        let mut text = courier.cut(parts, is_error);
        let Results { heading, empty, .. } = courier.rules;
        if text.is_empty() {
            text = courier.fill(empty, Json::default(), "");
        }
        if !heading.is_empty() {
            text = format!("{heading}\n{text}");
        }
        Self {
            text,
            is_error,
            losses: courier.losses.0,
        }
    }

    /// What an image costs is not known, so only text counts.
    pub fn tokens(&self) -> usize {
        tokens::count(&self.text)
    }
}

struct Courier<'a> {
    rules: &'a Results,
    called: &'a Called,
    losses: Losses,
    /// The structure is all that is passed on.
    has_structure: bool,
}

impl Courier<'_> {
    /// The result, or the error that the client puts in its place.
    fn accepted(&mut self) -> JsonBuf {
        let result = match &self.called.outcome {
            Ok(result) => result,
            Err(error) => return failure(&error.summary()),
        };
        let malformed = self.rules.malformed.as_ref();
        let mistype = malformed
            .and_then(|rules| rules.first(method::CALL_TOOL, result.view(), self.called.revision));
        let (what, fix, detail) = match (mistype, self.misfit(result.view())) {
            (Some(mistype), _) => (
                "fails a call whose result has a member of the wrong type",
                "give it the type that belongs there",
                mistype.found_at(),
            ),
            (_, Some(misfit)) => (
                "fails a call whose structure does not fit its outputSchema",
                "return what the schema promises, and no structure with an error",
                misfit,
            ),
            _ => return result.clone(),
        };
        self.losses.add(Harm::Refused, what, fix, &detail);
        failure(&format!("the client refuses the result: {detail}"))
    }

    fn misfit(&self, result: Json<'_>) -> Option<String> {
        if !self.rules.checks_output {
            return None;
        }
        let schema = self.called.tool.json.get("outputSchema").present()?;
        match result.get("structuredContent").present() {
            Some(structure) => Some(
                Validator::for_output(schema)
                    .ok()?
                    .problems(structure)
                    .first()?
                    .to_string(),
            ),
            None if content::is_error(result) => None,
            None => Some("there is no structuredContent".into()),
        }
    }

    fn parts(&mut self, result: Json<'_>, is_error: bool) -> Vec<String> {
        let [blocks, structure] = result.pick(["content", "structuredContent"]);
        let mut blocks: Vec<Json<'_>> = blocks.items().collect();
        let Some(structure) = structure.present() else {
            return self.rendered(&blocks);
        };
        let is_text = |block: &Json<'_>| block.get("type").is("text");
        let is_copy = |block: &Json<'_>| {
            Json::parse(block.get("text").text().as_bytes())
                .is_ok_and(|json| json.same_as(structure))
        };
        let text_is_enough = match self.rules.structure {
            Structure::ForLackOfText => blocks.iter().any(is_text),
            Structure::InsteadOfText => is_error,
            Structure::Never => true,
            Structure::InsteadOfAll | Structure::AfterText => false,
        };
        if text_is_enough {
            let is_quoted_whole = is_error && self.rules.error.contains("{json}");
            if !is_quoted_whole && !blocks.iter().any(is_copy) {
                self.losses.add(
                    Harm::Cut,
                    "passes on no structuredContent",
                    "put the same JSON in a text block",
                    "",
                );
            }
            return self.rendered(&blocks);
        }
        let json = json::compact(structure).to_string();
        if self.rules.structure == Structure::AfterText {
            let text = self.rendered(&blocks).join(&self.rules.separator);
            return vec![if text.is_empty() || text == json {
                json
            } else {
                format!("{text}\n\n{json}")
            }];
        }
        let takes_all = self.rules.structure == Structure::InsteadOfAll;
        let lost: Vec<_> = blocks
            .extract_if(.., |block| takes_all || is_text(block))
            .collect();
        for block in lost.iter().filter(|block| !is_copy(block)) {
            let what = "passes on structuredContent in place of other content";
            let fix = "put all that the model needs in the structure, or send none";
            self.losses
                .add(Harm::Cut, what, fix, &block.get("type").text());
        }
        self.has_structure = blocks.is_empty();
        let mut parts = self.rendered(&blocks);
        parts.push(json);
        parts
    }

    fn rendered(&mut self, blocks: &[Json<'_>]) -> Vec<String> {
        let rules = self.rules;
        let mut parts = Vec::new();
        for &block in blocks {
            let [kind, resource] = block.pick(["type", "resource"]);
            let holder = resource.present().unwrap_or(block);
            let pattern = match &*kind.text() {
                "text" => &rules.text,
                "image" => &rules.image,
                "audio" => &rules.audio,
                "resource_link" => &rules.link,
                _ if holder.get("text").exists() => &rules.resource,
                _ => &rules.blob,
            };
            if pattern.is_empty() || (kind.is("audio") && !pattern.contains("<audio>")) {
                let fix = "say in a text block what the model must know";
                self.losses
                    .add(Harm::Cut, "passes on no such content", fix, &kind.text());
            }
            let mut text = holder.get("text").text();
            if rules.strips_invisible && !text.is_ascii() {
                text.to_mut()
                    .retain(|character| character == JOINER || !is_invisible(character));
            }
            parts.push(self.fill(pattern, block, &text));
        }
        parts.retain(|part| !part.is_empty());
        parts
    }

    /// A pattern with each `{name}` in it replaced. What is put in is not looked at again.
    fn fill(&self, pattern: &str, block: Json<'_>, text: &str) -> String {
        let holder = block.get("resource").present().unwrap_or(block);
        let mut filled = String::new();
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            filled += before;
            filled += &match name {
                "text" => Cow::from(text),
                "server" => self.called.server.as_str().into(),
                "tool" => self.called.tool.id.as_str().into(),
                "json" => json::compact(block).to_string().into(),
                "title" => holder
                    .get("title")
                    .present()
                    .unwrap_or(holder.get("name"))
                    .text(),
                _ => holder.get(name).text(),
            };
            rest = after;
        }
        filled + rest
    }

    fn cut(&mut self, parts: Vec<String>, is_error: bool) -> String {
        let has_image = parts
            .iter()
            .any(|part| part.starts_with(IMAGE) || part.ends_with(IMAGE));
        let applies = |cut: &&Cut| {
            let is_reached = match cut.of {
                Reach::All => true,
                Reach::Errors => is_error,
                Reach::ResultsWithoutImages => !is_error && !has_image,
                Reach::LoneBlocks => !is_error && !has_image && parts.len() == 1,
                Reach::Structure => self.has_structure,
                Reach::BlocksInTurn => !self.has_structure,
            };
            is_reached
                && parts
                    .iter()
                    .map(|part| cut.unit.length(part))
                    .sum::<usize>()
                    > cut.over
        };
        let separator = &self.rules.separator;
        let Some(cut) = self.rules.cuts.iter().find(applies) else {
            return parts.join(separator);
        };
        let fate = if cut.saves {
            "saves to a file, and cuts,"
        } else {
            "cuts"
        };
        let what = format!("{fate} a result of over {} {}", cut.over, cut.unit.noun());
        self.losses.add(
            Harm::Cut,
            &what,
            "return less, and let the model ask for more",
            "",
        );
        if cut.of == Reach::BlocksInTurn {
            cut.in_turn(parts).join(separator)
        } else {
            cut.apply(&parts.join(separator))
        }
    }
}

impl Cut {
    fn apply(&self, text: &str) -> String {
        let mut head = self.head_unit.unwrap_or(self.unit).head(text, self.head);
        if self.ends_at_line
            && let Some(end) = head.rfind('\n').filter(|end| *end > head.len() / 2)
        {
            head = &head[..end];
        }
        let tail = self.unit.tail(&text[head.len()..], self.tail);
        let omitted = self.unit.length(&text[head.len()..text.len() - tail.len()]);
        let saved = if self.saves {
            "; a file has all of it"
        } else {
            ""
        };
        format!(
            "{head}\n[{omitted} {} are left out{saved}]\n{tail}",
            self.unit.noun()
        )
    }

    /// The room is given out four bytes at a time, which such a client takes for a token.
    fn in_turn(&self, parts: Vec<String>) -> Vec<String> {
        let mut room = self.over;
        let mut kept = Vec::new();
        for part in parts {
            if part == IMAGE {
                kept.push(part);
                continue;
            }
            let needed = self.unit.length(&part).next_multiple_of(4);
            kept.push(match part {
                _ if room == 0 => "[a block is left out]".into(),
                whole if needed <= room => whole,
                long => Self {
                    head: room / 2,
                    tail: room / 2,
                    ..*self
                }
                .apply(&long),
            });
            room = room.saturating_sub(needed);
        }
        kept
    }
}

fn failure(text: &str) -> JsonBuf {
    let block = object! { "type" => "text", "text" => text };
    object! { "content" => [block], "isError" => true }
}
