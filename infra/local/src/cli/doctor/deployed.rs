//! What CloudFormation knows of a stack.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;
use aws_sdk_cloudformation::Client;

use super::findings::finding_if;

/// A deployed stack's status, parameters and resources, read once for all the checks.
pub(super) struct Deployed {
    pub(super) aws: SdkConfig,
    status: String,
    parameters: BTreeMap<String, String>,
    /// By logical id.
    resources: BTreeMap<String, Resource>,
}

struct Resource {
    /// Its CloudFormation type, such as `AWS::SQS::Queue`.
    kind: String,
    physical_id: String,
}

impl Deployed {
    /// Reads the stack with this name. Fails if it is not one of Pombo's.
    pub(super) async fn find(aws: SdkConfig, name: &str) -> Result<Self> {
        let client = Client::new(&aws);
        let described = client.describe_stacks().stack_name(name).send().await;
        let stack = described.with_context(|| {
            format!(
                "cannot describe the stack {name}; check its name, AWS_REGION and your credentials"
            )
        })?;
        let stack = stack.stacks().first().context("there is no such stack")?;

        let resources = list_resources(&client, name).await?;
        let status = stack
            .stack_status()
            .map(ToString::to_string)
            .unwrap_or_default();
        ensure!(
            resources.contains_key("DeliverFunction"),
            "{name} is {status}, and has none of Pombo's functions"
        );
        let parameters = stack
            .parameters()
            .iter()
            .filter_map(|it| it.parameter_key.clone().zip(it.parameter_value.clone()));
        Ok(Self {
            aws,
            status,
            parameters: parameters.collect(),
            resources,
        })
    }

    /// A parameter's value. It is empty if the stack's release has no such parameter.
    pub(super) fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", |value| value.trim())
    }

    /// The physical id of the resource with this logical id.
    pub(super) fn resource(&self, logical_id: &str) -> Result<&str> {
        let resource = self
            .resources
            .get(logical_id)
            .with_context(|| format!("the stack has no {logical_id}"))?;
        Ok(&resource.physical_id)
    }

    /// The logical id and the physical id of each resource of one type.
    pub(super) fn all(&self, kind: &str) -> impl Iterator<Item = (&str, &str)> {
        self.resources
            .iter()
            .filter(move |(_, resource)| resource.kind == kind)
            .map(|(name, resource)| (name.as_str(), resource.physical_id.as_str()))
    }

    /// Checks that the last deployment finished, and was not rolled back.
    pub(super) fn check_status(&self) -> Result<Vec<String>> {
        let is_fine = ["CREATE_COMPLETE", "UPDATE_COMPLETE"].contains(&self.status.as_str());
        let finding = format!(
            "It is {}. Its Events in CloudFormation name the cause; fix that, and deploy again.",
            self.status
        );
        finding_if(!is_fine, finding)
    }
}

/// The stack's resources by logical id, less any that has not been made.
async fn list_resources(client: &Client, stack: &str) -> Result<BTreeMap<String, Resource>> {
    let summaries = client
        .list_stack_resources()
        .stack_name(stack)
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await
        .context("cannot list the stack's resources")?;

    let resources = summaries.into_iter().filter_map(|summary| {
        let resource = Resource {
            kind: summary.resource_type?,
            physical_id: summary.physical_resource_id?,
        };
        Some((summary.logical_resource_id?, resource))
    });
    Ok(resources.collect())
}
