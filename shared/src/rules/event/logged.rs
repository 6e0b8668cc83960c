//! One line of a company's event log.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    EventSummary, EventType,
    trace::{Trace, TraceOutcome},
};
use crate::base::{ids::EventId, time::Time};

/// An event as the log lists it.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Event)]
pub struct LoggedEvent {
    pub id: EventId,
    /// Null for a refused event whose type could not be read.
    #[serde(rename = "type")]
    pub event_type: Option<EventType>,
    pub external_id: Option<String>,
    pub accepted_at: Time,
    pub outcome: EventOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EventOutcome {
    Accepted,
    Unmatched,
    Refused,
}

impl From<EventSummary> for LoggedEvent {
    fn from(event: EventSummary) -> Self {
        let outcome = if event.unmatched {
            EventOutcome::Unmatched
        } else {
            EventOutcome::Accepted
        };
        Self {
            id: event.event_id,
            event_type: Some(event.event_type),
            external_id: event.external_id,
            accepted_at: event.accepted_at,
            outcome,
        }
    }
}

impl From<Trace> for LoggedEvent {
    fn from(trace: Trace) -> Self {
        let (outcome, event_type) = match trace.fate {
            TraceOutcome::Refused { .. } => (EventOutcome::Refused, trace.event_type),
            TraceOutcome::Unmatched { event_type, .. } => {
                (EventOutcome::Unmatched, Some(event_type))
            }
        };
        Self {
            id: trace.event_id,
            event_type,
            external_id: trace.external_id,
            accepted_at: trace.at,
            outcome,
        }
    }
}
