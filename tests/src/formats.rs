//! What format 1 stored must open and finish in every later build. Never regenerate the fixture:
//! add another.

use aws_sdk_dynamodb::types::{DeleteGlobalSecondaryIndexAction, GlobalSecondaryIndexUpdate};
use pombo::stack::Stack;
use serde_json::{Value, json};

use crate::support::{
    App, browser::Browser, event_of, hours, minutes, pluck, stack_in, text, with,
};

async fn restored() -> (App, Value) {
    let (app, fixture) = with_messages_of(
        include_str!("../fixtures/format-1.json"),
        &[("POMBO_SUSPEND_AFTER_EVENTS", "1")],
    )
    .await;
    for (table, items) in fixture["tables"].as_object().unwrap() {
        for item in items.as_array().unwrap() {
            let put = app.stack.dynamodb.put_item().table_name(table);
            put.set_item(Some(serde_dynamo::to_item(item).unwrap()))
                .send()
                .await
                .unwrap();
        }
    }
    (app, fixture)
}

/// An app at a fixture's time, with its queues.
pub(crate) async fn with_messages_of(fixture: &str, settings: &[(&str, &str)]) -> (App, Value) {
    let app = App::with(settings).await;
    let fixture = fixture.replace("http://receiver.test:1", &app.receiver.url(""));
    let fixture: Value = fixture.parse().unwrap();
    app.skip(
        text(&fixture["now"])
            .parse::<pombo_shared::base::time::Time>()
            .unwrap()
            .since(app.now()),
    );
    for message in fixture["messages"].as_array().unwrap() {
        let send = app
            .stack
            .sqs
            .send_message()
            .queue_url(app.stack.queue_url(text(&message["queue"])));
        send.message_body(text(&message["body"]))
            .send()
            .await
            .unwrap();
    }
    (app, fixture)
}

#[tokio::test]
async fn everything_stored_can_be_read() {
    let (app, fixture) = restored().await;

    let mut seen = json!({});
    for list in [
        "listWebhooks",
        "listDeliveries",
        "listMembers",
        "listApiKeys",
    ] {
        seen[list] = app.command(list, json!({})).await["items"].take();
    }
    seen["listNotifications"] = app
        .command("listNotifications", json!({"email": "ana@example.com"}))
        .await["items"]
        .take();

    // Later builds may add fields, but each one that format 1 gave must come back as it was.
    assert_includes(&seen, &fixture["replies"]);
    let with = |name, value: String| Browser {
        headers: vec![(name, value)],
        ..app.stranger()
    };
    assert_eq!(
        with("authorization", text(&fixture["authorization"]).to_owned())
            .get("/v1/webhooks")
            .await
            .status,
        200
    );
    assert_eq!(
        with("cookie", text(&fixture["cookie"]).to_owned())
            .get("/webhooks")
            .await
            .status,
        200
    );
    assert_eq!(
        app.stranger()
            .submit(text(&fixture["link"]), &[])
            .await
            .status,
        303
    );
}

#[tokio::test]
async fn everything_under_way_is_finished() {
    let (app, fixture) = restored().await;

    app.advance(minutes(20)).await;
    app.skip(hours(1));
    app.sweep().await;
    app.send(text(&fixture["onceOnlyRepeat"])).await;

    assert!(app.queued().await.is_empty());
    let log = app.deliveries(json!({})).await;
    let ends: Vec<String> = log
        .as_array()
        .unwrap()
        .iter()
        .map(|it| {
            format!(
                "{} {}",
                text(&it["eventId"]).split('_').next().unwrap(),
                text(&it["status"])
            )
        })
        .collect();
    assert_eq!(json!(ends), fixture["ends"]);
    for job in fixture["jobs"].as_array().unwrap() {
        assert_eq!(
            app.command("getJob", job.clone()).await["job"]["status"],
            "done"
        );
    }
    assert_eq!(pluck(&app.mails().await, "to"), json!(["ana@example.com"]));
    assert_eq!(
        app.command("listWebhooks", json!({"companyId": 43})).await["items"],
        json!([])
    );
    let signed = app
        .receiver
        .requests()
        .into_iter()
        .find(|request| request.headers.contains_key("x-token"))
        .unwrap();
    assert_eq!(signed.header("x-token"), "sealed in format 1");
}

