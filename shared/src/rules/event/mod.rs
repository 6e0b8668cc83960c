//! From a published message to the one body that every attempt sends.

mod accepted;
mod body;
pub mod built_in;
pub mod catalogue;
mod channels;
mod data;
pub mod envelope;
mod event_type;
mod fields;
pub mod filter;
pub mod identity;
pub mod intake;
mod json;
pub mod logged;
mod ordering_key;
pub(crate) mod packing;
mod published;
pub mod samples;
pub mod schema;
pub mod trace;
pub mod type_pattern;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::{
    accepted::{AcceptedEvent, EventSummary},
    body::BodyForm,
    channels::Channels,
    event_type::{BadType, EventType},
    ordering_key::OrderingKey,
};
use crate::base::{
    ids::{CompanyId, EventId, WebhookId},
    text::digest,
    time::{Expiry, Time},
};

/// The largest event, which is also the largest message that SQS takes.
pub const MAX_EVENT_BYTES: usize = 1 << 20;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordering_key: Option<OrderingKey>,
    #[serde(default, skip_serializing_if = "Channels::is_empty")]
    pub channels: Channels,
    /// A digest of the `idempotencyKey` that it was published with, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_key: Option<String>,
    /// Events that share this key are delivered once, whatever their ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once_key: Option<String>,
    /// A digest of a CloudEvent's source. The same id from another source is another event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Where its data starts in the body. Events of formats 1 and 2 lack this, and so do tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    data_start: Option<usize>,
}

impl Event {
    /// The data as the receiver gets it.
    pub fn data(&self) -> &str {
        let start = self
            .data_start
            .unwrap_or_else(|| body::find_data_start(&self.body));
        body::data_from(&self.body, start)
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
            backfilled_ids: Vec::new(),
            filtered_ids: Vec::new(),
            too_costly_ids: Vec::new(),
            other_channel_ids: Vec::new(),
            expires_at: Expiry::at(now + retention),
            erased: false,
        }
    }
}

/// An external id as it is stored and searched for, without outer spaces. Each delivery repeats it
/// and should stay under 1 KB, so a long one is kept as a digest. An empty one is none.
pub(crate) fn searchable(external_id: &str) -> Option<String> {
    let external_id = external_id.trim();
    match external_id.len() {
        0 => None,
        1..=128 => Some(external_id.to_owned()),
        _ => Some(digest(external_id, 32)),
    }
}
