//! `pombo admin`: runs a command on the local stack or on a deployed function.

use std::path::Path;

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
    input::Input,
    table,
};
use crate::stack::MAX_PAYLOAD_BYTES;

#[derive(Args)]
pub(super) struct Admin {
    /// A command's name, which `help` lists; or a whole command as JSON, as @FILE, or as - for
    /// standard input
    command: String,
    /// The command's arguments; objects, lists and switches are JSON, and an event may be @FILE
    /// or -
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
        let request = self.request()?;
        let reply = admin.invoke(&request).await?;

        if self.json {
            // A refusal is printed too, and then fails the run.
            super::print(&format!("{reply:#}"))?;
            unless_refused(reply)?;
            return Ok(());
        }
        let reply = unless_refused(reply)?;
        // A list would cut one command's arguments short, and leave its example out.
        if request["command"] == "help" && !request["name"].is_null() {
            return super::print(&table::of_help(&reply["items"][0]));
        }
        super::print(&table::of(&reply))
    }

    /// Builds the command's JSON from its name, `--company` and the `NAME=VALUE` arguments.
    fn request(&self) -> Result<Value> {
        let mut request = match file_named_by(&self.command) {
            Some(path) => whole_command(&Input::open(Some(path))?.text(MAX_PAYLOAD_BYTES)?)?,
            None if self.command.trim_start().starts_with('{') => whole_command(&self.command)?,
            None => json!({"command": self.command}),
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
            } else if name == "event"
                && let Some(path) = file_named_by(value)
            {
                json!(Input::open(Some(path))?.only_entry().context("event")?)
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

/// The file that `@FILE` or `-` stands for. An event can be longer than a command line may be.
fn file_named_by(argument: &str) -> Option<&Path> {
    match argument {
        "-" => Some(Path::new("-")),
        _ => argument.strip_prefix('@').map(Path::new),
    }
}

fn whole_command(json: &str) -> Result<Value> {
    let Payload(command) =
        Payload::from_slice(json.as_bytes()).context("the command is not JSON")?;
    ensure!(command.is_object(), "the command must be a JSON object");
    Ok(command)
}
