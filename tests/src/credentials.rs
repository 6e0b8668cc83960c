//! A saved header stays with its host, and no refusal, mail or audit entry gives a secret away.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    App, assert_contains, assert_refused, event, hours, pluck, tap::Failure, text, with,
};

async fn webhook_with_headers(app: &App) -> (Value, String) {
    let headers = json!({"Authorization": "Bearer t0ken-t0ken", "X-Tenant": "7"});
    let webhook = app
        .webhook_with(json!({"url": "https://shop.test/hook", "headers": headers}))
        .await;
    let path = format!("/v1/webhooks/{}", text(&webhook["webhookId"]));
    (webhook, path)
}

/// A webhook with 12,812 bytes of headers and a query in its audit entry, as an earlier release
/// stored them.
async fn stored_before_the_limits() -> (App, Value) {
    let app = App::start().await;
    let fixture = include_str!("../fixtures/large-headers.json")
        .replace("http://receiver.test:1", &app.receiver.url(""));
    let tables: Value = fixture.parse().unwrap();
    for (table, items) in tables.as_object().unwrap() {
        for item in items.as_array().unwrap() {
            let put = app.stack.dynamodb.put_item().table_name(table);
            put.set_item(Some(serde_dynamo::to_item(item).unwrap()))
                .send()
                .await
                .unwrap();
        }
    }
    (
        app,
        json!({"webhookId": tables["webhooks"][0]["webhookId"]}),
    )
}

#[tokio::test]
async fn a_key_cannot_take_saved_headers_to_another_host_port_or_scheme() {
    let app = App::start().await;
    let (webhook, path) = webhook_with_headers(&app).await;
    let key = app.with_key(42, false).await;

    for url in [
        "https://other.test/hook",
        "https://a.shop.test/hook",
        "https://shop.test:8443/hook",
        "http://shop.test/hook",
    ] {
        let refused = key
            .send(Method::PATCH, &path, json!({"url": url}))
            .await
            .json();
        assert_refused(&refused, "invalid", "remove it: Authorization, X-Tenant");
    }
    let half = key
        .send(
            Method::PATCH,
            &path,
            json!({"url": "https://other.test/", "headers": {"x-tenant": "7"}}),
        )
        .await;

    assert!(
        text(&half.json()["error"]["message"]).ends_with("remove it: Authorization"),
        "{half:?}"
    );
    assert_eq!(
        app.state_of(&webhook).await["url"],
        "https://shop.test/hook"
    );
}

#[tokio::test]
async fn a_url_moves_within_its_host_or_with_new_headers_or_for_the_operator() {
    let app = App::start().await;
    let (webhook, path) = webhook_with_headers(&app).await;
    let key = app.with_key(42, false).await;

    let same_host = key
        .send(
            Method::PATCH,
            &path,
            json!({"url": "https://SHOP.test:443/v2?a=1"}),
        )
        .await;
    let by_operator = app
        .command(
            "updateWebhook",
            with(webhook, json!({"url": "https://other.test/"})),
        )
        .await;
    let changes = json!({
        "url": app.receiver.url("/"),
        "headers": {"authorization": "Bearer new", "X-Tenant": null},
    });
    key.send(Method::PATCH, &path, changes).await;
    app.send(event("e")).await;

    for kept in [same_host.json(), by_operator] {
        assert_eq!(
            kept["webhook"]["headerNames"],
            json!(["Authorization", "X-Tenant"])
        );
    }
    assert_eq!(app.receiver.last().header("authorization"), "Bearer new");
    assert!(!app.receiver.last().headers.contains_key("x-tenant"));
}

#[tokio::test]
async fn a_header_that_is_saved_during_a_move_stops_the_move() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"url": "https://shop.test/hook"}))
        .await;
    let key = app.with_key(42, false).await;
    let path = format!("/v1/webhooks/{}", text(&webhook["webhookId"]));
    app.tap
        .fail(1, "TransactWriteItems", "other.test", Failure::Stall);

    let (moved, ()) = tokio::join!(
        key.send(Method::PATCH, &path, json!({"url": "https://other.test/"})),
        async {
            app.tap.has_stopped_a_call().await;
            app.command(
                "updateWebhook",
                with(
                    webhook.clone(),
                    json!({"headers": {"Authorization": "Bearer t0ken"}}),
                ),
            )
            .await;
            app.tap.resume();
        }
    );

    assert_refused(&moved.json(), "invalid", "remove it: Authorization");
    assert_eq!(
        app.state_of(&webhook).await["url"],
        "https://shop.test/hook"
    );
}

#[tokio::test]
async fn the_form_asks_for_each_saved_header_when_the_host_changes() {
    let app = App::with(&[("POMBO_LANGUAGE", "en")]).await;
    let (webhook, _) = webhook_with_headers(&app).await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    let path = format!("/webhooks/{}/edit", text(&webhook["webhookId"]));
    let form = |authorization| {
        [
            ("url", "https://other.test/"),
            ("eventType", "DocumentSigned"),
            ("headerName", "Authorization"),
            ("headerValue", authorization),
            ("headerName", "X-Tenant"),
            ("headerValue", ""),
            ("remove", "X-Tenant"),
        ]
    };

    let left_empty = ana.submit(&path, &form("")).await;
    assert_contains(
        &left_empty.text,
        "give each of these again or remove it: Authorization",
    );
    assert_eq!(
        app.state_of(&webhook).await["url"],
        "https://shop.test/hook"
    );

    assert_eq!(ana.submit(&path, &form("Bearer new")).await.status, 303);
    let saved = app.state_of(&webhook).await;
    assert_eq!(
        json!([saved["url"], saved["headerNames"]]),
        json!(["https://other.test/", ["Authorization"]])
    );
}

