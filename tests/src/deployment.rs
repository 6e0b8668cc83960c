//! What keeps a bad deployment from going through, and a broken one from going unheard.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::http::StatusCode;
use pombo::stack::local_aws;
use pombo_check::Checker;
use pombo_shared::rules::settings::DEFAULTS;
use serde_json::{Value, json};

use crate::support::{
    App, assert_contains, event,
    tap::Failure,
    template::{resources, template},
    text, with,
};

/// The check's reply to the template's defaults with these changes, which are JSON pointers into
/// its properties.
async fn check(app: &App, request_type: &str, changes: &[(&str, &str)]) -> Value {
    let template = template();
    let passed = template["Resources"]["ParametersAndArchitectureCheck"]["Properties"]["Settings"]
        .as_object()
        .unwrap();
    let default = |name: &String| {
        template["Parameters"][name]
            .get("Default")
            .map(|it| it.to_string().replace('"', ""))
    };
    let settings: Value = passed
        .keys()
        .map(|name| (name, default(name).unwrap_or("a@example.com".to_owned())))
        .collect();
    let mut properties = json!({
        "Architecture": std::env::consts::ARCH.replace("aarch64", "arm64"),
        "Network": ["", ""],
        "Settings": with(settings, json!({"MailFrom": "b@example.com"})),
        "Tables": {
            "Webhooks": "webhooks",
            "Events": "events",
            "Deliveries": "deliveries",
            "Accounts": "accounts",
        },
        "OwnTables": ["own"],
        "KeptSecret": "",
    });
    for (place, value) in changes {
        *properties.pointer_mut(place).unwrap() = json!(value);
    }
    let ids =
        json!({"ResponseURL": "", "StackId": "s", "RequestId": "r", "LogicalResourceId": "l"});
    let request = with(
        ids,
        json!({"RequestType": request_type, "ResourceProperties": properties}),
    );
    let aws = local_aws(&app.stack.origin())
        .into_builder()
        .http_client(app.tap.client())
        .build();
    let mut environment = app.stack.variables(None);
    // The check then asks Secrets Manager, for which the tap answers.
    environment.0.remove("POMBO_SEALING_KEY");
    let checker = Checker {
        dynamodb: app.tapped_dynamodb(),
        aws,
        environment,
    };
    checker
        .reply(&serde_json::from_value(request).unwrap())
        .await
}

#[tokio::test]
async fn a_bad_parameter_fails_the_deployment_by_its_name_and_never_a_deletion() {
    let app = App::start().await;
    assert_eq!(check(&app, "Create", &[]).await["Status"], "SUCCESS");

    for (place, value, reason) in [
        (
            "/Settings/SuspendAfterEvents",
            "1.5",
            "SuspendAfterEvents: ",
        ),
        (
            "/Settings/DefaultSigning",
            "custom",
            "DefaultSigning: is custom, so SigningScheme must be set",
        ),
        (
            "/Architecture",
            "riscv",
            "Architecture: is riscv, but the code was built for",
        ),
        (
            "/Network/0",
            "subnet-1",
            "OutboundSecurityGroupIds: set both",
        ),
        (
            "/Tables/Events",
            "events-restord",
            "EventsTableSuffix or KeptEventsTableArn: there is no table",
        ),
        (
            "/Tables/Accounts",
            "webhooks",
            "KeptAccountsTableArn: webhooks is another kind of table",
        ),
    ] {
        let reply = check(&app, "Update", &[(place, value)]).await;
        assert_eq!(reply["Status"], "FAILED");
        assert_contains(text(&reply["Reason"]), reason);
        assert_eq!(
            check(&app, "Delete", &[(place, value)]).await["Status"],
            "SUCCESS"
        );
    }
}

