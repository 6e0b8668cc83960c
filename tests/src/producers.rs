//! One event, written the way each language's usual serialiser writes it by default.

use serde_json::{Value, json};

use crate::support::{App, assert_contains};

#[tokio::test]
async fn every_languages_default_json_gives_the_same_body() {
    let app = App::start().await;
    app.webhook().await;
    let expected = json!({
        "Action": "DocumentSigned",
        "ActionDescription": "Documento Assinado",
        "Success": true,
        "Message": null,
        "CreatedAt": "2026-03-01T14:30:00.12Z",
        "CompanyId": 42,
        "OperationId": null,
        "OperationMemberId": null,
        "Data": {
            "Id": 7,
            "Name": "João <&>",
            "Attachments": [],
            "FormFields": [],
            "AntifraudResults": [],
        },
    });
    for (language, event) in [
        (
            "Python",
            concat!(
                r#"{"company_id": 42, "type": "DocumentSigned", "#,
                r#""created_at": "2026-03-01 14:30:00.120000+00:00", "data": {"id": 7, "#,
                r#""Name": "Jo\u00e3o <&>", "form_fields": null}}"#,
            ),
        ),
        (
            "JavaScript",
            concat!(
                r#"{"companyId":42,"type":"DocumentSigned","#,
                r#""createdAt":"2026-03-01T14:30:00.120Z","data":{"id":7,"Name":"João <&>"}}"#,
            ),
        ),
        (
            ".NET",
            concat!(
                r#"{"Id":null,"CompanyId":42,"Type":"DocumentSigned","#,
                r#""CreatedAt":"2026-03-01T11:30:00.1200000-03:00","OperationId":null,"#,
                r#""Success":true,"Message":null,"Data":{"Id":7,"#,
                r#""Name":"Jo\u00E3o \u003C\u0026\u003E","Attachments":null}}"#,
            ),
        ),
        (
            "Java",
            concat!(
                r#"{"id":null,"companyId":42,"type":"DocumentSigned","#,
                r#""createdAt":"2026-03-01T11:30:00.120-03:00[America/Sao_Paulo]","#,
                r#""actionCode":null,"data":{"id":7,"Name":"João <&>"}}"#,
            ),
        ),
        (
            "Go",
            "{\"CompanyID\":42,\"Type\":\"DocumentSigned\",\
             \"CreatedAt\":\"2026-03-01T14:30:00.12Z\",\"OperationID\":null,\
             \"Data\":{\"ID\":7,\"Name\":\"João \\u003c\\u0026\\u003e\",\"Attachments\":null}}\n",
        ),
    ] {
        app.send(event).await;
        assert_eq!(
            (app.rejected().await, app.receiver.last().json()),
            (vec![], expected.clone()),
            "{language}"
        );
    }
    assert_eq!(app.receiver.count(), 5);
}

#[tokio::test]
async fn a_default_that_would_change_the_meaning_is_refused_with_its_cause() {
    let app = App::start().await;
    for (what, fields, cause) in [
        ("a .NET enum", r#""Type":3"#, "a number goes in actionCode"),
        (
            "an unset DateTime or time.Time",
            r#""type":"a.b","CreatedAt":"0001-01-01T00:00:00Z""#,
            "was it left unset?",
        ),
        (
            "Jackson's numeric Instant",
            r#""type":"a.b","createdAt":1772375400.120000000"#,
            "createdAt: must be an ISO 8601 string",
        ),
        (
            "Go's empty string",
            r#""type":"a.b","ID":"""#,
            "id: must have 1 to 128 characters",
        ),
        (
            "Python's NaN",
            r#""type":"a.b","message":NaN"#,
            "not valid JSON",
        ),
    ] {
        app.send(format!(r#"{{"companyId":42,"data":{{}},{fields}}}"#))
            .await;
        let refusals: Vec<Value> = app
            .rejected()
            .await
            .into_iter()
            .map(|(_, reason)| reason.into())
            .collect();
        assert_contains(&json!([what, refusals]).to_string(), cause);
    }
}
