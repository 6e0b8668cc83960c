//! Ingest takes each group of the FIFO queue in series.

use aws_lambda_events::sqs::SqsMessage;
use pombo::stack::{ORDERED_EVENTS, Stack};
use serde_json::{Value, json};

use crate::support::{App, assert_contains, keys::keyed, stack_in, tap::Failure, with};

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

#[tokio::test]
async fn a_replayed_event_goes_back_to_its_group() {
    let app = App::start().await;
    let refused = record(ORDERED_EVENTS, "a1", json!({"data": 7}));
    app.invoke(ORDERED_EVENTS, vec![refused.clone()]).await;

    app.command("replayRejected", json!({"companyId": null}))
        .await;

    let replayed = app
        .stack
        .source(ORDERED_EVENTS)
        .receive(0)
        .await
        .unwrap()
        .records;
    assert_eq!(replayed[0].body, refused.body);
    assert_eq!(replayed[0].attributes["MessageGroupId"], "a");
}

#[tokio::test]
async fn a_group_that_can_be_no_key_is_refused() {
    let app = App::start().await;
    let mut spaced = record(ORDERED_EVENTS, "a1", json!({}));
    spaced
        .attributes
        .insert("MessageGroupId".to_owned(), "INV 7".to_owned());

    app.invoke(ORDERED_EVENTS, vec![spaced]).await;

    assert_contains(
        &app.only_refusal().await,
        "MessageGroupId: \"INV 7\" may have only",
    );
}

#[tokio::test]
async fn a_restart_keeps_the_order_and_brings_back_no_message_that_sqs_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let take = async |stack: &Stack| {
        let source = stack.source(ORDERED_EVENTS);
        let mut records = source.receive(0).await.unwrap().records;
        source.delete(&records).await.unwrap();
        records.pop().and_then(|record| record.body)
    };
    let first = stack_in(folder.path()).await;
    let send = async |body: &str| {
        let request = first
            .sqs
            .send_message()
            .queue_url(first.queue_url(ORDERED_EVENTS));
        let request = request.message_group_id("a").message_deduplication_id(body);
        request.message_body(body).send().await.unwrap();
    };
    send("1").await;
    take(&first).await.unwrap();
    for body in ["1", "2", "3"] {
        send(body).await;
    }
    drop(first);

    let second = stack_in(folder.path()).await;

    for expected in [Some("2"), Some("3"), None] {
        assert_eq!(take(&second).await.as_deref(), expected);
    }
}
