//! The connection to the current server: its actions, and what stands in place of form and result
//! while it is down.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use strum::VariantArray;

use super::{Actions, Cover, Offer};
use crate::auth::Step;
use crate::client::{Call, Command, SILENCE_ADVICE, Status};
use crate::json::JsonBuf;
use crate::protocol::{ListKind, method};
use crate::render::{self, theme};
use crate::text::FileLine;
use crate::traffic::{Channel, Seq, Summary};
use crate::transport::Fault;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::layout::Pane;
use crate::tui::message::{Outbox, Show, Work};
use crate::tui::widgets::{draw_border, draw_wrapped, inside, paragraph, plain, quiet, span, wrap};
use crate::workbench::ServerState;

const NO_TAP: &str = "Waiting for traffic.

In a client's config, put
  mcp-tui tap -- COMMAND
in place of the server's command. Its traffic shows here as soon as it starts.";

/// A restart that is over sooner than this never takes the form off the screen.
const BRIEF: Duration = Duration::from_millis(400);
/// After this long, a handshake may never be answered.
const LONG: Duration = Duration::from_secs(10);
/// How far back the latest stderr is looked for, and how much of it is shown.
const STDERR_WINDOW: usize = 200;
const STDERR_LINES: usize = 20;

/// The actions on a server as a whole.
pub(super) struct Commands;

impl Actions for Commands {
    fn offer(&self, action: Action, _: Pane, context: &Context) -> Option<Offer> {
        let login = context.server().map(|server| &server.login);
        let obstacle = match action {
            Action::Ping if context.server()?.is_modern() => "this revision has no ping",
            Action::AssumePkce if !login.is_some_and(|login| login.lacks_pkce) => {
                "no login has been refused for want of PKCE"
            }
            Action::LogIn if context.server()?.server.target.remote().is_none() => {
                "only a server that is reached by a URL has a login"
            }
            Action::Reconnect if context.server()?.server.target.session().is_some() => {
                "a session's server is reached as start was told"
            }
            Action::LogOut if login.is_none_or(|login| login.token.is_none()) => {
                "there is no login"
            }
            _ => return None,
        };
        Some(Offer::Unavailable(obstacle))
    }

    fn act(&mut self, action: Action, _: Pane, context: &Context, out: &mut Outbox) -> bool {
        let Some(server) = context.server() else {
            return false;
        };
        let id = server.id;
        let mut others = context.other_servers();
        match action {
            Action::Restart => out.work(Work::Command(id, Command::Restart)),
            Action::Disconnect => out.work(Work::Command(id, Command::Disconnect)),
            Action::AssumePkce => {
                out.work(Work::Command(id, Command::AssumePkce));
                out.work(Work::Command(id, Command::Restart));
            }
            Action::LogIn => out.work(Work::Command(id, Command::LogIn)),
            Action::LogOut => out.work(Work::Command(id, Command::LogOut)),
            Action::Ping => out.work(Work::Ask(id, Call::new(method::PING, JsonBuf::default()))),
            Action::ClearHistory => out.work(Work::ClearHistory(id)),
            Action::ReloadLists => {
                for kind in ListKind::all()
                    .filter(|&kind| server.ready().is_some_and(|info| info.offers(kind)))
                {
                    out.work(Work::Command(id, Command::Load(kind)));
                }
            }
            Action::NextServer => out.show(Show::Server(others.next().unwrap_or(server).id)),
            Action::PreviousServer => {
                out.show(Show::Server(others.next_back().unwrap_or(server).id))
            }
            _ => return false,
        }
        true
    }
}

pub(super) fn is_worth_showing(server: &ServerState) -> bool {
    match server.status {
        Status::Ready(..) => false,
        Status::Connecting => server.info.is_none() || server.since.elapsed() > BRIEF,
        Status::Down { .. } => true,
    }
}

/// The place that the last words of a server name.
pub(super) fn fault_at(server: &ServerState) -> Option<FileLine> {
    match &server.status {
        Status::Down {
            fault: Fault::Exited(told),
            ..
        } => FileLine::likeliest(told),
        _ => None,
    }
}

/// What the box says: a title, a report, and in the last line what to do.
struct Notice {
    title: Span<'static>,
    report: Vec<Line<'static>>,
    advice: String,
}

/// What fills the screen while there is no server, unless the picker does.
fn welcome(context: &Context) -> String {
    if context.setup.is_for_recordings {
        return NO_TAP.into();
    }
    let [servers, help, quit] = [Action::Servers, Action::Help, Action::Quit].map(|action| {
        context
            .keymap
            .label(action, false)
            .unwrap_or_else(|| action.to_string())
    });
    format!("No server is connected. {servers} chooses one, {help} lists the keys, {quit} quits.")
}

pub(super) fn draw_welcome(frame: &mut Frame<'_>, area: Rect, cover: Cover, context: &Context) {
    if cover < Cover::Box {
        draw_wrapped(
            frame,
            inside(area),
            paragraph(&welcome(context), Style::new()),
        );
    }
}

