//! Reads a file's lines, and checks them all against the stack.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail};
use pombo_shared::base::text::digest;
use serde_json::{Value, json};

use super::{Import, command::flag};
use crate::cli::{
    admin_function::{AdminFunction, next_batch},
    input::{Input, Refusals},
    json_file::Entry,
    proofs::{PROOFS, without_descriptions},
};

/// How the uid of a line that gives none begins.
pub(super) const MADE_UP_UID_START: &str = "import-";

/// A line that is refused.
pub(super) struct Refused {
    /// Absent where the file cannot be read any further. The reason then names the line.
    number: Option<usize>,
    reason: anyhow::Error,
}

impl Refused {
    pub(super) fn line(number: usize, reason: anyhow::Error) -> Self {
        Self {
            number: Some(number),
            reason: reason.context(format!("line {number}")),
        }
    }
}

/// Prints the refusals in the order of their lines, and fails if there is any.
pub(super) fn unless_any_refused(mut refused: Vec<Refused>) -> Result<()> {
    refused.sort_by_key(|line| line.number.unwrap_or(usize::MAX));
    let mut refusals = Refusals::default();
    for line in refused {
        refusals.note(&line.reason);
    }
    refusals.end("nothing was changed")
}

/// A line that has passed its check.
pub(super) struct Line {
    pub(super) number: usize,
    pub(super) company: String,
    pub(super) command: Value,
    /// The webhook that it would make. A member's line has none.
    pub(super) webhook: Option<Value>,
}

impl Line {
    /// Whether this is the line of that webhook. An export gives a webhook with no uid its id for
    /// one.
    pub(super) fn names(&self, webhook: &Value) -> bool {
        self.webhook.is_some() && [&webhook["uid"], &webhook["id"]].contains(&&self.command["uid"])
    }

    pub(super) fn says_paused(&self) -> bool {
        flag(&self.command, "paused") == Some(true)
    }

    /// The command that gives an existing webhook this line's arguments. Its pause stays as it is.
    pub(super) fn replacement(&self, webhook_id: &Value) -> Value {
        let mut command = without_descriptions(&self.command);
        // The stack keeps one of these that is absent, and removes one that is null.
        for name in PROOFS
            .into_iter()
            .filter(|name| self.command[name].is_null())
        {
            command[name] = Value::Null;
        }
        command["command"] = json!("replaceWebhook");
        command["webhookId"] = webhook_id.clone();
        command["paused"] = Value::Null;
        command["shadow"] = Value::Null;
        command
    }

    /// The command that names the differences, and changes nothing.
    pub(super) fn comparison(&self, webhook_id: &Value) -> Value {
        let mut command = self.replacement(webhook_id);
        command["dryRun"] = json!(true);
        command
    }
}

impl Import {
    /// Reads the file, and returns the lines that the stack would take. The others go to
    /// `refused`.
    pub(super) async fn checked_lines(
        &self,
        admin: &AdminFunction,
        refused: &mut Vec<Refused>,
    ) -> Result<Vec<Line>> {
        let input = Input::open(Some(&self.file))?;
        let mut entries = input.entries("checking")?;
        let mut lines = Vec::new();
        let mut seen = HashMap::new();

        while let Some(batch) = next_batch(&mut entries) {
            let commands: Vec<_> = batch
                .into_iter()
                .map(|entry| self.numbered_command(entry))
                .collect();

            // The stack gets only the commands that could be read, and has one result for each.
            let to_check: Vec<_> = commands
                .iter()
                .flatten()
                .map(|(_, command)| without_descriptions(command))
                .collect();
            let reply = admin
                .run(&json!({"command": "checkCommands", "commands": to_check}))
                .await?;
            let mut results = reply["items"].as_array().into_iter().flatten();

            for command in commands {
                let (number, command) = match command {
                    Ok(numbered) => numbered,
                    Err(line) => {
                        refused.push(line);
                        continue;
                    }
                };
                let result = results.next().unwrap_or(&Value::Null);
                match checked_line(number, command, result).and_then(|line| unique(line, &mut seen))
                {
                    Ok(line) => lines.push(line),
                    Err(reason) => refused.push(Refused::line(number, reason)),
                }
            }
        }
        Ok(lines)
    }

    /// An entry's line number and its command.
    fn numbered_command(&self, entry: Result<Entry>) -> Result<(usize, Value), Refused> {
        let entry = entry.map_err(|reason| Refused {
            number: None,
            reason,
        })?;
        let command = self
            .command(&entry.text)
            .map_err(|reason| Refused::line(entry.line, reason))?;
        Ok((entry.line, command))
    }
}

/// Makes a `Line` of a command and the result of its check, unless that is a refusal.
fn checked_line(number: usize, mut command: Value, checked: &Value) -> Result<Line> {
    if let Some(refusal) = checked.get("error") {
        bail!(refusal["message"].as_str().unwrap_or_default().to_owned());
    }
    let webhook = checked.get("webhook").cloned();
    if let Some(webhook) = &webhook {
        command["uid"] = if webhook["uid"].is_null() {
            made_up_uid(webhook)
        } else {
            webhook["uid"].clone()
        };
    }
    let company = webhook.as_ref().unwrap_or(checked)["companyId"]
        .as_str()
        .context("the check left it out")?
        .to_owned();
    Ok(Line {
        number,
        company,
        command,
        webhook,
    })
}

/// Makes a uid for a line that gives none, from its destination and types. It is the same on every
/// run, in whichever order and letter case the types are given.
fn made_up_uid(webhook: &Value) -> Value {
    let identity = json!([destination_of(webhook), types_of(webhook)]).to_string();
    json!(format!("{MADE_UP_UID_START}{}", digest(&identity, 12)))
}

/// A webhook's URL, or else its `destination`.
pub(super) fn destination_of(webhook: &Value) -> &Value {
    match &webhook["url"] {
        Value::Null => &webhook["destination"],
        url => url,
    }
}

/// A webhook's event types, sorted and in lower case.
pub(super) fn types_of(webhook: &Value) -> BTreeSet<String> {
    webhook["eventTypes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(str::to_lowercase)
        .collect()
}

/// Refuses a second line for one webhook. `seen` has the line number for each company and uid.
fn unique(line: Line, seen: &mut HashMap<(String, String), usize>) -> Result<Line> {
    let Some(uid) = line.command["uid"].as_str() else {
        return Ok(line);
    };
    if let Some(first) = seen.insert((line.company.clone(), uid.to_owned()), line.number) {
        bail!("is the same webhook as line {first}; if they are two, give each a uid of its own");
    }
    Ok(line)
}
