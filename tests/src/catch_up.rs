//! Resending by itself what an outage or a pause left behind.

use serde_json::{Value, json};

use crate::support::{App, SCHEDULE, event, hours, minutes, pluck, seconds, tap::Failure, with};

async fn missed(app: &App) -> Value {
    pluck(&app.deliveries(json!({"status": "error"})).await, "eventId")
}

async fn settle(app: &App) {
    app.advance(minutes(1)).await;
    app.sweep().await;
    app.advance(minutes(1)).await;
}

#[tokio::test]
async fn a_success_resends_what_this_outage_abandoned_however_long_before_it_was_accepted() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.send(event("earlier-outage")).await;
    app.advance(SCHEDULE).await;
    app.receiver.answer(200);
    app.send(event("recovers-without")).await;
    app.command("updateWebhook", with(webhook.clone(), json!({"catchUp": true}))).await;
    settle(&app).await;
    app.publish(event("accepted-before")).await;
    app.run_batch("events").await;
    app.skip(hours(5));
    app.abandon(2).await;

    app.receiver.answer(200);
    app.send(event("recovers")).await;
    settle(&app).await;

    assert_eq!(missed(&app).await, json!(["earlier-outage"]));
    let sent = app.receiver.count();
    settle(&app).await;
    assert_eq!(app.receiver.count(), sent);
    assert!(!app.stored_text().await.contains("troubled"));
}

#[tokio::test]
async fn a_streak_that_missed_nothing_starts_no_job() {
    let app = App::start().await;
    app.webhook_with(json!({"catchUp": true})).await;
    app.receiver.answer(500);
    app.send(event("e")).await;
    app.receiver.answer(200);

    settle(&app).await;
    settle(&app).await;

    assert_eq!(app.delivery("e").await["status"], "delivered");
    assert!(!app.stored_text().await.contains("jobId"));
}

#[tokio::test]
async fn a_pause_that_comes_before_the_catch_up_loses_none_of_it() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"catchUp": true, "paused": true})).await;
    app.send(event("first")).await;
    for command in ["reactivateWebhook", "pauseWebhook"] {
        app.skip(seconds(5));
        app.command(command, webhook.clone()).await;
    }
    settle(&app).await;
    assert_eq!(app.receiver.count(), 0);

    app.command("reactivateWebhook", webhook).await;
    settle(&app).await;

    assert_eq!((missed(&app).await, app.receiver.count()), (json!([]), 1));
}

#[tokio::test]
async fn resend_missed_finds_what_a_late_worker_holds_after_the_reactivation() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"paused": true})).await;
    app.send(event("held")).await;
    app.publish(event("late")).await;
    app.run_batch("events").await;
    app.tap.fail(1, "PutItem", "held", Failure::Stall);

    let reactivate = async {
        app.tap.has_stopped_a_call().await;
        let reply = app.command("reactivateWebhook", with(webhook, json!({"resendMissed": true}))).await;
        app.advance(seconds(5)).await;
        app.tap.resume();
        reply
    };
    let (_, reply) = tokio::join!(app.run_batch("deliveries"), reactivate);
    app.advance(minutes(1)).await;

    let job = app.command("getJob", json!({"jobId": reply["job"]["id"]})).await["job"].take();
    assert_eq!(json!([job["status"], job["matched"], job["delivered"]]), json!(["done", 2, 2]));
}

#[tokio::test]
async fn resend_missed_outlasts_a_new_url_and_false_keeps_a_catch_up_from_starting() {
    for (resend_missed, left) in [(true, 0), (false, 1)] {
        let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1"), ("POMBO_SUSPEND_AFTER", "1s")]).await;
        let webhook = app.webhook_with(json!({"catchUp": true})).await;
        app.abandon(1).await;
        app.sweep().await;
        app.receiver.answer(200);
        app.command("updateWebhook", with(webhook.clone(), json!({"url": app.receiver.url("/new")}))).await;

        app.command("reactivateWebhook", with(webhook, json!({"resendMissed": resend_missed}))).await;
        settle(&app).await;

        assert_eq!((missed(&app).await.as_array().unwrap().len(), app.receiver.count()), (left, 5 - left));
    }
}
