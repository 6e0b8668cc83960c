//! `pombo status`.

use axum::{Router, http::StatusCode};
use serde_json::json;

use crate::support::{EVENT, Folder, assert_fails, serve, stdout};

#[tokio::test]
async fn it_shows_the_queues_and_the_failing_webhooks_and_says_when_that_is_only_part() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &[]).await;
    let receiver = serve(Router::new().fallback(StatusCode::SERVICE_UNAVAILABLE)).await;
    dev.command(json!({"command": "putCompany", "name": "Acme"}))
        .await;
    for _ in 0..2 {
        let webhook = json!({"command": "createWebhook", "url": receiver, "eventType": "*"});
        dev.command(webhook).await;
    }
    folder.write("event.json", EVENT);
    stdout(&folder.run(&["publish", "event.json"]).await);
    let get_status = json!({"command": "getStatus"});
    dev.until(get_status, "/failing/items/1/lastError", "HTTP 503")
        .await;

    let whole = stdout(&folder.run(&["status"]).await);
    let part = stdout(&folder.run(&["status", "--limit", "1"]).await);

    let rows = |screen: &str| {
        let is_row = |line: &&str| line.contains("42 Acme") && line.ends_with("HTTP 503");
        screen.lines().filter(is_row).count()
    };
    assert_eq!((rows(&whole), rows(&part)), (2, 1), "{whole}{part}");
    assert!(whole.contains("Dead letters") && whole.contains("rejected"));
    assert!(whole.contains("orderedEvents"), "{whole}");
    assert!(!whole.contains("There may be more"), "{whole}");
    assert!(part.contains("There may be more. `pombo admin listFailing`"));
    assert_fails(&folder.run(&["status", "--limit", "201"]).await, "1 to 200");
}

#[tokio::test]
async fn no_text_of_a_deployed_stack_moves_the_cursor() {
    let planted = "a\u{1b}[2J\r\n\u{9b}1A\u{202e}";
    let webhook = json!({
        "companyId": planted,
        "companyName": planted,
        "webhookId": "wh_1",
        "name": planted,
        "lastError": planted,
    });
    let list = json!({"items": [webhook]});
    let status = json!({"queues": [{"name": "events", "fault": planted}], "failing": list});
    let lambda = serve(Router::new().fallback(status.to_string())).await;

    let output = Folder::new()
        .pombo(&["status", "--function", "admin"])
        .env("AWS_ENDPOINT_URL", lambda)
        .env("AWS_REGION", "us-east-1")
        .env("AWS_ACCESS_KEY_ID", "test")
        .env("AWS_SECRET_ACCESS_KEY", "test")
        .output()
        .await
        .unwrap();

    let screen = stdout(&output);
    assert_eq!(screen.matches(r"a\u001b[2J\u000d\u000a").count(), 5);
    assert!(screen.contains("Cannot count events"));
    assert!(!screen.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}']));
}
