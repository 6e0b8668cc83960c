//! A secret is shown once. After that it, and every header value, is nowhere in clear.

use aws_sdk_dynamodb::types::AttributeValue;
use axum::http::StatusCode;
use serde_json::json;

use crate::support::{App, assert_contains, assert_refused, event, text, with};

#[tokio::test]
async fn a_new_secret_is_32_random_bytes() {
    let app = App::start().await;
    let secrets = [
        app.create(json!({})).await["secret"].take(),
        app.create(json!({})).await["secret"].take(),
    ];

    assert_ne!(secrets[0], secrets[1]);
    let encoded = text(&secrets[0]).strip_prefix("whsec_").unwrap();
    assert_eq!((encoded.len(), encoded.find('=')), (44, Some(43)));
}

#[tokio::test]
async fn standard_signing_imports_only_its_own_form() {
    let app = App::start().await;
    let details = json!({"url": app.receiver.url("/"), "eventType": "a.b", "signing": "standard"});
    for secret in ["plain", "whsec_not base64", "whsec_"] {
        let reply = app
            .try_command(
                "createWebhook",
                with(details.clone(), json!({"secret": secret})),
            )
            .await;
        assert_refused(
            &reply,
            "invalid",
            "secret: must be whsec_ followed by base64",
        );
    }
}

#[tokio::test]
async fn nothing_holds_what_a_receiver_echoes() {
    let app = App::start().await;
    let secret = "whsec_c2VjcmV0+c2VjcmV0/c2VjcmV0c2U=";
    let token = "t0ken/with+signs&more";
    let webhook = app
        .webhook_with(
            json!({"secret": secret, "headers": {"Authorization": format!("Bearer {token}")}}),
        )
        .await;
    let echoes = [
        (
            format!("secret {secret}, header Bearer {token}."),
            "secret [redacted], header [redacted].".to_owned(),
        ),
        (
            r"c2VjcmV0\u002Bc2VjcmV0\/c2VjcmV0c2U".to_owned(),
            "[redacted]".to_owned(),
        ),
        (
            "<b>t0ken&#x2F;with+signs&amp;more</b>".to_owned(),
            "<b>[redacted]</b>".to_owned(),
        ),
        (
            "?t=Bearer+t0ken%2Fwith%2Bsigns%26more".to_owned(),
            "?t=[redacted]".to_owned(),
        ),
        (
            ".".repeat(1010) + secret + &".".repeat(500),
            ".".repeat(1010) + "[redacted]",
        ),
    ];

    for (number, (echo, kept)) in echoes.into_iter().enumerate() {
        app.receiver
            .answer_with(move |_| (StatusCode::UNAUTHORIZED, echo.clone()));
        app.send(event(&number.to_string())).await;
        assert_eq!(
            app.delivery(&number.to_string()).await["attempts"][0]["response"],
            kept
        );
    }

    assert_eq!(
        app.receiver.last().header("authorization"),
        format!("Bearer {token}")
    );
    assert_eq!(
        app.state_of(&webhook).await["headerNames"],
        json!(["Authorization"])
    );
    let everything = format!(
        "{} {:?} {}",
        app.stored_text().await,
        app.log(),
        app.command("listWebhooks", json!({})).await
    );
    assert!(
        !everything.contains("c2VjcmV0") && !everything.contains("t0ken"),
        "{everything}"
    );
}

/// What the log keeps of a reply, from a webhook of its own company with these headers.
async fn kept_of(app: &App, company: usize, headers: serde_json::Value, reply: String) -> String {
    let webhook = app
        .webhook_with(json!({"companyId": company, "headers": headers}))
        .await;
    app.receiver.answer_with(move |_| reply.clone());
    app.send(with(event("e"), json!({"companyId": company})))
        .await;
    text(&app.deliveries(webhook).await[0]["attempts"][0]["response"]).to_owned()
}

