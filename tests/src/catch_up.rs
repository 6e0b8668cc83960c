//! Resending by itself what an outage or a pause left behind.

use serde_json::{Value, json};

use crate::support::{App, SCHEDULE, event, hours, minutes, pluck, seconds, tap::Failure, with};

async fn missed(app: &App) -> Value {
    pluck(&app.deliveries(json!({"status": "error"})).await, "eventId")
}

#[tokio::test]
async fn a_success_resends_all_that_is_missed_and_nothing_that_was_dismissed() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.send(event("dismissed")).await;
    app.advance(SCHEDULE).await;
    app.command("dismissMissed", webhook.clone()).await;
    app.send(event("earlier-outage")).await;
    app.advance(SCHEDULE).await;
    app.receiver.answer(200);
    app.send(event("recovers-without")).await;
    app.command(
        "updateWebhook",
        with(webhook.clone(), json!({"catchUp": true})),
    )
    .await;
    app.follow_up().await;
    app.publish(event("accepted-before")).await;
    app.run_batch("events").await;
    app.skip(hours(5));
    app.abandon(2).await;

    app.receiver.answer(200);
    app.send(event("recovers")).await;
    app.follow_up().await;

    assert_eq!(missed(&app).await, json!(["dismissed"]));
    let sent = app.receiver.count();
    app.follow_up().await;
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

    app.follow_up().await;
    app.follow_up().await;

    assert_eq!(app.delivery("e").await["status"], "delivered");
    assert!(!app.stored_text().await.contains("jobId"));
}

#[tokio::test]
async fn a_pause_that_comes_before_the_catch_up_loses_none_of_it() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"catchUp": true, "paused": true}))
        .await;
    app.send(event("first")).await;
    for command in ["reactivateWebhook", "pauseWebhook"] {
        app.skip(seconds(5));
        app.command(command, webhook.clone()).await;
    }
    app.follow_up().await;
    assert_eq!(app.receiver.count(), 0);

    app.command("reactivateWebhook", webhook).await;
    app.follow_up().await;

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
        let reply = app
            .command(
                "reactivateWebhook",
                with(webhook, json!({"resendMissed": true})),
            )
            .await;
        app.advance(seconds(5)).await;
        app.tap.resume();
        reply
    };
    let (_, reply) = tokio::join!(app.run_batch("deliveries"), reactivate);
    app.advance(minutes(1)).await;

    let job = app
        .command("getJob", json!({"jobId": reply["job"]["id"]}))
        .await["job"]
        .take();
    assert_eq!(
        json!([job["status"], job["matched"], job["delivered"]]),
        json!(["done", 2, 2])
    );
}

#[tokio::test]
async fn resend_missed_outlasts_a_new_url_and_false_keeps_a_catch_up_from_starting() {
    for (resend_missed, left) in [(true, 0), (false, 1)] {
        let app = App::with(&[
            ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
            ("POMBO_SUSPEND_AFTER", "1s"),
        ])
        .await;
        let webhook = app.webhook_with(json!({"catchUp": true})).await;
        app.abandon(1).await;
        app.sweep().await;
        app.receiver.answer(200);
        app.command(
            "updateWebhook",
            with(webhook.clone(), json!({"url": app.receiver.url("/new")})),
        )
        .await;

        app.command(
            "reactivateWebhook",
            with(webhook, json!({"resendMissed": resend_missed})),
        )
        .await;
        app.follow_up().await;

        assert_eq!(
            (
                missed(&app).await.as_array().unwrap().len(),
                app.receiver.count()
            ),
            (left, 5 - left)
        );
    }
}

#[tokio::test]
async fn a_failure_every_25_seconds_does_not_put_it_off() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"catchUp": true})).await;
    app.abandon(3).await;

    for number in 0..4 {
        app.receiver.answer(200);
        app.send(event(&format!("succeeds-{number}"))).await;
        app.receiver.answer(500);
        app.send(event(&format!("fails-{number}"))).await;
        app.receiver.answer(200);
        app.sweep().await;
        app.advance(seconds(25)).await;
    }

    assert_eq!(app.missed_since(&webhook).await, Value::Null);
    assert_eq!(pluck(&app.jobs().await, "delivered"), json!([3]));
}

#[tokio::test]
async fn one_failure_reads_no_old_failure() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"catchUp": true})).await;
    app.abandon(5).await;
    app.command("dismissMissed", webhook.clone()).await;
    app.command("reactivateWebhook", webhook).await;
    app.follow_up().await;
    app.tap.take_calls();

    app.send(event("fails-once")).await;
    app.receiver.answer(200);
    app.follow_up().await;

    assert!(
        !app.tap
            .take_calls()
            .iter()
            .any(|call| call.request["IndexName"] == "failures")
    );
    assert_eq!(app.jobs().await, json!([]));
}

#[tokio::test]
async fn what_a_pause_keeps_from_it_stays_missed_and_each_job_counts_a_delivery_once() {
    for first_recovery in [json!({}), json!({"resendMissed": true})] {
        let app = App::start().await;
        let webhook = app
            .webhook_with(json!({"catchUp": true, "paused": true}))
            .await;
        for number in 0..150 {
            app.publish(event(&number.to_string())).await;
        }
        app.run().await;
        app.command(
            "reactivateWebhook",
            with(webhook.clone(), first_recovery.clone()),
        )
        .await;
        if first_recovery == json!({}) {
            app.skip(minutes(1));
            app.sweep().await;
        }
        app.advance(seconds(3)).await;

        app.command("pauseWebhook", webhook.clone()).await;
        app.follow_up().await;
        let sent = app.receiver.count();
        let job = &app.jobs().await[0];
        assert!((1..150).contains(&sent));
        assert_eq!(
            json!([job["matched"], job["delivered"], job["skipped"]]),
            json!([150, sent, 150 - sent])
        );
        assert!(app.missed_since(&webhook).await.is_string());

        app.command("reactivateWebhook", webhook.clone()).await;
        app.follow_up().await;
        assert_eq!(app.receiver.count(), 150);
        assert_eq!(app.missed_since(&webhook).await, Value::Null);
    }
}

#[tokio::test]
async fn it_gives_up_on_a_delivery_that_was_resent_five_times_which_stays_missed() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"catchUp": true})).await;
    app.abandon(1).await;
    let scheduled = app.receiver.count();

    for _ in 0..7 {
        app.command("reactivateWebhook", webhook.clone()).await;
        app.follow_up().await;
    }

    assert_eq!(app.receiver.count() - scheduled, 5);
    assert!(app.missed_since(&webhook).await.is_string());
}
