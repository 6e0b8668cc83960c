//! An event as its producer wrote it, with each field checked.

use std::str::FromStr;

use jiff::Timestamp;

use super::{
    EventType,
    fields::EventFields,
    json::{Entries, Json},
};
use crate::{
    base::{
        ids::{CompanyId, EventId},
        refusal::Refusal,
        text::{digest, quoted},
        time::parse_moment,
    },
    invalid,
};

/// Earlier times are a language's zero value, or seconds taken for milliseconds.
const YEAR_2000: Timestamp = Timestamp::constant(946_684_800, 0);

pub(super) struct Published<'a> {
    pub(super) id: Option<EventId>,
    pub(super) company_id: CompanyId,
    pub(super) company_as_given: Json<'a>,
    pub(super) event_type: EventType,
    pub(super) data: Entries<'a>,
    pub(super) created_at: Option<Timestamp>,
    pub(super) operation_id: Json<'a>,
    pub(super) operation_member_id: Json<'a>,
    pub(super) success: bool,
    pub(super) message: Json<'a>,
    pub(super) action_code: Json<'a>,
}

impl<'a> Published<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, Refusal> {
        let mut fields = EventFields::parse(text)?;
        let (company_id, company_as_given) = fields.required("companyId", |value| Ok((id(&value)?, value)))?;
        Ok(Self {
            id: fields.optional("id", |value| id(&value))?,
            company_id,
            company_as_given,
            event_type: fields.required("type", event_type)?,
            data: fields.required("data", object)?,
            created_at: fields.optional("createdAt", created_at)?,
            operation_id: fields.optional("operationId", string_or_integer)?.unwrap_or(Json::NULL),
            operation_member_id: fields.optional("operationMemberId", string_or_integer)?.unwrap_or(Json::NULL),
            success: fields.optional("success", boolean)?.unwrap_or(true),
            message: fields.optional("message", string)?.unwrap_or(Json::NULL),
            action_code: fields.optional("actionCode", integer)?.unwrap_or(Json::NULL),
        })
    }

    /// Equal for a producer's retry, whose `createdAt` may be new.
    pub(super) fn fingerprint(&self) -> String {
        let content = Json::Array(vec![
            Json::string(self.event_type.name()),
            Json::Object(self.data.clone()),
            self.operation_id.clone(),
            self.operation_member_id.clone(),
            Json::Scalar(self.success.to_string().into()),
            self.message.clone(),
            self.action_code.clone(),
        ]);
        digest(&content.canonical().to_string(), 16)
    }
}

fn id<Id: FromStr<Err = Refusal>>(value: &Json) -> Result<Id, Refusal> {
    value.as_id().ok_or_else(|| invalid!("must be a string or an integer"))?.parse()
}

fn string_or_integer(value: Json) -> Result<Json, Refusal> {
    value.as_id().map(|_| value).ok_or_else(|| invalid!("must be a string or an integer"))
}

fn integer(value: Json) -> Result<Json, Refusal> {
    value.as_integer().is_some().then_some(value).ok_or_else(|| invalid!("must be an integer"))
}

fn string(value: Json) -> Result<Json, Refusal> {
    value
        .scalar()
        .is_some_and(|text| text.starts_with('"'))
        .then_some(value)
        .ok_or_else(|| invalid!("must be a string"))
}

fn boolean(value: Json) -> Result<bool, Refusal> {
    value.scalar().and_then(|text| text.parse().ok()).ok_or_else(|| invalid!("must be true or false, without quotes"))
}

fn object(value: Json) -> Result<Entries, Refusal> {
    match value {
        Json::Object(entries) => Ok(entries),
        _ if value.as_string().is_some() => {
            Err(invalid!("must be a JSON object, not a string; was it serialised twice?"))
        }
        _ => Err(invalid!("must be a JSON object")),
    }
}

fn event_type(value: Json) -> Result<EventType, Refusal> {
    value
        .as_id()
        .ok_or_else(|| invalid!("must be a name, such as DocumentSigned; a number goes in actionCode"))?
        .parse()
}

fn created_at(value: Json) -> Result<Timestamp, Refusal> {
    let text =
        value.as_string().ok_or_else(|| invalid!("must be an ISO 8601 string, such as \"2026-03-01T14:30:00Z\""))?;
    let moment = parse_moment(&text, None)?;
    if moment < YEAR_2000 {
        return Err(invalid!("{} is before the year 2000; was it left unset?", quoted(&text)));
    }
    Ok(moment)
}
