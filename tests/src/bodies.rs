//! The exact bytes that receivers get.

use serde_json::{Value, json};

use crate::support::{App, assert_contains, event, text, with};

async fn body_of(event_type: &str, event: impl ToString) -> String {
    let app = App::start().await;
    app.webhook_with(json!({"eventType": event_type})).await;
    app.send(event).await;
    assert_eq!(app.rejected().await, []);
    app.receiver.last().body
}

fn typed(event_type: &str, data: Value) -> Value {
    with(event("evt-1"), json!({"type": event_type, "data": data}))
}

#[tokio::test]
async fn a_participant_event_has_the_fields_in_order() {
    let event = with(
        typed("DocumentSigned", json!({"Id": 7, "Name": "Ana"})),
        json!({"operationId": 9001, "operationMemberId": "7"}),
    );
    assert_eq!(
        body_of("DocumentSigned", event).await,
        concat!(
            r#"{"Action":"DocumentSigned","ActionDescription":"Documento Assinado","#,
            r#""Success":true,"Message":null,"CreatedAt":"2100-01-01T00:00:00Z","#,
            r#""CompanyId":42,"OperationId":9001,"OperationMemberId":"7","Data":{"Id":7,"#,
            r#""Name":"Ana","Attachments":[],"FormFields":[],"AntifraudResults":[]}}"#,
        )
    );
}

#[tokio::test]
async fn an_operation_event_has_its_known_keys_respelled_and_completed() {
    let data = json!({"id": 1, "files": null, "external_id": "c-77", "other_key": null});
    assert_contains(
        &body_of("UpdateOperation", typed("UpdateOperation", data)).await,
        concat!(
            r#""Data":{"Id":1,"ExternalId":"c-77","other_key":null,"Status":null,"#,
            r#""Stage":null,"Members":[],"Files":[],"Metadata":[]}}"#,
        ),
    );
}

#[tokio::test]
async fn an_action_code_takes_the_place_of_the_name() {
    let event = with(
        typed("DocumentReady", json!({"Id": 1})),
        json!({"actionCode": 5, "success": false, "message": "não"}),
    );
    assert_contains(
        &body_of("DocumentReady", event).await,
        r#"{"Action":5,"ActionDescription":"DocumentReady","Success":false,"Message":"não","#,
    );
}

#[tokio::test]
async fn a_credit_event_sends_its_data_last() {
    let body = body_of(
        "CreditRefunded",
        typed("CreditRefunded", json!({"amount": 1})),
    )
    .await;
    assert!(
        body.ends_with(r#""OperationMemberId":null,"Data":null,"Credit":{"amount":1}}"#),
        "{body}"
    );
}

#[tokio::test]
async fn a_dotted_event_has_the_short_body_and_may_spell_out_defaults() {
    let event = with(
        typed(" Invoice.Paid", json!({"id": 1})),
        json!({"success": true, "operationId": null}),
    );
    assert_eq!(
        body_of("invoice.paid", event).await,
        r#"{"id":"evt-1","type":"invoice.paid","timestamp":"2100-01-01T00:00:00Z","data":{"id":1}}"#
    );
}

#[tokio::test]
async fn data_keeps_its_key_order_number_text_and_escapes() {
    let data = concat!(
        r#"{"z":1.10,"a":1E+400,"big":123456789012345678901234567890,"#,
        r#""\u00e9":"\u00e9 é \/ \ud83d\ude00 \ud800","z":-0}"#,
    );
    let event = format!(
        "\u{feff}{{ \"companyId\": 42,\r\n \"type\": \"a.b\", \"data\": {} }}",
        data.replace(",\"", ",\n  \"")
    );
    assert_contains(&body_of("a.b", event).await, &format!(r#""data":{data}}}"#));
}

#[tokio::test]
async fn form_answers_travel_and_are_stored_in_form_filled_only() {
    let app = App::start().await;
    let data = json!({
        "Id": 1,
        "form_fields": ["answer-one"],
        "members": [{"Id": 2, "formFields": ["answer-two"]}],
    });
    for event_type in ["CompletedOperation", "DocumentSigned", "CreditConsumed"] {
        app.webhook_with(json!({"eventType": event_type})).await;
        app.send(with(
            typed(event_type, data.clone()),
            json!({"id": event_type}),
        ))
        .await;
    }
    assert_eq!(app.receiver.count(), 3);
    assert_contains(
        &app.receiver.requests()[0].body,
        r#""FormFields":[],"Members":[{"Id":2,"FormFields":[]}]"#,
    );
    assert!(!app.stored_text().await.contains("answer-"));

    assert_contains(
        &body_of("FormFilled", typed("FormFilled", data)).await,
        r#""FormFields":["answer-one"],"Members":[{"Id":2,"FormFields":["answer-two"]}]"#,
    );
}

#[tokio::test]
async fn every_sample_in_the_catalogue_is_delivered_with_the_body_that_it_shows() {
    let app = App::start().await;
    let catalogue = app.command("listEventTypes", json!({})).await["items"].take();
    let mut bodies = Vec::new();
    for entry in catalogue.as_array().unwrap() {
        app.webhook_with(json!({"eventType": entry["type"]})).await;
        app.send(with(
            entry["sample"].clone(),
            json!({"id": entry["type"], "createdAt": "2026-03-01T14:30:00Z"}),
        ))
        .await;
        assert_eq!(
            app.receiver.last().body,
            text(&entry["body"]).replace("evt-1001", text(&entry["type"]))
        );
        bodies.push(app.receiver.last().body);
    }
    insta::assert_snapshot!(bodies.join("\n"));
}
