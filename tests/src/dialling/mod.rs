//! An address that is silent, and Pombo's own shortages while it dials.

mod kept_connections;
mod scripted_server;

use std::{
    fs::File,
    io,
    net::{IpAddr, Ipv4Addr},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use pombo_deliver::sender::{
    Post, PostError, Sender, Transport,
    resolver::{Lookup, system_lookup},
};
use pombo_shared::aws::tls::Tls;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::support::{App, assert_contains, bad_server::attempt_at, event, minutes, seconds};

const SILENT: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

fn answering(addresses: &[Ipv4Addr]) -> Lookup {
    let addresses: Vec<IpAddr> = addresses.iter().map(|address| (*address).into()).collect();
    Arc::new(move |_| Box::pin(std::future::ready(Ok(addresses.clone()))))
}

/// A listener whose backlog is full, so that the system ignores whoever dials it next.
async fn silent_server(port: u16) -> (TcpListener, Vec<TcpStream>) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((SILENT, port).into()).unwrap();
    let listener = socket.listen(1).unwrap();
    let mut backlog = Vec::new();
    while let Ok(stream) =
        tokio::time::timeout(seconds(1), TcpStream::connect((SILENT, port))).await
    {
        backlog.push(stream.unwrap());
        assert!(backlog.len() < 100, "the backlog never filled");
    }
    (listener, backlog)
}

#[tokio::test]
async fn a_silent_address_leaves_time_for_the_next() {
    let app = App::with(&[("POMBO_REQUEST_TIMEOUT", "6s")]).await;
    let port = url::Url::parse(&app.receiver.url("/"))
        .unwrap()
        .port()
        .unwrap();
    let url = format!("http://receiver.test:{port}/");
    let _silent = silent_server(port).await;

    let app = app.resolving_with(answering(&[SILENT, Ipv4Addr::LOCALHOST]));
    let (status, attempt) = attempt_at(&app, "one-silent", url.clone()).await;
    assert_eq!(status, "delivered", "{attempt}");

    let app = app.resolving_with(answering(&[SILENT, SILENT]));
    let (_, attempt) = attempt_at(&app, "all-silent", url).await;
    assert_eq!(attempt["error"]["kind"], "timeout");
}

#[tokio::test]
async fn a_shortage_of_pombos_own_uses_no_attempt_and_starts_no_streak() {
    const TOO_MANY_OPEN_FILES: i32 = 24;
    for limits in [json!({}), json!({"perSecond": 5})] {
        let is_short = Arc::new(AtomicBool::new(true));
        let shortage = is_short.clone();
        let lookup: Lookup = Arc::new(move |host| match shortage.load(Relaxed) {
            true => Box::pin(async { Err(io::Error::from_raw_os_error(TOO_MANY_OPEN_FILES)) }),
            false => answering(&[Ipv4Addr::LOCALHOST])(host),
        });
        let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")])
            .await
            .resolving_with(lookup);
        let url = app.receiver.url("/").replace("127.0.0.1", "receiver.test");
        let webhook = app
            .webhook_with(crate::support::with(json!({"url": url}), limits))
            .await;
        let healthy = app.state_of(&webhook).await;

        app.send(event("e")).await;

        let waiting = app.delivery("e").await;
        assert_eq!(
            json!([waiting["status"], waiting["attempts"]]),
            json!(["pending", []])
        );
        assert_eq!(app.state_of(&webhook).await, healthy);
        assert_eq!(app.metrics()["Fault"], 1);

        is_short.store(false, Relaxed);
        app.advance(minutes(5)).await;

        assert_eq!(app.delivery("e").await["status"], "delivered");
        assert_eq!(app.receiver.last().header("webhook-attempt"), "1");
    }
}

/// It runs again in a process of its own, since a limit on descriptors would reach every other
/// test.
#[tokio::test]
async fn with_no_descriptor_left_neither_a_name_nor_an_address_is_blamed() {
    const IS_ALONE: &str = "POMBO_TEST_IS_ALONE";
    if std::env::var_os(IS_ALONE).is_none() {
        let name = "dialling::with_no_descriptor_left_neither_a_name_nor_an_address_is_blamed";
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output = again
            .args(["--exact", name])
            .env(IS_ALONE, "true")
            .output()
            .unwrap();
        return assert_contains(
            &String::from_utf8_lossy(&output.stdout),
            "test result: ok. 1 passed",
        );
    }
    let app = App::start().await;
    let sender = Sender::new(
        &app.stack.services.settings,
        &Tls::trusting(Vec::new()).unwrap(),
        system_lookup(),
    );
    let by_address = app.receiver.url("/");
    let by_name = by_address.replace("127.0.0.1", "localhost");
    rlimit::setrlimit(rlimit::Resource::NOFILE, 256, 256).unwrap();
    let _all_descriptors: Vec<File> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();

    for url in [by_address, by_name] {
        let post = Post {
            url: url.parse().unwrap(),
            headers: Default::default(),
            body: String::new(),
            tls: None,
            shares_connections_of: None,
            deadline: tokio::time::Instant::now() + std::time::Duration::from_secs(30),
            reply_bytes: 0,
        };
        let error = sender.post(post).await.err();
        assert!(matches!(error, Some(PostError::Own(_))), "{url}: {error:?}");
    }
}
