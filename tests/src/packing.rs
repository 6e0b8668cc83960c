//! Compressed bodies, and bodies that travel in their first message.

use aws_sdk_dynamodb::types::AttributeValue;
use serde_json::{Value, json};

use crate::support::{App, assert_contains, event_of, minutes, seconds, tap::Failure, text};

fn event_with(id: &str, text: &str) -> Value {
    event_of(id, "a.b", json!({"text": text}))
}

async fn app_for_any_type() -> App {
    let app = App::with(&[("POMBO_BODY", "data")]).await;
    app.webhook_with(json!({"eventType": "*"})).await;
    app
}

#[tokio::test]
async fn a_body_of_any_size_is_the_same_on_its_first_attempt_and_on_its_retry() {
    let app = app_for_any_type().await;

    for repeats in [1, 40, 300, 13_000] {
        let text = "ação \"quoted\"\n".repeat(repeats);
        app.receiver.answer(500);
        app.send(event_with(&repeats.to_string(), &text)).await;
        let first = app.receiver.last().body;
        app.receiver.answer(200);
        app.advance(seconds(30)).await;

        assert_eq!(
            (
                app.receiver.last().header("webhook-attempt"),
                &app.receiver.last().body
            ),
            ("2", &first)
        );
        assert_eq!(app.receiver.last().json()["text"], text);
    }
}

#[tokio::test]
async fn a_damaged_or_oversized_body_is_a_clear_fault_that_sends_nothing_and_can_still_be_erased() {
    let app = app_for_any_type().await;
    app.send(event_with("e", &"private ".repeat(1000))).await;
    let stored = app
        .stack
        .dynamodb
        .scan()
        .table_name("events")
        .send()
        .await
        .unwrap()
        .items
        .unwrap()
        .remove(0);
    let sound = stored["body"].as_b().unwrap().as_ref().to_vec();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    let bomb = zstd::encode_all(&vec![b' '; 50 << 20][..], 1).unwrap();
    let store = async |key: &str, frame: &[u8]| {
        let put = app
            .stack
            .dynamodb
            .put_item()
            .table_name("events")
            .set_item(Some(stored.clone()));
        let put = put.item("eventKey", AttributeValue::S(key.to_owned()));
        put.item("body", AttributeValue::B(frame.into()))
            .send()
            .await
            .unwrap();
    };
    let delivery = json!({"deliveryId": app.delivery("e").await["id"]});
    app.command("resendDelivery", delivery).await;

    for frame in [&flipped, &sound[..sound.len() - 5], &bomb] {
        store("42#event#e", frame).await;
        app.advance(seconds(10)).await;

        assert_contains(
            text(&app.log().pop().unwrap()["fault"]),
            "its compressed body is damaged or too large",
        );
        assert_eq!(app.receiver.count(), 1);
    }
    store("42#event#other", &flipped).await;
    app.command("eraseEvent", json!({"eventId": "e"})).await;
    app.command("eraseCompany", json!({})).await;
    app.advance(minutes(2)).await;
    assert_eq!(
        app.stack
            .dynamodb
            .scan()
            .table_name("events")
            .send()
            .await
            .unwrap()
            .count,
        0
    );
}

#[tokio::test]
async fn a_carried_body_is_not_sent_once_its_event_is_erased_and_travels_no_further() {
    let app = app_for_any_type().await;
    app.receiver.answer(500);
    app.send(event_with("retried", "private")).await;
    let queued = app.queued().await;
    let [retry] = &queued[..] else {
        panic!("{} messages are queued", queued.len())
    };
    assert!(!retry.record.body.as_ref().unwrap().contains("private"));
    app.purge_queues().await;

    // An ingest that stored the event before the erasure, and makes its delivery after the first
    // pass.
    app.publish(event_with("e", "private")).await;
    app.tap.fail(1, "PutItem", "deliveryId", Failure::Stall);
    tokio::join!(app.run_batch("events"), async {
        app.tap.has_stopped_a_call().await;
        app.command("eraseEvent", json!({"eventId": "e"})).await;
        app.run_batch("jobs").await;
        app.tap.resume();
    });
    app.skip(seconds(50));
    app.run().await;

    assert_eq!(app.receiver.count(), 1);
}

#[tokio::test]
async fn an_unpacked_body_holds_no_spare_memory() {
    let app = app_for_any_type().await;
    app.send(event_with("e", &"a".repeat(1000))).await;

    let stored = app
        .stack
        .services
        .store
        .events()
        .get(&"42".parse().unwrap(), &"e".parse().unwrap())
        .await;
    let body = stored.unwrap().unwrap().event.body;
    assert_eq!((body.len(), body.capacity()), (1011, 1011));
}
