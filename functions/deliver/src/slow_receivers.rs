//! Times the POSTs of a batch, and marks the webhooks that must not go on holding shared workers.
//!
//! A marked webhook's later work is parked in its line. The mark is written while the POST is still
//! open, so the other workers learn of it without waiting for a time-out.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use pombo_shared::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, WebhookId},
        time::Time,
    },
    rules::{
        delivery::work::Work,
        line::worker_time::{CROWDING_PENALTY, HOLDS_A_WORKER_AFTER, Usage},
        webhook::{
            Webhook,
            limits::{LONGEST_PENALTY, SEVERAL_SLOW, SLOW_AFTER, has_several_slow},
        },
    },
    services::Services,
};
use tokio::{sync::mpsc, time::timeout};

use crate::worker::{Exchange, Timer};

/// Notes how long the receivers of one batch take, and marks their webhooks.
pub(crate) struct BatchMonitor<'a> {
    services: &'a Services,
    began: Time,
    /// Each company's longest POST. A batch's POSTs run side by side, so that is how long the
    /// company held the worker.
    longest: Mutex<BTreeMap<CompanyId, Duration>>,
    /// The webhooks that this batch has marked for crowding.
    crowding: Mutex<BTreeMap<CompanyId, BTreeSet<WebhookId>>>,
}

/// Why a POST that is still open marks its webhook.
pub(crate) enum Alarm {
    /// Work is waiting for the workers, and this company holds a large share of them.
    Crowding,
    /// The POST has been open for [`SLOW_AFTER`].
    Slow,
}

/// Times one attempt, and raises the alarm while that is still open.
pub(crate) struct AlarmTimer<'a> {
    pub(crate) monitor: &'a BatchMonitor<'a>,
    pub(crate) work: &'a Work,
    pub(crate) alarms: mpsc::UnboundedSender<Alarm>,
}

impl<'a> BatchMonitor<'a> {
    pub(crate) fn new(services: &'a Services) -> Self {
        Self {
            services,
            began: services.now(),
            longest: Mutex::default(),
            crowding: Mutex::default(),
        }
    }

    /// Adds the batch to this process's account of its time.
    pub(crate) fn finish(self, on_retries_queue: bool) {
        let now = self.services.now();
        let held = self
            .longest
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let usage = Usage {
            total: now.since(self.began),
            held,
        };
        self.services.worker_time.add(on_retries_queue, usage, now);
    }

    /// Marks the webhook at each alarm, until the attempt has ended.
    pub(crate) async fn mark_on_alarms(
        &self,
        webhook: &Webhook,
        mut alarms: mpsc::UnboundedReceiver<Alarm>,
    ) {
        while let Some(alarm) = alarms.recv().await {
            let marked = match alarm {
                Alarm::Slow => self.mark_slow(webhook).await,
                Alarm::Crowding => self.mark_crowding(webhook).await,
            };
            if let Err(fault) = marked {
                tracing::warn!(companyId = %webhook.company_id, %fault, "slow webhook not marked");
            }
        }
    }

    /// Marks a webhook for crowding, and all of its company's once this batch has found several.
    async fn mark_crowding(&self, webhook: &Webhook) -> Result<(), Fault> {
        let store = &self.services.store;
        let company = &webhook.company_id;
        let until = self.services.now() + CROWDING_PENALTY;
        let Some(crowding_count) = self.note_crowding(webhook) else {
            return Ok(());
        };

        tracing::info!(companyId = %company, webhookId = %webhook.webhook_id, "crowding");
        store
            .health()
            .mark_unmarked(std::slice::from_ref(webhook), until)
            .await?;

        // A burst that is spread over many webhooks would be over before each had shown itself.
        if crowding_count == SEVERAL_SLOW {
            let all = store.webhooks().of_company(company).await?;
            store.health().mark_unmarked(&all, until).await?;
        }
        Ok(())
    }

    /// Notes that the webhook is crowding, and returns how many of its company's this batch has now
    /// found. `None` if it had found this one before.
    fn note_crowding(&self, webhook: &Webhook) -> Option<usize> {
        let mut all = self.crowding.lock().unwrap_or_else(PoisonError::into_inner);
        let of_company = all.entry(webhook.company_id.clone()).or_default();
        let is_new = of_company.insert(webhook.webhook_id.clone());
        if is_new { Some(of_company.len()) } else { None }
    }

    /// Marks a webhook as slow, and all of its company's if several have been slow lately.
    async fn mark_slow(&self, webhook: &Webhook) -> Result<(), Fault> {
        let store = &self.services.store;
        let company = &webhook.company_id;
        let is_newly_marked = store.health().note_slow_attempt(webhook).await?;
        if !is_newly_marked {
            return Ok(());
        }
        tracing::info!(companyId = %company, webhookId = %webhook.webhook_id, "slow");

        let all = store.webhooks().of_company(company).await?;
        let now = self.services.now();
        if has_several_slow(&all, now) {
            store
                .health()
                .note_slow_company(company, &all, now + LONGEST_PENALTY)
                .await?;
        }
        Ok(())
    }

    /// Whether the work had to wait for a worker, while its company holds a large share of them.
    fn is_crowding(&self, work: &Work) -> bool {
        work.is_late(self.began)
            && self.services.worker_time.is_crowded_by(
                &work.company_id,
                work.on_retries_queue,
                self.services.now(),
            )
    }

    fn note_held(&self, company: &CompanyId, held: Duration) {
        let mut all = self.longest.lock().unwrap_or_else(PoisonError::into_inner);
        let longest = all.entry(company.clone()).or_default();
        *longest = held.max(*longest);
    }
}

impl Timer for AlarmTimer<'_> {
    fn time<'a>(&'a self, mut open: Exchange<'a>) -> Exchange<'a> {
        Box::pin(async move {
            let services = self.monitor.services;
            let began = services.now();

            if let Ok(quick) = timeout(HOLDS_A_WORKER_AFTER, &mut open).await {
                return quick;
            }
            if self.monitor.is_crowding(self.work) {
                self.alarms.send(Alarm::Crowding).ok();
            }

            let reply = match timeout(SLOW_AFTER - HOLDS_A_WORKER_AFTER, &mut open).await {
                Ok(reply) => reply,
                Err(_) => {
                    self.alarms.send(Alarm::Slow).ok();
                    open.await
                }
            };

            let held = services.now().since(began);
            self.monitor.note_held(&self.work.company_id, held);
            reply
        })
    }
}
