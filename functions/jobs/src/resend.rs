//! A turn of a bulk resend: counts the attempts that have been recorded, then queues the next few at the set pace.

use std::time::Duration;

use futures::future::try_join_all;
use pombo_shared::{
    aws::{
        fault::Fault,
        store::{deliveries::Claim, log::Search},
    },
    base::{ids::JobId, time::Time},
    rules::{
        delivery::{
            Delivery,
            work::{ResendId, Task, Work},
        },
        job::{
            Counts,
            plan::{Awaited, MoreCompanies, Resend},
        },
    },
    services::Services,
};

use crate::Turn;

const SECOND: Duration = Duration::from_secs(1);
/// Attempts are queued this far ahead, so the pace holds though SQS delays are whole seconds and may run late.
const LOOKAHEAD: Duration = Duration::from_secs(2);
/// Keeps the job's item under DynamoDB's limit, and stops a job from piling work on a server that hangs.
const MAX_AWAITED: usize = 1000;
/// Rows read in one turn, expired ones too.
const MAX_EXAMINED: usize = 2000;
const COST_OF_A_COMPANY: usize = 20;
/// How many seconds' worth may wait unsent, as behind a webhook's own pace. Each turn reads them all.
const SECONDS_UNSENT: usize = 8;
/// For a claim under which nothing is sent.
const BRIEF_LEASE: Duration = Duration::from_secs(20);
const FIRST_REQUEUE: Duration = Duration::from_secs(45);

pub(crate) struct Resender<'a> {
    pub(crate) services: &'a Services,
    pub(crate) job: &'a JobId,
    pub(crate) plan: &'a mut Resend,
    pub(crate) counts: &'a mut Counts,
}

