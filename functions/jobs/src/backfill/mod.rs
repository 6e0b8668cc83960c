//! A round of a back-fill: counts the first attempts that have been recorded, makes the deliveries
//! of the events that the last round found, and finds the next few.

mod deliveries;
mod search;

use std::time::Duration;

use pombo_shared::{
    aws::fault::Fault,
    base::ids::JobId,
    rules::job::{
        Counts,
        backfill::{Backfill, Pass},
        queued::wait_for,
    },
    services::Services,
};

use crate::Round;

/// One round of a back-fill, with the parts of the job that it changes.
pub(crate) struct Backfiller<'a> {
    pub(crate) services: &'a Services,
    pub(crate) job: &'a JobId,
    pub(crate) plan: &'a mut Backfill,
    pub(crate) counts: &'a mut Counts,
}

impl Backfiller<'_> {
    /// Runs the round. A job that is not running has been cancelled. It finds no more events, but
    /// those that it has found still go, since an earlier round may have made their deliveries.
    pub(crate) async fn run_round(
        mut self,
        is_running: bool,
        after_loss: bool,
    ) -> Result<Round, Fault> {
        let counts_before = *self.counts;
        let mut work = self.count_attempted(after_loss).await?;

        let webhooks = self.services.store.webhooks();
        let webhook = webhooks
            .get(&self.plan.company_id, &self.plan.webhook_id)
            .await?;
        let is_ordered = webhook.as_ref().is_some_and(|it| it.settings.ordered);
        work.extend(self.make_deliveries(is_ordered).await?);

        let mut has_searched = false;
        match webhook {
            Some(webhook) if is_running && !webhook.is_deleted() => {
                has_searched = self.find_more(webhook).await?;
            }
            _ => self.plan.pass = Pass::Finished,
        }

        let has_progressed = has_searched || !work.is_empty() || *self.counts != counts_before;
        let wait = self.wait_before_next_round(has_progressed);
        Ok(Round {
            work,
            next_at: wait.map(|wait| self.services.now() + wait),
        })
    }

    /// How long to wait before the next round. `None` when the job has ended.
    fn wait_before_next_round(&self, has_progressed: bool) -> Option<Duration> {
        let now = self.services.now();
        if let Some(wait) = wait_for(&self.plan.awaited, has_progressed, now) {
            return Some(wait);
        }
        if !self.plan.found.is_empty() {
            return Some(Duration::ZERO);
        }
        let begins_at = self.plan.pass_begins_at()?;
        Some(begins_at.max(self.plan.next_slot).since(now))
    }
}
