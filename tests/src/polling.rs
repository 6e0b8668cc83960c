//! Webhooks whose receivers fetch their deliveries. The simulation has them among faults.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    App, START, assert_contains, assert_refused, event_of, hours, invoice, minutes, pluck, seconds,
    tap::Failure, text, with,
};

async fn polled_webhook(app: &App) -> Value {
    let details = json!({"url": null, "destination": {"type": "poll"}, "eventTypes": ["*"]});
    app.webhook_with(with(details, json!({"secret": "try-me"})))
        .await
}

async fn poll(app: &App, webhook: &Value, arguments: Value) -> Value {
    app.command("pollWebhook", with(webhook.clone(), arguments))
        .await
}

fn event_ids(page: &Value) -> Value {
    let id = |item: &Value| text(&item["body"]).parse::<Value>().unwrap()["id"].take();
    page["items"].as_array().unwrap().iter().map(id).collect()
}

#[tokio::test]
async fn a_page_comes_again_until_its_cursor_confirms_exactly_that_page() {
    let app = App::start().await;
    let webhook = polled_webhook(&app).await;
    app.send_in_order(["a", "b", "c"].map(|id| invoice(id, "usd")))
        .await;
    let two = json!({"limit": 2});

    let first = poll(&app, &webhook, two.clone()).await;
    assert_eq!(poll(&app, &webhook, two).await, first);
    assert_eq!(app.delivery("a").await["waitingForTurn"], true);
    let confirming = json!({"cursor": first["cursor"]});
    let second = poll(&app, &webhook, confirming.clone()).await;
    let after_a_lost_reply = poll(&app, &webhook, confirming).await;

    assert_eq!(
        [event_ids(&first), event_ids(&second)],
        [json!(["a", "b"]), json!(["c"])]
    );
    assert_eq!(after_a_lost_reply, second);
    let log = app.deliveries(json!({})).await;
    assert_eq!(
        pluck(&log, "status"),
        json!(["pending", "delivered", "delivered"])
    );
    assert_eq!(pluck(&log[1]["attempts"], "url"), json!(["poll"]));
    assert_eq!(
        poll(&app, &webhook, json!({"cursor": second["cursor"]})).await,
        json!({"items": [], "cursor": null})
    );
}

#[tokio::test]
async fn an_item_is_signed_as_a_post_would_be() {
    let app = App::start().await;
    let webhook = polled_webhook(&app).await;
    app.webhook_with(json!({"eventTypes": ["*"], "secret": "try-me"}))
        .await;
    app.send(invoice("a", "usd")).await;

    let item = poll(&app, &webhook, json!({})).await["items"][0].take();

    let post = app.receiver.last();
    assert_eq!(item["body"], post.body);
    assert_eq!(item["headers"]["Webhook-Id"], item["id"]);
    for name in ["X-Sign-Signature", "X-Sign-Timestamp", "Content-Type"] {
        assert_eq!(item["headers"][name], post.header(name));
    }
}

#[tokio::test]
async fn a_delivery_that_is_written_late_is_not_passed_over() {
    let app = App::start().await;
    let webhook = polled_webhook(&app).await;
    app.tap.fail(1, "PutItem", "deliveries", Failure::Before);
    app.send_in_order([invoice("late", "usd"), invoice("next", "usd")])
        .await;
    let first = poll(&app, &webhook, json!({})).await;

    app.advance(minutes(1)).await;
    let second = poll(&app, &webhook, json!({"cursor": first["cursor"]})).await;

    assert_eq!(
        [event_ids(&first), event_ids(&second)],
        [json!(["next"]), json!(["late"])]
    );
}

#[tokio::test]
async fn a_delivery_takes_5_write_units_and_an_empty_poll_none() {
    let app = App::start().await;
    let webhook = polled_webhook(&app).await;
    let write_units = || -> f64 {
        let mut calls = app.tap.take_calls();
        calls.retain(|call| !["GetItem", "Query"].contains(&call.operation.as_str()));
        assert!(
            calls
                .iter()
                .all(|call| call.operation != "TransactWriteItems")
        );
        calls.iter().map(|call| call.capacity_units).sum()
    };
    let deliver = async |id| {
        app.send_in_order([event_of(id, "a.b", json!({}))]).await;
        let page = poll(&app, &webhook, json!({})).await;
        poll(&app, &webhook, json!({"cursor": page["cursor"]})).await;
    };
    // The first one also opens the line, which then stays open for half of the retention.
    deliver("first").await;
    app.tap.take_calls();

    deliver("second").await;
    assert_eq!(write_units(), 5.0);

    poll(&app, &webhook, json!({})).await;
    assert_eq!(write_units(), 0.0);
}

