//! Merges the ranges of a search into one sequence, in order of time.

use std::collections::BTreeMap;

use futures::future::try_join_all;

use super::{
    search::{LogStep, Search},
    source::Source,
};
use crate::{
    aws::{fault::Fault, store::Store},
    base::ids::{DeliveryId, WebhookId},
    rules::{delivery::Delivery, webhook::Webhook},
};

/// A search that is under way.
pub struct LogReader<'a> {
    store: &'a Store,
    search: Search<'a>,
    /// The webhooks that are searched. Deleted ones are too, since their logs remain.
    webhooks: BTreeMap<WebhookId, Webhook>,
    /// The sources whose next step is known, each under the place of that step.
    ready: BTreeMap<DeliveryId, Source<'a>>,
    /// The sources that may need a read before their next step is known.
    to_refill: Vec<Source<'a>>,
    breadth: usize,
}

impl<'a> LogReader<'a> {
    pub(super) fn new(
        store: &'a Store,
        search: Search<'a>,
        webhooks: BTreeMap<WebhookId, Webhook>,
        mut sources: Vec<Source<'a>>,
    ) -> Self {
        // A source that starts with a step is a tombstone's, and is not opened yet.
        let breadth = sources
            .iter()
            .filter(|source| source.unread.is_empty())
            .count();
        let fair_share = search.expected.div_ceil(breadth.max(1));
        for source in &mut sources {
            source.chunk = fair_share + 2;
        }

        Self {
            store,
            search,
            webhooks,
            ready: BTreeMap::new(),
            to_refill: sources,
            breadth,
        }
    }

    /// Takes the next step, or gives `None` at the end of the log. The caller asks `matches` about
    /// each delivery, and stops when the costs reach its budget.
    pub async fn next(&mut self) -> Result<Option<LogStep>, Fault> {
        let mut step = self.take_first().await?;
        // A range includes its ends, so it may start with the last step of the earlier search.
        if let Some(first) = &step
            && self.search.after.as_ref() == Some(&first.place)
        {
            step = self.take_first().await?;
        }

        if let Some(step) = &mut step
            && let Some(delivery) = &mut step.delivery
            && self.webhook_of(delivery).is_some_and(Webhook::is_deleted)
        {
            delivery.cancel_if_unfinished();
        }
        Ok(step)
    }

    /// Whether a delivery passes the search's filter.
    pub fn matches(&self, delivery: &Delivery) -> bool {
        self.webhook_of(delivery)
            .is_some_and(|webhook| self.search.filter.matches(delivery, webhook))
    }

    /// Reads no more of this webhook's deliveries.
    pub fn leave_out(&mut self, webhook: &WebhookId) {
        self.ready.retain(|_, source| source.webhook_id != *webhook);
        self.to_refill
            .retain(|source| source.webhook_id != *webhook);
    }

    /// How many partitions the search opens at its start.
    pub(crate) fn breadth(&self) -> usize {
        self.breadth
    }

    /// The delivery's webhook, as it was read when the search began.
    pub fn webhook_of(&self, delivery: &Delivery) -> Option<&Webhook> {
        self.webhooks.get(&delivery.delivery_id.webhook())
    }

    /// Takes the step that comes first among all the sources.
    async fn take_first(&mut self) -> Result<Option<LogStep>, Fault> {
        let mut refills = Vec::new();
        for source in &mut self.to_refill {
            refills.push(source.refill(self.store, self.search.company));
        }
        try_join_all(refills).await?;

        // A source that is still empty has ended, and is dropped.
        for source in self.to_refill.drain(..) {
            if let Some(step) = source.unread.front() {
                self.ready.insert(step.place.clone(), source);
            }
        }

        let first = if self.search.newest_first {
            self.ready.pop_last()
        } else {
            self.ready.pop_first()
        };
        let Some((_, mut source)) = first else {
            return Ok(None);
        };
        let step = source.unread.pop_front();
        self.to_refill.push(source);
        Ok(step)
    }
}
