//! The local stack must not drift from the template, and the template must keep its safety
//! settings.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::KeySchemaElement;
use aws_sdk_sqs::types::QueueAttributeName;
use pombo_deliver::SHIFT_LENGTH;
use pombo_jobs::BETWEEN_PASSES;
use pombo_shared::rules::{
    delivery::attempt::{TIME_TO_PREPARE, TIME_TO_RECORD},
    settings::{DEFAULTS, MAX_REQUEST_TIMEOUT},
};
use serde_json::{Value, json};

use crate::support::{
    App,
    rights::under_role,
    template::{local_name, resources, template},
    text,
};

fn key_schema(key: &[KeySchemaElement]) -> Value {
    key.iter()
        .map(
            |part| json!({"AttributeName": part.attribute_name, "KeyType": part.key_type.as_str()}),
        )
        .collect()
}

#[tokio::test]
async fn the_local_tables_are_the_templates() {
    let app = App::start().await;
    let dynamodb = &app.stack.dynamodb;
    let mut local = BTreeMap::new();
    for name in dynamodb.list_tables().send().await.unwrap().table_names() {
        let table = dynamodb
            .describe_table()
            .table_name(name)
            .send()
            .await
            .unwrap()
            .table
            .unwrap();
        let ttl = dynamodb
            .describe_time_to_live()
            .table_name(name)
            .send()
            .await
            .unwrap()
            .time_to_live_description
            .unwrap();
        let indexes = table.global_secondary_indexes().iter().map(|index| {
            let projected = index.projection().unwrap();
            let kind = projected.projection_type().unwrap().as_str();
            let mut projection = json!({"ProjectionType": kind});
            if let Some(attributes) = &projected.non_key_attributes {
                projection["NonKeyAttributes"] = json!(attributes);
            }
            json!({
                "IndexName": index.index_name,
                "KeySchema": key_schema(index.key_schema()),
                "Projection": projection,
            })
        });
        let types = table
            .attribute_definitions()
            .iter()
            .map(|it| (&it.attribute_name, it.attribute_type.as_str()));
        let types: BTreeMap<_, _> = types.collect();
        local.insert(
            name.clone(),
            json!([
                key_schema(table.key_schema()),
                indexes.collect::<Value>(),
                types,
                ttl.attribute_name
            ]),
        );
    }

    let deployed = resources("AWS::DynamoDB::Table")
        .into_iter()
        .map(|(id, table)| {
            let table = &table["Properties"];
            let indexes = table
                .get("GlobalSecondaryIndexes")
                .cloned()
                .unwrap_or(json!([]));
            let types = table["AttributeDefinitions"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| (text(&it["AttributeName"]), &it["AttributeType"]));
            let types: BTreeMap<_, _> = types.collect();
            (
                local_name(&id),
                json!([
                    table["KeySchema"],
                    indexes,
                    types,
                    table["TimeToLiveSpecification"]["AttributeName"]
                ]),
            )
        });
    assert_eq!(local, deployed.collect());
}

#[tokio::test]
async fn the_local_queues_are_the_templates() {
    let app = App::start().await;
    let sqs = &app.stack.sqs;
    let mut local = BTreeMap::new();
    for url in sqs.list_queues().send().await.unwrap().queue_urls() {
        let reply = sqs
            .get_queue_attributes()
            .queue_url(url)
            .attribute_names(QueueAttributeName::All)
            .send()
            .await
            .unwrap();
        let attribute = |name| {
            reply
                .attributes()
                .unwrap()
                .get(&name)
                .map_or(Value::Null, |value| value.parse().unwrap())
        };
        let redrive = attribute(QueueAttributeName::RedrivePolicy);
        let dead_letters = redrive["deadLetterTargetArn"]
            .as_str()
            .and_then(|arn| arn.rsplit(':').next());
        let times = [
            QueueAttributeName::VisibilityTimeout,
            QueueAttributeName::MessageRetentionPeriod,
        ]
        .map(attribute);
        local.insert(
            url.rsplit('/').next().unwrap().to_owned(),
            json!([times, dead_letters, redrive["maxReceiveCount"]]),
        );
    }

    let deployed = resources("AWS::SQS::Queue").into_iter().map(|(id, queue)| {
        let queue = &queue["Properties"];
        let redrive = &queue["RedrivePolicy"];
        let dead_letters = redrive["deadLetterTargetArn"]["!GetAtt"]
            .as_str()
            .map(local_name);
        let times = json!([
            queue["VisibilityTimeout"].as_u64().unwrap_or(30),
            queue["MessageRetentionPeriod"]
        ]);
        (
            local_name(&id),
            json!([times, dead_letters, redrive["maxReceiveCount"]]),
        )
    });
    assert_eq!(local, deployed.collect());
}

