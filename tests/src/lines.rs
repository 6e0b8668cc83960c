//! A webhook's line: work that sends nothing, and work that comes as the line opens or closes.

use std::time::Duration;

use serde_json::json;

use crate::support::{App, event, minutes, pluck, seconds, tap::Failure};

#[tokio::test]
async fn tickets_that_lead_to_no_post_do_not_use_up_the_pace() {
    let app = App::start().await;
    app.webhook_with(json!({"perSecond": 0.1})).await;
    for number in 0..15 {
        app.send(event(&number.to_string())).await;
        app.skip(Duration::from_millis(1));
    }
    for erased in 1..13 {
        app.command("eraseEvent", json!({"eventId": erased.to_string()}))
            .await;
    }

    app.advance(seconds(11)).await;

    assert_eq!(app.delivery("13").await["status"], "delivered");
    assert_eq!(app.delivery("14").await["status"], "pending");
    assert_eq!(app.receiver.count(), 2);
}

/// Takes events as far as their line, in one batch.
async fn park(app: &App, ids: &[&str]) {
    for id in ids {
        app.publish(event(id)).await;
    }
    app.run_batch("events").await;
    app.run_batch("deliveries").await;
    app.skip(Duration::from_millis(1));
}

/// Checks that so many events were each sent once, and that no line or ticket is left.
async fn assert_all_sent(app: &App, count: usize) {
    let statuses = pluck(&app.deliveries(json!({})).await, "status");
    assert_eq!(statuses, json!(vec!["delivered"; count]));
    assert_eq!(app.receiver.count(), count);
    let stored = app.stored_text().await;
    assert!(!stored.contains("line#") && !stored.contains("#dlv_"));
}

#[tokio::test]
async fn the_ticket_that_opened_a_line_keeps_its_turn_before_later_ones() {
    let app = App::start().await;
    app.webhook_with(json!({"perSecond": 0.1})).await;
    for id in ["first", "second", "third"] {
        park(&app, &[id]).await;
    }

    for id in ["first", "second", "third"] {
        assert_eq!(app.delivery(id).await["status"], "pending");
        app.advance(seconds(9)).await;
        assert_eq!(app.delivery(id).await["status"], "delivered");
    }
    assert_all_sent(&app, 3).await;
}

#[tokio::test]
async fn a_ticket_that_comes_as_a_line_goes_with_its_opener_needs_no_sweep() {
    let app = App::start().await;
    app.webhook_with(json!({"maxInFlight": 1})).await;
    park(&app, &["opener"]).await;
    app.tap.fail(1, "DeleteItem", "line#", Failure::Stall);

    let just_before_the_delete = async {
        app.tap.has_stopped_a_call().await;
        park(&app, &["late"]).await;
        app.tap.resume();
    };
    tokio::join!(app.run_batch("lines"), just_before_the_delete);
    app.run().await;

    assert_all_sent(&app, 2).await;
}

#[tokio::test]
async fn a_writer_that_saw_an_opener_calls_a_runner_if_the_line_has_closed_since() {
    let app = App::start().await;
    app.webhook_with(json!({"maxInFlight": 1})).await;
    park(&app, &["opener"]).await;
    app.tap.fail(1, "UpdateItem", "line#", Failure::Stall);

    let just_before_it_joins = async {
        app.tap.has_stopped_a_call().await;
        app.run_batch("lines").await;
        assert!(!app.stored_text().await.contains("line#"));
        app.tap.resume();
    };
    tokio::join!(park(&app, &["late"]), just_before_it_joins);
    app.run().await;

    assert_all_sent(&app, 2).await;
}

#[tokio::test]
async fn the_sweep_finds_a_line_whose_runner_died_while_closing_it() {
    let app = App::start().await;
    app.webhook_with(json!({"maxInFlight": 1})).await;
    park(&app, &["first", "second"]).await;
    app.tap.fail(1, "UpdateItem", ":closing", Failure::Stall);

    // This writer finds the line open and leaves it to the runner, which then dies.
    let write_and_kill = async {
        app.tap.has_stopped_a_call().await;
        park(&app, &["late"]).await;
        app.tap.fail(1, "Query", "#wh_", Failure::Kill);
        app.tap.resume();
        app.tap.has_stopped_a_call().await;
    };
    tokio::select! {
        _ = app.run_batch("lines") => panic!("the runner did not die"),
        () = write_and_kill => {}
    }
    app.purge_queues().await;
    assert!(app.stored_text().await.contains(r#""closing":true"#));

    app.skip(minutes(2));
    app.sweep().await;
    app.run().await;

    assert_all_sent(&app, 3).await;
}
