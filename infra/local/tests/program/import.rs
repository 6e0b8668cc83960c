//! `pombo import` and `pombo export`.

use std::{collections::HashSet, process::Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, assert_fails, serve, stdout};

const HOOK: &str =
    r#"{"companyId": 42, "url": "https://shop.test/a", "eventTypes": ["a.*", "b.c"], "secret": "old-secret"}"#;

async fn exported(folder: &Folder) -> Vec<Value> {
    stdout(&folder.run(&["export"]).await).lines().map(|line| line.parse().unwrap()).collect()
}

/// `POMBO_IMPORTED=10000 cargo test killed_half_way` tries a larger file.
#[tokio::test]
async fn an_import_killed_half_way_and_run_again_creates_each_webhook_once() {
    let count: usize = std::env::var("POMBO_IMPORTED").map_or(600, |count| count.parse().unwrap());
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let line = |number: usize| HOOK.replace("42", &(number / 100).to_string()).replace("/a", &format!("/{number}"));
    folder.write("hooks", (0..count).map(line).collect::<Vec<_>>().join("\n"));
    let mut first = folder.pombo(&["import", "hooks"]).stdout(Stdio::null()).spawn().unwrap();
    let mut companies: Vec<String> = (0..count / 100).map(|company| company.to_string()).collect();
    companies.sort();
    let half_way = json!({"command": "listWebhooks", "companyId": companies[companies.len() / 2]});
    while dev.command(half_way.clone()).await["items"][40].is_null() {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }

    first.kill().await.unwrap();
    let summary = stdout(&folder.run(&["import", "hooks"]).await);

    assert!(!summary.starts_with("Created 0 ") && !summary.contains("; 0 there already"), "{summary}");
    let urls: Vec<String> = exported(&folder).await.iter().map(|line| line["url"].to_string()).collect();
    assert_eq!((urls.len(), urls.iter().collect::<HashSet<_>>().len()), (count, count));
}

#[tokio::test]
async fn one_bad_line_stops_all_and_is_named() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    let many: Vec<String> = (0..200).map(|number| HOOK.replace("/a", &format!("/{number}"))).collect();
    for (bad, cause) in [
        (HOOK.replace(r#", "secret": "old-secret""#, ""), "line 2: secret: is required"),
        (HOOK.replace("b.c", "push"), "line 2: eventTypes.1: \"push\" is neither"),
        (HOOK.replace(r#""a.*", "b.c""#, r#""B.C", "a.*""#), "line 2: is the same webhook as line 1"),
        (HOOK.replace("42", r#"42, "headers": {"X-A": null}"#), "line 2: headers: \"X-A\" has no value"),
        (HOOK.replace("42", r#"42, "company_id": 42"#), "line 2: companyId: is given twice"),
        (r#"{"companyId": 42, "email": "ana"}"#.to_owned(), "line 2: email: "),
        (many.join("\n"), "line 201: company 42 would have more than 200"),
    ] {
        folder.write("hooks", format!("{HOOK}\n{bad}"));
        assert_fails(&folder.run(&["import", "hooks"]).await, cause);
    }
    folder.write("hooks", HOOK);
    assert!(stdout(&folder.run(&["import", "hooks", "--dry-run"]).await).starts_with("Would create 1 webhook "));
    assert_eq!(exported(&folder).await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_shadow_run_holds_until_it_is_activated_and_an_export_can_be_imported() {
    let (folder, receiver) = (Folder::new(), serve(axum::Router::new().fallback("ok")).await);
    let dev = folder.dev(&[], &[]).await;
    let hook = json!({"company_id": 42, "URL": receiver, "eventTypes": ["a.*"], "secret": "old-secret", "headers": {"X-A": "private"}});
    folder.write(
        "hooks",
        json!([hook, {"companyId": 43, "email": "ana@example.com", "manageIntegrations": true}]).to_string(),
    );
    let publish = async || stdout(&folder.run(&["publish", "--sample", "a.b", "--company", "42"]).await);

    assert_fails(&folder.run(&["import", "hooks", "--activate"]).await, "has not been imported");
    assert!(
        stdout(&folder.run(&["import", "hooks", "--paused"]).await).starts_with("Created 1 webhook and put 1 member")
    );
    publish().await;
    dev.until(json!({"command": "listDeliveries"}), "/items/0/status", "held").await;
    assert!(stdout(&folder.run(&["import", "hooks", "--activate"]).await).starts_with("Activated 1 webhook"));
    publish().await;
    let log = dev.until(json!({"command": "listDeliveries"}), "/items/0/status", "delivered").await;
    assert_eq!(log["items"][1]["status"], "held");

    let mut lines = exported(&folder).await;
    assert_eq!(
        json!([lines[0]["headers"], lines[0]["secret"], lines[1]["email"]]),
        json!([{"X-A": null}, null, "ana@example.com"])
    );
    lines[0]["headers"]["X-A"] = json!("private");
    lines[0]["secret"] = json!("old-secret");
    folder.write("again", json!(lines).to_string());
    assert!(stdout(&folder.run(&["import", "again"]).await).ends_with("; 1 there already\n"));
}
