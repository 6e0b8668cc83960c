//! Back-fills. The simulation has them among faults and races.

use serde_json::{Value, json};

use crate::support::{
    App, SCHEDULE, START, assert_contains, assert_refused, event_of, hours, invoice, minutes,
    pluck, seconds, tap::Failure, text, with,
};

/// A job's matched, delivered, failed and skipped.
fn counts(job: &Value) -> Value {
    json!([
        job["matched"],
        job["delivered"],
        job["failed"],
        job["skipped"]
    ])
}

/// A webhook for dollars, made an hour after these events. Until then one for euros kept the log.
async fn new_webhook_after(app: &App, events: impl IntoIterator<Item = Value>) -> Value {
    let euros = json!({"eventTypes": ["*"], "filter": {"currency": ["eur"]}, "paused": true});
    app.webhook_with(euros).await;
    app.send_in_order(events).await;
    app.skip(hours(1));
    app.webhook_for("usd").await
}

fn dollars(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|number| invoice(&format!("n{number}"), "usd"))
}

async fn start(app: &App, webhook: &Value, arguments: Value) -> Value {
    let arguments = with(with(webhook.clone(), json!({"from": START})), arguments);
    json!({"jobId": app.command("backfill", arguments).await["job"]["id"]})
}

async fn mend_filter(app: &App, webhook: &Value, currencies: Value) {
    let filter = json!({"filter": {"currency": currencies}});
    app.command("updateWebhook", with(webhook.clone(), filter))
        .await;
}

#[tokio::test]
async fn a_mended_filter_gets_what_it_missed_once_and_oldest_first() {
    let app = App::start().await;
    let webhook = app.webhook_for("brl").await;
    app.webhook_with(json!({"eventTypes": ["*"], "filter": {"currency": ["eur"]}, "paused": true}))
        .await;
    let other_type = event_of("order", "order.placed", json!({"currency": "usd"}));
    let events = [
        ("a", "usd"),
        ("b", "brl"),
        ("c", "eur"),
        ("d", "gbp"),
        ("e", "usd"),
    ];
    app.send_in_order(events.map(|(id, currency)| invoice(id, currency)))
        .await;
    app.send(other_type).await;
    let body = app.command("getEvent", json!({"eventId": "e"})).await["body"].take();

    mend_filter(&app, &webhook, json!(["usd", "brl", "eur"])).await;
    let job = app.backfill(&webhook).await;
    let repeat = app.backfill(&webhook).await;
    app.send(invoice("a", "usd")).await;

    assert_eq!(app.receiver.event_ids(), json!(["b", "a", "c", "e"]));
    assert_eq!(app.receiver.last().body, body);
    assert_eq!(
        json!([job["kind"], job["status"]]),
        json!(["backfill", "done"])
    );
    assert_eq!(counts(&job), json!([3, 3, 0, 0]));
    assert_eq!(counts(&repeat), json!([0, 0, 0, 0]));
    assert_eq!(
        pluck(
            &app.events(json!({"eventType": "invoice.paid"})).await,
            "outcome"
        ),
        json!(["accepted", "unmatched", "accepted", "accepted", "accepted"])
    );
}

#[tokio::test]
async fn logs_traces_stats_and_erasure_find_a_delivery_from_before_its_webhook() {
    let app = App::start().await;
    let webhook = new_webhook_after(&app, dollars(2)).await;
    let delivered = async || {
        let arguments = with(webhook.clone(), json!({"from": START, "step": "day"}));
        app.command("getStats", arguments).await["items"][0]["delivered"].take()
    };
    app.skip(hours(1));
    assert_eq!(delivered().await, 0);
    app.metrics();

    app.backfill(&webhook).await;

    assert_eq!(app.delivery("n0").await["backfilled"], true);
    let trace = app.command("traceEvent", json!({"eventId": "n0"})).await;
    assert_eq!(trace["event"]["outcome"], "accepted");
    assert_eq!(trace["webhooks"][0]["delivery"]["status"], "delivered");
    assert_eq!(delivered().await, 2);
    // Their age is no sign that delivery is slow.
    assert!(!app.metrics().to_string().contains("FirstAttempt"));

    app.command("eraseEvent", json!({"eventId": "n0"})).await;
    app.advance(minutes(2)).await;
    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "eventId"),
        json!(["n1"])
    );
    assert_eq!(delivered().await, 1);
}

