//! What is noted of an event that is not kept. It has no body, and leaves the event's id free.

use serde::{Deserialize, Serialize};

use super::EventType;
use crate::base::{
    ids::{CompanyId, EventId, WebhookId},
    time::{Expiry, Time},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    pub company_id: CompanyId,
    pub event_id: EventId,
    /// Absent if it could not be read, and in format 2.
    pub event_type: Option<EventType>,
    pub external_id: Option<String>,
    pub at: Time,
    pub fate: TraceOutcome,
    pub expires_at: Expiry,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum TraceOutcome {
    Refused {
        reason: String,
    },
    Unmatched {
        event_type: EventType,
        filtered_ids: Vec<WebhookId>,
        /// The webhooks whose filters used up their steps.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        too_costly_ids: Vec<WebhookId>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        other_channel_ids: Vec<WebhookId>,
    },
}
