//! Missed deliveries stay in sight until they get through or are dismissed.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    App, START, assert_contains, assert_refused, event, hours, minutes, pluck, seconds,
    tap::Failure, text, with,
};

const NO_RETRIES: [(&str, &str); 1] = [("POMBO_RETRY_SCHEDULE", "none")];

/// With no retries, abandons one delivery for each id, a minute apart.
async fn miss(app: &App, ids: &[&str]) {
    app.receiver.answer(500);
    for id in ids {
        app.send(event(id)).await;
        app.skip(minutes(1));
    }
    app.receiver.answer(200);
}

async fn created_at(app: &App, event_id: &str) -> Value {
    app.delivery(event_id).await["createdAt"].take()
}

#[tokio::test]
async fn it_outlasts_the_streak_and_moves_on_with_each_resend_and_erasure() {
    let app = App::with(&NO_RETRIES).await;
    let webhook = app.webhook().await;
    assert_eq!(app.missed_since(&webhook).await, Value::Null);
    miss(&app, &["first", "second", "third"]).await;

    app.send(event("succeeds")).await;
    assert_eq!(app.state_of(&webhook).await["streak"], Value::Null);
    assert_eq!(app.missed_since(&webhook).await, START);

    app.resend("first").await;
    assert_eq!(
        app.missed_since(&webhook).await,
        created_at(&app, "second").await
    );
    app.command("eraseEvent", json!({"eventId": "second"}))
        .await;
    app.run().await;
    assert_eq!(
        app.missed_since(&webhook).await,
        created_at(&app, "third").await
    );
    app.resend("third").await;
    assert_eq!(app.missed_since(&webhook).await, Value::Null);
}

#[tokio::test]
async fn a_failed_resend_leaves_it_missed_and_a_failed_test_is_not_missed() {
    let app = App::with(&NO_RETRIES).await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.command("sendTest", webhook.clone()).await;
    app.advance(minutes(1)).await;
    assert_eq!(app.missed_since(&webhook).await, Value::Null);

    app.send(event("e")).await;
    app.resend("e").await;

    assert_eq!(
        app.missed_since(&webhook).await,
        created_at(&app, "e").await
    );
}

#[tokio::test]
async fn a_dismissal_takes_in_what_is_missed_now_and_not_an_older_event_that_is_abandoned_later() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "1h")]).await;
    let webhook = app.webhook().await;
    miss(&app, &["still-retrying"]).await;
    app.command("pauseWebhook", webhook.clone()).await;
    app.send(event("held")).await;
    app.command("reactivateWebhook", webhook.clone()).await;

    let reply = app.command("dismissMissed", webhook.clone()).await;
    app.command("dismissMissed", webhook.clone()).await;
    assert_eq!(reply["webhook"]["missedSince"], Value::Null);
    assert_eq!(app.missed_since(&webhook).await, Value::Null);

    app.receiver.answer(500);
    app.advance(hours(1)).await;
    assert_eq!(app.missed_since(&webhook).await, START);
    assert_eq!(
        pluck(&app.deliveries(json!({"missed": true})).await, "eventId"),
        json!(["still-retrying"])
    );
    assert_eq!(app.delivery("held").await["status"], "held");
    let actions = pluck(&app.all_pages("listAudit", json!({})).await, "action");
    assert_eq!(
        actions,
        json!([
            "dismissMissed",
            "reactivateWebhook",
            "pauseWebhook",
            "createWebhook"
        ])
    );
}

#[tokio::test]
async fn a_search_that_comes_between_the_bookmark_and_the_record_hides_nothing() {
    let app = App::with(&NO_RETRIES).await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.publish(event("e")).await;
    app.run_batch("events").await;
    app.tap
        .fail(1, "TransactWriteItems", "abandoned", Failure::Stall);

    let search = async {
        app.tap.has_stopped_a_call().await;
        assert_eq!(app.missed_since(&webhook).await, Value::Null);
        app.tap.resume();
    };
    tokio::join!(app.run_batch("deliveries"), search);

    for _ in 0..3 {
        app.skip(minutes(5));
        assert_eq!(app.missed_since(&webhook).await, START);
    }
}

#[tokio::test]
async fn it_ends_when_the_delivery_expires() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none"), ("POMBO_RETENTION", "2d")]).await;
    let webhook = app.webhook().await;
    miss(&app, &["old"]).await;
    app.skip(hours(24));
    miss(&app, &["new"]).await;

    app.skip(hours(24));
    assert_eq!(
        app.missed_since(&webhook).await,
        created_at(&app, "new").await
    );
    app.skip(hours(24));
    assert_eq!(app.missed_since(&webhook).await, Value::Null);
}

