//! Writes down what became of a claimed delivery.

use std::time::Duration;

use pombo_shared::{
    aws::{fault::Fault, store::deliveries::Lease},
    rules::{
        delivery::{
            Delivery, DeliveryStatus,
            attempt::{Attempt, Trigger},
            work::{Task, Work},
        },
        webhook::Webhook,
    },
    services::metrics::Metric,
};

use super::{Target, Worker};

/// An outcome that is not recorded means a second POST, so this write is worth more tries than the SDK makes.
const PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(3)];

impl Worker<'_> {
    pub(super) async fn record_attempt(
        &self,
        delivery: &Delivery,
        attempt: &Attempt,
        lease: &Lease,
        target: &Target,
    ) -> Result<(), Fault> {
        self.report(delivery, attempt);
        let settings = &self.services.settings;
        let change = delivery.streak_change(
            attempt,
            &target.webhook,
            &settings.suspension,
            settings.catch_up_at(attempt.ended_at()),
        );
        let _turn = if change.is_some() { Some(target.streak_turn.lock().await) } else { None };
        let streak = change.as_ref().map(|change| (&target.webhook, change));
        for pause in PAUSES {
            if self.services.store.record(delivery, lease, streak).await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(pause).await;
        }
        self.services.store.record(delivery, lease, streak).await
    }

    pub(super) async fn pass_over(
        &self,
        work: &Work,
        mut delivery: Delivery,
        lease: &Lease,
        status: DeliveryStatus,
        webhook: Option<&Webhook>,
    ) -> Result<(), Fault> {
        if let Some(tombstone) = webhook.filter(|webhook| webhook.would_hide(&delivery.delivery_id)) {
            self.services
                .store
                .reopen_tombstone(tombstone, self.services.now() + self.services.settings.retention)
                .await?;
        }
        delivery.pass_over(&work.task, status, self.services.now());
        self.services.store.record(&delivery, lease, None).await?;
        let is_step = matches!(work.task, Task::Step(_));
        if is_step && status == DeliveryStatus::Held {
            self.services.metrics.count(Metric::Held);
        }
        tracing::info!(
            companyId = %delivery.company_id,
            eventId = %delivery.event_id,
            deliveryId = %delivery.delivery_id,
            status = %delivery.status,
            "{}",
            if is_step { "not sent" } else { "resend skipped" }
        );
        Ok(())
    }

    fn report(&self, delivery: &Delivery, attempt: &Attempt) {
        let metrics = &self.services.metrics;
        metrics.count(if attempt.outcome.is_success() { Metric::AttemptSucceeded } else { Metric::AttemptFailed });
        if attempt.trigger == Trigger::Schedule {
            if attempt.number == 1 {
                metrics.first_attempt_after(attempt.started_at.since(delivery.created_at));
            }
            if delivery.status == DeliveryStatus::Abandoned {
                metrics.count(Metric::Abandoned);
            }
        }
        tracing::info!(
            companyId = %delivery.company_id,
            eventId = %delivery.event_id,
            deliveryId = %delivery.delivery_id,
            number = attempt.number,
            outcome = %attempt.outcome,
            ms = attempt.duration_ms,
            status = %delivery.status,
            "attempt"
        );
    }
}
