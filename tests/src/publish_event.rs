//! Publishing by command, in place of the queue.

use pombo_shared::operations::payload::Payload;
use serde_json::{Value, json};

use crate::support::{
    App, START, assert_contains, assert_refused, invoice, pluck, tap::Failure, with,
};

async fn publish(app: &App, event: Value) -> Value {
    app.try_command("publishEvent", json!({"companyId": null, "event": event}))
        .await
}

#[tokio::test]
async fn the_reply_has_the_outcome_and_the_deliveries_and_a_repeat_sends_nothing() {
    let app = App::start().await;
    app.webhook_for("usd").await;

    let first = publish(&app, invoice("a", "usd")).await;
    app.run().await;
    let again = publish(&app, invoice("a", "usd")).await;
    let unmatched = publish(&app, invoice("b", "eur")).await;
    app.send(invoice("a", "usd")).await;

    let expected = json!({
        "id": "a",
        "type": "invoice.paid",
        "externalId": "A",
        "acceptedAt": START,
        "outcome": "accepted",
    });
    assert_eq!(first["event"], expected);
    assert_eq!(pluck(&first["deliveries"], "status"), json!(["pending"]));
    assert_eq!(
        again["event"],
        with(expected, json!({"outcome": "duplicate"}))
    );
    assert_eq!(pluck(&again["deliveries"], "status"), json!(["delivered"]));
    assert_eq!(unmatched["event"]["outcome"], "unmatched");
    assert_eq!(app.receiver.count(), 1);
}

#[tokio::test]
async fn the_data_reaches_the_receiver_as_it_was_written() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["*"]})).await;
    let data = r#"{"z":1.50,"a":123456789012345678901234567890,"é":"\u00e9"}"#;
    let command = format!(r#"{{"event": {{"type": "a.b", "data": {data}}}}}"#);

    app.command(
        "publishEvent",
        Payload::from_slice(command.as_bytes()).unwrap().0,
    )
    .await;
    app.run().await;

    assert_contains(&app.receiver.last().body, data);
}

#[tokio::test]
async fn a_refusal_is_the_reply_and_leaves_a_trace_but_nothing_on_the_rejected_queue() {
    let app = App::start().await;

    let refused = publish(&app, with(invoice("a", "usd"), json!({"data": 1}))).await;
    let arguments = json!({"companyId": 7, "event": invoice("b", "usd")});
    let of_another = app.try_command("publishEvent", arguments).await;

    assert_refused(&refused, "invalid", "event.data: must be a JSON object");
    assert_refused(
        &of_another,
        "invalid",
        "companyId: is 7, but the event is of 42",
    );
    assert_eq!(app.rejected().await, []);
    assert_eq!(
        pluck(&app.events(json!({})).await, "outcome"),
        json!(["refused"])
    );
}

#[tokio::test]
async fn a_call_that_failed_before_it_queued_is_finished_by_its_repeat() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let command = json!({"command": "publishEvent", "event": invoice("a", "usd")});
    app.tap.fail(1, "SendMessageBatch", "", Failure::Before);

    let failed = pombo_admin::handle(&app.stack.services, command).await;
    publish(&app, invoice("a", "usd")).await;
    app.run().await;

    assert!(failed.is_err());
    assert_eq!(app.receiver.count(), 1);
}
