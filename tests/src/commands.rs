//! The admin function's commands, as a whole.

use serde_json::{Value, json};

use crate::support::{App, assert_refused, event, pluck, seconds, text, with};

#[tokio::test]
async fn a_malformed_command_is_refused_with_advice() {
    let app = App::start().await;
    for (request, cause) in [
        (json!([]), "must be a JSON object"),
        (
            json!({}),
            r#"command: is required; try {"command": "help"}"#,
        ),
        (
            json!({"command": "listWebhook"}),
            "the nearest is listWebhooks",
        ),
        (json!({"command": "listWebhooks"}), "companyId: is required"),
        (
            json!({"command": "listWebhooks", "companyId": true}),
            "companyId: must be a string or an integer",
        ),
        (
            json!({"command": "getWebhook", "companyId": 42}),
            "webhookId: is required",
        ),
        (
            json!({"command": "getWebhook", "companyId": 42, "webhookId": "a", "id": 1}),
            "unknown argument \"id\"",
        ),
        (
            json!({
                "command": "putMember",
                "companyId": 42,
                "email": "ana",
                "manageIntegrations": true,
            }),
            "email: ",
        ),
        (
            json!({"command": "putMember", "companyId": 42, "email": "a@example.com"}),
            "manageIntegrations",
        ),
        (
            json!({"command": "requeueStranded", "cursor": "e30"}),
            "cursor: ",
        ),
    ] {
        assert_refused(
            &pombo_admin::handle(&app.stack.services, request)
                .await
                .unwrap(),
            "invalid",
            cause,
        );
    }
}

#[tokio::test]
async fn every_example_in_help_is_well_formed() {
    let app = App::start().await;
    let help = app.command("help", json!({})).await;

    for entry in help["items"].as_array().unwrap() {
        let reply = pombo_admin::handle(&app.stack.services, entry["example"].clone())
            .await
            .unwrap();
        assert!(
            [json!(null), json!("not_found"), json!("conflict")].contains(&reply["error"]["code"]),
            "{entry}: {reply}"
        );
        assert!(text(&entry["description"]).ends_with('.'));
    }
    assert_eq!(help["items"][0]["command"], "createWebhook");
}

#[tokio::test]
async fn another_companys_ids_are_not_found() {
    let app = App::start().await;
    let webhook = with(app.webhook().await, json!({"companyId": 43}));
    app.send(event("e")).await;
    let delivery = json!({"companyId": 43, "deliveryId": app.delivery("e").await["id"]});

    for command in [
        "getWebhook",
        "updateWebhook",
        "pauseWebhook",
        "reactivateWebhook",
        "deleteWebhook",
        "regenerateSecret",
        "sendTest",
        "listDeliveries",
    ] {
        assert_refused(
            &app.try_command(command, webhook.clone()).await,
            "not_found",
            "webhookId",
        );
    }
    for command in ["getDelivery", "resendDelivery"] {
        assert_refused(
            &app.try_command(command, delivery.clone()).await,
            "not_found",
            "deliveryId",
        );
    }
}

#[tokio::test]
async fn a_member_is_one_person_however_the_address_is_typed() {
    let app = App::start().await;
    app.manager("bob@ação.example", None).await;
    app.manager("ana@example.com", None).await;

    app.command(
        "putMember",
        json!({
            "email": " Ana@Example.COM ",
            "manageIntegrations": false,
            "name": "Ana",
            "language": "pt_br",
        }),
    )
    .await;

    let members = app.all_pages("listMembers", json!({"limit": 1})).await;
    assert_eq!(
        pluck(&members, "email"),
        json!(["ana@example.com", "bob@xn--ao-siap.example"])
    );
    assert_eq!(
        members[0],
        json!({
            "email": "ana@example.com",
            "manageIntegrations": false,
            "name": "Ana",
            "language": "pt-BR",
        })
    );
    assert_eq!(
        app.command("removeMember", json!({"email": "ANA@example.com"}))
            .await["member"],
        members[0]
    );
    assert_refused(
        &app.try_command("removeMember", json!({"email": "ana@example.com"}))
            .await,
        "not_found",
        "email",
    );
}

#[tokio::test]
async fn requeue_stranded_finishes_what_a_purged_queue_left_overdue() {
    let app = App::start().await;
    app.webhook().await;
    app.receiver.answer(500);
    app.send(event("overdue")).await;
    app.skip(seconds(20));
    app.send(event("not-due-yet")).await;
    app.purge_queues().await;
    app.skip(seconds(10));

    app.receiver.answer(200);
    assert_eq!(
        app.command("requeueStranded", json!({})).await,
        json!({"requeued": 1, "cursor": Value::Null})
    );
    app.run().await;

    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "status"),
        json!(["retrying", "delivered"])
    );
}
