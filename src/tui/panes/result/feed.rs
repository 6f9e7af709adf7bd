//! What is shown of a subscription to an event: how it stands, and its occurrences as rows.

use ratatui::text::Line;

use crate::client::CallError;
use crate::json::{Encode, JsonBuf, Object};
use crate::render::theme;
use crate::text;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::widgets::viewer::Source;
use crate::tui::widgets::{quiet, span};
use crate::workbench::{Feed, Run};

pub(super) fn source(run: &Run, feed: &Feed, context: &Context) -> Source {
    let mut parts = Vec::new();
    match run.ended.as_ref().map(|ended| &ended.outcome) {
        None => parts.push(Source::lines([standing(run, feed, context)])),
        Some(Ok(_) | Err(CallError::Cancelled)) => {}
        Some(Err(error)) => parts.push(super::outcome::failure(error, context)),
    }
    parts.push(Source::lines([counts(feed)]));
    if !feed.rows.is_empty() {
        let has_remarks = feed.rows.iter().any(|row| !row.get("remark").is(""));
        let rows = Vec::from_iter(feed.rows.iter().map(|row| columns(row, has_remarks)));
        parts.push(Source::Rows(rows.to_json().into()));
    }
    Source::Stack(parts)
}

/// A remark goes first, where a narrow pane still shows it.
fn columns(row: &JsonBuf, has_remarks: bool) -> JsonBuf {
    let remark = Object::default()
        .with("remark", has_remarks.then(|| row.get("remark")))
        .finish();
    Object::merge(
        remark.view(),
        Object::copy(row.view(), &["remark"]).finish().view(),
    )
    .finish()
}

fn standing(run: &Run, feed: &Feed, context: &Context) -> Line<'static> {
    let way = run
        .sending
        .call
        .delivery
        .map(|delivery| delivery.to_string())
        .unwrap_or_default();
    let state = match &feed.interruption {
        Some(reason) => span(
            format!("○ waiting to subscribe again: {}", context.mask(reason)),
            theme().warning,
        ),
        None if feed.is_active => span(format!("◉ subscribed by {way}"), theme().good),
        None => span(format!("○ subscribing by {way}"), theme().accent),
    };
    vec![
        state,
        quiet(format!("; {} ends it", context.key(Action::Cancel))),
    ]
    .into()
}

fn counts(feed: &Feed) -> Line<'static> {
    let mut line = Line::from(quiet(text::count(feed.occurrences, "occurrence")));
    for (count, noun) in [
        (feed.misfits, "misfit"),
        (feed.duplicates, "duplicate"),
        (feed.gaps, "gap"),
    ] {
        if count > 0 {
            line.push_span(span(
                format!(" · {}", text::count(count, noun)),
                theme().warning,
            ));
        }
    }
    if feed.rows.len() > 1 {
        line.push_span(quiet(" · the latest first"));
    }
    line
}
