//! An event as its producer wrote it, with each field checked.

use std::str::FromStr;

use jiff::Timestamp;

use super::{
    Channels, EventType, OrderingKey,
    built_in::Preset,
    fields::EventFields,
    json::{Entries, Json, canonical_object},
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

/// The earliest `createdAt`. Earlier times are a language's zero value, or seconds taken for
/// milliseconds.
const YEAR_2000: Timestamp = Timestamp::constant(946_684_800, 0);

pub(super) struct Published<'a> {
    pub(super) id: Option<EventId>,
    pub(super) company_id: CompanyId,
    pub(super) company_as_given: Json<'a>,
    /// The field that names the type, and what it says.
    pub(super) type_name: (&'static str, String),
    pub(super) external_id: Option<String>,
    pub(super) ordering_key: Option<OrderingKey>,
    pub(super) channels: Channels,
    /// A digest of a CloudEvent's source, within which its id is unique.
    pub(super) source: Option<String>,
    pub(super) data: Entries<'a>,
    pub(super) created_at: Option<Timestamp>,
    pub(super) operation_id: Json<'a>,
    pub(super) operation_member_id: Json<'a>,
    pub(super) success: bool,
    pub(super) message: Json<'a>,
    pub(super) action_code: Json<'a>,
}

impl<'a> Published<'a> {
    /// An event with no optional field.
    pub(super) fn plain(
        company: (CompanyId, Json<'a>),
        type_name: (&'static str, String),
        data: Entries<'a>,
    ) -> Self {
        Self {
            id: None,
            company_id: company.0,
            company_as_given: company.1,
            type_name,
            external_id: None,
            ordering_key: None,
            channels: Channels::default(),
            source: None,
            data,
            created_at: None,
            operation_id: Json::NULL,
            operation_member_id: Json::NULL,
            success: true,
            message: Json::NULL,
            action_code: Json::NULL,
        }
    }

    /// Reads an event in Pombo's own form.
    pub(super) fn read(message: Entries<'a>) -> Result<Self, Refusal> {
        let mut fields = EventFields::new(message)?;
        let (company_id, company_as_given) = fields.required("companyId", company)?;
        Ok(Self {
            id: fields.optional("id", |value| id(&value))?,
            company_id,
            company_as_given,
            type_name: ("type", fields.required("type", type_name)?),
            external_id: fields
                .optional("externalId", string_or_integer)?
                .and_then(|id| id.as_id()),
            ordering_key: fields.optional("orderingKey", |value| id(&value))?,
            channels: fields.optional("channels", channels)?.unwrap_or_default(),
            source: None,
            data: fields.required("data", object)?,
            created_at: fields.optional("createdAt", created_at)?,
            operation_id: fields
                .optional("operationId", string_or_integer)?
                .unwrap_or(Json::NULL),
            operation_member_id: fields
                .optional("operationMemberId", string_or_integer)?
                .unwrap_or(Json::NULL),
            success: fields.optional("success", boolean)?.unwrap_or(true),
            message: fields.optional("message", string)?.unwrap_or(Json::NULL),
            action_code: fields
                .optional("actionCode", integer)?
                .unwrap_or(Json::NULL),
        })
    }

    /// A digest of the content. It is equal for a producer's retry, whose `createdAt` may be new.
    pub(super) fn fingerprint(&self, event_type: &EventType) -> String {
        // In one spelling, so that a retry across the type's registration, or a change of the
        // preset, is one event.
        let name = Preset::On
            .named(event_type)
            .map_or_else(|| event_type.lower_case(), EventType::from);
        let name = Json::string(name.name());
        let mut rest = vec![
            self.operation_id.clone(),
            self.operation_member_id.clone(),
            Json::Scalar(self.success.to_string().into()),
            self.message.clone(),
            self.action_code.clone(),
        ];
        rest.extend(self.external_id.as_deref().map(Json::string));
        if !self.channels.is_empty() {
            let names = self.channels.sorted().map(|name| Json::string(&name));
            rest.push(Json::Array(names.collect()));
        }

        // One JSON list, written by parts because a copy of the data can take tens of megabytes.
        let mut content = format!("[{},{}", name.canonical(), canonical_object(&self.data));
        for value in &rest {
            content += &format!(",{}", value.canonical());
        }
        digest(&(content + "]"), 16)
    }
}

pub(super) fn company(value: Json) -> Result<(CompanyId, Json), Refusal> {
    Ok((id(&value)?, value))
}

pub(super) fn id<Id: FromStr<Err = Refusal>>(value: &Json) -> Result<Id, Refusal> {
    value
        .as_id()
        .ok_or_else(|| invalid!("must be a string or an integer"))?
        .parse()
}

fn channels(value: Json) -> Result<Channels, Refusal> {
    let names: Option<Vec<String>> = match value {
        Json::Array(items) => items.iter().map(Json::as_id).collect(),
        _ => None,
    };
    Channels::new(names.ok_or_else(|| invalid!("must be a list of strings"))?)
}

fn string_or_integer(value: Json) -> Result<Json, Refusal> {
    match value.as_id() {
        Some(_) => Ok(value),
        None => Err(invalid!("must be a string or an integer")),
    }
}

fn integer(value: Json) -> Result<Json, Refusal> {
    match value.as_integer() {
        Some(_) => Ok(value),
        None => Err(invalid!("must be an integer")),
    }
}

fn string(value: Json) -> Result<Json, Refusal> {
    match value.scalar() {
        Some(text) if text.starts_with('"') => Ok(value),
        _ => Err(invalid!("must be a string")),
    }
}

fn boolean(value: Json) -> Result<bool, Refusal> {
    value
        .scalar()
        .and_then(|text| text.parse().ok())
        .ok_or_else(|| invalid!("must be true or false, without quotes"))
}

pub(super) fn object(value: Json) -> Result<Entries, Refusal> {
    if value.as_string().is_some() {
        return Err(invalid!(
            "must be a JSON object, not a string; was it serialised twice?"
        ));
    }
    match value {
        Json::Object(entries) => Ok(entries),
        _ => Err(invalid!("must be a JSON object")),
    }
}

pub(super) fn type_name(value: Json) -> Result<String, Refusal> {
    value
        .as_id()
        .ok_or_else(|| invalid!("must be a name, such as invoice.paid"))
}

pub(super) fn created_at(value: Json) -> Result<Timestamp, Refusal> {
    let text = value
        .as_string()
        .ok_or_else(|| invalid!("must be an ISO 8601 string, such as \"2026-03-01T14:30:00Z\""))?;
    let moment = parse_moment(&text, None)?;
    if moment < YEAR_2000 {
        return Err(invalid!(
            "{} is before the year 2000; was it left unset?",
            quoted(&text)
        ));
    }
    Ok(moment)
}