#[tokio::test]
async fn it_keeps_to_its_period_its_type_and_its_pace() {
    let app = App::start().await;
    let voided = event_of("voided", "invoice.voided", json!({"currency": "usd"}));
    let webhook =
        new_webhook_after(&app, dollars(3).chain([voided]).chain(dollars(12).skip(3))).await;
    let arguments = json!({
        "from": "2100-01-01T00:00:01Z",
        "to": "2100-01-01T00:00:10Z",
        "eventType": "invoice.paid",
        "perSecond": 1,
    });

    let job = start(&app, &webhook, arguments).await;
    app.advance(seconds(4)).await;
    assert_eq!(app.receiver.count(), 5);
    app.advance(seconds(6)).await;

    let expected: Value = (1..10).map(|number| format!("n{number}")).collect();
    assert_eq!(app.receiver.event_ids(), expected);
    // A period that ended long ago needs no second pass.
    assert_eq!(app.command("getJob", job).await["job"]["status"], "done");
}

#[tokio::test]
async fn a_failure_gets_the_usual_retries_and_then_counts_as_missed() {
    let app = App::start().await;
    let webhook = new_webhook_after(&app, dollars(1)).await;
    app.receiver.answer(500);

    let job = app.backfill(&webhook).await;
    app.advance(SCHEDULE).await;

    assert_eq!(counts(&job), json!([1, 0, 1, 0]));
    assert_eq!(app.receiver.count(), 4);
    assert_eq!(app.missed_since(&webhook).await, START);
}

#[tokio::test]
async fn a_live_event_does_not_wait_behind_a_long_back_fill_in_a_paced_line() {
    let app = App::start().await;
    let webhook = new_webhook_after(&app, dollars(30)).await;
    app.command(
        "updateWebhook",
        with(webhook.clone(), json!({"perSecond": 1})),
    )
    .await;

    start(&app, &webhook, json!({})).await;
    app.advance(seconds(3)).await;
    app.send(invoice("live", "usd")).await;
    app.advance(minutes(2)).await;

    let ids = app.receiver.event_ids();
    let ids = ids.as_array().unwrap();
    let position = ids.iter().position(|id| id == "live").unwrap();
    assert!(position < 15, "{ids:?}");
    assert_eq!(ids.len(), 31);
}

#[tokio::test]
async fn a_pause_holds_the_rest_as_missed() {
    let app = App::start().await;
    let webhook = new_webhook_after(&app, dollars(8)).await;
    let job = start(&app, &webhook, json!({"perSecond": 1})).await;
    app.advance(seconds(1)).await;

    app.command("pauseWebhook", webhook.clone()).await;
    app.advance(minutes(1)).await;
    assert_eq!(
        counts(&app.command("getJob", job).await["job"]),
        json!([8, 2, 0, 6])
    );

    app.command(
        "reactivateWebhook",
        with(webhook, json!({"resendMissed": true})),
    )
    .await;
    app.advance(minutes(1)).await;
    assert_eq!(app.receiver.count(), 8);
}

#[tokio::test]
async fn a_cancelled_one_leaves_nothing_pending_and_another_sends_the_rest() {
    let app = App::start().await;
    let webhook = new_webhook_after(&app, dollars(12)).await;
    let job = start(&app, &webhook, json!({"perSecond": 1})).await;
    app.advance(seconds(1)).await;

    app.command("cancelJob", job).await;
    app.advance(minutes(1)).await;

    assert!(
        (2..8).contains(&app.receiver.count()),
        "{}",
        app.receiver.count()
    );
    assert_eq!(
        app.deliveries(json!({"status": "pending"})).await,
        json!([])
    );
    app.backfill(&webhook).await;
    assert_eq!(app.receiver.count(), 12);
}

#[tokio::test]
async fn an_event_that_is_erased_or_replaced_after_it_was_found_is_not_sent() {
    let app = App::start().await;
    let webhook = new_webhook_after(&app, dollars(3)).await;
    let job = start(&app, &webhook, json!({})).await;
    assert_eq!(app.run_batch("jobs").await, 1);

    let events = app.stack.services.store.events();
    events
        .erase(&"42".parse().unwrap(), &"n0".parse().unwrap())
        .await
        .unwrap();
    app.command("publishEvent", json!({"event": invoice("n1", "gbp")}))
        .await;
    app.advance(minutes(1)).await;

    assert_eq!(app.receiver.event_ids(), json!(["n2"]));
    assert_eq!(
        counts(&app.command("getJob", job).await["job"]),
        json!([3, 1, 0, 2])
    );
}

