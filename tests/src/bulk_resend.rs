//! Jobs that resend what was missed.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{
    App, START, assert_refused, event, minutes, pluck, seconds, tap::Failure, text, with,
};

/// Has `count` events of a company held, a second apart, and leaves its webhook active.
async fn hold(app: &App, company: u32, count: usize) -> Value {
    let webhook = app.webhook_with(json!({"companyId": company})).await;
    app.command("pauseWebhook", webhook.clone()).await;
    for number in 0..count {
        app.publish(with(
            event(&number.to_string()),
            json!({"companyId": company, "data": {"Id": number}}),
        ))
        .await;
        if count < 100 || number % 100 == 99 {
            app.advance(seconds(1)).await;
        }
    }
    app.command("reactivateWebhook", webhook.clone()).await;
    webhook
}

async fn start(app: &App, command: &str, details: Value) -> Value {
    let job = app
        .command(command, with(json!({"from": START}), details))
        .await["job"]
        .take();
    assert_eq!(job["status"], "running");
    json!({"jobId": job["id"]})
}

/// Status, matched, delivered, failed, skipped.
async fn progress(app: &App, job: &Value) -> Value {
    let job = app.command("getJob", job.clone()).await["job"].take();
    ["status", "matched", "delivered", "failed", "skipped"]
        .map(|field| job[field].clone())
        .into()
}

#[tokio::test]
async fn it_resends_oldest_first_at_its_pace() {
    let app = App::start().await;
    hold(&app, 42, 6).await;

    let job = start(&app, "resendMany", json!({"perSecond": 1})).await;
    for second in 1..=6 {
        app.run().await;
        assert_eq!(
            (
                app.receiver.count(),
                app.receiver.last().json()["Data"]["Id"].take()
            ),
            (second, json!(second - 1))
        );
        app.skip(seconds(1));
    }
    app.advance(seconds(5)).await;

    assert_eq!(progress(&app, &job).await, json!(["done", 6, 6, 0, 0]));
    assert!(app.queued().await.is_empty());
}

#[tokio::test]
async fn the_default_pace_is_ten_a_second() {
    let app = App::start().await;
    hold(&app, 42, 100).await;

    start(&app, "resendMany", json!({})).await;
    app.advance(seconds(5)).await;

    assert!(
        (45..=55).contains(&app.receiver.count()),
        "{}",
        app.receiver.count()
    );
}

#[tokio::test]
async fn it_takes_only_what_matches_and_counts_each_outcome() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    let webhook = hold(&app, 42, 5).await;
    app.receiver.answer(500);
    app.command("sendTest", webhook.clone()).await;
    app.send(with(event("abandoned"), json!({"data": {"Id": 99}})))
        .await;
    let paused = app.webhook_with(json!({"eventType": "FormFilled"})).await;
    app.command("pauseWebhook", paused.clone()).await;
    app.send(with(event("still-paused"), json!({"type": "FormFilled"})))
        .await;
    app.receiver.answer_with(|request| {
        if request.json()["Data"]["Id"] == 2 {
            http_status(500)
        } else {
            http_status(200)
        }
    });

    let job = start(
        &app,
        "resendMany",
        json!({"from": "2100-01-01T00:00:01Z", "perSecond": 1}),
    )
    .await;
    app.run_batch("jobs").await;
    app.resend("2").await;
    app.receiver.answer_with(|request| {
        if request.json()["Data"]["Id"] == 3 {
            http_status(500)
        } else {
            http_status(200)
        }
    });
    app.resend("2").await;
    app.advance(minutes(1)).await;

    // 1, 4 and the abandoned one arrive, and 3 fails. 2 got through by hand first, and one webhook
    // is paused.
    assert_eq!(progress(&app, &job).await, json!(["done", 6, 3, 1, 2]));
    assert_eq!(
        pluck(&app.deliveries(json!({"status": "held"})).await, "eventId"),
        json!(["still-paused", "0"])
    );
    assert_eq!(app.delivery("3").await["status"], "abandoned");
    assert_refused(
        &app.try_command("resendMany", with(paused, json!({"from": START})))
            .await,
        "conflict",
        "paused",
    );
}

