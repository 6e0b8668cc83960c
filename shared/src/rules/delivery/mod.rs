//! One event for one webhook, and how attempts move it along.

pub mod attempt;
pub mod log_filter;
pub mod request;
pub mod retry;
pub mod stats;
pub mod verdict;
pub mod work;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::{
    attempt::{Attempt, Trigger},
    verdict::NotSent,
    work::{ResendId, Task, Work},
};
use super::event::{AcceptedEvent, EventType};
use crate::base::{
    ids::{CompanyId, DeliveryId, EventId, WebhookId},
    time::{Expiry, Time},
};

/// With the longest URL and reply, this many still fit one DynamoDB item.
const KEPT_ATTEMPTS: usize = 50;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum DeliveryStatus {
    Pending,
    Retrying,
    Delivered,
    Abandoned,
    Held,
    Cancelled,
}

impl DeliveryStatus {
    /// The statuses that the failures index holds.
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Retrying | Self::Abandoned | Self::Held)
    }
}

/// Why a delivery was abandoned, when it was not by a failed attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AbandonReason {
    WaitedTooLong,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub company_id: CompanyId,
    pub delivery_id: DeliveryId,
    pub event_id: EventId,
    pub event_type: EventType,
    pub external_id: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    /// Held during a shadow run, and never attempted. Only the operator sees it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shadow: bool,
    pub status: DeliveryStatus,
    pub reason: Option<AbandonReason>,
    pub created_at: Time,
    /// The step of the schedule that comes next, from 0. Absent once the schedule has ended.
    pub next_step: Option<u32>,
    pub next_attempt_at: Option<Time>,
    pub attempts: Vec<Attempt>,
    /// The latest resends that were dealt with, so that a repeated message sends nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resend_ids: Vec<ResendId>,
    /// The number of the attempt that abandoned it.
    pub abandoned_in: Option<u32>,
    /// When it was first abandoned or held.
    pub missed_at: Option<Time>,
    pub claimed_until: Option<Time>,
    pub expires_at: Expiry,
}

impl Delivery {
    pub fn new(accepted: &AcceptedEvent, webhook: &WebhookId) -> Self {
        let event = &accepted.event;
        Self {
            company_id: event.company_id.clone(),
            delivery_id: DeliveryId::derive(accepted.accepted_at, &event.event_id, webhook),
            event_id: event.event_id.clone(),
            event_type: event.event_type.clone(),
            external_id: event.external_id.clone(),
            test: false,
            shadow: false,
            status: DeliveryStatus::Pending,
            reason: None,
            created_at: accepted.accepted_at,
            next_step: Some(0),
            next_attempt_at: Some(accepted.accepted_at),
            attempts: Vec::new(),
            resend_ids: Vec::new(),
            abandoned_in: None,
            missed_at: None,
            claimed_until: None,
            expires_at: accepted.expires_at,
        }
    }

    /// The message for the next step of the schedule, if there is one.
    pub fn next_work(&self) -> Option<Work> {
        let step = self.next_step?;
        let mut work = Work::new(self, Task::Step(step));
        // A first attempt has no due time, so a difference between two machines' clocks cannot delay it.
        work.due_at = self.next_attempt_at.filter(|_| step > 0);
        work.on_retries_queue = step > 0 || self.test;
        Some(work)
    }

    pub fn has_done(&self, task: &Task) -> bool {
        match task {
            Task::Step(step) => self.next_step != Some(*step),
            Task::Resend(id) => self.resend_ids.contains(id),
        }
    }

    pub fn trigger(&self, task: &Task) -> Trigger {
        match task {
            Task::Resend(_) => Trigger::Resend,
            Task::Step(_) if self.test => Trigger::Test,
            Task::Step(_) => Trigger::Schedule,
        }
    }

    pub fn next_attempt_number(&self) -> u32 {
        self.attempts.last().map_or(1, |attempt| attempt.number + 1)
    }

    /// `wait` is the one before the next step, if there is one.
    pub fn record(&mut self, task: &Task, attempt: Attempt, wait: Option<Duration>) {
        let was = self.status;
        // A retry that would come after the delivery has expired would never be made, and nobody would know.
        let wait = wait.filter(|wait| !self.expires_at.has_passed(attempt.ended_at() + *wait));
        if self.shadow {
            self.shadow = false;
            self.missed_at = None;
        }
        match task {
            _ if attempt.outcome.is_success() => self.end(DeliveryStatus::Delivered),
            Task::Step(step) => match wait.filter(|_| !self.test) {
                Some(wait) => {
                    self.status = DeliveryStatus::Retrying;
                    self.next_step = Some(step + 1);
                    self.next_attempt_at = Some(attempt.ended_at() + wait);
                }
                None => self.end(DeliveryStatus::Abandoned),
            },
            Task::Resend(_) if self.status == DeliveryStatus::Held => {
                self.end(DeliveryStatus::Abandoned)
            }
            Task::Resend(_) => {}
        }
        if self.status == DeliveryStatus::Abandoned && was != DeliveryStatus::Abandoned {
            self.abandoned_in = Some(attempt.number);
            self.missed_at.get_or_insert(attempt.ended_at());
        }
        if let Task::Resend(id) = task {
            push_latest(&mut self.resend_ids, id.clone());
        }
        push_latest(&mut self.attempts, attempt);
    }

    /// Settles a task without sending. A step ends the schedule; a resend changes nothing.
    pub fn pass_over(&mut self, task: &Task, why: NotSent, now: Time) {
        if let Task::Resend(id) = task {
            return self.skip_resend(id);
        }
        match why {
            NotSent::Unwanted => self.end(DeliveryStatus::Cancelled),
            NotSent::Stopped | NotSent::CannotSign => self.end(DeliveryStatus::Held),
            NotSent::ShadowRun => {
                self.end(DeliveryStatus::Held);
                self.shadow = true;
            }
            NotSent::WaitedTooLong => {
                self.end(DeliveryStatus::Abandoned);
                self.reason = Some(AbandonReason::WaitedTooLong);
            }
        }
        self.missed_at = (why != NotSent::Unwanted).then_some(now);
    }

    /// Marks a resend as dealt with, so that its message or its ticket sends nothing.
    pub fn skip_resend(&mut self, id: &ResendId) {
        push_latest(&mut self.resend_ids, id.clone());
    }

    /// For one that is abandoned or held. Format 1 did not note it, so the last thing known of the delivery stands in.
    pub(crate) fn missed_at(&self) -> Time {
        self.missed_at
            .or(self.attempts.last().map(Attempt::ended_at))
            .unwrap_or(self.created_at)
    }

    /// Shows at once what deliver will record when the next attempt falls due.
    pub(crate) fn cancel_if_unfinished(&mut self) {
        if self.next_step.is_some() {
            self.end(DeliveryStatus::Cancelled);
        }
    }

    fn end(&mut self, status: DeliveryStatus) {
        self.status = status;
        self.next_step = None;
        self.next_attempt_at = None;
    }
}

fn push_latest<T>(list: &mut Vec<T>, item: T) {
    list.push(item);
    list.drain(..list.len().saturating_sub(KEPT_ATTEMPTS));
}
