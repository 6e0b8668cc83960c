//! A connection serves many POSTs, and one that has gone stale never costs an attempt.

use std::{
    net::Ipv4Addr,
    sync::{Arc, Mutex},
};

use futures::future::join_all;
use pombo_deliver::sender::{MAX_KEPT_CONNECTIONS, Post, Sender, Transport, resolver::Lookup};
use pombo_shared::{aws::tls::Tls, rules::delivery::request::RequestHeaders};
use serde_json::{Value, json};

use super::scripted_server::{
    Act::{self, *},
    FINE, Server,
};
use crate::support::{
    App, event, pluck, seconds,
    tls_front::{Authority, TlsFront, named},
    with,
};

/// Sends two events, the second of them large, to a server with this script. Returns the second's
/// attempts.
async fn second_of_two(app: &App, company: usize, script: &[Act]) -> (Server, Value) {
    let server = Server::start(script).await;
    let details = json!({"companyId": company, "url": server.url()});
    let webhook = app.webhook_with(details).await;
    for (id, bytes) in [("first", 0), ("second", 200_000)] {
        let details = json!({"companyId": company, "data": {"Id": 7, "Pad": "x".repeat(bytes)}});
        app.send(with(event(id), details)).await;
    }

    let second = with(webhook, json!({"eventId": "second"}));
    (server, app.deliveries(second).await[0]["attempts"].take())
}

#[tokio::test]
async fn a_close_before_during_or_after_the_write_costs_no_attempt() {
    let app = App::start().await;
    let fine = Answer(FINE);
    let idle = AnswerAndClose("HTTP/1.1 408 Idle\r\nConnection: close\r\n\r\n");
    let idle_and_open = Answer("HTTP/1.1 408 Idle\r\nContent-Length: 0\r\n\r\n");
    let garbled = AnswerAndClose("HTTP/1.1 400 Bad\r\nConnection: close\r\n\r\n");
    let cases: [(&[Act], &[usize]); 9] = [
        (&[], &[0, 0]),
        (&[AnswerAndClose(FINE)], &[0, 1]),
        (&[fine, ResetAfterTheHead], &[0, 0, 1]),
        (&[fine, AnswerAndClose("")], &[0, 0, 1]),
        (&[fine, AnswerAndClose("HTTP/1.1 200 OK\r\n")], &[0, 0, 1]),
        (&[fine, AnswerAndClose("<html>\r\n\r\n")], &[0, 0, 1]),
        (&[fine, idle], &[0, 0, 1]),
        (&[fine, idle_and_open], &[0, 0, 1]),
        (&[fine, garbled], &[0, 0, 1]),
    ];
    for (company, (script, connections)) in cases.into_iter().enumerate() {
        let (server, attempts) = second_of_two(&app, company, script).await;

        assert_eq!(pluck(&attempts, "statusCode"), json!([200]), "{script:?}");
        assert_eq!(server.connections(), connections, "{script:?}");
        // A repeat is the very same request.
        let seen = server.seen();
        assert!(seen[1..].iter().all(|it| it.head == seen[1].head));
    }
}

/// The request time-out is far longer than the test waits, so only the system can end the wait.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_connection_that_drops_its_packets_is_given_up_before_the_time_out() {
    let app = App::start().await;
    let server = Server::start(&[AnswerAndGoDeaf]).await;
    let sender = sender_of(&app);

    for _ in 0..2 {
        let post = post_to(&server, 1, 10);
        let reply = tokio::time::timeout(seconds(60), sender.post(post)).await;
        assert_eq!(reply.unwrap().unwrap().status, 200);
    }

    assert_eq!(server.connections(), [0, 1]);
}

#[tokio::test]
async fn a_connection_that_swallows_the_request_costs_no_attempt() {
    let app = App::with(&[("POMBO_REQUEST_TIMEOUT", "2s")]).await;

    let (server, attempts) = second_of_two(&app, 1, &[Answer(FINE), Ignore]).await;

    assert_eq!(pluck(&attempts, "statusCode"), json!([200]));
    assert_eq!(server.connections(), [0, 0, 1]);
}

