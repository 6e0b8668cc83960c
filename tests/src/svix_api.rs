//! Svix's API: its tokens, its refusals, applications and endpoints. The deployed tests drive every
//! route with Svix's own library.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{App, assert_contains, assert_refused, minutes, pluck, tap::Failure, text};

#[tokio::test]
async fn only_an_operators_key_opens_it_and_that_opens_nothing_else() {
    let app = App::start().await;
    let mut svix = app.svix().await;
    let token = svix.token.clone();
    let of_company = app.command("createApiKey", json!({"name": "key"})).await["key"].take();
    let listed = app.command("listOperatorKeys", json!({})).await;
    let mut portal = app.stranger();
    portal
        .headers
        .push(("authorization", format!("Bearer {token}")));

    assert!(!format!("{listed}{:?}", app.tap.take_calls()).contains(&token));
    assert_eq!(portal.get("/v1/webhooks").await.status, 401);
    let limited = app
        .try_command("createOperatorKey", json!({"name": "For 42"}))
        .await;
    assert_refused(&limited, "invalid", "reaches every company");
    let by_token = app
        .try_command("revokeOperatorKey", json!({"keyId": token}))
        .await;
    assert_refused(&by_token, "invalid", "is the key itself");

    app.command(
        "revokeOperatorKey",
        json!({"keyId": listed["items"][0]["id"]}),
    )
    .await;
    for refused in [&token, text(&of_company), ""] {
        svix.token = refused.to_owned();
        let answer = svix.send("GET /app/42", Value::Null).await;
        assert_eq!(
            (answer.status, text(&answer.json()["code"])),
            (401, "authentication_failed")
        );
    }
}

#[tokio::test]
async fn the_limit_on_operator_keys_holds_under_a_race() {
    let app = App::start().await;
    let arguments = json!({"companyId": null, "name": "key"});
    for _ in 0..17 {
        app.command("createOperatorKey", arguments.clone()).await;
    }

    let replies =
        join_all((0..6).map(|_| app.try_command("createOperatorKey", arguments.clone()))).await;

    assert_eq!(
        replies
            .iter()
            .filter(|it| it["error"]["code"] == "limit")
            .count(),
        3
    );
    let listed = app.command("listOperatorKeys", json!({})).await;
    assert_eq!(listed["items"].as_array().unwrap().len(), 20);
}

#[tokio::test]
async fn a_secret_is_shown_only_once_its_reading_is_in_the_audit_trail() {
    let app = App::start().await;
    let svix = app.svix().await;
    let headers = json!({"Authorization": "Bearer abc", "X-Shop-Token": "abc", "X-Tenant": "7"});
    let endpoint = svix
        .endpoint(json!({"secret": "c2VjcmV0LXNlY3JldA==", "headers": headers}))
        .await;

    app.tap
        .fail(1, "TransactWriteItems", "readSecret", Failure::Before);
    let unaudited = svix
        .send(&format!("GET {endpoint}/secret"), Value::Null)
        .await;
    let secret = svix.get(&format!("{endpoint}/secret")).await;
    let shown = svix.get(&format!("{endpoint}/headers")).await;

    assert_eq!(unaudited.status, 500);
    assert_eq!(secret, json!({"key": "whsec_c2VjcmV0LXNlY3JldA=="}));
    let sensitive = ["Authorization", "X-Shop-Token"];
    assert_eq!(
        shown,
        json!({"headers": {"X-Tenant": "7"}, "sensitive": sensitive})
    );
    let trail = app.command("listAudit", json!({})).await["items"].take();
    assert_eq!(
        pluck(&trail, "action"),
        json!(["readHeaders", "readSecret", "createWebhook"])
    );
    assert!(text(&trail[1]["changes"]["operatorKeyId"]["to"]).starts_with("key_"));
    assert_refused(
        &app.try_command("readSecret", json!({})).await,
        "invalid",
        "is unknown",
    );
}