#[tokio::test]
async fn the_check_sees_every_setting_and_every_function_and_role_waits_for_it() {
    let app = App::start().await;
    let template = template();
    let passed = &template["Resources"]["ParametersAndArchitectureCheck"]["Properties"]["Settings"];

    for (variable, _) in DEFAULTS {
        let parameter =
            text(&template["Globals"]["Function"]["Environment"]["Variables"][variable]["!Ref"]);
        assert_eq!(passed[parameter]["!Ref"], parameter);
        let reply = check(
            &app,
            "Update",
            &[(&format!("/Settings/{parameter}"), "\u{1}")],
        )
        .await;
        assert!(
            text(&reply["Reason"]).starts_with(&format!("{parameter}: ")),
            "{parameter}: {reply}"
        );
    }
    for (id, function) in resources("AWS::Serverless::Function") {
        assert_eq!(
            function["DependsOn"] == "ParametersAndArchitectureCheck",
            id != "CheckFunction",
            "{id}"
        );
    }
    for (id, role) in resources("AWS::IAM::Role") {
        assert_eq!(
            role["DependsOn"] == "ParametersAndArchitectureCheck",
            id != "CheckRole",
            "{id}"
        );
    }
}

#[tokio::test]
async fn a_rollback_passes_even_if_the_stacks_own_table_is_gone() {
    let app = App::start().await;

    assert_eq!(
        check(&app, "Update", &[("/Tables/Events", "own")]).await["Status"],
        "SUCCESS"
    );
}

/// The check's reason when DynamoDB describes one of the template's tables like this.
async fn reason_for_table(app: &App, kind: &str, description: Value) -> String {
    let answer = Failure::Answer(200, json!({"Table": description}));
    app.tap.fail(1, "DescribeTable", "restored", answer);
    text(&check(app, "Update", &[(&format!("/Tables/{kind}"), "restored")]).await["Reason"])
        .to_owned()
}

