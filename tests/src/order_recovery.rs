//! A key keeps its order through a pause, a bulk resend, a back-fill, an erasure and a purge.

use serde_json::{Value, json};

use crate::support::{
    App, SCHEDULE, START, assert_refused, hours, keys::keyed, minutes, pluck, seconds, with,
};

#[tokio::test]
async fn a_pause_shows_all_as_missed_and_the_reactivation_goes_on_in_order() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.send_keyed("a1 a2 a3").await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.send_keyed("a4").await;
    app.advance(hours(3)).await;
    assert_eq!(app.statuses("a1 a2 a3 a4").await, "held held held held");
    let first_hour =
        async || app.command("getStats", json!({"from": START})).await["items"][0].take();
    assert_eq!(first_hour().await["failed"], 4);

    app.command("reactivateWebhook", webhook.clone()).await;
    app.send_keyed("a5").await;
    app.advance(seconds(90)).await;
    assert_eq!(app.arrivals(), "a1#1 a1#1");
    assert_eq!(first_hour().await["failed"], 3);
    app.receiver.answer(200);
    app.advance(minutes(5)).await;

    assert_eq!(app.arrivals(), "a1#1 a1#1 a1#1 a2#2 a3#3 a4#4 a5#5");
    assert_eq!(app.missed_since(&webhook).await, Value::Null);
    assert_eq!(first_hour().await["delivered"], 4);
}

#[tokio::test]
async fn a_second_pause_holds_what_waits_behind_the_deliveries_that_the_first_held() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.command("pauseWebhook", webhook.clone()).await;
    app.send_keyed("a1 a2").await;
    app.command("reactivateWebhook", webhook.clone()).await;
    app.advance(seconds(20)).await;
    app.send_keyed("a3").await;
    assert_eq!(app.statuses("a1 a2 a3").await, "retrying held pending");

    app.command("pauseWebhook", webhook).await;
    app.advance(minutes(15)).await;

    assert_eq!(app.statuses("a1 a2 a3").await, "held held held");
}

#[tokio::test]
async fn resending_what_was_missed_sends_no_held_delivery_twice() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.send_keyed("a1 a2 a3").await;

    let reactivate = with(webhook, json!({"resendMissed": true}));
    let job = app.command("reactivateWebhook", reactivate).await["job"]["id"].take();
    app.advance(minutes(5)).await;

    assert_eq!(app.arrivals(), "a1#1 a2#2 a3#3");
    let job = app.command("getJob", json!({"jobId": job})).await["job"].take();
    assert_eq!(
        json!([job["status"], job["failed"], job["skipped"]]),
        json!(["done", 0, 0])
    );
}

#[tokio::test]
async fn what_was_dismissed_or_has_expired_holds_up_nothing() {
    let app = App::with(&[("POMBO_RETENTION", "2d")]).await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.send_keyed("a1").await;
    app.skip(hours(40));
    app.send_keyed("a2").await;
    app.command("dismissMissed", webhook.clone()).await;
    app.skip(hours(10));
    app.send_keyed("a3").await;

    app.command("reactivateWebhook", webhook).await;
    app.run().await;

    assert_eq!(app.arrivals(), "a3#3");
}

#[tokio::test]
async fn a_delivery_that_would_expire_in_its_chain_is_abandoned_and_shows_as_missed() {
    let settings = [
        ("POMBO_RETENTION", "2d"),
        ("POMBO_RETRY_SCHEDULE", "13h,13h"),
    ];
    let app = App::with(&settings).await;
    app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.send_keyed("a1 a2").await;

    app.advance(hours(27)).await;

    assert_eq!(app.delivery("a2").await["reason"], "waited_too_long");
    assert_eq!(
        pluck(&app.deliveries(json!({"missed": true})).await, "eventId"),
        json!(["a2", "a1"])
    );
}

#[tokio::test]
async fn only_the_last_job_resumes_the_keys_and_it_cannot_be_cancelled() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({})).await;
    for id in ["a1", "a2"] {
        app.command("pauseWebhook", webhook.clone()).await;
        app.publish(keyed(id)).await;
        app.run_batch("events").await;
        app.run_batch("deliveries").await;
        app.command("reactivateWebhook", webhook.clone()).await;
        app.skip(seconds(1));
    }

    let cancel = json!({"jobId": app.jobs().await[0]["id"]});
    assert_refused(
        &app.try_command("cancelJob", cancel).await,
        "conflict",
        "pause the webhook",
    );
    app.run().await;

    assert_eq!(app.arrivals(), "a1#1 a2#2");
    assert_eq!(pluck(&app.jobs().await, "matched"), json!([1, 0]));
}

