//! The settings that make delivery gentler, and the arguments that pace it.

use axum::http::StatusCode;
use pombo_shared::base::time::Time;
use serde_json::json;

use crate::support::{
    App, assert_contains, assert_refused, event, hours, minutes, pluck, seconds, text, with,
};

/// In seconds, after one failure with this reply.
async fn wait_after(app: &App, status: u16, retry_after: &'static str) -> f64 {
    let id = fastrand::u64(..).to_string();
    app.receiver.answer_with(move |_| {
        (
            StatusCode::from_u16(status).unwrap(),
            [("retry-after", retry_after)],
        )
    });
    app.send(event(&id)).await;
    text(&app.delivery(&id).await["nextAttemptAt"])
        .parse::<Time>()
        .unwrap()
        .since(app.now())
        .as_secs_f64()
}

#[tokio::test]
async fn retry_after_only_lengthens_a_wait_and_only_up_to_an_hour() {
    let mut app = App::start().await;
    app.webhook().await;
    assert_eq!(wait_after(&app, 429, "120").await, 30.0);
    app.restart_with(&[("POMBO_RETRY_AFTER", "true")]);

    for (status, header, wait) in [
        (429, "120", 120.0),
        (503, "Fri, 01 Jan 2100 00:05:00 GMT", 300.0),
        (503, "5", 30.0),
        (429, "99999999999999999999999", 3600.0),
        (429, "Thu, 01 Jan 2015 00:00:00 GMT", 30.0),
        (429, "-5", 30.0),
        (429, "soon", 30.0),
        (429, "599.5", 600.0),
        (429, "120.0", 120.0),
        (429, "1.2.3", 30.0),
        (429, "inf", 30.0),
        (429, "-NaN", 30.0),
        (500, "120", 30.0),
    ] {
        assert_eq!(
            wait_after(&app, status, header).await,
            wait,
            "{status} {header}"
        );
    }
}

#[tokio::test]
async fn jitter_spreads_waits_upwards_by_its_share() {
    let app = App::with(&[("POMBO_RETRY_JITTER", "0.5")]).await;
    app.webhook().await;

    let mut waits = Vec::new();
    for _ in 0..20 {
        waits.push(wait_after(&app, 500, "").await);
    }

    waits.sort_by(f64::total_cmp);
    assert!(
        30.0 <= waits[0] && waits[0] + 3.0 < waits[19] && waits[19] <= 45.0,
        "{waits:?}"
    );
}

#[tokio::test]
async fn a_410_suspends_at_once_with_one_notice_but_not_from_a_test() {
    let mut app = App::start().await;
    let webhook = app.webhook().await;
    app.manager("ana@example.com", Some("en")).await;
    app.receiver.answer(410);
    app.send(event("by-default")).await;
    app.restart_with(&[
        ("POMBO_SUSPEND_ON_GONE", "true"),
        ("POMBO_SUSPEND_AFTER", "never"),
    ]);
    app.command("sendTest", webhook.clone()).await;
    app.resend("by-default").await;
    assert_eq!(app.state_of(&webhook).await["status"], "active");

    app.send(event("gone")).await;

    assert_eq!(app.state_of(&webhook).await["status"], "suspended");
    app.advance(minutes(1)).await;
    assert_eq!(
        (
            app.delivery("gone").await["status"].take(),
            app.receiver.count()
        ),
        (json!("held"), 4)
    );
    futures::join!(app.sweep(), app.sweep());
    app.skip(minutes(5));
    app.sweep().await;
    let mails = app.mails().await;
    assert_eq!(
        pluck(&mails, "subject"),
        json!(["Webhook suspended: DocumentSigned"])
    );
    assert_contains(text(&mails[0]["text"]), "HTTP 410");
}

#[tokio::test]
async fn the_settings_choose_which_notices_come_and_which_are_mailed() {
    for (setting, notices, mails) in [
        (("POMBO_WARNING_MAIL", "true"), 2, 2),
        (("POMBO_SEND_MAIL", "false"), 2, 0),
        (("POMBO_SUSPEND_AFTER", "never"), 0, 0),
    ] {
        let app = App::with(&[setting, ("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
        let webhook = app.webhook().await;
        app.manager("ana@example.com", None).await;

        for wait in [minutes(1), minutes(1), hours(24), hours(24)] {
            app.abandon(1).await;
            app.skip(wait);
            app.sweep().await;
        }

        let listed = app
            .command("listNotifications", json!({"email": "ana@example.com"}))
            .await["items"]
            .take();
        assert_eq!(
            [&listed, &app.mails().await].map(|it| it.as_array().unwrap().len()),
            [notices, mails],
            "{setting:?}"
        );
        assert_eq!(
            app.state_of(&webhook).await["status"] == "suspended",
            notices > 0
        );
        assert_eq!(
            app.signed_in(42, "ana@example.com", true)
                .await
                .get("/webhooks")
                .await
                .status,
            200
        );
    }
}

#[tokio::test]
async fn limits_are_set_kept_removed_and_refused_by_name() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"perSecond": 5, "maxInFlight": 2}))
        .await;
    let after = async |change| {
        let changed = app
            .command("updateWebhook", with(webhook.clone(), change))
            .await["webhook"]
            .take();
        json!([changed["perSecond"], changed["maxInFlight"]])
    };

    assert_eq!(after(json!({"name": "other"})).await, json!([5, 2]));
    assert_eq!(
        after(json!({"perSecond": "0,5", "maxInFlight": null})).await,
        json!([0.5, null])
    );
    for (name, value) in [
        ("perSecond", json!(0.09)),
        ("perSecond", json!(301)),
        ("perSecond", json!("NaN")),
        ("maxInFlight", json!(0)),
        ("maxInFlight", json!(251)),
        ("maxInFlight", json!(1.5)),
    ] {
        assert_refused(
            &app.try_command("updateWebhook", with(webhook.clone(), json!({name: value})))
                .await,
            "invalid",
            name,
        );
    }
}

#[tokio::test]
async fn a_line_whose_calls_are_all_lost_is_served_after_the_next_sweep() {
    let app = App::start().await;
    app.webhook_with(json!({"maxInFlight": 1})).await;
    app.publish(event("e")).await;
    app.run_batch("events").await;
    app.run_batch("deliveries").await;
    app.purge_queues().await;
    assert_eq!(app.delivery("e").await["waitingForTurn"], true);

    app.skip(seconds(60));
    app.sweep().await;
    app.run().await;

    assert_eq!(app.delivery("e").await["status"], "delivered");
    assert!(!app.stored_text().await.contains("waiting"));
}
