//! A company's log of events: what is kept, how it is listed, and the search by external id.

use serde_json::{Value, json};

use crate::support::{
    App, assert_refused, event_of, hours, invoice, minutes, pluck, seconds, tap::Failure, text,
    with,
};

/// Each listed event as `id outcome`.
async fn listed(app: &App, filter: Value) -> Vec<String> {
    let events = app.events(filter).await;
    let line = |event: &Value| format!("{} {}", text(&event["id"]), text(&event["outcome"]));
    events.as_array().unwrap().iter().map(line).collect()
}

fn refused(id: &str) -> Value {
    with(invoice(id, "usd"), json!({"colour": "red"}))
}

#[tokio::test]
async fn each_event_is_listed_once_whatever_became_of_it_and_however_the_pages_fall() {
    let app = App::start().await;
    let kept = app.webhook_for("usd").await;
    let deleted = app.webhook_for("usd").await;
    app.webhook_for("usd").await;
    let events = [
        invoice("a", "usd"),
        invoice("b", "eur"),
        refused("c"),
        invoice("d", "usd"),
    ];
    app.send_in_order(events).await;
    app.command("sendTest", kept).await;
    app.command("deleteWebhook", deleted).await;
    app.send(with(invoice("other", "usd"), json!({"companyId": 7})))
        .await;

    for limit in 1..=5 {
        assert_eq!(
            listed(&app, json!({"limit": limit})).await,
            ["d accepted", "c refused", "b unmatched", "a accepted"]
        );
    }
    assert_eq!(
        app.events(json!({})).await[1],
        json!({
            "id": "c",
            "type": "invoice.paid",
            "externalId": "C",
            "acceptedAt": "2100-01-01T00:00:02.000Z",
            "outcome": "refused",
        })
    );
    let whole = app.command("listEvents", json!({"limit": 4})).await;
    assert_eq!(whole["cursor"], Value::Null);
}

#[tokio::test]
async fn the_list_narrows_by_type_and_by_period() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let order = event_of("c", "order.placed", json!({}));
    app.send_in_order([invoice("a", "usd"), invoice("b", "eur"), order])
        .await;
    let at = |second: u8| format!("2100-01-01T00:00:0{second}Z");

    assert_eq!(
        listed(&app, json!({"eventType": "Invoice.Paid"})).await,
        ["b unmatched", "a accepted"]
    );
    assert_eq!(
        listed(&app, json!({"from": at(1), "to": at(1)})).await,
        ["b unmatched"]
    );
    assert_eq!(
        listed(&app, json!({"externalId": "B", "to": at(0)})).await,
        [""; 0]
    );
    assert_eq!(
        listed(&app, json!({"externalId": "B", "eventType": "a.b"})).await,
        [""; 0]
    );
    assert_refused(
        &app.try_command("listEvents", json!({"from": at(2), "to": at(1)}))
            .await,
        "invalid",
        "from:",
    );
}

#[tokio::test]
async fn the_setting_says_whose_unmatched_events_are_kept() {
    for (setting, expected) in [("", [1, 0]), ("true", [1, 1]), ("false", [0, 0])] {
        let app = App::with(&[("POMBO_KEEP_UNMATCHED", setting)]).await;
        app.webhook_for("usd").await;

        let mut kept = Vec::new();
        for company in [42, 7] {
            let company = json!({"companyId": company});
            app.send(with(invoice("a", "eur"), company.clone())).await;
            kept.push(listed(&app, company).await.len());
        }

        assert_eq!(kept, expected, "{setting:?}");
    }
}