#[tokio::test]
async fn a_restored_table_must_be_finished_and_have_each_index_of_the_templates() {
    let app = App::start().await;
    for kind in ["Webhooks", "Events", "Deliveries", "Accounts"] {
        let declared = template()["Resources"][format!("{kind}Table")]["Properties"].take();
        let indexes = declared["GlobalSecondaryIndexes"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        let sound = json!({
            "KeySchema": declared["KeySchema"],
            "GlobalSecondaryIndexes": indexes,
            "TableStatus": "ACTIVE",
        });
        let reason =
            async |changes| reason_for_table(&app, kind, with(sound.clone(), changes)).await;

        assert_eq!(reason(json!({})).await, "");
        assert_contains(
            &reason(json!({"TableStatus": "CREATING"})).await,
            "restored is CREATING",
        );
        let restoring =
            json!({"RestoreSummary": {"RestoreDateTime": 0, "RestoreInProgress": true}});
        assert_contains(&reason(restoring).await, "still being restored");
        for (position, index) in indexes.iter().enumerate() {
            let name = text(&index["IndexName"]);
            for (change, flaw) in [
                (
                    json!({"IndexName": "other"}),
                    format!("lacks the index {name}"),
                ),
                (
                    json!({"KeySchema": declared["KeySchema"]}),
                    format!("lacks the index {name}"),
                ),
                (
                    json!({"IndexStatus": "CREATING"}),
                    format!("the index {name} of restored is CREATING"),
                ),
            ] {
                let mut changed = indexes.clone();
                changed[position] = with(index.clone(), change);
                assert_contains(
                    &reason(json!({"GlobalSecondaryIndexes": changed})).await,
                    &flaw,
                );
            }
        }
    }
}

#[tokio::test]
async fn the_kept_secret_must_be_the_one_that_sealed_the_kept_webhooks() {
    let app = App::start().await;
    let secret = |content: &str| Failure::Answer(200, json!({"SecretString": content}));
    let refusal = |kind: &str| Failure::Answer(400, json!({"__type": kind}));
    let right =
        secret(&json!({"1": app.stack.variables(None).get("POMBO_SEALING_KEY")}).to_string());
    let reason = async |answers: Vec<Failure>| {
        let mut answers = answers.into_iter();
        app.tap.fail_when(move |call| {
            if call.is("GetSecretValue", "kept") {
                answers.next()
            } else {
                None
            }
        });
        text(&check(&app, "Create", &[("/KeptSecret", "kept")]).await["Reason"]).to_owned()
    };

    assert_contains(
        &reason(vec![refusal("ResourceNotFoundException")]).await,
        "KeptSealingSecretArn: GetSecretValue",
    );
    let of_another_kind = reason(vec![secret("a password")]).await;
    assert!(
        of_another_kind.contains("JSON object of keys") && !of_another_kind.contains("a password")
    );
    app.webhook().await;
    assert_contains(
        &reason(vec![secret(r#"{"1": "another stack's"}"#)]).await,
        "not the secret that sealed",
    );
    assert_eq!(
        reason(vec![refusal("AccessDeniedException"), right]).await,
        ""
    );
}

#[tokio::test]
async fn the_reply_is_sent_again_until_it_is_taken_and_its_url_is_never_quoted() {
    static REFUSALS_LEFT: AtomicUsize = AtomicUsize::new(2);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!(
        "http://{}/?signature=confidential",
        listener.local_addr().unwrap()
    );
    let bucket = axum::routing::put(async || {
        match REFUSALS_LEFT.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)) {
            Ok(_) => StatusCode::SERVICE_UNAVAILABLE,
            Err(_) => StatusCode::OK,
        }
    });
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/", bucket)).into_future());
    let http = pombo_shared::aws::tls::Tls::trusting(Vec::new())
        .unwrap()
        .client()
        .build()
        .unwrap();

    assert_eq!(pombo_check::respond(&http, &url, &json!({})).await, Ok(()));

    REFUSALS_LEFT.store(100, Relaxed);
    let cause = pombo_check::respond(&http, &url, &json!({}))
        .await
        .unwrap_err();
    assert!(
        cause.contains("503") && !cause.contains("confidential"),
        "{cause}"
    );
    assert_eq!(REFUSALS_LEFT.load(Relaxed), 95);
}

#[tokio::test]
async fn mail_comes_from_the_address_as_it_was_spelled() {
    let settings = [
        ("POMBO_MAIL_FROM", "WebHooks@Example.com"),
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
    ];
    let app = App::with(&settings).await;
    app.manager("Ana@Example.com", None).await;
    app.webhook().await;
    app.abandon(1).await;
    app.skip(crate::support::hours(24));

    app.sweep().await;

    let mail = app
        .tap
        .take_calls()
        .into_iter()
        .find(|call| call.operation == "SendEmail")
        .unwrap();
    assert_contains(text(&mail.request), "Source=WebHooks%40Example.com&");
    assert_contains(text(&mail.request), "=ana%40example.com&");
}

#[tokio::test]
async fn one_failed_record_or_one_500_is_enough_for_the_alarm_within_a_minute() {
    let app = App::start().await;
    let key = app.with_key(42, true).await;
    let alarm = template()["Resources"]["FaultsAlarm"]["Properties"].take();
    app.tap
        .fail_when(|call| (call.operation == "Query").then_some(Failure::Before));

    app.send(event("e")).await;
    let of_the_record = app.metrics();
    assert_eq!(key.get("/v1/webhooks").await.status, 500);

    for line in [of_the_record, app.metrics()] {
        let directive = &line["_aws"]["CloudWatchMetrics"][0];
        assert_eq!(
            [&directive["Namespace"], &directive["Dimensions"][0][0]],
            [&alarm["Namespace"], &alarm["Dimensions"][0]["Name"]]
        );
        assert!(
            line[text(&alarm["MetricName"])].as_u64() > alarm["Threshold"].as_u64(),
            "{line}"
        );
    }
    assert_eq!([&alarm["Period"], &alarm["DatapointsToAlarm"]], [60, 1]);
}

#[test]
fn nothing_that_a_first_deployment_makes_can_block_the_second() {
    let all = template()["Resources"].take();
    let retained = all
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, resource)| resource["DeletionPolicy"] == "Retain");

    assert_eq!(
        retained.map(|(id, _)| id).collect::<Vec<_>>(),
        ["ParametersAndArchitectureCheck"]
    );
}
