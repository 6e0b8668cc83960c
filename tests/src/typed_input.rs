//! Input as people really type it gives the same result as clean input, or an error that names the
//! cause.

use aws_sdk_dynamodb::types::AttributeValue;
use pombo_shared::rules::signing::{Schemes, Signing, signable::Signable};
use reqwest::Method;
use serde_json::json;

use crate::support::{App, assert_contains, assert_refused, event, text, with};

#[tokio::test]
async fn a_url_that_cannot_work_as_meant_is_refused_and_an_odd_one_is_not() {
    let app = App::start().await;
    let create = async |url: &str| {
        app.try_command("createWebhook", json!({"url": url, "eventType": "a.b"}))
            .await
    };
    for (url, cause) in [
        ("https://shop.test/?key=ab#cd", "write it as %23"),
        ("https://shop.test/hook\"", "quotation mark"),
        ("“https://shop.test/hook”", "quotation mark"),
        (
            "https://shop.test/hook\u{200b}",
            "invisible character U+200B",
        ),
        ("https://https://shop.test/", "twice"),
        ("https://shop.test/a https://shop.test/b", "twice"),
        ("https://{tenant}.shop.test/", r#"placeholder "{tenant}""#),
        ("https://shop.test/{{ tenant_id }}/hook", "placeholder"),
        ("https://*.shop.test/", "is not a host name"),
        ("https://shop..test/", "is not a host name"),
        ("https://shop.test:0/", "port"),
        ("https://shop.test:70000/", "port"),
        (
            &format!("https://{}.test/", "é".repeat(1_000_000)),
            "longer than 2048",
        ),
    ] {
        assert_refused(&create(url).await, "invalid", cause);
    }
    for url in [
        "https://ação.test/o'hook?next=https://a.test/",
        "https://my_app.shop.test./a b?q={\"a\":1}&k=%23",
    ] {
        assert!(create(url).await["error"].is_null(), "{url}");
    }
}

#[tokio::test]
async fn a_stored_url_that_would_now_be_refused_still_sends_and_can_be_saved_again() {
    let app = App::start().await;
    let webhook = app.webhook().await;
    let url = app.receiver.url("/%7Bid%7D?key=ab#cd");
    let text_value = |text: &str| AttributeValue::S(text.to_owned());
    let update = app
        .stack
        .dynamodb
        .update_item()
        .table_name("webhooks")
        .key("companyId", text_value("42"));
    let update = update
        .key("webhookId", text_value(text(&webhook["webhookId"])))
        .update_expression("SET #url = :url");
    update
        .expression_attribute_names("#url", "url")
        .expression_attribute_values(":url", text_value(&url))
        .send()
        .await
        .unwrap();

    app.command(
        "updateWebhook",
        with(webhook, json!({"url": url, "name": "CRM"})),
    )
    .await;
    app.send(event("e")).await;

    assert_eq!(app.receiver.last().path, "/%7Bid%7D?key=ab");
}

#[tokio::test]
async fn a_secret_with_no_padding_signs_as_the_padded_one_does() {
    let app = App::start().await;
    let sign = |secret: &str| {
        let message = Signable {
            webhook_id: "",
            delivery_id: "d",
            event_id: "e",
            event_type: "a.b",
            body: "{}",
            at: app.now(),
        };
        Schemes::default()
            .get(Signing::Standard)
            .unwrap()
            .signature(&secret.into(), &message)
            .unwrap()
    };

    app.create(json!({"signing": "standard", "secret": "whsec_c2VjcmV0cw"}))
        .await;

    assert_eq!(sign("whsec_c2VjcmV0cw"), sign("whsec_c2VjcmV0cw=="));
}

#[tokio::test]
async fn a_period_may_end_on_the_last_day_of_9999_and_a_bare_plus_gets_a_hint() {
    let app = App::start().await;
    let api = app.with_key(42, true).await;
    app.webhook().await;
    app.send(event("e")).await;

    for end in [
        "9999-12-31",
        "9999-12-31T23:59:59.9999999Z",
        "2100-01-01T03:00:00%2B03:00",
    ] {
        assert_eq!(
            api.get(&format!("/v1/deliveries?to={end}")).await.json()["items"][0]["eventId"],
            "e"
        );
    }
    for path in [
        "/v1/deliveries?from=2026-03-01T10:00:00+03:00",
        "/v1/notifications?email=ana+hooks@example.com",
    ] {
        assert_refused(&api.get(path).await.json(), "invalid", "write it as %2B");
    }
}

#[tokio::test]
async fn a_refusal_is_short_and_quotes_no_secret() {
    let app = App::start().await;
    let long = "x".repeat(60_000);
    for details in [
        json!({&long: 1}),
        json!({"headers": {&long: 1}}),
        json!({"headers": {&long: "a"}}),
        json!({"name": [&long]}),
        json!({"signing": &long}),
        json!({"headers": "Authorization: Bearer 98765432"}),
        json!({"headers": ["Bearer 98765432"]}),
        json!({"headers": {"X-Token": 98_765_432}}),
        json!({"secret": 98_765_432}),
    ] {
        let reply = app
            .try_command(
                "createWebhook",
                with(
                    json!({"url": app.receiver.url("/"), "eventType": "a.b"}),
                    details,
                ),
            )
            .await;
        let message = text(&reply["error"]["message"]);
        assert!(
            message.len() < 300 && !message.contains("98765432"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn every_command_and_every_route_refuses_what_it_would_not_use() {
    let app = App::start().await;
    for entry in app.command("help", json!({})).await["items"]
        .as_array()
        .unwrap()
    {
        let reply = app
            .try_command(
                text(&entry["command"]),
                with(entry["example"].clone(), json!({"stray": 1})),
            )
            .await;
        assert_refused(&reply, "invalid", "\"stray\"");
    }
    let api = app.with_key(42, false).await;
    for (path, methods) in api.get("/openapi.json").await.json()["paths"]
        .as_object()
        .unwrap()
    {
        for method in methods
            .as_object()
            .unwrap()
            .keys()
            .map(|name| name.to_uppercase().parse::<Method>().unwrap())
        {
            let path = path.replace("{id}", "id");
            for (path, body) in [
                (format!("{path}?stray=1"), json!({})),
                (path, json!({"stray": 1})),
            ] {
                assert_refused(
                    &api.send(method.clone(), &path, body).await.json(),
                    "invalid",
                    "\"stray\"",
                );
            }
        }
    }
}

#[tokio::test]
async fn control_and_direction_characters_reach_no_mail_page_or_widget() {
    let app = App::with(&[
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_SUSPEND_AFTER", "0s"),
        ("POMBO_RETRY_SCHEDULE", "none"),
    ])
    .await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    app.webhook_with(json!({"name": "a\u{202e}b"})).await;
    app.receiver.answer_with(|_| {
        (
            axum::http::StatusCode::BAD_GATEWAY,
            "\0\u{1b}[2J\u{9b}\u{2066}\r",
        )
    });
    app.send(with(
        event("a\u{202e}b"),
        json!({"data": {"Id": "\u{9b}\u{202e}"}}),
    ))
    .await;
    app.sweep().await;

    let widget = pombo_admin::invoke(
        &app.stack.services,
        json!({"widgetContext": {}, "companyId": 42}),
        "arn",
    )
    .await;
    let mail = app.mails().await[0].take();
    let mut shown = [&widget.unwrap(), &mail["subject"], &mail["html"]]
        .map(|it| text(it).to_owned())
        .to_vec();
    for path in [
        "/webhooks",
        "/logs",
        "/notifications",
        &format!("/logs/{}", text(&app.delivery("a\u{202e}b").await["id"])),
    ] {
        shown.push(browser.get(path).await.text);
    }
    for shown in shown {
        assert_contains(&shown, r"a\u202eb");
        assert!(
            !shown.contains(['\0', '\u{1b}', '\u{9b}', '\u{202e}', '\u{2066}', '\r']),
            "{shown:?}"
        );
    }
}

#[tokio::test]
async fn a_reply_is_asked_for_uncompressed_and_read_in_its_charset() {
    let app = App::start().await;
    app.webhook_with(json!({"headers": {"X-Token": "a-long-token"}}))
        .await;
    let in_utf_16 = "não a-long-token"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (charset, bytes) in [
        ("ISO-8859-1", b"n\xe3o a-long-token".to_vec()),
        ("\"utf-16\"", in_utf_16),
    ] {
        app.receiver.answer_with(move |_| {
            (
                [("content-type", format!("text/plain; charset={charset}"))],
                bytes.clone(),
            )
        });
        app.send(event(charset)).await;

        assert_eq!(
            app.delivery(charset).await["attempts"][0]["response"],
            "não [redacted]"
        );
    }
    assert_eq!(app.receiver.last().header("accept-encoding"), "identity");
}
