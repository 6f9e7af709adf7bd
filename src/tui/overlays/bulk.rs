//! The page on which a load or fuzzing runs. Leaving it stops the run.

use ratatui::text::Line;

use super::body::Page;
use super::overlay::{Next, Overlay, has_body};
use super::{NO_ITEM, NO_SERVER, Scene};
use crate::bulk::{Row, fuzz};
use crate::render::theme;
use crate::text;
use crate::traffic::Tone;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::layout::Areas;
use crate::tui::message::{
    BulkKind, BulkNews, BulkSubject, BulkTask, Effect, Loaded, Message, Opening, Outbox, OverlayId,
};
use crate::tui::widgets::viewer::{Link, Source};
use crate::tui::widgets::{plain, span};
use crate::workbench::{ItemRef, ONLY_RECORDED};

use super::confirm::Confirm;

/// The page's borders, and its viewer's cursor.
const MARGIN: usize = 3;
const ARGUMENT_CELLS: usize = 300;

struct Bulk {
    page: Page,
    id: OverlayId,
    task: BulkTask,
    latest: Option<BulkNews>,
    state: State,
    /// The width that the page was last made for. None to make it again.
    made_for: Option<usize>,
}
has_body!(Bulk.page);

#[derive(PartialEq)]
enum State {
    Running,
    Done,
    /// With the reason.
    Stopped(String),
}

/// The selected item, and the way to its server.
pub(super) fn subject(scene: &Scene<'_>) -> Result<BulkSubject, &'static str> {
    let server = scene.context.server().ok_or(NO_SERVER)?;
    if server.is_recorded {
        return Err(ONLY_RECORDED);
    }
    Ok(BulkSubject {
        server: server.id,
        target: server.server.target.clone(),
        manner: server.manner.clone(),
        timeouts: server.server.extras.timeouts,
        item: scene.panes.form.draft().ok_or(NO_ITEM)?.item.clone(),
    })
}

/// The page, or else the question that must come before it.
pub(super) fn with_consent(
    task: BulkTask,
    caution: Option<String>,
    context: &Context,
) -> Box<dyn Overlay> {
    let Some(caution) = caution else {
        return page(task);
    };
    let question = plain(context.mask(&format!("{caution}. Call it many times?")));
    let yes = Message::Open(Opening::Bulk(task.into()));
    Box::new(Confirm::new(
        "Many calls",
        Source::lines([question.into()]),
        yes,
    ))
}

pub(super) fn page(task: BulkTask) -> Box<dyn Overlay> {
    let title = match task.kind {
        BulkKind::Load(..) => format!("Load on {}", task.subject.item.name),
        BulkKind::Fuzz(_) => format!("Fuzzing {}", task.subject.item.name),
    };
    Box::new(Bulk {
        page: Page::new(&title, Source::default()),
        id: OverlayId::default(),
        task,
        latest: None,
        state: State::Running,
        made_for: None,
    })
}

impl Overlay for Bulk {
    fn start(&mut self, id: OverlayId, out: &mut Outbox) {
        self.id = id;
        out.effects.push(Effect::Bulk(id, self.task.clone().into()));
    }

    fn receive(&mut self, loaded: Loaded, _: &Context, _: &mut Outbox) -> Next {
        if let Loaded::Bulk(news) = loaded {
            match *news {
                BulkNews::Ended(reason) => self.state = reason.map_or(State::Done, State::Stopped),
                report => self.latest = Some(report),
            }
            self.made_for = None;
        }
        Next::Stay
    }

    fn refresh(&mut self, areas: &Areas, context: &Context) {
        let width = usize::from(areas.body.width).saturating_sub(MARGIN);
        if self.made_for.replace(width) == Some(width) {
            return;
        }
        let mut parts = vec![Source::lines(lines(self.status(context), context))];
        match &self.latest {
            Some(BulkNews::Load(report)) => {
                parts.push(Source::lines(lines(
                    report.rows(Some(width), &context.hidden_secrets()),
                    context,
                )));
            }
            Some(BulkNews::Fuzz(report)) => parts.extend(self.failures(report, context)),
            _ => {}
        }
        self.page.viewer.replace(Source::Stack(parts));
    }

    fn own_action(&mut self, action: Action, _: &Context, out: &mut Outbox) -> Option<Next> {
        if action != Action::Cancel || self.state != State::Running {
            return None;
        }
        self.leave(out);
        Some(Next::Stay)
    }

    fn hints_own(&self, action: Action) -> bool {
        action == Action::Cancel && self.state == State::Running
    }

    fn leave(&mut self, out: &mut Outbox) {
        out.effects.push(Effect::StopBulk(self.id));
    }
}

impl Bulk {
    fn status(&self, context: &Context) -> Vec<Row> {
        match (&self.state, &self.latest) {
            (State::Stopped(reason), _) => reason
                .lines()
                .map(|line| (Tone::Warning, line.to_owned()))
                .collect(),
            (State::Done, _) => vec![(Tone::Quiet, "done".into())],
            (State::Running, None) => vec![(
                Tone::Quiet,
                "connecting, on a process or connection of its own".into(),
            )],
            (State::Running, Some(_)) => vec![(
                Tone::Quiet,
                format!("running; {} stops it", context.key(Action::Cancel)),
            )],
        }
    }

    fn failures(&self, report: &fuzz::Report, context: &Context) -> Vec<Source> {
        let secrets = context.hidden_secrets();
        let item = ItemRef {
            server: self.task.subject.server,
            key: self.task.subject.item.key(),
        };
        let mut parts = Vec::new();
        for (tool, failures, advice) in report.by_tool(&secrets) {
            parts.push(Source::lines(lines([tool], context)));
            for failure in failures {
                let mut shown = lines(failure.rows(&secrets), context);
                let arguments = text::clip(
                    &context.mask(&failure.arguments.to_string()),
                    ARGUMENT_CELLS,
                );
                shown.push(span(format!("    ↗ {arguments}"), theme().accent).into());
                parts.push(Source::Lines(
                    shown,
                    Some(Link::Arguments(item.clone(), failure.arguments.clone())),
                ));
            }
            parts.push(Source::lines(lines(advice, context)));
        }
        parts.push(Source::lines(lines(report.summary(), context)));
        parts
    }
}

fn lines(rows: impl IntoIterator<Item = Row>, context: &Context) -> Vec<Line<'static>> {
    let line = |(tone, text): Row| span(context.mask(&text), theme().tone(tone)).into();
    rows.into_iter().map(line).collect()
}
