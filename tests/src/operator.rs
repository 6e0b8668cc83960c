//! The operator's repairs and metrics.

use futures::future::join_all;
use pombo_shared::{lambda::logging, rules::event::MAX_EVENT_BYTES};
use serde_json::{Value, json};

use crate::support::{App, assert_contains, event, hours, minutes, pluck, seconds, text, with};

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

#[tokio::test]
async fn a_refused_message_with_no_room_for_its_reason_is_kept_whole_and_explained() {
    let app = App::start().await;
    // JSON doubles these in a reply.
    let largest = "\"".repeat(MAX_EVENT_BYTES);
    for _ in 0..4 {
        app.send(&largest).await;
    }

    let listed = app.command("listRejected", json!({})).await;

    assert_eq!(app.queued().await.len(), 0);
    assert!(listed.to_string().len() < 6_000_000);
    assert!(listed["items"][0]["body"] == largest);
    assert_contains(text(&listed["items"][0]["reason"]), "not valid JSON");
    assert_eq!(
        app.command("replayRejected", json!({})).await,
        json!({"replayed": 4})
    );
    for replayed in app.queued().await {
        assert!(replayed.record.body.unwrap() == largest);
    }
}

#[tokio::test]
async fn the_largest_event_with_a_taken_id_is_explained_too() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("e")).await;
    let clash = |padding: usize| {
        with(
            event("e"),
            json!({"data": {"Id": 8, "Text": "x".repeat(padding)}}),
        )
        .to_string()
    };
    app.send(clash(MAX_EVENT_BYTES - clash(0).len())).await;

    let listed = app.command("listRejected", json!({})).await;

    assert_contains(
        text(&listed["items"][0]["reason"]),
        "already belongs to a different event",
    );
}

/// An app whose company 42, Acme, has a suspended webhook, 43 has two failing ones, and 44 has one
/// that works again but has missed a delivery.
async fn app_in_trouble() -> App {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "2")]).await;
    let of = |company: u32, id| with(event(id), json!({"companyId": company}));
    app.command("putCompany", json!({"name": "Acme"})).await;
    for company in [42, 43, 43, 44, 45] {
        app.webhook_with(json!({"companyId": company})).await;
    }
    app.abandon(2).await;
    app.receiver.answer(404);
    app.publish(of(44, "missed")).await;
    app.advance(hours(24)).await;
    app.sweep().await;

    app.receiver.answer(200);
    app.send(of(44, "delivered")).await;
    app.send(of(45, "delivered")).await;
    app.receiver.answer(503);
    app.send(of(43, "retrying")).await;
    app
}

#[tokio::test]
async fn the_status_lists_each_webhook_in_trouble_once_with_its_last_error() {
    let app = app_in_trouble().await;
    let status = async |arguments| app.command("getStatus", arguments).await;
    let summary = |list: &Value| {
        let fields = ["companyId", "companyName", "lastError"];
        json!([
            fields.map(|field| pluck(&list["items"], field)),
            list["partial"]
        ])
    };

    let all = status(json!({"companyId": null, "limit": 2})).await;
    let first = status(json!({"companyId": null, "limit": 1})).await;
    let of_one = status(json!({"companyId": 44})).await;

    assert_eq!(
        summary(&all["suspended"]),
        json!([[["42"], ["Acme"], ["HTTP 500"]], false])
    );
    assert_eq!(
        summary(&all["failing"]),
        json!([
            [["43", "43"], [null, null], ["HTTP 503", "HTTP 503"]],
            false
        ])
    );
    assert_eq!(
        summary(&all["missed"]),
        json!([[["44"], [null], ["HTTP 404"]], false])
    );
    assert_eq!(
        summary(&first["failing"]),
        json!([[["43"], [null], ["HTTP 503"]], true])
    );
    assert_eq!(of_one["missed"], all["missed"]);
    assert_eq!(of_one["failing"]["items"], json!([]));
}

#[tokio::test]
async fn the_status_counts_dead_letters_and_a_queue_that_cannot_be_read_hides_nothing_else() {
    let app = App::start().await;
    app.send("not an event").await;
    app.publish(event("e")).await;
    let sqs = &app.stack.sqs;
    let dead = sqs.send_message().message_body("dead");
    let url = |name| app.stack.queue_url(name);
    dead.queue_url(url("retries-dead-letter"))
        .send()
        .await
        .unwrap();
    sqs.delete_queue()
        .queue_url(url("jobs"))
        .send()
        .await
        .unwrap();

    let queues = app.command("getStatus", json!({})).await["queues"].take();

    assert_eq!(
        pluck(&queues, "name"),
        json!([
            "events",
            "deliveries",
            "retries",
            "lines",
            "jobs",
            "rejected",
            "orderedEvents"
        ])
    );
    assert_eq!(pluck(&queues, "waiting"), json!([1, 0, 0, 0, null, 1, 0]));
    assert_eq!(
        pluck(&queues, "deadLetters"),
        json!([0, 0, 1, 0, null, null, 0])
    );
    assert_contains(text(&queues[4]["fault"]), "GetQueueAttributes failed");
}

#[tokio::test]
async fn in_lambda_only_what_goes_wrong_is_logged_unless_the_log_level_asks() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("fine")).await;
    app.receiver.answer(500);
    app.send(event("late")).await;
    app.receiver.answer(200);
    app.advance(minutes(1)).await;

    let logged = |log_level| {
        let filter = logging::filter_in_lambda(log_level);
        let mut lines = app.log();
        lines.retain(|line| filter.would_enable("pombo", &text(&line["level"]).parse().unwrap()));
        pluck(&json!(lines), "outcome")
    };
    assert_eq!(logged(None), json!(["500", "200"]));
    assert_eq!(logged(Some("INFO")), json!(["500", "200"]));
    assert_eq!(
        logged(Some("DEBUG")),
        json!([null, "200", null, "500", "200"])
    );
}
