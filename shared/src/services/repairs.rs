//! Repairs of a whole table, a slice at a time. A command and a job both make them.

use futures::future::try_join_all;

use super::Services;
use crate::{
    aws::{
        fault::Fault,
        keyring::Sealer,
        store::{until_saved, webhooks::AlsoStored},
    },
    base::{position::Position, time::Time},
    rules::{
        delivery::{Delivery, work::Work},
        job::{Job, JobWakeUp},
        line::RunnerCall,
        webhook::Webhook,
    },
};

/// How much one slice mended, and where the next starts.
pub struct Repaired {
    pub count: usize,
    pub next: Option<Position>,
}

impl Services {
    /// Gives a new message to each job that is due by then, in case its own was lost. Returns how many.
    pub async fn wake_jobs(&self, due_by: Time) -> Result<usize, Fault> {
        let jobs = self.store.jobs().due(due_by).await?;
        let wake_ups: Vec<_> = jobs
            .iter()
            .map(|job| JobWakeUp {
                after_loss: true,
                ..job.wake_up()
            })
            .collect();
        self.queues
            .send_all(&wake_ups)
            .await
            .map(|()| wake_ups.len())
    }

    /// The job exists already. If this message is lost, the sweep sends another, so nobody must start a second job.
    pub async fn wake_job(&self, job: &Job) {
        if let Err(fault) = self.queues.send(&job.wake_up()).await {
            tracing::error!(jobId = %job.job_id, %fault, "job waits for the sweep");
        }
    }

    /// Calls a runner for each company whose runner has died, or whose call was lost.
    pub async fn call_missing_runners(&self, due_by: Time) -> Result<(), Fault> {
        let companies = self.store.runners().companies_waiting(due_by).await?;
        let at_work = try_join_all(
            companies
                .iter()
                .map(|it| self.store.runners().has_runner(it))
                .collect::<Vec<_>>(),
        )
        .await?;
        let unattended = companies
            .into_iter()
            .zip(at_work)
            .filter(|(_, is_at_work)| !is_at_work);
        let calls: Vec<_> = unattended
            .map(|(company_id, _)| RunnerCall {
                company_id,
                due_at: self.now(),
            })
            .collect();
        self.queues.send_all(&calls).await
    }

    /// Safe at any time: a delivery whose message still exists gets a second one, and is sent once.
    pub async fn requeue_overdue(&self, start: Option<Position>) -> Result<Repaired, Fault> {
        let slice = self.store.deliveries().unfinished(start).await?;
        let is_overdue = |delivery: &&Delivery| {
            delivery.next_attempt_at.max(delivery.claimed_until) <= Some(self.now())
        };
        let work: Vec<Work> = slice
            .items
            .iter()
            .filter(is_overdue)
            .filter_map(Delivery::next_work)
            .collect();
        self.queues.send_all(&work).await?;
        Ok(Repaired {
            count: work.len(),
            next: slice.next,
        })
    }

    /// Deliveries go on meanwhile, since the old keys still open.
    pub async fn reseal(
        &self,
        sealer: &Sealer,
        start: Option<Position>,
    ) -> Result<Repaired, Fault> {
        let slice = self.store.webhooks().all(start).await?;
        let stale = slice
            .items
            .iter()
            .filter(|webhook| sealer.is_newer_than_that_of(webhook));
        let changed = try_join_all(
            stale
                .map(|webhook| self.reseal_one(webhook, sealer))
                .collect::<Vec<_>>(),
        )
        .await?;
        Ok(Repaired {
            count: changed.into_iter().filter(|changed| *changed).count(),
            next: slice.next,
        })
    }

    async fn reseal_one(&self, found: &Webhook, sealer: &Sealer) -> Result<bool, Fault> {
        until_saved(|| async {
            let read = self
                .store
                .webhooks()
                .get(&found.company_id, &found.webhook_id)
                .await?;
            let Some(read) = read.filter(|read| sealer.is_newer_than_that_of(read)) else {
                return Ok(Some(false));
            };
            let mut resealed = read.clone();
            sealer.seal(&mut resealed, &self.keyring.open(&read).await?)?;
            Ok(self
                .store
                .webhooks()
                .save_settings(&read, &resealed, AlsoStored::default())
                .await?
                .is_ok_and(|is_saved| is_saved)
                .then_some(true))
        })
        .await
    }
}
