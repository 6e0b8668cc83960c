//! `pombo dev`.

use std::sync::Arc;

use axum::{Router, routing::post};
use serde_json::json;
use tokio::sync::Notify;

use crate::support::{EVENT, Folder, Running, assert_fails, http, serve, stdout};

#[tokio::test]
async fn a_delivery_in_flight_when_the_stack_is_killed_is_finished_after_a_restart() {
    let arrived = Arc::new(Notify::new());
    let signal = arrived.clone();
    let hang = async move || {
        signal.notify_one();
        std::future::pending::<()>().await;
    };
    let receiver = serve(
        Router::new()
            .route("/hangs", post(hang))
            .route("/works", post("ok")),
    )
    .await;
    let folder = Folder::new();
    let mut dev = folder.dev(&[], &[]).await;
    let created = dev
        .command(json!({
            "command": "createWebhook",
            "url": format!("{receiver}/hangs"),
            "eventType": "DocumentSigned",
        }))
        .await;
    folder.write("event.json", EVENT);
    assert!(
        stdout(&folder.run(&["publish", "event.json"]).await).starts_with("Published 1 event to")
    );
    arrived.notified().await;
    dev.command(json!({
        "command": "updateWebhook",
        "webhookId": created["webhook"]["id"],
        "url": format!("{receiver}/works"),
    }))
    .await;

    dev.process.kill().await.unwrap();
    let dev = folder.dev(&[], &[]).await;

    let log = dev
        .until(
            json!({"command": "listDeliveries"}),
            "/items/0/status",
            "delivered",
        )
        .await;
    assert_eq!(
        log["items"][0]["attempts"][0]["url"],
        format!("{receiver}/works")
    );
}

#[tokio::test]
async fn what_stops_it_from_starting_is_named() {
    let folder = Folder::new();
    let bad_setting = folder
        .pombo(&["dev", "--port", "0"])
        .env("POMBO_RETRY_SCHEDULE", "soon")
        .output()
        .await
        .unwrap();
    assert_fails(&bad_setting, "POMBO_RETRY_SCHEDULE: \"soon\"");

    let dev = folder.dev(&[], &[]).await;
    let port = dev.address("sqsEndpoint").rsplit(':').next().unwrap();
    assert_fails(
        &folder.run(&["dev", "--port", "0"]).await,
        "another pombo dev is using .pombo",
    );
    assert_fails(
        &folder
            .run(&["dev", "--port", port, "--data-dir", "other"])
            .await,
        "try another --port",
    );
}

#[tokio::test]
async fn a_web_page_cannot_run_commands() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;

    let from_a_page = http()
        .post(dev.address("adminUrl"))
        .header("origin", "https://shop.test")
        .json(&json!({"command": "help"}));

    assert_eq!(from_a_page.send().await.unwrap().status(), 403);
}