fn http_status(code: u16) -> axum::http::StatusCode {
    code.try_into().unwrap()
}

#[tokio::test]
async fn it_is_done_only_when_every_attempt_is_recorded() {
    let app = App::start().await;
    hold(&app, 42, 1).await;
    let job = start(&app, "resendMany", json!({})).await;

    for _ in 0..10 {
        app.run_batch("jobs").await;
        app.skip(seconds(3));
    }
    assert_eq!(progress(&app, &job).await, json!(["running", 1, 0, 0, 0]));

    app.advance(minutes(1)).await;
    assert_eq!(progress(&app, &job).await, json!(["done", 1, 1, 0, 0]));
}

#[tokio::test]
async fn cancelling_stops_it_and_withdraws_what_was_already_queued() {
    let app = App::start().await;
    hold(&app, 42, 20).await;
    let job = start(&app, "resendMany", json!({"perSecond": 1})).await;
    app.advance(seconds(2)).await;

    assert_refused(
        &app.try_command("cancelJob", with(job.clone(), json!({"companyId": 43})))
            .await,
        "not_found",
        "jobId",
    );
    assert_eq!(
        app.command("cancelJob", job.clone()).await["job"]["status"],
        "cancelled"
    );
    app.advance(minutes(5)).await;

    assert_eq!(
        (progress(&app, &job).await, app.receiver.count()),
        (json!(["cancelled", 4, 3, 0, 1]), 3)
    );
    assert!(app.queued().await.is_empty());
}

#[tokio::test]
async fn resend_all_covers_every_company_and_needs_none_named() {
    let app = App::start().await;
    for company in [42, 43, 44] {
        hold(&app, company, 3).await;
    }

    let job = start(
        &app,
        "resendAll",
        json!({"companyId": null, "perSecond": 2}),
    )
    .await;
    app.advance(minutes(1)).await;

    assert_eq!(
        progress(&app, &with(job, json!({"companyId": null}))).await,
        json!(["done", 9, 9, 0, 0])
    );
}

#[tokio::test]
async fn a_job_whose_messages_are_all_lost_is_woken_by_the_sweep() {
    let app = App::start().await;
    hold(&app, 42, 5).await;
    let job = start(&app, "resendMany", json!({"perSecond": 1})).await;
    app.run().await;

    app.purge_queues().await;
    app.skip(minutes(8));
    app.sweep().await;
    app.advance(minutes(1)).await;

    assert_eq!(
        (progress(&app, &job).await, app.receiver.count()),
        (json!(["done", 5, 5, 0, 0]), 5)
    );
}

#[tokio::test]
async fn bad_arguments_are_refused_by_name() {
    let app = App::start().await;
    for (command, details, cause) in [
        ("resendMany", json!({"from": null}), "from: is required"),
        ("resendMany", json!({"perSecond": 0}), "perSecond: "),
        (
            "resendMany",
            json!({"status": "delivered"}),
            "status: takes abandoned, held and retrying",
        ),
        ("resendAll", json!({"webhookId": "wh_1"}), "webhookId: "),
    ] {
        assert_refused(
            &app.try_command(command, with(json!({"from": START}), details))
                .await,
            "invalid",
            cause,
        );
    }
}

#[tokio::test]
async fn a_job_of_2500_survives_its_worker_being_killed() {
    let app = App::start().await;
    hold(&app, 42, 2500).await;
    let job = start(&app, "resendMany", json!({"perSecond": 100})).await;
    app.advance(seconds(8)).await;

    // Each worker stops dead at one call: after saving its place, or with its resends partly
    // queued.
    for (operation, mentioning) in [("PutItem", "awaited"), ("SendMessageBatch", "resend")] {
        app.tap.fail(1, operation, mentioning, Failure::Kill);
        app.skip(seconds(1));
        let turn = app
            .queued()
            .await
            .into_iter()
            .find(|waiting| waiting.queue == "jobs")
            .unwrap();
        tokio::select! {
            _ = app.run_batch("jobs") => panic!("the worker was not killed"),
            () = app.tap.has_stopped_a_call() => app.requeue(turn),
        }
        app.advance(seconds(3)).await;
    }
    assert!(app.receiver.count() < 2000);
    app.advance(minutes(3)).await;

    assert_eq!(
        progress(&app, &job).await,
        json!(["done", 2500, 2500, 0, 0])
    );
    let ids: HashSet<_> = app
        .receiver
        .requests()
        .iter()
        .map(|request| request.header("webhook-id").to_owned())
        .collect();
    assert_eq!((ids.len(), app.receiver.count()), (2500, 2500));
    let log = app.all_pages("listDeliveries", json!({"limit": 200})).await;
    assert_eq!(
        log.as_array()
            .unwrap()
            .iter()
            .filter(|delivery| text(&delivery["status"]) == "delivered")
            .count(),
        2500
    );
}

