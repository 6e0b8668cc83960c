//! Whatever a company can create has a limit that holds under a race, and every loop of reads has a
//! budget.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{
    App, START, assert_refused, event, hours, minutes, pluck, seconds, tap::Failure, text,
};

/// Runs a command many times at once, and counts how each ended.
async fn race(app: &App, times: usize, command: &str, arguments: impl Fn(usize) -> Value) -> Value {
    let mut ends = BTreeMap::<String, usize>::new();
    for reply in
        join_all((0..times).map(|number| app.try_command(command, arguments(number)))).await
    {
        *ends
            .entry(reply["error"]["code"].as_str().unwrap_or("done").to_owned())
            .or_default() += 1;
    }
    json!(ends)
}

fn reads_of_deliveries(app: &App) -> usize {
    app.tap
        .take_calls()
        .iter()
        .filter(|call| call.request["TableName"] == "deliveries")
        .count()
}

#[tokio::test]
async fn of_130_api_keys_at_once_100_are_made() {
    let app = App::start().await;

    assert_eq!(
        race(&app, 130, "createApiKey", |_| json!({"name": "k"})).await,
        json!({"done": 100, "limit": 30})
    );

    let key = app.command("listApiKeys", json!({})).await["items"][0]["id"].take();
    app.command("revokeApiKey", json!({"keyId": key})).await;
    assert_eq!(
        race(&app, 10, "createApiKey", |_| json!({"name": "k"})).await,
        json!({"done": 1, "limit": 9})
    );
}

#[tokio::test]
async fn of_70_bulk_resends_at_once_50_run() {
    let app = App::start().await;

    let each_its_own = |number| json!({"from": START, "perSecond": number + 1});
    assert_eq!(
        race(&app, 70, "resendMany", each_its_own).await,
        json!({"done": 50, "limit": 20})
    );

    app.command("resendMany", json!({"companyId": 43, "from": START}))
        .await;
    app.advance(seconds(5)).await;
    assert_eq!(
        race(&app, 50, "resendMany", each_its_own).await,
        json!({"done": 50})
    );
}

#[tokio::test]
async fn nothing_starts_during_an_erasure_even_if_it_was_already_on_its_way() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("e")).await;
    app.tap
        .fail(1, "TransactWriteItems", "runningResends", Failure::Stall);

    let (overtaken, ()) = tokio::join!(
        app.try_command("resendMany", json!({"from": START})),
        async {
            app.tap.has_stopped_a_call().await;
            app.command("eraseCompany", json!({})).await;
            app.tap.resume();
        }
    );

    assert_refused(&overtaken, "conflict", "being erased");
    for (command, details) in [
        ("eraseEvent", json!({"eventId": "e"})),
        ("createApiKey", json!({"name": "k"})),
    ] {
        assert_refused(
            &app.try_command(command, details).await,
            "conflict",
            "being erased",
        );
    }
}

#[tokio::test]
async fn tombstones_cost_a_page_nothing_until_it_reaches_their_deliveries() {
    let app = App::start().await;
    for number in 0..40 {
        let webhook = app.webhook().await;
        if number % 2 == 0 {
            app.send(event(&format!("old-{number}"))).await;
            app.skip(seconds(1));
        }
        app.command("deleteWebhook", webhook).await;
    }
    app.webhook().await;
    for number in 0..4 {
        app.send(event(&format!("new-{number}"))).await;
    }
    app.tap.take_calls();

    app.command("listDeliveries", json!({"limit": 3})).await;

    assert_eq!(reads_of_deliveries(&app), 1);
    for limit in [1, 7, 200] {
        let log = app
            .all_pages("listDeliveries", json!({"limit": limit}))
            .await;
        assert_eq!(
            (log.as_array().unwrap().len(), &log[23]["eventId"]),
            (24, &json!("old-0"))
        );
    }
}

#[tokio::test]
async fn a_delivery_made_after_its_webhook_was_deleted_is_in_the_log() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.publish(event("late")).await;
    app.tap.fail(1, "PutItem", "webhookKey", Failure::Stall);

    tokio::join!(app.run(), async {
        app.tap.has_stopped_a_call().await;
        app.command("deleteWebhook", webhook).await;
        app.tap.resume();
    });
    app.skip(hours(48));

    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "status"),
        json!(["cancelled"])
    );
}

#[tokio::test]
async fn a_company_with_1000_tombstones_creates_again_when_some_expire() {
    let app = App::start().await;
    for _ in 0..5 {
        let create_and_delete = async || app.command("deleteWebhook", app.webhook().await).await;
        join_all((0..200).map(|_| create_and_delete())).await;
    }

    let one_more = json!({"url": app.receiver.url("/"), "eventType": "a.b"});
    assert_refused(
        &app.try_command("createWebhook", one_more.clone()).await,
        "limit",
        "1000 deleted webhooks",
    );
    app.skip(hours(24));
    app.command("createWebhook", one_more).await;
}

#[tokio::test]
async fn expired_rows_count_against_a_pages_budget_and_a_turns() {
    let app = App::start().await;
    app.command("pauseWebhook", app.webhook().await).await;
    app.send(event("e")).await;
    let held = app
        .stack
        .dynamodb
        .scan()
        .table_name("deliveries")
        .send()
        .await
        .unwrap()
        .items
        .unwrap()
        .remove(0);
    for number in 0..2100 {
        let id = held["deliveryId"].as_s().unwrap();
        let id = AttributeValue::S(format!("{}{number:012}{}", &id[..16], &id[28..]));
        let put = app
            .stack
            .dynamodb
            .put_item()
            .table_name("deliveries")
            .set_item(Some(held.clone()));
        put.item("deliveryId", id.clone())
            .item("failureId", id)
            .send()
            .await
            .unwrap();
    }
    app.skip(hours(31 * 24));

    let page = app.command("listDeliveries", json!({})).await;
    assert!(
        page["items"] == json!([]) && page["cursor"].is_string(),
        "{page}"
    );
    assert!(
        app.command("listDeliveries", json!({"cursor": page["cursor"]}))
            .await["cursor"]
            .is_null()
    );
    let job = json!({
        "jobId": app.command("resendMany", json!({"from": "2000-01-01"})).await["job"]["id"],
    });
    app.run_batch("jobs").await;
    assert_eq!(
        app.command("getJob", job.clone()).await["job"]["status"],
        "running"
    );
    app.advance(minutes(1)).await;
    assert_eq!(app.command("getJob", job).await["job"]["status"], "done");
}

#[tokio::test]
async fn a_busy_failing_webhook_starves_neither_a_pause_nor_its_suspension() {
    let settings = [
        ("POMBO_RETRY_SCHEDULE", "none"),
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_SUSPEND_AFTER", "0s"),
    ];
    for status in ["paused", "suspended"] {
        let app = App::with(&settings).await;
        let webhook = app.webhook().await;
        app.abandon(1).await;
        app.tap.fail_when(move |call| {
            let request = call.request.to_string();
            (request.contains(status) && request.contains("#revision")).then_some(Failure::Stall)
        });
        let change = async {
            if status == "paused" {
                drop(app.command("pauseWebhook", webhook.clone()).await)
            } else {
                app.sweep().await
            }
        };

        // A delivery is abandoned between the read and the write. A second try of the write would
        // stall for good.
        tokio::join!(change, async {
            app.tap.has_stopped_a_call().await;
            app.abandon(1).await;
            app.tap.resume();
        });

        let state = app.state_of(&webhook).await;
        assert_eq!(
            (text(&state["status"]), &state["streak"]["abandoned"]),
            (status, &json!(2))
        );
    }
}
