//! An event as it is kept: with its time, and the webhooks that it went to.

use serde::{Deserialize, Serialize};

use super::{Event, EventType, OrderingKey};
use crate::base::{
    ids::{CompanyId, DeliveryId, EventId, WebhookId},
    time::{Expiry, Time},
};

/// An event whose time, body and first webhooks are fixed.
///
/// One that has gone to no webhook is *unmatched*. It does not hold its id: another event with that
/// id replaces it, unless it has a request key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AcceptedEvent {
    #[serde(flatten)]
    pub event: Event,
    pub accepted_at: Time,
    /// The webhooks that got a delivery when it came.
    pub webhook_ids: Vec<WebhookId>,
    /// Those that a back-fill gave one later.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backfilled_ids: Vec<WebhookId>,
    /// Those that listened to its type, but whose filters said no.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filtered_ids: Vec<WebhookId>,
    /// Those whose filters used up their steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub too_costly_ids: Vec<WebhookId>,
    /// Those that listened to its type, but only on other channels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_channel_ids: Vec<WebhookId>,
    pub expires_at: Expiry,
    /// A tombstone, which keeps a copy that is still on its way from being accepted anew.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

/// A kept event, read without its body.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EventSummary {
    pub company_id: CompanyId,
    pub event_id: EventId,
    pub event_type: EventType,
    pub external_id: Option<String>,
    pub ordering_key: Option<OrderingKey>,
    pub fingerprint: String,
    pub once_key: Option<String>,
    pub request_key: Option<String>,
    pub accepted_at: Time,
    pub expires_at: Expiry,
    #[serde(default)]
    pub unmatched: bool,
    #[serde(default)]
    pub erased: bool,
}

impl AcceptedEvent {
    /// Every webhook that has a delivery of it, or is about to get one.
    pub fn recipients(&self) -> impl Iterator<Item = &WebhookId> {
        self.webhook_ids.iter().chain(&self.backfilled_ids)
    }

    pub fn delivery_ids(&self) -> impl Iterator<Item = DeliveryId> {
        self.recipients()
            .map(|webhook| DeliveryId::derive(self.accepted_at, &self.event.event_id, webhook))
    }

    pub fn is_unmatched(&self) -> bool {
        !self.erased && self.recipients().next().is_none()
    }

    pub fn summary(&self) -> EventSummary {
        let event = &self.event;
        EventSummary {
            company_id: event.company_id.clone(),
            event_id: event.event_id.clone(),
            event_type: event.event_type.clone(),
            external_id: event.external_id.clone(),
            ordering_key: event.ordering_key.clone(),
            fingerprint: event.fingerprint.clone(),
            once_key: event.once_key.clone(),
            request_key: event.request_key.clone(),
            accepted_at: self.accepted_at,
            expires_at: self.expires_at,
            unmatched: self.is_unmatched(),
            erased: self.erased,
        }
    }
}
