//! One part of the sweep that hangs stops no other.

use serde_json::json;

use crate::support::{App, START, event_of, hours, minutes, pluck, tap::Failure};

#[tokio::test]
async fn lost_runners_and_jobs_are_woken_while_a_mail_hangs() {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
    app.webhook().await;
    app.abandon(1).await;
    app.receiver.answer(200);
    app.webhook_with(json!({"eventType": "a.b", "perSecond": 1}))
        .await;
    app.publish(event_of("in-line", "a.b", json!({}))).await;
    app.run_batch("events").await;
    app.run_batch("deliveries").await;
    app.command("resendMany", json!({"from": START})).await;
    app.purge_queues().await;
    app.skip(hours(24));
    app.tap.fail(1, "SendEmail", "", Failure::Stall);

    let during_the_hang = async {
        app.tap.has_stopped_a_call().await;
        for _ in 0..1000 {
            let queued = app.queued().await;
            if ["jobs", "lines"]
                .iter()
                .all(|queue| queued.iter().any(|waiting| waiting.queue == *queue))
            {
                return;
            }
        }
        panic!("the repairs wait for the mail");
    };
    tokio::select! {
        () = app.sweep() => panic!("the mail did not hang"),
        () = during_the_hang => {}
    }
    app.advance(minutes(1)).await;

    assert_eq!(app.delivery("in-line").await["status"], "delivered");
    assert_eq!(pluck(&app.jobs().await, "status"), json!(["done"]));
}
