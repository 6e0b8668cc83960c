//! Events that come wrapped by SNS or EventBridge, or as CloudEvents.

use jiff::Timestamp;

use super::{
    data::find,
    json::{Entries, Json, key_text},
    published::{self, Published},
};
use crate::{
    base::{
        ids::{CompanyId, EventId},
        refusal::Refusal,
        text::{digest, quoted},
    },
    invalid,
};

/// A JSON pointer into an event's data.
#[derive(Debug, Clone)]
pub struct Pointer(Vec<String>);

/// What a message is: an event in Pombo's own form, or one of the wrappings.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Own,
    Sns,
    EventBridge,
    CloudEvent,
}

/// What SNS adds to the text that was published.
pub(super) struct SnsMessage {
    pub(super) text: String,
    pub(super) id: Option<String>,
    pub(super) sent_at: Option<Timestamp>,
}

/// Where a wrapped event has its company and its id, if not in the usual places.
#[derive(Debug, Clone, Default)]
pub struct EnvelopeFields {
    pub company: Option<Pointer>,
    pub id: Option<Pointer>,
}

impl Form {
    /// Tells the form by a field that only it has.
    pub(super) fn of(message: &Entries) -> Self {
        let marks = [
            ("specversion", Self::CloudEvent),
            ("detail-type", Self::EventBridge),
            ("TopicArn", Self::Sns),
        ];
        marks
            .into_iter()
            .find(|(mark, _)| value_of(message, mark).is_some())
            .map_or(Self::Own, |(_, form)| form)
    }
}

/// Unwraps an SNS notification.
pub(super) fn from_sns(message: &Entries) -> Result<SnsMessage, Refusal> {
    let text = |name| value_of(message, name).and_then(Json::as_string);
    if text("Type").is_some_and(|kind| kind.ends_with("Confirmation")) {
        return Err(invalid!(
            "this is SNS asking to confirm a subscription, and no event; if you expect it, open \
             its SubscribeURL yourself"
        ));
    }
    Ok(SnsMessage {
        text: text("Message")
            .ok_or_else(|| invalid!("is required, as a string").about("Message"))?,
        id: text("MessageId"),
        sent_at: text("Timestamp").and_then(|text| text.parse().ok()),
    })
}

