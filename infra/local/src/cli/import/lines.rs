//! Turns a file's lines into commands, and checks them all against the stack.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, anyhow, bail, ensure};
use pombo_shared::{
    base::{
        ids::CompanyId,
        text::{digest, quoted, spelled_alike},
    },
    operations::{arguments::Argument, help::command_named, payload::Payload},
};
use serde_json::{Value, json};

use super::Import;
use crate::cli::{
    admin_function::{AdminFunction, next_batch},
    input::{Input, Refusals},
    json_file::Entry,
};

/// How the uid of a line that gives none begins.
pub(super) const MADE_UP_UID_START: &str = "import-";

/// A line that has passed its check.
pub(super) struct Line {
    pub(super) number: usize,
    pub(super) company: String,
    pub(super) command: Value,
    /// The webhook that it would make. A member's line has none.
    pub(super) webhook: Option<Value>,
}

impl Line {
    /// Whether this is the line of that webhook. An export gives a webhook with no uid its id for one.
    pub(super) fn names(&self, webhook: &Value) -> bool {
        self.webhook.is_some() && [&webhook["uid"], &webhook["id"]].contains(&&self.command["uid"])
    }

    pub(super) fn says_paused(&self) -> bool {
        flag(&self.command, "paused") == Some(true)
    }

    /// The command that gives an existing webhook this line's arguments. Its pause stays as it is.
    pub(super) fn replacement(&self, webhook_id: &Value) -> Value {
        let mut command = self.command.clone();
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
    pub(super) async fn checked_lines(
        &self,
        admin: &AdminFunction,
        refusals: &mut Refusals,
    ) -> Result<Vec<Line>> {
        let input = Input::open(Some(&self.file))?;
        let mut entries = input.entries("checking")?;
        let mut lines = Vec::new();
        let mut seen = HashMap::new();
        while let Some(batch) = Some(next_batch(&mut entries)).filter(|batch| !batch.is_empty()) {
            let read = |Entry { line, text }| {
                Ok((
                    line,
                    self.command(&text)
                        .with_context(|| format!("line {line}"))?,
                ))
            };
            let commands: Vec<Result<_>> = batch
                .into_iter()
                .map(|entry| entry.and_then(read))
                .collect();
            let to_check: Vec<_> = commands
                .iter()
                .flatten()
                .map(|(_, command)| command)
                .collect();
            let reply = admin
                .run(&json!({"command": "checkCommands", "commands": to_check}))
                .await?;
            let mut results = reply["items"].as_array().into_iter().flatten();
            for command in commands {
                let line = command.and_then(|(number, command)| {
                    let line = line(number, command, results.next().unwrap_or(&Value::Null));
                    line.and_then(|line| unique(line, &mut seen))
                        .with_context(|| format!("line {number}"))
                });
                match line {
                    Ok(line) => lines.push(line),
                    Err(reason) => refusals.note(&reason),
                }
            }
        }
        Ok(lines)
    }

    fn command(&self, text: &str) -> Result<Value> {
        // The parser's own error could quote a secret.
        let Ok(Payload(Value::Object(given))) = Payload::from_slice(text.as_bytes()) else {
            return Err(anyhow!("is not valid JSON"));
        };
        let is_member = given.keys().any(|key| spelled_alike(key, "email"));
        let name = if is_member {
            "putMember"
        } else {
            "createWebhook"
        };
        let fields = (command_named(name)?.fields)();
        let mut command = json!({});
        for (key, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
            let known = fields
                .iter()
                .map(|field| field.name.as_str())
                .chain(["companyId", "command"])
                .find(|known| spelled_alike(&key, known));
            let key = known.unwrap_or(&key);
            ensure!(command[key].is_null(), "{key}: is given twice");
            command[key] = value;
        }
        ensure!(
            command.get("command").is_none_or(|given| given == name),
            "command: this line can only be a {name}"
        );
        command["command"] = json!(name);
        if let Some(company) = &self.company {
            let is_its_own = command.get("companyId").is_none_or(|given| {
                CompanyId::try_from(given.clone()).is_ok_and(|it| it == *company)
            });
            ensure!(is_its_own, "companyId: is not the one that --company names");
            command["companyId"] = json!(company);
        }
        if !is_member && !self.activate {
            self.complete_webhook(&mut command)?;
        }
        Ok(command)
    }

    fn complete_webhook(&self, command: &mut Value) -> Result<()> {
        ensure!(
            command.get("secret").is_some(),
            "secret: is required, so that the receiver need not change"
        );
        if let Some((name, _)) = command["headers"]
            .as_object()
            .into_iter()
            .flatten()
            .find(|(_, value)| value.is_null())
        {
            bail!(
                "headers: {} has no value; fill it in, or remove it",
                quoted(name)
            );
        }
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

/// As the stack reads it, which takes `"true"` too.
fn flag(command: &Value, name: &str) -> Option<bool> {
    bool::read(command[name].clone()).ok()
}

fn line(number: usize, mut command: Value, checked: &Value) -> Result<Line> {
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

/// The same on every run, in whichever order and letter case the types are given.
fn made_up_uid(webhook: &Value) -> Value {
    json!(format!(
        "{MADE_UP_UID_START}{}",
        digest(&json!([webhook["url"], types_of(webhook)]).to_string(), 12)
    ))
}

pub(super) fn types_of(webhook: &Value) -> BTreeSet<String> {
    webhook["eventTypes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(str::to_lowercase)
        .collect()
}

fn unique(line: Line, seen: &mut HashMap<(String, String), usize>) -> Result<Line> {
    let first = line.command["uid"]
        .as_str()
        .and_then(|uid| seen.insert((line.company.clone(), uid.to_owned()), line.number));
    match first {
        Some(first) => bail!(
            "is the same webhook as line {first}; if they are two, give each a uid of its own"
        ),
        None => Ok(line),
    }
}
