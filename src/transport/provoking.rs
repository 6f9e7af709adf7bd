//! Requests that go out just as they are given, so that a server's own checks can be seen.

use http::{HeaderMap, Method};

use super::body::read_body;
use super::challenge::challenge_header;
use super::http::is_stream;
use super::{EventDecoder, Fault, Http, Request};
use crate::json::JsonBuf;
use crate::protocol::{MAX_MESSAGE, RpcError, Shape};
use crate::traffic::{Channel, Entry};

pub struct Provoked {
    pub status: u16,
    pub headers: HeaderMap,
    /// The `WWW-Authenticate` header.
    pub challenge: Option<String>,
    pub answer: Option<Result<JsonBuf, RpcError>>,
}

impl Http {
    /// Posts a frame with these headers, and reads until its answer.
    pub async fn post_once(
        &self,
        frame: &JsonBuf,
        headers: &[(String, String)],
    ) -> Result<Provoked, Fault> {
        let sent = Entry::new(self.sink.connection, Channel::Sent, frame.bytes().clone());
        self.sink.entries(vec![sent]).await;
        let request = Request::post_json(self.remote.http_url(), frame.bytes().clone());
        let mut response = self.send_once(request, headers).await?;
        let mut provoked = Provoked::of(&response);
        let answer = if is_stream(&provoked.headers) {
            let mut decoder = EventDecoder::default();
            let mut answer = None;
            while answer.is_none()
                && let Some(events) = decoder.read(&mut response, &self.sink).await
            {
                let mut entries = events
                    .frames
                    .into_iter()
                    .map(|frame| self.sink.received(frame));
                answer = entries.find(|entry| entry.message().is_response());
            }
            answer
        } else {
            let body = self.sink.received(read_body(response, MAX_MESSAGE).await?);
            (body.envelope.well_formed && body.message().is_response()).then_some(body)
        };
        let Some(answer) = answer else {
            return Ok(provoked);
        };
        let message = answer.message();
        let body = message.body.to_buf();
        provoked.answer = Some(match message.shape() {
            Shape::Error => Err(RpcError(body)),
            _ => Ok(body),
        });
        // A refusal under another id is in the log already, as the body of its exchange.
        if message.id.exists() && message.id == frame.get("id") {
            self.sink.entries(vec![answer]).await;
        }
        Ok(provoked)
    }

    /// Asks for an event stream with these headers, and closes it unread.
    pub async fn get_once(&self, headers: &[(String, String)]) -> Result<Provoked, Fault> {
        let request = Request::get_events(self.remote.http_url());
        Ok(Provoked::of(&self.send_once(request, headers).await?))
    }

    pub async fn delete_once(&self, headers: &[(String, String)]) -> Result<Provoked, Fault> {
        let request = Request::new(Method::DELETE, self.remote.http_url());
        Ok(Provoked::of(&self.send_once(request, headers).await?))
    }
}

impl Provoked {
    fn of(response: &reqwest::Response) -> Self {
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            challenge: challenge_header(response),
            answer: None,
        }
    }
}
