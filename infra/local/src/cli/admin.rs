//! `pombo admin`: runs a command on the local stack or on a deployed function.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use pombo_shared::{
    base::text::quoted_name,
    operations::{help::command_named, payload::Payload},
    rules::event::filter,
};
use serde_json::{Value, json};

use super::{
    admin_function::{Target, unless_refused},
    table,
};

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
    /// Print the reply as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

impl Admin {
    pub(super) async fn run(self) -> Result<()> {
        let admin = self.target.connect().await?;
        let reply = admin.invoke(&self.request()?).await?;

        if self.json {
            // A refusal is printed too, and then fails the run.
            super::print(&format!("{reply:#}"))?;
            unless_refused(reply)?;
            return Ok(());
        }
        super::print(&table::of(&unless_refused(reply)?))
    }

    /// Builds the command's JSON from its name, `--company` and the `NAME=VALUE` arguments.
    fn request(&self) -> Result<Value> {
        let is_json = self.command.trim_start().starts_with('{');
        let mut request = if is_json {
            Payload::from_slice(self.command.as_bytes())
                .context("the command is not JSON")?
                .0
        } else {
            json!({"command": self.command})
        };

        let command = command_named(request["command"].as_str().unwrap_or_default());
        let fields = command
            .map(|command| (command.fields)())
            .unwrap_or_default();
        let company = self
            .company
            .as_ref()
            .map(|company| format!("companyId={company}"));
        for argument in company.iter().chain(&self.arguments) {
            let (name, value) = match argument.split_once('=') {
                Some(pair) => pair,
                None if request["command"] == "help" => ("name", argument.as_str()),
                None => bail!("{} must be NAME=VALUE", quoted_name(argument)),
            };
            ensure!(request[name].is_null(), "{name} is given twice");

            let takes_json = fields
                .iter()
                .any(|field| field.name == name && !field.is_text);
            request[name] = if name == "filter" {
                filter::text::to_value(value)
            } else if takes_json {
                value.parse().unwrap_or(json!(value))
            } else {
                // Text stays as typed, be it an id such as `007` or a name such as `true`.
                json!(value)
            };
        }
        Ok(request)
    }
}
