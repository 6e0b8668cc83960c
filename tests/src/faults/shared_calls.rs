//! The writes of a batch share calls, and a shared call that goes wrong changes no result.

use serde_json::{Value, json};

use crate::support::{App, event, minutes, pluck, tap::Failure, with};

const SHARED: &str = "BatchExecuteStatement";

async fn app_with_events(ids: &[&str]) -> App {
    let app = App::start().await;
    app.webhook().await;
    for id in ids {
        app.publish(event(id)).await;
    }
    app.tap.take_calls();
    app
}

/// How many calls of each of these kinds there have been since the last look.
fn count_calls<const KINDS: usize>(app: &App, kinds: [&str; KINDS]) -> [usize; KINDS] {
    let calls = app.tap.take_calls();
    kinds.map(|kind| calls.iter().filter(|call| call.operation == kind).count())
}

async fn assert_each_was_sent_once(app: &App, count: usize) {
    let log = app.deliveries(json!({"limit": 200})).await;
    assert_eq!(pluck(&log, "status"), json!(vec!["delivered"; count]));
    assert_eq!(app.receiver.count(), count);
    assert!(app.queued().await.is_empty());
}

#[tokio::test]
async fn a_batch_stores_its_events_creates_its_deliveries_and_claims_them_in_three_calls() {
    let app = app_with_events(&["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"]).await;

    app.run_batch("events").await;
    assert_eq!(count_calls(&app, [SHARED, "PutItem"]), [2, 0]);
    app.run().await;

    // Which outcomes share a call depends on when their replies come.
    let calls = app.tap.take_calls();
    let claims = calls.iter().filter(|it| it.is(SHARED, "RETURNING"));
    assert_eq!(claims.count(), 1);
    assert!(calls.iter().all(|it| it.operation != "UpdateItem"));
    assert_each_was_sent_once(&app, 10).await;
}

#[tokio::test]
async fn a_lone_event_shares_nothing_and_a_fan_out_goes_25_at_a_time() {
    let app = app_with_events(&["lone"]).await;
    app.run().await;
    assert_eq!(count_calls(&app, [SHARED]), [0]);

    for _ in 1..30 {
        app.webhook().await;
    }
    app.publish(event("wide")).await;
    app.tap.take_calls();
    app.run_batch("events").await;

    assert_eq!(count_calls(&app, [SHARED, "PutItem"]), [2, 1]);
    app.run().await;
    assert_each_was_sent_once(&app, 31).await;
}

#[tokio::test]
async fn a_shared_call_that_fails_in_any_way_loses_and_repeats_nothing() {
    let denial = json!({"__type": "AccessDeniedException", "message": "no"});
    let throttled = json!({"Error": {"Code": "ThrottlingError"}});
    let failures = [
        Failure::Before,
        Failure::After,
        Failure::Answer(400, denial),
        Failure::Answer(200, json!({"Responses": vec![throttled; 3]})),
        Failure::Answer(200, json!({"Responses": [{}]})),
    ];
    for failure in failures {
        for statement in [r#"INTO \"events"#, r#"INTO \"deliveries"#, "RETURNING"] {
            let app = app_with_events(&["a", "b", "c"]).await;
            app.tap.fail(1, SHARED, statement, failure.clone());

            app.run().await;

            let calls = app.tap.take_calls();
            let alone = calls.iter().filter(|it| {
                it.is("PutItem", "attribute_not_exists") || it.operation == "UpdateItem"
            });
            assert_eq!(alone.count(), 3, "{statement}");
            assert_each_was_sent_once(&app, 3).await;
        }
    }
}

/// The stored deliveries of two events to a paused webhook, whose outcomes are known at once. Ids
/// and times are the same in every app, but for the webhook's id.
async fn held_deliveries(failure: Option<Failure>) -> (Value, usize) {
    let app = App::start().await;
    let webhook = app.webhook().await;
    app.command("pauseWebhook", webhook.clone()).await;
    for id in ["a", "b"] {
        app.publish(event(id)).await;
    }
    if let Some(failure) = failure {
        app.tap.fail(1, SHARED, "REMOVE", failure);
    }
    app.run().await;

    let calls = app.tap.take_calls();
    let alone = calls.iter().filter(|it| it.is("PutItem", "claimedBy"));
    let scan = app.stack.dynamodb.scan().table_name("deliveries");
    let items = scan.send().await.unwrap().items.unwrap();
    let mut items: Vec<Value> = serde_dynamo::from_items(items).unwrap();
    for item in &mut items {
        for holds_the_webhooks_id in ["webhookKey", "deliveryId", "failureId"] {
            assert!(item[holds_the_webhooks_id].take().is_string());
        }
    }
    items.sort_by_key(|item| item["eventId"].to_string());
    (json!(items), alone.count())
}

#[tokio::test]
async fn a_shared_record_leaves_just_what_a_plain_one_does() {
    let (shared, alone) = held_deliveries(None).await;
    assert_eq!(pluck(&shared, "status"), json!(["held", "held"]));
    assert_eq!(alone, 0);

    for failure in [Failure::Before, Failure::After] {
        assert_eq!(held_deliveries(Some(failure)).await, (shared.clone(), 2));
    }
}

#[tokio::test]
async fn a_claim_that_does_not_return_its_delivery_is_made_again() {
    let app = app_with_events(&["a", "b"]).await;
    let bare = Failure::Answer(200, json!({"Responses": [{}, {}]}));
    app.tap.fail(1, SHARED, "RETURNING", bare);

    app.run().await;

    assert_eq!(count_calls(&app, ["UpdateItem"]), [2]);
    assert_each_was_sent_once(&app, 2).await;
}

#[tokio::test]
async fn repeats_within_a_batch_and_across_batches_are_known() {
    let app = app_with_events(&["old"]).await;
    app.run().await;
    for id in ["old", "new", "new", "other"] {
        app.publish(event(id)).await;
    }
    let different = with(event("other"), json!({"data": {"Id": 8}}));
    app.publish(different).await;

    app.run_batch("events").await;
    for copy in app.queued().await {
        app.requeue(copy);
    }
    app.advance(minutes(2)).await;

    let metrics = app.metrics();
    let counts = ["Accepted", "Duplicate", "Refused", "Fault"].map(|name| &metrics[name]);
    assert_eq!(json!(counts), json!([3, 2, 1, Value::Null]));
    assert_each_was_sent_once(&app, 3).await;
}

#[tokio::test]
async fn a_shared_claim_takes_no_delivery_that_is_held_by_another_worker_or_done() {
    let app = app_with_events(&["a", "b"]).await;
    app.run_batch("events").await;
    let queued = app.queued().await;
    let copies: Vec<_> = queued.into_iter().map(|it| it.record).collect();
    app.receiver.hold("/hook");

    let second_worker = async {
        app.receiver.has_received(2).await;
        app.invoke("deliveries", copies.clone()).await;
        app.receiver.release();
    };
    tokio::join!(app.run_batch("deliveries"), second_worker);
    app.advance(minutes(2)).await;

    assert_each_was_sent_once(&app, 2).await;
}
