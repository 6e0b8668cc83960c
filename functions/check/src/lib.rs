//! A CloudFormation custom resource that checks the parameters of a deployment. If one is bad, it
//! fails the deployment and names the parameter, before any other function is changed.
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

/// How long the check may take: half of the template's `ServiceTimeout`. The rest is for sending
/// the reply.
const TIME_TO_CHECK: Duration = Duration::from_secs(30);
/// Where a reason is cut. CloudFormation takes a reply of at most 4,096 bytes.
const MAX_REASON_BYTES: usize = 1000;

/// What CloudFormation sends when it creates, updates or deletes the resource.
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

/// What the template gives the resource to check.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Properties {
    architecture: String,
    /// The subnets and the security groups.
    network: [String; 2],
    /// The settings' values, by their parameters' names.
    settings: BTreeMap<String, String>,
    /// The names of the tables that the functions are to use, by kind.
    tables: BTreeMap<String, String>,
    /// The names of the tables that the stack made.
    own_tables: Vec<String>,
    /// The sealing secret. Empty unless the stack uses kept data.
    kept_secret: String,
}

/// Checks a deployment against what is in the AWS account.
pub struct Checker {
    pub dynamodb: aws_sdk_dynamodb::Client,
    pub aws: SdkConfig,
    /// This function's own environment, which names the stack's queues and tables.
    pub environment: Variables,
}

impl Checker {
    /// Checks the request, and builds the reply for CloudFormation.
    pub async fn reply(&self, request: &Request) -> Value {
        let reason = self.reason_to_refuse(request).await;
        if let Some(cause) = &reason {
            tracing::error!(cause, "deployment refused");
        }

        let (status, reason) = match &reason {
            Some(reason) => ("FAILED", reason.as_str()),
            None => ("SUCCESS", ""),
        };
        json!({
            "Status": status,
            "Reason": &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)],
            "PhysicalResourceId": "check",
            "StackId": request.stack_id,
            "RequestId": request.request_id,
            "LogicalResourceId": request.logical_resource_id,
        })
    }

    /// Why the deployment must fail, if it must. Deleting the stack is never refused.
    async fn reason_to_refuse(&self, request: &Request) -> Option<String> {
        if request.request_type == "Delete" {
            return None;
        }
        let check = Box::pin(self.check(&request.resource_properties));
        match tokio::time::timeout(TIME_TO_CHECK, check).await {
            Ok(checked) => checked.err(),
            Err(_) => Some(
                "AWS did not answer the check of the tables and the secret in time; deploy again"
                    .to_owned(),
            ),
        }
    }

    /// Fails at the first flaw, with a reason that starts with the parameter's name.
    async fn check(&self, properties: &Properties) -> Result<(), String> {
        check_architecture(&properties.architecture)?;

        let [subnets, security_groups] = &properties.network;
        if subnets.is_empty() != security_groups.is_empty() {
            return Err(
                "OutboundSubnetIds and OutboundSecurityGroupIds: set both, or neither".to_owned(),
            );
        }

        Settings::read(&properties.variables())
            .map_err(|refusal| with_parameter_names(refusal.to_string()))?;
        self.check_tables(properties).await?;
        self.check_kept_secret(properties)
            .await
            .map_err(|flaw| format!("KeptSealingSecretArn: {flaw}"))
    }

    /// Checks each restored or kept table. The stack's own are left out: a rollback names them
    /// again, and must pass even if one has been deleted.
    async fn check_tables(&self, properties: &Properties) -> Result<(), String> {
        for shape in &tables::SHAPES {
            let kind = shape.kind;
            let table = properties
                .tables
                .get(kind)
                .ok_or_else(|| format!("the template names no {kind} table"))?;
            if !properties.own_tables.contains(table) {
                tables::check(&self.dynamodb, table, shape)
                    .await
                    .map_err(|flaw| format!("{kind}TableSuffix or Kept{kind}TableArn: {flaw}"))?;
            }
        }
        Ok(())
    }

    /// Tries the kept secret, if there is one, with the settings that the functions are to have.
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
        let mut parameters = Vec::new();
        for (name, value) in &self.settings {
            parameters.push((name.clone(), value));
        }
        for (kind, table) in &self.tables {
            parameters.push((format!("{kind}Table"), table));
        }
        parameters.push(("SealingSecret".to_owned(), &self.kept_secret));

        parameters
            .into_iter()
            .map(|(name, value)| (format!("POMBO_{}", name.to_shouty_snake_case()), value))
            .collect()
    }
}

/// Fails unless the code was built for the `wanted` architecture. All the functions are built
/// together, so this one stands for the rest.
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

/// Rewrites each variable's name in `message` as its parameter's, which is what the operator set.
fn with_parameter_names(mut message: String) -> String {
    let mut variables = DEFAULTS.map(|(name, _)| name);
    // The longest come first, since one name may start with another.
    variables.sort_by_key(|name| std::cmp::Reverse(name.len()));

    for variable in variables {
        let parameter = variable.trim_start_matches("POMBO_").to_upper_camel_case();
        message = message.replace(variable, &parameter);
    }
    message
}
