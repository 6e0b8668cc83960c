//! A shadow run is not an outage: what it holds is seen by the operator alone, and resent only on
//! purpose.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{App, START, assert_refused, event, minutes, pluck, text, with};

/// A webhook with a catch-up, which held two deliveries in a shadow run and has been activated
/// since.
async fn after_a_shadow_run() -> (App, Value) {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"shadow": true, "catchUp": true}))
        .await;
    app.send(event("first")).await;
    app.send(event("second")).await;
    app.skip(minutes(5));
    let state = app.state_of(&webhook).await;
    assert_eq!(
        json!([state["status"], state["shadow"], state["missedSince"]]),
        json!(["paused", true, null])
    );
    let state = app.command("reactivateWebhook", webhook.clone()).await["webhook"].take();
    assert_eq!(
        json!([state["status"], state["shadow"]]),
        json!(["active", false])
    );
    (app, webhook)
}

#[tokio::test]
async fn only_the_operator_sees_its_deliveries_and_no_count_has_them() {
    let (app, _) = after_a_shadow_run().await;
    let held = app.deliveries(json!({"status": "held"})).await;
    assert_eq!(pluck(&held, "shadow"), json!([true, true]));
    let key = app.with_key(42, false).await;
    let one = format!("/v1/deliveries/{}", text(&held[0]["id"]));

    for list in [
        "/v1/deliveries",
        "/v1/deliveries?status=error",
        "/v1/deliveries?eventId=first",
    ] {
        assert_eq!(key.get(list).await.json()["items"], json!([]), "{list}");
    }
    assert_eq!(key.get(&one).await.status, 404);
    assert_eq!(
        pluck(
            &key.get("/v1/events/first/trace").await.json()["webhooks"],
            "reason"
        ),
        json!(["shadow_run"])
    );
    assert_eq!(
        key.send(Method::POST, &format!("{one}/resend"), json!({}))
            .await
            .status,
        404
    );
    assert_eq!(
        pluck(
            &app.command("getStats", json!({"from": START})).await["items"],
            "failed"
        ),
        json!([0])
    );
    assert_eq!(
        app.command("listMissed", json!({"companyId": null})).await["items"],
        json!([])
    );
}

#[tokio::test]
async fn no_recovery_sends_its_deliveries_but_a_resend_all_that_asks_for_them() {
    let (app, webhook) = after_a_shadow_run().await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.send(event("really-missed")).await;

    app.command(
        "reactivateWebhook",
        with(webhook.clone(), json!({"resendMissed": true})),
    )
    .await;
    app.follow_up().await;
    app.command("resendMany", json!({"from": START, "status": "error"}))
        .await;
    app.command("resendAll", json!({"from": START})).await;
    app.signed_in(42, "ana@example.com", true)
        .await
        .submit("/resend", &[])
        .await;
    app.follow_up().await;
    assert_eq!(app.receiver.count(), 1);

    app.command("pauseWebhook", webhook.clone()).await;
    app.send(event("not-of-the-shadow-run")).await;
    app.command(
        "reactivateWebhook",
        with(webhook, json!({"resendMissed": false})),
    )
    .await;
    app.command("resendAll", json!({"from": START, "shadow": true}))
        .await;
    app.advance(minutes(1)).await;
    assert_eq!(app.receiver.count(), 3);
    assert_eq!(
        pluck(&app.deliveries(json!({"status": "held"})).await, "eventId"),
        json!(["not-of-the-shadow-run"])
    );
}

#[tokio::test]
async fn a_company_cannot_start_one() {
    let app = App::start().await;
    let webhook = json!({"url": app.receiver.url("/hook"), "eventTypes": ["a.b"], "shadow": true});

    let refusal = app
        .with_key(42, false)
        .await
        .send(Method::POST, "/v1/webhooks", webhook.clone())
        .await;

    assert_refused(&refusal.json(), "forbidden", "shadow");
    assert_refused(
        &app.try_command("createWebhook", with(webhook, json!({"paused": false})))
            .await,
        "invalid",
        "shadow",
    );
}

#[tokio::test]
async fn only_the_operator_ends_one_and_may_leave_the_webhook_paused() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"shadow": true})).await;
    let reactivate = format!("/v1/webhooks/{}/reactivate", text(&webhook["webhookId"]));
    let key = app.with_key(42, false).await;
    app.send(event("in-shadow")).await;
    assert_refused(
        &key.send(Method::POST, &reactivate, json!({})).await.json(),
        "conflict",
        "being moved here",
    );

    app.command("setShadow", with(webhook.clone(), json!({"shadow": false})))
        .await;
    app.send(event("after")).await;

    assert_eq!(
        pluck(&app.deliveries(json!({"missed": true})).await, "eventId"),
        json!(["after"])
    );
    assert_eq!(
        key.send(Method::POST, &reactivate, json!({})).await.status,
        200
    );
    assert_refused(
        &app.try_command("setShadow", with(webhook, json!({"shadow": true})))
            .await,
        "conflict",
        "not paused",
    );
}
