//! The operator's event types.

use axum::http::Method;
use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{App, assert_contains, assert_refused, event_of, pluck, seconds, text, with};

async fn register(app: &App, details: Value) -> Value {
    app.command("putEventType", details).await["eventType"].take()
}

#[tokio::test]
async fn a_name_is_refused_until_it_is_registered_and_is_then_sent_as_registered() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["*"]})).await;
    app.send(event_of("early", "orders/create", json!({})))
        .await;
    assert_contains(&app.only_refusal().await, "putEventType");

    register(&app, json!({"name": "Orders/Create"})).await;
    app.send(event_of("e", " ORDERS/create", json!({"a": 1})))
        .await;

    assert_eq!(
        app.receiver.last().body,
        r#"{"id":"e","type":"Orders/Create","timestamp":"2100-01-01T00:00:00Z","data":{"a":1}}"#
    );
    app.command("removeEventType", json!({"name": "orders/create"}))
        .await;
    app.send(event_of("late", "orders/create", json!({}))).await;
    assert_contains(
        &app.only_refusal().await,
        "type: \"orders/create\" is neither",
    );
    assert_eq!(
        pluck(
            &app.deliveries(json!({"eventType": "orders/create"})).await,
            "eventId"
        ),
        json!(["e"])
    );
}

#[tokio::test]
async fn another_functions_stale_catalogue_refuses_no_name_and_lasts_two_seconds() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["*"]})).await;
    app.send(event_of("warms-the-cache", "invoice.paid", json!({})))
        .await;
    let admin = app.another_function();
    let register = async |name: &str| {
        pombo_admin::handle(&admin, json!({"command": "putEventType", "name": name}))
            .await
            .unwrap()
    };

    register("push").await;
    app.send(event_of("e", "push", json!({}))).await;
    assert_eq!(app.receiver.last().json()["type"], "push");

    register("Invoice.Paid").await;
    app.skip(seconds(2));
    app.send(event_of("f", "invoice.paid", json!({}))).await;
    assert_eq!(app.receiver.last().json()["type"], "Invoice.Paid");

    // A retry across the registration is one event.
    app.send(event_of("warms-the-cache", "invoice.paid", json!({})))
        .await;
    assert_eq!((app.receiver.count(), app.rejected().await), (3, vec![]));
}

#[tokio::test]
async fn a_schema_refuses_by_place_and_rule_and_never_shows_a_value() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["*"]})).await;
    let line = json!({
        "properties": {
            "sku": {"pattern": "^[A-Z]+$"},
            "kind": {"enum": ["a"]},
            "n": {"maximum": 5},
        },
        "required": ["sku"],
    });
    register(
        &app,
        json!({
            "name": "order",
            "schema": {
                "$defs": {"line": line},
                "properties": {"lines": {"items": {"$ref": "#/$defs/line"}}},
            },
        }),
    )
    .await;

    for (line, place_and_rule) in [
        (
            json!({"sku": "private"}),
            r#"data: at "/lines/0/sku", the schema's rule "pattern""#,
        ),
        (
            json!({"sku": "A", "kind": "private"}),
            r#""/lines/0/kind", the schema's rule "enum""#,
        ),
        (json!({"sku": "A", "n": 987_654}), r#"rule "maximum""#),
        (
            json!({"other": "private"}),
            r#"rule "required" fails: "sku""#,
        ),
    ] {
        app.send(event_of("e", "order", json!({"lines": [line]})))
            .await;
        let reason = app.only_refusal().await;
        assert_contains(&reason, place_and_rule);
        assert!(
            !reason.contains("private") && !reason.contains("987654"),
            "{reason}"
        );
    }
    app.send(event_of("e", "order", json!({"lines": [{"sku": "A"}]})))
        .await;
    register(&app, json!({"name": "order", "schema": null})).await;
    app.send(event_of("f", "order", json!({"lines": [{}]})))
        .await;
    assert_eq!(app.receiver.count(), 2);
}

#[tokio::test]
async fn a_bad_type_is_refused_by_place_and_nothing_is_fetched() {
    let app = App::start().await;
    for (details, cause) in [
        (
            json!({"name": "documentsigned"}),
            "name: DocumentSigned is one of the nine",
        ),
        (
            json!({"name": "order created"}),
            "name: \"order created\" must be 1 to 128 letters",
        ),
        (json!({"name": "x".repeat(129)}), "name: "),
        (json!({"name": "5"}), "not a number"),
        (
            json!({"description": {"fr": "x"}}),
            "description: \"fr\" must be pt-BR or en",
        ),
        (json!({"sample": [1]}), "sample: must be a JSON object"),
        (
            json!({"sample": {"a": "x".repeat(200_000)}}),
            "sample: is larger than 180 KiB",
        ),
        (
            json!({"sample": {}, "schema": {"required": ["a"]}}),
            "sample: at the top, the schema's rule \"required\"",
        ),
        (
            json!({"schema": {"properties": {"a": {"type": "text"}}}}),
            "schema: at \"/properties/a/type\"",
        ),
        (
            json!({"schema": {"$defs": {"a": {"$ref": app.receiver.url("/s")}}}}),
            "schema: at \"/$defs/a/$ref\"",
        ),
        (
            json!({"schema": {"$ref": "file:///etc/passwd"}}),
            "is outside the schema",
        ),
        (
            json!({"schema": {"$ref": "https://json-schema.org/draft/2020-12/schema"}}),
            "is outside the schema",
        ),
        (
            json!({"schema": {"$schema": app.receiver.url("/s")}}),
            "schema: ",
        ),
        (json!({"schema": {"$ref": "#/$defs/missing"}}), "schema: "),
        (json!({"schema": {"pattern": "(?=a)"}}), "schema: "),
    ] {
        assert_refused(
            &app.try_command("putEventType", with(json!({"name": "push"}), details))
                .await,
            "invalid",
            cause,
        );
    }
    assert_eq!(app.receiver.count(), 0);

    // A schema that only leads back to itself must not take the function down.
    register(
        &app,
        json!({"name": "loop", "schema": {"allOf": [{"$ref": "#"}]}, "sample": {}}),
    )
    .await;
}

