//! Searches for a webhook's missed deliveries, from its bookmark on.

use super::Services;
use crate::{
    aws::{
        fault::Fault,
        store::log::{LogReader, Search},
    },
    base::{ids::DeliveryId, time::Time},
    rules::{delivery::log_filter::LogFilter, notice::missed::MissedCount, webhook::Webhook},
};

/// The most rows that a search reads for one webhook.
const READ_BUDGET: usize = 300;
/// The most rows that the searches for all the webhooks of one page read together.
const READ_BUDGET_OF_A_PAGE: usize = 4000;

impl Services {
    /// Finds when the oldest missed delivery was accepted, and moves the bookmark there. `among` is
    /// how many webhooks the caller asks this about.
    ///
    /// A search that runs out of budget gives the time that it has reached, so it errs towards too
    /// early.
    pub async fn missed_since(
        &self,
        webhook: &Webhook,
        among: usize,
    ) -> Result<Option<Time>, Fault> {
        if webhook.is_deleted() {
            return Ok(None);
        }
        let Some(start) = webhook.missed.search_from() else {
            return Ok(None);
        };

        let began = self.now();
        let budget = READ_BUDGET.min(READ_BUDGET_OF_A_PAGE / among.max(1));
        let oldest = self.oldest_missed(webhook, start, budget).await?;

        let bookmark = webhook.missed.after_search(oldest.as_ref(), began);
        if bookmark != webhook.missed {
            self.store
                .missed()
                .save_bookmark(webhook, &bookmark)
                .await?;
        }
        Ok(oldest.as_ref().map(DeliveryId::accepted_at))
    }

    /// Counts a webhook's missed deliveries, as far as the budget goes. `None` when nothing is
    /// missed.
    pub async fn count_missed(&self, webhook: &Webhook) -> Result<Option<MissedCount>, Fault> {
        let Some(since) = self.missed_since(webhook, 1).await? else {
            return Ok(None);
        };
        let filter = LogFilter {
            from: Some(since),
            ..LogFilter::missed_by(&webhook.webhook_id)
        };
        let mut log = self.open_missed(webhook, &filter, None).await?;
        let mut count = 0;
        for _ in 0..READ_BUDGET {
            let Some(step) = log.next().await? else {
                // The oldest is known to be missed, even if the index does not show it yet.
                return Ok(Some(MissedCount {
                    since,
                    count: count.max(1),
                    may_be_more: false,
                }));
            };
            if step.delivery.is_some_and(|delivery| log.matches(&delivery)) {
                count += 1;
            }
        }
        Ok(Some(MissedCount {
            since,
            count,
            may_be_more: true,
        }))
    }

    /// Finds the first missed delivery from `start` on, or the place where the budget ran out.
    async fn oldest_missed(
        &self,
        webhook: &Webhook,
        start: DeliveryId,
        budget: usize,
    ) -> Result<Option<DeliveryId>, Fault> {
        // Most often the bookmark is at the very delivery. Read by its key, that needs no index,
        // which may lag.
        let at_bookmark = self
            .store
            .deliveries()
            .get(&webhook.company_id, &start)
            .await?;
        if at_bookmark.is_some_and(|delivery| delivery.is_missed(webhook)) {
            return Ok(Some(start));
        }

        let filter = LogFilter::missed_by(&webhook.webhook_id);
        let oldest_unexpired = DeliveryId::first_at(self.now() - self.settings.retention);
        let mut log = self.open_missed(webhook, &filter, None).await?;
        let mut reached = start;
        for _ in 0..budget {
            let Some(step) = log.next().await? else {
                return Ok(None);
            };
            reached = step.place;
            match step.delivery {
                Some(delivery) if log.matches(&delivery) => break,
                // DynamoDB takes days to delete what has expired, so all of that is passed in one
                // step.
                None if reached < oldest_unexpired => {
                    log = self
                        .open_missed(webhook, &filter, Some(oldest_unexpired.clone()))
                        .await?;
                }
                _ => {}
            }
        }
        Ok(Some(reached))
    }

    /// Opens one webhook's log, oldest first.
    async fn open_missed<'a>(
        &'a self,
        webhook: &'a Webhook,
        filter: &'a LogFilter,
        after: Option<DeliveryId>,
    ) -> Result<LogReader<'a>, Fault> {
        let search = Search {
            company: &webhook.company_id,
            filter,
            newest_first: false,
            after,
            expected: 1,
        };
        self.store
            .log()
            .open_for(search, vec![webhook.clone()])
            .await
    }
}
