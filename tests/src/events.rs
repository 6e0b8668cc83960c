//! What ingest accepts, and how it refuses the rest.

use serde_json::json;

use crate::support::{App, assert_contains, event, with};

#[tokio::test]
async fn a_refused_event_is_kept_unchanged_with_a_reason_that_names_the_cause() {
    let app = App::start().await;
    let changed = |changes| with(event("e"), changes).to_string();
    let cases = [
        ("not json".to_owned(), "not valid JSON"),
        ("[1]".to_owned(), "one JSON object"),
        (
            changed(json!({"companyId": null})),
            "companyId: is required",
        ),
        (
            changed(json!({"companyId": "a b"})),
            "companyId: \"a b\" must be 1 to 128 letters",
        ),
        (
            changed(json!({"companyId": "x".repeat(129)})),
            "companyId: ",
        ),
        (
            changed(json!({"companyId": 4.2})),
            "companyId: must be a string or an integer",
        ),
        (
            changed(json!({"type": "DocumentSinged"})),
            "the nearest known type is DocumentSigned",
        ),
        (
            changed(json!({"type": "envelope..sent"})),
            "the nearest known type is envelope.sent",
        ),
        (
            changed(json!({"type": 5})),
            "type: must be a name, such as invoice.paid, and not a number; \
             a number goes in actionCode",
        ),
        (changed(json!({"type": "5"})), "actionCode"),
        (changed(json!({"data": null})), "data: is required"),
        (changed(json!({"data": [1]})), "data: must be a JSON object"),
        (changed(json!({"data": "{}"})), "serialised twice"),
        (
            changed(json!({"data": {"Id": null}})),
            "data.Id: is required",
        ),
        (
            changed(json!({"data": {"Id": 1, "id": 2}})),
            "data.Id: is given twice",
        ),
        (
            changed(json!({"data": {"Id": 1, "Members": {"FormFields": [1]}}})),
            "data.Members: must be a list",
        ),
        (
            changed(json!({"id": "é".repeat(129)})),
            "id: must have 1 to 128 characters",
        ),
        (changed(json!({"id": "a\nb"})), "id: "),
        (
            changed(json!({"createdAt": "yesterday"})),
            "createdAt: \"yesterday\" is not an ISO 8601",
        ),
        (
            changed(json!({"createdAt": "0001-01-01T00:00:00"})),
            "before the year 2000",
        ),
        (
            changed(json!({"createdAt": 1_700_000_000})),
            "createdAt: must be an ISO 8601 string",
        ),
        (
            changed(json!({"operationId": true})),
            "operationId: must be a string or an integer",
        ),
        (
            changed(json!({"success": "true"})),
            "success: must be true or false",
        ),
        (changed(json!({"message": 1})), "message: must be a string"),
        (
            changed(json!({"actionCode": "5"})),
            "actionCode: must be an integer",
        ),
        (
            changed(json!({"operatonId": 1})),
            "unknown field \"operatonId\"; did you mean operationId?",
        ),
        (
            changed(json!({"company_id": 42})),
            "companyId: is given twice, as \"companyId\" and \"company_id\"",
        ),
        (
            changed(json!({"type": "AllAttachmentsFilled"})),
            "operationId: is required for AllAttachmentsFilled",
        ),
        (
            changed(json!({"type": "signer.signed", "operationId": 1})),
            "operationId: has no place",
        ),
        (
            changed(json!({"type": "signer.signed", "success": false})),
            "success: has no place",
        ),
        (
            changed(json!({"type": "signer.signed", "actionCode": 5})),
            "actionCode: has no place",
        ),
    ];
    for (message, cause) in &cases {
        app.send(message).await;
        let [(kept, reason)] = &app.rejected().await[..] else {
            panic!("{message} was not refused")
        };
        assert_eq!(kept, message);
        assert_contains(reason, cause);
    }
    assert_eq!(app.metrics()["Refused"], cases.len());
}

#[tokio::test]
async fn a_refused_event_does_not_hold_up_its_batch() {
    let app = App::start().await;
    app.webhook().await;
    for message in [
        event("before").to_string(),
        "{".to_owned(),
        event("after").to_string(),
    ] {
        app.publish(message).await;
    }

    assert_eq!(app.run_batch("events").await, 3);
    app.run().await;

    assert_eq!(app.receiver.count(), 2);
    assert_eq!(app.rejected().await.len(), 1);
    assert!(app.queued().await.is_empty());
}

