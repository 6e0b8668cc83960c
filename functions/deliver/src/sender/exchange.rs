//! One request and its reply, on a connection that is open.

use std::{
    future::pending,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use futures::FutureExt;
use http::{HeaderName, HeaderValue, Request};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use pombo_shared::rules::webhook::outcome::SendError;
use tokio::time::{Instant, timeout_at};
use url::Position;

use super::{
    connection::Connection, early_reply::EarlyReply, failure, own_fault::PostError, post::Post,
    reply::ReceiverReply, spelling::Spelling,
};

/// The most headers that a reply may have. Gateways and cookies add up, but only a server that
/// never stops sends this many.
const MAX_REPLY_HEADERS: usize = 1000;

/// A POST that got a status.
pub(super) struct Exchanged {
    pub(super) reply: ReceiverReply,
    /// The connection, if both messages went through whole and the server will take another.
    pub(super) reusable: Option<Connection>,
}

/// Sends the POST and reads the start of its reply. It fails if no status has come by `deadline`.
pub(super) async fn exchange(
    mut connection: Connection,
    post: &Post,
    deadline: Instant,
) -> Result<Exchanged, PostError> {
    let request = request_of(post)?;
    let handshake = connection.handshake;
    let explain = |error: hyper::Error| failure::in_exchange(&error, handshake);

    let is_all_sent = AtomicBool::new(false);
    let names = post.headers.0.keys().cloned().collect();
    let stream = EarlyReply::new(Spelling::new(&mut connection.stream, names), &is_all_sent);
    let (mut sender, driver) = lenient_client()
        .handshake(TokioIo::new(stream))
        .await
        .map_err(explain)?;

    let response = sender.send_request(request);
    let read = async {
        let response = timeout_at(deadline, response)
            .await
            .map_err(|_| SendError::Timeout)?
            .map_err(explain)?;
        Ok::<_, SendError>(ReceiverReply::read(response, deadline, post.reply_bytes).await)
    };
    // The driver moves the bytes. The request's own future reports whatever ends it.
    let mut driver = Box::pin(async {
        drop(driver.await);
        pending::<Result<ReceiverReply, SendError>>().await
    });
    let reply = tokio::select! {
        biased;
        never = &mut driver => never,
        reply = read => reply,
    }?;

    // One more turn lets the driver see a close, or bytes beyond the reply's end.
    driver.as_mut().now_or_never();
    let is_reusable = reply.is_whole && sender.is_ready() && is_all_sent.load(Relaxed);
    drop(driver);
    Ok(Exchanged {
        reply,
        reusable: is_reusable.then_some(connection),
    })
}

/// The status decides the outcome, so a sloppy header must not hide it.
fn lenient_client() -> http1::Builder {
    let mut client = http1::Builder::new();
    client
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .max_headers(MAX_REPLY_HEADERS);
    client
}

fn request_of(post: &Post) -> Result<Request<String>, PostError> {
    let path_and_query = &post.url[Position::BeforePath..Position::AfterQuery];
    let mut request = Request::post(path_and_query)
        .body(post.body.clone())
        .map_err(|_| SendError::Connection)?;
    for (name, value) in &post.headers.0 {
        let unsendable = || PostError::Own(format!("{name} cannot be sent in HTTP"));
        let value = HeaderValue::try_from(value).map_err(|_| unsendable())?;
        let name = HeaderName::try_from(name).map_err(|_| unsendable())?;
        request.headers_mut().insert(name, value);
    }
    Ok(request)
}
