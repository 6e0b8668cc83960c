//! Deliver's decisions: whether a message is for now, whether to send, and what an attempt does to the streak.

use std::time::Duration;

use super::{
    Delivery, DeliveryStatus,
    attempt::{Attempt, Trigger},
    work::{ResendId, Task, Work},
};
use crate::{
    base::time::Time,
    rules::webhook::{
        Webhook,
        health::{StreakChange, SuspensionRule},
        outcome::AttemptOutcome,
    },
};

/// A person is waiting for a resend, and most leases end long before their time.
const RESEND_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Send,
    PassOver(NotSent),
}

/// Why a task sends nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NotSent {
    /// The webhook is deleted, the event is erased, or a bulk resend finds it delivered.
    Unwanted,
    /// The webhook is paused or suspended.
    Stopped,
    ShadowRun,
    /// The webhook's scheme is not set up, which the operator must hear.
    CannotSign,
    /// The webhook's line is so long that the delivery might expire in it, unseen.
    WaitedTooLong,
}

impl Work {
    /// The same work on the retries queue, if a failing webhook would otherwise hold a first-attempt worker.
    pub fn diverted(&self, webhook: &Webhook) -> Option<Self> {
        let is_failing = webhook.is_active() && webhook.health.streak_since.is_some();
        (is_failing && !self.on_retries_queue).then(|| Self {
            on_retries_queue: true,
            ..self.clone()
        })
    }

    /// What to queue when someone else has the delivery, or has done this task already.
    pub fn after_lost_claim(&self, delivery: &Delivery, now: Time) -> Option<Self> {
        // The run that did this step may have died before it queued the next.
        if delivery.has_done(&self.task) {
            return self.sequel(delivery);
        }
        // The lease's owner may be dead, and this may be the only copy of the message.
        let due_at = match self.task {
            Task::Step(_) => delivery.claimed_until,
            Task::Resend(_) => delivery.claimed_until.min(Some(now + RESEND_PATIENCE)),
        };
        Some(Self {
            due_at,
            on_retries_queue: true,
            ..self.clone()
        })
    }

    /// What to queue once this task is done. A resend leaves the schedule's own message alone.
    pub fn sequel(&self, delivery: &Delivery) -> Option<Self> {
        delivery
            .next_work()
            .filter(|_| matches!(self.task, Task::Step(_)))
    }
}

impl Delivery {
    /// Whether its company should still get it, and will not unless it is resent.
    pub fn is_missed(&self, webhook: &Webhook) -> bool {
        let has_ended_unsent = matches!(
            self.status,
            DeliveryStatus::Abandoned | DeliveryStatus::Held
        );
        let is_dismissed = webhook
            .dismissed_at
            .is_some_and(|at| self.missed_at() <= at);
        has_ended_unsent && !is_dismissed && !self.test && !self.shadow && !webhook.is_deleted()
    }

    /// `webhook` is absent once it is erased, and so is the event's body.
    pub fn verdict(
        &self,
        task: &Task,
        webhook: Option<&Webhook>,
        has_body: bool,
        can_sign: bool,
        now: Time,
    ) -> Verdict {
        // A bulk resend is for what was missed, and this has got through since the job found it.
        if self.status == DeliveryStatus::Delivered
            && matches!(task, Task::Resend(ResendId::Job(_)))
        {
            return Verdict::PassOver(NotSent::Unwanted);
        }
        let Some(webhook) = webhook.filter(|webhook| has_body && !webhook.is_deleted()) else {
            return Verdict::PassOver(NotSent::Unwanted);
        };
        let trigger = self.trigger(task);
        if !webhook.is_active() && trigger != Trigger::Test {
            return Verdict::PassOver(if webhook.settings.shadow {
                NotSent::ShadowRun
            } else {
                NotSent::Stopped
            });
        }
        if trigger == Trigger::Schedule && webhook.is_gated() && self.has_waited_too_long(now) {
            return Verdict::PassOver(NotSent::WaitedTooLong);
        }
        if can_sign {
            Verdict::Send
        } else {
            Verdict::PassOver(NotSent::CannotSign)
        }
    }

    /// Whether its attempt has waited for half of the time that the delivery had left when the attempt fell due.
    /// For a first attempt, that is half of the retention.
    fn has_waited_too_long(&self, now: Time) -> bool {
        self.next_attempt_at
            .is_some_and(|due_at| now.since(due_at) >= self.expires_at.time().since(due_at) / 2)
    }

    /// `self` already has the attempt, and `webhook` is as the attempt found it.
    pub fn streak_change(
        &self,
        attempt: &Attempt,
        webhook: &Webhook,
        rule: &SuspensionRule,
    ) -> Option<StreakChange> {
        let is_open = webhook.health.streak_since.is_some();
        if !webhook.is_active() {
            return None;
        }
        if attempt.outcome.is_success() {
            return is_open.then_some(StreakChange::Clear);
        }
        let abandoned = self.status == DeliveryStatus::Abandoned;
        let suspends = rule.on_gone && attempt.outcome == AttemptOutcome::StatusCode(410);
        let failure = StreakChange::Fail {
            at: attempt.started_at,
            failure: attempt.outcome,
            abandoned,
            suspends,
        };
        (attempt.trigger == Trigger::Schedule && (abandoned || suspends || !is_open))
            .then_some(failure)
    }
}
