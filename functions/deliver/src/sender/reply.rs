//! Reads the start of a reply as text.

use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use http::{Response, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use mime::Mime;
use pombo_shared::rules::delivery::attempt::KEPT_REPLY_BYTES;
use tokio::time::{Instant, timeout_at};

/// Well past what is kept, to recognise an escaped secret that lies across the cut.
const READ_BYTES: usize = KEPT_REPLY_BYTES + 512;
/// The status has settled the verdict, so a slow body is not worth holding the function for.
const BODY_PATIENCE: Duration = Duration::from_secs(2);

pub struct ReceiverReply {
    pub status: u16,
    pub start: String,
    pub is_whole: bool,
    pub retry_after: Option<String>,
}

impl ReceiverReply {
    pub(super) async fn read(response: Response<Incoming>, deadline: Instant) -> Self {
        let (head, mut body) = response.into_parts();
        let mut bytes = Vec::new();
        let is_whole = timeout_at(
            deadline.min(Instant::now() + BODY_PATIENCE),
            read_start(&mut body, &mut bytes),
        )
        .await;
        let media_type = head
            .headers
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
        let charset = media_type.and_then(|it| {
            Encoding::for_label_no_replacement(it.get_param(mime::CHARSET)?.as_str().as_bytes())
        });
        let (start, ..) = charset.unwrap_or(UTF_8).decode(&bytes);
        let retry_after = head
            .headers
            .get(http::header::RETRY_AFTER)
            .and_then(|value| Some(value.to_str().ok()?.to_owned()));
        Self {
            retry_after,
            status: head.status.as_u16(),
            start: start.into_owned(),
            is_whole: is_whole.unwrap_or(false),
        }
    }
}

/// Whether it reached the end of the body.
async fn read_start(body: &mut Incoming, start: &mut Vec<u8>) -> bool {
    while start.len() < READ_BYTES {
        match body.frame().await {
            Some(Ok(frame)) => start.extend(
                frame
                    .data_ref()
                    .into_iter()
                    .flatten()
                    .take(READ_BYTES - start.len()),
            ),
            Some(Err(_)) => break,
            None => return true,
        }
    }
    false
}
