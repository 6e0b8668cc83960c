//! `replaceWebhook`, on which `pombo import --update` rests.

use pombo_shared::rules::signing::Signing;
use serde_json::json;

use crate::{
    signatures::assert_signed,
    support::{App, assert_refused, event, with},
};

#[tokio::test]
async fn a_replacement_changes_the_url_the_scheme_the_secret_and_the_headers_in_one_step() {
    let app = App::start().await;
    let old = json!({"signing": "ed25519", "headers": {"X-Old": "1", "X-Kept": "kept-value"}});
    let webhook = app.webhook_with(old).await;
    let new = json!({
        "url": app.receiver.url("/new"), "eventTypes": ["DocumentSigned"], "signing": "forsign",
        "secret": "new-secret", "headers": {"X-New": "new-value", "x-kept": null},
    });

    let reply = app
        .command("replaceWebhook", with(webhook.clone(), new))
        .await;
    let trail = app.command("listAudit", json!({})).await["items"].take();
    app.send(event("e")).await;
    let request = app.receiver.last();

    assert_eq!(
        reply,
        json!({"differences": ["url", "signing", "secret", "headers"]})
    );
    assert_signed(
        &request,
        Signing::Forsign,
        "new-secret",
        "DocumentSigned",
        app.now(),
    );
    assert_eq!(
        [request.header("x-new"), request.header("x-kept")],
        ["new-value", "kept-value"]
    );
    assert!(!request.headers.contains_key("x-old"));
    assert_eq!(app.state_of(&webhook).await["publicKey"], json!(null));
    assert_eq!(
        trail[0]["changes"]["credentials"],
        json!({"from": "[redacted]", "to": "[redacted]"})
    );
    assert_eq!(trail.as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_replacement_refuses_what_it_cannot_do() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"signing": "xsign", "secret": "not base64!"}))
        .await;
    let same = with(
        webhook,
        json!({"url": app.receiver.url("/"), "eventTypes": ["*"], "signing": "xsign"}),
    );

    for (details, cause) in [
        (json!({"paused": false}), "paused: is not changed here"),
        (json!({"shadow": true}), "shadow: is not changed here"),
        (json!({"uid": "other"}), "uid: is not this webhook's"),
        (
            json!({"headers": {"X-A": null}}),
            "headers: X-A has no value",
        ),
        (
            json!({"signing": "standard", "dryRun": true}),
            "signing: standard needs a secret in base64",
        ),
    ] {
        assert_refused(
            &app.try_command("replaceWebhook", with(same.clone(), details))
                .await,
            "invalid",
            cause,
        );
    }
}