#[tokio::test]
async fn the_longest_and_most_repetitive_values_are_redacted() {
    let app = App::start().await;
    let of_length = |unit: &str, number: usize| unit.repeat((4096 - number) / unit.len());
    for (company, (unit, echo)) in [
        ("\\", "\\"),
        ("\\", "\\\\"),
        ("%25", "%2525"),
        ("&amp;", "&amp;amp;"),
        ("a", "&#97;"),
        ("+", "%2B"),
    ]
    .into_iter()
    .enumerate()
    {
        let headers = (0..3)
            .map(|number| (format!("X-{number}"), of_length(unit, number * 9)))
            .collect();
        assert_eq!(
            kept_of(&app, company, headers, format!("got:{}", echo.repeat(4096))).await,
            "got:[redacted]"
        );
    }
}

#[tokio::test]
async fn a_value_too_short_to_be_a_secret_spoils_no_reply() {
    let app = App::start().await;
    let headers = json!({"X-Api-Version": "2", "X-Debug": "true", "X-Token": "12345678"});

    let kept = kept_of(
        &app,
        1,
        headers,
        r#"{"code":4012,"ok":true,"token":"12345678"}"#.to_owned(),
    )
    .await;

    assert_eq!(kept, r#"{"code":4012,"ok":true,"token":"[redacted]"}"#);
}

#[tokio::test]
async fn what_a_receiver_decodes_from_a_basic_header_is_redacted() {
    let app = App::start().await;
    let cases = [
        // ana:s3:cr"t
        (
            "Basic YW5hOnMzOmNyInQ=",
            r#"{"user":"ana","password":"s3:cr\"t"}"#,
            r#"{"user":"ana","password":"[redacted]"}"#,
        ),
        // ana:pw
        (
            "basic YW5hOnB3",
            "no such login: ana:pw.",
            "no such login: [redacted].",
        ),
        // sk_live_51abc:
        (
            "Basic c2tfbGl2ZV81MWFiYzo",
            "bad key sk_live_51abc!",
            "bad key [redacted]!",
        ),
        // ana:maçã1, in Latin-1
        (
            "Basic YW5hOm1h5+Mx",
            r"wrong: ma\u00e7\u00e31",
            "wrong: [redacted]",
        ),
    ];
    for (company, (header, echo, kept)) in cases.into_iter().enumerate() {
        assert_eq!(
            kept_of(
                &app,
                company,
                json!({"Authorization": header}),
                echo.to_owned()
            )
            .await,
            kept
        );
    }
}

#[tokio::test]
async fn log_lines_carry_ids_and_no_payload() {
    let app = App::start().await;
    app.webhook().await;

    app.send(with(
        event("e"),
        json!({"data": {"Id": 7, "Name": "Ana Souza"}}),
    ))
    .await;

    let log = app.log();
    let delivery = app.delivery("e").await;
    let ids: Vec<_> = log
        .iter()
        .map(|line| {
            json!([
                line["message"],
                line["companyId"],
                line["eventId"],
                line["deliveryId"]
            ])
        })
        .collect();
    assert_eq!(
        ids,
        [
            json!(["accepted", "42", "e", null]),
            json!(["attempt", "42", "e", delivery["id"]])
        ]
    );
    assert!(!format!("{log:?}").contains("Souza"));
}

#[tokio::test]
async fn sealed_credentials_do_not_open_for_another_webhook() {
    let app = App::start().await;
    let victim = app.webhook_with(json!({"companyId": 43})).await;
    let thief = app.webhook().await;
    let string = |value: &serde_json::Value| AttributeValue::S(text(value).to_owned());
    let read = app.stack.dynamodb.get_item().table_name("webhooks");
    let read = read
        .key("companyId", string(&victim["companyId"]))
        .key("webhookId", string(&victim["webhookId"]));
    let sealed = read.send().await.unwrap().item.unwrap()["credentials"].clone();
    let copy = app
        .stack
        .dynamodb
        .update_item()
        .table_name("webhooks")
        .update_expression("SET credentials = :sealed");
    let copy = copy
        .key("companyId", string(&thief["companyId"]))
        .key("webhookId", string(&thief["webhookId"]));
    copy.expression_attribute_values(":sealed", sealed)
        .send()
        .await
        .unwrap();

    app.send(event("e")).await;

    assert_eq!(app.receiver.count(), 0);
    assert_contains(
        &format!("{:?}", app.log()),
        "does not open with version 1 of the sealing key",
    );
}
