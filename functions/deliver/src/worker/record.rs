//! Writes down what became of a claimed delivery.

use std::time::Duration;

use pombo_shared::{
    aws::{fault::Fault, store::deliveries::Lease},
    rules::{
        delivery::{
            Delivery, DeliveryStatus,
            attempt::{Attempt, Trigger},
            verdict::NotSent,
            work::{Task, Work},
        },
        webhook::{
            Webhook,
            follow_up::{FollowUp, FollowUpAction, MissedCause},
            health::StreakUpdate,
        },
    },
    services::{Services, metrics::Metric},
};

use super::{Worker, target::Target};

/// The pauses between tries to record an attempt. An outcome that is not recorded means a second
/// POST, so this write is worth more tries than the SDK makes.
const PAUSES: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_secs(1),
    Duration::from_secs(3),
];

impl Worker<'_> {
    /// Stores the attempt, with any change that it makes to the webhook's streak.
    pub(super) async fn record_attempt(
        &self,
        delivery: &Delivery,
        attempt: &Attempt,
        lease: &Lease,
        target: &Target,
    ) -> Result<(), Fault> {
        self.report_attempt(delivery, attempt);

        let Services {
            store, settings, ..
        } = self.services;
        let webhook = &target.webhook;
        let change = delivery.streak_change(attempt, webhook, &settings.suspension);
        let streak = change.map(|change| {
            let due_at = settings.follow_up_at(self.services.now());
            StreakUpdate {
                webhook,
                change,
                follow_up: FollowUp::after_outage(webhook, due_at),
            }
        });
        let is_missed = delivery.is_missed(webhook);

        let writes_to_webhook = streak.is_some() || is_missed;
        let _guard = if writes_to_webhook {
            Some(target.streak_lock.lock().await)
        } else {
            None
        };

        let record = || async {
            // Moves the bookmark even if it covered this delivery when the attempt began, since it
            // may have been dismissed meanwhile.
            if is_missed {
                store
                    .missed()
                    .move_bookmark_back(webhook, &delivery.delivery_id)
                    .await?;
            }
            store
                .deliveries()
                .record(delivery, lease, streak.as_ref())
                .await
        };
        for pause in PAUSES {
            if record().await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(pause).await;
        }
        record().await
    }

    /// Records that the task sent nothing, and why.
    pub(super) async fn pass_over(
        &self,
        work: &Work,
        delivery: &mut Delivery,
        lease: &Lease,
        why: NotSent,
        webhook: Option<&Webhook>,
    ) -> Result<(), Fault> {
        let Services {
            store, settings, ..
        } = self.services;

        // A deleted webhook's tombstone notes where its deliveries lie, and must cover this one.
        if let Some(tombstone) = webhook
            && tombstone.would_hide(&delivery.delivery_id)
        {
            let kept_until = self.services.now() + settings.retention;
            store
                .webhooks()
                .reopen_tombstone(tombstone, kept_until)
                .await?;
        }

        // It counts as missed from when the webhook was read, so a dismissal since then covers it.
        delivery.pass_over(&work.task, why, self.began);
        let is_step = matches!(work.task, Task::Step(_));
        if let Some(webhook) = webhook
            && is_step
            && delivery.is_missed(webhook)
        {
            self.note_miss_on_webhook(delivery, why, webhook).await?;
        }

        store.deliveries().record(delivery, lease, None).await?;
        self.report_not_sent(delivery, why, is_step);
        Ok(())
    }

    /// Moves the bookmark back to a missed delivery, and asks for a notice if it waited too long.
    /// This comes before the delivery's own record, so that a death in between hides nothing.
    async fn note_miss_on_webhook(
        &self,
        delivery: &Delivery,
        why: NotSent,
        webhook: &Webhook,
    ) -> Result<(), Fault> {
        let Services {
            store, settings, ..
        } = self.services;
        if !webhook.missed.covers(&delivery.delivery_id) {
            store
                .missed()
                .move_bookmark_back(webhook, &delivery.delivery_id)
                .await?;
        }
        if why == NotSent::WaitedTooLong {
            let notice = FollowUpAction::Notice(MissedCause::WaitedTooLong);
            let due_at = settings.follow_up_at(self.services.now());
            store
                .follow_ups()
                .ask_for(&FollowUp::new(webhook, notice, due_at))
                .await?;
        }
        Ok(())
    }

    /// Logs and counts a task that sent nothing.
    fn report_not_sent(&self, delivery: &Delivery, why: NotSent, is_step: bool) {
        let metrics = &self.services.metrics;
        if why == NotSent::CannotSign {
            metrics.count(Metric::Unsigned);
            let webhook_id = delivery.delivery_id.webhook();
            tracing::error!(
                companyId = %delivery.company_id,
                webhookId = %webhook_id,
                "POMBO_SIGNING_SCHEME cannot sign this",
            );
        }
        match why {
            NotSent::Stopped | NotSent::CannotSign if is_step => metrics.count(Metric::Held),
            NotSent::WaitedTooLong => metrics.count(Metric::Abandoned),
            _ => {}
        }
        tracing::info!(
            companyId = %delivery.company_id,
            eventId = %delivery.event_id,
            deliveryId = %delivery.delivery_id,
            status = %delivery.status,
            "{}",
            if is_step { "not sent" } else { "resend skipped" }
        );
    }

    /// Logs and counts an attempt.
    fn report_attempt(&self, delivery: &Delivery, attempt: &Attempt) {
        let metrics = &self.services.metrics;
        metrics.count(if attempt.outcome.is_success() {
            Metric::AttemptSucceeded
        } else {
            Metric::AttemptFailed
        });
        if attempt.trigger == Trigger::Schedule {
            let is_meant_to_wait = delivery.backfill_id.is_some() || delivery.order.is_some();
            if attempt.number == 1 && !is_meant_to_wait {
                metrics.first_attempt_after(attempt.started_at.since(delivery.created_at));
            }
            if delivery.status == DeliveryStatus::Abandoned {
                metrics.count(Metric::Abandoned);
            }
        }
        log_attempt(delivery, attempt);
    }
}

/// Logs an attempt. A first one that succeeds is routine, and is logged only for debugging.
fn log_attempt(delivery: &Delivery, attempt: &Attempt) {
    // A macro, because a line's level must be a constant.
    macro_rules! log_at {
        ($level:expr) => {
            tracing::event!(
                $level,
                companyId = %delivery.company_id,
                eventId = %delivery.event_id,
                deliveryId = %delivery.delivery_id,
                number = attempt.number,
                outcome = %attempt.outcome,
                ms = attempt.duration_ms,
                status = %delivery.status,
                "attempt"
            )
        };
    }
    if attempt.number == 1 && attempt.outcome.is_success() {
        log_at!(tracing::Level::DEBUG);
    } else {
        log_at!(tracing::Level::INFO);
    }
}
