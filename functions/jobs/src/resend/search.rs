//! Finds the deliveries that a job resends next.
//!
//! The main search goes through one company's log at a time. A webhook that takes its resends more
//! slowly than they are found is set aside with a place of its own, and gets more whenever it has
//! room. So it holds up no other webhook.

use std::time::Duration;

use pombo_shared::{
    aws::{
        fault::Fault,
        store::log::{LogReader, Search},
    },
    base::ids::{CompanyId, DeliveryId, WebhookId},
    rules::{
        delivery::{Delivery, log_filter::LogFilter, work::Work},
        job::{
            plan::{MoreCompanies, SetAside},
            queued::{Awaited, allowance, gap_after},
        },
        webhook::Webhook,
    },
    services::in_series::in_series_by_key,
};

use super::{Resender, awaited::Unsent};

/// Attempts are queued this far ahead, so the pace holds though SQS delays are whole seconds and
/// may run late.
const LOOKAHEAD: Duration = Duration::from_secs(2);
/// The most resends that a job awaits at once. This keeps its item under DynamoDB's limit.
const MAX_AWAITED: usize = 1000;
/// The most webhooks that a job sets aside, for the same reason.
const MAX_SET_ASIDE: usize = 600;
/// The most rows that one round reads, expired ones too.
const MAX_EXAMINED: usize = 2000;
/// What opening a log, or listing companies, takes from that budget.
const COST_OF_OPENING_A_LOG: usize = 20;
/// The most that may wait unsent for one company's slow and paced webhooks, while other companies
/// have some to resend.
const MAX_UNSENT_OF_A_COMPANY: usize = 100;
/// A catch-up skips a delivery that was resent this often. One that its receiver always refuses
/// would be in every one.
const MAX_RESENDS_BEFORE_A_CATCH_UP: usize = 5;

/// One round's search.
pub(super) struct Searcher<'a, 'job> {
    resender: &'a mut Resender<'job>,
    unsent: Unsent,
    /// How much of `MAX_EXAMINED` is spent.
    examined: usize,
    found: Found,
}

/// What a round's search gives.
#[derive(Default)]
pub(super) struct Found {
    pub(super) resends: Vec<Work>,
    /// Those of them that must join their keys' chains.
    ordered: Vec<Work>,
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

    /// Finds as many resends as the pace and the round's budget allow, and adds them to those that
    /// the job awaits.
    pub(super) async fn queue_more(mut self) -> Result<Found, Fault> {
        let plan = &mut self.resender.plan;
        plan.next_slot = plan.next_slot.max(self.resender.services.now());
        self.search_set_aside().await?;
        self.search_companies().await?;
        self.add_to_chains().await?;
        Ok(self.found)
    }

    /// Adds each ordered resend to its key's chain, oldest first.
    async fn add_to_chains(&mut self) -> Result<(), Fault> {
        // The log goes by each ingest's own clock, and the places are exact.
        self.found.ordered.sort_by_key(Work::position);

        let chains = self.resender.services.store.chains();
        let mut additions = Vec::new();
        for work in &self.found.ordered {
            let key = work
                .chain
                .as_ref()
                .map(|place| (work.delivery_id.webhook(), &place.key_digest));
            additions.push((key, chains.add_resend(work)));
        }
        in_series_by_key(additions).await.into_iter().collect()
    }

