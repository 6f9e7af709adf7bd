//! The probes that need HTTP requests of their own making.

use std::sync::Arc;

use tokio::time::timeout;

use super::answers::Ending;
use super::{Examiner, Note};
use crate::auth::checklist::Checklist;
use crate::check::probes::{FOREIGN_HOST, Flaw, Reply, UNKNOWN_VERSION, Verdict};
use crate::client::session::{Session, with_meta};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Message, Revision, headers, message, method};
use crate::traffic::{Happening, now};
use crate::transport::{Authorizer, Fault, Http, Provoked, TransportKind, address};

type Headers = Vec<(String, String)>;

impl Examiner {
    /// Sees whether the server wants a login and, if so, how far a host would get towards one.
    pub(super) async fn follow_login(&self) {
        let Some(remote) = self.context.target.remote() else {
            return;
        };
        let kind = self.context.target.transport();
        if kind == TransportKind::Ws {
            return;
        }
        self.context
            .events
            .log(self.context.target.starting(self.context.id, kind));
        // A host has none of the user's headers.
        let mut anonymous = remote.clone();
        anonymous
            .headers
            .retain(|(name, _)| name.eq_ignore_ascii_case("host"));
        let _ = anonymous.url.set_username("");
        let _ = anonymous.url.set_password(None);
        let follow = async |http: Http| {
            let refusal = timeout(self.patience.for_probe, refusal(&http))
                .await
                .ok()??;
            Some(Checklist::of_refusal(&http, refusal.status, refusal.challenge).await)
        };
        self.context
            .note(Happening::Provoking, "trying a request with no login");
        let Some(checklist) = self.context.beside_link(&anonymous, follow).await else {
            return;
        };
        for point in &checklist.0 {
            if let Some((rule, holds)) = point.rule {
                self.log(&Verdict {
                    rule,
                    revision: Revision::NEWEST_LEGACY,
                    method: "GET",
                    holds,
                    account: &point.detail,
                });
            }
        }
        self.tell(Note::Login(checklist));
    }

    pub(super) async fn post_with(
        &self,
        flaw: Flaw,
        name: &str,
        params: &JsonBuf,
    ) -> Result<Reply, Fault> {
        let frame = request(name, params);
        let mut headers = modern_headers(&frame);
        let mut change = |name: &str, value: Option<&str>| {
            headers.retain(|(other, _)| other != name);
            headers.extend(value.map(|value| header(name, value)));
        };
        match flaw {
            Flaw::UnknownVersion => change(headers::PROTOCOL_VERSION, Some(UNKNOWN_VERSION)),
            Flaw::Header(name, value) => change(name, Some(value)),
            Flaw::NoHeader(name) => change(name, None),
            Flaw::NoMeta | Flaw::MetaWithout(_) => {}
        }
        self.with_http(async |http| http.post_once(&frame, &headers).await)
            .await
            .map(reply_of)
    }

    pub(super) async fn come_from_foreign_origin(&self, session: &Session) -> Ending {
        let mut headers = vec![header("origin", &format!("http://{FOREIGN_HOST}"))];
        let reply = self.open_with(session, &headers).await;
        let is_refusal = |reply: &Reply| reply.status >= Some(400);
        let is_here = self
            .context
            .target
            .remote()
            .is_some_and(|remote| address::is_loopback(&remote.url));
        // A page that has rebound its name to this machine sends that name as Host too.
        if is_here && reply.as_ref().is_ok_and(|reply| !is_refusal(reply)) {
            headers.push(header("host", FOREIGN_HOST));
            let rebound = self.open_with(session, &headers).await;
            if rebound.as_ref().is_ok_and(is_refusal) {
                let text = "a foreign Host is refused, which stops DNS rebinding, but a foreign \
                            Origin is not; refuse that too, with 403";
                self.advise("host-only", "Origin", text);
                let reason = "the server goes by Host, which the conformance suite takes instead";
                return Ending::Untried(reason.into());
            }
        }
        let is_other_refusal = |reply: &Reply| {
            is_refusal(reply) && reply.status != Some(403) && !reply.is_beside_the_point()
        };
        if reply.as_ref().is_ok_and(is_other_refusal)
            && self
                .open_with(session, &[])
                .await
                .as_ref()
                .is_ok_and(is_other_refusal)
        {
            return Ending::NoSecondClient;
        }
        // Earlier revisions name no status.
        let needs_403 = session.info.revision >= Revision::Nov2025;
        Ending::of(reply, |reply| {
            reply.status == Some(403) || (is_refusal(reply) && !needs_403)
        })
    }

