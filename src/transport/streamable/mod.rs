//! Streamable HTTP in both eras: a POST for each message and, in the legacy one, a session and a
//! GET stream.

mod session;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;
use reqwest::Response;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use self::session::Session;
use super::body::read_body;
use super::http::{is_stream, pairs};
use super::posts::Posts;
use super::{
    Ends, Fault, Http, Incoming, LOGGED_TEXT, Outgoing, Request, Sign, lookout, meant_answer,
    until_closed, untyped,
};
use crate::protocol::message::id_key;
use crate::protocol::{ListKind, MAX_MESSAGE, Shape, headers, method};
use crate::text;
use crate::traffic::{Entry, Happening};

/// How long later messages wait for a notification to be taken, which keeps them in order.
const ORDERING_WAIT: Duration = Duration::from_secs(1);
/// How long a first call waits for the GET stream, on which the server may ask about it.
const STREAM_WAIT: Duration = Duration::from_millis(100);
/// A list that takes this long beside a new GET stream may be stuck behind it.
const BLOCKED: Duration = Duration::from_secs(3);
const MAYBE_BLOCKED: &str = "no request has been answered since the event stream opened; \
                             if the server takes one at a time, pass --no-event-stream";

#[derive(Clone, Copy, PartialEq, Eq)]
enum GetStream {
    Absent,
    Opening,
    /// It has been open, and is opened again whenever it ends.
    Offered,
}

#[derive(Clone)]
struct Streamable {
    http: Http,
    session: Arc<Mutex<Session>>,
    get_stream: watch::Sender<GetStream>,
}

pub(super) async fn run(http: Http, ends: Ends) -> Result<(), Fault> {
    let transport = Streamable {
        http,
        session: Arc::default(),
        get_stream: watch::Sender::new(GetStream::Absent),
    };
    until_closed(transport.send_all(ends.outgoing), ends.closing).await
}

impl Streamable {
    async fn send_all(&self, mut outgoing: mpsc::Receiver<Outgoing>) -> Result<(), Fault> {
        let mut posts = Posts::default();
        let mut listening = JoinSet::new();
        let mut lookout = JoinSet::new();
        let http = self.http.clone();
        lookout.spawn(async move { lookout::restart(&http).await });
        let mut has_called = false;
        loop {
            let next = tokio::select! {
                next = outgoing.recv() => next,
                Some(Ok(restart)) = lookout.join_next() => {
                    restart?;
                    listening.shutdown().await;
                    self.give_up_get_stream().await;
                    self.http.sink.send(Incoming::Sign(Sign::Restarting)).await;
                    continue;
                }
            };
            posts.forget_finished();
            let (frame, headers) = match next {
                Some(Outgoing::Frame(frame, headers)) => (frame, headers),
                Some(Outgoing::Abandon(id)) => {
                    posts.abandon(&id);
                    continue;
                }
                Some(Outgoing::Restart) => continue,
                None => break,
            };
            let name = frame.message().method;
            if name.is(method::INITIALIZE) {
                listening.shutdown().await;
                self.give_up_get_stream().await;
                *self.session.lock() = Session::default();
                has_called = false;
            } else if name.is(method::CALL_TOOL) && !has_called {
                has_called = true;
                let _ = timeout(STREAM_WAIT, self.has_get_stream()).await;
            }
            self.start_post(&mut posts, &frame, headers).await;
            if name.is(method::INITIALIZED) && !self.http.remote.omits_event_stream {
                self.get_stream.send_replace(GetStream::Opening);
                listening.spawn(self.clone().listen());
            }
        }
        drop((posts, listening, lookout));
        self.end_session().await
    }

    /// Starts a POST, and waits for it if later messages must not overtake it.
    async fn start_post(&self, posts: &mut Posts, frame: &Entry, headers: Vec<(String, String)>) {
        let message = frame.message();
        posts.take_cancel(&message);
        let id = (message.shape() == Shape::Request).then(|| id_key(message.id));
        let (done, taken) = oneshot::channel::<()>();
        posts.spawn(id.clone(), |withdrawal| {
            let mut transport = self.clone();
            transport.http.withdrawal = withdrawal;
            transport.post(frame.clone(), headers, id.clone(), done)
        });
        if id.is_none() || message.method.is(method::CANCEL_TASK) {
            let _ = timeout(ORDERING_WAIT, taken).await;
        }
    }

    /// Waits until it is known whether the server offers a GET stream.
    async fn has_get_stream(&self) -> bool {
        let mut state = self.get_stream.subscribe();
        let known = state.wait_for(|state| *state != GetStream::Opening).await;
        known.is_ok_and(|state| *state == GetStream::Offered)
    }

