//! The operator's repairs and metrics.

use futures::future::join_all;
use serde_json::json;

use crate::support::{App, assert_contains, event, hours, pluck, seconds, text, with};

#[tokio::test]
async fn a_refused_event_can_be_read_twice_and_replayed_once_its_cause_is_gone() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("e")).await;
    let clash = with(event("e"), json!({"data": {"Id": 8}})).to_string();
    app.send(&clash).await;

    for _ in 0..2 {
        let listed = app.command("listRejected", json!({})).await["items"].take();
        assert_eq!(pluck(&listed, "body"), json!([clash]));
        assert_contains(
            text(&listed[0]["reason"]),
            "already belongs to a different event",
        );
    }
    app.skip(hours(31 * 24));
    assert_eq!(
        app.command("replayRejected", json!({})).await,
        json!({"replayed": 1})
    );
    app.run().await;

    assert_eq!(app.receiver.last().json()["Data"]["Id"], 8);
    assert_eq!(app.rejected().await, []);
}

#[tokio::test]
async fn a_replay_takes_no_more_than_its_limit() {
    let app = App::start().await;
    for number in 0..13 {
        app.send(number).await;
    }

    assert_eq!(
        app.command("replayRejected", json!({"limit": 11})).await,
        json!({"replayed": 11})
    );

    assert_eq!(
        (app.queued().await.len(), app.rejected().await.len()),
        (11, 2)
    );
}

#[tokio::test]
async fn rotating_the_key_reseals_every_webhook_and_changes_no_signature() {
    let app = App::start().await;
    app.webhook_with(json!({"headers": {"X-Token": "token"}}))
        .await;
    app.webhook_with(json!({"companyId": 43})).await;
    app.command("deleteWebhook", app.webhook().await).await;
    app.receiver.answer(500);
    app.send(event("e")).await;
    let old_key = r#""keyVersion":1,"#;
    assert_contains(&app.stored_text().await, old_key);

    assert_eq!(
        app.command("rotateKey", json!({})).await,
        json!({"resealed": 2, "cursor": null})
    );
    app.advance(seconds(30)).await;

    assert!(!app.stored_text().await.contains(old_key));
    let [before, after] = &app.receiver.requests()[..] else {
        panic!("expected two requests")
    };
    assert_eq!(
        (after.header("x-forsign-signature"), after.header("x-token")),
        (before.header("x-forsign-signature"), "token")
    );
}

#[tokio::test]
async fn metrics_are_one_line_in_embedded_metric_format() {
    let app = App::with(&[
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_SUSPEND_AFTER", "1m"),
    ])
    .await;
    app.webhook().await;
    app.publish(event("e")).await;
    app.run_batch("events").await;
    app.skip(seconds(2));
    for message in [
        event("e"),
        json!({}),
        with(event("f"), json!({"companyId": 43})),
    ] {
        app.send(message).await;
    }
    app.abandon(1).await;
    app.sweep().await;
    app.send(event("held")).await;

    insta::assert_snapshot!(format!("{:#}", app.metrics()));
    assert!(app.metrics().is_null());
}

#[tokio::test]
async fn a_job_rotates_the_key_and_requeues_a_table_of_many_slices() {
    let app = App::start().await;
    for company in 0..3 {
        join_all((0..170).map(|_| app.webhook_with(json!({"companyId": company})))).await;
        app.publish(with(event("e"), json!({"companyId": company})))
            .await;
    }
    app.run_batch("events").await;
    app.purge_queues().await;

    for command in ["rotateKey", "requeueStranded"] {
        let started = app.command(command, json!({"asJob": true})).await["job"].take();
        app.run().await;
        let job = app
            .command("getJob", json!({"companyId": null, "jobId": started["id"]}))
            .await["job"]
            .take();
        assert_eq!(
            json!([job["kind"], job["status"], job["matched"]]),
            json!([command, "done", 510])
        );
    }

    assert_eq!(app.receiver.count(), 510);
    assert!(!app.stored_text().await.contains(r#""keyVersion":1,"#));
}