    /// Searches the webhooks that were set aside and have room, one after another. It leaves half
    /// of the budget to the main search.
    async fn search_set_aside(&mut self) -> Result<(), Fault> {
        for _ in 0..self.resender.plan.set_aside.len() {
            if !self.has_room() || self.examined > MAX_EXAMINED / 2 {
                break;
            }
            let Some(mut aside) = self.resender.plan.set_aside.pop_front() else {
                break;
            };
            let is_full = self.has_its_allowance(&aside.webhook_id, aside.allowance)
                || self.has_its_share(&aside.company_id);
            if is_full {
                self.resender.plan.set_aside.push_back(aside);
                continue;
            }

            let filter = LogFilter {
                webhook_id: Some(aside.webhook_id.clone()),
                ..self.resender.plan.filter.clone()
            };
            let after = aside.after.clone();
            let mut log = self
                .open(&aside.company_id, &filter, after, aside.allowance)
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

    /// Goes on with the main search, one company after another.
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

    /// Searches one company's log, and sets aside each webhook that fills up. True when it has
    /// reached the end of the log.
    async fn search_company(&mut self, company: &CompanyId) -> Result<bool, Fault> {
        let filter = self.resender.plan.filter.clone();
        let mut after = self.resender.plan.after.clone();
        let expected = self.resender.plan.per_second as usize;
        let mut log = self.open(company, &filter, after.clone(), expected).await?;
        for webhook in &self.resender.plan.left_out {
            log.leave_out(webhook);
        }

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

    /// Opens a log, oldest first, and charges that to the budget.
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
        let search = Search {
            company,
            filter,
            newest_first: false,
            after,
            expected,
        };
        self.resender.services.store.log().open(search).await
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

            if let Some(delivery) = step.delivery
                && self.is_wanted(log, &delivery)
            {
                match log.webhook_of(&delivery) {
                    Some(webhook) if self.may_resend(&delivery, webhook) => {
                        if let Some(stop) = self.stop_if_full(webhook) {
                            return Ok(stop);
                        }
                        self.queue(&delivery, webhook);
                    }
                    _ => self.skip(),
                }
            }
            *after = Some(step.place);
            self.found.has_searched = true;
        }
        Ok(Stop::RoundIsFull)
    }

    /// Whether the job is for this delivery, and has not resent it already.
    fn is_wanted(&self, log: &LogReader<'_>, delivery: &Delivery) -> bool {
        !delivery.test && log.matches(delivery) && !delivery.has_done(&self.resender.task())
    }

    /// Whether a wanted delivery is to be sent, rather than skipped.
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

    /// Stops the search if the webhook, or its company, has as many resends unsent as it may.
    fn stop_if_full(&self, webhook: &Webhook) -> Option<Stop> {
        let allowance = allowance(webhook, self.resender.plan.per_second);
        let is_full = self.has_its_allowance(&webhook.webhook_id, allowance)
            || (webhook.is_gated() && self.has_its_share(&webhook.company_id));
        if !is_full {
            return None;
        }
        Some(Stop::WebhookIsFull {
            webhook_id: webhook.webhook_id.clone(),
            allowance,
        })
    }

    /// Whether a webhook has as many resends unsent as it may.
    fn has_its_allowance(&self, webhook: &WebhookId, allowance: usize) -> bool {
        self.unsent.of_webhook(webhook) >= allowance
    }

    /// Whether a company has so many resends unsent that it must leave room for the others.
    fn has_its_share(&self, company: &CompanyId) -> bool {
        self.unsent.of_company(company) >= MAX_UNSENT_OF_A_COMPANY
            && self.resender.plan.has_others_than(company)
    }

    /// Whether this round may queue and read more.
    fn has_room(&self) -> bool {
        let plan = &self.resender.plan;
        plan.next_slot < self.resender.services.now() + LOOKAHEAD
            && plan.awaited.len() < MAX_AWAITED
            && self.examined < MAX_EXAMINED
    }

    /// Counts a delivery that matches, but that will not be sent.
    fn skip(&mut self) {
        self.resender.counts.matched += 1;
        self.resender.counts.skipped += 1;
        self.resender.plan.skipped_unmarked += 1;
    }

    /// Counts a delivery, gives it the next slot, and awaits it. Its message is sent once the job
    /// is saved.
    fn queue(&mut self, delivery: &Delivery, webhook: &Webhook) {
        self.resender.counts.matched += 1;

        let plan = &mut self.resender.plan;
        let due_at = plan.next_slot;
        plan.next_slot = due_at + gap_after(self.resender.counts.matched, plan.per_second);
        plan.awaited.push(Awaited::new(delivery, due_at));
        self.unsent.add(delivery);

        let work = self.resender.work(delivery, due_at);
        if work.keeps_order(webhook) {
            self.found.ordered.push(work.clone());
        }
        self.found.resends.push(work);
    }

    /// Lists the next slice of all companies, for a job that is over all of them.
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
