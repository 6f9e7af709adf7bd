//! One saved call, and its JSON.

use super::FLOWS;
use crate::json::{self, Encode, Json, JsonBuf, Kind, Object, object};
use crate::protocol::{ItemKey, ListKind};
use crate::text;

/// Each kind of call, by the member that names what is called.
const KINDS: [(&str, ListKind); 3] = [
    ("tool", ListKind::Tools),
    ("prompt", ListKind::Prompts),
    ("resource", ListKind::Resources),
];
const KEYS: [&str; 8] = [
    "name",
    "tool",
    "prompt",
    "resource",
    "arguments",
    "answers",
    "capture",
    "expect",
];

#[derive(Clone, Debug, PartialEq)]
pub struct SavedCall {
    pub name: String,
    pub kind: ListKind,
    /// A string or, for a resource, a variable.
    pub id: JsonBuf,
    /// A secret stands in them as `{"$env": "VARIABLE"}`, and a captured value as `{"$var": "NAME"}`.
    pub arguments: JsonBuf,
    /// For its elicitations, in order: a form's content, `"decline"` or `"cancel"`.
    pub answers: Vec<JsonBuf>,
    /// Each variable that it sets, with the jq filter that finds its value in the result.
    pub capture: Vec<(String, String)>,
    pub expect: Expectation,
    /// False in version 1, to which `$var` is a key like any other.
    pub has_variables: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Expectation {
    /// A jq filter that must hold of the result.
    pub jq: Option<String>,
    /// The call must fail, with this text in its error.
    pub error: Option<String>,
    /// A refusal in the tool's own words is as good as a result.
    pub may_refuse: bool,
    pub max_ms: Option<u64>,
    /// The result must equal its snapshot, but for these jq paths.
    pub snapshot: Option<Vec<String>>,
}

impl SavedCall {
    pub fn new(name: &str, kind: ListKind, id: &str, arguments: JsonBuf) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            id: id.to_json(),
            arguments,
            answers: Vec::new(),
            capture: Vec::new(),
            expect: Expectation::default(),
            has_variables: false,
        }
    }

    pub fn read(json: Json<'_>, has_flows: bool) -> Result<Self, String> {
        only_keys(json, &KEYS)?;
        let named = KINDS.into_iter().filter(|(key, _)| json.get(key).exists());
        let [(key, kind)] = named.collect::<Vec<_>>()[..] else {
            return Err("it needs exactly one of tool, prompt and resource".into());
        };
        if kind == ListKind::Resources && json.get("arguments").exists() {
            return Err("a resource takes no arguments; write its whole URI".into());
        }
        let id = match json.get(key) {
            uri if has_flows && kind == ListKind::Resources && uri.get("$var").exists() => uri,
            _ => typed(json, key, Kind::String)?,
        };
        let arguments = typed(json, "arguments", Kind::Object)?.present();
        let call = Self {
            name: typed(json, "name", Kind::String)?
                .present()
                .unwrap_or(id)
                .text()
                .into(),
            kind,
            id: json::compact(id),
            arguments: arguments.map_or_else(|| object! {}, json::compact),
            answers: answers(typed(json, "answers", Kind::Array)?)?,
            capture: capture(typed(json, "capture", Kind::Object)?)?,
            expect: Expectation::read(typed(json, "expect", Kind::Object)?)?,
            has_variables: has_flows,
        };
        if call.is_of_flow() && !has_flows {
            return Err(format!(
                r#"capture, answers, mayRefuse and snapshot need "version": {FLOWS}"#
            ));
        }
        Ok(call)
    }

    /// Whether it needs format version 2.
    pub(super) fn is_of_flow(&self) -> bool {
        self.expect.snapshot.is_some()
            || self.expect.may_refuse
            || !self.capture.is_empty()
            || !self.answers.is_empty()
            || !self.variables().is_empty()
    }

    /// The names of the captured values that it needs.
    pub fn variables(&self) -> Vec<String> {
        if self.has_variables {
            self.named_by("$var")
        } else {
            Vec::new()
        }
    }

    /// The variables of the environment that it needs.
    pub fn environment(&self) -> Vec<String> {
        self.named_by("$env")
    }

    fn named_by(&self, sign: &str) -> Vec<String> {
        let mut names = Vec::new();
        for used in [&self.id, &self.arguments].into_iter().chain(&self.answers) {
            used.view().walk(&mut |key, value| {
                if key.is(sign) {
                    names.extend(value.as_string());
                }
            });
        }
        names
    }

    /// What it calls. A resource whose URI is a variable matches no listed item.
    pub fn item_key(&self) -> ItemKey {
        ItemKey::new(self.kind, &self.id.view().text())
    }

    /// The member that names what is called.
    pub fn key(&self) -> &'static str {
        let named = KINDS.iter().find(|(_, kind)| *kind == self.kind);
        named.map_or("resource", |(key, _)| key)
    }

    pub fn to_json(&self) -> JsonBuf {
        let mut call = Object::default()
            .with("name", &self.name)
            .with(self.key(), &self.id);
        if self.key() != "resource" {
            call.push("arguments", &self.arguments);
        }
        if !self.answers.is_empty() {
            call.push("answers", &self.answers);
        }
        if !self.capture.is_empty() {
            call.push("capture", Object::from_iter(self.capture.clone()));
        }
        if self.expect != Expectation::default() {
            call.push("expect", self.expect.to_json());
        }
        call.to_json()
    }
}

