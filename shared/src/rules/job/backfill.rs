//! A back-fill's arguments and progress.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::queued::Awaited;
use crate::{
    base::{
        ids::{CompanyId, DeliveryId, EventId, WebhookId},
        time::Time,
    },
    rules::delivery::log_filter::LogFilter,
};

/// How long after a back-fill's start its second pass begins. By then every ingest that had read
/// the webhook's earlier types and filter has ended.
const SECOND_PASS_AFTER: Duration = Duration::from_secs(45);
/// How long before the start an event may have been accepted, and yet have reached the log only
/// after the first pass. It covers the longest wait of a message whose ingest has failed.
const SECOND_PASS_LOOKS_BACK: Duration = Duration::from_mins(16);

/// A back-fill. Each event is first *found*, and saved with the job. Only a later round makes its
/// delivery, so a round that is cut short leaves none that the job does not know of.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backfill {
    pub company_id: CompanyId,
    pub webhook_id: WebhookId,
    /// The period and the type that were asked for.
    pub filter: LogFilter,
    pub per_second: u32,
    pub started_at: Time,
    pub pass: Pass,
    /// The place in the log after which the present pass goes on.
    pub after: Option<DeliveryId>,
    /// The events whose deliveries the next round makes, oldest first.
    pub found: Vec<FoundEvent>,
    /// How many deliveries have been given a slot.
    pub slots_given: u64,
    /// The earliest time for the next first attempt, which keeps the pace.
    pub next_slot: Time,
    pub awaited: Vec<Awaited>,
}

/// How far the search of the log has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Pass {
    /// Over the period, up to the job's start.
    First,
    /// Over the minutes around the start, for the events that were still on their way.
    Second,
    Finished,
}

/// An event as the search saw it. An unmatched one may be replaced before its delivery is made.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FoundEvent {
    pub event_id: EventId,
    pub accepted_at: Time,
    pub fingerprint: String,
}

impl Backfill {
    pub(crate) fn new(
        company_id: CompanyId,
        webhook_id: WebhookId,
        filter: LogFilter,
        per_second: u32,
        now: Time,
    ) -> Self {
        Self {
            company_id,
            webhook_id,
            filter,
            per_second,
            started_at: now,
            pass: Pass::First,
            after: None,
            found: Vec::new(),
            slots_given: 0,
            next_slot: now,
            awaited: Vec::new(),
        }
    }

    /// When the present pass may begin. `None` once the search has finished.
    pub fn pass_begins_at(&self) -> Option<Time> {
        match self.pass {
            Pass::First => Some(self.started_at),
            Pass::Second => Some(self.started_at + SECOND_PASS_AFTER),
            Pass::Finished => None,
        }
    }

    /// The search of the present pass. It ends when the pass may begin, so that live events cannot
    /// keep the job running.
    pub fn filter_of_pass(&self) -> LogFilter {
        let mut filter = self.filter.clone();
        filter.to = [filter.to, self.pass_begins_at()]
            .into_iter()
            .flatten()
            .min();
        if self.pass == Pass::Second {
            filter.from = filter.from.max(Some(self.recent_from()));
        }
        filter
    }

    /// Moves on to the next pass. A period that ended long before the start needs only one.
    pub fn end_pass(&mut self) {
        let has_recent_part = self.filter.to.is_none_or(|to| to >= self.recent_from());
        self.pass = match self.pass {
            Pass::First if has_recent_part => Pass::Second,
            _ => Pass::Finished,
        };
        self.after = None;
    }

    fn recent_from(&self) -> Time {
        self.started_at - SECOND_PASS_LOOKS_BACK
    }
}
