//! A command's reply as a table for people.

use comfy_table::{Table, presets::NOTHING};
use pombo_shared::base::text::printable;
use serde_json::Value;

/// Too long for a row of a list. `--json` has them.
const LEFT_OUT_OF_LISTS: [&str; 11] = [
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
];
const LONGEST_IN_A_LIST: usize = 160;

pub(super) fn of(reply: &Value) -> String {
    match reply["items"].as_array() {
        Some(items) if reply["partial"] == true => {
            format!("{}\n\nNot all is counted yet. Ask again.", list(items))
        }
        Some(items) if reply["cursor"].is_null() => list(items),
        Some(items) => format!(
            "{}\n\nThere is more. Add cursor={}",
            list(items),
            cell(&reply["cursor"])
        ),
        None => details(reply),
    }
}

fn list(items: &[Value]) -> String {
    let Some(first) = items.first().and_then(Value::as_object) else {
        return "None.".to_owned();
    };
    let is_repeat = |name: &str| name == "eventType" && first.contains_key("eventTypes");
    let columns: Vec<&String> = first
        .keys()
        .filter(|name| !LEFT_OUT_OF_LISTS.contains(&name.as_str()) && !is_repeat(name))
        .collect();
    let short = |value: &Value| {
        let text = match value.as_array() {
            Some(names) if names.first().is_some_and(Value::is_string) => {
                names.iter().map(cell).collect::<Vec<_>>().join(",")
            }
            Some(records) => match records
                .last()
                .map(|last| [&last["statusCode"], &last["error"]["kind"]])
            {
                Some([Value::Null, Value::Null]) | None => records.len().to_string(),
                Some([Value::Null, outcome] | [outcome, _]) => {
                    format!("{}, last {}", records.len(), cell(outcome))
                }
            },
            None => cell(value),
        };
        if text.len() > LONGEST_IN_A_LIST {
            format!("{}…", &text[..text.floor_char_boundary(LONGEST_IN_A_LIST)])
        } else {
            text
        }
    };
    let rows = items.iter().map(|item| {
        columns
            .iter()
            .map(|name| short(&item[name.as_str()]))
            .collect::<Vec<_>>()
    });
    Table::new()
        .load_preset(NOTHING)
        .set_header(&columns)
        .add_rows(rows)
        .trim_fmt()
}

/// One field a line, and then a table for each list of records, such as a delivery's attempts.
fn details(reply: &Value) -> String {
    fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
        value.as_object().into_iter().flatten()
    }
    let flat = fields(reply).flat_map(|(name, value)| {
        if value.is_object() {
            fields(value).collect()
        } else {
            vec![(name, value)]
        }
    });
    let (lists, single): (Vec<_>, Vec<_>) = flat.partition(|(_, value)| value[0].is_object());
    let single = Table::new()
        .load_preset(NOTHING)
        .add_rows(
            single
                .iter()
                .map(|(name, value)| [(*name).clone(), cell(value)]),
        )
        .trim_fmt();
    let lists = lists
        .iter()
        .filter_map(|(_, records)| records.as_array())
        .map(|records| format!("\n\n{}", list(records)));
    single + &lists.collect::<String>()
}

pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => printable(text).into_owned(),
        other => printable(&other.to_string()).into_owned(),
    }
}
