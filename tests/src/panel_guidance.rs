//! The panel tells the truth about a webhook's state, and no page is a dead end.

use serde_json::{Value, json};

use crate::support::{App, assert_contains, browser::Browser, event, hours, seconds, text, with};

async fn ana_with_a_failing_webhook() -> (App, Browser, Value) {
    let app = App::with(&[
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_LANGUAGE", "en"),
    ])
    .await;
    let webhook = app.webhook_with(json!({"name": "CRM"})).await;
    app.abandon(2).await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    app.sweep().await;
    (app, ana, webhook)
}

#[tokio::test]
async fn badges_and_notices_follow_a_webhook_through_its_outage() {
    let (app, ana, webhook) = ana_with_a_failing_webhook().await;
    assert_contains(
        &ana.get("/webhooks").await.text,
        r#"badge bad">Near suspension"#,
    );
    app.skip(hours(24));
    app.sweep().await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    assert_contains(&ana.get("/notifications").await.text, ">Reactivate<");

    app.command("reactivateWebhook", webhook.clone()).await;
    let notices = ana.get("/notifications").await.text;
    assert!(notices.contains("Since reactivated") && notices.contains("Resolved"));
    assert!(!notices.contains(">Reactivate<") && !notices.contains("will be suspended"));
    app.command("pauseWebhook", webhook).await;
    assert_contains(
        &ana.get("/webhooks").await.text,
        "/logs?status=held&amp;webhookId=",
    );
}

#[tokio::test]
async fn every_way_to_resend_to_a_stopped_webhook_says_why_and_leads_to_reactivation() {
    let (app, ana, webhook) = ana_with_a_failing_webhook().await;
    let id = text(&webhook["webhookId"]);
    let delivery = app.deliveries(json!({})).await[0]["id"].take();
    app.command("pauseWebhook", webhook.clone()).await;

    for form in [
        format!("/logs/{}/resend", text(&delivery)),
        format!("/resend?webhookId={id}"),
        "/resend".to_owned(),
    ] {
        let next = ana.submit(&form, &[]).await;
        app.advance(seconds(5)).await;

        let page = ana.get(next.header("location")).await.text;
        assert!(
            page.contains("is paused, so nothing") && page.contains(&format!("{id}/reactivate")),
            "{form}: {page}"
        );
        assert!(
            !page.contains("Resend finished") && !page.contains(">Resend all<"),
            "{form}"
        );
    }
}

#[tokio::test]
async fn a_form_shows_every_error_at_its_field() {
    let (app, ana, webhook) = ana_with_a_failing_webhook().await;
    let typed = [
        ("url", "nope"),
        ("otherType", "a*b"),
        ("filter", "{"),
        ("perSecond", "0"),
        ("maxInFlight", "x"),
        ("headerName", "Host"),
    ];

    for form in [
        "/webhooks/new".to_owned(),
        format!("/webhooks/{}/edit", text(&webhook["webhookId"])),
    ] {
        let page = ana.submit(&form, &typed).await;
        for field in [
            "url",
            "eventTypes",
            "filter",
            "perSecond",
            "maxInFlight",
            "headers",
        ] {
            assert_contains(&page.text, &format!(r#" id="{field}-error">"#));
        }
    }
    assert_eq!(app.state_of(&webhook).await["name"], "CRM");
}

#[tokio::test]
async fn webhooks_can_be_searched_and_a_log_row_says_whose_it_is() {
    let (app, ana, _) = ana_with_a_failing_webhook().await;
    app.webhook_with(json!({"name": "Ledger", "eventType": "invoice.*"}))
        .await;
    app.send(with(event("e"), json!({"externalId": "INV-77"})))
        .await;

    let found = ana.get("/webhooks?q=+INVOICE").await.text;
    assert!(found.contains("Ledger") && !found.contains("CRM"));
    let log = ana.get("/logs?eventId=e").await;
    assert!(
        ["CRM", "INV-77", ">Resend<"]
            .iter()
            .all(|part| log.between("rows log", "</li>").contains(part))
    );
}

#[tokio::test]
async fn a_path_joined_to_a_base_that_ends_in_a_slash_works() {
    let app = App::start().await;
    let id = text(&app.webhook().await["webhookId"]).to_owned();

    let answer = app
        .with_key(42, true)
        .await
        .get(&format!("//v1/webhooks/{id}"))
        .await;

    assert_eq!(answer.json()["webhook"]["id"], id);
}