#[tokio::test]
async fn what_is_not_fetched_in_half_the_retention_is_missed_and_the_managers_hear() {
    let app = App::with(&[("POMBO_RETENTION", "4h")]).await;
    let webhook = polled_webhook(&app).await;
    app.manager("ana@example.com", Some("en")).await;
    app.send(invoice("old", "usd")).await;
    app.skip(hours(1));
    app.send(invoice("new", "usd")).await;

    app.skip(minutes(59));
    app.sweep().await;
    assert!(app.queued().await.is_empty());
    app.skip(minutes(2));
    app.follow_up().await;
    app.follow_up().await;

    assert_eq!(app.delivery("old").await["reason"], "waited_too_long");
    assert_eq!(app.missed_since(&webhook).await, START);
    assert_eq!(app.state_of(&webhook).await["streak"], Value::Null);
    assert_eq!(app.mails().await.as_array().unwrap().len(), 1);
    assert_eq!(
        event_ids(&poll(&app, &webhook, json!({})).await),
        json!(["new"])
    );

    app.skip(hours(1));
    app.resend("old").await;
    app.follow_up().await;
    assert_eq!(app.delivery("new").await["status"], "abandoned");
    assert_eq!(
        event_ids(&poll(&app, &webhook, json!({})).await),
        json!(["old"])
    );
}

#[tokio::test]
async fn a_back_filled_event_that_is_about_to_expire_is_missed_and_not_lost() {
    let app = App::with(&[("POMBO_RETENTION", "4h")]).await;
    app.webhook_for("eur").await;
    app.send(invoice("old", "usd")).await;
    app.skip(hours(3));
    let webhook = polled_webhook(&app).await;
    app.send(invoice("live", "usd")).await;

    app.backfill(&webhook).await;
    app.skip(minutes(31));
    app.follow_up().await;

    assert_eq!(app.missed_since(&webhook).await, START);
}

#[tokio::test]
async fn a_pause_keeps_what_waits_and_an_erased_event_is_not_given_out() {
    let app = App::start().await;
    let webhook = polled_webhook(&app).await;
    app.send_in_order([invoice("erased", "usd"), invoice("kept", "usd")])
        .await;
    app.command("eraseEvent", json!({"eventId": "erased"}))
        .await;
    app.advance(seconds(1)).await;

    app.command("pauseWebhook", webhook.clone()).await;
    assert_eq!(poll(&app, &webhook, json!({})).await["items"], json!([]));

    app.command("reactivateWebhook", webhook.clone()).await;
    assert_eq!(
        event_ids(&poll(&app, &webhook, json!({"limit": 1})).await),
        json!(["kept"])
    );
}

#[tokio::test]
async fn a_page_of_the_bodies_that_grow_most_fits_a_lambda_reply() {
    let app = App::start().await;
    let webhook = polled_webhook(&app).await;
    for id in ["a", "b"] {
        let event = event_of(id, "a.b", json!({"quotes": "\"".repeat(524_000)}));
        app.command("publishEvent", json!({"event": event})).await;
    }
    app.run().await;

    let page = poll(&app, &webhook, json!({})).await;

    assert_eq!(page["items"].as_array().unwrap().len(), 1);
    assert!(json!(page.to_string()).to_string().len() < 6_000_000);
}

#[tokio::test]
async fn a_polling_key_can_do_nothing_else_and_a_reader_cannot_poll() {
    let app = App::start().await;
    let own = polled_webhook(&app).await;
    let other = polled_webhook(&app).await;
    let pushed = app.webhook().await;
    app.send(invoice("a", "usd")).await;
    let key_for = |webhook: &Value| with(webhook.clone(), json!({"name": "poller"}));
    let key = app.command("createApiKey", key_for(&own)).await["key"].take();
    let mut poller = app.stranger();
    poller.headers = vec![("authorization", format!("Bearer {}", text(&key)))];
    let path = |webhook: &Value| format!("/v1/webhooks/{}/poll", text(&webhook["webhookId"]));

    let page = poller
        .request(Method::POST, &path(&own), String::new())
        .await
        .json();
    assert_eq!(event_ids(&page), json!(["a"]));

    let reader = app.with_key(42, true).await;
    for (caller, webhook) in [(&poller, &other), (&reader, &own)] {
        assert_eq!(
            caller
                .request(Method::POST, &path(webhook), String::new())
                .await
                .status,
            403
        );
    }
    for route in [
        "/v1/webhooks",
        "/v1/events",
        "/v1/api-keys",
        "/v1/event-types",
    ] {
        assert_contains(
            &poller.get(route).await.text,
            "may only poll its own webhook",
        );
    }
    assert_refused(
        &app.try_command("createApiKey", key_for(&pushed)).await,
        "conflict",
        "not poll",
    );
    assert_refused(
        &app.try_command(
            "pollWebhook",
            with(other, json!({"cursor": page["cursor"]})),
        )
        .await,
        "invalid",
        "cursor",
    );
}

#[tokio::test]
async fn two_resends_of_one_delivery_come_in_two_pages() {
    let app = App::start().await;
    let webhook = polled_webhook(&app).await;
    app.send(invoice("a", "usd")).await;
    let mut page = poll(&app, &webhook, json!({})).await;
    app.resend("a").await;
    app.resend("a").await;

    for number in ["2", "3"] {
        page = poll(&app, &webhook, json!({"cursor": page["cursor"]})).await;

        assert_eq!(event_ids(&page), json!(["a"]));
        assert_eq!(page["items"][0]["headers"]["Webhook-Attempt"], number);
    }
}
