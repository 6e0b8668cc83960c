//! The admin function's aliases. The deployed tests try their policies under IAM.

use pombo_shared::operations::help::{COMMANDS, HelpEntry};
use serde_json::{Value, json};

use crate::support::{App, assert_contains, text, with};

async fn invoke(app: &App, qualifier: &str, event: Value) -> Value {
    let arn = format!("arn:aws:lambda:us-east-1:000000000000:function:admin:{qualifier}");
    pombo_admin::invoke(&app.stack.services, event, &arn)
        .await
        .unwrap()
}

async fn allowed(app: &App, alias: &str) -> Vec<&'static str> {
    let mut allowed = Vec::new();
    for command in COMMANDS.iter() {
        if invoke(app, alias, HelpEntry::of(command).example).await["error"]["code"] != "forbidden"
        {
            allowed.push(command.name.as_str());
        }
    }
    allowed
}

#[tokio::test]
async fn each_alias_allows_its_own_commands_and_an_unknown_one_none() {
    let app = App::start().await;

    let read = allowed(&app, "read").await;
    let looks = |name: &str| {
        ["get", "list", "check", "trace", "previewRouting", "help"]
            .iter()
            .any(|verb| name.starts_with(verb))
    };
    assert_eq!(
        read,
        COMMANDS
            .iter()
            .map(|it| it.name.as_str())
            .filter(|name| looks(name) && *name != "getAwsSetup")
            .collect::<Vec<_>>()
    );
    assert_eq!(app.stored_text().await, "");
    assert_eq!(
        allowed(&app, "links").await,
        [
            "putMember",
            "removeMember",
            "listMembers",
            "createPortalLink",
            "help"
        ]
    );
    assert_eq!(allowed(&app, "Read").await, [""; 0]);
    assert!(invoke(&app, "$LATEST", json!({"command": "listSuspended"})).await["items"].is_array());
}

#[tokio::test]
async fn the_widget_keeps_to_the_alias() {
    let app = App::start().await;
    let webhook = app.webhook_with(json!({"paused": true})).await;
    let view = json!({"widgetContext": {}, "companyId": 42});
    let press = with(
        view.clone(),
        json!({"action": {"reactivate": webhook["webhookId"]}}),
    );

    assert_contains(text(&invoke(&app, "read", view.clone()).await), "paused");
    assert_contains(text(&invoke(&app, "links", view).await), "does not allow");
    assert_contains(text(&invoke(&app, "read", press).await), "does not allow");
    assert_eq!(app.state_of(&webhook).await["status"], "paused");
}
