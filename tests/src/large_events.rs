//! Events of up to 1 MiB, which no single item can hold.

use serde_json::{Value, json};

use crate::support::{App, assert_refused, event_of, minutes, text};

const LIMIT: usize = 1 << 20;

/// An event of exactly this many bytes, whose data hardly compresses.
fn noise(id: &str, currency: &str, bytes: usize) -> String {
    let event = |noise: &str| {
        let data = json!({"noise": noise, "currency": currency});
        event_of(id, "invoice.paid", data).to_string()
    };
    let room = bytes - event("").len();
    let mut dice = fastrand::Rng::with_seed(bytes as u64);
    // Characters of two bytes fall across the ends of the parts.
    let mut noise: String = (0..room / 2)
        .map(|_| dice.char('\u{100}'..'\u{7ff}'))
        .collect();
    noise += &"x".repeat(room % 2);
    event(&noise)
}

async fn publish(app: &App, event: &str) -> Value {
    let reply = app
        .try_command("publishEvent", json!({"event": event}))
        .await;
    app.run().await;
    reply
}

fn data_of(json: &str) -> Value {
    json.parse::<Value>().unwrap()["data"].take()
}

#[tokio::test]
async fn the_largest_event_arrives_whole_and_so_does_its_retry() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let event = noise("a", "usd", LIMIT);
    app.receiver.answer(500);

    publish(&app, &event).await;
    let repeat = publish(&app, &event).await;
    app.advance(minutes(1)).await;

    let requests = app.receiver.requests();
    assert_eq!(requests.len(), 2);
    assert!(
        requests
            .iter()
            .all(|it| data_of(&it.body) == data_of(&event))
    );
    assert_eq!(repeat["event"]["outcome"], "duplicate");
}

#[tokio::test]
async fn one_byte_more_is_refused_with_the_limit() {
    let app = App::start().await;

    let reply = publish(&app, &noise("a", "usd", LIMIT + 1)).await;

    assert_refused(
        &reply,
        "invalid",
        "has 1048577 bytes, and the limit is 1048576 (1 MiB)",
    );
}

#[tokio::test]
async fn a_large_unmatched_event_is_replaced_back_filled_and_erased_with_all_its_parts() {
    let app = App::start().await;
    app.webhook_for("eur").await;
    let smaller = noise("a", "usd", LIMIT / 2);
    publish(&app, &noise("a", "usd", LIMIT)).await;
    publish(&app, &smaller).await;
    let shown = app.command("getEvent", json!({"eventId": "a"})).await;
    assert!(data_of(text(&shown["body"])) == data_of(&smaller));

    let webhook = app.webhook_for("usd").await;
    app.backfill(&webhook).await;
    assert!(app.receiver.last().body == text(&shown["body"]));

    app.command("eraseEvent", json!({"eventId": "a"})).await;
    app.advance(minutes(2)).await;
    publish(&app, &smaller).await;
    assert!(app.stored_text().await.len() < 20_000);
}
