//! Finds the deliveries that a job resends next.
//!
//! The main search goes through one company's log at a time. A webhook that takes its resends more slowly than they are
//! found is set aside with a place of its own, and gets more whenever it has room. So it holds up no other webhook.

use std::time::Duration;

use pombo_shared::{
    aws::{
        fault::Fault,
        store::log::{LogReader, Search},
    },
    base::ids::{CompanyId, DeliveryId, WebhookId},
    rules::{
        delivery::{Delivery, log_filter::LogFilter, work::Work},
        job::plan::{Awaited, MoreCompanies, SetAside},
        webhook::Webhook,
    },
};

use super::{FIRST_REQUEUE, Resender, awaited::Unsent};

/// Attempts are queued this far ahead, so the pace holds though SQS delays are whole seconds and may run late.
const LOOKAHEAD: Duration = Duration::from_secs(2);
/// These two keep the job's item under DynamoDB's limit.
const MAX_AWAITED: usize = 1000;
const MAX_SET_ASIDE: usize = 600;
/// Rows read in one round, expired ones too.
const MAX_EXAMINED: usize = 2000;
const COST_OF_OPENING_A_LOG: usize = 20;
/// How many seconds' worth of a webhook's resends may wait unsent. Each round reads them all.
const SECONDS_UNSENT: f64 = 8.0;
/// The most that may wait unsent for one company's slow and paced webhooks, while other companies have some to resend.
const MAX_UNSENT_OF_A_COMPANY: usize = 100;
/// A catch-up skips a delivery that was resent this often. One that its receiver always refuses would be in every one.
const MAX_RESENDS_BEFORE_A_CATCH_UP: usize = 5;

pub(super) struct Searcher<'a, 'job> {
    resender: &'a mut Resender<'job>,
    unsent: Unsent,
    examined: usize,
    found: Found,
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) resends: Vec<Work>,
    /// Whether it got further in any log.
    pub(super) has_searched: bool,
}

/// Why the search of a log stopped.
enum Stop {
    EndOfLog,
    /// This round has queued or read all that it may.
    RoundIsFull,
    /// The next delivery is for a webhook that has as many unsent as it may.
    WebhookIsFull {
        webhook_id: WebhookId,
        allowance: usize,
    },
}

impl<'a, 'job> Searcher<'a, 'job> {
    pub(super) fn new(resender: &'a mut Resender<'job>, unsent: Unsent) -> Self {
        Self {
            resender,
            unsent,
            examined: 0,
            found: Found::default(),
        }
    }

    pub(super) async fn queue_more(mut self) -> Result<Found, Fault> {
        let plan = &mut self.resender.plan;
        plan.next_slot = plan.next_slot.max(self.resender.services.now());
        self.search_set_aside().await?;
        self.search_companies().await?;
        Ok(self.found)
    }

    /// Takes those that have room, one after another, and leaves half of the budget to the main search.
    async fn search_set_aside(&mut self) -> Result<(), Fault> {
        for _ in 0..self.resender.plan.set_aside.len() {
            if !self.has_room() || self.examined > MAX_EXAMINED / 2 {
                break;
            }
            let Some(mut aside) = self.resender.plan.set_aside.pop_front() else {
                break;
            };
            if self.is_full(&aside.company_id, &aside.webhook_id, aside.allowance, true) {
                self.resender.plan.set_aside.push_back(aside);
                continue;
            }
            let filter = LogFilter {
                webhook_id: Some(aside.webhook_id.clone()),
                ..self.resender.plan.filter.clone()
            };
            let mut log = self
                .open(
                    &aside.company_id,
                    &filter,
                    aside.after.clone(),
                    aside.allowance,
                )
                .await?;
            match self.read(&mut log, &mut aside.after).await? {
                Stop::EndOfLog => continue,
                Stop::RoundIsFull => {}
                Stop::WebhookIsFull { allowance, .. } => aside.allowance = allowance,
            }
            self.resender.plan.set_aside.push_back(aside);
        }
        Ok(())
    }

    async fn search_companies(&mut self) -> Result<(), Fault> {
        while self.resender.plan.has_companies_left() && self.has_room() {
            let Some(company) = self.resender.plan.companies.last().cloned() else {
                self.find_companies().await?;
                continue;
            };
            if !self.search_company(&company).await? {
                break;
            }
            let plan = &mut self.resender.plan;
            plan.companies.pop();
            plan.after = None;
            plan.left_out.clear();
            self.found.has_searched = true;
        }
        Ok(())
    }

    /// True when it has reached the end of the company's log.
    async fn search_company(&mut self, company: &CompanyId) -> Result<bool, Fault> {
        let filter = self.resender.plan.filter.clone();
        let mut after = self.resender.plan.after.clone();
        let mut log = self
            .open(
                company,
                &filter,
                after.clone(),
                self.resender.plan.per_second as usize,
            )
            .await?;
        self.resender
            .plan
            .left_out
            .iter()
            .for_each(|webhook| log.leave_out(webhook));
        loop {
            let stop = self.read(&mut log, &mut after).await?;
            let plan = &mut self.resender.plan;
            plan.after = after.clone();
            match stop {
                Stop::EndOfLog => return Ok(true),
                Stop::WebhookIsFull {
                    webhook_id,
                    allowance,
                } if plan.set_aside.len() < MAX_SET_ASIDE => {
                    log.leave_out(&webhook_id);
                    plan.left_out.push(webhook_id.clone());
                    let aside = SetAside {
                        company_id: company.clone(),
                        webhook_id,
                        after: after.clone(),
                        allowance,
                    };
                    plan.set_aside.push_back(aside);
                }
                Stop::WebhookIsFull { .. } | Stop::RoundIsFull => return Ok(false),
            }
        }
    }

