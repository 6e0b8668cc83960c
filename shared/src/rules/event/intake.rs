//! Reads a message of the events queue, in whichever form it comes.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    BadType, BodyForm, Event, EventType, MAX_EVENT_BYTES, body,
    built_in::Preset,
    data,
    envelope::{self, EnvelopeFields, Form},
    identity::Identity,
    json::{Entries, Json, key},
    published::Published,
    samples::as_producers_give_it,
    searchable,
};
use crate::{
    base::{
        ids::{CompanyId, unique},
        language::Language,
        refusal::{Code, Reason, Refusal},
        text::digest,
        time::Time,
    },
    invalid,
};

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
    /// Reads events as Svix would: every body is the data alone, and no type is special.
    pub fn verbatim(&self) -> Self {
        Self {
            body: BodyForm::Data,
            preset: Preset::Off,
            ..self.clone()
        }
    }

    /// Turns a message into an event with its body, or refuses it.
    pub fn parse(&self, text: &str, arrival: Arrival, resolve: Resolver) -> Result<Event, Refusal> {
        within_limit(text.len())?;
        let message = object(text)?;
        if !matches!(Form::of(&message), Form::Sns) {
            return self.parse_bare(message, arrival, resolve);
        }
        let inner = envelope::from_sns(&message)?;
        let arrival = Arrival {
            message_id: inner.id.as_deref().unwrap_or(arrival.message_id),
            sent_at: inner.sent_at.unwrap_or(arrival.sent_at),
        };
        object(&inner.text)
            .and_then(|message| self.parse_bare(message, arrival, resolve))
            .map_err(|cause| cause.about("Message"))
    }

    /// The names of a message that is refused, as far as they can be read.
    pub fn identify(&self, text: &str, message_id: &str) -> Identity {
        let outer = object(text).unwrap_or_default();
        let inner = match Form::of(&outer) {
            Form::Sns => envelope::from_sns(&outer).ok(),
            _ => None,
        };
        let message = match &inner {
            Some(inner) => object(&inner.text).unwrap_or_default(),
            None => outer,
        };

        let mut identity = Identity::of_message(&message, &self.envelope_fields);
        if identity.event_id.is_none() && identity.company_id.is_some() {
            // The message's id stands in, as it would have for an accepted event.
            let sns_id = inner.as_ref().and_then(|inner| inner.id.as_deref());
            identity.event_id = sns_id.unwrap_or(message_id).parse().ok();
        }
        identity
    }

    /// Turns a type's sample into an event, as if it had been published.
    pub(crate) fn sample_event(&self, sample: &Value, now: Time) -> Result<Event, Refusal> {
        let arrival = Arrival {
            message_id: &unique("test"),
            sent_at: now.timestamp(),
        };
        self.parse(&sample.to_string(), arrival, &|name| Ok(name.clone()))
    }

    /// Turns a sample into the event that a test sends.
    pub(crate) fn test(&self, sample: &Value, now: Time) -> Result<Event, Refusal> {
        let event = self.sample_event(sample, now)?;
        let is_of_the_nine = self.preset.named(&event.event_type).is_some();
        let body = body::marked_as_test(&event.body, is_of_the_nine)?;
        // It must not use up the once-only marker of a real operation.
        Ok(Event {
            once_key: None,
            ordering_key: None,
            body,
            data_start: None,
            ..event
        })
    }

    /// Does the work of `parse` for a message that SNS has not wrapped.
    fn parse_bare(
        &self,
        message: Entries,
        arrival: Arrival,
        resolve: Resolver,
    ) -> Result<Event, Refusal> {
        let published = self.read_published(message)?;

        let (type_field, name) = &published.type_name;
        let event_type = event_type(name, resolve).map_err(|cause| cause.about(type_field))?;
        let event_id = match &published.id {
            Some(id) => id.clone(),
            None => arrival.message_id.parse()?,
        };
        let created_at = published.created_at.unwrap_or(arrival.sent_at);
        let external_id = external_id(&published);
        let company_id = published.company_id.clone();
        let source = published.source.clone();
        let ordering_key = published.ordering_key.clone();
        let channels = published.channels.clone();
        let fingerprint = published.fingerprint(&event_type);
        let once_key = match self.preset.named(&event_type) {
            Some(entry) if entry.name == "AllAttachmentsFilled" => Some(once_key(&published)?),
            _ => None,
        };

        let (body, data_start) = body::build(
            published,
            (&event_id, &event_type, created_at),
            self.preset,
            self.body,
        )?;
        Ok(Event {
            company_id,
            event_id,
            event_type,
            body,
            fingerprint,
            external_id,
            ordering_key,
            channels,
            request_key: None,
            once_key,
            source,
            data_start: Some(data_start),
        })
    }

    /// Reads and checks the fields, from wherever the message's form has them.
    fn read_published<'a>(&self, message: Entries<'a>) -> Result<Published<'a>, Refusal> {
        match Form::of(&message) {
            Form::Own => Published::read(message),
            Form::EventBridge => self.envelope_fields.read_event_bridge(message),
            Form::CloudEvent => self.envelope_fields.read_cloud_event(message),
            Form::Sns => Err(invalid!(
                "is an SNS notification inside another; only one is unwrapped"
            )),
        }
    }
}

/// The id that the log can be searched by: the event's own field, or else the one in its data.
fn external_id(event: &Published) -> Option<String> {
    let in_data = || data::find(&event.data, "ExternalId").and_then(Json::as_id);
    searchable(&event.external_id.clone().or_else(in_data)?)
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
            "the event has {bytes} bytes, and the limit is {MAX_EVENT_BYTES} (1 MiB)"
        ))
    }
}

/// Reads a type's name, and has the catalogue say how it is sent.
fn event_type(name: &str, resolve: Resolver) -> Result<EventType, Refusal> {
    let typed = name
        .parse()
        .map_err(|cause| with_advice(cause, name, resolve))?;
    resolve(&typed).map_err(|cause| Unregistered(cause.to_string()).into())
}

/// Adds what the producer probably meant to the refusal of a badly spelled name.
fn with_advice(cause: Refusal, name: &str, resolve: Resolver) -> Refusal {
    if let Some(BadType::Number) = cause.reason_as() {
        return invalid!("{cause}; a number goes in actionCode");
    }
    if let Ok(without_spaces) = name.replace(' ', "").parse()
        && let Ok(known) = resolve(&without_spaces)
    {
        return invalid!("{cause}; the nearest known type is {known}");
    }
    cause
}

/// A digest of the operation and the participant, for whom the event is delivered only once.
fn once_key(event: &Published) -> Result<String, Refusal> {
    let operation = event
        .operation_id
        .as_id()
        .ok_or_else(|| invalid!("is required for AllAttachmentsFilled").about("operationId"))?;
    let participant = data::find(&event.data, "Id")
        .map(|id| id.as_id().unwrap_or_else(|| id.canonical().to_string()));
    let pair = serde_json::json!([operation, participant]);
    Ok(digest(&pair.to_string(), 16))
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
