//! Events that come through SNS or EventBridge, or as CloudEvents.

use serde_json::{Value, json};

use crate::support::{App, assert_contains, event, pluck, with};

fn sns(message: &Value) -> Value {
    json!({
        "Type": "Notification",
        "MessageId": "sns-id",
        "TopicArn": "arn:aws:sns:us-east-1:000000000000:events",
        "Message": message.to_string(),
        "Timestamp": "2026-03-01T10:00:00.000Z",
        "Signature": "x",
    })
}

fn event_bridge(detail: Value) -> Value {
    json!({
        "version": "0",
        "id": "eb-id",
        "detail-type": "Invoice Paid",
        "source": "shop",
        "time": "2026-03-01T11:00:00Z",
        "detail": detail,
    })
}

fn cloud_event(changes: Value) -> Value {
    let event = json!({
        "specversion": "1.0",
        "id": "ce-id",
        "source": "/shop",
        "type": "a.b",
        "companyid": "42",
        "data": {"n": 1},
    });
    with(event, changes)
}

async fn listening(settings: &[(&str, &str)]) -> App {
    let app = App::with(settings).await;
    app.command("putEventType", json!({"name": "Invoice_Paid"}))
        .await;
    app.webhook_with(json!({"eventTypes": ["*"]})).await;
    app
}

#[tokio::test]
async fn each_form_gives_its_type_id_time_and_data_and_a_repeat_is_a_duplicate() {
    let app = listening(&[]).await;
    let detail = json!({"company_id": 42});
    let in_data = cloud_event(json!({
        "id": "2",
        "companyid": null,
        "time": "2026-03-01T09:00:00-03:00",
        "data": {"companyId": 42},
    }));
    for (message, expected) in [
        (
            sns(&json!({"companyId": 42, "type": "a.b", "data": {}})),
            json!(["sns-id", "a.b", "2026-03-01T10:00:00Z", {}]),
        ),
        (
            event_bridge(detail.clone()),
            json!(["eb-id", "Invoice_Paid", "2026-03-01T11:00:00Z", detail]),
        ),
        (
            cloud_event(json!({"time": null})),
            json!(["ce-id", "a.b", "2100-01-01T00:00:00Z", {"n": 1}]),
        ),
        (
            sns(&in_data),
            json!(["2", "a.b", "2026-03-01T12:00:00Z", {"companyId": 42}]),
        ),
    ] {
        app.send(&message).await;
        app.send(&message).await;
        assert_eq!(
            app.receiver
                .last()
                .json()
                .as_object()
                .unwrap()
                .values()
                .cloned()
                .collect::<Value>(),
            expected
        );
    }
    assert_eq!((app.receiver.count(), app.rejected().await), (4, vec![]));
}

#[tokio::test]
async fn pointers_name_the_company_and_the_id_that_outlasts_a_retry() {
    let app = listening(&[
        ("POMBO_COMPANY_FIELD", "/accounts/0/a~1b"),
        ("POMBO_ID_FIELD", "/uuid"),
    ])
    .await;
    let event = event_bridge(json!({"accounts": [{"a/b": 42}], "uuid": "own-id", "companyId": 43}));

    app.send(&event).await;
    app.send(with(event, json!({"id": "new-for-the-retry"})))
        .await;
    app.send(event_bridge(json!({"companyId": 42}))).await;

    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "eventId"),
        json!(["own-id"])
    );
    assert_contains(
        &app.only_refusal().await,
        "detail.accounts.0.a/b: is required",
    );
}

#[tokio::test]
async fn a_cloud_event_inside_an_event_bridge_event_is_unwrapped_and_outlasts_a_retry() {
    let app = listening(&[]).await;
    let bridged = event_bridge(cloud_event(json!({})));

    app.send(&bridged).await;
    app.send(with(
        bridged,
        json!({"id": "new-for-the-retry", "time": "2026-03-01T11:05:00Z"}),
    ))
    .await;
    app.send(cloud_event(json!({}))).await;

    assert_eq!(app.receiver.count(), 1);
    assert_eq!(
        app.receiver.last().body,
        r#"{"id":"ce-id","type":"a.b","timestamp":"2026-03-01T11:00:00Z","data":{"n":1}}"#
    );

    app.send(event_bridge(cloud_event(
        json!({"id": "bad", "type": "push"}),
    )))
    .await;
    assert_contains(
        &app.only_refusal().await,
        "detail.type: \"push\" is neither",
    );
    assert_eq!(
        app.command("traceEvent", json!({"eventId": "bad"})).await["event"]["outcome"],
        "refused"
    );
}

#[tokio::test]
async fn an_id_from_a_second_source_is_another_event() {
    let app = listening(&[]).await;
    for id in ["1".to_owned(), "é".repeat(128)] {
        for source in ["/a", "/b", "/c", "/b", "/a"] {
            app.send(cloud_event(json!({"id": id, "source": source})))
                .await;
        }
    }
    app.send(cloud_event(
        json!({"id": "1", "source": "/b", "data": {"n": 2}}),
    ))
    .await;

    assert_eq!(app.receiver.count(), 6);
    assert_contains(
        &app.only_refusal().await,
        "already belongs to a different event",
    );
}

#[tokio::test]
async fn a_bad_envelope_is_refused_by_place_and_no_url_is_opened() {
    let app = listening(&[]).await;
    let confirmation =
        json!({"Type": "SubscriptionConfirmation", "SubscribeURL": app.receiver.url("/")});
    for (message, cause) in [
        (
            with(sns(&json!({})), confirmation),
            "asking to confirm a subscription",
        ),
        (
            sns(&json!("text")),
            "Message: the event must be one JSON object",
        ),
        (sns(&sns(&event("e"))), "only one is unwrapped"),
        (
            sns(&json!({"type": "a.b", "data": {}})),
            "Message.companyId: is required",
        ),
        (event_bridge(json!({})), "detail.companyId: is required"),
        (
            with(
                event_bridge(json!({"companyId": 42})),
                json!({"detail-type": "Order Placed"}),
            ),
            "detail-type: \"Order_Placed\" is neither",
        ),
        (
            cloud_event(json!({"specversion": "0.3"})),
            "specversion: must be \"1.0\"",
        ),
        (
            cloud_event(json!({"data": null, "data_base64": "e30="})),
            "data_base64: is not taken",
        ),
        (
            cloud_event(json!({"data": [1]})),
            "data: must be a JSON object",
        ),
        (cloud_event(json!({"source": null})), "source: is required"),
    ] {
        app.send(message).await;
        assert_contains(&app.only_refusal().await, cause);
    }
    assert_eq!(app.receiver.count(), 0);
}
