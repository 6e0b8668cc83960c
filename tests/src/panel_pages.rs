//! What the panel's pages show of types, last deliveries, suspensions, jobs and large bodies.

use serde_json::json;

use crate::support::{
    App, START, assert_contains, browser::Browser, event, event_of, minutes, seconds, text,
};

async fn ana_with(settings: &[(&str, &str)]) -> (App, Browser) {
    let app = App::with(&[settings, &[("POMBO_LANGUAGE", "en")]].concat()).await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    (app, ana)
}

#[tokio::test]
async fn types_are_grouped_and_searched_and_a_group_is_chosen_as_its_pattern() {
    let (app, ana) = ana_with(&[]).await;
    let names = (0..20).map(|number| format!("invoice.step{number}"));
    for name in names.chain(["Orders/create".to_owned(), "s3:put".to_owned()]) {
        app.command("putEventType", json!({"name": name})).await;
    }

    let all = ana.get("/event-types").await.text;
    let found = ana.get("/event-types?q=+ORDERS/*").await.text;
    let form = ana.get("/webhooks/new?eventType=s3%3A*").await;

    assert_contains(&all, r#"<code>invoice.*</code> <span class="faint">(20)"#);
    assert_contains(&all, "/webhooks/new?eventType=orders%2F*");
    assert!(!all.contains("data-type-group open"));
    assert!(found.contains("Orders/create") && !found.contains("invoice."));
    assert_contains(&found, "data-type-group open");
    let first_group = form.between("<details data-type-group", "</details>");
    assert!(first_group.starts_with(" open") && first_group.contains(r#"value="s3:*" checked"#));
    assert_eq!(form.text.matches(r#"value="s3:*""#).count(), 1);
    assert_eq!(ana.get("/events/sample?name=s3:put").await.status, 200);
}

#[tokio::test]
async fn a_test_prefers_the_operators_own_types_registered_or_not() {
    let app = App::start().await;
    app.command("putEventType", json!({"name": "zone.added"}))
        .await;
    app.command("putEventType", json!({"name": "old.one", "archived": true}))
        .await;

    for (types, sent) in [
        (json!(["*"]), "zone.added"),
        (json!(["DocumentSigned", "invoice.paid"]), "invoice.paid"),
        (json!(["invoice.paid", "zone.*"]), "zone.added"),
        (json!(["old.one", "DocumentSigned"]), "DocumentSigned"),
    ] {
        let webhook = app.webhook_with(json!({"eventTypes": types})).await;
        let test = app.command("sendTest", webhook).await;
        assert_eq!(test["delivery"]["eventType"], sent, "{types}");
    }
}

#[tokio::test]
async fn a_row_shows_its_last_delivery_for_one_short_read_of_its_log() {
    let (app, ana) = ana_with(&[]).await;
    app.webhook().await;
    app.skip(seconds(1));
    app.webhook_with(json!({"shadow": true})).await;
    for number in 0..12 {
        app.publish(event(&format!("e{number}"))).await;
    }
    app.advance(seconds(1)).await;
    app.send(event("last")).await;
    let last = app
        .deliveries(json!({"eventId": "last", "status": "delivered"}))
        .await;

    app.tap.take_calls();
    let page = ana.get("/webhooks").await;

    let calls = app.tap.take_calls();
    let reads = calls.iter().filter(|call| call.is("Query", "webhookKey"));
    let limits: Vec<_> = reads.map(|call| call.request["Limit"].clone()).collect();
    assert_eq!(limits, [3, 3]);
    let line = page.between("Last delivery: ", "</p>");
    assert!(line.contains(text(&last[0]["id"])) && line.contains("Delivered"));
    assert_eq!(page.text.matches("Last delivery: ").count(), 1);
}

#[tokio::test]
async fn the_pages_of_a_suspended_webhook_give_the_cause_its_name_and_what_it_missed() {
    let (app, ana) = ana_with(&[
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_SUSPEND_AFTER", "0s"),
    ])
    .await;
    let webhook = app.webhook_with(json!({"name": "CRM"})).await;
    let id = text(&webhook["webhookId"]);
    let delete = format!("/webhooks/{id}/delete");
    assert!(!ana.get(&delete).await.text.contains("missed"));
    app.abandon(1).await;
    app.sweep().await;

    let page = ana.get(&format!("/webhooks/{id}")).await;
    let above_the_facts = page.between("<main", "<dl");
    assert_contains(above_the_facts, "Why it was suspended");
    assert_contains(above_the_facts, "HTTP 500");
    assert_contains(&ana.get(&delete).await.text, "Deliveries have been missed");

    app.command("reactivateWebhook", webhook.clone()).await;
    let resend = ana.get(&format!("/resend?webhookId={id}")).await;
    assert_contains(resend.between(r#"class="lead""#, "</p>"), "CRM");
}

#[tokio::test]
async fn a_resend_is_listed_behind_more_than_a_page_of_erasures() {
    let (app, ana) = ana_with(&[]).await;
    app.webhook().await;
    app.send(event("e")).await;
    let job = app.command("resendMany", json!({"from": START})).await;
    app.skip(minutes(1));
    for _ in 0..101 {
        app.command("eraseEvent", json!({"eventId": "e"})).await;
    }

    let page = ana.get("/jobs").await.text;

    assert_contains(&page, text(&job["job"]["id"]));
    assert_eq!(page.matches("/jobs/").count(), 1);
}

#[tokio::test]
async fn a_large_body_is_cut_short_on_its_pages_and_whole_in_its_download() {
    let (app, ana) = ana_with(&[]).await;
    app.webhook_with(json!({"eventType": "a.b"})).await;
    // HTML spells the first with five characters, and the page spells the second with six.
    let data = json!({"text": "&\u{7f}é".repeat(250_000)});
    let event = event_of("large", "a.b", data);
    app.command("publishEvent", json!({"companyId": null, "event": event}))
        .await;
    app.run().await;
    let sent = app.receiver.last().body;
    let delivery = app.delivery("large").await;
    assert!(sent.len() > 1_000_000);

    for path in [
        format!("/logs/{}", text(&delivery["id"])),
        "/trace?eventId=large".to_owned(),
    ] {
        let page = ana.get(&path).await;
        let address = page
            .between(">Body</h2>", ">Download<")
            .split('"')
            .nth(5)
            .unwrap();
        let download = ana.get(address).await;

        assert!(json!(page.text).to_string().len() < 500_000, "{path}");
        assert_contains(&page.text, "These are the first 64 of ");
        assert!(download.text == sent, "{path}");
        assert_contains(download.header("content-disposition"), "attachment");
    }
}
