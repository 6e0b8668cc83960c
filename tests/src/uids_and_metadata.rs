//! A uid works wherever an id does, and metadata stays as it was given.

use futures::future::join_all;
use pombo_shared::operations::{command::Command, help::COMMANDS};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{App, START, assert_refused, text};

#[tokio::test]
async fn every_command_that_takes_a_webhooks_id_takes_its_uid() {
    let app = App::start().await;
    let takes_one = |command: &&Command| {
        let has_the_field = (command.fields)()
            .iter()
            .any(|field| field.name == "webhookId");
        has_the_field && command.name != "resendAll"
    };
    let commands: Vec<_> = COMMANDS.iter().filter(takes_one).collect();
    assert!(commands.len() > 15);

    for command in commands {
        let uid = format!("for {}/é", command.name);
        let details = match command.name.as_str() {
            "pollWebhook" | "createApiKey" => {
                json!({"uid": uid, "url": null, "destination": {"type": "poll"}})
            }
            name => json!({"uid": uid, "paused": name == "setShadow"}),
        };
        let id = app.webhook_with(details).await["webhookId"].take();
        let mut arguments = (command.example)();
        arguments["webhookId"] = json!(uid);
        arguments["readOnly"] = Value::Null;
        if arguments.get("from").is_some() {
            arguments["from"] = json!(START);
        }

        let reply = app.command(&command.name, arguments).await;

        for named in [
            "/webhook/id",
            "/job/webhookId",
            "/delivery/webhookId",
            "/apiKey/webhookId",
        ] {
            assert!(reply.pointer(named).is_none_or(|it| *it == id), "{reply}");
        }
    }
}

#[tokio::test]
async fn a_uid_reaches_no_other_webhook_and_no_other_company() {
    let app = App::start().await;
    let polled = |uid: &str| json!({"uid": uid, "url": null, "destination": {"type": "poll"}});
    let own = app.webhook_with(polled("own")).await["webhookId"].take();
    app.webhook_with(polled("other")).await;
    app.webhook_with(json!({"uid": own})).await;
    let key = app
        .command(
            "createApiKey",
            json!({"name": "poller", "webhookId": "own"}),
        )
        .await;
    let mut poller = app.stranger();
    poller
        .headers
        .push(("authorization", format!("Bearer {}", text(&key["key"]))));
    let poll = async |uid: &str| {
        poller
            .send(Method::POST, &format!("/v1/webhooks/{uid}/poll"), json!({}))
            .await
            .status
    };

    let by_id = app.command("getWebhook", json!({"webhookId": own})).await;
    let stranger = app.with_key(7, false).await.get("/v1/webhooks/own").await;

    assert_eq!(by_id["webhook"]["uid"], "own");
    assert_eq!(stranger.status, 404);
    assert_eq!(
        [poll("own").await, poll("other").await, poll("none").await],
        [200, 403, 403]
    );
}

#[tokio::test]
async fn of_webhooks_that_take_one_uid_at_once_one_gets_it_and_frees_its_old_one() {
    let app = App::start().await;
    let old_uids = ["a", "b", "c", "d"];
    for uid in old_uids {
        app.webhook_with(json!({"uid": uid})).await;
    }

    let rename = |old| app.try_command("updateWebhook", json!({"webhookId": old, "uid": "new"}));
    let replies = join_all(old_uids.map(rename)).await;

    let (won, lost): (Vec<_>, Vec<_>) = old_uids
        .iter()
        .zip(&replies)
        .partition(|(_, it)| it["error"].is_null());
    assert_eq!(won.len(), 1);
    for (old, reply) in lost {
        assert_refused(reply, "conflict", text(&won[0].1["webhook"]["id"]));
        app.command("getWebhook", json!({"webhookId": old})).await;
    }
    app.create(json!({"uid": won[0].0})).await;
}

#[tokio::test]
async fn metadata_stays_until_it_is_replaced_and_has_a_limit() {
    let app = App::start().await;
    let metadata = json!({"plan": "gold", "note": ""});
    let too_large = json!({"metadata": {"a": "x".repeat(4096)}, "name": "Acme"});
    app.command("putCompany", json!({"name": "Old", "metadata": metadata}))
        .await;
    app.webhook_with(json!({"uid": "main", "metadata": metadata}))
        .await;

    app.command("putCompany", json!({"name": "Acme"})).await;
    let renamed = app
        .command("updateWebhook", json!({"webhookId": "main", "name": "New"}))
        .await;
    let cleared = app
        .command(
            "updateWebhook",
            json!({"webhookId": "main", "metadata": null}),
        )
        .await;
    let number = app
        .try_command(
            "updateWebhook",
            json!({"webhookId": "main", "metadata": {"a": 1}}),
        )
        .await;

    assert_eq!(
        app.command("getCompany", json!({})).await["company"]["metadata"],
        metadata
    );
    assert_eq!(renamed["webhook"]["metadata"], metadata);
    assert_eq!(cleared["webhook"]["metadata"], json!({}));
    assert_refused(&number, "invalid", "must be a string");
    assert_refused(
        &app.try_command("putCompany", too_large).await,
        "invalid",
        "the limit is 4096",
    );
}
