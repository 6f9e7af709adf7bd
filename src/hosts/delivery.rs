//! What a client gives its model of a tool's result.

use std::borrow::Cow;

use super::loss::{Harm, Loss, Losses};
use super::profile::{Cut, Reach, Results, Structure};
use super::steps::is_invisible;
use super::{Profile, tokens};
use crate::form::Validator;
use crate::json::{self, Encode, Json, JsonBuf, object};
use crate::protocol::{Item, Revision, RpcError, content, method};
use crate::traffic::Secrets;

const IMAGE: &str = "<image>";
/// A larger structure is rewritten piece by piece, which leaves a repeated key in it.
const MAX_TREE: usize = 1 << 20;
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
        Self::masked(profile, called, &Secrets::revealing())
    }

    /// A secret that a cut runs through could not be found afterwards, so it is masked first.
    pub fn masked(profile: &Profile, called: &Called, secrets: &Secrets) -> Self {
        let mut courier = Courier {
            rules: &profile.results,
            called,
            losses: Losses::default(),
        };
        let result = courier.accepted();
        let is_error = content::is_error(result.view());
        let mut parts = courier.parts(result.view(), is_error);
        if is_error {
            let text = courier.joined(&parts);
            let text = courier.fill(&courier.rules.error, result.view(), &text);
            parts = vec![Part::text(text)];
        }
        let cut = courier.cut_for(&parts, is_error);
        for part in &mut parts {
            part.text = secrets.mask_text(&part.text);
        }
        let mut text = match cut {
            None => courier.joined(&parts),
            Some(cut) if cut.of == Reach::BlocksInTurn => courier.joined(&cut.in_turn(parts)),
            Some(cut) => cut.apply(&courier.joined(&parts)),
        };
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
}

/// A block or the structure, as the model gets it.
struct Part {
    origin: Origin,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Text,
    Image,
    Structure,
}

impl Part {
    fn text(text: String) -> Self {
        let origin = Origin::Text;
        Self { origin, text }
    }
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
        // Text that is JSON stands in for a missing structure.
        let text = content::texts(result)
            .into_iter()
            .next()
            .unwrap_or_default();
        let in_text = Json::parse(text.as_bytes()).ok();
        match result.get("structuredContent").present().or(in_text) {
            Some(structure) => {
                let problems = Validator::for_output(schema).ok()?.problems(structure);
                Some(problems.first()?.to_string())
            }
            None if content::is_error(result) => None,
            None => Some("there is no structuredContent".into()),
        }
    }

    fn parts(&mut self, result: Json<'_>, is_error: bool) -> Vec<Part> {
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
        let json = reserialized(structure);
        if self.rules.structure == Structure::AfterText {
            let parts = self.rendered(&blocks);
            let text = self.joined(&parts);
            if text.is_empty() || text == json {
                return vec![Part::text(json)];
            }
            return vec![Part::text(format!("{text}\n\n{json}"))];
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
        let mut parts = self.rendered(&blocks);
        parts.push(Part {
            origin: Origin::Structure,
            text: json,
        });
        parts
    }

    fn rendered(&mut self, blocks: &[Json<'_>]) -> Vec<Part> {
        let rules = self.rules;
        let mut parts = Vec::new();
        for &block in blocks {
            let [kind, resource] = block.pick(["type", "resource"]);
            let holder = resource.present().unwrap_or(block);
            let is_picture =
                kind.is("image") || holder.get("mimeType").text().starts_with("image/");
            let pattern = match &*kind.text() {
                "text" => &rules.text,
                "image" => &rules.image,
                "audio" => &rules.audio,
                "resource_link" => &rules.link,
                _ if holder.get("text").exists() => &rules.resource,
                _ if is_picture => rules.image_blob.as_ref().unwrap_or(&rules.blob),
                _ => &rules.blob,
            };
            if pattern.is_empty() || (kind.is("audio") && !pattern.contains("<audio>")) {
                let fix = "say in a text block what the model must know";
                self.losses
                    .add(Harm::Cut, "passes on no such content", fix, &kind.text());
            }
            let mut text = holder.get("text").text();
            let is_stripped = |character: char| character != JOINER && is_invisible(character);
            if rules.strips_invisible && text.contains(is_stripped) {
                text = text.replace(is_stripped, "").into();
                let what = "removes invisible characters from a result";
                let fix = "let nothing depend on them";
                self.losses.add(Harm::Cut, what, fix, "");
            }
            parts.push(Part {
                origin: if pattern.contains(IMAGE) {
                    Origin::Image
                } else {
                    Origin::Text
                },
                text: self.fill(pattern, block, &text),
            });
        }
        parts.retain(|part| !part.text.is_empty());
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

    fn joined(&self, parts: &[Part]) -> String {
        let texts: Vec<&str> = parts.iter().map(|part| part.text.as_str()).collect();
        texts.join(&self.rules.separator)
    }

    /// The cut that the client makes of these parts, if any.
    fn cut_for(&mut self, parts: &[Part], is_error: bool) -> Option<Cut> {
        let has_image = parts.iter().any(|part| part.origin == Origin::Image);
        let is_only_structure = matches!(parts, [only] if only.origin == Origin::Structure);
        let applies = |cut: &&Cut| {
            let is_reached = match cut.of {
                Reach::All => true,
                Reach::Errors => is_error,
                Reach::ResultsWithoutImages => !is_error && !has_image,
                Reach::LoneBlocks => !is_error && !has_image && parts.len() == 1,
                Reach::Structure => is_only_structure,
                Reach::BlocksInTurn => !is_only_structure,
            };
            let lengths = parts.iter().map(|part| cut.unit.length(&part.text));
            is_reached && lengths.sum::<usize>() > cut.over
        };
        let cut = *self.rules.cuts.iter().find(applies)?;
        let fate = if cut.saves {
            "saves to a file, and cuts,"
        } else {
            "cuts"
        };
        let what = format!("{fate} a result of over {} {}", cut.over, cut.unit.noun());
        let fix = "return less, and let the model ask for more";
        self.losses.add(Harm::Cut, &what, fix, "");
        Some(cut)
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
    fn in_turn(&self, mut parts: Vec<Part>) -> Vec<Part> {
        let mut room = self.over;
        for part in parts.iter_mut().filter(|part| part.origin != Origin::Image) {
            let needed = self.unit.length(&part.text).next_multiple_of(4);
            if room == 0 {
                part.text = "[a block is left out]".into();
            } else if needed > room {
                let (head, tail) = (room / 2, room / 2);
                part.text = Self {
                    head,
                    tail,
                    ..*self
                }
                .apply(&part.text);
            }
            room = room.saturating_sub(needed);
        }
        parts
    }
}

/// A client parses a structure and writes it anew, so that `\u00e9` arrives as `é`.
fn reserialized(structure: Json<'_>) -> String {
    if structure.bytes().len() <= MAX_TREE
        && let Some(value) = structure.to_value()
    {
        return value.to_string();
    }
    let mut written = Vec::new();
    for (_, piece) in json::pieces(structure) {
        if piece.contains(&b'\\') {
            Json::checked(piece).text().encode(&mut written);
        } else {
            written.extend_from_slice(piece);
        }
    }
    String::from_utf8_lossy(&written).into_owned()
}

fn failure(text: &str) -> JsonBuf {
    let block = object! { "type" => "text", "text" => text };
    object! { "content" => [block], "isError" => true }
}
