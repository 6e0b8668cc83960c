//! The forms of body that receivers get.

use jiff::Timestamp;

use super::{
    EventType,
    built_in::{BuiltInType, Kind, Preset},
    data,
    json::{Json, key, key_text},
    published::Published,
};
use crate::{
    base::{ids::EventId, refusal::Refusal},
    invalid,
};

/// What a receiver gets for any type but the nine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum BodyForm {
    #[default]
    Envelope,
    Data,
}

/// Builds the body, and says where the event's data starts in it.
pub(super) fn build(
    event: Published,
    (id, event_type, created_at): (&EventId, &EventType, Timestamp),
    preset: Preset,
    form: BodyForm,
) -> Result<(String, usize), Refusal> {
    let created_at = Json::string(&created_at.to_string());
    let named_type = preset.named(event_type);
    let mut fields = match named_type {
        Some(entry) => named(event, entry, created_at)?,
        None => dotted(event, id, event_type, created_at)?,
    };

    // The data is always the last field.
    let (data_name, data) = fields.pop().expect("a body has fields");
    let data = data.to_string();
    let length = data.len();
    if named_type.is_none() && form == BodyForm::Data {
        return Ok((data, 0));
    }

    // It goes back as finished text, and so ends just before the body's closing brace.
    fields.push((data_name, Json::Scalar(data.into())));
    let body = Json::object(fields).to_string();
    let start = body.len() - 1 - length;
    Ok((body, start))
}

/// The data that starts there: the whole body, or else its last field.
pub(super) fn data_from(body: &str, start: usize) -> &str {
    match start {
        0 => body,
        _ => body.get(start..body.len().max(1) - 1).unwrap_or_default(),
    }
}

/// Tells by its fields where the data starts in a body of format 1 or 2, which did not store that.
pub(super) fn find_data_start(body: &str) -> usize {
    let Ok(Json::Object(fields)) = Json::parse(body) else {
        return 0;
    };
    let names: Vec<_> = fields.iter().map(|(name, _)| key_text(name)).collect();
    let is_dotted = names == ["id", "type", "timestamp", "data"];
    let is_named = names.starts_with(&["Action".into(), "ActionDescription".into()]);
    match fields.last() {
        Some((_, data)) if is_dotted || is_named => body.len() - 1 - data.to_string().len(),
        _ => 0,
    }
}

type BodyFields<'a> = Vec<(&'static str, Json<'a>)>;

/// Adds the field that marks a test. It goes in the body, because a header is not signed.
pub(super) fn marked_as_test(body: &str, is_of_the_nine: bool) -> Result<String, Refusal> {
    let Json::Object(mut fields) = Json::parse(body)? else {
        return Err(invalid!("a body is a JSON object"));
    };
    let name = key(if is_of_the_nine { "Test" } else { "test" });
    fields.retain(|(other, _)| *other != name);
    fields.push((name, Json::Scalar("true".into())));
    Ok(Json::Object(fields).to_string())
}

/// The fields of the body that the nine named types have.
fn named<'a>(
    mut event: Published<'a>,
    entry: &BuiltInType,
    created_at: Json<'a>,
) -> Result<BodyFields<'a>, Refusal> {
    match entry.kind {
        Kind::Operation => data::complete(&mut event.data, &data::OPERATION_DEFAULTS)?,
        Kind::Participant => data::complete(&mut event.data, &data::PARTICIPANT_DEFAULTS)?,
        Kind::Credit | Kind::Dotted => {}
    }
    if entry.name != "FormFilled" {
        data::empty_form_answers(&mut event.data);
    }
    let (action, description) = if event.action_code.is_null() {
        (Json::string(entry.name), entry.label)
    } else {
        (event.action_code, entry.name)
    };
    let mut fields = vec![
        ("Action", action),
        ("ActionDescription", Json::string(description)),
        ("Success", Json::Scalar(event.success.to_string().into())),
        ("Message", event.message),
        ("CreatedAt", created_at),
        ("CompanyId", event.company_as_given),
        ("OperationId", event.operation_id),
        ("OperationMemberId", event.operation_member_id),
    ];
    if entry.kind == Kind::Credit {
        fields.extend([("Data", Json::NULL), ("Credit", Json::Object(event.data))]);
    } else {
        fields.push(("Data", Json::Object(event.data)));
    }
    Ok(fields)
}

/// The fields of any other type's body. It refuses an event that uses a field of the named types.
fn dotted<'a>(
    event: Published<'a>,
    id: &EventId,
    event_type: &EventType,
    created_at: Json<'a>,
) -> Result<BodyFields<'a>, Refusal> {
    let holds_default = [
        ("operationId", event.operation_id.is_null()),
        ("operationMemberId", event.operation_member_id.is_null()),
        ("success", event.success),
        ("message", event.message.is_null()),
        ("actionCode", event.action_code.is_null()),
    ];
    if let Some((name, _)) = holds_default.iter().find(|(_, is_default)| !is_default) {
        return Err(
            invalid!("has no place in the body of this type; put it inside data").about(name),
        );
    }
    Ok(vec![
        ("id", Json::string(id.as_str())),
        ("type", Json::string(event_type.name())),
        ("timestamp", created_at),
        ("data", Json::Object(event.data)),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data_of(body: &str) -> &str {
        data_from(body, find_data_start(body))
    }

    #[test]
    fn the_data_of_an_earlier_formats_body_is_found_in_each_form() {
        let dotted = r#"{"id":"1","type":"a.b","timestamp":"2026","data":{"n":1.50}}"#;
        let named = r#"{"Action":"A","ActionDescription":"B","Data":null,"Credit":{"n":1}}"#;
        let bare = r#"{"id":"1","type":"a.b","data":{"n":1}}"#;

        assert_eq!(data_of(dotted), r#"{"n":1.50}"#);
        assert_eq!(data_of(named), r#"{"n":1}"#);
        assert_eq!(data_of(bare), bare);
    }
}
