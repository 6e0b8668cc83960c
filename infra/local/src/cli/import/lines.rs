//! Checks the lines to import against the stack.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
};

use anyhow::{Context, Result, bail};
use pombo_shared::base::text::{digest, printable};
use serde_json::{Value, json};

use super::{Import, command::flag};
use crate::cli::{
    admin_function::{AdminFunction, next_batch},
    input::Refusals,
    json_file::Entry,
    proofs::{PROOFS, without_descriptions},
};

/// How the uid of a line that gives none begins.
pub(super) const MADE_UP_UID_START: &str = "import-";

/// Where a line came from.
#[derive(Clone)]
pub(super) struct Place {
    /// Its position among the lines.
    pub(super) number: usize,
    /// What messages call it, such as `line 7`.
    pub(super) label: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.label))
    }
}

/// A line that is refused.
pub(super) struct Refused {
    /// Absent where the file cannot be read any further. The reason then names the line.
    number: Option<usize>,
    pub(super) reason: anyhow::Error,
}

impl Refused {
    pub(super) fn line(place: &Place, reason: anyhow::Error) -> Self {
        Self {
            number: Some(place.number),
            reason: reason.context(place.to_string()),
        }
    }
}

/// Prints the refusals in the order of their lines, and fails if there is any.
pub(super) fn unless_any_refused(mut refused: Vec<Refused>, consequence: &str) -> Result<()> {
    refused.sort_by_key(|line| line.number.unwrap_or(usize::MAX));
    let mut refusals = Refusals::default();
    for line in refused {
        refusals.note(&line.reason);
    }
    refusals.end(consequence)
}

/// A line that has passed its check.
pub(super) struct Line {
    pub(super) place: Place,
    pub(super) company: String,
    pub(super) command: Value,
    /// The webhook that it would make. The line of a member or a company has none.
    pub(super) webhook: Option<Value>,
}

impl Line {
    /// Whether this is the line of that webhook. An export gives a webhook with no uid its id for
    /// one.
    pub(super) fn names(&self, webhook: &Value) -> bool {
        let (uid, svix_id) = (&self.command["uid"], &self.command["svixId"]);
        // An endpoint's uid may change, or pass to another endpoint. Its id does neither.
        if !svix_id.is_null() && !webhook["svixId"].is_null() {
            return *svix_id == webhook["svixId"];
        }
        let is_its_name = |name: &Value| [&webhook["uid"], &webhook["id"]].contains(&name);
        [uid, svix_id]
            .into_iter()
            .any(|name| !name.is_null() && is_its_name(name))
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
    /// Returns the lines that the stack would take. The others go to `refused`. `label` says what
    /// to call the entry with a number.
    pub(super) async fn checked_lines(
        &self,
        admin: &AdminFunction,
        mut entries: impl Iterator<Item = Result<Entry>>,
        label: impl Fn(usize) -> String,
        refused: &mut Vec<Refused>,
    ) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        let mut seen = HashMap::new();

        while let Some(batch) = next_batch(&mut entries) {
            let commands: Vec<_> = batch
                .into_iter()
                .map(|entry| self.placed_command(entry, &label))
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
                let (place, command) = match command {
                    Ok(placed) => placed,
                    Err(line) => {
                        refused.push(line);
                        continue;
                    }
                };
                let result = results.next().unwrap_or(&Value::Null);
                match checked_line(&place, command, result).and_then(|line| unique(line, &mut seen))
                {
                    Ok(line) => lines.push(line),
                    Err(reason) => refused.push(Refused::line(&place, reason)),
                }
            }
        }
        Ok(lines)
    }

    /// An entry's place and its command.
    fn placed_command(
        &self,
        entry: Result<Entry>,
        label: impl Fn(usize) -> String,
    ) -> Result<(Place, Value), Refused> {
        let entry = entry.map_err(|reason| Refused {
            number: None,
            reason,
        })?;
        let place = Place {
            number: entry.line,
            label: label(entry.line),
        };
        let command = self
            .command(&entry.text)
            .map_err(|reason| Refused::line(&place, reason))?;
        Ok((place, command))
    }
}

/// Makes a `Line` of a command and the result of its check, unless that is a refusal.
fn checked_line(place: &Place, mut command: Value, checked: &Value) -> Result<Line> {
    if let Some(refusal) = checked.get("error") {
        bail!(refusal["message"].as_str().unwrap_or_default().to_owned());
    }
    let webhook = checked.get("webhook").cloned();
    if let Some(webhook) = &webhook {
        command["svixId"] = webhook["svixId"].clone();
        command["uid"] = if webhook["uid"].is_null() && webhook["svixId"].is_null() {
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
        place: place.clone(),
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

/// Refuses a second line for one webhook. `seen` has the place of each company's uids.
fn unique(line: Line, seen: &mut HashMap<(String, String), Place>) -> Result<Line> {
    if line.webhook.is_none() {
        return Ok(line);
    }
    let names = ["uid", "svixId"].map(|name| line.command[name].as_str());
    for name in BTreeSet::from_iter(names.into_iter().flatten()) {
        let key = (line.company.clone(), name.to_owned());
        if let Some(first) = seen.insert(key, line.place.clone()) {
            bail!("is the same webhook as {first}; if they are two, give each a uid of its own");
        }
    }
    Ok(line)
}
