//! Reads a message of the events queue, in whichever form it comes.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    BadType, BodyForm, Event, EventType, MAX_EVENT_BYTES, body,
    built_in::Preset,
    data,
    envelope::{self, EnvelopeFields, Form},
    json::{Entries, Json, key},
    published::Published,
    samples::as_producers_give_it,
    searchable,
};
use crate::{
    base::{
        ids::{CompanyId, EventId, unique},
        language::Language,
        refusal::{Code, Reason, Refusal},
        text::digest,
        time::Time,
    },
    invalid,
};

/// SQS's own limit.
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// The operator's settings for reading events.
#[derive(Debug, Clone, Default)]
pub struct Intake {
    pub body: BodyForm,
    pub preset: Preset,
    pub envelope_fields: EnvelopeFields,
}

/// What stands in for an absent `id` and `createdAt`.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub message_id: &'a str,
    pub sent_at: Timestamp,
}

/// Says how a type's name is sent, or why it is refused.
pub type Resolver<'a> = &'a dyn Fn(&EventType) -> Result<EventType, Refusal>;

/// A refusal that a newer catalogue might lift.
#[derive(Debug)]
pub struct Unregistered(String);

impl Reason for Unregistered {
    fn code(&self) -> Code {
        Code::Invalid
    }

    fn sentence(&self, _: Language) -> String {
        format!("{}; a new type is registered with putEventType", self.0)
    }
}

impl Intake {
    pub fn parse(&self, text: &str, arrival: Arrival, resolve: Resolver) -> Result<Event, Refusal> {
        let message = object(text)?;
        if !matches!(Form::of(&message), Form::Sns) {
            return self.parse_bare(message, text.len(), arrival, resolve);
        }
        let inner = envelope::from_sns(&message)?;
        let (message_id, sent_at) = (
            inner.id.as_deref().unwrap_or(arrival.message_id),
            inner.sent_at.unwrap_or(arrival.sent_at),
        );
        let event = object(&inner.text).and_then(|message| {
            self.parse_bare(
                message,
                inner.text.len(),
                Arrival {
                    message_id,
                    sent_at,
                },
                resolve,
            )
        });
        event.map_err(|cause| cause.about("Message"))
    }

    /// The company and the id of a message that is refused, as far as they can be read.
    pub fn identify(&self, text: &str, message_id: &str) -> (Option<CompanyId>, Option<EventId>) {
        let outer = object(text).unwrap_or_default();
        let inner = envelope::from_sns(&outer)
            .ok()
            .filter(|_| matches!(Form::of(&outer), Form::Sns));
        let message = inner
            .as_ref()
            .map_or(outer, |inner| object(&inner.text).unwrap_or_default());
        let (company, id) = self.envelope_fields.identify(&message);
        let stand_in = inner
            .as_ref()
            .and_then(|inner| inner.id.as_deref())
            .unwrap_or(message_id);
        let id = id.or_else(|| stand_in.parse().ok().filter(|_| company.is_some()));
        (company, id)
    }

    /// A sample, as a test sends it.
    pub(crate) fn test(&self, sample: &Value, now: Time) -> Result<Event, Refusal> {
        let arrival = Arrival {
            message_id: &unique("test"),
            sent_at: now.timestamp(),
        };
        let event = self.parse(&sample.to_string(), arrival, &|name| Ok(name.clone()))?;
        let body =
            body::marked_as_test(&event.body, self.preset.named(&event.event_type).is_some())?;
        // It must not use up the once-only marker of a real operation.
        Ok(Event {
            once_key: None,
            body,
            ..event
        })
    }

    fn parse_bare(
        &self,
        message: Entries,
        bytes: usize,
        arrival: Arrival,
        resolve: Resolver,
    ) -> Result<Event, Refusal> {
        let published = match Form::of(&message) {
            Form::Own => within_limit(bytes).and_then(|()| Published::read(message))?,
            Form::EventBridge => self.envelope_fields.read_event_bridge(message)?,
            Form::CloudEvent => self.envelope_fields.read_cloud_event(message)?,
            Form::Sns => {
                return Err(invalid!(
                    "is an SNS notification inside another; only one is unwrapped"
                ));
            }
        };
        let is_wrapped = bytes > MAX_EVENT_BYTES;
        let (type_field, name) = &published.type_name;
        let event_type = event_type(name, resolve).map_err(|cause| cause.about(type_field))?;
        let event_id = published
            .id
            .clone()
            .map_or_else(|| arrival.message_id.parse(), Ok)?;
        let created_at = published.created_at.unwrap_or(arrival.sent_at);
        let in_data = || data::find(&published.data, "ExternalId").and_then(Json::as_id);
        let external_id = published
            .external_id
            .clone()
            .or_else(in_data)
            .map(searchable);
        let (company_id, source) = (published.company_id.clone(), published.source.clone());
        let fingerprint = published.fingerprint(&event_type);
        let is_once_only = self
            .preset
            .named(&event_type)
            .is_some_and(|entry| entry.name == "AllAttachmentsFilled");
        let once_key = is_once_only.then(|| once_key(&published)).transpose()?;
        let (body, data) = body::build(
            published,
            (&event_id, &event_type, created_at),
            self.preset,
            self.body,
        )?;
        if is_wrapped {
            within_limit(data.len())?;
        }
        Ok(Event {
            company_id,
            event_id,
            event_type,
            body,
            fingerprint,
            external_id,
            once_key,
            source,
            data,
        })
    }
}

fn object(text: &str) -> Result<Entries<'_>, Refusal> {
    match Json::parse(text.trim_start_matches('\u{feff}'))? {
        Json::Object(entries) => Ok(entries),
        _ => Err(invalid!("the event must be one JSON object")),
    }
}

fn within_limit(bytes: usize) -> Result<(), Refusal> {
    if bytes <= MAX_EVENT_BYTES {
        Ok(())
    } else {
        Err(invalid!(
            "the event has {bytes} bytes, and the limit is {MAX_EVENT_BYTES} (256 KiB)"
        ))
    }
}

fn event_type(name: &str, resolve: Resolver) -> Result<EventType, Refusal> {
    let typed = name
        .parse()
        .map_err(|cause: Refusal| match cause.reason_as() {
            Some(BadType::Number) => invalid!("{cause}; a number goes in actionCode"),
            _ => match name
                .replace(' ', "")
                .parse::<EventType>()
                .ok()
                .and_then(|closed_up| resolve(&closed_up).ok())
            {
                Some(known) => invalid!("{cause}; the nearest known type is {known}"),
                None => cause,
            },
        })?;
    resolve(&typed).map_err(|cause| Unregistered(cause.to_string()).into())
}

fn once_key(event: &Published) -> Result<String, Refusal> {
    let operation = event
        .operation_id
        .as_id()
        .ok_or_else(|| invalid!("is required for AllAttachmentsFilled").about("operationId"))?;
    let participant = data::find(&event.data, "Id")
        .map(|id| id.as_id().unwrap_or_else(|| id.canonical().to_string()));
    Ok(digest(
        &serde_json::json!([operation, participant]).to_string(),
        16,
    ))
}

/// The event with a `companyId`, if it is a well-formed one of Pombo's own form and has none.
pub fn with_company(event: &str, company: &CompanyId) -> Option<String> {
    let mut fields = object(event)
        .ok()
        .filter(|fields| matches!(Form::of(fields), Form::Own))?;
    if data::find(&fields, "companyId").is_some() {
        return None;
    }
    fields.push((
        key("companyId"),
        Json::Scalar(as_producers_give_it(company).to_string().into()),
    ));
    Some(Json::Object(fields).to_string())
}