#[tokio::test]
async fn a_webhook_of_format_1_takes_patterns_and_keeps_its_id_secret_and_log() {
    let (app, fixture) = restored().await;
    let old = fixture["replies"]["listWebhooks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["headerNames"] != json!([]));
    let webhook = json!({"webhookId": old.unwrap()["id"]});
    let log = pluck(&app.deliveries(webhook.clone()).await, "id");
    app.purge_queues().await;

    app.command(
        "updateWebhook",
        with(webhook.clone(), json!({"eventTypes": ["invoice.*"]})),
    )
    .await;

    assert_eq!(pluck(&app.deliveries(webhook.clone()).await, "id"), log);
    app.send(event_of("new", "invoice.paid", json!({}))).await;
    assert_eq!(app.delivery("new").await["webhookId"], webhook["webhookId"]);
    assert_eq!(app.receiver.last().header("x-token"), "sealed in format 1");
}

#[track_caller]
pub(crate) fn assert_includes(found: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, value)| assert_includes(&found[name], value)),
        Value::Array(items) => {
            assert_eq!(found.as_array().unwrap().len(), items.len());
            items
                .iter()
                .enumerate()
                .for_each(|(position, item)| assert_includes(&found[position], item));
        }
        _ => assert_eq!(found, expected),
    }
}

/// Checks that the log has each event of the delivery log once, and no test, and counts them.
pub(crate) async fn assert_lists_each_delivered_event(app: &App) -> usize {
    let deliveries = app.all_pages("listDeliveries", json!({})).await;
    let real = deliveries
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["test"] == false);
    let mut ids: Vec<Value> = real.map(|it| it["eventId"].clone()).collect();
    ids.dedup();

    assert!(!ids.is_empty());
    assert_eq!(pluck(&app.events(json!({})).await, "id"), json!(ids));
    ids.len()
}

#[tokio::test]
async fn stored_events_are_listed_and_can_be_back_filled() {
    let (app, _) = restored().await;
    let count = assert_lists_each_delivered_event(&app).await;
    let webhook = app.webhook_with(json!({"eventTypes": ["*"]})).await;

    assert_eq!(app.backfill(&webhook).await["delivered"], count);
}

#[tokio::test]
async fn a_local_stack_adds_the_index_that_an_earlier_one_lacked() {
    let folder = tempfile::tempdir().unwrap();
    let command = async |stack: &Stack, command: Value| {
        pombo_admin::handle(&stack.services, with(command, json!({"companyId": 42}))).await
    };
    let search = json!({"command": "listEvents", "externalId": "INV-77"});

    let earlier = stack_in(folder.path()).await;
    let delete = DeleteGlobalSecondaryIndexAction::builder().index_name("externalId");
    let update = GlobalSecondaryIndexUpdate::builder().delete(delete.build().unwrap());
    let events = earlier.dynamodb.update_table().table_name("events");
    events
        .global_secondary_index_updates(update.build())
        .send()
        .await
        .unwrap();
    let webhook =
        json!({"command": "createWebhook", "url": "http://127.0.0.1:9/", "eventTypes": ["*"]});
    command(&earlier, webhook).await.unwrap();
    let event = with(
        event_of("old", "invoice.paid", json!({})),
        json!({"externalId": "INV-77"}),
    );
    command(&earlier, json!({"command": "publishEvent", "event": event}))
        .await
        .unwrap();
    assert!(command(&earlier, search.clone()).await.is_err());
    drop(earlier);

    let found = command(&stack_in(folder.path()).await, search)
        .await
        .unwrap();
    assert_eq!(pluck(&found["items"], "id"), json!(["old"]));
}
