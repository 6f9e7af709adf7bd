//! What is shown of a run that has ended.

use crate::client::CallError;
use crate::json::JsonBuf;
use crate::protocol::code;
use crate::render::theme;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::viewpoint;
use crate::tui::widgets::difference_lines;
use crate::tui::widgets::span;
use crate::tui::widgets::viewer::{Source, Viewer};
use crate::workbench::{Ended, Run};

/// Has a viewer show a run's outcome, under how it met its expectation and how it differs from the
/// one before.
pub(super) fn fill(viewer: &mut Viewer, run: &Run, ended: &Ended, context: &Context) {
    if let Some(feed) = &run.feed {
        return viewer.replace(super::feed::source(run, feed, context));
    }
    let mut parts = Vec::new();
    match ended.differences.as_deref() {
        None => {}
        Some([]) => parts.push(Source::lines([span("✓ as expected", theme().good).into()])),
        Some(differences) => parts.push(Source::lines(difference_lines(differences))),
    }
    if let Some((before, now)) = ended.before.as_ref().zip(run.answer()) {
        parts.push(Source::rule("since the result before"));
        parts.push(Source::Difference(before.clone(), now.clone()));
        parts.push(Source::heading("now"));
    }
    let client = context.viewpoint.client.clone();
    let delivered = client.and_then(|client| {
        let server = context.bench.server(run.sending.server)?;
        Some(Source::Delivered(
            client,
            viewpoint::called(run, server)?.into(),
        ))
    });
    parts.push(delivered.unwrap_or_else(|| {
        match &ended.outcome {
            Ok(result) => super::skill::of_read(run, result, context)
                .unwrap_or_else(|| Source::Result(result.clone(), ended.output_schema.clone())),
            Err(error) => failure(error, context),
        }
    }));
    viewer.replace(Source::Stack(parts));
    viewer.bytes = run.answer().map(|answer| answer.bytes().clone());
}

pub(super) fn failure(error: &CallError, context: &Context) -> Source {
    let mut text = error.to_string();
    if matches!(error, CallError::Transport(fault) if fault.is_of_credentials()) {
        text += &format!(
            "\n{} gives the connection a header",
            context.key(Action::Reconnect)
        );
    }
    let Some(rpc) = error.rpc() else {
        return Source::Failure(text, JsonBuf::default());
    };
    if rpc.code() == code::URL_ELICITATION_REQUIRED {
        text.push_str("\nfinish in the browser, then send the call again");
    }
    Source::Failure(text, rpc.0.share(rpc.data()))
}
