//! What a company is told of its types and its filter, before and when it saves them.

use serde_json::{Value, json};

use crate::support::{App, assert_contains, event_of, invoice, pluck, text, with};

async fn with_catalogue() -> App {
    let app = App::start().await;
    let sample = json!({"currency": "usd", "lines": [{"sku": "a"}], "customer.name": "Ana"});
    app.command(
        "putEventType",
        json!({"name": "invoice.paid", "sample": sample}),
    )
    .await;
    let schema = json!({"properties": {"reason": {"type": "string"}}});
    app.command(
        "putEventType",
        json!({"name": "invoice.voided", "schema": schema}),
    )
    .await;
    app
}

async fn warnings(app: &App, types: Value, filter: Value) -> Value {
    let arguments = json!({"eventTypes": types, "filter": filter});
    pluck(
        &app.command("previewRouting", arguments).await["warnings"],
        "message",
    )
}

#[tokio::test]
async fn a_filter_that_starts_with_data_is_saved_with_a_warning_even_with_no_catalogue() {
    let app = App::start().await;
    let filter = json!({"data": {"currency": ["usd"]}});

    let created = app
        .create(json!({"eventTypes": ["invoice.*"], "filter": filter}))
        .await;
    let mend = json!({"webhookId": created["webhook"]["id"], "filter": {"currency": ["usd"]}});
    let mended = app.command("updateWebhook", mend).await;

    let message = "a filter's root is already the event's data, so \"data.currency\" will probably \
        never match; write \"currency\"";
    assert_eq!(
        created["warnings"],
        json!([{"field": "filter", "message": message}])
    );
    assert_eq!(created["webhook"]["filter"], filter);
    assert_eq!(mended["warnings"], json!([]));
}

#[tokio::test]
async fn data_is_no_mistake_where_the_data_has_such_a_field_or_is_the_whole_body() {
    let filter = json!({"data": {"object": {"id": ["1"]}}});
    let bare = App::with(&[("POMBO_BODY", "data")]).await;
    let nested = App::start().await;
    let sample = json!({"data": {"object": {"id": "1"}}});
    nested
        .command("putEventType", json!({"name": "a.b", "sample": sample}))
        .await;

    for app in [bare, nested] {
        assert_eq!(
            warnings(&app, json!(["a.b"]), filter.clone()).await,
            json!([])
        );
    }
}

#[tokio::test]
async fn a_field_passes_if_any_sample_or_schema_of_the_webhooks_types_has_it() {
    let app = with_catalogue().await;
    let filter = json!({
        "lines.sku": ["a"],
        "customer": {"name": ["Ana"]},
        "$or": [{"reason": ["fraud"]}, {"curency": ["usd"]}],
    });
    let unknown =
        |path| format!("{path:?} is in no sample or schema of these types; check its spelling");

    assert_eq!(
        warnings(&app, json!(["invoice.*"]), filter.clone()).await,
        json!([unknown("curency")])
    );
    assert_eq!(
        warnings(&app, json!(["invoice.paid"]), filter).await,
        json!([unknown("curency"), unknown("reason")])
    );
    assert_eq!(
        warnings(
            &app,
            json!(["CompletedOperation"]),
            json!({"Status": ["a"], "status": ["a"]})
        )
        .await,
        json!([unknown("status")])
    );
}

#[tokio::test]
async fn a_name_or_a_pattern_that_is_nearly_a_known_one_gets_a_warning() {
    let app = with_catalogue().await;
    let types = json!([
        "invoice.payd",
        "invoices.*",
        "invoice.paid",
        "order.placed",
        "*"
    ]);

    assert_eq!(
        warnings(&app, types, Value::Null).await,
        json!([
            "\"invoice.payd\" is not a known type; did you mean invoice.paid?",
            "\"invoices.*\" is not a known type; did you mean invoice.*?",
        ])
    );
}

#[tokio::test]
async fn a_search_for_fields_that_runs_out_of_budget_says_so() {
    let app = App::start().await;
    for number in 0..33 {
        let sample = json!({"padding": "x".repeat(170_000)});
        app.command(
            "putEventType",
            json!({"name": format!("a.n{number}"), "sample": sample}),
        )
        .await;
    }

    let warnings = warnings(&app, json!(["a.*"]), json!({"total": [1]})).await;

    assert_contains(text(&warnings[0]), "too many for all of them to be checked");
}

#[tokio::test]
async fn the_preview_counts_among_the_latest_hundred_events() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["order.*"], "paused": true}))
        .await;
    app.send_in_order([invoice("too-old", "usd")]).await;
    for number in 0..97 {
        app.publish(invoice(&number.to_string(), ["usd", "eur"][number % 2]))
            .await;
    }
    let order = |id| event_of(id, "order.placed", json!({"currency": "usd"}));
    let refused = with(invoice("refused", "usd"), json!({"colour": 1}));
    app.send_in_order([order("a"), order("b"), order("c"), refused])
        .await;
    let preview = async |types: &str, filter: Value| {
        let arguments = json!({"eventTypes": [types], "filter": filter});
        let preview = app.command("previewRouting", arguments).await;
        json!([preview["checked"], preview["matched"]])
    };

    assert_eq!(preview("invoice.*", Value::Null).await, json!([100, 97]));
    assert_eq!(
        preview("*", json!({"currency": ["usd"]})).await,
        json!([100, 52])
    );
    assert_eq!(
        preview("*", json!({"data": {"currency": ["usd"]}})).await,
        json!([100, 0])
    );
}

#[tokio::test]
async fn a_name_that_is_nearly_one_that_was_sent_gets_a_warning_with_no_catalogue() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    app.send(invoice("a", "usd")).await;

    let created = app.create(json!({"eventTypes": ["invoice.payd"]})).await;

    assert_contains(
        text(&created["warnings"][0]["message"]),
        "did you mean invoice.paid?",
    );
}
