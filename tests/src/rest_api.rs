//! The REST API, as a company's program uses it.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{App, START, assert_refused, event, minutes, pluck, tap::Failure, text};

#[tokio::test]
async fn a_company_registers_a_webhook_and_recovers_from_an_outage() {
    let app = App::start().await;
    let api = app.with_key(42, false).await;
    let post = async |path: &str, body: Value| api.send(Method::POST, path, body).await;

    let created = post(
        "/v1/webhooks",
        json!({"url": app.receiver.url("/hook"), "eventType": "DocumentSigned"}),
    )
    .await;
    assert_eq!(
        (
            created.status,
            text(&created.json()["secret"]).starts_with("whsec_")
        ),
        (201, true)
    );
    let webhook = format!("/v1/webhooks/{}", text(&created.json()["webhook"]["id"]));
    app.abandon(1).await;
    post(&format!("{webhook}/pause"), json!({})).await;
    app.send(event("held")).await;

    let failures = api
        .get("/v1/deliveries?status=held&status=abandoned&limit=5&eventId=")
        .await
        .json();
    assert_eq!(
        pluck(&failures["items"], "status"),
        json!(["held", "abandoned"])
    );
    let resend = format!(
        "/v1/deliveries/{}/resend",
        text(&failures["items"][0]["id"])
    );
    assert_eq!(post(&resend, json!({})).await.status, 409);

    app.receiver.answer(200);
    assert_eq!(
        api.send(Method::PATCH, &webhook, json!({"name": "CRM"}))
            .await
            .json()["webhook"]["name"],
        "CRM"
    );
    post(&format!("{webhook}/reactivate"), json!({})).await;
    let job = post("/v1/jobs", json!({"from": START})).await;
    app.advance(minutes(1)).await;

    assert_eq!(job.status, 202);
    assert_eq!(
        api.get(&format!("/v1/jobs/{}", text(&job.json()["job"]["id"])))
            .await
            .json()["job"]["delivered"],
        2
    );
    assert_eq!(
        api.get(&webhook).await.json()["webhook"],
        app.command("listWebhooks", json!({})).await["items"][0]
    );
}

#[tokio::test]
async fn bad_input_gets_its_status_and_the_usual_error() {
    let app = App::start().await;
    let api = app.with_key(42, false).await;
    for (path, body, status, code, cause) in [
        (
            "/v1/webhooks",
            "{".to_owned(),
            400,
            "invalid",
            "the body is not JSON",
        ),
        (
            "/v1/webhooks",
            json!({"url": "nowhere", "eventType": "a.b"}).to_string(),
            400,
            "invalid",
            "url: ",
        ),
        (
            "/v1/webhooks",
            json!({"companyId": 43, "url": app.receiver.url("/"), "eventType": "a.b"}).to_string(),
            400,
            "invalid",
            "companyId",
        ),
        (
            "/v1/webhooks",
            " ".repeat(64 * 1024 + 1),
            413,
            "limit",
            "64 KiB",
        ),
        (
            "/v1/webhooks/%FF/pause",
            String::new(),
            404,
            "not_found",
            "nothing",
        ),
        (
            "/v1/members",
            String::new(),
            405,
            "invalid",
            "no such method",
        ),
        (
            "/v1/erase",
            String::new(),
            404,
            "not_found",
            "no such route",
        ),
    ] {
        let answer = api.request(Method::POST, path, body).await;
        assert_eq!(answer.status, status, "{answer:?}");
        assert_refused(&answer.json(), code, cause);
    }
}

#[tokio::test]
async fn a_key_is_stored_hashed_and_ends_when_it_is_revoked() {
    let app = App::start().await;
    let api = app.with_key(42, true).await;
    let key = api.headers[0].1.clone();
    let mut altered = api.clone();
    altered.headers[0].1 = key.replace("_NDI_", "_NDM_");

    let listed = api.get("/v1/api-keys").await.json()["items"][0].take();
    assert_eq!(
        listed,
        json!({
            "id": listed["id"],
            "name": "key",
            "readOnly": true, "webhookId": null,
            "createdAt": START,
            "createdBy": {"type": "operator"},
        })
    );
    assert!(
        !app.stored_text()
            .await
            .contains(key.rsplit('_').next().unwrap())
    );
    assert_eq!(altered.get("/v1/api-keys").await.status, 401);

    app.command("revokeApiKey", json!({"keyId": listed["id"]}))
        .await;
    assert_eq!(api.get("/v1/api-keys").await.status, 401);
}

#[tokio::test]
async fn a_fault_is_logged_and_its_cause_is_not_shown() {
    let app = App::start().await;
    let api = app.with_key(42, true).await;
    app.tap.fail(1, "Query", "webhooks", Failure::Before);

    let answer = api.get("/v1/webhooks").await;

    assert_eq!(
        (answer.status, answer.text.contains("injected")),
        (500, false)
    );
    assert!(format!("{:?}", app.log()).contains("injected"));
}

#[tokio::test]
async fn the_openapi_document_changes_only_on_purpose() {
    let app = App::start().await;
    let document = app.stranger().get("/openapi.json").await.json();

    let mut lines = vec![format!("OpenAPI {}", document["openapi"])];
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let parameters = operation
                .get("parameters")
                .map_or(json!([]), |parameters| pluck(parameters, "name"));
            let statuses: Vec<_> = operation["responses"].as_object().unwrap().keys().collect();
            lines.push(format!("{method} {path} {parameters} {statuses:?}"));
        }
    }
    let schemas = document["components"]["schemas"].as_object().unwrap();
    for (name, schema) in schemas {
        lines.push(format!(
            "{name} {:?}",
            schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.keys())
                .collect::<Vec<_>>()
        ));
    }
    lines.push(format!(
        "webhooks {:?}",
        document["webhooks"]
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>()
    ));
    insta::assert_snapshot!(lines.join("\n").replace('"', ""));
    for reference in document
        .to_string()
        .split("#/components/schemas/")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
    {
        assert!(
            schemas.contains_key(reference),
            "{reference} is not defined"
        );
    }
}

#[tokio::test]
async fn an_event_id_that_a_path_cannot_carry_goes_in_the_query() {
    let app = App::start().await;
    app.webhook().await;
    let api = app.with_key(42, true).await;
    for id in ["orders/7?a=1#b", "100%", "a%41", ".."] {
        app.send(event(id)).await;
        let encoded: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
        let trace = api
            .get(&format!("/v1/trace?eventId={encoded}"))
            .await
            .json();
        assert_eq!(
            json!([trace["event"]["id"], trace["webhooks"][0]["reason"]]),
            json!([id, "delivery"])
        );
    }
    assert_refused(
        &api.get("/v1/trace").await.json(),
        "invalid",
        "eventId: is required",
    );
}
