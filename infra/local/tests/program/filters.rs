//! A filter on its way through the program's commands.

use serde_json::Value;

use crate::support::{Folder, stdout};

#[tokio::test]
async fn a_long_number_keeps_its_digits_through_admin_import_and_export() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    let filter = r#"{"n":[18446744073709551617]}"#;
    let hook = format!(
        r#""companyId": 42, "url": "https://shop.test/", "eventType": "a.b", "filter": {filter}"#
    );

    folder.write("hooks", format!(r#"{{{hook}, "secret": "old-secret"}}"#));
    stdout(&folder.run(&["import", "hooks"]).await);
    stdout(
        &folder
            .run(&[
                "admin",
                &format!(r#"{{"command": "createWebhook", {hook}}}"#),
            ])
            .await,
    );
    let arguments = [
        "companyId=42",
        "url=https://shop.test/",
        "eventType=a.b",
        &format!("filter={filter}"),
    ];
    stdout(
        &folder
            .run(&[&["admin", "createWebhook"][..], &arguments].concat())
            .await,
    );

    let exported = stdout(&folder.run(&["export"]).await);
    let filters: Vec<Value> = exported
        .lines()
        .map(|line| line.parse::<Value>().unwrap()["filter"].take())
        .collect();
    assert_eq!(filters, [filter; 3]);
}