#[tokio::test]
async fn it_prints_a_working_link_and_a_line_for_each_delivery() {
    let folder = Folder::new();
    let receiver = serve(Router::new().fallback("ok")).await;
    let mut dev = Running::start(
        folder
            .pombo(&["dev", "--port", "0"])
            .envs([("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]),
    );
    assert_eq!(
        http()
            .get(dev.url_in("/sign-in/").await)
            .send()
            .await
            .unwrap()
            .status(),
        200
    );

    stdout(
        &folder
            .run(&[
                "admin",
                "createWebhook",
                "companyId=42",
                &format!("url={receiver}"),
                "eventType=FormFilled",
            ])
            .await,
    );
    stdout(
        &folder
            .run(&["publish", "--sample", "formfilled", "--company", "42"])
            .await,
    );

    let line = dev.line_with("delivered").await;
    assert!(
        line.contains("delivered company 42 ")
            && line.contains("attempt 1 → 200 in ")
            && !line.contains('\x1b'),
        "{line:?}"
    );
}

#[tokio::test]
async fn a_bulk_resend_goes_on_after_a_restart() {
    let folder = Folder::new();
    let receiver = serve(Router::new().fallback("ok")).await;
    let mut dev = folder.dev(&[], &[]).await;
    let created = dev
        .command(
            json!({"command": "createWebhook", "url": receiver, "eventType": "DocumentSigned"}),
        )
        .await;
    let on_webhook = |name| json!({"command": name, "webhookId": created["webhook"]["id"]});
    dev.command(on_webhook("pauseWebhook")).await;
    folder.write("events", EVENT.replace(r#""id": "e","#, "").repeat(20));
    stdout(&folder.run(&["publish", "events"]).await);
    dev.until(
        json!({"command": "listDeliveries", "status": "held"}),
        "/items/19/status",
        "held",
    )
    .await;
    dev.command(on_webhook("reactivateWebhook")).await;
    let job = dev
        .command(json!({"command": "resendMany", "from": "2020-01-01", "perSecond": 4}))
        .await;
    dev.until(
        json!({"command": "listDeliveries", "status": "delivered"}),
        "/items/0/status",
        "delivered",
    )
    .await;

    dev.process.kill().await.unwrap();
    let dev = folder.dev(&[], &[]).await;

    let ended = dev
        .until(
            json!({"command": "getJob", "jobId": job["job"]["id"]}),
            "/job/status",
            "done",
        )
        .await;
    assert_eq!(
        [&ended["job"]["matched"], &ended["job"]["delivered"]],
        [20, 20]
    );
}

#[tokio::test]
async fn whatever_the_queues_acknowledged_survives_a_kill_under_load() {
    let (arrivals, mut seen) = tokio::sync::watch::channel(std::collections::HashSet::new());
    let note = async move |headers: axum::http::HeaderMap| {
        arrivals.send_modify(|ids| ids.extend(headers.get("webhook-id").cloned()));
    };
    let folder = Folder::new();
    let receiver = serve(Router::new().fallback(note)).await;
    let mut dev = folder.dev(&["--no-workers"], &[]).await;
    for _ in 0..3 {
        dev.command(
            json!({"command": "createWebhook", "url": receiver, "eventType": "DocumentSigned"}),
        )
        .await;
    }
    // With no id, an event is known again only by its SQS message id.
    folder.write("events", EVENT.replace(r#""id": "e","#, "").repeat(100));
    stdout(&folder.run(&["publish", "events"]).await);
    let refused = json!({"QueueUrl": dev.address("eventsQueueUrl"), "MessageBody": "not an event"});
    let send = http()
        .post(dev.address("sqsEndpoint"))
        .header("x-amz-target", "AmazonSQS.SendMessage");
    send.json(&refused)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();

    for arrived in [1, 100, 300] {
        dev.process.kill().await.unwrap();
        dev = folder.dev(&[], &[]).await;
        seen.wait_for(|ids| ids.len() >= arrived).await.unwrap();
    }
    dev.until(
        json!({"command": "listRejected"}),
        "/items/0/body",
        "not an event",
    )
    .await;
    dev.until(
        json!({"command": "listDeliveries", "status": "pending"}),
        "/items",
        json!([]),
    )
    .await;
    dev.process.kill().await.unwrap();
    let dev = folder.dev(&["--no-workers"], &[]).await;

    assert_eq!(seen.borrow().len(), 300);
    assert!(
        dev.command(json!({"command": "listRejected"})).await["items"][0]["reason"].is_string()
    );
}

#[tokio::test]
async fn an_unknown_variable_gets_a_warning_and_a_hint() {
    let settings = [
        ("POMBO_RETRY_SHEDULE", "1s"),
        ("POMBO_SECRET", "for the listener"),
        ("POMBO_LANGUAGE", "so that it stops"),
    ];

    let output = Folder::new()
        .pombo(&["dev", "--port", "0"])
        .envs(settings)
        .output()
        .await
        .unwrap();

    let printed = String::from_utf8(output.stderr).unwrap();
    let [warning] = printed
        .lines()
        .filter(|line| line.starts_with("warning"))
        .collect::<Vec<_>>()[..]
    else {
        panic!("{printed}")
    };
    assert!(warning.contains("POMBO_RETRY_SHEDULE") && warning.ends_with("POMBO_RETRY_SCHEDULE"));
}