#[tokio::test]
async fn of_two_unmatched_once_only_events_one_is_sent_and_takes_the_marker() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let filled = |id| {
        let event = event_of(id, "AllAttachmentsFilled", json!({"Id": 7}));
        with(event, json!({"operationId": 1}))
    };
    app.send_in_order([filled("a"), filled("b")]).await;
    let webhook = app
        .webhook_with(json!({"eventType": "AllAttachmentsFilled"}))
        .await;

    app.backfill(&webhook).await;
    app.send(filled("c")).await;

    assert_eq!(app.receiver.count(), 1);
}

#[tokio::test]
async fn an_event_that_was_routed_by_the_old_filter_and_stored_after_the_start_is_sent() {
    let app = App::start().await;
    let webhook = app.webhook_for("eur").await;
    app.publish(invoice("late", "usd")).await;
    app.tap.fail(1, "PutItem", "42#event#late", Failure::Stall);

    let meanwhile = async {
        app.tap.has_stopped_a_call().await;
        mend_filter(&app, &webhook, json!(["usd"])).await;
        start(&app, &webhook, json!({})).await;
        app.advance(seconds(5)).await;
        app.tap.resume();
    };
    tokio::join!(app.run_batch("events"), meanwhile);
    app.advance(minutes(1)).await;

    assert_eq!(app.receiver.event_ids(), json!(["late"]));
}

#[tokio::test]
async fn an_event_whose_ingest_died_and_came_back_after_the_back_fill_is_sent() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["*"], "paused": true}))
        .await;
    app.tap.fail(1, "PutItem", "42#event#late", Failure::After);
    app.send(invoice("late", "usd")).await;
    app.purge_queues().await;

    app.skip(hours(1));
    let backfilled = app.webhook_for("usd").await;
    app.webhook_for("usd").await;
    app.backfill(&backfilled).await;
    assert_eq!(app.receiver.count(), 0);
    app.send(invoice("late", "usd")).await;

    let delivered = app.deliveries(json!({"status": "delivered"})).await;
    assert_eq!(
        pluck(&delivered, "webhookId"),
        json!([backfilled["webhookId"]])
    );
}

#[tokio::test]
async fn asking_twice_gives_one_job_unless_the_webhook_has_changed() {
    let app = App::start().await;
    let webhook = new_webhook_after(&app, [invoice("a", "usd"), invoice("b", "gbp")]).await;

    let first = start(&app, &webhook, json!({})).await;
    app.advance(seconds(5)).await;
    assert_eq!(start(&app, &webhook, json!({})).await, first);

    mend_filter(&app, &webhook, json!(["gbp"])).await;
    app.backfill(&webhook).await;
    assert_eq!(app.receiver.event_ids(), json!(["a", "b"]));
}

#[tokio::test]
async fn it_is_refused_with_the_cause_and_shares_the_limit_on_bulk_resends() {
    let app = App::start().await;
    let webhook = app.webhook_for("usd").await;
    let asked = async |arguments: Value| {
        let usual = with(webhook.clone(), json!({"from": START}));
        app.try_command("backfill", with(usual, arguments)).await
    };

    assert_refused(
        &asked(json!({"from": null})).await,
        "invalid",
        "from: is required",
    );
    assert_refused(
        &asked(json!({"from": "2101-01-01"})).await,
        "invalid",
        "in the future",
    );
    assert_refused(
        &asked(json!({"eventType": "a.b"})).await,
        "invalid",
        "does not listen to",
    );
    assert_refused(
        &asked(json!({"companyId": 7})).await,
        "not_found",
        "webhookId",
    );

    for pace in 1..=50 {
        app.command("resendMany", json!({"from": START, "perSecond": pace}))
            .await;
    }
    assert_refused(&asked(json!({})).await, "limit", "at most 50");

    app.command("pauseWebhook", webhook.clone()).await;
    assert_refused(&asked(json!({})).await, "conflict", "paused");
}

#[tokio::test]
async fn the_panels_offer_reaches_back_before_the_webhook_and_to_the_event_that_led_there() {
    let app = App::start().await;
    app.skip(hours(20 * 24));
    let webhook = app.webhook_for("usd").await;
    let member = app.signed_in(42, "ana@example.com", true).await;
    let offer = format!("/webhooks/{}/backfill", text(&webhook["webhookId"]));

    for (query, from) in [
        ("widened=1", "2100-01-14T00:00"),
        ("since=2100-01-02", "2100-01-02T00:00"),
    ] {
        assert_contains(&member.get(&format!("{offer}?{query}")).await.text, from);
    }
}
