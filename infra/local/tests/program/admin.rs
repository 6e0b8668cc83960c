//! `pombo admin`.

use serde_json::Value;

use crate::support::{Folder, assert_fails, stdout};

#[tokio::test]
async fn a_reply_is_a_table_or_json_and_a_refusal_fails() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    let create = [
        "admin",
        "createWebhook",
        "--company",
        "007",
        "url=http://127.0.0.1:1/?a=b",
        "eventType=a.b",
        "name=true",
        r#"headers={"X-A": "1"}"#,
    ];

    let created = stdout(&folder.run(&create).await);
    let table = stdout(
        &folder
            .run(&["admin", "listWebhooks", "companyId=007", "limit=5"])
            .await,
    );
    let json: Value = stdout(
        &folder
            .run(&[
                "admin",
                r#"{"command": "listWebhooks", "companyId": "007"}"#,
                "--json",
            ])
            .await,
    )
    .parse()
    .unwrap();

    assert!(
        created.lines().any(
            |line| line.split_whitespace().collect::<Vec<_>>() == ["headerNames", r#"["X-A"]"#]
        ),
        "{created}"
    );
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split_whitespace().skip(1).take(3).collect())
        .collect();
    assert_eq!(
        rows,
        [
            ["companyId", "name", "url"],
            ["007", "true", "http://127.0.0.1:1/?a=b"]
        ]
    );
    assert_eq!(json["items"][0]["name"], "true");
    assert_fails(
        &folder
            .run(&["admin", "getWebhook", "companyId=7", "webhookId=wh_1"])
            .await,
        "wh_1 was not found (not_found)",
    );
    assert_fails(
        &folder.run(&["admin", "listWebhooks", "42"]).await,
        "must be NAME=VALUE",
    );
}

#[tokio::test]
async fn no_argument_is_ignored_and_no_reply_steers_the_terminal() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;

    assert_fails(
        &folder
            .run(&["admin", "listWebhooks", "companyId=1", "--company", "2"])
            .await,
        "companyId is given twice",
    );
    assert_fails(
        &folder
            .run(&["admin", "help", "--function", "f", "--data-dir", "d"])
            .await,
        "cannot be used with",
    );
    assert_fails(
        &folder.run(&["admin", "listWebhooks", "company_id=1"]).await,
        "did you mean companyId?",
    );
    assert!(
        stdout(&folder.run(&["admin", "help", "sendTest"]).await).contains("companyId webhookId")
    );
    for flags in [&["--json"][..], &[]] {
        let create = [
            &["admin", "createApiKey", "companyId=1", "name=a\u{202e}b"],
            flags,
        ]
        .concat();
        assert!(stdout(&folder.run(&create).await).contains(r"a\u202eb"));
    }
}
