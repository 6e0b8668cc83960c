//! Attempts, their verdicts and their schedule.

use axum::{http::StatusCode, response::Redirect};
use serde_json::{Value, json};

use crate::support::{App, SCHEDULE, event, hours, pluck, seconds, text, with};

fn queued_delays(app: &App) -> Vec<Value> {
    let sends = app
        .tap
        .take_calls()
        .into_iter()
        .filter(|call| call.operation == "SendMessageBatch");
    sends
        .map(|call| {
            json!([
                text(&call.request["QueueUrl"]).rsplit('/').next(),
                call.request["Entries"][0]["DelaySeconds"]
            ])
        })
        .collect()
}

#[tokio::test]
async fn a_failing_delivery_waits_30_120_and_600_seconds_and_has_no_fifth_attempt() {
    let app = App::start().await;
    app.webhook().await;
    app.receiver.answer(503);

    app.send(event("e")).await;
    let waiting = app.delivery("e").await;
    assert_eq!(
        [&waiting["status"], &waiting["nextAttemptAt"]],
        ["retrying", "2100-01-01T00:00:30.000Z"]
    );
    app.advance(hours(48)).await;

    assert_eq!(
        json!(queued_delays(&app)),
        json!([
            ["deliveries", 0],
            ["retries", 30],
            ["retries", 120],
            ["retries", 600]
        ])
    );
    let delivery = app.delivery("e").await;
    assert_eq!(
        [&delivery["status"], &delivery["nextAttemptAt"]],
        [&json!("abandoned"), &Value::Null]
    );
    assert_eq!(
        pluck(&delivery["attempts"], "startedAt"),
        json!(
            ["00:00", "00:30", "02:30", "12:30"].map(|time| format!("2100-01-01T00:{time}.000Z"))
        )
    );
    let numbers: Vec<_> = app
        .receiver
        .requests()
        .iter()
        .map(|request| request.header("webhook-attempt").to_owned())
        .collect();
    assert_eq!(numbers, ["1", "2", "3", "4"]);
    assert!(app.queued().await.is_empty());
}

#[tokio::test]
async fn a_retry_that_succeeds_ends_the_schedule_and_both_attempts_are_recorded() {
    let app = App::start().await;
    app.webhook().await;
    app.receiver
        .answer_with(|_| (StatusCode::BAD_GATEWAY, "down"));
    app.send(event("e")).await;

    app.receiver
        .answer_with(|_| (StatusCode::ACCEPTED, "thanks"));
    app.advance(SCHEDULE).await;

    let attempt = |number, second, status, response| {
        json!({
            "number": number,
            "trigger": "schedule",
            "startedAt": format!("2100-01-01T00:00:{second}.000Z"),
            "durationMs": 0,
            "url": app.receiver.url("/hook"),
            "statusCode": status,
            "error": null,
            "response": response,
        })
    };
    let delivery = app.delivery("e").await;
    assert_eq!(delivery["status"], "delivered");
    assert_eq!(
        delivery["attempts"],
        json!([
            attempt(1, "00", 502, "down"),
            attempt(2, "30", 202, "thanks")
        ])
    );
}

#[tokio::test]
async fn the_wait_runs_from_the_end_of_the_failed_attempt() {
    let app = App::start().await;
    app.webhook().await;
    app.receiver.answer(500);
    app.receiver.hold("/hook");

    tokio::join!(app.send(event("e")), async {
        app.receiver.has_received(1).await;
        app.skip(seconds(20));
        app.receiver.release();
    });

    let delivery = app.delivery("e").await;
    assert_eq!(delivery["attempts"][0]["durationMs"], 20_000);
    assert_eq!(delivery["nextAttemptAt"], "2100-01-01T00:00:50.000Z");
}

#[tokio::test]
async fn a_wait_longer_than_sqs_allows_is_made_in_hops() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "40m")]).await;
    app.webhook().await;
    app.receiver.answer(500);

    app.send(event("e")).await;
    app.advance(hours(1)).await;

    assert_eq!(
        json!(queued_delays(&app)),
        json!([
            ["deliveries", 0],
            ["retries", 900],
            ["retries", 900],
            ["retries", 600]
        ])
    );
    assert_eq!(
        app.delivery("e").await["attempts"][1]["startedAt"],
        "2100-01-01T00:40:00.000Z"
    );
}

#[tokio::test]
async fn only_a_2xx_is_success_and_a_redirect_is_not_followed() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    app.webhook().await;
    for (status, verdict) in [
        (200, "delivered"),
        (204, "delivered"),
        (299, "delivered"),
        (300, "abandoned"),
        (410, "abandoned"),
    ] {
        app.receiver.answer(status);
        app.send(event(&status.to_string())).await;
        assert_eq!(app.delivery(&status.to_string()).await["status"], verdict);
    }

    app.receiver
        .answer_with(|_| Redirect::temporary("/elsewhere"));
    app.send(event("moved")).await;

    assert_eq!(
        app.delivery("moved").await["attempts"][0]["statusCode"],
        307
    );
    assert_eq!(app.receiver.last().path, "/hook");
}