#[tokio::test]
async fn the_operator_pages_through_the_webhooks_of_all_companies_that_have_missed_something() {
    let app = App::start().await;
    let mut webhooks = Vec::new();
    for company in 50..56 {
        webhooks.push(
            app.webhook_with(json!({"companyId": company, "paused": true}))
                .await,
        );
    }
    for company in 50..55 {
        app.send(with(event("e"), json!({"companyId": company})))
            .await;
    }
    app.command("dismissMissed", webhooks[3].clone()).await;
    app.command("deleteWebhook", webhooks[4].clone()).await;

    let listed = app
        .all_pages("listMissed", json!({"companyId": null, "limit": 2}))
        .await;

    let mut companies: Vec<_> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|it| text(&it["companyId"]))
        .collect();
    companies.sort_unstable();
    assert_eq!(companies, ["50", "51", "52"]);
    assert_eq!(pluck(&listed, "missedSince"), json!([START, START, START]));
    let of_one = app
        .all_pages("listMissed", json!({"companyId": 51, "limit": 1}))
        .await;
    assert_eq!(pluck(&of_one, "companyId"), json!(["51"]));
}

#[tokio::test]
async fn the_panel_shows_it_until_a_manager_resends_and_its_resend_takes_in_what_is_retrying() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "10h"), ("POMBO_LANGUAGE", "en")]).await;
    let webhook = app.webhook().await;
    let id = text(&webhook["webhookId"]);
    miss(&app, &["abandoned"]).await;
    app.receiver.answer(500);
    app.advance(hours(10)).await;
    miss(&app, &["retrying"]).await;
    let manager = app.signed_in(42, "ana@example.com", true).await;
    let reader = app.signed_in(42, "bob@example.com", false).await;
    let resend = format!("/resend?webhookId={id}");

    for page in ["/webhooks".to_owned(), format!("/webhooks/{id}")] {
        assert_contains(&manager.get(&page).await.text, &resend);
        assert_contains(
            &reader.get(&page).await.text,
            "Deliveries have been missed since",
        );
    }
    assert_eq!(
        reader
            .submit(&format!("/webhooks/{id}/dismiss-missed"), &[])
            .await
            .status,
        403
    );
    assert_eq!(
        manager
            .get(&resend)
            .await
            .between("not got through: <strong>", "<"),
        "2"
    );
    manager.submit(&resend, &[]).await;
    app.advance(seconds(10)).await;

    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "status"),
        json!(["delivered", "delivered"])
    );
    assert!(
        !manager
            .get("/webhooks")
            .await
            .text
            .contains("have been missed")
    );
}

#[tokio::test]
async fn a_key_dismisses_only_its_own_companys() {
    let app = App::with(&NO_RETRIES).await;
    let webhook = app.webhook().await;
    miss(&app, &["e"]).await;
    let path = format!(
        "/v1/webhooks/{}/dismiss-missed",
        text(&webhook["webhookId"])
    );

    let foreign = app
        .with_key(43, false)
        .await
        .send(Method::POST, &path, json!({}))
        .await;
    assert_refused(&foreign.json(), "not_found", "webhookId");
    assert_eq!(app.missed_since(&webhook).await, START);

    let own = app.with_key(42, false).await;
    assert_eq!(
        pluck(
            &own.get("/v1/deliveries?missed=true").await.json()["items"],
            "eventId"
        ),
        json!(["e"])
    );
    assert_eq!(own.send(Method::POST, &path, json!({})).await.status, 200);
    assert_eq!(app.missed_since(&webhook).await, Value::Null);
}

#[tokio::test]
async fn the_panel_dismisses_no_more_than_it_showed_and_then_lists_none_of_those_as_missed() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none"), ("POMBO_LANGUAGE", "en")]).await;
    let webhook = app.webhook().await;
    let manager = app.signed_in(42, "ana@example.com", true).await;
    let page = format!("/webhooks/{}/dismiss-missed", text(&webhook["webhookId"]));
    let shown_count = async || {
        manager
            .get(&page)
            .await
            .between("dismiss-missed?seen=", "\"")
            .to_owned()
    };
    miss(&app, &["seen"]).await;
    let seen = shown_count().await;
    miss(&app, &["unseen"]).await;

    let answer = manager.submit(&format!("{page}?seen={seen}"), &[]).await;
    assert_contains(answer.header("location"), "more=1");
    assert_eq!(app.missed_since(&webhook).await, START);

    manager
        .submit(&format!("{page}?seen={}", shown_count().await), &[])
        .await;
    app.skip(seconds(1));
    miss(&app, &["later"]).await;
    let listed = manager.get("/logs?missed=true").await.text;
    assert_eq!(
        listed.matches("/logs/dlv_").count(),
        manager
            .get("/logs?eventId=later")
            .await
            .text
            .matches("/logs/dlv_")
            .count()
    );
    assert_contains(&listed, text(&app.delivery("later").await["id"]));
}
