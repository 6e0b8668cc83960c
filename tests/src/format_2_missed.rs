//! Format 2 kept no track of missed deliveries, and kept its catch-ups elsewhere. Both must come
//! through an upgrade.

use serde_json::{Value, json};

use crate::{
    format_2::{assert_same_replies, with_items_of},
    support::App,
};

async fn restored() -> (App, Value) {
    with_items_of(include_str!("../fixtures/format-2-missed.json"), &[]).await
}

/// The fixture's names for the webhooks that `listMissed` gives, in order of name.
async fn missed(app: &App, fixture: &Value) -> Vec<String> {
    let listed = app
        .all_pages("listMissed", json!({"companyId": null}))
        .await;
    let is_listed = |id: &Value| {
        listed
            .as_array()
            .unwrap()
            .iter()
            .any(|webhook| webhook["id"] == *id)
    };
    let webhooks = fixture["webhooks"].as_object().unwrap();
    let mut names: Vec<_> = webhooks
        .iter()
        .filter(|(_, id)| is_listed(id))
        .map(|(name, _)| name.clone())
        .collect();
    names.sort();
    names
}

#[tokio::test]
async fn everything_stored_can_be_read_and_what_was_missed_comes_into_sight() {
    let (app, fixture) = restored().await;

    assert_same_replies(&app, &fixture).await;

    let expected = [
        "catchingUp",
        "dueCatchUp",
        "forgotten",
        "paused",
        "putOffCatchUp",
        "suspended",
    ];
    assert_eq!(missed(&app, &fixture).await, expected);
    let forgotten = json!({"webhookId": fixture["webhooks"]["forgotten"]});
    assert_eq!(
        app.missed_since(&forgotten).await,
        app.delivery("forgotten-1").await["createdAt"]
    );
}

#[tokio::test]
async fn catch_ups_that_were_running_due_or_put_off_are_finished() {
    let (app, fixture) = restored().await;

    for _ in 0..3 {
        app.follow_up().await;
    }

    assert_eq!(
        missed(&app, &fixture).await,
        ["forgotten", "paused", "suspended"]
    );
    assert!(app.queued().await.is_empty());
}
