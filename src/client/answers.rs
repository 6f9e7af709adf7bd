//! Answering what a server asks: roots, elicitation and sampling, alike in both eras.

use tokio::sync::oneshot;

use super::context::Context;
use super::{CallId, Capability, ElicitPolicy, Event};
use crate::form::Form;
use crate::json::{self, Encode, Json, JsonBuf, object};
use crate::protocol::{RpcError, code, method};
use crate::text;
use crate::transport::{Launch, filter_through};

type Answer = Result<JsonBuf, RpcError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuestionKind {
    Form,
    Url,
    Sampling,
}

/// A request that needs a person. Dropping it answers as [`dismissal`] does.
#[derive(Debug)]
pub struct Question {
    pub kind: QuestionKind,
    pub params: JsonBuf,
    /// The call that it belongs to, as far as can be told.
    pub call: Option<CallId>,
    reply: oneshot::Sender<JsonBuf>,
}

impl Question {
    /// With where its answer arrives.
    pub fn new(
        kind: QuestionKind,
        params: JsonBuf,
        call: Option<CallId>,
    ) -> (Self, oneshot::Receiver<JsonBuf>) {
        let (reply, replied) = oneshot::channel();
        (
            Self {
                kind,
                params,
                call,
                reply,
            },
            replied,
        )
    }

    pub fn answer(self, result: JsonBuf) {
        let _ = self.reply.send(result);
    }

    /// Whether the server, a cancel or a restart has made it moot.
    pub fn is_withdrawn(&self) -> bool {
        self.reply.is_closed()
    }
}

pub fn elicitation_answer(action: &str, content: Option<JsonBuf>) -> JsonBuf {
    object! { "action" => action, "content" => content }
}

/// A sampling result around one block or several.
pub fn sampling_answer(content: Json<'_>, model: &str) -> JsonBuf {
    let uses_tool = std::iter::once(content)
        .chain(content.items())
        .any(|block| block.get("type").is("tool_use"));
    object! {
        "role" => "assistant",
        "content" => content,
        "model" => model,
        "stopReason" => if uses_tool { "toolUse" } else { "endTurn" },
    }
}

/// The answer to a request that the person did not get to.
pub(super) fn dismissal(method: &str) -> Answer {
    if method == method::ELICIT {
        Ok(elicitation_answer("cancel", None))
    } else {
        Err(RpcError::new(
            code::USER_REJECTED,
            "the user refused the request",
        ))
    }
}

pub(super) fn needs_person(context: &Context, method: &str) -> bool {
    let options = &context.options;
    match method {
        method::ELICIT => options.attended && options.elicit == ElicitPolicy::Ask,
        method::SAMPLE => options.attended && options.sampling_command.is_empty(),
        _ => false,
    }
}

/// Answers a request of the server's, with the person if it needs one. `call` is the call that it
/// belongs to.
pub(super) async fn answer(
    context: &Context,
    call: Option<CallId>,
    method: &str,
    params: JsonBuf,
) -> Answer {
    if method == method::LIST_ROOTS && context.options.declares(Capability::Roots) {
        return Ok(object! { "roots" => *context.roots.lock() });
    }
    let kind = offered_kind(context, method, &params)?;
    let prepared = || context.prepared.lock().get_mut(&call?)?.pop_front();
    if kind != QuestionKind::Sampling
        && let Some(answer) = prepared()
    {
        return Ok(answer);
    }
    if needs_person(context, method) {
        let (question, replied) = Question::new(kind, params, call);
        context.emit(Event::Question(question));
        let answer = Waiting(context, replied).answer().await;
        return answer.map_or_else(|| dismissal(method), Ok);
    }
    match kind {
        QuestionKind::Sampling if context.options.sampling_command.is_empty() => dismissal(method),
        QuestionKind::Sampling => sample(context, &params).await,
        QuestionKind::Form | QuestionKind::Url => Ok(elicit_by_policy(context, kind, &params)),
    }
}

