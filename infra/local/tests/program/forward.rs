//! `pombo forward`.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use serde_json::{Value, json};

use crate::support::{Dev, Folder, Running, assert_fails, serve, stdout};

/// Makes a polled webhook, and returns the reply.
async fn polled_webhook(dev: &Dev) -> Value {
    let destination = json!({"type": "poll"});
    dev.command(json!({"command": "createWebhook", "destination": destination, "eventType": "a.b"}))
        .await
}

async fn publish(folder: &Folder, id: &str) {
    let event = json!({"id": id, "companyId": 42, "type": "a.b", "data": {}});
    folder.write("event", event.to_string());
    stdout(&folder.run(&["publish", "event"]).await);
}

async fn until_delivered(dev: &Dev, count: usize) {
    let delivered = json!({"command": "listDeliveries", "status": "delivered"});
    let last = format!("/items/{}/status", count - 1);
    dev.until(delivered, &last, "delivered").await;
}

#[tokio::test]
async fn what_is_forwarded_verifies_and_goes_on_after_the_stack_restarts() {
    let folder = Folder::new();
    let mut dev = folder.dev(&[], &[]).await;
    let created = polled_webhook(&dev).await;
    let secret = created["secret"].as_str().unwrap();
    let mut listen = Running::start(&mut folder.pombo(&["listen", "--port=0", "--secret", secret]));
    let url = listen.url_in("Listening").await;
    let url = url.replace("127.0.0.1", "localhost");
    let mut forward = Running::start(&mut folder.pombo(&["forward", "--to", &url]));

    publish(&folder, "before").await;
    listen.line_with("verified").await;
    until_delivered(&dev, 1).await;
    dev.process.kill().await.unwrap();
    forward.line_with("cannot poll").await;
    let dev = folder.dev(&[], &[]).await;
    publish(&folder, "after").await;

    listen.line_with(r#""id":"after""#).await;
    until_delivered(&dev, 2).await;
}

#[tokio::test]
async fn a_refused_delivery_repeats_no_other_and_outlives_a_kill() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &[]).await;
    let id = polled_webhook(&dev).await["webhook"]["id"].take();
    let key = json!({"command": "createApiKey", "name": "forward", "webhookId": id});
    let key = dev.command(key).await["key"].take();
    for event in ["first", "poison", "last"] {
        publish(&folder, event).await;
    }
    let poll = json!({"command": "pollWebhook", "webhookId": id});
    dev.until(poll, "/items/2/headers/Webhook-Attempt", "1")
        .await;

    let taken = Arc::new(Mutex::new(Vec::new()));
    let log = taken.clone();
    let receive = move |uri: axum::http::Uri, Json(event): Json<Value>| async move {
        if event["id"] == "poison" && uri.path() == "/broken" {
            return (StatusCode::UNPROCESSABLE_ENTITY, "no such order");
        }
        log.lock().unwrap().push(event["id"].clone());
        (StatusCode::ACCEPTED, "")
    };
    let server = serve(Router::new().fallback(receive)).await;
    let start = |path: &str| {
        let mut command = folder.pombo(&["forward", "--to", &format!("{server}{path}")]);
        command.args(["--portal", dev.address("portalUrl")]);
        command.args(["--webhook", id.as_str().unwrap()]);
        Running::start(command.env("POMBO_API_KEY", format!("{}\r\n", key.as_str().unwrap())))
    };

    let mut forward = start("/broken");
    forward.line_with("422 no such order").await;
    forward.line_with("wait behind it. Next try in 2 s").await;
    drop(forward);
    assert_eq!(*taken.lock().unwrap(), ["first"]);
    let _forward = start("/mended");

    until_delivered(&dev, 3).await;
    assert_eq!(*taken.lock().unwrap(), ["first", "poison", "last"]);
}

#[tokio::test]
async fn a_busy_portal_is_heeded_and_gets_the_same_cursor_again() {
    let polls = Arc::new(Mutex::new(Vec::new()));
    let log = polls.clone();
    let poll = move |Json(arguments): Json<Value>| async move {
        let mut log = log.lock().unwrap();
        log.push(arguments["cursor"].clone());
        let item = json!({"id": "dlv_1", "headers": {"X-A": "b"}, "body": "{}"});
        match log.len() {
            1 => Json(json!({"items": [item], "cursor": "one"})).into_response(),
            2 => StatusCode::BAD_GATEWAY.into_response(),
            _ => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "57")]).into_response(),
        }
    };
    let portal = serve(Router::new().fallback(poll)).await;
    let receive = async |headers: HeaderMap| assert_eq!(headers["x-a"], "b");
    let server = serve(Router::new().fallback(receive)).await;
    let folder = Folder::new();
    let mut command = folder.pombo(&["forward", "--to", &server, "--webhook", "wh_1"]);
    let mut forward = Running::start(
        command
            .args(["--portal", &portal])
            .env("POMBO_API_KEY", "k"),
    );

    let line = forward.line_with("429").await;

    assert!(line.ends_with("Next try in 57 s."), "{line}");
    assert_eq!(json!(*polls.lock().unwrap()), json!([null, "one", "one"]));
}

#[tokio::test]
async fn what_polling_again_cannot_mend_ends_it_with_the_cause() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let other = serve(Router::new().fallback("a home page")).await;
    let portal = dev.address("portalUrl");
    for (key, arguments, cause) in [
        ("", vec![], "company 42 has no polled webhook"),
        ("", vec!["--webhook=wh_1"], "wh_1 was not found"),
        (
            "",
            vec!["--webhook=wh_1", "--portal", portal],
            "set POMBO_API_KEY",
        ),
        ("wrong", vec!["--webhook=wh_1"], "send a valid API key"),
        (
            "k",
            vec!["--webhook=wh_1", "--portal", &other],
            "check --portal",
        ),
        (
            "k",
            vec!["--webhook=wh_1", "--portal=http://pombo.invalid"],
            "https://",
        ),
        ("k", vec!["--company=7"], "names the company"),
    ] {
        let mut command = folder.pombo(&["forward", "--to", &other]);
        let output = command.args(arguments).env("POMBO_API_KEY", key).output();

        assert_fails(&output.await.unwrap(), cause);
    }
}
