//! A round of a bulk resend: counts the attempts that have been recorded, then queues the next few
//! at the set pace.

mod awaited;
mod search;

use std::time::Duration;

use pombo_shared::{
    aws::fault::Fault,
    base::{ids::JobId, time::Time},
    rules::{
        delivery::{
            Delivery,
            work::{ResendId, Task, Work},
        },
        job::{Counts, plan::Resend, queued::wait_for},
        webhook::follow_up::{FollowUp, FollowUpAction, MissedCause},
    },
    services::Services,
};

use self::search::Searcher;
use crate::Round;

const SECOND: Duration = Duration::from_secs(1);

/// One round of a bulk resend, with the parts of the job that it changes.
pub(crate) struct Resender<'a> {
    pub(crate) services: &'a Services,
    pub(crate) job: &'a JobId,
    pub(crate) plan: &'a mut Resend,
    pub(crate) counts: &'a mut Counts,
}

impl Resender<'_> {
    /// Runs the round. A job that is not running has been cancelled, and only waits for its last
    /// attempts.
    pub(crate) async fn run_round(
        mut self,
        is_running: bool,
        after_loss: bool,
    ) -> Result<Round, Fault> {
        let counts_before = *self.counts;
        if !is_running {
            self.withdraw_awaited().await?;
        }
        let awaited = self.count_recorded(after_loss).await?;

        let mut resends = awaited.lost;
        let mut has_searched = false;
        if is_running {
            self.begin_second_pass();
            let found = Searcher::new(&mut self, awaited.unsent)
                .queue_more()
                .await?;
            resends.extend(found.resends);
            has_searched = found.has_searched;
        }

        let has_progressed = has_searched || *self.counts != counts_before;
        let wait = self.wait_before_next_round(is_running, has_progressed);
        let has_left_some = !is_running || self.counts.delivered < self.counts.matched;
        if wait.is_none() && has_left_some {
            self.tell_of_what_is_left().await?;
        }
        Ok(Round {
            work: resends,
            next_at: wait.map(|wait| self.services.now() + wait),
        })
    }

    /// How long to wait before the next round. `None` when the job has ended.
    fn wait_before_next_round(&self, is_running: bool, has_progressed: bool) -> Option<Duration> {
        let now = self.services.now();
        if let Some(wait) = wait_for(&self.plan.awaited, has_progressed, now) {
            return Some(wait);
        }

        // Nothing is awaited.
        if !is_running {
            return None;
        }
        if self.plan.has_more_to_search() {
            let may_queue_now = self.plan.next_slot <= now;
            return Some(if may_queue_now {
                Duration::ZERO
            } else {
                SECOND
            });
        }
        let second_pass = self.plan.second_pass.as_ref()?;
        Some(second_pass.at.since(now))
    }

    /// Starts the second pass, if one is due and the first has ended.
    fn begin_second_pass(&mut self) {
        if self.plan.has_more_to_search() || !self.plan.awaited.is_empty() {
            return;
        }
        let second_pass = &mut self.plan.second_pass;
        let Some(pass) = second_pass.take_if(|pass| pass.at <= self.services.now()) else {
            return;
        };

        // What the first pass skipped would be counted twice. It stays missed, for the next
        // recovery.
        if self.plan.skipped_unmarked == 0 {
            self.plan.companies.push(pass.company_id);
        }
    }

    /// Asks for a notice to the managers, if this job is a catch-up. Nobody watches one, so they
    /// must hear that it did not deliver everything.
    async fn tell_of_what_is_left(&self) -> Result<(), Fault> {
        let Some(catch_up) = &self.plan.catch_up_of else {
            return Ok(());
        };
        let notice = FollowUp {
            action: FollowUpAction::Notice(MissedCause::CatchUpLeftSome),
            complete_at: self.services.settings.follow_up_at(self.services.now()),
            ..catch_up.clone()
        };
        self.services.store.follow_ups().ask_for(&notice).await
    }

    /// The message that asks deliver for this job's resend of a delivery.
    fn work(&self, delivery: &Delivery, due_at: Time) -> Work {
        Work {
            due_at: Some(due_at),
            job_pace: Some(self.plan.per_second),
            ..Work::new(delivery, self.task())
        }
    }

    fn resend_id(&self) -> ResendId {
        ResendId::Job(self.job.clone())
    }

    fn task(&self) -> Task {
        Task::Resend(self.resend_id())
    }
}
