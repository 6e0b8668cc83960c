//! Servers that misbehave get the right verdict and a sentence, in bounded time and memory.

use serde_json::json;

use crate::support::{
    App,
    bad_server::{OK, Then, attempt_at, serve},
    event, text, with,
};

#[tokio::test]
async fn each_kind_of_bad_reply_gets_its_verdict() {
    use Then::*;
    let app = App::with(&[("POMBO_REQUEST_TIMEOUT", "3s")]).await;
    let chunked = format!("{OK}Transfer-Encoding: chunked\r\n\r\n");
    let cases = [
        (
            "not-http",
            "SSH-2.0-OpenSSH\r\n\r\n".to_owned(),
            Close,
            json!("protocol"),
        ),
        (
            "status-of-letters",
            "HTTP/1.1 OK\r\n\r\n".to_owned(),
            Close,
            json!("protocol"),
        ),
        (
            "stray-line",
            format!("{OK}no colon here\r\n\r\n"),
            Close,
            json!(200),
        ),
        (
            "control-byte",
            format!("{OK}Set-Cookie: a=\u{1}b\u{7f}\r\n\r\n"),
            Close,
            json!(200),
        ),
        (
            "folded-line",
            format!("{OK}X-A: a\r\n\tb\r\n\r\n"),
            Close,
            json!(200),
        ),
        (
            "space-before-colon",
            format!("{OK}X-A : a\r\n\r\n"),
            Close,
            json!(200),
        ),
        (
            "1000-headers",
            format!("{OK}{}\r\n", "X-A: a\r\n".repeat(1000)),
            Close,
            json!(200),
        ),
        (
            "1001-headers",
            format!("{OK}{}\r\n", "X-A: a\r\n".repeat(1001)),
            Close,
            json!("protocol"),
        ),
        (
            "nul-byte",
            format!("{OK}X-A: a\0\r\n\r\n"),
            Close,
            json!("protocol"),
        ),
        (
            "lone-return",
            format!("{OK}X-A: a\rb\r\n\r\n"),
            Close,
            json!("protocol"),
        ),
        (
            "two-lengths",
            format!("{OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\n"),
            Close,
            json!("protocol"),
        ),
        (
            "chunks-in-1.0",
            "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n".to_owned(),
            Close,
            json!("protocol"),
        ),
        (
            "endless-headers",
            OK.to_owned(),
            Flood("X-More: more\r\n"),
            json!("protocol"),
        ),
        (
            "endless-header",
            format!("{OK}X-Long: "),
            Flood("x"),
            json!("protocol"),
        ),
        ("closes", String::new(), Close, json!("connection")),
        ("resets", String::new(), Reset, json!("connection")),
        (
            "closes-in-headers",
            OK.to_owned(),
            Close,
            json!("connection"),
        ),
        ("silent", String::new(), Hang, json!("timeout")),
        (
            "drips-headers",
            format!("{OK}X-Slow: "),
            Drip("x"),
            json!("timeout"),
        ),
        (
            "only-continues",
            String::new(),
            Drip("HTTP/1.1 100 Continue\r\n\r\n"),
            json!("timeout"),
        ),
        (
            "continues-first",
            format!("HTTP/1.1 100 Continue\r\n\r\n{OK}\r\n"),
            Close,
            json!(200),
        ),
        (
            "old-and-terse",
            "HTTP/1.0 201\n\n".to_owned(),
            Close,
            json!(201),
        ),
        (
            "unknown-status",
            "HTTP/1.1 799 Odd\r\n\r\n".to_owned(),
            Close,
            json!(799),
        ),
        (
            "switches-protocol",
            "HTTP/1.1 101 Switching\r\nUpgrade: x\r\n\r\n".to_owned(),
            Hang,
            json!(101),
        ),
        (
            "short-body",
            format!("{OK}Content-Length: 100\r\n\r\nshort"),
            Close,
            json!(200),
        ),
        (
            "body-never-comes",
            format!("{OK}Content-Length: 100\r\n\r\n"),
            Hang,
            json!(200),
        ),
        (
            "broken-chunks",
            format!("{chunked}not hex\r\n"),
            Close,
            json!(200),
        ),
        (
            "false-gzip",
            format!("{OK}Content-Encoding: gzip\r\n\r\n\0\u{1}"),
            Close,
            json!(200),
        ),
        ("drips-body", format!("{OK}\r\n"), Drip("."), json!(200)),
        ("endless-body", chunked, Flood("1\r\n.\r\n"), json!(200)),
        (
            "endless-error",
            "HTTP/1.1 500 Oops\r\n\r\n".to_owned(),
            Flood("."),
            json!(500),
        ),
    ];
    for (name, start, then, expected) in cases {
        let (port, server) = serve(start, then, None).await;

        let (status, attempt) = attempt_at(&app, name, format!("http://127.0.0.1:{port}/")).await;

        let outcome = if attempt["error"].is_null() {
            &attempt["statusCode"]
        } else {
            &attempt["error"]["kind"]
        };
        let verdict = if matches!(expected.as_u64(), Some(200..300)) {
            "delivered"
        } else {
            "retrying"
        };
        assert_eq!((outcome, text(&status)), (&expected, verdict), "{name}");
        assert!(
            attempt["response"]
                .as_str()
                .unwrap_or_else(|| text(&attempt["error"]["message"]))
                .len()
                <= 1024,
            "{name}"
        );
        // The server ends only when Pombo hangs up. Socket buffers hold a few MB that Pombo never
        // read.
        assert!(server.await.unwrap() < 32 << 20, "{name}");
    }
}

#[tokio::test]
async fn a_reply_that_comes_before_a_large_body_is_read_is_never_lost() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    app.webhook_with(json!({"url": format!("http://{}/", listener.local_addr().unwrap())}))
        .await;
    // On a thread of its own, so that its reset races the writes as a real server's does.
    let server = std::thread::spawn(move || {
        for (number, mut stream) in listener.incoming().flatten().take(120).enumerate() {
            std::io::Read::read_exact(&mut stream, &mut vec![0; number % 3 * 500]).unwrap();
            std::io::Write::write_all(
                &mut stream,
                b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n",
            )
            .unwrap();
        }
    });

    for number in 0..120 {
        app.send(with(
            event(&number.to_string()),
            json!({"data": {"Id": 7, "Padding": "x".repeat(250_000)}}),
        ))
        .await;
    }

    server.join().unwrap();
    let log = app.deliveries(json!({"limit": 200})).await;
    let statuses: Vec<_> = log
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["attempts"][0]["statusCode"].as_u64())
        .collect();
    assert_eq!(statuses, [Some(413); 120]);
}
