//! `pombo admin`: runs a command on the local stack or on a deployed function.

use anyhow::{Context, Result, bail, ensure};
use aws_sdk_lambda::Client;
use clap::Args;
use pombo_shared::operations::help::command_named;
use serde_json::{Value, json};

use super::{data_dir::DataDir, table};
use crate::stack::local_aws;

#[derive(Args)]
pub(super) struct Admin {
    /// A command's name, or a whole command as JSON; `help` lists them
    command: String,
    /// The command's arguments; objects, lists and switches are JSON
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// Short for companyId=ID
    #[arg(long, value_name = "ID")]
    company: Option<String>,
    /// The name or ARN of a deployed admin function; without it, the running local stack
    #[arg(long, value_name = "NAME", conflicts_with = "path")]
    function: Option<String>,
    /// Print the reply as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data_dir: DataDir,
}

impl Admin {
    pub(super) async fn run(self) -> Result<()> {
        let reply = self.invoke(&self.request()?).await?;
        if self.json {
            super::print(&format!("{reply:#}"))?;
        }
        if let Some(refusal) = reply.get("error") {
            bail!("{} ({})", table::cell(&refusal["message"]), table::cell(&refusal["code"]));
        }
        if self.json { Ok(()) } else { super::print(&table::of(&reply)) }
    }

    fn request(&self) -> Result<Value> {
        let is_json = self.command.trim_start().starts_with('{');
        let mut request = if is_json {
            self.command.parse().context("the command is not JSON")?
        } else {
            json!({"command": self.command})
        };
        let command = command_named(request["command"].as_str().unwrap_or_default());
        let fields = command.map(|command| (command.fields)()).unwrap_or_default();
        let company = self.company.as_ref().map(|company| format!("companyId={company}"));
        for argument in company.iter().chain(&self.arguments) {
            let (name, value) = match argument.split_once('=') {
                None if request["command"] == "help" => ("name", argument.as_str()),
                pair => pair.with_context(|| format!("{argument:?} must be NAME=VALUE"))?,
            };
            ensure!(request[name].is_null(), "{name} is given twice");
            // Text stays as typed, be it an id such as `007` or a name such as `true`.
            let is_json = fields.iter().any(|field| field.name == name && !field.is_text);
            request[name] =
                if is_json { value.parse().with_context(|| format!("{name}: is not JSON"))? } else { json!(value) };
        }
        Ok(request)
    }

    async fn invoke(&self, request: &Value) -> Result<Value> {
        let (aws, function) = match &self.function {
            Some(function) => {
                let region = function.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2));
                (super::real_aws(region).await, function.as_str())
            }
            None => (local_aws(&self.data_dir.running_stack()?.sqs_endpoint), "admin"),
        };
        // A command such as createWebhook must not be sent twice because its reply was lost.
        let aws = aws.into_builder().retry_config(aws_config::retry::RetryConfig::disabled()).build();
        let invocation =
            Client::new(&aws).invoke().function_name(function).payload(request.to_string().into_bytes().into());
        let answer = invocation.send().await.with_context(|| format!("cannot invoke {function}"))?;
        let reply: Value =
            serde_json::from_slice(answer.payload().map_or(&[], AsRef::as_ref)).context("the reply is not JSON")?;
        if answer.function_error.is_some() {
            bail!("{function} failed: {}", table::cell(&reply["errorMessage"]));
        }
        Ok(reply)
    }
}
