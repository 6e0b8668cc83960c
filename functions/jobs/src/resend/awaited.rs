//! The resends that a job has queued: it learns their results by reading their deliveries.

use std::{collections::HashMap, time::Duration};

use futures::future::try_join_all;
use pombo_shared::{
    aws::{fault::Fault, store::deliveries::Claim},
    base::ids::{CompanyId, WebhookId},
    rules::{
        delivery::{Delivery, DeliveryStatus, work::Work},
        job::queued::Awaited,
    },
};

use super::Resender;
use crate::awaited::with_deliveries;

/// The lease of a claim under which nothing is sent.
const BRIEF_LEASE: Duration = Duration::from_secs(20);

/// How many of the awaited resends have yet to start.
#[derive(Default)]
pub(super) struct Unsent {
    by_webhook: HashMap<WebhookId, usize>,
    by_company: HashMap<CompanyId, usize>,
}

/// What a job learns from reading the deliveries that it awaits.
#[derive(Default)]
pub(super) struct StillAwaited {
    /// The resends whose messages seem lost, to queue again. Deliver still sends each once.
    pub(super) lost: Vec<Work>,
    pub(super) unsent: Unsent,
}

impl Unsent {
    pub(super) fn add(&mut self, delivery: &Delivery) {
        let webhook = delivery.delivery_id.webhook();
        let company = delivery.company_id.clone();
        *self.by_webhook.entry(webhook).or_default() += 1;
        *self.by_company.entry(company).or_default() += 1;
    }

    pub(super) fn of_webhook(&self, webhook: &WebhookId) -> usize {
        self.by_webhook.get(webhook).copied().unwrap_or(0)
    }

    pub(super) fn of_company(&self, company: &CompanyId) -> usize {
        self.by_company.get(company).copied().unwrap_or(0)
    }
}

impl Resender<'_> {
    /// Counts the awaited resends that have been recorded, and goes on awaiting the rest.
    pub(super) async fn count_recorded(&mut self, after_loss: bool) -> Result<StillAwaited, Fault> {
        let now = self.services.now();
        let awaited = std::mem::take(&mut self.plan.awaited);

        let mut still = StillAwaited::default();
        for (mut awaited, delivery) in with_deliveries(self.services, awaited).await? {
            let Some(delivery) = delivery else {
                // It has expired, or was erased.
                self.counts.skipped += 1;
                continue;
            };
            if delivery.has_done(&self.task()) {
                self.count_result(&delivery);
                continue;
            }

            if after_loss || awaited.requeue_at <= now {
                awaited.note_requeue(now);
                still.lost.push(self.work(&delivery, awaited.due_at));
            }
            if delivery.claimed_until.is_none() {
                still.unsent.add(&delivery);
            }
            self.plan.awaited.push(awaited);
        }
        Ok(still)
    }

    /// Counts a finished resend by its attempt. It has none if it was skipped.
    fn count_result(&mut self, delivery: &Delivery) {
        let resend_id = Some(self.resend_id());
        match delivery
            .attempts
            .iter()
            .find(|attempt| attempt.resend_id == resend_id)
        {
            Some(attempt) if attempt.outcome.is_success() => self.counts.delivered += 1,
            Some(_) => self.counts.failed += 1,
            // It kept its place through a pause, and its own turn came before the resend's.
            None if delivery.order.is_some() && delivery.status == DeliveryStatus::Delivered => {
                self.counts.delivered += 1;
            }
            None => self.counts.skipped += 1,
        }
    }

    /// Withdraws a cancelled job's resends, so that those that are not under way will send nothing.
    pub(super) async fn withdraw_awaited(&self) -> Result<(), Fault> {
        let withdrawals = self
            .plan
            .awaited
            .iter()
            .map(|awaited| self.withdraw(awaited));
        try_join_all(withdrawals).await.map(drop)
    }

    /// Claims the delivery as a worker would, and records the resend as skipped.
    async fn withdraw(&self, awaited: &Awaited) -> Result<(), Fault> {
        let deliveries = self.services.store.deliveries();
        let until = self.services.now() + BRIEF_LEASE;
        let task = self.task();
        let claim = deliveries
            .claim(&awaited.company_id, &awaited.delivery_id, &task, until)
            .await?;
        match claim {
            Claim::Won(mut delivery, lease) => {
                delivery.skip_resend(&self.resend_id());
                deliveries.record(&delivery, &lease, None).await
            }
            Claim::Lost(_) | Claim::Gone => Ok(()),
        }
    }
}
