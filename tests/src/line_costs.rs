//! What work that waits in a line costs, in write units and in calls.

use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use serde_json::{Value, json};

use crate::support::{App, event, minutes, pluck, tap::Call, text, with};

/// Write units, indexes included. A write whose condition fails reports none, and costs one.
fn write_units(calls: &[Call]) -> f64 {
    let mut units = 0.0;
    for call in calls {
        match call.operation.as_str() {
            "GetItem" | "BatchGetItem" | "Query" | "Scan" | "SendMessageBatch" => {}
            _ => units += call.capacity_units.max(1.0),
        }
    }
    units
}

/// Sends one event, and returns the write units until the stack is at rest and has been swept.
async fn write_units_alone(app: &App, id: &str) -> f64 {
    app.tap.take_calls();
    app.send(event(id)).await;
    app.advance(minutes(1)).await;
    app.sweep().await;
    app.run().await;

    let calls = app.tap.take_calls();
    assert!(calls.iter().any(|call| call.is("UpdateItem", "runner")));
    assert_eq!(app.delivery(id).await["status"], "delivered");
    write_units(&calls)
}

#[tokio::test]
async fn a_lone_delivery_to_a_paced_webhook_takes_10_write_units() {
    for limits in [json!({"perSecond": 0.1}), json!({"maxInFlight": 1})] {
        let app = App::start().await;
        app.webhook_with(limits).await;

        assert_eq!(write_units_alone(&app, "first").await, 10.0);
        assert_eq!(write_units_alone(&app, "second").await, 10.0);
    }
}

#[tokio::test]
async fn a_lone_delivery_to_a_slow_webhook_takes_10_write_units() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    let slow_until = (app.now() + minutes(15)).millis();
    let mark = app.stack.dynamodb.update_item().table_name("webhooks");
    mark.key("companyId", S("42".to_owned()))
        .key("webhookId", S(text(&webhook["webhookId"]).to_owned()))
        .update_expression("SET slowUntil = :until")
        .expression_attribute_values(":until", N(slow_until.to_string()))
        .send()
        .await
        .unwrap();

    assert_eq!(write_units_alone(&app, "alone").await, 10.0);
}

#[tokio::test]
async fn a_runner_reads_the_bodies_and_removes_the_tickets_of_a_backlog_in_batches() {
    let app = App::start().await;
    app.webhook_with(json!({"perSecond": 300})).await;
    for number in 0..100 {
        app.publish(event(&number.to_string())).await;
        app.skip(Duration::from_millis(1));
    }
    for queue in ["events", "deliveries"] {
        while app.run_batch(queue).await > 0 {}
    }
    app.tap.take_calls();

    app.run().await;

    assert_eq!(app.receiver.count(), 100);
    let calls = app.tap.take_calls();
    let count = |is_counted: fn(&Call) -> bool| calls.iter().filter(|it| is_counted(it)).count();
    let body_reads = count(|it| it.is("GetItem", "eventKey") || it.is("BatchGetItem", "eventKey"));
    let removals = count(|it| it.is("DeleteItem", "dlv_") || it.is("BatchWriteItem", "dlv_"));
    println!(
        "{} calls: {body_reads} for bodies, {removals} for removals",
        calls.len()
    );
    assert!((1..=50).contains(&body_reads) && (1..=50).contains(&removals));
    assert!(!app.stored_text().await.contains("#dlv_"));
}

#[tokio::test]
async fn a_pace_that_the_runner_cannot_reach_is_saved_with_a_warning() {
    let mut app = App::start().await;
    app.restart_with(&[("POMBO_DELIVER_MEMORY", "256")]);
    let fields = |reply: &Value| pluck(&reply["warnings"], "field");

    let created = app.create(json!({"perSecond": 300})).await;
    assert_eq!(fields(&created), json!(["perSecond"]));
    assert_eq!(created["webhook"]["perSecond"], 300.0);

    let webhook = json!({"webhookId": created["webhook"]["id"]});
    let pace = |per_second: u32| with(webhook.clone(), json!({"perSecond": per_second}));
    let updated = app.command("updateWebhook", pace(50)).await;
    assert_eq!(fields(&updated), json!([]));
    let updated = app.command("updateWebhook", pace(299)).await;
    assert_eq!(fields(&updated), json!(["perSecond"]));

    app.restart_with(&[("POMBO_DELIVER_MEMORY", "1769")]);
    let updated = app.command("updateWebhook", pace(300)).await;
    assert_eq!(fields(&updated), json!([]));
}
