//! What CloudFormation knows of a stack.

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;
use aws_sdk_cloudformation::Client;
use std::collections::BTreeMap;

pub(super) struct Deployed {
    pub(super) aws: SdkConfig,
    status: String,
    parameters: BTreeMap<String, String>,
    /// The type and the physical id of each logical id.
    resources: BTreeMap<String, (String, String)>,
}

impl Deployed {
    pub(super) async fn find(aws: SdkConfig, name: &str) -> Result<Self> {
        let client = Client::new(&aws);
        let described = client.describe_stacks().stack_name(name).send().await;
        let stack = described.with_context(|| {
            format!(
                "cannot describe the stack {name}; check its name, AWS_REGION and your credentials"
            )
        })?;
        let stack = stack.stacks().first().context("there is no such stack")?;
        let listed = client
            .list_stack_resources()
            .stack_name(name)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await;
        let resources: BTreeMap<_, _> = (listed
            .context("cannot list the stack's resources")?
            .into_iter())
        .filter_map(|it| {
            Some((
                it.logical_resource_id?,
                (it.resource_type?, it.physical_resource_id?),
            ))
        })
        .collect();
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

    /// Empty for one that an older release lacks.
    pub(super) fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", |value| value.trim())
    }

    pub(super) fn resource(&self, logical_id: &str) -> Result<&str> {
        Ok(&self
            .resources
            .get(logical_id)
            .with_context(|| format!("the stack has no {logical_id}"))?
            .1)
    }

    /// Each one's logical id and physical id.
    pub(super) fn all(&self, wanted: &str) -> impl Iterator<Item = (&str, &str)> {
        let found = self
            .resources
            .iter()
            .filter(move |(_, (kind, _))| kind == wanted);
        found.map(|(name, (_, id))| (name.as_str(), id.as_str()))
    }

    pub(super) fn check_status(&self) -> Vec<String> {
        let is_fine = ["CREATE_COMPLETE", "UPDATE_COMPLETE"].contains(&self.status.as_str());
        let finding = format!(
            "It is {}. Its Events in CloudFormation name the cause; fix that, and deploy again.",
            self.status
        );
        (!is_fine).then_some(finding).into_iter().collect()
    }
}
