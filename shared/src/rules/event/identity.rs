//! What can be made out of a message that is refused, so that people can find it.

use super::{
    Event, EventType,
    data::find,
    envelope::{EnvelopeFields, Form, value_of},
    json::{Entries, Json},
    published, searchable,
};
use crate::base::ids::{CompanyId, EventId};

/// The names of an event. Each is absent if it cannot be read.
#[derive(Default)]
pub struct Identity {
    pub company_id: Option<CompanyId>,
    pub event_id: Option<EventId>,
    pub event_type: Option<EventType>,
    pub external_id: Option<String>,
}

impl Identity {
    /// Reads a message that SNS has not wrapped, from wherever its form has each name.
    pub(super) fn of_message(message: &Entries, fields: &EnvelopeFields) -> Self {
        let form = Form::of(message);
        let (type_name, data) = match form {
            Form::EventBridge => (
                value_of(message, "detail-type"),
                value_of(message, "detail"),
            ),
            Form::CloudEvent => (value_of(message, "type"), value_of(message, "data")),
            Form::Own | Form::Sns => (find(message, "type"), find(message, "data")),
        };
        let data = match data {
            Some(Json::Object(data)) => Some(data),
            _ => None,
        };
        let outer_id = find(message, "id").and_then(|id| published::id(id).ok());

        if let (Form::EventBridge, Some(detail)) = (form, data)
            && matches!(Form::of(detail), Form::CloudEvent)
        {
            let mut inner = Self::of_message(detail, fields);
            inner.event_id = inner.event_id.or(outer_id);
            return inner;
        }

        // Only an envelope has its company and its id in the data.
        let enveloped = data.filter(|_| matches!(form, Form::EventBridge | Form::CloudEvent));
        let company_id = find(message, "companyId")
            .and_then(|value| published::id(value).ok())
            .or_else(|| Some(fields.company_in(enveloped?).ok()?.0));
        let own_id = enveloped.and_then(|data| fields.id_in(data).ok()?);

        let external_id = find(message, "externalId").or_else(|| find(data?, "ExternalId"));
        let type_name = type_name.and_then(Json::as_id).map(|name| match form {
            Form::EventBridge => name.trim().replace(' ', "_"),
            _ => name,
        });
        Self {
            company_id,
            event_id: own_id.or(outer_id),
            event_type: type_name.and_then(|name| name.parse().ok()),
            external_id: external_id
                .and_then(Json::as_id)
                .and_then(|id| searchable(&id)),
        }
    }
}

impl From<&Event> for Identity {
    fn from(event: &Event) -> Self {
        Self {
            company_id: Some(event.company_id.clone()),
            event_id: Some(event.event_id.clone()),
            event_type: Some(event.event_type.clone()),
            external_id: event.external_id.clone(),
        }
    }
}
