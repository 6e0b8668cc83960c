//! One event for one webhook, and how attempts move it along.

pub mod attempt;
pub mod chain;
pub mod log_filter;
pub mod order;
pub mod request;
pub mod retry;
pub mod stats;
pub mod verdict;
pub mod work;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::{
    attempt::{Attempt, Trigger},
    order::Order,
    verdict::NotSent,
    work::{ResendId, Task, Work},
};
use super::event::{EventSummary, EventType};
use crate::{
    base::{
        ids::{CompanyId, DeliveryId, EventId, JobId, WebhookId},
        time::{Expiry, Time},
    },
    rules::event::OrderingKey,
};

/// How many attempts and resend ids a delivery keeps. With the longest URL and reply, this many
/// still fit one DynamoDB item.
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
    Superseded,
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

/// One event for one webhook, as it is stored.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub company_id: CompanyId,
    pub delivery_id: DeliveryId,
    pub event_id: EventId,
    pub event_type: EventType,
    pub external_id: Option<String>,
    pub ordering_key: Option<OrderingKey>,
    /// Only for an event with a key, to a webhook that was ordered when the event came.
    pub order: Option<Order>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    /// Held during a shadow run, and never attempted. Only the operator sees it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shadow: bool,
    /// The back-fill that made it, if it was not made when its event came.
    pub backfill_id: Option<JobId>,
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
    /// When the lease of the worker that has claimed it ends.
    pub claimed_until: Option<Time>,
    pub expires_at: Expiry,
}

impl Delivery {
    /// A pending delivery whose first attempt is due at once.
    pub fn new(event: &EventSummary, webhook: &WebhookId) -> Self {
        Self {
            company_id: event.company_id.clone(),
            delivery_id: DeliveryId::derive(event.accepted_at, &event.event_id, webhook),
            event_id: event.event_id.clone(),
            event_type: event.event_type.clone(),
            external_id: event.external_id.clone(),
            ordering_key: event.ordering_key.clone(),
            order: None,
            test: false,
            shadow: false,
            backfill_id: None,
            status: DeliveryStatus::Pending,
            reason: None,
            created_at: event.accepted_at,
            next_step: Some(0),
            next_attempt_at: Some(event.accepted_at),
            attempts: Vec::new(),
            resend_ids: Vec::new(),
            abandoned_in: None,
            missed_at: None,
            claimed_until: None,
            expires_at: event.expires_at,
        }
    }

    /// The work of its first step, whether or not that has been done. It stands for the delivery
    /// in its key's chain.
    pub fn first_step(&self) -> Work {
        Work::new(self, Task::Step(0))
    }

    /// The message for the next step of the schedule, if there is one.
    pub fn next_work(&self) -> Option<Work> {
        let step = self.next_step?;
        let mut work = Work::new(self, Task::Step(step));
        // A new event's first attempt has no due time, so a difference between two machines' clocks
        // cannot delay it.
        let is_of_a_new_event = step == 0 && self.backfill_id.is_none();
        if !is_of_a_new_event {
            work.due_at = self.next_attempt_at;
        }
        if step == 0 {
            work.backfill_id.clone_from(&self.backfill_id);
        }
        work.on_retries_queue = !is_of_a_new_event || self.test;
        Some(work)
    }

    /// Whether the task has been dealt with, so that a repeat of its message must send nothing.
    pub fn has_done(&self, task: &Task) -> bool {
        match task {
            Task::Step(step) => self.next_step != Some(*step),
            Task::Resend(id) => self.resend_ids.contains(id),
        }
    }

    /// What the log gives as the cause of this task's attempt.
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

