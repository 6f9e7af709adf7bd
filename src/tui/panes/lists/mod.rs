//! The boxes of tools, prompts, resources, skills and events, for each server.

mod items;
mod rows;

use std::collections::HashMap;

use ratatui::Frame;
use ratatui::layout::Position;
use ratatui::style::Style;
use ratatui::text::Span;

use self::items::ItemList;
use self::rows::Rows;
use super::{Actions, Offer, titled};
use crate::protocol::{Item, ItemKey, ListKind, PerKind};
use crate::render::theme;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::layout::{Areas, Pane};
use crate::tui::message::{Message, Outbox, Show};
use crate::tui::widgets::viewer::Link;
use crate::tui::widgets::{draw_border, draw_lines, inside, plain, quiet, span};
use crate::workbench::{News, ServerId, ServerState};

/// The action that goes to the box in which a kind is shown. Kinds with the same action share a
/// box.
fn action_of(kind: ListKind) -> Action {
    match kind {
        ListKind::Tools => Action::FocusTools,
        ListKind::Prompts => Action::FocusPrompts,
        ListKind::Resources | ListKind::Templates => Action::FocusResources,
        ListKind::Skills => Action::FocusSkills,
        ListKind::Events => Action::FocusEvents,
    }
}

/// The kinds that share a box with this one, itself included.
fn kinds_with(kind: ListKind) -> impl Iterator<Item = ListKind> + Clone {
    ListKind::all().filter(move |&other| action_of(other) == action_of(kind))
}

/// A box goes by the first kind in it.
fn box_of(kind: ListKind) -> ListKind {
    kinds_with(kind).next().unwrap_or(kind)
}

/// The boxes, from the top one down.
pub(super) fn boxes() -> impl Iterator<Item = ListKind> {
    ListKind::all().filter(|&kind| box_of(kind) == kind)
}

#[derive(Default)]
pub struct ListsPane {
    by_server: HashMap<ServerId, Lists>,
}

struct Lists {
    /// The box whose selection the form belongs to.
    active: ListKind,
    boxes: PerKind<ItemList>,
}

impl Default for Lists {
    fn default() -> Self {
        Self {
            active: ListKind::default(),
            boxes: PerKind::new(ItemList::new),
        }
    }
}

impl ListsPane {
    fn lists(&self, context: &Context) -> Option<&Lists> {
        self.by_server.get(&context.current?)
    }

    fn lists_mut(&mut self, context: &Context) -> Option<&mut Lists> {
        self.by_server.get_mut(&context.current?)
    }

    fn active_mut(&mut self, context: &Context) -> Option<&mut ItemList> {
        let lists = self.lists_mut(context)?;
        Some(&mut lists.boxes[lists.active])
    }

    pub(super) fn active(&self, context: &Context) -> ListKind {
        self.lists(context)
            .map(|lists| lists.active)
            .unwrap_or_default()
    }

    pub(super) fn selected(&self, context: &Context) -> Option<&Item> {
        let lists = self.lists(context)?;
        lists.boxes[lists.active].selected()
    }

    /// A server's items as they are shown, whether it still lists them or not.
    pub fn items_of(&self, server: ServerId) -> impl Iterator<Item = &Item> {
        let boxes = self
            .by_server
            .get(&server)
            .into_iter()
            .flat_map(|lists| lists.boxes.values());
        boxes.flat_map(ItemList::items)
    }

    pub(super) fn activate(&mut self, kind: ListKind, context: &Context) {
        if let Some(lists) = self.lists_mut(context) {
            lists.active = box_of(kind);
        }
    }

    pub(super) fn select(&mut self, key: &ItemKey, context: &Context) {
        self.activate(key.kind, context);
        if let Some(list) = self.active_mut(context) {
            list.select(key);
        }
    }

    pub(super) fn is_filtered(&self, context: &Context) -> bool {
        self.lists(context)
            .is_some_and(|lists| !lists.boxes[lists.active].filter().is_empty())
    }