#[tokio::test]
async fn the_catalogue_holds_1000_types_however_many_come_at_once() {
    let app = App::start().await;
    let put = |number| app.try_command("putEventType", json!({"name": format!("t{number}")}));
    let mut replies = Vec::new();
    for start in [0, 340, 680] {
        replies.extend(join_all((start..start + 340).map(put)).await);
    }

    assert_eq!(
        replies
            .iter()
            .filter(|reply| reply["error"]["code"] == "limit")
            .count(),
        20
    );
    assert_eq!(
        app.all_pages("listEventTypes", json!({"limit": 200}))
            .await
            .as_array()
            .unwrap()
            .len(),
        1014
    );
    register(&app, json!({"name": "t0", "archived": true})).await;
}

#[tokio::test]
async fn tests_the_panel_and_the_openapi_document_follow_the_catalogue() {
    let app = App::with(&[("POMBO_BUILT_IN_TYPES", "false")]).await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    let webhook = app.webhook_with(json!({"eventTypes": ["*"]})).await;
    let schema =
        json!({"$defs": {"n": {"type": "integer"}}, "properties": {"n": {"$ref": "#/$defs/n"}}});
    register(
        &app,
        json!({
            "name": "push",
            "description": {"pt-BR": "Um <push>", "en": "A push"},
            "sample": {"n": 1},
            "schema": schema,
        }),
    )
    .await;
    register(&app, json!({"name": "fork", "sample": {"n": 2}})).await;
    assert_eq!(
        register(&app, json!({"name": "fork", "archived": true})).await["sample"]["data"],
        json!({"n": 2})
    );

    for (chosen, sent) in [(None, ("push", 1)), (Some("FORK"), ("fork", 2))] {
        app.command(
            "sendTest",
            with(webhook.clone(), json!({"eventType": chosen})),
        )
        .await;
        app.run().await;
        let body = app.receiver.last().json();
        assert_eq!(
            json!([body["type"], body["data"]["n"], body["test"]]),
            json!([sent.0, sent.1, true])
        );
    }
    assert_eq!(
        pluck(
            &app.command("listEventTypes", json!({})).await["items"],
            "name"
        ),
        json!(["fork", "push"])
    );
    for path in ["/webhooks/new", "/event-types", "/events/sample?name=push"] {
        let page = browser.get(path).await.text;
        assert!(
            page.contains("Um &lt;push&gt;") && !page.contains("fork") && !page.contains("Signed"),
            "{page}"
        );
    }
    let document = browser.get("/openapi.json").await.json();
    assert_eq!(
        document["webhooks"]
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["push"]
    );
    assert!(!document.to_string().contains("DocumentSigned"));
    for reference in document
        .to_string()
        .split("\"$ref\":\"#")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
    {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }

    // An archived type is still delivered.
    app.send(event_of("e", "fork", json!({}))).await;
    assert_eq!(app.receiver.count(), 3);
}

#[tokio::test]
async fn a_company_keeps_an_archived_type_and_cannot_newly_name_one() {
    let app = App::start().await;
    let api = app.with_key(42, false).await;
    let create = async |types: Value| {
        api.send(
            Method::POST,
            "/v1/webhooks",
            with(json!({"url": app.receiver.url("/")}), types),
        )
        .await
        .json()
    };
    let listen = async |webhook: &Value, types: Value| {
        let path = format!("/v1/webhooks/{}", text(&webhook["webhook"]["id"]));
        api.send(Method::PATCH, &path, json!({"eventTypes": types}))
            .await
            .json()
    };
    let earlier = create(json!({"eventType": "a.old"})).await;
    register(&app, json!({"name": "a.old", "archived": true})).await;
    let later = create(json!({"eventType": "a.*"})).await;

    assert_refused(
        &create(json!({"eventType": "A.OLD"})).await,
        "invalid",
        "eventType: a.old is archived",
    );
    assert_refused(
        &create(json!({"eventTypes": ["a.b", "a.old"]})).await,
        "invalid",
        "eventTypes: a.old is archived",
    );
    assert_refused(
        &listen(&later, json!(["a.old"])).await,
        "invalid",
        "eventTypes: a.old is archived",
    );
    assert_eq!(
        listen(&earlier, json!(["a.b", "a.old"])).await["webhook"]["eventTypes"],
        json!(["a.b", "a.old"])
    );
    // The operator may, as when moving a webhook in.
    app.webhook_with(json!({"eventTypes": ["a.old"]})).await;
    app.send(event_of("e", "a.old", json!({}))).await;
    assert_eq!(app.receiver.count(), 3);
}
