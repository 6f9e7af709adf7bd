//! About the current server: its details, its log level and its roots.

use ratatui::text::Line;
use strum::VariantArray;

use super::body::{Dialog, Entry, Menu, Page, typed_path};
use super::overlay::{Draft, Next, Overlay, has_body};
use super::{NO_SERVER, Opened, Scene};
use crate::auth::Token;
use crate::client::{Command, Root};
use crate::form::Form;
use crate::json::{Json, object};
use crate::protocol::{ListKind, LogLevel};
use crate::text;
use crate::tui::context::Context;
use crate::tui::message::{Message, Outbox, Work};
use crate::tui::widgets::form::FormEditor;
use crate::tui::widgets::viewer::Source;
use crate::tui::widgets::{plain, quiet};
use crate::workbench::ServerId;

const LABEL_CELLS: usize = 14;

pub fn details(scene: &Scene<'_>) -> Opened {
    let server = scene.context.server().ok_or(NO_SERVER)?;
    let fact = |label: &str, fact: &str| {
        Line::from(vec![
            quiet(text::pad(label, LABEL_CELLS)),
            plain(scene.context.mask(fact)),
        ])
    };
    let mut parts = vec![Source::lines([fact(
        "server",
        &server.server.target.to_string(),
    )])];
    if let Some((info, transport)) = &server.info {
        let mut facts = vec![fact("transport", &transport.to_string())];
        facts.extend(
            info.facts()
                .into_iter()
                .map(|(label, text)| fact(label, &text)),
        );
        for kind in ListKind::all() {
            if let Some(hint) = &server.catalogue[kind].cache_hint {
                facts.push(fact("", &format!("{kind}: {hint}")));
            }
        }
        parts.push(Source::lines(facts));
    }
    let in_header = server.server.target.remote().and_then(Token::in_header);
    if let Some(token) = server.login.token.as_ref().or(in_header.as_ref()) {
        let facts = token.facts();
        let lines = facts.iter().map(|(label, text)| fact(label, text));
        parts.extend([Source::heading("Token"), Source::lines(lines)]);
        if let Some(claims) = &token.claims {
            parts.extend([Source::heading("Its claims"), Source::json(claims.view())]);
        }
    }
    if let Some((info, _)) = &server.info {
        if let Some(instructions) = info.instructions() {
            parts.extend([Source::heading("Instructions"), Source::Prose(instructions)]);
        }
        parts.extend([
            Source::heading("As the server wrote it"),
            Source::json(info.result.view()),
        ]);
    }
    Ok(Box::new(Page::new("Server", Source::Stack(parts))))
}

pub fn log_level(scene: &Scene<'_>) -> Opened {
    let server = scene.context.server().ok_or(NO_SERVER)?;
    let entry = |&level: &LogLevel| {
        let set = Work::Command(server.id, Command::SetLogLevel(level));
        Entry::new(level.to_string(), "", Message::Work(set))
    };
    let entries = LogLevel::VARIANTS.iter().map(entry).collect();
    Ok(Box::new(
        Menu::new("Log level", entries).at(server.log_level as usize),
    ))
}

struct Roots {
    dialog: Dialog,
    server: ServerId,
}
has_body!(Roots.dialog);

pub fn roots(scene: &Scene<'_>) -> Opened {
    let server = scene.context.server().ok_or(NO_SERVER)?;
    let folder = object! { "type" => "string", "description" => "a folder" };
    let mut form = FormEditor::new(Form::new(object! {
        "properties" => object! { "roots" => object! { "type" => "array", "items" => folder } },
        "required" => ["roots"],
    }));
    let paths: Vec<String> = server
        .manner
        .roots
        .iter()
        .map(|root| text::path(&root.path))
        .collect();
    form.load(object! { "roots" => paths }.view());
    let text = Source::remark("The folders that the server is told it may work in.");
    Ok(Box::new(Roots {
        dialog: Dialog::with_form("Roots", text, form),
        server: server.id,
    }))
}

impl Overlay for Roots {
    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        let Some(value) = self.dialog.submit(context, out) else {
            return Next::Stay;
        };
        let paths = value.get("roots").items().filter_map(Json::as_string);
        let roots: Result<Vec<Root>, String> = paths
            .filter(|path| !path.trim().is_empty())
            .map(|path| Root::new(&typed_path(&path)))
            .collect();
        match roots {
            Ok(roots) => {
                out.say(text::count(roots.len(), "root"));
                out.work(Work::Command(self.server, Command::SetRoots(roots)));
                Next::Close
            }
            Err(problem) => Next::refuse(problem, out),
        }
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft::Roots(self.server))
    }
}