pub(super) fn draw(
    frame: &mut Frame<'_>,
    area: Rect,
    list: ListKind,
    in_form: bool,
    context: &Context,
) {
    let Some(server) = context.server() else {
        return;
    };
    let notice = match &server.status {
        _ if server.is_recorded => Notice {
            title: plain("Recording"),
            report: Vec::new(),
            advice: format!(
                "it holds no {list} so far; {} goes to the log",
                context.key(Action::FocusLog)
            ),
        },
        Status::Down { fault, redial_in } => down(server, fault, *redial_in, in_form, context),
        _ => connecting(server, context),
    };
    draw_border(frame, area, false, vec![notice.title], Vec::new());
    let area = inside(area);
    let report = [login_steps(server, context), notice.report].concat();
    let wrapped = report
        .iter()
        .flat_map(|line| wrap(line, area.width.saturating_sub(2).into()));
    let mut lines = without_middle(
        wrapped.collect(),
        usize::from(area.height).saturating_sub(1),
    );
    lines.push(span(notice.advice, theme().accent).into());
    draw_wrapped(frame, area, lines);
}

/// Cuts a report down to `room` lines. The cause is at its top and at the end of its stderr, so the
/// middle gives way.
fn without_middle(mut lines: Vec<Line<'static>>, room: usize) -> Vec<Line<'static>> {
    if lines.len() > room {
        let head = room.min(3);
        let ellipsis = if head > 0 {
            Some(quiet("  ⋮").into())
        } else {
            None
        };
        lines.splice(
            head.saturating_sub(1)..lines.len() - (room - head),
            ellipsis,
        );
    }
    lines
}

fn down(
    server: &ServerState,
    fault: &Fault,
    redial_in: Option<Duration>,
    in_form: bool,
    context: &Context,
) -> Notice {
    let cause = context.mask(&fault.to_string());
    let (first, rest) = cause.split_once('\n').unwrap_or((&cause, ""));
    let mut report = vec![span(first, theme().bad.bold()).into()];
    report.extend(paragraph(rest, Style::new()));
    let key = |action| context.keymap.label(action, in_form).unwrap_or_default();
    let restart = key(Action::Restart);
    let advice = match redial_in {
        Some(wait) => {
            let seconds = wait
                .saturating_sub(server.since.elapsed())
                .as_secs_f64()
                .ceil();
            format!("redialling in {seconds:.0} s; press {restart} to do it now")
        }
        None if server.login.lacks_pkce => {
            format!(
                "press {} to assume PKCE and log in",
                key(Action::AssumePkce)
            )
        }
        None if fault.is_of_credentials() => format!(
            "press {} to give a header, or {restart} to dial it again",
            key(Action::Reconnect)
        ),
        None if server.server.target.remote().is_some() => {
            format!("press {restart} to dial it again")
        }
        None if let Some(place) = fault_at(server) => {
            format!(
                "{restart} starts it again, {} opens {}",
                key(Action::OpenFile),
                context.mask(&place.brief())
            )
        }
        None => format!("press {restart} to start it again"),
    };
    let title = if *fault == Fault::Closed {
        "Disconnected"
    } else {
        "Not connected"
    };
    Notice {
        title: span(title, theme().bad),
        report,
        advice,
    }
}

fn connecting(server: &ServerState, context: &Context) -> Notice {
    let mut report = vec![plain(context.mask(&server.server.target.to_string())).into()];
    report.extend(latest_stderr(server, context));
    if server.since.elapsed() > LONG && server.login.steps.is_empty() {
        report.push(plain(SILENCE_ADVICE).into());
    }
    let seconds = server.since.elapsed().as_secs_f64();
    Notice {
        title: span(format!("Connecting {seconds:.1} s"), theme().accent),
        report,
        advice: format!("{} gives up", context.key(Action::Cancel)),
    }
}

fn latest_stderr(server: &ServerState, context: &Context) -> Vec<Line<'static>> {
    let log = &context.bench.log;
    let secrets = context.hidden_secrets();
    let is_its_stderr = |seq: &Seq| {
        log.get(*seq)
            .is_some_and(|entry| entry.connection == server.id && entry.channel == Channel::Stderr)
    };
    let recent = log
        .range(server.started_at, Seq::MAX)
        .rev()
        .take(STDERR_WINDOW);
    let latest: Vec<Seq> = recent.filter(is_its_stderr).take(STDERR_LINES).collect();
    let line = |seq| render::ansi(&Summary::of(log, seq, &secrets).detail).style(theme().quiet);
    latest.into_iter().rev().map(line).collect()
}

/// A login as a checklist, once it has begun.
pub fn login_steps(server: &ServerState, context: &Context) -> Vec<Line<'static>> {
    let taken = &server.login.steps;
    if taken.is_empty() {
        return Vec::new();
    }
    let line = |step: &Step| match taken.iter().find(|(other, _)| other == step) {
        Some((_, Ok(detail))) => vec![
            span(format!("✓ {step}"), theme().good),
            quiet(context.mask(&format!("  {detail}"))),
        ]
        .into(),
        Some((_, Err(_))) => span(format!("✗ {step}"), theme().bad).into(),
        None => quiet(format!("○ {step}")).into(),
    };
    // Not every kind of login has every step.
    let is_due = |step: &&Step| {
        let is_taken = taken.iter().any(|(other, _)| other == *step);
        let is_passed = taken.iter().any(|(other, _)| other > *step);
        is_taken || !(is_passed || **step == Step::Exchange)
    };
    Step::VARIANTS.iter().filter(is_due).map(line).collect()
}
