//! The panel's event log, its warnings before a save, and its back-fill.

use serde_json::{Value, json};

use crate::support::{
    App, START, assert_contains,
    browser::{Answer, Browser},
    event_of, minutes, seconds, text, with,
};

const WRONG_FILTER: &str = r#"{"data": {"currency": ["usd"]}}"#;
const RIGHT_FILTER: &str = r#"{"currency": ["usd"]}"#;

async fn ana_with_invoices() -> (App, Browser) {
    let app = App::with(&[("POMBO_LANGUAGE", "en")]).await;
    let invoice = json!({"name": "invoice.paid", "sample": {"currency": "usd"}});
    app.command("putEventType", invoice).await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    (app, ana)
}

async fn publish_invoice(app: &App, number: u32, currency: &str) {
    let data = json!({"currency": currency, "number": number});
    let invoice = event_of(&format!("evt-{number}"), "invoice.paid", data);
    app.send(with(
        invoice,
        json!({"externalId": format!("INV-{number}")}),
    ))
    .await;
    app.skip(seconds(1));
}

fn anyway(page: &Answer) -> &str {
    page.between(r#"name="anyway" value=""#, "\"")
}

fn events_on(page: &Answer) -> Vec<&str> {
    let links = page.text.split(r#"href="/trace?eventId="#).skip(1);
    links.map(|rest| rest.split('"').next().unwrap()).collect()
}

async fn webhooks(app: &App) -> Vec<Value> {
    let all = app.all_pages("listWebhooks", json!({})).await;
    all.as_array().unwrap().clone()
}

#[tokio::test]
async fn a_customer_who_saves_a_wrong_filter_still_gets_each_invoice_once() {
    let (app, ana) = ana_with_invoices().await;
    let url = app.receiver.url("/hook");
    let typed = [
        ("url", url.as_str()),
        ("eventType", "invoice.*"),
        ("headerName", "Authorization"),
        ("headerValue", "Bearer t0ken"),
        ("filter", WRONG_FILTER),
    ];

    let warned = ana.submit("/webhooks/new", &typed).await;
    assert_contains(
        warned.between(r#"id="review""#, "</div>"),
        "root is already",
    );
    assert_contains(&warned.text, r#"value="Bearer t0ken""#);
    assert!(webhooks(&app).await.is_empty());

    let accepted = [&typed[..], &[("anyway", anyway(&warned))]].concat();
    let created = ana.submit("/webhooks/new", &accepted).await;
    let webhook = format!("/webhooks/{}", text(&webhooks(&app).await[0]["id"]));
    assert_contains(&created.text, &format!("{webhook}/backfill"));

    for (number, currency) in [(1, "usd"), (2, "brl"), (3, "usd")] {
        publish_invoice(&app, number, currency).await;
    }
    app.skip(minutes(30));
    assert_eq!(app.receiver.count(), 0);
    assert_eq!(events_on(&ana.get("/events?q=+INV-3+").await), ["evt-3"]);
    let event = ana.get("/trace?eventId=evt-3").await.text;
    assert_contains(&event, "Its filter did not let the event through.");
    assert_contains(&event, "&quot;number&quot;:3");

    let mended = [&typed[..3], &[("filter", RIGHT_FILTER)]].concat();
    let saved = ana.submit(&format!("{webhook}/edit"), &mended).await;
    publish_invoice(&app, 4, "usd").await;
    let offer = ana.get(saved.header("location")).await;
    let period = [("from", offer.between(r#"name="from" value=""#, "\""))];
    let started = ana.submit(&format!("{webhook}/backfill"), &period).await;
    app.advance(seconds(20)).await;
    assert_contains(
        &ana.get(started.header("location")).await.text,
        "45 seconds",
    );
    app.advance(minutes(2)).await;
    ana.submit(&format!("{webhook}/backfill"), &period).await;
    app.advance(minutes(2)).await;

    let requests = app.receiver.requests();
    let numbers: Vec<_> = requests
        .iter()
        .map(|it| it.json()["data"]["number"].take())
        .collect();
    assert_eq!(numbers, [4, 1, 3]);
    assert_eq!(app.receiver.last().header("authorization"), "Bearer t0ken");
    assert_eq!(
        ana.get("/jobs")
            .await
            .text
            .matches("Back-fill finished")
            .count(),
        2
    );
    assert_contains(&ana.get("/audit").await.text, "Back-fill started");
    assert_eq!(
        ana.get("/logs").await.text.matches("back-filled").count(),
        2
    );
}

#[tokio::test]
async fn save_anyway_covers_only_what_was_warned_of_and_a_preview_saves_nothing() {
    let (app, ana) = ana_with_invoices().await;
    app.webhook().await;
    publish_invoice(&app, 1, "usd").await;
    publish_invoice(&app, 2, "brl").await;
    let url = app.receiver.url("/hook");
    let submit = async |url: &str, filter: &str, button: (&str, &str)| {
        let fields = [
            ("url", url),
            ("eventType", "invoice.*"),
            ("filter", filter),
            button,
        ];
        ana.submit("/webhooks/new", &fields).await
    };

    let warned = submit(&url, WRONG_FILTER, ("", "")).await;
    let accept = ("anyway", anyway(&warned));
    let other_mistake = submit(&url, r#"{"currency": ["USD"]}"#, accept).await;
    let bad_url = submit("nope", WRONG_FILTER, accept).await;
    let preview = submit(&url, RIGHT_FILTER, ("preview", "1")).await;
    let bad_preview = submit(&url, "{", ("preview", "1")).await;

    assert_contains(&warned.text, "it would get 0 of 2");
    assert_contains(&other_mistake.text, "lets none of the latest events");
    assert_eq!((bad_url.status, anyway(&bad_url)), (400, accept.1));
    assert!(preview.text.contains("it would get 1 of 2") && !preview.text.contains("anyway"));
    assert_contains(&bad_preview.text, r#"id="filter-error""#);
    assert_eq!(webhooks(&app).await.len(), 1);

    assert_contains(&submit(&url, RIGHT_FILTER, ("", "")).await.text, "whsec_");
}

#[tokio::test]
async fn only_an_edit_that_widens_a_webhook_offers_a_back_fill() {
    let (app, ana) = ana_with_invoices().await;
    let url = app.receiver.url("/hook");
    let other_filter = r#"{"currency": ["brl"]}"#;

    for (filter_before, types, filter, is_offered) in [
        (None, "invoice.*", "", false),
        (None, "invoice.paid", "", false),
        (None, "invoice.*", RIGHT_FILTER, false),
        (
            Some(WRONG_FILTER),
            "invoice.*",
            r#"{"data":{"currency":["usd"]}}"#,
            false,
        ),
        (None, "*", "", true),
        (None, "invoice.*, DocumentSigned", "", true),
        (Some(RIGHT_FILTER), "invoice.*", other_filter, true),
        (Some(RIGHT_FILTER), "invoice.*", "", true),
    ] {
        let webhook = app
            .webhook_with(json!({"eventType": "invoice.*", "filter": filter_before}))
            .await;
        let edit = format!("/webhooks/{}/edit", text(&webhook["webhookId"]));
        let fields = [
            ("url", &*url),
            ("name", "New"),
            ("otherType", types),
            ("filter", filter),
        ];

        let saved = ana.submit(&edit, &fields).await;

        let offers = saved.header("location").contains("/backfill");
        assert_eq!(offers, is_offered, "{filter_before:?} to {types} {filter}");
    }
}

#[tokio::test]
async fn a_back_fill_that_cannot_start_says_why() {
    let (app, ana) = ana_with_invoices().await;
    let webhook = app.webhook().await;
    let form = format!("/webhooks/{}/backfill", text(&webhook["webhookId"]));

    let future = ana.submit(&form, &[("from", "2200-01-01T00:00")]).await;
    app.command("pauseWebhook", webhook).await;
    let paused = ana.submit(&form, &[("from", START)]).await;

    assert_contains(
        future.between(r#"id="from-error""#, "</p>"),
        "in the future",
    );
    assert_contains(&ana.get(paused.header("location")).await.text, "is paused");
    assert_eq!(app.jobs().await, json!([]));
}

#[tokio::test]
async fn one_box_finds_events_by_either_id_within_the_type_and_the_period() {
    let (app, ana) = ana_with_invoices().await;
    app.webhook_with(json!({"eventType": "invoice.*"})).await;
    publish_invoice(&app, 1, "usd").await;
    let markup = r#""><blink>"#;
    app.send(with(
        event_of("INV-1", "order.placed", json!({})),
        json!({"externalId": markup}),
    ))
    .await;
    let eve = app.signed_in(43, "eve@example.com", true).await;

    for (query, found) in [
        ("", &["INV-1", "evt-1"][..]),
        ("q=evt-1", &["evt-1"]),
        ("q=INV-1", &["INV-1", "evt-1"]),
        ("q=INV-1&eventType=invoice.paid", &["evt-1"]),
        ("q=INV-1&to=2100-01-01T00:00:00.500Z", &["evt-1"]),
        ("q=evt-1&from=2100-01-01T00:00:00.500Z", &[]),
        ("q=%22%3E%3Cblink%3E", &["INV-1"]),
        (&format!("q={}", "x".repeat(2000)), &[]),
    ] {
        let page = ana.get(&format!("/events?{query}")).await;
        assert_eq!(
            (page.status, events_on(&page)),
            (200, found.to_vec()),
            "{query}"
        );
        assert!(!page.text.contains("<blink"));
        assert!(events_on(&eve.get(&format!("/events?{query}")).await).is_empty());
    }
    assert_contains(
        &ana.get("/events?from=soon").await.text,
        r#"id="from-error""#,
    );
    assert_eq!(eve.get("/events/body?eventId=evt-1").await.status, 404);
}