impl Expectation {
    fn read(expect: Json<'_>) -> Result<Self, String> {
        only_keys(expect, &["jq", "error", "mayRefuse", "maxMs", "snapshot"])?;
        Ok(Self {
            jq: typed(expect, "jq", Kind::String)?.as_string(),
            error: typed(expect, "error", Kind::String)?.as_string(),
            may_refuse: typed(expect, "mayRefuse", Kind::Boolean)?.is_true(),
            max_ms: typed(expect, "maxMs", Kind::Number)?
                .as_f64()
                .map(|millis| millis as u64),
            snapshot: ignored_paths(expect.get("snapshot"))?,
        })
    }

    fn to_json(&self) -> JsonBuf {
        let snapshot = self.snapshot.as_ref().map(|ignored| match ignored[..] {
            [] => true.to_json(),
            _ => object! { "ignore" => ignored },
        });
        object! {
            "jq" => self.jq,
            "error" => self.error,
            "mayRefuse" => self.may_refuse.then_some(true),
            "maxMs" => self.max_ms,
            "snapshot" => snapshot,
        }
    }
}

fn ignored_paths(snapshot: Json<'_>) -> Result<Option<Vec<String>>, String> {
    match snapshot.kind() {
        Kind::Missing | Kind::Boolean => Ok(snapshot.is_true().then(Vec::new)),
        Kind::Object => {
            only_keys(snapshot, &["ignore"])?;
            let paths = typed(snapshot, "ignore", Kind::Array)?
                .items()
                .map(Json::as_string);
            let paths: Option<Vec<String>> = paths.collect();
            paths
                .map(Some)
                .ok_or("each item of ignore must be a jq path, as a string".into())
        }
        other => Err(format!(
            "snapshot must be true or an object, not {}",
            other.phrase()
        )),
    }
}

fn answers(list: Json<'_>) -> Result<Vec<JsonBuf>, String> {
    let read = |answer: Json<'_>| {
        if answer.kind() == Kind::Object || answer.is("decline") || answer.is("cancel") {
            Ok(json::compact(answer))
        } else {
            Err(r#"each of answers must be an object, "decline" or "cancel""#.to_owned())
        }
    };
    list.items().map(read).collect()
}

fn capture(members: Json<'_>) -> Result<Vec<(String, String)>, String> {
    let read = |(name, filter): (Json<'_>, Json<'_>)| match filter.as_string() {
        Some(filter) => Ok((name.text().into_owned(), filter)),
        None => Err(format!("capture: {name} must be a jq filter, as a string")),
    };
    members.members().map(read).collect()
}

/// Refuses an unknown or repeated key, so that a mistyped expectation cannot pass unread.
pub(super) fn only_keys(object: Json<'_>, known: &[&str]) -> Result<(), String> {
    for (key, _) in object.members() {
        if !known.iter().any(|name| key.is(name)) {
            let suggestion = text::suggestion(&key.text(), known.iter().copied());
            return Err(format!("unknown key {key}{suggestion}"));
        }
        if object.members().filter(|(other, _)| *other == key).count() > 1 {
            return Err(format!("{key} is given twice"));
        }
    }
    Ok(())
}

pub(super) fn typed<'a>(object: Json<'a>, key: &str, kind: Kind) -> Result<Json<'a>, String> {
    let value = object.get(key);
    if !value.exists() || value.kind() == kind {
        Ok(value)
    } else {
        Err(format!(
            "{key} must be {}, not {}",
            kind.phrase(),
            value.kind().phrase()
        ))
    }
}
