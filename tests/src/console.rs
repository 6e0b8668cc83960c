//! What the template puts in the AWS console must match the code and the runbook.

use pombo_shared::{
    operations::help::{COMMANDS, HelpEntry},
    services::metrics::Metric,
};
use serde_json::{Map, Value, json};
use strum::VariantNames;

use crate::support::{
    assert_contains,
    template::{resources, template},
    text,
};

#[test]
fn every_command_has_a_test_event() {
    let schema: Value = text(&template()["Resources"]["AdminTestEvents"]["Properties"]["Content"])
        .parse()
        .unwrap();

    let examples = COMMANDS.iter().map(|command| {
        (
            command.name.clone(),
            json!({"value": HelpEntry::of(command).example}),
        )
    });
    assert_eq!(
        schema["components"]["examples"],
        Value::from(examples.collect::<Map<_, _>>())
    );
}

#[test]
fn the_dashboard_and_the_alarms_show_every_metric_and_no_other() {
    let dashboard: Value =
        text(&template()["Resources"]["Dashboard"]["Properties"]["DashboardBody"]["!Sub"])
            .parse()
            .unwrap();
    let graphed = dashboard["widgets"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|widget| widget["properties"]["metrics"].as_array());
    let graphed = graphed
        .flatten()
        .map(|metric| [metric[0].clone(), metric[1].clone()]);
    let alarms = resources("AWS::CloudWatch::Alarm").into_iter();
    let watched = alarms.map(|(_, alarm)| {
        ["Namespace", "MetricName"].map(|field| alarm["Properties"][field].clone())
    });

    let shown = graphed
        .chain(watched)
        .filter(|[namespace, _]| namespace == "Pombo")
        .map(|[_, name]| text(&name).to_owned());
    assert_eq!(
        shown.collect::<std::collections::BTreeSet<_>>(),
        Metric::VARIANTS.iter().map(ToString::to_string).collect()
    );
}

#[test]
fn every_alarm_reaches_the_topic_and_has_an_entry_in_the_runbook() {
    for (id, alarm) in resources("AWS::CloudWatch::Alarm") {
        assert_eq!(
            alarm["Properties"]["AlarmActions"],
            json!([{"!Ref": "AlarmTopic"}]),
            "{id}"
        );
        let (_, entry) = text(&alarm["Properties"]["AlarmDescription"])
            .trim_end_matches(" in the runbook.")
            .split_once(" See ")
            .unwrap();
        assert_contains(
            include_str!("../../docs/runbook.md"),
            &format!("\n### {entry}\n"),
        );
    }
}

#[test]
fn every_function_and_every_queue_is_under_an_alarm() {
    let alarms = json!(resources("AWS::CloudWatch::Alarm")).to_string();
    for (id, _) in resources("AWS::Serverless::Function")
        .into_iter()
        .chain(resources("AWS::SQS::Queue"))
    {
        // Its failure is the deployment's.
        if id == "CheckFunction" {
            continue;
        }
        assert_contains(&alarms, &format!("\"{id}"));
    }
}
