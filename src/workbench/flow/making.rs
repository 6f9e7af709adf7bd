//! Turning calls that were made by hand into a flow.

mod origins;

use self::origins::{Origin, Sought};
use crate::json::{Encode, Json, JsonBuf, Kind, MAX_DEPTH, Object, object};
use crate::protocol::{ListKind, content};
use crate::store::saved_calls::{SavedCall, name_secrets};
use crate::text;
use crate::traffic::Secrets;
use crate::workbench::{Run, Sending};

/// A call that was made, with what came of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Made {
    pub sending: Sending,
    /// What its elicitations were answered with.
    pub answers: Vec<JsonBuf>,
    /// Missing if there was none.
    pub result: JsonBuf,
    pub has_failed: bool,
}

impl Made {
    pub fn of(run: &Run) -> Option<Self> {
        if run.feed.is_some() {
            return None;
        }
        let ended = run.ended.as_ref()?;
        Some(Self {
            sending: run.sending.clone(),
            answers: [&run.sending.call.answers[..], &run.answers].concat(),
            result: run.answer().cloned()?,
            has_failed: ended.is_error,
        })
    }

    /// The call as it was made, with a variable for each secret.
    pub fn as_saved(&self, secrets: &Secrets) -> SavedCall {
        let Sending {
            item,
            call,
            arguments,
            ..
        } = &self.sending;
        let mut saved = match item.kind {
            ListKind::Resources | ListKind::Templates | ListKind::Skills => {
                let uri = secrets.mask_text(&call.params.get("uri").text());
                SavedCall::new(&item.name, ListKind::Resources, &uri, object! {})
            }
            kind => {
                let arguments = arguments
                    .view()
                    .present()
                    .map_or_else(|| object! {}, Json::to_buf);
                SavedCall::new(
                    &item.name,
                    kind,
                    &item.id,
                    name_secrets(&item.id, arguments.view(), secrets),
                )
            }
        };
        saved.name = secrets.mask_text(&saved.name);
        for answer in &self.answers {
            saved.answers.push(match answer.get("content").present() {
                _ if !answer.get("action").is("accept") => answer.get("action").to_buf(),
                Some(content) => name_secrets("", content, secrets),
                None => object! {},
            });
        }
        saved
    }
}

/// Each jq filter that leads from a result to data in it, with that data.
pub(super) fn data_roots(result: &JsonBuf) -> Vec<(String, JsonBuf)> {
    let mut roots = Vec::new();
    if let Some(structure) = result.get("structuredContent").present() {
        roots.push((".structuredContent".to_owned(), result.share(structure)));
    }
    let list = if result.get("contents").exists() {
        "contents"
    } else {
        "content"
    };
    let blocks = content::blocks(result.view());
    if blocks.len() > 1
        && let Some(rows) = content::written_value(&blocks)
    {
        roots.push((format!("[.{list}[].text | fromjson]"), rows));
        return roots;
    }
    for (place, block) in result.get(list).items().enumerate() {
        if let Some(Ok(data)) = block.get("text").as_string().map(JsonBuf::parse) {
            roots.push((format!(".{list}[{place}].text | fromjson"), data));
        }
    }
    roots
}

/// The calls, in the same order, with a capture wherever a value came from an earlier result.
pub fn from_calls(made: &[Made], secrets: &Secrets) -> Vec<SavedCall> {
    let mut maker = Maker {
        made,
        calls: Vec::new(),
    };
    for call in made {
        let mut saved = call.as_saved(secrets);
        saved.has_variables = true;
        saved.expect.error = call.has_failed.then(String::new);
        saved.arguments = maker.link("", call.sending.arguments.view(), saved.arguments.view(), 0);
        for (answer, sent) in saved.answers.iter_mut().zip(&call.answers) {
            *answer = maker.link("", sent.get("content"), answer.view(), 0);
        }
        if saved.kind == ListKind::Resources {
            saved.id = maker.link("uri", saved.id.view(), saved.id.view(), 0);
        }
        maker.calls.push(saved);
    }
    maker.calls
}

struct Maker<'a> {
    made: &'a [Made],
    /// Those that come before the one that is being linked.
    calls: Vec<SavedCall>,
}

impl Maker<'_> {
    /// `saved` is `sent` without its secrets. Each part that came from an earlier result becomes a
    /// variable, be it a secret or not.
    fn link(&mut self, name: &str, sent: Json<'_>, saved: Json<'_>, depth: usize) -> JsonBuf {
        match sent.kind() {
            Kind::Object if depth < MAX_DEPTH && saved.kind() == Kind::Object => {
                let mut linked = Object::default();
                for ((_, sent), (key, saved)) in sent.members().zip(saved.members()) {
                    linked.push(key, self.link(&key.text(), sent, saved, depth + 1));
                }
                linked.to_json()
            }
            Kind::Array if depth < MAX_DEPTH && saved.kind() == Kind::Array => {
                let items = sent.items().zip(saved.items());
                let items = items.map(|(sent, saved)| self.link(name, sent, saved, depth + 1));
                items.collect::<Vec<_>>().to_json()
            }
            Kind::String | Kind::Number => {
                let earlier = &self.made[..self.calls.len()];
                match (Sought { name, value: sent }).origin(earlier) {
                    Some(origin) => object! { "$var" => self.capture(name, origin) },
                    None => self
                        .link_piece(saved, name == "uri")
                        .unwrap_or(saved.to_buf()),
                }
            }
            _ => saved.to_buf(),
        }
    }

    /// A text in which an id came from an earlier result, as that variable with the rest around it.
    fn link_piece(&mut self, value: Json<'_>, is_uri: bool) -> Option<JsonBuf> {
        let earlier = &self.made[..self.calls.len()];
        let text = value.as_string()?;
        let (piece, origin) = origins::pieces(&text, is_uri)
            .into_iter()
            .find_map(|piece| {
                let id = text[piece.clone()].to_json();
                Some((
                    piece,
                    Sought {
                        name: "id",
                        value: id.view(),
                    }
                    .origin(earlier)?,
                ))
            })?;
        let after = Some(&text[piece.end..]).filter(|after| !after.is_empty());
        let variable = self.capture("id", origin);
        Some(object! { "$var" => variable, "before" => &text[..piece.start], "after" => after })
    }

    /// The variable that holds the value of an origin.
    fn capture(&mut self, name: &str, origin: Origin) -> String {
        let mut known = self.calls[origin.call].capture.iter();
        if let Some((variable, _)) = known.find(|(_, filter)| *filter == origin.filter) {
            return variable.clone();
        }
        let stem = text::words(name).join("_");
        let is_taken = |variable: &String| {
            let mut captures = self.calls.iter().flat_map(|call| &call.capture);
            captures.any(|(taken, _)| taken == variable)
        };
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let mut names = std::iter::once(stem.clone()).chain(numbered);
        let variable = names
            .find(|variable| !is_taken(variable))
            .unwrap_or_default();
        self.calls[origin.call]
            .capture
            .push((variable.clone(), origin.filter));
        variable
    }
}