#[tokio::test]
async fn every_setting_is_a_parameter_with_the_same_default_and_every_variable_is_declared() {
    let template = template();
    let declared = template["Globals"]["Function"]["Environment"]["Variables"]
        .as_object()
        .unwrap();
    for (name, default) in DEFAULTS {
        let parameter = &template["Parameters"][text(&declared[name]["!Ref"])];
        let deployed = parameter
            .get("Default")
            .map(|default| default.to_string().replace('"', ""));
        assert_eq!(deployed.as_deref(), default, "{name}");
    }

    let admins_own =
        &template["Resources"]["AdminFunction"]["Properties"]["Environment"]["Variables"];
    let local = App::start().await.stack.variables(None).0;
    let mut known: Vec<&str> = local
        .keys()
        .map(String::as_str)
        .chain(DEFAULTS.map(|(name, _)| name))
        .chain(["POMBO_SEALING_SECRET", "POMBO_DELIVER_MEMORY"])
        .filter(|name| admins_own.get(name).is_none())
        .collect();
    known.sort_unstable();
    known.dedup();
    assert_eq!(
        known,
        declared
            .keys()
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    );
}

#[test]
fn every_queue_trigger_reports_single_failures_and_outwaits_its_function() {
    let template = template();
    let mut triggers = 0;
    for (id, function) in resources("AWS::Serverless::Function") {
        let function = &function["Properties"];
        let timeout = function
            .get("Timeout")
            .unwrap_or(&template["Globals"]["Function"]["Timeout"])
            .as_u64()
            .unwrap();
        for event in function["Events"]
            .as_object()
            .into_iter()
            .flat_map(|events| events.values())
            .filter(|event| event["Type"] == "SQS")
        {
            let trigger = &event["Properties"];
            let queue = &template["Resources"]
                [text(&trigger["Queue"]["!GetAtt"]).trim_end_matches(".Arn")]["Properties"];
            assert_eq!(
                trigger["FunctionResponseTypes"],
                json!(["ReportBatchItemFailures"]),
                "{id}"
            );
            assert!(
                trigger["MaximumBatchingWindowInSeconds"].is_null()
                    && trigger["FilterCriteria"].is_null(),
                "{id}"
            );
            assert!(
                queue["VisibilityTimeout"].as_u64().unwrap() >= 6 * timeout
                    && queue["RedrivePolicy"].is_object(),
                "{id}"
            );
            assert_eq!(function["RecursiveLoop"], "Allow", "{id}");
            triggers += 1;
        }
    }
    assert_eq!(triggers, 5);
    let deliver = &template["Resources"]["DeliverFunction"]["Properties"];
    let longest_run = SHIFT_LENGTH + TIME_TO_PREPARE + MAX_REQUEST_TIMEOUT + TIME_TO_RECORD;
    assert!(deliver["Timeout"].as_u64().unwrap() > longest_run.as_secs());
}

#[test]
fn data_is_retained_and_recoverable_and_needs_no_key_of_the_account() {
    for (id, table) in resources("AWS::DynamoDB::Table") {
        assert_eq!(
            table["Properties"]["SSESpecification"]["SSEEnabled"], false,
            "{id}"
        );
        assert_eq!(
            table["Properties"]["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"],
            true,
            "{id}"
        );
    }
    for (id, resource) in resources("AWS::DynamoDB::Table")
        .into_iter()
        .chain(resources("AWS::SecretsManager::Secret"))
    {
        assert_eq!(
            [
                &resource["DeletionPolicy"],
                &resource["UpdateReplacePolicy"]
            ],
            ["RetainExceptOnCreate", "Retain"],
            "{id}"
        );
    }
}

#[test]
fn no_function_that_creates_items_outlives_the_wait_between_an_erasures_passes() {
    let usual = template()["Globals"]["Function"]["Timeout"].as_u64();
    assert!(usual.unwrap() < BETWEEN_PASSES.as_secs());
    let with_their_own: Vec<_> = resources("AWS::Serverless::Function")
        .into_iter()
        .filter(|(_, it)| it["Properties"]["Timeout"].as_u64() > usual)
        .map(|(id, _)| id)
        .collect();
    assert_eq!(with_their_own, ["DeliverFunction"]);
}

