//! Asking the server to complete the argument of a prompt or a template.

use super::FormPane;
use crate::client::Call;
use crate::json::{Json, Object, object};
use crate::protocol::{ListKind, method};
use crate::tui::context::Context;
use crate::tui::layout::Pane;
use crate::tui::message::{Outbox, Work};
use crate::workbench::{News, ServerId};

impl FormPane {
    /// Asks for completions of the focused field, if it or its text has changed.
    pub fn ask_for_completions(&mut self, focus: Pane, context: &Context, out: &mut Outbox) {
        let request = if focus == Pane::Form {
            self.completion_request(context)
        } else {
            None
        };
        if request == self.completing {
            return;
        }
        // An outdated one is ignored rather than cancelled: some servers do not survive a cancel.
        self.completing.clone_from(&request);
        if let Some((server, call)) = request {
            out.work(Work::Ask(server, call));
        }
    }

    pub fn take_news(&mut self, news: &News, context: &Context) {
        let News::Answered {
            server,
            call,
            outcome,
            ..
        } = news
        else {
            return;
        };
        if self.completion_request(context) == Some((*server, call.clone()))
            && let Some(draft) = self.draft_mut()
        {
            let result = outcome.clone().unwrap_or_default();
            let values = result.get("completion").get("values").items();
            draft.editor.completions = values.filter_map(Json::as_string).collect();
        }
    }

    fn completion_request(&self, context: &Context) -> Option<(ServerId, Call)> {
        let server = context.server().filter(|server| !server.is_recorded)?;
        let draft = self.draft()?;
        let reference = match draft.item.kind {
            _ if !server.ready()?.offers_completion() => return None,
            ListKind::Prompts => object! { "type" => "ref/prompt", "name" => draft.item.id },
            ListKind::Templates => object! { "type" => "ref/resource", "uri" => draft.item.id },
            ListKind::Tools | ListKind::Resources | ListKind::Skills | ListKind::Events => {
                return None;
            }
        };
        let field = draft.editor.focused_node()?;
        if !field.takes_text() || field.spec.is_secret(&field.key) {
            return None;
        }
        let filled = draft.editor.draft()?.view().members();
        let others: Object = filled
            .filter(|(name, value)| !name.is(&field.key) && !value.is(""))
            .collect();
        let params = object! {
            "ref" => reference,
            "argument" => object! { "name" => &*field.key, "value" => &*field.text },
            "context" => (!others.is_empty()).then(|| object! { "arguments" => others }),
        };
        Some((server.id, Call::new(method::COMPLETE, params)))
    }
}
