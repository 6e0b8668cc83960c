//! Searching a company's deliveries.

use serde_json::{Value, json};

use crate::support::{App, assert_refused, event, hours, pluck, seconds, with};

/// Events `0` to `7`, an hour apart. Even ones are `DocumentSigned`, odd ones `FormFilled`; 2 and 5
/// are abandoned.
async fn app_with_history() -> (App, Value) {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    app.webhook().await;
    let forms = app.webhook_with(json!({"eventType": "FormFilled"})).await;
    for number in 0..8 {
        app.receiver
            .answer(if [2, 5].contains(&number) { 500 } else { 200 });
        let details = json!({
            "type": (["DocumentSigned", "FormFilled"][number % 2]),
            "data": {"Id": 7, "external_id": number / 3},
        });
        app.send(with(event(&number.to_string()), details)).await;
        app.skip(hours(1));
    }
    (app, forms)
}

#[tokio::test]
async fn every_filter_finds_its_deliveries_newest_first_at_any_page_size() {
    let (app, forms) = app_with_history().await;
    for (filter, expected) in [
        (json!({}), "76543210"),
        (forms, "7531"),
        (json!({"eventType": "documentsigned"}), "6420"),
        (json!({"status": "abandoned"}), "52"),
        (
            json!({"status": ["held", "Abandoned"], "eventType": "FormFilled"}),
            "5",
        ),
        (json!({"status": "delivered"}), "764310"),
        (json!({"eventId": 3}), "3"),
        (json!({"eventId": "3", "status": "abandoned"}), ""),
        (json!({"externalId": 1}), "543"),
        (
            json!({"from": "2100-01-01T02:00:00Z", "to": "2100-01-01 01:00-03:00"}),
            "432",
        ),
        (json!({"to": "2100-01-01"}), "76543210"),
        (json!({"companyId": 43}), ""),
    ] {
        for limit in [1, 3, 50] {
            let found = app
                .all_pages(
                    "listDeliveries",
                    with(filter.clone(), json!({"limit": limit})),
                )
                .await;
            assert_eq!(
                pluck(&found, "eventId"),
                expected.chars().map(String::from).collect::<Value>(),
                "{filter}"
            );
        }
    }
}

#[tokio::test]
async fn an_unfiltered_page_is_full_and_the_last_has_no_cursor() {
    let (app, _) = app_with_history().await;

    let first = app.command("listDeliveries", json!({"limit": 4})).await;
    let last = app
        .command(
            "listDeliveries",
            json!({"limit": 4, "cursor": first["cursor"]}),
        )
        .await;

    assert_eq!(
        pluck(&first["items"], "eventId"),
        json!(["7", "6", "5", "4"])
    );
    assert_eq!(
        (pluck(&last["items"], "eventId"), &last["cursor"]),
        (json!(["3", "2", "1", "0"]), &Value::Null)
    );
}

#[tokio::test]
async fn a_bad_filter_is_refused_by_name() {
    let app = App::start().await;
    for (filter, cause) in [
        (json!({"limit": 0}), "limit: "),
        (json!({"limit": 201}), "limit: "),
        (json!({"cursor": "nonsense"}), "cursor: "),
        (
            json!({"status": "failed"}),
            "status: \"failed\" is not one of pending",
        ),
        (json!({"from": "soon"}), "from: "),
        (
            json!({"from": "2100-01-02", "to": "2100-01-01"}),
            "from: 2100-01-02T00:00:00.000Z is later than to",
        ),
    ] {
        assert_refused(
            &app.try_command("listDeliveries", filter).await,
            "invalid",
            cause,
        );
    }
}

#[tokio::test]
async fn a_delivery_shows_the_sent_text_for_30_days() {
    let app = App::start().await;
    app.webhook().await;
    app.send(event("e")).await;
    let delivery = json!({"deliveryId": app.delivery("e").await["id"]});

    app.skip(hours(30 * 24) - seconds(1));
    assert_eq!(
        app.command("getDelivery", delivery.clone()).await["body"],
        app.receiver.last().body
    );

    app.skip(seconds(1));
    assert_refused(
        &app.try_command("getDelivery", delivery).await,
        "not_found",
        "deliveryId",
    );
    assert_eq!(app.deliveries(json!({})).await, json!([]));
}
