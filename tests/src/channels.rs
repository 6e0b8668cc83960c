//! Channels, in routing, traces, previews, back-fills and the panel.

use serde_json::{Value, json};

use crate::support::{App, assert_contains, assert_refused, invoice, pluck, text, with};

fn on(id: &str, channels: Value) -> Value {
    with(invoice(id, "usd"), json!({"channels": channels}))
}

async fn listening_on(app: &App, channels: Value) -> Value {
    app.webhook_with(json!({"eventTypes": ["invoice.*"], "channels": channels}))
        .await
}

async fn received_by(app: &App, webhook: &Value) -> Value {
    let deliveries = app.command("listDeliveries", webhook.clone()).await;
    pluck(&deliveries["items"], "eventId")
}

#[tokio::test]
async fn a_webhook_with_channels_gets_only_the_events_that_share_one() {
    let app = App::start().await;
    let of_all = listening_on(&app, Value::Null).await;
    let of_two = listening_on(&app, json!("north, south")).await;

    app.send_in_order([
        on("none", json!([])),
        on("shared", json!(["east", "south"])),
        on("other-case", json!(["North"])),
    ])
    .await;

    assert_eq!(
        received_by(&app, &of_all).await,
        json!(["other-case", "shared", "none"])
    );
    assert_eq!(received_by(&app, &of_two).await, json!(["shared"]));
    assert_eq!(app.receiver.last().json().get("channels"), None);
}

#[tokio::test]
async fn a_change_reaches_kept_routes_and_a_trace_still_tells_how_things_stood() {
    let app = App::start().await;
    // With this many, ingest keeps the routes between batches.
    for _ in 0..6 {
        app.webhook().await;
    }
    let webhook = listening_on(&app, json!(["north"])).await;
    app.send_in_order([on("early", json!(["south"])), on("never", json!(["east"]))])
        .await;

    let south = json!({"eventTypes": ["invoice.*"], "channels": ["south"]});
    let preview = app.command("previewRouting", south.clone()).await;
    app.command("updateWebhook", with(webhook.clone(), south))
        .await;
    app.send_in_order([on("late", json!(["south"]))]).await;
    let trace = app.command("traceEvent", json!({"eventId": "early"})).await;
    let job = app.backfill(&webhook).await;

    assert_eq!([&preview["checked"], &preview["matched"]], [2, 1]);
    assert_eq!(trace["webhooks"][0]["reason"], "other_channel");
    assert_eq!(job["delivered"], 1);
    assert_eq!(received_by(&app, &webhook).await, json!(["late", "early"]));
}

#[tokio::test]
async fn an_id_again_is_a_duplicate_only_on_the_same_channels_in_any_order() {
    let app = App::start().await;
    listening_on(&app, Value::Null).await;
    let publish = async |channels| {
        app.try_command("publishEvent", json!({"event": on("e", channels)}))
            .await
    };

    publish(json!(["a", "b"])).await;

    assert_eq!(
        publish(json!(["b", "a"])).await["event"]["outcome"],
        "duplicate"
    );
    assert_refused(&publish(json!(["a"])).await, "invalid", "a different event");
    assert_refused(
        &publish(json!("a")).await,
        "invalid",
        "channels: must be a list",
    );
    assert_refused(
        &publish((0..11).collect()).await,
        "invalid",
        "at most 10 channels",
    );
}

#[tokio::test]
async fn the_panel_shows_and_edits_channels_and_metadata_and_offers_a_back_fill() {
    let app = App::start().await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    let details = json!({"eventTypes": ["invoice.*"], "channels": ["north"], "uid": "main"});
    let webhook = app.webhook_with(details).await;
    app.send(on("e", json!(["south"]))).await;
    let edit = format!("/webhooks/{}/edit", text(&webhook["webhookId"]));
    let url = app.receiver.url("/hook");
    let submit = async |metadata: &str| {
        let fields = [
            ("url", url.as_str()),
            ("signing", "xsign"),
            ("eventType", "invoice.*"),
            ("channels", "north, south"),
            ("metadata", metadata),
        ];
        ana.submit(&edit, &fields).await
    };

    let trace = ana.get("/trace?eventId=e").await;
    let refused = submit("team: <b>").await;
    let saved = submit(r#"{"team": "<b>"}"#).await;
    let page = ana.get("/webhooks/main").await;

    assert_contains(&trace.text, "Só recebia outros canais.");
    assert_contains(&refused.text, "eve ser um objeto JSON");
    assert_contains(saved.header("location"), "/backfill");
    assert_contains(&page.text, "north, south");
    assert_contains(&page.text, "&quot;team&quot;:&quot;&lt;b&gt;&quot;");
}
