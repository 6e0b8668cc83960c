//! Creating, changing, pausing and deleting webhooks.

use serde_json::{Map, Value, json};

use crate::support::{App, SCHEDULE, START, assert_refused, event, pluck, seconds, with};

fn numbered_headers(count: usize) -> Value {
    (0..count)
        .map(|number| (format!("X-{number}"), json!("value")))
        .collect::<Map<_, _>>()
        .into()
}

#[tokio::test]
async fn a_new_webhook_is_active_and_has_no_streak() {
    let app = App::start().await;
    let details = json!({
        "url": "  HTTP://127.0.0.1:1/hook?a=1 \n",
        "eventType": "formfilled",
        "name": " CRM ",
    });

    let webhook = app.create(details).await["webhook"].take();

    let expected = json!({
        "id": webhook["id"],
        "companyId": "42",
        "name": "CRM",
        "url": "http://127.0.0.1:1/hook?a=1",
        "eventType": "FormFilled",
        "signing": "forsign",
        "status": "active",
        "headerNames": [],
        "streak": null,
        "suspendsAt": null,
        "suspendedAt": null,
        "createdAt": "2100-01-01T00:00:00.000Z",
        "eventTypes": ["FormFilled"],
        "filter": null,
        "uid": null,
        "perSecond": null,
        "maxInFlight": null,
        "catchUp": false,
        "ordered": false,
        "latestOnly": false,
        "slow": false,
        "publicKey": null,
        "previousSecretExpiresAt": null,
        "missedSince": null,
        "shadow": false,
        "destination": null,
        "oauth": null,
        "clientCertificate": null,
        "trustedAuthority": null,
        "retrySchedule": null,
        "channels": [],
        "metadata": {},
        "svixId": null,
        "updatedAt": START,
    });
    assert_eq!(webhook, expected);
    assert_eq!(
        app.state_of(&json!({"webhookId": webhook["id"]})).await,
        expected
    );
}

#[tokio::test]
async fn bad_details_are_refused_by_name() {
    let app = App::with(&[
        ("POMBO_ALLOW_HTTP", "false"),
        ("POMBO_ALLOW_NETWORKS", "none"),
    ])
    .await;
    for (details, cause) in [
        (json!({"url": null}), "url: is required"),
        (
            json!({"url": "receiver.test/hook"}),
            "url: is not a full URL",
        ),
        (
            json!({"url": "http://receiver.test/"}),
            "url: must start with https://",
        ),
        (
            json!({"url": "https://ana:pw@receiver.test/"}),
            "Authorization header",
        ),
        (json!({"url": "https://127.0.0.1/"}), "url: must be public"),
        (
            json!({"eventType": "DocumentRedy"}),
            "eventType: \"DocumentRedy\" is neither",
        ),
        (json!({"eventType": ["FormFilled"]}), "eventType: "),
        (
            json!({"signing": "md5"}),
            "signing: \"md5\" must be one of forsign, xsign, standard",
        ),
        (json!({"name": "two\nlines"}), "name: must be one line"),
        (
            json!({"headers": {"CONTENT-length": "1"}}),
            "headers: CONTENT-length belongs to the sender or to HTTP",
        ),
        (
            json!({"headers": {"x-forsign-signature": "1"}}),
            "belongs to the sender",
        ),
        (
            json!({"headers": {"Bad Name": "1"}}),
            "headers: \"Bad\"… is not a valid header name",
        ),
        (
            json!({"headers": {"X-A": "a\r\nX-B: b"}}),
            "headers: the value of X-A must be one line",
        ),
        (
            json!({"headers": {"X-A": "1", "x-a": "2"}}),
            "headers: \"x-a\" is given twice",
        ),
        (json!({"headers": {"X-A": 1}}), "headers.X-A: "),
        (
            json!({"headers": numbered_headers(21)}),
            "headers: a webhook has at most 20",
        ),
        (json!({"colour": "red"}), "colour"),
    ] {
        let good = json!({"url": "https://receiver.test/", "eventType": "DocumentSigned"});
        assert_refused(
            &app.try_command("createWebhook", with(good, details)).await,
            "invalid",
            cause,
        );
    }
    assert_eq!(
        app.command("listWebhooks", json!({})).await,
        json!({"items": [], "cursor": null})
    );
}

