//! The form's box: the item's title, what there is to say of it, and its fields.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Draft, FormPane};
use crate::contract::Verdict;
use crate::protocol::{Item, ListKind, Trait};
use crate::render::{self, theme};
use crate::text;
use crate::tui::context::Context;
use crate::tui::keys::Action;
use crate::tui::layout::Pane;
use crate::tui::panes::{Cover, titled};
use crate::tui::widgets::form::{FormEditor, Note, with_way_to_rest};
use crate::tui::widgets::{change_mark, draw_border, draw_lines, inside, plain, quiet, span, wrap};
use crate::workbench::Change;

/// How much of a description is laid out here. The definition has it all.
const DESCRIPTION_BYTES: usize = 8 << 10;
/// How many lines of it stay while the fields want the room.
const BRIEF_DESCRIPTION: usize = 2;
/// How many lines the fields keep however long the help is: before the first result, and after it.
const FIELD_LINES: [usize; 2] = [11, 3];
const BORDERS: usize = 2;

impl FormPane {
    fn editor(&self) -> Option<&FormEditor> {
        Some(
            &self
                .draft()
                .filter(|draft| draft.item.takes_arguments())?
                .editor,
        )
    }

    fn describe(&self, width: u16, in_form: bool, context: &Context) -> Vec<Line<'static>> {
        let cells = usize::from(width.saturating_sub(2));
        let draft = self.draft();
        draft.map_or_else(Vec::new, |draft| {
            description(&draft.item, cells, in_form, context)
        })
    }

    /// How high a box of this width would like to be: with the whole description, and with its
    /// start.
    pub fn wanted_heights(&self, width: u16, context: &Context) -> [u16; 2] {
        let width = width.saturating_sub(2);
        let description = self.describe(width, false, context).len();
        let fields = self.editor().map_or(0, |editor| {
            editor.height() + editor.note(width, context).room
        });
        // With room to spare, an empty line stands above the fields and above their note.
        let gaps = if fields > 0 {
            1 + usize::from(description > 0)
        } else {
            0
        };
        [description + gaps, description.min(BRIEF_DESCRIPTION)]
            .map(|above| (above + fields + BORDERS).try_into().unwrap_or(u16::MAX))
    }

    pub fn layout(&mut self, area: Rect, focus: Pane, has_result: bool, context: &Context) {
        let area = inside(area);
        let in_form = focus == Pane::Form;
        let description = self.describe(area.width, in_form, context);
        let editor = self.editor();
        let fields = editor.map_or(0, FormEditor::height);
        let note = match editor {
            Some(editor) if in_form => editor.note(area.width, context),
            _ => Note::default(),
        };
        let least_fields = FIELD_LINES[usize::from(has_result)].min(fields);
        let room = usize::from(area.height);
        let brief = room
            .saturating_sub(least_fields + note.room)
            .clamp(usize::from(room > 4), BRIEF_DESCRIPTION);
        let spare = room.saturating_sub(fields + note.room);
        let height = description.len().min(spare.max(brief));
        let gap = u16::from(height > 0 && spare > height);
        let parts = [Constraint::Length(height as u16), Constraint::Fill(1)];
        let [above, below] = Layout::vertical(parts).spacing(gap).areas(area);
        self.description_area = above.inner(Margin::new(1, 0));
        self.description = with_way_to_rest(description, self.description_area, in_form, context);
        if let Some(draft) = self.draft_mut() {
            draft.editor.layout(below, least_fields, note.lines);
        }
    }

    pub fn draw(
        &self,
        frame: &mut Frame<'_>,
        area: Rect,
        focused: bool,
        cover: Cover,
        context: &Context,
    ) {
        let Some(draft) = self.draft() else {
            return draw_border(
                frame,
                area,
                false,
                titled(Action::FocusForm, [], context),
                Vec::new(),
            );
        };
        draw_border(
            frame,
            area,
            focused,
            draft.title(context),
            self.editor()
                .and_then(FormEditor::position)
                .into_iter()
                .chain(draft.preview(context))
                .collect(),
        );
        draw_lines(frame, self.description_area, self.description.clone());
        if draft.item.takes_arguments() {
            let has_cursor = focused && cover == Cover::Nothing;
            draft.editor.draw(frame, has_cursor, focused, context);
        }
    }
}

