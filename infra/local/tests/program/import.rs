//! `pombo import` and `pombo export`.

use std::{collections::HashSet, process::Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, assert_fails, serve, stdout};

const HOOK: &str = concat!(
    r#"{"companyId": 42, "url": "https://shop.test/a", "eventTypes": ["a.*", "#,
    r#""b.c"], "secret": "old-secret"}"#,
);

async fn exported(folder: &Folder) -> Vec<Value> {
    stdout(&folder.run(&["export"]).await)
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

/// `POMBO_IMPORTED=10000 cargo test killed_half_way` tries a larger file.
#[tokio::test]
async fn an_import_killed_half_way_and_run_again_creates_each_webhook_once() {
    let count: usize = std::env::var("POMBO_IMPORTED").map_or(600, |count| count.parse().unwrap());
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let line = |number: usize| {
        HOOK.replace("42", &(number / 100).to_string())
            .replace("/a", &format!("/{number}"))
    };
    folder.write("hooks", (0..count).map(line).collect::<Vec<_>>().join("\n"));
    let mut first = folder
        .pombo(&["import", "hooks"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut companies: Vec<String> = (0..count / 100)
        .map(|company| company.to_string())
        .collect();
    companies.sort();
    let half_way = json!({"command": "listWebhooks", "companyId": companies[companies.len() / 2]});
    while dev.command(half_way.clone()).await["items"][40].is_null() {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }

    first.kill().await.unwrap();
    let summary = stdout(&folder.run(&["import", "hooks"]).await);

    assert!(
        !summary.starts_with("Created 0 ") && !summary.contains("; 0 there already"),
        "{summary}"
    );
    let urls: Vec<String> = exported(&folder)
        .await
        .iter()
        .map(|line| line["url"].to_string())
        .collect();
    assert_eq!(
        (urls.len(), urls.iter().collect::<HashSet<_>>().len()),
        (count, count)
    );
}

#[tokio::test]
async fn one_bad_line_stops_all_and_is_named() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    let many: Vec<String> = (0..200)
        .map(|number| HOOK.replace("/a", &format!("/{number}")))
        .collect();
    for (bad, cause) in [
        (
            HOOK.replace(r#", "secret": "old-secret""#, "")
                .replace("/a", "/b"),
            "line 2: secret: is required",
        ),
        (
            HOOK.replace("b.c", "push"),
            "line 2: eventTypes.1: \"push\" is neither",
        ),
        (
            HOOK.replace(r#""a.*", "b.c""#, r#""B.C", "a.*""#),
            "line 2: is the same webhook as line 1",
        ),
        (
            HOOK.replace("42", r#"43, "headers": {"X-A": null}"#),
            "line 2: headers: \"X-A\" has no value",
        ),
        (
            HOOK.replace("42", r#"42, "company_id": 42"#),
            "line 2: companyId: is given twice",
        ),
        (
            r#"{"companyId": 42, "email": "ana"}"#.to_owned(),
            "line 2: email: ",
        ),
        (
            many.join("\n"),
            "line 201: company 42 would have more than 200",
        ),
    ] {
        folder.write("hooks", format!("{HOOK}\n{bad}"));
        assert_fails(&folder.run(&["import", "hooks"]).await, cause);
    }
    folder.write("hooks", HOOK);
    assert!(
        stdout(&folder.run(&["import", "hooks", "--dry-run"]).await)
            .starts_with("Would create 1 webhook ")
    );
    assert_eq!(exported(&folder).await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_shadow_run_holds_until_it_is_activated_and_an_export_can_be_imported() {
    let folder = Folder::new();
    let receiver = serve(axum::Router::new().fallback("ok")).await;
    let dev = folder.dev(&[], &[]).await;
    let hook = json!({
        "company_id": 42,
        "URL": receiver,
        "eventTypes": ["a.*"],
        "secret": "old-secret",
        "headers": {"X-A": "private"},
    });
    folder.write(
        "hooks",
        json!([hook, {"companyId": 43, "email": "ana@example.com", "manageIntegrations": true}])
            .to_string(),
    );
    let publish = async || {
        stdout(
            &folder
                .run(&["publish", "--sample", "a.b", "--company", "42"])
                .await,
        )
    };

    assert_fails(
        &folder.run(&["import", "hooks", "--activate"]).await,
        "has not been imported",
    );
    assert!(
        stdout(&folder.run(&["import", "hooks", "--paused"]).await)
            .starts_with("Created 1 webhook and put 1 member")
    );
    publish().await;
    dev.until(
        json!({"command": "listDeliveries"}),
        "/items/0/status",
        "held",
    )
    .await;
    assert!(
        stdout(&folder.run(&["import", "hooks", "--activate"]).await)
            .starts_with("Activated 1 webhook")
    );
    publish().await;
    let log = dev
        .until(
            json!({"command": "listDeliveries"}),
            "/items/0/status",
            "delivered",
        )
        .await;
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

/// A line with each argument that is compared.
fn full_line() -> Value {
    json!({
        "companyId": 42,
        "uid": "ep_1",
        "url": "https://shop.test/a",
        "eventTypes": ["a.*", "b.c"],
        "name": "Shop",
        "signing": "xsign",
        "secret": "old-secret",
        "headers": {"X-A": "old-value", "X-B": "b"},
        "filter": {"a": [1], "b": [2]},
        "perSecond": 2,
        "maxInFlight": 3,
        "catchUp": true,
    })
}

fn changed(mut line: Value, changes: &Value) -> String {
    line.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    line.to_string()
}

#[tokio::test]
async fn a_line_that_differs_fails_the_run_until_update_applies_it() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let cases = [
        (json!({"channels": ["north"]}), "channels"),
        (json!({"metadata": {"team": "a"}}), "metadata"),
        (json!({"svixId": "ep_of_svix"}), "svixId"),
        (json!({"url": "https://shop.test/a?v=2"}), "url"),
        (json!({"eventTypes": ["a.*"]}), "eventTypes"),
        (
            json!({"eventTypes": null, "eventType": "b.c"}),
            "eventTypes",
        ),
        (json!({"name": null}), "name"),
        (json!({"signing": "forsign"}), "signing"),
        (json!({"secret": "new-secret"}), "secret"),
        (
            json!({"signing": "standard", "secret": "whsec_bmV3LXNlY3JldA=="}),
            "signing, secret",
        ),
        (
            json!({"headers": {"X-A": "new-value", "X-B": "b"}}),
            "headers",
        ),
        (json!({"headers": {"X-A": "old-value"}}), "headers"),
        (json!({"filter": {"a": [1]}}), "filter"),
        (json!({"retrySchedule": "1s"}), "retrySchedule"),
        (
            json!({"ordered": true, "latestOnly": true, "catchUp": false}),
            "catchUp, ordered, latestOnly",
        ),
        (
            json!({"perSecond": 2.5, "maxInFlight": null, "catchUp": false}),
            "perSecond, maxInFlight, catchUp",
        ),
    ];
    // A new argument of createWebhook needs a case here. These have tests of their own.
    let elsewhere = [
        "destination",
        "oauth",
        "clientCertificate",
        "trustedAuthority",
    ];
    let help = dev
        .command(json!({"command": "help", "name": "createWebhook", "companyId": null}))
        .await;
    for argument in help["items"][0]["arguments"]
        .as_str()
        .unwrap()
        .replace('?', "")
        .split(' ')
    {
        let is_compared = cases
            .iter()
            .any(|(changes, _)| changes.get(argument).is_some())
            || elsewhere.contains(&argument);
        assert!(
            is_compared || ["companyId", "uid", "paused", "shadow"].contains(&argument),
            "{argument}"
        );
    }

    for (company, (changes, fields)) in cases.iter().enumerate() {
        let mut line = full_line();
        line["companyId"] = json!(company);
        folder.write("hooks", line.to_string());
        stdout(&folder.run(&["import", "hooks"]).await);
        let before = exported(&folder).await;
        let newcomer = changed(line.clone(), &json!({"uid": "ep_2"}));
        folder.write("hooks", format!("{newcomer}\n{}", changed(line, changes)));

        let refused = folder.run(&["import", "hooks"]).await;
        assert_fails(&refused, "line 2: differs from wh_");
        assert_fails(
            &refused,
            &format!(" in {fields}; --update applies the line (1 refused, so nothing was changed)"),
        );
        let tried = stdout(
            &folder
                .run(&["import", "hooks", "--update", "--dry-run"])
                .await,
        );
        assert!(
            tried.starts_with(&format!("line 2: would update {fields}\n")),
            "{tried}"
        );
        assert_eq!(exported(&folder).await, before);

        assert_eq!(
            stdout(&folder.run(&["import", "hooks", "--update"]).await),
            format!(
                "line 2: updated {fields}\nCreated 1 webhook, updated 1 and put 0 members; \
                 0 there already\n"
            )
        );
        assert!(stdout(&folder.run(&["import", "hooks"]).await).ends_with("; 2 there already\n"));
    }
}

#[tokio::test]
async fn another_spelling_of_the_same_line_is_no_difference() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    folder.write("hooks", full_line().to_string());
    stdout(&folder.run(&["import", "hooks"]).await);
    let respelled = json!({
        "url": "HTTPS://Shop.test:443/a",
        "eventTypes": ["B.C", "A.*"],
        "secret": " old-secret ",
        "perSecond": 2.0,
        "headers": {"x-b": "b", "x-a": "old-value "},
        "filter": {"b": [2], "a": [1]},
        "paused": true,
    });

    folder.write("hooks", changed(full_line(), &respelled));

    assert!(stdout(&folder.run(&["import", "hooks"]).await).ends_with("; 1 there already\n"));
}

#[tokio::test]
async fn new_types_on_a_line_with_no_uid_do_not_make_a_second_webhook() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    folder.write("hooks", HOOK);
    stdout(&folder.run(&["import", "hooks"]).await);
    let uid = exported(&folder).await[0]["uid"].take();

    folder.write("hooks", HOOK.replace("b.c", "b.d"));
    assert_fails(
        &folder.run(&["import", "hooks", "--update"]).await,
        &format!(r#"give the line "uid": {uid}"#),
    );
    folder.write(
        "hooks",
        changed(
            HOOK.parse().unwrap(),
            &json!({"uid": uid, "eventTypes": ["a.*", "b.d"]}),
        ),
    );
    stdout(&folder.run(&["import", "hooks", "--update"]).await);
    folder.write(
        "hooks",
        changed(HOOK.parse().unwrap(), &json!({"eventTypes": ["c.*"]})),
    );
    stdout(&folder.run(&["import", "hooks"]).await);

    let types: Vec<Value> = exported(&folder)
        .await
        .iter()
        .map(|line| line["eventTypes"].clone())
        .collect();
    assert_eq!(json!(types), json!([["a.*", "b.d"], ["c.*"]]));
}

#[tokio::test]
async fn activation_refuses_a_difference_and_leaves_paused_what_the_file_says_is() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let file = |secret: &str| {
        let pauses = [
            ("a", json!(null)),
            ("b", json!(false)),
            ("c", json!("true")),
        ];
        let line = |(uid, paused)| {
            changed(
                full_line(),
                &json!({"uid": uid, "paused": paused, "secret": secret}),
            )
        };
        pauses.map(line).join("\n")
    };
    let states = async || {
        let listed = dev.command(json!({"command": "listWebhooks"})).await;
        let state = |it: &Value| {
            (
                it["uid"].as_str().unwrap().to_owned(),
                json!([it["status"], it["shadow"]]),
            )
        };
        Value::Object(
            listed["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(state)
                .collect(),
        )
    };
    let in_shadow = json!({"a": ["paused", true], "b": ["paused", true], "c": ["paused", false]});
    folder.write("hooks", file("old-secret"));
    stdout(&folder.run(&["import", "hooks", "--paused"]).await);
    assert_eq!(states().await, in_shadow);

    folder.write("hooks", file("new-secret"));
    assert_fails(
        &folder.run(&["import", "hooks", "--activate"]).await,
        " in secret; ",
    );
    stdout(&folder.run(&["import", "hooks", "--update"]).await);
    assert_eq!(states().await, in_shadow);
    // An export has no secret and no header value, so those cannot differ.
    stdout(&folder.run(&["export", "exported"]).await);
    let summary = stdout(&folder.run(&["import", "exported", "--activate"]).await);

    assert_eq!(
        summary,
        "Activated 2 webhooks; 1 left paused, as the file says\n"
    );
    assert_eq!(
        states().await,
        json!({"a": ["active", false], "b": ["active", false], "c": ["paused", false]})
    );
}

#[tokio::test]
async fn a_line_disabled_in_the_shadow_run_leaves_it_at_the_switch_and_an_enabled_one_is_named() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &[]).await;
    let file = |paused: &str| {
        let line = |uid: &str| {
            changed(
                full_line(),
                &json!({"uid": uid, "paused": (uid == paused).then_some(true)}),
            )
        };
        [line("a"), line("b")].join("\n")
    };
    folder.write("hooks", file("b"));
    stdout(&folder.run(&["import", "hooks", "--paused"]).await);

    folder.write("hooks", file("a"));
    let again = stdout(
        &folder
            .run(&["import", "hooks", "--paused", "--update"])
            .await,
    );
    stdout(&folder.run(&["import", "hooks", "--activate"]).await);

    assert!(
        again.starts_with("line 2: has an ordinary pause"),
        "{again}"
    );
    let listed = dev.command(json!({"command": "listWebhooks"})).await;
    let disabled = listed["items"]
        .as_array()
        .unwrap()
        .iter()
        .find(|webhook| webhook["uid"] == "a")
        .unwrap();
    assert_eq!(
        json!([disabled["status"], disabled["shadow"]]),
        json!(["paused", false])
    );
}

#[tokio::test]
async fn refusals_come_in_the_order_of_their_lines() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    // The second line fails its check. The others fail later, company by company.
    let of_company = |id| HOOK.replace("42", id);
    let lines = [of_company("44"), "{}".into(), of_company("43"), "{".into()];
    folder.write("hooks", lines.join("\n"));

    let refused = folder.run(&["import", "hooks", "--activate"]).await;

    let errors = String::from_utf8(refused.stderr).unwrap();
    let starts: Vec<_> = errors
        .lines()
        .map(|line| &line.trim_start_matches("error: ")[..6])
        .collect();
    assert_eq!(starts, ["line 1", "line 2", "line 3", "line 4"], "{errors}");
}
