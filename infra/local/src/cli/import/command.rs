//! Turns one line of the file into the command that it stands for.

use anyhow::{Result, ensure};
use pombo_shared::{
    base::{ids::CompanyId, text::spelled_alike},
    operations::arguments::Argument,
};
use serde_json::{Map, Value, json};

use super::Import;
use crate::cli::arguments_line::arguments_of;

impl Import {
    /// Makes a `putMember` of a line that has an `email`, a `putCompany` of one that has a
    /// `company`, and a `createWebhook` of any other.
    pub(super) fn command(&self, text: &str) -> Result<Value> {
        let mut command = match company_arguments(text)? {
            Some(arguments) => arguments_of(&arguments, |_| "putCompany")?,
            None => arguments_of(text, |given| {
                if given.keys().any(|key| spelled_alike(key, "email")) {
                    "putMember"
                } else {
                    "createWebhook"
                }
            })?,
        };
        let is_webhook = command["command"] == "createWebhook";

        if let Some(company) = &self.company {
            let is_its_own = command.get("companyId").is_none_or(|given| {
                CompanyId::try_from(given.clone()).is_ok_and(|it| it == *company)
            });
            ensure!(is_its_own, "companyId: is not the one that --company names");
            command["companyId"] = json!(company);
        }
        if is_webhook && !self.activate {
            self.complete_webhook(&mut command)?;
        }
        Ok(command)
    }

    /// Under `--paused`, asks for a shadow run.
    fn complete_webhook(&self, command: &mut Value) -> Result<()> {
        // A line that is paused in its own right has no other sender, so what it holds is missed.
        if self.paused && flag(command, "paused") != Some(true) {
            ensure!(
                flag(command, "shadow") != Some(false),
                "shadow: is false, and --paused asks for a shadow run"
            );
            if flag(command, "paused") == Some(false) {
                command["paused"] = Value::Null;
            }
            if command["shadow"].is_null() {
                command["shadow"] = json!(true);
            }
        }
        Ok(())
    }
}

/// The arguments in a line's `company`, with the fields beside it. `None` for any other line.
fn company_arguments(text: &str) -> Result<Option<String>> {
    let mut line: Map<String, Value> = serde_json::from_str(text).unwrap_or_default();
    let Some(Value::Object(arguments)) = line.shift_remove("company") else {
        return Ok(None);
    };
    for (name, value) in arguments {
        ensure!(
            line.insert(name, value).is_none(),
            "company: repeats a field of its line"
        );
    }
    Ok(Some(Value::Object(line).to_string()))
}

/// Reads a switch as the stack does, which takes `"true"` too.
pub(super) fn flag(command: &Value, name: &str) -> Option<bool> {
    bool::read(command[name].clone()).ok()
}
