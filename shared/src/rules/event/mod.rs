//! From a published message to the one body that every attempt sends.

mod body;
pub mod catalogue;
mod data;
mod event_type;
mod fields;
mod json;
mod published;
pub mod samples;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{json::Json, published::Published};
use crate::{
    base::{
        ids::{CompanyId, DeliveryId, EventId, WebhookId, unique},
        refusal::Refusal,
        text::digest,
        time::{Expiry, Time},
    },
    invalid,
};

pub use self::event_type::EventType;

/// With what Pombo adds, the body must fit a DynamoDB item of 400 KB.
pub const MAX_EVENT_BYTES: usize = 256 * 1024;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub company_id: CompanyId,
    pub event_id: EventId,
    pub event_type: EventType,
    pub body: String,
    /// Tells a duplicate from another event with the same id.
    pub fingerprint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    /// Events that share this key are delivered once, whatever their ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once_key: Option<String>,
}

/// An event whose time, body and webhooks are fixed for good.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AcceptedEvent {
    #[serde(flatten)]
    pub event: Event,
    pub accepted_at: Time,
    pub webhook_ids: Vec<WebhookId>,
    pub expires_at: Expiry,
    /// A tombstone, which keeps a copy that is still on its way from being accepted anew.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

impl Event {
    /// `message_id` and `sent_at` stand in for an absent `id` and `createdAt`.
    pub fn parse(text: &str, message_id: &str, sent_at: Time) -> Result<Self, Refusal> {
        if text.len() > MAX_EVENT_BYTES {
            return Err(invalid!("the event has {} bytes, and the limit is {MAX_EVENT_BYTES} (256 KiB)", text.len()));
        }
        let published = Published::parse(text.trim_start_matches('\u{feff}'))?;
        let event_id = published.id.clone().map_or_else(|| message_id.parse(), Ok)?;
        let created_at = published.created_at.unwrap_or(sent_at.timestamp());
        Ok(Self {
            company_id: published.company_id.clone(),
            event_type: published.event_type.clone(),
            fingerprint: published.fingerprint(),
            external_id: data::find(&published.data, "ExternalId").and_then(Json::as_id).map(searchable),
            once_key: once_key(&published)?,
            body: body::build(published, &event_id, created_at)?,
            event_id,
        })
    }

    /// A sample, as a test sends it. It must not use up the once-only marker of a real operation.
    pub(crate) fn test(sample: &Value, now: Time) -> Result<Self, Refusal> {
        let event = Self::parse(&sample.to_string(), &unique("test"), now)?;
        Ok(Self { once_key: None, body: body::marked_as_test(&event.body, &event.event_type)?, ..event })
    }

    pub fn accept(self, webhook_ids: Vec<WebhookId>, now: Time, retention: Duration) -> AcceptedEvent {
        AcceptedEvent {
            event: self,
            accepted_at: now,
            webhook_ids,
            expires_at: Expiry::at(now + retention),
            erased: false,
        }
    }
}

impl AcceptedEvent {
    pub fn delivery_ids(&self) -> impl Iterator<Item = DeliveryId> {
        self.webhook_ids.iter().map(|webhook| DeliveryId::derive(self.accepted_at, &self.event.event_id, webhook))
    }
}

/// Each delivery repeats the external id and should stay under 1 KB, so a long one is kept as a digest.
pub(crate) fn searchable(external_id: String) -> String {
    if external_id.len() <= 128 { external_id } else { digest(&external_id, 32) }
}

fn once_key(event: &Published) -> Result<Option<String>, Refusal> {
    if event.event_type.name() != "AllAttachmentsFilled" {
        return Ok(None);
    }
    let operation = event
        .operation_id
        .as_id()
        .ok_or_else(|| invalid!("is required for AllAttachmentsFilled").about("operationId"))?;
    let participant = data::find(&event.data, "Id").map(|id| id.as_id().unwrap_or_else(|| id.canonical().to_string()));
    Ok(Some(digest(&serde_json::json!([operation, participant]).to_string(), 16)))
}
