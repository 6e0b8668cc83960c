//! Reads one line of a file as the arguments of a command.

use anyhow::{Result, bail, ensure};
use pombo_shared::{
    base::text::spelled_alike,
    operations::{help::command_named, payload::Payload},
};
use serde_json::{Map, Value, json};

/// Makes a whole command of a line. `name_of` says from its fields which command that must be.
pub(super) fn arguments_of(
    text: &str,
    name_of: impl Fn(&Map<String, Value>) -> &'static str,
) -> Result<Value> {
    // The parser's own error could quote a secret.
    let Ok(Payload(Value::Object(given))) = Payload::from_slice(text.as_bytes()) else {
        bail!("is not valid JSON");
    };
    let name = name_of(&given);

    let mut command = with_known_spellings(name, given)?;
    let is_that_command = |given: &Value| {
        given
            .as_str()
            .is_some_and(|it| it.trim().eq_ignore_ascii_case(name))
    };
    ensure!(
        command.get("command").is_none_or(is_that_command),
        "command: this line can only be a {name}"
    );
    command["command"] = json!(name);
    Ok(command)
}

/// Copies the fields that are not null, each under the spelling that the command knows it by.
fn with_known_spellings(command_name: &str, given: Map<String, Value>) -> Result<Value> {
    let fields = (command_named(command_name)?.fields)();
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
    Ok(command)
}