    async fn post(
        self,
        frame: Entry,
        headers: Vec<(String, String)>,
        id: Option<String>,
        _done: oneshot::Sender<()>,
    ) {
        let Err(fault) = self.exchange(&frame, &headers, id.as_deref()).await else {
            return;
        };
        match (fault, id) {
            (fault @ Fault::Unreachable(_), _) => self.http.sink.send(Incoming::Lost(fault)).await,
            (Fault::TooLarge, id) => self.http.sink.too_large(id).await,
            (fault, Some(id)) => {
                self.http
                    .sink
                    .send(Incoming::Unanswered(Some(id), fault))
                    .await
            }
            // The exchange in the log shows how a notification fared.
            (_, None) => {}
        }
    }

    /// Posts a frame and reads what comes back. It fails unless the answer to `id` is among that.
    async fn exchange(
        &self,
        frame: &Entry,
        headers: &[(String, String)],
        id: Option<&str>,
    ) -> Result<(), Fault> {
        let header = |name: &str| {
            headers
                .iter()
                .find(|(given, _)| given == name)
                .map(|(_, value)| value.clone())
        };
        self.session.lock().version = header(headers::PROTOCOL_VERSION);
        let url = self.http.remote.http_url();
        let request = self.in_session(Request::post_json(url.clone(), frame.bytes.clone()))?;
        let session = request.headers.get(headers::SESSION_ID).cloned();
        let request = request.with(pairs(headers))?;
        let response = self.send_beside_get(request, frame).await?;
        let status = response.status();
        if frame.message().method.is(method::INITIALIZE) && status.is_success() {
            let given = response.headers().get(headers::SESSION_ID);
            self.session.lock().id =
                given.map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
        }
        if is_stream(response.headers()) {
            let resumable = header(headers::METHOD).is_none();
            self.read_streamed_answer(response, id, resumable).await
        } else {
            self.read_whole_answer(response, id, session).await
        }
    }

    /// Sends a POST, and warns if it seems to be waiting for the GET stream to end.
    async fn send_beside_get(&self, request: Request, frame: &Entry) -> Result<Response, Fault> {
        let was_offered = self.is_offered();
        let mut sending = std::pin::pin!(self.http.send(request));
        let response = match timeout(BLOCKED, &mut sending).await {
            Ok(response) => response,
            Err(_) => {
                let is_list = ListKind::listed_by(&frame.message().method.text()).is_some();
                if is_list && self.is_offered() && !self.session.lock().answers_beside_get {
                    self.http.sink.warn_once(MAYBE_BLOCKED).await;
                }
                sending.await
            }
        };
        self.session.lock().answers_beside_get |= was_offered;
        response
    }

    /// `session` is the one that the request was sent in.
    async fn read_whole_answer(
        &self,
        response: Response,
        id: Option<&str>,
        session: Option<HeaderValue>,
    ) -> Result<(), Fault> {
        let sink = &self.http.sink;
        let status = response.status();
        let headers = response.headers().clone();
        let body = sink.received(read_body(response, MAX_MESSAGE).await?);
        let url = self.http.remote.http_url();
        let refusal = || self.http.fault_of(&url, status, &headers, &body.bytes);
        if let Some(session) = session
            && id.is_some()
            && status.is_client_error()
            && self.has_lost(session, &refusal()).await
        {
            return Err(Fault::SessionExpired);
        }
        if id.is_some_and(|id| answers(&body, id)) {
            sink.entries(vec![body]).await;
            return Ok(());
        }
        if status.is_success() {
            self.log_other_body(status, &body).await;
        }
        // Some servers send every answer on the GET stream.
        if let Some(id) = id
            && status == StatusCode::ACCEPTED
            && self.has_get_stream().await
        {
            self.session.lock().awaited_on_get.insert(id.to_owned());
            return Ok(());
        }
        Err(refusal())
    }

    async fn log_other_body(&self, status: StatusCode, body: &Entry) {
        let sink = &self.http.sink;
        if !matches!(body.envelope.shape, Shape::Text | Shape::OtherJson) {
            sink.entries(vec![body.clone()]).await;
        } else if status == StatusCode::OK && !body.bytes.is_empty() {
            let said = text::clip(&String::from_utf8_lossy(&body.bytes), LOGGED_TEXT);
            let note = format!("a body with no message came: {said}");
            sink.note(Happening::Note, &note).await;
        }
    }
}

/// Whether an entry is the answer to a request, or is meant to be though it is not JSON.
fn answers(entry: &Entry, id: &str) -> bool {
    if entry.envelope.shape == Shape::Text {
        return meant_answer(&entry.bytes).is_some_and(|meant| untyped(&meant) == untyped(id));
    }
    entry
        .message()
        .unbatched()
        .any(|message| message.is_response() && untyped(&id_key(message.id)) == untyped(id))
}