#[tokio::test]
async fn resend_all_keeps_to_a_company_that_is_named() {
    let app = App::start().await;
    for company in [42, 50] {
        hold(&app, company, 2).await;
    }

    let job = start(&app, "resendAll", json!({"companyId": 50})).await;
    app.advance(minutes(1)).await;

    assert_eq!(
        progress(&app, &with(job, json!({"companyId": null}))).await,
        json!(["done", 2, 2, 0, 0])
    );
    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "status"),
        json!(["held", "held"])
    );
}

#[tokio::test]
async fn spare_wake_ups_end_with_the_turn_that_they_were_for() {
    let app = App::start().await;
    hold(&app, 42, 20).await;
    let job = start(&app, "resendMany", json!({"perSecond": 1})).await;
    for _ in 0..30 {
        app.command("requeueStranded", json!({})).await;
    }
    let wake_ups = async || {
        app.queued()
            .await
            .iter()
            .filter(|waiting| waiting.queue == "jobs")
            .count()
    };
    assert_eq!(wake_ups().await, 31);

    app.advance(seconds(3)).await;

    assert_eq!(wake_ups().await, 1);
    app.advance(minutes(1)).await;
    assert_eq!(
        (progress(&app, &job).await, app.receiver.count()),
        (json!(["done", 20, 20, 0, 0]), 20)
    );
}

#[tokio::test]
async fn of_ten_requests_at_once_with_the_same_arguments_all_get_one_job() {
    let app = App::start().await;
    hold(&app, 42, 5).await;

    let jobs =
        futures::future::join_all((0..10).map(|_| start(&app, "resendMany", json!({})))).await;
    assert_eq!(jobs, vec![jobs[0].clone(); 10]);
    assert_ne!(
        start(&app, "resendMany", json!({"eventId": "none"})).await,
        jobs[0]
    );
    app.advance(minutes(1)).await;

    assert_eq!(progress(&app, &jobs[0]).await, json!(["done", 5, 5, 0, 0]));
    assert_ne!(start(&app, "resendMany", json!({})).await, jobs[0]);
}

#[tokio::test]
async fn it_takes_retrying_deliveries_when_asked_and_their_schedule_then_sends_nothing() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "10h")]).await;
    hold(&app, 42, 1).await;
    app.receiver.answer(500);
    app.send(event("retrying")).await;
    app.receiver.answer(200);

    let job = start(&app, "resendMany", json!({"status": "retrying"})).await;
    app.advance(minutes(11 * 60)).await;

    assert_eq!(progress(&app, &job).await, json!(["done", 1, 1, 0, 0]));
    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "status"),
        json!(["delivered", "held"])
    );
    assert_eq!(app.receiver.count(), 2);
}

#[tokio::test]
async fn a_webhook_with_a_slow_pace_holds_up_no_other_company_whichever_comes_first() {
    for (slow, quick) in [(42, 43), (43, 42)] {
        let app = App::start().await;
        let paced = hold(&app, slow, 40).await;
        app.command("updateWebhook", with(paced, json!({"perSecond": 0.1})))
            .await;
        hold(&app, quick, 40).await;

        let job = start(&app, "resendAll", json!({"companyId": null})).await;
        app.advance(seconds(15)).await;
        assert_eq!(
            app.deliveries(json!({"companyId": quick, "status": "held"}))
                .await,
            json!([])
        );

        app.advance(minutes(15)).await;
        assert_eq!(
            progress(&app, &with(job, json!({"companyId": null}))).await,
            json!(["done", 80, 80, 0, 0])
        );
    }
}
