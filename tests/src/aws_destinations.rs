//! Sending to a company's own queue, topic or bus, against a stand-in for AWS.

use serde_json::{Value, json};

use crate::support::{
    App, assert_contains, assert_refused,
    aws_account::{AwsAccount, BUS, QUEUE, ROLE, TOPIC, sending_to},
    event_of, invoice, minutes, pluck, seconds, text, with,
};

async fn try_to_create(app: &App, arn: &str, changes: Value) -> Value {
    let mut arguments = sending_to(arn);
    arguments["destination"] = with(arguments["destination"].take(), changes);
    app.try_command("createWebhook", arguments).await
}

#[tokio::test]
async fn the_message_is_the_signed_body_and_is_sent_as_the_role_alone() {
    for arn in [QUEUE, TOPIC] {
        let (app, account) = AwsAccount::with_app().await;
        app.webhook_with(with(sending_to(arn), json!({"secret": "try-me"})))
            .await;
        app.webhook_with(json!({"eventTypes": ["*"], "secret": "try-me"}))
            .await;

        app.send(invoice("a", "usd")).await;

        let call = account.calls().pop().unwrap();
        let (body, attributes) = call.message().unwrap();
        let post = app.receiver.last();
        assert_eq!(body, post.body);
        assert_eq!(
            attributes["X-Sign-Signature"],
            post.header("x-sign-signature")
        );
        assert_eq!(attributes["Webhook-Type"], "invoice.paid");
        assert_contains(&call.authorization, "Credential=ASSUMED/");
        assert_contains(&call.authorization, "/eu-west-1/");
        let session = account.calls_of("AssumeRole").remove(0).fields;
        let policy: Value = text(&session["Policy"]).parse().unwrap();
        assert_eq!(policy["Statement"][0]["Resource"], arn);
    }
}

#[tokio::test]
async fn on_a_bus_the_detail_has_the_deliverys_id_and_a_failed_entry_is_a_failure() {
    let (app, account) = AwsAccount::with_app().await;
    app.webhook_with(sending_to(BUS)).await;
    let failed = json!({"FailedEntryCount": 1, "Entries": [{"ErrorCode": "ThrottlingException"}]});
    account.state.lock().unwrap().failure = Some(("PutEvents", 200, failed.to_string()));

    app.send(invoice("a", "usd")).await;

    let delivery = app.delivery("a").await;
    let entry = account.calls().pop().unwrap().fields["Entries"][0].take();
    let detail: Value = text(&entry["Detail"]).parse().unwrap();
    assert_eq!(
        [&entry["DetailType"], &detail["data"]["currency"]],
        ["invoice.paid", "usd"]
    );
    assert_eq!(detail["Webhook-Id"], delivery["id"]);
    assert_eq!(delivery["attempts"][0]["response"], "ThrottlingException");
}

