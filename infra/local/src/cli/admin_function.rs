//! The admin function of the local stack, or of a deployed one.

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::{Value, json};

use super::{aws_api::lambda::Lambda, data_dir::DataDir, json_file::Entry, table};
use crate::stack::local_aws;

/// Keeps a check's request and reply well under Lambda's limit, though JSON inside JSON grows.
const MAX_CHECKED_BYTES: usize = 400_000;
/// The most entries in one check.
const MAX_CHECKED: usize = 200;

#[derive(Args)]
pub(super) struct Target {
    /// The name or ARN of a deployed admin function; without it, the running local stack
    #[arg(long, value_name = "NAME", conflicts_with = "path")]
    pub(super) function: Option<String>,
    #[command(flatten)]
    pub(super) data_dir: DataDir,
}

/// Runs commands through Lambda's Invoke call, which the local stack answers too.
pub(super) struct AdminFunction {
    lambda: Lambda,
    name: String,
}

impl Target {
    /// Finds the function that `--function` names, or else that of the running local stack.
    pub(super) async fn connect(&self) -> Result<AdminFunction> {
        let Some(function) = &self.function else {
            let aws = local_aws(&self.data_dir.running_stack()?.sqs_endpoint);
            return AdminFunction::new(&aws, "admin".to_owned());
        };

        // An ARN names its region: `arn:aws:lambda:REGION:…`.
        let region = function
            .strip_prefix("arn:")
            .and_then(|arn| arn.split(':').nth(2));
        let aws = super::real_aws(region).await;
        AdminFunction::new(&aws, function.clone())
    }
}

impl AdminFunction {
    pub(super) fn new(aws: &aws_config::SdkConfig, name: String) -> Result<Self> {
        Ok(Self {
            lambda: Lambda::new(aws)?,
            name,
        })
    }

    /// Sends a command and returns its reply, even if that is a refusal.
    pub(super) async fn invoke(&self, request: &Value) -> Result<Value> {
        let invoked = self.lambda.invoke(&self.name, request).await;
        let answer = invoked.with_context(|| format!("cannot invoke {}", self.name))?;

        let reply: Value =
            serde_json::from_slice(&answer.payload).context("the reply is not JSON")?;
        if answer.has_failed {
            bail!(
                "{} failed: {}",
                self.name,
                table::cell(&reply["errorMessage"])
            );
        }
        Ok(reply)
    }

    /// Sends a command and returns its reply. A refusal becomes an error.
    pub(super) async fn run(&self, request: &Value) -> Result<Value> {
        unless_refused(self.invoke(request).await?)
    }

    /// Runs a command that lists, and returns the items of all its pages.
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

/// Turns a refusal into an error, and passes any other reply on.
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

/// Takes as many of the next entries as fit in one check. Returns `None` when none is left.
pub(super) fn next_batch(
    entries: &mut impl Iterator<Item = Result<Entry>>,
) -> Option<Vec<Result<Entry>>> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while bytes < MAX_CHECKED_BYTES
        && batch.len() < MAX_CHECKED
        && let Some(entry) = entries.next()
    {
        bytes += entry.as_ref().map_or(0, |entry| entry.text.len());
        batch.push(entry);
    }
    if batch.is_empty() { None } else { Some(batch) }
}
