//! A company's log: its webhooks' deliveries, merged by time as they are read.

use std::collections::{BTreeMap, VecDeque};

use futures::future::try_join_all;
use serde::Deserialize;

use super::{Slice, Store, deliveries::webhook_key, reads::Query};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, DeliveryId, WebhookId},
        position::Position,
    },
    rules::{
        delivery::{Delivery, log_filter::LogFilter},
        event::AcceptedEvent,
        webhook::{LogExtent, Webhook},
    },
};

/// What opening a tombstone's log takes from a reader's budget, in rows. These calls are made one after another.
const COST_OF_A_TOMBSTONE: usize = 20;

pub struct Search<'a> {
    pub company: &'a CompanyId,
    pub filter: &'a LogFilter,
    pub newest_first: bool,
    /// The place at which an earlier search stopped.
    pub after: Option<DeliveryId>,
    /// About how many the caller will read.
    pub expected: usize,
}

/// One step through the log. Steps that find nothing are steps too, so that the caller's budget counts them.
pub struct LogStep {
    pub place: DeliveryId,
    /// Absent if it has expired, or if the step only reached the start of a tombstone's deliveries.
    pub delivery: Option<Delivery>,
    pub cost: usize,
}

pub struct LogReader<'a> {
    store: &'a Store,
    search: Search<'a>,
    /// Deleted ones too, since their logs remain.
    webhooks: BTreeMap<WebhookId, Webhook>,
    /// Each under the place of its next step.
    ready: BTreeMap<DeliveryId, Source<'a>>,
    drained: Vec<Source<'a>>,
    breadth: usize,
}

/// A range of one webhook's log.
struct Source<'a> {
    webhook_id: WebhookId,
    query: Query<'a>,
    /// With the sparse index, finding failures costs only what they weigh.
    reads_failures_index: bool,
    unread: VecDeque<LogStep>,
    next: Option<Position>,
    has_more: bool,
    /// Starts at the webhook's fair share of the page, and doubles for one that turns out to be busy.
    chunk: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FailureKey {
    delivery_id: DeliveryId,
}

/// Searches of a company's deliveries.
#[derive(Clone, Copy)]
pub struct LogStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> LogStore<'a> {
    pub async fn open(self, search: Search<'a>) -> Result<LogReader<'a>, Fault> {
        let Search {
            company, filter, ..
        } = search;
        let webhooks = match &filter.webhook_id {
            Some(id) => self
                .store
                .webhooks()
                .get(company, id)
                .await?
                .into_iter()
                .collect(),
            None => self.store.webhooks().of_company(company).await?,
        };
        self.open_for(search, webhooks).await
    }

    /// The same, for a caller that has read the webhooks already.
    pub(crate) async fn open_for(
        self,
        search: Search<'a>,
        mut webhooks: Vec<Webhook>,
    ) -> Result<LogReader<'a>, Fault> {
        let Search {
            company, filter, ..
        } = search;
        webhooks.retain(|webhook| {
            filter
                .event_type
                .as_ref()
                .is_none_or(|wanted| webhook.may_have_had(wanted))
        });
        let webhooks: BTreeMap<_, _> = webhooks
            .into_iter()
            .map(|webhook| (webhook.webhook_id.clone(), webhook))
            .collect();
        let mut sources: Vec<Source> = match &filter.event_id {
            None => webhooks
                .values()
                .flat_map(|webhook| self.sources_of(&search, webhook))
                .collect(),
            // An event names its deliveries, so each range is one id.
            Some(event) => {
                let event = self.store.events().get(company, event).await?;
                let ids = event
                    .iter()
                    .flat_map(AcceptedEvent::delivery_ids)
                    .filter(|id| webhooks.contains_key(&id.webhook()));
                ids.filter_map(|id| self.source(&search, &id.webhook(), [id.clone(), id], false))
                    .collect()
            }
        };
        let open = sources
            .iter()
            .filter(|source| source.unread.is_empty())
            .count();
        sources
            .iter_mut()
            .for_each(|source| source.chunk = search.expected.div_ceil(open.max(1)) + 2);
        Ok(LogReader {
            store: self.store,
            search,
            webhooks,
            ready: BTreeMap::new(),
            drained: sources,
            breadth: open,
        })
    }

    fn sources_of(self, search: &Search, webhook: &Webhook) -> Vec<Source<'a>> {
        let filter = search.filter;
        let extent = webhook
            .log_extent
            .as_ref()
            .filter(|_| filter.webhook_id.is_none());
        let [mut low, high] = match extent {
            Some(LogExtent::Empty) => return Vec::new(),
            Some(LogExtent::Between(ends)) => ends.clone(),
            _ => filter.id_bounds(),
        };
        if filter.wants_only_missed() {
            let Some(bookmark) = webhook
                .missed
                .search_from()
                .filter(|_| !webhook.is_deleted())
            else {
                return Vec::new();
            };
            low = low.max(bookmark);
        }
        let source =
            |range, uses_index| self.source(search, &webhook.webhook_id, range, uses_index);
        let uses_index = filter.wants_only_failures();
        let shadow_end = webhook
            .shadow_deliveries_before()
            .filter(|_| uses_index && filter.wants_shadow_deliveries());
        let sources = match shadow_end.map(DeliveryId::first_at) {
            // The index lacks shadow deliveries, so their period is read from the table.
            Some(end) => [
                source([low.clone(), high.clone().min(end.clone())], false),
                source([low.clone().max(end), high.clone()], true),
            ],
            None => [source([low.clone(), high.clone()], uses_index), None],
        };
        let mut sources: Vec<Source> = sources.into_iter().flatten().collect();

        // A tombstone is opened only when the merge gets to it.
        if let (Some(LogExtent::Between(_)), [only]) = (extent, &mut sources[..]) {
            let place = if search.newest_first {
                high.just_after()
            } else {
                low.just_before()
            };
            let lies_ahead = |after: &DeliveryId| {
                if search.newest_first {
                    place < *after
                } else {
                    place > *after
                }
            };
            if search.after.as_ref().is_none_or(lies_ahead) {
                only.unread.push_back(LogStep {
                    place,
                    delivery: None,
                    cost: COST_OF_A_TOMBSTONE,
                });
            }
        }
        sources
    }

    fn source(
        self,
        search: &Search,
        webhook: &WebhookId,
        [low, high]: [DeliveryId; 2],
        reads_failures_index: bool,
    ) -> Option<Source<'a>> {
        let [mut earliest, mut latest] = search.filter.id_bounds();
        match search.after.clone() {
            Some(after) if search.newest_first => latest = latest.min(after),
            Some(after) => earliest = earliest.max(after),
            None => {}
        }
        let (low, high) = (low.max(earliest), high.min(latest));
        let (index, condition) = if reads_failures_index {
            (
                Some("failures"),
                "webhookKey = :webhook AND failureId BETWEEN :low AND :high",
            )
        } else {
            (
                None,
                "webhookKey = :webhook AND deliveryId BETWEEN :low AND :high",
            )
        };
        let query = Query::new(&self.store.deliveries_table, index, condition)
            .with(":webhook", webhook_key(search.company, webhook));
        let mut query = query.with(":low", &low).with(":high", &high);
        (query.is_descending, query.finds_expired) = (search.newest_first, true);
        (low <= high).then_some(Source {
            webhook_id: webhook.clone(),
            query,
            reads_failures_index,
            unread: VecDeque::new(),
            next: None,
            has_more: true,
            chunk: 0,
        })
    }
}