    async fn open<'log>(
        &mut self,
        company: &'log CompanyId,
        filter: &'log LogFilter,
        after: Option<DeliveryId>,
        expected: usize,
    ) -> Result<LogReader<'log>, Fault>
    where
        'job: 'log,
    {
        self.examined += COST_OF_OPENING_A_LOG;
        let expected = expected.min(self.resender.plan.per_second as usize);
        self.resender
            .services
            .store
            .log()
            .open(Search {
                company,
                filter,
                newest_first: false,
                after,
                expected,
            })
            .await
    }

    /// Queues or skips each delivery that matches, and moves `after` along.
    async fn read(
        &mut self,
        log: &mut LogReader<'_>,
        after: &mut Option<DeliveryId>,
    ) -> Result<Stop, Fault> {
        while self.has_room() {
            let Some(step) = log.next().await? else {
                return Ok(Stop::EndOfLog);
            };
            self.examined += step.cost;
            let is_wanted =
                |it: &Delivery| !it.test && log.matches(it) && !it.has_done(&self.resender.task());
            if let Some(delivery) = step.delivery.filter(is_wanted) {
                let webhook = log
                    .webhook_of(&delivery)
                    .filter(|webhook| self.may_resend(&delivery, webhook));
                if let Some(stop) = webhook.and_then(|webhook| self.stop_if_full(webhook)) {
                    return Ok(stop);
                }
                self.resender.counts.matched += 1;
                if webhook.is_some() {
                    self.queue(&delivery);
                } else {
                    self.resender.counts.skipped += 1;
                    self.resender.plan.skipped_unmarked += 1;
                }
            }
            *after = Some(step.place);
            self.found.has_searched = true;
        }
        Ok(Stop::RoundIsFull)
    }

    fn may_resend(&self, delivery: &Delivery, webhook: &Webhook) -> bool {
        let resends = delivery
            .attempts
            .iter()
            .filter(|attempt| attempt.resend_id.is_some())
            .count();
        let is_hopeless =
            self.resender.plan.catch_up_of.is_some() && resends >= MAX_RESENDS_BEFORE_A_CATCH_UP;
        webhook.is_active() && !is_hopeless
    }

    fn stop_if_full(&self, webhook: &Webhook) -> Option<Stop> {
        let job_pace = f64::from(self.resender.plan.per_second);
        let pace = webhook
            .settings
            .limits
            .per_second
            .map_or(job_pace, |own_pace| own_pace.min(job_pace));
        let allowance = (pace * SECONDS_UNSENT).ceil() as usize;
        let is_full = self.is_full(
            &webhook.company_id,
            &webhook.webhook_id,
            allowance,
            webhook.is_gated(),
        );
        is_full.then(|| Stop::WebhookIsFull {
            webhook_id: webhook.webhook_id.clone(),
            allowance,
        })
    }

    fn is_full(
        &self,
        company: &CompanyId,
        webhook: &WebhookId,
        allowance: usize,
        is_gated: bool,
    ) -> bool {
        let has_its_share = is_gated && self.unsent.of_company(company) >= MAX_UNSENT_OF_A_COMPANY;
        self.unsent.of_webhook(webhook) >= allowance
            || (has_its_share && self.resender.plan.has_others_than(company))
    }

    fn has_room(&self) -> bool {
        let plan = &self.resender.plan;
        plan.next_slot < self.resender.services.now() + LOOKAHEAD
            && plan.awaited.len() < MAX_AWAITED
            && self.examined < MAX_EXAMINED
    }

    fn queue(&mut self, delivery: &Delivery) {
        let plan = &mut self.resender.plan;
        let due_at = plan.next_slot;
        // Times are whole milliseconds, so the remainder is spread over each second's attempts.
        let pace = u64::from(plan.per_second);
        let nth = self.resender.counts.matched;
        plan.next_slot =
            due_at + Duration::from_millis(nth * 1000 / pace - (nth - 1) * 1000 / pace);
        plan.awaited.push(Awaited {
            company_id: delivery.company_id.clone(),
            delivery_id: delivery.delivery_id.clone(),
            due_at,
            requeue_at: due_at + FIRST_REQUEUE,
        });
        self.unsent.add(delivery);
        self.found
            .resends
            .push(self.resender.work(delivery, due_at));
    }

    async fn find_companies(&mut self) -> Result<(), Fault> {
        self.examined += COST_OF_OPENING_A_LOG;
        self.found.has_searched = true;
        let plan = &mut self.resender.plan;
        let start = match &plan.more_companies {
            MoreCompanies::From(position) => Some(position.clone()),
            MoreCompanies::FromStart | MoreCompanies::No => None,
        };
        let slice = self.resender.services.store.companies().all(start).await?;
        plan.companies = slice
            .items
            .into_iter()
            .map(|company| company.company_id)
            .collect();
        plan.more_companies = slice.next.map_or(MoreCompanies::No, MoreCompanies::From);
        Ok(())
    }
}
