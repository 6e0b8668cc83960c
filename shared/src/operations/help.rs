//! Every command, found by name.

use std::sync::LazyLock;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    api_keys,
    argument_types::Count,
    audit, backfill,
    caller::{AnyCompany, Caller},
    checks,
    command::{Command, commands},
    companies, deliveries,
    error::Result,
    event_types, events, jobs, members, missed, notifications, operator_keys,
    page::{Page, Paging},
    polling, publish, rejected, repairs, resends, routing, sessions, stats, traces, webhooks,
};
use crate::{
    base::{
        refusal::Refusal,
        text::{nearest, quoted},
    },
    invalid,
};

/// Every command, in the order in which `help` lists them.
pub static COMMANDS: LazyLock<Vec<Command>> = LazyLock::new(|| {
    let nouns = [
        webhooks::declared,
        webhooks::destinations::declared,
        routing::declared,
        polling::declared,
        deliveries::declared,
        events::declared,
        traces::declared,
        stats::declared,
        resends::declared,
        backfill::declared,
        missed::declared,
        jobs::declared,
        members::declared,
        notifications::declared,
        sessions::declared,
        api_keys::declared,
        audit::declared,
        event_types::declared,
        publish::declared,
        checks::declared,
        webhooks::replace::declared,
        companies::declared,
        operator_keys::declared,
        rejected::declared,
        repairs::declared,
        declared,
    ];
    nouns.into_iter().flat_map(|declared| declared()).collect()
});

commands! {
    /// Lists every command with an example.
    Help {
        /// One command to show.
        name: Option<String>,
        limit: Count<200, 200>,
        cursor: Option<String>,
    } -> Page<HelpEntry>,
    access: Operator, scope: AnyCompany, example: {};
}

/// One command, as `help` shows it.
#[derive(Serialize)]
pub struct HelpEntry {
    pub command: &'static str,
    /// A `?` marks an optional one.
    pub arguments: String,
    pub description: &'static str,
    pub example: Value,
}

impl Help {
    async fn run(self, _: &Caller<'_, AnyCompany>) -> Result<Page<HelpEntry>> {
        let shown = match &self.name {
            Some(name) => vec![command_named(name).map_err(|cause| cause.about("name"))?],
            None => COMMANDS.iter().collect(),
        };
        let paging = Paging {
            limit: Count(self.limit.0),
            cursor: self.cursor,
        };
        let numbered = shown.into_iter().enumerate().collect();
        let page = paging.of(numbered, |(position, _)| *position)?;
        Ok(page.map(|(_, command)| HelpEntry::of(command)))
    }
}

impl HelpEntry {
    pub fn of(command: &'static Command) -> Self {
        let mut example = Map::new();
        example.insert("command".to_owned(), json!(command.name));
        let mut arguments = Vec::new();
        if command.needs_company {
            example.insert("companyId".to_owned(), json!(42));
            arguments.push("companyId".to_owned());
        }

        if let Value::Object(own) = (command.example)() {
            example.extend(own);
        }
        for field in (command.fields)() {
            let mark = if field.is_required { "" } else { "?" };
            arguments.push(field.name + mark);
        }

        Self {
            command: &command.name,
            arguments: arguments.join(" "),
            description: &command.description,
            example: example.into(),
        }
    }
}

/// Finds a command by its name, in any case. The refusal suggests the nearest name.
pub fn command_named(name: &str) -> Result<&'static Command, Refusal> {
    let found = COMMANDS
        .iter()
        .find(|command| command.name.eq_ignore_ascii_case(name.trim()));
    if let Some(command) = found {
        return Ok(command);
    }

    let names = COMMANDS.iter().map(|command| command.name.as_str());
    let (known, _) = nearest(name, names).unwrap_or_default();
    Err(invalid!(
        "{} is unknown; the nearest is {known}, and help lists them all",
        quoted(name)
    ))
}
