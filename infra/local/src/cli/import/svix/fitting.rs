//! Fits Svix's values into Pombo's fields.

use pombo_shared::base::names::MAX_NAME_CHARS;
use serde_json::Value;

/// Whether a field says anything. Servers give null, false or nothing for one that is not set.
pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::Bool(true) | Value::Number(_) => true,
    }
}

/// A field under its name in version 2 of the API, or else under that in version 1.
pub(super) fn either<'a>(object: &'a Value, name: &str, old_name: &str) -> &'a Value {
    if object[name].is_null() {
        &object[old_name]
    } else {
        &object[name]
    }
}

/// The start of a text, with a remark if that is less than all of it.
pub(super) fn cut(field: &str, text: &str, most: usize, remarks: &mut Vec<String>) -> String {
    let text = text.trim();
    if text.chars().count() > most {
        remarks.push(format!("its {field} is cut to {most} characters"));
    }
    text.chars().take(most).collect()
}

/// The same on one line, as a name must be.
pub(super) fn one_line(field: &str, text: &Value, remarks: &mut Vec<String>) -> String {
    let text = text
        .as_str()
        .unwrap_or_default()
        .replace(char::is_control, " ");
    cut(field, &text, MAX_NAME_CHARS, remarks)
}
