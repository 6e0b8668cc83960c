//! Health over time.

use aws_sdk_dynamodb::types::{PutRequest, WriteRequest};
use serde_json::{Value, json};

use crate::support::{
    App, START, assert_refused, event, event_of, hours, minutes, tap::Failure, text, with,
};

fn counts(stats: &Value) -> Vec<[u64; 3]> {
    let of =
        |item: &Value| ["delivered", "failed", "pending"].map(|name| item[name].as_u64().unwrap());
    stats["items"].as_array().unwrap().iter().map(of).collect()
}

async fn stats(app: &App, details: Value) -> Value {
    app.command("getStats", with(json!({"from": START}), details))
        .await
}

#[tokio::test]
async fn each_hour_counts_its_own_and_one_that_is_unfinished_stays_open() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "3h")]).await;
    let webhook = app.webhook().await;
    app.send(event("delivered")).await;
    app.command("sendTest", webhook.clone()).await;
    app.advance(hours(1)).await;
    app.receiver.answer(500);
    app.send(event("retried")).await;
    app.command(
        "pauseWebhook",
        app.webhook_with(json!({"eventType": "a.b"})).await,
    )
    .await;
    app.advance(hours(2)).await;
    app.send(event_of("held", "a.b", json!({}))).await;

    assert_eq!(
        counts(&stats(&app, json!({})).await),
        [[1, 0, 0], [0, 0, 1], [0, 0, 0], [0, 1, 0]]
    );
    app.receiver.answer(200);
    app.advance(hours(1)).await;

    assert_eq!(
        counts(&stats(&app, webhook).await),
        [[1, 0, 0], [1, 0, 0], [0; 3], [0; 3], [0; 3]]
    );
    let daily = stats(&app, json!({"step": "Day"})).await;
    assert_eq!(
        (counts(&daily), &daily["items"][0]["at"], &daily["partial"]),
        (vec![[2, 1, 0]], &json!(START), &json!(false))
    );
    assert_eq!(
        counts(&stats(&app, json!({"companyId": 43, "step": "day"})).await),
        [[0; 3]]
    );
    assert_refused(
        &app.try_command("getStats", json!({"step": "week"})).await,
        "invalid",
        "step: ",
    );
}

/// `POMBO_COUNTED=100000` runs it at the size that the manual names.
#[tokio::test]
async fn a_month_of_deliveries_is_counted_exactly_in_bounded_steps_and_then_read_from_its_rollups()
{
    let total: u64 = std::env::var("POMBO_COUNTED").map_or(9000, |count| count.parse().unwrap());
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.send(event("model")).await;
    let scan = app
        .stack
        .dynamodb
        .scan()
        .table_name("deliveries")
        .send()
        .await
        .unwrap();
    let model: Value = serde_dynamo::from_item(scan.items()[0].clone()).unwrap();
    let copy = |number: u64| {
        let mut item = model.clone();
        let at = app.now() + hours(29 * 24) / total as u32 * number as u32;
        item["deliveryId"] = json!(format!(
            "dlv_{:012x}{}",
            at.millis(),
            &text(&model["deliveryId"])[16..]
        ));
        item["createdAt"] = json!(at);
        item["attempts"][0]["durationMs"] = json!(number % 100 * 10 + 10);
        let put = PutRequest::builder()
            .set_item(Some(serde_dynamo::to_item(item).unwrap()))
            .build()
            .unwrap();
        WriteRequest::builder().put_request(put).build()
    };
    for numbers in (0..total).collect::<Vec<_>>().chunks(25) {
        let batch = app
            .stack
            .dynamodb
            .batch_write_item()
            .request_items("deliveries", numbers.iter().copied().map(copy).collect());
        batch.send().await.unwrap();
    }
    app.skip(hours(29 * 24 + 2));

    let view = async || {
        app.tap.take_calls();
        let stats = stats(&app, with(webhook.clone(), json!({"step": "day"}))).await;
        (stats, app.tap.take_calls().len())
    };
    let mut partial_views = 0;
    loop {
        let (stats, calls) = view().await;
        assert!(calls <= 150, "{calls} calls");
        if stats["partial"] == false {
            break;
        }
        partial_views += 1;
        assert!(partial_views <= total / 5000);
    }

    let (whole, calls) = view().await;
    assert_eq!(counts(&whole).iter().map(|day| day[0]).sum::<u64>(), total);
    assert!(
        partial_views > 0 && calls <= 4,
        "{partial_views} partial views, then {calls} calls"
    );
    for (name, exact) in [("medianMs", 500.0), ("p95Ms", 950.0)] {
        assert!(
            (whole["items"][3][name].as_f64().unwrap() / exact - 1.0).abs() < 0.1,
            "{}",
            whole["items"][3]
        );
    }
}

#[tokio::test]
async fn hours_that_were_counted_follow_a_resend_of_1100_and_an_erasure() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"paused": true})).await;
    for number in 0..1100 {
        app.publish(event(&number.to_string())).await;
    }
    app.advance(hours(3)).await;
    let daily = async |details: &Value| {
        counts(&stats(&app, with(details.clone(), json!({"step": "day"}))).await)
    };
    let views = [json!({}), webhook.clone()];
    for view in &views {
        assert_eq!(daily(view).await, [[0, 1100, 0]]);
    }

    app.command("reactivateWebhook", webhook).await;
    app.command("resendMany", json!({"from": START, "perSecond": 500}))
        .await;
    app.advance(minutes(10)).await;
    for view in &views {
        assert_eq!(daily(view).await, [[1100, 0, 0]]);
    }

    app.command("eraseEvent", json!({"eventId": "7"})).await;
    app.advance(minutes(10)).await;
    for view in &views {
        assert_eq!(daily(view).await, [[1099, 0, 0]]);
    }
}

#[tokio::test]
async fn a_row_that_is_written_hours_late_is_counted_in_the_hour_of_its_event() {
    let app = App::start().await;
    app.webhook().await;
    app.publish(event("late")).await;
    app.tap.fail(1, "PutItem", "webhookKey", Failure::Before);
    app.run_batch("events").await;
    app.skip(hours(2));
    assert_eq!(counts(&stats(&app, json!({})).await), [[0; 3]; 3]);

    app.run().await;

    assert_eq!(
        counts(&stats(&app, json!({})).await),
        [[1, 0, 0], [0; 3], [0; 3]]
    );
}

#[tokio::test]
async fn it_counts_the_very_period_that_the_log_would_list() {
    let app = App::start().await;
    app.webhook().await;
    for number in 0..12 {
        app.send(event(&number.to_string())).await;
        app.skip(minutes(20));
    }
    stats(&app, json!({})).await;
    let period = json!({"from": "2100-01-01T00:30:00Z", "to": "2100-01-01T02:20:00Z"});

    assert_eq!(
        app.deliveries(period.clone())
            .await
            .as_array()
            .unwrap()
            .len(),
        6
    );
    assert_eq!(
        counts(&stats(&app, period.clone()).await),
        [[1, 0, 0], [3, 0, 0], [2, 0, 0]]
    );
    assert_eq!(
        counts(&stats(&app, with(period, json!({"step": "day"}))).await),
        [[6, 0, 0]]
    );
}
