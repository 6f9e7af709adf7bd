//! A server's reference, in Markdown.

use itertools::Itertools;

use crate::form::{Parameter, parameters};
use crate::json::JsonBuf;
use crate::protocol::skills::Skill;
use crate::protocol::{Item, ListKind, ServerInfo};

const HINTS: [(&str, &str); 4] = [
    ("readOnlyHint", "read-only"),
    ("destructiveHint", "destructive"),
    ("idempotentHint", "idempotent"),
    ("openWorldHint", "open world"),
];

pub fn of_server(info: &ServerInfo, items: &[Item]) -> String {
    let mut blocks = vec![format!("# {}", inline(&info.label()))];
    blocks.extend(quoted(&info.instructions().unwrap_or_default()));
    for kind in ListKind::all() {
        let mut list: Vec<&Item> = items.iter().filter(|item| item.kind == kind).collect();
        list.sort_by(|one, other| one.id.cmp(&other.id));
        if !list.is_empty() {
            blocks.push(format!(
                "## {}",
                heck::ToTitleCase::to_title_case(kind.field())
            ));
            blocks.extend(list.into_iter().map(|item| of_item(item, "###")));
        }
    }
    blocks.join("\n\n")
}

/// `heading` is the marks before its name.
pub fn of_item(item: &Item, heading: &str) -> String {
    let mut blocks = vec![format!("{heading} {}", code(&item.id))];
    let hints = HINTS
        .iter()
        .filter(|(hint, _)| item.json.get("annotations").get(hint).is_true());
    let mut facts = Vec::from_iter(
        item.title()
            .map(|title| format!("**{}**", inline(title.trim()))),
    );
    if item.name != item.id {
        facts.push(inline(&item.name));
    }
    facts.extend(item.json.get("mimeType").as_str().map(|kind| code(&kind)));
    facts.extend(hints.map(|(_, word)| (*word).to_owned()));
    facts.extend(item.deliveries().iter().map(|way| format!("by {way}")));
    if !facts.is_empty() {
        blocks.push(facts.join(" · "));
    }
    blocks.extend(quoted(&item.description()));
    match table("Parameter", &item.input_schema()) {
        None if item.kind == ListKind::Tools => blocks.push("It lists no parameters.".into()),
        table => blocks.extend(table),
    }
    if let Some(schema) = item.output_schema().present() {
        let heading = if item.kind == ListKind::Events {
            "Data"
        } else {
            "Returns"
        };
        blocks.extend(table(heading, &item.json.share(schema)));
    }
    if item.kind == ListKind::Skills {
        let skill = Skill(item.json.view());
        let files = skill
            .files()
            .map(|file| format!("- {}", code(&skill.path_of(&file.get("uri").text()))));
        blocks.extend(Some(files.into_iter().join("\n")).filter(|list| !list.is_empty()));
    }
    blocks.join("\n\n")
}

/// Each parameter, with the names that lead to it.
pub(super) fn parameters_by_path(schema: &JsonBuf) -> Vec<(String, Parameter)> {
    let mut names: Vec<String> = Vec::new();
    let with_path = |parameter: Parameter| {
        names.truncate(parameter.depth);
        let lead = names.concat();
        let name = if parameter.is_variant {
            format!("({})", parameter.name)
        } else {
            parameter.name.clone()
        };
        let items = "[]".repeat(parameter.kind.matches("list of").count());
        names.push(format!("{name}{items}."));
        (lead + &name, parameter)
    };
    parameters(schema).into_iter().map(with_path).collect()
}

fn table(heading: &str, schema: &JsonBuf) -> Option<String> {
    let row = |(path, parameter): (String, Parameter)| {
        let mut notes = Vec::from_iter(parameter.facts.iter().map(|fact| inline(fact)));
        notes.insert(0, inline(&parameter.kind));
        let required = if parameter.is_required { "yes" } else { "" };
        let description = without_html(parameter.description.trim()).replace('\n', "<br>");
        table_row(&[&code(&path), &notes.join(", "), required, &description])
    };
    let rows: Vec<String> = parameters_by_path(schema).into_iter().map(row).collect();
    if rows.is_empty() {
        return None;
    }
    let head = format!("| {heading} | Type | Required | Description |\n|---|---|---|---|");
    Some(format!("{head}\n{}", rows.join("\n")))
}

pub fn table_row(cells: &[&str]) -> String {
    let cells: Vec<String> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |", cells.join(" | "))
}

/// A description keeps its Markdown. In a quote, its headings and open fences end where it does.
fn quoted(description: &str) -> Option<String> {
    let description = without_html(&without_indent(description));
    let lines = description.trim().lines();
    let lines: Vec<String> = lines
        .map(|line| format!("> {line}").trim_end().into())
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// A docstring keeps the indent of its source, which Markdown would take for code.
fn without_indent(text: &str) -> String {
    let indent_of = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let later = text.lines().skip(1).filter(|line| !line.trim().is_empty());
    let shared = later.map(indent_of).min().unwrap_or(0);
    let mut lines = text
        .lines()
        .map(|line| &line[shared.min(indent_of(line))..]);
    lines.join("\n")
}

/// Markdown in which a tag such as `<example>` is shown, and not obeyed.
fn without_html(markdown: &str) -> String {
    let mut safe = String::new();
    let mut written = 0;
    let markdown = markdown.replace("\r\n", "\n");
    for (event, range) in pulldown_cmark::Parser::new(&markdown).into_offset_iter() {
        if matches!(
            event,
            pulldown_cmark::Event::Html(_) | pulldown_cmark::Event::InlineHtml(_)
        ) {
            safe += &markdown[written..range.start];
            safe += &markdown[range.clone()].replace('<', "&lt;");
            written = range.end;
        }
    }
    safe + &markdown[written..]
}

/// Text on one line, none of which is taken for markup.
pub fn inline(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\n' | '\r' => escaped.push(' '),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '&' | '~' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

pub fn code(text: &str) -> String {
    let text = text.replace(['\n', '\r'], " ");
    let longest = text.split(|character| character != '`').map(str::len).max();
    match longest.unwrap_or(0) {
        0 => format!("`{text}`"),
        run => format!("{0} {text} {0}", "`".repeat(run + 1)),
    }
}