    pub(super) fn set_filter(&mut self, text: &str, context: &Context) {
        if let Some(list) = self.active_mut(context) {
            list.set_filter(text);
        }
    }

    /// The box after the active one or before it, round the end.
    fn neighbour(&self, forward: bool, context: &Context) -> ListKind {
        let ring: Vec<ListKind> = self.shown_boxes(context).collect();
        let at = ring
            .iter()
            .position(|&kind| kind == self.active(context))
            .unwrap_or(0);
        let step = if forward { 1 } else { ring.len() - 1 };
        ring[(at + step) % ring.len()]
    }

    pub(super) fn click(
        &mut self,
        kind: ListKind,
        position: Position,
        areas: &Areas,
        context: &Context,
    ) {
        self.activate(kind, context);
        match position.y.checked_sub(inside(areas.lists[kind]).y) {
            Some(line) => {
                if let Some(list) = self.active_mut(context) {
                    list.click(line);
                }
            }
            None if areas.is_tabbed => self.activate(self.neighbour(true, context), context),
            None => {}
        }
    }

    pub(super) fn scroll(&mut self, kind: ListKind, distance: isize, context: &Context) {
        if let Some(lists) = self.lists_mut(context) {
            lists.boxes[kind].act(if distance < 0 {
                Action::Up
            } else {
                Action::Down
            });
        }
    }

    pub(super) fn take_news(&mut self, news: &News, context: &Context) {
        let (News::Added(id)
        | News::Listed(id, _)
        | News::ItemAdded(id, _)
        | News::StatusChanged { server: id, .. }) = news
        else {
            return;
        };
        let Some(server) = context.bench.server(*id) else {
            return;
        };
        let lists = self.by_server.entry(*id).or_default();
        match news {
            News::Listed(_, kind) => lists.boxes[box_of(*kind)].reload(&server.catalogue),
            News::ItemAdded(_, item) => lists.boxes[box_of(item.kind)].add(item.clone()),
            News::StatusChanged {
                is_first_connection: true,
                ..
            } => {
                lists.active = boxes()
                    .find(|&kind| server.catalogue[kind].is_offered)
                    .unwrap_or_default();
            }
            _ => {}
        }
    }

    fn wanted_height(&self, kind: ListKind, context: &Context) -> usize {
        match self.lists(context).zip(context.server()) {
            Some((lists, server)) => lists.boxes[kind].wanted_height(server),
            None => usize::from(!kind.is_extension()),
        }
    }

    /// Whether a box is more than its title.
    pub(super) fn has_room(&self, kind: ListKind, context: &Context) -> bool {
        context.current.is_some() && self.wanted_height(kind, context) > 0
    }

    /// An extension has no box, not even a title, on a server that lacks it.
    fn shown_boxes(&self, context: &Context) -> impl Iterator<Item = ListKind> {
        boxes().filter(|&kind| !kind.is_extension() || self.has_room(kind, context))
    }

    pub(super) fn wanted_heights(&self, context: &Context) -> Vec<(ListKind, usize)> {
        self.shown_boxes(context)
            .map(|kind| (kind, self.wanted_height(kind, context)))
            .collect()
    }

    pub(super) fn layout(&mut self, areas: &Areas, context: &Context) {
        if let Some((lists, server)) = self.lists_mut(context).zip(context.server()) {
            for kind in boxes() {
                lists.boxes[kind].layout(inside(areas.lists[kind]), server);
            }
        }
    }

    pub(super) fn draw(
        &self,
        frame: &mut Frame<'_>,
        areas: &Areas,
        focused: bool,
        context: &Context,
    ) {
        for kind in boxes().filter(|&kind| !areas.lists[kind].is_empty()) {
            let focused = focused && kind == self.active(context);
            if let Some((lists, server)) = self.lists(context).zip(context.server()) {
                lists.draw(frame, areas, kind, focused, server, context);
            }
        }
    }
}

