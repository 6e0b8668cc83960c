//! "Why did it not arrive?"

use serde_json::{Value, json};

use crate::support::{
    App, START, assert_contains, assert_refused, event, minutes, pluck, seconds, text, with,
};

async fn trace(app: &App, id: &str) -> Value {
    app.try_command("traceEvent", json!({"eventId": id})).await
}

#[tokio::test]
async fn each_webhook_has_the_reason_of_that_time_whatever_has_changed_since() {
    let app = App::start().await;
    let got = app.webhook().await;
    let filtered = app.webhook_with(json!({"filter": {"Id": [8]}})).await;
    let other = app.webhook_with(json!({"eventType": "a.b"})).await;
    app.send(event("e")).await;
    app.skip(seconds(1));

    let later = app.webhook_with(json!({"eventType": "a.b"})).await;
    app.command(
        "updateWebhook",
        with(filtered.clone(), json!({"filter": null})),
    )
    .await;
    app.command(
        "updateWebhook",
        with(other.clone(), json!({"eventTypes": ["*"]})),
    )
    .await;
    app.command("deleteWebhook", got.clone()).await;
    app.send(with(event("e"), json!({"data": {"Id": 9}}))).await;

    let trace = trace(&app, "e").await;
    assert_eq!(
        pluck(&trace["webhooks"], "webhookId"),
        pluck(&json!([got, filtered, later, other]), "webhookId")
    );
    assert_eq!(
        pluck(&trace["webhooks"], "reason"),
        json!(["delivery", "filtered", "created_later", "other_type"])
    );
    assert_eq!(
        pluck(&pluck(&trace["webhooks"], "delivery"), "status"),
        json!(["delivered", null, null, null])
    );
    assert_eq!(
        [&trace["event"]["outcome"], &trace["event"]["at"]],
        ["accepted", START]
    );
    assert_contains(
        text(&trace["event"]["laterRefusal"]),
        "already belongs to a different event",
    );
    let widget = json!({
        "trace": true,
        "widgetContext": {"forms": {"all": {"companyId": "42", "eventId": "e"}}},
    });
    assert_contains(
        text(
            &pombo_admin::invoke(&app.stack.services, widget, "")
                .await
                .unwrap(),
        ),
        "created_later",
    );
}

#[tokio::test]
async fn a_refusal_in_any_wrapping_leaves_a_trace_with_no_body_that_does_not_take_the_id() {
    let app = App::start().await;
    app.webhook().await;
    let bad = |id: &str| {
        json!({
            "Company_Id": "42",
            "id": id,
            "type": "no such",
            "data": {"name": "private"},
        })
    };
    let detail = json!({"companyId": 42, "name": "private"});

    for (id, message) in [
        ("own", bad("own")),
        (
            "sns",
            json!({"TopicArn": "arn", "Message": bad("sns").to_string()}),
        ),
        (
            "rule",
            json!({"id": "rule", "detail-type": "No Such", "detail": detail}),
        ),
        (
            "cloud",
            json!({"specversion": "0.3", "id": "cloud", "type": "a.b", "data": detail}),
        ),
    ] {
        app.send(message).await;

        let traced = trace(&app, id).await["event"].take();
        let line = app.log().pop().unwrap();
        assert!(
            traced["outcome"] == "refused" && traced["reason"] == line["reason"],
            "{traced} {line}"
        );
        assert_eq!([&line["companyId"], &line["eventId"]], ["42", id]);
    }
    assert!(!app.stored_text().await.contains("private"));
    app.send(event("own")).await;
    assert_eq!(trace(&app, "own").await["event"]["outcome"], "accepted");
    assert_refused(
        &app.try_command("traceEvent", json!({"companyId": 43, "eventId": "sns"}))
            .await,
        "not_found",
        "sns",
    );
}

#[tokio::test]
async fn an_unmatched_event_can_be_traced_unless_it_is_not_kept_or_is_erased() {
    let mut app = App::with(&[("POMBO_KEEP_UNMATCHED", "false")]).await;
    app.webhook_with(json!({"filter": {"Id": [8]}})).await;
    app.send(event("forgotten")).await;
    assert_refused(
        &trace(&app, "forgotten").await,
        "not_found",
        "no webhook wanted it",
    );

    app.restart_with(&[("POMBO_KEEP_UNMATCHED", "true")]);
    app.send(event("private")).await;
    let kept = trace(&app, "private").await;
    assert_eq!(
        [&kept["event"]["outcome"], &kept["webhooks"][0]["reason"]],
        ["unmatched", "filtered"]
    );
    app.command("eraseEvent", json!({"eventId": "private"}))
        .await;
    app.advance(minutes(2)).await;
    assert_refused(&trace(&app, "private").await, "not_found", "was erased");

    app.send(event("private-before")).await;
    app.command("eraseCompany", json!({})).await;
    app.advance(minutes(2)).await;
    app.send(event("private-after")).await;
    app.send(json!({"companyId": 42, "id": "private-refused"}))
        .await;
    assert!(!app.stored_text().await.contains("private"));
}

#[tokio::test]
async fn one_refused_event_can_be_discarded() {
    let app = App::start().await;
    for number in 0..12 {
        app.send(format!("bad {number}")).await;
    }
    let listed = async || app.command("listRejected", json!({})).await["items"].take();
    let last = listed().await[11].take();

    let discarded = app
        .command("discardRejected", json!({"messageId": last["messageId"]}))
        .await;

    let again = app
        .try_command("discardRejected", json!({"messageId": last["messageId"]}))
        .await;
    assert_refused(&again, "not_found", "among the 11");
    assert_eq!(
        (
            &discarded["discarded"],
            listed().await.as_array().unwrap().len()
        ),
        (&last, 11)
    );
}

#[tokio::test]
async fn an_attempt_shows_the_headers_that_it_sent_with_secrets_masked() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"signing": "xsign", "headers": {"Authorization": "Bearer private"}}))
        .await;
    app.send(event("e")).await;
    app.command(
        "updateWebhook",
        with(
            webhook,
            json!({"signing": "standard", "headers": {"Authorization": null}}),
        ),
    )
    .await;

    let reply = app
        .command(
            "getDelivery",
            json!({"deliveryId": app.delivery("e").await["id"]}),
        )
        .await;

    let shown = reply["delivery"]["attempts"][0]["requestHeaders"]
        .as_object()
        .unwrap();
    let sent = app.receiver.last();
    let differs: Vec<_> = shown
        .iter()
        .filter(|(name, value)| sent.header(name) != *value)
        .collect();
    assert_eq!(
        json!(differs),
        json!([
            ["Authorization", "[redacted]"],
            ["X-Sign-Signature", "[redacted]"]
        ])
    );
    assert_eq!(shown.len(), sent.headers.len());
}
