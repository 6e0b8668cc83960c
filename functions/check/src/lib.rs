//! A custom resource that fails a deployment, and names the parameter, before any other function is changed.
#![doc(hidden)]

use std::collections::BTreeMap;

use aws_sdk_dynamodb::Client;
use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use pombo_shared::rules::settings::{DEFAULTS, Settings};
use serde::Deserialize;
use serde_json::{Value, json};

/// Each table's parameters start with its name.
const TABLES: [(&str, &[&str]); 4] = [
    ("Webhooks", &["companyId", "webhookId"]),
    ("Events", &["eventKey"]),
    ("Deliveries", &["webhookKey", "deliveryId"]),
    ("Accounts", &["companyId", "itemId"]),
];
/// CloudFormation takes a reply of 4,096 bytes.
const MAX_REASON_BYTES: usize = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Request {
    request_type: String,
    #[serde(rename = "ResponseURL")]
    pub response_url: String,
    stack_id: String,
    request_id: String,
    logical_resource_id: String,
    resource_properties: Properties,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Properties {
    architecture: String,
    /// The subnets and the security groups.
    network: [String; 2],
    /// By their parameters' names.
    settings: BTreeMap<String, String>,
    /// Those that the functions are to use.
    tables: BTreeMap<String, String>,
}

pub async fn reply(dynamodb: &Client, request: &Request) -> Value {
    let checked =
        if request.request_type == "Delete" { Ok(()) } else { check(dynamodb, &request.resource_properties).await };
    let reason = checked.err().inspect(|reason| tracing::error!(cause = reason, "deployment refused"));
    json!({
        "Status": if reason.is_some() { "FAILED" } else { "SUCCESS" },
        "Reason": reason.as_ref().map_or("", |reason| &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)]),
        "PhysicalResourceId": "check",
        "StackId": request.stack_id,
        "RequestId": request.request_id,
        "LogicalResourceId": request.logical_resource_id,
    })
}

async fn check(dynamodb: &Client, properties: &Properties) -> Result<(), String> {
    let (wanted, built) = (&properties.architecture, std::env::consts::ARCH.replace("aarch64", "arm64"));
    if *wanted != built {
        return Err(format!(
            "Architecture: is {wanted}, but the code was built for {built}; run sam build --parameter-overrides Architecture={wanted}"
        ));
    }
    if properties.network[0].is_empty() != properties.network[1].is_empty() {
        return Err("OutboundSubnetIds and OutboundSecurityGroupIds: set both, or neither".to_owned());
    }
    let variables =
        properties.settings.iter().map(|(name, value)| (format!("POMBO_{}", name.to_shouty_snake_case()), value));
    Settings::read(&variables.collect()).map_err(|refusal| in_parameters_names(refusal.to_string()))?;
    for (kind, key) in TABLES {
        let table = properties.tables.get(kind).ok_or_else(|| format!("the template names no {kind} table"))?;
        check_table(dynamodb, table, key)
            .await
            .map_err(|flaw| format!("{kind}TableSuffix or Kept{kind}TableArn: {flaw}"))?;
    }
    Ok(())
}

fn in_parameters_names(mut message: String) -> String {
    let mut variables = DEFAULTS.map(|(name, _)| name);
    // One name may start with another.
    variables.sort_by_key(|name| std::cmp::Reverse(name.len()));
    for name in variables {
        message = message.replace(name, &name.trim_start_matches("POMBO_").to_upper_camel_case());
    }
    message
}

async fn check_table(dynamodb: &Client, table: &str, key: &[&str]) -> Result<(), String> {
    let described = dynamodb.describe_table().table_name(table).send().await;
    let described = described.map_err(|error| match error.as_service_error() {
        Some(refusal) if refusal.is_resource_not_found_exception() => format!("there is no table {table}"),
        _ => format!("cannot describe {table}: {}", aws_sdk_dynamodb::Error::from(error)),
    })?;
    let found = described.table().into_iter().flat_map(|table| table.key_schema()).map(|part| part.attribute_name());
    if found.eq(key.iter().copied()) { Ok(()) } else { Err(format!("{table} is another kind of table")) }
}