impl Resender<'_> {
    pub(crate) async fn take_turn(mut self, is_running: bool, after_loss: bool) -> Result<Turn, Fault> {
        let counts_before = *self.counts;
        if !is_running {
            try_join_all(self.plan.awaited.iter().map(|awaited| self.withdraw(awaited))).await?;
        }
        let (mut resends, unsent) = self.count_recorded(after_loss).await?;
        if is_running {
            self.begin_second_pass();
            resends.extend(
                self.queue_more((SECONDS_UNSENT * self.plan.per_second as usize).saturating_sub(unsent)).await?,
            );
        }
        let now = self.services.now();
        let has_more = is_running && self.has_more();
        let wait = match self.plan.awaited.iter().map(|awaited| awaited.due_at).max() {
            None if has_more && self.plan.next_slot <= now => Some(Duration::ZERO),
            None if has_more => Some(SECOND),
            None => self.plan.second_pass.as_ref().filter(|_| is_running).map(|pass| pass.at.since(now)),
            // With sending paused, say, looking every second would only cost money.
            Some(latest) if *self.counts == counts_before => Some((now.since(latest) / 4).clamp(SECOND, 60 * SECOND)),
            Some(_) => Some(SECOND),
        };
        Ok(Turn { resends, next_at: wait.map(|wait| now + wait) })
    }

    fn begin_second_pass(&mut self) {
        let (is_idle, now) = (!self.has_more() && self.plan.awaited.is_empty(), self.services.now());
        self.plan
            .companies
            .extend(self.plan.second_pass.take_if(|pass| is_idle && pass.at <= now).map(|pass| pass.company_id));
    }

    /// Marks the resend as dealt with unless it is under way, so that its message or its ticket sends nothing.
    async fn withdraw(&self, awaited: &Awaited) -> Result<(), Fault> {
        let (store, now, task) = (&self.services.store, self.services.now(), self.task());
        match store.claim(&awaited.company_id, &awaited.delivery_id, &task, now + BRIEF_LEASE).await? {
            Claim::Won(mut delivery, lease) => {
                delivery.pass_over(&task, delivery.status, now);
                store.record(&delivery, &lease, None).await
            }
            Claim::Lost(_) | Claim::Gone => Ok(()),
        }
    }

    fn work(&self, delivery: &Delivery, due_at: Time) -> Work {
        Work { due_at: Some(due_at), job_pace: Some(self.plan.per_second), ..Work::new(delivery, self.task()) }
    }

    fn has_more(&self) -> bool {
        !self.plan.companies.is_empty() || !matches!(self.plan.more_companies, MoreCompanies::No)
    }

    fn task(&self) -> Task {
        Task::Resend(ResendId::Job(self.job.clone()))
    }

    /// Returns the resends whose messages seem lost, and how many have yet to start. Deliver still sends each once.
    async fn count_recorded(&mut self, after_loss: bool) -> Result<(Vec<Work>, usize), Fault> {
        let (store, now, task) = (&self.services.store, self.services.now(), self.task());
        let awaited = std::mem::take(&mut self.plan.awaited);
        let deliveries = try_join_all(awaited.iter().map(|it| store.delivery(&it.company_id, &it.delivery_id))).await?;
        let (mut lost, mut unsent) = (Vec::new(), 0);
        for (mut awaited, delivery) in awaited.into_iter().zip(deliveries) {
            if let Some(delivery) = delivery.as_ref().filter(|delivery| !delivery.has_done(&task)) {
                if after_loss || awaited.requeue_at <= now {
                    awaited.requeue_at = now + now.since(awaited.due_at).max(FIRST_REQUEUE);
                    lost.push(self.work(delivery, awaited.due_at));
                }
                unsent += usize::from(delivery.claimed_until.is_none());
                self.plan.awaited.push(awaited);
                continue;
            }
            let mut attempts = delivery.iter().flat_map(|delivery| &delivery.attempts);
            match attempts.find(|attempt| attempt.resend_id == Some(ResendId::Job(self.job.clone()))) {
                Some(attempt) if attempt.outcome.is_success() => self.counts.delivered += 1,
                Some(_) => self.counts.failed += 1,
                None => self.counts.skipped += 1,
            }
        }
        Ok((lost, unsent))
    }

    async fn queue_more(&mut self, most: usize) -> Result<Vec<Work>, Fault> {
        let now = self.services.now();
        self.plan.next_slot = self.plan.next_slot.max(now);
        let (mut resends, mut examined) = (Vec::new(), 0);
        while self.has_more() && resends.len() < most && self.has_room(now, examined) {
            examined += COST_OF_A_COMPANY;
            let Some(company) = self.plan.companies.last().cloned() else {
                self.find_companies().await?;
                continue;
            };
            let (filter, after, expected) =
                (self.plan.filter.clone(), self.plan.after.clone(), self.plan.per_second as usize);
            let mut log = self
                .services
                .store
                .log(Search { company: &company, filter: &filter, newest_first: false, after, expected })
                .await?;
            while resends.len() < most && self.has_room(now, examined) {
                let Some(step) = log.next().await? else {
                    self.plan.companies.pop();
                    self.plan.after = None;
                    break;
                };
                (examined, self.plan.after) = (examined + step.cost, Some(step.place));
                let is_wanted = |it: &Delivery| !it.test && filter.matches(it) && !it.has_done(&self.task());
                let Some(delivery) = step.delivery.filter(is_wanted) else {
                    continue;
                };
                self.counts.matched += 1;
                if log.webhook_of(&delivery).is_some_and(|webhook| webhook.is_active()) {
                    resends.push(self.schedule(&delivery));
                } else {
                    self.counts.skipped += 1;
                }
            }
        }
        Ok(resends)
    }

    fn has_room(&self, now: Time, examined: usize) -> bool {
        self.plan.next_slot < now + LOOKAHEAD && self.plan.awaited.len() < MAX_AWAITED && examined < MAX_EXAMINED
    }

    fn schedule(&mut self, delivery: &Delivery) -> Work {
        let due_at = self.plan.next_slot;
        // Times are whole milliseconds, so the remainder is spread over each second's attempts.
        let (pace, nth) = (u64::from(self.plan.per_second), self.counts.matched);
        self.plan.next_slot = due_at + Duration::from_millis(nth * 1000 / pace - (nth - 1) * 1000 / pace);
        let (company_id, delivery_id) = (delivery.company_id.clone(), delivery.delivery_id.clone());
        self.plan.awaited.push(Awaited { company_id, delivery_id, due_at, requeue_at: due_at + FIRST_REQUEUE });
        self.work(delivery, due_at)
    }

    async fn find_companies(&mut self) -> Result<(), Fault> {
        let start =
            if let MoreCompanies::From(position) = &self.plan.more_companies { Some(position.clone()) } else { None };
        let slice = self.services.store.companies(start).await?;
        self.plan.companies = slice.items.into_iter().map(|company| company.company_id).collect();
        self.plan.more_companies = slice.next.map_or(MoreCompanies::No, MoreCompanies::From);
        Ok(())
    }
}
