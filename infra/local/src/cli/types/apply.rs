//! `pombo types apply`: checks the whole file, and then makes the catalogue match it.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use pombo_shared::operations::event_types::CATALOGUE_CAPACITY;
use serde_json::{Value, json};

use super::file::{Line, checked_lines, key_of};
use crate::cli::{admin_function::Target, print, style::counted, table::cell};

#[derive(Args)]
pub(in crate::cli) struct Apply {
    /// putEventType arguments: one JSON object, an array, or JSON Lines; - for standard input
    file: PathBuf,
    /// Change nothing, and fail if the catalogue would change
    #[arg(long)]
    check: bool,
    /// Archive the registered types that the file lacks
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    target: Target,
}

/// What it takes to make the catalogue match the file.
#[derive(Default)]
struct Plan {
    changes: Vec<Change>,
    /// How many types match their lines already.
    unchanged: usize,
    /// How many types the file lacks, and that stay as they are though not archived.
    unlisted: usize,
}

struct Change {
    kind: Kind,
    /// The arguments of the `putEventType` that makes it.
    arguments: Value,
}

#[derive(PartialEq)]
enum Kind {
    Add,
    /// Holds the names of the fields that differ.
    Update(Vec<String>),
    Archive,
}

impl Apply {
    pub(super) async fn run(self) -> Result<()> {
        let admin = self.target.connect().await?;
        let lines = checked_lines(&admin, &self.file).await?;
        let registered = admin
            .list(json!({"command": "listRegisteredTypes"}))
            .await?;
        let plan = self.plan(lines, registered)?;

        // One at a time, since every change writes the catalogue's version.
        for change in &plan.changes {
            if !self.check {
                let mut command = change.arguments.clone();
                command["command"] = json!("putEventType");
                let advice = || format!("{}; apply the file again to go on", change.name());
                admin.run(&command).await.with_context(advice)?;
            }
            print(&change.line())?;
        }
        print(&self.summary(&plan))?;

        ensure!(
            !self.check || plan.changes.is_empty(),
            "the catalogue differs from the file in {}",
            counted(plan.changes.len(), "type")
        );
        Ok(())
    }

    /// Compares the lines with the registered types. Fails if the result could not be stored.
    fn plan(&self, lines: Vec<Line>, registered: Vec<Value>) -> Result<Plan> {
        let is_empty = lines.is_empty();
        let mut count = registered.len();
        let mut others: BTreeMap<String, Value> = registered
            .into_iter()
            .map(|definition| (key_of(&definition), definition))
            .collect();

        let mut plan = Plan::default();
        for Line { number, definition } in lines {
            let kind = match others.remove(&key_of(&definition)) {
                Some(stored) => Kind::Update(differences(&stored, &definition)),
                None => {
                    count += 1;
                    Kind::Add
                }
            };
            ensure!(
                count <= CATALOGUE_CAPACITY,
                "line {number}: the catalogue would have more than {CATALOGUE_CAPACITY} types, \
                 archived ones included, so nothing was changed; removeEventType makes room"
            );
            match kind {
                Kind::Update(fields) if fields.is_empty() => plan.unchanged += 1,
                kind => plan.changes.push(Change {
                    kind,
                    arguments: definition,
                }),
            }
        }

        for stored in others.into_values() {
            if stored["archived"] == true {
                continue;
            }
            if !self.prune {
                plan.unlisted += 1;
                continue;
            }
            // An export that failed leaves an empty file behind its `>`.
            ensure!(
                !is_empty,
                "the file holds no types, so --prune would archive them all; nothing was changed"
            );
            plan.changes.push(Change {
                kind: Kind::Archive,
                arguments: json!({"name": stored["name"], "archived": true}),
            });
        }
        Ok(plan)
    }

    fn summary(&self, plan: &Plan) -> String {
        let count = |kind| plan.changes.iter().filter(|it| it.kind == kind).count();
        let added = count(Kind::Add);
        let archived = count(Kind::Archive);
        let changed = plan.changes.len() - added - archived;

        let added = counted(added, "type");
        let done = if plan.changes.is_empty() {
            "No difference".to_owned()
        } else if self.check {
            format!("Would add {added}, change {changed} and archive {archived}")
        } else {
            format!("Added {added}, changed {changed} and archived {archived}")
        };
        let unlisted = match plan.unlisted {
            0 => String::new(),
            some => format!("; {some} not in the file, which --prune would archive"),
        };
        format!("{done}; {} unchanged{unlisted}", plan.unchanged)
    }
}

impl Change {
    fn name(&self) -> String {
        cell(&self.arguments["name"])
    }

    /// The change as a line of the difference.
    fn line(&self) -> String {
        let name = self.name();
        match &self.kind {
            Kind::Add => format!("+ {name}"),
            Kind::Update(fields) => format!("~ {name}: {}", fields.join(", ")),
            Kind::Archive => format!("- {name}"),
        }
    }
}

/// The names of the fields that differ. They are compared as text, since people see the order of a
/// sample's keys.
fn differences(stored: &Value, wanted: &Value) -> Vec<String> {
    let text = |value: &Value| value.to_string();
    let fields = wanted.as_object().into_iter().flatten();
    fields
        .filter(|(name, value)| text(value) != text(&stored[name.as_str()]))
        .map(|(name, _)| name.clone())
        .collect()
}
