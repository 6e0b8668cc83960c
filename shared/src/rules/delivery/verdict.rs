//! Deliver's decisions: whether a message is for now, whether to send, and what an attempt does to
//! the streak.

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

/// The longest that a resend waits for another worker's lease before it looks again. A person is
/// waiting for it, and most leases end long before their time.
const RESEND_PATIENCE: Duration = Duration::from_secs(3);

/// Whether to send a claimed delivery.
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
    /// The webhook is paused while another system still delivers.
    ShadowRun,
    /// The webhook's scheme is not set up, which the operator must hear.
    CannotSign,
    /// The webhook's line or the key's chain is so long that it might expire there, unseen.
    WaitedTooLong,
    /// The webhook wants only the latest, and a newer one has the same key and type.
    Superseded,
}

impl Work {
    /// The same work on the retries queue, if a failing webhook would otherwise hold a
    /// first-attempt worker.
    pub fn diverted(&self, webhook: &Webhook) -> Option<Self> {
        let is_failing = webhook.is_active() && webhook.health.streak_since.is_some();
        if !is_failing || self.on_retries_queue {
            return None;
        }
        Some(Self {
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
        match self.task {
            Task::Step(_) => delivery.next_work(),
            Task::Resend(_) => None,
        }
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

    /// Whether the task is a bulk resend with nothing left to do. That is for what was missed, and
    /// this has got through, or been superseded, since the job found it.
    pub(crate) fn is_needless(&self, task: &Task) -> bool {
        let is_settled = matches!(
            self.status,
            DeliveryStatus::Delivered | DeliveryStatus::Superseded
        );
        is_settled && matches!(task, Task::Resend(ResendId::Job(_)))
    }

    /// Decides whether a task sends this delivery. `webhook` is absent once it is erased, and so is
    /// the event's body.
    pub fn verdict(
        &self,
        task: &Task,
        webhook: Option<&Webhook>,
        has_body: bool,
        can_sign: bool,
        now: Time,
    ) -> Verdict {
        if self.is_needless(task) {
            return Verdict::PassOver(NotSent::Unwanted);
        }
        let Some(webhook) = webhook else {
            return Verdict::PassOver(NotSent::Unwanted);
        };
        if webhook.is_deleted() || !has_body {
            return Verdict::PassOver(NotSent::Unwanted);
        }

        let trigger = self.trigger(task);
        if !webhook.is_active() && trigger != Trigger::Test {
            let why = if webhook.settings.shadow {
                NotSent::ShadowRun
            } else {
                NotSent::Stopped
            };
            return Verdict::PassOver(why);
        }
        // A poller takes its own work. A worker gets only what has not been fetched in time.
        if webhook.is_polled() {
            return Verdict::PassOver(NotSent::WaitedTooLong);
        }
        let may_have_waited = webhook.is_gated() || self.order.is_some();
        if trigger == Trigger::Schedule && may_have_waited && self.has_waited_too_long(now) {
            return Verdict::PassOver(NotSent::WaitedTooLong);
        }
        if can_sign {
            Verdict::Send
        } else {
            Verdict::PassOver(NotSent::CannotSign)
        }
    }

    /// Whether its attempt has waited for half of the time that the delivery had left when the
    /// attempt fell due. For a first attempt, that is half of the retention.
    fn has_waited_too_long(&self, now: Time) -> bool {
        let Some(due_at) = self.next_attempt_at else {
            return false;
        };
        let time_left = self.expires_at.time().since(due_at);
        now.since(due_at) >= time_left / 2
    }

    /// What an attempt does to its webhook's streak, or `None` if the webhook needs no write.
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
        // A failed test or resend does not count against the webhook.
        if attempt.trigger != Trigger::Schedule {
            return None;
        }

        let abandoned = self.status == DeliveryStatus::Abandoned;
        let suspends = rule.on_gone && attempt.outcome == AttemptOutcome::StatusCode(410);
        if is_open && !abandoned && !suspends {
            return None;
        }
        Some(StreakChange::Fail {
            at: attempt.started_at,
            failure: attempt.outcome,
            abandoned,
            suspends,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: Task = Task::Step(0);
    const RULE: SuspensionRule = SuspensionRule {
        after_events: 10,
        after: None,
        on_gone: true,
    };

    /// The verdict for a task whose body is there and whose scheme is set up.
    fn verdict_at(millis: i64, delivery: &Delivery, task: &Task, webhook: &Webhook) -> Verdict {
        delivery.verdict(task, Some(webhook), true, true, Time::from_millis(millis))
    }

    fn resend() -> Task {
        Task::Resend(ResendId::Single("resend_1".to_owned()))
    }

    fn failing() -> Webhook {
        let mut webhook = Webhook::example();
        webhook.health.streak_since = Some(Time::from_millis(0));
        webhook
    }

    #[test]
    fn nothing_is_sent_without_a_webhook_a_body_and_a_scheme() {
        let now = Time::from_millis(0);
        let active = Webhook::example();
        let mut deleted = Webhook::example();
        deleted.delete(now, Duration::ZERO);
        let verdict = |webhook, has_body, can_sign| {
            Delivery::example().verdict(&FIRST, webhook, has_body, can_sign, now)
        };

        let unwanted = Verdict::PassOver(NotSent::Unwanted);
        assert_eq!(verdict(Some(&active), true, true), Verdict::Send);
        assert_eq!(verdict(None, true, true), unwanted);
        assert_eq!(verdict(Some(&deleted), true, true), unwanted);
        assert_eq!(verdict(Some(&active), false, true), unwanted);
        assert_eq!(
            verdict(Some(&active), true, false),
            Verdict::PassOver(NotSent::CannotSign)
        );
    }

    #[test]
    fn a_paused_webhook_gets_only_tests() {
        let mut webhook = Webhook::example();
        webhook.pause();
        let mut test = Delivery::example();
        test.test = true;

        assert_eq!(verdict_at(0, &test, &FIRST, &webhook), Verdict::Send);
        assert_eq!(
            verdict_at(0, &Delivery::example(), &FIRST, &webhook),
            Verdict::PassOver(NotSent::Stopped)
        );
    }

    #[test]
    fn a_shadow_run_is_told_apart_from_a_pause() {
        let mut webhook = Webhook::example();
        webhook.start_shadow_run();

        let verdict = verdict_at(0, &Delivery::example(), &FIRST, &webhook);

        assert_eq!(verdict, Verdict::PassOver(NotSent::ShadowRun));
    }

    #[test]
    fn a_person_can_resend_what_was_delivered_and_a_job_cannot() {
        let webhook = Webhook::example();
        let mut delivery = Delivery::example();
        delivery.record(&FIRST, Attempt::answered(200), None);
        let by_job = Task::Resend(ResendId::Job("job_1".parse().unwrap()));

        assert_eq!(verdict_at(0, &delivery, &resend(), &webhook), Verdict::Send);
        assert_eq!(
            verdict_at(0, &delivery, &by_job, &webhook),
            Verdict::PassOver(NotSent::Unwanted)
        );
    }

    #[test]
    fn a_step_in_a_line_is_given_up_after_half_of_the_retention() {
        let mut gated = Webhook::example();
        gated.settings.limits.max_in_flight = Some(1);
        let delivery = Delivery::example();
        let verdict = |millis, task, webhook| verdict_at(millis, &delivery, &task, webhook);
        let ungated = Webhook::example();

        assert_eq!(verdict(49_999, FIRST, &gated), Verdict::Send);
        assert_eq!(
            verdict(50_000, FIRST, &gated),
            Verdict::PassOver(NotSent::WaitedTooLong)
        );
        assert_eq!(verdict(50_000, resend(), &gated), Verdict::Send);
        assert_eq!(verdict(50_000, FIRST, &ungated), Verdict::Send);
    }

    #[test]
    fn after_a_lost_claim_a_step_waits_for_the_lease_and_a_resend_for_three_seconds() {
        let mut delivery = Delivery::example();
        delivery.claimed_until = Some(Time::from_millis(60_000));
        let due_at = |task| {
            let work = Work::new(&delivery, task).after_lost_claim(&delivery, Time::from_millis(0));
            work.unwrap().due_at
        };

        assert_eq!(due_at(FIRST), Some(Time::from_millis(60_000)));
        assert_eq!(due_at(resend()), Some(Time::from_millis(3000)));
    }

    #[test]
    fn a_repeat_of_a_finished_step_queues_the_next() {
        let mut delivery = Delivery::example();
        let work = Work::new(&delivery, FIRST);
        delivery.record(&FIRST, Attempt::answered(500), Some(Duration::ZERO));

        let next = work.after_lost_claim(&delivery, Time::from_millis(0));

        assert_eq!(next.unwrap().task, Task::Step(1));
    }

    #[test]
    fn a_success_writes_to_the_webhook_only_when_a_streak_is_open() {
        let change =
            |webhook| Delivery::example().streak_change(&Attempt::answered(200), &webhook, &RULE);

        assert_eq!(change(Webhook::example()), None);
        assert_eq!(change(failing()), Some(StreakChange::Clear));
    }

    #[test]
    fn a_failure_writes_to_the_webhook_when_it_opens_the_streak_abandons_or_suspends() {
        let change = |webhook, status, wait| {
            let mut delivery = Delivery::example();
            delivery.record(&FIRST, Attempt::answered(status), wait);
            delivery.streak_change(&Attempt::answered(status), &webhook, &RULE)
        };
        let fail = |status, abandoned, suspends| {
            Some(StreakChange::Fail {
                at: Time::from_millis(1000),
                failure: AttemptOutcome::StatusCode(status),
                abandoned,
                suspends,
            })
        };
        let retry = Some(Duration::ZERO);

        assert_eq!(
            change(Webhook::example(), 500, retry),
            fail(500, false, false)
        );
        assert_eq!(change(failing(), 500, retry), None);
        assert_eq!(change(failing(), 500, None), fail(500, true, false));
        assert_eq!(change(failing(), 410, retry), fail(410, false, true));
    }

    #[test]
    fn a_failed_resend_opens_no_streak() {
        let attempt = Attempt {
            trigger: Trigger::Resend,
            ..Attempt::answered(500)
        };

        let change = Delivery::example().streak_change(&attempt, &Webhook::example(), &RULE);

        assert_eq!(change, None);
    }
}
