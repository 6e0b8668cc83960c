//! What keeps a bad deployment from going through, and a broken one from going unheard.

use pombo_shared::rules::settings::DEFAULTS;
use serde_json::{Value, json};

use crate::support::{
    App, assert_contains, event,
    tap::Failure,
    template::{resources, template},
    text, with,
};

/// The check's reply to the template's defaults with these changes, which are JSON pointers into its properties.
async fn check(app: &App, request_type: &str, changes: &[(&str, &str)]) -> Value {
    let template = template();
    let passed = template["Resources"]["ParametersAndArchitectureCheck"]["Properties"]["Settings"].as_object().unwrap();
    let default = |name: &String| template["Parameters"][name].get("Default").map(|it| it.to_string().replace('"', ""));
    let settings: Value =
        passed.keys().map(|name| (name, default(name).unwrap_or("a@example.com".to_owned()))).collect();
    let mut properties = json!({
        "Architecture": std::env::consts::ARCH.replace("aarch64", "arm64"),
        "Network": ["", ""],
        "Settings": with(settings, json!({"MailFrom": "b@example.com"})),
        "Tables": {"Webhooks": "webhooks", "Events": "events", "Deliveries": "deliveries", "Accounts": "accounts"},
    });
    for (place, value) in changes {
        *properties.pointer_mut(place).unwrap() = json!(value);
    }
    let ids = json!({"ResponseURL": "", "StackId": "s", "RequestId": "r", "LogicalResourceId": "l"});
    let request = with(ids, json!({"RequestType": request_type, "ResourceProperties": properties}));
    pombo_check::reply(&app.stack.dynamodb, &serde_json::from_value(request).unwrap()).await
}

#[tokio::test]
async fn a_bad_parameter_fails_the_deployment_by_its_name_and_never_a_deletion() {
    let app = App::start().await;
    assert_eq!(check(&app, "Create", &[]).await["Status"], "SUCCESS");

    for (place, value, reason) in [
        ("/Settings/SuspendAfterEvents", "1.5", "SuspendAfterEvents: "),
        ("/Settings/DefaultSigning", "custom", "DefaultSigning: is custom, so SigningScheme must be set"),
        ("/Architecture", "riscv", "Architecture: is riscv, but the code was built for"),
        ("/Network/0", "subnet-1", "OutboundSecurityGroupIds: set both"),
        ("/Tables/Events", "events-restord", "EventsTableSuffix or KeptEventsTableArn: there is no table"),
        ("/Tables/Accounts", "webhooks", "KeptAccountsTableArn: webhooks is another kind of table"),
    ] {
        let reply = check(&app, "Update", &[(place, value)]).await;
        assert_eq!(reply["Status"], "FAILED");
        assert_contains(text(&reply["Reason"]), reason);
        assert_eq!(check(&app, "Delete", &[(place, value)]).await["Status"], "SUCCESS");
    }
}

#[tokio::test]
async fn the_check_sees_every_setting_and_every_function_waits_for_it() {
    let (app, template) = (App::start().await, template());
    let passed = &template["Resources"]["ParametersAndArchitectureCheck"]["Properties"]["Settings"];

    for (variable, _) in DEFAULTS {
        let parameter = text(&template["Globals"]["Function"]["Environment"]["Variables"][variable]["!Ref"]);
        assert_eq!(passed[parameter]["!Ref"], parameter);
        let reply = check(&app, "Update", &[(&format!("/Settings/{parameter}"), "\u{1}")]).await;
        assert!(text(&reply["Reason"]).starts_with(&format!("{parameter}: ")), "{parameter}: {reply}");
    }
    for (id, function) in resources("AWS::Serverless::Function") {
        assert_eq!(function["DependsOn"] == "ParametersAndArchitectureCheck", id != "CheckFunction", "{id}");
    }
}

#[tokio::test]
async fn one_failed_record_or_one_500_is_enough_for_the_alarm_within_a_minute() {
    let app = App::start().await;
    let key = app.with_key(42, true).await;
    let alarm = template()["Resources"]["FaultsAlarm"]["Properties"].take();
    app.tap.fail_when(|call| (call.operation == "Query").then_some(Failure::Before));

    app.send(event("e")).await;
    let of_the_record = app.metrics();
    assert_eq!(key.get("/v1/webhooks").await.status, 500);

    for line in [of_the_record, app.metrics()] {
        let directive = &line["_aws"]["CloudWatchMetrics"][0];
        assert_eq!(
            [&directive["Namespace"], &directive["Dimensions"][0][0]],
            [&alarm["Namespace"], &alarm["Dimensions"][0]["Name"]]
        );
        assert!(line[text(&alarm["MetricName"])].as_u64() > alarm["Threshold"].as_u64(), "{line}");
    }
    assert_eq!([&alarm["Period"], &alarm["DatapointsToAlarm"]], [60, 1]);
}

#[test]
fn nothing_that_a_first_deployment_makes_can_block_the_second() {
    let all = template()["Resources"].take();
    let retained = all.as_object().unwrap().iter().filter(|(_, resource)| resource["DeletionPolicy"] == "Retain");

    assert_eq!(retained.map(|(id, _)| id).collect::<Vec<_>>(), ["ParametersAndArchitectureCheck"]);
}