#[tokio::test]
async fn an_unmatched_event_has_its_body_and_is_replaced_by_the_next_with_its_id() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let shown = async || app.command("getEvent", json!({"eventId": "a"})).await;

    app.send_in_order([invoice("a", "eur"), invoice("a", "brl")])
        .await;
    assert_eq!(listed(&app, json!({})).await, ["a unmatched"]);
    assert!(text(&shown().await["body"]).ends_with(r#""data":{"currency":"brl"}}"#));

    app.send_in_order([invoice("a", "usd"), invoice("a", "eur")])
        .await;
    assert_eq!(listed(&app, json!({})).await, ["a accepted"]);
    assert_eq!(shown().await["body"], app.receiver.last().body);
    assert!(
        app.only_refusal()
            .await
            .contains("already belongs to a different event")
    );
}

#[tokio::test]
async fn an_unmatched_cloud_event_is_not_replaced_by_one_from_another_source() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let from = |source: &str| {
        json!({
            "specversion": "1.0",
            "id": "1",
            "source": source,
            "type": "order.placed",
            "companyid": 42,
            "data": {},
        })
    };

    app.send_in_order([from("shop"), from("app"), from("shop"), from("app")])
        .await;

    assert_eq!(listed(&app, json!({})).await.len(), 2);
}

#[tokio::test]
async fn an_unmatched_event_whose_ingest_failed_halfway_is_listed_once() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    for failure in [Failure::Before, Failure::After] {
        app.tap.fail(1, "PutItem", "42#events", failure);

        app.publish(invoice("a", "eur")).await;
        app.advance(minutes(1)).await;

        assert_eq!(listed(&app, json!({})).await, ["a unmatched"]);
    }
}

/// Puts this many entries for the external id `COMMON` straight into the index's table.
async fn bury(app: &App, count: usize) {
    use aws_sdk_dynamodb::types::{PutRequest, WriteRequest};
    let numbers: Vec<usize> = (0..count).collect();
    for some in numbers.chunks(25) {
        let write = |number: &usize| {
            let item = json!({
                "eventKey": format!("42#trace#{number}"),
                "companyId": "42",
                "eventId": number.to_string(),
                "externalId": "COMMON",
                "at": app.now(),
            });
            let put = PutRequest::builder().set_item(serde_dynamo::to_item(item).ok());
            WriteRequest::builder()
                .put_request(put.build().unwrap())
                .build()
        };
        let batch = app.stack.dynamodb.batch_write_item();
        let batch = batch.request_items("events", some.iter().map(write).collect());
        batch.send().await.unwrap();
    }
}

#[tokio::test]
async fn an_external_id_is_found_in_a_few_reads_that_newer_events_do_not_add_to() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let about_it = |event| with(event, json!({"externalId": "INV-77"}));
    let of_another_company = with(invoice("d", "usd"), json!({"companyId": 421, "x": 1}));
    let events = [
        invoice("a", "usd"),
        invoice("b", "eur"),
        refused("c"),
        of_another_company,
    ];
    app.send_in_order(events.map(about_it)).await;
    app.send_in_order((0..30).map(|number| invoice(&format!("newer-{number}"), "usd")))
        .await;
    app.tap.take_calls();

    let page = app
        .command("listEvents", json!({"externalId": "INV-77"}))
        .await;

    assert_eq!(pluck(&page["items"], "id"), json!(["c", "b", "a"]));
    assert_eq!(page["cursor"], Value::Null);
    // No call reads the log: one finds the id's entries, and one reads each event.
    let calls = app.tap.take_calls();
    let operations: Vec<_> = calls.iter().map(|call| call.operation.as_str()).collect();
    assert_eq!(operations, ["Query", "GetItem", "GetItem", "GetItem"]);
    assert_eq!(calls[0].request["IndexName"], "externalId");
    assert_eq!(
        listed(&app, json!({"externalId": "INV-77", "limit": 1})).await,
        ["c refused", "b unmatched", "a accepted"]
    );
}

#[tokio::test]
async fn an_external_id_with_too_many_events_for_the_index_is_found_in_the_log() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let common = |event| with(event, json!({"externalId": "COMMON"}));
    app.send_in_order([common(invoice("a", "usd")), invoice("b", "eur")])
        .await;
    app.send(common(invoice("c", "eur"))).await;
    bury(&app, 4001).await;

    assert_eq!(
        listed(&app, json!({"externalId": "COMMON"})).await,
        ["c unmatched", "a accepted"]
    );
}