    /// Sends what a client begins with, with further headers, and ends any session that comes of it.
    async fn open_with(
        &self,
        session: &Session,
        further: &[(String, String)],
    ) -> Result<Reply, Fault> {
        let revision = session.info.revision;
        let open = async |http: Http| {
            if session.peer.kind == TransportKind::Sse {
                return http.get_once(further).await;
            }
            if revision.is_modern() {
                let params = with_meta(&self.context, revision, Json::default(), None);
                let frame = request(method::DISCOVER, &params);
                return http
                    .post_once(&frame, &[&modern_headers(&frame), further].concat())
                    .await;
            }
            let frame = request(method::INITIALIZE, &self.initialize_params(revision.name()));
            let opened = http.post_once(&frame, further).await?;
            end_session(&http, &session_headers(&opened, revision.name())).await;
            Ok(opened)
        };
        let status = self.with_http(open).await?.status;
        Ok(Reply {
            status: Some(status),
            answer: None,
        })
    }

    pub(super) async fn send_unknown_version_header(&self, session: &Session) -> Ending {
        let revision = session.info.revision;
        let ask = async |http: &Http, opened: Provoked| {
            let reply = http
                .post_once(&ping(), &session_headers(&opened, UNKNOWN_VERSION))
                .await;
            end_session(http, &session_headers(&opened, revision.name())).await;
            Ending::of(reply.map(reply_of), |reply| reply.status == Some(400))
        };
        self.in_new_session(revision, ask).await
    }

    pub(super) async fn use_deleted_session(&self, session: &Session) -> Ending {
        let revision = session.info.revision;
        let ask = async |http: &Http, opened: Provoked| {
            let headers = session_headers(&opened, revision.name());
            match end_session(http, &headers).await {
                None => Ending::Untried("the server gives no session id".into()),
                Some(200..300) => {
                    let reply = http.post_once(&ping(), &headers).await.map(reply_of);
                    Ending::of(reply, |reply| reply.status == Some(404))
                }
                Some(status) => Ending::Untried(format!("the server answers DELETE with {status}")),
            }
        };
        self.in_new_session(revision, ask).await
    }

    async fn in_new_session(
        &self,
        revision: Revision,
        ask: impl AsyncFnOnce(&Http, Provoked) -> Ending,
    ) -> Ending {
        let open_and_ask = async |http: Http| {
            let frame = request(method::INITIALIZE, &self.initialize_params(revision.name()));
            let opened = http.post_once(&frame, &[]).await?;
            if !matches!(opened.answer, Some(Ok(_))) {
                return Ok(match Ending::of(Ok(reply_of(opened)), |_| false) {
                    Ending::Got { .. } => Ending::NoSecondClient,
                    untried => untried,
                });
            }
            let initialized = message::notification(method::INITIALIZED, JsonBuf::default());
            http.post_once(&initialized, &session_headers(&opened, revision.name()))
                .await?;
            Ok(ask(&http, opened).await)
        };
        self.with_http(open_and_ask)
            .await
            .unwrap_or_else(Ending::Lost)
    }

    async fn with_http<T>(
        &self,
        work: impl AsyncFnOnce(Http) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let remote = self.context.target.remote().ok_or(Fault::Closed)?;
        let authorizer = self
            .context
            .oauth
            .clone()
            .map(|oauth| oauth as Arc<dyn Authorizer>);
        self.context
            .beside_link_with(remote, authorizer, work)
            .await
    }
}

/// How the server refuses a harmless request for want of a login, if it does.
async fn refusal(http: &Http) -> Option<Provoked> {
    let mut reply = http.post_once(&ping(), &[]).await.ok()?;
    // HTTP+SSE may guard only the GET that it has.
    if matches!(reply.status, 404 | 405) && reply.answer.is_none() {
        reply = http.get_once(&[]).await.ok()?;
    }
    let is_refusal = reply.status == 401 || (reply.status == 403 && reply.challenge.is_some());
    is_refusal.then_some(reply)
}

/// Deletes the session that the headers name, if any, and gives the status.
async fn end_session(http: &Http, headers: &Headers) -> Option<u16> {
    headers
        .iter()
        .find(|(name, _)| name == headers::SESSION_ID)?;
    Some(http.delete_once(headers).await.ok()?.status)
}

fn session_headers(opened: &Provoked, version: &str) -> Headers {
    let id = opened.headers.get(headers::SESSION_ID);
    let id = id.map(|id| header(headers::SESSION_ID, &String::from_utf8_lossy(id.as_bytes())));
    id.into_iter()
        .chain([header(headers::PROTOCOL_VERSION, version)])
        .collect()
}

fn modern_headers(frame: &JsonBuf) -> Headers {
    let mut headers = headers::mirrored(&Message::parse(frame.bytes()), &[]);
    headers.push(header(headers::PROTOCOL_VERSION, Revision::MODERN.name()));
    headers
}

fn header(name: &str, value: &str) -> (String, String) {
    (name.to_owned(), value.to_owned())
}

/// A request under an id that no other has.
fn request(name: &str, params: &JsonBuf) -> JsonBuf {
    message::request(format!("probe-{}", now()), name, params)
}

fn ping() -> JsonBuf {
    request(method::PING, &JsonBuf::default())
}

fn reply_of(provoked: Provoked) -> Reply {
    Reply {
        status: Some(provoked.status),
        answer: provoked.answer,
    }
}
