//! The two forms of body that receivers get.

use jiff::Timestamp;

use super::{
    EventType,
    catalogue::{CatalogueEntry, Kind},
    data,
    json::{Json, key},
    published::Published,
};
use crate::{
    base::{ids::EventId, refusal::Refusal},
    invalid,
};

pub(super) fn build(event: Published, id: &EventId, created_at: Timestamp) -> Result<String, Refusal> {
    let created_at = Json::string(&created_at.to_string());
    let body = match event.event_type.entry() {
        Some(entry) if entry.kind != Kind::Dotted => named(event, entry, created_at)?,
        _ => dotted(event, id, created_at)?,
    };
    Ok(body.to_string())
}

/// In the body, because a header is not signed.
pub(super) fn marked_as_test(body: &str, event_type: &EventType) -> Result<String, Refusal> {
    let Json::Object(mut fields) = Json::parse(body)? else { return Err(invalid!("a body is a JSON object")) };
    let name = key(if event_type.is_dotted() { "test" } else { "Test" });
    fields.retain(|(other, _)| *other != name);
    fields.push((name, Json::Scalar("true".into())));
    Ok(Json::Object(fields).to_string())
}

fn named<'a>(mut event: Published<'a>, entry: &CatalogueEntry, created_at: Json<'a>) -> Result<Json<'a>, Refusal> {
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
    Ok(Json::object(fields))
}

fn dotted<'a>(event: Published<'a>, id: &EventId, created_at: Json<'a>) -> Result<Json<'a>, Refusal> {
    let holds_default = [
        ("operationId", event.operation_id.is_null()),
        ("operationMemberId", event.operation_member_id.is_null()),
        ("success", event.success),
        ("message", event.message.is_null()),
        ("actionCode", event.action_code.is_null()),
    ];
    if let Some((name, _)) = holds_default.iter().find(|(_, is_default)| !is_default) {
        return Err(invalid!("has no place in the body of a dotted type; put it inside data").about(name));
    }
    Ok(Json::object([
        ("id", Json::string(id.as_str())),
        ("type", Json::string(event.event_type.name())),
        ("timestamp", created_at),
        ("data", Json::Object(event.data)),
    ]))
}
