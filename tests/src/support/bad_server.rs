//! A server on loopback that answers one connection in raw bytes.

use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpListener,
    task::JoinHandle,
};
use tokio_rustls::TlsAcceptor;

use super::{App, event, seconds, with};

pub(crate) const OK: &str = "HTTP/1.1 200 OK\r\n";

/// What the server does once it has written the start of its reply.
#[derive(Clone, Copy)]
pub(crate) enum Then {
    Close,
    Reset,
    Hang,
    /// Repeats this as fast as it is read.
    Flood(&'static str),
    /// Repeats this slowly, so the connection is never idle for long.
    Drip(&'static str),
}

/// Reads the request, writes `start`, and goes on as `then` says. Returns how many bytes the client
/// took before it went away.
async fn misbehave(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    start: &str,
    then: Then,
) -> usize {
    let mut request = Vec::new();
    // An event's body ends with the braces of its data and its own.
    while !request.ends_with(b"}}") {
        if matches!(stream.read_buf(&mut request).await, Ok(0) | Err(_)) {
            break;
        }
    }

    let mut written = 0;
    if stream.write_all(start.as_bytes()).await.is_ok() {
        written = start.len();
    }

    let (chunk, pause) = match then {
        Then::Close | Then::Reset => return written,
        Then::Hang => {
            // Waits until the client goes away, in whichever way.
            let _ = stream.read_to_end(&mut request).await;
            return written;
        }
        Then::Flood(text) => (text.repeat(10_000), seconds(0)),
        Then::Drip(text) => (text.to_owned(), seconds(1) / 10),
    };
    while written < 1 << 30 && stream.write_all(chunk.as_bytes()).await.is_ok() {
        written += chunk.len();
        tokio::time::sleep(pause).await;
    }
    written
}

/// Starts the server. Returns its port, and a task that gives how many bytes the client took.
pub(crate) async fn serve(
    start: String,
    then: Then,
    tls: Option<TlsAcceptor>,
) -> (u16, JoinHandle<usize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = tokio::spawn(async move {
        let (stream, _) = listener.accept().await.unwrap();
        if matches!(then, Then::Reset) {
            stream.set_zero_linger().unwrap();
        }
        let Some(tls) = tls else {
            return misbehave(stream, &start, then).await;
        };
        let Ok(stream) = tls.accept(stream).await else {
            return 0;
        };
        misbehave(stream, &start, then).await
    });
    (port, server)
}

/// Sends one event to `url`, for a company called `name`. Returns the delivery's status and its one
/// attempt.
pub(crate) async fn attempt_at(app: &App, name: &str, url: String) -> (Value, Value) {
    let webhook = app
        .webhook_with(json!({"companyId": name, "url": url}))
        .await;
    app.send(with(event("e"), json!({"companyId": name}))).await;
    let mut delivery = app.deliveries(webhook).await[0].take();
    (delivery["status"].take(), delivery["attempts"][0].take())
}
