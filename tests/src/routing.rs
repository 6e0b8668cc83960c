//! One webhook for many types, changed in place.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{
    App, START, assert_contains, assert_refused, event, event_of, pluck, seconds, text, with,
};

#[tokio::test]
async fn an_event_makes_one_delivery_however_many_entries_match() {
    let app = App::start().await;
    app.command("putEventType", json!({"name": "orders/create"}))
        .await;
    let webhook = app
        .webhook_with(json!({
            "eventTypes": ["Invoice.*", "invoice.paid", "orders/*", "INVOICE.PAID", "formfilled"],
        }))
        .await;
    let types = [
        "invoice.paid",
        "invoice.line.added",
        "orders/create",
        "FormFilled",
        "invoices.paid",
        "x.invoice.paid",
        "DocumentSigned",
    ];

    for name in types {
        app.send(event_of(name, name, json!({"Id": 1}))).await;
        app.skip(seconds(1));
    }

    let state = app.state_of(&webhook).await;
    assert_eq!(
        json!([state["eventType"], state["eventTypes"]]),
        json!([
            "Invoice.*",
            ["Invoice.*", "invoice.paid", "orders/*", "FormFilled"]
        ])
    );
    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "eventType"),
        types[..4].iter().rev().copied().collect::<Value>()
    );
    assert_eq!(
        pluck(
            &app.deliveries(json!({"eventType": "invoice.paid"})).await,
            "eventId"
        ),
        json!(["invoice.paid"])
    );
}

#[tokio::test]
async fn a_new_list_keeps_the_id_secret_log_and_streak() {
    let app = App::with(&[("POMBO_RETRY_SCHEDULE", "none")]).await;
    let webhook = app.webhook().await;
    app.abandon(1).await;
    let before = app.receiver.last();

    let changed = app
        .command(
            "updateWebhook",
            with(webhook.clone(), json!({"eventTypes": ["a.*"]})),
        )
        .await["webhook"]
        .take();
    app.receiver.answer(200);
    app.send(event("no-longer-wanted")).await;
    app.command(
        "resendMany",
        json!({"from": START, "eventType": "DocumentSigned"}),
    )
    .await;
    app.run().await;

    assert_eq!(
        json!([changed["id"], changed["streak"]["abandoned"]]),
        json!([webhook["webhookId"], 1])
    );
    assert_eq!(
        (
            app.receiver.count(),
            app.receiver.last().header("x-forsign-signature")
        ),
        (2, before.header("x-forsign-signature"))
    );
    app.command("sendTest", webhook.clone()).await;
    app.run().await;
    assert_eq!(app.receiver.last().json()["type"], "a.test.event");
    assert_refused(
        &app.try_command("sendTest", with(webhook, json!({"eventType": "b.c"})))
            .await,
        "invalid",
        "does not listen to b.c",
    );
}

#[tokio::test]
async fn a_bad_list_is_refused_by_place() {
    let app = App::start().await;
    for (details, cause) in [
        (json!({}), "eventTypes: is required"),
        (json!({"eventTypes": []}), "eventTypes: must have 1 to 100"),
        (
            json!({"eventTypes": (0..101).map(|number| format!("a.b{number}")).collect::<Value>()}),
            "1 to 100",
        ),
        (
            json!({"eventTypes": ["a.b", "*.paid"]}),
            "eventTypes.1: \"*.paid\" is not a pattern",
        ),
        (
            json!({"eventTypes": ["invoice*"]}),
            "eventTypes.0: \"invoice*\" is not a pattern",
        ),
        (
            json!({"eventTypes": ["a.b", "push"]}),
            "eventTypes.1: \"push\" is neither",
        ),
        (
            json!({"eventTypes": ["a.b"], "eventType": "a.b"}),
            "eventType: cannot be given together",
        ),
    ] {
        assert_refused(
            &app.try_command(
                "createWebhook",
                with(json!({"url": app.receiver.url("/")}), details),
            )
            .await,
            "invalid",
            cause,
        );
    }
}

