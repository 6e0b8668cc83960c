//! The resends that a job has queued: it learns their results by reading their deliveries.

use std::{collections::HashMap, time::Duration};

use futures::future::try_join_all;
use pombo_shared::{
    aws::{fault::Fault, store::deliveries::Claim},
    base::ids::{CompanyId, WebhookId},
    rules::{
        delivery::{Delivery, work::Work},
        job::plan::Awaited,
    },
};

use super::{FIRST_REQUEUE, Resender};

/// For a claim under which nothing is sent.
const BRIEF_LEASE: Duration = Duration::from_secs(20);

/// How many of the awaited resends have yet to start.
#[derive(Default)]
pub(super) struct Unsent {
    by_webhook: HashMap<WebhookId, usize>,
    by_company: HashMap<CompanyId, usize>,
}

impl Unsent {
    pub(super) fn add(&mut self, delivery: &Delivery) {
        *self
            .by_webhook
            .entry(delivery.delivery_id.webhook())
            .or_default() += 1;
        *self
            .by_company
            .entry(delivery.company_id.clone())
            .or_default() += 1;
    }

    pub(super) fn of_webhook(&self, webhook: &WebhookId) -> usize {
        self.by_webhook.get(webhook).copied().unwrap_or(0)
    }

    pub(super) fn of_company(&self, company: &CompanyId) -> usize {
        self.by_company.get(company).copied().unwrap_or(0)
    }
}

impl Resender<'_> {
    /// Counts those that have been recorded, and goes on awaiting the rest. Returns those whose messages seem lost,
    /// to queue again. Deliver still sends each once.
    pub(super) async fn count_recorded(
        &mut self,
        after_loss: bool,
    ) -> Result<(Vec<Work>, Unsent), Fault> {
        let store = &self.services.store;
        let now = self.services.now();
        let awaited = std::mem::take(&mut self.plan.awaited);
        let deliveries = try_join_all(
            awaited
                .iter()
                .map(|it| store.deliveries().get(&it.company_id, &it.delivery_id)),
        )
        .await?;
        let mut lost = Vec::new();
        let mut unsent = Unsent::default();
        for (mut awaited, delivery) in awaited.into_iter().zip(deliveries) {
            let Some(delivery) = delivery
                .as_ref()
                .filter(|delivery| !delivery.has_done(&self.task()))
            else {
                self.count_result(delivery.as_ref());
                continue;
            };
            if after_loss || awaited.requeue_at <= now {
                awaited.requeue_at = now + now.since(awaited.due_at).max(FIRST_REQUEUE);
                lost.push(self.work(delivery, awaited.due_at));
            }
            if delivery.claimed_until.is_none() {
                unsent.add(delivery);
            }
            self.plan.awaited.push(awaited);
        }
        Ok((lost, unsent))
    }

    /// `delivery` is absent if it has expired or was erased.
    fn count_result(&mut self, delivery: Option<&Delivery>) {
        let resend_id = Some(self.resend_id());
        let mut attempts = delivery.into_iter().flat_map(|delivery| &delivery.attempts);
        match attempts.find(|attempt| attempt.resend_id == resend_id) {
            Some(attempt) if attempt.outcome.is_success() => self.counts.delivered += 1,
            Some(_) => self.counts.failed += 1,
            None => self.counts.skipped += 1,
        }
    }

    /// For a cancelled job. Those that are not under way will send nothing.
    pub(super) async fn withdraw_awaited(&self) -> Result<(), Fault> {
        try_join_all(
            self.plan
                .awaited
                .iter()
                .map(|awaited| self.withdraw(awaited)),
        )
        .await
        .map(drop)
    }

    async fn withdraw(&self, awaited: &Awaited) -> Result<(), Fault> {
        let store = &self.services.store;
        let until = self.services.now() + BRIEF_LEASE;
        match store
            .deliveries()
            .claim(
                &awaited.company_id,
                &awaited.delivery_id,
                &self.task(),
                until,
            )
            .await?
        {
            Claim::Won(mut delivery, lease) => {
                delivery.skip_resend(&self.resend_id());
                store.deliveries().record(&delivery, &lease, None).await
            }
            Claim::Lost(_) | Claim::Gone => Ok(()),
        }
    }
}
