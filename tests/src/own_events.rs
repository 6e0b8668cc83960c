//! The events that Pombo publishes for the producer. The simulation tries them under faults.

use serde_json::{Value, json};

use crate::support::{App, START, event, hours, pluck, with};

#[tokio::test]
async fn the_operators_company_hears_of_each_step_and_never_of_itself() {
    let settings = [
        ("POMBO_OPERATOR_COMPANY", "us"),
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_RETRY_SCHEDULE", "none"),
    ];
    let app = App::with(&settings).await;
    app.webhook_with(
        json!({"companyId": "us", "eventTypes": ["pombo.*"], "url": app.receiver.url("/operator")}),
    )
    .await;
    let webhook = app.webhook().await;
    // The operator's own webhook fails too.
    app.receiver.answer(503);

    app.send(event("e")).await;
    app.command("sendTest", webhook.clone()).await;
    app.command("reactivateWebhook", app.webhook().await).await;
    app.sweep().await;
    app.advance(hours(24)).await;
    let listed = app
        .command("listWebhooks", json!({"companyId": "us"}))
        .await;
    let ours = json!({"companyId": "us", "webhookId": listed["items"][0]["id"]});
    app.command("reactivateWebhook", ours).await;
    app.sweep().await;
    app.run().await;
    app.command("reactivateWebhook", webhook.clone()).await;
    app.sweep().await;
    app.run().await;

    let heard: Value = app
        .receiver
        .requests()
        .iter()
        .filter(|it| it.path == "/operator")
        .map(|it| it.json())
        .collect();
    let types = [
        "delivery.abandoned",
        "webhook.failing",
        "webhook.suspended",
        "webhook.reactivated",
    ];
    assert_eq!(
        pluck(&heard, "type"),
        json!(types.map(|name| format!("pombo.{name}")))
    );
    let error =
        json!({"kind": "status", "statusCode": 503, "message": "The server answered HTTP 503."});
    let common = json!({
        "companyId": "42",
        "webhookId": webhook["webhookId"],
        "url": app.receiver.url("/hook"),
        "lastError": error,
    });
    assert_eq!(
        heard[0]["data"],
        with(
            common.clone(),
            json!({
                "type": heard[0]["type"],
                "deliveryId": app.delivery("e").await["id"],
                "eventId": "e",
            })
        )
    );
    assert_eq!(
        heard[3]["data"],
        with(
            common,
            json!({
                "type": heard[3]["type"],
                "streak": {"abandoned": 1, "since": START},
                "previousStatus": "suspended",
            })
        )
    );
    assert!(app.rejected().await.is_empty() && !app.stored_text().await.contains("outbox#"));
}

#[tokio::test]
async fn a_body_of_data_alone_still_has_the_type() {
    let settings = [
        ("POMBO_OPERATOR_COMPANY", "us"),
        ("POMBO_BODY", "data"),
        ("POMBO_RETRY_SCHEDULE", "none"),
    ];
    let app = App::with(&settings).await;
    app.webhook_with(json!({"companyId": "us", "eventTypes": ["pombo.*"]}))
        .await;
    app.webhook().await;
    app.receiver.answer(503);

    app.send(event("e")).await;

    let body = app.receiver.last().json();
    assert_eq!(
        json!([body["type"], body["eventId"]]),
        json!(["pombo.delivery.abandoned", "e"])
    );
}
