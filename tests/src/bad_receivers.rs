//! Servers that misbehave get the right verdict and a sentence, in bounded time and memory.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpListener,
    task::JoinHandle,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs},
};

use crate::support::{App, assert_contains, event, seconds, text, with};

const OK: &str = "HTTP/1.1 200 OK\r\n";

#[derive(Clone, Copy)]
enum Then {
    Close,
    Reset,
    Hang,
    /// Repeats this as fast as it is read.
    Flood(&'static str),
    /// Repeats this slowly, so the connection is never idle for long.
    Drip(&'static str),
}

/// Returns how many bytes the client took before it went away.
async fn misbehave(mut stream: impl AsyncRead + AsyncWrite + Unpin, start: &str, then: Then) -> usize {
    let mut request = Vec::new();
    while !request.ends_with(b"}}") && stream.read_buf(&mut request).await.is_ok_and(|count| count > 0) {}
    let mut written = stream.write_all(start.as_bytes()).await.map_or(0, |()| start.len());
    let (chunk, pause) = match then {
        Then::Close | Then::Reset => return written,
        Then::Hang => return stream.read_to_end(&mut request).await.map_or(written, |_| written),
        Then::Flood(text) => (text.repeat(10_000), seconds(0)),
        Then::Drip(text) => (text.to_owned(), seconds(1) / 10),
    };
    while written < 1 << 30 && stream.write_all(chunk.as_bytes()).await.is_ok() {
        written += chunk.len();
        tokio::time::sleep(pause).await;
    }
    written
}

async fn serve(start: String, then: Then, tls: Option<TlsAcceptor>) -> (u16, JoinHandle<usize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = tokio::spawn(async move {
        let (stream, _) = listener.accept().await.unwrap();
        if matches!(then, Then::Reset) {
            stream.set_zero_linger().unwrap();
        }
        let Some(tls) = tls else { return misbehave(stream, &start, then).await };
        let Ok(stream) = tls.accept(stream).await else { return 0 };
        misbehave(stream, &start, then).await
    });
    (port, server)
}

/// The delivery's status, and its one attempt.
async fn attempt_at(app: &App, name: &str, url: String) -> (Value, Value) {
    let webhook = app.webhook_with(json!({"companyId": name, "url": url})).await;
    app.send(with(event("e"), json!({"companyId": name}))).await;
    let mut delivery = app.deliveries(webhook).await[0].take();
    (delivery["status"].take(), delivery["attempts"][0].take())
}

#[tokio::test]
async fn each_kind_of_bad_reply_gets_its_verdict() {
    use Then::*;
    let app = App::with(&[("POMBO_REQUEST_TIMEOUT", "3s")]).await;
    let chunked = format!("{OK}Transfer-Encoding: chunked\r\n\r\n");
    let cases = [
        ("not-http", "SSH-2.0-OpenSSH\r\n\r\n".to_owned(), Close, json!("protocol")),
        ("status-of-letters", "HTTP/1.1 OK\r\n\r\n".to_owned(), Close, json!("protocol")),
        ("stray-line", format!("{OK}no colon here\r\n\r\n"), Close, json!(200)),
        ("control-byte", format!("{OK}Set-Cookie: a=\u{1}b\u{7f}\r\n\r\n"), Close, json!(200)),
        ("folded-line", format!("{OK}X-A: a\r\n\tb\r\n\r\n"), Close, json!(200)),
        ("space-before-colon", format!("{OK}X-A : a\r\n\r\n"), Close, json!(200)),
        ("1000-headers", format!("{OK}{}\r\n", "X-A: a\r\n".repeat(1000)), Close, json!(200)),
        ("1001-headers", format!("{OK}{}\r\n", "X-A: a\r\n".repeat(1001)), Close, json!("protocol")),
        ("nul-byte", format!("{OK}X-A: a\0\r\n\r\n"), Close, json!("protocol")),
        ("lone-return", format!("{OK}X-A: a\rb\r\n\r\n"), Close, json!("protocol")),
        ("two-lengths", format!("{OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\n"), Close, json!("protocol")),
        ("chunks-in-1.0", "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n".to_owned(), Close, json!("protocol")),
        ("endless-headers", OK.to_owned(), Flood("X-More: more\r\n"), json!("protocol")),
        ("endless-header", format!("{OK}X-Long: "), Flood("x"), json!("protocol")),
        ("closes", String::new(), Close, json!("connection")),
        ("resets", String::new(), Reset, json!("connection")),
        ("closes-in-headers", OK.to_owned(), Close, json!("connection")),
        ("silent", String::new(), Hang, json!("timeout")),
        ("drips-headers", format!("{OK}X-Slow: "), Drip("x"), json!("timeout")),
        ("only-continues", String::new(), Drip("HTTP/1.1 100 Continue\r\n\r\n"), json!("timeout")),
        ("continues-first", format!("HTTP/1.1 100 Continue\r\n\r\n{OK}\r\n"), Close, json!(200)),
        ("old-and-terse", "HTTP/1.0 201\n\n".to_owned(), Close, json!(201)),
        ("unknown-status", "HTTP/1.1 799 Odd\r\n\r\n".to_owned(), Close, json!(799)),
        ("switches-protocol", "HTTP/1.1 101 Switching\r\nUpgrade: x\r\n\r\n".to_owned(), Hang, json!(101)),
        ("short-body", format!("{OK}Content-Length: 100\r\n\r\nshort"), Close, json!(200)),
        ("body-never-comes", format!("{OK}Content-Length: 100\r\n\r\n"), Hang, json!(200)),
        ("broken-chunks", format!("{chunked}not hex\r\n"), Close, json!(200)),
        ("false-gzip", format!("{OK}Content-Encoding: gzip\r\n\r\n\0\u{1}"), Close, json!(200)),
        ("drips-body", format!("{OK}\r\n"), Drip("."), json!(200)),
        ("endless-body", chunked, Flood("1\r\n.\r\n"), json!(200)),
        ("endless-error", "HTTP/1.1 500 Oops\r\n\r\n".to_owned(), Flood("."), json!(500)),
    ];
    for (name, start, then, expected) in cases {
        let (port, server) = serve(start, then, None).await;

        let (status, attempt) = attempt_at(&app, name, format!("http://127.0.0.1:{port}/")).await;

        let outcome = if attempt["error"].is_null() { &attempt["statusCode"] } else { &attempt["error"]["kind"] };
        let verdict = if matches!(expected.as_u64(), Some(200..300)) { "delivered" } else { "retrying" };
        assert_eq!((outcome, text(&status)), (&expected, verdict), "{name}");
        assert!(
            attempt["response"].as_str().unwrap_or_else(|| text(&attempt["error"]["message"])).len() <= 1024,
            "{name}"
        );
        // The server ends only when Pombo hangs up. Socket buffers hold a few MB that Pombo never read.
        assert!(server.await.unwrap() < 32 << 20, "{name}");
    }
}

#[tokio::test]
async fn each_kind_of_bad_certificate_is_named() {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let app = App::start().await.trusting(authority.der());

    for (name, host, last_year, is_issued, sentence) in [
        ("good", "receiver.test", 4000, true, None),
        ("expired", "receiver.test", 2001, true, Some("has expired")),
        ("self-signed", "receiver.test", 4000, false, Some("is not trusted")),
        ("wrong-name", "other.test", 4000, true, Some("is for another name")),
    ] {
        let (mut details, key) = (CertificateParams::new([host.to_owned()]).unwrap(), KeyPair::generate().unwrap());
        details.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let certificate = if is_issued { details.signed_by(&key, &authority) } else { details.self_signed(&key) };
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap();
        let tls = tls.with_no_client_auth().with_single_cert(vec![certificate.unwrap().into()], key.into());
        let (port, _) =
            serve(format!("{OK}Content-Length: 0\r\n\r\n"), Then::Hang, Some(Arc::new(tls.unwrap()).into())).await;

        let (status, attempt) = attempt_at(&app, name, format!("https://receiver.test:{port}/")).await;

        assert_eq!(status, if sentence.is_some() { "retrying" } else { "delivered" }, "{name}: {attempt}");
        if let Some(sentence) = sentence {
            assert_eq!(attempt["error"]["kind"], "tls");
            assert_contains(text(&attempt["error"]["message"]), sentence);
        }
    }
}
