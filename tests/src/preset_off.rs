//! A stack with `POMBO_BUILT_IN_TYPES=false` has nothing of the e-signature preset.

use axum::http::Method;
use pombo_shared::rules::event::{
    built_in::Preset,
    catalogue::{Catalogue, RegisteredType},
};
use serde_json::json;

use crate::support::{App, assert_contains, assert_refused, event_of, text, with};

const OFF: (&str, &str) = ("POMBO_BUILT_IN_TYPES", "false");

#[tokio::test]
async fn one_of_the_nine_names_is_registered_and_sent_like_any_other() {
    let app = App::with(&[OFF]).await;
    app.send(event_of("early", "CreditRefunded", json!({"n": 1})))
        .await;
    assert_contains(&app.only_refusal().await, "putEventType");

    app.command(
        "putEventType",
        json!({"name": "creditRefunded", "schema": {"required": ["n"]}}),
    )
    .await;
    let webhook = app
        .webhook_with(json!({"eventType": "CreditRefunded"}))
        .await;
    app.send(event_of("bad", "CreditRefunded", json!({}))).await;
    assert_contains(&app.only_refusal().await, r#"rule "required""#);
    app.send(event_of(
        "e",
        "CREDITREFUNDED",
        json!({"n": 1, "FormFields": [1]}),
    ))
    .await;

    let request = app.receiver.last();
    assert_eq!(
        request.body,
        concat!(
            r#"{"id":"e","type":"creditRefunded","timestamp":"2100-01-01T00:00:00Z","#,
            r#""data":{"n":1,"FormFields":[1]}}"#,
        )
    );
    assert_eq!(request.header("x-sign-event"), "creditRefunded");
    app.command("sendTest", webhook).await;
    app.run().await;
    assert_eq!(app.receiver.last().json()["test"], true);
}

#[tokio::test]
async fn no_name_is_delivered_once_only() {
    let app = App::with(&[OFF]).await;
    app.command("putEventType", json!({"name": "AllAttachmentsFilled"}))
        .await;
    app.webhook_with(json!({"eventType": "*"})).await;
    for id in ["first", "second"] {
        app.send(event_of(id, "AllAttachmentsFilled", json!({"Id": 1})))
            .await;
    }
    assert_eq!(app.receiver.count(), 2);
}

#[test]
fn the_preset_takes_its_names_back_when_it_is_turned_on() {
    let name = "creditRefunded".parse().unwrap();
    let registered = RegisteredType {
        created_at: None,
        updated_at: None,
        name,
        description: None,
        archived: true,
        has_schema: true,
        detail_bytes: 2,
        revision: 0,
    };
    let catalogue = Catalogue::new(vec![registered.clone()], Preset::On);

    assert_eq!(
        catalogue.resolve(&registered.name).unwrap().name(),
        "CreditRefunded"
    );
    assert!(catalogue.registered(&registered.name).is_none());
}

#[tokio::test]
async fn forsign_is_offered_to_no_company() {
    let app = App::with(&[OFF]).await;
    app.command("putEventType", json!({"name": "CreditRefunded"}))
        .await;
    let api = app.with_key(42, false).await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    let new = json!({"url": app.receiver.url("/"), "eventType": "CreditRefunded"});
    let created = api
        .send(Method::POST, "/v1/webhooks", new.clone())
        .await
        .json();
    let path = format!("/webhooks/{}", text(&created["webhook"]["id"]));

    for signing in ["forsign", "other"] {
        let choice = json!({"signing": signing});
        let cause = format!("signing: \"{signing}\" must be one of xsign, standard, ed25519");
        let creation = api
            .send(
                Method::POST,
                "/v1/webhooks",
                with(new.clone(), choice.clone()),
            )
            .await;
        assert_refused(&creation.json(), "invalid", &cause);
        assert_refused(
            &api.send(Method::PATCH, &format!("/v1{path}"), choice)
                .await
                .json(),
            "invalid",
            &cause,
        );
    }
    for page in [
        "/openapi.json",
        "/webhooks/new",
        "/events",
        "/event-types",
        "/guide",
        &path,
        &format!("{path}/edit"),
    ] {
        let answer = browser.get(page).await;
        assert_eq!(answer.status, 200, "{page}");
        assert!(!answer.text.to_lowercase().contains("forsign"), "{page}");
    }
    assert!(!api.get("/v1/event-types").await.text.contains("forsign"));
}

#[tokio::test]
async fn a_webhook_that_has_forsign_keeps_it() {
    let app = App::with(&[OFF]).await;
    let webhook = app
        .webhook_with(json!({"eventType": "a.b", "signing": "forsign"}))
        .await;
    let path = format!("/webhooks/{}", text(&webhook["webhookId"]));

    let form = app
        .signed_in(42, "ana@example.com", true)
        .await
        .get(&format!("{path}/edit"))
        .await;
    assert_contains(&form.text, r#"<option value="forsign" selected>"#);
    let changes = json!({"name": "Renamed", "signing": "forsign"});
    let changed = app
        .with_key(42, false)
        .await
        .send(Method::PATCH, &format!("/v1{path}"), changes)
        .await;
    assert_eq!(changed.json()["webhook"]["name"], "Renamed");
    app.send(event_of("e", "a.b", json!({}))).await;
    assert_contains(app.receiver.last().header("x-forsign-signature"), "sha256=");
}

#[tokio::test]
async fn forsign_stays_on_offer_where_the_operator_makes_it_the_default() {
    let app = App::with(&[OFF, ("POMBO_DEFAULT_SIGNING", "forsign")]).await;
    let new = json!({"url": app.receiver.url("/"), "eventType": "a.b"});
    let created = app
        .with_key(42, false)
        .await
        .send(Method::POST, "/v1/webhooks", new)
        .await;
    assert_eq!(created.json()["webhook"]["signing"], "forsign");
}
