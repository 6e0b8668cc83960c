//! A shift as a whole: finds the lines that are due, hands over, and calls the next runner.

use std::{sync::Arc, time::Duration};

use futures::channel::mpsc;
use pombo_shared::{
    aws::{fault::Fault, store::runners::RunnerLease},
    base::{
        ids::{CompanyId, EventId},
        time::Time,
    },
    rules::line::{Line, MAX_IDLE_WAIT, RunnerCall, Ticket, pace::Pace},
    services::{Services, metrics::Metric},
};
use tokio::time::timeout;

use super::{batcher::Batcher, shared_limiter::SharedLimiter};
use crate::{sender::Transport, worker::Target};

/// How long a line or a ticket that met a fault waits before it is tried again.
pub(super) const DELAY_AFTER_FAULT: Duration = Duration::from_secs(15);
const FIND_LINES_EVERY: Duration = Duration::from_secs(1);

/// What the lines and the tickets of one shift share.
pub(super) struct Shift<'a> {
    pub(super) services: &'a Services,
    pub(super) transport: &'a dyn Transport,
    pub(super) company: CompanyId,
    /// No ticket starts after this.
    pub(super) ends_at: Time,
    pub(super) limiter: SharedLimiter,
    /// Each ticket that is sent here is run at once, beside the others.
    pub(super) started_tickets: mpsc::UnboundedSender<StartedTicket>,
    /// Reads an event's body, which is `None` if the event is gone.
    pub(super) bodies: Batcher<EventId, Option<String>>,
    /// Takes a ticket out of its line.
    pub(super) removals: Batcher<Ticket, ()>,
}

/// A ticket that the limiter counts as in flight, with what its attempt needs.
pub(super) struct StartedTicket {
    pub(super) ticket: Ticket,
    /// Whether it is stored in its line's own item.
    pub(super) is_opener: bool,
    /// The paces of which it has reserved a slot.
    pub(super) paces: Vec<Pace>,
    /// `None` if the webhook is erased.
    pub(super) target: Arc<Option<Target>>,
    /// When the webhook was read. The attempt's lease runs from then.
    pub(super) read_at: Time,
}

impl Shift<'_> {
    /// Has lines served for as long as the shift lasts, and then ends it.
    pub(super) async fn coordinate(
        &self,
        lease: &RunnerLease,
        due_lines: mpsc::UnboundedSender<Line>,
    ) -> Result<(), Fault> {
        // A fault is returned only after the handover, and after the channel is closed: the
        // invocation cannot end while that is open.
        let found = self.find_lines(due_lines).await;
        let handed_over = self.hand_over(lease).await;
        self.started_tickets.close_channel();
        found?;
        handed_over?;

        self.call_next_runner().await
    }

    /// Sends each line that is due, and not being served, to `due_lines`. Repeats that until the
    /// shift is over, or every line is closed or postponed.
    async fn find_lines(&self, due_lines: mpsc::UnboundedSender<Line>) -> Result<(), Fault> {
        while !self.is_over() {
            let lines = self.services.store.lines();
            for line in lines.of_company(&self.company).await? {
                let soon = self.services.now() + MAX_IDLE_WAIT;
                // A line with no time was left half closed, and may have tickets.
                let is_due = line.wake_at.is_none_or(|wake_at| wake_at <= soon);
                if !is_due || self.limiter.lock().has_line(&line.webhook_id) {
                    continue;
                }
                self.limiter
                    .change(|limiter| limiter.add_line(line.webhook_id.clone()));
                due_lines
                    .unbounded_send(line)
                    .map_err(|_| Fault::OutOfTime)?;
            }

            let no_line_is_served = self.limiter.wait_until(|limiter| limiter.line_count() == 0);
            if timeout(FIND_LINES_EVERY, no_line_is_served).await.is_ok() {
                break;
            }
        }
        Ok(())
    }

    /// Gives up the lease, and stores the limiter's state for the next runner.
    ///
    /// It waits for the last POSTs to begin, since those move the paces, but not for their replies.
    /// Attempts in flight go on beside the next runner's, which counts them.
    async fn hand_over(&self, lease: &RunnerLease) -> Result<(), Fault> {
        self.limiter
            .wait_until(|limiter| limiter.line_count() == 0 && !limiter.is_preparing())
            .await;

        let handover = self.limiter.lock().handover(self.services.now());
        let runners = self.services.store.runners();
        runners.hand_over(lease, &handover).await
    }

    /// Calls another runner if a line is due soon, since that line's own call may have met this
    /// runner's lease and been dropped. A line that is due later still has its call in the queue.
    async fn call_next_runner(&self) -> Result<(), Fault> {
        let store = &self.services.store;
        let lines = store.lines().of_company(&self.company).await?;
        let now = self.services.now();

        let earliest = lines.iter().map(|line| line.wake_at.unwrap_or(now)).min();
        if let Some(due_at) = earliest
            && due_at <= now + MAX_IDLE_WAIT
        {
            self.call_runner_at(due_at.max(now)).await?;
        }
        Ok(())
    }

    /// Queues a call for this company's runner, delayed until `due_at`.
    pub(super) async fn call_runner_at(&self, due_at: Time) -> Result<(), Fault> {
        let call = RunnerCall {
            company_id: self.company.clone(),
            due_at,
        };
        self.services.queues.send(&call).await
    }

    pub(super) fn is_over(&self) -> bool {
        self.services.now() >= self.ends_at
    }

    /// Logs and counts a fault of one line or ticket. The rest of the shift goes on.
    pub(super) fn report_fault(&self, fault: &Fault) {
        self.services.metrics.count(Metric::Fault);
        tracing::error!(companyId = %self.company, %fault, "a line is held up");
    }
}
