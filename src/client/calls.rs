//! A call from its request to its outcome, through any rounds of input.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::session::Session;
use super::{Call, CallError, CallId, Capability, Event, Outcome, Stop, answers};
use crate::json::{Encode, Json, JsonBuf, Object};
use crate::protocol::{ListKind, ResultKind, RpcError, TaskSupport, code, method, skills};
use crate::transport::{Backoff, Fault};

const NO_OWN_REQUESTS: &str = "in this revision a server asks by input_required, and sends no requests; try --protocol legacy";

/// How many rounds in a row may go by without a person.
const MAX_UNATTENDED_ROUNDS: usize = 16;
/// The waits between rounds that need no person. The first are too short to notice.
const FIRST_ROUND_WAIT: Duration = Duration::from_millis(5);
const LONGEST_ROUND_WAIT: Duration = Duration::from_secs(1);

/// Makes calls on one session from the holder's own task, which spares each call two queues and a
/// task of its own. Dropping a call cancels it.
#[derive(Clone)]
pub struct Caller(pub(super) Arc<Session>);

impl Caller {
    pub async fn call(&self, id: CallId, call: &Call) -> Outcome {
        let mut underway = Underway::begin(&self.0, id, call);
        let outcome = self.0.call(id, call).await;
        underway.has_ended = true;
        outcome
    }

    /// Why the link is of no more use, if it is not.
    pub fn fault(&self) -> Option<Fault> {
        self.0.peer.fault()
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Caller of {}", self.0.info.label())
    }
}

/// Lets the server's questions find a call, for as long as that runs.
struct Underway<'a> {
    session: &'a Session,
    id: CallId,
    has_answers: bool,
    has_ended: bool,
}

impl<'a> Underway<'a> {
    fn begin(session: &'a Session, id: CallId, call: &Call) -> Self {
        let context = &session.context;
        if call.method != method::COMPLETE {
            context.running.lock().insert(id);
        }
        let has_answers = !call.answers.is_empty();
        if has_answers {
            context
                .prepared
                .lock()
                .insert(id, call.answers.clone().into());
        }
        Self {
            session,
            id,
            has_answers,
            has_ended: false,
        }
    }
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        let context = &self.session.context;
        if self.has_answers {
            context.prepared.lock().remove(&self.id);
        }
        let was_running = context.running.lock().remove(&self.id);
        if was_running && !self.has_ended {
            self.session.peer.dismiss_requests_of(self.id);
        }
    }
}

/// Whether the server complains that it could not send a request.
fn names_own_request(error: &RpcError) -> bool {
    let said = error.summary();
    let asking = [method::ELICIT, method::SAMPLE, method::LIST_ROOTS];
    asking.iter().any(|method| said.contains(method))
}

impl Session {
    /// Runs a call and reports its end. Once `cancelled` fires or its sender is dropped, the call
    /// is cancelled.
    pub async fn run_call(
        self: Arc<Self>,
        id: CallId,
        call: Call,
        cancelled: oneshot::Receiver<()>,
    ) -> CallId {
        let started = Instant::now();
        let caller = Caller(self.clone());
        let outcome = tokio::select! {
            biased;
            outcome = caller.call(id, &call) => outcome,
            fault = self.peer.lost() => Err(fault.into()),
            _ = cancelled => Err(CallError::Cancelled),
        };
        if let Err(CallError::Server(error)) = &outcome
            && self.info.revision.is_modern()
            && names_own_request(error)
        {
            self.context.warn(NO_OWN_REQUESTS.into());
        }
        self.context
            .emit(Event::Finished(id, outcome, started.elapsed()));
        id
    }

    /// The rarer ways of a call are boxed, or every call would be as large as they are.
    async fn call(&self, id: CallId, call: &Call) -> Outcome {
        if let Some(entry) = self.skill_of(call) {
            return Box::pin(self.read_in_skill(id, call, entry)).await;
        }
        let result = self.call_plainly(id, call).await?;
        if call.method == skills::GET {
            self.hold_skill(&result);
        }
        Ok(result)
    }

    pub async fn call_plainly(&self, id: CallId, call: &Call) -> Outcome {
        if self.runs_as_task(call).await? {
            return Box::pin(self.call_as_task(id, call.params.view())).await;
        }
        let result = match self
            .request(&call.method, call.params.view(), Some(id))
            .await
        {
            Err(error) => Box::pin(self.recover(id, call, error)).await?,
            Ok(result) => result,
        };
        if !self.is_modern() || ResultKind::of(result.view()) == ResultKind::Complete {
            return Ok(result);
        }
        Box::pin(self.complete(id, call, result)).await
    }

