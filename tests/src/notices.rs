//! Who is told about a suspension, how, and how often.

use serde_json::{Value, json};

use crate::support::{
    App, assert_contains, assert_refused, hours, minutes, pluck, tap::Failure, text,
};

/// One abandoned delivery and 24 hours make a suspension due.
async fn failing_app(details: Value) -> (App, Value) {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
    let webhook = app.webhook_with(details).await;
    app.abandon(1).await;
    (app, webhook)
}

async fn notifications(app: &App, email: &str) -> Value {
    app.all_pages("listNotifications", json!({"email": email, "limit": 1}))
        .await
}

#[tokio::test]
async fn each_manager_gets_one_mail_and_one_notice_in_their_language() {
    let (app, webhook) = failing_app(json!({"name": "CRM"})).await;
    app.manager("ana@example.com", None).await;
    app.manager("bob@example.com", Some("en")).await;
    app.command(
        "putMember",
        json!({"email": "cid@example.com", "manageIntegrations": false}),
    )
    .await;

    for _ in 0..3 {
        app.skip(hours(24));
        app.sweep().await;
    }

    let mails = app.mails().await;
    assert_eq!(
        pluck(&mails, "to"),
        json!(["ana@example.com", "bob@example.com"])
    );
    assert_eq!(
        pluck(&notifications(&app, "ana@example.com").await, "title"),
        json!(["Webhook suspenso: CRM"])
    );
    assert_eq!(
        pluck(&notifications(&app, "bob@example.com").await, "title"),
        json!(["Webhook suspended: CRM"])
    );
    assert_eq!(notifications(&app, "cid@example.com").await, json!([]));
    let parts = mails
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|mail| ["subject", "text", "html"].map(|part| text(&mail[part])));
    let written = parts.collect::<Vec<_>>().join("\n\n");
    insta::assert_snapshot!(
        written
            .replace(text(&webhook["webhookId"]), "wh_ID")
            .replace(&app.receiver.url(""), "ORIGIN")
    );
}

#[tokio::test]
async fn with_no_manager_the_operator_gets_the_mail_and_markup_stays_text() {
    let (app, _) = failing_app(json!({"name": "<img src=x>"})).await;

    app.skip(hours(24));
    app.sweep().await;

    let mails = app.mails().await;
    assert_eq!(pluck(&mails, "to"), json!(["operator@example.com"]));
    assert_contains(text(&mails[0]["text"]), "da empresa 42");
    assert_contains(text(&mails[0]["html"]), "&lt;img src=x&gt;");
}

#[tokio::test]
async fn a_mail_that_fails_is_retried_and_delays_nothing_else() {
    let (app, webhook) = failing_app(json!({})).await;
    app.manager("ana@example.com", None).await;
    app.manager("bob@example.com", None).await;
    app.tap.fail(1, "SendEmail", "ana%40", Failure::Before);

    app.skip(hours(24));
    app.sweep().await;
    assert_eq!(app.state_of(&webhook).await["status"], "suspended");
    assert_eq!(pluck(&app.mails().await, "to"), json!(["bob@example.com"]));
    assert_eq!(app.metrics()["MailFailed"], 1);

    app.skip(minutes(1));
    app.sweep().await;
    assert_eq!(
        pluck(&app.mails().await, "to"),
        json!(["ana@example.com", "bob@example.com"])
    );
    assert_eq!(
        pluck(&notifications(&app, "ana@example.com").await, "kind"),
        json!(["suspended"])
    );
}

#[tokio::test]
async fn sweeps_side_by_side_send_one_mail() {
    let (app, _) = failing_app(json!({})).await;

    app.skip(hours(24));
    tokio::join!(app.sweep(), app.sweep(), app.sweep());

    assert_eq!(app.mails().await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn reaching_the_count_early_gives_one_warning_and_no_mail() {
    let (app, _) = failing_app(json!({})).await;
    app.manager("ana@example.com", Some("en")).await;

    app.sweep().await;
    app.abandon(1).await;
    app.sweep().await;

    let warnings = notifications(&app, "ana@example.com").await;
    assert_eq!(pluck(&warnings, "kind"), json!(["warning"]));
    assert_contains(
        text(&warnings[0]["text"]),
        "It will be suspended at 2100-01-02 00:00 UTC",
    );
    assert_eq!(app.mails().await, json!([]));

    app.skip(hours(24));
    app.sweep().await;
    assert_eq!(
        pluck(&notifications(&app, "ana@example.com").await, "kind"),
        json!(["suspended", "warning"])
    );
}

#[tokio::test]
async fn a_member_reads_only_their_own_notification() {
    let (app, _) = failing_app(json!({})).await;
    app.manager("ana@example.com", None).await;
    app.manager("bob@example.com", None).await;
    app.sweep().await;
    let id = notifications(&app, "ana@example.com").await[0]["id"].take();

    for not_hers in [
        json!({"notificationId": id, "email": "bob@example.com"}),
        json!({"notificationId": id, "companyId": 43}),
    ] {
        assert_refused(
            &app.try_command("markNotificationRead", not_hers).await,
            "not_found",
            "notificationId",
        );
    }
    app.command("markNotificationRead", json!({"notificationId": id}))
        .await;

    assert_eq!(
        pluck(&notifications(&app, "ana@example.com").await, "read"),
        json!([true])
    );
    assert_eq!(
        pluck(&notifications(&app, "bob@example.com").await, "read"),
        json!([false])
    );
}
