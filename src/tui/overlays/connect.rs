//! What must be agreed to or filled in before a server from a config file or a recording is
//! started.

use std::collections::HashMap;

use super::body::{Dialog, Page};
use super::confirm::Confirm;
use super::overlay::{Draft, Next, Overlay, has_body};
use super::{NO_SERVER, Opened};
use crate::config::{Definition, Input};
use crate::form::Form;
use crate::json::{JsonBuf, Object, object};
use crate::protocol::Item;
use crate::render::theme;
use crate::text;
use crate::traffic::MASK;
use crate::transport::Target;
use crate::tui::context::Context;
use crate::tui::message::{Message, Outbox, Work};
use crate::tui::widgets::form::FormEditor;
use crate::tui::widgets::viewer::Source;
use crate::tui::widgets::{plain, quiet, span};
use crate::workbench::ServerId;

/// Connects to a server from a config file, or gives the overlay that must come first.
pub fn connect_defined(
    definition: Definition,
    context: &Context,
    out: &mut Outbox,
) -> Option<Box<dyn Overlay>> {
    match definition.caution() {
        Some(caution) if !context.setup.target.yes => {
            let question = span(format!("{caution}. Start it anyway?"), theme().warning);
            let text =
                Source::lines([question.into(), quiet(summary(&definition, context)).into()]);
            Some(Box::new(Caution {
                dialog: Dialog::yes_or_no(&title(&definition), text),
                definition,
            }))
        }
        _ => connect_agreed(definition, context, out),
    }
}

fn connect_agreed(
    definition: Definition,
    context: &Context,
    out: &mut Outbox,
) -> Option<Box<dyn Overlay>> {
    let inputs = definition.inputs();
    if inputs.is_empty() {
        let problem = connect(&definition, &HashMap::new(), out).err()?;
        return Some(Box::new(Page::new(
            &title(&definition),
            Source::Failure(problem, JsonBuf::default()),
        )));
    }
    let form = FormEditor::new(Form::new(schema_of(&inputs)));
    let dialog = Dialog::with_form(
        &title(&definition),
        Source::remark(&summary(&definition, context)),
        form,
    );
    Some(Box::new(Inputs { dialog, definition }))
}

fn connect(
    definition: &Definition,
    answers: &HashMap<String, String>,
    out: &mut Outbox,
) -> Result<(), String> {
    out.work(Work::Connect(
        definition.server(answers)?,
        definition.warnings(),
    ));
    Ok(())
}

fn title(definition: &Definition) -> String {
    format!("Connect to {}", definition.name)
}

fn summary(definition: &Definition, context: &Context) -> String {
    context.mask(&definition.summary().unwrap_or_default())
}

fn schema_of(inputs: &[Input]) -> JsonBuf {
    let field = |input: &Input| {
        let schema = object! {
            "type" => "string",
            "description" => input.description,
            "default" => input.default,
            "writeOnly" => input.is_password,
        };
        (input.id.clone(), schema)
    };
    let properties: Object = inputs.iter().map(field).collect();
    let required: Vec<&String> = inputs.iter().map(|input| &input.id).collect();
    object! { "properties" => properties, "required" => required }
}

/// For an entry that its own client would not start as we do.
struct Caution {
    dialog: Dialog,
    definition: Definition,
}
has_body!(Caution.dialog);

impl Overlay for Caution {
    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        connect_agreed(self.definition.clone(), context, out).map_or(Next::Close, Next::Replace)
    }
}

/// For what an entry leaves to be asked.
struct Inputs {
    dialog: Dialog,
    definition: Definition,
}
has_body!(Inputs.dialog);

impl Overlay for Inputs {
    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        let Some(value) = self.dialog.submit(context, out) else {
            return Next::Stay;
        };
        let members = value.view().members();
        let answers: HashMap<String, String> = members
            .map(|(id, answer)| (id.text().into(), answer.text().into()))
            .collect();
        for input in self
            .definition
            .inputs()
            .iter()
            .filter(|input| input.is_password)
        {
            if let Some(password) = answers.get(&input.id) {
                context.secrets.add(password);
            }
        }
        match connect(&self.definition, &answers, out) {
            Ok(()) => Next::Close,
            Err(problem) => Next::refuse(problem, out),
        }
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft::Inputs(self.definition.name.clone()))
    }
}

/// From a recorded call to the real server, with the same arguments in the form.
pub fn recorded(server: ServerId, item: Item, arguments: JsonBuf, context: &Context) -> Opened {
    let server = &context.bench.server(server).ok_or(NO_SERVER)?.server;
    let (question, folder) = match &server.target {
        target if target.to_string().contains(MASK) => {
            return Err("the recorded target has a masked secret; start mcp-tui with it yourself");
        }
        Target::Command(launch) if launch.program.is_empty() => {
            return Err("the recording does not name its server");
        }
        Target::Command(launch) => (
            "Start this command?",
            format!("in {}", text::path(&launch.folder())),
        ),
        Target::Remote(_) | Target::Session(_) => ("Connect to this URL?", String::new()),
    };
    let text = [
        plain(question),
        span(server.target.to_string(), theme().warning.bold()),
        quiet(folder),
        quiet("A recording has none of the variables or headers that its client gave the server."),
    ];
    let yes = Message::Work(Work::ConnectAndEdit(server.clone(), item, arguments));
    Ok(Box::new(Confirm::new(
        "Connect",
        Source::lines(text.map(Into::into)),
        yes,
    )))
}
