//! Runs the functions as their triggers would on AWS.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use pombo_deliver::sender::{Sender, resolver::system_lookup};
use pombo_shared::{
    aws::tls::Tls,
    base::time::Time,
    rules::{delivery::Delivery, settings::values},
};

use super::{ORDERED_EVENTS, Stack};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// How many invocations of ingest, and how many of jobs, may run at once.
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
    /// Starts ingest, jobs and deliver on their queues, and the sweep on its timer.
    pub fn start_workers(&mut self) -> Result<()> {
        self.start_ingest();
        self.start_jobs();
        self.start_deliver()?;
        self.start_sweep();
        Ok(())
    }

    fn start_ingest(&mut self) {
        for queue in ["events", ORDERED_EVENTS] {
            let services = self.services.clone();
            let poller = self.source(queue).feed(MAX_INVOCATIONS, move |event| {
                let services = services.clone();
                async move { pombo_ingest::handle(&services, event).await }
            });
            self.tasks.spawn(poller);
        }
    }

    fn start_jobs(&mut self) {
        let services = self.services.clone();
        let poller = self.source("jobs").feed(MAX_INVOCATIONS, move |event| {
            let services = services.clone();
            async move { pombo_jobs::handle(&services, event).await }
        });
        self.tasks.spawn(poller);
    }

    fn start_deliver(&mut self) -> Result<()> {
        let sender = Sender::new(&self.services.settings, &Tls::system()?, system_lookup());
        let sender = Arc::new(sender);

        for (queue, name, default) in CONCURRENCY {
            let concurrency = match self.settings.get(name) {
                Some(text) => values::count(text).map_err(|cause| cause.about(name))?,
                None => default,
            };
            let services = self.services.clone();
            let sender = sender.clone();
            let poller = self.source(queue).feed(concurrency, move |event| {
                let services = services.clone();
                let sender = sender.clone();
                async move { pombo_deliver::handle(&services, &*sender, event).await }
            });
            self.tasks.spawn(poller);
        }
        Ok(())
    }

    fn start_sweep(&mut self) {
        let services = self.services.clone();
        self.tasks.spawn(async move {
            loop {
                if let Err(fault) = pombo_suspend_check::handle(&services).await {
                    tracing::error!(%fault, "sweep failed");
                }
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        });
    }

    /// Recovers after a restart: ends the last process's leases, and queues a message for each
    /// unfinished job and delivery, due or not. Returns how many it queued.
    pub async fn requeue_unfinished(&self) -> Result<usize> {
        let end_of_time = Time::from_millis(i64::MAX);

        let runners = self.services.store.runners();
        for company in runners.companies_waiting(end_of_time).await? {
            let lease_end = self.services.now() + PACE_WINDOW;
            runners.shorten_lease(&company, lease_end).await?;
        }

        let jobs = self.services.wake_jobs(end_of_time).await?;
        let deliveries = self.requeue_deliveries().await?;
        Ok(jobs + deliveries)
    }

    async fn requeue_deliveries(&self) -> Result<usize> {
        let deliveries = self.services.store.deliveries();
        let mut start = None;
        let mut requeued = 0;
        loop {
            let slice = deliveries.unfinished(start).await?;
            for delivery in &slice.items {
                // Whoever held a lease died with the last process.
                if delivery.claimed_until.is_some() {
                    deliveries.break_lease(delivery).await?;
                }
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