#[tokio::test]
async fn field_names_and_types_match_however_they_are_spelled() {
    let app = App::start().await;
    app.webhook().await;

    app.send(json!({
        "id": "a",
        "companyId": 42,
        "type": "DocumentSigned",
        "operationId": 1,
        "data": {"Id": 7},
    }))
    .await;
    app.send(json!({
        "ID": "b",
        "company_id": 42,
        "Type": " documentsigned ",
        "OPERATION_ID": 1,
        "Data": {"id": 7},
        "message": null,
    }))
    .await;

    let [first, second] = &app.receiver.requests()[..] else {
        panic!("{:?}", app.rejected().await)
    };
    assert_eq!(first.body, second.body);
}

#[tokio::test]
async fn a_company_is_the_same_as_number_and_string_and_is_sent_as_given() {
    let app = App::start().await;
    app.webhook_with(json!({"companyId": "42"})).await;

    app.send(event("number")).await;
    assert_eq!(app.receiver.last().json()["CompanyId"], json!(42));
    app.send(with(event("string"), json!({"companyId": "42"})))
        .await;
    assert_eq!(app.receiver.last().json()["CompanyId"], json!("42"));
}

#[tokio::test]
async fn created_at_is_sent_in_utc_and_does_not_date_the_log() {
    let app = App::start().await;
    app.webhook().await;
    for (given, sent) in [
        (json!("2026-03-01T11:30:00-03:00"), "2026-03-01T14:30:00Z"),
        (json!("2026-03-01 14:30:00"), "2026-03-01T14:30:00Z"),
        (
            json!("2026-03-01T14:30:00.123456789Z"),
            "2026-03-01T14:30:00.123456789Z",
        ),
        (json!("2000-01-01T00:00:00Z"), "2000-01-01T00:00:00Z"),
        (json!(null), "2100-01-01T00:00:00Z"),
    ] {
        app.send(with(event(&given.to_string()), json!({"createdAt": given})))
            .await;
        assert_eq!(app.receiver.last().json()["CreatedAt"], sent);
        assert_eq!(
            app.delivery(&given.to_string()).await["createdAt"],
            "2100-01-01T00:00:00.000Z"
        );
    }
}

#[tokio::test]
async fn an_event_may_be_64_levels_deep_and_no_deeper() {
    let app = App::start().await;
    app.webhook().await;
    let nested = |levels: usize| {
        let value = "[".repeat(levels - 2) + &"]".repeat(levels - 2);
        format!(
            r#"{{"companyId": 42, "type": "DocumentSigned", "data": {{"Id": 7, "Deep": {value}}}}}"#
        )
    };

    for levels in [64, 65, 100_000] {
        app.send(nested(levels)).await;
    }

    assert_eq!(app.receiver.count(), 1);
    let reasons: Vec<_> = app
        .rejected()
        .await
        .into_iter()
        .map(|(_, reason)| reason)
        .collect();
    assert_eq!(reasons, ["the event is more than 64 levels deep"; 2]);
}

#[tokio::test]
async fn an_event_that_nobody_listens_to_is_counted_and_logged_even_if_it_is_not_kept() {
    let app = App::with(&[("POMBO_KEEP_UNMATCHED", "false")]).await;
    app.webhook_with(json!({"eventType": "envelope.completed"}))
        .await;

    app.send(event("nobody")).await;
    app.send(with(event("typo"), json!({"type": "envelope.complete"})))
        .await;

    assert_eq!(app.metrics()["Unmatched"], 2);
    let lines: Vec<_> = app
        .log()
        .iter()
        .map(|line| {
            json!([
                line["level"],
                line["companyId"],
                line["eventType"],
                line["eventId"],
                line["didYouMean"]
            ])
        })
        .collect();
    assert_eq!(
        lines,
        [
            json!(["INFO", "42", "DocumentSigned", "nobody", null]),
            json!([
                "WARN",
                "42",
                "envelope.complete",
                "typo",
                "envelope.completed"
            ])
        ]
    );
    assert!(!app.stored_text().await.contains("eventId"));
}

#[tokio::test]
async fn an_event_reaches_only_its_own_company_and_type() {
    let app = App::start().await;
    for (path, details) in [
        ("/a", json!({})),
        ("/b", json!({})),
        ("/type", json!({"eventType": "FormFilled"})),
        ("/company", json!({"companyId": 43})),
    ] {
        app.create(with(details, json!({"url": app.receiver.url(path)})))
            .await;
    }

    app.send(event("e")).await;

    let mut paths: Vec<_> = app
        .receiver
        .requests()
        .into_iter()
        .map(|request| request.path)
        .collect();
    paths.sort();
    assert_eq!(paths, ["/a", "/b"]);
}
