//! A command's reply as a table for people.

use comfy_table::{Table, presets::NOTHING};
use pombo_shared::base::text::printable;
use serde_json::Value;

/// Fields that are too long for a row of a list. `--json` shows them.
const LEFT_OUT_OF_LISTS: [&str; 21] = [
    "sample",
    "schema",
    "text",
    "suspendedAt",
    "headerNames",
    "example",
    "filter",
    "type",
    "publicKey",
    "requestHeaders",
    "previousSecretExpiresAt",
    "destination",
    "oauth",
    "clientCertificate",
    "trustedAuthority",
    "retrySchedule",
    "channels",
    "metadata",
    "svixId",
    "updatedAt",
    "shownSchemas",
];
/// A list's cell is cut after this many bytes.
const LONGEST_IN_A_LIST: usize = 160;

/// Shows a page as a list, and any other reply field by field.
pub(super) fn of(reply: &Value) -> String {
    match reply["items"].as_array() {
        Some(items) if reply["partial"] == true => {
            format!("{}\n\nNot all is counted yet. Ask again.", list(items))
        }
        Some(items) if reply["cursor"].is_null() => list(items),
        // Only a poll gives headers, and its cursor does more than turn the page.
        Some(items) if reply["items"][0]["headers"].is_object() => format!(
            "{}\n\nTo confirm these and get the next, add cursor={}",
            list(items),
            cell(&reply["cursor"])
        ),
        Some(items) => format!(
            "{}\n\nThere is more. Add cursor={}",
            list(items),
            cell(&reply["cursor"])
        ),
        None => details(reply),
    }
}

/// Shows all that `help` says of one command.
pub(super) fn of_help(entry: &Value) -> String {
    let [description, arguments, example] =
        ["description", "arguments", "example"].map(|name| cell(&entry[name]));
    format!("{description}\n\nArguments: {arguments}\nExample:   {example}")
}

/// One row for each item. The first item's fields are the columns.
fn list(items: &[Value]) -> String {
    let Some(first) = items.first().and_then(Value::as_object) else {
        return "None.".to_owned();
    };
    let is_repeat = |name: &str| name == "eventType" && first.contains_key("eventTypes");
    let columns: Vec<&String> = first
        .keys()
        .filter(|name| !LEFT_OUT_OF_LISTS.contains(&name.as_str()) && !is_repeat(name))
        .collect();

    let rows = items.iter().map(|item| {
        columns
            .iter()
            .map(|name| short_cell(listed_value(item, name)))
            .collect::<Vec<_>>()
    });
    Table::new()
        .load_preset(NOTHING)
        .set_header(&columns)
        .add_rows(rows)
        .trim_fmt()
}

/// An item's field. A webhook with no URL has its ARN or `poll` in that column, as its attempts do.
fn listed_value<'a>(item: &'a Value, name: &str) -> &'a Value {
    match item["destination"].as_object() {
        Some(destination) if name == "url" => destination
            .get("arn")
            .unwrap_or(&item["destination"]["type"]),
        _ => &item[name],
    }
}

/// A value as a list shows it, cut to `LONGEST_IN_A_LIST`.
fn short_cell(value: &Value) -> String {
    let text = match value.as_array() {
        Some(items) => summary_of(items),
        None => cell(value),
    };
    if text.len() <= LONGEST_IN_A_LIST {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(LONGEST_IN_A_LIST)])
}

/// Joins an array of names. Any other is counted, and attempts also show the last one's outcome.
fn summary_of(items: &[Value]) -> String {
    if items.first().is_some_and(Value::is_string) {
        return items.iter().map(cell).collect::<Vec<_>>().join(",");
    }

    let last = items.last().unwrap_or(&Value::Null);
    let outcome = match &last["statusCode"] {
        Value::Null => &last["error"]["kind"],
        status => status,
    };
    let is_attempt = last.get("statusCode").is_some();
    match outcome {
        // A poller or AWS gives no status.
        Value::Null if is_attempt => format!("{}, last taken", items.len()),
        Value::Null => items.len().to_string(),
        outcome => format!("{}, last {}", items.len(), cell(outcome)),
    }
}

/// One field a line, and then a table for each list of records, such as a delivery's attempts.
fn details(reply: &Value) -> String {
    let mut rows = Vec::new();
    let mut lists = String::new();
    for (name, value) in flat_fields(reply) {
        match value.as_array() {
            Some(records) if value[0].is_object() => lists += &format!("\n\n{}", list(records)),
            _ => rows.push([name.clone(), cell(value)]),
        }
    }

    // A `Table` would break a value of over 65,535 columns, as a body can be, into lines.
    let width = rows.iter().map(|[name, _]| name.len()).max().unwrap_or(0);
    let line = |[name, value]: &[String; 2]| format!(" {name:width$}  {value}");
    rows.iter().map(line).collect::<Vec<_>>().join("\n") + &lists
}

/// A reply's fields. One that is an object gives way to its own fields, but a policy stays
/// whole, so that it can be copied.
fn flat_fields(reply: &Value) -> Vec<(&String, &Value)> {
    let mut fields = Vec::new();
    for (name, value) in reply.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(inner) if !inner.contains_key("Statement") => fields.extend(inner),
            _ => fields.push((name, value)),
        }
    }
    fields
}

/// A value as text that is safe to print: a string without its quotes, and null as `-`.
pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => printable(text).into_owned(),
        other => printable(&other.to_string()).into_owned(),
    }
}