    /// Whether to ask for a task of 2025-11-25. It lists the tools first, where their definitions
    /// shape a call.
    async fn runs_as_task(&self, call: &Call) -> Result<bool, Stop> {
        let depends_on_tool = self.mirrors_headers() || self.info.offers_legacy_tasks();
        if call.method != method::CALL_TOOL || !depends_on_tool {
            return Ok(false);
        }
        let Some(tool) = self.look_up(ListKind::Tools, call.params.view()).await? else {
            return Ok(false);
        };
        let is_wanted = match tool.task_support() {
            TaskSupport::Required => true,
            TaskSupport::Optional => call.as_task,
            TaskSupport::Forbidden => false,
        };
        Ok(is_wanted
            && self.info.offers_legacy_tasks()
            && self.context.options.declares(Capability::Tasks))
    }

    async fn recover(&self, id: CallId, call: &Call, error: CallError) -> Outcome {
        match error.rpc().map(|rpc| (rpc.code(), rpc.data())) {
            // The tool did not run, and its schema may have changed which headers it wants.
            Some((code::HEADER_MISMATCH, _))
                if call.method == method::CALL_TOOL && self.mirrors_headers() =>
            {
                self.context.emit(Event::Listed(
                    ListKind::Tools,
                    self.list(ListKind::Tools).await,
                ));
                return self
                    .request(&call.method, call.params.view(), Some(id))
                    .await;
            }
            Some((code::URL_ELICITATION_REQUIRED, data)) if !self.is_modern() => {
                for elicitation in data
                    .get("elicitations")
                    .items()
                    .map(Json::to_buf)
                    .collect::<Vec<_>>()
                {
                    let _ =
                        answers::answer(&self.context, Some(id), method::ELICIT, elicitation).await;
                }
            }
            _ => {}
        }
        Err(error)
    }

    /// Follows a modern result through its rounds, or its task, to the end.
    async fn complete(&self, id: CallId, call: &Call, mut result: JsonBuf) -> Outcome {
        let mut unattended = 0;
        let mut backoff = Backoff::new(FIRST_ROUND_WAIT, LONGEST_ROUND_WAIT);
        while ListKind::used_by(&call.method).is_some() {
            let [kind, requests, state] =
                result
                    .view()
                    .pick(["resultType", "inputRequests", "requestState"]);
            match ResultKind::named(kind) {
                ResultKind::Complete => break,
                ResultKind::Task => return self.follow_task(id, result).await,
                ResultKind::Unknown => return Err(Stop::UnknownResultKind(kind.to_buf()).into()),
                ResultKind::InputRequired => {}
            }
            let needs_person = requests.members().any(|(_, request)| {
                answers::needs_person(&self.context, &request.get("method").text())
            });
            let has_answers = self
                .context
                .prepared
                .lock()
                .get(&id)
                .is_some_and(|left| !left.is_empty());
            if needs_person || (has_answers && requests.mentions(method::ELICIT)) {
                unattended = 0;
                backoff.reset();
            } else {
                unattended += 1;
                if unattended > MAX_UNATTENDED_ROUNDS {
                    return Err(Stop::TooManyRounds(MAX_UNATTENDED_ROUNDS).into());
                }
                tokio::time::sleep(backoff.next_wait()).await;
            }
            let responses = self.answer_all(id, requests.members().collect()).await?;
            let params = Object::copy(call.params.view(), &["inputResponses", "requestState"])
                .with(
                    "inputResponses",
                    (!responses.is_empty()).then_some(responses),
                )
                .with("requestState", state.present());
            result = self
                .request(&call.method, params.to_json().view(), Some(id))
                .await?;
        }
        Ok(result)
    }

    /// The answers to input requests, by key. A modern client refuses one by going no further.
    pub async fn answer_all(
        &self,
        id: CallId,
        requests: Vec<(Json<'_>, Json<'_>)>,
    ) -> Result<Object, CallError> {
        let mut responses = Object::default();
        for (key, request) in requests {
            let method = request.get("method").text();
            let answer = answers::answer(
                &self.context,
                Some(id),
                &method,
                request.get("params").to_buf(),
            )
            .await;
            let refused = |refusal| Stop::InputRefused {
                method: method.into(),
                refusal,
            };
            responses.push(key, answer.map_err(refused)?);
        }
        Ok(responses)
    }
}
