//! What CloudFormation knows of a stack.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;

use super::findings::finding_if;
use crate::cli::aws_api::cloudformation::{CloudFormation, Resource, StackDescription};

/// A deployed stack's status, parameters and resources, read once for all the checks.
pub(super) struct Deployed {
    pub(super) aws: SdkConfig,
    status: String,
    parameters: BTreeMap<String, String>,
    /// By logical id.
    resources: BTreeMap<String, Resource>,
}

impl Deployed {
    /// Reads the stack with this name. Fails if it is not one of Pombo's.
    pub(super) async fn find(aws: SdkConfig, name: &str) -> Result<Self> {
        let cloudformation = CloudFormation::new(&aws)?;
        let described = cloudformation.describe(name).await;
        let StackDescription { status, parameters } = described.with_context(|| {
            format!(
                "cannot describe the stack {name}; check its name, AWS_REGION and your credentials"
            )
        })?;

        let listed = cloudformation.resources(name).await;
        let resources = listed.context("cannot list the stack's resources")?;
        ensure!(
            resources.contains_key("DeliverFunction"),
            "{name} is {status}, and has none of Pombo's functions"
        );
        Ok(Self {
            aws,
            status,
            parameters,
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
