//! Reads a file of types, and has the stack check every line.

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::cli::{
    admin_function::{AdminFunction, next_batch},
    arguments_line::arguments_of,
    input::{Input, Refusals},
    json_file::Entry,
};

/// A line that has passed its check.
pub(super) struct Line {
    pub(super) number: usize,
    /// The type as the stack would store it, with every field.
    pub(super) definition: Value,
}

/// Returns all the file's lines, or fails after printing every refusal.
pub(super) async fn checked_lines(admin: &AdminFunction, path: &Path) -> Result<Vec<Line>> {
    let input = Input::open(Some(path))?;
    let mut entries = input.entries("checking")?;
    let mut refusals = Refusals::default();
    let mut lines = Vec::new();
    let mut seen = HashMap::new();

    while let Some(batch) = next_batch(&mut entries) {
        let given: Vec<_> = batch.into_iter().map(|entry| numbered(entry?)).collect();

        // The stack gets only the lines that could be read, and has one result for each.
        let types: Vec<_> = given.iter().flatten().map(|(_, given)| given).collect();
        let command = json!({"command": "checkEventTypes", "types": types});
        let reply = admin.run(&command).await?;
        let mut results = reply["items"].as_array().into_iter().flatten();

        for given in given {
            let line = given.and_then(|(number, _)| {
                checked_line(number, results.next(), &mut seen)
                    .with_context(|| format!("line {number}"))
            });
            match line {
                Ok(line) => lines.push(line),
                Err(reason) => refusals.note(&reason),
            }
        }
    }
    refusals.end("nothing was changed")?;
    Ok(lines)
}

/// What tells one type from another: its name, in any letter case.
pub(super) fn key_of(definition: &Value) -> String {
    let name = definition["name"].as_str().unwrap_or_default();
    name.to_ascii_lowercase()
}

/// An entry's line number and its arguments.
fn numbered(entry: Entry) -> Result<(usize, Value)> {
    let mut arguments = arguments_of(&entry.text, |_| "putEventType")
        .with_context(|| format!("line {}", entry.line))?;
    // The check takes arguments alone, and null counts as absent.
    arguments["command"] = Value::Null;
    Ok((entry.line, arguments))
}

/// Makes a `Line` of a check's result, unless that is a refusal or a second line for one type.
/// `seen` has the line number for each type.
fn checked_line(
    number: usize,
    result: Option<&Value>,
    seen: &mut HashMap<String, usize>,
) -> Result<Line> {
    let definition = result.context("the check left it out")?.clone();
    if let Some(refusal) = definition["error"]["message"].as_str() {
        bail!(refusal.to_owned());
    }

    if let Some(earlier) = seen.insert(key_of(&definition), number) {
        bail!("{} is on line {earlier} too", definition["name"]);
    }
    Ok(Line { number, definition })
}
