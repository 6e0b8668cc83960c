//! The ranges of a webhook's log that a search reads, a chunk at a time.

use std::collections::VecDeque;

use futures::future::try_join_all;
use serde::Deserialize;

use super::search::{LogStep, Search};
use crate::{
    aws::{
        fault::Fault,
        store::{Slice, Store, deliveries::webhook_key, reads::Query},
    },
    base::{
        ids::{CompanyId, DeliveryId, WebhookId},
        position::Position,
    },
    rules::{
        delivery::Delivery,
        webhook::{LogExtent, Webhook},
    },
};

/// What opening a tombstone's log takes from a reader's budget, in rows. These calls are made one
/// after another.
const COST_OF_A_TOMBSTONE: usize = 20;
/// The most rows to which a source's chunk grows.
pub(super) const MAX_CHUNK: usize = 200;

/// Where a source finds its deliveries.
#[derive(Clone, Copy)]
enum ReadFrom {
    Table,
    /// With the sparse index, finding failures costs only what they weigh.
    FailuresIndex,
}

/// A range of one webhook's log.
pub(super) struct Source<'a> {
    pub(super) webhook_id: WebhookId,
    /// The steps that have been fetched, and that the reader has yet to take.
    pub(super) unread: VecDeque<LogStep>,
    /// How many rows to fetch next. It starts at the webhook's fair share of the page, and doubles
    /// for one that turns out to be busy.
    pub(super) chunk: usize,
    query: Query<'a>,
    read_from: ReadFrom,
    next: Option<Position>,
    has_more: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FailureKey {
    delivery_id: DeliveryId,
}

impl<'a> Source<'a> {
    /// The range of one delivery, if the search covers it.
    pub(super) fn of_delivery(store: &'a Store, search: &Search, id: DeliveryId) -> Option<Self> {
        let webhook = id.webhook();
        Self::new(store, search, &webhook, [id.clone(), id], ReadFrom::Table)
    }

    /// The ranges of a webhook's log that the search must read: none, one or two.
    pub(super) fn of_webhook(store: &'a Store, search: &Search, webhook: &Webhook) -> Vec<Self> {
        let filter = search.filter;
        // A tombstone's extent is used only in a search of all the company's webhooks.
        let extent = match filter.webhook_id {
            None => webhook.log_extent.as_ref(),
            Some(_) => None,
        };
        let [mut low, high] = match extent {
            Some(LogExtent::Empty) => return Vec::new(),
            Some(LogExtent::Between(ends)) => ends.clone(),
            _ => filter.id_bounds(),
        };
        if filter.wants_only_missed() {
            match webhook.missed.search_from() {
                Some(bookmark) if !webhook.is_deleted() => low = low.max(bookmark),
                _ => return Vec::new(),
            }
        }

        let mut sources = Self::covering(store, search, webhook, [low.clone(), high.clone()]);

        // A tombstone's log is opened only when the merge gets to it. Until then, an empty step
        // just ahead of its deliveries holds its place.
        if let Some(LogExtent::Between(_)) = extent
            && let [only] = &mut sources[..]
        {
            let place = if search.newest_first {
                high.just_after()
            } else {
                low.just_before()
            };
            if search.has_yet_to_reach(&place) {
                only.unread.push_back(LogStep {
                    place,
                    delivery: None,
                    cost: COST_OF_A_TOMBSTONE,
                });
            }
        }
        sources
    }

    /// Divides a range between the table and the index of failures.
    fn covering(
        store: &'a Store,
        search: &Search,
        webhook: &Webhook,
        [low, high]: [DeliveryId; 2],
    ) -> Vec<Self> {
        let source =
            |range, read_from| Self::new(store, search, &webhook.webhook_id, range, read_from);
        let mut sources = Vec::new();
        if !search.filter.wants_only_failures() {
            sources.extend(source([low, high], ReadFrom::Table));
        } else if search.filter.wants_shadow_deliveries()
            && let Some(shadow_end) = webhook.shadow_deliveries_before()
        {
            // The index lacks shadow deliveries, so their period is read from the table.
            let end = DeliveryId::first_at(shadow_end);
            let shadow_period = [low.clone(), high.clone().min(end.clone())];
            sources.extend(source(shadow_period, ReadFrom::Table));
            sources.extend(source([low.max(end), high], ReadFrom::FailuresIndex));
        } else {
            sources.extend(source([low, high], ReadFrom::FailuresIndex));
        }
        sources
    }

    /// The part of a range that the search has left to read. `None` if that is nothing.
    fn new(
        store: &'a Store,
        search: &Search,
        webhook: &WebhookId,
        [low, high]: [DeliveryId; 2],
        read_from: ReadFrom,
    ) -> Option<Self> {
        let [earliest, latest] = search.id_bounds();
        let low = low.max(earliest);
        let high = high.min(latest);
        if low > high {
            return None;
        }

        let table = &store.deliveries_table;
        let query = match read_from {
            ReadFrom::Table => Query::new(
                table,
                "webhookKey = :webhook AND deliveryId BETWEEN :low AND :high",
            ),
            ReadFrom::FailuresIndex => Query::of_index(
                table,
                "failures",
                "webhookKey = :webhook AND failureId BETWEEN :low AND :high",
            ),
        };
        let mut query = query
            .with(":webhook", webhook_key(search.company, webhook))
            .with(":low", &low)
            .with(":high", &high)
            .including_expired();
        if search.newest_first {
            query = query.descending();
        }

        Some(Self {
            webhook_id: webhook.clone(),
            unread: VecDeque::new(),
            chunk: 0,
            query,
            read_from,
            next: None,
            has_more: true,
        })
    }

    /// Fetches the next chunk, if all earlier steps have been taken. One read is enough: the query
    /// has no filter, so a slice with more to follow is never empty.
    pub(super) async fn refill(&mut self, store: &Store, company: &CompanyId) -> Result<(), Fault> {
        if !self.unread.is_empty() || !self.has_more {
            return Ok(());
        }

        match self.read_from {
            ReadFrom::Table => self.fetch_from_table(store).await?,
            ReadFrom::FailuresIndex => self.fetch_from_index(store, company).await?,
        }
        self.has_more = self.next.is_some();
        self.chunk = (self.chunk * 2).min(MAX_CHUNK);
        Ok(())
    }

    async fn fetch_from_table(&mut self, store: &Store) -> Result<(), Fault> {
        let start = self.next.take();
        let slice: Slice<Delivery> = store.query(&self.query, start, Some(self.chunk)).await?;
        for delivery in slice.items {
            let place = delivery.delivery_id.clone();
            if delivery.expires_at.has_passed(store.now()) {
                self.add_row(place, None);
            } else {
                self.add_row(place, Some(delivery));
            }
        }
        self.next = slice.next;
        Ok(())
    }

    /// The index holds only keys, so each delivery is then read from the table.
    async fn fetch_from_index(&mut self, store: &Store, company: &CompanyId) -> Result<(), Fault> {
        let start = self.next.take();
        let keys: Slice<FailureKey> = store.query(&self.query, start, Some(self.chunk)).await?;
        let reads = keys
            .items
            .iter()
            .map(|key| store.deliveries().get(company, &key.delivery_id));
        let deliveries = try_join_all(reads).await?;
        for (key, delivery) in keys.items.into_iter().zip(deliveries) {
            self.add_row(key.delivery_id, delivery);
        }
        self.next = keys.next;
        Ok(())
    }

    fn add_row(&mut self, place: DeliveryId, delivery: Option<Delivery>) {
        self.unread.push_back(LogStep {
            place,
            delivery,
            cost: 1,
        });
    }
}
