//! From a published message to the one body that every attempt sends.

mod body;
pub mod built_in;
pub mod catalogue;
mod data;
pub mod envelope;
mod event_type;
mod fields;
pub mod filter;
pub mod intake;
mod json;
pub(crate) mod packing;
mod published;
pub mod samples;
pub mod schema;
pub mod trace;
pub mod type_pattern;

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};

pub use self::{
    body::BodyForm,
    event_type::{BadType, EventType},
};
use crate::base::{
    ids::{CompanyId, DeliveryId, EventId, WebhookId},
    text::digest,
    time::{Expiry, Time},
};

/// The largest event. With what Pombo adds, its body must fit a DynamoDB item of 400 KB.
pub const MAX_EVENT_BYTES: usize = 256 * 1024;

/// An event that has been read and checked, with the body that receivers get.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub company_id: CompanyId,
    pub event_id: EventId,
    pub event_type: EventType,
    #[serde(deserialize_with = "packing::text_or_packed")]
    pub body: String,
    /// Tells a duplicate from another event with the same id.
    pub fingerprint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    /// Events that share this key are delivered once, whatever their ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once_key: Option<String>,
    /// A digest of a CloudEvent's source. The same id from another source is another event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Where its data lies in the body. Only ingest needs that, so it is not stored.
    #[serde(skip)]
    data: Range<usize>,
}

/// An event whose time, body and webhooks are fixed for good.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AcceptedEvent {
    #[serde(flatten)]
    pub event: Event,
    pub accepted_at: Time,
    /// The webhooks that get a delivery.
    pub webhook_ids: Vec<WebhookId>,
    /// Those that listened to its type, but whose filters said no.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filtered_ids: Vec<WebhookId>,
    /// Those whose filters used up their steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub too_costly_ids: Vec<WebhookId>,
    pub expires_at: Expiry,
    /// A tombstone, which keeps a copy that is still on its way from being accepted anew.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

impl Event {
    /// The data as the receiver gets it.
    pub fn data(&self) -> &str {
        &self.body[self.data.clone()]
    }

    /// The event under an id of its own, if `first` has its id but came from another source.
    pub fn apart_from(&self, first: &Self) -> Option<Self> {
        let source = self.source.as_ref()?;
        if self.source == first.source {
            return None;
        }

        let id = self.event_id.as_str();
        let event_id = format!("{id}@{source}").parse().or_else(|_| {
            // That is too long for an id, so a digest stands for the end of the first part.
            let start = &id[..id.floor_char_boundary(100)];
            format!("{start}{}@{source}", digest(id, 6)).parse()
        });
        Some(Self {
            event_id: event_id.ok()?,
            ..self.clone()
        })
    }

    /// Fixes the event's time and its webhooks.
    pub fn accept(
        self,
        webhook_ids: Vec<WebhookId>,
        now: Time,
        retention: Duration,
    ) -> AcceptedEvent {
        AcceptedEvent {
            event: self,
            accepted_at: now,
            webhook_ids,
            filtered_ids: Vec::new(),
            too_costly_ids: Vec::new(),
            expires_at: Expiry::at(now + retention),
            erased: false,
        }
    }
}

impl AcceptedEvent {
    pub fn delivery_ids(&self) -> impl Iterator<Item = DeliveryId> {
        self.webhook_ids
            .iter()
            .map(|webhook| DeliveryId::derive(self.accepted_at, &self.event.event_id, webhook))
    }
}

/// An external id as it is stored and searched for. Each delivery repeats it and should stay under
/// 1 KB, so a long one is kept as a digest.
pub(crate) fn searchable(external_id: String) -> String {
    if external_id.len() <= 128 {
        external_id
    } else {
        digest(&external_id, 32)
    }
}