#[test]
fn no_update_reads_a_table_that_may_have_been_deleted() {
    let written = template().to_string();
    for (id, _) in resources("AWS::DynamoDB::Table") {
        assert!(
            !written.contains(&format!("{id}.")),
            "an attribute of {id} is read"
        );
    }
}

#[test]
fn deliver_may_delete_its_network_interfaces_whether_or_not_it_has_subnets() {
    let role = template()["Resources"]["DeliverRole"]["Properties"].take();
    let statements = role["Policies"][0]["PolicyDocument"]["Statement"]
        .as_array()
        .unwrap();

    // A statement that depends on a parameter is inside an `!If`, and so has no `Action` of its
    // own.
    let actions = json!([
        "ec2:DeleteNetworkInterface",
        "ec2:DescribeNetworkInterfaces"
    ]);
    assert!(
        statements
            .iter()
            .any(|statement| statement["Action"] == actions)
    );
}

/// What a condition comes to with these parameters, and the defaults of the others.
fn evaluate(template: &Value, parameters: &Value, expression: &Value) -> Value {
    let Some((function, operand)) = expression.as_object().and_then(|it| it.iter().next()) else {
        return expression.clone();
    };
    let operands = || {
        operand
            .as_array()
            .unwrap()
            .iter()
            .map(|it| evaluate(template, parameters, it))
    };
    match function.as_str() {
        "!Ref" => {
            let value = parameters
                .get(text(operand))
                .unwrap_or(&template["Parameters"][text(operand)]["Default"]);
            json!(value.to_string().replace('"', ""))
        }
        "!Condition" => evaluate(template, parameters, &template["Conditions"][text(operand)]),
        "!Equals" => json!(operands().next() == operands().nth(1)),
        "!Not" => json!(operands().all(|it| it == false)),
        "!And" => json!(operands().all(|it| it == true)),
        other => panic!("{other} is not evaluated here"),
    }
}

/// The emulator of the deployed tests applies neither limit.
#[test]
fn each_way_into_the_portal_has_a_limit_and_a_new_stack_reserves_no_concurrency() {
    let template = template();
    let all = &template["Resources"];
    let reserve = &all["PortalFunction"]["Properties"]["ReservedConcurrentExecutions"]["!If"];
    let throttle = &all["PortalApiStage"]["Properties"]["DefaultRouteSettings"];
    assert_eq!(
        [&reserve[1]["!Ref"], &reserve[2]["!Ref"]],
        ["PortalUrlConcurrency", "AWS::NoValue"]
    );
    assert_eq!(
        [
            &throttle["ThrottlingRateLimit"]["!Ref"],
            &throttle["ThrottlingBurstLimit"]["!Ref"]
        ],
        ["PortalDomainRate"; 2]
    );

    let conditions = [
        &all["PortalApiStage"]["Condition"],
        &all["PortalFunctionUrl"]["Condition"],
        &reserve[0],
    ];
    for (parameters, has_api_url_and_reserve) in [
        (json!({}), [true, false, false]),
        (json!({"Portal": "true"}), [true, true, true]),
        (
            json!({"Portal": "true", "PortalDomain": "a.example.com"}),
            [true, true, true],
        ),
        (
            json!({"Portal": "true", "PortalDomain": "a.example.com", "ClosePortalUrl": "true"}),
            [true, false, false],
        ),
        (
            json!({"Portal": "true", "PortalUrlConcurrency": 0}),
            [true, true, false],
        ),
        (json!({"Portal": "false"}), [false, false, false]),
    ] {
        let found =
            conditions.map(|name| evaluate(&template, &parameters, &json!({"!Condition": name})));
        assert_eq!(found, has_api_url_and_reserve, "{parameters}");
    }
}

/// Every other test relies on this to find a right that the template lacks.
#[tokio::test]
#[should_panic(
    expected = r#"lacks the right ("IngestRole", "dynamodb:Query", "webhooks/index/due")"#
)]
async fn a_call_that_a_functions_role_does_not_allow_fails_its_test() {
    let app = App::start().await;
    let query = app
        .tapped_dynamodb()
        .query()
        .table_name("webhooks")
        .index_name("due");

    drop(under_role("IngestRole", query.send()).await);
}
