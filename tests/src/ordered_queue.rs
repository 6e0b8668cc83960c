//! Ingest takes each group of the FIFO queue in series.

use aws_lambda_events::sqs::SqsMessage;
use pombo::stack::ORDERED_EVENTS;
use serde_json::{Value, json};

use crate::support::{App, keys::keyed, tap::Failure, with};

/// A record whose group is the first letter of its event's id. The event names no key itself.
fn record(queue: &str, id: &str, changes: Value) -> SqsMessage {
    let event = with(with(keyed(id), json!({"orderingKey": null})), changes);
    let mut record = SqsMessage::default();
    record.message_id = Some(id.to_owned());
    record.body = Some(event.to_string());
    record.event_source_arn = Some(format!("arn:aws:sqs:us-east-1:000000000000:{queue}"));
    record
        .attributes
        .insert("MessageGroupId".to_owned(), id[..1].to_owned());
    record
}

fn records(ids: &str) -> Vec<SqsMessage> {
    ids.split(' ')
        .map(|id| record(ORDERED_EVENTS, id, json!({})))
        .collect()
}

#[tokio::test]
async fn a_fault_sends_back_the_rest_of_its_group_and_no_other() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    app.tap
        .fail(1, "TransactWriteItems", "\"a2\"", Failure::Before);

    let failed = app.invoke(ORDERED_EVENTS, records("a1 b1 a2 b2 a3")).await;
    assert_eq!(failed, records("a2 a3"));
    assert_eq!(app.invoke(ORDERED_EVENTS, failed).await, []);
    app.run().await;

    let arrivals = app.arrivals();
    let of_key = |key| {
        arrivals
            .split(' ')
            .filter(|it| it.starts_with(key))
            .collect::<Vec<_>>()
    };
    assert_eq!(of_key("a"), ["a1#1", "a2#2", "a3#3"]);
    assert_eq!(of_key("b"), ["b1#1", "b2#2"]);
}

#[tokio::test]
async fn a_refused_event_or_a_duplicate_holds_up_nothing_and_takes_no_number() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    let mut batch = records("a1 a1 a3");
    batch.insert(1, record(ORDERED_EVENTS, "a2", json!({"data": 7})));

    assert_eq!(app.invoke(ORDERED_EVENTS, batch).await, []);
    app.run().await;

    assert_eq!(app.arrivals(), "a1#1 a3#2");
    assert_eq!(app.only_refusal().await, "data: must be a JSON object");
}

#[tokio::test]
async fn a_group_is_the_key_only_on_the_fifo_queue_and_only_by_default() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;

    let named = record(ORDERED_EVENTS, "a1", json!({"orderingKey": 77}));
    app.invoke(ORDERED_EVENTS, vec![named]).await;
    app.invoke("events", vec![record("events", "a2", json!({}))])
        .await;

    assert_eq!(app.delivery("a1").await["orderingKey"], "77");
    assert_eq!(app.delivery("a2").await["orderingKey"], Value::Null);
}
