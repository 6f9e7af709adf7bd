//! When a request that a busy server has turned away is sent again.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, Method, StatusCode, header};

use super::Request;
use crate::protocol::{ListKind, Message, events, method};

/// How often one request is sent again.
pub(super) const MAX_RETRIES: u32 = 3;
/// A server that asks for more patience than this gets none.
pub(super) const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// How long to wait before sending the request again, or None if it is not to be.
///
/// A 429 shows that the request did not run. A 503 does not, since a gateway may have lost the
/// answer.
pub(super) fn wait(
    request: &Request,
    status: StatusCode,
    headers: &HeaderMap,
    retries: u32,
) -> Option<Duration> {
    match status {
        StatusCode::TOO_MANY_REQUESTS => {
            Some(retry_after(headers).unwrap_or(FIRST_WAIT * (1 << retries)))
        }
        StatusCode::SERVICE_UNAVAILABLE if is_harmless(request) => retry_after(headers),
        _ => None,
    }
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let wait = match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => {
            let date = httpdate::parse_http_date(value).ok()?;
            date.duration_since(SystemTime::now()).unwrap_or_default()
        }
    };
    Some(wait.min(DAY))
}

fn is_harmless(request: &Request) -> bool {
    let name = Message::parse(&request.body).method.text();
    let reads = [
        method::READ_RESOURCE,
        method::LISTEN,
        events::POLL,
        events::STREAM,
        method::GET_TASK,
        method::TASK_RESULT,
    ];
    request.method == Method::GET
        || method::opens_connection(&name)
        || ListKind::listed_by(&name).is_some()
        || reads.contains(&&*name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_call_waits_out_a_429_but_no_5xx() {
        let seconds = |name: &str, status: u16, after: &str| {
            let body = format!(r#"{{"id":1,"method":"{name}"}}"#);
            let request = Request::post_json("https://h.test/".parse().unwrap(), body.into());
            let headers = HeaderMap::from_iter([(header::RETRY_AFTER, after.parse().unwrap())]);
            wait(&request, status.try_into().unwrap(), &headers, 2).map(|wait| wait.as_secs_f64())
        };
        assert_eq!(seconds("tools/call", 429, "7"), Some(7.0));
        assert_eq!(seconds("tools/call", 429, "0.5"), Some(0.5));
        assert_eq!(
            seconds("tools/call", 429, "Sun, 06 Nov 1994 08:49:37 GMT"),
            Some(0.0)
        );
        assert_eq!(seconds("tools/call", 429, "-1"), Some(2.0));
        assert_eq!(seconds("tools/call", 503, "7"), None);
        assert_eq!(seconds("acme/launch", 503, "7"), None);
        assert_eq!(seconds("tools/list", 503, "7"), Some(7.0));
        assert_eq!(seconds("tools/list", 503, "soon"), None);
    }
}