/// What kind of question a request is, if this client has offered to answer that kind.
fn offered_kind(
    context: &Context,
    method: &str,
    params: &JsonBuf,
) -> Result<QuestionKind, RpcError> {
    let options = &context.options;
    let samples = method == method::SAMPLE && options.declares(Capability::Sampling);
    let elicits = method == method::ELICIT && options.declares(Capability::Elicitation);
    let (kind, capability) = if samples && params.get("tools").exists() {
        (QuestionKind::Sampling, Capability::SamplingTools)
    } else if samples {
        (QuestionKind::Sampling, Capability::Sampling)
    } else if elicits && params.get("mode").is("url") {
        (QuestionKind::Url, Capability::ElicitationUrl)
    } else if elicits {
        (QuestionKind::Form, Capability::ElicitationForm)
    } else {
        if method == method::SAMPLE && !options.without.contains(&Capability::Sampling) {
            context.warn("refused a sampling request; --sampling-command answers those".into());
        }
        let message = format!("this client does not offer {method}");
        return Err(RpcError::new(code::METHOD_NOT_FOUND, &message));
    };
    if !options.declares(capability) {
        let message = format!("this client does not offer that kind of {method}");
        return Err(RpcError::new(code::INVALID_PARAMS, &message));
    }
    Ok(kind)
}

async fn sample(context: &Context, params: &JsonBuf) -> Answer {
    context.emit(Event::SamplingCommand { is_running: true });
    let answer = run_sampling_command(&context.options.sampling_command, params).await;
    context.emit(Event::SamplingCommand { is_running: false });
    answer.map_err(|problem| {
        context.warn(format!("the sampling command failed: {problem}"));
        RpcError::new(code::INTERNAL_ERROR, "the sampling command failed")
    })
}

/// Answers an elicitation as `--elicit` says.
fn elicit_by_policy(context: &Context, kind: QuestionKind, params: &JsonBuf) -> JsonBuf {
    let asked = text::clip(&params.get("message").text(), 200);
    let reason = match context.options.elicit {
        ElicitPolicy::Decline => return elicitation_answer("decline", None),
        ElicitPolicy::Ask => {
            "there is no terminal to ask on; --elicit accept sends the defaults".into()
        }
        ElicitPolicy::Accept if kind == QuestionKind::Url => {
            let url = params.get("url").text();
            context.warn(format!("the server asks you to open {url}: {asked}"));
            return elicitation_answer("accept", None);
        }
        ElicitPolicy::Accept => match defaults(params.get("requestedSchema").to_buf()) {
            Ok(content) => return elicitation_answer("accept", Some(content)),
            Err(problem) => format!("its defaults do not answer it: {problem}"),
        },
    };
    context.warn(format!("declined \"{asked}\", as {reason}"));
    elicitation_answer("decline", None)
}

/// A form's defaults, or the first thing that keeps them from being a whole answer.
fn defaults(schema: JsonBuf) -> Result<JsonBuf, String> {
    let form = Form::prefilled(schema.clone());
    let content = form.value().unwrap_or_else(|_| object! {});
    let [required, properties] = schema.view().pick(["required", "properties"]);
    // A form begins a required text as empty, which is no default of the server's.
    for name in required.items().map(Json::text) {
        if !properties.get(&name).get("default").exists() {
            return Err(format!("{name} is required, and has no default"));
        }
    }
    match form.problems(content.view()).first() {
        Some(problem) => Err(problem.to_string()),
        None => Ok(content),
    }
}

/// Tells the front end when a question is given up.
struct Waiting<'a>(&'a Context, oneshot::Receiver<JsonBuf>);

impl Waiting<'_> {
    async fn answer(mut self) -> Option<JsonBuf> {
        (&mut self.1).await.ok()
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if !self.1.is_terminated() {
            self.1.close();
            self.0.emit(Event::QuestionWithdrawn);
        }
    }
}

async fn run_sampling_command(words: &[String], params: &JsonBuf) -> Result<JsonBuf, String> {
    let launch = Launch::new(words);
    let output = filter_through(&launch, format!("{params}\n").as_bytes()).await?;
    let output =
        text::decode(&output).map_err(|error| format!("its output is unusable: {error}"))?;
    let parsed = Json::parse(output.as_bytes()).unwrap_or_default();
    let content = parsed.get("content");
    if content.exists()
        && (parsed.get("role").exists()
            || content
                .items()
                .next()
                .unwrap_or(content)
                .get("type")
                .exists())
    {
        let defaults = object! { "role" => "assistant", "model" => launch.program };
        return Ok(json::Object::merge(defaults.view(), json::compact(parsed).view()).to_json());
    }
    Ok(sampling_answer(
        object! { "type" => "text", "text" => output.trim_end_matches(['\r', '\n']) }.view(),
        &launch.program,
    ))
}
