//! An ordered webhook gets the events of one key one at a time, and other keys never wait.

use serde_json::{Value, json};

use crate::support::{
    App, SCHEDULE, assert_refused, event_of, hours, keys::keyed, minutes, pluck, seconds, with,
};

#[tokio::test]
async fn a_retrying_delivery_holds_up_only_its_own_key() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.fail_only("a1");

    app.send_keyed("a1 a2 b1 a3 b2").await;
    app.send(event_of("none", "invoice.paid", json!({}))).await;

    assert_eq!(app.arrivals(), "a1#1 b1#1 b2#2 none");
    let last = app.delivery("a3").await;
    let shown = app
        .command("getDelivery", json!({"deliveryId": last["id"]}))
        .await;
    assert_eq!(shown["waitingFor"], app.delivery("a1").await["id"]);
    assert_eq!(
        json!([
            last["waitingForTurn"],
            last["orderingKey"],
            last["sequence"]
        ]),
        json!([true, "a", 3])
    );
    let held_up = app.command("listHeldUpKeys", webhook.clone()).await["items"].take();
    assert_eq!(
        json!([pluck(&held_up, "orderingKey"), pluck(&held_up, "waiting")]),
        json!([["a"], [2]])
    );

    app.receiver.answer(200);
    app.advance(seconds(30)).await;

    assert_eq!(app.arrivals(), "a1#1 b1#1 b2#2 none a1#1 a2#2 a3#3");
    assert_eq!(
        app.command("listHeldUpKeys", webhook).await["items"],
        json!([])
    );
    assert!(app.queued().await.is_empty());
}

#[tokio::test]
async fn the_next_goes_when_one_is_abandoned_and_a_resend_keeps_its_number() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.send_keyed("a1 a2").await;

    app.advance(SCHEDULE).await;
    app.resend("a1").await;

    assert_eq!(app.arrivals(), "a1#1 a1#1 a1#1 a1#1 a2#2 a1#1");
}

#[tokio::test]
async fn a_single_resend_does_not_wait_and_its_success_starts_the_next() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.send_keyed("a1 a2 a3").await;
    app.receiver.answer(200);

    app.resend("a2").await;
    app.resend("a1").await;

    assert_eq!(app.arrivals(), "a1#1 a2#2 a1#1 a3#3");
}

#[tokio::test]
async fn a_pace_applies_on_top_of_the_order() {
    let app = App::start().await;
    app.ordered_webhook(json!({"perSecond": 0.1})).await;

    app.send_keyed("a1 a2 a3").await;
    assert_eq!(app.arrivals(), "a1#1");
    app.advance(minutes(1)).await;

    assert_eq!(app.arrivals(), "a1#1 a2#2 a3#3");
}

#[tokio::test]
async fn with_latest_only_a_receiver_that_was_down_gets_each_last_state_once() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({"latestOnly": true})).await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.send_keyed("a1 b1").await;
    app.send(with(keyed("a-paid"), json!({"type": "invoice.paid"})))
        .await;
    app.send_keyed("a3 a4").await;

    app.command("reactivateWebhook", webhook.clone()).await;
    app.follow_up().await;

    assert_eq!(app.arrivals(), "b1#1 a-paid#2 a4#4");
    assert_eq!(
        app.statuses("a1 a3 a4").await,
        "superseded superseded delivered"
    );
    assert_eq!(app.missed_since(&webhook).await, Value::Null);
    assert_eq!(app.mails().await, json!([]));
}

#[tokio::test]
async fn a_newer_state_does_not_wait_out_the_backoff_of_the_one_it_supersedes() {
    let app = App::start().await;
    app.ordered_webhook(json!({"latestOnly": true})).await;
    app.fail_only("a1");

    app.send_keyed("a1 a2").await;

    assert_eq!(app.arrivals(), "a1#1 a2#2");
    assert_eq!(app.statuses("a1").await, "superseded");
}

#[tokio::test]
async fn an_erased_event_supersedes_nothing() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({"latestOnly": true})).await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.send_keyed("a1 a2").await;
    app.command("eraseEvent", json!({"eventId": "a2"})).await;
    app.advance(minutes(2)).await;

    app.command("reactivateWebhook", webhook).await;
    app.run().await;

    assert_eq!(app.arrivals(), "a1#1");
}

#[tokio::test]
async fn turning_order_off_releases_what_waits() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.receiver.answer(500);
    app.send_keyed("a1 a2 a3").await;

    app.command(
        "updateWebhook",
        with(webhook.clone(), json!({"ordered": false})),
    )
    .await;
    app.run().await;
    assert_eq!(app.statuses("a1 a2 a3").await, "retrying retrying retrying");

    app.receiver.answer(200);
    app.send_keyed("a4").await;
    app.command("updateWebhook", with(webhook, json!({"ordered": true})))
        .await;
    app.send_keyed("a5").await;
    assert!(app.arrivals().ends_with(" a4 a5#4"), "{}", app.arrivals());
}

#[tokio::test]
async fn numbers_go_on_for_as_long_as_the_log_has_one_of_the_key() {
    let app = App::with(&[("POMBO_RETENTION", "2d")]).await;
    app.ordered_webhook(json!({})).await;

    for id in ["a1", "a2", "a3"] {
        app.send_keyed(id).await;
        app.skip(hours(47));
    }
    app.skip(hours(2));
    app.send_keyed("a4").await;

    assert_eq!(app.arrivals(), "a1#1 a2#2 a3#3 a4#1");
}

#[tokio::test]
async fn a_key_or_a_setting_that_cannot_be_used_is_refused() {
    let app = App::start().await;
    let create =
        |details| app.try_command("createWebhook", with(json!({"eventTypes": ["*"]}), details));

    let alone = create(json!({"url": app.receiver.url("/"), "latestOnly": true})).await;
    assert_refused(
        &alone,
        "invalid",
        "latestOnly: is only for an ordered webhook",
    );
    let polled = create(json!({"destination": {"type": "poll"}, "ordered": true})).await;
    assert_refused(&polled, "invalid", "ordered: is not for a polled webhook");

    let event = with(keyed("a1"), json!({"orderingKey": "invoice 7"}));
    let spaced = app
        .try_command("publishEvent", json!({"event": event}))
        .await;
    assert_refused(
        &spaced,
        "invalid",
        "orderingKey: \"invoice 7\" may have only",
    );
}

#[tokio::test]
async fn spare_messages_do_not_multiply_along_a_key() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    for number in 0..20 {
        app.publish(keyed(&format!("a{number}"))).await;
        app.run_batch("events").await;
    }
    let head = app.queued().await.remove(0);
    for _ in 0..9 {
        app.requeue(head.clone());
    }
    app.tap.take_calls();

    app.advance(minutes(5)).await;

    assert_eq!(app.receiver.count(), 20);
    let calls = app.tap.take_calls();
    let sends = calls
        .iter()
        .filter(|call| call.operation == "SendMessageBatch");
    // One for each hand-over, and at most three for each spare.
    assert!(sends.clone().count() <= 19 + 3 * 9, "{}", sends.count());
}
