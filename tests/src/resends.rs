//! Resends and tests: attempts that a person asks for.

use serde_json::{Value, json};

use crate::support::{App, SCHEDULE, assert_refused, event, hours, pluck, seconds, text};

#[tokio::test]
async fn a_successful_resend_delivers_ends_the_schedule_and_clears_the_streak() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.send(event("e")).await;

    app.receiver.answer(200);
    let reply = app
        .command(
            "resendDelivery",
            json!({"deliveryId": app.delivery("e").await["id"]}),
        )
        .await;
    assert_eq!(
        (&reply["delivery"]["status"], app.receiver.count()),
        (&json!("retrying"), 1)
    );
    app.advance(SCHEDULE).await;

    let delivery = app.delivery("e").await;
    assert_eq!(delivery["status"], "delivered");
    assert_eq!(
        pluck(&delivery["attempts"], "trigger"),
        json!(["schedule", "resend"])
    );
    let [first, again] = &app.receiver.requests()[..] else {
        panic!("expected two requests")
    };
    assert_eq!(
        (&again.body, again.header("webhook-id")),
        (&first.body, first.header("webhook-id"))
    );
    assert_eq!(app.state_of(&webhook).await["streak"], Value::Null);
}

#[tokio::test]
async fn a_failed_resend_leaves_the_schedule_and_the_streak_alone() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.send(event("e")).await;

    app.skip(seconds(10));
    app.resend("e").await;
    assert_eq!(
        app.delivery("e").await["nextAttemptAt"],
        "2100-01-01T00:00:30.000Z"
    );
    app.advance(SCHEDULE).await;
    app.resend("e").await;

    let triggers = pluck(&app.delivery("e").await["attempts"], "trigger");
    assert_eq!(
        triggers,
        json!([
            "schedule", "resend", "schedule", "schedule", "schedule", "resend"
        ])
    );
    assert_eq!(app.state_of(&webhook).await["streak"]["abandoned"], 1);
}

#[tokio::test]
async fn a_failed_resend_abandons_a_held_delivery_and_leaves_a_delivered_one() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.send(event("delivered")).await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.send(event("held")).await;
    app.command("reactivateWebhook", webhook.clone()).await;

    app.receiver.answer(500);
    app.resend("held").await;
    app.resend("delivered").await;

    assert_eq!(app.delivery("held").await["status"], "abandoned");
    assert_eq!(app.delivery("delivered").await["status"], "delivered");
    assert_eq!(
        (
            app.receiver.count(),
            app.state_of(&webhook).await["streak"].take()
        ),
        (3, Value::Null)
    );
}

#[tokio::test]
async fn a_resend_needs_an_active_webhook_when_asked_and_when_sent() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.send(event("e")).await;
    let delivery = json!({"deliveryId": app.delivery("e").await["id"]});

    app.command("resendDelivery", delivery.clone()).await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.run().await;

    assert_eq!(
        (
            app.receiver.count(),
            app.delivery("e").await["status"].take()
        ),
        (1, json!("delivered"))
    );
    assert_refused(
        &app.try_command("resendDelivery", delivery.clone()).await,
        "conflict",
        "is paused; reactivate it",
    );
    app.command("deleteWebhook", webhook).await;
    assert_refused(
        &app.try_command("resendDelivery", delivery).await,
        "conflict",
        "was deleted",
    );
}

#[tokio::test]
async fn a_delivery_keeps_its_latest_50_attempts() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("e")).await;

    for _ in 0..52 {
        app.resend("e").await;
    }

    assert_eq!(
        pluck(&app.delivery("e").await["attempts"], "number"),
        (4..=53).collect::<Value>()
    );
}

#[tokio::test]
async fn a_test_is_one_marked_attempt_whose_failure_changes_nothing() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"eventType": "AllAttachmentsFilled"}))
        .await;
    app.receiver.answer(500);

    for _ in 0..2 {
        assert_eq!(
            app.command("sendTest", webhook.clone()).await["delivery"]["status"],
            "pending"
        );
    }
    app.advance(SCHEDULE).await;

    assert_eq!(
        (
            app.receiver.count(),
            app.receiver.last().header("webhook-test")
        ),
        (2, "true")
    );
    assert_eq!(app.receiver.last().json()["Action"], "AllAttachmentsFilled");
    let deliveries = app.deliveries(json!({})).await;
    assert_eq!(
        pluck(&deliveries, "status"),
        json!(["abandoned", "abandoned"])
    );
    assert_eq!(
        pluck(&deliveries[0]["attempts"], "trigger"),
        json!(["test"])
    );
    assert_eq!(app.state_of(&webhook).await["streak"], Value::Null);
}

#[tokio::test]
async fn a_successful_test_clears_an_active_webhooks_streak() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.abandon(1).await;

    app.receiver.answer(200);
    app.command("sendTest", webhook.clone()).await;
    app.run().await;

    assert_eq!(app.state_of(&webhook).await["streak"], Value::Null);
}

#[tokio::test]
async fn a_test_reaches_a_stopped_webhook_and_reactivates_nothing() {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
    let suspended = app.webhook().await;
    let paused = app.webhook().await;
    app.abandon(1).await;
    app.command("pauseWebhook", paused.clone()).await;
    app.skip(hours(24));
    app.sweep().await;

    app.receiver.answer(200);
    for (webhook, status) in [(suspended, "suspended"), (paused, "paused")] {
        app.command("sendTest", webhook.clone()).await;
        app.run().await;

        assert_eq!(
            app.deliveries(webhook.clone()).await[0]["status"],
            "delivered"
        );
        let state = app.state_of(&webhook).await;
        assert_eq!(
            json!([state["status"], state["streak"]["abandoned"]]),
            json!([status, 1])
        );
    }
}

#[tokio::test]
async fn a_tests_signed_body_says_so_and_has_no_id_that_could_be_real() {
    fn ids<'a>(name: &str, value: &'a Value) -> Vec<&'a Value> {
        match value {
            Value::Object(fields) => fields
                .iter()
                .flat_map(|(name, value)| ids(name, value))
                .collect(),
            Value::Array(items) => items.iter().flat_map(|item| ids(name, item)).collect(),
            _ if name.to_lowercase().ends_with("id") && name != "CompanyId" && !value.is_null() => {
                vec![value]
            }
            _ => Vec::new(),
        }
    }
    let app = App::start().await;
    for entry in app.command("listEventTypes", json!({})).await["items"]
        .as_array()
        .unwrap()
    {
        app.command(
            "sendTest",
            app.webhook_with(json!({"eventType": entry["type"]})).await,
        )
        .await;
        app.run().await;

        let request = app.receiver.last();
        let mark = if entry["kind"] == "dotted" {
            r#","test":true}"#
        } else {
            r#","Test":true}"#
        };
        assert!(request.body.ends_with(mark), "{}", request.body);
        let body = request.json();
        let ids = ids("", &body);
        assert!(
            !ids.is_empty()
                && ids
                    .iter()
                    .all(|id| **id == 0 || text(id).starts_with("test")),
            "{ids:?}"
        );
    }
}
