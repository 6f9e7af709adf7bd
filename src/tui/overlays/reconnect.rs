//! Changing how a server is connected to, without leaving it.

use clap::ValueEnum;
use strum::VariantArray;

use super::body::Dialog;
use super::new_server::{map_schema, pairs_of};
use super::overlay::{Draft, Next, Overlay, has_body};
use super::{NO_SERVER, Opened, Scene};
use crate::client::{Capability, Manner, ProtocolChoice, Root, Status};
use crate::form::Form;
use crate::json::{Json, JsonBuf, Object, object};
use crate::protocol::Revision;
use crate::transport::Target;
use crate::tui::context::Context;
use crate::tui::message::{Outbox, Work};
use crate::tui::widgets::form::FormEditor;
use crate::tui::widgets::viewer::Source;
use crate::workbench::{ONLY_RECORDED, ServerId, ServerState};

struct Reconnect {
    dialog: Dialog,
    server: ServerId,
    target: Target,
    roots: Vec<Root>,
}
has_body!(Reconnect.dialog);

pub fn open(scene: &Scene<'_>) -> Opened {
    let server = scene.context.server().ok_or(NO_SERVER)?;
    if server.is_recorded {
        return Err(ONLY_RECORDED);
    }
    let target = server.server.target.clone();
    let mut form = FormEditor::new(Form::new(schema(&target)));
    form.load(settings_of(server).view());
    let text = Source::remark("It connects again. Drafts, results, pins and the log stay.");
    let title = format!("Connection to {}", server.name());
    Ok(Box::new(Reconnect {
        dialog: Dialog::with_form(&title, text, form),
        server: server.id,
        target,
        roots: server.manner.roots.clone(),
    }))
}

fn name_of(capability: &Capability) -> Option<String> {
    Some(capability.to_possible_value()?.get_name().to_owned())
}

fn schema(target: &Target) -> JsonBuf {
    let revisions = Revision::VARIANTS
        .iter()
        .rev()
        .map(|revision| revision.name());
    let revisions: Vec<&str> = std::iter::once("auto").chain(revisions).collect();
    let capabilities: Vec<String> = Capability::value_variants()
        .iter()
        .filter_map(name_of)
        .collect();
    let given = match target {
        Target::Remote(_) => (
            "headers",
            map_schema("Sent with every request. Authorization takes the place of a login."),
        ),
        Target::Command(_) | Target::Session(_) => (
            "env",
            map_schema("Variables, on top of those that the server inherits."),
        ),
    };
    let properties = object! {
        given.0 => given.1,
        "protocol" => object! { "enum" => revisions, "description" => "The revision. auto finds it by trying, and legacy means 2025-11-25." },
        "without" => object! {
            "type" => "array",
            "items" => object! { "enum" => capabilities },
            "description" => "Capabilities to withhold, to see how the server treats a poorer client.",
        },
    };
    object! { "properties" => properties }
}

fn settings_of(server: &ServerState) -> JsonBuf {
    let mut target = server.server.target.clone();
    let Some((key, pairs)) = target.settings_mut() else {
        return JsonBuf::default();
    };
    // A place for the header that a refusal most likely asks for.
    let is_refused =
        matches!(&server.status, Status::Down { fault, .. } if fault.is_of_credentials());
    if is_refused && pairs.is_empty() {
        pairs.push(("Authorization".into(), String::new()));
    }
    let revision = match server.manner.protocol {
        ProtocolChoice::Auto => "auto",
        ProtocolChoice::Only(revision) => revision.name(),
    };
    let without: Vec<String> = server.manner.without.iter().filter_map(name_of).collect();
    object! {
        key => pairs.iter().map(|(name, value)| (name.as_str(), value)).collect::<Object>(),
        "protocol" => revision,
        "without" => without,
    }
}

impl Reconnect {
    fn read(&self, value: Json<'_>) -> Result<(Target, Manner), String> {
        let mut target = self.target.clone();
        match &mut target {
            Target::Command(launch) => launch.env = pairs_of(value.get("env")),
            Target::Session(_) => {}
            Target::Remote(remote) => {
                remote.headers = pairs_of(value.get("headers"));
                remote.headers.retain(|(_, value)| !value.is_empty());
                for (name, value) in &remote.headers {
                    if http::HeaderName::try_from(name).is_err()
                        || http::HeaderValue::try_from(value).is_err()
                    {
                        return Err(format!(
                            "{name} is no header's name, or its value has a line break"
                        ));
                    }
                }
            }
        }
        let without = value
            .get("without")
            .items()
            .map(|name| Capability::from_str(&name.text(), false));
        let manner = Manner {
            protocol: value
                .get("protocol")
                .as_str()
                .unwrap_or("auto".into())
                .parse()?,
            without: without.collect::<Result<_, _>>()?,
            roots: self.roots.clone(),
        };
        Ok((target, manner))
    }
}

impl Overlay for Reconnect {
    fn accept(&mut self, context: &Context, out: &mut Outbox) -> Next {
        let Some(value) = self.dialog.submit(context, out) else {
            return Next::Stay;
        };
        match self.read(value.view()) {
            Ok((target, manner)) => {
                out.work(Work::Reconnect(self.server, target, manner));
                Next::Close
            }
            Err(problem) => Next::refuse(problem, out),
        }
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft::Connection(self.server))
    }
}
