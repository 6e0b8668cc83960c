//! Publishing an event without the queue, for a producer that wants the answer at once.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    arguments::{Argument, BadArgument},
    caller::{AnyCompany, Caller},
    command::commands,
    error::Result,
    schemas::Schemas,
    views::DeliveryView,
};
use crate::{
    base::{
        ids::{CompanyId, EventId, unique},
        refusal::{Reason, Refusal},
        text::{Quoted, digest, quoted},
        time::Time,
    },
    invalid, reasons,
    rules::event::{
        EventType,
        intake::{Arrival, with_company},
    },
    services::ingest::{BatchRouter, Incoming, Ingested, PublishOptions, Taken},
};

commands! {
    /// Publishes an event as the queue would, and replies once its deliveries are stored and
    /// queued.
    PublishEvent {
        /// In any form that the queue takes, as an object or as its text.
        event: EventText,
        /// True makes the body the data alone, and takes a type that is not registered.
        verbatim: Option<bool>,
        /// With it, the event holds its id even if no webhook wants it. That id again is a
        /// duplicate if it comes with this key, whatever its content, and otherwise a conflict.
        idempotency_key: Option<String>,
    } -> Published,
    access: Operator, scope: AnyCompany,
    example: {"event": {"id": "evt-1001", "companyId": 42, "type": "invoice.paid", "data": {}}};
}

reasons! {
    enum NotPublished {
        IdTaken { id: Quoted }: Conflict =>
            "{id} já pertence a outro evento", "{id} already belongs to another event";
    }
}

/// An event's JSON. `Payload` passes it on as text, so that its numbers and escapes stay as given.
pub struct EventText(pub String);

impl Argument for EventText {
    fn read(value: Value) -> Result<Self, Refusal> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Object(_) => Ok(Self(value.to_string())),
            _ => Err(BadArgument::NotObject.into()),
        }
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": ["object", "string"]})
    }
}

#[derive(Serialize)]
pub struct Published {
    pub event: PublishedEvent,
    /// For a duplicate, those that the earlier event made when it came.
    pub deliveries: Vec<DeliveryView>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PublishedEvent {
    pub id: EventId,
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub external_id: Option<String>,
    pub accepted_at: Time,
    pub outcome: PublishOutcome,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PublishOutcome {
    Accepted,
    Duplicate,
    Unmatched,
}

impl PublishEvent {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Published> {
        let services = caller.services;
        let text = match &caller.company {
            Some(company) => of_company(self.event.0, company, caller)?,
            None => self.event.0,
        };
        let request_key = self.idempotency_key.map(|key| digest(&key, 10));
        let incoming = Incoming {
            text: &text,
            arrival: Arrival {
                message_id: &format!("{}{:016x}", unique("evt"), fastrand::u64(..)),
                sent_at: services.now().timestamp(),
            },
            // The caller may be repeating a call that failed.
            is_retry: true,
            group: None,
            options: PublishOptions {
                is_verbatim: self.verbatim == Some(true),
                request_key: request_key.clone(),
            },
        };

        match services.ingest(&BatchRouter::default(), incoming).await? {
            Ingested::Refused(reason) => Err(reason.about("event").into()),
            Ingested::Taken(taken) => {
                services.queues.send_all(&taken.work).await?;
                if request_key.is_some() && taken.event.request_key != request_key {
                    let id = quoted(taken.event.event_id.as_str());
                    return Err(NotPublished::IdTaken { id }
                        .about("id")
                        .about("event")
                        .into());
                }
                Ok(Published::new(*taken, caller))
            }
        }
    }
}

/// Gives the event the company that the command names, and refuses one that names another.
fn of_company(
    text: String,
    company: &CompanyId,
    caller: &Caller<'_, AnyCompany>,
) -> Result<String, Refusal> {
    let identity = caller.services.settings.intake.identify(&text, "");
    match identity.company_id {
        Some(other) if other != *company => {
            Err(invalid!("is {company}, but the event is of {other}").about("companyId"))
        }
        Some(_) => Ok(text),
        None => Ok(with_company(&text, company).unwrap_or(text)),
    }
}

impl Published {
    fn new(taken: Taken, caller: &Caller<'_, AnyCompany>) -> Self {
        let event = taken.event;
        let outcome = if taken.is_duplicate {
            PublishOutcome::Duplicate
        } else if event.unmatched {
            PublishOutcome::Unmatched
        } else {
            PublishOutcome::Accepted
        };
        // With every attempt, the deliveries of a duplicate could pass Lambda's limit on a reply.
        let view = |delivery| DeliveryView::new(delivery, None, caller).with_last_attempts(1);
        Self {
            event: PublishedEvent {
                id: event.event_id,
                event_type: event.event_type,
                external_id: event.external_id,
                accepted_at: event.accepted_at,
                outcome,
            },
            deliveries: taken.deliveries.into_iter().map(view).collect(),
        }
    }
}
