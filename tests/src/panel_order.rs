//! Order, as the panel shows and sets it.

use serde_json::json;

use crate::{
    panel_edits::Form,
    support::{App, assert_contains, text},
};

#[tokio::test]
async fn the_pages_name_the_key_that_is_held_up_and_the_delivery_that_is_waited_for() {
    let app = App::with(&[("POMBO_LANGUAGE", "en")]).await;
    let webhook = app.ordered_webhook(json!({})).await;
    app.fail_only("<1");
    app.send_keyed("<1 <2 <3 b1").await;
    let browser = app.signed_in(42, "ana@example.com", true).await;

    let page = browser
        .get(&format!("/webhooks/{}", text(&webhook["webhookId"])))
        .await;
    let keys = page.between("Keys that are held up", "</ul>");
    assert_contains(
        keys,
        "<code>&lt;</code></a><span class=\"faint\"> · 2 waiting",
    );
    assert_eq!(keys.matches("<li>").count(), 1);

    let head = app.delivery("<1").await["id"].take();
    let last = app.delivery("<3").await["id"].take();
    let page = browser.get(&format!("/logs/{}", text(&last))).await;
    assert_contains(
        page.between("waits for an earlier one", "</p>"),
        text(&head),
    );
}

#[tokio::test]
async fn the_form_turns_order_on_and_says_that_latest_only_needs_it() {
    let app = App::with(&[("POMBO_LANGUAGE", "en")]).await;
    let webhook = app.webhook().await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    let path = format!("/webhooks/{}/edit", text(&webhook["webhookId"]));
    let form = async || Form::of(&browser.get(&path).await).tick("latestOnly");

    let refused = form().await.submit(&browser, &path).await;
    assert_contains(&refused.text, "only for an ordered webhook");
    form().await.tick("ordered").submit(&browser, &path).await;

    let saved = app.state_of(&webhook).await;
    assert_eq!([&saved["ordered"], &saved["latestOnly"]], [true, true]);
}