#[tokio::test]
async fn an_attempt_with_no_status_records_the_kind_of_error() {
    let app = App::with(&[("POMBO_REQUEST_TIMEOUT", "2s")]).await;
    let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    app.receiver.hold("/hangs");
    for (kind, url) in [
        ("timeout", app.receiver.url("/hangs")),
        ("dns", "http://unknown.test/".to_owned()),
        (
            "connection",
            format!("http://{}/", not_listening.local_addr().unwrap()),
        ),
        ("tls", app.receiver.url("/").replace("http", "https")),
    ] {
        let webhook = app
            .webhook_with(json!({"url": url, "companyId": kind}))
            .await;
        app.send(with(event("e"), json!({"companyId": kind}))).await;

        let delivery = &app.deliveries(webhook.clone()).await[0];
        assert_eq!(
            [
                &delivery["status"],
                &delivery["attempts"][0]["error"]["kind"]
            ],
            ["retrying", kind]
        );
        assert!(delivery["attempts"][0]["statusCode"].is_null());
        assert!(app.state_of(&webhook).await["streak"].is_object());
    }
}

#[tokio::test]
async fn a_name_is_dialled_only_where_its_address_is_allowed() {
    for (networks, error_kind, requests) in [
        ("127.0.0.0/8", json!(null), 1),
        ("none", json!("blocked"), 0),
    ] {
        let app = App::with(&[("POMBO_ALLOW_NETWORKS", networks)]).await;
        app.webhook_with(json!({"url": format!("http://receiver.test:{}/", app.receiver.port)}))
            .await;

        app.send(event("e")).await;

        assert_eq!(
            app.delivery("e").await["attempts"][0]["error"]["kind"],
            error_kind
        );
        assert_eq!(app.receiver.count(), requests);
    }
}

#[tokio::test]
async fn only_the_first_kib_of_a_large_or_binary_reply_is_kept() {
    let app = App::start().await;
    app.webhook().await;
    for (id, reply, kept) in [
        ("large", vec![b'.'; 5_000_000], ".".repeat(1024)),
        ("binary", vec![0xff; 4000], "\u{fffd}".repeat(341)),
    ] {
        let refusal = (StatusCode::CONFLICT, reply);
        app.receiver.answer_with(move |_| refusal.clone());
        app.send(event(id)).await;
        let delivery = app.delivery(id).await;
        assert_eq!(
            [&delivery["status"], &delivery["attempts"][0]["response"]],
            ["retrying", &kept]
        );
    }
}

#[tokio::test]
async fn a_long_reply_to_a_success_is_cut_to_cost_no_more_and_others_are_kept() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    app.webhook().await;
    let mut dice = fastrand::Rng::with_seed(1);
    let reply: String = (0..512).map(|_| dice.char('à'..='ÿ')).collect();
    let answer = |status| {
        let answer = (StatusCode::from_u16(status).unwrap(), reply.clone());
        app.receiver.answer_with(move |_| answer.clone());
    };

    answer(200);
    app.publish(event("fine")).await;
    app.tap.take_calls();
    app.run().await;
    let mut writes = app.tap.take_calls();
    writes.retain(|call| matches!(call.operation.as_str(), "PutItem" | "UpdateItem"));
    let units: Vec<_> = writes.iter().map(|call| call.capacity_units).collect();
    assert_eq!(units, [1.0; 4]);
    app.resend("fine").await;
    answer(500);
    app.send(event("failed")).await;

    let kept = pluck(&app.delivery("fine").await["attempts"], "response");
    let start = text(&kept[0]).strip_suffix('…').unwrap();
    assert!(reply.starts_with(start) && start.len() > 500);
    assert_eq!(kept[1], reply);
    assert_eq!(
        app.delivery("failed").await["attempts"][0]["response"],
        reply
    );
}

#[tokio::test]
async fn a_reply_is_kept_whole_if_cutting_it_would_save_nothing() {
    let app = App::start().await;
    let url = app.receiver.url(&"/long".repeat(100));
    app.webhook_with(json!({"url": url})).await;
    app.receiver.answer_with(|_| ".".repeat(1024));

    app.send(event("e")).await;

    let attempts = &app.delivery("e").await["attempts"];
    assert_eq!(attempts[0]["response"], ".".repeat(1024));
}

#[tokio::test]
async fn first_attempts_to_a_failing_webhook_move_to_the_retries_queue_unsent() {
    let app = App::start().await;
    app.webhook().await;
    app.receiver.answer(500);
    app.send(event("opens-the-streak")).await;

    app.publish(event("next")).await;
    app.run_batch("events").await;
    app.run_batch("deliveries").await;
    assert_eq!(app.receiver.count(), 1);

    app.run_batch("retries").await;
    assert_eq!(
        pluck(&app.delivery("next").await["attempts"], "number"),
        json!([1])
    );
}
