//! What is shown of a skill, of a file in one, and of a directory.

use crate::json::{Json, JsonBuf, object};
use crate::protocol::skills::{self, Skill};
use crate::protocol::{Item, ListKind};
use crate::render::theme;
use crate::text;
use crate::tui::context::Context;
use crate::tui::widgets::viewer::{Link, Source};
use crate::tui::widgets::{quiet, span};
use crate::workbench::Run;

/// All that a skill's entry tells, for which nothing has to be read.
pub(super) fn outline(item: &Item, context: &Context) -> Vec<Source> {
    let skill = Skill(item.json.view());
    let mut parts = vec![Source::heading("Files")];
    if skill.is_dynamic() {
        parts.push(Source::remark(
            "they are made on demand, and have no digests",
        ));
    }
    for file in skill.files() {
        let uri = file.get("uri").text();
        let size = file
            .get("size")
            .as_i64()
            .and_then(|size| size.try_into().ok());
        parts.push(link(
            &uri,
            &skill.path_of(&uri),
            &size.map(text::size).unwrap_or_default(),
            context,
        ));
    }
    let reads_directories = context
        .server()
        .and_then(|server| server.ready())
        .is_some_and(|info| info.reads_directories());
    if reads_directories && let Some(root) = skill.root() {
        parts.push(link(
            &root,
            "./",
            "the folder, as the server lists it",
            context,
        ));
    }
    let front_matter = item.json.share(skill.front_matter());
    parts.extend([
        Source::heading("Front matter"),
        Source::Record(front_matter),
    ]);
    parts
}

/// The result of a read of ours in a skill. None for any other.
pub(super) fn of_read(run: &Run, result: &JsonBuf, context: &Context) -> Option<Source> {
    let uri = run.sending.call.params.get("uri").as_str()?;
    if !run.is_ours() {
        return None;
    }
    let listed = context.bench.server(run.sending.server)?.catalogue[ListKind::Skills].listed();
    let covers = |item: &&Item| {
        Skill(item.json.view())
            .root()
            .is_some_and(|root| format!("{uri}/").starts_with(&(root + "/")))
    };
    let item = listed
        .iter()
        .filter(covers)
        .max_by_key(|item| item.id.len())?;
    let skill = Skill(item.json.view());
    if let Some(children) = result.get("resources").present() {
        return Some(directory(children, skill, context));
    }
    // The entry may have changed since the read, or not have been there yet.
    skill.verify(&uri, result.view()).ok()?;
    let assurance = if skill.is_dynamic() {
        quiet("a dynamic skill has no digest to check this by")
    } else {
        span("✓ its size and digest are as listed", theme().good)
    };
    let mut parts = vec![Source::lines([assurance.into()])];
    if run.sending.item.kind != ListKind::Skills {
        parts.push(Source::Result(result.clone(), JsonBuf::default()));
        return Some(Source::Stack(parts));
    }
    let bytes = skills::bytes_of(result.view())?;
    let document = String::from_utf8_lossy(&bytes);
    let (_, markdown) = skills::split(&document)?;
    let block =
        object! { "type" => "text", "mimeType" => "text/markdown", "text" => markdown.trim() };
    parts.push(Source::Result(
        object! { "content" => [block] },
        JsonBuf::default(),
    ));
    parts.extend(outline(item, context));
    Some(Source::Stack(parts))
}

fn directory(children: Json<'_>, skill: Skill<'_>, context: &Context) -> Source {
    let child = |child: Json<'_>| {
        let [uri, kind] = child.pick(["uri", "mimeType"]).map(Json::text);
        match &*kind {
            skills::DIRECTORY_TYPE => link(&uri, &(skill.path_of(&uri) + "/"), "", context),
            _ => link(&uri, &skill.path_of(&uri), &kind, context),
        }
    };
    let mut parts: Vec<Source> = children.items().map(child).collect();
    if parts.is_empty() {
        parts.push(Source::remark("the directory is empty"));
    }
    Source::Stack(parts)
}

fn link(uri: &str, path: &str, about: &str, context: &Context) -> Source {
    let line = vec![
        span(format!("↗ {}", context.mask(path)), theme().key),
        quiet(format!("  {}", context.mask(about))),
    ];
    Source::Lines(vec![line.into()], Some(Link::Resource(uri.to_owned())))
}
