//! Streaks and suspension, with the default numbers: 10 abandoned deliveries and 24 hours.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{App, SCHEDULE, START, assert_refused, event, hours, minutes, pluck, with};

/// The webhook's status after a sweep at this long since the test began.
async fn status_at(app: &App, webhook: &Value, since_start: Duration) -> Value {
    app.skip(since_start - app.now().since(START.parse().unwrap()));
    app.sweep().await;
    app.state_of(webhook).await["status"].take()
}

async fn suspended_webhook(app: &App) -> Value {
    let webhook = app.webhook().await;
    app.abandon(10).await;
    assert_eq!(status_at(app, &webhook, hours(24)).await, "suspended");
    webhook
}

#[tokio::test]
async fn the_streak_starts_at_the_first_failure_and_counts_abandoned_deliveries() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);

    app.send(event("first")).await;
    assert_eq!(
        app.state_of(&webhook).await["streak"],
        json!({"abandoned": 0, "since": START})
    );
    app.skip(minutes(1));
    app.abandon(2).await;
    app.advance(SCHEDULE).await;

    assert_eq!(
        app.state_of(&webhook).await["streak"],
        json!({"abandoned": 3, "since": START})
    );
}

#[tokio::test]
async fn nine_abandoned_in_25_hours_stay_active_and_the_tenth_suspends() {
    let app = App::start().await;
    let webhook = app.webhook().await;

    app.abandon(9).await;
    assert_eq!(status_at(&app, &webhook, hours(25)).await, "active");

    app.abandon(1).await;
    app.sweep().await;
    assert_eq!(app.state_of(&webhook).await["status"], "suspended");
}

#[tokio::test]
async fn ten_abandoned_stay_active_at_23_hours_59_and_are_suspended_at_24_with_no_new_event() {
    let app = App::start().await;
    let webhook = app.webhook().await;

    app.abandon(10).await;

    assert_eq!(
        status_at(&app, &webhook, hours(23) + minutes(59)).await,
        "active"
    );
    assert_eq!(
        status_at(&app, &webhook, hours(24) - Duration::from_millis(1)).await,
        "active"
    );
    assert_eq!(status_at(&app, &webhook, hours(24)).await, "suspended");
}

#[tokio::test]
async fn a_success_in_between_starts_the_count_and_the_clock_again() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.abandon(10).await;
    assert_eq!(status_at(&app, &webhook, hours(20)).await, "active");

    app.receiver.answer(200);
    app.send(event("works")).await;
    app.abandon(9).await;

    assert_eq!(status_at(&app, &webhook, hours(100)).await, "active");
    assert_eq!(
        app.state_of(&webhook).await["streak"],
        json!({"abandoned": 9, "since": "2100-01-01T20:00:00.000Z"})
    );
}

#[tokio::test]
async fn a_suspended_webhook_holds_events_until_it_is_reactivated() {
    let app = App::start().await;
    let webhook = suspended_webhook(&app).await;
    app.receiver.answer(200);

    app.send(event("held")).await;
    assert_refused(
        &app.try_command("pauseWebhook", webhook.clone()).await,
        "conflict",
        "suspended",
    );
    let reactivated = app.command("reactivateWebhook", webhook).await["webhook"].take();
    app.advance(SCHEDULE).await;

    assert_eq!(
        json!([reactivated["status"], reactivated["streak"]]),
        json!(["active", null])
    );
    assert_eq!(
        (
            app.receiver.count(),
            app.delivery("held").await["status"].take()
        ),
        (40, json!("held"))
    );
    app.send(event("after")).await;
    assert_eq!(app.delivery("after").await["status"], "delivered");
}

#[tokio::test]
async fn a_new_url_clears_the_streak_and_does_not_reactivate() {
    let app = App::start().await;
    let webhook = suspended_webhook(&app).await;
    let move_to = async |path| {
        app.command(
            "updateWebhook",
            with(webhook.clone(), json!({"url": app.receiver.url(path)})),
        )
        .await["webhook"]
            .take()
    };

    assert_eq!(move_to("/hook").await["streak"]["abandoned"], 10);
    let moved = move_to("/new").await;

    assert_eq!(
        json!([moved["status"], moved["streak"]]),
        json!(["suspended", null])
    );
}

#[tokio::test]
async fn a_paused_webhook_is_never_suspended() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.abandon(10).await;

    app.command("pauseWebhook", webhook.clone()).await;

    assert_eq!(status_at(&app, &webhook, hours(48)).await, "paused");
    assert_eq!(app.mails().await, json!([]));
}

#[tokio::test]
async fn a_failure_that_began_before_a_reactivation_counts_into_no_streak() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.receiver.hold("/hook");

    tokio::join!(app.send(event("late")), async {
        app.receiver.has_received(1).await;
        app.command("reactivateWebhook", webhook.clone()).await;
        app.receiver.release();
    });

    assert_eq!(app.delivery("late").await["status"], "abandoned");
    assert_eq!(app.state_of(&webhook).await["streak"], Value::Null);
}

#[tokio::test]
async fn a_success_clears_only_the_streak_that_was_open_when_it_began() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    let webhook = app.webhook().await;
    app.abandon(2).await;
    app.receiver.answer(200);
    app.receiver.hold("/hook");

    tokio::join!(app.send(event("slow-success")), async {
        app.receiver.has_received(3).await;
        app.command(
            "updateWebhook",
            with(webhook.clone(), json!({"url": app.receiver.url("/new")})),
        )
        .await;
        app.receiver.answer(500);
        app.send(event("fails-at-the-new-url")).await;
        app.receiver.release();
    });

    assert_eq!(app.delivery("slow-success").await["status"], "delivered");
    assert_eq!(app.state_of(&webhook).await["streak"]["abandoned"], 1);
}

#[tokio::test]
async fn the_operator_sees_suspended_and_failing_webhooks_of_all_companies() {
    let app = App::start().await;
    let suspended = suspended_webhook(&app).await;
    let failing = app.webhook_with(json!({"companyId": 43})).await;
    app.webhook_with(json!({"companyId": 44})).await;
    app.send(with(event("e"), json!({"companyId": 43}))).await;

    let ids = async |command| {
        pluck(
            &app.all_pages(command, json!({"companyId": null, "limit": 1}))
                .await,
            "id",
        )
    };
    assert_eq!(ids("listSuspended").await, json!([suspended["webhookId"]]));
    let mut both = ids("listFailing").await;
    both.as_array_mut()
        .unwrap()
        .sort_by_key(ToString::to_string);
    assert_eq!(both, json!([suspended["webhookId"], failing["webhookId"]]));
    let of_one_company = app.all_pages("listFailing", json!({"companyId": 43})).await;
    assert_eq!(pluck(&of_one_company, "id"), json!([failing["webhookId"]]));

    app.command("reactivateWebhook", suspended).await;
    assert_eq!(
        (ids("listSuspended").await, ids("listFailing").await),
        (json!([]), json!([failing["webhookId"]]))
    );
}
