//! Runs the functions as their triggers would on AWS.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use pombo_deliver::sender::{Sender, resolver::system_lookup};
use pombo_shared::{aws::tls::Tls, base::time::Time, rules::delivery::Delivery};

use super::Stack;

const SWEEP_EVERY: Duration = Duration::from_secs(1);

impl Stack {
    pub fn start_workers(&mut self) -> Result<()> {
        let services = self.services.clone();
        self.tasks.spawn(self.source("events").feed(move |event| {
            let services = services.clone();
            async move { pombo_ingest::handle(&services, event).await }
        }));

        let services = self.services.clone();
        self.tasks.spawn(self.source("jobs").feed(move |event| {
            let services = services.clone();
            async move { pombo_jobs::handle(&services, event).await }
        }));

        let sender = Arc::new(Sender::new(&self.services.settings, &Tls::system()?, system_lookup()));
        for queue in ["deliveries", "retries"] {
            let (services, sender) = (self.services.clone(), sender.clone());
            self.tasks.spawn(self.source(queue).feed(move |event| {
                let (services, sender) = (services.clone(), sender.clone());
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
        let (mut start, mut requeued) = (None, self.services.wake_jobs(Time::from_millis(i64::MAX)).await?);
        loop {
            let slice = self.services.store.unfinished_deliveries(start).await?;
            // Whoever held a lease died with the last process.
            for claimed in slice.items.iter().filter(|delivery| delivery.claimed_until.is_some()) {
                self.services.store.break_lease(claimed).await?;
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