#[tokio::test]
async fn what_cannot_be_honoured_is_refused_by_name_unless_it_is_a_default() {
    let app = App::start().await;
    let svix = app.svix().await;
    let defaults = json!({"payloadRetentionPeriod": 90, "tags": [], "deliverAt": null});
    assert_eq!(svix.message(defaults).await.status, 202);
    let url = "https://example.com/";

    for (route, field, value) in [
        ("POST /app/42/msg", "tags", json!(["a"])),
        (
            "POST /app/42/msg",
            "deliverAt",
            json!("2101-01-01T00:00:00Z"),
        ),
        ("POST /app/42/msg", "payloadRetentionPeriod", json!(5)),
        (
            "POST /app/42/msg",
            "transformationsParams",
            json!({"rawPayload": "a"}),
        ),
        ("POST /app/42/msg", "payload", json!([1])),
        (
            "POST /app/42/msg",
            "payload",
            json!({"a": (0..70).fold(json!(1), |it, _| json!([it]))}),
        ),
        ("POST /app/42/msg", "channels", json!(["a b"])),
        ("POST /app", "throttleRate", json!(5)),
        ("PATCH /app/42", "uid", json!("43")),
        ("POST /app/42/endpoint", "throttleRate", json!(301)),
        ("POST /app/42/endpoint", "eventTypes", json!([])),
        ("POST /app/42/endpoint", "description", json!("a\nb")),
        ("POST /app/42/endpoint", "secret", json!("whsec_!")),
        ("POST /event-type", "featureFlags", json!(["beta"])),
        (
            "POST /auth/app-portal-access/42",
            "capabilities",
            json!(["ViewBase", "CreateAttempts"]),
        ),
        ("POST /auth/app-portal-access/42", "expiry", json!(604_801)),
    ] {
        let mut body = match route {
            "POST /app/42/msg" => json!({"eventType": "a.b", "payload": {}}),
            "POST /app/42/endpoint" => json!({"url": url}),
            "POST /event-type" => json!({"name": "a.b", "description": ""}),
            "POST /app" => json!({"name": "New"}),
            _ => json!({}),
        };
        body[field] = value;
        let answer = svix.send(route, body).await;

        assert_eq!(answer.status, 422, "{field}: {answer:?}");
        let problem = &answer.json()["detail"][0];
        // A payload that is too deep is a flaw of the whole event.
        let is_named = problem["loc"] == json!(["body", field]);
        assert!(
            is_named || text(&problem["msg"]).contains("levels deep"),
            "{answer:?}"
        );
    }

    let by_tag = svix.send("GET /app/42/msg?tag=a", Value::Null).await;
    let route = svix.send("GET /app/42/endpoint/a/stats", Value::Null).await;
    let unknown = svix.send("GET /app/43/endpoint", Value::Null).await;
    assert_eq!(by_tag.json()["detail"][0]["loc"], json!(["query", "tag"]));
    assert_eq!((route.status, unknown.status), (400, 404));
    assert_contains(
        text(&route.json()["detail"]),
        "/api/v1/app/42/endpoint/a/stats",
    );
    assert_eq!(svix.get("/app/42/endpoint").await["data"], json!([]));
}

#[tokio::test]
async fn either_generations_name_for_the_types_keeps_other_types_out() {
    let app = App::start().await;
    let svix = app.svix().await;
    svix.endpoint(json!({"filterTypes": ["a.b"], "eventTypes": null}))
        .await;
    let endpoint = svix.endpoint(json!({"eventTypes": ["a.b"]})).await;
    let changed = svix
        .ok(&format!("PATCH {endpoint}"), json!({"description": "New"}))
        .await;

    svix.message(json!({"eventType": "c.d"})).await;
    app.run().await;

    assert_eq!(app.receiver.count(), 0);
    assert_eq!(
        [&changed["eventTypes"], &changed["filterTypes"]],
        [&json!(["a.b"]); 2]
    );
}

#[tokio::test]
async fn applications_that_are_made_at_once_under_one_uid_are_one() {
    let app = App::start().await;
    let svix = app.svix().await;
    let body = json!({"name": "New", "uid": "new"});

    let answers =
        join_all((0..5).map(|_| svix.send("POST /app?get_if_exists=true", body.clone()))).await;

    assert_eq!(answers.iter().filter(|it| it.status == 201).count(), 1);
    assert!(
        answers.iter().all(|it| it.text == answers[0].text),
        "{answers:?}"
    );
    let by_id = svix
        .get(&format!("/app/{}", text(&answers[0].json()["id"])))
        .await;
    assert_eq!(by_id["uid"], "new");
}

#[tokio::test]
async fn a_deleted_application_is_gone_at_once_and_its_id_does_not_lead_to_its_successor() {
    let app = App::start().await;
    let svix = app.svix().await;
    svix.endpoint(json!({})).await;
    let old_path = format!("GET /app/{}", text(&svix.get("/app/42").await["id"]));

    svix.ok("DELETE /app/42", Value::Null).await;
    assert_eq!(svix.message(json!({})).await.status, 404);
    assert_eq!(svix.get("/app").await["data"], json!([]));
    app.advance(minutes(3)).await;
    let application = json!({"application": {"name": "Again"}, "eventId": "first"});
    assert_eq!(svix.message(application).await.status, 202);

    assert_eq!(svix.send(&old_path, Value::Null).await.status, 404);
    assert_eq!(svix.get("/app/42/msg/first").await["eventId"], "first");
}

/// During a shadow run a backend sends each change to Svix and to Pombo.
#[tokio::test]
async fn saving_an_enabled_endpoint_does_not_end_its_shadow_run() {
    let app = App::start().await;
    let svix = app.svix().await;
    let webhook = app
        .webhook_with(json!({"svixId": "ep_old", "shadow": true}))
        .await;
    let whole = json!({"url": app.receiver.url("/hook"), "disabled": false});

    let saved = svix.ok("PUT /app/42/endpoint/ep_old", whole).await;
    svix.message(json!({})).await;
    app.run().await;
    svix.ok("PATCH /app/42/endpoint/ep_old", json!({"disabled": true}))
        .await;

    assert_eq!(
        (text(&saved["id"]), &saved["disabled"]),
        ("ep_old", &json!(false))
    );
    assert_eq!(app.receiver.count(), 0);
    let now = app.command("getWebhook", webhook).await["webhook"].take();
    assert_eq!(
        (text(&now["status"]), &now["shadow"]),
        ("paused", &json!(false))
    );
}
