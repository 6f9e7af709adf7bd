//! The status line: the servers on the left, and what needs attention on the right.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::check::Level;
use crate::client::Status;
use crate::render::theme;
use crate::text;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::widgets::{clip, draw_lines, plain, quiet, span};
use crate::workbench::{Recording, ServerState};

pub(super) fn draw(
    frame: &mut Frame<'_>,
    area: Rect,
    waiting: usize,
    is_typing: bool,
    context: &Context,
) {
    let mut left = vec![plain(" ")];
    match context.server() {
        Some(server) => left.extend(describe(server, context)),
        None => left.push(span("mcp-tui", Style::new().bold())),
    }
    for other in context.other_servers().take(area.width.into()) {
        let name = text::clip(&context.mask(&other.name()), 20);
        left.extend([quiet("  │ "), light(other), plain(name)]);
    }
    let markers = markers(waiting, is_typing, context).into_iter();
    let right: Line<'_> = markers
        .flat_map(|marker| [plain("  "), marker])
        .chain([plain(" ")])
        .collect();
    let room = usize::from(area.width).saturating_sub(right.width());
    draw_lines(frame, area, [clip(left.into(), room)]);
    frame.render_widget(right.right_aligned(), area);
}

fn describe(server: &ServerState, context: &Context) -> Vec<Span<'static>> {
    let name = match &server.info {
        Some((info, _)) if !context.has_several_servers() => info.label(),
        _ => server.name(),
    };
    let mut spans = vec![
        light(server),
        span(context.mask(&name), Style::new().bold()),
    ];
    if let Some((info, transport)) = &server.info {
        spans.push(quiet(format!(" · {transport} · {}", info.revision)));
    }
    if server.is_recorded {
        spans.push(quiet(" · recorded"));
    }
    spans
}

fn light(server: &ServerState) -> Span<'static> {
    match server.status {
        Status::Ready(..) => span("● ", theme().good),
        Status::Connecting => span("◌ ", theme().warning),
        Status::Down { .. } if server.is_recorded => quiet("○ "),
        Status::Down { .. } => span("✗ ", theme().bad),
    }
}

fn markers(waiting: usize, is_typing: bool, context: &Context) -> Vec<Span<'static>> {
    let key = |action| context.keymap.label(action, is_typing);
    let mut markers = Vec::new();
    if waiting > 0 {
        let answer = key(Action::Answer).unwrap_or_default();
        markers.push(span(
            format!(" ? {waiting} waiting: {answer} "),
            theme().warning.reversed(),
        ));
    }
    if let Some(client) = &context.viewpoint.client {
        markers.push(span(format!("as {}", client.label()), theme().accent));
    }
    let running = context.bench.runs.running_count();
    if running > 0 {
        markers.push(span(format!("{running} running"), theme().accent));
    }
    markers.extend(findings_marker(key(Action::Findings), context));
    if context
        .server()
        .is_some_and(|server| server.is_watch_paused)
    {
        let restart = key(Action::Restart).unwrap_or_default();
        markers.push(span(format!("watching paused: {restart}"), theme().warning));
    } else if !context.setup.options.watch.is_empty() {
        markers.push(quiet("watching"));
    }
    match context.bench.recording {
        Recording::Off => {}
        Recording::On => markers.push(quiet("recording")),
        Recording::Stopped => markers.push(span("RECORDING STOPPED", theme().bad.bold())),
    }
    if context.revealed {
        markers.push(span("SECRETS SHOWN", theme().bad.bold()));
    }
    let mut remotes = context
        .bench
        .servers()
        .filter_map(|server| server.server.target.remote());
    if remotes.any(|remote| remote.tls.insecure) {
        markers.push(span("INSECURE", theme().bad.bold()));
    }
    markers
}

fn findings_marker(key: Option<String>, context: &Context) -> Option<Span<'static>> {
    let mut findings = context.bench.findings_of(context.server()?);
    let count = findings.clone().count();
    if count == 0 {
        return None;
    }
    let style = if findings.any(|finding| finding.level() == Level::Must) {
        theme().bad
    } else {
        theme().warning
    };
    let key = key.map(|key| format!(": {key}")).unwrap_or_default();
    Some(span(format!("⚠ {count}{key}"), style))
}