#[tokio::test]
async fn a_bulk_resend_takes_its_turn_behind_the_keys_live_deliveries() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    app.receiver.answer(500);
    app.send_keyed("a1 a2").await;
    app.advance(SCHEDULE * 2).await;
    app.fail_only("a3");
    let before = app.arrivals();
    app.send_keyed("a3").await;

    app.command("resendMany", json!({"from": START, "perSecond": 1000}))
        .await;
    app.advance(seconds(10)).await;
    assert_eq!(app.arrivals(), format!("{before} a3#3"));
    app.receiver.answer(200);
    app.advance(minutes(1)).await;

    assert_eq!(app.arrivals(), format!("{before} a3#3 a3#3 a1#1 a2#2"));
    assert_eq!(pluck(&app.jobs().await, "delivered"), json!([2]));
}

#[tokio::test]
async fn a_bulk_resend_of_a_retrying_head_goes_at_once() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.send_keyed("a1 a2").await;
    app.receiver.answer(200);

    app.command("resendMany", json!({"from": START, "status": "retrying"}))
        .await;
    app.advance(seconds(3)).await;

    assert_eq!(app.arrivals(), "a1#1 a1#1 a2#2");
}

#[tokio::test]
async fn a_pause_comes_to_rest_when_the_delivery_before_the_head_waits_to_be_resent() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.receiver.answer(500);
    app.send_keyed("a1").await;
    app.advance(SCHEDULE).await;
    app.send_keyed("a2").await;
    app.command("resendMany", json!({"from": START, "status": "abandoned"}))
        .await;
    app.advance(seconds(10)).await;
    app.send_keyed("a3").await;

    app.command("pauseWebhook", webhook).await;
    app.advance(minutes(15)).await;

    assert_eq!(app.statuses("a1 a2 a3").await, "abandoned held held");
    assert_eq!(app.queued().await.len(), 0);
}

#[tokio::test]
async fn a_pause_comes_to_rest_when_the_head_itself_waits_to_be_resent() {
    let app = App::start().await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.send_keyed("a1").await;
    app.command("resendMany", json!({"from": START, "status": "retrying"}))
        .await;
    app.advance(seconds(10)).await;
    app.send_keyed("a2").await;

    app.command("pauseWebhook", webhook).await;
    app.advance(minutes(15)).await;

    assert_eq!(app.statuses("a1 a2").await, "held held");
    assert_eq!(app.queued().await.len(), 0);
}

#[tokio::test]
async fn a_back_fill_sends_one_keys_events_oldest_first() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    app.send_keyed("a1 a2 a3 a4 a5").await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.fail_only("a2");

    app.backfill(&webhook).await;
    assert_eq!(app.arrivals(), "a1#1 a2#2 a2#2");
    app.receiver.answer(200);
    app.advance(minutes(5)).await;

    assert_eq!(app.arrivals(), "a1#1 a2#2 a2#2 a2#2 a3#3 a4#4 a5#5");
    assert_eq!(pluck(&app.jobs().await, "status"), json!(["done"]));
}

#[tokio::test]
async fn a_back_filled_event_that_comes_after_a_later_one_has_the_number_0() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    app.send_keyed("a1 a2").await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.send_keyed("a3").await;

    app.backfill(&webhook).await;
    app.send_keyed("a4 b1").await;

    assert_eq!(app.arrivals(), "a3#1 a1#0 a2#0 a4#2 b1#1");
    let of_key = app.deliveries(json!({"orderingKey": "a"})).await;
    assert_eq!(pluck(&of_key, "eventId"), json!(["a4", "a3", "a2", "a1"]));
}

#[tokio::test]
async fn a_back_filled_state_does_not_overwrite_a_later_one() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    app.send_keyed("a1 b1 b2").await;
    let webhook = app.ordered_webhook(json!({"latestOnly": true})).await;
    app.send_keyed("a2").await;

    app.backfill(&webhook).await;

    assert_eq!(app.arrivals(), "a2#1 b2#2");
}

#[tokio::test]
async fn erasing_the_head_starts_the_next_and_erasing_the_company_leaves_no_chain() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.send_keyed("a1 a2 a3").await;

    for id in ["a2", "a1"] {
        app.command("eraseEvent", json!({"eventId": id})).await;
        app.run().await;
    }
    assert_eq!(app.arrivals(), "a1#1 a3#3");

    assert!(app.stored_text().await.contains("#chains"));
    app.command("eraseCompany", json!({})).await;
    app.advance(minutes(3)).await;
    assert!(!app.stored_text().await.contains("#chains"));
}

#[tokio::test]
async fn requeue_stranded_mends_a_purge_with_one_message_for_each_key() {
    let app = App::start().await;
    app.ordered_webhook(json!({})).await;
    app.fail_only("a1");
    app.send_keyed("a1 a2 a3").await;
    app.purge_queues().await;
    app.receiver.answer(200);
    app.advance(minutes(5)).await;
    app.tap.take_calls();

    app.command("requeueStranded", json!({"companyId": null}))
        .await;
    let calls = app.tap.take_calls();
    app.run().await;

    let chain_reads = calls.iter().filter(|call| call.is("GetItem", "#chains"));
    assert_eq!(chain_reads.count(), 1);
    assert_eq!(app.arrivals(), "a1#1 a1#1 a2#2 a3#3");
    assert!(app.queued().await.is_empty());
}
