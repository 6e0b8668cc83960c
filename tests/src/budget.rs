//! DynamoDB is most of the bill, so its use is held to a budget.

use serde_json::{Value, json};

use crate::support::{App, event_of, with};

const TYPE: &str = "CompletedOperation";

/// Half of it is random, so that it compresses no better than a real one.
fn event_of_1_kib(number: usize, id_field: &str) -> String {
    let mut dice = fastrand::Rng::with_seed(number as u64);
    let mut random = |length| {
        std::iter::repeat_with(|| dice.digit(16))
            .take(length)
            .collect::<String>()
    };
    let file = |name: &str, id, sha| {
        json!({
            "Id": id,
            "Name": name,
            "Sha256": sha,
            "ContentType": "application/pdf",
        })
    };
    let files = ["contract.pdf", "annex-1.pdf", "annex-2.pdf", "receipt.pdf"]
        .map(|name| file(name, random(32), random(64)));
    let data = json!({
        "Id": 7,
        id_field: random(36),
        "Status": "Completed",
        "Stage": "Finished",
        "Files": files,
        "Token": random(128),
    });
    let event = event_of(&random(36), TYPE, data).to_string();
    assert!(event.len() >= 1024, "{}", event.len());
    event
}

/// Write and read units per event, indexes included, for a batch of this many. `wanted` is the type
/// that the company's webhook wants, and `id_field` names an id in each event's data.
async fn units(batch: usize, wanted: &str, id_field: &str) -> Value {
    let app = App::start().await;
    let url = app.receiver.url("/integrations/signatures/webhooks/v2");
    app.webhook_with(json!({"eventType": wanted, "url": url}))
        .await;
    app.receiver.answer_with(|_| ".".repeat(255));
    for number in 0..batch {
        app.publish(event_of_1_kib(number, id_field)).await;
    }
    app.tap.take_calls();

    app.run().await;

    let deliveries = if wanted == TYPE { batch } else { 0 };
    assert_eq!(app.receiver.count(), deliveries);
    units_spent(&app, batch)
}

/// The write and read units of the calls so far, for each of this many events.
fn units_spent(app: &App, batch: usize) -> Value {
    let mut read = 0.0;
    let mut write = 0.0;
    for call in app.tap.take_calls() {
        match call.operation.as_str() {
            "GetItem" | "Query" => read += call.capacity_units,
            "PutItem"
            | "UpdateItem"
            | "DeleteItem"
            | "TransactWriteItems"
            | "BatchExecuteStatement" => write += call.capacity_units,
            "SendMessageBatch" => {}
            // A call of another kind must not pass as free.
            other => panic!("the budget does not count {other}"),
        }
    }
    json!({"write": write / batch as f64, "read": read / batch as f64})
}

#[tokio::test]
async fn a_first_try_success_takes_4_write_units_and_2_read_units() {
    assert_eq!(
        units(1, TYPE, "Reference").await,
        json!({"write": 4.0, "read": 2.0})
    );
}

#[tokio::test]
async fn a_full_batch_shares_its_reads() {
    assert_eq!(
        units(10, TYPE, "Reference").await,
        json!({"write": 4.0, "read": 0.2})
    );
}

#[tokio::test]
async fn a_kept_unmatched_event_takes_2_write_units_and_an_external_id_one_more() {
    let other = "DocumentSigned";

    assert_eq!(
        units(10, other, "Reference").await,
        json!({"write": 2.0, "read": 0.1})
    );
    assert_eq!(units(10, other, "ExternalId").await["write"], 3.0);
    assert_eq!(units(10, TYPE, "ExternalId").await["write"], 5.0);
}

/// Write units per event, for a batch of this many events of one key. The key is as long as a UUID.
async fn write_units_of_one_key(batch: usize, ordered: bool) -> Value {
    let app = App::start().await;
    app.webhook_with(json!({"eventType": TYPE, "ordered": ordered}))
        .await;
    app.receiver.answer_with(|_| ".".repeat(255));
    for number in 0..batch {
        let event = event_of_1_kib(number, "Reference").parse().unwrap();
        app.publish(with(event, json!({"orderingKey": "k".repeat(36)})))
            .await;
    }
    app.tap.take_calls();

    app.run().await;

    assert_eq!(app.receiver.count(), batch);
    units_spent(&app, batch)["write"].take()
}

#[tokio::test]
async fn an_ordered_delivery_takes_8_write_units_and_10_if_it_waits() {
    assert_eq!(write_units_of_one_key(1, true).await, 8.0);
    assert_eq!(
        write_units_of_one_key(10, true).await,
        (8.0 + 9.0 * 10.0) / 10.0
    );
    assert_eq!(write_units_of_one_key(10, false).await, 4.0);
}
