//! What stands in place of a first result: what the item takes and what it returns.

use crate::json::JsonBuf;
use crate::protocol::{Item, ListKind};
use crate::tui::context::Context;
use crate::tui::widgets::viewer::{Source, Viewer};

#[derive(Default)]
pub(super) struct Shape {
    pub viewer: Viewer,
    /// Each with its heading.
    schemas: Vec<(&'static str, JsonBuf)>,
    /// The entry that is shown in their place, for a skill.
    skill: Option<JsonBuf>,
}

impl Shape {
    pub fn is_empty(&self) -> bool {
        self.schemas.is_empty() && self.skill.is_none()
    }

    pub fn describe(&mut self, item: Option<&Item>, with_arguments: bool, context: &Context) {
        if let Some(item) = item.filter(|item| item.kind == ListKind::Skills) {
            if self.skill.as_ref() != Some(&item.json) {
                *self = Self {
                    viewer: Viewer::new(Source::Stack(super::skill::outline(item, context))),
                    schemas: Vec::new(),
                    skill: Some(item.json.clone()),
                };
            }
            return;
        }
        let mut schemas = Vec::new();
        if let Some(item) = item {
            let input = item.input_schema();
            // The form shows the help of one field whole.
            if with_arguments && input.get("properties").members().nth(1).is_some() {
                schemas.push(("Takes", input));
            }
            if let Some(output) = item.output_schema().present() {
                let heading = if item.kind == ListKind::Events {
                    "Data"
                } else {
                    "Returns"
                };
                schemas.push((heading, item.json.share(output)));
            }
        }
        if self.skill.take().is_some() || schemas != self.schemas {
            let parts = schemas.iter().flat_map(|(heading, schema)| {
                [Source::heading(heading), Source::Parameters(schema.clone())]
            });
            self.viewer = Viewer::new(Source::Stack(parts.collect()));
            self.schemas = schemas;
        }
    }
}