impl LogReader<'_> {
    /// The caller asks `matches` about each delivery, and stops when the costs reach its budget.
    pub async fn next(&mut self) -> Result<Option<LogStep>, Fault> {
        let mut step = self.take_first().await?;
        if step
            .as_ref()
            .is_some_and(|step| self.search.after.as_ref() == Some(&step.place))
        {
            step = self.take_first().await?;
        }
        let delivery = step.as_mut().and_then(|step| step.delivery.as_mut());
        if let Some(delivery) =
            delivery.filter(|delivery| self.webhook_of(delivery).is_some_and(Webhook::is_deleted))
        {
            delivery.cancel_if_unfinished();
        }
        Ok(step)
    }

    pub fn matches(&self, delivery: &Delivery) -> bool {
        self.webhook_of(delivery)
            .is_some_and(|webhook| self.search.filter.matches(delivery, webhook))
    }

    /// Reads no more of this webhook's deliveries.
    pub fn leave_out(&mut self, webhook: &WebhookId) {
        self.ready.retain(|_, source| source.webhook_id != *webhook);
        self.drained.retain(|source| source.webhook_id != *webhook);
    }

    /// How many partitions the search opens at its start.
    pub(crate) fn breadth(&self) -> usize {
        self.breadth
    }

    pub fn webhook_of(&self, delivery: &Delivery) -> Option<&Webhook> {
        self.webhooks.get(&delivery.delivery_id.webhook())
    }

    async fn take_first(&mut self) -> Result<Option<LogStep>, Fault> {
        let refills: Vec<_> = self
            .drained
            .iter_mut()
            .map(|source| source.refill(self.store, &self.search))
            .collect();
        try_join_all(refills).await?;
        let refilled = self
            .drained
            .drain(..)
            .filter_map(|source| Some((source.unread.front()?.place.clone(), source)));
        self.ready.extend(refilled);
        let first = if self.search.newest_first {
            self.ready.pop_last()
        } else {
            self.ready.pop_first()
        };
        let Some((_, mut source)) = first else {
            return Ok(None);
        };
        let step = source.unread.pop_front();
        self.drained.push(source);
        Ok(step)
    }
}

impl Source<'_> {
    /// One read is enough: the query has no filter, so a slice with more to follow is never empty.
    async fn refill(&mut self, store: &Store, search: &Search<'_>) -> Result<(), Fault> {
        if !self.unread.is_empty() || !self.has_more {
            return Ok(());
        }
        let step = |place, delivery| LogStep {
            place,
            delivery,
            cost: 1,
        };
        if self.reads_failures_index {
            let keys: Slice<FailureKey> = store
                .query(&self.query, self.next.take(), Some(self.chunk))
                .await?;
            let found = try_join_all(
                keys.items
                    .iter()
                    .map(|key| store.deliveries().get(search.company, &key.delivery_id)),
            )
            .await?;
            self.unread.extend(
                keys.items
                    .into_iter()
                    .zip(found)
                    .map(|(key, delivery)| step(key.delivery_id, delivery)),
            );
            self.next = keys.next;
        } else {
            let slice: Slice<Delivery> = store
                .query(&self.query, self.next.take(), Some(self.chunk))
                .await?;
            let is_live = |delivery: &Delivery| !delivery.expires_at.has_passed(store.now());
            self.unread.extend(
                slice
                    .items
                    .into_iter()
                    .map(|it| step(it.delivery_id.clone(), Some(it).filter(is_live))),
            );
            self.next = slice.next;
        }
        (self.has_more, self.chunk) = (self.next.is_some(), (self.chunk * 2).min(200));
        Ok(())
    }
}