impl Lists {
    fn draw(
        &self,
        frame: &mut Frame<'_>,
        areas: &Areas,
        kind: ListKind,
        focused: bool,
        server: &ServerState,
        context: &Context,
    ) {
        let area = areas.lists[kind];
        let list = &self.boxes[kind];
        let style = if list.wanted_height(server) == 0 {
            theme().quiet
        } else {
            Style::new()
        };
        let title = titled(action_of(kind), [span(list.title(server), style)], context);
        if area.height == 1 {
            return draw_lines(
                frame,
                area,
                [std::iter::once(plain("  ")).chain(title).collect()],
            );
        }
        let mut foot = Vec::from_iter(list.position().map(|position| quiet(position + " ")));
        if !list.filter().is_empty() {
            foot.push(span(format!("/{}", list.filter()), theme().accent));
        } else if areas.is_tabbed {
            foot = self.with_tabs(foot, inside(area).width.into(), server, context);
        }
        draw_border(frame, area, focused, title, foot);
        let rows = Rows {
            query: list.query(),
            server,
            context,
            width: inside(area).width.into(),
            is_zoomed: area == areas.body,
        };
        list.draw(frame, inside(area), focused, kind == self.active, &rows);
    }

    /// Adds the other boxes to the foot of the one that stands for them all.
    fn with_tabs(
        &self,
        mut foot: Vec<Span<'static>>,
        cells: usize,
        server: &ServerState,
        context: &Context,
    ) -> Vec<Span<'static>> {
        let others = boxes()
            .filter(|&kind| kind != self.active && self.boxes[kind].wanted_height(server) > 0);
        let others: Vec<ListKind> = others.collect();
        let mut letters = cells;
        // Every key must show, so with the extensions' lists they get the whole foot, and short names.
        if others.len() > 2 {
            foot.clear();
            letters = (cells / others.len()).saturating_sub("1  ".len()).max(1);
        }
        let name = |kind: ListKind| String::from_iter(kind.to_string().chars().take(letters));
        let tabs: Vec<_> = others
            .into_iter()
            .map(|kind| titled(action_of(kind), [quiet(name(kind))], context))
            .collect();
        foot.extend(tabs.join(&plain(" ")));
        foot
    }
}

impl Actions for ListsPane {
    fn offer(&self, action: Action, _: Pane, context: &Context) -> Option<Offer> {
        let wanted = boxes().find(|&kind| action_of(kind) == action);
        if wanted.is_some_and(|wanted| self.shown_boxes(context).all(|kind| kind != wanted)) {
            return Some(Offer::Unavailable(
                "the server does not have that extension",
            ));
        }
        let has_no_app =
            action == Action::OpenApp && self.selected(context).and_then(Item::app_uri).is_none();
        has_no_app.then_some(Offer::Unavailable("this is no tool with an app"))
    }

    fn act(&mut self, action: Action, focus: Pane, context: &Context, out: &mut Outbox) -> bool {
        match action {
            Action::PreviousList => out.show(Show::List(self.neighbour(false, context))),
            Action::NextList => out.show(Show::List(self.neighbour(true, context))),
            Action::OpenApp => {
                if let Some(uri) = self.selected(context).and_then(Item::app_uri) {
                    out.send(Message::Follow(Link::Resource(uri)));
                }
            }
            _ if let Some(kind) = boxes().find(|&kind| action_of(kind) == action) => {
                out.show(Show::List(kind))
            }
            _ if focus != Pane::List => return false,
            Action::Copy => {
                if let Some(item) = self.selected(context) {
                    out.send(Message::Copy(context.mask(&item.id).into()));
                }
            }
            _ => {
                return self
                    .active_mut(context)
                    .is_some_and(|list| list.act(action));
            }
        }
        true
    }
}