#[tokio::test]
async fn a_uid_belongs_to_one_webhook_of_a_company_until_that_is_deleted() {
    let app = App::start().await;
    let details = json!({"url": app.receiver.url("/"), "eventType": "a.b", "uid": "ep_1"});

    let (made, refused): (Vec<_>, Vec<_>) =
        join_all((0..8).map(|_| app.try_command("createWebhook", details.clone())))
            .await
            .into_iter()
            .partition(|it| it["error"].is_null());

    assert_eq!(made.len(), 1);
    refused
        .iter()
        .for_each(|reply| assert_refused(reply, "conflict", text(&made[0]["webhook"]["id"])));
    app.command(
        "createWebhook",
        with(details.clone(), json!({"companyId": 43})),
    )
    .await;
    app.command(
        "deleteWebhook",
        json!({"webhookId": made[0]["webhook"]["id"]}),
    )
    .await;
    app.command("createWebhook", details).await;
}

#[tokio::test]
async fn with_200_webhooks_ingest_reads_under_a_unit_an_event_and_sees_each_change_at_once() {
    let app = App::start().await;
    let webhooks = join_all(
        (0..200).map(|number| app.webhook_with(json!({"eventTypes": [format!("t{number}.*")]}))),
    )
    .await;
    let read_units = async |round: &str, prefix: &str| {
        app.tap.take_calls();
        for number in 0..100 {
            app.publish(event_of(
                &format!("{round}{number}"),
                &format!("{prefix}{number}.x"),
                json!({}),
            ))
            .await;
        }
        while app.run_batch("events").await > 0 {
            app.skip(seconds(3));
        }
        let calls = app.tap.take_calls();
        calls
            .iter()
            .filter(|call| ["GetItem", "Query"].contains(&&*call.operation))
            .map(|call| call.capacity_units)
            .sum::<f64>()
            / 100.0
    };

    let from_cold = read_units("a", "t").await;
    let unmatched = read_units("b", "nobody").await;
    assert!(
        from_cold < 0.6 && unmatched < 0.75,
        "{from_cold} {unmatched}"
    );

    let admin = app.another_function();
    for (number, (command, count)) in [
        (
            json!({"command": "updateWebhook", "eventTypes": ["new.type"]}),
            1,
        ),
        (json!({"command": "updateWebhook", "filter": {"a": [1]}}), 0),
        (json!({"command": "updateWebhook", "filter": null}), 1),
        (json!({"command": "deleteWebhook"}), 0),
        (
            json!({
                "command": "createWebhook",
                "webhookId": null,
                "eventType": "*",
                "url": app.receiver.url("/"),
            }),
            1,
        ),
        (json!({"command": "eraseCompany", "webhookId": null}), 0),
    ]
    .into_iter()
    .enumerate()
    {
        let reply = pombo_admin::handle(&admin, with(webhooks[0].clone(), command))
            .await
            .unwrap();
        app.metrics();
        app.publish(event_of(&number.to_string(), "new.type", json!({})))
            .await;
        app.run_batch("events").await;
        assert_eq!(
            app.metrics()["Accepted"].as_u64().unwrap_or(0),
            count,
            "{reply}"
        );
    }
}

#[tokio::test]
async fn the_panel_adds_typed_patterns_to_the_ticked_types_and_keeps_their_order() {
    let app = App::start().await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    let url = app.receiver.url("/");
    let webhook = app
        .webhook_with(json!({"eventTypes": ["z.z", "FormFilled"], "filter": {"a": [1]}}))
        .await;
    let edit = format!("/webhooks/{}/edit", text(&webhook["webhookId"]));
    let submit = async |filter| {
        let types = [
            ("eventType", "FormFilled"),
            ("eventType", "z.z"),
            ("otherType", " a.*, b.c "),
        ];
        browser
            .submit(
                &edit,
                &[&types[..], &[("url", &url), ("filter", filter)]].concat(),
            )
            .await
    };

    assert_contains(&browser.get(&edit).await.text, r#"value="z.z" checked"#);
    assert_contains(
        submit(r#"{"a": {"b": 1}}"#)
            .await
            .between("filter-error\">a", "</p>"),
        ".b: deve ser uma lista",
    );
    assert_eq!(submit(" ").await.status, 303);

    let state = app.state_of(&webhook).await;
    assert_eq!(
        json!([state["eventTypes"], state["filter"]]),
        json!([["z.z", "FormFilled", "a.*", "b.c"], null])
    );
}
