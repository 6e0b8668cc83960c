//! Repeated messages and failed AWS calls lose nothing, and cost the company nothing.

mod shared_calls;

use serde_json::{Value, json};

use crate::support::{App, SCHEDULE, event, minutes, pluck, seconds, tap::Failure};

#[tokio::test]
async fn repeating_every_message_repeats_no_attempt_and_counts_once() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.publish(event("e")).await;

    for wait in [0, 0, 30, 120, 600] {
        app.skip(seconds(wait));
        for mut copy in app.queued().await {
            copy.record.message_id = copy.record.message_id.map(|id| id + "-again");
            app.requeue(copy);
        }
        for queue in ["retries", "deliveries", "events"] {
            app.run_batch(queue).await;
        }
    }
    app.advance(SCHEDULE).await;

    assert_eq!(app.receiver.count(), 4);
    assert_eq!(app.state_of(&webhook).await["streak"]["abandoned"], 1);
    assert!(app.queued().await.is_empty());
}

#[tokio::test]
async fn a_repeated_resend_message_sends_once() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("e")).await;
    app.command(
        "resendDelivery",
        json!({"deliveryId": app.delivery("e").await["id"]}),
    )
    .await;
    let copy = app.queued().await.remove(0);

    app.run().await;
    app.requeue(copy);
    app.run().await;

    assert_eq!(app.receiver.count(), 2);
}

#[tokio::test]
async fn a_fault_before_the_post_uses_up_no_attempt_and_opens_no_streak() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.tap.fail(5, "GetItem", "webhookId", Failure::Before);

    app.publish(event("e")).await;
    app.advance(seconds(45)).await;
    assert_eq!(
        (
            app.receiver.count(),
            app.state_of(&webhook).await["streak"].take()
        ),
        (0, Value::Null)
    );
    app.advance(minutes(1)).await;

    assert_eq!(
        pluck(&app.delivery("e").await["attempts"], "number"),
        json!([1])
    );
}

#[tokio::test]
async fn an_entry_that_sqs_fails_inside_a_successful_batch_is_sent_again() {
    let app = App::start().await;
    app.webhook().await;
    let refusal = json!({
        "Successful": [],
        "Failed": [{"Id": "0", "Code": "InternalError", "SenderFault": false}],
    });
    app.tap
        .fail(1, "SendMessageBatch", "", Failure::Answer(200, refusal));

    app.send(event("e")).await;
    assert_eq!(app.delivery("e").await["status"], "pending");
    app.advance(minutes(1)).await;

    assert_eq!(
        (
            app.delivery("e").await["status"].take(),
            app.receiver.count()
        ),
        (json!("delivered"), 1)
    );
}

#[tokio::test]
async fn a_claim_whose_owner_died_is_taken_over_when_its_lease_ends() {
    let app = App::start().await;
    app.webhook().await;
    app.tap.fail(1, "UpdateItem", "claimedBy", Failure::After);

    app.publish(event("e")).await;
    app.advance(minutes(5)).await;

    assert_eq!(
        pluck(&app.delivery("e").await["attempts"], "startedAt"),
        json!(["2100-01-01T00:01:00.000Z"])
    );
}

#[tokio::test]
async fn a_conflict_on_the_streak_repeats_the_write_and_not_the_post() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    let webhook = app.webhook().await;
    let conflict = json!({
        "__type": "TransactionCanceledException",
        "CancellationReasons": [{"Code": "None"}, {"Code": "TransactionConflict"}],
    });
    app.tap.fail(
        4,
        "TransactWriteItems",
        "streakSince",
        Failure::Answer(400, conflict),
    );

    app.abandon(1).await;

    assert_eq!(
        (
            app.receiver.count(),
            app.state_of(&webhook).await["streak"]["abandoned"].take()
        ),
        (1, json!(1))
    );
}

#[tokio::test]
async fn a_message_that_deliver_cannot_read_stays_for_the_dead_letter_queue() {
    let app = App::start().await;
    app.webhook().await;
    app.publish(event("e")).await;
    app.run_batch("events").await;
    let good = app.queued().await.remove(0).record;
    let altered = |id: &str, body: String| {
        let mut record = good.clone();
        record.message_id = Some(id.to_owned());
        record.body = Some(body);
        record
    };
    let later_format = good
        .body
        .as_ref()
        .unwrap()
        .replace(r#""format":3"#, r#""format":99"#);

    let failed = app
        .invoke(
            "deliveries",
            vec![
                altered("junk", "junk".into()),
                good.clone(),
                altered("later", later_format),
            ],
        )
        .await;

    assert_eq!(
        failed
            .iter()
            .map(|record| record.message_id.as_deref().unwrap())
            .collect::<Vec<_>>(),
        ["junk", "later"]
    );
    assert_eq!(app.receiver.count(), 1);
}
