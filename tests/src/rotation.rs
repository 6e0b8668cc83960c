//! Replacing a secret with an overlap, and `ed25519`. The deployed tests check both with outside
//! libraries.

use serde_json::{Value, json};

use crate::support::{App, assert_contains, assert_refused, event, hours, text, with};

async fn signatures(app: &App) -> usize {
    app.send(event(&fastrand::u64(..).to_string())).await;
    app.receiver
        .last()
        .header("webhook-signature")
        .split(' ')
        .count()
}

async fn regenerate(app: &App, webhook: &Value, details: Value) -> Value {
    app.try_command("regenerateSecret", with(webhook.clone(), details))
        .await
}

#[tokio::test]
async fn each_older_secret_signs_until_its_own_end_or_a_regeneration_with_no_overlap() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"signing": "standard"})).await;

    for overlap in ["7d", "1h", "2h"] {
        let reply = regenerate(&app, &webhook, json!({"overlap": overlap})).await;
        assert_eq!(
            reply["webhook"]["previousSecretExpiresAt"],
            "2100-01-08T00:00:00.000Z"
        );
    }

    assert_refused(
        &regenerate(&app, &webhook, json!({"overlap": "1h"})).await,
        "limit",
        "3 older secrets",
    );
    assert_eq!(signatures(&app).await, 4);
    app.skip(hours(1));
    assert_eq!(signatures(&app).await, 3);
    assert_eq!(
        regenerate(&app, &webhook, json!({})).await["webhook"]["previousSecretExpiresAt"],
        json!(null)
    );
    assert_eq!(signatures(&app).await, 1);
}

#[tokio::test]
async fn an_older_secret_is_sealed_and_redacted_like_the_newest() {
    let app = App::start().await;
    let old = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
    let webhook = app
        .webhook_with(json!({"signing": "standard", "secret": old}))
        .await;
    regenerate(&app, &webhook, json!({"overlap": "1h"})).await;
    app.receiver.answer_with(move |_| old);

    app.send(event("e")).await;

    assert_eq!(
        app.delivery("e").await["attempts"][0]["response"],
        "[redacted]"
    );
    assert!(!app.stored_text().await.contains(&old[6..]));
}

#[tokio::test]
async fn what_has_no_room_or_does_not_suit_is_refused_by_name() {
    let app = App::start().await;
    let single = app.webhook().await;
    let standard = app.webhook_with(json!({"signing": "standard"})).await;
    let asymmetric = app.webhook_with(json!({"signing": "ed25519"})).await;
    regenerate(&app, &standard, json!({"overlap": "1h"})).await;

    for (webhook, command, details, cause) in [
        (
            &single,
            "regenerateSecret",
            json!({"overlap": "1h"}),
            "overlap: forsign has room for only one",
        ),
        (
            &standard,
            "regenerateSecret",
            json!({"overlap": "8d"}),
            "overlap: \"8d\" must be between",
        ),
        (
            &standard,
            "regenerateSecret",
            json!({"overlap": "24"}),
            "overlap: \"24\" is not one duration",
        ),
        (
            &standard,
            "regenerateSecret",
            json!({"secret": "plain"}),
            "secret: must be whsec_",
        ),
        (
            &standard,
            "updateWebhook",
            json!({"signing": "xsign"}),
            "signing: xsign has room for only one",
        ),
        (
            &standard,
            "updateWebhook",
            json!({"signing": "ed25519"}),
            "signing: ed25519 has a key pair",
        ),
        (
            &asymmetric,
            "updateWebhook",
            json!({"signing": "xsign"}),
            "signing: ed25519 has a key pair",
        ),
        (
            &asymmetric,
            "regenerateSecret",
            json!({"secret": "whsk_AAAA"}),
            "secret: must be whsk_",
        ),
    ] {
        assert_refused(
            &app.try_command(command, with(webhook.clone(), details))
                .await,
            "invalid",
            cause,
        );
    }
}

#[tokio::test]
async fn ed25519_shows_a_public_key_and_never_the_private_one() {
    let app = App::start().await;
    // The first vector of RFC 8032.
    let private = "whsk_nWGxne/9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A=";

    let created = app
        .create(json!({"signing": "ed25519", "secret": private}))
        .await;

    assert_eq!(
        created["webhook"]["publicKey"],
        "whpk_11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo="
    );
    assert_eq!(
        (&created["secret"], signatures(&app).await),
        (&json!(null), 2)
    );
    let path = format!("/webhooks/{}/secret", text(&created["webhook"]["id"]));
    let page = app
        .signed_in(42, "ana@example.com", true)
        .await
        .submit(&path, &[("overlap", "24h")])
        .await
        .text;
    assert_contains(&page, "whpk_");
    assert!(!page.contains("whsk_") && !page.contains("11qYAYKx"));
    assert_eq!(signatures(&app).await, 4);
}
