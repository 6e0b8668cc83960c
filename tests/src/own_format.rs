//! A product's own body, user agent and signature.

use pombo_shared::{
    base::time::Time,
    rules::{settings::read_schemes, signing::scheme::Scheme, signing::signable::Signable},
};
use serde_json::{Value, json};

use crate::support::{App, assert_refused, event, minutes, pluck, text, with};

const STRIPE: &str = r#"{"signed": "{timestamp}.{body}", "each": "v1={signature}", "separator": ",",
    "headers": {"Stripe-Signature": "t={timestamp},{signatures}"}}"#;

#[tokio::test]
async fn the_body_is_the_data_alone_and_the_external_id_is_found_but_never_sent() {
    let app = App::with(&[
        ("POMBO_BODY", "data"),
        ("POMBO_USER_AGENT", "Shop-Hookshot/1"),
    ])
    .await;
    let webhook = app.webhook_with(json!({"eventTypes": ["*"]})).await;

    app.send(concat!(
        r#"{"id": "e", "companyId": 42, "type": "a.b", "external_id": "INV-7", "#,
        r#""data": {"z": 1.10, "a": "\u00e9"}}"#,
    ))
    .await;

    let request = app.receiver.last();
    assert_eq!(
        (&*request.body, request.header("user-agent")),
        (r#"{"z":1.10,"a":"\u00e9"}"#, "Shop-Hookshot/1")
    );
    assert_eq!(
        pluck(
            &app.deliveries(json!({"externalId": "INV-7"})).await,
            "eventId"
        ),
        json!(["e"])
    );
    app.send(event("named")).await;
    assert_eq!(app.receiver.last().json()["Action"], "DocumentSigned");
    app.command("sendTest", with(webhook, json!({"eventType": "a.b"})))
        .await;
    app.run().await;
    assert_eq!(app.receiver.last().body, r#"{"sample":true,"test":true}"#);
}

#[test]
fn each_option_of_a_scheme_matches_openssl() {
    let message = Signable {
        webhook_id: "",
        delivery_id: "d",
        event_id: "e",
        event_type: "t",
        body: "{}",
        at: Time::from_millis(1_500),
    };
    for (options, secret, expected) in [
        // printf '%s' 'd:e:t:1:{}' | openssl dgst -sha1 -hmac key
        (
            json!({"algorithm": "sha1"}),
            "key",
            "15cd9aa30cbba0e2a07973fd5b01c596202a26a3",
        ),
        // printf '%s' 'd:e:t:1500:{}' | openssl dgst -sha512 -hmac key -binary | base64
        (
            json!({
                "algorithm": "sha512",
                "encoding": "base64",
                "key": "base64",
                "timestamp": "milliseconds",
            }),
            "a2V5",
            "asMvFxZH9q/pUgg2t7LjoPe/i/8nnTr9veSx3+D\
             PrqYdcKXpRTuYXokTwWWDAUtrgjacLXBmDae7CZtNmSapHg==",
        ),
    ] {
        let base = json!({
            "signed": "{id}:{eventId}:{type}:{timestamp}:{body}",
            "headers": {"S": "{signatures}", "T": "{timestamp}"},
        });
        let scheme = Scheme::read(&with(base, options)).unwrap();
        assert_eq!(
            scheme.headers([&secret.into()], &message).unwrap()[0],
            ("S", expected.to_owned())
        );
    }
}

#[test]
fn a_bad_scheme_stops_start_up_and_names_the_place() {
    for (changes, cause) in [
        (json!({"signed": null}), "signed: is required"),
        (json!({"signed": "{timestamp}"}), "signed: must hold {body}"),
        (
            json!({"signed": "{body}{time}"}),
            "signed: \"time\" is not one of {body}",
        ),
        (
            json!({"signed": "{body"}),
            "signed: has a { that is never closed",
        ),
        (
            json!({"headers": {"S": "{timestamp}"}}),
            "headers: one of them must hold {signatures}",
        ),
        (
            json!({"headers": {"S": "{signatures}"}}),
            "headers: one of them must hold {timestamp}",
        ),
        (
            json!({"headers": {"S": "{signatures}{body}"}}),
            "headers.S: \"body\" is not one of",
        ),
        (
            json!({"headers": {"S": "{signatures}\r\nX: y"}}),
            "headers.S: must be printable",
        ),
        (
            json!({"headers": {"Host": "{signatures}"}}),
            "headers: Host belongs to",
        ),
        (json!({"each": "v1"}), "each: must hold {signature}"),
        (
            json!({"algorithm": "md5"}),
            "algorithm: \"md5\" is not one of sha256, sha512, sha1",
        ),
        (json!({"digest": "hex"}), "unknown key \"digest\""),
    ] {
        let scheme = with(STRIPE.parse().unwrap(), changes).to_string();
        let refusal = read_schemes(&[("POMBO_SIGNING_SCHEME", scheme)].into_iter().collect())
            .unwrap_err()
            .to_string();
        assert!(
            refusal.starts_with("POMBO_SIGNING_SCHEME") && refusal.contains(cause),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn a_preview_is_the_request_byte_for_byte_and_the_schemes_header_wins() {
    let app = App::with(&[
        ("POMBO_SIGNING_SCHEME", STRIPE),
        ("POMBO_DEFAULT_SIGNING", "custom"),
    ])
    .await;
    let webhook = app
        .webhook_with(
            json!({"paused": true, "headers": {"stripe-signature": "saved", "X-Token": "private"}}),
        )
        .await;
    app.send(event("e")).await;
    let at = app.now() + minutes(5);

    let mut preview = app
        .command(
            "previewDelivery",
            json!({"deliveryId": app.delivery("e").await["id"], "at": at}),
        )
        .await;
    assert_eq!(
        (app.receiver.count(), preview["headers"]["X-Token"].take()),
        (0, json!("[redacted]"))
    );
    app.skip(minutes(5));
    app.command("reactivateWebhook", webhook).await;
    app.resend("e").await;

    let sent = app.receiver.last();
    preview["headers"]["X-Token"] = json!("private");
    let previewed: Value = preview["headers"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| (name.to_lowercase(), value.clone()))
        .collect();
    assert_eq!(
        previewed,
        sent.headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.to_str().unwrap()))
            .collect::<Value>()
    );
    assert_eq!(
        (text(&preview["body"]), text(&preview["url"])),
        (&*sent.body, &*app.receiver.url("/hook"))
    );
    assert!(
        sent.header("stripe-signature")
            .starts_with("t=4102445100,v1=")
    );
}

#[tokio::test]
async fn without_its_scheme_a_webhook_is_held_under_an_alarm_and_never_sent_unsigned() {
    let mut app = App::with(&[("POMBO_SIGNING_SCHEME", STRIPE)]).await;
    let webhook = app.webhook_with(json!({"secret": "plain text"})).await;
    let sign_as = |name| with(webhook.clone(), json!({"signing": name}));
    assert_refused(
        &app.try_command("updateWebhook", sign_as("standard")).await,
        "invalid",
        "signing: standard needs a secret in base64",
    );
    app.command("updateWebhook", sign_as("custom")).await;

    app.restart_with(&[("POMBO_SIGNING_SCHEME", "")]);
    app.send(event("e")).await;
    app.resend("e").await;

    assert_eq!(
        (
            app.receiver.count(),
            app.delivery("e").await["status"].take()
        ),
        (0, json!("held"))
    );
    assert_eq!(app.metrics()["Unsigned"], 2);
    let another = json!({"url": app.receiver.url("/"), "eventType": "*", "signing": "custom"});
    assert_refused(
        &app.try_command("createWebhook", another).await,
        "invalid",
        "signing: the scheme custom is not set up",
    );
}
