//! Reads the start of a reply as text.

use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use http::{
    HeaderMap, Response,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use mime::Mime;
use pombo_shared::rules::delivery::attempt::KEPT_REPLY_BYTES;
use tokio::time::{Instant, timeout_at};

/// How much of a receiver's body is read. It is well past what is kept, to recognise an escaped
/// secret that lies across the cut.
pub const LOGGED_REPLY_BYTES: usize = KEPT_REPLY_BYTES + 512;
/// How long a body is waited for. The status has decided the outcome, so a slow body is not worth
/// holding the function for.
const BODY_TIMEOUT: Duration = Duration::from_secs(2);

/// What a receiver answered. It is not yet redacted.
pub struct ReceiverReply {
    pub status: u16,
    /// The start of the body, as text.
    pub start: String,
    /// Whether `start` is known to be the whole body.
    pub is_whole: bool,
    /// The `Retry-After` header, unparsed.
    pub retry_after: Option<String>,
}

impl ReceiverReply {
    /// Reads as much of the body's start as comes in time. A broken body is no failure.
    pub(super) async fn read(
        response: Response<Incoming>,
        deadline: Instant,
        most_bytes: usize,
    ) -> Self {
        let (head, mut body) = response.into_parts();
        let deadline = deadline.min(Instant::now() + BODY_TIMEOUT);
        let mut bytes = Vec::new();
        let is_whole = timeout_at(deadline, read_start(&mut body, &mut bytes, most_bytes))
            .await
            .unwrap_or(false);

        let (start, ..) = charset(&head.headers).unwrap_or(UTF_8).decode(&bytes);
        let retry_after = head
            .headers
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok());
        Self {
            status: head.status.as_u16(),
            start: start.into_owned(),
            is_whole,
            retry_after: retry_after.map(str::to_owned),
        }
    }
}

/// The encoding that `Content-Type` names, if it names a known one.
fn charset(headers: &HeaderMap) -> Option<&'static Encoding> {
    let media_type: Mime = headers.get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()?;
    let label = media_type.get_param(mime::CHARSET)?;
    Encoding::for_label_no_replacement(label.as_str().as_bytes())
}

/// Reads up to `most_bytes` into `start`, and returns whether it reached the end of the body.
async fn read_start(body: &mut Incoming, start: &mut Vec<u8>, most_bytes: usize) -> bool {
    while start.len() < most_bytes {
        let frame = match body.frame().await {
            Some(Ok(frame)) => frame,
            Some(Err(_)) => return false,
            None => return true,
        };
        if let Some(data) = frame.data_ref() {
            let room = most_bytes - start.len();
            start.extend(data.iter().take(room));
        }
    }
    false
}
