//! The admin function of the local stack, or of a deployed one.

use anyhow::{Context, Result, bail};
use aws_sdk_lambda::Client;
use clap::Args;
use serde_json::{Value, json};

use super::{data_dir::DataDir, json_file::Entry, table};
use crate::stack::local_aws;

/// Keeps a check's request and reply well under Lambda's limit, though JSON inside JSON grows.
const MAX_CHECKED_BYTES: usize = 400_000;
const MAX_CHECKED: usize = 200;

#[derive(Args)]
pub(super) struct Target {
    /// The name or ARN of a deployed admin function; without it, the running local stack
    #[arg(long, value_name = "NAME", conflicts_with = "path")]
    pub(super) function: Option<String>,
    #[command(flatten)]
    pub(super) data_dir: DataDir,
}

pub(super) struct AdminFunction {
    client: Client,
    name: String,
}

impl Target {
    pub(super) async fn connect(&self) -> Result<AdminFunction> {
        let (aws, name) = match &self.function {
            Some(function) => {
                let region = function
                    .strip_prefix("arn:")
                    .and_then(|arn| arn.split(':').nth(2));
                (super::real_aws(region).await, function.clone())
            }
            None => (
                local_aws(&self.data_dir.running_stack()?.sqs_endpoint),
                "admin".to_owned(),
            ),
        };
        Ok(AdminFunction::new(&aws, name))
    }
}

impl AdminFunction {
    pub(super) fn new(aws: &aws_config::SdkConfig, name: String) -> Self {
        // A command such as createWebhook must not be sent twice because its reply was lost.
        let aws = aws
            .to_builder()
            .retry_config(aws_config::retry::RetryConfig::disabled())
            .build();
        Self {
            client: Client::new(&aws),
            name,
        }
    }

    /// A refusal is a reply like any other.
    pub(super) async fn invoke(&self, request: &Value) -> Result<Value> {
        let invocation = self
            .client
            .invoke()
            .function_name(&self.name)
            .payload(request.to_string().into_bytes().into());
        let answer = invocation
            .send()
            .await
            .with_context(|| format!("cannot invoke {}", self.name))?;
        let reply: Value = serde_json::from_slice(answer.payload().map_or(&[], AsRef::as_ref))
            .context("the reply is not JSON")?;
        if answer.function_error.is_some() {
            bail!(
                "{} failed: {}",
                self.name,
                table::cell(&reply["errorMessage"])
            );
        }
        Ok(reply)
    }

    pub(super) async fn run(&self, request: &Value) -> Result<Value> {
        unless_refused(self.invoke(request).await?)
    }

    /// The items of every page.
    pub(super) async fn list(&self, mut request: Value) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        request["limit"] = json!(200);
        loop {
            let mut page = self.run(&request).await?;
            items.append(
                page["items"]
                    .as_array_mut()
                    .context("the reply is not a page")?,
            );
            request["cursor"] = page["cursor"].take();
            if request["cursor"].is_null() {
                return Ok(items);
            }
        }
    }
}

pub(super) fn unless_refused(reply: Value) -> Result<Value> {
    match reply.get("error") {
        Some(refusal) => bail!(
            "{} ({})",
            table::cell(&refusal["message"]),
            table::cell(&refusal["code"])
        ),
        None => Ok(reply),
    }
}

/// As many of the next entries as one check takes. Empty at the end.
pub(super) fn next_batch(entries: &mut impl Iterator<Item = Result<Entry>>) -> Vec<Result<Entry>> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while bytes < MAX_CHECKED_BYTES
        && batch.len() < MAX_CHECKED
        && let Some(entry) = entries.next()
    {
        bytes += entry.as_ref().map_or(0, |entry| entry.text.len());
        batch.push(entry);
    }
    batch
}