#[tokio::test]
async fn a_real_failure_counts_and_is_repeated_at_most_once() {
    let app = App::start().await;
    let refusal = Answer("HTTP/1.1 400 Bad\r\nContent-Length: 0\r\n\r\n");
    let crash = AnswerAndClose("HTTP/1.1 500 Oops\r\nConnection: close\r\n\r\n");
    let close = AnswerAndClose("");

    for (company, act, status) in [(1, refusal, 400), (2, crash, 500)] {
        let (server, attempts) = second_of_two(&app, company, &[Answer(FINE), act]).await;
        assert_eq!(pluck(&attempts, "statusCode"), json!([status]));
        assert_eq!(server.connections(), [0, 0]);
    }

    let (server, attempts) = second_of_two(&app, 3, &[Answer(FINE), close, close]).await;
    assert_eq!(attempts[0]["error"]["kind"], "connection");
    assert_eq!(server.connections(), [0, 0, 1]);
}

#[tokio::test]
async fn a_connection_is_kept_only_after_a_reply_that_ended_cleanly() {
    let app = App::start().await;
    let long = format!("HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n{:9000}", "");
    let twice = format!("{FINE}HTTP/1.1 500 Late\r\nContent-Length: 0\r\n\r\n");
    let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n";
    let closing = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    let cases = [
        ("HTTP/1.1 204 No Content\r\n\r\n", [0, 0]),
        (chunked, [0, 0]),
        (closing, [0, 1]),
        ("HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", [0, 1]),
        ("HTTP/1.1 101 Switching\r\nUpgrade: x\r\n\r\n", [0, 1]),
        (long.leak(), [0, 1]),
        (twice.leak(), [0, 1]),
    ];
    for (company, (reply, connections)) in cases.into_iter().enumerate() {
        let (server, attempts) = second_of_two(&app, company, &[Answer(reply)]).await;

        assert_eq!(pluck(&attempts, "statusCode"), json!([200]), "{reply:.60}");
        assert_eq!(server.connections(), connections, "{reply:.60}");
    }
}

/// A sender whose clock stands still, so that no connection goes stale.
fn sender_of(app: &App) -> Sender {
    let no_names: Lookup = Arc::new(|_| Box::pin(async { Ok(Vec::new()) }));
    let tls = Tls::trusting(Vec::new()).unwrap();
    let now = app.now();
    Sender::new(&app.stack.services.settings, &tls, no_names).on_clock(Arc::new(move || now))
}

fn post_to(server: &Server, company: usize, bytes: usize) -> Post {
    let url = server.url().parse().unwrap();
    let body = "x".repeat(bytes);
    Post {
        headers: RequestHeaders::of_post(&url, "text/plain", &body),
        url,
        body,
        tls: None,
        shares_connections_of: Some(company.to_string().parse().unwrap()),
        deadline: tokio::time::Instant::now() + seconds(600),
        reply_bytes: 100,
    }
}

/// The clock stands still, so the first connection would be kept for ever.
#[tokio::test]
async fn a_server_that_serves_one_connection_at_a_time_gets_a_whole_burst() {
    let app = App::start().await;
    let server = Server::serving_at_once(1, &[]).await;
    let sender = sender_of(&app);

    let burst = join_all((0..10).map(|_| sender.post(post_to(&server, 1, 10))));
    let replies = tokio::time::timeout(seconds(60), burst).await.unwrap();

    let statuses = replies.into_iter().map(|reply| reply.unwrap().status);
    assert_eq!(Vec::from_iter(statuses), [200; 10]);
    server.has_closed(10).await;
}

#[tokio::test]
async fn after_a_repeat_no_connection_to_that_server_is_kept_for_five_minutes() {
    let app = App::start().await;
    let server = Server::start(&[Answer(FINE), AnswerAndClose("")]).await;
    app.webhook_with(json!({"url": server.url()})).await;

    for (id, pause) in [("a", 0), ("b", 299), ("c", 1), ("d", 0), ("e", 0)] {
        app.send(event(id)).await;
        app.skip(seconds(pause));
    }

    assert_eq!(server.connections(), [0, 0, 1, 2, 3, 3]);
}

