//! A custom resource that fails a deployment, and names the parameter, before any other function is changed.
#![doc(hidden)]

mod kept_secret;
mod response;
mod tables;

use std::{collections::BTreeMap, time::Duration};

use aws_config::SdkConfig;
use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use pombo_shared::{
    base::variables::Variables,
    rules::settings::{DEFAULTS, Settings},
    services::{Services, system_clock},
};
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::response::respond;

/// Half of the template's `ServiceTimeout`. The rest is for sending the reply.
const TIME_TO_CHECK: Duration = Duration::from_secs(30);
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
    /// Those that the stack made.
    own_tables: Vec<String>,
    /// Empty unless the stack uses kept data.
    kept_secret: String,
}

pub struct Checker {
    pub dynamodb: aws_sdk_dynamodb::Client,
    pub aws: SdkConfig,
    /// The function's own, which names the stack's queues and tables.
    pub environment: Variables,
}

impl Checker {
    pub async fn reply(&self, request: &Request) -> Value {
        let reason = self.reason_to_refuse(request).await;
        if let Some(cause) = &reason {
            tracing::error!(cause, "deployment refused");
        }
        json!({
            "Status": if reason.is_some() { "FAILED" } else { "SUCCESS" },
            "Reason": reason.as_ref().map_or("", |reason| &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)]),
            "PhysicalResourceId": "check",
            "StackId": request.stack_id,
            "RequestId": request.request_id,
            "LogicalResourceId": request.logical_resource_id,
        })
    }

    async fn reason_to_refuse(&self, request: &Request) -> Option<String> {
        if request.request_type == "Delete" {
            return None;
        }
        match tokio::time::timeout(
            TIME_TO_CHECK,
            Box::pin(self.check(&request.resource_properties)),
        )
        .await
        {
            Ok(checked) => checked.err(),
            Err(_) => Some(
                "AWS did not answer the check of the tables and the secret in time; deploy again"
                    .to_owned(),
            ),
        }
    }

    async fn check(&self, properties: &Properties) -> Result<(), String> {
        check_architecture(&properties.architecture)?;
        if properties.network[0].is_empty() != properties.network[1].is_empty() {
            return Err(
                "OutboundSubnetIds and OutboundSecurityGroupIds: set both, or neither".to_owned(),
            );
        }
        Settings::read(&properties.variables())
            .map_err(|refusal| in_parameters_names(refusal.to_string()))?;
        self.check_tables(properties).await?;
        self.check_kept_secret(properties)
            .await
            .map_err(|flaw| format!("KeptSealingSecretArn: {flaw}"))
    }

    /// Leaves out the stack's own tables. A rollback names them again, and must pass even if one has been deleted.
    async fn check_tables(&self, properties: &Properties) -> Result<(), String> {
        for shape in &tables::SHAPES {
            let kind = shape.kind;
            let table = properties
                .tables
                .get(kind)
                .ok_or_else(|| format!("the template names no {kind} table"))?;
            if !properties.own_tables.contains(table) {
                let checked = tables::check(&self.dynamodb, table, shape).await;
                checked
                    .map_err(|flaw| format!("{kind}TableSuffix or Kept{kind}TableArn: {flaw}"))?;
            }
        }
        Ok(())
    }

    async fn check_kept_secret(&self, properties: &Properties) -> Result<(), String> {
        if properties.kept_secret.is_empty() {
            return Ok(());
        }
        let mut variables = self.environment.clone();
        variables.0.extend(properties.variables().0);
        let services = Services::new(&variables, &self.aws, system_clock())
            .map_err(|refusal| refusal.to_string())?;
        Box::pin(kept_secret::check(&services)).await
    }
}

impl Properties {
    /// The environment variables that the functions are to have.
    fn variables(&self) -> Variables {
        let settings = self
            .settings
            .iter()
            .map(|(name, value)| (name.clone(), value));
        let tables = self
            .tables
            .iter()
            .map(|(kind, table)| (format!("{kind}Table"), table));
        let all = settings
            .chain(tables)
            .chain([("SealingSecret".to_owned(), &self.kept_secret)]);
        all.map(|(name, value)| (format!("POMBO_{}", name.to_shouty_snake_case()), value))
            .collect()
    }
}

fn check_architecture(wanted: &str) -> Result<(), String> {
    let built = std::env::consts::ARCH.replace("aarch64", "arm64");
    if wanted == built {
        return Ok(());
    }
    let advice = format!("run sam build --parameter-overrides Architecture={wanted}");
    Err(format!(
        "Architecture: is {wanted}, but the code was built for {built}; {advice}"
    ))
}

fn in_parameters_names(mut message: String) -> String {
    let mut variables = DEFAULTS.map(|(name, _)| name);
    // One name may start with another.
    variables.sort_by_key(|name| std::cmp::Reverse(name.len()));
    for name in variables {
        message = message.replace(
            name,
            &name.trim_start_matches("POMBO_").to_upper_camel_case(),
        );
    }
    message
}
