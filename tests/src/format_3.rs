//! What format 3 stored must open and finish in every later build. Never regenerate the fixture:
//! add another.

use serde_json::{Value, json};

use crate::{
    format_2::{assert_same_replies, with_items_of},
    support::{App, minutes, pluck, text},
};

async fn restored() -> (App, Value) {
    with_items_of(include_str!("../fixtures/format-3.json"), &[]).await
}

#[tokio::test]
async fn everything_stored_can_be_read() {
    let (app, fixture) = restored().await;

    assert_same_replies(&app, &fixture).await;
    let large = app.command("getEvent", json!({"eventId": "large"})).await;
    let body: Value = text(&large["body"]).parse().unwrap();
    assert_eq!(text(&body["data"]["noise"]).len(), fixture["noiseBytes"]);
}

#[tokio::test]
async fn a_back_fill_a_chain_and_a_poll_go_on() {
    let (app, fixture) = restored().await;

    app.advance(minutes(5)).await;
    app.send_keyed("a4").await;

    let arrivals = app.arrivals();
    let (ordered, mut others): (Vec<_>, Vec<_>) =
        arrivals.split(' ').partition(|it| it.contains('#'));
    others.sort_unstable();
    assert_eq!(ordered, ["a1#1", "a2#2", "a3#3", "a4#4"]);
    assert_eq!(others, ["large", "unmatched"]);
    assert_eq!(pluck(&app.jobs().await, "status"), json!(["done"]));
    let page = app.command("pollWebhook", fixture["polled"].clone()).await;
    assert_eq!(page["items"].as_array().unwrap().len(), 1);
}