#[tokio::test]
async fn a_connection_whose_request_is_partly_unsent_is_closed() {
    let app = App::start().await;
    let server = Server::start(&[AnswerEarly]).await;
    let sender = sender_of(&app);

    // Far more than the sockets' buffers hold.
    let reply = sender.post(post_to(&server, 1, 64 << 20)).await;

    assert_eq!(reply.unwrap().status, 200);
    server.has_closed(1).await;
}

#[tokio::test]
async fn companies_share_no_connection_and_the_oldest_makes_room() {
    let app = App::start().await;
    let server = Server::start(&[]).await;
    let sender = sender_of(&app);

    let companies = (0..=MAX_KEPT_CONNECTIONS).chain([1, 0]);
    for company in companies {
        sender.post(post_to(&server, company, 10)).await.unwrap();
    }

    let expected = (0..=MAX_KEPT_CONNECTIONS).chain([1, MAX_KEPT_CONNECTIONS + 1]);
    assert_eq!(server.connections(), Vec::from_iter(expected));
    server.has_closed(2).await;
}

#[tokio::test]
async fn a_connection_waits_4_seconds_by_the_clock_and_is_then_closed_unasked() {
    let app = App::start().await;
    let server = Server::start(&[]).await;
    app.webhook_with(json!({"url": server.url()})).await;

    for (id, pause) in [("a", 3), ("b", 4), ("c", 4)] {
        app.send(event(id)).await;
        app.skip(seconds(pause));
    }

    assert_eq!(server.connections(), [0, 0, 1]);
    server.has_closed(2).await;
}

#[tokio::test]
async fn the_guard_judges_the_name_again_after_a_minute_and_for_a_repeat() {
    // The guard's tests dial only loopback, so the name stops resolving instead of moving.
    let answer = Arc::new(Mutex::new(vec![Ipv4Addr::LOCALHOST.into()]));
    let addresses = answer.clone();
    let lookup: Lookup =
        Arc::new(move |_| Box::pin(std::future::ready(Ok(addresses.lock().unwrap().clone()))));
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    let app = app.resolving_with(lookup);
    let steady = Server::start(&[]).await;
    let closing = Server::start(&[Answer(FINE), AnswerAndClose("")]).await;
    let mut webhooks = Vec::new();
    for server in [&steady, &closing] {
        let url = format!("http://receiver.test:{}/", server.port);
        webhooks.push(app.webhook_with(json!({"url": url})).await);
    }

    for number in 0..=20 {
        app.send(event(&number.to_string())).await;
        answer.lock().unwrap().clear();
        app.skip(seconds(3));
    }

    assert_eq!(steady.connections(), [0; 20]);
    assert_eq!(closing.connections(), [0, 0]);
    for (webhook, id) in webhooks.into_iter().zip(["20", "1"]) {
        let log = app.deliveries(with(webhook, json!({"eventId": id}))).await;
        assert_eq!(log[0]["attempts"][0]["error"]["kind"], "dns");
    }
}

#[tokio::test]
async fn webhooks_of_one_company_share_no_connection_across_certificates_or_authorities() {
    let authority = Authority::new();
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    let app = app.trusting(authority.der());
    let identity = authority.issue(&named("receiver.test"));
    let open = TlsFront::start(&app.receiver, &identity, None).await;
    let guarded = TlsFront::start(&app.receiver, &identity, Some(&authority)).await;
    let certificate = authority.issue(&named("pombo"));
    let cases = [
        (json!({"url": open.url}), "delivered"),
        (
            json!({"url": open.url, "trustedAuthority": Authority::new().pem()}),
            "abandoned",
        ),
        (
            json!({"url": guarded.url, "clientCertificate": certificate}),
            "delivered",
        ),
        (json!({"url": guarded.url}), "abandoned"),
    ];

    for (details, status) in cases {
        let webhook = app.webhook_with(details).await;
        for _ in 0..2 {
            app.command("sendTest", webhook.clone()).await;
            app.run().await;
        }
        let log = app.deliveries(webhook).await;
        assert_eq!(pluck(&log, "status"), json!([status, status]));
    }

    assert_eq!(*open.clients.lock().unwrap(), [false]);
    assert_eq!(*guarded.clients.lock().unwrap(), [true]);
}
