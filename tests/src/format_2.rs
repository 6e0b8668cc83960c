//! What format 2 stored must open and finish in every later build. Never regenerate the fixture:
//! add another.

use serde_json::{Value, json};

use crate::{
    formats::{assert_includes, assert_lists_each_delivered_event, with_messages_of},
    support::{App, browser::Browser, minutes, pluck, text},
};

const SETTINGS: [(&str, &str); 2] = [
    ("POMBO_OPERATOR_COMPANY", "us"),
    ("POMBO_KEEP_UNMATCHED", "true"),
];

async fn restored() -> (App, Value) {
    with_items_of(include_str!("../fixtures/format-2.json"), &SETTINGS).await
}

/// An app at a fixture's time, with its tables and its queues.
pub(crate) async fn with_items_of(fixture: &str, settings: &[(&str, &str)]) -> (App, Value) {
    let (app, fixture) = with_messages_of(fixture, settings).await;
    for stored in fixture["items"].as_array().unwrap() {
        let item: serde_dynamo::Item = serde_json::from_value(stored["item"].clone()).unwrap();
        let put = app
            .stack
            .dynamodb
            .put_item()
            .table_name(text(&stored["table"]));
        put.set_item(Some(item.into())).send().await.unwrap();
    }
    (app, fixture)
}

/// Runs each command that the fixture recorded. Its reply must have all that format 2 gave.
pub(crate) async fn assert_same_replies(app: &App, fixture: &Value) {
    for read in fixture["reads"].as_array().unwrap() {
        assert_includes(
            &app.command(text(&read["command"]), read["arguments"].clone())
                .await,
            &read["reply"],
        );
    }
}

#[tokio::test]
async fn everything_stored_can_be_read() {
    let (app, fixture) = restored().await;

    assert_same_replies(&app, &fixture).await;
    let key = Browser {
        headers: vec![("authorization", text(&fixture["authorization"]).to_owned())],
        ..app.stranger()
    };
    assert_eq!(key.get("/v1/webhooks").await.status, 200);
    assert_eq!(
        app.stranger()
            .get(text(&fixture["link"]))
            .await
            .header("location"),
        "/logs"
    );
}

#[tokio::test]
async fn everything_under_way_is_finished() {
    let (app, fixture) = restored().await;

    for _ in 0..3 {
        app.sweep().await;
        app.advance(minutes(2)).await;
    }

    assert!(app.queued().await.is_empty());
    assert_eq!(
        app.deliveries(json!({"status": "pending,error"})).await,
        json!([])
    );
    assert_eq!(
        pluck(
            &app.deliveries(json!({"companyId": "us"})).await,
            "eventType"
        ),
        json!(["pombo.webhook.reactivated"])
    );
    for owner in [json!(42), Value::Null] {
        assert_eq!(
            pluck(
                &app.command("listJobs", json!({"companyId": owner})).await["items"],
                "status"
            ),
            json!(["done"])
        );
    }
    let requests = app.receiver.requests();
    let compressed = requests
        .iter()
        .find(|request| request.body.contains("compressed"))
        .unwrap();
    assert_eq!(
        (
            &compressed.json()["data"],
            compressed.header("webhook-signature").split(' ').count()
        ),
        (&fixture["compressed"], 2)
    );
}

#[tokio::test]
async fn stored_events_are_listed_and_a_back_fill_finds_their_data() {
    let (app, fixture) = restored().await;
    app.advance(minutes(5)).await;
    let field = fixture["compressed"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();
    let details = json!({
        "url": app.receiver.url("/new"),
        "eventTypes": ["*"],
        "filter": {field: [{"exists": true}]},
    });

    assert_lists_each_delivered_event(&app).await;
    app.backfill(&app.webhook_with(details).await).await;

    let last = app.receiver.last();
    assert_eq!(last.path, "/new");
    assert_eq!(last.json()["data"], fixture["compressed"]);
}
