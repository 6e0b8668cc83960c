//! Runs the functions as their triggers would on AWS.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use pombo_deliver::sender::{Sender, resolver::system_lookup};
use pombo_shared::{
    aws::tls::Tls,
    base::time::Time,
    rules::{delivery::Delivery, settings::values},
};

use super::Stack;

const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// For ingest and jobs.
const MAX_INVOCATIONS: u32 = 50;
/// Each of deliver's queues, the variable that limits its invocations, and the template's default.
pub const CONCURRENCY: [(&str, &str, u32); 3] = [
    ("deliveries", "POMBO_DELIVERY_CONCURRENCY", 50),
    ("retries", "POMBO_RETRY_CONCURRENCY", 25),
    ("lines", "POMBO_RUNNER_CONCURRENCY", 100),
];
/// What a dead runner sent counts against a pace for this long.
const PACE_WINDOW: Duration = Duration::from_secs(10);

impl Stack {
    pub fn start_workers(&mut self) -> Result<()> {
        let services = self.services.clone();
        self.tasks
            .spawn(self.source("events").feed(MAX_INVOCATIONS, move |event| {
                let services = services.clone();
                async move { pombo_ingest::handle(&services, event).await }
            }));

        let services = self.services.clone();
        self.tasks
            .spawn(self.source("jobs").feed(MAX_INVOCATIONS, move |event| {
                let services = services.clone();
                async move { pombo_jobs::handle(&services, event).await }
            }));

        let sender = Arc::new(Sender::new(
            &self.services.settings,
            &Tls::system()?,
            system_lookup(),
        ));
        for (queue, name, default) in CONCURRENCY {
            let concurrency = self
                .settings
                .get(name)
                .map_or(Ok(default), values::count)
                .map_err(|cause| cause.about(name))?;
            let services = self.services.clone();
            let sender = sender.clone();
            self.tasks
                .spawn(self.source(queue).feed(concurrency, move |event| {
                    let services = services.clone();
                    let sender = sender.clone();
                    async move { pombo_deliver::handle(&services, &*sender, event).await }
                }));
        }

        let services = self.services.clone();
        self.tasks.spawn(async move {
            loop {
                if let Err(fault) = pombo_suspend_check::handle(&services).await {
                    tracing::error!(%fault, "sweep failed");
                }
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        });
        Ok(())
    }

    /// Ends the leases of a process that died, and gives all that is unfinished a message, due or not.
    pub async fn requeue_unfinished(&self) -> Result<usize> {
        for company in self
            .services
            .store
            .runners()
            .companies_waiting(Time::from_millis(i64::MAX))
            .await?
        {
            self.services
                .store
                .runners()
                .shorten_lease(&company, self.services.now() + PACE_WINDOW)
                .await?;
        }
        let mut start = None;
        let mut requeued = self.services.wake_jobs(Time::from_millis(i64::MAX)).await?;
        loop {
            let slice = self.services.store.deliveries().unfinished(start).await?;
            // Whoever held a lease died with the last process.
            for claimed in slice
                .items
                .iter()
                .filter(|delivery| delivery.claimed_until.is_some())
            {
                self.services
                    .store
                    .deliveries()
                    .break_lease(claimed)
                    .await?;
            }
            let work: Vec<_> = slice.items.iter().filter_map(Delivery::next_work).collect();
            self.services.queues.send_all(&work).await?;
            requeued += work.len();
            start = slice.next;
            if start.is_none() {
                return Ok(requeued);
            }
        }
    }
}