impl EnvelopeFields {
    /// Reads an EventBridge event, whose `detail` is the data or a CloudEvent.
    pub(super) fn read_event_bridge<'a>(
        &self,
        mut message: Entries<'a>,
    ) -> Result<Published<'a>, Refusal> {
        let name = required(&mut message, "detail-type", published::type_name)?
            .trim()
            .replace(' ', "_");
        let data = required(&mut message, "detail", published::object)?;
        let created_at = optional(&mut message, "time", published::created_at)?;
        if matches!(Form::of(&data), Form::CloudEvent) {
            // Its own id holds across a producer's retries, for each of which EventBridge makes a
            // new one.
            let inner = self
                .read_cloud_event(data)
                .map_err(|cause| cause.about("detail"))?;
            let type_name = ("detail.type", inner.type_name.1);
            return Ok(Published {
                type_name,
                created_at: inner.created_at.or(created_at),
                ..inner
            });
        }
        let company = self
            .company_in(&data)
            .map_err(|cause| cause.about("detail"))?;
        let own_id = self.id_in(&data).map_err(|cause| cause.about("detail"))?;
        let id = optional(&mut message, "id", |id| published::id(&id))?;
        Ok(Published {
            id: own_id.or(id),
            created_at,
            ..Published::plain(company, ("detail-type", name), data)
        })
    }

    /// Reads a CloudEvent in its JSON form.
    pub(super) fn read_cloud_event<'a>(
        &self,
        mut message: Entries<'a>,
    ) -> Result<Published<'a>, Refusal> {
        let text = |value: Json| {
            value
                .as_string()
                .filter(|text| !text.is_empty())
                .ok_or_else(|| invalid!("must be a string"))
        };
        if required(&mut message, "specversion", text)? != "1.0" {
            return Err(invalid!("must be \"1.0\"").about("specversion"));
        }
        if value_of(&message, "data_base64").is_some() {
            return Err(invalid!("is not taken; send a JSON object as data").about("data_base64"));
        }
        let name = required(&mut message, "type", published::type_name)?;
        let data = required(&mut message, "data", published::object)?;
        let company = match optional(&mut message, "companyid", published::company)? {
            Some(company) => company,
            None => self
                .company_in(&data)
                .map_err(|cause| cause.about("data"))?,
        };
        let id = required(&mut message, "id", |id| published::id(&id))?;
        let source = required(&mut message, "source", text)?;
        let own_id = self.id_in(&data).map_err(|cause| cause.about("data"))?;
        Ok(Published {
            source: own_id.is_none().then(|| digest(&source, 6)),
            id: own_id.or(Some(id)),
            created_at: optional(&mut message, "time", published::created_at)?,
            ..Published::plain(company, ("type", name), data)
        })
    }

    /// The company that the data names, and its id as the producer wrote it.
    pub(super) fn company_in<'a>(
        &self,
        data: &Entries<'a>,
    ) -> Result<(CompanyId, Json<'a>), Refusal> {
        let (value, place) = match &self.company {
            Some(pointer) => (pointer.follow(data), pointer.0.join(".")),
            None => (find(data, "companyId"), "companyId".to_owned()),
        };
        let Some(value) = value else {
            let refusal = invalid!("is required; POMBO_COMPANY_FIELD says where the company is");
            return Err(refusal.about(&place));
        };
        published::company(value.clone()).map_err(|cause| cause.about(&place))
    }

    /// The event's id in the data, if the operator has said where that is.
    pub(super) fn id_in(&self, data: &Entries) -> Result<Option<EventId>, Refusal> {
        let Some(pointer) = &self.id else {
            return Ok(None);
        };
        pointer
            .follow(data)
            .map(published::id)
            .transpose()
            .map_err(|cause| cause.about(&pointer.0.join(".")))
    }
}

impl Pointer {
    pub(crate) fn parse(text: &str) -> Result<Self, Refusal> {
        let path = text.strip_prefix('/').ok_or_else(|| {
            invalid!(
                "{} must be a JSON pointer, such as /account/id",
                quoted(text)
            )
        })?;
        Ok(Self(
            path.split('/')
                .map(|step| step.replace("~1", "/").replace("~0", "~"))
                .collect(),
        ))
    }

    fn follow<'a, 'text>(&self, data: &'a Entries<'text>) -> Option<&'a Json<'text>> {
        let (first, rest) = self.0.split_first()?;
        rest.iter()
            .try_fold(value_of(data, first)?, |value, step| match value {
                Json::Object(entries) => value_of(entries, step),
                Json::Array(items) => items.get(step.parse::<usize>().ok()?),
                Json::Scalar(_) => None,
            })
    }
}

/// Finds a field by its exact name. A null counts as absent.
fn position_of(object: &Entries, name: &str) -> Option<usize> {
    object
        .iter()
        .position(|(key, value)| !value.is_null() && key_text(key) == name)
}

pub(super) fn value_of<'a, 'text>(
    object: &'a Entries<'text>,
    name: &str,
) -> Option<&'a Json<'text>> {
    position_of(object, name).map(|position| &object[position].1)
}

/// Takes a field out of the object and reads it. A refusal names the field.
fn optional<'a, T>(
    object: &mut Entries<'a>,
    name: &str,
    read: impl FnOnce(Json<'a>) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    let value = position_of(object, name).map(|position| object.swap_remove(position).1);
    value
        .map(read)
        .transpose()
        .map_err(|cause| cause.about(name))
}

fn required<'a, T>(
    object: &mut Entries<'a>,
    name: &str,
    read: impl FnOnce(Json<'a>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    optional(object, name, read)?.ok_or_else(|| invalid!("is required").about(name))
}