#[tokio::test]
async fn a_fifo_target_would_drop_a_repeated_retry_but_not_a_resend() {
    let (app, account) = AwsAccount::with_app().await;
    app.webhook_with(sending_to(&format!("{QUEUE}.fifo"))).await;
    account.fail("SendMessage", "InternalFailure", "");
    app.send(event_of("a", "a.b", json!({"odd": "\u{ffff}"})))
        .await;
    account.mend();

    app.advance(minutes(1)).await;
    app.resend("a").await;

    let sends: Value = account
        .calls_of("SendMessage")
        .into_iter()
        .map(|it| it.fields)
        .collect();
    let ids = pluck(&sends, "MessageDeduplicationId");
    assert!(ids[0] == ids[1] && ids[1] != ids[2], "{ids}");
    assert_eq!(pluck(&sends, "MessageGroupId"), json!(["42", "42", "42"]));
    assert_contains(text(&sends[0]["MessageBody"]), r#""odd":"\uffff""#);
}

#[tokio::test]
async fn no_company_can_name_what_is_not_its_own() {
    let (app, account) = AwsAccount::with_app().await;
    let own_queue = "arn:aws:sqs:us-east-1:000000000000:events";
    let own_role = "arn:aws:iam::000000000000:role/pombo-sender";

    for (changes, cause) in [
        (
            json!({"arn": own_queue, "roleArn": null}),
            "destination.roleArn: is required",
        ),
        (
            json!({"arn": own_queue}),
            "destination.arn: must be in your own AWS account",
        ),
        (
            json!({"roleArn": own_role}),
            "destination.roleArn: must be in your own AWS account",
        ),
        (
            json!({"roleArn": ROLE.replace("pombo-", "")}),
            "must start with pombo-",
        ),
        (
            json!({"arn": QUEUE.replace("1111", "9999")}),
            "the same AWS account as the role",
        ),
        (
            json!({"arn": "https://example.com/111122223333/orders"}),
            "is not the ARN",
        ),
        (
            json!({"arn": QUEUE.replace("eu-west", "cn-north")}),
            "in AWS's partition aws",
        ),
        (json!({"externalId": "chosen"}), "unknown argument"),
    ] {
        assert_refused(&try_to_create(&app, QUEUE, changes).await, "invalid", cause);
    }
    assert!(account.calls().is_empty());

    let of_another = with(sending_to(QUEUE), json!({"companyId": 7}));
    let refused = app.try_command("createWebhook", of_another).await;
    assert_refused(&refused, "invalid", "the role could not be assumed");
}

#[tokio::test]
async fn saving_refuses_a_role_that_takes_any_id_and_a_bus_that_does_not_exist() {
    let (app, account) = AwsAccount::with_app().await;
    let webhook = app.webhook_with(sending_to(QUEUE)).await;
    let to_the_bus = json!({"destination": sending_to(BUS)["destination"]});

    account.fail("DescribeEventBus", "ResourceNotFoundException", "");
    let moved = app
        .try_command("updateWebhook", with(webhook.clone(), to_the_bus))
        .await;
    assert_refused(&moved, "invalid", "destination.arn: the bus does not exist");

    account.trust("*");
    let created = try_to_create(&app, QUEUE, json!({})).await;
    let replaced = app
        .try_command("replaceWebhook", with(webhook, sending_to(TOPIC)))
        .await;
    for refused in [created, replaced] {
        assert_refused(
            &refused,
            "invalid",
            "can be assumed without your external id",
        );
    }
}

#[tokio::test]
async fn the_external_id_is_a_companys_own_and_does_not_outlive_its_erasure() {
    let (app, _account) = AwsAccount::with_app().await;
    let setup = async |company: u32| {
        app.command("getAwsSetup", json!({"companyId": company, "arn": TOPIC}))
            .await
    };
    let first = setup(42).await;

    assert_eq!(setup(42).await, first);
    assert_ne!(setup(7).await["externalId"], first["externalId"]);
    let trust = &first["trustPolicy"]["Statement"][0];
    assert_eq!(
        trust["Condition"]["StringEquals"]["sts:ExternalId"],
        first["externalId"]
    );
    assert_eq!(trust["Principal"]["AWS"], "arn:aws:iam::000000000000:root");

    app.command("eraseCompany", json!({})).await;
    app.advance(minutes(2)).await;
    assert_ne!(setup(42).await["externalId"], first["externalId"]);
}

#[tokio::test]
async fn each_failure_says_what_to_mend_and_names_nothing_of_the_operators() {
    let (app, account) = AwsAccount::with_app().await;
    app.webhook_with(sending_to(QUEUE)).await;

    for (action, code, message, advice) in [
        ("SendMessage", "AccessDenied", "", "may not send"),
        ("SendMessage", "QueueDoesNotExist", "", "does not exist"),
        ("SendMessage", "KmsAccessDenied", "", "kms:GenerateDataKey"),
        (
            "SendMessage",
            "InvalidParameterValue",
            "must be shorter than 1024 bytes",
            "too large",
        ),
        ("AssumeRole", "AccessDenied", "", "could not be assumed"),
    ] {
        let id = format!("{action}-{code}");
        account.fail(action, code, message);
        app.skip(minutes(10));
        app.send(invoice(&id, "usd")).await;

        let attempt = app.delivery(&id).await["attempts"][0].take();
        assert_contains(text(&attempt["error"]["message"]), advice);
        assert_eq!(
            [&attempt["error"]["kind"], &attempt["response"]],
            ["aws", code]
        );
    }
    assert!(!app.stored_text().await.contains("DeliverRole"));
}

#[tokio::test]
async fn a_backlog_asks_sts_once_even_for_a_broken_role_and_a_throttle_uses_no_attempt() {
    let (app, account) = AwsAccount::with_app().await;
    app.webhook_with(with(sending_to(QUEUE), json!({"retrySchedule": "none"})))
        .await;
    let asked_for = async |name: &str| {
        app.skip(minutes(10));
        let before = account.calls_of("AssumeRole").len();
        for number in 0..25 {
            app.publish(invoice(&format!("{name}-{number}"), "usd"))
                .await;
        }
        app.run().await;
        account.calls_of("AssumeRole").len() - before
    };

    assert_eq!(asked_for("fine").await, 1);
    account.fail("AssumeRole", "AccessDenied", "");
    assert_eq!(asked_for("broken").await, 1);

    account.fail("AssumeRole", "Throttling", "");
    app.skip(seconds(10));
    app.send(invoice("throttled", "usd")).await;
    assert_eq!(app.delivery("throttled").await["attempts"], json!([]));
    account.mend();
    app.advance(minutes(2)).await;
    assert_eq!(app.delivery("throttled").await["status"], "delivered");
}

#[tokio::test]
async fn with_the_setting_off_none_can_be_made_and_one_that_exists_fails_in_sight() {
    let (mut app, account) = AwsAccount::with_app().await;
    app.webhook_with(sending_to(QUEUE)).await;
    let calls = account.calls().len();

    app.restart_with(&[("POMBO_AWS_DESTINATIONS", "false")]);
    app.send(invoice("a", "usd")).await;

    assert_contains(
        text(&app.delivery("a").await["attempts"][0]["error"]["message"]),
        "turned off",
    );
    assert_refused(
        &try_to_create(&app, QUEUE, json!({})).await,
        "conflict",
        "not turned on",
    );
    assert_eq!(account.calls().len(), calls);
}
