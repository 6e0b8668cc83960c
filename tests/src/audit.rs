//! The audit trail.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    App, START, assert_contains, assert_refused, browser::Browser, hours, minutes, pluck,
    tap::Failure, text, with,
};

async fn trail(app: &App) -> Value {
    app.all_pages("listAudit", json!({"limit": 3})).await
}

#[tokio::test]
async fn each_change_names_its_actor_and_no_secret() {
    let app = App::start().await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    let key = app.with_key(42, false).await;
    let webhook = app
        .webhook_with(json!({"secret": "first-secret", "headers": {"X-Token": "first-value"}}))
        .await;
    let path = format!("/webhooks/{}", text(&webhook["webhookId"]));

    let changes = json!({"name": "CRM", "headers": {"X-Token": "second-value"}});
    key.send(Method::PATCH, &format!("/v1{path}"), changes)
        .await;
    key.send(
        Method::POST,
        &format!("/v1{path}/secret"),
        json!({"secret": "second-secret"}),
    )
    .await;
    ana.submit("/resend", &[]).await;
    ana.submit(&format!("{path}/pause"), &[]).await;
    ana.submit("/api-keys", &[("name", "Ana's")]).await;
    app.command(
        "putMember",
        json!({"email": "ana@example.com", "manageIntegrations": true}),
    )
    .await;
    app.command("removeMember", json!({"email": "ana@example.com"}))
        .await;

    let trail = trail(&app).await;
    let told = trail
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .map(|it| format!("{} {}", text(&it["actor"]["type"]), text(&it["action"])));
    assert_eq!(
        told.collect::<Vec<_>>(),
        [
            "operator putMember",
            "operator createApiKey",
            "operator createWebhook",
            "key updateWebhook",
            "key regenerateSecret",
            "member resendMany",
            "member pauseWebhook",
            "member createApiKey",
            "operator removeMember"
        ]
    );
    let masked = json!({"from": "[redacted]", "to": "[redacted]"});
    assert_eq!(
        trail[5]["changes"],
        json!({"name": {"from": null, "to": "CRM"}, "headerValues": masked})
    );
    assert_eq!(
        (&trail[4]["changes"], &trail[4]["target"]),
        (&json!({"secret": masked}), &webhook["webhookId"])
    );
    let stored = app.stored_text().await;
    assert!(!stored.contains("-secret") && !stored.contains("-value"));
    let makers = pluck(
        &app.command("listApiKeys", json!({})).await["items"],
        "createdBy",
    )
    .to_string();
    assert_contains(&makers, r#"{"type":"member","email":"ana@example.com"}"#);
    assert_eq!(
        app.with_key(43, true).await.get("/v1/audit").await.json()["items"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn an_entry_is_stored_with_its_change_or_not_at_all() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"uid": "one"})).await;
    let pause = with(webhook.clone(), json!({"command": "pauseWebhook"}));

    let twin = json!({"url": app.receiver.url("/"), "eventType": "a.b", "uid": "one"});
    assert_refused(
        &app.try_command("createWebhook", twin).await,
        "conflict",
        "uid",
    );
    for (failure, status, entries) in [
        (Failure::Before, "active", 1),
        (Failure::After, "paused", 2),
    ] {
        app.tap.fail(1, "TransactWriteItems", "audit#", failure);
        assert!(
            pombo_admin::handle(&app.stack.services, pause.clone())
                .await
                .is_err()
        );

        assert_eq!(app.state_of(&webhook).await["status"], status);
        assert_eq!(trail(&app).await.as_array().unwrap().len(), entries);
    }
}

#[tokio::test]
async fn an_entry_lasts_a_year_or_until_its_company_is_erased() {
    let app = App::start().await;
    app.manager("old@example.com", None).await;
    app.skip(hours(365 * 24));
    app.manager("new@example.com", None).await;
    assert_eq!(
        pluck(&trail(&app).await, "target"),
        json!(["new@example.com", "old@example.com"])
    );

    app.skip(hours(24));
    assert_eq!(
        pluck(&trail(&app).await, "target"),
        json!(["new@example.com"])
    );

    app.command("eraseCompany", json!({})).await;
    app.advance(minutes(2)).await;
    assert!(!app.stored_text().await.contains("example.com"));
}

#[tokio::test]
async fn jobs_are_listed_newest_first_and_each_to_its_owner() {
    let app = App::start().await;
    let mut own = Vec::new();
    for pace in 1..=5 {
        let mut reply = app
            .command("resendMany", json!({"from": START, "perSecond": pace}))
            .await;
        own.insert(0, reply["job"]["id"].take());
    }
    let nobody = json!({"companyId": null});
    let over_all = app
        .command("resendAll", with(nobody.clone(), json!({"from": START})))
        .await["job"]["id"]
        .take();

    assert_eq!(
        pluck(&app.all_pages("listJobs", json!({"limit": 2})).await, "id"),
        json!(own)
    );
    assert_eq!(
        pluck(&app.all_pages("listJobs", nobody.clone()).await, "id"),
        json!([over_all])
    );
    assert_eq!(
        pluck(&app.all_pages("listAudit", nobody).await, "target"),
        json!([over_all])
    );
}

/// The runbook's procedure for a leaked session.
#[tokio::test]
async fn every_key_that_descends_from_a_leaked_session_can_be_found_even_through_a_revoked_one() {
    let app = App::start().await;
    let page = app
        .signed_in(42, "ana@example.com", true)
        .await
        .submit("/api-keys", &[("name", "child")])
        .await;
    let bearer = format!("Bearer {}", page.between(r#"<code id="secret">"#, "<"));
    let child = Browser {
        headers: vec![("authorization", bearer)],
        ..app.stranger()
    };
    let grandchild = child
        .send(Method::POST, "/v1/api-keys", json!({"name": "grandchild"}))
        .await
        .json();
    let child_id = text(&grandchild["apiKey"]["createdBy"]["id"]);
    child
        .request(
            Method::DELETE,
            &format!("/v1/api-keys/{child_id}"),
            String::new(),
        )
        .await;

    let trail = trail(&app).await;

    assert_eq!(
        [&trail[1]["target"], &trail[1]["actor"]["id"]],
        [text(&grandchild["apiKey"]["id"]), child_id]
    );
    assert_eq!(
        [&trail[2]["target"], &trail[2]["actor"]["email"]],
        [child_id, "ana@example.com"]
    );
}

#[tokio::test]
async fn a_command_that_changes_nothing_leaves_no_entry() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"name": "CRM", "paused": true, "headers": {"X-Token": "value"}}))
        .await;

    for same in [
        json!({}),
        json!({"name": "CRM"}),
        json!({"url": app.receiver.url("/hook")}),
        json!({"headers": {}}),
    ] {
        app.command("updateWebhook", with(webhook.clone(), same))
            .await;
    }
    app.command("pauseWebhook", webhook).await;

    assert_eq!(
        pluck(&trail(&app).await, "action"),
        json!(["createWebhook"])
    );
}
