//! A stack's status, parameters and resources.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use aws_config::SdkConfig;
use roxmltree::Document;

use super::{signed::SignedClient, xml};

/// A stack has at most 500 resources, and a page about 100.
const MAX_PAGES: usize = 20;

pub(crate) struct CloudFormation(SignedClient);

pub(crate) struct StackDescription {
    pub(crate) status: String,
    /// Leaves out those that are empty.
    pub(crate) parameters: BTreeMap<String, String>,
}

pub(crate) struct Resource {
    /// Its type, such as `AWS::SQS::Queue`.
    pub(crate) kind: String,
    pub(crate) physical_id: String,
}

impl CloudFormation {
    pub(crate) fn new(aws: &SdkConfig) -> Result<Self> {
        SignedClient::new(aws, "cloudformation").map(Self)
    }

    pub(crate) async fn describe(&self, stack: &str) -> Result<StackDescription> {
        let reply = self.call("DescribeStacks", stack, None).await?;
        let reply = Document::parse(&reply)?;
        let stack = xml::find(
            reply.root_element(),
            &["DescribeStacksResult", "Stacks", "member"],
        )
        .context("there is no such stack")?;

        let parameter = |member| {
            xml::text(member, &["ParameterKey"]).zip(xml::text(member, &["ParameterValue"]))
        };
        Ok(StackDescription {
            status: xml::text(stack, &["StackStatus"]).unwrap_or_default(),
            parameters: xml::members(stack, &["Parameters"])
                .into_iter()
                .filter_map(parameter)
                .collect(),
        })
    }

    /// Those that have been created, by logical id.
    pub(crate) async fn resources(&self, stack: &str) -> Result<BTreeMap<String, Resource>> {
        let mut resources = BTreeMap::new();
        let mut next_token = None;
        for _ in 0..MAX_PAGES {
            let reply = self
                .call("ListStackResources", stack, next_token.as_deref())
                .await?;
            let reply = Document::parse(&reply)?;
            let page = xml::find(reply.root_element(), &["ListStackResourcesResult"])
                .context("the reply has no result")?;

            for member in xml::members(page, &["StackResourceSummaries"]) {
                if let Some(logical_id) = xml::text(member, &["LogicalResourceId"])
                    && let Some(kind) = xml::text(member, &["ResourceType"])
                    && let Some(physical_id) = xml::text(member, &["PhysicalResourceId"])
                {
                    resources.insert(logical_id, Resource { kind, physical_id });
                }
            }
            next_token = xml::text(page, &["NextToken"]);
            if next_token.is_none() {
                return Ok(resources);
            }
        }
        bail!("the list has more than {MAX_PAGES} pages")
    }

    async fn call(&self, action: &str, stack: &str, next_token: Option<&str>) -> Result<String> {
        let mut fields = vec![
            ("Action", action),
            ("Version", "2010-05-15"),
            ("StackName", stack),
        ];
        fields.extend(next_token.map(|token| ("NextToken", token)));
        self.0.post_form(&fields).await
    }
}