#[tokio::test]
async fn an_update_merges_headers() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"headers": {"X-Kept": "kept", "X-Changed": "old", "X-Gone": "gone"}}))
        .await;

    let changes = json!({"headers": {"x-changed": "new", "X-GONE": null, "X-Added": "added"}});
    let updated = app
        .command("updateWebhook", with(webhook.clone(), changes))
        .await;
    app.send(event("e")).await;

    assert_eq!(
        updated["webhook"]["headerNames"],
        json!(["X-Kept", "x-changed", "X-Added"])
    );
    assert_eq!(
        ["x-kept", "x-changed", "x-added"].map(|name| app.receiver.last().header(name).to_owned()),
        ["kept", "new", "added"]
    );
    let too_many = app
        .try_command(
            "updateWebhook",
            with(webhook, json!({"headers": numbered_headers(18)})),
        )
        .await;
    assert_refused(&too_many, "invalid", "this makes 21");
}

#[tokio::test]
async fn a_company_has_at_most_200_webhooks_and_one_event_reaches_them_all() {
    let app = App::start().await;
    let mut webhooks = Vec::new();
    for _ in 0..200 {
        webhooks.push(app.webhook().await);
        app.skip(seconds(1));
    }

    let one_more = app
        .try_command(
            "createWebhook",
            json!({"url": app.receiver.url("/"), "eventType": "a.b"}),
        )
        .await;
    assert_refused(&one_more, "limit", "at most 200");
    assert_eq!(
        pluck(&app.all_pages("listWebhooks", json!({})).await, "id"),
        pluck(&json!(webhooks), "webhookId")
    );
    app.send(event("e")).await;
    assert_eq!(app.receiver.count(), 200);

    app.command("deleteWebhook", webhooks[0].clone()).await;
    app.webhook().await;
}

#[tokio::test]
async fn a_paused_webhook_holds_new_events_and_waiting_retries() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.receiver.answer(500);
    app.send(event("waiting")).await;

    assert_eq!(
        app.command("pauseWebhook", webhook.clone()).await["webhook"]["status"],
        "paused"
    );
    app.publish(event("new")).await;
    app.advance(SCHEDULE).await;
    assert_eq!(
        app.command("reactivateWebhook", webhook).await["webhook"]["status"],
        "active"
    );
    app.advance(SCHEDULE).await;

    assert_eq!(app.receiver.count(), 1);
    let deliveries = app.deliveries(json!({})).await;
    assert_eq!(pluck(&deliveries, "status"), json!(["held", "held"]));
    assert_eq!(pluck(&deliveries, "nextAttemptAt"), json!([null, null]));
}

#[tokio::test]
async fn deleting_a_webhook_cancels_what_is_unfinished_and_keeps_its_log() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.send(event("done")).await;
    app.skip(seconds(1));
    app.receiver.answer(500);
    app.send(event("waiting")).await;

    app.command("deleteWebhook", webhook.clone()).await;
    assert_eq!(app.delivery("waiting").await["status"], "cancelled");
    app.publish(event("later")).await;
    app.advance(SCHEDULE).await;

    assert_eq!(app.receiver.count(), 2);
    assert_eq!(
        pluck(&app.deliveries(webhook.clone()).await, "status"),
        json!(["cancelled", "delivered"])
    );
    assert_eq!(
        app.command("listWebhooks", json!({})).await["items"],
        json!([])
    );
    assert_refused(
        &app.try_command("getWebhook", webhook).await,
        "not_found",
        "webhookId",
    );
}
