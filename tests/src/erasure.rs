//! Erased stays erased, whatever is in flight.

use serde_json::{Value, json};

use crate::support::{
    App, SCHEDULE, START, assert_contains, assert_refused, event, hours, minutes, pluck, seconds,
    tap::Failure, with,
};

fn personal(id: &str) -> Value {
    with(
        event(id),
        json!({"data": {"Id": 7, "Name": "private name", "ExternalId": "private-contract"}}),
    )
}

async fn erase(app: &App, command: &str, details: Value) -> Value {
    json!({"jobId": app.command(command, details).await["job"]["id"]})
}

#[tokio::test]
async fn no_table_holds_an_erased_company_though_messages_were_in_flight() {
    let app = App::with(&[
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_RETENTION", "2d"),
    ])
    .await;
    app.webhook_with(json!({"url": app.receiver.url("/private-url")}))
        .await;
    app.send(personal("expired-but-not-yet-deleted")).await;
    app.skip(hours(49));
    app.webhook_with(json!({"companyId": 420, "url": app.receiver.url("/neighbour")}))
        .await;
    let session = app.signed_in(42, "private@example.com", true).await;
    let key = app.with_key(42, false).await;
    app.send(with(event("neighbour"), json!({"companyId": 420})))
        .await;
    app.abandon(1).await;
    app.sweep().await;
    app.receiver
        .answer_with(|_| (axum::http::StatusCode::BAD_GATEWAY, "private reply"));
    app.send(personal("waiting-for-a-retry")).await;
    app.command("resendMany", json!({"from": START})).await;
    app.receiver.hold("/private-url");
    let sent_before = app.receiver.count();

    let (_, job) = tokio::join!(app.send(personal("being-sent")), async {
        app.receiver.has_received(sent_before + 1).await;
        // An ingest that read the webhooks before the erasure, and writes after its first pass.
        app.publish(personal("being-ingested")).await;
        app.tap.fail(1, "PutItem", "being-ingested", Failure::Stall);
        let (_, job) = tokio::join!(app.run_batch("events"), async {
            app.tap.has_stopped_a_call().await;
            let job = erase(&app, "eraseCompany", json!({})).await;
            app.run_batch("jobs").await;
            assert!(!app.stored_text().await.contains("private"));
            app.tap.resume();
            job
        });
        assert_contains(&app.stored_text().await, "private name");
        app.receiver.release();
        job
    });
    assert_eq!(
        app.command("getJob", job.clone()).await["job"]["status"],
        "running"
    );
    app.publish(personal("still-queued")).await;
    app.advance(SCHEDULE).await;
    app.sweep().await;

    assert_eq!(app.command("getJob", job).await["job"]["status"], "done");
    assert_eq!(
        [
            session.get("/webhooks").await.status,
            key.get("/v1/webhooks").await.status
        ],
        [401, 401]
    );
    let stored = app.stored_text().await;
    assert!(
        !stored.contains("private") && !stored.contains("lost-"),
        "{stored}"
    );
    assert_eq!(
        pluck(&app.deliveries(json!({"companyId": 420})).await, "eventId"),
        json!(["neighbour"])
    );
    assert!(app.queued().await.is_empty());
}

#[tokio::test]
async fn a_company_can_add_nothing_while_it_is_erased_and_may_return_afterwards() {
    let app = App::start().await;
    app.webhook().await;
    let job = erase(&app, "eraseCompany", json!({})).await;

    assert_eq!(erase(&app, "eraseCompany", json!({})).await, job);
    assert_refused(
        &app.try_command("cancelJob", job).await,
        "conflict",
        "cannot be cancelled",
    );
    for (command, details) in [
        (
            "createWebhook",
            json!({"url": app.receiver.url("/"), "eventType": "a.b"}),
        ),
        (
            "putMember",
            json!({"email": "ana@example.com", "manageIntegrations": true}),
        ),
    ] {
        assert_refused(
            &app.try_command(command, details).await,
            "conflict",
            "being erased",
        );
    }

    app.advance(seconds(65)).await;
    app.webhook().await;
}

#[tokio::test]
async fn an_erased_event_is_not_brought_back_by_a_copy_or_a_retry() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("kept")).await;
    app.receiver.answer(500);
    app.send(personal("e")).await;
    let delivery = json!({"deliveryId": app.delivery("e").await["id"]});

    let job = erase(&app, "eraseEvent", json!({"eventId": "e"})).await;
    app.advance(minutes(2)).await;
    app.send(personal("e")).await;

    assert_eq!(
        (
            app.command("getJob", job).await["job"]["status"].take(),
            app.receiver.count()
        ),
        (json!("done"), 2)
    );
    assert!(!app.stored_text().await.contains("private"));
    assert_eq!(
        (
            app.rejected().await,
            pluck(&app.deliveries(json!({})).await, "eventId")
        ),
        (vec![], json!(["kept"]))
    );
    assert_refused(
        &app.try_command("getDelivery", delivery).await,
        "not_found",
        "deliveryId",
    );
    assert_refused(
        &app.try_command("eraseEvent", json!({"companyId": 43, "eventId": "kept"}))
            .await,
        "not_found",
        "eventId",
    );
}
