//! The subcommands, with webhooks that have no URL or that use OAuth.

use serde_json::{Value, json};

use crate::support::{Folder, assert_fails, stdout};

const WITH_AWS: [(&str, &str); 2] = [
    ("POMBO_AWS_DESTINATIONS", "true"),
    // Nothing here makes a call to it.
    ("POMBO_AWS_ENDPOINT", "http://127.0.0.1:22999"),
];

fn oauth_line() -> Value {
    json!({
        "companyId": 42,
        "uid": "shop",
        "url": "https://shop.test/a",
        "eventTypes": ["a.b"],
        "secret": "hidden-1",
        "retrySchedule": "1s,2m",
        "ordered": true,
        "latestOnly": true,
        "oauth": {
            "tokenUrl": "https://login.test/token",
            "clientId": "pombo",
            "clientSecret": "hidden-2",
            "params": {"audience": "hidden-3"},
            "method": "post",
        },
    })
}

#[tokio::test]
async fn an_export_has_no_secret_and_cannot_make_a_webhook_that_has_lost_its_oauth() {
    let (old, new) = (Folder::new(), Folder::new());
    let _stacks = (
        old.dev(&["--no-workers"], &[]).await,
        new.dev(&["--no-workers"], &[]).await,
    );
    let polled = json!({
        "companyId": 42,
        "destination": {"type": "poll"},
        "eventTypes": ["a.b"],
        "secret": "hidden-4",
    });
    old.write("hooks", json!([oauth_line(), polled]).to_string());
    stdout(&old.run(&["import", "hooks"]).await);

    let export = stdout(&old.run(&["export"]).await);
    assert!(!export.contains("hidden"), "{export}");
    old.write("export", &export);
    assert!(stdout(&old.run(&["import", "export"]).await).ends_with("; 2 there already\n"));

    let mut lines: Vec<Value> = export.lines().map(|line| line.parse().unwrap()).collect();
    for line in &mut lines {
        line["secret"] = json!("filled-in");
    }
    new.write("export", json!(lines).to_string());
    assert_fails(
        &new.run(&["import", "export"]).await,
        "oauth: is only described",
    );
    assert_eq!(stdout(&new.run(&["export"]).await), "");

    lines[0]["oauth"]["clientSecret"] = json!("filled-in");
    lines[0]["oauth"]["params"]["audience"] = json!("filled-in");
    new.write("export", json!(lines).to_string());
    stdout(&new.run(&["import", "export"]).await);
    assert_eq!(stdout(&new.run(&["export"]).await), export);
    assert!(export.contains(r#""retrySchedule":"1s,2m""#), "{export}");
}

#[tokio::test]
async fn a_line_that_changes_or_lacks_oauth_is_a_difference() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    folder.write("hooks", oauth_line().to_string());
    stdout(&folder.run(&["import", "hooks"]).await);

    let export = stdout(&folder.run(&["export"]).await);
    folder.write("hooks", export.replace("login.test", "other.test"));
    let edited = folder.run(&["import", "hooks", "--update"]).await;
    assert_fails(&edited, "oauth: does not describe what the webhook has");

    for (pointer, value) in [
        ("/oauth/clientSecret", json!("new")),
        ("/oauth", Value::Null),
    ] {
        let mut line = oauth_line();
        *line.pointer_mut(pointer).unwrap() = value;
        folder.write("hooks", line.to_string());
        assert_fails(&folder.run(&["import", "hooks"]).await, " in oauth;");
    }
    stdout(&folder.run(&["import", "hooks", "--update"]).await);
    assert!(!stdout(&folder.run(&["export"]).await).contains("oauth"));
}

#[tokio::test]
async fn an_import_prints_the_warnings_of_a_new_webhook() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    let put = ["admin", "putEventType", "name=invoice.paid"];
    stdout(&folder.run(&put).await);
    folder.write(
        "hooks",
        oauth_line().to_string().replace("a.b", "invoice.piad"),
    );

    let output = folder.run(&["import", "hooks"]).await;

    assert!(stdout(&output).starts_with("Created 1 webhook"));
    let warnings = String::from_utf8_lossy(&output.stderr);
    assert!(
        warnings.starts_with("warning: line 1: eventTypes"),
        "{warnings}"
    );
}

#[tokio::test]
async fn tables_show_a_destination_a_delivery_that_was_taken_and_whole_policies() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &WITH_AWS).await;
    let admin = async |arguments: &[&str]| {
        stdout(
            &folder
                .run(&[&["admin", "--company=42"], arguments].concat())
                .await,
        )
    };
    admin(&[
        "createWebhook",
        "eventType=a.b",
        r#"destination={"type": "poll"}"#,
    ])
    .await;
    let id = dev.command(json!({"command": "listWebhooks"})).await["items"][0]["id"].take();
    dev.command(json!({"command": "sendTest", "webhookId": id}))
        .await;
    let poll = json!({"command": "pollWebhook", "webhookId": id});
    dev.until(poll, "/items/0/headers/Webhook-Attempt", "1")
        .await;
    let id = format!("webhookId={}", id.as_str().unwrap());

    let page = admin(&["pollWebhook", &id]).await;
    let (_, cursor) = page
        .split_once("To confirm these and get the next, add ")
        .unwrap();
    admin(&["pollWebhook", &id, cursor.trim()]).await;

    assert!(admin(&["listWebhooks"]).await.contains("  poll  "));
    assert!(admin(&["listDeliveries"]).await.contains("1, last taken"));
    let setup = admin(&[
        "getAwsSetup",
        "arn=arn:aws:sqs:us-east-1:111122223333:orders",
    ])
    .await;
    assert!(setup.contains(r#"trustPolicy  {"Version""#), "{setup}");
}

#[tokio::test]
async fn dev_sends_to_aws_only_through_an_emulator() {
    let folder = Folder::new();
    for (endpoint, cause) in [
        ("", "never calls real AWS; set POMBO_AWS_ENDPOINT"),
        ("localhost:4566", "must be an emulator's URL"),
    ] {
        let mut command = folder.pombo(&["dev", "--port", "0"]);
        command.env("POMBO_AWS_DESTINATIONS", " True");
        let output = command.env("POMBO_AWS_ENDPOINT", endpoint).output();

        assert_fails(&output.await.unwrap(), cause);
    }

    let dev = folder.dev(&["--no-workers"], &WITH_AWS).await;
    let for_sam = std::fs::read_to_string(dev.address("samEnvFile")).unwrap();
    assert!(for_sam.contains(r#""POMBO_AWS_DESTINATIONS": "false""#));
}