#[tokio::test]
async fn an_event_that_was_refused_for_reusing_an_id_is_found_by_its_own_external_id() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let reusing = |number: &str| with(invoice("a", "brl"), json!({"externalId": number}));

    app.send_in_order([invoice("a", "usd"), reusing("INV-9")])
        .await;
    assert_eq!(
        listed(&app, json!({"externalId": "INV-9"})).await,
        ["a refused"]
    );

    assert_eq!(listed(&app, json!({})).await, ["a refused", "a accepted"]);
    let member = app.signed_in(42, "ana@example.com", true).await;
    assert!(member.get("/trace?eventId=a").await.text.contains("INV-9"));

    app.send(reusing("A")).await;
    assert_eq!(listed(&app, json!({})).await, ["a accepted"]);
    assert_eq!(
        listed(&app, json!({"externalId": "A"})).await,
        ["a accepted"]
    );
}

#[tokio::test]
async fn an_empty_or_a_long_external_id_does_not_stop_its_event() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    let long = "é".repeat(2000);

    for (id, external_id) in [("a", ""), ("b", &long)] {
        app.send(with(invoice(id, "usd"), json!({"externalId": external_id})))
            .await;
    }

    assert_eq!(app.receiver.count(), 2);
    assert_eq!(
        listed(&app, json!({"externalId": long})).await,
        ["b accepted"]
    );
}

#[tokio::test]
async fn erasure_and_retention_reach_unmatched_and_refused_events() {
    let app = App::with(&[("POMBO_RETENTION", "1h")]).await;
    app.webhook_for("usd").await;
    let events = [
        invoice("gone", "secret-currency"),
        refused("wrong"),
        invoice("old", "eur"),
    ];
    app.send_in_order(events).await;

    for id in ["gone", "wrong"] {
        app.command("eraseEvent", json!({"eventId": id})).await;
    }
    app.advance(seconds(70)).await;
    app.send(invoice("gone", "usd")).await;

    assert_eq!(listed(&app, json!({})).await, ["old unmatched"]);
    assert_eq!(app.receiver.count(), 0);
    let stored = app.stored_text().await;
    for erased in ["secret-currency", "GONE", "WRONG"] {
        assert!(!stored.contains(erased), "{erased}");
    }

    app.skip(hours(1));
    assert_eq!(listed(&app, json!({})).await, [""; 0]);
    assert_eq!(listed(&app, json!({"externalId": "OLD"})).await, [""; 0]);
}

#[tokio::test]
async fn an_erased_company_has_no_event_left_and_gets_no_new_one() {
    let app = App::with(&[("POMBO_KEEP_UNMATCHED", "true")]).await;
    app.send_in_order([invoice("before", "eur"), refused("wrong")])
        .await;

    app.command("eraseCompany", json!({})).await;
    app.advance(minutes(2)).await;
    app.send(invoice("after", "eur")).await;

    assert!(!app.stored_text().await.contains("eventId"));
}

#[tokio::test]
async fn a_company_reads_its_events_through_the_api_whatever_their_ids_hold() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    app.send_in_order([invoice("a/b", "eur"), invoice("c", "usd")])
        .await;
    let api = app.with_key(42, true).await;

    let found = api.get("/v1/events?externalId=A%2FB").await.json();
    let by_query = api.get("/v1/event?eventId=a%2Fb").await.json();
    let by_path = api.get("/v1/events/c").await.json();

    assert_eq!(found["items"], json!([by_query["event"]]));
    assert_eq!(by_path["body"], app.receiver.last().body);
    let stranger = app.with_key(7, true).await;
    assert_eq!(stranger.get("/v1/events/c").await.status, 404);
}

#[tokio::test]
async fn outer_spaces_on_either_side_do_not_hide_an_event() {
    let app = App::start().await;
    app.webhook_for("usd").await;
    app.send(with(invoice("a", "usd"), json!({"externalId": "INV-1 "})))
        .await;
    app.send(invoice(" b ", "usd")).await;

    assert_eq!(
        listed(&app, json!({"externalId": " INV-1"})).await,
        ["a accepted"]
    );
    for (typed, id) in [(" a ", "a"), (" b ", " b ")] {
        for command in ["getEvent", "traceEvent"] {
            assert_eq!(
                app.command(command, json!({"eventId": typed})).await["event"]["id"],
                id
            );
        }
    }
}
