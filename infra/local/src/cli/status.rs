//! `pombo status`: the queues, and the webhooks that need attention.

use anyhow::Result;
use clap::Args;
use comfy_table::{Table, presets::NOTHING};
use serde_json::{Value, json};

use super::{admin_function::Target, print, table::cell};

/// Each list's key in the reply, its heading, and the command that lists all of it.
const LISTS: [(&str, &str, &str); 3] = [
    ("suspended", "Suspended webhooks", "listSuspended"),
    ("failing", "Failing webhooks", "listFailing"),
    (
        "missed",
        "Other webhooks with missed deliveries",
        "listMissed",
    ),
];
/// A name is cut after this many characters, so that a row stays on one line.
const LONGEST_NAME: usize = 30;

#[derive(Args)]
pub(super) struct Status {
    /// The most webhooks in each list, up to 200
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: u32,
    /// Print the reply as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

impl Status {
    pub(super) async fn run(self) -> Result<()> {
        let admin = self.target.connect().await?;
        let command = json!({"command": "getStatus", "limit": self.limit});
        let status = admin.run(&command).await?;
        if self.json {
            return print(&format!("{status:#}"));
        }

        print(&queues(items(&status["queues"])))?;
        for (key, heading, command) in LISTS {
            let list = &status[key];
            let webhooks = items(&list["items"]);
            if webhooks.is_empty() {
                print(&format!("\n{heading}: none found"))?;
            } else {
                print(&format!("\n{heading}\n{}", webhook_table(webhooks)))?;
            }
            if list["partial"] == true {
                print(&format!(
                    "There may be more. `pombo admin {command}` lists them all."
                ))?;
            }
        }
        Ok(())
    }
}

/// A table of the queues, and then a line for each that could not be read.
fn queues(queues: &[Value]) -> String {
    let fields = ["name", "waiting", "inFlight", "delayed", "deadLetters"];
    let rows = queues
        .iter()
        .map(|queue| fields.map(|field| cell(&queue[field])));
    let mut text = Table::new()
        .load_preset(NOTHING)
        .set_header(["Queue", "Waiting", "In flight", "Delayed", "Dead letters"])
        .add_rows(rows)
        .trim_fmt();

    for queue in queues.iter().filter(|queue| !queue["fault"].is_null()) {
        let name = cell(&queue["name"]);
        text += &format!("\nCannot count {name}: {}", cell(&queue["fault"]));
    }
    format!("Queues\n{text}")
}

fn webhook_table(webhooks: &[Value]) -> String {
    let rows = webhooks.iter().map(|webhook| {
        [
            with_name(&webhook["companyId"], &webhook["companyName"]),
            with_name(&webhook["webhookId"], &webhook["name"]),
            cell(&webhook["status"]),
            cell(&webhook["since"]),
            cell(&webhook["lastError"]),
        ]
    });
    Table::new()
        .load_preset(NOTHING)
        .set_header(["Company", "Webhook", "Status", "Since", "Last error"])
        .add_rows(rows)
        .trim_fmt()
}

/// An id, which stays whole so that it can be pasted into a command, and then its name if any.
fn with_name(id: &Value, name: &Value) -> String {
    if name.is_null() {
        return cell(id);
    }
    let name = cell(name);
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{} {}…", cell(id), &name[..end]),
        None => format!("{} {name}", cell(id)),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