#[tokio::test]
async fn a_refusal_quotes_nothing_that_may_be_a_secret() {
    let app = App::start().await;
    let hook = json!({"url": "https://shop.test/", "eventType": "DocumentSigned"});
    for (details, shown) in [
        (
            json!({"headers": {"Authorization: Bearer hush": ""}}),
            r#""Authorization"… is not a valid header name"#,
        ),
        (
            json!({"headers": {"X-Key=hush": null}}),
            r#""X-Key"… is not"#,
        ),
        (json!({"headers": {"Token hush": 1}}), r#""Token"… is not"#),
        (
            json!({"headers": {"hush/c2VjcmV0==": "Authorization"}}),
            r#"""… is not"#,
        ),
        (json!({"X-Key: hush": true}), r#"unknown argument "X-Key"…"#),
        (
            json!({"signing": "whsec_hush"}),
            r#"signing: "whsec_"… must be"#,
        ),
        (json!({"signing": "Bearer hush"}), r#"signing: "Bearer "…"#),
        (
            json!({"signing": "https://shop.test/?token=hush"}),
            r#""https://shop.test/"…"#,
        ),
        (
            json!({"signing": "https://ana:hush@shop.test/"}),
            r#""https://"…"#,
        ),
    ] {
        let refused = app
            .try_command("createWebhook", with(hook.clone(), details))
            .await;
        assert_refused(&refused, "invalid", shown);
        assert!(!refused.to_string().contains("hush"), "{refused}");
    }

    let key = app.command("createApiKey", json!({"name": "CI"})).await["key"].take();
    let refused = app.try_command("revokeApiKey", json!({"keyId": key})).await;
    assert_eq!(
        refused["error"]["message"],
        "keyId: is the key itself; give its id, which the list of keys shows"
    );
}

#[tokio::test]
async fn mails_notices_and_the_audit_trail_show_a_url_without_its_query() {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
    let url = app.receiver.url("/hook");
    let webhook = app
        .webhook_with(json!({"url": format!("{url}?token=hush-1")}))
        .await;
    app.command(
        "updateWebhook",
        with(webhook, json!({"url": format!("{url}?token=hush-2")})),
    )
    .await;
    let trail = app.command("listAudit", json!({})).await["items"].take();
    assert!(!app.stored_text().await.contains("hush-1"));
    app.manager("ana@example.com", None).await;
    app.abandon(1).await;
    app.skip(hours(24));
    app.sweep().await;

    let mails = app.mails().await.to_string();
    let notices = app
        .command("listNotifications", json!({"email": "ana@example.com"}))
        .await["items"]
        .take();

    assert_eq!(
        trail[0]["changes"],
        json!({"url": {"from": url, "to": url}})
    );
    assert_eq!(pluck(&notices, "url"), json!([url]));
    assert_contains(&mails, &url);
    assert!(!format!("{trail} {mails} {notices}").contains("hush"));
}

#[tokio::test]
async fn an_audit_entry_that_was_stored_with_a_query_is_shown_without() {
    let (app, _) = stored_before_the_limits().await;

    let trail = app.command("listAudit", json!({})).await;

    assert_eq!(
        trail["items"][0]["changes"]["url"]["to"],
        app.receiver.url("/hook")
    );
}

#[tokio::test]
async fn headers_take_12_kib_in_all_also_over_several_changes() {
    let app = App::start().await;
    let value = "v".repeat(4093);
    let webhook = app
        .webhook_with(json!({"headers": {"X-1": value, "X-2": value, "X-3": value}}))
        .await;

    let refused = app
        .try_command(
            "updateWebhook",
            with(webhook, json!({"headers": {"X": ""}})),
        )
        .await;

    assert_refused(
        &refused,
        "invalid",
        "headers: names and values take at most 12288 bytes in all, and this makes 12289",
    );
}

#[tokio::test]
async fn larger_headers_that_were_stored_before_are_sent_and_can_change_but_not_grow() {
    let (app, webhook) = stored_before_the_limits().await;
    let set = |length| {
        with(
            webhook.clone(),
            json!({"headers": {"X-0": "w".repeat(length)}}),
        )
    };

    app.command("regenerateSecret", webhook.clone()).await;
    app.command("updateWebhook", set(3200)).await;
    app.send(event("e")).await;

    let request = app.receiver.last();
    assert_eq!(
        [request.header("x-0"), request.header("x-3")],
        ["w".repeat(3200), "v".repeat(3200)]
    );
    assert_refused(
        &app.try_command("updateWebhook", set(3201)).await,
        "invalid",
        "at most 12288 bytes",
    );
}
