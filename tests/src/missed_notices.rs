//! The notice and the mail that tell a company's managers of missed deliveries.

use serde_json::{Value, json};

use crate::support::{App, START, assert_contains, event, hours, minutes, pluck, text, with};

async fn with_a_manager(settings: &[(&str, &str)], details: Value) -> (App, Value) {
    let app = App::with(settings).await;
    let webhook = app.webhook_with(details).await;
    app.manager("ana@example.com", Some("en")).await;
    (app, webhook)
}

/// Abandons `count` deliveries, and then has one succeed.
async fn outage(app: &App, count: usize) {
    app.abandon(count).await;
    app.receiver.answer(200);
    app.send(event(&format!("back-{}", app.now()))).await;
    app.follow_up().await;
}

/// Newest first.
async fn notices(app: &App) -> Value {
    app.all_pages("listNotifications", json!({"email": "ana@example.com"}))
        .await
}

#[tokio::test]
async fn the_managers_hear_that_the_server_is_back_and_what_it_missed() {
    let (app, webhook) = with_a_manager(&[], json!({"name": "Billing"})).await;

    outage(&app, 2).await;

    let notice = &notices(&app).await[0];
    assert_eq!(
        json!([notice["kind"], notice["since"], notice["abandoned"]]),
        json!(["missed", START, 2])
    );
    let mails = app.mails().await;
    assert_eq!(
        pluck(&mails, "subject"),
        json!(["Missed deliveries: Billing"])
    );
    assert_contains(text(&mails[0]["text"]), "The server is back");
    assert_contains(text(&mails[0]["text"]), text(&webhook["webhookId"]));
}

#[tokio::test]
async fn further_outages_of_that_day_are_told_of_together_when_it_has_passed() {
    let (app, _) = with_a_manager(&[], json!({})).await;
    for _ in 0..3 {
        outage(&app, 1).await;
    }
    assert_eq!(pluck(&notices(&app).await, "abandoned"), json!([1]));

    for _ in 0..3 {
        app.skip(hours(24));
        app.sweep().await;
    }

    assert_eq!(pluck(&notices(&app).await, "abandoned"), json!([3, 1]));
    assert_eq!(
        pluck(&app.mails().await, "to"),
        json!(["ana@example.com", "ana@example.com"])
    );
}

#[tokio::test]
async fn the_setting_stops_the_mail_and_not_the_notice() {
    let (app, _) = with_a_manager(&[("POMBO_MISSED_MAIL", "false")], json!({})).await;

    outage(&app, 1).await;

    assert_eq!(pluck(&notices(&app).await, "kind"), json!(["missed"]));
    assert_eq!(app.mails().await, json!([]));
}

#[tokio::test]
async fn nobody_hears_of_what_was_resent_or_caught_up_on_in_time() {
    let (app, webhook) = with_a_manager(&[("POMBO_RETRY_SCHEDULE", "none")], json!({})).await;
    app.receiver.answer(500);
    app.send(event("resent")).await;
    app.receiver.answer(200);
    app.resend("resent").await;
    app.follow_up().await;

    app.command(
        "updateWebhook",
        json!({"webhookId": webhook["webhookId"], "catchUp": true}),
    )
    .await;
    outage(&app, 2).await;
    app.follow_up().await;

    assert_eq!(app.missed_since(&webhook).await, Value::Null);
    assert_eq!(notices(&app).await, json!([]));
}

#[tokio::test]
async fn the_managers_hear_of_what_a_catch_up_could_not_deliver() {
    let (app, _) = with_a_manager(&[], json!({"catchUp": true})).await;
    app.abandon(1).await;
    app.receiver.answer(200);
    app.send(event("back")).await;

    app.receiver.answer(500);
    app.follow_up().await;
    app.follow_up().await;

    assert_contains(
        text(&notices(&app).await[0]["text"]),
        "not all of it got through",
    );
}

#[tokio::test]
async fn a_backlog_that_would_expire_in_its_line_is_abandoned_in_sight_with_the_streak_untouched() {
    let (app, webhook) =
        with_a_manager(&[("POMBO_RETENTION", "20m")], json!({"perSecond": 0.1})).await;
    for number in 0..100 {
        app.publish(event(&number.to_string())).await;
    }

    app.advance(minutes(11)).await;
    app.sweep().await;

    let abandoned = app
        .all_pages("listDeliveries", json!({"status": "abandoned"}))
        .await;
    // Ten minutes at this pace, after the one that goes at once.
    assert_eq!(app.receiver.count(), 61);
    assert_eq!(
        pluck(&abandoned, "reason"),
        json!(vec!["waited_too_long"; 39])
    );
    assert_eq!(pluck(&abandoned, "attempts"), json!(vec![json!([]); 39]));
    let state = app.state_of(&webhook).await;
    assert_eq!(
        json!([state["missedSince"], state["streak"]]),
        json!([START, null])
    );
    assert_contains(
        text(&notices(&app).await[0]["text"]),
        "waiting too long for their turn",
    );
}

#[tokio::test]
async fn they_hear_however_the_trouble_ends_unless_a_reactivation_declines_to_resend() {
    let moved = json!({"url": "http://127.0.0.1:1/moved"});
    for (commands, expected) in [
        (vec![("updateWebhook", moved)], 1),
        (
            vec![
                ("pauseWebhook", json!({})),
                ("reactivateWebhook", json!({})),
            ],
            1,
        ),
        (
            vec![("reactivateWebhook", json!({"resendMissed": true}))],
            1,
        ),
        (
            vec![("reactivateWebhook", json!({"resendMissed": false}))],
            0,
        ),
        (
            vec![
                ("updateWebhook", json!({"catchUp": true})),
                ("reactivateWebhook", json!({})),
                ("updateWebhook", json!({"catchUp": false})),
            ],
            1,
        ),
    ] {
        let (app, webhook) = with_a_manager(&[("POMBO_RETRY_SCHEDULE", "none")], json!({})).await;
        app.abandon(1).await;

        for (command, arguments) in commands.clone() {
            app.command(command, with(webhook.clone(), arguments)).await;
        }
        app.follow_up().await;
        app.follow_up().await;

        assert_eq!(
            pluck(&notices(&app).await, "kind"),
            json!(vec!["missed"; expected]),
            "{commands:?}"
        );
    }
}

#[tokio::test]
async fn a_notice_waits_for_a_running_resend_and_comes_if_that_is_cancelled() {
    let details = json!({"catchUp": true, "perSecond": 0.1, "paused": true});
    let (app, webhook) = with_a_manager(&[], details).await;
    for number in 0..12 {
        app.send(event(&number.to_string())).await;
    }
    let reply = app
        .command(
            "reactivateWebhook",
            with(webhook, json!({"resendMissed": true})),
        )
        .await;

    app.advance(minutes(1)).await;
    app.sweep().await;
    assert_eq!(notices(&app).await, json!([]));

    app.command("cancelJob", json!({"jobId": reply["job"]["id"]}))
        .await;
    app.follow_up().await;
    assert_eq!(
        pluck(&notices(&app).await, "abandoned"),
        json!([12 - app.receiver.count()])
    );
}
