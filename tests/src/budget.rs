//! DynamoDB is most of the bill, so its use is held to a budget.

use serde_json::{Value, json};

use crate::support::{App, event_of};

/// Half of it is random, so that it compresses no better than a real one.
fn event_of_1_kib(number: usize) -> String {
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
        "ExternalId": random(36),
        "Status": "Completed",
        "Stage": "Finished",
        "Files": files,
        "Token": random(128),
    });
    let event = event_of(&random(36), "CompletedOperation", data).to_string();
    assert!(event.len() >= 1024, "{}", event.len());
    event
}

/// Write and read units per delivery, indexes included, for a batch of this many events.
async fn units(batch: usize) -> Value {
    let app = App::start().await;
    let url = app.receiver.url("/integrations/signatures/webhooks/v2");
    app.webhook_with(json!({"eventType": "CompletedOperation", "url": url}))
        .await;
    app.receiver.answer_with(|_| ".".repeat(255));
    for number in 0..batch {
        app.publish(event_of_1_kib(number)).await;
    }
    app.tap.take_calls();

    app.run().await;

    assert_eq!(app.receiver.count(), batch);
    let mut read = 0.0;
    let mut write = 0.0;
    for call in app.tap.take_calls() {
        match call.operation.as_str() {
            "GetItem" | "Query" => read += call.capacity_units,
            "PutItem" | "UpdateItem" | "DeleteItem" => write += call.capacity_units,
            "SendMessageBatch" => {}
            // A batch or a transaction reports its units in another shape, and must not pass as
            // free.
            other => panic!("the budget does not count {other}"),
        }
    }
    json!({"write": write / batch as f64, "read": read / batch as f64})
}

#[tokio::test]
async fn a_first_try_success_takes_4_write_units_and_2_read_units() {
    assert_eq!(units(1).await, json!({"write": 4.0, "read": 2.0}));
}

#[tokio::test]
async fn a_full_batch_shares_its_reads() {
    assert_eq!(units(10).await, json!({"write": 4.0, "read": 0.2}));
}