    /// Adds an attempt, and moves the status and the schedule on. `wait` is the one before the next
    /// step, if there is one.
    pub fn record(&mut self, task: &Task, attempt: Attempt, wait: Option<Duration>) {
        let was = self.status;
        // Once it has been attempted, it is no longer a shadow run's.
        if self.shadow {
            self.shadow = false;
            self.missed_at = None;
        }

        if attempt.outcome.is_success() {
            self.end(DeliveryStatus::Delivered);
        } else if let Task::Step(step) = task {
            let retry_at = wait.map(|wait| attempt.ended_at() + wait);
            self.retry_or_abandon(*step, retry_at);
        } else if self.status == DeliveryStatus::Held && !self.keeps_place() {
            // A failed resend changes no other status.
            self.end(DeliveryStatus::Abandoned);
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

    /// Schedules the step after a failed one, or abandons the delivery. A test is never retried.
    fn retry_or_abandon(&mut self, failed_step: u32, retry_at: Option<Time>) {
        match retry_at {
            // A retry after the delivery has expired would never be made, and nobody would know.
            Some(at) if !self.test && !self.expires_at.has_passed(at) => {
                self.status = DeliveryStatus::Retrying;
                self.next_step = Some(failed_step + 1);
                self.next_attempt_at = Some(at);
            }
            _ => self.end(DeliveryStatus::Abandoned),
        }
    }

    /// Settles a task without sending. A step ends the schedule. A resend changes nothing, unless
    /// the delivery is superseded.
    pub fn pass_over(&mut self, task: &Task, why: NotSent, now: Time) {
        if let Task::Resend(id) = task {
            self.skip_resend(id);
            if why != NotSent::Superseded {
                return;
            }
        }
        match why {
            NotSent::Unwanted => self.end(DeliveryStatus::Cancelled),
            NotSent::Superseded => self.end(DeliveryStatus::Superseded),
            NotSent::Stopped => {
                self.end(DeliveryStatus::Held);
                if let Some(order) = &mut self.order {
                    order.keeps_place = true;
                }
            }
            NotSent::CannotSign => self.end(DeliveryStatus::Held),
            NotSent::ShadowRun => {
                self.end(DeliveryStatus::Held);
                self.shadow = true;
            }
            NotSent::WaitedTooLong => {
                self.end(DeliveryStatus::Abandoned);
                self.reason = Some(AbandonReason::WaitedTooLong);
            }
        }
        self.missed_at = match why {
            NotSent::Unwanted | NotSent::Superseded => None,
            _ => Some(now),
        };
    }

    /// Marks a resend as dealt with, so that its message or its ticket sends nothing.
    pub fn skip_resend(&mut self, id: &ResendId) {
        push_latest(&mut self.resend_ids, id.clone());
    }

    /// When it was abandoned or held. Format 1 did not note that, so the last thing known of the
    /// delivery stands in.
    pub(crate) fn missed_at(&self) -> Time {
        self.missed_at
            .or(self.attempts.last().map(Attempt::ended_at))
            .unwrap_or(self.created_at)
    }

    /// Cancels it if its schedule has not ended. This shows at once what deliver will record when
    /// the next attempt falls due.
    pub(crate) fn cancel_if_unfinished(&mut self) {
        if self.next_step.is_some() {
            self.end(DeliveryStatus::Cancelled);
        }
    }

    /// Ends the schedule with this status.
    fn end(&mut self, status: DeliveryStatus) {
        self.status = status;
        self.next_step = None;
        self.next_attempt_at = None;
    }
}

/// Appends an item, and drops the oldest beyond `KEPT_ATTEMPTS`.
fn push_latest<T>(list: &mut Vec<T>, item: T) {
    list.push(item);
    list.drain(..list.len().saturating_sub(KEPT_ATTEMPTS));
}

#[cfg(test)]
impl Delivery {
    /// A pending delivery that was accepted at 0 and expires at 100,000 ms, for unit tests.
    fn example() -> Self {
        let event = serde_json::json!({
            "companyId": "acme",
            "eventId": "evt_1",
            "eventType": "invoice.paid",
            "body": "{}",
            "fingerprint": "",
        });
        let event: super::event::Event = serde_json::from_value(event).unwrap();
        let accepted = event.accept(Vec::new(), Time::from_millis(0), Duration::from_secs(100));
        Self::new(&accepted.summary(), &"wh_1".parse().unwrap())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: Task = Task::Step(0);
    const WAIT: Option<Duration> = Some(Duration::from_secs(30));

    fn resend() -> Task {
        Task::Resend(ResendId::Single("resend_1".to_owned()))
    }

    #[test]
    fn a_success_ends_the_schedule() {
        let mut delivery = Delivery::example();

        delivery.record(&FIRST, Attempt::answered(204), WAIT);

        assert_eq!(delivery.status, DeliveryStatus::Delivered);
        assert!(delivery.has_done(&FIRST));
        assert!(delivery.next_work().is_none());
    }

    #[test]
    fn a_failure_schedules_the_next_step_from_the_end_of_the_attempt() {
        let mut delivery = Delivery::example();

        delivery.record(&FIRST, Attempt::answered(500), WAIT);

        let work = delivery.next_work().unwrap();
        assert_eq!(delivery.status, DeliveryStatus::Retrying);
        assert_eq!(work.task, Task::Step(1));
        assert_eq!(work.due_at, Some(Time::from_millis(32_000)));
        assert!(work.on_retries_queue);
    }

    #[test]
    fn a_failure_of_the_last_step_abandons() {
        let mut delivery = Delivery::example();

        delivery.record(&FIRST, Attempt::answered(500), None);

        assert_eq!(delivery.status, DeliveryStatus::Abandoned);
        assert_eq!(delivery.abandoned_in, Some(1));
        assert_eq!(delivery.missed_at, Some(Time::from_millis(2000)));
    }

    #[test]
    fn a_retry_that_would_come_after_the_expiry_abandons() {
        let status_after = |seconds| {
            let mut delivery = Delivery::example();
            let wait = Some(Duration::from_secs(seconds));
            delivery.record(&FIRST, Attempt::answered(500), wait);
            delivery.status
        };

        assert_eq!(status_after(97), DeliveryStatus::Retrying);
        assert_eq!(status_after(98), DeliveryStatus::Abandoned);
    }

    #[test]
    fn a_test_is_not_retried() {
        let mut delivery = Delivery::example();
        delivery.test = true;

        delivery.record(&FIRST, Attempt::answered(500), WAIT);

        assert_eq!(delivery.status, DeliveryStatus::Abandoned);
    }

    #[test]
    fn a_failed_resend_leaves_the_schedule_alone() {
        let mut delivery = Delivery::example();

        delivery.record(&resend(), Attempt::answered(500), None);

        assert_eq!(delivery.status, DeliveryStatus::Pending);
        assert_eq!(delivery.next_step, Some(0));
        assert!(delivery.has_done(&resend()));
    }

    #[test]
    fn a_failed_resend_abandons_a_held_delivery_and_keeps_when_it_was_missed() {
        let mut delivery = Delivery::example();
        delivery.pass_over(&FIRST, NotSent::Stopped, Time::from_millis(5));

        delivery.record(&resend(), Attempt::answered(500), None);

        assert_eq!(delivery.status, DeliveryStatus::Abandoned);
        assert_eq!(delivery.missed_at, Some(Time::from_millis(5)));
    }

    #[test]
    fn a_delivery_of_a_shadow_run_is_missed_only_from_its_first_attempt() {
        let mut delivery = Delivery::example();
        delivery.pass_over(&FIRST, NotSent::ShadowRun, Time::from_millis(5));

        delivery.record(&resend(), Attempt::answered(500), None);

        assert!(!delivery.shadow);
        assert_eq!(delivery.missed_at, Some(Time::from_millis(2000)));
    }

    #[test]
    fn only_the_latest_50_attempts_are_kept() {
        let mut delivery = Delivery::example();

        for number in 1..=52 {
            let attempt = Attempt {
                number,
                ..Attempt::answered(500)
            };
            delivery.record(&resend(), attempt, None);
        }

        assert_eq!(delivery.attempts.len(), 50);
        assert_eq!(delivery.attempts[0].number, 3);
        assert_eq!(delivery.next_attempt_number(), 53);
    }
}
