//! What becomes of the API keys of a member who is removed.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{App, assert_contains, browser::Browser, pluck, seconds, tap::Failure, text};

const ANA: &str = "ana@example.com";
const BOB: &str = "bob@example.com";

fn holding(app: &App, key: &str) -> Browser {
    app.skip(seconds(1));
    Browser {
        headers: vec![("authorization", format!("Bearer {key}"))],
        ..app.stranger()
    }
}

async fn key_of_member(app: &App, member: &Browser, name: &str) -> Browser {
    let page = member.submit("/api-keys", &[("name", name)]).await;
    let rest: String = page
        .between("pombokey_", "<")
        .chars()
        .take_while(|it| *it != '"')
        .collect();
    holding(app, &format!("pombokey_{rest}"))
}

async fn key_of_key(app: &App, maker: &Browser, name: &str) -> Browser {
    holding(
        app,
        text(
            &maker
                .send(Method::POST, "/v1/api-keys", json!({"name": name}))
                .await
                .json()["key"],
        ),
    )
}

async fn keys(app: &App) -> Value {
    app.command("listApiKeys", json!({})).await["items"].take()
}

async fn notices(app: &App, email: &str) -> Value {
    app.command("listNotifications", json!({"email": email}))
        .await["items"]
        .take()
}

/// Ana has made the key "first", which made "second", which made "third". Bob has a key of his own.
async fn company() -> (App, Browser, Browser) {
    let app = App::with(&[("POMBO_LANGUAGE", "en")]).await;
    let ana = app.signed_in(42, ANA, true).await;
    let bob = app.signed_in(42, BOB, true).await;
    let first = key_of_member(&app, &ana, "first").await;
    let second = key_of_key(&app, &first, "second").await;
    let third = key_of_key(&app, &second, "third").await;
    key_of_member(&app, &bob, "own").await;
    (app, bob, third)
}

#[tokio::test]
async fn a_removal_names_the_members_keys_and_tells_the_managers() {
    let (app, bob, third) = company().await;
    app.command(
        "putMember",
        json!({"email": "cid@example.com", "manageIntegrations": false}),
    )
    .await;

    let removed = app.command("removeMember", json!({"email": ANA})).await;

    assert_eq!(pluck(&removed["apiKeys"], "name"), json!(["first"]));
    assert_eq!(
        pluck(&removed["derivedApiKeys"], "name"),
        json!(["second", "third"])
    );
    assert_eq!(third.get("/v1/webhooks").await.status, 200);
    let told = notices(&app, BOB).await;
    assert_eq!(pluck(&told, "kind"), json!(["keys"]));
    assert_eq!(
        pluck(&told[0]["apiKeys"], "name"),
        json!(["first", "second", "third"])
    );
    assert_eq!(notices(&app, "cid@example.com").await, json!([]));
    assert_contains(
        &bob.get("/notifications").await.text,
        "API keys to review: ana@example.com",
    );
    let marked = app
        .command(
            "markNotificationRead",
            json!({"notificationId": told[0]["id"]}),
        )
        .await;
    assert_eq!(marked["notification"]["read"], true);
}

#[tokio::test]
async fn a_member_with_no_keys_leaves_with_no_notice() {
    let app = App::start().await;
    app.manager(ANA, None).await;
    app.manager(BOB, None).await;
    app.with_key(42, false).await;

    let removed = app
        .command("removeMember", json!({"email": ANA, "revokeKeys": true}))
        .await;

    assert_eq!(
        json!([removed["apiKeys"], notices(&app, BOB).await]),
        json!([[], []])
    );
    assert_eq!(pluck(&keys(&app).await, "name"), json!(["key"]));
}

#[tokio::test]
async fn revoking_reaches_a_key_whose_maker_was_revoked_before() {
    let (app, _, third) = company().await;
    app.command("revokeApiKey", json!({"keyId": keys(&app).await[1]["id"]}))
        .await;

    app.command("removeMember", json!({"email": ANA, "revokeKeys": true}))
        .await;

    assert_eq!(pluck(&keys(&app).await, "name"), json!(["own"]));
    assert_eq!(third.get("/v1/webhooks").await.status, 401);
    assert_eq!(pluck(&notices(&app, BOB).await, "revoked"), json!([true]));
    let trail = app.command("listAudit", json!({"limit": 3})).await;
    assert_eq!(
        pluck(&trail["items"], "action"),
        json!(["removeMember", "revokeApiKey", "revokeApiKey"])
    );
}

#[tokio::test]
async fn a_removal_that_met_a_fault_can_be_run_again() {
    let (app, ..) = company().await;
    let removal =
        json!({"command": "removeMember", "companyId": 42, "email": ANA, "revokeKeys": true});
    app.tap
        .fail(1, "TransactWriteItems", "revokeApiKey", Failure::After);

    assert!(
        pombo_admin::handle(&app.stack.services, removal.clone())
            .await
            .is_err()
    );
    app.command("removeMember", removal).await;

    assert_eq!(pluck(&keys(&app).await, "name"), json!(["own"]));
    assert_eq!(
        pluck(&notices(&app, BOB).await[0]["apiKeys"], "name"),
        json!(["first", "second", "third"])
    );
}

#[tokio::test]
async fn a_key_that_is_on_its_way_during_a_removal_is_not_made() {
    for is_by_a_key in [false, true] {
        let (app, _, third) = company().await;
        let ana = app.signed_in(42, ANA, true).await;
        app.tap
            .fail(1, "TransactWriteItems", "latecomer", Failure::Stall);
        let create = async {
            if is_by_a_key {
                third
                    .send(Method::POST, "/v1/api-keys", json!({"name": "latecomer"}))
                    .await
            } else {
                ana.submit("/api-keys", &[("name", "latecomer")]).await
            }
        };

        let (created, ()) = tokio::join!(create, async {
            app.tap.has_stopped_a_call().await;
            app.command("removeMember", json!({"email": ANA, "revokeKeys": true}))
                .await;
            app.tap.resume();
        });

        assert_eq!(created.status, 403);
        assert_eq!(pluck(&keys(&app).await, "name"), json!(["own"]));
    }
}

#[tokio::test]
async fn a_key_that_is_made_while_the_others_are_revoked_is_revoked_too() {
    let (app, _, third) = company().await;
    app.tap
        .fail(1, "TransactWriteItems", "revokeApiKey", Failure::Stall);

    let (removed, ()) = tokio::join!(
        app.command("removeMember", json!({"email": ANA, "revokeKeys": true})),
        async {
            app.tap.has_stopped_a_call().await;
            key_of_key(&app, &third, "fourth").await;
            app.tap.resume();
        }
    );

    assert_eq!(
        pluck(&removed["derivedApiKeys"], "name"),
        json!(["second", "third", "fourth"])
    );
    assert_eq!(pluck(&keys(&app).await, "name"), json!(["own"]));
}
