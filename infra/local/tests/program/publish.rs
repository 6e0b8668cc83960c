//! `pombo publish`.

use serde_json::{Value, json};

use crate::support::{EVENT, Folder, assert_fails, serve, stdout};

async fn dry_run(content: impl AsRef<[u8]>) -> std::process::Output {
    let folder = Folder::new();
    folder.write("events.json", content);
    folder.run(&["publish", "events.json", "--dry-run"]).await
}

#[tokio::test]
async fn a_file_gives_the_same_bodies_however_an_editor_saved_it() {
    let clean = stdout(&dry_run(format!("{EVENT}\n{EVENT}\n")).await);
    let pretty = format!("{:#}", EVENT.parse::<Value>().unwrap());
    let utf_16 = format!("\u{feff}{EVENT}\r\n{EVENT}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();

    assert_eq!(clean.lines().count(), 2);
    assert!(
        clean.contains(r#""Data":{"Id":7,"Name":"João } \" {","Attachments":[]"#),
        "{clean}"
    );
    for saved in [
        format!("\u{feff}{EVENT}\r\n\r\n  \r\n{EVENT}").into_bytes(),
        format!("{pretty}\n{pretty}\n").into_bytes(),
        format!("[\n{pretty},\n\t{EVENT}\n]\n")
            .replace('\n', "\r\n")
            .into_bytes(),
        utf_16,
    ] {
        assert_eq!(stdout(&dry_run(saved).await), clean);
    }
}

#[tokio::test]
async fn a_bad_file_is_refused_with_the_line_and_the_cause() {
    let latin_1: Vec<u8> = EVENT.chars().map(|c| c as u8).collect();
    for (content, cause) in [
        (
            format!("{EVENT}\n\n{}", EVENT.replace("Signed", "Singed")).into_bytes(),
            "line 3: type: \"DocumentSinged\"",
        ),
        (
            format!("{EVENT}\n{{\"id\": 1,\n").into_bytes(),
            "line 2: the object that starts here never ends",
        ),
        (
            format!("{EVENT}\n{{\"id\": \"open}}\n{EVENT}").into_bytes(),
            "line 2: a string is not closed",
        ),
        (
            format!("[{EVENT},\n7]").into_bytes(),
            "line 2: expected a JSON object",
        ),
        (
            format!("[{EVENT}").into_bytes(),
            "the file ends before its array does",
        ),
        (
            EVENT.replace("7,", "7 7,").into_bytes(),
            "line 1: the event is not valid JSON",
        ),
        (
            EVENT.replace("João", &"x".repeat(2 << 20)).into_bytes(),
            "line 1: the object is larger than 1 MiB",
        ),
        (latin_1, "line 1: the text is not UTF-8"),
        (b"\n".to_vec(), "holds no events"),
    ] {
        assert_fails(&dry_run(content).await, cause);
    }
}

#[tokio::test]
async fn every_event_is_sent_or_none() {
    let folder = Folder::new();
    let events = |prefix: &str| {
        let large = |number: usize| {
            EVENT
                .replace("\"e\"", &format!("\"{prefix}{number}\""))
                .replace("João", &"x".repeat(number * 4000))
        };
        (0..25).map(large).collect::<Vec<_>>().join("\n")
    };
    folder.write("good.jsonl", events("good"));
    folder.write("bad.jsonl", events("bad") + "\n{}");
    assert_fails(
        &folder.run(&["publish", "good.jsonl"]).await,
        "no local stack is running",
    );
    let dev = folder.dev(&[], &[]).await;
    let receiver = serve(axum::Router::new().fallback("ok")).await;
    dev.command(
        json!({"command": "createWebhook", "url": receiver, "eventType": "DocumentSigned"}),
    )
    .await;

    assert_fails(
        &folder.run(&["publish", "bad.jsonl"]).await,
        "line 26: companyId: is required",
    );
    stdout(
        &folder
            .run(&[
                "publish",
                "good.jsonl",
                "--queue-url",
                dev.address("eventsQueueUrl"),
            ])
            .await,
    );

    let log = dev
        .until(
            json!({"command": "listDeliveries", "status": "delivered"}),
            "/items/24/status",
            "delivered",
        )
        .await;
    assert!(!log.to_string().contains("\"bad"));
}

#[tokio::test]
async fn standard_input_goes_to_a_real_queue_with_the_users_own_credentials() {
    let (calls, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let sqs = async move |headers: axum::http::HeaderMap, body: String| {
        calls
            .send((
                headers["authorization"].to_str().unwrap().to_owned(),
                body.parse::<Value>().unwrap(),
            ))
            .unwrap();
        r#"{"Successful": [], "Failed": []}"#
    };
    let folder = Folder::new();
    let endpoint = serve(axum::Router::new().fallback(sqs)).await;
    folder.write(
        "credentials",
        "[work]\naws_access_key_id = FROMPROFILE\naws_secret_access_key = dummy\n",
    );
    folder.write("events", format!("{EVENT}\n").repeat(12));
    let queue = "https://sqs.sa-east-1.amazonaws.com/000000000000/events";

    let mut publish = folder.pombo(&["publish", "--queue-url", queue]);
    publish.envs([
        ("AWS_ENDPOINT_URL", &*endpoint),
        ("AWS_PROFILE", "work"),
        ("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
        ("AWS_CONFIG_FILE", "none"),
    ]);
    let output = publish
        .stdin(std::fs::File::open(folder.0.path().join("events")).unwrap())
        .output()
        .await
        .unwrap();

    assert_eq!(stdout(&output), format!("Published 12 events to {queue}\n"));
    for size in [10, 2] {
        let (authorization, request) = seen.try_recv().unwrap();
        assert!(
            authorization.contains("Credential=FROMPROFILE/")
                && authorization.contains("/sa-east-1/sqs/"),
            "{authorization}"
        );
        assert_eq!(
            (
                &request["QueueUrl"],
                request["Entries"].as_array().unwrap().len()
            ),
            (&json!(queue), size)
        );
    }
}

#[tokio::test]
async fn a_company_on_the_command_line_fills_in_for_none_and_refuses_another() {
    let folder = Folder::new();
    folder.write("events", EVENT.replace(r#""companyId": 42,"#, "") + EVENT);

    let bodies = stdout(
        &folder
            .run(&["publish", "events", "--company", "42", "--dry-run"])
            .await,
    );

    assert_eq!(bodies.matches(r#""CompanyId":42,"#).count(), 2);
    assert_fails(
        &folder
            .run(&["publish", "events", "--company", "7", "--dry-run"])
            .await,
        "line 1: the event is of company 42",
    );
}

#[tokio::test]
async fn the_running_stacks_catalogue_and_settings_decide() {
    let folder = Folder::new();
    let dev = folder
        .dev(&["--no-workers"], &[("POMBO_BODY", "data")])
        .await;
    folder.write("events", r#"{"type": "PUSH", "data": {"ref": 1}}"#);
    let publish = ["publish", "events", "--company", "7", "--dry-run"];
    assert_fails(&folder.run(&publish).await, "putEventType");

    dev.command(json!({"command": "putEventType", "name": "push", "sample": {"ref": "main"}}))
        .await;

    assert_eq!(stdout(&folder.run(&publish).await), "{\"ref\":1}\n");
    let sample = folder
        .run(&["publish", "--sample", "push", "--company", "7", "--dry-run"])
        .await;
    assert_eq!(stdout(&sample), "{\"ref\":\"main\"}\n");
}