impl Draft {
    fn title(&self, context: &Context) -> Vec<Span<'static>> {
        let mut title = vec![span(context.mask(&self.item.name), Style::new().bold())];
        for declared in self.item.traits() {
            let style = if declared == Trait::Destructive {
                theme().bad
            } else {
                theme().quiet
            };
            title.push(span(format!(" · {declared}"), style));
        }
        if self.has_meta() {
            title.push(span(" · _meta", theme().accent));
        }
        titled(Action::FocusForm, title, context)
    }

    /// What would be sent, for the border.
    fn preview(&self, context: &Context) -> Vec<Span<'static>> {
        match (self.item.kind, self.editor.draft()) {
            (ListKind::Resources | ListKind::Skills, _) => Vec::new(),
            (ListKind::Templates, Some(variables)) => {
                let params = self.item.params(variables.view());
                vec![quiet(context.mask(&params.get("uri").text()))]
            }
            _ => self.editor.preview(context),
        }
    }
}

/// Warnings, then the title and the description, then the way to the tool's app.
fn description(item: &Item, cells: usize, in_form: bool, context: &Context) -> Vec<Line<'static>> {
    let mut lines: Vec<Line<'static>> = notes(item, context).into_iter().map(Line::from).collect();
    lines.extend(prose(item, context));
    if let Some(uri) = item.app_uri() {
        let how = match context.keymap.label(Action::OpenApp, false) {
            Some(key) if !in_form => format!("; {key} reads it"),
            _ => String::new(),
        };
        lines.push(span(format!("↗ {uri}{how}"), theme().key).into());
    }
    lines.iter().flat_map(|line| wrap(line, cells)).collect()
}

/// How the item has changed, what is wrong with it, and its address.
fn notes(item: &Item, context: &Context) -> Vec<Span<'static>> {
    let mut notes = Vec::new();
    match context
        .server()
        .and_then(|server| server.catalogue.change_of(item))
    {
        Some(Change::Added) => notes.push(span("+ new", theme().good)),
        Some(Change::Removed) => {
            notes.push(span("− the server no longer lists it", theme().warning))
        }
        Some(Change::Changed(_)) => {
            let key = context.key(Action::Changes);
            let verdict = context
                .server()
                .map(|server| server.catalogue.verdict_on_change(item));
            let words = match verdict {
                Some(Verdict::Breaking) => "a change breaks its callers",
                Some(Verdict::Undecided) => "a change may break its callers",
                _ => "changed",
            };
            let mark = change_mark(verdict.unwrap_or(Verdict::Safe));
            notes.push(span(format!("{mark} {words}; {key} shows how"), mark.style));
        }
        None => {}
    }
    if let Some(fault) = &item.fault {
        let state = if item.disabled { "disabled: " } else { "" };
        notes.push(span(format!("⚠ {state}{fault}"), theme().warning));
    }
    if item.id != item.name {
        notes.push(span(context.mask(&item.id), theme().key));
    }
    notes
}

/// The description, without its empty lines and behind the item's title.
fn prose(item: &Item, context: &Context) -> Vec<Line<'static>> {
    let description = context.mask(&item.description());
    let start = &description[..description.floor_char_boundary(DESCRIPTION_BYTES)];
    let mut lines = render::description(start);
    lines.retain(|line| line.width() > 0);
    // Generators make a title of every name, which says nothing new.
    if let Some(title) = item.title()
        && text::words(&title) != text::words(&item.name)
    {
        let mut first = vec![span(context.mask(&title), Style::new().bold()), plain("  ")];
        if !lines.is_empty() {
            first.extend(lines.remove(0).spans);
        }
        lines.insert(0, first.into());
    }
    lines
}
