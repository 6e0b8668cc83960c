//! One event, one set of deliveries.

use serde_json::json;

use crate::support::{App, assert_contains, event, hours, seconds, with};

#[tokio::test]
async fn an_equal_event_with_the_same_id_is_a_duplicate() {
    let app = App::start().await;
    app.webhook().await;

    app.send(concat!(
        r#"{"id": 1, "companyId": 42, "type": "DocumentSigned", "data": {"Id": 7, "#,
        r#""Name": "é", "Price": 1.50}}"#,
    ))
    .await;
    app.skip(hours(1));
    app.send(concat!(
        r#"{"data": {"Price": 15e-1, "Name": "\u00e9", "Id": 7}, "#,
        r#""type": "documentSigned", "companyId": "42", "id": "1", "success": true, "#,
        r#""createdAt": "2030-01-01 00:00"}"#,
    ))
    .await;

    assert_eq!(app.receiver.count(), 1);
    assert_eq!(app.rejected().await, []);
    assert_eq!(app.metrics()["Duplicate"], 1);
}

#[tokio::test]
async fn another_event_with_the_same_id_is_refused() {
    let app = App::start().await;
    app.webhook().await;
    let first = with(
        event("e"),
        json!({"data": {"Id": 9_007_199_254_740_992_u64}}),
    );
    app.send(&first).await;

    for change in [
        json!({"data": {"Id": 9_007_199_254_740_993_u64}}),
        json!({"success": false}),
        json!({"type": "FormFilled"}),
    ] {
        app.send(with(first.clone(), change)).await;
        assert_contains(
            &app.rejected().await[0].1,
            "id: \"e\" already belongs to a different event",
        );
    }
    assert_eq!(app.receiver.count(), 1);
}

#[tokio::test]
async fn an_id_is_taken_only_within_its_company_and_retention() {
    let app = App::start().await;
    app.webhook().await;
    app.webhook_with(json!({"companyId": 43})).await;
    app.send(event("e")).await;

    app.send(with(event("e"), json!({"companyId": 43}))).await;
    assert_eq!(app.receiver.count(), 2);

    app.skip(hours(30 * 24) - seconds(1));
    app.send(event("e")).await;
    assert_eq!(app.receiver.count(), 2);

    app.skip(seconds(1));
    app.send(event("e")).await;
    assert_eq!(app.receiver.count(), 3);
}

#[tokio::test]
async fn without_an_id_each_message_is_its_own_event() {
    let app = App::start().await;
    app.webhook().await;
    let anonymous = with(event(""), json!({"id": null}));

    let message_ids = [app.publish(&anonymous).await, app.publish(&anonymous).await];
    app.run().await;

    for id in message_ids {
        assert_eq!(app.delivery(&id).await["status"], "delivered");
    }
}

#[tokio::test]
async fn a_duplicate_does_not_reach_a_webhook_made_since() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("e")).await;

    app.webhook().await;
    app.send(event("e")).await;

    assert_eq!(app.receiver.count(), 1);
}

#[tokio::test]
async fn all_attachments_filled_is_delivered_once_per_operation_and_participant() {
    let app = App::start().await;
    app.webhook_with(json!({"eventType": "AllAttachmentsFilled"}))
        .await;
    let filled = |id, operation, participant| {
        with(
            event(id),
            json!({
                "type": "AllAttachmentsFilled",
                "operationId": operation,
                "data": {"Id": participant},
            }),
        )
    };

    app.publish(filled("first", json!(1), json!(7))).await;
    app.publish(filled("same-batch", json!(1), json!(7))).await;
    app.run().await;
    app.send(filled("as-text", json!("1"), json!("7"))).await;
    assert_eq!(
        (app.receiver.count(), app.metrics()["Duplicate"].clone()),
        (1, json!(2))
    );

    app.send(filled("other-participant", json!(1), json!(8)))
        .await;
    app.send(filled("other-operation", json!(2), json!(7)))
        .await;
    assert_eq!(app.receiver.count(), 3);
}

#[tokio::test]
async fn a_refused_once_only_event_does_not_block_its_correction() {
    let app = App::start().await;
    app.webhook().await;
    app.webhook_with(json!({"eventType": "AllAttachmentsFilled"}))
        .await;
    app.send(event("taken")).await;
    let filled = |id| {
        with(
            event(id),
            json!({"type": "AllAttachmentsFilled", "operationId": 1}),
        )
    };

    app.send(filled("taken")).await;
    app.send(filled("free")).await;

    assert_eq!(app.rejected().await.len(), 1);
    assert_eq!(app.delivery("free").await["status"], "delivered");
}
